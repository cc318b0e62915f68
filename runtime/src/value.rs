//! Java values in Rust.

use classfile::Kind;
use interp::Slot;

use crate::{Env, Obj};

/// A Java value with its type.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// A `boolean`.
    Boolean(bool),
    /// A `byte`.
    Byte(i8),
    /// A `char`.
    Char(u16),
    /// A `short`.
    Short(i16),
    /// An `int`.
    Int(i32),
    /// A `long`.
    Long(i64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// An object, or `None` for null.
    Reference(Option<Obj<'a>>),
    /// What a `void` method gives.
    Void,
}

/// Makes the argument list of a call from anything that converts to a [`Value`].
#[macro_export]
macro_rules! args {
    ($($value:expr),* $(,)?) => { &[$($crate::Value::from($value)),*] };
}

/// A Java type, named by the Rust type that holds it, or by [`Reference`].
///
/// It is sealed, and so [`Primitive`] is too: fields and arrays are accessed by [`KIND`](JavaType::KIND).
///
/// ```compile_fail,E0277
/// use cortado_runtime::{Env, JavaType, Kind, interp::Slot};
///
/// struct ForgedReference;
///
/// impl JavaType for ForgedReference {
///     const KIND: Kind = Kind::Reference;
///     type Value<'a> = i32;
///
///     unsafe fn from_slot(_: &Env, slot: Slot) -> i32 {
///         slot.int()
///     }
/// }
/// ```
pub trait JavaType: sealed::Sealed {
    /// The type's kind.
    const KIND: Kind;
    /// What a value is in Rust.
    type Value<'a>: Into<Value<'a>> + Copy;

    /// Reads a slot.
    ///
    /// # Safety
    /// `slot` holds a value of this type, and a reference is current.
    unsafe fn from_slot(env: &Env, slot: Slot) -> Self::Value<'_>;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::Reference {}
}

/// Stands for any reference type as a [`JavaType`].
#[derive(Debug)]
pub enum Reference {}

impl JavaType for Reference {
    const KIND: Kind = Kind::Reference;
    type Value<'a> = Option<Obj<'a>>;

    #[inline]
    unsafe fn from_slot(env: &Env, slot: Slot) -> Option<Obj<'_>> {
        // SAFETY: passed on to the caller.
        unsafe { env.local(slot.reference()) }
    }
}

/// One of the eight primitive types.
pub trait Primitive: for<'a> JavaType<Value<'a> = Self> + Copy + Default + Send + 'static {}

macro_rules! primitives {
    ($($kind:ident $type:ty, $read:expr, $write:expr;)*) => {
        $(impl JavaType for $type {
            const KIND: Kind = Kind::$kind;
            type Value<'a> = $type;

            #[inline]
            unsafe fn from_slot(_: &Env, slot: Slot) -> $type {
                $read(slot)
            }
        }

        impl sealed::Sealed for $type {}
        impl Primitive for $type {}

        impl From<$type> for Value<'_> {
            fn from(value: $type) -> Self {
                Value::$kind(value)
            }
        })*

        impl<'a> Value<'a> {
            /// The value's type.
            #[inline]
            pub fn kind(self) -> Kind {
                match self {
                    $(Value::$kind(_) => Kind::$kind,)*
                    Value::Reference(_) => Kind::Reference,
                    Value::Void => Kind::Void,
                }
            }

            /// The value without its type. A reference in it is good until the next collection.
            #[inline]
            pub fn to_slot(self, env: &Env) -> Slot {
                match self {
                    $(Value::$kind(value) => $write(value.into()),)*
                    Value::Reference(object) => Slot::from_ref(env.raw(object)),
                    Value::Void => Slot::ZERO,
                }
            }

            /// Reads a slot as a `kind`.
            ///
            /// # Safety
            /// If `kind` is `Reference`, the slot holds a null or current one.
            #[inline]
            pub unsafe fn from_slot(env: &'a Env, kind: Kind, slot: Slot) -> Self {
                match kind {
                    $(Kind::$kind => Value::$kind($read(slot)),)*
                    // SAFETY: passed on to the caller.
                    Kind::Reference => Value::Reference(unsafe { env.local(slot.reference()) }),
                    Kind::Void => Value::Void,
                }
            }
        }
    };
}

primitives! {
    Boolean bool, |slot: Slot| slot.int() != 0, Slot::from_bool;
    Byte i8, |slot: Slot| slot.int() as i8, Slot::from_int;
    Char u16, |slot: Slot| slot.int() as u16, Slot::from_int;
    Short i16, |slot: Slot| slot.int() as i16, Slot::from_int;
    Int i32, Slot::int, Slot::from_int;
    Long i64, Slot::long, Slot::from_long;
    Float f32, Slot::float, Slot::from_float;
    Double f64, Slot::double, Slot::from_double;
}

impl<'a> From<Obj<'a>> for Value<'a> {
    fn from(object: Obj<'a>) -> Self {
        Value::Reference(Some(object))
    }
}

impl<'a> From<Option<Obj<'a>>> for Value<'a> {
    fn from(object: Option<Obj<'a>>) -> Self {
        Value::Reference(object)
    }
}

impl<'a> Value<'a> {
    /// Java's `null`.
    pub const NULL: Self = Value::Reference(None);

    /// The value that a new field of this `kind` has.
    pub fn zero(kind: Kind) -> Self {
        match kind {
            Kind::Boolean => Value::Boolean(false),
            Kind::Char => Value::Char(0),
            Kind::Reference => Value::NULL,
            _ => Value::Byte(0).widen(kind).unwrap_or(Value::Void),
        }
    }

    /// The object, if this is a reference that is not null.
    pub fn object(self) -> Option<Obj<'a>> {
        if let Value::Reference(object) = self { object } else { None }
    }

    /// The number, if this is of an integral type.
    pub fn integer(self) -> Option<i64> {
        match self {
            Value::Byte(value) => Some(value.into()),
            Value::Char(value) => Some(value.into()),
            Value::Short(value) => Some(value.into()),
            Value::Int(value) => Some(value.into()),
            Value::Long(value) => Some(value),
            _ => None,
        }
    }

    /// The value as a `kind`, if that is its own or a widening primitive conversion leads there (JLS 5.1.2).
    pub fn widen(self, kind: Kind) -> Option<Self> {
        match (self, kind) {
            _ if self.kind() == kind => Some(self),
            (Value::Byte(value), Kind::Short) => Some(Value::Short(value.into())),
            (Value::Float(value), Kind::Double) => Some(Value::Double(value.into())),
            (Value::Long(_), Kind::Int) => None,
            (_, Kind::Int) => self.integer().map(|value| Value::Int(value as i32)),
            (_, Kind::Long) => self.integer().map(Value::Long),
            (_, Kind::Float) => self.integer().map(|value| Value::Float(value as f32)),
            (_, Kind::Double) => self.integer().map(|value| Value::Double(value as f64)),
            _ => None,
        }
    }
}
