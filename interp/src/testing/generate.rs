//! Writes well-typed methods from a list of choices, by keeping the types of the operand stack.
//!
//! The classes are an interface `I`, `T implements I` with a field, a static and accessors of each type, and
//! `U extends T`. A method calls only those written before it, so every program ends.

use classfile::{Assembler, BinaryOp, ClassBuilder, Condition, FieldFlags, Instruction, MethodFlags, Version};
use constpool::Kind::{self, *};

const STORED: [Kind; 9] = [Boolean, Byte, Char, Short, Int, Long, Float, Double, Reference];
const TYPES: [Kind; 5] = [Int, Long, Float, Double, Reference];
const CONDITIONS: [Condition; 6] =
    [Condition::Eq, Condition::Ne, Condition::Lt, Condition::Ge, Condition::Gt, Condition::Le];
const PUBLIC: MethodFlags = MethodFlags::PUBLIC;
const STATIC: MethodFlags = MethodFlags::PUBLIC.union(MethodFlags::STATIC);

/// Every reference on the stack or in a plain local is a `T` or null.
fn descriptor(kind: Kind) -> String {
    if kind == Reference { "LT;".into() } else { char::from(kind.letter()).into() }
}

#[derive(Clone)]
struct Signature {
    name: String,
    parameters: Vec<Kind>,
    result: Kind,
    is_static: bool,
}

impl Signature {
    fn descriptor(&self) -> String {
        format!("({}){}", self.parameters.iter().copied().map(descriptor).collect::<String>(), descriptor(self.result))
    }
}

struct Choices<'a>(std::slice::Iter<'a, u32>);

impl Choices<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.0.next().map_or(0, |&choice| choice as usize % limit)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }
}

pub fn classes(choices: &[u32]) -> Vec<Vec<u8>> {
    let [mut i, mut t, mut u] = ["I", "T", "U"].map(|name| ClassBuilder::new(name, Version::java(5)));
    i.interface();
    t.implements("I").default_constructor().field(FieldFlags::STATIC, "digest", "J");
    u.extends("T").default_constructor();
    for kind in STORED {
        let (field, ty) = (format!("f{kind}"), descriptor(kind));
        t.field(FieldFlags::PUBLIC, &field, &ty).field(FieldFlags::STATIC, format!("s{kind}"), &ty);
        t.method(PUBLIC, format!("get{kind}"), format!("(){ty}"), |c| {
            _ = c.aload(0).getfield("T", &field, &ty).return_kind(kind)
        });
        t.method(PUBLIC, format!("set{kind}"), format!("({ty})V"), |c| {
            c.aload(0).load(kind, 1).putfield("T", &field, &ty).return_kind(Void);
        });
    }
    u.method(PUBLIC, "getint", "()I", |c| _ = c.iconst(77).return_kind(Int));

    let mut callees: Vec<Signature> = Vec::new();
    let mut shares = choices.chunks(choices.len() / 6 + 1).map(|share| Choices(share.iter()));
    let mut share = || shares.next().unwrap_or(Choices([].iter()));
    for (number, is_static) in [true, false, true].into_iter().enumerate() {
        let mut choices = share();
        let parameters = (0..choices.below(7)).map(|_| choices.pick(&TYPES)).collect();
        let result = choices.pick(&[&STORED[..], &[Void]].concat());
        let signature = Signature { name: format!("m{number}"), parameters, result, is_static };
        let flags = choices.pick(&[PUBLIC, PUBLIC, PUBLIC | MethodFlags::SYNCHRONIZED]);
        write_method(&mut t, if is_static { flags | STATIC } else { flags }, &signature, &callees, choices);
        if !is_static {
            write_method(&mut u, PUBLIC, &signature, &callees, share());
            i.declare_method(PUBLIC | MethodFlags::ABSTRACT, &signature.name, signature.descriptor());
        }
        callees.push(signature);
    }
    let main = Signature { name: "main".into(), parameters: Vec::new(), result: Void, is_static: true };
    write_method(&mut t, STATIC, &main, &callees, Choices(choices[choices.len() * 2 / 3..].iter()));
    // The second call runs linked code.
    t.method(STATIC, "run", "()J", |c| {
        c.invokestatic("T", "main", "()V")
            .invokestatic("T", "main", "()V")
            .getstatic("T", "digest", "J")
            .return_kind(Long);
    });
    [i, t, u].iter().map(|class| class.finish().expect("generated code is well formed")).collect()
}

