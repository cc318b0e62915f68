//! A class being built or edited.

use super::assembler::Spare;
use super::parts::borrow_all;
use super::{Assembler, AttributeDef, BuildError, BuildErrorKind, CodeDef, FieldDef, MemberDef, MethodDef};
use crate::class::MAGIC;
use crate::wire::{Encode, Writer};
use crate::{Attribute, AttributeKind, ClassFile, ClassFlags, FieldFlags, MethodFlags, Version};
use alloc::{borrow::ToOwned, format, vec, vec::Vec};
use constpool::{ClassIndex, Index, Literal, MethodHandleIndex, Mutf8, PoolBuilder, Text, Utf8Index};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// Enough for most attributes.
const SCRATCH: usize = 1000;

/// What an attribute is attached to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The class itself.
    Class,
    /// The field at a position.
    Field(usize),
    /// The method at a position.
    Method(usize),
    /// The last field.
    LastField,
    /// The last method.
    LastMethod,
}

/// A class file that can be changed and written.
///
/// The pool only grows, so every index stays valid, and attributes that are left alone are copied unread.
#[derive(Clone, Debug)]
pub struct ClassBuilder<'a> {
    version: Version,
    pool: PoolBuilder,
    flags: ClassFlags,
    this_class: ClassIndex,
    super_class: Option<ClassIndex>,
    interfaces: Vec<ClassIndex>,
    fields: Vec<FieldDef<'a>>,
    methods: Vec<MethodDef<'a>>,
    attributes: Vec<AttributeDef<'a>>,
    /// The positions of the bootstrap methods added so far, by their encoding.
    bootstraps: IndexMap<Vec<u8>, u16, RandomState>,
    /// The constants for the names of standard attributes, once they have been needed.
    pub(super) names: [Option<Utf8Index>; AttributeKind::COUNT],
    /// Where attributes are written before their length is known.
    scratch: Writer,
    /// The assembler's buffers, between methods.
    pub(super) spare: Spare,
    /// The class file being edited. It is empty for a new class.
    source: &'a [u8],
    /// The length of the class being edited, or a guess.
    size_hint: usize,
    error: Option<BuildError>,
}

impl<'a> ClassFile<'a> {
    /// Starts a changed copy. With no changes, it is written back byte for byte.
    pub fn edit(&self) -> ClassBuilder<'_> {
        ClassBuilder {
            version: self.version(),
            pool: self.pool().into(),
            flags: self.flags(),
            this_class: self.this_class(),
            super_class: self.super_class(),
            interfaces: self.interfaces().iter().collect(),
            fields: self.fields().map(FieldDef::from).collect(),
            methods: self.methods().map(MethodDef::from).collect(),
            attributes: borrow_all(self.attributes()),
            bootstraps: IndexMap::default(),
            names: [None; AttributeKind::COUNT],
            scratch: Writer::with_capacity(SCRATCH),
            spare: Spare::default(),
            source: self.bytes(),
            size_hint: self.bytes().len(),
            error: None,
        }
    }
}

impl<'a> ClassBuilder<'a> {
    /// Starts a public class that extends `java/lang/Object`.
    ///
    /// From Java 7 on, code that jumps needs stack map frames: give them to the assembler, or have them computed
    /// by `cortado-verify`. Java 5 needs none, and every JVM still runs it.
    pub fn new(name: impl Text, version: Version) -> Self {
        let mut class = Self {
            version,
            pool: PoolBuilder::new(),
            flags: ClassFlags::PUBLIC | ClassFlags::SUPER,
            this_class: ClassIndex(0),
            super_class: None,
            interfaces: Vec::new(),
            fields: Vec::new(),
            methods: Vec::new(),
            attributes: Vec::new(),
            bootstraps: IndexMap::default(),
            names: [None; AttributeKind::COUNT],
            scratch: Writer::with_capacity(SCRATCH),
            spare: Spare::default(),
            source: &[],
            size_hint: 1024,
            error: None,
        };
        class.this_class = class.constant(|pool| pool.class(name));
        class.extends("java/lang/Object");
        class
    }

    /// The constant pool.
    pub fn pool(&mut self) -> &mut PoolBuilder {
        &mut self.pool
    }

    /// Adds constants, leaving any error for [`finish`](Self::finish): `class.constant(|pool| pool.class("A"))`.
    pub fn constant<T: Default>(
        &mut self,
        add: impl FnOnce(&mut PoolBuilder) -> Result<T, constpool::BuildError>,
    ) -> T {
        add(&mut self.pool).unwrap_or_else(|error| self.fail(error.into()))
    }

