//! The code cache: the memory that machine code runs in.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use heap::os::Reservation;
use interp::compiler::abi::Stub;

use crate::code_memory::CodeMemory;
use crate::lower::{Assembly, Symbol};

/// Each piece of code starts at a multiple of this.
const GRANULE: usize = 64;
/// The size of the jump to a stub that is too far away to be called.
const VENEER: usize = 16;
/// Every call inside the cache must reach with 32 bits.
pub const MAX_SIZE: usize = 1 << 30;

/// The addresses of the cache, each with the record `T` of the code that is there.
pub struct Cache<T> {
    memory: CodeMemory,
    start: usize,
    size: usize,
    records: Reservation,
    /// How many bytes of `records` are writable.
    committed_size: AtomicUsize,
    record: std::marker::PhantomData<T>,
}

impl<T> Cache<T> {
    /// Also gives the part that is free. If it `is_anonymous`, it prefers private anonymous memory.
    pub fn new(size: usize, is_anonymous: bool) -> io::Result<(Cache<T>, Space)> {
        let size = size.min(MAX_SIZE) / GRANULE * GRANULE;
        let veneers = (Stub::ALL.len() * VENEER).next_multiple_of(GRANULE);
        if size < veneers {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let records = Reservation::new_readable(size / GRANULE * size_of::<usize>())?;
        // Below the VM's own code, calls of that need no veneer.
        let preferred_start = Stub::Leave.address().saturating_sub(size + (256 << 20)) & !0xfff;
        let memory = CodeMemory::new(preferred_start, size, is_anonymous)?;
        let (start, committed_size) = (memory.get_start(), AtomicUsize::new(0));
        let cache = Cache { memory, start, size, records, committed_size, record: Default::default() };
        for (stub, offset) in Stub::ALL.into_iter().zip((0..).step_by(VENEER)) {
            // `jmp [rip]`, and the address.
            cache.memory.write(
                cache.start + offset,
                &[&[0xff, 0x25, 0, 0, 0, 0], &stub.address().to_le_bytes()[..]].concat(),
            )?;
        }
        let space = Space { free: BTreeMap::new(), top: cache.start + veneers, end: cache.start + size, used: 0 };
        Ok((cache, space))
    }

    /// Makes the entries for all addresses below `end` writable.
    fn commit_entries(&self, end: usize) -> io::Result<()> {
        let size = (end - self.start) / GRANULE * size_of::<usize>();
        if size > self.committed_size.load(Ordering::Acquire) {
            self.records.commit(0..size)?;
            self.committed_size.fetch_max(size.next_multiple_of(Reservation::GRANULE), Ordering::Release);
        }
        Ok(())
    }

    fn entry(&self, address: usize) -> &AtomicPtr<T> {
        assert!((self.start..self.start + self.size).contains(&address), "{address:#x} is not in the code cache");
        // SAFETY: the table has an entry for each granule, and zero is null.
        unsafe { &*self.records.base().cast::<AtomicPtr<T>>().add((address - self.start) / GRANULE) }
    }

    /// The record of the code that was last placed at `address`.
    #[inline]
    pub fn record_at(&self, address: usize) -> *const T {
        self.entry(address).load(Ordering::Acquire)
    }

    /// The distance from `from` to a stub, or to its veneer.
    fn distance(&self, from: usize, stub: Stub) -> i32 {
        let veneer = self.start + VENEER * stub as usize;
        i32::try_from(stub.address().wrapping_sub(from) as isize).unwrap_or(veneer.wrapping_sub(from) as i32)
    }

    /// Fills in the addresses that the code needs, and writes it at the start of `range`.
    pub fn place(
        &self,
        range: Range<usize>,
        code: &mut Assembly,
        heap_base: usize,
        record: *const T,
    ) -> io::Result<()> {
        for relocation in &code.relocations {
            let (place, addend) = (&mut code.bytes[relocation.offset..], relocation.addend as isize);
            let from = (range.start + relocation.offset).wrapping_add_signed(-addend);
            let target = match relocation.symbol {
                Symbol::HeapBase => heap_base,
                Symbol::Record(address) => address,
                Symbol::Start => range.start,
                Symbol::Stub(stub) => from.wrapping_add_signed(self.distance(from, stub) as isize),
            };
            match relocation.is_relative {
                true => place[..4].copy_from_slice(&(target.wrapping_sub(from) as i32).to_le_bytes()),
                false => place[..8].copy_from_slice(&target.wrapping_add_signed(addend).to_le_bytes()),
            }
        }
        self.commit_entries(range.end)?;
        self.memory.write(range.start, &code.bytes)?;
        range.step_by(GRANULE).for_each(|address| self.entry(address).store(record.cast_mut(), Ordering::Release));
        Ok(())
    }

    /// Writes a call of `stub` at `address`, where no thread is running.
    pub fn write_call(&self, address: usize, stub: Stub) -> io::Result<()> {
        let [a, b, c, d] = self.distance(address + crate::lower::PATCH as usize, stub).to_le_bytes();
        self.memory.write(address, &[0xe8, a, b, c, d])
    }
}

/// The addresses of a cache that hold no code.
#[derive(Debug, Default)]
pub struct Space {
    /// The ends of the gaps below `top`, by their starts. No two touch.
    free: BTreeMap<usize, usize>,
    top: usize,
    end: usize,
    pub used: usize,
}

impl Space {
    pub fn take(&mut self, size: usize) -> Option<Range<usize>> {
        let size = size.next_multiple_of(GRANULE);
        let start = match self.free.iter().map(|(&start, &end)| start..end).find(|gap| gap.len() >= size) {
            Some(gap) => {
                self.free.remove(&gap.start);
                self.free.extend((gap.len() > size).then_some((gap.start + size, gap.end)));
                gap.start
            }
            None if size <= self.end - self.top => {
                self.top += size;
                self.top - size
            }
            None => return None,
        };
        self.used += size;
        Some(start..start + size)
    }

    pub fn give_back(&mut self, range: Range<usize>) {
        self.used -= range.len();
        let end = self.free.remove(&range.end).unwrap_or(range.end);
        let before = self.free.range(..range.start).next_back().filter(|gap| *gap.1 == range.start);
        self.free.insert(before.map_or(range.start, |gap| *gap.0), end);
    }

    /// The bytes that have ever held code.
    pub fn touched(&self) -> usize {
        self.used + self.free.iter().map(|(start, end)| end - start).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn ranges_never_overlap_and_all_comes_back(steps in prop::collection::vec((1..900usize, any::<prop::sample::Index>(), any::<bool>()), 0..80)) {
            let (mut space, mut taken) = (Space { end: 200 * GRANULE, ..Space::default() }, Vec::<Range<usize>>::new());
            for (size, index, frees) in steps {
                if frees && !taken.is_empty() {
                    space.give_back(taken.swap_remove(index.index(taken.len())));
                } else if let Some(range) = space.take(size) {
                    prop_assert!(range.len() >= size && range.end <= space.end);
                    prop_assert!(taken.iter().all(|other| other.end <= range.start || range.end <= other.start));
                    taken.push(range);
                }
                prop_assert_eq!(space.used, taken.iter().map(Range::len).sum::<usize>());
            }
            taken.into_iter().for_each(|range| space.give_back(range));
            prop_assert!(space.free.len() <= 1 && space.touched() == space.top);
        }
    }
}
