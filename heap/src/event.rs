//! What the heap tells about itself.

use std::fmt;
use std::ops::{Index, IndexMut};
use std::time::{Duration, Instant};

use crate::ShapeId;
use crate::policy::AgeTable;

/// A part of the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Where new objects go.
    Eden,
    /// Where young objects wait after a minor collection.
    Survivor,
    /// The old generation.
    Old,
}

/// The sizes of one space, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpaceUsage {
    /// What objects and threads' allocation buffers take.
    pub used: usize,
    /// The space's present size.
    pub committed: usize,
    /// The size to which it may grow.
    pub max: usize,
}

/// The sizes of all spaces. One survivor space is kept empty, so only the other counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Eden.
    pub eden: SpaceUsage,
    /// The survivor space in use.
    pub survivor: SpaceUsage,
    /// The old generation.
    pub old: SpaceUsage,
}

impl Usage {
    /// The sum of the spaces.
    pub fn total(&self) -> SpaceUsage {
        let Usage { eden, survivor, old } = self;
        SpaceUsage {
            used: eden.used + survivor.used + old.used,
            committed: eden.committed + survivor.committed + old.committed,
            max: eden.max + survivor.max + old.max,
        }
    }
}

impl Index<Space> for Usage {
    type Output = SpaceUsage;

    fn index(&self, space: Space) -> &SpaceUsage {
        match space {
            Space::Eden => &self.eden,
            Space::Survivor => &self.survivor,
            Space::Old => &self.old,
        }
    }
}

/// Which collector ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collection {
    /// The young generation's survivors were copied.
    Minor,
    /// The whole heap was marked and compacted.
    Full,
}

/// Why a collection ran. It displays as HotSpot's logs spell it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// An object did not fit.
    AllocationFailure,
    /// The program asked.
    Explicit,
    /// The host's metadata reached its high-water mark.
    Metadata,
    /// The host's metadata reached its limit. Soft references are cleared too.
    MetadataExhausted,
    /// The host is about to write out the live objects.
    HeapDump,
    /// The last critical section ended, after it had held up a collection.
    Deferred,
    /// [`Config::stress_interval`](crate::Config::stress_interval) allocations have passed.
    Stress,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Cause::AllocationFailure => "Allocation Failure",
            Cause::Explicit => "System.gc()",
            Cause::Metadata => "Metadata GC Threshold",
            Cause::MetadataExhausted => "Metadata GC Clear Soft References",
            Cause::HeapDump => "Heap Dump Initiated GC",
            Cause::Deferred => "GCLocker Initiated GC",
            Cause::Stress => "GC Stress",
        })
    }
}

/// The roads into the old generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    /// The object reached the maximum tenuring threshold.
    Age,
    /// It reached a threshold that had been lowered because the survivor space was filling up.
    DynamicAge,
    /// It did not fit in the survivor space.
    SurvivorOverflow,
    /// It was larger than the pretenuring threshold, and started old.
    Pretenured,
    /// It started old because Eden could not hold it.
    NoRoomInEden,
    /// A full collection moved it.
    FullCollection,
}

impl Reason {
    /// Every reason.
    pub const ALL: [Reason; 6] = [
        Reason::Age,
        Reason::DynamicAge,
        Reason::SurvivorOverflow,
        Reason::Pretenured,
        Reason::NoRoomInEden,
        Reason::FullCollection,
    ];
}

/// Bytes that entered the old generation, indexed by [`Reason`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Promoted([usize; Reason::ALL.len()]);

impl Promoted {
    /// The bytes for all reasons together.
    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }
}

impl Index<Reason> for Promoted {
    type Output = usize;

    fn index(&self, reason: Reason) -> &usize {
        &self.0[reason as usize]
    }
}

impl IndexMut<Reason> for Promoted {
    fn index_mut(&mut self, reason: Reason) -> &mut usize {
        &mut self.0[reason as usize]
    }
}

/// The bytes of one shape that entered the old generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShapePromotion {
    /// The objects' shape.
    pub shape: ShapeId,
    /// Their bytes.
    pub bytes: Promoted,
}

/// The record of one collection.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// How many collections came before this one.
    pub id: u64,
    /// Which collector ran.
    pub kind: Collection,
    /// Why it ran.
    pub cause: Cause,
    /// When it began.
    pub start: Instant,
    /// How long it took.
    pub pause: Duration,
    /// The spaces before it.
    pub before: Usage,
    /// The spaces after it.
    pub after: Usage,
    /// What entered the old generation since the last event, by this collection or by allocation.
    pub promoted: Promoted,
    /// The same by shape, if [`Config::promotions_by_shape`](crate::Config::promotions_by_shape) is set.
    pub promoted_by_shape: Vec<ShapePromotion>,
    /// The bytes of each age that a minor collection left in the survivor space.
    pub ages: AgeTable,
    /// The age from which the next minor collection promotes.
    pub tenuring_threshold: u8,
    /// The survivors' size above which that threshold falls.
    pub desired_survivor_size: usize,
    /// Whether this minor collection ran out of room. If so, a full one follows at once.
    pub promotion_failed: bool,
    /// How many threads shared the work.
    pub threads: usize,
}
