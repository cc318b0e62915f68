//! References, the object header, and raw access to the heap's bytes.

use std::fmt;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed, Ordering::Release};

use crate::ShapeId;

/// Objects are aligned to, and sized in, words of this many bytes.
pub(crate) const WORD: usize = 8;
/// The size of a stored reference.
pub(crate) const SLOT: usize = size_of::<Ref>();

/// Where an object is now: its address is [`Heap::base`](crate::Heap::base) plus eight times its bits.
///
/// A reference is *current* until the next collection, unless it sits in a place that the collector rewrites:
/// a field, a [`Root`](crate::Root), or a slot that the [`Host`](crate::Host) visits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Ref(u32);

impl Ref {
    /// No object.
    pub const NULL: Ref = Ref(0);

    /// The reference stored as `bits`.
    #[inline(always)]
    pub const fn from_bits(bits: u32) -> Ref {
        Ref(bits)
    }

    /// The reference as it is stored.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Whether this is [`Ref::NULL`].
    #[inline(always)]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// The object's distance from the heap's base, in bytes.
    #[inline(always)]
    pub const fn offset(self) -> usize {
        self.0 as usize * WORD
    }

    #[inline(always)]
    pub(crate) const fn at(offset: usize) -> Ref {
        Ref((offset / WORD) as u32)
    }
}

impl fmt::Debug for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_null() { f.write_str("null") } else { write!(f, "@{:#x}", self.offset()) }
    }
}

/// The layout of an object's first bytes.
///
/// | offset | contents |
/// | --- | --- |
/// | 0 | a `u32`: the shape id in its top 24 bits, and the flags byte below |
/// | 4 | a `u32`: the identity hash, or 0 if it has none yet |
/// | 8 | the fields, or an array's length as a `u32` |
/// | 16 | an array's elements |
pub mod header {
    /// The size of the header, which is also the offset of the first field.
    pub const SIZE: usize = 8;
    /// Shifting the `u32` at offset 0 right by this much gives the shape id.
    pub const SHAPE_SHIFT: u32 = 8;
    /// The offset of the flags byte. Mutators may change [`LOCKED`] and [`CONTENDED`] in it, atomically.
    pub const FLAGS_OFFSET: usize = 0;
    /// The offset of the identity hash.
    pub const HASH_OFFSET: usize = 4;
    /// The offset of an array's length.
    pub const LENGTH_OFFSET: usize = 8;
    /// The offset of an array's first element.
    pub const ELEMENTS_OFFSET: usize = 16;
    /// A flag for the client, which moves preserve.
    pub const LOCKED: u8 = 0x40;
    /// A second flag for the client, which moves preserve.
    pub const CONTENDED: u8 = 0x80;
    /// The flags that count the minor collections that the object has survived.
    pub const AGE_MASK: u8 = 0x0f;
    /// During a minor collection: the hash has been replaced by the object's new place.
    pub(crate) const FORWARDED: u8 = 0x10;
    /// The object's final referent has been reported to the host, and is held strongly from now on.
    pub(crate) const REPORTED: u8 = 0x20;
}

/// Both halves of a header, as one little-endian word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Header(pub u64);

impl Header {
    #[inline(always)]
    pub fn new(shape: ShapeId) -> Header {
        Header(u64::from(shape.bits() << header::SHAPE_SHIFT))
    }

    /// Heads `size` bytes that hold no object. A zero word is a gap of one word, so zeroed memory can be walked.
    pub fn gap(size: usize) -> Header {
        Header(((size / WORD - 1) as u64) << 32)
    }

    pub fn gap_size(self) -> Option<usize> {
        (self.0 as u32 == 0).then(|| (self.upper() as usize + 1) * WORD)
    }

    #[inline(always)]
    pub fn shape(self) -> ShapeId {
        ShapeId::from_bits(self.0 as u32 >> header::SHAPE_SHIFT)
    }

    #[inline(always)]
    pub fn age(self) -> u8 {
        self.0 as u8 & header::AGE_MASK
    }

    #[inline(always)]
    pub fn aged(self) -> Header {
        Header(self.0 + u64::from(self.age() < header::AGE_MASK))
    }

    #[inline(always)]
    pub fn has(self, flag: u8) -> bool {
        self.0 as u8 & flag != 0
    }

    #[inline(always)]
    pub fn with(self, flag: u8) -> Header {
        Header(self.0 | u64::from(flag))
    }

    #[inline(always)]
    pub fn forwarded_to(self, copy: Ref) -> Header {
        Header(u64::from(self.0 as u32) | u64::from(copy.0) << 32).with(header::FORWARDED)
    }

    #[inline(always)]
    pub fn forwardee(self) -> Option<Ref> {
        self.has(header::FORWARDED).then_some(Ref(self.upper()))
    }

    /// Undoes forwarding, with the hash from `original`.
    pub fn restored(self, original: Header) -> Header {
        Header(u64::from(self.0 as u32 & !u32::from(header::FORWARDED)) | u64::from(original.upper()) << 32)
    }

    #[inline(always)]
    fn upper(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// The heap's bytes, by offset from its base.
///
/// Every unsafe method needs an aligned offset inside a heap that is still mapped.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Memory(pub *mut u8);

// SAFETY: this is only an address; what may be done through it is up to the unsafe methods' callers.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    #[inline(always)]
    pub fn at(self, offset: usize) -> *mut u8 {
        self.0.wrapping_add(offset)
    }

    /// An address outside the heap gives an offset outside it.
    #[inline(always)]
    pub fn offset_of<T>(self, address: *const T) -> usize {
        address.addr().wrapping_sub(self.0.addr())
    }

    #[inline(always)]
    pub unsafe fn word<'a>(self, offset: usize) -> &'a AtomicU64 {
        // SAFETY: the caller's offset is aligned and mapped.
        unsafe { AtomicU64::from_ptr(self.0.add(offset).cast()) }
    }

    #[inline(always)]
    pub unsafe fn half<'a>(self, offset: usize) -> &'a AtomicU32 {
        // SAFETY: the caller's offset is aligned and mapped.
        unsafe { AtomicU32::from_ptr(self.0.add(offset).cast()) }
    }

    #[inline(always)]
    pub unsafe fn load(self, slot: usize) -> Ref {
        // SAFETY: the caller's offset is aligned and mapped.
        Ref(unsafe { self.half(slot) }.load(Relaxed))
    }

    /// A release, so that no thread can reach a new object before its header.
    #[inline(always)]
    pub unsafe fn store(self, slot: usize, value: Ref) {
        // SAFETY: the caller's offset is aligned and mapped.
        unsafe { self.half(slot) }.store(value.0, Release);
    }

    #[inline(always)]
    pub unsafe fn header(self, object: Ref) -> Header {
        // SAFETY: the caller's offset is aligned and mapped.
        Header(unsafe { self.word(object.offset()) }.load(Relaxed))
    }

    #[inline(always)]
    pub unsafe fn set_header(self, object: Ref, header: Header) {
        // SAFETY: the caller's offset is aligned and mapped.
        unsafe { self.word(object.offset()) }.store(header.0, Relaxed);
    }

    #[inline(always)]
    pub unsafe fn length(self, array: Ref) -> u32 {
        // SAFETY: the caller's offset is aligned and mapped.
        unsafe { self.half(array.offset() + header::LENGTH_OFFSET) }.load(Relaxed)
    }
}

/// The size of an array whose elements take `element_size` bytes each.
#[inline(always)]
pub(crate) const fn array_size(element_size: usize, length: u32) -> usize {
    (header::ELEMENTS_OFFSET + element_size * length as usize + WORD - 1) & !(WORD - 1)
}
