//! Register code before it is encoded: what translation produces, and what encoding and the analyses read.

use std::cmp::Ordering;
use std::ops::Range;

pub use classfile::BinaryOp;
use constpool::{ClassIndex, Index, Kind};

use crate::{CallOp, Slot};

/// A slot of the frame: the locals, then the operand stack, then the next frame.
pub type Reg = u16;

/// The index of an instruction. During translation it is a point in the bytecode, until that has been placed.
pub type Target = u32;

/// How many argument slots a call names itself. The rest are moved to the next frame before it.
pub const INLINE_ARGUMENTS: usize = 4;

/// The bits of a constant, as a slot holds them. An `int` is sign-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed(2))]
pub struct Bits(pub i64);

/// An input that may be a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// What this slot holds.
    Reg(Reg),
    /// This value.
    Const(Bits),
}

impl Operand {
    /// Zero or null, of any kind.
    pub const ZERO: Operand = Operand::constant(0);

    /// The constant with these [`Bits`].
    pub const fn constant(bits: i64) -> Operand {
        Operand::Const(Bits(bits))
    }
}

/// The outcomes of a comparison for which a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test(pub u8);

impl Test {
    /// The left operand is the smaller.
    pub const LESS: u8 = 1;
    /// The operands are equal.
    pub const EQUAL: u8 = 2;
    /// The left operand is the larger.
    pub const GREATER: u8 = 4;
    /// An operand is NaN.
    pub const UNORDERED: u8 = 8;

    /// The test that holds for two values of `kind` where this one does not.
    pub fn negated(self, kind: Kind) -> Test {
        let unordered = if matches!(kind, Kind::Float | Kind::Double) { Self::UNORDERED } else { 0 };
        Test(self.0 ^ (Self::LESS | Self::EQUAL | Self::GREATER | unordered))
    }

    /// Whether it holds for two values of `kind`.
    pub fn holds(self, kind: Kind, left: Slot, right: Slot) -> bool {
        let order = match kind {
            Kind::Long => Some(left.long().cmp(&right.long())),
            Kind::Float => left.float().partial_cmp(&right.float()),
            Kind::Double => left.double().partial_cmp(&right.double()),
            _ => Some(left.int().cmp(&right.int())),
        };
        let outcome = match order {
            Some(Ordering::Less) => Self::LESS,
            Some(Ordering::Equal) => Self::EQUAL,
            Some(Ordering::Greater) => Self::GREATER,
            None => Self::UNORDERED,
        };
        self.0 & outcome != 0
    }

    /// The same test with its operands exchanged.
    pub fn mirrored(self) -> Test {
        Test(self.0 & (Self::EQUAL | Self::UNORDERED) | (self.0 & Self::LESS) << 2 | (self.0 & Self::GREATER) >> 2)
    }
}

/// An operation. It writes the slot `dst`, and reads the other slots and operands that it names. Its `kind` is the type
/// that it works on; where that is a storage type such as `Byte`, the value in the slot is an `int`. Fields, classes and
/// constants are named by the bytecode that it comes from.
#[allow(missing_docs, reason = "the variants' fields mean the same throughout")]
#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Op {
    /// Copies a slot.
    Move { dst: Reg, src: Reg },
    /// Loads a number or null.
    Const { kind: Kind, dst: Reg, bits: Bits },
    /// Loads a constant that the host resolves.
    Resolve { kind: Kind, dst: Reg },
    /// Arithmetic, logic or a shift.
    Binary { op: BinaryOp, kind: Kind, dst: Reg, left: Operand, right: Operand },
    /// Changes the sign.
    Negate { kind: Kind, dst: Reg, src: Reg },
    /// Converts between primitive types.
    Convert { from: Kind, to: Kind, dst: Reg, src: Reg },
    /// Gives -1, 0 or 1, or `unordered`.
    Compare { kind: Kind, unordered: i8, dst: Reg, left: Reg, right: Reg },
    /// Goes to `target` if the test holds.
    Branch { test: Test, kind: Kind, left: Reg, right: Operand, target: Target },
    /// Goes to `target`.
    Jump { target: Target },
    /// Counts the turns of a loop. With no compiler, it takes itself out of the branch at `source` in the end.
    Warm { source: Target, target: Target },
    /// `table` indexes [`Program::switches`].
    Switch { key: Reg, table: u32 },
    /// Leaves the method.
    Return { kind: Kind, value: Operand },
    /// `athrow`.
    Throw { exception: Reg },
    /// Goes on unwinding after a cleanup. Unlike `Throw`, it passes on a null.
    Rethrow { exception: Reg },
    /// Reads an array's length.
    Length { dst: Reg, array: Reg },
    /// Reads an array's element.
    Load { kind: Kind, dst: Reg, array: Reg, index: Operand },
    /// Writes an array's element.
    Store { kind: Kind, array: Reg, index: Operand, value: Operand },
    /// `getfield`.
    GetField { kind: Kind, dst: Reg, object: Reg },
    /// `putfield`.
    PutField { kind: Kind, object: Reg, value: Operand },
    /// `getstatic`.
    GetStatic { kind: Kind, dst: Reg },
    /// `putstatic`.
    PutStatic { kind: Kind, value: Reg },
    /// A `void` call has a `dst` too, which nothing reads.
    Call { op: CallOp, index: Index, result: Kind, dst: Reg, arguments: [Reg; INLINE_ARGUMENTS] },
    /// Allocates an object.
    New { dst: Reg },
    /// Allocates an array.
    NewArray { dst: Reg, length: Reg },
    /// `multianewarray`, with its lengths in adjacent slots.
    NewArrays { dst: Reg, lengths: Reg, dimensions: u8 },
    /// `checkcast`.
    Cast { dst: Reg, object: Reg },
    /// `instanceof`.
    InstanceOf { dst: Reg, object: Reg },
    /// Loads the mirror of the method's class.
    Mirror { dst: Reg },
    /// `monitorenter`.
    Lock { object: Reg },
    /// `monitorexit`.
    Unlock { object: Reg },
    /// Loads the number of locks that the thread holds.
    CountLocks { dst: Reg },
    /// Releases the locks that the thread holds beyond `count`, and throws if there are any.
    AuditLocks { count: Reg },
    /// Tells the host that a stepped method has begun.
    Pushed,
    /// Shows the host the locals, and the operand stack of this depth.
    Step { depth: u16 },
    /// Tells the host that a stepped method returns `value`.
    Popped { kind: Kind, value: Reg },
}

