//! Primitive values in slots.

use constpool::Kind;

/// The slot for a value that C left in the low bits of a register, whose other bits mean nothing.
#[inline]
pub(crate) fn narrow(kind: Kind, bits: u64) -> u64 {
    match kind {
        Kind::Boolean => u64::from(bits as u8 != 0),
        Kind::Byte => (bits as i8).into_slot(),
        Kind::Char => (bits as u16).into_slot(),
        Kind::Short => (bits as i16).into_slot(),
        Kind::Int | Kind::Float | Kind::Reference => u64::from(bits as u32),
        Kind::Long | Kind::Double => bits,
        Kind::Void => 0,
    }
}

/// The C type of a Java primitive. `u8` is `jboolean`, in which C may leave any value.
pub(crate) trait Primitive: Copy {
    const KIND: Kind;

    fn from_slot(slot: u64) -> Self;
    fn into_slot(self) -> u64;
}

macro_rules! primitives {
    ($($type:ty, $kind:ident, |$slot:pat_param| $from:expr, |$value:pat_param| $into:expr;)*) => {$(
        impl Primitive for $type {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn from_slot($slot: u64) -> Self {
                $from
            }

            #[inline]
            fn into_slot(self) -> u64 {
                let $value = self;
                $into
            }
        }
    )*};
}

primitives! {
    bool, Boolean, |slot| slot as u8 != 0,             |value| value.into();
    u8,   Boolean, |slot| slot as u8,                  |value| u64::from(value & 1);
    i8,   Byte,    |slot| slot as i8,                  |value| i32::from(value).into_slot();
    u16,  Char,    |slot| slot as u16,                 |value| value.into();
    i16,  Short,   |slot| slot as i16,                 |value| i32::from(value).into_slot();
    i32,  Int,     |slot| slot as i32,                 |value| value.cast_unsigned().into();
    i64,  Long,    |slot| slot.cast_signed(),          |value| value.cast_unsigned();
    f32,  Float,   |slot| f32::from_bits(slot as u32), |value| value.to_bits().into();
    f64,  Double,  |slot| f64::from_bits(slot),        |value| value.to_bits();
    (),   Void,    |_| {},                             |()| 0;
}
