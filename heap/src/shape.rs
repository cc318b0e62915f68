//! Shapes: all that the collector knows about a type.

use std::cell::UnsafeCell;
use std::io;
use std::sync::atomic::{AtomicU8, Ordering};

use parking_lot::Mutex;

use crate::object::{Header, Memory, SLOT, WORD, array_size};
use crate::os::{Table, Zeroable};
use crate::{Owner, Ref, header};

/// Names a shape that a heap has defined. It is never 0, and fits in 24 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct ShapeId(u32);

impl ShapeId {
    /// One more than the largest id. Ids are handed out densely from 1, and reused once their owner has died.
    pub const LIMIT: usize = 1 << 24;

    /// The id that is stored as the low 24 of `bits`.
    #[inline(always)]
    pub const fn from_bits(bits: u32) -> ShapeId {
        ShapeId(bits % Self::LIMIT as u32)
    }

    /// The id as a number.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// The id as an index into a table.
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// How firmly a weak field or a weak root holds its referent, firmest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Strength {
    /// Kept while [`Host::keep_soft`](crate::Host::keep_soft) says so, but cleared before memory runs out.
    Soft,
    /// Cleared when only weak, final or phantom paths are left.
    Weak,
    /// Reported once when only final or phantom paths are left; the referent then stays alive.
    Final,
    /// Cleared when the referent is freed.
    Phantom,
}

/// Why a shape could not be defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ShapeError {
    /// The object is smaller than its header, or too large.
    #[error("an object's size must be from 8 bytes to 2 GB, not {0} bytes")]
    Size(u32),
    /// A reference is misaligned, outside the object's fields, or listed twice.
    #[error("offset {0} is not a free, 4-byte aligned place among the object's fields")]
    Offset(u32),
    /// The elements have a size that arrays do not support.
    #[error("array elements must take 1, 2, 4 or 8 bytes, not {0}")]
    ElementSize(u32),
    /// An array was given a weak field.
    #[error("an array cannot have a weak field")]
    WeakArray,
    /// Every id is taken.
    #[error("the heap already has 16,777,215 shapes")]
    TooMany,
    /// The system refused the memory for a larger table of shapes.
    #[error("cannot commit memory for the table of shapes")]
    OutOfMemory,
}

/// A type's size and the places of its references, for [`Heap::define_shape`](crate::Heap::define_shape).
#[derive(Clone, Copy, Debug)]
pub struct Shape<'a> {
    kind: Kind,
    size: u32,
    references: &'a [u32],
    weak: Option<(Strength, u32)>,
}

impl<'a> Shape<'a> {
    /// An object of `size` bytes, header included, with a reference at each of these byte offsets.
    /// The size is rounded up to a multiple of 8.
    pub const fn object(size: u32, reference_offsets: &'a [u32]) -> Shape<'a> {
        Shape { kind: Kind::Plain, size, references: reference_offsets, weak: None }
    }

    /// An array of elements of 1, 2, 4 or 8 bytes that are not references.
    pub const fn array(element_size: u32) -> Shape<'a> {
        Shape { kind: Kind::DataArray, size: element_size, references: &[], weak: None }
    }

    /// An array of references.
    pub const fn reference_array() -> Shape<'a> {
        Shape { kind: Kind::ReferenceArray, size: SLOT as u32, references: &[], weak: None }
    }

    /// Gives an object its one weak field, at an offset that is not among its reference offsets.
    pub const fn with_weak(self, strength: Strength, offset: u32) -> Shape<'a> {
        Shape { weak: Some((strength, offset)), ..self }
    }

    fn compile(self, owner: Owner) -> Result<ShapeInfo, ShapeError> {
        let Shape { kind, size, references, weak } = self;
        let mut info = ShapeInfo { kind, size, owner, references: references.len() as u32, ..ShapeInfo::FREE };
        if kind != Kind::Plain {
            return match (size, weak) {
                (1 | 2 | 4 | 8, None) => Ok(info),
                (_, None) => Err(ShapeError::ElementSize(size)),
                _ => Err(ShapeError::WeakArray),
            };
        }
        if !(header::SIZE as u32..=1 << 31).contains(&size) {
            return Err(ShapeError::Size(size));
        }
        info.size = size.next_multiple_of(WORD as u32);
        let is_field =
            |offset: u32| offset.is_multiple_of(SLOT as u32) && (header::SIZE as u32..info.size).contains(&offset);
        let mut far = Vec::new();
        for &offset in references {
            match (1u64 << 63).checked_shr(offset / SLOT as u32) {
                Some(bit) if is_field(offset) && info.near & bit == 0 => info.near |= bit,
                None if is_field(offset) => far.push(offset),
                _ => return Err(ShapeError::Offset(offset)),
            }
        }
        far.sort_unstable();
        if let Some(twice) = far.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(ShapeError::Offset(twice[0]));
        }
        if let Some((_, offset)) = weak.filter(|&(_, offset)| !is_field(offset) || references.contains(&offset)) {
            return Err(ShapeError::Offset(offset));
        }
        if weak.is_some() || !far.is_empty() {
            info.kind = Kind::Irregular;
            info.irregular = Some(Box::new(Irregular { far, weak }));
        }
        Ok(info)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Kind {
    /// The id names no shape.
    Free = 0,
    /// An object whose references are all strong and near.
    Plain,
    Irregular,
    DataArray,
    ReferenceArray,
}

