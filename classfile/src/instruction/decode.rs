//! Walks over a method's instructions.

use super::Instruction;
use crate::error::Result;
use crate::wire::Reader;
use core::iter::FusedIterator;

/// The instructions of a method, each with its bytecode index. It ends after an error.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    reader: Reader<'a>,
    code: &'a [u8],
    /// Where the code starts in the file.
    start: usize,
}

impl<'a> Instructions<'a> {
    /// Decodes bare code. The offsets in errors are bytecode indices.
    #[inline]
    pub fn new(code: &'a [u8]) -> Self {
        Self::in_file(code, 0)
    }

    #[inline]
    pub(crate) fn in_file(code: &'a [u8], start: usize) -> Self {
        Self { reader: Reader::new(code, start), code, start }
    }

    /// Where the next instruction starts; the code's length at the end.
    #[inline]
    pub fn bci(&self) -> u32 {
        (self.code.len() - self.reader.rest().len()) as u32
    }

    /// Goes on from `bci`.
    #[inline]
    pub fn seek(&mut self, bci: u32) {
        let bci = self.code.len().min(bci as usize);
        self.reader = Reader::new(&self.code[bci..], self.start + bci);
    }

    /// The instruction that starts at `bci`, and where the next one starts.
    pub fn at(&self, bci: u32) -> Result<(Instruction<'a>, u32)> {
        let mut from = self.clone();
        from.seek(bci);
        Ok((Instruction::decode(&mut from.reader, bci)?, from.bci()))
    }
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Result<(u32, Instruction<'a>)>;

    // Inlined, the decoder's arms can jump straight into those of the caller's `match`.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.reader.rest().is_empty() {
            return None;
        }
        let bci = self.bci();
        match Instruction::decode(&mut self.reader, bci) {
            Ok(instruction) => Some(Ok((bci, instruction))),
            Err(error) => {
                self.seek(u32::MAX);
                Some(Err(error))
            }
        }
    }
}

impl FusedIterator for Instructions<'_> {}
