//! Format checking (JVMS 4.8), with HotSpot's verdicts and messages.
//!
//! Where HotSpot lets something pass, so does this: generic signatures and annotations are not looked into, and
//! instructions and stack map frames are left to a verifier.

/// Returns a `ClassFormatError` whose message goes on " in class file NAME", unless the condition holds.
macro_rules! ensure {
    ($checker:expr, $condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($checker.error(format_args!($($message)*)));
        }
    };
}

mod attributes;
mod class_attributes;
mod code;
mod constants;
mod declarations;
mod modifiers;
mod names;

use crate::wire::{Decode, Reader};
use crate::{ClassFile, ConstantPool, Error, ErrorKind, RawAttribute, Version};
use alloc::string::{String, ToString};
use alloc::{format, vec, vec::Vec};
use constpool::{Index, Mutf8, Tag};
use core::fmt;

/// The first release after 17, from which HotSpot judges some names differently.
const NEWER_RULES: u16 = 18;

/// What messages call a class whose name is not known yet.
const UNKNOWN: &Mutf8 = Mutf8::new(b"<Unknown>");

/// Why a JVM refuses to define a class.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FormatError {
    /// The Java error to throw.
    pub kind: FormatErrorKind,
    /// HotSpot's message, which names the class and the fault.
    pub message: String,
}

/// The Java errors that format checking throws.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FormatErrorKind {
    /// `ClassFormatError`
    ClassFormat,
    /// `UnsupportedClassVersionError`
    UnsupportedVersion,
    /// `NoClassDefFoundError`: the file describes a module.
    NoClassDefFound,
}

impl FormatErrorKind {
    /// The internal name of the error's class.
    pub const fn class_name(self) -> &'static str {
        match self {
            Self::ClassFormat => "java/lang/ClassFormatError",
            Self::UnsupportedVersion => "java/lang/UnsupportedClassVersionError",
            Self::NoClassDefFound => "java/lang/NoClassDefFoundError",
        }
    }
}

type Result<T = (), E = FormatError> = core::result::Result<T, E>;

#[cold]
fn malformed(message: fmt::Arguments<'_>) -> FormatError {
    FormatError { kind: FormatErrorKind::ClassFormat, message: message.to_string() }
}

/// Checks all but the version of a parsed class: constants, names, descriptors, flags and attributes.
///
/// [`FormatCheck::parse`] does the whole job from bytes.
pub fn check_format(class: &ClassFile<'_>) -> Result<(), FormatError> {
    FormatCheck { name: class.name().ok(), ..FormatCheck::default() }.check(class)
}

/// The checks that a JVM makes on the bytes of a class before it defines it.
///
/// ```
/// use cortado_classfile::{ClassBuilder, FormatCheck, FormatErrorKind, Version};
///
/// let bytes = ClassBuilder::new("New", Version::java(21)).finish()?;
/// let error = FormatCheck { release: 17, ..FormatCheck::default() }.parse(&bytes).unwrap_err();
/// assert_eq!(error.kind, FormatErrorKind::UnsupportedVersion);
/// # Ok::<(), cortado_classfile::BuildError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FormatCheck<'n> {
    /// The JVM's Java release, such as 17. Classes for later ones are refused, and a few odd names are judged as it does.
    pub release: u16,
    /// Whether that release's preview features are enabled.
    pub preview: bool,
    /// The name that the class is expected to have. It is only used in messages.
    pub name: Option<&'n Mutf8>,
}

impl Default for FormatCheck<'_> {
    fn default() -> Self {
        Self { release: Version::LATEST.major - Version::java(0).major, preview: false, name: None }
    }
}

