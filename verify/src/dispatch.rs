//! Short cuts through instruction decoding, which otherwise costs more than the rules do.

use crate::error::Result;
use crate::layout::undecodable;
use crate::machine::Machine;
use crate::operands::Call;
use crate::slot::Slot;
use crate::transfer::Flow;
use classfile::Instruction::Switch;
use classfile::Instructions;
use classfile::Kind::{Byte, Char, Int, Long, Reference, Void};

/// The length of each opcode's instruction; zero where only decoding it tells whether it is valid, and how long.
pub(crate) static LENGTHS: [u8; 256] = {
    let (mut lengths, mut opcode) = ([0; 256], 0);
    while opcode < lengths.len() {
        lengths[opcode] = match opcode {
            0xaa | 0xab | 0xbc | 0xc4 | 0xca.. => 0,
            0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xa9 => 2,
            0x11 | 0x13 | 0x14 | 0x84 | 0x99..=0xa8 | 0xb2..=0xb8 | 0xbb | 0xbd | 0xc0 | 0xc1 | 0xc6 | 0xc7 => 3,
            0xc5 => 4,
            0xb9 | 0xba | 0xc8 | 0xc9 => 5,
            _ => 1,
        };
        opcode += 1;
    }
    lengths
};

impl<'a> Machine<'a> {
    /// Runs the instruction at `*next`, in code that has been scanned, and moves past it.
    ///
    /// The commonest opcodes go straight to the rule that [`step`](Self::step) would apply.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn advance(&mut self, next: &mut u32) -> Result<Flow> {
        let (code, bci) = (self.code, *next);
        let opcode = code[bci as usize];
        *next += u32::from(LENGTHS[usize::from(opcode)]);
        let byte = || u16::from(code[bci as usize + 1]);
        let index = || u16::from(code[bci as usize + 2]) | byte() << 8;
        let target = || bci.wrapping_add_signed((index() as i16).into());
        // Lists, unlike ranges, make one jump table.
        #[allow(clippy::manual_range_patterns)]
        match opcode {
            0x01 => self.push_slot(Slot::NULL)?,
            0x02 | 0x03 | 0x04 | 0x05 | 0x06 | 0x07 | 0x08 | 0x10 | 0x11 => self.push_slot(Slot::INT)?,
            0x12 => self.load_constant(byte().into(), false)?,
            0x13 => self.load_constant(index().into(), false)?,
            0x14 => self.load_constant(index().into(), true)?,
            0x15 => self.load(Int, byte())?,
            0x16 => self.load(Long, byte())?,
            0x19 => self.load(Reference, byte())?,
            0x1a | 0x1b | 0x1c | 0x1d => self.load(Int, (opcode - 0x1a).into())?,
            0x1e | 0x1f | 0x20 | 0x21 => self.load(Long, (opcode - 0x1e).into())?,
            0x2a | 0x2b | 0x2c | 0x2d => self.load(Reference, (opcode - 0x2a).into())?,
            0x2e => self.array_load(Int)?,
            0x32 => self.array_load(Reference)?,
            0x33 => self.array_load(Byte)?,
            0x36 => self.pop_into(Int, byte())?,
            0x37 => self.pop_into(Long, byte())?,
            0x3a => self.pop_into(Reference, byte())?,
            0x3b | 0x3c | 0x3d | 0x3e => self.pop_into(Int, (opcode - 0x3b).into())?,
            0x4b | 0x4c | 0x4d | 0x4e => self.pop_into(Reference, (opcode - 0x4b).into())?,
            0x4f => self.array_store(Int)?,
            0x53 => self.array_store(Reference)?,
            0x54 => self.array_store(Byte)?,
            0x55 => self.array_store(Char)?,
            0x57 => self.shuffle(&[1], &[])?,
            0x59 => self.shuffle(&[1], &[0, 0])?,
            0x60 | 0x64 | 0x68 | 0x78 | 0x7a | 0x7c | 0x7e | 0x80 | 0x82 => self.compute(&[Int, Int], Int)?,
            0x61 | 0x65 | 0x69 | 0x7f | 0x81 | 0x83 => self.compute(&[Long, Long], Long)?,
            0x84 => self.local(Int, byte()).map(drop)?,
            0x99 | 0x9a | 0x9b | 0x9c | 0x9d | 0x9e => return self.compare_ints(1, target()),
            0x9f | 0xa0 | 0xa1 | 0xa2 | 0xa3 | 0xa4 => return self.compare_ints(2, target()),
            0xa7 => return Ok(Flow::Goto(target())),
            0xac => return self.leave(Int),
            0xb0 => return self.leave(Reference),
            0xb1 => return self.leave(Void),
            0xb2 => self.get_static(index().into())?,
            0xb3 => self.put_static(index().into())?,
            0xb4 => self.get_field(index().into())?,
            0xb5 => self.put_field(index().into())?,
            0xb6 => return self.invoke(Call::Virtual, index().into()),
            0xb7 => return self.invoke(Call::Special, index().into()),
            0xb8 => return self.invoke(Call::Static, index().into()),
            0xb9 => return self.invoke(Call::Interface, index().into()),
            0xbb => self.new_object(index().into())?,
            0xbd => self.array_of(index().into()).and_then(|array| self.new_array(array, 1))?,
            0xbe => self.array_length()?,
            0xbf => return self.throw(),
            0xc0 => self.cast(index().into(), None)?,
            0xc6 | 0xc7 => return self.compare_with_null(target()),
            _ => {
                let flow;
                (flow, *next) = self.decode_and_step()?;
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    #[inline(never)]
    fn decode_and_step(&mut self) -> Result<(Flow, u32)> {
        let (instruction, next) = Instructions::new(self.code).at(self.bci).map_err(undecodable)?;
        Ok((self.step(instruction)?, next))
    }

    /// The targets of the switch at hand.
    pub fn switch_targets(&self) -> Result<impl Iterator<Item = u32> + use<'a>> {
        match Instructions::new(self.code).at(self.bci)? {
            (Switch(switch), _) => Ok(switch.targets()),
            _ => Err(crate::Problem::Malformed.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_are_the_decoders() {
        for opcode in 0..=u8::MAX {
            let decoded = Instructions::new(&[opcode, 0, 0, 0, 0]).at(0).map_or(0, |(_, end)| end);
            assert_eq!(u32::from(LENGTHS[usize::from(opcode)]), decoded, "opcode {opcode:#x}");
        }
    }
}
