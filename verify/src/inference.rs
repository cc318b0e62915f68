//! The data flow analysis behind type inference (JVMS 4.10.2) and computed stack maps.

use crate::Problem;
use crate::budget::Budget;
use crate::error::Result;
use crate::layout::{Layout, undecodable};
use crate::machine::{Frame, Machine};
use crate::operands::locals_of;
use crate::slot::Slot;
use crate::subroutines::Subroutines;
use crate::transfer::Flow;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use classfile::{Code, Instruction};
use core::mem::{replace, take};

/// What is known on entry to a block, from all paths so far.
#[derive(Clone)]
pub(crate) struct Entry {
    pub frame: Frame,
    subroutines: Subroutines,
}

/// Code that is entered at its start only. It runs through conditional jumps.
pub(crate) struct Block {
    pub start: u32,
    /// Where its reachable instructions end.
    pub end: u32,
    /// Whether a jump or an exception leads here.
    pub is_target: bool,
    /// None if the block is unreachable.
    pub entry: Option<Entry>,
}

/// The `jsr`s to one subroutine, each with where it returns to, and the subroutine's `ret`.
#[derive(Default)]
struct Callers {
    calls: Vec<(u32, u32)>,
    ret: Option<u32>,
}

/// The buffers are kept from one method to the next.
#[derive(Default)]
pub(crate) struct Inference {
    layout: Layout,
    /// In no particular order.
    pub blocks: Vec<Block>,
    /// The starts of the blocks whose entry has changed since they last ran.
    stale: BTreeSet<u32>,
    callers: BTreeMap<u32, Callers>,
    /// Those that run at the machine's instruction.
    subroutines: Subroutines,
    /// The local variables before an instruction that may retype some without naming them.
    locals_before: Vec<Slot>,
    stored_slots: usize,
}

impl Inference {
    /// Finds the types on entry to each block of a method that `machine` has just entered.
    pub fn infer(&mut self, machine: &mut Machine<'_>, code: &Code<'_>) -> Result {
        self.find_blocks(machine, code)?;
        self.flow_to(machine, 0, None)?;
        // Sweeps in the order of the code settle compilers' output in few rounds.
        let mut from = 0;
        while let Some(&start) = self.stale.range(from..).next().or(self.stale.first()) {
            self.stale.remove(&start);
            self.run_block(machine, code, start)?;
            from = start + 1;
        }
        Ok(())
    }

    fn find_blocks(&mut self, machine: &mut Machine<'_>, code: &Code<'_>) -> Result {
        self.blocks.clear();
        self.callers.clear();
        (self.subroutines, self.stored_slots) = Default::default();
        self.layout.scan(machine)?;
        self.start_block(0);
        let mut instructions = code.instructions();
        while let Some(next) = instructions.next() {
            let (bci, instruction) = next.map_err(undecodable)?;
            machine.bci = bci;
            if machine.infers() {
                machine.check_operands(instruction)?;
            }
            if let Some(target) = instruction.target() {
                self.add_target(target, Problem::BadTarget)?;
            }
            // A `ret` combines its own entry with that of each `jsr`, so both start blocks.
            match instruction {
                Instruction::Switch(switch) => {
                    self.add_target(switch.default(), Problem::BadDefaultTarget)?;
                    switch.cases().try_for_each(|(_, target)| self.add_target(target, Problem::BadCaseTarget))?;
                }
                Instruction::Jsr(target) => {
                    self.start_block(bci);
                    self.callers.entry(target).or_default().calls.push((bci, instructions.bci()));
                    if self.layout.is_instruction(instructions.bci()) {
                        self.start_block(instructions.bci());
                    }
                }
                Instruction::Ret(_) => drop(self.start_block(bci)),
                _ => {}
            }
        }
        self.layout.read_handlers(machine, code)?;
        code.handlers().iter().try_for_each(|row| self.add_target(row.handler.into(), Problem::BadTarget))
    }

    fn start_block(&mut self, start: u32) -> &mut Block {
        let position = self.layout.frame_at(start).unwrap_or_else(|| {
            self.layout.set_frame(start, self.blocks.len());
            self.blocks.push(Block { start, end: start, is_target: false, entry: None });
            self.blocks.len() - 1
        });
        &mut self.blocks[position]
    }

