//! Loop kernels whose operations can trap, on operands that the compiler learns only through scalar replacement.

use classfile::{Assembler, BinaryOp, ClassBuilder, FieldFlags, Instruction, Kind, Label, MethodFlags, Version};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// The locals of `T.run`. The first two are its arguments.
const TRIP_COUNT: u16 = 0;
const SELECTOR: u16 = 1;
/// A `Holder` and an `Object[2]` that never escape.
const HOLDER: u16 = 2;
const SLOTS: u16 = 3;
/// An `int[ARRAY_LENGTH]`.
const INTS: u16 = 4;
const OBJECT: u16 = 5;
const WEAK_REFERENCE: u16 = 6;
const DIGEST: u16 = 7;
/// One for each loop depth, from 0.
const COUNTERS: u16 = 9;

pub const ARRAY_LENGTH: i32 = 24;
const OBJECT_TYPE: &str = "Ljava/lang/Object;";
const WEAK_CLASS: &str = "java/lang/ref/WeakReference";
const CLASSES: [&str; 5] = ["Node", "Leaf", "Bits", "[I", "[LNode;"];

#[derive(Clone, Debug)]
enum Number {
    Constant(i32),
    Selector,
    Counter,
    HolderField,
    Binary(BinaryOp, Box<Number>, Box<Number>),
    Length(Object),
    Element(Object, Box<Number>),
    NodeValue(Object),
}

#[derive(Clone, Debug)]
enum Object {
    Null,
    Ints,
    Local,
    Static,
    HolderField,
    Slot(i32),
    /// `((Node) object).next`.
    Next(Box<Object>),
    /// `((Node[]) object)[0]`.
    FirstNode(Box<Object>),
}

