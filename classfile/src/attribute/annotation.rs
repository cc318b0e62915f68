//! Annotations on declarations and on types (JVMS 4.7.16 to 4.7.22).

use crate::Table;
use crate::error::{ErrorKind, Result};
use crate::wire::{Decode, Encode, Reader, Writer, records};
use alloc::vec::Vec;
use constpool::{Index, Kind, Utf8Index};

/// How deeply arrays and annotations may nest in an annotation's values.
pub const MAX_NESTING: usize = 128;

/// An annotation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    /// The descriptor of its interface.
    pub descriptor: Utf8Index,
    /// The names and values of its elements.
    pub elements: Vec<(Utf8Index, ElementValue)>,
}

/// The value of an annotation's element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ElementValue {
    /// A constant of a primitive kind.
    Primitive(Kind, Index),
    /// A string.
    String(Utf8Index),
    /// An enum constant.
    Enum {
        /// The descriptor of its class.
        descriptor: Utf8Index,
        /// Its name.
        name: Utf8Index,
    },
    /// A class literal, by descriptor.
    Class(Utf8Index),
    /// Another annotation.
    Annotation(Annotation),
    /// An array of values.
    Array(Vec<ElementValue>),
}

/// The annotations of each parameter of a method.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParameterAnnotations(pub Vec<Vec<Annotation>>);

impl Annotation {
    fn decode_at(reader: &mut Reader<'_>, depth: usize) -> Result<Self> {
        let descriptor = reader.read()?;
        let elements = reader.counted(|reader| Ok((reader.read()?, ElementValue::decode_at(reader, depth)?)))?;
        Ok(Self { descriptor, elements })
    }
}

impl ElementValue {
    fn decode_at(reader: &mut Reader<'_>, depth: usize) -> Result<Self> {
        Ok(match reader.read::<u8>()? {
            b's' => Self::String(reader.read()?),
            b'e' => Self::Enum { descriptor: reader.read()?, name: reader.read()? },
            b'c' => Self::Class(reader.read()?),
            b'@' | b'[' if depth == MAX_NESTING => return Err(reader.bad_tag(ErrorKind::TooDeep)),
            b'@' => Self::Annotation(Annotation::decode_at(reader, depth + 1)?),
            b'[' => Self::Array(reader.counted(|reader| Self::decode_at(reader, depth + 1))?),
            tag => match Kind::from_letter(tag).filter(|kind| kind.is_primitive()) {
                Some(kind) => Self::Primitive(kind, reader.read()?),
                None => return Err(reader.bad_tag(ErrorKind::UnknownElementTag(tag))),
            },
        })
    }
}

impl Decode<'_> for Annotation {
    #[inline]
    fn decode(reader: &mut Reader<'_>) -> Result<Self> {
        Self::decode_at(reader, 0)
    }
}

impl Decode<'_> for ElementValue {
    fn decode(reader: &mut Reader<'_>) -> Result<Self> {
        Self::decode_at(reader, 0)
    }
}

impl Decode<'_> for ParameterAnnotations {
    fn decode(reader: &mut Reader<'_>) -> Result<Self> {
        let count = reader.read::<u8>()?;
        reader.repeat(count.into(), Reader::read).map(Self)
    }
}

impl Encode for Annotation {
    fn encode(&self, out: &mut Writer) {
        out.put(&self.descriptor).count::<u16>(self.elements.len());
        for (name, value) in &self.elements {
            out.put(name).put(value);
        }
    }
}

impl Encode for ElementValue {
    fn encode(&self, out: &mut Writer) {
        match self {
            Self::Primitive(kind, constant) => out.put(&kind.letter()).put(constant),
            Self::String(text) => out.put(&b's').put(text),
            Self::Enum { descriptor, name } => out.put(&b'e').put(descriptor).put(name),
            Self::Class(descriptor) => out.put(&b'c').put(descriptor),
            Self::Annotation(annotation) => out.put(&b'@').put(annotation),
            Self::Array(values) => out.put(&b'[').put(values),
        };
    }
}

