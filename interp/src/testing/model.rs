//! A plain stack machine for generated programs, with no translation, caches or heap of its own.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::rc::Rc;

use classfile::{BinaryOp, ClassFile, Code, Condition, Instruction};
use constpool::{Constant, Kind, MemberRef, MethodDescriptor};

struct Object {
    class: String,
    fields: RefCell<HashMap<String, Value>>,
    elements: RefCell<Vec<Value>>,
}

/// A `long` or `double` is followed by a `Half`.
#[derive(Clone)]
enum Value {
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Rc<Object>>),
    Address(u32),
    Half,
}

use Value::*;

/// The simple name of an exception's class, all of which are `RuntimeException`s.
type Outcome<T> = Result<T, &'static str>;

fn object(class: &str, elements: Vec<Value>) -> Value {
    Reference(Some(Rc::new(Object { class: class.into(), fields: RefCell::default(), elements: elements.into() })))
}

fn kind_of(member: MemberRef<'_>) -> Kind {
    Kind::from_letter(member.descriptor.as_bytes()[0]).expect("a field descriptor")
}

/// Converts as a cast, a store or a return does.
fn convert(value: Value, to: Kind) -> Value {
    macro_rules! cast {
        ($number:expr) => {
            match to {
                Kind::Boolean => Int($number as i32 & 1),
                Kind::Byte => Int(($number as i8).into()),
                Kind::Char => Int(($number as u16).into()),
                Kind::Short => Int(($number as i16).into()),
                Kind::Int => Int($number as i32),
                Kind::Long => Long($number as i64),
                Kind::Float => Float($number as f32),
                Kind::Double => Double($number as f64),
                _ => Reference(None),
            }
        };
    }
    match value {
        Int(number) => cast!(i64::from(number)),
        Long(number) => cast!(number),
        Float(number) => cast!(f64::from(number)),
        Double(number) => cast!(number),
        other => other,
    }
}

fn binary(op: BinaryOp, left: Value, right: Value) -> Outcome<Value> {
    use BinaryOp::*;
    // Wide enough that nothing overflows; the caller keeps the low bits.
    let integer = |a: i128, b: i128, bits: i128| {
        Ok(match op {
            Div | Rem if b == 0 => return Err("ArithmeticException"),
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            Rem => a % b,
            Shl => a << (b & (bits - 1)),
            Shr => a >> (b & (bits - 1)),
            Ushr => (a & ((1 << bits) - 1)) >> (b & (bits - 1)),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
        })
    };
    Ok(match (left, right) {
        (Int(a), Int(b)) => Int(integer(a.into(), b.into(), 32)? as i32),
        (Long(a), Int(b)) => Long(integer(a.into(), b.into(), 64)? as i64),
        (Long(a), Long(b)) => Long(integer(a.into(), b.into(), 64)? as i64),
        (Float(a), Float(b)) => Float([a + b, a - b, a * b, a / b, a % b][op as usize]),
        (Double(a), Double(b)) => Double([a + b, a - b, a * b, a / b, a % b][op as usize]),
        _ => unreachable!("the code is well typed"),
    })
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Int(a), Int(b)) => a.partial_cmp(b),
        (Long(a), Long(b)) => a.partial_cmp(b),
        (Float(a), Float(b)) => a.partial_cmp(b),
        (Double(a), Double(b)) => a.partial_cmp(b),
        (Reference(a), Reference(b)) => a.as_ref().map(Rc::as_ptr).partial_cmp(&b.as_ref().map(Rc::as_ptr)),
        _ => unreachable!("the code is well typed"),
    }
}

fn is_instance(class: &str, of: &str) -> bool {
    match of.strip_prefix("java/lang/") {
        Some(exception) => exception == "RuntimeException" || class.ends_with(exception),
        None => class == of || of != "U",
    }
}

#[derive(Default)]
struct Frame {
    locals: HashMap<u16, Value>,
    stack: Vec<Value>,
    next: u32,
}

impl Frame {
    fn push(&mut self, value: Value) {
        let is_wide = matches!(value, Long(_) | Double(_));
        self.stack.push(value);
        self.stack.extend(is_wide.then_some(Half));
    }

    fn pop(&mut self) -> Value {
        match self.stack.pop().expect("the code is well typed") {
            Half => self.pop(),
            value => value,
        }
    }

    fn pop_int(&mut self) -> i32 {
        let Int(value) = self.pop() else { unreachable!("the code is well typed") };
        value
    }

    fn pop_object(&mut self) -> Outcome<Rc<Object>> {
        let Reference(Some(object)) = self.pop() else { return Err("NullPointerException") };
        Ok(object)
    }

