//! Java values: untagged as running code has them, and tagged for showing.

use constpool::Kind;
use heap::Ref;

/// One local variable, operand, argument or result. It carries no tag: its reader knows its type.
///
/// A `long` or `double` fills one slot. Among arguments and locals it keeps the JVM's numbering, so the slot after
/// it is unused. Narrower values are the low 32 bits, and the high bits mean nothing.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Slot(u64);

impl Slot {
    /// Zero, `false` and null at once. Also what a `void` method may return.
    pub const ZERO: Slot = Slot(0);

    /// Wraps raw bits.
    #[inline(always)]
    pub const fn from_bits(bits: u64) -> Slot {
        Slot(bits)
    }

    /// Wraps an `int`, or a `byte`, `short` or `char` that has been widened to one.
    #[inline(always)]
    pub const fn from_int(value: i32) -> Slot {
        Slot(value as u32 as u64)
    }

    /// Wraps a `boolean`.
    #[inline(always)]
    pub const fn from_bool(value: bool) -> Slot {
        Slot(value as u64)
    }

    /// Wraps a `long`.
    #[inline(always)]
    pub const fn from_long(value: i64) -> Slot {
        Slot(value as u64)
    }

    /// Wraps a `float`.
    #[inline(always)]
    pub const fn from_float(value: f32) -> Slot {
        Slot(value.to_bits() as u64)
    }

    /// Wraps a `double`.
    #[inline(always)]
    pub const fn from_double(value: f64) -> Slot {
        Slot(value.to_bits())
    }

    /// Wraps a reference.
    #[inline(always)]
    pub fn from_ref(value: Ref) -> Slot {
        Slot(u64::from(value.bits()))
    }

    /// All 64 bits.
    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0
    }

    /// The slot as an `int`.
    #[inline(always)]
    pub const fn int(self) -> i32 {
        self.0 as i32
    }

    /// The slot as a `boolean`.
    #[inline(always)]
    pub const fn bool(self) -> bool {
        self.int() != 0
    }

    /// The slot as a `long`.
    #[inline(always)]
    pub const fn long(self) -> i64 {
        self.0 as i64
    }

    /// The slot as a `float`.
    #[inline(always)]
    pub const fn float(self) -> f32 {
        f32::from_bits(self.0 as u32)
    }

    /// The slot as a `double`.
    #[inline(always)]
    pub const fn double(self) -> f64 {
        f64::from_bits(self.0)
    }

    /// The slot as a reference.
    #[inline(always)]
    pub fn reference(self) -> Ref {
        Ref::from_bits(self.0 as u32)
    }
}

/// A local variable, operand or result, with its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// An `int`, or a narrower type.
    Int(i32),
    /// A `long`.
    Long(i64),
    /// A `float`.
    Float(f32),
    /// A `double`.
    Double(f64),
    /// An object or null. It is good until the next collection.
    Reference(Ref),
    /// No value: a local that has not been set, or the second half of a `long` or `double`.
    Unset,
}

impl Value {
    /// Reads a slot as a value of `kind`.
    pub fn new(slot: Slot, kind: Kind) -> Value {
        match kind.computational() {
            Kind::Int => Value::Int(slot.int()),
            Kind::Long => Value::Long(slot.long()),
            Kind::Float => Value::Float(slot.float()),
            Kind::Double => Value::Double(slot.double()),
            Kind::Reference => Value::Reference(slot.reference()),
            _ => Value::Unset,
        }
    }

    /// Its type, which is `Void` if it is unset.
    pub fn kind(self) -> Kind {
        match self {
            Value::Int(_) => Kind::Int,
            Value::Long(_) => Kind::Long,
            Value::Float(_) => Kind::Float,
            Value::Double(_) => Kind::Double,
            Value::Reference(_) => Kind::Reference,
            Value::Unset => Kind::Void,
        }
    }

    /// The value without its type.
    pub fn slot(self) -> Slot {
        match self {
            Value::Int(value) => Slot::from_int(value),
            Value::Long(value) => Slot::from_long(value),
            Value::Float(value) => Slot::from_float(value),
            Value::Double(value) => Slot::from_double(value),
            Value::Reference(value) => Slot::from_ref(value),
            Value::Unset => Slot::ZERO,
        }
    }
}
