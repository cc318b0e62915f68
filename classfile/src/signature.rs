//! Generic signatures (JVMS 4.7.9.1). A JVM ignores them, so they are parsed only on request.
//!
//! ```
//! use cortado_classfile::{Mutf8, signature::Type};
//!
//! let parsed = Type::parse(Mutf8::new(b"Ljava/util/Map<TK;+[I>;"))?;
//! assert_eq!(parsed.to_string(), "java.util.Map<K, ? extends int[]>");
//! # Ok::<(), cortado_classfile::signature::Error>(())
//! ```

use alloc::{boxed::Box, vec::Vec};
use constpool::{Kind, Mutf8};
use core::fmt::{self, Display};
use nom::branch::alt;
use nom::bytes::complete::take_till1;
use nom::character::complete::char;
use nom::combinator::{all_consuming, cut, map_opt, opt, recognize, verify};
use nom::error::ErrorKind::TooLarge;
use nom::multi::{many0, many0_count, many1};
use nom::number::complete::u8 as byte;
use nom::sequence::{delimited, preceded, terminated};
use nom::{Finish, IResult, Parser};

/// How deeply type arguments may nest.
pub const MAX_NESTING: usize = 64;

/// Text that is not a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text stops fitting the grammar at this byte.
    #[error("malformed signature at byte {0}")]
    Malformed(usize),
    /// Type arguments nest deeper than [`MAX_NESTING`] at this byte.
    #[error("signature nests too deeply at byte {0}")]
    TooDeep(usize),
}

/// A type, which is also the signature of a field, variable or record component. It displays as in Java source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type<'a> {
    /// A primitive type, or `void` as a result.
    Primitive(Kind),
    /// A class: the outermost one, then each inner class within it.
    Class(Vec<ClassPart<'a>>),
    /// A type variable.
    Variable(&'a Mutf8),
    /// An array: its element, which is no array, and its dimensions.
    Array(Box<Type<'a>>, usize),
}

/// A class with its type arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassPart<'a> {
    /// The internal name of an outermost class, or the simple name of an inner one.
    pub name: &'a Mutf8,
    /// Its type arguments.
    pub arguments: Vec<TypeArgument<'a>>,
}

/// What is given for a type parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeArgument<'a> {
    /// `?`
    Any,
    /// `T`
    Exactly(Type<'a>),
    /// `? extends T`
    Extends(Type<'a>),
    /// `? super T`
    Super(Type<'a>),
}

/// The declaration of a type variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeParameter<'a> {
    /// Its name.
    pub name: &'a Mutf8,
    /// The class that bounds it, unless only interfaces do.
    pub class_bound: Option<Type<'a>>,
    /// The interfaces that bound it.
    pub interface_bounds: Vec<Type<'a>>,
}

/// The signature of a class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassSignature<'a> {
    /// Its type parameters.
    pub type_parameters: Vec<TypeParameter<'a>>,
    /// Its superclass.
    pub superclass: Type<'a>,
    /// Its direct superinterfaces.
    pub interfaces: Vec<Type<'a>>,
}

/// The signature of a method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodSignature<'a> {
    /// Its type parameters.
    pub type_parameters: Vec<TypeParameter<'a>>,
    /// Its parameters' types. Compilers may leave out those that are not in the source.
    pub parameters: Vec<Type<'a>>,
    /// Its result.
    pub result: Type<'a>,
    /// The exceptions that it declares, if any of them is a type variable.
    pub throws: Vec<Type<'a>>,
}

impl<'a> Type<'a> {
    /// Parses the signature of a field, variable or record component.
    pub fn parse(text: &'a Mutf8) -> Result<Self, Error> {
        run(text, |input| any_type(input, 0))
    }
}

impl<'a> ClassSignature<'a> {
    /// Parses the signature of a class.
    pub fn parse(text: &'a Mutf8) -> Result<Self, Error> {
        let class = |input| class_type(input, 0);
        let (type_parameters, superclass, interfaces) = run(text, (type_parameters, class, many0(class)))?;
        Ok(Self { type_parameters, superclass, interfaces })
    }
}

impl<'a> MethodSignature<'a> {
    /// Parses the signature of a method.
    pub fn parse(text: &'a Mutf8) -> Result<Self, Error> {
        let parameters = delimited(char('('), many0(|input| any_type(input, 0)), char(')'));
        let result = alt((char('V').map(|_| Type::Primitive(Kind::Void)), |input| any_type(input, 0)));
        let throws = many0(preceded(char('^'), alt((|input| class_type(input, 0), variable))));
        let (type_parameters, parameters, result, throws) = run(text, (type_parameters, parameters, result, throws))?;
        Ok(Self { type_parameters, parameters, result, throws })
    }
}

type Parsed<'a, T> = IResult<&'a [u8], T>;

fn run<'a, T>(
    text: &'a Mutf8,
    parser: impl Parser<&'a [u8], Output = T, Error = nom::error::Error<&'a [u8]>>,
) -> Result<T, Error> {
    all_consuming(parser).parse_complete(text.as_bytes()).finish().map(|(_, value)| value).map_err(|error| {
        let position = text.len() - error.input.len();
        if error.code == TooLarge { Error::TooDeep(position) } else { Error::Malformed(position) }
    })
}

