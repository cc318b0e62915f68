//! The example's Lisp on a peer's pointers: the same steps, checks and objects. It borrows wherever it can.

use std::cmp::Ordering;

use gc_arena::{Arena, Collect, Rootable};

use crate::language::{Constant, Expression, Operator, Outcome, Program, deeper, fault};
use crate::pointers::{Counted, Node, Pointer, Traced};

/// `gc-arena` cannot collect while a pointer is on Rust's stack, so it does between the top-level forms.
pub fn traced(program: &Program) -> Outcome<String> {
    let mut arena = Arena::<Rootable![Roots<Traced<'_>>]>::new(|context| Roots::new(context, program));
    each_form(program, |form| {
        arena.collect_debt();
        arena.mutate_root(|context, roots| roots.run(context, program, form))
    })
}

pub fn counted(program: &Program) -> Outcome<String> {
    let mut roots = Roots::<Counted>::new((), program);
    each_form(program, |form| roots.run((), program, form))
}

/// Shows the last form's value, which must be an integer.
fn each_form(program: &Program, mut run: impl FnMut(&Expression) -> Outcome<Option<i64>>) -> Outcome<String> {
    let last = program.forms.iter().try_fold(None, |_, form| run(form))?;
    Ok(last.ok_or("expected an integer")?.to_string())
}

#[derive(Collect)]
#[collect(no_drop)]
struct Roots<P> {
    constants: Vec<Option<P>>,
    globals: Vec<Option<Option<P>>>,
}

impl<P: Pointer> Roots<P> {
    fn new(context: P::Context, program: &Program) -> Self {
        let mut constants: Vec<Option<P>> = Vec::new();
        for constant in &program.constants {
            let node = match *constant {
                Constant::Nil => None,
                Constant::Integer(number) => Some(Node::Integer(number)),
                Constant::Symbol(name) => Some(Node::Symbol(name)),
                Constant::Pair(car, cdr) => Some(Node::Pair(constants[car].clone(), constants[cdr].clone())),
            };
            constants.push(node.map(|node| P::new(context, node)));
        }
        Roots { constants, globals: vec![None; program.names.len()] }
    }

    fn run(&mut self, context: P::Context, program: &Program, form: &Expression) -> Outcome<Option<i64>> {
        let Roots { constants, globals } = self;
        Ok(integer(&Lisp { context, program, constants, globals }.value(form, (&None, 0))?))
    }
}

/// An environment, and the depth of recursion.
type Place<'e, P> = (&'e Option<P>, usize);

struct Lisp<'g, P: Pointer> {
    context: P::Context,
    program: &'g Program,
    constants: &'g [Option<P>],
    globals: &'g mut [Option<Option<P>>],
}

fn halves<P: Pointer>(value: &Option<P>) -> Option<[&Option<P>; 2]> {
    if let Some(Node::Pair(first, rest)) = value.as_deref() { Some([first, rest]) } else { None }
}

fn integer<P: Pointer>(value: &Option<P>) -> Option<i64> {
    if let Some(&Node::Integer(number)) = value.as_deref() { Some(number) } else { None }
}

#[inline(always)]
fn number<P: Pointer>(value: &Option<P>) -> Outcome<i64> {
    integer(value).ok_or_else(|| fault("expected an integer"))
}

impl<'g, P: Pointer> Lisp<'g, P> {
    #[inline(always)]
    fn value(&mut self, expression: &'g Expression, here: Place<'_, P>) -> Outcome<Option<P>> {
        match expression {
            Expression::Constant(index) => Ok(self.constants[*index].clone()),
            Expression::Global(name) => self.globals[*name].clone().ok_or_else(|| self.program.undefined(*name)),
            Expression::Variable(index) => {
                let rest = (0..*index).try_fold(here.0, |rest, _| Some(halves(rest)?[1]));
                Ok(rest.and_then(|rest| halves(rest)?[0].clone()))
            }
            Expression::Car(pair) => self.half::<0>(pair, here),
            Expression::Cdr(pair) => self.half::<1>(pair, here),
            Expression::Cons(operands) => self.cons(operands, here),
            Expression::Compare(order, operands) => self.compare(*order, operands, here),
            Expression::Calculate(operator, operands) => self.calculate(*operator, operands, here),
            Expression::Lambda(function) => Ok(self.make(Node::Closure(here.0.clone(), *function))),
            Expression::Define(name, value) => self.define(*name, value, here),
            Expression::If(_) | Expression::Call(..) => self.follow(expression, here),
        }
    }

    #[inline(always)]
    fn make(&self, node: Node<P>) -> Option<P> {
        Some(P::new(self.context, node))
    }

    #[inline(never)]
    fn half<const N: usize>(&mut self, pair: &'g Expression, here: Place<'_, P>) -> Outcome<Option<P>> {
        let pair = self.value(pair, (here.0, deeper(here.1)?))?;
        Ok(halves(&pair).ok_or_else(|| fault("expected a pair"))?[N].clone())
    }

    #[inline(never)]
    fn cons(&mut self, [car, cdr]: &'g [Expression; 2], here: Place<'_, P>) -> Outcome<Option<P>> {
        let here = (here.0, deeper(here.1)?);
        let pair = Node::Pair(self.value(car, here)?, self.value(cdr, here)?);
        Ok(self.make(pair))
    }

    #[inline(never)]
    fn compare(&mut self, order: Ordering, [a, b]: &'g [Expression; 2], here: Place<'_, P>) -> Outcome<Option<P>> {
        let here = (here.0, deeper(here.1)?);
        let first = self.value(a, here)?;
        let (a, b) = (number(&first)?, number(&self.value(b, here)?)?);
        Ok(first.filter(|_| a.cmp(&b) == order))
    }

    #[inline(never)]
    fn calculate(&mut self, operator: Operator, [a, b]: &'g [Expression; 2], here: Place<'_, P>) -> Outcome<Option<P>> {
        let here = (here.0, deeper(here.1)?);
        let a = number(&self.value(a, here)?)?;
        let b = number(&self.value(b, here)?)?;
        Ok(self.make(Node::Integer(operator.apply(a, b)?)))
    }

    #[inline(never)]
    fn define(&mut self, name: usize, value: &'g Expression, here: Place<'_, P>) -> Outcome<Option<P>> {
        self.globals[name] = Some(self.value(value, (here.0, deeper(here.1)?))?);
        Ok(self.make(Node::Symbol(name)))
    }

    #[inline(never)]
    fn follow(&mut self, mut expression: &'g Expression, here: Place<'_, P>) -> Outcome<Option<P>> {
        let mut here = (here.0, deeper(here.1)?);
        // The environment of a tail call.
        let mut called;
        loop {
            match expression {
                Expression::If(parts) => {
                    expression = if self.value(&parts[0], here)?.is_some() { &parts[1] } else { &parts[2] };
                }
                Expression::Call(callee, arguments) => {
                    let callee = self.value(callee, here)?;
                    let Some(Node::Closure(captured, function)) = callee.as_deref() else {
                        return Err(fault("expected a function"));
                    };
                    expression = self.program.body(*function, arguments.len())?;
                    let (mut environment, depth) = (captured.clone(), here.1);
                    for argument in arguments {
                        let argument = self.value(argument, here)?;
                        environment = self.make(Node::Pair(argument, environment));
                    }
                    called = environment;
                    here = (&called, depth);
                }
                _ => return self.value(expression, here),
            }
        }
    }
}
