//! Access flags. Bits that have no name here are kept as they are.

use crate::wire::two_bytes;

macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident { $($flag:ident = $bit:literal),* })*) => {$(
        bitflags::bitflags! {
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: u16 {
                $(#[doc = concat!("`ACC_", stringify!($flag), "`")] const $flag = $bit;)*
            }
        }

        two_bytes!($name, $name::from_bits_retain, |flags: $name| flags.bits());
    )*};
}

flags! {
    /// The flags of a class (JVMS 4.1).
    ClassFlags {
        PUBLIC = 0x1, FINAL = 0x10, SUPER = 0x20, INTERFACE = 0x200, ABSTRACT = 0x400, SYNTHETIC = 0x1000,
        ANNOTATION = 0x2000, ENUM = 0x4000, MODULE = 0x8000
    }
    /// The flags of a field (JVMS 4.5).
    FieldFlags {
        PUBLIC = 0x1, PRIVATE = 0x2, PROTECTED = 0x4, STATIC = 0x8, FINAL = 0x10, VOLATILE = 0x40, TRANSIENT = 0x80,
        SYNTHETIC = 0x1000, ENUM = 0x4000
    }
    /// The flags of a method (JVMS 4.6).
    MethodFlags {
        PUBLIC = 0x1, PRIVATE = 0x2, PROTECTED = 0x4, STATIC = 0x8, FINAL = 0x10, SYNCHRONIZED = 0x20, BRIDGE = 0x40,
        VARARGS = 0x80, NATIVE = 0x100, ABSTRACT = 0x400, STRICT = 0x800, SYNTHETIC = 0x1000
    }
    /// The flags of a nested class as its source declares them (JVMS 4.7.6).
    InnerClassFlags {
        PUBLIC = 0x1, PRIVATE = 0x2, PROTECTED = 0x4, STATIC = 0x8, FINAL = 0x10, INTERFACE = 0x200, ABSTRACT = 0x400,
        SYNTHETIC = 0x1000, ANNOTATION = 0x2000, ENUM = 0x4000
    }
    /// The flags of a method's parameter (JVMS 4.7.24).
    ParameterFlags { FINAL = 0x10, SYNTHETIC = 0x1000, MANDATED = 0x8000 }
    /// The flags of a module (JVMS 4.7.25).
    ModuleFlags { OPEN = 0x20, SYNTHETIC = 0x1000, MANDATED = 0x8000 }
    /// The flags of a module's dependence (JVMS 4.7.25).
    RequiresFlags { TRANSITIVE = 0x20, STATIC_PHASE = 0x40, SYNTHETIC = 0x1000, MANDATED = 0x8000 }
    /// The flags of an exported or opened package (JVMS 4.7.25).
    ExportsFlags { SYNTHETIC = 0x1000, MANDATED = 0x8000 }
}
