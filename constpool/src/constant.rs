//! The entries of a pool (JVMS 4.4), as stored and with their indices followed.

use crate::{ClassIndex, Index, Mutf8, NameAndTypeIndex, Utf8Index};
use core::fmt;

macro_rules! tags {
    ($($name:ident = $byte:literal, $size:literal, $since:literal;)*) => {
        /// The kind of an entry.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Tag {
            $(#[doc = concat!("`CONSTANT_", stringify!($name), "`")] $name = $byte,)*
        }

        impl Tag {
            /// The tag that `byte` stands for.
            #[inline]
            pub const fn from_byte(byte: u8) -> Option<Self> {
                match byte {
                    $($byte => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// The first major class file version that has this tag.
            pub const fn since(self) -> u16 {
                match self { $(Self::$name => $since,)* }
            }

            /// An entry's size in bytes, with its tag and without a `Utf8`'s text.
            pub(crate) const fn size(self) -> u8 {
                match self { $(Self::$name => $size,)* }
            }
        }

        impl Constant<'_> {
            /// The kind of this entry.
            pub const fn tag(&self) -> Tag {
                match self { $(Self::$name(..) => Tag::$name,)* }
            }
        }
    };
}

// name = byte, size, since
tags! {
    Utf8 = 1, 3, 45;
    Integer = 3, 5, 45;
    Float = 4, 5, 45;
    Long = 5, 9, 45;
    Double = 6, 9, 45;
    Class = 7, 3, 45;
    String = 8, 3, 45;
    Fieldref = 9, 5, 45;
    Methodref = 10, 5, 45;
    InterfaceMethodref = 11, 5, 45;
    NameAndType = 12, 5, 45;
    MethodHandle = 15, 4, 51;
    MethodType = 16, 3, 51;
    Dynamic = 17, 5, 55;
    InvokeDynamic = 18, 5, 51;
    Module = 19, 3, 53;
    Package = 20, 3, 53;
}

impl Tag {
    /// How many indices an entry takes: two for `Long` and `Double`, otherwise one.
    pub const fn slots(self) -> u16 {
        if matches!(self, Self::Long | Self::Double) { 2 } else { 1 }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// An entry as the class file stores it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    /// Text.
    Utf8(&'a Mutf8),
    /// An `int`.
    Integer(i32),
    /// A `float`.
    Float(f32),
    /// A `long`.
    Long(i64),
    /// A `double`.
    Double(f64),
    /// A class by its internal name, or an array class by its descriptor.
    Class(Utf8Index),
    /// A string literal.
    String(Utf8Index),
    /// A field.
    Fieldref(ClassIndex, NameAndTypeIndex),
    /// A method of a class.
    Methodref(ClassIndex, NameAndTypeIndex),
    /// A method of an interface.
    InterfaceMethodref(ClassIndex, NameAndTypeIndex),
    /// A name and a descriptor.
    NameAndType(Utf8Index, Utf8Index),
    /// What a handle does, and to which field or method.
    MethodHandle(ReferenceKind, Index),
    /// A method descriptor.
    MethodType(Utf8Index),
    /// A constant that a bootstrap method, given by its position in `BootstrapMethods`, computes.
    Dynamic(u16, NameAndTypeIndex),
    /// A call site that a bootstrap method, given by its position in `BootstrapMethods`, links.
    InvokeDynamic(u16, NameAndTypeIndex),
    /// A module by name.
    Module(Utf8Index),
    /// A package by internal name.
    Package(Utf8Index),
}

/// What a method handle does (JVMS 5.4.3.5).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum ReferenceKind {
    /// Reads an instance field.
    GetField = 1,
    /// Reads a static field.
    GetStatic,
    /// Writes an instance field.
    PutField,
    /// Writes a static field.
    PutStatic,
    /// Calls a virtual method.
    InvokeVirtual,
    /// Calls a static method.
    InvokeStatic,
    /// Calls an instance method without dispatch.
    InvokeSpecial,
    /// Allocates an object and calls its constructor.
    NewInvokeSpecial,
    /// Calls an interface method.
    InvokeInterface,
}

impl ReferenceKind {
    /// The kind that `byte` stands for.
    pub const fn from_byte(byte: u8) -> Option<Self> {
        Some(match byte {
            1 => Self::GetField,
            2 => Self::GetStatic,
            3 => Self::PutField,
            4 => Self::PutStatic,
            5 => Self::InvokeVirtual,
            6 => Self::InvokeStatic,
            7 => Self::InvokeSpecial,
            8 => Self::NewInvokeSpecial,
            9 => Self::InvokeInterface,
            _ => return None,
        })
    }

    /// Whether the handle's target is a field.
    pub const fn is_field(self) -> bool {
        self as u8 <= Self::PutStatic as u8
    }
}

/// A `NameAndType` entry with its indices followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameAndType<'a> {
    /// The simple name.
    pub name: &'a Mutf8,
    /// A field or method descriptor.
    pub descriptor: &'a Mutf8,
}

/// A field or method reference with its indices followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemberRef<'a> {
    /// The entry of the class in which the member is looked up.
    pub class: ClassIndex,
    /// That class's name.
    pub class_name: &'a Mutf8,
    /// The member's name.
    pub name: &'a Mutf8,
    /// The member's descriptor.
    pub descriptor: &'a Mutf8,
    /// Whether the entry is an `InterfaceMethodref`.
    pub is_interface: bool,
}

/// A `MethodHandle` entry with its indices followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodHandle<'a> {
    /// What the handle does.
    pub kind: ReferenceKind,
    /// The entry of its target.
    pub reference: Index,
    /// Its target.
    pub member: MemberRef<'a>,
}

/// A `Dynamic` or `InvokeDynamic` entry with its indices followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dynamic<'a> {
    /// A position in the class's `BootstrapMethods` attribute.
    pub bootstrap: u16,
    /// The name that the bootstrap method receives.
    pub name: &'a Mutf8,
    /// A field descriptor for a constant, a method descriptor for a call site.
    pub descriptor: &'a Mutf8,
}