fn write_method(
    class: &mut ClassBuilder<'_>,
    flags: MethodFlags,
    signature: &Signature,
    callees: &[Signature],
    choices: Choices<'_>,
) {
    class.method(flags, &signature.name, signature.descriptor(), |code| {
        let mut writer = Writer {
            code,
            choices,
            callees,
            stack: Vec::new(),
            floor: 0,
            locals: Vec::new(),
            arrays: 0,
            next: 0,
            depth: 0,
        };
        writer.method(signature);
    });
}

struct Writer<'w, 'c, 'a> {
    code: &'w mut Assembler<'c, 'a>,
    choices: Choices<'w>,
    callees: &'w [Signature],
    stack: Vec<Kind>,
    /// The current block must leave this many values, of the types that it found.
    floor: usize,
    locals: Vec<(u16, Kind)>,
    /// The first of the locals that hold an array of each stored type.
    arrays: u16,
    next: u16,
    depth: usize,
}

impl Writer<'_, '_, '_> {
    fn method(&mut self, signature: &Signature) {
        let receiver = (!signature.is_static).then_some(Reference);
        for kind in receiver.iter().chain(&signature.parameters) {
            let slot = self.fresh(*kind);
            self.locals.push((slot, *kind));
        }
        for kind in TYPES.into_iter().chain([Int, Reference]) {
            let slot = self.fresh(kind);
            self.constant(kind);
            self.code.store(kind, slot);
            self.locals.push((slot, kind));
        }
        self.arrays = self.next;
        for kind in STORED {
            let slot = self.fresh(Reference);
            self.code.iconst(4);
            if kind == Reference { self.code.anewarray("T") } else { self.code.newarray(kind) }.astore(slot);
        }
        while self.choices.0.len() > 0 {
            self.guarded(true);
        }
        self.digest_locals();
        if signature.result != Void {
            self.load(signature.result.computational());
        }
        self.code.return_kind(signature.result);
    }

    fn fresh(&mut self, kind: Kind) -> u16 {
        self.next += kind.slots() as u16;
        self.next - kind.slots() as u16
    }

    fn local(&mut self, kind: Kind) -> u16 {
        let slots: Vec<u16> = self.locals.iter().filter(|local| local.1 == kind).map(|local| local.0).collect();
        self.choices.pick(&slots)
    }

    fn constant(&mut self, kind: Kind) {
        const INTEGERS: [i64; 14] =
            [1, 0, 2, 3, -1, 7, 33, -200, 40_000, 0x7fff_ffff, -0x8000_0000, 0x1234_5678_9abc, i64::MIN, i64::MAX];
        const FLOATS: [f64; 11] = [1.0, 0.0, 2.0, -0.0, 0.1, -7.5, 3e9, -1e30, 1e-42, f64::INFINITY, f64::NAN];
        match kind {
            Int => self.code.iconst(self.choices.pick(&INTEGERS) as i32),
            Long => self.code.lconst(self.choices.pick(&INTEGERS)),
            Float => self.code.fconst(self.choices.pick(&FLOATS) as f32),
            Double => self.code.dconst(self.choices.pick(&FLOATS)),
            _ => match self.choices.below(9) {
                8 => self.code.op(Instruction::AconstNull),
                choice => self.code.construct(["T", "U"][choice % 2]),
            },
        };
    }

    fn load(&mut self, kind: Kind) {
        if self.choices.below(3) == 2 {
            self.constant(kind);
        } else {
            let slot = self.local(kind);
            self.code.load(kind, slot);
        }
    }

    /// Leaves values of these types for an instruction to pop: as many as it can from the stack, and the rest new.
    fn operands(&mut self, kinds: &[Kind]) {
        let reused =
            (0..=kinds.len()).rev().find(|&count| self.stack[self.floor..].ends_with(&kinds[..count])).unwrap_or(0);
        self.stack.truncate(self.stack.len() - reused);
        kinds[reused..].iter().for_each(|&kind| self.load(kind));
    }

    /// Emits an instruction that pops `kinds` and pushes `result`.
    fn apply(&mut self, kinds: &[Kind], result: Kind, emit: impl FnOnce(&mut Assembler<'_, '_>)) {
        self.operands(kinds);
        emit(self.code);
        self.stack.extend((result != Void).then_some(result.computational()));
    }

    fn op(&mut self, kinds: &[Kind], result: Kind, instruction: Instruction<'_>) {
        self.apply(kinds, result, |code| _ = code.op(instruction));
    }

    /// Usually the type at the top of the stack.
    fn kind_among(&mut self, kinds: &[Kind]) -> Kind {
        let top = self.stack[self.floor..].last().copied().filter(|top| kinds.contains(top));
        top.filter(|_| self.choices.below(4) != 3).unwrap_or_else(|| self.choices.pick(kinds))
    }

    /// Pops a value that is not in `stack` into the digest.
    fn digest(&mut self, kind: Kind) {
        match kind {
            Int => self.code.op(Instruction::Convert(Int, Long)),
            Float => self
                .code
                .fconst(1024.0)
                .op(Instruction::Binary(BinaryOp::Mul, Float))
                .op(Instruction::Convert(Float, Long)),
            Double => self
                .code
                .dconst(65536.0)
                .op(Instruction::Binary(BinaryOp::Mul, Double))
                .op(Instruction::Convert(Double, Long)),
            Reference => self.code.instanceof("U").op(Instruction::Convert(Int, Long)),
            _ => &mut *self.code,
        };
        self.code.getstatic("T", "digest", "J").lconst(31).op(Instruction::Binary(BinaryOp::Mul, Long));
        self.code.op(Instruction::Binary(BinaryOp::Add, Long)).putstatic("T", "digest", "J");
    }

    fn digest_locals(&mut self) {
        for (slot, kind) in self.locals.clone() {
            self.code.load(kind, slot);
            self.digest(kind);
        }
    }

    /// Some operations that leave the stack's types as they found them, and then a value of type `result`.
    fn block(&mut self, result: Kind) {
        let floor = std::mem::replace(&mut self.floor, self.stack.len());
        self.depth += 1;
        for _ in 0..self.choices.below(if self.depth == 1 { 24 } else { 6 }) {
            self.operation();
        }
        while self.stack.len() > self.floor && self.stack[self.floor..] != [result] {
            let kind = self.stack.pop().unwrap_or(Void);
            self.digest(kind);
        }
        if result != Void {
            self.operands(&[result]);
        }
        self.depth -= 1;
        self.floor = floor;
    }

    /// A block with a handler. The stack must be empty, since a throw empties it.
    fn guarded(&mut self, catches_all: bool) {
        let [start, end, handler, done] = self.code.labels();
        self.code.bind(start).op(Instruction::Nop);
        self.block(Void);
        self.code.bind(end).goto(done).bind(handler).instanceof("java/lang/NullPointerException");
        self.digest(Int);
        self.code.bind(done);
        let class = self.choices.pick(&["NullPointerException", "ArithmeticException", "IndexOutOfBoundsException"]);
        self.code.catch(
            start,
            end,
            handler,
            format!("java/lang/{}", if catches_all { "RuntimeException" } else { class }),
        );
    }

    fn operation(&mut self) {
        const NUMBERS: &[Kind] = &[Int, Long, Float, Double];
        let stored = self.choices.pick(&STORED);
        let (value, ty) = (stored.computational(), descriptor(stored));
        let array = self.arrays + STORED.iter().position(|&kind| kind == stored).unwrap_or(0) as u16;
        let element = if stored == Boolean { Byte } else { stored };
        match self.choices.below(if self.depth < 3 { 30 } else { 22 }) {
            0 | 1 => {
                self.load(value);
                self.stack.push(value);
            }
            2..=4 => {
                use BinaryOp::*;
                let kind = self.kind_among(NUMBERS);
                let ops = [Add, Sub, Mul, Div, Rem, Shl, Shr, Ushr, And, Or, Xor];
                let op = self.choices.pick(&ops[..if matches!(kind, Int | Long) { 11 } else { 5 }]);
                self.op(&[kind, if op.is_shift() { Int } else { kind }], kind, Instruction::Binary(op, kind));
            }
            5 => {
                let from = self.kind_among(NUMBERS);
                let to = self.choices.pick(if from == Int { &STORED[1..8] } else { NUMBERS });
                self.op(&[from], to, if from == to { Instruction::Neg(from) } else { Instruction::Convert(from, to) });
            }
            6 => self.compare(),
            7 | 8 => {
                let kind = self.kind_among(&TYPES);
                let slot = self.local(kind);
                self.op(&[kind], Void, Instruction::Store(kind, slot));
            }
            9 => {
                let slot = self.local(Int);
                self.code.iinc(slot, self.choices.pick(&[1, -1, 300]));
            }
            10..=13 => self.shuffle(),
            14 => {
                self.index(array);
                self.code.op(Instruction::ArrayLoad(element));
                self.stack.push(value);
            }
            15 => {
                self.index(array);
                self.stack.extend([Void, Int]);
                self.block(value);
                self.stack.truncate(self.stack.len() - 2);
                self.code.op(Instruction::ArrayStore(element));
            }
            16 | 17 => match self.choices.below(6) {
                0 => self.apply(&[Reference], value, |code| _ = code.getfield("T", format!("f{stored}"), ty)),
                1 => self.apply(&[Reference, value], Void, |code| _ = code.putfield("T", format!("f{stored}"), ty)),
                2 => self.apply(&[], value, |code| _ = code.getstatic("T", format!("s{stored}"), ty)),
                3 => self.apply(&[value], Void, |code| _ = code.putstatic("T", format!("s{stored}"), ty)),
                4 => self.apply(&[Reference], value, |code| {
                    _ = code.invokevirtual("T", format!("get{stored}"), format!("(){ty}"))
                }),
                _ => self.apply(&[Reference, value], Void, |code| {
                    _ = code.invokevirtual("T", format!("set{stored}"), format!("({ty})V"))
                }),
            },
            18 => match self.choices.below(5) {
                0 => self.apply(&[Reference], Reference, |code| _ = code.checkcast("U")),
                1 => self.apply(&[Reference], Reference, |code| _ = code.checkcast("I").checkcast("T")),
                2 => self.apply(&[Reference], Int, |code| _ = code.instanceof("I")),
                3 => self.apply(&[], Int, |code| _ = code.aload(array).op(Instruction::ArrayLength)),
                _ => self.apply(&[Reference], Void, |code| {
                    code.op(Instruction::Dup).op(Instruction::MonitorEnter).op(Instruction::MonitorExit);
                }),
            },
            19..=21 => self.call(),
            22..=24 => self.conditional(if stored == Boolean { Void } else { value }),
            25 | 26 => self.repeat(),
            27 => self.switch(value),
            28 if self.stack.is_empty() => self.guarded(false),
            _ => self.subroutine(),
        }
    }

    /// Pushes an array and an index that is usually in range. Neither is entered in `stack`.
    fn index(&mut self, array: u16) {
        self.code.aload(array);
        match self.choices.below(12) {
            index @ 0..=3 => _ = self.code.iconst(index as i32),
            4 => self.load(Int),
            _ => {
                self.load(Int);
                self.code.iconst(3).op(Instruction::Binary(BinaryOp::And, Int));
            }
        }
    }

    fn compare(&mut self) {
        use Instruction::*;
        let kind = self.kind_among(&[Long, Float, Double]);
        let choices: &[Instruction<'_>] = match kind {
            Long => &[Lcmp],
            Float => &[Fcmpl, Fcmpg],
            _ => &[Dcmpl, Dcmpg],
        };
        let instruction = self.choices.pick(choices);
        self.op(&[kind, kind], Int, instruction);
    }

    fn shuffle(&mut self) {
        use Instruction::*;
        let shuffles = [
            (Dup, 1, 0),
            (DupX1, 1, 1),
            (DupX2, 1, 2),
            (Dup2, 2, 0),
            (Dup2X1, 2, 1),
            (Dup2X2, 2, 2),
            (Swap, 1, 1),
            (Pop, 1, 0),
            (Pop2, 2, 0),
        ];
        let (instruction, count, skip) = self.choices.pick(&shuffles);
        // Where the top `slots` slots begin, unless that is inside a value or under the floor.
        let boundary = |slots: usize| {
            (self.floor..=self.stack.len())
                .find(|&at| self.stack[at..].iter().map(|kind| kind.slots()).sum::<usize>() == slots)
        };
        let (Some(top), Some(bottom)) = (boundary(count), boundary(count + skip)) else {
            let kind = self.choices.pick(&TYPES);
            self.load(kind);
            return self.stack.push(kind);
        };
        self.code.op(instruction);
        if !matches!(instruction, Pop | Pop2) {
            self.stack.splice(bottom..bottom, self.stack[top..].to_vec());
        }
        if matches!(instruction, Pop | Pop2 | Swap) {
            self.stack.truncate(top + usize::from(instruction == Swap));
        }
    }

    fn call(&mut self) {
        if self.callees.is_empty() || self.depth > 2 {
            return;
        }
        let callee = self.choices.pick(self.callees);
        let receiver = (!callee.is_static).then_some(Reference);
        let kinds: Vec<Kind> = receiver.into_iter().chain(callee.parameters.iter().copied()).collect();
        let through_interface = self.choices.below(2) == 1;
        self.apply(&kinds, callee.result, |code| match callee.is_static {
            true => _ = code.invokestatic("T", &callee.name, callee.descriptor()),
            false if through_interface => _ = code.invokeinterface("I", &callee.name, callee.descriptor()),
            false => _ = code.invokevirtual("T", &callee.name, callee.descriptor()),
        });
    }

    fn branch(&mut self, to: classfile::Label) {
        let condition = self.choices.pick(&CONDITIONS);
        let equality = self.choices.pick(&CONDITIONS[..2]);
        match self.choices.below(7) {
            0 => self.apply(&[Int], Void, |code| _ = code.jump(|to| Instruction::If(condition, to), to)),
            1 | 2 => self.apply(&[Int, Int], Void, |code| _ = code.jump(|to| Instruction::IfIcmp(condition, to), to)),
            3 => self
                .apply(&[Reference, Reference], Void, |code| _ = code.jump(|to| Instruction::IfAcmp(equality, to), to)),
            4 => self.apply(&[Reference], Void, |code| {
                _ = if equality == Condition::Eq { code.ifnull(to) } else { code.ifnonnull(to) }
            }),
            _ => {
                self.compare();
                self.apply(&[Int], Void, |code| _ = code.jump(|to| Instruction::If(condition, to), to));
            }
        }
    }

    fn conditional(&mut self, result: Kind) {
        let [otherwise, done] = self.code.labels();
        self.branch(otherwise);
        self.block(result);
        self.code.goto(done).bind(otherwise);
        self.block(result);
        self.code.bind(done);
        self.stack.extend((result != Void).then_some(result));
    }

    /// A loop of a few turns, with its test at the top, at the bottom, or at the bottom and entered there.
    fn repeat(&mut self) {
        let (counter, turns, style) = (self.fresh(Int), self.choices.below(4) as i32, self.choices.below(3));
        let [top, test, done] = self.code.labels();
        self.code.iconst(0).istore(counter);
        match style {
            0 => self.code.bind(top).iload(counter).iconst(turns).if_icmpge(done),
            1 => self.code.bind(top),
            _ => self.code.goto(test).bind(top),
        };
        self.block(Void);
        self.code.iinc(counter, 1).bind(test);
        if style == 0 { self.code.goto(top) } else { self.code.iload(counter).iconst(turns).if_icmplt(top) }.bind(done);
    }

    fn switch(&mut self, result: Kind) {
        let keys = self.choices.pick(&[[0, 1, 2], [-1, 2, 7], [i32::MIN, 1, i32::MAX], [-200, 33, 40_000]]);
        let [a, b, default, done] = self.code.labels();
        self.apply(&[Int], Void, |code| _ = code.switch(&[(keys[0], a), (keys[1], b), (keys[2], a)], default));
        for label in [a, b, default] {
            self.code.bind(label);
            self.block(result);
            self.code.goto(done);
        }
        self.code.bind(done);
        self.stack.push(result);
    }

    /// A subroutine that is called twice.
    fn subroutine(&mut self) {
        let ([entry, done], address) = (self.code.labels(), self.fresh(Reference));
        self.code.jsr(entry).jsr(entry).goto(done).bind(entry).astore(address);
        self.block(Void);
        self.code.ret(address).bind(done);
    }
}
