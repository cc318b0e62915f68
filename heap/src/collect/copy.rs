//! The minor collection's inner loop: copies young objects depth first, to a survivor space or the old generation.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::work::{Cursor, Step, Task, Worker, for_each_wanted};
use crate::heap::Shared;
use crate::object::{Header, Memory, SLOT, WORD, array_size};
use crate::os::prefetch;
use crate::policy::AgeTable;
use crate::shape::{Kind, ShapeInfo, ShapeView};
use crate::space::Region;
use crate::{Ref, header};

/// Small objects are copied in blocks of this size, so each buffer keeps one spare at its end.
const BLOCK: usize = 32;
/// The largest object that is copied in blocks. It has at most 64 slots.
const SMALL: usize = 256;
/// The most tasks done between two checks that the stack has room.
const SPRINT: usize = 256;
/// Buffers grow with what has been copied, so that their unused ends stay a small part of it.
const MIN_BUFFER: usize = 16 * SMALL;
const MAX_BUFFER: usize = 32 << 10;
/// Long arrays are copied in slices of these many bytes, which threads can share.
const REFERENCE_SLICE: usize = 4 << 10;
const DATA_SLICE: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Survivor,
    Old,
}

/// Room that one worker has taken in a target, and what it has copied there.
#[derive(Default)]
struct Buffer {
    top: usize,
    /// One block before the real end.
    end: usize,
    /// By the age that the objects had before.
    copied: AgeTable,
}

/// The references that a minor collection moves: those into Eden and the survivor space in use.
#[derive(Clone, Copy)]
pub(super) struct Condemned {
    first: u32,
    count: u32,
}

impl Condemned {
    #[inline(always)]
    pub fn contains(self, object: Ref) -> bool {
        object.bits().wrapping_sub(self.first) < self.count
    }
}

/// Every offset in `tasks` is a slot of a live object or a marked card's; every slice's array has been forwarded.
pub(super) struct Copier<'h> {
    heap: &'h Shared,
    memory: Memory,
    shapes: ShapeView<'h>,
    young_start: usize,
    pub condemned: Condemned,
    /// The tenuring threshold, or 0 once the survivor space is full.
    promote_from: u8,
    pub tasks: Vec<Task>,
    buffers: [Buffer; 2],
    /// Copies whose weak fields refer to condemned objects.
    pub holders: Vec<Ref>,
    /// Objects that found no room and were forwarded to themselves, with their headers as they were.
    pub stranded: Vec<(Ref, Header)>,
}

