//! A one-thread VM with no bytecode, for trying and testing native methods, and as a model of a [`Host`].
//!
//! Its classes are declared by the caller; one whose name starts with `java/` or `[` appears when it is first named.
//! Its methods are [`Closure`]s or C functions. It panics when the `Host` protocol is broken: an object's word is
//! used after a collection, or the VM is used from outside.

mod heap;
mod host;
mod machine;

use std::path::Path;
use std::rc::Rc;

use self::machine::{Machine, Method};
use crate::{Arguments, Body, Closure, Host, JavaType, JniEnv, Library, LibraryError, Scope, Thrown};

const OBJECT: &str = "java/lang/Object";
const THROWABLE: &str = "java/lang/Throwable";
const STRING: &str = "Ljava/lang/String;";

/// Whether a member belongs to its class or to each instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// `static`.
    Class,
    /// Not `static`.
    Instance,
}

/// An exception that [`ToyVm::run`] ended with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{class}: {message}")]
pub struct Exception {
    /// The internal name of its class.
    pub class: String,
    /// Its message, or nothing.
    pub message: String,
}

/// The VM. See the [module's documentation](self).
pub struct ToyVm(Rc<Machine>);

impl ToyVm {
    /// A VM for the calling thread.
    pub fn new() -> Self {
        let vm = Self(Machine::new());
        vm.method(OBJECT, Owner::Instance, "<init>", "()V", |_: &Scope| Ok(()));
        vm.field(THROWABLE, Owner::Instance, "message", STRING);
        vm.method(THROWABLE, Owner::Instance, "<init>", "(Ljava/lang/String;)V", |scope: &Scope, message: String| {
            scope.set(scope.this().ok_or(Thrown)?, "message", STRING, message)
        });
        vm
    }

    /// Declares a class with a superclass. Without this, a class that is given members extends `Object`.
    pub fn class(&self, name: &str, superclass: &str) {
        self.0.add_class(name, Some(self.0.class_id(superclass)));
    }

    /// Declares a field.
    pub fn field(&self, class: &str, owner: Owner, name: &str, descriptor: &str) {
        self.0.add_member(class, owner, name, descriptor, None);
    }

    /// Declares a method written in Rust.
    ///
    /// # Panics
    /// If the descriptor does not fit `body`.
    pub fn method<A: Arguments, R: JavaType>(
        &self,
        class: &str,
        owner: Owner,
        name: &str,
        descriptor: &str,
        body: impl Body<A, R>,
    ) {
        let closure = Closure::new(descriptor, body).unwrap_or_else(|mismatch| panic!("{mismatch}"));
        self.0.add_member(class, owner, name, descriptor, Some(Method::new(descriptor, Some(closure))));
    }

    /// Declares a method that a library exports or registers.
    ///
    /// # Panics
    /// If the descriptor is malformed.
    ///
    /// # Safety
    /// A function of that name in a library that this VM loads has that descriptor.
    pub unsafe fn native(&self, class: &str, owner: Owner, name: &str, descriptor: &str) {
        self.0.add_member(class, owner, name, descriptor, Some(Method::new(descriptor, None)));
    }

    /// Loads a JNI library, where native methods are then looked for. Its `JNI_OnLoad` is not run.
    ///
    /// # Safety
    /// The library keeps the JNI's rules.
    pub unsafe fn load(&self, path: impl AsRef<Path>) -> Result<Library, LibraryError> {
        // SAFETY: as the caller promises.
        unsafe { Library::open(path) }.inspect(|&library| self.0.libraries.borrow_mut().push(library))
    }

    /// Runs Rust code that calls the VM's methods.
    pub fn run<R>(&self, body: impl FnOnce(&Scope<'_>) -> Result<R, Thrown>) -> Result<R, Exception> {
        self.0.enter();
        // SAFETY: the thread has just entered the VM.
        let result = unsafe { Scope::run(&self.0.env, body) };
        self.0.leave();
        match (result, self.take_exception()) {
            (Ok(value), None) => Ok(value),
            (_, exception) => Err(exception.expect("`Thrown` was returned with no exception pending")),
        }
    }

    /// The thread's environment. The thread is outside the VM, as C code is.
    pub fn env(&self) -> &JniEnv {
        &self.0.env
    }

    /// Clears the pending exception, and describes it.
    pub fn take_exception(&self) -> Option<Exception> {
        let exception = self.0.exception.take()?;
        let class = self.0.heap.borrow_mut().get(exception).class;
        let message = self.0.message(exception).map(|units| String::from_utf16_lossy(&units));
        Some(Exception { class: self.0.classes.borrow()[&class].name.clone(), message: message.unwrap_or_default() })
    }

    /// Whether to collect at every chance: whenever the thread leaves the VM, and in each allocation.
    pub fn stress(&self, on: bool) {
        self.0.is_stressed.set(on);
    }

    /// Collects, unless an array is pinned, and returns the number of objects left, classes included.
    pub fn collect(&self) -> usize {
        self.0.collect()
    }
}

impl Default for ToyVm {
    fn default() -> Self {
        Self::new()
    }
}