    fn pop_element(&mut self) -> Outcome<(Rc<Object>, usize)> {
        let (index, array) = (self.pop_int() as usize, self.pop_object()?);
        let length = array.elements.borrow().len();
        if index < length { Ok((array, index)) } else { Err("ArrayIndexOutOfBoundsException") }
    }

    fn duplicate(&mut self, count: usize, skip: usize) {
        let top = self.stack.len() - count;
        self.stack.splice(top - skip..top - skip, self.stack[top..].to_vec());
    }

    fn compare(&mut self, unordered: i32) {
        let (right, left) = (self.pop(), self.pop());
        self.push(Int(order(&left, &right).map_or(unordered, |order| order as i32)));
    }

    fn branch(&mut self, condition: Condition, right: Option<Value>, target: u32) {
        let right = right.unwrap_or_else(|| self.pop());
        let order = order(&self.pop(), &right).expect("no float is compared here");
        if [order.is_eq(), order.is_ne(), order.is_lt(), order.is_ge(), order.is_gt(), order.is_le()]
            [condition as usize]
        {
            self.next = target;
        }
    }
}

struct Machine<'a> {
    classes: &'a [ClassFile<'a>],
    statics: HashMap<String, Value>,
}

pub fn run(classes: &[Vec<u8>]) -> i64 {
    let classes: Vec<_> = classes.iter().map(|bytes| classfile::parse(bytes).expect("a generated class")).collect();
    match (Machine { classes: &classes, statics: HashMap::new() }).call("T", "run", "()J", Vec::new()) {
        Ok(Some(Long(digest))) => digest,
        _ => unreachable!("`run` catches every exception"),
    }
}