#[derive(Clone, Debug)]
enum Source {
    Existing(Object),
    New(&'static str),
}

#[derive(Clone, Debug)]
enum Condition {
    Less(Number, Number),
    Equal(Number, Number),
    IsNull(Object),
    IsInstance(Object, &'static str),
}

#[derive(Clone, Debug)]
enum Statement {
    Digest(Number),
    SetHolderNumber(Number),
    SetHolderObject(Source),
    SetSlot(i32, Source),
    SetLocal(Source),
    SetStatic(Source),
    SetElement(Object, Number, Number),
    SetNodeValue(Object, Number),
    BreakIf(Condition, bool),
    If(Condition, Vec<Statement>),
    Try(Vec<Statement>),
    /// `for (counter = 0; counter < tripCount; counter++)`.
    Loop(Vec<Statement>),
}

/// `T.run(tripCount, selector)`: runs `setup` and the loop, and returns a digest of their effects.
#[derive(Clone, Debug)]
pub struct Kernel {
    setup: Vec<Statement>,
    body: Vec<Statement>,
    /// Whether the thread is asked to poll just before the loop.
    requests_poll: bool,
    /// If set, a weak reference is created first, and read after a final collection. It says if the referent stays.
    weak_reference: Option<bool>,
}

fn generate_object() -> impl Strategy<Value = Object> + Clone {
    use Object::*;
    let leaf =
        select(vec![Null, Ints, Ints, Local, Local, Static, HolderField, HolderField, HolderField, Slot(0), Slot(1)]);
    (leaf, 0..8).prop_map(|(leaf, choice)| match choice {
        0 | 1 => Next(leaf.into()),
        2 => FirstNode(leaf.into()),
        _ => leaf,
    })
}

fn generate_number() -> BoxedStrategy<Number> {
    use Number::*;
    let constants = select(vec![0, 1, -1, 3, ARRAY_LENGTH, i32::MIN, 1 << 28]).prop_map(Constant);
    let leaf = prop_oneof![2 => constants, 4 => select(vec![Selector, Counter, HolderField, HolderField])];
    let operator = select(vec![BinaryOp::Div, BinaryOp::Rem, BinaryOp::Add, BinaryOp::And]);
    prop_oneof![
        3 => leaf.clone(),
        3 => (operator, leaf.clone(), leaf.clone()).prop_map(|(op, left, right)| Binary(op, left.into(), right.into())),
        1 => generate_object().prop_map(Length),
        1 => (generate_object(), leaf).prop_map(|(array, index)| Element(array, index.into())),
        2 => Just(Element(Object::Ints, Counter.into())),
        2 => generate_object().prop_map(NodeValue),
    ]
    .boxed()
}

fn generate_condition() -> impl Strategy<Value = Condition> + Clone {
    prop_oneof![
        (generate_number(), generate_number()).prop_map(|(left, right)| Condition::Less(left, right)),
        (0..4).prop_map(|value| Condition::Equal(Number::Selector, Number::Constant(value))),
        generate_object().prop_map(Condition::IsNull),
        (generate_object(), select(&CLASSES)).prop_map(|(object, class)| Condition::IsInstance(object, class)),
    ]
}

fn generate_assignment() -> impl Strategy<Value = Statement> + Clone {
    let source =
        prop_oneof![1 => generate_object().prop_map(Source::Existing), 3 => select(&CLASSES).prop_map(Source::New)];
    prop_oneof![
        2 => generate_number().prop_map(Statement::SetHolderNumber),
        3 => source.clone().prop_map(Statement::SetHolderObject),
        1 => (0..2, source.clone()).prop_map(|(index, source)| Statement::SetSlot(index, source)),
        1 => source.clone().prop_map(Statement::SetLocal),
        1 => source.prop_map(Statement::SetStatic),
    ]
}

fn generate_statement() -> impl Strategy<Value = Statement> {
    use Statement::*;
    let leaf = prop_oneof![
        8 => generate_number().prop_map(Digest),
        4 => (generate_condition(), any::<bool>()).prop_map(|(condition, expected)| BreakIf(condition, expected)),
        1 => generate_assignment(),
        1 => generate_number().prop_map(|value| SetElement(Object::Ints, Number::Counter, value)),
        1 => (generate_object(), generate_number()).prop_map(|(node, value)| SetNodeValue(node, value)),
    ];
    let block = vec(leaf.clone(), 1..3);
    prop_oneof![
        12 => leaf,
        1 => (generate_condition(), block.clone()).prop_map(|(condition, body)| If(condition, body)),
        1 => block.clone().prop_map(Try),
        1 => block.prop_map(Loop),
    ]
}

pub fn generate_kernel() -> impl Strategy<Value = Kernel> {
    let setup = vec(generate_assignment().prop_map(|statement| Statement::Try(vec![statement])), 0..4);
    (setup, vec(generate_statement(), 1..5), any::<bool>(), prop::option::weighted(0.15, any::<bool>()))
        .prop_map(|(setup, body, requests_poll, weak_reference)| Kernel { setup, body, requests_poll, weak_reference })
}

struct Emitter<'w, 'c, 'a> {
    code: &'w mut Assembler<'c, 'a>,
    /// The end of each enclosing loop.
    loop_ends: Vec<Label>,
}

impl Emitter<'_, '_, '_> {
    fn get_counter(&self) -> u16 {
        COUNTERS + self.loop_ends.len() as u16
    }

    fn emit_number(&mut self, number: &Number) {
        let counter = self.get_counter();
        match number {
            Number::Constant(value) => self.code.iconst(*value),
            Number::Selector => self.code.iload(SELECTOR),
            Number::Counter => self.code.iload(counter),
            Number::HolderField => self.code.aload(HOLDER).getfield("Holder", "number", "I"),
            Number::Binary(op, left, right) => {
                [left, right].into_iter().for_each(|operand| self.emit_number(operand));
                self.code.op(Instruction::Binary(*op, Kind::Int))
            }
            Number::Length(array) => self.emit_cast(array, "[I").code.op(Instruction::ArrayLength),
            Number::Element(array, index) => {
                self.emit_cast(array, "[I").emit_number(index);
                self.code.op(Instruction::ArrayLoad(Kind::Int))
            }
            Number::NodeValue(node) => self.emit_cast(node, "Node").code.getfield("Node", "value", "I"),
        };
    }

    fn emit_cast(&mut self, object: &Object, class: &'static str) -> &mut Self {
        self.emit_object(object);
        self.code.checkcast(class);
        self
    }