    /// The constant for this class.
    pub fn this_class(&self) -> ClassIndex {
        self.this_class
    }

    /// Sets the version.
    pub fn version(&mut self, version: Version) -> &mut Self {
        self.version = version;
        self
    }

    /// Sets the access flags.
    pub fn flags(&mut self, flags: ClassFlags) -> &mut Self {
        self.flags = flags;
        self
    }

    /// Makes this a public interface.
    pub fn interface(&mut self) -> &mut Self {
        self.flags(ClassFlags::PUBLIC | ClassFlags::INTERFACE | ClassFlags::ABSTRACT)
    }

    /// Sets the superclass.
    pub fn extends(&mut self, name: impl Text) -> &mut Self {
        self.super_class = Some(self.constant(|pool| pool.class(name)));
        self
    }

    /// Removes the superclass, as for `java/lang/Object` or a module.
    pub fn no_superclass(&mut self) -> &mut Self {
        self.super_class = None;
        self
    }

    /// Adds a direct superinterface.
    pub fn implements(&mut self, name: impl Text) -> &mut Self {
        let interface = self.constant(|pool| pool.class(name));
        self.interfaces.push(interface);
        self
    }

    /// Adds a field.
    pub fn field(&mut self, flags: FieldFlags, name: impl Text, descriptor: impl Text) -> &mut Self {
        let field = self.member(flags, name, descriptor);
        self.fields.push(field);
        self
    }

    /// Adds a field with a `ConstantValue`.
    pub fn constant_field(
        &mut self,
        flags: FieldFlags,
        name: impl Text,
        descriptor: impl Text,
        value: impl Literal,
    ) -> &mut Self {
        let value = self.constant(|pool| pool.literal(value));
        self.field(flags, name, descriptor).set_attribute(Place::LastField, &Attribute::ConstantValue(value))
    }

    /// Adds a method without code: an abstract or native one.
    pub fn declare_method(&mut self, flags: MethodFlags, name: impl Text, descriptor: impl Text) -> &mut Self {
        let method = self.member(flags, name, descriptor);
        self.methods.push(method);
        self
    }

    /// Adds a method whose code `body` assembles.
    pub fn method(
        &mut self,
        flags: MethodFlags,
        name: impl Text,
        descriptor: impl Text,
        body: impl FnOnce(&mut Assembler<'_, 'a>),
    ) -> &mut Self {
        let position = self.methods.len();
        self.declare_method(flags, name, descriptor).assemble(position, body)
    }

    /// Adds a public constructor with no parameters, which calls that of the superclass set so far, if any.
    pub fn default_constructor(&mut self) -> &mut Self {
        let parent = self.super_class.and_then(|parent| self.pool.view().class_name(parent).ok().map(Mutf8::to_owned));
        self.method(MethodFlags::PUBLIC, "<init>", "()V", |code| {
            if let Some(parent) = parent {
                code.aload(0).invokespecial(parent, "<init>", "()V");
            }
            code.return_();
        })
    }

    /// Gives the method at `position` the code that `body` assembles. To keep the old code in it, see
    /// [`Assembler::splice`].
    pub fn assemble(&mut self, position: usize, body: impl FnOnce(&mut Assembler<'_, 'a>)) -> &mut Self {
        let Some(&MethodDef { flags, name, descriptor, .. }) = self.methods.get(position) else {
            self.fail::<()>(BuildErrorKind::NoSuchPlace(Place::Method(position)));
            return self;
        };
        self.reuse_name(Place::Method(position), AttributeKind::Code);
        let failed_before = self.error.is_some();
        let mut assembler = Assembler::new(self);
        body(&mut assembler);
        match assembler.finish(flags, descriptor) {
            Ok(code) => _ = self.replace(Place::Method(position), code),
            Err(error) => self.fail(error),
        }
        if !failed_before && let Some(error) = &mut self.error {
            let text = |index| self.pool.view().utf8(index).unwrap_or_default();
            error.method = Some(format!("{}{}", text(name), text(descriptor)));
        }
        self
    }

    /// Gives the method at `position` this code.
    pub fn set_code(&mut self, position: usize, code: &CodeDef<'_>) -> &mut Self {
        let code = self.encode_standard(AttributeKind::Code, code);
        self.replace(Place::Method(position), code)
    }

