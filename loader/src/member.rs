//! The records of fields and methods.

use std::fmt;

use classfile::constpool::{Kind, MethodDescriptor, Mutf8, Utf8Index};
use classfile::{FieldFlags, MethodFlags};

use crate::class::Signature;
use crate::names::{CONSTRUCTOR, INITIALISER};
use crate::raw::{Link, record};
use crate::{Binding, Class};

/// A member's name and descriptor. Their lengths tell most members apart without a look at the class file.
#[derive(Clone, Copy, Default)]
pub(crate) struct Key {
    name: Utf8Index,
    descriptor: Utf8Index,
    pub lengths: u32,
}

impl Key {
    pub fn of(name: (Utf8Index, &Mutf8), descriptor: (Utf8Index, &Mutf8)) -> Self {
        Self { name: name.0, descriptor: descriptor.0, lengths: Self::lengths_of(name.1, descriptor.1) }
    }

    #[inline]
    pub fn lengths_of(name: &Mutf8, descriptor: &Mutf8) -> u32 {
        (name.len() << 16 ^ descriptor.len()) as u32
    }
}

pub(crate) trait Keyed {
    fn key(&self) -> &Key;
    /// The name and the descriptor.
    fn texts(&self) -> [&Mutf8; 2];
}

/// Empty if the index is wrong, which only a class that skipped the format check allows.
#[inline]
fn text<B: Binding>(class: &Class<B>, index: Utf8Index) -> &Mutf8 {
    class.file().and_then(|file| file.pool().utf8(index).ok()).unwrap_or_default()
}

macro_rules! member {
    ($record:ident, $flags:ident: $($test:ident $flag:ident),*) => {
        impl<B: Binding> $record<B> {
            /// The class that declares it.
            #[inline]
            pub fn class(&self) -> &Class<B> {
                &self.class
            }

            /// The access flags.
            #[inline]
            pub fn flags(&self) -> $flags {
                self.flags
            }

            $(#[doc = concat!("Whether the flags have `", stringify!($flag), "`.")]
            #[inline]
            pub fn $test(&self) -> bool {
                self.flags.contains($flags::$flag)
            })*
        }

        impl<B: Binding> Keyed for $record<B> {
            #[inline]
            fn key(&self) -> &Key {
                &self.key
            }

            #[inline(always)]
            fn texts(&self) -> [&Mutf8; 2] {
                [self.name(), self.descriptor()]
            }
        }

        record!($record, |member| member);
    };
}

/// A field of a loaded class. It displays as `p.Class.name`.
pub struct Field<B: Binding = ()> {
    /// The VM's own data.
    pub data: B::FieldData,
    class: Link<Class<B>>,
    key: Key,
    flags: FieldFlags,
    kind: Kind,
    offset: u32,
}

member!(Field, FieldFlags: is_public PUBLIC, is_private PRIVATE, is_protected PROTECTED, is_static STATIC,
    is_final FINAL, is_volatile VOLATILE);

/// A field whose class has no record yet.
pub(crate) struct FieldPlan {
    /// All zeros for an extra field.
    pub key: Key,
    pub flags: FieldFlags,
    pub kind: Kind,
    pub offset: std::cell::Cell<u32>,
}

impl<B: Binding> Field<B> {
    pub(crate) fn new(class: Link<Class<B>>, plan: &FieldPlan) -> Self {
        let FieldPlan { key, flags, kind, .. } = *plan;
        Self { data: Default::default(), class, key, flags, kind, offset: plan.offset.get() }
    }

    /// The name.
    pub fn name(&self) -> &Mutf8 {
        self.class
            .extra(self.index())
            .map_or_else(|| text(&self.class, self.key.name), |it| Mutf8::new(it.name.as_bytes()))
    }

    /// The descriptor.
    pub fn descriptor(&self) -> &Mutf8 {
        match self.class.extra(self.index()) {
            Some(extra) => Mutf8::new(extra.descriptor.as_bytes()),
            None => text(&self.class, self.key.descriptor),
        }
    }

    /// The kind of its value.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its offset in bytes, from the start of the object or, if it is static, of its class's statics.
    #[inline]
    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// Its position in [`Class::fields`]. Extra fields are numbered after those.
    pub fn index(&self) -> usize {
        (std::ptr::from_ref(self).addr() - self.class.fields().as_ptr().addr()) / size_of::<Self>()
    }

    /// Its entry in the class file; `None` for an extra field.
    pub fn info(&self) -> Option<classfile::Field<'_>> {
        self.class.file()?.field(self.index())
    }
}

