//! Roots that the heap stores, and the owners whose death frees them.

use std::collections::BTreeSet;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

use crate::{Ref, Strength};

const CHUNK: usize = 256;

/// A group of shapes and roots that die together, such as a class loader's.
///
/// Only a full collection kills owners. It keeps one if an object of one of its shapes lives, if its
/// [anchor](crate::Heap::anchor) lives, if a live owner [links](crate::Heap::keep_alive) to it, if a mutator is
/// allocating one of its shapes, or if the host [names](crate::Visitor::visit_owner) it. A new owner has none of these:
/// create it while inside the heap, and establish one of them before the next safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Owner(pub(crate) u32);

impl Owner {
    /// The owner that never dies.
    pub const IMMORTAL: Owner = Owner(0);

    /// The owner as an index into a table. Indices are dense, and reused after a death.
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A slot outside the heap, at a fixed address, that collections keep current.
///
/// It is *valid* until it is freed, its owner dies, or the heap is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Root(NonNull<Slot>);

// SAFETY: a slot consists of atomics.
unsafe impl Send for Root {}
// SAFETY: as above.
unsafe impl Sync for Root {}

impl Root {
    /// What the root refers to now.
    ///
    /// # Safety
    /// The root is valid.
    #[inline(always)]
    pub unsafe fn get(self) -> Ref {
        // SAFETY: a valid root's slot exists.
        unsafe { self.slot() }.get()
    }

    /// The slot's address, for reading. It is aligned to 4 bytes.
    #[inline(always)]
    pub const fn as_ptr(self) -> *const u32 {
        self.0.as_ptr().cast()
    }

    /// The inverse of [`Root::as_ptr`].
    ///
    /// # Safety
    /// `slot` came from `as_ptr`.
    #[inline(always)]
    pub const unsafe fn from_ptr(slot: *const u32) -> Root {
        // SAFETY: `as_ptr` never gives null.
        Root(unsafe { NonNull::new_unchecked(slot.cast_mut().cast()) })
    }

    /// # Safety
    /// The heap outlives `'a`.
    #[inline(always)]
    pub(crate) unsafe fn slot<'a>(self) -> &'a Slot {
        // SAFETY: slots live as long as their heap.
        unsafe { self.0.as_ref() }
    }
}

/// What a slot is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Free,
    Strong,
    /// Strong, and keeps its owner alive if something else reaches its object.
    Anchor,
    Soft,
    Weak,
    Phantom,
}

impl From<Strength> for Role {
    fn from(strength: Strength) -> Role {
        match strength {
            Strength::Soft => Role::Soft,
            Strength::Weak => Role::Weak,
            Strength::Final | Strength::Phantom => Role::Phantom,
        }
    }
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct Slot {
    value: AtomicU32,
    owner: AtomicU32,
    role: AtomicU8,
    /// Whether the slot is in the list of young ones.
    listed: AtomicBool,
}

impl Slot {
    #[inline(always)]
    pub fn get(&self) -> Ref {
        Ref::from_bits(self.value.load(Acquire))
    }

    #[inline(always)]
    pub fn set(&self, value: Ref) {
        self.value.store(value.bits(), Release);
    }

    pub fn owner(&self) -> Owner {
        Owner(self.owner.load(Relaxed))
    }

    pub fn role(&self) -> Role {
        [Role::Free, Role::Strong, Role::Anchor, Role::Soft, Role::Weak, Role::Phantom]
            [self.role.load(Relaxed) as usize]
    }

    #[inline]
    pub fn is_listed(&self) -> bool {
        self.listed.load(Relaxed)
    }

    fn root(&self) -> Root {
        Root(NonNull::from(self))
    }
}

/// All roots and owners of a heap.
pub(crate) struct Roots {
    /// Each is filled once and never grows, so its slots stay where they are.
    chunks: Vec<Vec<Slot>>,
    free: Vec<Root>,
    /// Every slot that may refer to a young object.
    young: Vec<Root>,
    /// For each owner that exists, the owners that it keeps alive.
    owners: Vec<Option<BTreeSet<Owner>>>,
    free_owners: Vec<Owner>,
}

impl Roots {
    pub fn new() -> Roots {
        let owners = vec![Some(BTreeSet::new())];
        Roots { chunks: Vec::new(), free: Vec::new(), young: Vec::new(), owners, free_owners: Vec::new() }
    }

