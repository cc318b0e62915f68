//! Failures, as the Java errors that a VM throws for them.

use std::convert::Infallible;
use std::fmt;

/// The result of an operation under the binding `B`.
pub type Result<T, B = ()> = std::result::Result<T, Error<<B as crate::Binding>::Error>>;

/// Why an operation failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error<E = Infallible> {
    /// This crate found a fault.
    #[error(transparent)]
    Linkage(#[from] LinkageError),
    /// The [`Host`](crate::Host) failed.
    #[error("{0}")]
    Host(E),
}

impl<E> Error<E> {
    /// The fault, unless it was the host's.
    pub fn linkage(&self) -> Option<&LinkageError> {
        match self {
            Self::Linkage(error) => Some(error),
            Self::Host(_) => None,
        }
    }
}

/// A Java error for the VM to throw, with HotSpot's message. One pointer wide.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", .0.kind, .0.message)]
pub struct LinkageError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    cause: Option<LinkageError>,
}

impl LinkageError {
    /// An error with no cause.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), cause: None }))
    }

    /// The same error, caused by another.
    pub fn with_cause(mut self, cause: LinkageError) -> Self {
        self.0.cause = Some(cause);
        self
    }

    /// The same error, with `message` if it has none.
    pub fn with_default_message(mut self, message: impl fmt::Display) -> Self {
        if self.0.message.is_empty() {
            self.0.message = message.to_string();
        }
        self
    }

    /// Which Java class to throw.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The detail message; empty where Java's is null. Lone surrogates are
    /// [escaped](crate::Mutf8::to_escaped_string).
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub(crate) fn is_resource_exhaustion(&self) -> bool {
        matches!(self.kind(), ErrorKind::OutOfMemory | ErrorKind::StackOverflow)
    }

    /// What `getCause` is to describe.
    pub fn cause(&self) -> Option<&LinkageError> {
        self.0.cause.as_ref()
    }
}

macro_rules! kinds {
    ($($kind:ident $class:literal,)*) => {
        /// The class of a [`LinkageError`]. Loading can also end in a few throwables that are not linkage errors.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $(#[doc = concat!("`", $class, "`")] $kind,)*
            /// Any other class, by its internal name: see [`Host::as_linkage_error`](crate::Host::as_linkage_error).
            Other(Box<str>),
        }

        impl ErrorKind {
            /// The internal name of the Java class, such as `java/lang/VerifyError`.
            pub fn class_name(&self) -> &str {
                match self {
                    $(Self::$kind => $class,)*
                    Self::Other(name) => name,
                }
            }
        }
    };
}

kinds! {
    Linkage "java/lang/LinkageError",
    ClassCircularity "java/lang/ClassCircularityError",
    ClassFormat "java/lang/ClassFormatError",
    UnsupportedClassVersion "java/lang/UnsupportedClassVersionError",
    NoClassDefFound "java/lang/NoClassDefFoundError",
    Verify "java/lang/VerifyError",
    IncompatibleClassChange "java/lang/IncompatibleClassChangeError",
    AbstractMethod "java/lang/AbstractMethodError",
    IllegalAccess "java/lang/IllegalAccessError",
    Instantiation "java/lang/InstantiationError",
    NoSuchField "java/lang/NoSuchFieldError",
    NoSuchMethod "java/lang/NoSuchMethodError",
    Security "java/lang/SecurityException",
    IllegalArgument "java/lang/IllegalArgumentException",
    IllegalState "java/lang/IllegalStateException",
    StackOverflow "java/lang/StackOverflowError",
    OutOfMemory "java/lang/OutOfMemoryError",
    Io "java/io/IOException",
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.class_name().replace('/', "."))
    }
}

/// Makes a [`LinkageError`] from a kind and a format string.
macro_rules! fault {
    ($kind:ident, $($message:tt)*) => {
        $crate::LinkageError::new($crate::ErrorKind::$kind, format!($($message)*))
    };
}

/// Returns early with a [`fault!`].
macro_rules! bail {
    ($($fault:tt)*) => {
        return Err($crate::error::fault!($($fault)*).into())
    };
}

pub(crate) use {bail, fault};
