//! Bounds on the time and memory that one class may take.

use crate::Problem;
use crate::error::Result;

/// The slots that any class may copy or compare, and the further ones for each byte of its file.
const STEPS: u64 = 1 << 27;
const STEPS_PER_BYTE: u64 = 256;

/// The most slots that the frames of one method may hold.
const STORED_SLOTS: usize = 1 << 24;

/// Counts the work that does not grow with the file alone, such as frames times local variables.
pub(crate) struct Budget {
    steps: u64,
}

impl Budget {
    pub fn for_file(bytes: usize) -> Self {
        Self { steps: STEPS + STEPS_PER_BYTE * bytes as u64 }
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result {
        self.steps = self.steps.checked_sub(steps as u64).ok_or(Problem::TooComplex)?;
        Ok(())
    }

    /// Checks the total that a method's frames now hold.
    #[inline]
    pub fn hold(slots: usize) -> Result {
        Problem::TooComplex.unless(slots <= STORED_SLOTS)
    }
}