impl Machine<'_> {
    fn call(&mut self, class: &str, name: &str, descriptor: &str, arguments: Vec<Value>) -> Outcome<Option<Value>> {
        let searched = self.classes.iter().rev().skip_while(|file| file.name().is_ok_and(|name| name != class));
        let Some(method) = searched.filter_map(|file| file.find_method(name, descriptor)).next() else {
            return Ok(None);
        };
        let code = method.code().ok().flatten().expect("a generated method");
        let mut frame = Frame { locals: (0..).zip(arguments).collect(), ..Frame::default() };
        loop {
            let bci = frame.next;
            let instruction;
            (instruction, frame.next) = code.instruction_at(bci).expect("generated code");
            if let Instruction::Return(kind) = instruction {
                let result = method.method_type().expect("a generated method").result_kind();
                return Ok((kind != Kind::Void).then(|| convert(frame.pop(), result)));
            }
            if let Err(exception) = self.execute(code, &mut frame, instruction) {
                let handler = code.handlers().iter().find(|handler| {
                    let class = handler.catch_type.and_then(|index| code.pool().class_name(index).ok());
                    (handler.start..handler.end).contains(&(bci as u16))
                        && class.is_none_or(|class| is_instance(exception, &class.to_string()))
                });
                (frame.next, frame.stack) =
                    (handler.ok_or(exception)?.handler.into(), vec![object(exception, Vec::new())]);
            }
        }
    }

    fn execute(&mut self, code: Code<'_>, frame: &mut Frame, instruction: Instruction<'_>) -> Outcome<()> {
        use Instruction::*;
        let pool = code.pool();
        let field = |index| pool.field_ref(index).expect("a generated pool");
        let class = |index| pool.class_name(index).expect("a generated pool").to_string();
        let read = |fields: &HashMap<String, Value>, field: MemberRef<'_>| {
            fields.get(&*field.name.to_string_lossy()).cloned().unwrap_or(convert(Int(0), kind_of(field)))
        };
        let result = match instruction {
            AconstNull => Reference(None),
            Iconst(value) => Int(value),
            Lconst(value) => Long(value.into()),
            Fconst(value) => Float(value.into()),
            Dconst(value) => Double(value.into()),
            Ldc(index) | Ldc2(index) => match pool.get(index) {
                Ok(Constant::Integer(value)) => Int(value),
                Ok(Constant::Long(value)) => Long(value),
                Ok(Constant::Float(value)) => Float(value),
                Ok(Constant::Double(value)) => Double(value),
                _ => unreachable!("only numbers are generated"),
            },
            Load(_, slot) => frame.locals[&slot].clone(),
            ArrayLoad(_) => frame.pop_element().map(|(array, index)| array.elements.borrow()[index].clone())?,
            Binary(op, _) => {
                let (right, left) = (frame.pop(), frame.pop());
                binary(op, left, right)?
            }
            Neg(kind) => binary(BinaryOp::Mul, frame.pop(), convert(Int(-1), kind))?,
            Convert(_, to) => convert(frame.pop(), to),
            GetStatic(index) => read(&self.statics, field(index)),
            GetField(index) => read(&frame.pop_object()?.fields.borrow(), field(index)),
            New(index) => object(&class(index), Vec::new()),
            NewArray(kind) => {
                object(&char::from(kind.letter()).to_string(), vec![convert(Int(0), kind); frame.pop_int() as usize])
            }
            ANewArray(_) => object("L", vec![Reference(None); frame.pop_int() as usize]),
            ArrayLength => Int(frame.pop_object()?.elements.borrow().len() as i32),
            InstanceOf(index) => {
                Int(frame.pop_object().is_ok_and(|object| is_instance(&object.class, &class(index))).into())
            }
            CheckCast(index) => match frame.pop() {
                Reference(Some(object)) if !is_instance(&object.class, &class(index)) => {
                    return Err("ClassCastException");
                }
                value => value,
            },
            Jsr(target) => Address(std::mem::replace(&mut frame.next, target)),
            InvokeVirtual(index) | InvokeSpecial(index) | InvokeStatic(index) | InvokeInterface(index, _) => {
                let member = pool.method_ref(index).expect("a generated pool");
                let slots = MethodDescriptor::parse(member.descriptor).expect("a generated pool").slots();
                let arguments = frame
                    .stack
                    .split_off(frame.stack.len() - slots - usize::from(!matches!(instruction, InvokeStatic(_))));
                let class = match (instruction, arguments.first()) {
                    (InvokeStatic(_) | InvokeSpecial(_), _) => member.class_name.to_string(),
                    (_, Some(Reference(Some(receiver)))) => receiver.class.clone(),
                    _ => return Err("NullPointerException"),
                };
                let Some(result) =
                    self.call(&class, &member.name.to_string(), &member.descriptor.to_string(), arguments)?
                else {
                    return Ok(());
                };
                result
            }
            _ => return self.execute_for_effect(code, frame, instruction),
        };
        frame.push(result);
        Ok(())
    }

    fn execute_for_effect(&mut self, code: Code<'_>, frame: &mut Frame, instruction: Instruction<'_>) -> Outcome<()> {
        use Instruction::*;
        match instruction {
            Nop => {}
            Store(_, slot) => {
                let value = frame.pop();
                frame.locals.insert(slot, value);
            }
            Iinc(slot, by) => {
                _ = frame.locals.insert(slot, binary(BinaryOp::Add, frame.locals[&slot].clone(), Int(by.into()))?)
            }
            ArrayStore(_) => {
                let (value, (array, index)) = (frame.pop(), frame.pop_element()?);
                array.elements.borrow_mut()[index] =
                    convert(value, Kind::from_letter(array.class.as_bytes()[0]).expect("an array"));
            }
            PutStatic(index) | PutField(index) => {
                let field = code.pool().field_ref(index).expect("a generated pool");
                let (name, value) = (field.name.to_string(), convert(frame.pop(), kind_of(field)));
                match instruction {
                    PutStatic(_) => self.statics.insert(name, value),
                    _ => frame.pop_object()?.fields.borrow_mut().insert(name, value),
                };
            }
            Pop => frame.stack.truncate(frame.stack.len() - 1),
            Pop2 => frame.stack.truncate(frame.stack.len() - 2),
            Dup => frame.duplicate(1, 0),
            DupX1 => frame.duplicate(1, 1),
            DupX2 => frame.duplicate(1, 2),
            Dup2 => frame.duplicate(2, 0),
            Dup2X1 => frame.duplicate(2, 1),
            Dup2X2 => frame.duplicate(2, 2),
            Swap => {
                let top = frame.stack.len() - 1;
                frame.stack.swap(top - 1, top);
            }
            Lcmp | Fcmpl | Dcmpl => frame.compare(-1),
            Fcmpg | Dcmpg => frame.compare(1),
            If(condition, target) => frame.branch(condition, Some(Int(0)), target),
            IfIcmp(condition, target) | IfAcmp(condition, target) => frame.branch(condition, None, target),
            IfNull(target) => frame.branch(Condition::Eq, Some(Reference(None)), target),
            IfNonNull(target) => frame.branch(Condition::Ne, Some(Reference(None)), target),
            Goto(target) => frame.next = target,
            Ret(slot) => {
                let Address(target) = frame.locals[&slot] else { unreachable!("the code is well typed") };
                frame.next = target;
            }
            Switch(switch) => {
                let key = frame.pop_int();
                frame.next = switch.cases().find(|case| case.0 == key).map_or(switch.default(), |case| case.1);
            }
            MonitorEnter | MonitorExit => _ = frame.pop_object()?,
            _ => unreachable!("{instruction:?} is not generated"),
        }
        Ok(())
    }
}
