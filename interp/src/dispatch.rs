//! The per-class cache behind virtual calls, interface calls and slow subtype checks.

use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

/// Stands for a class or a called method. Keys are never reused, so unloading leaves no entry that could match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Key(u32);

impl Key {
    pub const NONE: Key = Key(0);

    pub fn fresh() -> Key {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let key = NEXT.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |key| key.checked_add(1));
        Key(key.expect("a process makes fewer than 2^32 classes and methods"))
    }

    #[inline(always)]
    pub const fn from_bits(bits: u32) -> Key {
        Key(bits)
    }

    pub const fn bits(self) -> u32 {
        self.0
    }
}

/// How a call finds its method from the class of its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// By [`Host::select`](crate::Host::select).
    Standard,
    /// By [`Host::select_virtual`](crate::Host::select_virtual).
    InheritedVirtual,
    /// It is the resolved method, once the receiver has been checked.
    Exact,
}

#[derive(Default)]
#[repr(C)]
struct Entry {
    key: AtomicU32,
    value: AtomicUsize,
}

static EMPTY: Entry = Entry { key: AtomicU32::new(0), value: AtomicUsize::new(0) };

/// A hash table with linear probing that only grows, and that readers use with no lock.
///
/// A reader that races with growth may pair the old mask with the new entries. It can then miss, but it cannot leave
/// the table or find a wrong value.
#[repr(C)]
pub struct DispatchTable {
    entries: AtomicPtr<Entry>,
    mask: AtomicU32,
    writer: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    /// The last is current. Readers may still be in the others.
    all: Vec<Vec<Entry>>,
    len: usize,
}

impl DispatchTable {
    pub const ENTRIES_OFFSET: usize = std::mem::offset_of!(DispatchTable, entries);
    pub const MASK_OFFSET: usize = std::mem::offset_of!(DispatchTable, mask);

    pub fn new() -> DispatchTable {
        let entries = AtomicPtr::new(ptr::from_ref(&EMPTY).cast_mut());
        DispatchTable { entries, mask: AtomicU32::new(0), writer: Mutex::default() }
    }

    #[inline(always)]
    pub fn get(&self, key: Key) -> Option<usize> {
        let mask = self.mask.load(Ordering::Acquire);
        let entries = self.entries.load(Ordering::Acquire);
        // Probes never wrap: each table ends with an entry that stays empty.
        // SAFETY: entries are published before their mask, and live as long as `self`.
        let mut entry = unsafe { entries.add((key.0 & mask) as usize) };
        loop {
            // SAFETY: `entry` has not passed an empty one, so it is inside the table.
            unsafe {
                match (*entry).key.load(Ordering::Acquire) {
                    found if found == key.0 => return Some((*entry).value.load(Ordering::Relaxed)),
                    0 => return None,
                    _ => entry = entry.add(1),
                }
            }
        }
    }

    /// Returns the key that this table maps `key` to, and allocates one on the first call.
    pub fn derive_key(&self, key: Key) -> Key {
        Key(self.get(key).unwrap_or_else(|| self.insert(key, Key::fresh().0 as usize)) as u32)
    }

    /// Adds an entry unless `key` has one, and returns the value that it then has.
    pub fn insert(&self, key: Key, value: usize) -> usize {
        let mut tables = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = self.get(key) {
            return value;
        }
        tables.len += 1;
        let current = tables.all.last().map_or(&[][..], Vec::as_slice);
        if tables.len * 2 > buckets(current) || !place(current, key.0, value) {
            let mut grown = larger(current);
            while !(copy(current, &grown) && place(&grown, key.0, value)) {
                grown = larger(&grown);
            }
            self.entries.store(grown.as_ptr().cast_mut(), Ordering::Release);
            self.mask.store(buckets(&grown) as u32 - 1, Ordering::Release);
            tables.all.push(grown);
        }
        value
    }
}

/// A table has a power of two of buckets, then half as many entries for the last buckets to overflow into.
fn buckets(table: &[Entry]) -> usize {
    table.len() / 3 * 2
}

fn larger(table: &[Entry]) -> Vec<Entry> {
    std::iter::repeat_with(Entry::default).take((table.len() * 2).max(6)).collect()
}

fn copy(from: &[Entry], to: &[Entry]) -> bool {
    let entries = from.iter().map(|entry| (entry.key.load(Ordering::Relaxed), entry.value.load(Ordering::Relaxed)));
    entries.filter(|&(key, _)| key != 0).all(|(key, value)| place(to, key, value))
}

fn place(table: &[Entry], key: u32, value: usize) -> bool {
    let probed = &table[key as usize & (buckets(table) - 1)..table.len() - 1];
    let Some(entry) = probed.iter().find(|entry| entry.key.load(Ordering::Relaxed) == 0) else { return false };
    entry.value.store(value, Ordering::Relaxed);
    entry.key.store(key, Ordering::Release);
    true
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_is_a_map_where_the_first_value_stays(entries in prop::collection::vec((1..40u32, 0..6u32, any::<usize>()), 0..80)) {
            let (table, mut model) = (DispatchTable::new(), HashMap::new());
            for (low, shift, value) in entries {
                let key = (low << shift) * 2 - 1;
                prop_assert_eq!(table.get(Key(key)), model.get(&key).copied());
                prop_assert_eq!(table.insert(Key(key), value), *model.entry(key).or_insert(value));
                // Probes stay short, and end inside the table.
                let tables = table.writer.lock().unwrap();
                let current = tables.all.last().unwrap();
                prop_assert!((2 * model.len()..=4 * model.len()).contains(&buckets(current)));
                prop_assert_eq!(current.last().unwrap().key.load(Ordering::Relaxed), 0);
            }
            for (key, value) in model {
                prop_assert_eq!(table.get(Key(key)), Some(value));
            }
        }
    }
}