/// What few objects have, kept out of the collectors' tight loops.
pub(crate) struct Irregular {
    /// The offsets of the strong references that `near` cannot hold, in order.
    pub far: Vec<u32>,
    pub weak: Option<(Strength, u32)>,
}

/// A shape as the collectors read it.
#[repr(C, align(32))]
pub(crate) struct ShapeInfo {
    pub kind: Kind,
    /// The size of the object, or of one element.
    pub size: u32,
    /// From the top down, a bit for each of the object's first 64 slots that holds a strong reference.
    near: u64,
    pub owner: Owner,
    /// How many strong references an object has.
    pub references: u32,
    pub irregular: Option<Box<Irregular>>,
}

impl ShapeInfo {
    const FREE: ShapeInfo =
        ShapeInfo { kind: Kind::Free, size: 0, near: 0, owner: Owner::IMMORTAL, references: 0, irregular: None };

    #[inline(always)]
    pub fn is_array(&self) -> bool {
        matches!(self.kind, Kind::DataArray | Kind::ReferenceArray)
    }

    /// The offsets of the near references, last first: a stack then gives them back in the order of the fields, which
    /// tends to be the order of their objects in memory.
    #[inline(always)]
    pub fn near_offsets(&self) -> impl Iterator<Item = usize> + use<> {
        Bits(self.near).map(|bit| (63 - bit) * SLOT)
    }

    pub fn weak(&self) -> Option<(Strength, usize)> {
        self.irregular.as_ref()?.weak.map(|(strength, offset)| (strength, offset as usize))
    }

    /// # Safety
    /// `object` has this shape.
    #[inline(always)]
    pub unsafe fn size_of(&self, memory: Memory, object: Ref) -> usize {
        if self.is_array() {
            // SAFETY: an array has a length.
            array_size(self.size as usize, unsafe { memory.length(object) })
        } else {
            self.size as usize
        }
    }

    /// Calls `visit` with the heap offset of each reference in `object`, the weak one included.
    ///
    /// # Safety
    /// `object` has this shape.
    #[inline(always)]
    pub unsafe fn for_each_slot(&self, memory: Memory, object: Ref, mut visit: impl FnMut(usize)) {
        let start = object.offset();
        for offset in self.near_offsets() {
            visit(start + offset);
        }
        if self.kind == Kind::ReferenceArray {
            // SAFETY: an array has a length.
            for index in 0..unsafe { memory.length(object) } as usize {
                visit(start + header::ELEMENTS_OFFSET + index * SLOT);
            }
        } else if let Some(irregular) = &self.irregular {
            for offset in irregular.far.iter().copied().chain(irregular.weak.map(|(_, offset)| offset)) {
                visit(start + offset as usize);
            }
        }
    }
}

/// The positions of a word's set bits, lowest first.
pub(crate) struct Bits(pub u64);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        (self.0 != 0).then(|| {
            let position = self.0.trailing_zeros();
            self.0 &= self.0 - 1;
            position as usize
        })
    }
}

#[repr(transparent)]
pub(crate) struct Entry(UnsafeCell<ShapeInfo>);

// SAFETY: zeroes are `ShapeInfo::FREE`; `Shapes` drops what the entries own.
unsafe impl Zeroable for Entry {}
// SAFETY: an entry is written only while no object has its id: before it is handed out, and after its owner died.
unsafe impl Sync for Entry {}