    /// Finds or adds a bootstrap method, and returns its position for `Dynamic` and `InvokeDynamic` constants.
    pub fn bootstrap(&mut self, method: MethodHandleIndex, arguments: &[Index]) -> u16 {
        let item = self.bytes_of(|out| out.put(&method).put(arguments));
        if let Some(&position) = self.bootstraps.get(&item) {
            return position;
        }
        let name = AttributeKind::BootstrapMethods.name();
        let attribute = self
            .position_of(Place::Class, &Mutf8::encode(name))
            .unwrap_or_else(|| self.add_raw_attribute(Place::Class, name, vec![0, 0]).attributes.len() - 1);
        let table = self.attributes[attribute].bytes.to_mut();
        let Some(count) = table.first_chunk_mut().filter(|count| **count != u16::MAX.to_be_bytes()) else {
            return self.fail(BuildErrorKind::TooLarge);
        };
        let position = u16::from_be_bytes(*count);
        *count = (position + 1).to_be_bytes();
        table.extend_from_slice(&item);
        self.bootstraps.insert(item, position);
        position
    }

    /// Whether each constant and bootstrap method of `class` has the same index here.
    pub(super) fn has_constants_of(&self, class: &ClassFile<'_>) -> bool {
        if core::ptr::eq(self.source, class.bytes()) {
            return true;
        }
        // Both tables start with a two-byte count, and only grow.
        let extends = |own: &[u8], other: &[u8]| {
            own.get(2..).zip(other.get(2..)).is_some_and(|(own, other)| own.starts_with(other))
        };
        let own_bootstraps = self.position_of(Place::Class, &Mutf8::encode(AttributeKind::BootstrapMethods.name()));
        let own_bootstraps = own_bootstraps.map_or(&[0, 0][..], |index| &self.attributes[index].bytes);
        extends(self.pool.as_bytes(), class.pool().as_bytes())
            && class
                .attributes()
                .all(AttributeKind::BootstrapMethods)
                .all(|other| extends(own_bootstraps, other.bytes()))
    }

    /// Sets the `SourceFile` attribute.
    pub fn source_file(&mut self, name: impl Text) -> &mut Self {
        let name = self.constant(|pool| pool.utf8(name));
        self.set_attribute(Place::Class, &Attribute::SourceFile(name))
    }

    /// Adds an attribute, or replaces the first of its name. Its indices must be those of this class's pool.
    pub fn set_attribute(&mut self, place: Place, attribute: &Attribute<'_>) -> &mut Self {
        if let Some(kind) = attribute.kind() {
            self.reuse_name(place, kind);
        }
        let attribute = self.encode(attribute);
        self.replace(place, attribute)
    }

    /// Adds an attribute of any name and contents.
    pub fn add_raw_attribute(&mut self, place: Place, name: impl Text, bytes: impl Into<Vec<u8>>) -> &mut Self {
        let attribute = AttributeDef { name: self.constant(|pool| pool.utf8(name)), bytes: bytes.into().into() };
        self.change_attributes(place, |attributes| attributes.push(attribute))
    }

    /// Removes all attributes of this name.
    pub fn remove_attribute(&mut self, place: Place, name: impl Text) -> &mut Self {
        while let Some(position) = self.position_of(place, &name.to_mutf8()) {
            self.change_attributes(place, |attributes| drop(attributes.remove(position)));
        }
        self
    }

    /// Encodes an attribute for this class, to be put in a [`CodeDef`] or [`MemberDef`].
    pub fn encode(&mut self, attribute: &Attribute<'_>) -> AttributeDef<'static> {
        let name = match attribute {
            Attribute::Unknown(raw) => self.constant(|pool| pool.utf8(raw.name().unwrap_or_default())),
            _ => attribute.kind().map(|kind| self.name_of(kind)).unwrap_or_default(),
        };
        AttributeDef { name, bytes: self.bytes_of(|out| out.put(attribute)).into() }
    }

    /// The direct superinterfaces, to change at will.
    pub fn interfaces_mut(&mut self) -> &mut Vec<ClassIndex> {
        &mut self.interfaces
    }

    /// The fields, to change at will.
    pub fn fields_mut(&mut self) -> &mut Vec<FieldDef<'a>> {
        &mut self.fields
    }

