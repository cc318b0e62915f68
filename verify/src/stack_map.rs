//! Expands a `StackMapTable` into whole frames.

use crate::budget::Budget;
use crate::error::Result;
use crate::layout::Layout;
use crate::machine::Machine;
use crate::slot::Slot;
use crate::{Problem, StackMapFlaw};
use alloc::vec::Vec;
use classfile::Opcode;
use classfile::constpool::{ClassIndex, Tag};
use core::ops::Range;

/// A declared frame, as ranges of its [`StackMap`]'s slots.
#[derive(Clone)]
pub(crate) struct Declared {
    pub bci: u32,
    locals: Range<usize>,
    stack: Range<usize>,
    pub this_uninitialized: bool,
}

/// The frames of one method. Neighbours share the local variables that they have in common.
#[derive(Default)]
pub(crate) struct StackMap {
    pub frames: Vec<Declared>,
    locals: Vec<Slot>,
    operands: Vec<Slot>,
}

impl StackMap {
    #[inline]
    pub fn locals(&self, frame: &Declared) -> &[Slot] {
        &self.locals[frame.locals.clone()]
    }

    #[inline]
    pub fn stack(&self, frame: &Declared) -> &[Slot] {
        &self.operands[frame.stack.clone()]
    }

    /// Reads the frames of a method that `machine` has just entered, and attaches them to `layout`.
    pub fn read(&mut self, machine: &mut Machine<'_>, layout: &mut Layout, attribute: &[u8]) -> Result {
        self.frames.clear();
        if attribute.is_empty() {
            return Ok(());
        }
        let mut table = Table(attribute);
        // Room for most methods at once, rather than by doubling from nothing.
        self.frames.reserve(32);
        self.locals.clear();
        self.locals.reserve(128);
        self.locals.extend_from_slice(&machine.frame.locals);
        self.operands.clear();
        let this_uninitialized = machine.frame.this_uninitialized;
        let (mut frame, mut earliest) =
            (Declared { bci: 0, locals: 0..self.locals.len(), stack: 0..0, this_uninitialized }, 0);
        for _ in 0..table.u16()? {
            let distance = self.read_frame(&mut table, &mut frame, machine, layout)?;
            frame.bci = earliest + u32::from(distance);
            Problem::FrameOffset.unless(layout.is_instruction(frame.bci))?;
            layout.set_frame(frame.bci, self.frames.len());
            self.frames.push(frame.clone());
            earliest = frame.bci + 1;
        }
        Problem::StackMap(StackMapFlaw::TrailingBytes).unless(table.0.is_empty())
    }

    /// Turns the previous `frame` into the next, and gives its `offset_delta`.
    #[inline]
    fn read_frame(
        &mut self,
        table: &mut Table<'_>,
        frame: &mut Declared,
        machine: &mut Machine<'_>,
        layout: &Layout,
    ) -> Result<u16> {
        let tag = table.u8()?;
        let distance = if tag < RESERVED { (tag % ONE_OPERAND).into() } else { table.u16()? };
        let Declared { locals, stack, this_uninitialized, .. } = frame;
        *stack = self.operands.len()..self.operands.len();
        let (more_locals, operands) = match tag {
            ..ONE_OPERAND | SAME_EXTENDED => return Ok(distance),
            ONE_OPERAND..RESERVED | ONE_OPERAND_EXTENDED => (0, 1),
            RESERVED..ONE_OPERAND_EXTENDED => return Err(Problem::StackMap(StackMapFlaw::FrameType).into()),
            FIRST_CHOP..SAME_EXTENDED => {
                for _ in tag..SAME_EXTENDED {
                    let last = self.locals[locals.clone()].last().ok_or(Problem::StackMap(StackMapFlaw::Size))?;
                    locals.end -= 1 + usize::from(last.is_rest());
                }
                *this_uninitialized =
                    *this_uninitialized && self.locals[locals.clone()].contains(&Slot::UNINITIALIZED_THIS);
                (0, 0)
            }
            FIRST_APPEND..FULL => ((tag - SAME_EXTENDED).into(), 0),
            FULL => {
                (*locals, *this_uninitialized) = (self.locals.len()..self.locals.len(), false);
                (table.u16()?, 0)
            }
        };
        if more_locals > 0 {
            if locals.end != self.locals.len() {
                self.locals.extend_from_within(locals.clone());
                locals.start = self.locals.len() - locals.len();
            }
            *this_uninitialized |= table.types(more_locals, &mut self.locals, machine, layout)?;
            locals.end = self.locals.len();
            Problem::StackMap(StackMapFlaw::Size).unless(locals.len() <= machine.max_locals)?;
        }
        let operands = if tag == FULL { table.u16()? } else { operands };
        if operands > 0 {
            *this_uninitialized |= table.types(operands, &mut self.operands, machine, layout)?;
            stack.end = self.operands.len();
            Problem::StackMap(StackMapFlaw::Size).unless(stack.len() <= machine.max_stack)?;
        }
        machine.budget.spend(locals.len())?;
        Budget::hold(self.locals.len() + self.operands.len()).map(|()| distance)
    }
}

// The first tags of the kinds of frame (JVMS 4.7.4).
const ONE_OPERAND: u8 = 64;
const RESERVED: u8 = 128;
const ONE_OPERAND_EXTENDED: u8 = 247;
const FIRST_CHOP: u8 = 248;
const SAME_EXTENDED: u8 = 251;
const FIRST_APPEND: u8 = 252;
const FULL: u8 = 255;

/// The rest of the attribute.
///
/// Each item is checked as it is read, and not frame by frame as `classfile` decodes them: which flaw comes first
/// decides whether a class of version 50 may fall back on inference.
struct Table<'a>(&'a [u8]);

impl Table<'_> {
    #[inline]
    fn u8(&mut self) -> Result<u8> {
        Ok(*self.0.split_off_first().ok_or(Problem::StackMap(StackMapFlaw::Truncated))?)
    }

    #[inline]
    fn u16(&mut self) -> Result<u16> {
        Ok(u16::from_be_bytes([self.u8()?, self.u8()?]))
    }

    /// Appends the slots of `count` types, and says whether an uninitialized `this` is among them.
    fn types(&mut self, count: u16, slots: &mut Vec<Slot>, machine: &mut Machine<'_>, layout: &Layout) -> Result<bool> {
        const SIMPLE: [Slot; 7] =
            [Slot::TOP, Slot::INT, Slot::FLOAT, Slot::DOUBLE, Slot::LONG, Slot::NULL, Slot::UNINITIALIZED_THIS];
        const OBJECT: u8 = 7;
        const UNINITIALIZED: u8 = 8;
        let (mut has_this, mut are_new) = (false, true);
        for _ in 0..count {
            let slot = match self.u8()? {
                OBJECT => {
                    let index = ClassIndex(self.u16()?);
                    Problem::StackMap(StackMapFlaw::ClassIndex).unless(machine.pool.tag(index) == Some(Tag::Class))?;
                    machine.class(index)?
                }
                UNINITIALIZED => {
                    let new = self.u16()?;
                    are_new &= layout.is_instruction(new) && machine.code[usize::from(new)] == Opcode::New as u8;

                    Slot::uninitialized(new.into())
                }
                tag => *SIMPLE.get(usize::from(tag)).ok_or(Problem::StackMap(StackMapFlaw::TypeTag))?,
            };
            has_this |= slot == Slot::UNINITIALIZED_THIS;
            slot.push_onto(slots);
        }
        Problem::StackMap(StackMapFlaw::NewOffset).unless(are_new).map(|()| has_this)
    }
}
