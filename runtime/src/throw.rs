//! Making, throwing and catching exceptions.

use std::cell::Cell;
use std::fmt::Display;

use classfile::Mutf8Buf;
use heap::Ref;
use interp::Fault;
use loader::{ErrorKind, LinkageError};

use crate::records::{class_of_record, method_of_record};
use crate::{Class, Env, Obj, Result, Shortage, Thrown, args};

crate::known! {
    pub(crate) mod throwable = "java/lang/Throwable" {
        MESSAGE: Reference = "detailMessage";
        CAUSE: Reference = "cause";
    }
    mod linkage_error = "java/lang/LinkageError" {}
}

/// Making an exception can fail with another. Past this depth the class library is beyond help.
const MAX_NESTING: u8 = 8;

/// What one thread is in the middle of making.
#[derive(Default)]
pub(crate) struct Building {
    nesting: Cell<u8>,
    pub overflow: Cell<bool>,
    pub shortage: Cell<bool>,
}

impl Env {
    /// The pending exception.
    pub fn exception(&self) -> Option<Obj<'_>> {
        // SAFETY: the cell is a root.
        unsafe { self.local(self.thread.exception().get()) }
    }

    /// Clears the pending exception and gives it, if there is one and `wanted` accepts its class.
    pub fn catch(&self, wanted: impl FnOnce(&Class) -> bool) -> Option<Obj<'_>> {
        let exception = self.exception().filter(|&exception| wanted(self.class_of(exception)));
        exception.inspect(|_| self.thread.exception().set(Ref::NULL))
    }

    /// Clears the pending exception and gives it.
    pub fn take_exception(&self) -> Option<Obj<'_>> {
        self.catch(|_| true)
    }

    /// Clears the pending exception, and describes it with its causes. It runs no Java code.
    pub fn take_description(&self) -> String {
        let described = self.take_exception().map(|exception| self.describe(exception, 4));
        let chain = std::iter::successors(described.as_ref(), |error| error.cause());
        let lines: Vec<_> = chain.map(|error| format!("{}: {}", error.kind(), error.message())).collect();
        self.vm().spares.unmade.get().cloned().unwrap_or_else(|| lines.join(", caused by "))
    }

    /// Makes `exception` the pending one.
    pub fn throw(&self, exception: Obj<'_>) -> Thrown {
        self.thread.throw(self.raw(exception))
    }

    /// Throws a new exception of a boot class, such as `java/lang/IllegalStateException`.
    pub fn throw_new(&self, class: &str, message: impl Display) -> Thrown {
        self.throw_caused(class, Some(&message.to_string()), None)
    }

    /// Throws a new exception with no message.
    pub fn throw_empty(&self, class: &str) -> Thrown {
        self.throw_caused(class, None, None)
    }

    /// Throws a new exception, perhaps with a message and a cause.
    pub fn throw_caused(&self, class: &str, message: Option<&str>, cause: Option<Obj<'_>>) -> Thrown {
        self.scoped(|env| env.new_exception(class, message, cause).map_or(Thrown, |exception| env.throw(exception)))
    }

    /// Throws what the loader describes.
    pub fn throw_linkage(&self, error: &LinkageError) -> Thrown {
        match error.kind() {
            ErrorKind::OutOfMemory => self.out_of_memory(Shortage::Metaspace),
            ErrorKind::StackOverflow => self.thread.raise(Fault::StackOverflow),
            _ => self.scoped(|env| env.new_linkage_error(error).map_or(Thrown, |exception| env.throw(exception))),
        }
    }

    pub(crate) fn throw_fault(&self, fault: Fault<'_>) -> Thrown {
        let name = |record| class_of_record(record).external_name();
        match fault {
            Fault::NullPointer => self.throw_empty("java/lang/NullPointerException"),
            Fault::IndexOutOfBounds { index, length } => self.throw_new(
                "java/lang/ArrayIndexOutOfBoundsException",
                format_args!("Index {index} out of bounds for length {length}"),
            ),
            Fault::ClassCast { from, to } => {
                let (from, to) = (class_of_record(from), class_of_record(to));
                let message = format!("class {from} cannot be cast to class {to} ({})", from.describe_modules(to));
                self.throw_new("java/lang/ClassCastException", message)
            }
            Fault::ArrayStore(class) => self.throw_new("java/lang/ArrayStoreException", name(class)),
            Fault::DivideByZero => self.throw_new("java/lang/ArithmeticException", "/ by zero"),
            Fault::NegativeSize(length) => self.throw_new("java/lang/NegativeArraySizeException", length),
            Fault::StackOverflow => {
                self.scoped(|env| env.vm().library().stack_overflowed(env));
                self.stack_overflow()
            }
            Fault::OutOfMemory(_) => self.out_of_memory(Shortage::Heap),
            Fault::ArraySize => self.out_of_memory(Shortage::ArraySize),
            Fault::MonitorState => {
                self.throw_new("java/lang/IllegalMonitorStateException", "current thread is not owner")
            }
            Fault::Instantiation(class) => self.throw_new("java/lang/InstantiationError", name(class)),
            Fault::NotImplemented { class, interface } => self.throw_new(
                "java/lang/IncompatibleClassChangeError",
                format_args!("Class {} does not implement the requested interface {}", name(class), name(interface)),
            ),
            Fault::IllegalReceiver { class, interface } => self.throw_new(
                "java/lang/IllegalAccessError",
                format_args!(
                    "Receiver class {} must be the current class or a subtype of interface {}",
                    name(class),
                    name(interface)
                ),
            ),
            Fault::Malformed(method, reason) => {
                self.throw_new("java/lang/VerifyError", format_args!("{}: {reason}", method_of_record(method)))
            }
        }
    }

    /// Describes the pending exception if it is a `LinkageError`, so that it can be thrown again.
    pub(crate) fn pending_linkage_error(&self) -> Option<LinkageError> {
        let exception = self.exception().filter(|&it| linkage_error::CLASS.is_superclass_of(self.class_of(it)))?;
        Some(self.describe(exception, 1))
    }

    /// Names the nearest boot class of `exception`, since only those can be made again by name.
    pub(crate) fn describe(&self, exception: Obj<'_>, causes: usize) -> LinkageError {
        let mut classes = self.class_of(exception).supers();
        let name = classes.find(|class| class.loader().is_boot()).map(|class| class.name().to_string());
        let message = throwable::MESSAGE.get(self, exception).map(|text| self.encode_string(text).to_string());
        let error = LinkageError::new(ErrorKind::Other(name.unwrap_or_default().into()), message.unwrap_or_default());
        let cause = throwable::CAUSE.get(self, exception).filter(|&cause| causes > 0 && !self.same(cause, exception));
        cause.map(|cause| self.describe(cause, causes - 1)).into_iter().fold(error, LinkageError::with_cause)
    }

    fn new_linkage_error(&self, error: &LinkageError) -> Result<Obj<'_>> {
        // A cause whose class has no such constructor is left out.
        let cause = error.cause().and_then(|cause| self.new_linkage_error(cause).ok());
        self.new_exception(error.kind().class_name(), Some(error.message()).filter(|text| !text.is_empty()), cause)
    }

    pub(crate) fn new_exception(&self, class: &str, message: Option<&str>, cause: Option<Obj<'_>>) -> Result<Obj<'_>> {
        self.thread.exception().set(Ref::NULL);
        let nesting = self.building.nesting.get();
        if nesting == MAX_NESTING || self.vm().mirrors.get().is_none() {
            self.vm().spares.unmade.get_or_init(|| format!("{class}: {}", message.unwrap_or_default()));
            return Err(Thrown);
        }
        self.building.nesting.set(nesting + 1);
        let made = self.boot_class(class).and_then(|class| match message {
            Some(text) => {
                let constructor = self.declared_method(class, "<init>", "(Ljava/lang/String;)V")?;
                self.construct(constructor, args![self.decode_string(&Mutf8Buf::from_escaped(text))?])
            }
            None => self.construct(self.declared_method(class, "<init>", "()V")?, &[]),
        });
        self.building.nesting.set(nesting);
        made.inspect(|&exception| cause.into_iter().for_each(|cause| throwable::CAUSE.set(self, exception, cause)))
    }
}