    /// The methods, to change at will.
    pub fn methods_mut(&mut self) -> &mut Vec<MethodDef<'a>> {
        &mut self.methods
    }

    /// The attributes of the class or a member.
    pub fn attributes(&self, place: Place) -> Option<&[AttributeDef<'a>]> {
        Some(match place {
            Place::Class => &self.attributes,
            Place::Field(position) => &self.fields.get(position)?.attributes,
            Place::Method(position) => &self.methods.get(position)?.attributes,
            Place::LastField => &self.fields.last()?.attributes,
            Place::LastMethod => &self.methods.last()?.attributes,
        })
    }

    /// The attributes of the class or a member, to change at will.
    pub fn attributes_mut(&mut self, place: Place) -> Option<&mut Vec<AttributeDef<'a>>> {
        Some(match place {
            Place::Class => &mut self.attributes,
            Place::Field(position) => &mut self.fields.get_mut(position)?.attributes,
            Place::Method(position) => &mut self.methods.get_mut(position)?.attributes,
            Place::LastField => &mut self.fields.last_mut()?.attributes,
            Place::LastMethod => &mut self.methods.last_mut()?.attributes,
        })
    }

    /// Writes the class file, or returns the first error met in building it.
    pub fn finish(&self) -> Result<Vec<u8>, BuildError> {
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        let mut out = Writer::with_capacity(self.size_hint);
        out.put(&MAGIC).put(&self.version.minor).put(&self.version.major).raw(self.pool.as_bytes());
        out.put(&self.flags).put(&self.this_class).put(&self.super_class).put(&self.interfaces);
        out.put(&self.fields).put(&self.methods).put(&self.attributes);
        if out.overflowed { Err(BuildError { method: None, kind: BuildErrorKind::TooLarge }) } else { Ok(out.bytes) }
    }

    /// Keeps the first error, and returns a stand-in for the value that could not be had.
    pub(super) fn fail<T: Default>(&mut self, kind: BuildErrorKind) -> T {
        self.error.get_or_insert(BuildError { method: None, kind });
        T::default()
    }

    fn member<Flags>(&mut self, flags: Flags, name: impl Text, descriptor: impl Text) -> MemberDef<'a, Flags> {
        let (name, descriptor) = self.constant(|pool| Ok((pool.utf8(name)?, pool.utf8(descriptor)?)));
        MemberDef { flags, name, descriptor, attributes: Vec::new() }
    }

    /// Takes a name's constant from the attribute about to be replaced, which spares a search of the pool.
    fn reuse_name(&mut self, place: Place, kind: AttributeKind) {
        if self.names[kind as usize].is_none() {
            let position = self.position_of(place, Mutf8::new(kind.name().as_bytes()));
            self.names[kind as usize] = position.zip(self.attributes(place)).map(|(position, all)| all[position].name);
        }
    }

    fn name_of(&mut self, kind: AttributeKind) -> Utf8Index {
        let name = self.names[kind as usize].unwrap_or_else(|| self.constant(|pool| pool.utf8(kind.name())));
        *self.names[kind as usize].insert(name)
    }

    pub(super) fn encode_standard(
        &mut self,
        kind: AttributeKind,
        body: &(impl Encode + ?Sized),
    ) -> AttributeDef<'static> {
        AttributeDef { name: self.name_of(kind), bytes: self.bytes_of(|out| out.put(body)).into() }
    }

    fn bytes_of(&mut self, write: impl FnOnce(&mut Writer) -> &mut Writer) -> Vec<u8> {
        self.scratch.bytes.clear();
        if write(&mut self.scratch).overflowed {
            self.fail(BuildErrorKind::TooLarge)
        } else {
            self.scratch.bytes.clone()
        }
    }

    fn position_of(&self, place: Place, name: &Mutf8) -> Option<usize> {
        let pool = self.pool.view();
        self.attributes(place)?.iter().position(|attribute| pool.utf8(attribute.name).is_ok_and(|own| own == name))
    }

    fn replace(&mut self, place: Place, attribute: AttributeDef<'a>) -> &mut Self {
        let position = self.position_of(place, self.pool.view().utf8(attribute.name).unwrap_or_default());
        self.change_attributes(place, |attributes| match position {
            Some(position) => attributes[position] = attribute,
            None => attributes.push(attribute),
        })
    }

    fn change_attributes(&mut self, place: Place, change: impl FnOnce(&mut Vec<AttributeDef<'a>>)) -> &mut Self {
        match self.attributes_mut(place) {
            Some(attributes) => change(attributes),
            None => self.fail(BuildErrorKind::NoSuchPlace(place)),
        }
        self
    }
}
