//! `tableswitch` and `lookupswitch`.

use crate::error::{ErrorKind, Result};
use crate::wire::{Fixed, Reader};

/// A view of a `tableswitch` or `lookupswitch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    /// The four-byte words after the padding: the default, the bounds or the count, and the cases.
    words: &'a [u8],
    bci: u32,
    is_table: bool,
}

/// The number of bytes between a switch's opcode at `bci` and its first word.
pub(crate) fn padding(bci: u32) -> usize {
    !bci as usize % 4
}

impl<'a> Switch<'a> {
    /// Reads what follows the opcode at `bci`.
    #[inline]
    pub(super) fn decode(reader: &mut Reader<'a>, bci: u32, is_table: bool) -> Result<Self> {
        reader.take(padding(bci))?;
        let mut header = *reader;
        let (_default, first) = (header.read::<i32>()?, i64::from(header.read::<i32>()?));
        let (cases, least) = if is_table { (i64::from(header.read::<i32>()?) - first + 1, 1) } else { (first, 0) };
        if cases < least {
            return Err(reader.error(ErrorKind::BadSwitch));
        }
        let words = if is_table { 3 + cases } else { 2 + 2 * cases };
        Ok(Self { words: reader.take(usize::try_from(4 * words).unwrap_or(usize::MAX))?, bci, is_table })
    }

    /// Whether this is a `tableswitch`, whose keys are consecutive.
    #[inline]
    pub fn is_table(&self) -> bool {
        self.is_table
    }

    /// The target for keys that have no case.
    #[inline]
    pub fn default(&self) -> u32 {
        self.bci.wrapping_add_signed(self.word(0))
    }

    /// Each key with its target, in the file's order, which should be ascending.
    #[inline]
    pub fn cases(&self) -> impl ExactSizeIterator<Item = (i32, u32)> + DoubleEndedIterator + Clone + use<'a> {
        let (switch, words) = (*self, self.words.len() / 4);
        let count = if self.is_table { words - 3 } else { words / 2 - 1 };
        (0..count).map(move |case| {
            let (key, distance) = if switch.is_table {
                (switch.word(1).wrapping_add(case as i32), switch.word(3 + case))
            } else {
                (switch.word(2 + 2 * case), switch.word(3 + 2 * case))
            };
            (key, switch.bci.wrapping_add_signed(distance))
        })
    }

    /// The default target, then that of each case.
    #[inline]
    pub fn targets(&self) -> impl Iterator<Item = u32> + Clone + use<'a> {
        [self.default()].into_iter().chain(self.cases().map(|(_, target)| target))
    }

    #[inline]
    fn word(&self, position: usize) -> i32 {
        i32::from_bytes(&self.words[4 * position..])
    }
}
