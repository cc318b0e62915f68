//! Raw access to objects, as the heap lays them out.

use std::io;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use heap::{Ref, header};
use memmap2::{MmapOptions, MmapRaw};

use crate::{Class, Thread};

/// Zeroed address space that takes memory only where it is touched.
pub fn reserve(bytes: usize) -> io::Result<MmapRaw> {
    MmapOptions::new().len(bytes).no_reserve_swap().map_anon().map(MmapRaw::from)
}

/// The heap's base address. Its unsafe methods need a current, non-null reference.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Objects(*mut u8);

#[allow(unsafe_op_in_unsafe_fn)]
impl Objects {
    #[inline(always)]
    pub fn of(thread: &Thread) -> Objects {
        Objects(thread.mutator().base())
    }

    #[inline(always)]
    pub fn field(self, object: Ref, offset: usize) -> *mut u8 {
        self.0.wrapping_add(object.offset()).wrapping_add(offset)
    }

    #[inline(always)]
    pub fn element(self, array: Ref, index: u32, size: usize) -> *mut u8 {
        self.field(array, header::ELEMENTS_OFFSET + index as usize * size)
    }

    #[inline(always)]
    unsafe fn word(self, object: Ref, offset: usize) -> u32 {
        AtomicU32::from_ptr(self.field(object, offset).cast()).load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub unsafe fn shape(self, object: Ref) -> u32 {
        self.word(object, 0) >> header::SHAPE_SHIFT
    }

    #[inline(always)]
    pub unsafe fn flags<'a>(self, object: Ref) -> &'a AtomicU8 {
        AtomicU8::from_ptr(self.field(object, header::FLAGS_OFFSET))
    }

    /// The length never changes, so a plain load will do.
    #[inline(always)]
    pub unsafe fn length(self, array: Ref) -> u32 {
        self.field(array, header::LENGTH_OFFSET).cast::<u32>().read()
    }

    #[inline(always)]
    pub unsafe fn class_of(self, thread: &Thread, object: Ref) -> &Class {
        Objects::class_of_shape(thread, self.shape(object))
    }

    /// The entry was written before the shape's first object was made.
    #[inline(always)]
    pub unsafe fn class_of_shape(thread: &Thread, shape: u32) -> &Class {
        &**thread.class_table.add(shape as usize).cast::<*const Class>()
    }
}