impl<'h> Copier<'h> {
    /// # Safety
    /// The world is stopped while this exists, and the other survivor space is empty.
    pub unsafe fn new(heap: &'h Shared, threshold: u8) -> Copier<'h> {
        let (eden, from) = (&heap.spaces.eden, heap.spaces.from());
        let [first, end] = [eden.start.min(from.start), eden.limit.max(from.limit)].map(|at| Ref::at(at).bits());
        Copier {
            heap,
            memory: heap.spaces.memory,
            shapes: heap.shapes.view(),
            young_start: heap.spaces.young_start(),
            condemned: Condemned { first, count: end - first },
            promote_from: threshold,
            tasks: Vec::new(),
            buffers: Default::default(),
            holders: Vec::new(),
            stranded: Vec::new(),
        }
    }

    /// Gives back unused room. Returns the bytes kept young and the bytes promoted, by the age they had before.
    pub fn retire(&mut self) -> [AgeTable; 2] {
        [Target::Survivor, Target::Old].map(|target| {
            self.drop_buffer(target);
            self.buffers[target as usize].copied
        })
    }

    /// Does up to `SPRINT` tasks of the common kind: slots whose objects are small and fit in a buffer. It calls
    /// nothing, so that its state stays in registers, and returns the first task that it cannot do.
    ///
    /// # Safety
    /// Without `SHARED`, no other worker is running.
    #[inline(never)]
    unsafe fn sprint<const SHARED: bool>(&mut self, budget: &mut usize) -> Option<Task> {
        let Copier { heap, memory, shapes, condemned, young_start, promote_from, .. } = *self;
        let steps = SPRINT.min(*budget);
        let (mut left, mut unusual) = (steps, None);
        let mut tasks = Cursor::new(&mut self.tasks, steps * SMALL / SLOT);
        // SAFETY: see `Copier`. An object stays whole, as forwarding changes only its header. The copy's room is this
        // worker's, and has a block to spare; the heap is mapped for more than a block past any object. A small
        // object pushes no more tasks than have been made room for.
        unsafe {
            while left > 0 {
                let Some(task) = tasks.pop() else { break };
                left -= 1;
                unusual = Some(task);
                let Step::At(slot) = task.step() else { break };
                let object = memory.load(slot);
                if !condemned.contains(object) {
                    break;
                }
                let header = memory.header(object);
                let copy = 'copy: {
                    if let Some(copy) = header.forwardee() {
                        break 'copy Some(copy);
                    }
                    let shape = shapes.of(header);
                    let size = match shape.kind {
                        Kind::Plain => shape.size as usize,
                        Kind::DataArray => array_size(shape.size as usize, memory.length(object)),
                        _ => break 'copy None,
                    };
                    let [survivor, old] = &mut self.buffers;
                    let (buffer, new) =
                        if header.age() < promote_from { (survivor, header.aged()) } else { (old, header) };
                    let (from, to) = (object.offset(), buffer.top);
                    if size > SMALL || to + size > buffer.end {
                        break 'copy None;
                    }
                    if let Err(rival) = forward::<SHARED>(memory, object, header, Ref::at(to)) {
                        break 'copy Some(rival);
                    }
                    buffer.top = to + size;
                    buffer.copied[usize::from(header.age())] += size;
                    memory.word(to).store(new.0, Relaxed);
                    copy_blocks(memory.at(from + header::SIZE), memory.at(to + header::SIZE), size - header::SIZE);
                    for offset in shape.near_offsets() {
                        let child = memory.load(from + offset);
                        if condemned.contains(child) {
                            prefetch(memory.at(child.offset()));
                            tasks.push(Task::at(to + offset));
                        }
                    }
                    Some(Ref::at(to))
                };
                let Some(copy) = copy else { break };
                memory.store(slot, copy);
                if slot < young_start && copy.offset() >= young_start {
                    heap.cards.mark_inline(slot);
                }
                unusual = None;
            }
        }
        *budget -= steps - left;
        unusual
    }

    /// Moves a condemned object, unless that has been done, and queues its references. Returns where it is now.
    ///
    /// # Safety
    /// `object` is a condemned object.
    pub unsafe fn evacuate(&mut self, object: Ref) -> Ref {
        let memory = self.memory;
        // SAFETY: an object stays whole, as forwarding changes only its header.
        let header = unsafe { memory.header(object) };
        if let Some(copy) = header.forwardee() {
            return copy;
        }
        let shape = self.shapes.of(header);
        // SAFETY: as above.
        let size = unsafe { shape.size_of(memory, object) };
        let young = (header.age() < self.promote_from).then(|| self.take(Target::Survivor, size)).flatten();
        let room =
            young.map(|at| (Target::Survivor, at)).or_else(|| Some((Target::Old, self.take(Target::Old, size)?)));
        let copy = room.map_or(object, |(_, at)| Ref::at(at));
        let slice = slice_size(shape);
        // An array's elements follow later if they are many.
        let sliced = shape.is_array() && size > slice;
        // SAFETY: as above, and the copy's room is this worker's.
        unsafe {
            if let Err(rival) = forward::<true>(memory, object, header, copy) {
                if let Some((target, at)) = room {
                    self.region(target).give_back(memory, at..at + size);
                }
                return rival;
            }
            if let Some((target, at)) = room {
                self.buffers[target as usize].copied[usize::from(header.age())] += size;
                self.copy(object, copy, header::SIZE..if sliced { header::ELEMENTS_OFFSET } else { size });
                memory.set_header(Ref::at(at), if target == Target::Old { header } else { header.aged() });
            } else {
                self.stranded.push((object, header));
            }
            if sliced {
                let slices = (size - header::ELEMENTS_OFFSET).div_ceil(slice);
                self.tasks.extend((0..slices).rev().map(|index| Task::slice(object, index)));
            } else if shape.kind == Kind::ReferenceArray {
                self.queue_run(copy.offset() + header::ELEMENTS_OFFSET..copy.offset() + size);
            } else {
                self.queue_fields(copy, header, shape);
            }
        }
        copy
    }

