//! The parts of a class being built. Those that come from an existing class borrow its bytes.

use crate::wire::{Encode, Writer};
use crate::{Attributes, Code, Field, FieldFlags, Handler, Method, MethodFlags, RawAttribute};
use alloc::{borrow::Cow, vec::Vec};
use constpool::Utf8Index;

/// An encoded attribute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttributeDef<'a> {
    /// Its name.
    pub name: Utf8Index,
    /// Its contents.
    pub bytes: Cow<'a, [u8]>,
}

/// A field or method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberDef<'a, Flags> {
    /// Its access flags.
    pub flags: Flags,
    /// Its name.
    pub name: Utf8Index,
    /// Its descriptor.
    pub descriptor: Utf8Index,
    /// Its attributes, a method's code among them.
    pub attributes: Vec<AttributeDef<'a>>,
}

/// A field.
pub type FieldDef<'a> = MemberDef<'a, FieldFlags>;

/// A method.
pub type MethodDef<'a> = MemberDef<'a, MethodFlags>;

/// A method's code, for changes that move no instruction. See [`set_code`](super::ClassBuilder::set_code).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CodeDef<'a> {
    /// The most slots that the operand stack holds.
    pub max_stack: u16,
    /// The number of local variable slots.
    pub max_locals: u16,
    /// The encoded instructions.
    pub bytecode: Cow<'a, [u8]>,
    /// The exception table.
    pub handlers: Vec<Handler>,
    /// The code's own attributes.
    pub attributes: Vec<AttributeDef<'a>>,
}

impl<'a> From<RawAttribute<'a>> for AttributeDef<'a> {
    fn from(raw: RawAttribute<'a>) -> Self {
        Self { name: raw.name_index(), bytes: raw.bytes().into() }
    }
}

pub(super) fn borrow_all(attributes: Attributes<'_>) -> Vec<AttributeDef<'_>> {
    attributes.iter().map(AttributeDef::from).collect()
}

impl<'a> From<Field<'a>> for FieldDef<'a> {
    fn from(field: Field<'a>) -> Self {
        let attributes = borrow_all(field.attributes());
        Self { flags: field.flags(), name: field.name_index(), descriptor: field.descriptor_index(), attributes }
    }
}

impl<'a> From<Method<'a>> for MethodDef<'a> {
    fn from(method: Method<'a>) -> Self {
        let attributes = borrow_all(method.attributes());
        Self { flags: method.flags(), name: method.name_index(), descriptor: method.descriptor_index(), attributes }
    }
}

impl<'a> From<Code<'a>> for CodeDef<'a> {
    fn from(code: Code<'a>) -> Self {
        Self {
            max_stack: code.max_stack(),
            max_locals: code.max_locals(),
            bytecode: code.bytes().into(),
            handlers: code.handlers().iter().collect(),
            attributes: borrow_all(code.attributes()),
        }
    }
}

impl Encode for AttributeDef<'_> {
    fn encode(&self, out: &mut Writer) {
        out.put(&self.name).count::<u32>(self.bytes.len()).raw(&self.bytes);
    }
}

impl<Flags: Encode> Encode for MemberDef<'_, Flags> {
    fn encode(&self, out: &mut Writer) {
        out.put(&self.flags).put(&self.name).put(&self.descriptor).put(&self.attributes);
    }
}

impl Encode for CodeDef<'_> {
    fn encode(&self, out: &mut Writer) {
        out.put(&self.max_stack).put(&self.max_locals).count::<u32>(self.bytecode.len()).raw(&self.bytecode);
        out.put(&self.handlers).put(&self.attributes);
    }
}
