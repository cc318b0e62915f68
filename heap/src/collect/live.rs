//! The live map: which words a full collection has marked, and then where each object is going.
//!
//! A block is one `u64` for 32 words of the heap, with a bit for each live word in its low half. While marking, an
//! object's bits may spill into the high half, which saves a branch. Planning folds those into the next block and
//! puts the block's destination there, so that finding an object's new place costs one cache line.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::Ref;
use crate::object::WORD;
use crate::os::{Table, Zeroable, prefetch};

const BLOCK_WORDS: usize = 32;
const BLOCK: usize = BLOCK_WORDS * WORD;
/// The objects that start in one chunk move together. Their bits end with it: the rest is its overhang.
pub(super) const CHUNK: usize = 64 << 10;
const CHUNK_BLOCKS: usize = CHUNK / BLOCK;
const _: () = assert!(BLOCK == crate::commit::BYTES_PER_ENTRY);
/// From this many bytes in use, the map gets huge pages and is given back after each collection.
const LARGE_HEAP: usize = 32 << 20;

struct ChunkInfo {
    /// One more than the highest chunk that its objects are in or refer to; 0 if it has no live object.
    reach: AtomicU32,
    /// The words by which its last object sticks out.
    overhang: AtomicU32,
}

// SAFETY: these are integers.
unsafe impl Zeroable for ChunkInfo {}

/// All zeroes between collections.
pub(super) struct LiveMap {
    blocks: Table<AtomicU64>,
    chunks: Table<ChunkInfo>,
}

/// A view of a [`LiveMap`] that fits in registers.
#[derive(Clone, Copy)]
pub(super) struct Live<'m> {
    blocks: &'m [AtomicU64],
    chunks: &'m [ChunkInfo],
}

impl LiveMap {
    pub fn new(blocks: Table<AtomicU64>) -> io::Result<LiveMap> {
        Ok(LiveMap { chunks: Table::new(blocks.len() / CHUNK_BLOCKS)?, blocks })
    }

    pub fn open(&self, heap_used: usize) -> Live<'_> {
        if heap_used >= LARGE_HEAP {
            self.blocks.prefer_huge_pages(0..self.blocks.len());
        }
        Live { blocks: &self.blocks, chunks: &self.chunks }
    }

    /// `marked` are all the chunks with live objects.
    pub fn clear(&mut self, heap_used: usize, marked: impl Iterator<Item = usize>) {
        // SAFETY: `self` is borrowed uniquely, and nothing else reads or writes the blocks.
        let is_released = heap_used >= LARGE_HEAP && unsafe { self.blocks.try_release() };
        for chunk in marked {
            self.chunks[chunk].reach.store(0, Relaxed);
            self.chunks[chunk].overhang.store(0, Relaxed);
            if !is_released {
                self.blocks[chunk * CHUNK_BLOCKS..][..CHUNK_BLOCKS].iter().for_each(|block| block.store(0, Relaxed));
            }
        }
    }
}

impl<'m> Live<'m> {
    #[inline(always)]
    fn locate(self, object: Ref) -> (&'m AtomicU64, usize) {
        let word = object.bits() as usize;
        (&self.blocks[word / BLOCK_WORDS], word % BLOCK_WORDS)
    }

