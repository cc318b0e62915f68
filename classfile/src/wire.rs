//! How values are laid out in a class file. Each layout is stated once, for both reading and writing.

use crate::error::{Error, ErrorKind, Result};
use alloc::vec::Vec;
use constpool::*;
use nom::Parser;

/// The unread part of a file, an attribute or a method's code.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
    /// The offset in the file at which `rest` ends.
    end: usize,
}

impl<'a> Reader<'a> {
    /// Reads `bytes`, which lie at `offset` in the file.
    #[inline]
    pub(crate) fn new(bytes: &'a [u8], offset: usize) -> Self {
        Self { rest: bytes, end: offset + bytes.len() }
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.end - self.rest.len()
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub(crate) fn error(&self, kind: ErrorKind) -> Error {
        Error { offset: self.offset(), kind }
    }

    /// An error about the byte just read.
    pub(crate) fn bad_tag(&self, kind: ErrorKind) -> Error {
        Error { offset: self.offset() - 1, kind }
    }

    /// Runs a parser that can fail only for lack of input.
    #[inline]
    pub(crate) fn run<T>(&mut self, mut parser: impl Parser<&'a [u8], Output = T, Error = ()>) -> Result<T> {
        let (rest, value) = parser.parse_complete(self.rest).map_err(|_| self.error(ErrorKind::Truncated))?;
        self.rest = rest;
        Ok(value)
    }

    #[inline]
    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or(self.error(ErrorKind::Truncated))
    }

    /// Splits off a reader of the next `length` bytes.
    #[inline]
    pub(crate) fn section(&mut self, length: usize) -> Result<Self> {
        Ok(Self { rest: self.take(length)?, end: self.offset() })
    }

    #[inline]
    pub(crate) fn read<T: Decode<'a>>(&mut self) -> Result<T> {
        T::decode(self)
    }

    /// Reads `count` items. Nothing is reserved, so memory follows the input and not the count.
    #[inline]
    pub(crate) fn repeat<T, C: Default + Extend<T>>(
        &mut self,
        count: usize,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        let mut items = C::default();
        for _ in 0..count {
            items.extend([item(self)?]);
        }
        Ok(items)
    }

    /// Reads a two-byte count and that many items.
    #[inline]
    pub(crate) fn counted<T, C: Default + Extend<T>>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<C> {
        let count = self.read::<u16>()?;
        self.repeat(count.into(), item)
    }

    #[inline]
    pub(crate) fn finish(self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.error(ErrorKind::TrailingBytes)) }
    }
}

/// Bytes being written. A count or length that does not fit its field is noted, to be reported once at the end.
#[derive(Clone, Debug, Default)]
pub struct Writer {
    pub(crate) bytes: Vec<u8>,
    pub(crate) overflowed: bool,
}

impl Writer {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self { bytes: Vec::with_capacity(capacity), overflowed: false }
    }

    #[inline]
    pub(crate) fn put(&mut self, value: &(impl Encode + ?Sized)) -> &mut Self {
        value.encode(self);
        self
    }

    #[inline]
    pub(crate) fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub(crate) fn count<N: TryFrom<usize> + Default + Encode>(&mut self, count: usize) -> &mut Self {
        let narrow = N::try_from(count);
        self.overflowed |= narrow.is_err();
        self.put(&narrow.unwrap_or_default())
    }

    #[inline]
    pub(crate) fn all<T: Encode>(&mut self, items: &[T]) -> &mut Self {
        for item in items {
            item.encode(self);
        }
        self
    }
}

/// A value that can be read from a class file.
pub trait Decode<'a>: Sized {
    fn decode(reader: &mut Reader<'a>) -> Result<Self>;
}

/// A value that can be written to a class file.
pub trait Encode {
    fn encode(&self, out: &mut Writer);
}

/// A value of a fixed size, for which any bytes will do.
pub trait Fixed: Copy {
    const SIZE: usize;

    /// Reads the first `SIZE` bytes.
    fn from_bytes(bytes: &[u8]) -> Self;
}

impl<'a, T: Fixed> Decode<'a> for T {
    #[inline]
    fn decode(reader: &mut Reader<'a>) -> Result<Self> {
        reader.take(T::SIZE).map(T::from_bytes)
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Fixed for $type {
            const SIZE: usize = size_of::<Self>();

            #[inline]
            fn from_bytes(bytes: &[u8]) -> Self {
                Self::from_be_bytes(*bytes.first_chunk().expect("callers pass at least SIZE bytes"))
            }
        }

        impl Encode for $type {
            #[inline]
            fn encode(&self, out: &mut Writer) {
                out.raw(&self.to_be_bytes());
            }
        }
    )*};
}

integers!(u8 i8 u16 i16 u32 i32);

/// Lays out a type as a `u16`.
macro_rules! two_bytes {
    ($type:ty, $wrap:expr, $unwrap:expr) => {
        impl $crate::wire::Fixed for $type {
            const SIZE: usize = 2;

            #[inline]
            fn from_bytes(bytes: &[u8]) -> Self {
                $wrap(<u16 as $crate::wire::Fixed>::from_bytes(bytes))
            }
        }

        impl $crate::wire::Encode for $type {
            #[inline]
            fn encode(&self, out: &mut $crate::wire::Writer) {
                out.put(&$unwrap(*self));
            }
        }
    };
}
pub(crate) use two_bytes;

macro_rules! indices {
    ($($index:ident)*) => {$(
        two_bytes!($index, $index, u16::from);
        two_bytes!(Option<$index>, |raw| (raw != 0).then_some($index(raw)), |index: Self| index.map_or(0, u16::from));
    )*};
}

indices!(Index Utf8Index ClassIndex FieldIndex MethodIndex NameAndTypeIndex MethodHandleIndex InvokeDynamicIndex);
indices!(ModuleIndex PackageIndex);

impl<'a, T: Decode<'a>> Decode<'a> for Vec<T> {
    fn decode(reader: &mut Reader<'a>) -> Result<Self> {
        reader.counted(T::decode)
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Writer) {
        out.count::<u16>(self.len()).all(self);
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, out: &mut Writer) {
        out.put(self.as_slice());
    }
}

/// Declares structs whose fields lie one after another. Those marked `fixed` can be the rows of a `Table`.
macro_rules! records {
    (fixed $($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl $crate::wire::Fixed for $name {
            const SIZE: usize = 0 $(+ <$type as $crate::wire::Fixed>::SIZE)*;

            #[inline]
            fn from_bytes(rest: &[u8]) -> Self {
                $(let ($field, rest) = rest.split_at(<$type as $crate::wire::Fixed>::SIZE);)*
                let _ = rest;
                Self { $($field: $crate::wire::Fixed::from_bytes($field),)* }
            }
        }

        impl $crate::wire::Encode for $name {
            #[inline]
            fn encode(&self, out: &mut $crate::wire::Writer) {
                out$(.put(&self.$field))*;
            }
        }
    )*};
    ($($(#[$doc:meta])* struct $name:ident<$a:lifetime> { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name<$a> { $($(#[$field_doc])* pub $field: $type,)* }

        impl<$a> $crate::wire::Decode<$a> for $name<$a> {
            #[inline]
            fn decode(reader: &mut $crate::wire::Reader<$a>) -> Result<Self, $crate::Error> {
                Ok(Self { $($field: reader.read()?,)* })
            }
        }

        impl $crate::wire::Encode for $name<'_> {
            fn encode(&self, out: &mut $crate::wire::Writer) {
                out$(.put(&self.$field))*;
            }
        }
    )*};
}
pub(crate) use records;