impl Op {
    /// The slot that it writes.
    #[inline]
    pub fn destination(&mut self) -> Option<&mut Reg> {
        match self {
            Op::Move { dst, .. }
            | Op::Const { dst, .. }
            | Op::Resolve { dst, .. }
            | Op::Binary { dst, .. }
            | Op::Negate { dst, .. }
            | Op::Convert { dst, .. }
            | Op::Compare { dst, .. }
            | Op::Length { dst, .. }
            | Op::Load { dst, .. }
            | Op::GetField { dst, .. }
            | Op::GetStatic { dst, .. }
            | Op::Call { dst, .. }
            | Op::New { dst }
            | Op::NewArray { dst, .. }
            | Op::NewArrays { dst, .. }
            | Op::Cast { dst, .. }
            | Op::InstanceOf { dst, .. }
            | Op::CountLocks { dst }
            | Op::Mirror { dst } => Some(dst),
            _ => None,
        }
    }

    /// The slot that it writes, and the kind of the value there. A move has its source's, given as `Void`.
    #[inline]
    pub fn result(mut self) -> Option<(Reg, Kind)> {
        let kind = match self {
            Op::Move { .. } => Kind::Void,
            Op::Const { kind, .. }
            | Op::Resolve { kind, .. }
            | Op::Binary { kind, .. }
            | Op::Negate { kind, .. }
            | Op::Convert { to: kind, .. }
            | Op::Load { kind, .. }
            | Op::GetField { kind, .. }
            | Op::GetStatic { kind, .. }
            | Op::Call { result: kind, .. } => kind.computational(),
            Op::Compare { .. } | Op::Length { .. } | Op::InstanceOf { .. } | Op::CountLocks { .. } => Kind::Int,
            _ => Kind::Reference,
        };
        self.destination().map(|dst| (*dst, kind))
    }

    /// Gives `visit` each slot that it reads, with the type there. That of a move is `Void`. A call's are left out.
    #[inline]
    pub fn for_each_operand(self, mut visit: impl FnMut(Reg, Kind)) {
        const INT: Kind = Kind::Int;
        const REFERENCE: Kind = Kind::Reference;
        let mut operands = |all: &[(Operand, Kind)]| {
            for &(operand, kind) in all {
                if let Operand::Reg(reg) = operand {
                    visit(reg, kind.computational());
                }
            }
        };
        let slot = Operand::Reg;
        match self {
            Op::Move { src, .. } => operands(&[(slot(src), Kind::Void)]),
            Op::Binary { op, kind, left, right, .. } => {
                operands(&[(left, kind), (right, if op.is_shift() { INT } else { kind })]);
            }
            Op::Negate { kind, src, .. } | Op::Convert { from: kind, src, .. } => operands(&[(slot(src), kind)]),
            Op::PutStatic { kind, value } | Op::Popped { kind, value } => operands(&[(slot(value), kind)]),
            Op::Compare { kind, left, right, .. } => operands(&[(slot(left), kind), (slot(right), kind)]),
            Op::Branch { kind, left, right, .. } => operands(&[(slot(left), kind), (right, kind)]),
            Op::Switch { key: int, .. } | Op::NewArray { length: int, .. } | Op::AuditLocks { count: int } => {
                operands(&[(slot(int), INT)]);
            }
            Op::Return { kind, value } => operands(&[(value, kind)]),
            Op::Load { array, index, .. } => operands(&[(slot(array), REFERENCE), (index, INT)]),
            Op::Store { kind, array, index, value } => {
                operands(&[(slot(array), REFERENCE), (index, INT), (value, kind)])
            }
            Op::PutField { kind, object, value } => operands(&[(slot(object), REFERENCE), (value, kind)]),
            Op::NewArrays { lengths, dimensions, .. } => {
                (lengths..lengths + Reg::from(dimensions)).for_each(|length| operands(&[(slot(length), INT)]));
            }
            Op::Throw { exception: object }
            | Op::Rethrow { exception: object }
            | Op::Length { array: object, .. }
            | Op::GetField { object, .. }
            | Op::Cast { object, .. }
            | Op::InstanceOf { object, .. }
            | Op::Lock { object }
            | Op::Unlock { object } => operands(&[(slot(object), REFERENCE)]),
            _ => {}
        }
    }