impl FormatCheck<'_> {
    /// Checks the version, parses the class and checks its format.
    pub fn parse<'a>(&self, bytes: &'a [u8]) -> Result<ClassFile<'a>, FormatError> {
        let class = self.parse_trusted(bytes)?;
        self.check(&class)?;
        Ok(class)
    }

    /// Checks the version and parses the class, as is enough for a JVM's own library.
    pub fn parse_trusted<'a>(&self, bytes: &'a [u8]) -> Result<ClassFile<'a>, FormatError> {
        self.check_version(Version::of(bytes).map_err(|error| self.explain(error, bytes))?)?;
        crate::parse(bytes).map_err(|error| self.explain(error, bytes))
    }

    /// Checks all but the version of a parsed class.
    pub fn check(&self, class: &ClassFile<'_>) -> Result<(), FormatError> {
        let (pool, major) = (class.pool(), class.version().major);
        let name = self.name.unwrap_or(UNKNOWN);
        let checked = vec![0; pool.count().into()];
        let mut checker = Checker { class, pool, major, release: self.release, name, checked, bootstraps: 0 };
        checker.constants()?;
        checker.declarations()
    }

    /// Checks that the release can run a class of this version.
    pub fn check_version(&self, version: Version) -> Result<(), FormatError> {
        let (name, newest) = (self.name.unwrap_or(UNKNOWN), Version::java(self.release));
        let message = if version.major < Version::java(1).major {
            format!("{name} (class file version {version}) was compiled with an invalid major version")
        } else if version.major > newest.major {
            format!(
                "{name} has been compiled by a more recent version of the Java Runtime (class file version {version}), \
                 this version of the Java Runtime only recognizes class file versions up to {newest}"
            )
        } else if version.major < Version::java(12).major || version.minor == 0 {
            return Ok(());
        } else if !version.is_preview() {
            format!("{name} (class file version {version}) was compiled with an invalid non-zero minor version")
        } else if version.major != newest.major {
            format!(
                "{name} (class file version {version}) was compiled with preview features that are unsupported. \
                 This version of the Java Runtime only recognizes preview features for class file version {}",
                Version { minor: Version::PREVIEW, ..newest }
            )
        } else if !self.preview {
            format!(
                "Preview features are not enabled for {name} (class file version {version}). \
                 Try running with '--enable-preview'"
            )
        } else {
            return Ok(());
        };
        Err(FormatError { kind: FormatErrorKind::UnsupportedVersion, message })
    }

    /// Words an error that [`parse`](crate::parse) gave for `bytes` as HotSpot does.
    #[cold]
    pub fn explain(&self, error: Error, bytes: &[u8]) -> FormatError {
        use constpool::ErrorKind::{Overrun, UnknownTag, ZeroCount};
        let name = self.name.unwrap_or(UNKNOWN);
        let fault = match error.kind {
            ErrorKind::Truncated => return malformed(format_args!("Truncated class file")),
            ErrorKind::TrailingBytes => {
                let whole = bytes.get(..error.offset).and_then(|bytes| crate::parse(bytes).ok()?.name().ok());
                return malformed(format_args!("Extra bytes at the end of class file {}", whole.unwrap_or(name)));
            }
            ErrorKind::BadMagic(magic) => format!("Incompatible magic value {magic}"),
            ErrorKind::Pool(ZeroCount) => "Illegal constant pool size 0".into(),
            ErrorKind::Pool(UnknownTag(tag)) => format!("Unknown constant tag {tag}"),
            ErrorKind::Pool(Overrun(index)) => format!("Invalid constant pool entry {}", index.0),
            _ => error.to_string(),
        };
        malformed(format_args!("{fault} in class file {name}"))
    }
}

/// The state of one check. Each module adds the methods for its part of the file.
struct Checker<'a> {
    class: &'a ClassFile<'a>,
    pool: &'a ConstantPool<'a>,
    major: u16,
    /// The JVM's release.
    release: u16,
    /// The class's name in messages.
    name: &'a Mutf8,
    /// For each `Utf8` entry, the roles in which it has passed, since most are used many times.
    checked: Vec<u8>,
    /// How many bootstrap methods the pool needs.
    bootstraps: usize,
}

impl<'a> Checker<'a> {
    #[cold]
    fn error(&self, fault: fmt::Arguments<'_>) -> FormatError {
        malformed(format_args!("{fault} in class file {}", self.name))
    }

    /// Whether the class was compiled for `release` or a later one.
    #[inline]
    fn since(&self, release: u16) -> bool {
        self.major >= Version::java(release).major
    }

    #[inline]
    fn is(&self, index: impl Into<Index>, tag: Tag) -> bool {
        self.pool.tag(index) == Some(tag)
    }

    /// A reader from the start of an attribute to the end of the file. HotSpot reads most attributes so, and
    /// compares their lengths afterwards.
    #[inline]
    fn open(&self, attribute: &RawAttribute<'_>) -> Contents<'a> {
        let start = attribute.offset();
        Contents { reader: Reader::new(&self.class.bytes()[start..], start), end: start + attribute.bytes().len() }
    }
}

/// An attribute being read.
struct Contents<'a> {
    reader: Reader<'a>,
    /// Where it says that it ends.
    end: usize,
}

impl<'a> Contents<'a> {
    #[inline]
    fn read<T: Decode<'a>>(&mut self) -> Result<T> {
        self.reader.read().map_err(truncated)
    }

    #[inline]
    fn is_at_end(&self) -> bool {
        self.reader.offset() == self.end
    }
}

fn truncated(_: Error) -> FormatError {
    malformed(format_args!("Truncated class file"))
}
