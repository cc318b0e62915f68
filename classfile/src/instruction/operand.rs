//! The ways in which an instruction's operands are stored.

use crate::error::{ErrorKind, Result};
use crate::wire::{Reader, Writer};
use constpool::Kind;
use core::marker::PhantomData;

/// A way to store a `T` in the instruction at `bci`.
pub(super) trait Operand<T> {
    fn read(reader: &mut Reader<'_>, bci: u32) -> Result<T>;
    fn fits(value: T, bci: u32) -> bool;
    fn write(value: T, bci: u32, out: &mut Writer);
}

macro_rules! numbers {
    ($($stored:ty as $value:ty),*) => {$(
        impl Operand<$value> for $stored {
            #[inline(always)]
            fn read(reader: &mut Reader<'_>, _: u32) -> Result<$value> {
                reader.read::<Self>().map(<$value>::from)
            }

            #[inline]
            fn fits(value: $value, _: u32) -> bool {
                <$value>::from(value as Self) == value
            }

            #[inline]
            fn write(value: $value, _: u32, out: &mut Writer) {
                out.put(&(value as Self));
            }
        }
    )*};
}

numbers!(u8 as u8, u8 as u16, u16 as u16, i8 as i16, i16 as i16, i8 as i32, i16 as i32, i32 as i32);

/// A pool index, stored as an `N`.
pub(super) struct Pool<N = u16>(PhantomData<N>);

impl<N: Operand<u16>, T: From<u16> + Into<u16>> Operand<T> for Pool<N> {
    #[inline(always)]
    fn read(reader: &mut Reader<'_>, bci: u32) -> Result<T> {
        N::read(reader, bci).map(T::from)
    }

    #[inline]
    fn fits(index: T, bci: u32) -> bool {
        N::fits(index.into(), bci)
    }

    #[inline]
    fn write(index: T, bci: u32, out: &mut Writer) {
        N::write(index.into(), bci, out);
    }
}

/// A target, stored as an `N` relative to the instruction.
pub(super) struct Jump<N = i16>(PhantomData<N>);

impl<N: Operand<i32>> Operand<u32> for Jump<N> {
    #[inline(always)]
    fn read(reader: &mut Reader<'_>, bci: u32) -> Result<u32> {
        N::read(reader, bci).map(|distance| bci.wrapping_add_signed(distance))
    }

    #[inline]
    fn fits(target: u32, bci: u32) -> bool {
        N::fits(target.wrapping_sub(bci) as i32, bci)
    }

    #[inline]
    fn write(target: u32, bci: u32, out: &mut Writer) {
        N::write(target.wrapping_sub(bci) as i32, bci, out);
    }
}

/// An operand and `ZEROS` unused bytes after it.
pub(super) struct Padded<O, const ZEROS: usize>(PhantomData<O>);

impl<O: Operand<T>, T, const ZEROS: usize> Operand<T> for Padded<O, ZEROS> {
    #[inline(always)]
    fn read(reader: &mut Reader<'_>, bci: u32) -> Result<T> {
        let value = O::read(reader, bci)?;
        reader.take(ZEROS).map(|_| value)
    }

    #[inline]
    fn fits(value: T, bci: u32) -> bool {
        O::fits(value, bci)
    }

    #[inline]
    fn write(value: T, bci: u32, out: &mut Writer) {
        O::write(value, bci, out);
        out.raw(&[0; ZEROS]);
    }
}

/// The element type of `newarray`.
pub(super) struct ArrayType;

impl ArrayType {
    const FIRST: u8 = 4;
    const KINDS: [Kind; 8] =
        [Kind::Boolean, Kind::Char, Kind::Float, Kind::Double, Kind::Byte, Kind::Short, Kind::Int, Kind::Long];
}

impl Operand<Kind> for ArrayType {
    #[inline(always)]
    fn read(reader: &mut Reader<'_>, _: u32) -> Result<Kind> {
        let code: u8 = reader.read()?;
        let kind = Self::KINDS.get(usize::from(code.wrapping_sub(Self::FIRST)));
        kind.copied().ok_or_else(|| reader.bad_tag(ErrorKind::UnknownArrayType(code)))
    }

    fn fits(kind: Kind, _: u32) -> bool {
        kind.is_primitive()
    }

    fn write(kind: Kind, _: u32, out: &mut Writer) {
        out.put(&(Self::FIRST + Self::KINDS.iter().take_while(|&&other| other != kind).count() as u8));
    }
}