    fn add_target(&mut self, target: u32, problem: Problem) -> Result {
        problem.unless(self.layout.is_instruction(target))?;
        self.start_block(target).is_target = true;
        Ok(())
    }

    fn entry_at(&self, start: u32) -> Option<&Entry> {
        self.blocks[self.layout.frame_at(start)?].entry.as_ref()
    }

    /// Puts the machine at the start of a block.
    fn load_entry(&mut self, machine: &mut Machine<'_>, start: u32) -> Result {
        let Entry { frame, subroutines } = self.entry_at(start).ok_or(Problem::Malformed)?;
        machine.budget.spend(frame.locals.len() + frame.stack.len() + subroutines.weight())?;
        machine.frame.locals.clone_from(&frame.locals);
        machine.frame.stack.clone_from(&frame.stack);
        (machine.frame.this_uninitialized, machine.locals_changed) = (frame.this_uninitialized, true);
        self.subroutines = subroutines.clone();
        Ok(())
    }

    fn run_block(&mut self, machine: &mut Machine<'_>, code: &Code<'_>, start: u32) -> Result {
        self.load_entry(machine, start)?;
        let mut next = start;
        loop {
            let flow = self.execute(machine, code, &mut next)?;
            match flow {
                Flow::Next | Flow::Exit => {}
                // A constructor can throw before or after it has initialized its object.
                Flow::Constructed(_) => self.flow_to_handlers(machine)?,
                Flow::Branch(target) | Flow::Goto(target) => self.flow_to(machine, target, None)?,
                Flow::Switch => machine.switch_targets()?.try_for_each(|target| self.flow_to(machine, target, None))?,
                Flow::Jsr(subroutine) => self.call(machine, subroutine)?,
                Flow::Ret(subroutine) => self.return_from(machine, subroutine)?,
            }
            if matches!(flow, Flow::Next | Flow::Constructed(_) | Flow::Branch(_)) {
                if self.layout.is_instruction(next) && self.layout.frame_at(next).is_none() {
                    continue;
                }
                self.flow_to(machine, next, None)?;
            }
            self.start_block(start).end = next;
            return Ok(());
        }
    }

    /// Runs the instruction at `*next`, lets it throw, and moves past it.
    #[inline(always)]
    fn execute(&mut self, machine: &mut Machine<'_>, code: &Code<'_>, next: &mut u32) -> Result<Flow> {
        machine.budget.spend(8)?;
        if !self.callers.is_empty() {
            self.prepare_in_subroutines(machine, code.instruction_at(*next)?.0)?;
        }
        self.layout.move_to(machine, *next)?;
        if !self.layout.active.is_empty() && take(&mut machine.locals_changed) {
            self.flow_to_handlers(machine)?;
        }
        let flow = machine.advance(next)?;
        machine.settle()?;
        if !self.subroutines.is_empty() {
            self.note_uses(machine, code.instruction_at(machine.bci)?.0)?;
        }
        Ok(flow)
    }

    fn prepare_in_subroutines(&mut self, machine: &mut Machine<'_>, instruction: Instruction<'_>) -> Result {
        self.locals_before.clear();
        match instruction {
            // No uninitialized object may enter or leave a subroutine.
            Instruction::Jsr(_) | Instruction::Ret(_) => machine.replace(|slot| slot.made_at().is_some(), Slot::TOP),
            Instruction::New(_) | Instruction::InvokeSpecial(_) => {
                self.locals_before.clone_from(&machine.frame.locals);
                machine.budget.spend(self.locals_before.len())
            }
            _ => Ok(()),
        }
    }

    /// Tells the running subroutines which local variables an instruction has named or retyped.
    fn note_uses(&mut self, machine: &mut Machine<'_>, instruction: Instruction<'_>) -> Result {
        let retyped =
            (0..self.locals_before.len()).filter(|&local| self.locals_before[local] != machine.frame.locals[local]);
        for local in retyped.chain(locals_of(instruction).unwrap_or_default()) {
            machine.locals_changed |= self.subroutines.use_local(local);
            machine.budget.spend(self.subroutines.weight())?;
        }
        Ok(())
    }

