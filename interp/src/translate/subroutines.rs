//! The data-flow analysis of a method that has a `jsr`: which subroutine each instruction belongs to, and which one
//! each `ret` returns from (JVMS 4.10.2.5). A subroutine is identified by the index of its first bytecode.

use std::collections::{BTreeMap, BTreeSet};

use classfile::{Code, Instruction};

use super::{Reason, Result};

/// The limit on both the nesting of subroutines and the copies of their return addresses in one frame.
const MAX_TRACKED_COUNT: usize = 128;

/// Where a return address is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Location {
    Local(u16),
    /// Counted from the top of the operand stack.
    Stack(u16),
}

/// What holds on every path to an instruction.
#[derive(Clone, Default)]
struct FrameState {
    /// The subroutines that have been entered and have not returned, outermost first.
    active: Vec<u16>,
    /// The return addresses in the frame, each with the subroutine that it returns from.
    addresses: Vec<(Location, u16)>,
}

/// The calls of one subroutine, and its `ret` instructions.
#[derive(Default)]
struct Uses {
    /// The index of each `jsr`, and that of the instruction after it.
    calls: BTreeSet<(u32, u32)>,
    returns: BTreeSet<u32>,
}

/// The result of the analysis. It is empty for a method with no `jsr`.
#[derive(Default)]
pub struct Subroutines {
    states: BTreeMap<u32, FrameState>,
    uses: BTreeMap<u16, Uses>,
    worklist: BTreeSet<u32>,
}

impl Subroutines {
    /// # Errors
    /// If a reachable instruction of `code` is malformed, or its subroutines pass `MAX_TRACKED_COUNT`.
    pub fn analyse(code: &Code<'_>) -> Result<Self> {
        let mut analysis = Self::default();
        analysis.merge(0, FrameState::default())?;
        while let Some(bci) = analysis.worklist.pop_first() {
            analysis.visit(code, bci)?;
        }
        Ok(analysis)
    }

    /// The innermost subroutine that is active on every path to `bci`.
    pub fn get_owner(&self, bci: u32) -> Option<u16> {
        self.states.get(&bci)?.active.last().copied()
    }

    /// The subroutine whose return address is in `local` at `bci`.
    pub fn get_returning(&self, bci: u32, local: u16) -> Option<u16> {
        let addresses = &self.states.get(&bci)?.addresses;
        addresses.iter().find(|address| address.0 == Location::Local(local)).map(|address| address.1)
    }

    fn visit(&mut self, code: &Code<'_>, bci: u32) -> Result {
        let (instruction, next) = code.instruction_at(bci).map_err(|_| Reason::Instruction)?;
        let mut state = self.states[&bci].clone();
        for handler in code.handlers().iter().filter(|it| (u32::from(it.start)..it.end.into()).contains(&bci)) {
            let addresses = state.get_local_addresses().collect();
            self.merge(handler.handler.into(), FrameState { active: state.active.clone(), addresses })?;
        }
        state.apply(instruction, code)?;
        match instruction {
            Instruction::Jsr(target) => {
                let entry = u16::try_from(target).map_err(|_| Reason::Target)?;
                state.active.retain(|&active| active != entry);
                state.active.push(entry);
                state.addresses.push((Location::Stack(0), entry));
                let uses = self.uses.entry(entry).or_default();
                uses.calls.insert((bci, next));
                self.worklist.extend(&uses.returns);
                self.merge(target, state)
            }
            Instruction::Ret(local) => {
                let uses = self.uses.entry(self.get_returning(bci, local).ok_or(Reason::Subroutine)?).or_default();
                uses.returns.insert(bci);
                let calls = uses.calls.clone();
                calls.into_iter().try_for_each(|(call, next)| self.merge(next, state.return_to(&self.states[&call])))
            }
            Instruction::Switch(switch) => switch.targets().try_for_each(|target| self.merge(target, state.clone())),
            _ => {
                let mut successors =
                    instruction.target().into_iter().chain(instruction.falls_through().then_some(next));
                successors.try_for_each(|successor| self.merge(successor, state.clone()))
            }
        }
    }

    /// Intersects the state at `bci` with `incoming`, and schedules `bci` if that changes it.
    fn merge(&mut self, bci: u32, incoming: FrameState) -> Result {
        if incoming.active.len().max(incoming.addresses.len()) > MAX_TRACKED_COUNT {
            return Err(Reason::TooLarge);
        }
        let Some(state) = self.states.get_mut(&bci) else {
            self.states.insert(bci, incoming);
            self.worklist.insert(bci);
            return Ok(());
        };
        let old_count = state.active.len() + state.addresses.len();
        state.active.retain(|entry| incoming.active.contains(entry));
        state.addresses.retain(|address| incoming.addresses.contains(address));
        self.worklist.extend((state.active.len() + state.addresses.len() < old_count).then_some(bci));
        Ok(())
    }
}

impl FrameState {
    fn get_local_addresses(&self) -> impl Iterator<Item = (Location, u16)> {
        self.addresses.iter().copied().filter(|address| matches!(address.0, Location::Local(_)))
    }

    /// Moves the return addresses as `instruction` does.
    fn apply(&mut self, instruction: Instruction<'_>, code: &Code<'_>) -> Result {
        let effect = instruction.stack_effect(code.pool()).ok_or(Reason::Constant)?;
        // The popped slot that each pushed slot copies, both counted from the top.
        let sources: &[u16] = match instruction {
            Instruction::Dup => &[0, 0],
            Instruction::DupX1 => &[0, 1, 0],
            Instruction::DupX2 => &[0, 1, 2, 0],
            Instruction::Dup2 => &[0, 1, 0, 1],
            Instruction::Dup2X1 => &[0, 1, 2, 0, 1],
            Instruction::Dup2X2 => &[0, 1, 2, 3, 0, 1],
            Instruction::Swap => &[1, 0],
            _ => &[],
        };
        let stored_local = if let Instruction::Store(_, local) = instruction { Some(local) } else { None };
        for (location, entry) in std::mem::take(&mut self.addresses) {
            match location {
                Location::Local(local) if stored_local == Some(local) => {}
                Location::Local(_) => self.addresses.push((location, entry)),
                Location::Stack(depth) if usize::from(depth) >= effect.pops => {
                    let depth = u16::try_from(usize::from(depth) - effect.pops + effect.pushes);
                    self.addresses.push((Location::Stack(depth.map_err(|_| Reason::Overflow)?), entry));
                }
                Location::Stack(depth) => {
                    let copies = (0..).zip(sources).filter(|copy| *copy.1 == depth).map(|copy| Location::Stack(copy.0));
                    self.addresses.extend(copies.chain(stored_local.map(Location::Local)).map(|copy| (copy, entry)));
                }
            }
        }
        Ok(())
    }

    /// The state after a `ret` from this state to the `jsr` that has the state `caller`.
    fn return_to(&self, caller: &FrameState) -> FrameState {
        // Merging at the subroutine's entry loses the addresses that only some of its callers have.
        let mut addresses: Vec<_> = caller.get_local_addresses().collect();
        for &(location, entry) in self.addresses.iter().filter(|address| caller.active.contains(&address.1)) {
            if addresses.iter().all(|address| address.0 != location) {
                addresses.push((location, entry));
            }
        }
        FrameState { active: caller.active.clone(), addresses }
    }
}
