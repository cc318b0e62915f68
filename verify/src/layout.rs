//! Where a method's instructions start, and which exception handlers cover them.

use crate::Problem;
use crate::dispatch::LENGTHS;
use crate::error::{Fault, Result};
use crate::machine::Machine;
use crate::slot::Slot;
use alloc::{boxed::Box, vec::Vec};
use classfile::{Code, ErrorKind, Handler, Instructions};
use core::ops::Range;

/// A row of the exception table.
#[derive(Clone, Copy)]
pub(crate) struct Catch {
    start: u32,
    end: u32,
    pub target: u32,
    pub exception: Slot,
}

/// The buffers are kept from one method to the next.
#[derive(Default)]
pub(crate) struct Layout {
    /// For each byte of code: `INSIDE`, `START`, or `FIRST_FRAME` plus the number of the frame there.
    marks: Vec<u32>,
    catches: Vec<Catch>,
    /// The rows that cover all of `steady`.
    pub active: Vec<Catch>,
    steady: Range<u32>,
}

const INSIDE: u32 = 0;
const START: u32 = 1;
const FIRST_FRAME: u32 = 2;

impl Layout {
    /// Finds the instructions.
    pub fn scan(&mut self, machine: &mut Machine<'_>) -> Result {
        let code = machine.code;
        self.marks.clear();
        self.marks.resize(code.len(), INSIDE);
        let (marks, mut bci) = (&mut self.marks[..code.len()], 0);
        while bci < code.len() {
            marks[bci] = START;
            let next = bci + usize::from(LENGTHS[usize::from(code[bci])]);
            if next > bci && next <= code.len() {
                bci = next;
            } else {
                machine.bci = bci as u32;
                bci = Instructions::new(code).at(machine.bci).map_err(undecodable)?.1 as usize;
            }
        }
        machine.bci = 0;
        Ok(())
    }

    #[inline]
    pub fn is_instruction(&self, bci: impl Into<u32>) -> bool {
        self.marks.get(bci.into() as usize).is_some_and(|&mark| mark != INSIDE)
    }

    /// Whether a range of code may end here.
    #[inline]
    pub fn is_boundary(&self, bci: u32) -> bool {
        bci as usize == self.marks.len() || self.is_instruction(bci)
    }

    /// Attaches a frame to an instruction.
    #[inline]
    pub fn set_frame(&mut self, bci: u32, frame: usize) {
        self.marks[bci as usize] = FIRST_FRAME + frame as u32;
    }

    #[inline]
    pub fn frame_at(&self, bci: u32) -> Option<usize> {
        self.marks.get(bci as usize)?.checked_sub(FIRST_FRAME).map(|frame| frame as usize)
    }

    /// Checks the exception table.
    pub fn read_handlers(&mut self, machine: &mut Machine<'_>, code: &Code<'_>) -> Result {
        self.catches.clear();
        self.active.clear();
        self.steady = if code.handlers().is_empty() { 0..u32::MAX } else { 0..0 };
        for Handler { start, end, handler, catch_type } in code.handlers() {
            machine.bci = handler.into();
            Problem::StackOverflow.unless(machine.max_stack > 0 || !machine.infers())?;
            Problem::HandlerStart(start).unless(self.is_instruction(start))?;
            Problem::HandlerEnd(end).unless(start < end && self.is_boundary(end.into()))?;
            Problem::HandlerTarget(handler)
                .unless(self.is_instruction(handler) && (handler > 0 || !machine.infers()))?;
            let exception = catch_type.map_or(Ok(Slot::THROWABLE), |index| machine.class(index))?;
            if !machine.lattice.is_assignable(exception, Slot::THROWABLE)? {
                return Err(Problem::CatchType(handler).with(exception, Slot::THROWABLE));
            }
            self.catches.push(Catch { start: start.into(), end: end.into(), target: handler.into(), exception });
        }
        machine.bci = 0;
        Ok(())
    }

    /// Moves the machine to `bci`, and says how far from there the same handlers stay active.
    #[inline(always)]
    pub fn move_to(&mut self, machine: &mut Machine<'_>, bci: u32) -> Result<u32> {
        machine.bci = bci;
        if !self.steady.contains(&bci) {
            self.activate(machine)?;
        }
        Ok(self.steady.end)
    }

    fn activate(&mut self, machine: &mut Machine<'_>) -> Result {
        machine.budget.spend(self.catches.len())?;
        machine.locals_changed = true;
        self.active.clear();
        self.steady = 0..u32::MAX;
        for catch in &self.catches {
            for edge in [catch.start, catch.end] {
                if edge <= machine.bci {
                    self.steady.start = self.steady.start.max(edge);
                } else {
                    self.steady.end = self.steady.end.min(edge);
                }
            }
            if (catch.start..catch.end).contains(&machine.bci) {
                self.active.push(*catch);
            }
        }
        Ok(())
    }
}

#[cold]
pub(crate) fn undecodable(error: classfile::Error) -> Box<Fault> {
    match error.kind {
        ErrorKind::Truncated => Problem::TruncatedInstruction.into(),
        ErrorKind::UnknownArrayType(_) => Problem::BadElementType.into(),
        ErrorKind::UnknownOpcode(opcode @ 0xca..=0xee) => Problem::ReservedOpcode(opcode).into(),
        _ => Problem::BadInstruction.into(),
    }
}
