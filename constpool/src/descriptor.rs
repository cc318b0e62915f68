//! Field and method descriptors (JVMS 4.3), parsed in place.
//!
//! A parsed descriptor is its own text, known to fit the grammar. Nothing is allocated. What a class name may
//! contain depends on the class file's version, so here it is any text but `;`.

use crate::Mutf8;
use core::{fmt, iter::FusedIterator};

/// The most dimensions that an array type may have.
pub const MAX_DIMENSIONS: usize = 255;

/// A primitive type, a reference of any type, or `void`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Kind {
    /// `Z`
    Boolean,
    /// `B`
    Byte,
    /// `C`
    Char,
    /// `S`
    Short,
    /// `I`
    Int,
    /// `J`
    Long,
    /// `F`
    Float,
    /// `D`
    Double,
    /// An object or an array.
    Reference,
    /// `V`
    Void,
}

impl Kind {
    /// The eight primitive kinds.
    pub const PRIMITIVES: [Self; 8] =
        [Self::Boolean, Self::Byte, Self::Char, Self::Short, Self::Int, Self::Long, Self::Float, Self::Double];

    /// The kind of a descriptor that starts with `letter`.
    #[inline]
    pub const fn from_letter(letter: u8) -> Option<Self> {
        Some(match letter {
            b'Z' => Self::Boolean,
            b'B' => Self::Byte,
            b'C' => Self::Char,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'F' => Self::Float,
            b'D' => Self::Double,
            b'L' | b'[' => Self::Reference,
            b'V' => Self::Void,
            _ => return None,
        })
    }

    /// The descriptor's letter; `L` for a reference.
    #[inline]
    pub const fn letter(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// The descriptor of the widest type of this kind: `I`, say, or `Ljava/lang/Object;`.
    pub const fn erased(self) -> &'static str {
        ["Z", "B", "C", "S", "I", "J", "F", "D", "Ljava/lang/Object;", "V"][self as usize]
    }

    /// The Java keyword; `reference` for a reference.
    pub const fn name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "reference", "void"][self as usize]
    }

    /// How many local variables or operand stack slots a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }

    /// How many bytes a field or array element takes. A reference counts as four.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Boolean | Self::Byte => 1,
            Self::Char | Self::Short => 2,
            Self::Int | Self::Float | Self::Reference => 4,
            Self::Long | Self::Double => 8,
        }
    }

    /// The kind on the operand stack, where anything smaller than an `int` is an `int`.
    #[inline]
    pub const fn computational(self) -> Self {
        match self {
            Self::Boolean | Self::Byte | Self::Char | Self::Short => Self::Int,
            other => other,
        }
    }

    /// Whether this is one of the [`PRIMITIVES`](Self::PRIMITIVES).
    #[inline]
    pub const fn is_primitive(self) -> bool {
        !matches!(self, Self::Reference | Self::Void)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Text that is not a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed descriptor at byte {position}")]
pub struct Error {
    /// Where the first part that does not fit starts.
    pub position: usize,
}

impl Error {
    fn at(text: &Mutf8, rest: &[u8]) -> Self {
        Self { position: text.len() - rest.len() }
    }
}

#[inline]
fn field_type(input: &[u8]) -> Option<(&[u8], FieldType<'_>)> {
    let dimensions = input.iter().take(MAX_DIMENSIONS).take_while(|&&letter| letter == b'[').count();
    let (&letter, rest) = input[dimensions..].split_first()?;
    // Names are most of a descriptor, so their ends are searched for a word at a time.
    let name = match Kind::from_letter(letter) {
        _ if letter == b'L' => memchr::memchr(b';', rest).filter(|&length| length > 0).map(|length| length + 1),
        kind => kind.filter(|kind| kind.is_primitive()).map(|_| 0),
    };
    let (text, rest) = input.split_at(input.len() - rest.len() + name?);
    Some((rest, FieldType(Mutf8::new(text))))
}

/// The type of a field, parameter or result, such as `I`, `Ljava/lang/String;` or `[[D`.
///
/// It displays as in Java source: `int`, `java.lang.String`, `double[][]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldType<'a>(&'a Mutf8);

impl<'a> FieldType<'a> {
    /// Checks that all of `text` is one field descriptor.
    #[inline]
    pub fn parse(text: &'a Mutf8) -> Result<Self, Error> {
        match field_type(text.as_bytes()) {
            Some(([], parsed)) => Ok(parsed),
            Some((rest, _)) => Err(Error::at(text, rest)),
            None => Err(Error { position: 0 }),
        }
    }

    /// The descriptor's text.
    #[inline]
    pub const fn text(self) -> &'a Mutf8 {
        self.0
    }

    /// The kind of a value of this type; never `Void`.
    #[inline]
    pub fn kind(self) -> Kind {
        self.0.as_bytes().first().and_then(|&letter| Kind::from_letter(letter)).unwrap_or(Kind::Reference)
    }

    /// The name that a `Class` constant would give this type: `java/lang/String` or `[[D`. None for a primitive.
    #[inline]
    pub fn class_name(self) -> Option<&'a Mutf8> {
        match self.0.as_bytes() {
            [b'L', name @ .., _] => Some(Mutf8::new(name)),
            [b'[', ..] => Some(self.0),
            _ => None,
        }
    }

    /// The number of array dimensions; zero if this is no array.
    #[inline]
    pub fn dimensions(self) -> usize {
        self.0.as_bytes().iter().take_while(|&&letter| letter == b'[').count()
    }

    /// For an array, the type with one dimension less.
    #[inline]
    pub fn component(self) -> Option<Self> {
        self.0.as_bytes().strip_prefix(b"[").map(|text| Self(Mutf8::new(text)))
    }

    /// The type without any dimensions.
    #[inline]
    pub fn element(self) -> Self {
        Self(Mutf8::new(&self.0.as_bytes()[self.dimensions()..]))
    }
}