    pub fn add(&mut self, owner: Owner, role: Role, value: Ref, is_young: bool) -> Root {
        assert!(self.exists(owner), "{owner:?} is dead");
        let root = self.free.pop().unwrap_or_else(|| {
            self.chunks.push((0..CHUNK).map(|_| Slot::default()).collect());
            let chunk = &self.chunks[self.chunks.len() - 1];
            self.free.extend(chunk[1..].iter().rev().map(Slot::root));
            chunk[0].root()
        });
        // SAFETY: the slot is in one of `chunks`.
        let slot = unsafe { root.slot() };
        slot.owner.store(owner.0, Relaxed);
        slot.role.store(role as u8, Relaxed);
        slot.set(value);
        if is_young {
            self.list(slot);
        }
        root
    }

    /// Notes that one of this table's slots refers to a young object.
    pub fn list(&mut self, slot: &Slot) {
        if !slot.is_listed() {
            slot.listed.store(true, Relaxed);
            self.young.push(slot.root());
        }
    }

    pub fn remove(&mut self, slot: &Slot) {
        Self::release(&mut self.free, slot);
    }

    fn release(free: &mut Vec<Root>, slot: &Slot) {
        assert!(slot.role() != Role::Free, "a root was freed twice");
        slot.set(Ref::NULL);
        slot.owner.store(Owner::IMMORTAL.0, Relaxed);
        slot.role.store(Role::Free as u8, Relaxed);
        free.push(slot.root());
    }

    /// Every slot that is not null.
    pub fn all(&self) -> impl Iterator<Item = &Slot> {
        self.chunks.iter().flatten().filter(|slot| !slot.get().is_null())
    }

    pub fn young(&self) -> impl Iterator<Item = &Slot> {
        // SAFETY: the slots are in `chunks`.
        self.young.iter().map(|root| unsafe { root.slot() })
    }

    pub fn retain_young(&mut self, is_young: impl Fn(Ref) -> bool) {
        self.young.retain(|root| {
            // SAFETY: the slot is in one of `chunks`.
            let slot = unsafe { root.slot() };
            slot.listed.store(is_young(slot.get()), Relaxed);
            slot.is_listed()
        });
    }

    pub fn new_owner(&mut self) -> Owner {
        let owner = self.free_owners.pop().unwrap_or_else(|| {
            self.owners.push(None);
            Owner(self.owners.len() as u32 - 1)
        });
        self.owners[owner.index()] = Some(BTreeSet::new());
        owner
    }

    pub fn exists(&self, owner: Owner) -> bool {
        matches!(self.owners.get(owner.index()), Some(Some(_)))
    }

    pub fn owners(&self) -> impl Iterator<Item = Owner> {
        (0..self.owners.len() as u32).map(Owner).filter(|&owner| self.exists(owner))
    }

    /// One more than the largest owner's index.
    pub fn owner_limit(&self) -> usize {
        self.owners.len()
    }

    pub fn link(&mut self, from: Owner, to: Owner) {
        assert!(self.exists(to), "{to:?} is dead");
        self.owners[from.index()].as_mut().expect("a dead owner keeps nothing alive").insert(to);
    }

    pub fn links(&self, from: Owner) -> impl Iterator<Item = Owner> {
        self.owners[from.index()].iter().flatten().copied()
    }

    /// Frees the `dead` owners and their roots.
    pub fn free_owners(&mut self, dead: &[Owner]) {
        for owner in dead {
            self.owners[owner.index()] = None;
        }
        self.free_owners.extend(dead);
        for slot in self.chunks.iter().flatten().filter(|slot| self.owners[slot.owner().index()].is_none()) {
            Self::release(&mut self.free, slot);
        }
    }
}
