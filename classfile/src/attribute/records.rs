//! The rows and bodies of the simpler attributes.

use super::{Attributes, Body, Location};
use crate::error::Result;
use crate::wire::{Decode, Encode, Reader, Writer, records};
use crate::{ClassFile, ExportsFlags, InnerClassFlags, ModuleFlags, ParameterFlags, RequiresFlags, Table};
use alloc::{boxed::Box, vec::Vec};
use constpool::*;

records! { fixed
    /// A row of `LineNumberTable`.
    struct LineNumber {
        /// Where the line's code starts.
        start: u16,
        /// The line in the source file.
        line: u16,
    }

    /// A row of `LocalVariableTable` or `LocalVariableTypeTable`.
    struct LocalVariable {
        /// Where the variable's scope starts.
        start: u16,
        /// The scope's length in bytes of code.
        length: u16,
        /// The variable's name.
        name: Utf8Index,
        /// Its descriptor; its generic signature in `LocalVariableTypeTable`.
        descriptor: Utf8Index,
        /// Its slot.
        slot: u16,
    }

    /// A row of `InnerClasses`.
    struct InnerClass {
        /// The nested class.
        inner: ClassIndex,
        /// The class that it is a member of; none if it is local or anonymous.
        outer: Option<ClassIndex>,
        /// Its simple name; none if it is anonymous.
        name: Option<Utf8Index>,
        /// Its flags in the source.
        flags: InnerClassFlags,
    }

    /// The contents of `EnclosingMethod`.
    struct EnclosingMethod {
        /// The innermost enclosing class.
        class: ClassIndex,
        /// The enclosing method or constructor; none in an initialiser.
        method: Option<NameAndTypeIndex>,
    }

    /// A row of `MethodParameters`.
    struct MethodParameter {
        /// The parameter's name, if it has one.
        name: Option<Utf8Index>,
        /// Its flags.
        flags: ParameterFlags,
    }

    /// A dependence of a [`Module`].
    struct Requires {
        /// The required module.
        module: ModuleIndex,
        /// How it is required.
        flags: RequiresFlags,
        /// Its version at compile time.
        version: Option<Utf8Index>,
    }
}

records! {
    /// An item of `BootstrapMethods`.
    struct BootstrapMethod<'a> {
        /// The method to call.
        method: MethodHandleIndex,
        /// Its static arguments.
        arguments: Table<'a, Index>,
    }

    /// The contents of `Module`.
    struct Module<'a> {
        /// The module's name.
        name: ModuleIndex,
        /// Its flags.
        flags: ModuleFlags,
        /// Its version.
        version: Option<Utf8Index>,
        /// The modules that it depends on.
        requires: Table<'a, Requires>,
        /// The packages that it exports.
        exports: Vec<Exports<'a>>,
        /// The packages that it opens to reflection.
        opens: Vec<Exports<'a>>,
        /// The services that it uses.
        uses: Table<'a, ClassIndex>,
        /// The services that it provides.
        provides: Vec<Provides<'a>>,
    }

    /// A package that a [`Module`] exports or opens.
    struct Exports<'a> {
        /// The package.
        package: PackageIndex,
        /// The directive's flags.
        flags: ExportsFlags,
        /// The modules that it is for; empty for all.
        to: Table<'a, ModuleIndex>,
    }

    /// A service that a [`Module`] provides.
    struct Provides<'a> {
        /// The service's interface.
        service: ClassIndex,
        /// Its implementations.
        with: Table<'a, ClassIndex>,
    }
}

impl<'a> Decode<'a> for Box<Module<'a>> {
    fn decode(reader: &mut Reader<'a>) -> Result<Self> {
        reader.read().map(Box::new)
    }
}

impl Encode for Box<Module<'_>> {
    fn encode(&self, out: &mut Writer) {
        out.put(&**self);
    }
}

/// An item of `Record`.
#[derive(Clone, Copy, Debug)]
pub struct RecordComponent<'a> {
    /// The component's name.
    pub name: Utf8Index,
    /// Its descriptor.
    pub descriptor: Utf8Index,
    /// Its signature and annotations.
    pub attributes: Attributes<'a>,
}

impl<'a> Body<'a> for Vec<RecordComponent<'a>> {
    fn decode_in(class: &'a ClassFile<'a>, reader: &mut Reader<'a>) -> Result<Self> {
        reader.counted(|reader| {
            let (name, descriptor) = (reader.read()?, reader.read()?);
            Ok(RecordComponent {
                name,
                descriptor,
                attributes: Attributes::decode(class, reader, Location::Component)?,
            })
        })
    }
}

impl Encode for RecordComponent<'_> {
    fn encode(&self, out: &mut Writer) {
        out.put(&self.name).put(&self.descriptor).put(&self.attributes);
    }
}

/// The contents of an attribute that has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marker;

impl Decode<'_> for Marker {
    fn decode(_: &mut Reader<'_>) -> Result<Self> {
        Ok(Self)
    }
}

impl Encode for Marker {
    fn encode(&self, _: &mut Writer) {}
}

/// Text that fills the rest of an attribute.
impl<'a> Body<'a> for &'a Mutf8 {
    fn decode_in(_: &'a ClassFile<'a>, reader: &mut Reader<'a>) -> Result<Self> {
        reader.take(reader.rest().len()).map(Mutf8::new)
    }
}

impl Encode for &Mutf8 {
    fn encode(&self, out: &mut Writer) {
        out.raw(self.as_bytes());
    }
}
