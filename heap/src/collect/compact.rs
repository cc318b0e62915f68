//! Slides marked objects towards the old generation's start, fixing their references in the same pass.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::crew::{Crew, spin_until};
use super::live::{CHUNK, Live};
use crate::Ref;
use crate::heap::Shared;
use crate::os::with_bit_instructions;

/// Fewer chunks than this are done before a helper could wake.
const SHARED_CHUNKS: usize = 16;

/// For each of [`Spaces::all`](crate::space::Spaces::all), where its objects may go, best first. Nothing moves up.
const TARGETS: [&[usize]; 4] = [&[0], &[0, 1], &[0, 2], &[0, 2, 1, 3]];

/// The objects that start in one chunk.
struct Move {
    chunk: usize,
    target: Range<usize>,
    done: AtomicBool,
}

/// Where everything goes.
pub(super) struct Plan<'a> {
    heap: &'a Shared,
    live: Live<'a>,
    /// In address order.
    moves: Vec<Move>,
    /// Objects below this offset stay where they are.
    settled: usize,
    /// Where each space's objects will end.
    pub tops: [usize; 4],
}

impl<'a> Plan<'a> {
    /// # Safety
    /// The world is stopped while this exists, and `live` has exactly the reachable objects marked.
    pub unsafe fn new(heap: &'a Shared, live: Live<'a>) -> Plan<'a> {
        let regions = heap.spaces.all();
        let mut plan =
            Plan { heap, live, moves: Vec::new(), settled: regions[0].start, tops: regions.map(|it| it.start) };
        let old_ceiling = regions[0].commit_as_much_as(regions[0].top() + heap.spaces.young_used());
        let ceiling = |index: usize| if index == 0 { old_ceiling } else { regions[index].end() };
        with_bit_instructions(
            #[inline(always)]
            || {
                for (region, targets) in regions.into_iter().zip(TARGETS) {
                    for chunk in (region.start / CHUNK..region.top().div_ceil(CHUNK)).filter(|&it| live.reach(it) != 0)
                    {
                        let size = live.seal(chunk);
                        let fits = |&&index: &&usize| plan.tops[index] + size <= ceiling(index);
                        let &index = targets.iter().find(fits).expect("objects fit in the space that they are in");
                        plan.add(chunk, index, size);
                    }
                }
            },
        );
        plan
    }

    #[inline(always)]
    fn add(&mut self, chunk: usize, region: usize, size: usize) {
        let target = self.tops[region]..self.tops[region] + size;
        self.tops[region] = target.end;
        self.live.direct(chunk, target.start);
        if region == 0 && target.start == self.settled {
            self.live.for_each_run(chunk, |run| {
                self.settled = if run.start == self.settled { run.end } else { self.settled }
            });
        }
        self.moves.push(Move { chunk, target, done: AtomicBool::new(false) });
    }

    /// Where a live object is going. Null stays null.
    #[inline(always)]
    pub fn destination(&self, object: Ref) -> Ref {
        debug_assert!(object.is_null() || self.live.is_marked(object), "{object:?} is reachable but not marked");
        if object.offset() < self.settled { object } else { self.live.destination(object) }
    }

    pub fn chunks(&self) -> Vec<usize> {
        self.moves.iter().map(|job| job.chunk).collect()
    }

    /// Calls `visit` with each run of young objects that are going to be old.
    pub fn for_each_promoted_run(&self, mut visit: impl FnMut(Range<usize>)) {
        let young = self.heap.spaces.young_start();
        for job in self.moves.iter().filter(|job| job.chunk * CHUNK >= young && job.target.start < young) {
            self.live.for_each_run(job.chunk, &mut visit);
        }
    }

    /// Moves everything, and rebuilds the card table.
    pub fn execute(&self, crew: &mut Crew) {
        self.heap.cards.clear();
        let next = AtomicUsize::new(0);
        let work = || {
            with_bit_instructions(
                #[inline(always)]
                || loop {
                    let index = next.fetch_add(1, Relaxed);
                    let Some(job) = self.moves.get(index) else { return };
                    self.perform(job, &self.moves[..index]);
                },
            );
        };
        if (self.moves.len() >= SHARED_CHUNKS || crew.is_eager) && crew.has_helpers() {
            crew.run(work, &work)
        } else {
            work()
        }
    }

    #[inline(always)]
    fn perform(&self, job: &Move, earlier: &[Move]) {
        let memory = self.heap.spaces.memory;
        if job.target.end > self.settled || self.live.reach(job.chunk) > self.settled {
            // Fixing references is the larger part, and needs no other chunk's room.
            self.live.for_each_run(
                job.chunk,
                #[inline(always)]
                |run| self.fix_references(run),
            );
            // Of the two last chunks that start at or below the target, either may have objects in it.
            let first = earlier.partition_point(|other| other.chunk * CHUNK <= job.target.start).saturating_sub(2);
            for other in earlier[first..].iter().take_while(|other| other.chunk * CHUNK < job.target.end) {
                spin_until(|| other.done.load(Acquire));
            }
            let mut target = job.target.start;
            self.live.for_each_run(job.chunk, |run| {
                if target != run.start {
                    // SAFETY: the target is at or below the run, and all that was there has left.
                    unsafe { memory.at(target).copy_from(memory.at(run.start), run.len()) };
                }
                target += run.len();
            });
        }
        job.done.store(true, Release);
    }

    #[inline(always)]
    fn fix_references(&self, run: Range<usize>) {
        let (memory, shapes, live) = (self.heap.spaces.memory, self.heap.shapes.view(), self.live);
        let (settled, young) = (self.settled, self.heap.spaces.young_start());
        let mut offset = run.start;
        while offset < run.end {
            let object = Ref::at(offset);
            // SAFETY: a run consists of whole, live objects that have not moved yet, and is this thread's.
            unsafe {
                let shape = shapes.of(memory.header(object));
                offset += shape.size_of(memory, object);
                shape.for_each_slot(
                    memory,
                    object,
                    #[inline(always)]
                    |slot| {
                        let child = memory.load(slot);
                        if child.offset() >= settled {
                            debug_assert!(live.is_marked(child), "live {object:?} refers to unmarked {child:?}");
                            let moved = live.destination(child);
                            debug_assert!(moved <= child, "{child:?} would move up, to {moved:?}");
                            memory.store(slot, moved);
                            if moved.offset() >= young {
                                self.remember(object, slot);
                            }
                        }
                    },
                );
            }
        }
    }

    /// Objects stay young only if the old generation is full.
    #[cold]
    fn remember(&self, object: Ref, slot: usize) {
        let moved = self.destination(object);
        if !self.heap.spaces.is_young(moved) {
            self.heap.cards.mark(moved.offset() + (slot - object.offset()));
        }
    }
}
