//! Evaluates and prints, with every value and environment on the heap.

use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt::Write;

use cortado_heap::safe::{Heap, Local, Object, RecordType, Scope};

use crate::language::{Constant, Expression, Operator, Outcome, Program, deeper, fault};

/// Nil, or a record of one of the [`Lisp`]'s types.
type Value<'a> = Option<Object<'a>>;

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
struct Place<'s> {
    environment: Local<'s>,
    depth: usize,
}

impl Place<'_> {
    #[inline(always)]
    fn deeper(self) -> Outcome<Self> {
        Ok(Place { depth: deeper(self.depth)?, ..self })
    }
}

struct Lisp<'g> {
    program: &'g Program,
    integer: RecordType,
    /// The index of its name.
    symbol: RecordType,
    pair: RecordType,
    /// Its environment, and the index of its function.
    closure: RecordType,
    constants: Vec<Local<'g>>,
    /// Each one's value, and whether it has been defined.
    globals: Vec<(Local<'g>, Cell<bool>)>,
}

/// Evaluates each form, and shows the last one's value.
pub fn run(heap: &Heap, program: &Program) -> Outcome<String> {
    heap.enter(|scope| {
        let mut lisp = Lisp {
            program,
            integer: heap.define_record(0, 1)?,
            symbol: heap.define_record(0, 1)?,
            pair: heap.define_record(2, 0)?,
            closure: heap.define_record(1, 1)?,
            constants: Vec::new(),
            globals: program.names.iter().map(|_| (scope.local(None), Cell::new(false))).collect(),
        };
        for constant in &program.constants {
            lisp.constants.push(match *constant {
                Constant::Nil => Local::NULL,
                Constant::Integer(number) => scope.record(lisp.integer, &[], &[number as u64])?,
                Constant::Symbol(name) => scope.record(lisp.symbol, &[], &[name as u64])?,
                Constant::Pair(car, cdr) => scope.record(lisp.pair, &[car, cdr].map(|it| lisp.constants[it]), &[])?,
            });
        }
        let last = scope.local(None);
        for form in &program.forms {
            let scope = &mut scope.inner();
            let (scope, value) = lisp.value(scope, form, Place { environment: Local::NULL, depth: 0 })?;
            scope.set(last, value);
        }
        let mut text = String::new();
        lisp.show(scope.get(last), &mut text, 0)?;
        Ok(text)
    })
}

