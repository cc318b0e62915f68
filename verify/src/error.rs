//! What a failed verification reports.

use crate::slot::Slot;
use crate::{Problem, Type};
use alloc::boxed::Box;
use alloc::string::ToString;
use classfile::{MethodDescriptor, Mutf8Buf, Opcode};
use core::fmt;

/// Why a class did not pass. `E` is the [`Hierarchy`](crate::Hierarchy)'s error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error<E> {
    /// The class breaks a rule.
    #[error(transparent)]
    Rejected(Box<Rejection>),
    /// A class that the verdict depends on could not be loaded.
    #[error(transparent)]
    Hierarchy(E),
}

/// The two ways of verifying a method. Their rules differ a little, and their messages a lot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// Against stack map frames (JVMS 4.10.1), from version 50.
    TypeChecking,
    /// By data flow (JVMS 4.10.2), up to version 50.
    TypeInference,
}

/// Where and how a class breaks a rule.
///
/// Its text suits a `VerifyError` or, if [`is_format_error`](Self::is_format_error), a `ClassFormatError`.
/// The first line is the one that HotSpot gives.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Rejection {
    /// The class's internal name.
    pub class: Mutf8Buf,
    /// The method's name.
    pub method: Mutf8Buf,
    /// The method's descriptor.
    pub descriptor: Mutf8Buf,
    /// The offset in the method's code.
    pub offset: u16,
    /// The instruction there, if there is one.
    pub opcode: Option<Opcode>,
    /// The broken rule.
    pub problem: Problem,
    /// The offending type.
    pub found: Option<Type>,
    /// The type that was needed instead, where that is one type.
    pub expected: Option<Type>,
    /// Whose rules were applied.
    pub algorithm: Algorithm,
    pub(crate) is_format_error: bool,
}

impl Rejection {
    /// Whether a JVM throws `ClassFormatError` for this, rather than `VerifyError`.
    pub fn is_format_error(&self) -> bool {
        self.is_format_error
    }

    /// Writes the method as Java source would declare it.
    fn write_declaration(&self, class: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ok(descriptor) = MethodDescriptor::parse(&self.descriptor) else {
            return write!(f, "{class}.{}{}", self.method, self.descriptor);
        };
        let result = descriptor.result().map_or("void".to_string(), |result| result.to_string());
        write!(f, "{result} {class}.{}(", self.method)?;
        for (position, parameter) in descriptor.parameters().enumerate() {
            write!(f, "{}{parameter}", if position == 0 { "" } else { ", " })?;
        }
        f.write_str(")")
    }

    fn write_details(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { class, method, descriptor, offset, .. } = self;
        let instruction = self.opcode.map_or("<invalid>", Opcode::mnemonic);
        write!(f, "\nException Details:\n  Location:\n    {class}.{method}{descriptor} @{offset}: {instruction}")?;
        match (&self.found, &self.expected) {
            (Some(found), Some(expected)) => write!(f, "\n  Reason:\n    Type {found} is not assignable to {expected}"),
            (Some(found), None) => write!(f, "\n  Reason:\n    Invalid type: {found}"),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.algorithm == Algorithm::TypeInference {
            write!(f, "(class: {}, method: {} signature: {}) ", self.class, self.method, self.descriptor)?;
            self.problem.write_inferred(self.offset, matches!(self.found, Some(Type::ReturnAddress(_))), f)?;
        } else {
            let class = self.class.to_string().replace('/', ".");
            self.problem.write_checked(&class, self.opcode, f)?;
            if self.problem.is_format_error() && self.problem.allows_fall_back() {
                f.write_str(" in method '")?;
                self.write_declaration(&class, f)?;
                return f.write_str("'");
            }
        }
        self.write_details(f)
    }
}

/// Why verification stops, before the place and the types' names are looked up.
#[derive(Debug)]
pub(crate) enum Fault {
    Broken {
        problem: Problem,
        found: Option<Slot>,
        expected: Option<Slot>,
    },
    /// The hierarchy's adapter holds the error.
    Hierarchy,
}

/// Boxed, so that results travel in registers.
pub(crate) type Result<T = (), E = Box<Fault>> = core::result::Result<T, E>;

impl Problem {
    /// This problem, with the types that show it.
    #[cold]
    pub(crate) fn with(self, found: impl Into<Option<Slot>>, expected: impl Into<Option<Slot>>) -> Box<Fault> {
        Box::new(Fault::Broken { problem: self, found: found.into(), expected: expected.into() })
    }

    /// Fails with this problem unless the rule `holds`.
    #[inline]
    pub(crate) fn unless(self, holds: bool) -> Result {
        if holds { Ok(()) } else { Err(self.into()) }
    }
}

impl From<Problem> for Box<Fault> {
    #[cold]
    fn from(problem: Problem) -> Self {
        problem.with(None, None)
    }
}

impl From<classfile::Error> for Box<Fault> {
    #[cold]
    fn from(_: classfile::Error) -> Self {
        Problem::Malformed.into()
    }
}

impl From<classfile::constpool::Error> for Box<Fault> {
    #[cold]
    fn from(_: classfile::constpool::Error) -> Self {
        Problem::Malformed.into()
    }
}