fn identifier(input: &[u8]) -> Parsed<'_, &Mutf8> {
    take_till1(|letter| b".;[/<>:".contains(&letter)).map(Mutf8::new).parse(input)
}

fn variable(input: &[u8]) -> Parsed<'_, Type<'_>> {
    delimited(char('T'), identifier, char(';')).map(Type::Variable).parse(input)
}

fn any_type(input: &[u8], depth: usize) -> Parsed<'_, Type<'_>> {
    let primitive = map_opt(byte, |letter| Kind::from_letter(letter).filter(|kind| kind.is_primitive()));
    let element = alt((|input| class_type(input, depth), variable, primitive.map(Type::Primitive)));
    let wrap =
        |(dimensions, element)| if dimensions == 0 { element } else { Type::Array(Box::new(element), dimensions) };
    (many0_count(char('[')), element).map(wrap).parse(input)
}

fn reference_type(input: &[u8], depth: usize) -> Parsed<'_, Type<'_>> {
    verify(|input| any_type(input, depth), |found| !matches!(found, Type::Primitive(_))).parse(input)
}

fn class_type(input: &[u8], depth: usize) -> Parsed<'_, Type<'_>> {
    let arguments = |input| type_arguments(input, depth);
    let outermost = recognize((identifier, many0_count((char('/'), identifier)))).map(Mutf8::new);
    let parts = ((outermost, arguments), many0(preceded(char('.'), (identifier, arguments))));
    let (rest, (first, inner)) = preceded(char('L'), cut(terminated(parts, char(';')))).parse(input)?;
    let parts = [first].into_iter().chain(inner).map(|(name, arguments)| ClassPart { name, arguments });
    Ok((rest, Type::Class(parts.collect())))
}

fn type_arguments(input: &[u8], depth: usize) -> Parsed<'_, Vec<TypeArgument<'_>>> {
    let Some(inside) = input.strip_prefix(b"<") else { return Ok((input, Vec::new())) };
    if depth == MAX_NESTING {
        return Err(nom::Err::Failure(nom::error::Error::new(input, TooLarge)));
    }
    let bound = |input| reference_type(input, depth + 1);
    let argument = alt((
        char('*').map(|_| TypeArgument::Any),
        preceded(char('+'), bound).map(TypeArgument::Extends),
        preceded(char('-'), bound).map(TypeArgument::Super),
        bound.map(TypeArgument::Exactly),
    ));
    cut(terminated(many1(argument), char('>'))).parse(inside)
}

fn type_parameters(input: &[u8]) -> Parsed<'_, Vec<TypeParameter<'_>>> {
    let bound = |input| reference_type(input, 0);
    let parameter = (identifier, preceded(char(':'), opt(bound)), many0(preceded(char(':'), bound)))
        .map(|(name, class_bound, interface_bounds)| TypeParameter { name, class_bound, interface_bounds });
    opt(preceded(char('<'), cut(terminated(many1(parameter), char('>'))))).map(Option::unwrap_or_default).parse(input)
}

/// Writes `items` between `open` and `close`; nothing if there are none.
fn list(
    f: &mut fmt::Formatter<'_>,
    [open, between, close]: [&str; 3],
    items: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    let mut is_empty = true;
    for item in items {
        write!(f, "{}{item}", if core::mem::take(&mut is_empty) { open } else { between })?;
    }
    f.write_str(if is_empty { "" } else { close })
}

impl Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Primitive(kind) => write!(f, "{kind}"),
            Self::Class(parts) => list(f, ["", ".", ""], parts),
            Self::Variable(name) => write!(f, "{name}"),
            Self::Array(element, dimensions) => write!(f, "{element}{}", "[]".repeat(*dimensions)),
        }
    }
}

impl Display for ClassPart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name.to_string_lossy().replace('/', "."))?;
        list(f, ["<", ", ", ">"], &self.arguments)
    }
}

impl Display for TypeArgument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("?"),
            Self::Exactly(given) => write!(f, "{given}"),
            Self::Extends(bound) => write!(f, "? extends {bound}"),
            Self::Super(bound) => write!(f, "? super {bound}"),
        }
    }
}

impl Display for TypeParameter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name)?;
        list(f, [" extends ", " & ", ""], self.class_bound.iter().chain(&self.interface_bounds))
    }
}

/// As in Java source, after the class's name.
impl Display for ClassSignature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        list(f, ["<", ", ", "> "], &self.type_parameters)?;
        write!(f, "extends {}", self.superclass)?;
        list(f, [" implements ", ", ", ""], &self.interfaces)
    }
}

/// As in Java source, without the method's name.
impl Display for MethodSignature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        list(f, ["<", ", ", "> "], &self.type_parameters)?;
        write!(f, "{} (", self.result)?;
        list(f, ["", ", ", ""], &self.parameters)?;
        f.write_str(")")?;
        list(f, [" throws ", ", ", ""], &self.throws)
    }
}
