//! Fields and methods (JVMS 4.5, 4.6).

use crate::attribute::{Attributes, Location};
use crate::error::{Error, ErrorKind, Result};
use crate::wire::Fixed;
use crate::{ClassFile, Code, FieldFlags, MethodFlags};
use constpool::{FieldType, MethodDescriptor, Mutf8, Utf8Index};
use core::fmt;

/// A view of a [`Field`] or a [`Method`], which differ in their flags.
#[derive(Clone, Copy)]
pub struct Member<'a, Flags> {
    class: &'a ClassFile<'a>,
    offset: u32,
    flags: Flags,
    name: Utf8Index,
    descriptor: Utf8Index,
}

/// A view of a field.
pub type Field<'a> = Member<'a, FieldFlags>;

/// A view of a method.
pub type Method<'a> = Member<'a, MethodFlags>;

impl<'a, Flags: Fixed> Member<'a, Flags> {
    /// The member that `parse` found at `offset`.
    #[inline]
    pub(crate) fn at(class: &'a ClassFile<'a>, offset: u32) -> Self {
        let header = &class.bytes()[offset as usize..offset as usize + 6];
        let (name, descriptor) = (Fixed::from_bytes(&header[2..]), Fixed::from_bytes(&header[4..]));
        Self { class, offset, flags: Fixed::from_bytes(header), name, descriptor }
    }

    /// The class that declares it.
    #[inline]
    pub fn class(&self) -> &'a ClassFile<'a> {
        self.class
    }

    /// The access flags.
    #[inline]
    pub fn flags(&self) -> Flags {
        self.flags
    }

    /// The constant for the name.
    #[inline]
    pub fn name_index(&self) -> Utf8Index {
        self.name
    }

    /// The constant for the descriptor.
    #[inline]
    pub fn descriptor_index(&self) -> Utf8Index {
        self.descriptor
    }

    /// The name.
    #[inline]
    pub fn name(&self) -> Result<&'a Mutf8> {
        Ok(self.class.pool().utf8(self.name)?)
    }

    /// The descriptor's text.
    #[inline]
    pub fn descriptor(&self) -> Result<&'a Mutf8> {
        Ok(self.class.pool().utf8(self.descriptor)?)
    }

    /// Whether it has this name and descriptor.
    pub fn is(&self, name: &str, descriptor: &str) -> bool {
        self.name().is_ok_and(|own| own == name) && self.descriptor().is_ok_and(|own| own == descriptor)
    }

    #[inline]
    fn attributes_in(&self, location: Location) -> Attributes<'a> {
        Attributes::at(self.class, self.offset as usize + 6, location)
    }

    fn bad_descriptor(&self) -> Error {
        Error { offset: self.offset as usize + 4, kind: ErrorKind::BadDescriptor }
    }
}

impl<'a> Field<'a> {
    /// The field's attributes.
    #[inline]
    pub fn attributes(&self) -> Attributes<'a> {
        self.attributes_in(Location::Field)
    }

    /// The descriptor, parsed.
    pub fn field_type(&self) -> Result<FieldType<'a>> {
        FieldType::parse(self.descriptor()?).map_err(|_| self.bad_descriptor())
    }
}

impl<'a> Method<'a> {
    /// The method's attributes.
    #[inline]
    pub fn attributes(&self) -> Attributes<'a> {
        self.attributes_in(Location::Method)
    }

    /// The descriptor, parsed.
    pub fn method_type(&self) -> Result<MethodDescriptor<'a>> {
        MethodDescriptor::parse(self.descriptor()?).map_err(|_| self.bad_descriptor())
    }

    /// The method's code; none if it is abstract or native.
    #[inline]
    pub fn code(&self) -> Result<Option<Code<'a>>> {
        self.attributes().code()
    }
}

impl<Flags: Fixed + fmt::Debug> fmt::Debug for Member<'_, Flags> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Member").field(&self.flags).field(&self.name()).field(&self.descriptor()).finish()
    }
}
