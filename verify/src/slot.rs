//! Verification types: one word each inside the verifier, and spelt out for its users.

use alloc::vec::Vec;
use classfile::{Kind, Mutf8Buf};
use core::fmt;

/// A verification type (JVMS 4.10.1.2).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Unusable: never set, or set to unrelated types on different paths.
    Top,
    /// An `int` or anything smaller.
    Int,
    /// A `float`.
    Float,
    /// A `long`.
    Long,
    /// A `double`.
    Double,
    /// `null`.
    Null,
    /// `this`, before a constructor has been called on it.
    UninitializedThis,
    /// What the `new` at this offset made, before a constructor has been called on it.
    Uninitialized(u16),
    /// Where to return from the subroutine that starts at this offset.
    ReturnAddress(u16),
    /// A class or array class, named as in a constant pool: `java/lang/String`, `[I`.
    Object(Mutf8Buf),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Top => f.write_str("top"),
            Self::Int => f.write_str("integer"),
            Self::Float => f.write_str("float"),
            Self::Long => f.write_str("long"),
            Self::Double => f.write_str("double"),
            Self::Null => f.write_str("null"),
            Self::UninitializedThis => f.write_str("uninitializedThis"),
            Self::Uninitialized(offset) => write!(f, "uninitialized {offset}"),
            Self::ReturnAddress(offset) => write!(f, "return address of subroutine {offset}"),
            Self::Object(name) => write!(f, "'{name}'"),
        }
    }
}

/// The position of a class name among those that one verification has met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Name(pub u32);

/// The type of one local variable or operand slot. Equal types have equal bits.
///
/// From the top, it holds the dimensions (8 bits), the element's tag (4), and a [`Name`] or a code offset (20).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot(u32);

const TAG_SHIFT: u32 = 20;
const DIMENSION_SHIFT: u32 = 24;

impl Slot {
    /// How many names fit.
    pub const NAMES: usize = 1 << TAG_SHIFT;

    pub const TOP: Self = Self::tagged(0);
    pub const INT: Self = Self::tagged(1);
    pub const FLOAT: Self = Self::tagged(2);
    pub const LONG: Self = Self::tagged(3);
    pub const DOUBLE: Self = Self::tagged(4);
    const LONG_REST: Self = Self::tagged(5);
    const DOUBLE_REST: Self = Self::tagged(6);
    // These four are only ever the elements of arrays.
    const BOOLEAN: Self = Self::tagged(7);
    const BYTE: Self = Self::tagged(8);
    const CHAR: Self = Self::tagged(9);
    const SHORT: Self = Self::tagged(10);
    const RETURN_ADDRESS: Self = Self::tagged(11);
    // References come last, so that one comparison recognises them.
    pub const UNINITIALIZED_THIS: Self = Self::tagged(12);
    const UNINITIALIZED: Self = Self::tagged(13);
    pub const NULL: Self = Self::tagged(14);
    const CLASS: Self = Self::tagged(15);

    const fn tagged(tag: u32) -> Self {
        Self(tag << TAG_SHIFT)
    }

    pub const fn class(name: Name) -> Self {
        Self(Self::CLASS.0 | name.0)
    }

    pub const fn uninitialized(new: u32) -> Self {
        Self(Self::UNINITIALIZED.0 | new)
    }

    pub const fn return_address(subroutine: u32) -> Self {
        Self(Self::RETURN_ADDRESS.0 | subroutine)
    }

    /// A primitive, as the element of an array.
    #[inline]
    pub const fn element_of(kind: Kind) -> Self {
        match kind {
            Kind::Boolean => Self::BOOLEAN,
            Kind::Byte => Self::BYTE,
            Kind::Char => Self::CHAR,
            Kind::Short => Self::SHORT,
            Kind::Int => Self::INT,
            Kind::Long => Self::LONG,
            Kind::Float => Self::FLOAT,
            Kind::Double => Self::DOUBLE,
            Kind::Reference | Kind::Void => Self::TOP,
        }
    }

    /// A primitive, as a value in a frame.
    #[inline]
    pub const fn value_of(kind: Kind) -> Self {
        Self::element_of(kind.computational())
    }

    /// The inverse of [`element_of`](Self::element_of). Either half of a `long` or `double` gives its kind.
    pub const fn kind(self) -> Kind {
        match self {
            Self::BOOLEAN => Kind::Boolean,
            Self::BYTE => Kind::Byte,
            Self::CHAR => Kind::Char,
            Self::SHORT => Kind::Short,
            Self::INT => Kind::Int,
            Self::FLOAT => Kind::Float,
            Self::LONG | Self::LONG_REST => Kind::Long,
            Self::DOUBLE | Self::DOUBLE_REST => Kind::Double,
            _ => Kind::Reference,
        }
    }

    /// What fills the second slot of a `long` or `double`.
    #[inline]
    pub const fn rest(self) -> Option<Self> {
        match self {
            Self::LONG => Some(Self::LONG_REST),
            Self::DOUBLE => Some(Self::DOUBLE_REST),
            _ => None,
        }
    }

    /// Appends the one or two slots of a value of this type.
    #[inline]
    pub fn push_onto(self, slots: &mut Vec<Self>) {
        slots.push(self);
        if let Some(rest) = self.rest() {
            slots.push(rest);
        }
    }

    #[inline]
    pub const fn is_rest(self) -> bool {
        matches!(self, Self::LONG_REST | Self::DOUBLE_REST)
    }

    /// Whether this is `null`, a class or an array.
    #[inline]
    pub const fn is_initialized(self) -> bool {
        self.0 >= Self::NULL.0
    }

    /// Whether this is a reference, initialized or not.
    #[inline]
    pub const fn is_reference(self) -> bool {
        self.0 >= Self::UNINITIALIZED_THIS.0
    }

    #[inline]
    pub const fn dimensions(self) -> u8 {
        (self.0 >> DIMENSION_SHIFT) as u8
    }

    #[inline]
    pub const fn is_array(self) -> bool {
        self.dimensions() > 0
    }

    /// The same element in another number of dimensions.
    #[inline]
    pub const fn with_dimensions(self, dimensions: u8) -> Self {
        Self(self.0 & ((1 << DIMENSION_SHIFT) - 1) | (dimensions as u32) << DIMENSION_SHIFT)
    }

    #[inline]
    pub const fn element(self) -> Self {
        self.with_dimensions(0)
    }

    /// The name of a class that is not an array.
    #[inline]
    pub fn name(self) -> Option<Name> {
        self.payload(Self::CLASS).map(Name)
    }

    /// Where an uninitialized object was made.
    #[inline]
    pub fn made_at(self) -> Option<u32> {
        self.payload(Self::UNINITIALIZED)
    }

    /// Where the subroutine of a return address starts.
    #[inline]
    pub fn subroutine(self) -> Option<u32> {
        self.payload(Self::RETURN_ADDRESS)
    }

    #[inline]
    fn payload(self, tag: Self) -> Option<u32> {
        Some(self.0 ^ tag.0).filter(|payload| payload >> TAG_SHIFT == 0)
    }
}