impl Entry {
    /// The entry's [`Kind`], which publishes the other fields.
    #[inline(always)]
    fn as_atomic_kind(&self) -> &AtomicU8 {
        // SAFETY: `Kind` is a `u8`, and the entry is in an `UnsafeCell`.
        unsafe { AtomicU8::from_ptr((&raw mut (*self.0.get()).kind).cast()) }
    }
}

/// How many entries of [`Shapes`] are committed at once.
const COMMIT_STEP: usize = 1 << 15;

/// The table from id to shape. Reading takes no lock.
pub(crate) struct Shapes {
    entries: Table<Entry>,
    ids: Mutex<Ids>,
}

struct Ids {
    next: u32,
    free: Vec<ShapeId>,
}

/// A view of [`Shapes`] that fits in a register.
#[derive(Clone, Copy)]
pub(crate) struct ShapeView<'h>(&'h [Entry; ShapeId::LIMIT]);

impl<'h> ShapeView<'h> {
    /// The result stays valid until the shape's owner dies.
    #[inline(always)]
    pub fn get(self, id: ShapeId) -> &'h ShapeInfo {
        // SAFETY: see `Entry`.
        unsafe { &*self.0[id.index() % ShapeId::LIMIT].0.get() }
    }

    /// As [`ShapeView::get`], for an `id` from safe code: it may be free, and another thread may be defining it.
    #[inline(always)]
    pub fn get_defined(self, id: ShapeId) -> Option<&'h ShapeInfo> {
        let kind = self.0[id.index() % ShapeId::LIMIT].as_atomic_kind().load(Ordering::Acquire);
        (kind != Kind::Free as u8).then(|| self.get(id))
    }

    #[inline(always)]
    pub fn of(self, header: Header) -> &'h ShapeInfo {
        self.get(header.shape())
    }
}

impl Shapes {
    pub fn new() -> io::Result<Shapes> {
        Ok(Shapes { entries: Table::reserve(ShapeId::LIMIT)?, ids: Mutex::new(Ids { next: 1, free: Vec::new() }) })
    }

    #[inline(always)]
    pub fn view(&self) -> ShapeView<'_> {
        ShapeView(self.entries.first_chunk().expect("the table has an entry for every id"))
    }

    pub fn define(&self, shape: Shape<'_>, owner: Owner) -> Result<ShapeId, ShapeError> {
        let ShapeInfo { kind, size, near, owner, references, irregular } = shape.compile(owner)?;
        let mut ids = self.ids.lock();
        let id = match ids.free.pop() {
            Some(id) => id,
            None if ids.next as usize == ShapeId::LIMIT => return Err(ShapeError::TooMany),
            None => {
                let index = ids.next as usize;
                if index == 1 || index.is_multiple_of(COMMIT_STEP) {
                    let end = (index + 1).next_multiple_of(COMMIT_STEP);
                    self.entries.commit(index..end).map_err(|_| ShapeError::OutOfMemory)?;
                }
                ids.next += 1;
                ShapeId(ids.next - 1)
            }
        };
        let entry = &self.entries[id.index()];
        let info = entry.0.get();
        // SAFETY: the id is free, so other threads read only its `kind`.
        unsafe {
            ((*info).size, (*info).near, (*info).owner) = (size, near, owner);
            ((*info).references, (*info).irregular) = (references, irregular);
        }
        entry.as_atomic_kind().store(kind as u8, Ordering::Release);
        Ok(id)
    }

    /// Frees the shapes of `dead` owners, which are sorted.
    ///
    /// # Safety
    /// No object has such a shape, and none will be given one.
    pub unsafe fn free_owned_by(&self, dead: &[Owner]) {
        let mut ids = self.ids.lock();
        for id in (1..ids.next).rev().map(ShapeId) {
            if dead.binary_search(&self.view().get(id).owner).is_ok() {
                // SAFETY: the caller says that the shape is out of use.
                unsafe { *self.entries[id.index()].0.get() = ShapeInfo::FREE };
                ids.free.push(id);
            }
        }
    }
}

impl Drop for Shapes {
    fn drop(&mut self) {
        for entry in &self.entries[1..self.ids.get_mut().next as usize] {
            // SAFETY: `self` is borrowed uniquely.
            unsafe { (*entry.0.get()).irregular = None };
        }
    }
}
