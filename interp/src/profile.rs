//! What a method's branches, calls and casts have been seen to do.
//!
//! While a method is profiled, each of those has one handler in place of its own, which takes a note and passes on. At
//! other times a profile costs nothing. Counts are not exact, since threads do not take turns to add to them.

use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU16, AtomicU32, Ordering::Relaxed};

use constpool::Kind;
use heap::ShapeId;
use smallvec::SmallVec;

use crate::code::Code;
use crate::ir::{Op, Operand, Program, Reg, Target, Test};
use crate::stack::Fp;
use crate::{CallOp, Slot, Thread};

/// How many shapes a site tells apart.
const SHAPES: usize = 3;

/// How often a branch went each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Branches {
    /// How often it jumped.
    pub taken: u16,
    /// How often it fell through.
    pub untaken: u16,
}

/// The objects that a site has met.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Receivers {
    /// The first few shapes, each with its count. They may have been unloaded since.
    pub shapes: SmallVec<[(ShapeId, u16); SHAPES]>,
    /// How many had other shapes.
    pub others: u16,
    /// How many were null.
    pub nulls: u16,
}

#[derive(Clone, Copy)]
pub enum Subject {
    Branch {
        test: Test,
        kind: Kind,
        left: Reg,
        right: Operand,
    },
    Object(Reg),
    /// The back edge of the loop that starts at this instruction. Nothing is counted.
    Loop(Target),
}

/// One instruction's part of a profile.
pub struct Watch {
    pub subject: Subject,
    pub cell: u32,
    /// The instruction's own handler. For a loop, its machine code.
    pub target: AtomicPtr<()>,
    shapes: [AtomicU32; SHAPES],
    /// One for each shape, then the others, then the nulls. A branch uses the first two.
    counts: [AtomicU16; SHAPES + 2],
}

impl Watch {
    /// # Safety
    /// `fp` is the frame of a thread that is about to run the instruction.
    #[inline(never)]
    pub unsafe fn note(&self, thread: &Thread, fp: Fp) {
        // SAFETY: the instruction is about to read the same slots.
        let read = |slot: Reg| unsafe { fp.slot(slot.into()).read() };
        let index = match self.subject {
            Subject::Branch { test, kind, left, right } => {
                let right = match right {
                    Operand::Reg(right) => read(right),
                    Operand::Const(bits) => Slot::from_long(bits.0),
                };
                usize::from(test.holds(kind, read(left), right))
            }
            Subject::Object(slot) if read(slot).reference().is_null() => SHAPES + 1,
            Subject::Object(slot) => {
                // SAFETY: the instruction uses the slot as a reference.
                let shape = unsafe { crate::memory::Objects::of(thread).shape(read(slot).reference()) };
                let place = self.shapes.iter().position(|known| [0, shape].contains(&known.load(Relaxed)));
                place.inspect(|&place| self.shapes[place].store(shape, Relaxed)).unwrap_or(SHAPES)
            }
            Subject::Loop(_) => return,
        };
        self.counts[index].store(self.count(index).saturating_add(1), Relaxed);
    }

    fn count(&self, index: usize) -> u16 {
        self.counts[index].load(Relaxed)
    }

    pub fn branches(&self) -> Branches {
        Branches { taken: self.count(1), untaken: self.count(0) }
    }

    pub fn receivers(&self) -> Receivers {
        let shapes = (0..SHAPES).map(|index| (ShapeId::from_bits(self.shapes[index].load(Relaxed)), self.count(index)));
        let shapes = shapes.filter(|&(_, count)| count != 0).collect();
        Receivers { shapes, others: self.count(SHAPES), nulls: self.count(SHAPES + 1) }
    }
}

pub struct Profile {
    /// For each cell, the index of its watch, if it has one.
    index: Box<[u32]>,
    pub watches: Box<[Watch]>,
}

impl Profile {
    pub fn new(code: &Code, program: &Program) -> Profile {
        let mut index: Box<[u32]> = vec![u32::MAX; code.cells.len()].into();
        let mut watches = Vec::new();
        for (inst, cell) in program.insts.iter().zip(code.heads()) {
            let subject = match inst.op {
                Op::Branch { test, kind, left, right, .. } => Subject::Branch { test, kind, left, right },
                Op::Call { op: CallOp::Virtual | CallOp::Interface, arguments: [object, ..], .. }
                | Op::Store { kind: Kind::Reference, array: object, .. }
                | Op::Cast { object, .. }
                | Op::InstanceOf { object, .. } => Subject::Object(object),
                Op::Warm { target, .. } => Subject::Loop(target),
                _ => continue,
            };
            index[cell] = watches.len() as u32;
            let (target, shapes, counts) = (AtomicPtr::new(ptr::null_mut()), Default::default(), Default::default());
            watches.push(Watch { subject, cell: cell as u32, target, shapes, counts });
        }
        Profile { index, watches: watches.into() }
    }

    #[inline]
    pub fn watch(&self, cell: usize) -> Option<&Watch> {
        self.watches.get(*self.index.get(cell)? as usize)
    }
}