impl<B: Binding> fmt::Display for Field<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class(), self.name())
    }
}

/// A method of a loaded class. It displays as `void p.Class.name(int, long[])`.
pub struct Method<B: Binding = ()> {
    /// The VM's own data.
    pub data: B::MethodData,
    class: Link<Class<B>>,
    key: Key,
    flags: MethodFlags,
    index: u16,
    table_index: u32,
}

const NO_TABLE_INDEX: u32 = u32::MAX;

member!(Method, MethodFlags: is_public PUBLIC, is_private PRIVATE, is_protected PROTECTED, is_static STATIC,
    is_final FINAL, is_native NATIVE, is_abstract ABSTRACT, is_synchronized SYNCHRONIZED);

/// Whether a method takes part in overriding.
#[inline]
pub(crate) fn is_virtual(flags: MethodFlags, name: &Mutf8) -> bool {
    !flags.intersects(MethodFlags::STATIC | MethodFlags::PRIVATE) && !name.as_bytes().starts_with(b"<")
}

impl<B: Binding> Method<B> {
    pub(crate) fn all_of(class: &Class<B>) -> Box<[Self]> {
        let Some(file) = class.file() else { return Box::default() };
        class.owner().charge(file.methods().len() * size_of::<Self>());
        let mut next_slot = class.superclass().filter(|_| !class.is_interface()).map_or(0, Class::table_len);
        let record = |(index, method): (usize, classfile::Method<'_>)| {
            let (name, descriptor) = (method.name().unwrap_or_default(), method.descriptor().unwrap_or_default());
            // An initialiser's other flags are to be ignored, and an old one need not say that it is static.
            let flags = if name == INITIALISER { MethodFlags::STATIC } else { method.flags() };
            let has_slot = is_virtual(flags, name) && !flags.contains(MethodFlags::FINAL) && !class.is_final();
            let table_index = if has_slot { next_slot } else { NO_TABLE_INDEX };
            next_slot += u32::from(has_slot);
            let key = Key::of((method.name_index(), name), (method.descriptor_index(), descriptor));
            Self { data: Default::default(), class: Link::new(class), key, flags, index: index as u16, table_index }
        };
        file.methods().enumerate().map(record).collect()
    }

    /// The name.
    #[inline]
    pub fn name(&self) -> &Mutf8 {
        text(&self.class, self.key.name)
    }

    /// The descriptor.
    #[inline]
    pub fn descriptor(&self) -> &Mutf8 {
        text(&self.class, self.key.descriptor)
    }

    /// The descriptor, parsed.
    ///
    /// # Panics
    /// If it is malformed, which only a class that is not [verified](crate::Verify) allows.
    pub fn signature(&self) -> MethodDescriptor<'_> {
        MethodDescriptor::parse(self.descriptor()).expect("a trusted class has a malformed descriptor")
    }

    /// Its position in [`Class::methods`].
    #[inline]
    pub fn index(&self) -> usize {
        self.index.into()
    }

    /// Its entry in the class file, with its code and other attributes.
    pub fn info(&self) -> classfile::Method<'_> {
        self.class.file().and_then(|file| file.method(self.index())).expect("a method comes from its class's file")
    }

    /// Whether this is `<init>`.
    pub fn is_constructor(&self) -> bool {
        self.name() == CONSTRUCTOR
    }

    /// Whether this is one of the methods of `MethodHandle` and `VarHandle` that take any descriptor (JVMS 2.9.3).
    pub fn is_signature_polymorphic(&self) -> bool {
        self.flags.contains(MethodFlags::NATIVE | MethodFlags::VARARGS)
            && self.class.may_be_polymorphic()
            && self.descriptor().as_bytes().starts_with(b"([Ljava/lang/Object;)")
    }

    /// Where a dispatch table may cache what [`Class::select`] gives for this method; `None` if nothing can override
    /// it. Each method has an index of its own, below [`Class::table_len`] and above those of the superclasses. An
    /// interface numbers its methods from zero.
    #[inline]
    pub fn table_index(&self) -> Option<u32> {
        Some(self.table_index).filter(|&index| index != NO_TABLE_INDEX)
    }

    pub(crate) fn is_virtual(&self) -> bool {
        is_virtual(self.flags, self.name())
    }

    /// Displays this method as if `class` declared it.
    pub(crate) fn seen_in<'a>(&'a self, class: Option<&'a Class<B>>) -> Signature<'a, B> {
        Signature { class, name: self.name(), descriptor: self.descriptor() }
    }
}

impl<B: Binding> fmt::Display for Method<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.seen_in(Some(self.class())).fmt(f)
    }
}
