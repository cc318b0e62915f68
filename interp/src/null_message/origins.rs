//! Finds which instruction pushed each operand.
//!
//! This is no fixed point. It sweeps the code in order and stops on reaching the failed instruction, so a loop's
//! later stores go unseen, as they do in HotSpot's messages.

use classfile::instruction::StackEffect;
use classfile::{Code, Instruction};

/// After copying this many operands, or visiting as many instructions, the trace makes do with what it has.
const EFFORT: usize = 1 << 22;

/// What is known before an instruction.
#[derive(Clone, Default)]
pub struct State {
    /// For each operand slot, the instruction that pushed it, if all paths agree.
    stack: Vec<Option<u16>>,
    /// Which of the first 64 local variables have been stored to.
    written: u64,
}

impl State {
    pub fn source(&self, depth: usize) -> Option<u32> {
        self.stack.iter().rev().nth(depth).copied()?.map(u32::from)
    }

    pub fn was_written(&self, slot: u16) -> bool {
        self.written.checked_shr(slot.into()).is_none_or(|bits| bits & 1 == 1)
    }

    fn execute(&mut self, code: &Code<'_>, bci: u32, instruction: Instruction<'_>) -> Option<()> {
        use Instruction::*;
        let height = self.stack.len();
        let (copied, skipped) = match instruction {
            Dup => (1, 0),
            DupX1 => (1, 1),
            DupX2 => (1, 2),
            Dup2 => (2, 0),
            Dup2X1 => (2, 1),
            Dup2X2 => (2, 2),
            Swap => return self.stack.last_chunk_mut::<2>().map(|top| top.reverse()),
            CheckCast(_) => return Some(()),
            _ => {
                if let Store(_, slot @ ..64) = instruction {
                    self.written |= 1 << slot;
                }
                let StackEffect { pops, pushes } = instruction.stack_effect(code.pool())?;
                self.stack.truncate(height.checked_sub(pops)?);
                self.stack.extend(std::iter::repeat_n(u16::try_from(bci).ok(), pushes));
                return Some(());
            }
        };
        let bottom = height.checked_sub(copied + skipped)?;
        self.stack.extend_from_within(height - copied..);
        self.stack[bottom..].rotate_right(copied);
        Some(())
    }

    fn merge(&mut self, other: &Self) {
        for (own, other) in self.stack.iter_mut().zip(&other.stack) {
            own.take_if(|source| Some(*source) != *other);
        }
        self.written |= other.written;
    }
}

/// The [`State`] at each bytecode index that the trace reached.
pub struct Origins(Vec<Option<State>>);

impl Origins {
    /// Traces `code` as far as `goal`. Undecodable code gives `None`.
    pub fn trace(code: &Code<'_>, goal: u32) -> Option<Self> {
        let mut origins = Self(vec![None; code.bytes().len()]);
        *origins.0.first_mut()? = Some(State::default());
        for row in code.handlers() {
            let caught = || State { stack: vec![Some(row.handler)], written: 0 };
            origins.0.get_mut(usize::from(row.handler))?.get_or_insert_with(caught);
        }
        let (mut effort, mut progress) = (0, true);
        while std::mem::take(&mut progress) {
            let mut instructions = code.instructions();
            while let Some(next) = instructions.next() {
                let (bci, instruction) = next.ok()?;
                let state = origins.at(bci);
                if effort > EFFORT || bci == goal && state.is_some() {
                    return Some(origins);
                }
                effort += 1;
                let Some(mut state) = state.cloned() else { continue };
                if state.execute(code, bci, instruction).is_none() {
                    continue;
                }
                for successor in successors(instruction, instructions.bci()) {
                    let Some(known) = origins.0.get_mut(successor as usize) else { continue };
                    match known {
                        Some(known) => state.merge(known),
                        None => progress = true,
                    }
                    effort += state.stack.len();
                    *known = Some(state.clone());
                    if effort > EFFORT {
                        break;
                    }
                }
            }
        }
        Some(origins)
    }

    pub fn at(&self, bci: u32) -> Option<&State> {
        self.0.get(bci as usize)?.as_ref()
    }
}

/// Like HotSpot's trace, this lets a switch run into the next instruction, and no subroutine return.
fn successors(instruction: Instruction<'_>, next: u32) -> impl Iterator<Item = u32> {
    let (runs_on, cases) = match instruction {
        Instruction::Switch(switch) => (true, Some(switch.targets())),
        Instruction::Jsr(_) => (false, None),
        other => (other.falls_through(), None),
    };
    runs_on.then_some(next).into_iter().chain(instruction.target()).chain(cases.into_iter().flatten())
}