impl Encode for ParameterAnnotations {
    fn encode(&self, out: &mut Writer) {
        out.count::<u8>(self.0.len()).all(&self.0);
    }
}

records! {
    /// An annotation on a use of a type.
    struct TypeAnnotation<'a> {
        /// Which type in a declaration or expression it is on.
        target: Target<'a>,
        /// Which part of that type it is on.
        path: Table<'a, TypePathStep, u8>,
        /// The annotation itself.
        annotation: Annotation,
    }
}

records! { fixed
    /// A step towards the annotated part of a type.
    struct TypePathStep {
        /// 0 enters an array, 1 a nested type, 2 a wildcard's bound and 3 a type argument.
        kind: u8,
        /// Which type argument.
        argument: u8,
    }

    /// A range of code in which an annotated variable has a value.
    struct VariableRange {
        /// Where the range starts.
        start: u16,
        /// Its length in bytes.
        length: u16,
        /// The variable's slot.
        slot: u16,
    }
}

macro_rules! targets {
    ($($(#[$doc:meta])* $tag:literal $name:ident $(($($field:ident: $type:ty),*))?;)*) => {
        /// What a [`TypeAnnotation`] is on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Target<'a> {
            $($(#[$doc])* $name $(($($type),*))?,)*
        }

        impl<'a> Decode<'a> for Target<'a> {
            fn decode(reader: &mut Reader<'a>) -> Result<Self> {
                match reader.read::<u8>()? {
                    $($tag => Ok(Self::$name $(($(reader.read::<$type>()?),*))?),)*
                    tag => Err(reader.bad_tag(ErrorKind::UnknownTarget(tag))),
                }
            }
        }

        impl Encode for Target<'_> {
            fn encode(&self, out: &mut Writer) {
                match self {
                    $(Self::$name $(($($field),*))? => out.raw(&[$tag])$($(.put($field))*)?,)*
                };
            }
        }
    };
}

targets! {
    /// A type parameter of the class, by position.
    0x00 ClassTypeParameter(parameter: u8);
    /// A type parameter of the method, by position.
    0x01 MethodTypeParameter(parameter: u8);
    /// An interface by position, or the superclass for 65535.
    0x10 Supertype(position: u16);
    /// A type parameter of the class and one of its bounds.
    0x11 ClassTypeParameterBound(parameter: u8, bound: u8);
    /// A type parameter of the method and one of its bounds.
    0x12 MethodTypeParameterBound(parameter: u8, bound: u8);
    /// The type of the field or record component.
    0x13 Field;
    /// The method's result, or the newly constructed object.
    0x14 Return;
    /// The method's receiver.
    0x15 Receiver;
    /// A parameter, by position.
    0x16 Parameter(position: u8);
    /// A declared exception, by position.
    0x17 Throws(position: u16);
    /// A local variable.
    0x40 LocalVariable(ranges: Table<'a, VariableRange>);
    /// The variable of a `try` with resources.
    0x41 ResourceVariable(ranges: Table<'a, VariableRange>);
    /// A caught exception, by its row in the exception table.
    0x42 Catch(handler: u16);
    /// The `instanceof` at a bytecode index.
    0x43 InstanceOf(bci: u16);
    /// The `new` at a bytecode index.
    0x44 New(bci: u16);
    /// The `::new` at a bytecode index.
    0x45 ConstructorReference(bci: u16);
    /// The method reference at a bytecode index.
    0x46 MethodReference(bci: u16);
    /// The cast at a bytecode index, and one of its types.
    0x47 Cast(bci: u16, argument: u8);
    /// The constructor call at a bytecode index, and one of its type arguments.
    0x48 ConstructorArgument(bci: u16, argument: u8);
    /// The method call at a bytecode index, and one of its type arguments.
    0x49 MethodArgument(bci: u16, argument: u8);
    /// The `::new` at a bytecode index, and one of its type arguments.
    0x4a ConstructorReferenceArgument(bci: u16, argument: u8);
    /// The method reference at a bytecode index, and one of its type arguments.
    0x4b MethodReferenceArgument(bci: u16, argument: u8);
}