    fn emit_object(&mut self, object: &Object) {
        let load_element = Instruction::ArrayLoad(Kind::Reference);
        match object {
            Object::Null => self.code.op(Instruction::AconstNull),
            Object::Ints => self.code.aload(INTS),
            Object::Local => self.code.aload(OBJECT),
            Object::Static => self.code.getstatic("T", "shared", OBJECT_TYPE),
            Object::HolderField => self.code.aload(HOLDER).getfield("Holder", "object", OBJECT_TYPE),
            Object::Slot(index) => self.code.aload(SLOTS).iconst(*index).op(load_element),
            Object::Next(node) => self.emit_cast(node, "Node").code.getfield("Node", "next", OBJECT_TYPE),
            Object::FirstNode(array) => self.emit_cast(array, "[LNode;").code.iconst(0).op(load_element),
        };
    }

    fn emit_source(&mut self, source: &Source) {
        let duplicate = Instruction::Dup;
        match *source {
            Source::Existing(ref object) => self.emit_object(object),
            Source::New("[I") => _ = self.code.iconst(3).newarray(Kind::Int),
            Source::New("[LNode;") => {
                self.code.iconst(1).anewarray("Node").op(duplicate).iconst(0).construct("Leaf");
                self.code.op(Instruction::ArrayStore(Kind::Reference));
            }
            // Read as a `Node`'s `next`, these bits are a reference far outside the heap.
            Source::New("Bits") => {
                _ = self.code.construct("Bits").op(duplicate).iconst(-9).putfield("Bits", "bits", "I")
            }
            Source::New(node) => {
                _ = self.code.construct(node).op(duplicate).aload(INTS).putfield("Node", "next", OBJECT_TYPE)
            }
        }
    }

    /// Jumps to `target` if `condition` has the value `expected`.
    fn emit_branch(&mut self, condition: &Condition, expected: bool, target: Label) {
        match condition {
            Condition::Less(left, right) | Condition::Equal(left, right) => {
                [left, right].into_iter().for_each(|operand| self.emit_number(operand));
            }
            Condition::IsNull(object) | Condition::IsInstance(object, _) => self.emit_object(object),
        }
        match (condition, expected) {
            (Condition::Less(..), true) => self.code.if_icmplt(target),
            (Condition::Less(..), false) => self.code.if_icmpge(target),
            (Condition::Equal(..), true) => self.code.if_icmpeq(target),
            (Condition::Equal(..), false) => self.code.if_icmpne(target),
            (Condition::IsNull(_), true) => self.code.ifnull(target),
            (Condition::IsNull(_), false) => self.code.ifnonnull(target),
            (Condition::IsInstance(_, class), true) => self.code.instanceof(*class).ifne(target),
            (Condition::IsInstance(_, class), false) => self.code.instanceof(*class).ifeq(target),
        };
    }

    /// Pops an `int` into the digest.
    fn emit_digest(&mut self) {
        self.code.op(Instruction::Convert(Kind::Int, Kind::Long)).lload(DIGEST).lconst(31);
        [BinaryOp::Mul, BinaryOp::Add].into_iter().for_each(|op| _ = self.code.op(Instruction::Binary(op, Kind::Long)));
        self.code.lstore(DIGEST);
    }

