//! The run-time constant pool (JVMS 5.1): what each entry has resolved to.

use crate::Index;
use alloc::boxed::Box;
use core::{fmt, iter};
use once_cell::race::OnceBox;

/// Few of a pool's entries are ever resolved, so their cells are made this many at a time.
const CHUNK: usize = 16;

/// One resolve-once cell per pool entry. Until one near it is filled, a cell costs half a byte.
///
/// No lock is taken, so resolving may block or re-enter. Threads that race may each resolve an entry; the first
/// to finish wins and all of them see its value. To make failures stick, store them in `T`.
pub struct RuntimePool<T> {
    chunks: Box<[OnceBox<[OnceBox<T>; CHUNK]>]>,
    count: u16,
}

impl<T> RuntimePool<T> {
    /// Empty cells for a pool with the given [count](crate::ConstantPool::count).
    pub fn new(count: u16) -> Self {
        Self { chunks: iter::repeat_with(OnceBox::new).take(usize::from(count).div_ceil(CHUNK)).collect(), count }
    }

    /// The number of cells.
    pub fn count(&self) -> u16 {
        self.count
    }

    /// What `index` has resolved to, if it has.
    #[inline]
    pub fn get(&self, index: impl Into<Index>) -> Option<&T> {
        let index = usize::from(index.into().0);
        self.chunks.get(index / CHUNK)?.get()?[index % CHUNK].get()
    }

    /// Offers `value` for `index`, and returns the value that won.
    ///
    /// # Panics
    /// If `index` is not below the count. Reading the entry from the pool first rules that out.
    pub fn set(&self, index: impl Into<Index>, value: T) -> &T {
        let index = usize::from(index.into().0);
        assert!(index < self.count.into(), "a pool with a count of {} has no entry {index}", self.count);
        self.chunks[index / CHUNK].get_or_init(Box::default)[index % CHUNK].get_or_init(|| Box::new(value))
    }

    /// What `index` has resolved to, calling `resolve` if it has not. An error leaves the cell empty.
    ///
    /// # Panics
    /// If `resolve` succeeds for an index that is not below the count.
    #[inline]
    pub fn get_or_resolve<E>(&self, index: impl Into<Index>, resolve: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        let index = index.into();
        match self.get(index) {
            Some(value) => Ok(value),
            None => Ok(self.set(index, resolve()?)),
        }
    }

    /// The entries that have resolved.
    pub fn iter(&self) -> impl Iterator<Item = (Index, &T)> {
        (0..self.count()).filter_map(|index| Some((Index(index), self.get(index)?)))
    }
}

impl<T: fmt::Debug> fmt::Debug for RuntimePool<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
