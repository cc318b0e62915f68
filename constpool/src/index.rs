//! Pool indices. A type records what an index should name; the pool checks that it does.

use core::fmt;

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u16);

        impl From<u16> for $name {
            #[inline]
            fn from(index: u16) -> Self {
                Self(index)
            }
        }

        impl From<$name> for u16 {
            #[inline]
            fn from(index: $name) -> u16 {
                index.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "#{}", self.0)
            }
        }
    )*};
}

macro_rules! typed_indices {
    ($($(#[$doc:meta])* $name:ident)*) => {
        indices! { $($(#[$doc])* $name)* }
        $(impl From<$name> for Index {
            #[inline]
            fn from(index: $name) -> Self {
                Self(index.0)
            }
        })*
    };
}

indices! {
    /// Names an entry of any kind.
    Index
}

typed_indices! {
    /// Names a `Utf8` entry.
    Utf8Index
    /// Names a `Class` entry.
    ClassIndex
    /// Names a `Fieldref` entry.
    FieldIndex
    /// Names a `Methodref` or an `InterfaceMethodref` entry.
    MethodIndex
    /// Names a `NameAndType` entry.
    NameAndTypeIndex
    /// Names a `MethodHandle` entry.
    MethodHandleIndex
    /// Names an `InvokeDynamic` entry.
    InvokeDynamicIndex
    /// Names a `Module` entry.
    ModuleIndex
    /// Names a `Package` entry.
    PackageIndex
}