    fn emit_block(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.emit_statement(statement));
    }

    fn emit_statement(&mut self, statement: &Statement) {
        let [start, end, handler] = self.code.labels();
        self.code.bind(start);
        match statement {
            Statement::Digest(number) => {
                self.emit_number(number);
                self.emit_digest();
            }
            Statement::SetHolderNumber(number) => {
                self.code.aload(HOLDER);
                self.emit_number(number);
                self.code.putfield("Holder", "number", "I");
            }
            Statement::SetHolderObject(source) => {
                self.code.aload(HOLDER);
                self.emit_source(source);
                self.code.putfield("Holder", "object", OBJECT_TYPE);
            }
            Statement::SetSlot(index, source) => {
                self.code.aload(SLOTS).iconst(*index);
                self.emit_source(source);
                self.code.op(Instruction::ArrayStore(Kind::Reference));
            }
            Statement::SetLocal(source) => {
                self.emit_source(source);
                self.code.astore(OBJECT);
            }
            Statement::SetStatic(source) => {
                self.emit_source(source);
                self.code.putstatic("T", "shared", OBJECT_TYPE);
            }
            Statement::SetElement(array, index, value) => {
                self.emit_cast(array, "[I").emit_number(index);
                self.emit_number(value);
                self.code.op(Instruction::ArrayStore(Kind::Int));
            }
            Statement::SetNodeValue(node, value) => {
                self.emit_cast(node, "Node").emit_number(value);
                self.code.putfield("Node", "value", "I");
            }
            Statement::BreakIf(condition, expected) => {
                self.emit_branch(condition, *expected, *self.loop_ends.last().expect("it is in a loop"));
            }
            Statement::If(condition, body) => {
                self.emit_branch(condition, false, end);
                self.emit_block(body);
            }
            Statement::Try(body) => {
                self.emit_block(body);
                self.code.goto(end).bind(handler).catch(start, handler, handler, "java/lang/RuntimeException");
                for class in ["NullPointerException", "ClassCastException", "ArithmeticException"] {
                    self.code.op(Instruction::Dup).instanceof(format!("java/lang/{class}"));
                    self.emit_digest();
                }
                self.code.op(Instruction::Pop);
            }
            Statement::Loop(body) => {
                self.loop_ends.push(end);
                let counter = self.get_counter();
                let header = self.code.iconst(0).istore(counter).here();
                self.code.iload(counter).iload(TRIP_COUNT).if_icmpge(end);
                self.emit_block(body);
                self.code.iinc(counter, 1).goto(header);
                self.loop_ends.pop();
            }
        }
        self.code.bind(end);
    }

    fn emit_kernel(&mut self, kernel: &Kernel) {
        self.code.construct("Holder").astore(HOLDER).iconst(2).anewarray("java/lang/Object").astore(SLOTS);
        self.code.getstatic("T", "ints", "[I").astore(INTS).getstatic("T", "shared", OBJECT_TYPE).astore(OBJECT);
        self.code.lconst(0).lstore(DIGEST).iconst(0).istore(COUNTERS);
        if let Some(is_retained) = kernel.weak_reference {
            self.code.construct(WEAK_CLASS).op(Instruction::Dup).astore(WEAK_REFERENCE);
            if is_retained {
                self.code.aload(INTS)
            } else {
                self.code.construct("Node")
            };
            self.code.putfield(WEAK_CLASS, "referent", OBJECT_TYPE);
        }
        self.emit_block(&kernel.setup);
        if kernel.requests_poll {
            self.code.invokestatic("T", "requestPoll", "()V");
        }
        self.emit_statement(&Statement::Try(vec![Statement::Loop(kernel.body.clone())]));
        if kernel.weak_reference.is_some() {
            self.code.invokestatic("T", "collect", "()V").aload(WEAK_REFERENCE);
            self.code.getfield(WEAK_CLASS, "referent", OBJECT_TYPE).instanceof("java/lang/Object");
            self.emit_digest();
        }
        self.emit_statement(&Statement::Digest(Number::HolderField));
        self.code.lload(DIGEST).lreturn();
    }
}

impl Kernel {
    /// The class files, supertypes first.
    pub fn assemble_classes(&self) -> Vec<Vec<u8>> {
        let [mut holder, mut node, mut leaf, mut bits, mut weak, mut main] =
            ["Holder", "Node", "Leaf", "Bits", WEAK_CLASS, "T"].map(|name| ClassBuilder::new(name, Version::java(5)));
        let (public, native) = (FieldFlags::PUBLIC, MethodFlags::STATIC | MethodFlags::NATIVE);
        holder.default_constructor().field(public, "number", "I").field(public, "object", OBJECT_TYPE);
        node.default_constructor().field(public, "next", OBJECT_TYPE).field(public, "value", "I");
        leaf.extends("Node").default_constructor();
        bits.default_constructor().field(public, "bits", "I");
        weak.default_constructor().field(public, "referent", OBJECT_TYPE);
        main.field(FieldFlags::STATIC, "ints", "[I").field(FieldFlags::STATIC, "shared", OBJECT_TYPE);
        main.declare_method(native, "requestPoll", "()V");
        main.declare_method(native, "collect", "()V");
        main.method(MethodFlags::STATIC, "<clinit>", "()V", |code| {
            code.iconst(ARRAY_LENGTH).newarray(Kind::Int).putstatic("T", "ints", "[I").return_kind(Kind::Void);
        });
        main.method(MethodFlags::STATIC, "run", "(II)J", |code| {
            Emitter { code, loop_ends: Vec::new() }.emit_kernel(self)
        });
        [holder, node, leaf, bits, weak, main].iter().map(|class| class.finish().unwrap()).collect()
    }
}
