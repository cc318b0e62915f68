//! Verification by type checking (JVMS 4.10.1): one pass over the code, against its declared frames.

use crate::Problem;
use crate::error::Result;
use crate::layout::Layout;
use crate::machine::Machine;
use crate::slot::Slot;
use crate::stack_map::{Declared, StackMap};
use crate::transfer::Flow;
use alloc::{vec, vec::Vec};
use classfile::attribute::LocalVariable;
use classfile::{Attribute, Code, Instruction, Instructions, Kind, RawAttribute};
use core::mem::take;

/// The buffers are kept from one method to the next.
#[derive(Default)]
pub(crate) struct Checker {
    layout: Layout,
    map: StackMap,
}

impl Checker {
    /// Checks a method that `machine` has just entered.
    pub fn check(&mut self, machine: &mut Machine<'_>, code: &Code<'_>) -> Result {
        self.layout.scan(machine)?;
        self.layout.read_handlers(machine, code)?;
        let mut table = None;
        for attribute in code.attributes() {
            match machine.pool.utf8(attribute.name_index())?.as_bytes() {
                b"StackMapTable" => table = table.or(Some(attribute.bytes())),
                b"LocalVariableTable" => self.check_scopes(attribute)?,
                _ => {}
            }
        }
        self.map.read(machine, &mut self.layout, table.unwrap_or_default())?;

        let (mut frames, mut bci, mut falls_in) = (self.map.frames.as_slice(), 0, true);
        let length = machine.code.len() as u32;
        while bci < length {
            let steady_until = self.layout.move_to(machine, bci)?;
            match frames {
                [frame, later @ ..] if frame.bci == bci => {
                    self.adopt(machine, frame, falls_in)?;
                    frames = later;
                }
                _ => Problem::MissingFrame.unless(falls_in)?,
            }
            let end = frames.first().map_or(length, |frame| frame.bci).min(steady_until);
            falls_in = self.run(machine, &mut bci, end)?;
        }
        machine.bci = length;
        Problem::FallsOffEnd.unless(!falls_in)
    }

    fn check_scopes(&self, attribute: RawAttribute<'_>) -> Result {
        let Attribute::LocalVariableTable(variables) = attribute.decode()? else { return Ok(()) };
        variables.iter().try_for_each(|LocalVariable { start, length, .. }| {
            Problem::ScopeStart(start).unless(self.layout.is_instruction(start))?;
            Problem::ScopeLength(length).unless(self.layout.is_boundary(u32::from(start) + u32::from(length)))
        })
    }

