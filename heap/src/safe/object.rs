//! Checked access to one object.

use std::num::NonZeroU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, fence};
use std::{fmt, ptr};

use super::scope::Thread;
use super::{Global, RecordType, Type, words_offset};
use crate::object::{SLOT, WORD};
use crate::shape::{Kind, ShapeInfo};
use crate::{Owner, Ref, ShapeId, Space, Strength, header};

/// An object, for as long as no collection can move it. Two are equal if they are the same object.
///
/// Threads may share objects: each reference and each word is read and written atomically.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    /// A reference in all but type. As a pointer it leaves `None` to `bits`, so a nullable value needs no conversion.
    thread: *const Thread<'a>,
    /// Current for `'a`. That is the reason for all unsafe blocks here, besides those that they give.
    bits: NonZeroU32,
}

/// A record repeats its number of references, up to 3, in the header's two flags for clients. So most reads are checked
/// with no look at the shape.
const COUNT_SHIFT: u32 = header::LOCKED.trailing_zeros();

/// The flags of a new record.
#[inline(always)]
pub(super) fn flags(references: usize) -> u8 {
    (references.min(3) as u8) << COUNT_SHIFT
}

impl<'a> Object<'a> {
    /// # Safety
    /// `raw` is null, or current for `'a` in the thread's heap.
    #[inline(always)]
    pub(super) unsafe fn new(thread: &'a Thread<'a>, raw: Ref) -> Option<Object<'a>> {
        NonZeroU32::new(raw.bits()).map(|bits| Object { thread, bits })
    }

    #[inline(always)]
    fn thread(self) -> &'a Thread<'a> {
        // SAFETY: `new` made it from such a reference.
        unsafe { &*self.thread }
    }

    #[inline(always)]
    fn raw(self) -> Ref {
        Ref::from_bits(self.bits.get())
    }

    #[inline(always)]
    fn is_in(self, thread: &Thread<'_>) -> bool {
        self.thread.addr() == ptr::from_ref(thread).addr() || self.thread().memory.0 == thread.memory.0
    }

    #[inline(always)]
    pub(super) fn raw_in(object: Option<Object<'_>>, thread: &Thread<'_>) -> Ref {
        object.map_or(Ref::NULL, |object| {
            assert!(object.is_in(thread), "the object is in another heap");
            object.raw()
        })
    }

    /// The header's first half.
    #[inline(always)]
    fn tag(self) -> u32 {
        // SAFETY: an object has a header, and in a safe heap only a collection changes its first half. Unlike an atomic
        // read, this one can be shared by a test of the type and the access that follows.
        unsafe { self.thread().memory.at(self.raw().offset()).cast::<u32>().read() }
    }

    #[inline(always)]
    fn shape(self) -> (ShapeId, &'a ShapeInfo) {
        let id = ShapeId::from_bits(self.tag() >> header::SHAPE_SHIFT);
        (id, self.thread().shapes.get(id))
    }

    /// What the object is.
    #[inline]
    pub fn type_of(self) -> Type {
        match self.shape() {
            (_, ShapeInfo { kind: Kind::ReferenceArray, .. }) => Type::Array,
            (_, ShapeInfo { kind: Kind::DataArray, .. }) => Type::Bytes,
            (id, _) => Type::Record(RecordType(id)),
        }
    }

    /// Whether it is a record of this type.
    #[inline]
    pub fn is(self, record: RecordType) -> bool {
        self.shape().0 == record.0
    }

    /// How many references it has: a record's fields, or an array's elements.
    #[inline]
    pub fn references(self) -> usize {
        self.slots().1
    }

    /// The offset of its first reference, and their number.
    #[inline(always)]
    fn slots(self) -> (usize, usize) {
        match self.shape().1 {
            // SAFETY: an array has a length.
            ShapeInfo { kind: Kind::ReferenceArray, .. } => unsafe {
                (header::ELEMENTS_OFFSET, self.thread().memory.length(self.raw()) as usize)
            },
            shape => (header::SIZE, shape.references as usize),
        }
    }

    #[inline(always)]
    #[track_caller]
    fn slot(self, index: usize) -> usize {
        if index < usize::from(self.tag() as u8 >> COUNT_SHIFT) {
            return header::SIZE + index * SLOT;
        }
        unlikely();
        let (first, count) = self.slots();
        if index >= count {
            out_of_bounds("reference", index, count);
        }
        first + index * SLOT
    }

    /// Reads a reference.
    ///
    /// # Panics
    /// If there is none at `index`.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: usize) -> Option<Object<'a>> {
        // SAFETY: the slot has been checked, and what it holds is current as long as `self` is.
        unsafe {
            let value = self.thread().memory.load(self.raw().offset() + self.slot(index));
            fence(Acquire);
            Object::new(self.thread(), value)
        }
    }

    /// Writes a reference.
    ///
    /// # Panics
    /// If there is none at `index`, or `value` is in another heap.
    #[inline]
    #[track_caller]
    pub fn set<'v>(self, index: usize, value: impl Into<Option<Object<'v>>>) {
        // SAFETY: the slot and the value's heap have been checked.
        unsafe {
            self.thread().mutator.store_ref(self.raw(), self.slot(index), Object::raw_in(value.into(), self.thread()))
        }
    }

    #[inline(always)]
    #[track_caller]
    fn cell(self, index: usize) -> &'a AtomicU64 {
        let shape = self.shape().1;
        let first = words_offset(shape.references as usize);
        // An array's `size` is that of an element, so it has no words.
        if index > u16::MAX.into() || first + index * WORD >= shape.size as usize {
            out_of_bounds("word", index, (shape.size as usize).saturating_sub(first) / WORD);
        }
        // SAFETY: the word has been checked.
        unsafe { self.thread().memory.word(self.raw().offset() + first + index * WORD) }
    }

    /// Reads a record's word.
    ///
    /// # Panics
    /// If there is none at `index`.
    #[inline]
    #[track_caller]
    pub fn word(self, index: usize) -> u64 {
        self.cell(index).load(Relaxed)
    }

    /// Writes a record's word.
    ///
    /// # Panics
    /// If there is none at `index`.
    #[inline]
    #[track_caller]
    pub fn set_word(self, index: usize, value: u64) {
        self.cell(index).store(value, Relaxed);
    }

    /// The contents, if it is a byte string.
    #[inline]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        let memory = self.thread().memory;
        let elements = memory.at(self.raw().offset() + header::ELEMENTS_OFFSET);
        // SAFETY: it is a byte string, which nothing writes after it is made.
        (self.type_of() == Type::Bytes)
            .then(|| unsafe { std::slice::from_raw_parts(elements, memory.length(self.raw()) as usize) })
    }

    /// A hash of the object's identity, which stays the same when it moves.
    pub fn identity_hash(self) -> u32 {
        // SAFETY: see `bits`.
        unsafe { self.thread().mutator.identity_hash(self.raw()) }
    }

    /// Where the object is now.
    pub fn space(self) -> Space {
        self.thread().mutator.heap().space_of(self.raw())
    }

    /// A handle that keeps the object alive.
    pub fn global(self) -> Global {
        let heap = self.thread().mutator.heap().clone();
        // SAFETY: see `bits`.
        Global { root: unsafe { heap.new_root(Owner::IMMORTAL, self.raw()) }, heap }
    }

    /// A handle that does not keep the object alive.
    pub fn weak(self) -> Global {
        let heap = self.thread().mutator.heap().clone();
        // SAFETY: see `bits`.
        Global { root: unsafe { heap.new_weak(self.raw(), Strength::Weak) }, heap }
    }
}

impl PartialEq for Object<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits && self.is_in(other.thread())
    }
}

impl Eq for Object<'_> {}

impl fmt::Debug for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}{:?}", self.type_of(), self.raw())
    }
}

/// Lays a branch out of the way.
#[cold]
#[inline(always)]
fn unlikely() {}

#[cold]
#[track_caller]
fn out_of_bounds(what: &str, index: usize, count: usize) -> ! {
    panic!("there is no {what} {index} in an object that has {count}")
}
