//! What inference tracks for `jsr` and `ret` (JVMS 4.10.2.5).

use crate::slot::Slot;
use alloc::vec::Vec;

/// A subroutine that is running, and the local variables that it has used so far.
#[derive(Clone)]
struct Activation {
    start: u32,
    /// One bit for each.
    used: Vec<u64>,
}

impl Activation {
    fn has_used(&self, local: usize) -> bool {
        self.used.get(local / 64).is_some_and(|word| word >> (local % 64) & 1 == 1)
    }

    /// Returns whether any of the bits is new.
    fn add(&mut self, position: usize, bits: u64) -> bool {
        if position >= self.used.len() {
            self.used.resize(position + 1, 0);
        }
        let is_new = bits & !self.used[position] != 0;
        self.used[position] |= bits;
        is_new
    }
}

/// The subroutines that run on every path to an instruction, the outermost first.
#[derive(Clone, Default)]
pub(crate) struct Subroutines(Vec<Activation>);

impl Subroutines {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The memory that this takes, in slots.
    pub fn weight(&self) -> usize {
        self.0.iter().map(|activation| 12 + 2 * activation.used.len()).sum()
    }

    fn position(&self, start: u32) -> Option<usize> {
        self.0.iter().position(|activation| activation.start == start)
    }

    /// Enters a subroutine, unless it is running already.
    pub fn call(&mut self, start: u32) -> bool {
        let is_new = self.position(start).is_none();
        self.0.push(Activation { start, used: Vec::new() });
        is_new
    }

    /// Notes that a local variable is read or written, and returns whether that is news.
    pub fn use_local(&mut self, local: usize) -> bool {
        self.0.iter_mut().fold(false, |news, activation| activation.add(local / 64, 1 << (local % 64)) | news)
    }

    /// Returns from the subroutine at `start`, if it is running. The locals that it never used are the caller's again.
    pub fn leave(&mut self, start: u32, locals: &mut Vec<Slot>, callers: &[Slot]) -> Option<()> {
        let position = self.position(start)?;
        locals.resize(locals.len().max(callers.len()), Slot::TOP);
        for (local, slot) in locals.iter_mut().enumerate().filter(|(local, _)| !self.0[position].has_used(*local)) {
            *slot = callers.get(local).copied().unwrap_or(Slot::TOP);
        }
        self.0.truncate(position);
        Some(())
    }

    /// Keeps the subroutines that run on the other path too, with the uses of both. Returns whether that is news.
    pub fn merge(&mut self, other: &Self) -> bool {
        let (depth, mut rest, mut news) = (self.0.len(), other.0.as_slice(), false);
        self.0.retain_mut(|own| {
            let Some(position) = rest.iter().position(|other| other.start == own.start) else { return false };
            for (word, &bits) in rest[position].used.iter().enumerate() {
                news |= own.add(word, bits);
            }
            rest = &rest[position + 1..];
            true
        });
        news || self.0.len() < depth
    }

    /// An upper bound on the steps that [`merge`](Self::merge) takes.
    pub fn merge_cost(&self, other: &Self) -> usize {
        self.0.len() * other.0.len() + other.weight()
    }
}