    /// Checks code that has no frame in it and the same handlers all along. Says whether it runs on past `end`.
    #[inline(always)]
    fn run(&self, machine: &mut Machine<'_>, bci: &mut u32, end: u32) -> Result<bool> {
        let is_guarded = !self.layout.active.is_empty();
        while *bci < end {
            machine.bci = *bci;
            if is_guarded && take(&mut machine.locals_changed) {
                self.check_handlers(machine, machine.frame.this_uninitialized)?;
            }
            match machine.advance(bci)? {
                Flow::Constructed(object) if is_guarded => self.check_construction(machine, object)?,
                Flow::Next | Flow::Constructed(_) => {}
                Flow::Branch(target) => self.check_jump(machine, target)?,
                Flow::Goto(target) => return self.check_jump(machine, target).map(|()| false),
                Flow::Switch => {
                    return machine
                        .switch_targets()?
                        .try_for_each(|target| self.check_jump(machine, target))
                        .map(|()| false);
                }
                Flow::Exit | Flow::Jsr(_) | Flow::Ret(_) => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Goes on with a declared frame in place of the computed one.
    fn adopt(&self, machine: &mut Machine<'_>, frame: &Declared, falls_in: bool) -> Result {
        if falls_in {
            self.check_fit(machine, None, machine.frame.this_uninitialized, frame, Problem::FrameMismatch)?;
        }
        let (locals, stack) = (self.map.locals(frame), self.map.stack(frame));
        machine.frame.locals.clear();
        machine.frame.locals.extend_from_slice(locals);
        machine.frame.stack.clear();
        machine.frame.stack.extend(stack.iter().copied());
        (machine.frame.this_uninitialized, machine.locals_changed) = (frame.this_uninitialized, true);
        machine.budget.spend(locals.len())
    }

    fn frame_at(&self, target: u32) -> Result<&Declared> {
        let position = self.layout.frame_at(target).ok_or(Problem::MissingTargetFrame(target as i32))?;
        Ok(&self.map.frames[position])
    }

    fn check_jump(&self, machine: &mut Machine<'_>, target: u32) -> Result {
        let problem = Problem::TargetFrameMismatch(target as u16);
        self.check_fit(machine, None, machine.frame.this_uninitialized, self.frame_at(target)?, problem)
    }

    fn check_handlers(&self, machine: &mut Machine<'_>, this_uninitialized: bool) -> Result {
        self.layout.active.iter().try_for_each(|catch| {
            Problem::StackOverflow.unless(machine.max_stack > 0)?;
            let (frame, problem) = (self.frame_at(catch.target)?, Problem::HandlerFrameMismatch(catch.target as u16));
            self.check_fit(machine, Some(catch.exception), this_uninitialized, frame, problem)
        })
    }

    /// Checks that the machine's frame is assignable to `frame`. An `exception` takes the place of its operands.
    #[inline(always)]
    fn check_fit(
        &self,
        machine: &mut Machine<'_>,
        exception: Option<Slot>,
        this_uninitialized: bool,
        frame: &Declared,
        problem: Problem,
    ) -> Result {
        let Machine { frame: current, lattice, budget, .. } = machine;
        let operands = if exception.is_some() { exception.as_slice() } else { &current.stack };
        let (locals, stack) = (self.map.locals(frame), self.map.stack(frame));
        budget.spend(1 + locals.len() + stack.len())?;
        problem.unless(operands.len() == stack.len())?;
        let mut check = |found: Slot, expected: Slot| match lattice.is_assignable(found, expected)? {
            true => Ok(()),
            false => Err(problem.with(found, expected)),
        };
        // Nearly always the types are the same, which one loop without branches finds out.
        let differs =
            current.locals.iter().zip(locals).fold(false, |differs, (found, expected)| differs | (found != expected));
        if differs || current.locals.len() < locals.len() {
            for (local, &expected) in locals.iter().enumerate() {
                check(current.locals.get(local).copied().unwrap_or(Slot::TOP), expected)?;
            }
        }
        operands.iter().zip(stack).try_for_each(|(&found, &expected)| check(found, expected))?;
        problem.unless(frame.this_uninitialized || !this_uninitialized)
    }

    /// A constructor can throw before or after it has initialized its object, so handlers must accept both.
    fn check_construction(&self, machine: &mut Machine<'_>, object: Slot) -> Result {
        let is_this = object == Slot::UNINITIALIZED_THIS;
        Problem::GuardedSuperConstructor.unless(!is_this || !self.handlers_can_return(machine)?)?;
        self.check_handlers(machine, is_this || machine.frame.this_uninitialized)
    }

    #[cold]
    fn handlers_can_return(&self, machine: &mut Machine<'_>) -> Result<bool> {
        machine.budget.spend(8 * machine.code.len())?;
        let mut unseen = vec![true; machine.code.len()];
        let mut pending: Vec<u32> = self.layout.active.iter().map(|catch| catch.target).collect();
        while let Some(bci) = pending.pop() {
            if !self.layout.is_instruction(bci) || !take(&mut unseen[bci as usize]) {
                continue;
            }
            match Instructions::new(machine.code).at(bci)? {
                (Instruction::Return(Kind::Void), _) => return Ok(true),
                (Instruction::Switch(switch), _) => pending.extend(switch.targets()),
                (other, next) => {
                    pending.extend(other.target().into_iter().chain(other.falls_through().then_some(next)))
                }
            }
        }
        Ok(false)
    }
}
