//! Attributes (JVMS 4.7): raw bytes at once, typed contents on demand.

mod annotation;
mod raw;
mod records;
mod stack_map;

pub use annotation::*;
pub(crate) use raw::skip_attributes;
pub use raw::{AttributeIter, Attributes, RawAttribute};
pub use records::*;
pub use stack_map::*;

use crate::error::Result;
use crate::wire::{Decode, Encode, Reader, Writer};
use crate::{ClassFile, Code, List, Table};
use alloc::{boxed::Box, vec::Vec};
use constpool::{ClassIndex, Index, Mutf8, PackageIndex, Utf8Index};

/// What an attribute belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Class,
    Field,
    Method,
    Code,
    Component,
}

/// The contents of an attribute. Those with attributes of their own need the class.
pub(crate) trait Body<'a>: Sized {
    fn decode_in(class: &'a ClassFile<'a>, reader: &mut Reader<'a>) -> Result<Self>;
}

impl<'a, T: Decode<'a>> Body<'a> for T {
    #[inline]
    fn decode_in(_: &'a ClassFile<'a>, reader: &mut Reader<'a>) -> Result<Self> {
        reader.read()
    }
}

macro_rules! attributes {
    ($($(#[$doc:meta])* $name:ident $getter:ident($type:ty) since $since:literal in $($location:ident)|*;)*) => {
        /// The name of a standard attribute.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum AttributeKind {
            $($(#[$doc])* $name,)*
        }

        impl AttributeKind {
            pub(crate) const COUNT: usize = [$(Self::$name),*].len();

            /// The name as a class file spells it.
            #[inline]
            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name),)* }
            }

            /// The standard attribute of this name.
            #[inline]
            pub fn from_name(name: &Mutf8) -> Option<Self> {
                $(if name.as_bytes() == stringify!($name).as_bytes() {
                    return Some(Self::$name);
                })*
                None
            }

            /// The first major version in which HotSpot gives the attribute a meaning.
            #[inline]
            pub const fn since(self) -> u16 {
                match self { $(Self::$name => $since,)* }
            }

            #[inline]
            const fn belongs_in(self, location: Location) -> bool {
                match self { $(Self::$name => $(location as u8 == Location::$location as u8)||*,)* }
            }
        }

        /// The contents of an attribute.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Attribute<'a> {
            $($(#[$doc])* $name($type),)*
            /// An attribute that is not standard, or not in this place or version, and so has no meaning.
            Unknown(RawAttribute<'a>),
        }

        impl Attribute<'_> {
            /// The attribute's name, if it is a standard one.
            pub const fn kind(&self) -> Option<AttributeKind> {
                match self {
                    $(Self::$name(_) => Some(AttributeKind::$name),)*
                    Self::Unknown(_) => None,
                }
            }
        }

        impl Encode for Attribute<'_> {
            fn encode(&self, out: &mut Writer) {
                match self {
                    $(Self::$name(body) => out.put(body),)*
                    Self::Unknown(raw) => out.raw(raw.bytes()),
                };
            }
        }

        impl<'a> RawAttribute<'a> {
            /// Decodes the contents. Tables, lists and instructions in them are decoded as they are walked.
            #[inline]
            pub fn decode(&self) -> Result<Attribute<'a>> {
                match self.kind() {
                    $(Some(AttributeKind::$name) => self.body().map(Attribute::$name),)*
                    None => Ok(Attribute::Unknown(*self)),
                }
            }
        }

        /// Each of these decodes the first attribute of its kind, if there is one.
        impl<'a> Attributes<'a> {
            $($(#[$doc])*
            #[inline]
            pub fn $getter(&self) -> Result<Option<$type>> {
                self.get(AttributeKind::$name).map(|raw| raw.body()).transpose()
            })*
        }
    };
}

