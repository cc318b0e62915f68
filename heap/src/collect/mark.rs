//! The full collection's inner loop: marks what is reachable, and the owners of its shapes.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::live::Live;
use super::work::{Cursor, Step, Task, Worker, for_each_wanted};
use crate::object::{Header, Memory, SLOT};
use crate::os::prefetch;
use crate::shape::{Kind, ShapeInfo, ShapeView};
use crate::{Owner, Ref, header};

/// Long arrays are scanned in slices of this many elements, which threads can share.
const SLICE: usize = 1024;
/// How many objects are on their way from memory while one is scanned.
const IN_FLIGHT: usize = 16;

/// Every offset in `tasks` is an object, which may be marked already.
pub(super) struct Marker<'a> {
    memory: Memory,
    shapes: ShapeView<'a>,
    live: Live<'a>,
    live_owners: &'a [AtomicBool],
    tasks: Vec<Task>,
    /// Objects whose weak fields are not null.
    pub holders: Vec<Ref>,
    /// Live owners whose roots are still to be marked.
    pub owners: Vec<Owner>,
}

impl<'a> Marker<'a> {
    /// # Safety
    /// The world is stopped while this exists, and only null and objects are passed to [`Marker::reach`].
    pub unsafe fn new(memory: Memory, shapes: ShapeView<'a>, live: Live<'a>, live_owners: &'a [AtomicBool]) -> Self {
        Marker { memory, shapes, live, live_owners, tasks: Vec::new(), holders: Vec::new(), owners: Vec::new() }
    }

    pub fn reach(&mut self, object: Ref) {
        if !object.is_null() {
            self.tasks.push(Task::at(object.offset()));
        }
    }

    #[inline(always)]
    pub fn reach_owner(&mut self, owner: Owner) {
        let live = &self.live_owners[owner.index()];
        if !live.load(Relaxed) && !live.swap(true, Relaxed) {
            self.owners.push(owner);
        }
    }

    #[inline(always)]
    unsafe fn mark<const SHARED: bool>(&mut self, object: Ref) {
        let (memory, live) = (self.memory, self.live);
        if live.is_marked(object) {
            return;
        }
        // SAFETY: the caller passes an object, and its shape names its slots. There is room for the 64 near ones.
        unsafe {
            let header = memory.header(object);
            let shape = self.shapes.of(header);
            live.mark::<SHARED>(object, shape.size_of(memory, object));
            if shape.owner != Owner::IMMORTAL {
                self.reach_owner(shape.owner);
            }
            let mut highest = object;
            let mut tasks = Cursor::new(&mut self.tasks, 64);
            for offset in shape.near_offsets() {
                let child = memory.load(object.offset() + offset);
                if !child.is_null() {
                    highest = highest.max(child);
                    tasks.push(Task::at(child.offset()));
                }
            }
            drop(tasks);
            live.note_reach(object, highest);
            match shape.kind {
                Kind::ReferenceArray => self.scan_array(object),
                Kind::Irregular => self.scan_irregular(object, header, shape),
                _ => {}
            }
        }
    }

    #[inline(never)]
    unsafe fn scan_irregular(&mut self, object: Ref, header: Header, shape: &ShapeInfo) {
        // SAFETY: the caller's object has this shape.
        let child = |offset: usize| unsafe { self.memory.load(object.offset() + offset) };
        let far = shape.irregular.iter().flat_map(|irregular| &irregular.far).map(|&offset| child(offset as usize));
        let referent = shape.weak().map(|(_, offset)| child(offset)).filter(|referent| !referent.is_null());
        for child in far.chain(referent.filter(|_| header.has(header::REPORTED))).filter(|child| !child.is_null()) {
            self.live.note_reach(object, child);
            self.tasks.push(Task::at(child.offset()));
        }
        if let Some(referent) = referent.filter(|_| !header.has(header::REPORTED)) {
            self.live.note_reach(object, referent);
            self.holders.push(object);
        }
    }

    #[inline(never)]
    unsafe fn scan_array(&mut self, array: Ref) {
        // SAFETY: the caller passes a reference array.
        unsafe {
            match self.memory.length(array) as usize {
                length @ ..=SLICE => self.scan_elements(array, 0..length),
                length => self.tasks.extend((0..length.div_ceil(SLICE)).rev().map(|index| Task::slice(array, index))),
            }
        }
    }

    #[inline(never)]
    unsafe fn scan_elements(&mut self, array: Ref, indices: Range<usize>) {
        let first = self.memory.at(array.offset() + header::ELEMENTS_OFFSET + indices.start * SLOT);
        // SAFETY: the callers' indices are in bounds, and marking writes no object.
        let children: &[Ref] = unsafe { std::slice::from_raw_parts(first.cast(), indices.len()) };
        let mut highest = array;
        for_each_wanted(
            children,
            |child| !child.is_null(),
            |_, child| {
                highest = highest.max(child);
                self.tasks.push(Task::at(child.offset()));
            },
        );
        self.live.note_reach(array, highest);
    }
}

impl Worker for Marker<'_> {
    fn tasks(&mut self) -> &mut Vec<Task> {
        &mut self.tasks
    }

    fn work<const SHARED: bool>(&mut self, mut budget: usize) {
        // Tasks wait their turn in a queue, while their objects are fetched.
        let mut queue = [Task::default(); IN_FLIGHT];
        let (mut head, mut tail) = (0, 0);
        while budget > 0 {
            while tail - head < IN_FLIGHT {
                let Some(task) = self.tasks.pop() else { break };
                prefetch(self.memory.at(task.hint()));
                self.live.prefetch(task.hint());
                queue[tail % IN_FLIGHT] = task;
                tail += 1;
            }
            if head == tail {
                return;
            }
            let task = queue[head % IN_FLIGHT];
            head += 1;
            budget -= 1;
            // SAFETY: see `Marker`. Slices are made for reference arrays, within their length.
            unsafe {
                match task.step() {
                    Step::At(offset) => self.mark::<SHARED>(Ref::at(offset)),
                    Step::Slice(array, index) => {
                        let end = (self.memory.length(array) as usize).min((index + 1) * SLICE);
                        self.scan_elements(array, index * SLICE..end);
                        budget = budget.saturating_sub(SLICE / 32);
                    }
                    Step::Deck(_) => unreachable!("marking ignores cards"),
                }
            }
        }
        self.tasks.extend((head..tail).rev().map(|index| queue[index % IN_FLIGHT]));
    }

    fn fork(&self) -> Self {
        // SAFETY: the same collection is going on.
        unsafe { Marker::new(self.memory, self.shapes, self.live, self.live_owners) }
    }

    fn join(&mut self, mut other: Self) {
        self.holders.append(&mut other.holders);
        self.owners.append(&mut other.owners);
    }
}