// Unoptimised, inlining would only make the frames of this recursion large.
impl<'g> Lisp<'g> {
    /// Evaluates any expression. The scope comes back shared, as the value borrows it until the next allocation.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn value<'a, 's>(
        &self,
        scope: &'a mut Scope<'s>,
        expression: &'g Expression,
        here: Place<'_>,
    ) -> Outcome<(&'a Scope<'s>, Value<'a>)> {
        let value = match *expression {
            Expression::Constant(index) => scope.get(self.constants[index]),
            Expression::Global(name) => match &self.globals[name] {
                (value, is_defined) if is_defined.get() => scope.get(*value),
                _ => return Err(self.program.undefined(name)),
            },
            Expression::Variable(index) => {
                (0..index).fold(scope.get(here.environment), |rest, _| rest?.get(1)).and_then(|rest| rest.get(0))
            }
            _ => {
                let value = self.compound(scope, expression, here)?;
                scope.get(value)
            }
        };
        Ok((scope, value))
    }

    /// The same, for a value that must outlast an allocation.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn local<'s>(&self, scope: &mut Scope<'s>, expression: &'g Expression, here: Place<'_>) -> Outcome<Local<'s>> {
        match expression {
            Expression::Constant(_) | Expression::Global(_) | Expression::Variable(_) => {
                self.value(scope, expression, here).map(|(scope, value)| scope.local(value))
            }
            _ => self.compound(scope, expression, here),
        }
    }

    /// Each kind has a function of its own, as one large function would spend long on saving registers.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compound<'s>(&self, scope: &mut Scope<'s>, expression: &'g Expression, here: Place<'_>) -> Outcome<Local<'s>> {
        match expression {
            Expression::Car(pair) => self.half::<0>(scope, pair, here),
            Expression::Cdr(pair) => self.half::<1>(scope, pair, here),
            Expression::Cons(operands) => self.cons(scope, operands, here),
            Expression::Compare(order, operands) => self.compare(scope, *order, operands, here),
            Expression::Calculate(operator, operands) => self.calculate(scope, *operator, operands, here),
            Expression::Lambda(function) => Ok(scope.record(self.closure, &[here.environment], &[*function as u64])?),
            Expression::Define(name, value) => self.define(scope, *name, value, here),
            _ => self.follow(scope, expression, here),
        }
    }

    #[inline(never)]
    fn half<'s, const N: usize>(
        &self,
        scope: &mut Scope<'s>,
        pair: &'g Expression,
        here: Place<'_>,
    ) -> Outcome<Local<'s>> {
        let (scope, pair) = self.value(scope, pair, here.deeper()?)?;
        Ok(scope.local(checked(pair, self.pair, "expected a pair")?.get(N)))
    }

    #[inline(never)]
    fn cons<'s>(&self, scope: &mut Scope<'s>, [car, cdr]: &'g [Expression; 2], here: Place<'_>) -> Outcome<Local<'s>> {
        let here = here.deeper()?;
        let halves = [self.local(scope, car, here)?, self.local(scope, cdr, here)?];
        Ok(scope.record(self.pair, &halves, &[])?)
    }

    #[inline(never)]
    fn compare<'s>(
        &self,
        scope: &mut Scope<'s>,
        order: Ordering,
        [a, b]: &'g [Expression; 2],
        here: Place<'_>,
    ) -> Outcome<Local<'s>> {
        let here = here.deeper()?;
        let first = self.local(scope, a, here)?;
        let (a, b) = (self.number(scope.get(first))?, self.number(self.value(scope, b, here)?.1)?);
        Ok(if a.cmp(&b) == order { first } else { Local::NULL })
    }

    #[inline(never)]
    fn calculate<'s>(
        &self,
        scope: &mut Scope<'s>,
        operator: Operator,
        [a, b]: &'g [Expression; 2],
        here: Place<'_>,
    ) -> Outcome<Local<'s>> {
        let here = here.deeper()?;
        let (a, b) = (self.number(self.value(scope, a, here)?.1)?, self.number(self.value(scope, b, here)?.1)?);
        Ok(scope.record(self.integer, &[], &[operator.apply(a, b)? as u64])?)
    }

    #[inline(never)]
    fn define<'s>(
        &self,
        scope: &mut Scope<'s>,
        name: usize,
        value: &'g Expression,
        here: Place<'_>,
    ) -> Outcome<Local<'s>> {
        let (value, (global, is_defined)) = (self.local(scope, value, here.deeper()?)?, &self.globals[name]);
        scope.set(*global, scope.get(value));
        is_defined.set(true);
        Ok(scope.record(self.symbol, &[], &[name as u64])?)
    }

    /// Follows conditions and calls in tail position, until it comes to another kind of expression.
    #[inline(never)]
    fn follow<'s>(&self, scope: &mut Scope<'s>, mut expression: &'g Expression, here: Place<'_>) -> Outcome<Local<'s>> {
        // The environment of each call in turn, and then the result.
        let frame = scope.local(scope.get(here.environment));
        let here = Place { environment: frame, depth: deeper(here.depth)? };
        loop {
            // Each turn frees its locals, so that tail calls run in constant space.
            let scope = &mut scope.inner();
            match expression {
                Expression::If(parts) => {
                    expression = if self.value(scope, &parts[0], here)?.1.is_some() { &parts[1] } else { &parts[2] };
                }
                Expression::Call(callee, arguments) => {
                    let (scope_now, callee) = self.value(scope, callee, here)?;
                    let closure = checked(callee, self.closure, "expected a function")?;
                    expression = self.program.body(closure.word(0) as usize, arguments.len())?;
                    let mut environment = scope_now.local(closure.get(0));
                    for argument in arguments {
                        let argument = self.local(scope, argument, here)?;
                        environment = scope.record(self.pair, &[argument, environment], &[])?;
                    }
                    scope.set(frame, scope.get(environment));
                }
                _ => {
                    let (scope, value) = self.value(scope, expression, here)?;
                    scope.set(frame, value);
                    return Ok(frame);
                }
            }
        }
    }

    #[inline(always)]
    fn number(&self, value: Value<'_>) -> Outcome<i64> {
        Ok(checked(value, self.integer, "expected an integer")?.word(0) as i64)
    }

    fn show(&self, mut value: Value<'_>, text: &mut String, depth: usize) -> Outcome<()> {
        match value {
            Some(object) if object.is(self.integer) => write!(text, "{}", object.word(0) as i64)?,
            Some(object) if object.is(self.symbol) => text.push_str(&self.program.names[object.word(0) as usize]),
            Some(object) if object.is(self.closure) => text.push_str("#<function>"),
            _ => {
                text.push('(');
                while let Some(pair) = value.filter(|object| object.is(self.pair)) {
                    self.show(pair.get(0), text, deeper(depth)?)?;
                    value = pair.get(1);
                    text.push_str(if value.is_some() { " " } else { "" });
                }
                if value.is_some() {
                    text.push_str(". ");
                    self.show(value, text, depth)?;
                }
                text.push(')');
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn checked<'a>(value: Value<'a>, wanted: RecordType, complaint: &str) -> Outcome<Object<'a>> {
    value.filter(|object| object.is(wanted)).ok_or_else(|| fault(complaint))
}