    unsafe fn copy(&self, from: Ref, to: Ref, part: Range<usize>) {
        let [source, target] = [from, to].map(|object| self.memory.at(object.offset() + part.start));
        // SAFETY: the callers pass a part of an object, and its copy, which is elsewhere.
        unsafe { target.copy_from_nonoverlapping(source, part.len()) };
    }

    unsafe fn queue_fields(&mut self, copy: Ref, header: Header, shape: &ShapeInfo) {
        let (start, memory, condemned) = (copy.offset(), self.memory, self.condemned);
        let far = shape.irregular.iter().flat_map(|irregular| &irregular.far).map(|&offset| offset as usize);
        let slots = shape.near_offsets().chain(far).map(|offset| start + offset);
        // SAFETY: the caller's object has this shape.
        self.tasks.extend(slots.filter(|&slot| condemned.contains(unsafe { memory.load(slot) })).map(Task::at));
        match shape.weak() {
            Some((_, offset)) if header.has(header::REPORTED) => self.tasks.push(Task::at(start + offset)),
            // SAFETY: as above.
            Some((_, offset)) if self.condemned.contains(unsafe { self.memory.load(start + offset) }) => {
                self.holders.push(copy);
            }
            _ => {}
        }
    }

    /// Queues the slots of a reference array that this worker owns. Padding is zero, so it may be included.
    #[inline(never)]
    unsafe fn queue_run(&mut self, slots: Range<usize>) {
        let (memory, condemned) = (self.memory, self.condemned);
        // SAFETY: nothing else writes these slots before they are queued.
        let children = unsafe { std::slice::from_raw_parts(memory.at(slots.start).cast(), slots.len() / SLOT) };
        for_each_wanted(
            children,
            |child| condemned.contains(child),
            |index, child| {
                prefetch(memory.at(child.offset()));
                self.tasks.push(Task::at(slots.start + index * SLOT));
            },
        );
    }

    /// Returns the work done, in small objects.
    #[inline(never)]
    unsafe fn copy_slice(&mut self, array: Ref, index: usize) -> usize {
        // SAFETY: the task was made for this forwarded array, and each slice is queued once.
        unsafe {
            let header = self.memory.header(array);
            let (shape, copy) = (self.shapes.of(header), header.forwardee().unwrap_or(array));
            let start = header::ELEMENTS_OFFSET + index * slice_size(shape);
            let end = shape.size_of(self.memory, array).min(start + slice_size(shape));
            if copy != array {
                self.copy(array, copy, start..end);
            }
            if shape.kind == Kind::ReferenceArray {
                self.queue_run(copy.offset() + start..copy.offset() + end);
            }
            (end - start) / 64
        }
    }

    #[inline(never)]
    fn queue_deck(&mut self, deck: usize) {
        let (memory, first) = (self.memory, self.tasks.len());
        self.heap.cards.take(deck, |slot| {
            prefetch(memory.at(slot));
            self.tasks.push(Task::at(slot));
        });
        self.tasks[first..].reverse();
        for task in self.tasks[first..].iter().rev() {
            // SAFETY: marked slots are references in the old generation.
            prefetch(memory.at(unsafe { memory.load(task.hint()) }.offset()));
        }
    }

