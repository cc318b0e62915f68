//! The pointers that tie records together. With [`Universe::unload`](crate::Universe::unload) and the mapping of the
//! jimage, this is all of the crate's `unsafe`.
//!
//! A universe frees its records when it is dropped, which ends every borrow of them, or in `unload`, whose caller
//! promises the same. So a [`Link`] is valid for as long as its holder is, given two rules that the crate keeps:
//!
//! - A link never leaves its universe. Each public method checks that the records it is given are its own.
//! - A link to another owner's record is either reported to [`Host::depends`](crate::Host::depends), or purged by
//!   `unload`.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr::NonNull;

use classfile::ClassFile;

/// A reference to a record, or to a part of one, without its lifetime. Equal by address.
pub(crate) struct Link<T: ?Sized>(NonNull<T>);

impl<T: ?Sized> Link<T> {
    pub fn new(target: &T) -> Self {
        Self(target.into())
    }

    /// Callers bound `'u` by their borrow of the universe or of one of its records.
    #[inline]
    pub fn get<'u>(self) -> &'u T {
        // SAFETY: the target is alive by the module's rules, and is never borrowed mutably.
        unsafe { self.0.as_ref() }
    }
}

impl<T: ?Sized> Deref for Link<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.get()
    }
}

impl<T: ?Sized> Clone for Link<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Link<T> {}

impl<T> PartialEq for Link<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Link<T> {}

impl<T> Hash for Link<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

// SAFETY: a link gives only `&T`.
unsafe impl<T: ?Sized + Sync> Send for Link<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Sync> Sync for Link<T> {}

/// A box that links may point into, which `Box`'s claim to be the only pointer forbids.
pub(crate) struct Owned<T: ?Sized>(NonNull<T>);

impl<T> Owned<T> {
    /// Builds a record that points back to itself. `build` may store the link, but not follow it.
    pub fn new_cyclic(build: impl FnOnce(Link<T>) -> T) -> Self {
        let place = NonNull::from(Box::leak(Box::new(MaybeUninit::<T>::uninit()))).cast::<T>();
        // SAFETY: the allocation is fresh and fits a `T`.
        unsafe { place.write(build(Link(place))) };
        Self(place)
    }
}

impl<T: ?Sized> Owned<T> {
    pub fn link(&self) -> Link<T> {
        Link(self.0)
    }
}

impl<T: ?Sized> From<Box<T>> for Owned<T> {
    fn from(boxed: Box<T>) -> Self {
        Self(Box::leak(boxed).into())
    }
}

impl<T: ?Sized> Deref for Owned<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.link().get()
    }
}

impl<T: ?Sized> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: both constructors leak a box that holds a `T`, and only this frees it.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

// SAFETY: this owns a `T`, which links may share with other threads.
unsafe impl<T: ?Sized + Send + Sync> Send for Owned<T> {}
// SAFETY: it gives only `&T`.
unsafe impl<T: ?Sized + Sync> Sync for Owned<T> {}

/// A slice that a record owns, or borrows from one that outlives it.
pub(crate) enum Shared<T> {
    Own(Owned<[T]>),
    Borrowed(Link<[T]>),
}

impl<T> Shared<T> {
    pub fn link(&self) -> Link<[T]> {
        match self {
            Self::Own(owned) => owned.link(),
            Self::Borrowed(link) => *link,
        }
    }

    pub fn owned_bytes(&self) -> usize {
        if let Self::Own(owned) = self { size_of_val(&**owned) } else { 0 }
    }
}

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self::Borrowed(Link::new(&[]))
    }
}

impl<T: Clone> From<Cow<'_, [T]>> for Shared<T> {
    fn from(items: Cow<'_, [T]>) -> Self {
        match items {
            Cow::Borrowed(items) => Self::Borrowed(Link::new(items)),
            Cow::Owned(items) => Self::Own(items.into_boxed_slice().into()),
        }
    }
}

impl<T> Deref for Shared<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.link().get()
    }
}

/// A class file with the bytes that it reads, which are its own or lent by a source of its loader.
pub(crate) struct Image {
    // Dropped before the bytes, and handed out only for the lifetime of `self`.
    file: ClassFile<'static>,
    pub bytes: Shared<u8>,
}

impl Image {
    pub fn parse<E>(bytes: Cow<'_, [u8]>, parse: impl FnOnce(&[u8]) -> Result<ClassFile<'_>, E>) -> Result<Self, E> {
        let bytes = Shared::from(bytes);
        Ok(Self { file: parse(bytes.link().get())?, bytes })
    }

    #[inline]
    pub fn file(&self) -> &ClassFile<'_> {
        &self.file
    }
}

/// Makes records equal by address, and shows them by name.
macro_rules! record {
    ($record:ident, |$this:ident| $name:expr) => {
        impl<B: crate::Binding> PartialEq for $record<B> {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl<B: crate::Binding> Eq for $record<B> {}

        impl<B: crate::Binding> std::hash::Hash for $record<B> {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self, state);
            }
        }

        impl<B: crate::Binding> std::fmt::Debug for $record<B> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                write!(f, "{}({})", stringify!($record), $name)
            }
        }
    };
}

pub(crate) use record;
