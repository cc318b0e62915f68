//! The operand stack as translation sees it.
//!
//! Each depth has a *home* slot in the frame. An entry may be elsewhere for now: in a local, in the home of an entry
//! below it, or a constant. Where control joins, every entry is at home.

use constpool::Kind;

use super::{Reason, Result, Translator};
use crate::ir::{Bits, Op, Operand, Reg};

/// Only this many entries at the top may be away from home, so that no bytecode costs time in the stack's depth.
const WINDOW: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    In(Reg),
    Const(Kind, Bits),
    /// The second half of a `long` or `double`.
    Half,
}

impl Translator<'_> {
    #[inline(always)]
    pub(super) fn home(&self, depth: usize) -> Reg {
        self.program.stack + depth as Reg
    }

    #[inline(always)]
    fn window(&self) -> std::ops::Range<usize> {
        self.stack.len().saturating_sub(WINDOW)..self.stack.len()
    }

    /// Emits what copies `entry` to `dst`.
    #[inline]
    pub(super) fn copy(&mut self, dst: Reg, entry: Entry) {
        match entry {
            Entry::In(src) if src != dst => self.emit(Op::Move { dst, src }),
            Entry::Const(kind, bits) => self.emit(Op::Const { kind, dst, bits }),
            Entry::In(_) | Entry::Half => {}
        }
    }

    /// Brings the entry at `depth` home.
    #[inline]
    fn settle(&mut self, depth: usize) {
        let (entry, home) = (self.stack[depth], self.home(depth));
        if entry != Entry::Half && entry != Entry::In(home) {
            self.copy(home, entry);
            self.stack[depth] = Entry::In(home);
        }
    }

    #[inline]
    pub(super) fn settle_all(&mut self) {
        self.window().for_each(|depth| self.settle(depth));
    }

    /// Starts with a stack whose entries are all at home.
    pub(super) fn reset_stack(&mut self, depth: u16) {
        let bottom = self.program.stack;
        self.stack.clear();
        self.stack.extend((bottom..bottom + depth).map(Entry::In));
    }

    #[inline(always)]
    fn push_entry(&mut self, entry: Entry) -> Result {
        if self.stack.len() >= self.max_stack {
            return Err(Reason::Overflow);
        }
        if let Some(leaving) = self.stack.len().checked_sub(WINDOW) {
            self.settle(leaving);
        }
        self.stack.push(entry);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn push(&mut self, kind: Kind, entry: Entry) -> Result {
        match kind.slots() {
            0 => Ok(()),
            1 => self.push_entry(entry),
            _ => self.push_entry(entry).and_then(|()| self.push_entry(Entry::Half)),
        }
    }

    #[inline(always)]
    pub(super) fn push_constant(&mut self, kind: Kind, bits: i64) -> Result {
        self.push(kind, Entry::Const(kind, Bits(bits)))
    }

    /// Emits an instruction whose result goes to the top of the stack.
    #[inline(always)]
    pub(super) fn produce(&mut self, kind: Kind, op: impl FnOnce(Reg) -> Op) -> Result {
        let dst = self.home(self.stack.len());
        self.emit(op(dst));
        self.push(kind, Entry::In(dst))
    }

    /// The depth of the lowest of the top `slots` entries.
    #[inline(always)]
    pub(super) fn depth_of(&self, slots: usize) -> Result<usize> {
        self.stack.len().checked_sub(slots).ok_or(Reason::Underflow)
    }

    #[inline(always)]
    pub(super) fn discard(&mut self, slots: usize) -> Result {
        self.stack.truncate(self.depth_of(slots)?);
        Ok(())
    }

    /// Pops a value. A constant for which `fits` is false is first put in a slot.
    #[inline(always)]
    pub(super) fn pop_if_fits(&mut self, kind: Kind, fits: impl FnOnce(i64) -> bool) -> Result<Operand> {
        let depth = self.depth_of(kind.slots().max(1))?;
        let operand = match self.stack[depth] {
            Entry::Const(_, bits) if fits(bits.0) => Operand::Const(bits),
            _ => Operand::Reg(self.register(depth)),
        };
        self.stack.truncate(depth);
        Ok(operand)
    }

    #[inline(always)]
    pub(super) fn pop_operand(&mut self, kind: Kind) -> Result<Operand> {
        self.pop_if_fits(kind, |bits| kind.slots() == 2 || i32::try_from(bits).is_ok())
    }

    /// Pops an operand that an instruction has only 16 bits for.
    #[inline(always)]
    pub(super) fn pop_short(&mut self, kind: Kind) -> Result<Operand> {
        self.pop_if_fits(kind, |bits| i16::try_from(bits).is_ok() && (bits == 0 || kind != Kind::Reference))
    }

    #[inline(always)]
    pub(super) fn pop(&mut self, kind: Kind) -> Result<Reg> {
        let depth = self.depth_of(kind.slots().max(1))?;
        let reg = self.register(depth);
        self.stack.truncate(depth);
        Ok(reg)
    }

    /// A slot that holds the entry at `depth`.
    #[inline(always)]
    pub(super) fn register(&mut self, depth: usize) -> Reg {
        if let Entry::In(reg) = self.stack[depth] {
            return reg;
        }
        self.settle(depth);
        self.home(depth)
    }

    /// Brings the top `slots` entries home and pops them. Returns the lowest's slot.
    pub(super) fn pop_consecutive(&mut self, slots: usize) -> Result<Reg> {
        let depth = self.depth_of(slots)?;
        (depth..self.stack.len()).for_each(|depth| self.settle(depth));
        self.stack.truncate(depth);
        Ok(self.home(depth))
    }

    /// The slot of a local variable.
    #[inline(always)]
    pub(super) fn local(&mut self, index: u16, kind: Kind) -> Result<Reg> {
        if usize::from(index) + kind.slots() > self.code.max_locals().into() {
            return Err(Reason::Local);
        }
        match &mut self.far_locals {
            Some(far) if index > 255 => far_local(far, index),
            _ => Ok(index),
        }
    }

    /// Copies out of `local` the entries that are still there, since it is about to change.
    #[inline]
    pub(super) fn vacate(&mut self, local: Reg) {
        for depth in self.window() {
            if self.stack[depth] == Entry::In(local) {
                self.settle(depth);
            }
        }
    }

    /// Pops a value into `local`.
    #[inline]
    pub(super) fn store(&mut self, kind: Kind, local: Reg) -> Result {
        let depth = self.depth_of(kind.slots())?;
        let entry = self.stack[depth];
        self.stack.truncate(depth);
        self.vacate(local);
        self.assign(local, entry, self.window().start);
        Ok(())
    }

    /// Puts a popped entry in `dst`: if possible by having the instruction that made it write there. Entries from
    /// depth `lowest` up then follow it, and none below may be concerned.
    #[inline]
    pub(super) fn assign(&mut self, dst: Reg, entry: Entry, lowest: usize) {
        if let Entry::In(temporary) = entry
            && temporary >= self.home(lowest)
            && !self.stepped
            && let Some(written) = self.last().and_then(Op::destination).filter(|written| **written == temporary)
        {
            *written = dst;
            self.stack[lowest..].iter_mut().filter(|other| **other == entry).for_each(|other| *other = Entry::In(dst));
        } else {
            self.copy(dst, entry);
        }
    }

    #[inline(always)]
    pub(super) fn duplicate_top(&mut self) -> Result {
        self.push_entry(*self.stack.last().ok_or(Reason::Underflow)?)
    }

    /// Copies the top `count` entries to below the `skip` entries under them.
    pub(super) fn duplicate(&mut self, count: usize, skip: usize) -> Result {
        let bottom = self.depth_of(count + skip)?;
        let (top, lowest) = (bottom + skip, self.home(bottom));
        let stays = |entry: &Entry| !matches!(*entry, Entry::In(reg) if reg >= lowest);
        if skip == 0 {
            return (top..top + count).try_for_each(|depth| self.push_entry(self.stack[depth]));
        }
        (0..count).try_for_each(|_| self.push_entry(Entry::Half))?;
        if self.stack[bottom..top].iter().all(stays) {
            // The skipped entries are not in their homes, so the top ones can move straight down.
            self.stack[bottom..top + count].rotate_right(count);
            for depth in bottom..bottom + count {
                if !stays(&self.stack[depth]) {
                    self.settle(depth);
                }
                self.stack[depth + count + skip] = self.stack[depth];
            }
        } else {
            (bottom..top + count).for_each(|depth| self.settle(depth));
            let shift = (bottom..top + count).rev().map(|depth| (depth + count, depth));
            for (to, from) in shift.chain((bottom..bottom + count).map(|depth| (depth, depth + count + skip))) {
                self.stack[to] = self.stack[from];
                self.settle(to);
            }
        }
        Ok(())
    }

    pub(super) fn swap(&mut self) -> Result {
        self.max_stack += 1;
        self.duplicate(1, 1)?;
        self.max_stack -= 1;
        self.discard(1)
    }
}

#[cold]
fn far_local(far: &mut std::collections::BTreeMap<u16, Reg>, index: u16) -> Result<Reg> {
    let next = 256 + far.len() as Reg;
    Some(*far.entry(index).or_insert(next)).filter(|&reg| reg < super::MAX_LOCALS).ok_or(Reason::TooLarge)
}