    fn region(&self, target: Target) -> &'h Region {
        match target {
            Target::Survivor => self.heap.spaces.to(),
            Target::Old => &self.heap.spaces.old,
        }
    }

    fn take(&mut self, target: Target, size: usize) -> Option<usize> {
        let region = self.region(target);
        // The old generation grows rather than fail.
        let ceiling = if target == Target::Old { region.limit } else { region.end() };
        let buffer = &self.buffers[target as usize];
        if buffer.top + size > buffer.end {
            let wanted = (buffer.copied.iter().sum::<usize>() / 8).clamp(MIN_BUFFER, MAX_BUFFER) / WORD * WORD;
            if size > wanted / 16 {
                return region.take(size, size, ceiling).map(|room| room.start);
            }
            self.drop_buffer(target);
            let Some(room) = region.take(size + BLOCK, wanted, ceiling) else {
                if target == Target::Survivor {
                    self.promote_from = 0;
                }
                return None;
            };
            let buffer = &mut self.buffers[target as usize];
            (buffer.top, buffer.end) = (room.start, room.end - BLOCK);
        }
        let buffer = &mut self.buffers[target as usize];
        buffer.top += size;
        Some(buffer.top - size)
    }

    fn drop_buffer(&mut self, target: Target) {
        let region = self.region(target);
        let buffer = &mut self.buffers[target as usize];
        if buffer.end != 0 {
            // SAFETY: the buffer was taken from this region, and is unused from `top` on.
            unsafe { region.give_back(self.memory, buffer.top..buffer.end + BLOCK) };
            (buffer.top, buffer.end) = (0, 0);
        }
    }
}

impl Worker for Copier<'_> {
    fn tasks(&mut self) -> &mut Vec<Task> {
        &mut self.tasks
    }

    fn work<const SHARED: bool>(&mut self, mut budget: usize) {
        let (memory, condemned, young_start) = (self.memory, self.condemned, self.young_start);
        while budget > 0 {
            // SAFETY: `drain` sets `SHARED` when it starts other workers.
            let task = match unsafe { self.sprint::<SHARED>(&mut budget) } {
                Some(task) => task,
                None if self.tasks.is_empty() => return,
                None => continue,
            };
            match task.step() {
                // SAFETY: see `Copier`. A slot holds null or an object.
                Step::At(slot) => unsafe {
                    let mut object = memory.load(slot);
                    if condemned.contains(object) {
                        object = self.evacuate(object);
                        memory.store(slot, object);
                    }
                    if slot < young_start && object.offset() >= young_start {
                        self.heap.cards.mark(slot);
                    }
                },
                Step::Deck(deck) => self.queue_deck(deck),
                // SAFETY: see `Copier`.
                Step::Slice(array, index) => budget = budget.saturating_sub(unsafe { self.copy_slice(array, index) }),
            }
        }
    }

    fn fork(&self) -> Self {
        // SAFETY: the same collection is going on.
        unsafe { Copier::new(self.heap, self.promote_from) }
    }

    fn join(&mut self, mut other: Self) {
        for (buffer, copied) in self.buffers.iter_mut().zip(other.retire()) {
            buffer.copied.iter_mut().zip(copied).for_each(|(sum, bytes)| *sum += bytes);
        }
        self.holders.append(&mut other.holders);
        self.stranded.append(&mut other.stranded);
    }
}

/// Copies whole blocks: at least one, and enough to cover `size`.
#[inline(always)]
unsafe fn copy_blocks(source: *const u8, target: *mut u8, size: usize) {
    // SAFETY: the caller has a block to spare on both sides.
    let copy = |at: usize| unsafe { target.add(at).copy_from_nonoverlapping(source.add(at), BLOCK) };
    copy(0);
    let mut done = BLOCK;
    while done < size {
        copy(done);
        done += BLOCK;
    }
}

fn slice_size(shape: &ShapeInfo) -> usize {
    if shape.kind == Kind::ReferenceArray { REFERENCE_SLICE } else { DATA_SLICE }
}

/// Claims `object`, or says where a rival has put it. Workers never read each other's copies, so no order is needed.
#[inline(always)]
unsafe fn forward<const SHARED: bool>(memory: Memory, object: Ref, header: Header, copy: Ref) -> Result<(), Ref> {
    // SAFETY: the callers pass an object.
    let word = unsafe { memory.word(object.offset()) };
    if !SHARED {
        word.store(header.forwarded_to(copy).0, Relaxed);
        return Ok(());
    }
    match word.compare_exchange(header.0, header.forwarded_to(copy).0, Relaxed, Relaxed) {
        Ok(_) => Ok(()),
        Err(rival) => Err(Header(rival).forwardee().unwrap_or(object)),
    }
}