    /// Whether the next instruction may follow it.
    pub fn falls_through(self) -> bool {
        !matches!(
            self,
            Op::Jump { .. }
                | Op::Warm { .. }
                | Op::Switch { .. }
                | Op::Return { .. }
                | Op::Throw { .. }
                | Op::Rethrow { .. }
        )
    }

    /// Whether it may end with an exception.
    pub fn may_throw(self) -> bool {
        match self {
            Op::Binary { op, .. } => matches!(op, BinaryOp::Div | BinaryOp::Rem),
            Op::Move { .. } | Op::Const { .. } | Op::Negate { .. } | Op::Convert { .. } | Op::Compare { .. } => false,
            Op::Branch { .. } | Op::Jump { .. } | Op::Warm { .. } | Op::Switch { .. } | Op::Return { .. } => false,
            _ => true,
        }
    }
}

/// An operation in its place.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The bytecode that it comes from. Linking finds the pool index there.
    pub bci: u16,
    /// Whether control also arrives from elsewhere than the instruction before.
    pub joins: bool,
}

/// The table of an [`Op::Switch`].
#[derive(Clone, Debug)]
pub struct Switch {
    /// Sorted by key.
    pub cases: Vec<(i32, Target)>,
    /// Where any other key leads.
    pub default: Target,
}

/// What an exception handler catches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// Instances of this class of the method's pool.
    Class(ClassIndex),
    /// Every exception.
    Any,
    /// Even an unwinding that has no exception: it releases a `synchronized` method's lock.
    Cleanup,
}

/// An exception handler. It covers the instructions that are in both ranges.
#[derive(Clone, Debug)]
pub struct Catch {
    /// The bytecode that it covers.
    pub bcis: Range<u16>,
    /// The instructions that it covers.
    pub insts: Range<Target>,
    /// What it catches.
    pub filter: Filter,
    /// Where it starts.
    pub target: Target,
}

/// A translated method.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The instructions; the first is the entry.
    pub insts: Vec<Inst>,
    /// The tables of its switches.
    pub switches: Vec<Switch>,
    /// In the order of search.
    pub catches: Vec<Catch>,
    /// How many slots the locals take.
    pub locals: u16,
    /// The bottom of the operand stack, where a handler finds its exception.
    pub stack: Reg,
    /// Where the next frame's first argument goes.
    pub callee: Reg,
    /// How many slots the method touches.
    pub extent: u16,
    /// Whether some loop has no [`Op::Warm`] on its way.
    pub has_uncounted_loop: bool,
}

impl Program {
    /// Where control goes after instruction `index`, exceptions aside.
    pub fn for_each_successor(&self, index: usize, mut visit: impl FnMut(usize)) {
        let op = self.insts[index].op;
        match op {
            Op::Branch { target, .. } | Op::Jump { target } | Op::Warm { target, .. } => visit(target as usize),
            Op::Switch { table, .. } => {
                let switch = &self.switches[table as usize];
                switch.cases.iter().for_each(|&(_, target)| visit(target as usize));
                visit(switch.default as usize);
            }
            _ => {}
        }
        if op.falls_through() {
            visit(index + 1);
        }
    }

    /// The handlers that instruction `index` may throw to.
    pub fn catchers(&self, index: usize) -> impl Iterator<Item = &Catch> {
        self.covering(index, self.insts[index].op.may_throw())
    }

    /// The same, counting what the host may throw at the poll of a jump to the instruction.
    pub fn catchers_with_poll(&self, index: usize) -> impl Iterator<Item = &Catch> {
        let Inst { op, joins, .. } = self.insts[index];
        self.covering(index, joins || op.may_throw())
    }

    pub(crate) fn covering(&self, index: usize, throws: bool) -> impl Iterator<Item = &Catch> {
        let (bci, catches) = (self.insts[index].bci, if throws { &self.catches[..] } else { &[] });
        catches.iter().filter(move |c| c.bcis.contains(&bci) && c.insts.contains(&(index as Target)))
    }
}