    #[inline(always)]
    fn blocks_of(self, chunk: usize) -> &'m [AtomicU64] {
        &self.blocks[chunk * CHUNK_BLOCKS..][..CHUNK_BLOCKS]
    }

    #[inline(always)]
    pub fn prefetch(self, offset: usize) {
        prefetch(self.blocks.as_ptr().wrapping_add(offset / BLOCK));
    }

    #[inline(always)]
    pub fn is_marked(self, object: Ref) -> bool {
        let (block, bit) = self.locate(object);
        block.load(Relaxed) >> bit & 1 != 0
    }

    /// Two threads may both mark an object, and both scan it. That is rare and harmless, and cheaper than deciding.
    #[inline(always)]
    pub fn mark<const SHARED: bool>(self, object: Ref, size: usize) {
        if size > BLOCK {
            return self.mark_large(object, size);
        }
        let (block, bit) = self.locate(object);
        let bits = ((1 << (size / WORD)) - 1) << bit;
        if SHARED {
            block.fetch_or(bits, Relaxed);
        } else {
            block.store(block.load(Relaxed) | bits, Relaxed);
        }
    }

    #[inline(never)]
    fn mark_large(self, object: Ref, size: usize) {
        let (start, chunk) = (object.offset(), object.offset() / CHUNK);
        let end = (start + size).min((chunk + 1) * CHUNK);
        if end < start + size {
            self.chunks[chunk].overhang.store(((start + size - end) / WORD) as u32, Relaxed);
        }
        for offset in (start..end).step_by(BLOCK) {
            self.mark::<true>(Ref::at(offset), BLOCK.min(end - offset));
        }
    }

    /// Every marked object must be noted, with the highest of itself and its references.
    #[inline(always)]
    pub fn note_reach(self, object: Ref, highest: Ref) {
        let (cell, reach) = (&self.chunks[object.offset() / CHUNK].reach, (highest.offset() / CHUNK) as u32 + 1);
        if reach > cell.load(Relaxed) {
            cell.fetch_max(reach, Relaxed);
        }
    }

    /// An offset above the chunk's objects and all that they refer to, or 0 if it has none.
    pub fn reach(self, chunk: usize) -> usize {
        self.chunks[chunk].reach.load(Relaxed) as usize * CHUNK
    }

    /// Ends marking in a chunk. Returns the bytes of its objects.
    #[inline(always)]
    pub fn seal(self, chunk: usize) -> usize {
        let (mut spill, mut words) = (0, 0);
        for block in self.blocks_of(chunk) {
            let bits = block.load(Relaxed);
            let own = bits as u32 | spill;
            spill = (bits >> 32) as u32;
            words += own.count_ones();
            block.store(u64::from(own), Relaxed);
        }
        let overhang = &self.chunks[chunk].overhang;
        overhang.store(overhang.load(Relaxed) + spill.count_ones(), Relaxed);
        (words as usize + overhang.load(Relaxed) as usize) * WORD
    }

    /// Sends a sealed chunk's objects to the offset `target`.
    #[inline(always)]
    pub fn direct(self, chunk: usize, target: usize) {
        let mut target = (target / WORD) as u64;
        for block in self.blocks_of(chunk) {
            let bits = block.load(Relaxed);
            block.store(target << 32 | bits, Relaxed);
            target += u64::from(bits.count_ones());
        }
    }

    /// Where a marked object in a directed chunk is going.
    #[inline(always)]
    pub fn destination(self, object: Ref) -> Ref {
        let (block, bit) = self.locate(object);
        let entry = block.load(Relaxed);
        Ref::from_bits((entry >> 32) as u32 + (entry as u32 & ((1 << bit) - 1)).count_ones())
    }

    /// Calls `visit` with each unbroken run of a sealed chunk's objects, in order.
    #[inline(always)]
    pub fn for_each_run(self, chunk: usize, mut visit: impl FnMut(Range<usize>)) {
        let mut start = None;
        for (index, block) in self.blocks_of(chunk).iter().enumerate() {
            let bits = block.load(Relaxed) as u32;
            let mut edges = bits ^ (bits << 1 | u32::from(start.is_some()));
            while edges != 0 {
                let edge = chunk * CHUNK + index * BLOCK + edges.trailing_zeros() as usize * WORD;
                edges &= edges - 1;
                match start.take() {
                    Some(start) => visit(start..edge),
                    None => start = Some(edge),
                }
            }
        }
        if let Some(start) = start {
            visit(start..(chunk + 1) * CHUNK + self.chunks[chunk].overhang.load(Relaxed) as usize * WORD);
        }
    }
}
