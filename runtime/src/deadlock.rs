//! Who holds which lock and who waits for it, as thread dumps tell. Ask while the world is stopped.

use classfile::{Code, Instruction};
use foldhash::HashMap;
use heap::Ref;

use crate::{Env, Frame, Obj, Status};

/// A monitor that a thread has locked.
#[derive(Clone, Copy, Debug)]
pub struct HeldLock<'a> {
    /// The locked object.
    pub object: Obj<'a>,
    /// The position in [`Env::all_frames`] of the frame that locked it; none if C code did.
    pub frame: Option<usize>,
}

/// What a thread is waiting for.
#[derive(Clone, Copy, Debug)]
pub struct Waiting<'a> {
    /// The monitor, or the blocker of a parked thread.
    pub object: Obj<'a>,
    /// The thread's status.
    pub status: Status,
    /// The position in the list of threads of the one that holds the object.
    pub owner: Option<usize>,
}

impl Env {
    /// The monitors that the stopped thread `other` has locked, innermost first, once for each time. One that it
    /// has given up in `Object.wait` is among them.
    pub fn locks_of(&self, other: &Env) -> Vec<HeldLock<'_>> {
        self.assert_same_vm(other);
        // SAFETY: the lock stack is a root.
        let locks = other.thread.locks().into_iter().filter_map(|held| unsafe { self.local(held.object) });
        place_locks(other.all_frames(), locks.collect())
    }

    /// What each of the stopped `threads` is waiting for.
    pub fn waits_of(&self, threads: &[&Env]) -> Vec<Option<Waiting<'_>>> {
        let (mut holders, mut positions) = (HashMap::<Ref, usize>::default(), HashMap::<Ref, usize>::default());
        for (position, thread) in threads.iter().enumerate() {
            self.assert_same_vm(thread);
            let held = thread.thread.locks().into_iter().filter(|held| held.object != thread.awaited_monitor());
            holders.extend(held.map(|held| (held.object, position)));
            positions.insert(thread.handle().object_ref(), position);
        }
        let waiting = |thread: &&Env| {
            let (status, monitor) = (thread.handle().status(), thread.awaited_monitor());
            let (object, owner) = match status {
                Status::Parked { .. } => {
                    let (blocker, owner) = self.vm().library().parked_for(self, thread.handle().object(self)?)?;
                    (blocker, owner.and_then(|owner| positions.get(&self.raw(owner))))
                }
                // SAFETY: the monitor comes from a live handle.
                _ => (unsafe { self.local(monitor) }?, holders.get(&monitor)),
            };
            Some(Waiting { object, status, owner: owner.copied() })
        };
        threads.iter().map(waiting).collect()
    }
}

/// Finds which of `frames`, innermost first, took each of `locks`, oldest first. The result is innermost first.
pub fn place_locks<'a, 'f>(frames: impl Iterator<Item = Frame<'f>>, locks: Vec<Obj<'a>>) -> Vec<HeldLock<'a>> {
    let frames: Vec<_> = if locks.is_empty() { Vec::new() } else { frames.enumerate().collect() };
    let mut lockers = frames.into_iter().rev().flat_map(|(at, frame)| std::iter::repeat_n(at, locks_taken(frame)));
    let mut held: Vec<_> = locks.into_iter().map(|object| HeldLock { object, frame: lockers.next() }).collect();
    held.reverse();
    held
}

/// The cycles in [`Env::waits_of`], each as positions of threads that wait for the next.
pub fn deadlocks(waits: &[Option<Waiting<'_>>], monitors_only: bool) -> Vec<Vec<usize>> {
    let next = |thread: usize| {
        let waiting = waits[thread]?;
        let counts =
            waiting.status == Status::Blocked || !monitors_only && matches!(waiting.status, Status::Parked { .. });
        waiting.owner.filter(|_| counts)
    };
    let mut seen = vec![false; waits.len()];
    let cycle_from = |start| {
        let (mut path, mut at) = (Vec::new(), Some(start));
        while let Some(thread) = at.filter(|&thread| !std::mem::replace(&mut seen[thread], true)) {
            path.push(thread);
            at = next(thread);
        }
        let entry = path.iter().position(|&thread| Some(thread) == at)?;
        Some(path.split_off(entry))
    };
    (0..waits.len()).filter_map(cycle_from).collect()
}

/// Locks record no frame, so this works out from the bytecode how many a frame has taken.
fn locks_taken(frame: Frame<'_>) -> usize {
    let entered = frame.method.info().code().ok().flatten().and_then(|code| monitor_depth(&code, frame.bci.into()));
    usize::from(frame.method.is_synchronized()) + entered.unwrap_or(0)
}

/// How many `monitorenter`s are open when the instruction at `target` starts, on the first path that reaches it.
fn monitor_depth(code: &Code<'_>, target: u32) -> Option<usize> {
    code.instructions().flatten().find(|(_, instruction)| matches!(instruction, Instruction::MonitorEnter))?;
    let mut seen = vec![false; code.bytes().len()];
    let mut work = vec![(0, 0_usize)];
    while let Some((bci, depth)) = work.pop() {
        if bci == target {
            return Some(depth);
        }
        if std::mem::replace(seen.get_mut(bci as usize)?, true) {
            continue;
        }
        // An exception goes no further than the first handler that takes any.
        for handler in code.handlers().iter().filter(|it| (it.start.into()..it.end.into()).contains(&bci)) {
            work.push((handler.handler.into(), depth));
            if handler.catch_type.is_none() {
                break;
            }
        }
        let (instruction, following) = code.instruction_at(bci).ok()?;
        let depth = match instruction {
            Instruction::MonitorEnter => depth + 1,
            Instruction::MonitorExit => depth.saturating_sub(1),
            _ => depth,
        };
        if let Instruction::Switch(switch) = instruction {
            work.extend(switch.targets().map(|bci| (bci, depth)));
        }
        work.extend(
            instruction
                .target()
                .into_iter()
                .chain(instruction.falls_through().then_some(following))
                .map(|bci| (bci, depth)),
        );
    }
    None
}