impl fmt::Display for FieldType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element().class_name() {
            Some(name) => f.write_str(&name.to_escaped_string().replace('/', "."))?,
            None => f.write_str(self.element().kind().name())?,
        }
        (0..self.dimensions()).try_for_each(|_| f.write_str("[]"))
    }
}

/// The parameters and result of a method, such as `(IJ)V`.
///
/// It displays as in Java source, but with no name: `void (int, long)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodDescriptor<'a> {
    text: &'a Mutf8,
    /// Where the `)` is.
    close: usize,
    slots: usize,
}

impl<'a> MethodDescriptor<'a> {
    /// Checks that all of `text` is one method descriptor.
    pub fn parse(text: &'a Mutf8) -> Result<Self, Error> {
        let mut parameters = Parameters(text.as_bytes().strip_prefix(b"(").ok_or(Error { position: 0 })?);
        let slots = parameters.by_ref().map(|parameter| parameter.kind().slots()).sum();
        let result = parameters.0.strip_prefix(b")").ok_or(Error::at(text, parameters.0))?;
        if result != b"V" && FieldType::parse(Mutf8::new(result)).is_err() {
            return Err(Error::at(text, result));
        }
        Ok(Self { text, close: text.len() - parameters.0.len(), slots })
    }

    /// The descriptor's text.
    #[inline]
    pub const fn text(self) -> &'a Mutf8 {
        self.text
    }

    /// The parameters' types, in order.
    #[inline]
    pub fn parameters(self) -> Parameters<'a> {
        Parameters(&self.text.as_bytes()[1..self.close])
    }

    /// The result's type; none for `void`.
    #[inline]
    pub fn result(self) -> Option<FieldType<'a>> {
        let text = &self.text.as_bytes()[self.close + 1..];
        (text != b"V").then(|| FieldType(Mutf8::new(text)))
    }

    /// The result's kind.
    #[inline]
    pub fn result_kind(self) -> Kind {
        self.result().map_or(Kind::Void, FieldType::kind)
    }

    /// How many slots the parameters take, not counting a receiver.
    #[inline]
    pub const fn slots(self) -> usize {
        self.slots
    }

    /// Displays a method of this type as in Java source: `void name(int, long)`.
    pub fn named(self, name: impl fmt::Display) -> impl fmt::Display {
        Named(self, name)
    }
}

struct Named<'a, Name>(MethodDescriptor<'a>, Name);

impl<Name: fmt::Display> fmt::Display for Named<'_, Name> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Named(descriptor, name) = self;
        match descriptor.result() {
            Some(result) => write!(f, "{result} {name}(")?,
            None => write!(f, "void {name}(")?,
        }
        for (position, parameter) in descriptor.parameters().enumerate() {
            write!(f, "{}{parameter}", if position == 0 { "" } else { ", " })?;
        }
        f.write_str(")")
    }
}

impl fmt::Display for MethodDescriptor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.named("").fmt(f)
    }
}

/// The parameter types of a [`MethodDescriptor`].
#[derive(Clone, Debug)]
pub struct Parameters<'a>(&'a [u8]);

impl<'a> Iterator for Parameters<'a> {
    type Item = FieldType<'a>;

    #[inline]
    fn next(&mut self) -> Option<FieldType<'a>> {
        let (rest, parameter) = field_type(self.0)?;
        self.0 = rest;
        Some(parameter)
    }
}

impl FusedIterator for Parameters<'_> {}