    fn flow_to_handlers(&mut self, machine: &mut Machine<'_>) -> Result {
        (0..self.layout.active.len()).try_for_each(|row| {
            let catch = self.layout.active[row];
            self.flow_to(machine, catch.target, Some(catch.exception))
        })
    }

    fn call(&mut self, machine: &mut Machine<'_>, subroutine: u32) -> Result {
        Problem::RecursiveSubroutine.unless(self.subroutines.call(subroutine))?;
        // The way back depends on the locals here, even if the subroutine's entry stays as it is.
        self.stale.extend(self.callers.get(&subroutine).and_then(|callers| callers.ret));
        self.flow_to(machine, subroutine, None)
    }

    fn return_from(&mut self, machine: &mut Machine<'_>, subroutine: u32) -> Result {
        let callers = self.callers.entry(subroutine).or_default();
        Problem::SecondRet.unless(*callers.ret.get_or_insert(machine.bci) == machine.bci)?;
        let (locals, subroutines) = (machine.frame.locals.clone(), self.subroutines.clone());
        for (jsr, next) in callers.calls.clone() {
            Problem::FallsOffEnd.unless(self.layout.is_instruction(next))?;
            machine.budget.spend(1 + locals.len() + subroutines.weight())?;
            let Some(caller) = self.entry_at(jsr) else { continue };
            let mut remaining = subroutines.clone();
            machine.frame.locals.clone_from(&locals);
            remaining.leave(subroutine, &mut machine.frame.locals, &caller.frame.locals).ok_or(Problem::StrayRet)?;
            self.subroutines = remaining;
            self.flow_to(machine, next, None)?;
        }
        Ok(())
    }

    /// Merges the machine's frame into the entry at `target`. An `exception` takes the place of its operands.
    fn flow_to(&mut self, machine: &mut Machine<'_>, target: u32, exception: Option<Slot>) -> Result {
        let block = &mut self.blocks[self.layout.frame_at(target).ok_or(Problem::FallsOffEnd)?];
        let Machine { frame: current, lattice, budget, .. } = machine;
        let stack = if exception.is_some() { exception.as_slice() } else { &current.stack };
        let weight = current.locals.len() + stack.len() + self.subroutines.weight();
        budget.spend(8 + weight)?;
        let Some(Entry { frame, subroutines }) = &mut block.entry else {
            self.stored_slots += weight;
            Budget::hold(self.stored_slots)?;
            let frame = Frame { locals: current.locals.clone(), stack: stack.to_vec(), ..*current };
            block.entry = Some(Entry { frame, subroutines: self.subroutines.clone() });
            self.stale.insert(target);
            return Ok(());
        };

        Problem::StackHeights(stack.len() as u16, frame.stack.len() as u16).unless(stack.len() == frame.stack.len())?;
        let mut changed = false;
        if let Some(first) = lattice.first_misfit(stack, &frame.stack)? {
            for (&found, known) in stack.iter().zip(&mut frame.stack).skip(first) {
                match lattice.join(*known, found)? {
                    Slot::TOP => return Err(Problem::StackTypes.with(found, *known)),
                    joined => changed |= replace(known, joined) != joined,
                }
            }
        }

        changed |= frame.locals.len() > current.locals.len();
        frame.locals.truncate(current.locals.len());
        if let Some(first) = lattice.first_misfit(&current.locals, &frame.locals)? {
            for (&found, known) in current.locals.iter().zip(&mut frame.locals).skip(first) {
                let joined = lattice.join(found, *known)?;
                changed |= replace(known, joined) != joined;
            }
            while frame.locals.pop_if(|last| *last == Slot::TOP).is_some() {}
        }

        changed |= current.this_uninitialized && !replace(&mut frame.this_uninitialized, true);
        if !subroutines.is_empty() {
            budget.spend(subroutines.merge_cost(&self.subroutines))?;
            let before = subroutines.weight();
            changed |= subroutines.merge(&self.subroutines);
            self.stored_slots += subroutines.weight().saturating_sub(before);
            Budget::hold(self.stored_slots)?;
        }
        if changed {
            self.stale.insert(target);
        }
        Ok(())
    }
}
