//! What can go wrong, and Java's exceptions as Rust errors.

use std::{fmt, io};

use super::{Object, Result};
use crate::throw::throwable;
use crate::{Env, Mutf8, Obj, Thrown, args};

/// Why Java could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Java threw an exception.
    #[error(transparent)]
    Exception(#[from] Box<Exception>),
    /// The VM has stopped with this status: through `System.exit`, `Runtime.halt` or
    /// [`shut_down`](super::Java::shut_down).
    #[error("Java has exited with status {0}")]
    Exited(i32),
    /// No class has this name.
    #[error("there is no class {0}")]
    NoSuchClass(String),
    /// No member has the name, takes the arguments, and is open to the caller.
    #[error("{class} has no {wanted}{}", listed("; it has ", candidates))]
    NoSuchMember {
        /// The class that was searched.
        class: String,
        /// What was searched for, such as `public static method max(int, boolean)`.
        wanted: String,
        /// The members of that name.
        candidates: Vec<String>,
    },
    /// Several overloads suit, and none is the most specific. Name one with its parameters, as in `append(char[])`.
    #[error("{wanted} of {class} is ambiguous{}", listed(": it could be ", candidates))]
    Ambiguous {
        /// The class that was searched.
        class: String,
        /// What was searched for.
        wanted: String,
        /// The overloads that suit.
        candidates: Vec<String>,
    },
    /// A method was given too few or too many arguments.
    #[error("{method} cannot be called with {given} arguments")]
    ArgumentCount {
        /// The method.
        method: String,
        /// How many it was given, a receiver included.
        given: usize,
    },
    /// A value is not of the type that is needed.
    #[error("cannot convert {from} to {to}")]
    Conversion {
        /// The value's type, or `null`.
        from: String,
        /// The Java or Rust type that is needed.
        to: String,
    },
    /// An object of one VM was given to another.
    #[error("the object belongs to another VM")]
    ForeignObject,
    /// The system refused this thread a Java stack.
    #[error("cannot attach this thread to the VM: {0}")]
    Attach(#[source] io::Error),
    /// Java's stack unwound with no exception, as the class library could not make one.
    #[error("Java failed, and cannot make its exception: {0}")]
    Unwound(String),
}

fn listed(lead: &str, items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("{lead}{}", items.join(", ")) }
}

impl Error {
    /// The exception, if this is one.
    pub fn exception(&self) -> Option<&Exception> {
        if let Self::Exception(exception) = self { Some(exception) } else { None }
    }

    pub(super) fn from_throwable(object: Object) -> Self {
        let described = object.java().run(|env| Ok(Exception::new(env, object.local(env)?)?));
        described.map_or_else(|error| error, |exception| Self::Exception(exception.into()))
    }
}

/// A Java exception. It displays as `Throwable.toString` would.
#[derive(Clone, Debug)]
pub struct Exception {
    /// The name of its class, such as `java.io.IOException`.
    pub class: String,
    /// What `getMessage` gave.
    pub message: Option<String>,
    object: Object,
    cause: Option<Box<Exception>>,
}

impl Exception {
    /// Causes can form a cycle.
    const MAX_CAUSES: usize = 16;

    fn new(env: &Env, object: Obj<'_>) -> Result<Self> {
        if !throwable::CLASS.is_superclass_of(env.class_of(object)) {
            return Err(Error::Conversion { from: env.class_of(object).to_string(), to: "java.lang.Throwable".into() });
        }
        Ok(Self::with_causes(env, object, Self::MAX_CAUSES))
    }

    fn with_causes(env: &Env, object: Obj<'_>, causes: usize) -> Self {
        let message = ask(env, object, "getMessage", "()Ljava/lang/String;");
        let message = message.unwrap_or_else(|| throwable::MESSAGE.get(env, object)).map(|text| env.rust_string(text));
        let cause = ask(env, object, "getCause", "()Ljava/lang/Throwable;");
        let cause = cause.unwrap_or_else(|| throwable::CAUSE.get(env, object));
        let cause = cause.filter(|&cause| causes > 0 && !env.same(cause, object));
        Self {
            class: env.class_of(object).external_name(),
            message,
            object: Object::new(env, object),
            cause: cause.map(|cause| Self::with_causes(env, cause, causes - 1).into()),
        }
    }