attributes! {
    /// A method's instructions and exception table.
    Code code(Code<'a>) since 0 in Method;
    /// Source lines by bytecode index.
    LineNumberTable line_number_table(Table<'a, LineNumber>) since 0 in Code;
    /// The names and descriptors of local variables.
    LocalVariableTable local_variable_table(Table<'a, LocalVariable>) since 0 in Code;
    /// The names and generic signatures of local variables.
    LocalVariableTypeTable local_variable_type_table(Table<'a, LocalVariable>) since 49 in Code;
    /// The types that the verifier expects at jump targets.
    StackMapTable stack_map_table(List<'a, StackMapFrame>) since 50 in Code;
    /// The initial value of a static field.
    ConstantValue constant_value(Index) since 0 in Field;
    /// The checked exceptions that a method declares.
    Exceptions exceptions(Table<'a, ClassIndex>) since 0 in Method;
    /// The names and flags of a method's parameters.
    MethodParameters method_parameters(Table<'a, MethodParameter, u8>) since 0 in Method;
    /// A generic signature.
    Signature signature(Utf8Index) since 49 in Class | Field | Method | Component;
    /// Marks what is not in the source.
    Synthetic synthetic(Marker) since 0 in Class | Field | Method;
    /// Marks what should no longer be used.
    Deprecated deprecated(Marker) since 0 in Class | Field | Method;
    /// The name of the source file.
    SourceFile source_file(Utf8Index) since 0 in Class;
    /// Text for debuggers, such as a map to the lines of another language.
    SourceDebugExtension source_debug_extension(&'a Mutf8) since 0 in Class;
    /// The nested classes that the pool mentions.
    InnerClasses inner_classes(Table<'a, InnerClass>) since 0 in Class;
    /// What a local or anonymous class is declared in.
    EnclosingMethod enclosing_method(EnclosingMethod) since 49 in Class;
    /// The methods that link dynamic constants and call sites.
    BootstrapMethods bootstrap_methods(List<'a, BootstrapMethod<'a>>) since 51 in Class;
    /// The host of the nest that the class claims to be in.
    NestHost nest_host(ClassIndex) since 55 in Class;
    /// The members of the nest that the class hosts.
    NestMembers nest_members(Table<'a, ClassIndex>) since 55 in Class;
    /// The components of a record class.
    Record record(Vec<RecordComponent<'a>>) since 60 in Class;
    /// The direct subclasses that a sealed class allows.
    PermittedSubclasses permitted_subclasses(Table<'a, ClassIndex>) since 61 in Class;
    /// A module's declaration.
    Module module(Box<Module<'a>>) since 53 in Class;
    /// All packages of a module.
    ModulePackages module_packages(Table<'a, PackageIndex>) since 53 in Class;
    /// A module's main class.
    ModuleMainClass module_main_class(ClassIndex) since 53 in Class;
    /// Annotations that reflection shows.
    RuntimeVisibleAnnotations visible_annotations(List<'a, Annotation>) since 49 in Class | Field | Method | Component;
    /// Annotations that reflection does not show.
    RuntimeInvisibleAnnotations invisible_annotations(List<'a, Annotation>)
        since 49 in Class | Field | Method | Component;
    /// Annotations on parameters that reflection shows.
    RuntimeVisibleParameterAnnotations visible_parameter_annotations(ParameterAnnotations) since 49 in Method;
    /// Annotations on parameters that reflection does not show.
    RuntimeInvisibleParameterAnnotations invisible_parameter_annotations(ParameterAnnotations) since 49 in Method;
    /// Annotations on uses of types that reflection shows.
    RuntimeVisibleTypeAnnotations visible_type_annotations(List<'a, TypeAnnotation<'a>>)
        since 49 in Class | Field | Method | Code | Component;
    /// Annotations on uses of types that reflection does not show.
    RuntimeInvisibleTypeAnnotations invisible_type_annotations(List<'a, TypeAnnotation<'a>>)
        since 49 in Class | Field | Method | Code | Component;
    /// The default value of an annotation's element.
    AnnotationDefault annotation_default(ElementValue) since 49 in Method;
}
