//! Objects, and the references through which C code holds them.

use std::ptr;

/// An object, as a word that only the host understands. It goes stale when the collector runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Object(pub u32);

impl Object {
    /// Java's `null`.
    pub const NULL: Self = Self(0);

    /// Whether this is Java's `null`.
    #[inline]
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }
}

/// How long a [`Handle`] lasts, and whether it keeps its object alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandleKind {
    /// Until the native method returns or its local frame is popped.
    Local = 0,
    /// Until it is deleted.
    Global = 1,
    /// Until it is deleted; reads as null once the object has died.
    Weak = 2,
}

/// A `jobject`: the address of a slot that the collector keeps up to date, with its kind in the two low bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(*mut u32);

const KIND_BITS: usize = 0b11;

impl Handle {
    /// The handle of `null`.
    pub const NULL: Self = Self(ptr::null_mut());

    /// A handle to the object in `slot`.
    #[inline]
    pub fn new(slot: *mut u32, kind: HandleKind) -> Self {
        Self(slot.map_addr(|address| address | kind as usize))
    }

    /// Wraps a `jobject`.
    #[inline]
    pub const fn from_raw(raw: jni_sys::jobject) -> Self {
        Self(raw.cast())
    }

    /// Wraps a `jobject` that came in a register.
    #[inline]
    pub(crate) fn from_bits(bits: u64) -> Self {
        Self(ptr::with_exposed_provenance_mut(bits as usize))
    }

    /// The `jobject`.
    #[inline]
    pub const fn into_raw(self) -> jni_sys::jobject {
        self.0.cast()
    }

    /// The slot's address; null for [`Handle::NULL`].
    #[inline]
    pub fn slot(self) -> *mut u32 {
        self.0.map_addr(|address| address & !KIND_BITS)
    }

    /// The kind, or `None` for [`Handle::NULL`].
    #[inline]
    pub fn kind(self) -> Option<HandleKind> {
        match self.0.addr() & KIND_BITS {
            0 if !self.0.is_null() => Some(HandleKind::Local),
            1 => Some(HandleKind::Global),
            2 => Some(HandleKind::Weak),
            _ => None,
        }
    }

    /// The object, where it is now.
    ///
    /// # Safety
    /// The handle is null or live, and the thread is in the VM, so that no collector is rewriting the slot.
    #[inline]
    pub unsafe fn get(self) -> Object {
        // SAFETY: a live handle's slot is valid, and nothing else writes it now.
        if self.0.is_null() { Object::NULL } else { Object(unsafe { *self.slot() }) }
    }
}
