//! The types of constants. Each is worked out once for a class, however many instructions use it.

use crate::error::Result;
use crate::machine::Machine;
use crate::slot::Slot;
use crate::{Algorithm, Problem};
use alloc::{boxed::Box, vec, vec::Vec};
use classfile::constpool::{ClassIndex, Index, Tag, Utf8Index};
use classfile::{Constant, ConstantPool};
use core::ops::Range;

/// The types in a method descriptor, or that of a field as its `result`.
#[derive(Clone, Copy)]
pub(crate) struct Signature {
    /// Where its parameters start in [`Constants::parameters`].
    start: u32,
    /// The slots that its parameters take.
    pub slots: u8,
    /// `TOP` for `void`.
    pub result: Slot,
}

impl Signature {
    #[inline]
    pub fn parameters(self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.slots)
    }
}

/// What a member's name says about how it may be called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Naming {
    Ordinary,
    Constructor,
    Internal,
}

/// A field, a method or a dynamic call site.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub index: Index,
    pub tag: Tag,
    pub naming: Naming,
    /// Whether only objects of the current class may reach it; unknown until that matters.
    pub is_protected: Option<bool>,
    pub name: Utf8Index,
    pub descriptor: Utf8Index,
    pub owner: Slot,
    pub signature: Signature,
}

/// What is known of a pool entry. Positions refer to the lists in [`Constants`].
#[derive(Clone, Copy)]
enum Entry {
    Unknown,
    Class(Slot),
    Member(u16),
    Signature(u16),
}

pub(crate) struct Constants {
    entries: Vec<Entry>,
    members: Vec<Member>,
    signatures: Vec<Signature>,
    /// The parameters of all signatures, slot by slot.
    pub parameters: Vec<Slot>,
}

impl Constants {
    pub fn new(pool: &ConstantPool<'_>) -> Self {
        let count = usize::from(pool.count());
        Self {
            entries: vec![Entry::Unknown; count],
            members: Vec::with_capacity(count / 4),
            signatures: Vec::with_capacity(count / 4),
            parameters: Vec::with_capacity(count / 4),
        }
    }

    #[inline]
    fn entry(&self, index: impl Into<u16>) -> Entry {
        self.entries.get(usize::from(index.into())).copied().unwrap_or(Entry::Unknown)
    }

    pub fn set_protected(&mut self, member: &Member, is_protected: bool) {
        if let Entry::Member(position) = self.entry(member.index) {
            self.members[usize::from(position)].is_protected = Some(is_protected);
        }
    }
}

impl Machine<'_> {
    /// The fault of an instruction that cannot use this constant.
    #[cold]
    pub fn bad_constant(&self, index: impl Into<u16>) -> Box<crate::error::Fault> {
        match index.into() {
            index if (1..self.pool.count()).contains(&index) => Problem::BadConstantKind(index).into(),
            index => Problem::BadConstantIndex(index).into(),
        }
    }

    #[inline]
    pub fn class(&mut self, index: ClassIndex) -> Result<Slot> {
        match self.constants.entry(index) {
            Entry::Class(class) => Ok(class),
            _ => self.read_class(index),
        }
    }

    fn read_class(&mut self, index: ClassIndex) -> Result<Slot> {
        let name = self.pool.class_name(index).map_err(|_| self.bad_constant(index))?;
        self.budget.spend(name.len())?;
        let class = if index == self.file.this_class() { self.this } else { self.lattice.named(name)? };
        self.constants.entries[usize::from(index.0)] = Entry::Class(class);
        Ok(class)
    }

    /// The member at `index`, if the instruction `accepts` its kind.
    #[inline(always)]
    pub fn member(&mut self, index: impl Into<Index>, accepts: impl Fn(Tag) -> bool) -> Result<Member> {
        let index = index.into();
        let position = match self.constants.entry(index) {
            Entry::Member(position) => position,
            _ => self.read_member(index)?,
        };
        let member = self.constants.members[usize::from(position)];
        if accepts(member.tag) { Ok(member) } else { Err(self.bad_constant(index)) }
    }

    fn read_member(&mut self, index: Index) -> Result<u16> {
        let (tag, owner, name_and_type) = match self.pool.get(index) {
            Ok(Constant::Fieldref(class, rest)) => (Tag::Fieldref, self.class(class)?, rest),
            Ok(Constant::Methodref(class, rest)) => (Tag::Methodref, self.class(class)?, rest),
            Ok(Constant::InterfaceMethodref(class, rest)) => (Tag::InterfaceMethodref, self.class(class)?, rest),
            Ok(Constant::InvokeDynamic(_, rest)) => (Tag::InvokeDynamic, Slot::TOP, rest),
            Ok(Constant::Dynamic(_, rest)) => (Tag::Dynamic, Slot::TOP, rest),
            _ => return Err(self.bad_constant(index)),
        };
        let Constant::NameAndType(name, descriptor) = self.pool.get(name_and_type)? else {
            return Err(Problem::Malformed.into());
        };
        let naming = match self.pool.utf8(name)?.as_bytes() {
            b"<init>" => Naming::Constructor,
            [b'<', ..] => Naming::Internal,
            _ => Naming::Ordinary,
        };
        let signature = self.signature(descriptor)?;
        let position = self.constants.members.len() as u16;
        self.constants.members.push(Member {
            index,
            tag,
            naming,
            is_protected: None,
            name,
            descriptor,
            owner,
            signature,
        });
        self.constants.entries[usize::from(index.0)] = Entry::Member(position);
        Ok(position)
    }

    pub fn signature(&mut self, descriptor: Utf8Index) -> Result<Signature> {
        if let Entry::Signature(position) = self.constants.entry(descriptor) {
            return Ok(self.constants.signatures[usize::from(position)]);
        }
        let Constants { entries, signatures, parameters, .. } = &mut self.constants;
        let (mut text, start) = (self.pool.utf8(descriptor)?.as_bytes(), parameters.len());
        if let Some(list) = text.strip_prefix(b"(") {
            text = list;
            while !text.starts_with(b")") {
                let parameter = self.lattice.read_type(&mut text)?;
                parameter.push_onto(parameters);
            }
            text = &text[1..];
        }
        let result = if text == b"V" { Slot::TOP } else { self.lattice.read_type(&mut text)? };
        let slots = u8::try_from(parameters.len() - start).map_err(|_| Problem::Malformed)?;
        let signature = Signature { start: start as u32, slots, result };
        entries[usize::from(descriptor.0)] = Entry::Signature(signatures.len() as u16);
        signatures.push(signature);
        Ok(signature)
    }

    /// The type that `ldc` or, if `is_pair`, `ldc2_w` pushes.
    pub fn loadable(&mut self, index: Index, is_pair: bool) -> Result<Slot> {
        let has_class_literals = self.lattice.algorithm == Algorithm::TypeChecking || self.version >= 49;
        let value = match self.pool.tag(index) {
            Some(Tag::Integer) => Slot::INT,
            Some(Tag::Float) => Slot::FLOAT,
            Some(Tag::Long) => Slot::LONG,
            Some(Tag::Double) => Slot::DOUBLE,
            Some(Tag::String) => Slot::STRING,
            Some(Tag::Class) if has_class_literals => Slot::MIRROR,
            Some(Tag::MethodType) => Slot::METHOD_TYPE,
            Some(Tag::MethodHandle) => Slot::METHOD_HANDLE,
            _ => self.member(index, |tag| tag == Tag::Dynamic)?.signature.result,
        };
        if value.rest().is_some() == is_pair { Ok(value) } else { Err(self.bad_constant(index)) }
    }
}
