//! Tables in which compiled code looks up a receiver's shape, at calls and casts that meet many classes.

use std::mem::offset_of;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Selector;
use crate::dispatch::Selection;
use crate::{Class, Method};

/// What each shape has selected, or whether it is a subtype.
///
/// The entry for a shape is at its id modulo [`ShapeCache::ENTRIES`]. Its low 16 bits are that id, and the rest are a
/// [`Method`]'s address, or 1 for yes and 0 for no. The stub that handles a miss fills the entry in if it is empty.
#[derive(Debug)]
#[repr(C)]
pub struct ShapeCache {
    /// With this, the cache can be called as if it were the method that it has not got.
    machine_code: usize,
    pub(crate) selector: Selector<'static>,
    entries: [AtomicU64; ShapeCache::ENTRIES],
}

const _: () = assert!(offset_of!(ShapeCache, machine_code) == offset_of!(Method, machine_code));

impl ShapeCache {
    /// How many entries there are.
    pub const ENTRIES: usize = 64;
    /// Where they start, in bytes.
    pub const ENTRIES_OFFSET: usize = offset_of!(ShapeCache, entries);
    pub(crate) const KEY_OFFSET: usize = offset_of!(ShapeCache, selector) + offset_of!(Selector, key);
    pub(crate) const CLASS_OFFSET: usize = offset_of!(ShapeCache, selector) + offset_of!(Selector, named);

    /// An empty cache for a call. Calling it makes that call, on a receiver that is not null.
    ///
    /// # Safety
    /// It is not used once what it names has been unloaded.
    pub unsafe fn for_call(selector: Selector<'_>) -> Box<ShapeCache> {
        // SAFETY: passed on to the caller.
        let selector = unsafe { selector.kept() };
        let entries = [const { AtomicU64::new(0) }; ShapeCache::ENTRIES];
        Box::new(ShapeCache { machine_code: super::abi::select as *const () as usize, selector, entries })
    }

    /// An empty cache for tests against `class`, to pass to [`Stub::IsSubtype`](super::abi::Stub::IsSubtype).
    ///
    /// # Safety
    /// As for [`ShapeCache::for_call`].
    pub unsafe fn for_test(class: &Class) -> Box<ShapeCache> {
        let (key, first) = (class.key(), heap::ShapeId::from_bits(0));
        // SAFETY: passed on to the caller.
        unsafe {
            ShapeCache::for_call(Selector {
                key,
                cell: 0,
                resolved: None,
                named: class,
                selection: Selection::Exact,
                first,
            })
        }
    }

    /// Empties it, as must be done before the id of an unloaded shape is used again.
    pub fn clear(&self) {
        self.entries.iter().for_each(|entry| entry.store(0, Ordering::Relaxed));
    }
}
