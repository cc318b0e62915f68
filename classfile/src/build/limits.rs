//! Computes `max_stack` and `max_locals`.

use crate::{Instruction, Instructions};
use alloc::{vec, vec::Vec};
use constpool::ConstantPool;

/// The slots up to the highest local variable that `code` uses.
pub(super) fn max_locals(code: &[u8]) -> usize {
    let locals = Instructions::new(code).flatten().filter_map(|(_, instruction)| instruction.local());
    locals.map(|(kind, slot)| usize::from(slot) + kind.slots()).max().unwrap_or(0)
}

/// The deepest stack on the paths from `entries`, which are bytecode indices with their depths.
///
/// In valid code all paths to an instruction agree on its depth, so each is visited once. Invalid code gets some
/// answer, and is left for a verifier to refuse.
pub(super) fn max_stack(code: &[u8], pool: &ConstantPool<'_>, mut entries: Vec<(u32, usize)>) -> usize {
    let (mut deepest, mut unvisited) = (0, vec![true; code.len()]);
    let mut instructions = Instructions::new(code);
    while let Some((start, mut depth)) = entries.pop() {
        deepest = deepest.max(depth);
        instructions.seek(start);
        while let Some(Ok((bci, instruction))) = instructions.next()
            && core::mem::take(&mut unvisited[bci as usize])
        {
            if let Some(effect) = instruction.stack_effect(pool) {
                depth = depth.saturating_sub(effect.pops) + effect.pushes;
            }
            deepest = deepest.max(depth);
            entries.extend(instruction.target().map(|target| (target, depth)));
            match instruction {
                Instruction::Switch(switch) => entries.extend(switch.targets().map(|target| (target, depth))),
                // The subroutine takes the return address.
                Instruction::Jsr(_) => depth -= 1,
                _ => {}
            }
            if !instruction.falls_through() {
                break;
            }
        }
    }
    deepest
}