    /// Whether `catch` would take it as a `class`, such as `java.io.IOException`.
    pub fn is(&self, class: &str) -> bool {
        self.object.record().supers().any(|it| it.external_name() == class)
    }

    /// What `getCause` gave.
    pub fn cause(&self) -> Option<&Exception> {
        self.cause.as_deref()
    }

    /// The `Throwable` itself.
    pub fn object(&self) -> &Object {
        &self.object
    }

    /// Asks Java for the stack trace, innermost frame first.
    pub fn trace(&self) -> Result<Vec<TraceLine>> {
        let line = |frame: Object| {
            Ok(TraceLine {
                class: frame.call("getClassName", ())?,
                method: frame.call("getMethodName", ())?,
                file: frame.call("getFileName", ())?,
                line: frame.call::<i32>("getLineNumber", ())?.try_into().ok(),
            })
        };
        self.object.call::<Vec<Object>>("getStackTrace", ())?.into_iter().map(line).collect()
    }
}

/// What a getter of `Throwable` gives, unless the library has no such method or it fails.
fn ask<'e>(env: &'e Env, object: Obj<'_>, name: &str, descriptor: &str) -> Option<Option<Obj<'e>>> {
    let class = throwable::CLASS.get(env).ok()?;
    let getter = class.declared_method(Mutf8::new(name.as_bytes()), Mutf8::new(descriptor.as_bytes()))?;
    env.invoke(getter, args![object]).inspect_err(|_| _ = env.take_exception()).ok().map(|result| result.object())
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.class)?;
        self.message.iter().try_for_each(|message| write!(f, ": {message}"))
    }
}

impl std::error::Error for Exception {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.cause().map(|cause| cause as _)
    }
}

/// One frame of a stack trace. It displays as `p.Class.method(File.java:12)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceLine {
    /// The name of the method's class.
    pub class: String,
    /// The method's name.
    pub method: String,
    /// The source file, if the class names one.
    pub file: Option<String>,
    /// The line in that file, if it is known.
    pub line: Option<u32>,
}

impl fmt::Display for TraceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}({}", self.class, self.method, self.file.as_deref().unwrap_or("Unknown Source"))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        f.write_str(")")
    }
}

/// A failure inside the VM, where an exception is still pending. No other crate can name it, which seals the traits
/// whose methods return one.
#[derive(Debug)]
pub struct Failure(Option<Box<Error>>);

pub type Attempt<T> = Result<T, Failure>;

impl From<Thrown> for Failure {
    fn from(_: Thrown) -> Self {
        Self(None)
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Some(error.into()))
    }
}

impl Failure {
    #[cold]
    pub(super) fn into_error(self, env: &Env) -> Error {
        match (self.0, env.take_exception(), env.vm().exit_status()) {
            (Some(error), ..) => *error,
            (None, _, Some(status)) => {
                env.unlock_all_if_idle();
                Error::Exited(status)
            }
            (None, Some(thrown), _) => {
                Error::Exception(Exception::with_causes(env, thrown, Exception::MAX_CAUSES).into())
            }
            (None, None, None) => Error::Unwound(env.take_description()),
        }
    }

    /// Turns it into the exception that the Java caller of a closure gets.
    #[cold]
    pub(super) fn throw(self, env: &Env) -> Thrown {
        let Some(error) = self.0 else { return Thrown };
        match &*error {
            Error::Exception(exception) if exception.object.java().owns(env) => {
                exception.object.local(env).map_or(Thrown, |object| env.throw(object))
            }
            Error::Conversion { from, .. } if from == "null" => env.throw_new("java/lang/NullPointerException", error),
            Error::Conversion { .. } => env.throw_new("java/lang/ClassCastException", error),
            _ => env.throw_new("java/lang/RuntimeException", error),
        }
    }
}
