//! Tracing without recursion: a stack of tasks for each thread, shared out when another runs dry.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};

use super::crew::{Crew, spin_until};
use crate::Ref;
use crate::shape::Bits;

/// The work, in small objects, that a thread does alone: in a collection that is expected to be large, and in others.
/// Waking a helper costs about as much as the first, and pays off from about the second.
const HEAD_START: usize = 2048;
const SOLO_BUDGET: usize = 32768;
/// The work between two looks at whether another thread is idle.
const SHARED_BUDGET: usize = 256;

/// A piece of tracing, in one word.
#[derive(Clone, Copy, Default)]
pub(super) struct Task(u64);

pub(super) enum Step {
    /// A slot or an object, by its offset.
    At(usize),
    /// A deck of the card table.
    Deck(usize),
    /// A numbered part of a long array.
    Slice(Ref, usize),
}

impl Task {
    #[inline(always)]
    pub fn at(offset: usize) -> Task {
        Task(offset as u64)
    }

    pub fn deck(deck: usize) -> Task {
        Task((deck as u64) << 2 | 1)
    }

    pub fn slice(array: Ref, index: usize) -> Task {
        Task(u64::from(array.bits()) << 32 | (index as u64) << 2 | 2)
    }

    /// The offset of a [`Step::At`]; anything for the others.
    #[inline(always)]
    pub fn hint(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub fn step(self) -> Step {
        match self.0 & 3 {
            0 => Step::At(self.0 as usize),
            1 => Step::Deck(self.0 as usize >> 2),
            _ => Step::Slice(Ref::from_bits((self.0 >> 32) as u32), self.0 as u32 as usize >> 2),
        }
    }
}

/// Calls `visit` with the index and value of each wanted element, last first. Elements are tested in groups, which
/// the compiler turns into vector code, and so sparse arrays cost little and dense ones mispredict little.
#[inline(always)]
pub(super) fn for_each_wanted(elements: &[Ref], wanted: impl Fn(Ref) -> bool, mut visit: impl FnMut(usize, Ref)) {
    const GROUP: usize = 32;
    let mut scan = |first: usize, group: &[Ref]| {
        let found = group.iter().fold(0, |found, &element| found << 1 | u64::from(wanted(element)));
        Bits(found).map(|bit| group.len() - 1 - bit).for_each(|index| visit(first + index, group[index]));
    };
    let (groups, rest) = elements.as_chunks::<GROUP>();
    scan(groups.len() * GROUP, rest);
    for (number, group) in groups.iter().enumerate().rev() {
        if group.iter().fold(0, |any, &element| any | u32::from(wanted(element))) != 0 {
            scan(number * GROUP, group);
        }
    }
}

/// The top of a stack of tasks, held where a tight loop can keep it in a register.
pub(super) struct Cursor<'a> {
    tasks: &'a mut Vec<Task>,
    bottom: *mut Task,
    top: *mut Task,
}

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn new(tasks: &'a mut Vec<Task>, room: usize) -> Cursor<'a> {
        tasks.reserve(room);
        let bottom = tasks.as_mut_ptr();
        Cursor { bottom, top: bottom.wrapping_add(tasks.len()), tasks }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Task> {
        (self.top != self.bottom).then(|| {
            self.top = self.top.wrapping_sub(1);
            // SAFETY: all below the old top has been written.
            unsafe { self.top.read() }
        })
    }

    /// # Safety
    /// The stack has grown by less than the room that was asked for.
    #[inline(always)]
    pub unsafe fn push(&mut self, task: Task) {
        // SAFETY: there is room at `top`.
        unsafe { self.top.write(task) };
        self.top = self.top.wrapping_add(1);
    }
}

impl Drop for Cursor<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `top` is within the vector's room, and all below it has been written.
        unsafe { self.tasks.set_len(self.top.offset_from_unsigned(self.bottom)) };
    }
}

/// One thread's part in a trace.
pub(super) trait Worker: Send + Sync + Sized {
    fn tasks(&mut self) -> &mut Vec<Task>;

    /// Does about `budget` small objects' worth of tasks. With `SHARED`, other workers are running too.
    fn work<const SHARED: bool>(&mut self, budget: usize);

    /// An idle worker for the same trace.
    fn fork(&self) -> Self;

    /// Takes over what a finished worker has found.
    fn join(&mut self, other: Self);
}

/// Works until no task is left: alone at first, and with helpers if that takes long.
pub(super) fn drain<W: Worker>(lead: &mut W, crew: &mut Crew) {
    let alone = if crew.expects_much { HEAD_START } else { SOLO_BUDGET };
    loop {
        lead.work::<false>(if crew.is_eager { 1 } else { alone });
        match lead.tasks().len() {
            0 => return,
            2.. if crew.has_helpers() => break,
            _ => {}
        }
    }
    let pool = Pool { state: Mutex::new(State { packets: Vec::new(), busy: 1 }), mood: AtomicU8::new(FED) };
    pool.share(lead.tasks());
    let (template, finished) = (lead.fork(), Mutex::new(Vec::new()));
    let help = || {
        let mut worker = template.fork();
        pool.state.lock().busy += 1;
        pool.take_part(&mut worker);
        finished.lock().push(worker);
    };
    crew.run(|| pool.take_part(lead), &help);
    for worker in finished.into_inner() {
        lead.join(worker);
    }
}

const FED: u8 = 0;
const HUNGRY: u8 = 1;
const DONE: u8 = 2;

#[repr(align(64))]
struct Pool {
    state: Mutex<State>,
    /// Changes under the lock, and is read without it.
    mood: AtomicU8,
}

struct State {
    packets: Vec<Vec<Task>>,
    busy: usize,
}

impl Pool {
    fn take_part(&self, worker: &mut impl Worker) {
        loop {
            while !worker.tasks().is_empty() {
                if self.mood.load(Relaxed) == HUNGRY && worker.tasks().len() > 1 {
                    self.share(worker.tasks());
                }
                worker.work::<true>(SHARED_BUDGET);
            }
            match self.await_packet() {
                Some(packet) => worker.tasks().extend(packet),
                None => return,
            }
        }
    }

    /// Gives away every other task, since those low in a stack tend to be far larger than those on top.
    fn share(&self, tasks: &mut Vec<Task>) {
        let mut give = false;
        let packet = tasks.extract_if(.., |_| {
            give = !give;
            give
        });
        let packet = packet.collect();
        let mut state = self.state.lock();
        state.packets.push(packet);
        self.mood.store(FED, Relaxed);
    }

    fn await_packet(&self) -> Option<Vec<Task>> {
        let mut state = self.state.lock();
        state.busy -= 1;
        loop {
            if let Some(packet) = state.packets.pop() {
                state.busy += 1;
                return Some(packet);
            }
            if state.busy == 0 {
                self.mood.store(DONE, Relaxed);
                return None;
            }
            self.mood.store(HUNGRY, Relaxed);
            MutexGuard::unlocked(&mut state, || spin_until(|| self.mood.load(Relaxed) != HUNGRY));
        }
    }
}
