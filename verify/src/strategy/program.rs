//! Turns any bytes into a well-typed class. Each byte makes one choice, and zero or none makes the simplest.

use super::expression::{Sort, VALUE_SORTS};
use super::{CLASS, DESCRIPTOR, METHOD};
use alloc::{format, vec, vec::Vec};
use classfile::{Assembler, BuildError, ClassBuilder, FieldFlags, Instruction, Kind, MethodFlags, Version};

/// How deep statements, and the expressions in them, nest.
const DEPTH: u8 = 4;

pub(super) struct Generator<'g, 'c, 'a> {
    pub code: &'g mut Assembler<'c, 'a>,
    choices: core::slice::Iter<'g, u8>,
    /// The variables in scope, with their slots.
    pub variables: Vec<(Sort, u16)>,
    free_slot: u16,
    has_subroutines: bool,
}

pub(super) fn generate(version: Version, choices: &[u8]) -> Result<Vec<u8>, BuildError> {
    let mut class = ClassBuilder::new(CLASS, version);
    for sort in VALUE_SORTS {
        let (descriptor, kind) = (sort.descriptor(), sort.kind());
        class.field(FieldFlags::STATIC, "shared", descriptor).field(FieldFlags::empty(), "own", descriptor);
        class.method(MethodFlags::STATIC, "second", &*format!("(J{descriptor}){descriptor}"), |code| {
            code.load(kind, 2).return_kind(kind);
        });
    }
    // It sets a field and branches while `this` is uninitialized.
    class.method(MethodFlags::PUBLIC, "<init>", "(I)V", |code| {
        let joined = code.label();
        code.aload(0).iload(1).ifeq(joined).dup().iload(1).putfield(CLASS, "own", "I").bind(joined);
        code.invokespecial("java/lang/Object", "<init>", "()V").return_();
    });
    class.method(MethodFlags::PUBLIC | MethodFlags::STATIC, METHOD, DESCRIPTOR, |code| {
        let variables = vec![(Sort::Int, 0), (Sort::Long, 1), (Sort::Float, 3), (Sort::Double, 4)];
        let mut generator =
            Generator { code, choices: choices.iter(), variables, free_slot: 6, has_subroutines: version.major < 50 };
        while generator.choices.len() > 0 {
            generator.statement(DEPTH);
        }
        // The result depends on all four parameters' variables.
        code.iload(0);
        for (kind, slot) in [(Kind::Long, 1), (Kind::Float, 3), (Kind::Double, 4)] {
            code.load(kind, slot).op(Instruction::Convert(kind, Kind::Int)).ixor();
        }
        code.ireturn();
    });
    class.finish()
}

impl Generator<'_, '_, '_> {
    /// A number below `bound`.
    pub fn choose(&mut self, bound: usize) -> usize {
        self.choices.next().map_or(0, |&choice| usize::from(choice) % bound)
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.choose(options.len())]
    }

    fn reserve(&mut self, kind: Kind) -> u16 {
        self.free_slot += kind.slots() as u16;
        self.free_slot - kind.slots() as u16
    }

    /// Statements whose variables end with them, so that slots are used again for other types.
    fn block(&mut self, depth: u8) {
        let (variables, free_slot) = (self.variables.len(), self.free_slot);
        for _ in 0..=self.choose(3) {
            self.statement(depth - 1);
        }
        self.variables.truncate(variables);
        self.free_slot = free_slot;
    }

    fn statement(&mut self, depth: u8) {
        match self.choose(if depth == 0 { 7 } else { 13 }) {
            0 => _ = self.code.iinc(0, 1),
            1 | 2 => {
                let sort = self.pick(&VALUE_SORTS);
                self.value(sort, depth);
                let slot = self.reserve(sort.kind());
                self.code.store(sort.kind(), slot);
                self.variables.push((sort, slot));
            }
            3 | 4 => {
                let position = self.choose(self.variables.len());
                let (sort, slot) = self.variables[position];
                self.value(sort, depth);
                self.code.store(sort.kind(), slot);
            }
            5 => {
                let sort = self.pick(&VALUE_SORTS);
                self.value(sort, depth);
                self.code.putstatic(CLASS, "shared", sort.descriptor());
            }
            6 => {
                let sort = self.pick(&VALUE_SORTS);
                self.value(Sort::Sample, depth);
                self.value(sort, depth);
                self.code.putfield(CLASS, "own", sort.descriptor());
            }
            7 => self.either(depth, |generator| generator.block(depth)),
            8 => self.repeat(depth),
            9 => self.switch(depth),
            10 => self.attempt(depth),
            11 if self.has_subroutines => self.subroutine(depth),
            11 => {
                let (skip, lock) = (self.code.label(), self.reserve(Kind::Reference));
                self.condition(depth, skip);
                self.code
                    .ldc("lock")
                    .dup()
                    .astore(lock)
                    .monitorenter()
                    .iinc(0, 300)
                    .aload(lock)
                    .monitorexit()
                    .bind(skip);
            }
            _ => self.leave(depth),
        }
    }

    fn repeat(&mut self, depth: u8) {
        let (counter, rounds) = (self.reserve(Kind::Int), self.choose(4) as i32);
        let again = self.code.iconst(rounds).istore(counter).here();
        self.block(depth);
        self.code.iinc(counter, -1).iload(counter).ifge(again);
    }

    fn switch(&mut self, depth: u8) {
        let ([first, second, default, end], spread) = (self.code.labels(), self.pick(&[1, 1000]));
        self.value(Sort::Int, depth);
        self.code.iconst(3).iand().switch(&[(0, first), (spread, second)], default).bind(first);
        self.block(depth);
        self.code.bind(second);
        self.block(depth);
        self.code.goto(end).bind(default);
        self.block(depth);
        self.code.bind(end);
    }

    fn attempt(&mut self, depth: u8) {
        let ([end, handler, done], start) = (self.code.labels(), self.code.here());
        self.block(depth);
        self.code.bind(end).goto(done).bind(handler).pop();
        match self.choose(3) {
            0 => self.code.catch_all(start, end, handler),
            1 => self.code.catch(start, end, handler, "java/lang/RuntimeException"),
            _ => self.code.catch(start, end, handler, "java/lang/ArithmeticException").catch_all(start, end, handler),
        };
        self.block(depth);
        self.code.bind(done);
    }

    /// Calls a subroutine twice, keeping a variable across it that is an `int` one time and a string the other.
    fn subroutine(&mut self, depth: u8) {
        let ([body, done], kept, address) =
            (self.code.labels(), self.reserve(Kind::Int), self.reserve(Kind::Reference));
        self.code.iconst(7).istore(kept).jsr(body).iload(kept).pop();
        self.code.ldc("kept").astore(kept).jsr(body).aload(kept).pop().goto(done).bind(body).astore(address);
        self.block(depth);
        self.code.ret(address).bind(done);
    }

    /// Returns or throws on some condition, perhaps with unreachable code behind.
    fn leave(&mut self, depth: u8) {
        let stay = self.code.label();
        self.condition(depth, stay);
        match self.choose(3) {
            0 => self.code.iload(0).ireturn(),
            1 => self.code.construct("java/lang/ArithmeticException").athrow(),
            _ => self.code.iload(0).ireturn().iinc(0, 1),
        }
        .bind(stay);
    }
}
