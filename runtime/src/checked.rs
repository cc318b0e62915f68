//! Views of the VM's components that omit every operation with which safe code could break the VM's invariants.

use std::ptr;
use std::sync::OnceLock;

use heap::{Cause, Mutator, Ref};
use loader::{Audience, LinkageError, ModuleSpec};

use crate::{Class, Kind, Loader, Module, Mutf8, Universe};

/// The part of a thread's [`Mutator`] that is safe to use. [`Env::thread`](crate::Env::thread) leads to the rest.
///
/// A thread cannot leave the heap through it, and then go on using its handles:
///
/// ```compile_fail,E0599
/// fn leave(env: &cortado_runtime::Env) {
///     env.mutator().leave();
/// }
/// ```
#[derive(Debug)]
#[repr(transparent)]
pub struct CheckedMutator(Mutator);

impl CheckedMutator {
    #[inline]
    pub(crate) fn from_raw(mutator: &Mutator) -> &Self {
        // SAFETY: the type is a transparent wrapper.
        unsafe { &*ptr::from_ref(mutator).cast() }
    }

    /// See [`Mutator::collect`].
    pub fn collect(&self, cause: Cause) {
        self.0.collect(cause);
    }

    /// See [`Mutator::collect_minor`].
    pub fn collect_minor(&self, cause: Cause) {
        self.0.collect_minor(cause);
    }

    /// See [`Mutator::stop_the_world`].
    pub fn stop_the_world<R>(&self, work: impl FnOnce() -> R) -> R {
        self.0.stop_the_world(work)
    }

    /// See [`Mutator::request_poll`].
    #[inline]
    pub fn request_poll(&self) {
        self.0.request_poll();
    }

    /// See [`Mutator::is_inside`].
    #[inline]
    pub fn is_inside(&self) -> bool {
        self.0.is_inside()
    }

    /// See [`Mutator::address`].
    #[inline]
    pub fn address(&self, object: Ref) -> *mut u8 {
        self.0.address(object)
    }

    /// See [`Mutator::allocated_bytes`].
    pub fn allocated_bytes(&self) -> u64 {
        self.0.allocated_bytes()
    }
}

/// The part of a VM's [`Universe`] that is safe to use while other threads unload classes.
///
/// Each record that it returns is never unloaded, or borrows the argument that keeps it loaded. [`Env`](crate::Env)
/// loads and resolves classes. Listing them needs [`as_raw`](Self::as_raw):
///
/// ```compile_fail,E0599
/// fn list_classes(vm: &cortado_runtime::Vm) -> Vec<&cortado_runtime::Class> {
///     vm.universe().classes()
/// }
/// ```
///
/// ```compile_fail,E0621
/// # use cortado_runtime::{Class, Loader, Mutf8, Vm};
/// fn outlive_loader<'vm>(vm: &'vm Vm, loader: &Loader) -> Option<&'vm Class> {
///     vm.universe().find_loaded(loader, Mutf8::new(b"Plugin"))
/// }
/// ```
#[repr(transparent)]
pub struct CheckedUniverse(Universe);

impl CheckedUniverse {
    #[inline]
    pub(crate) fn from_raw(universe: &Universe) -> &Self {
        // SAFETY: the type is a transparent wrapper.
        unsafe { &*ptr::from_ref(universe).cast() }
    }

    /// The whole universe.
    ///
    /// # Safety
    /// It is only read. No record from it is used after a full collection, unless something has kept that loaded.
    pub unsafe fn as_raw(&self) -> &Universe {
        &self.0
    }

    /// See [`Universe::options`](loader::Universe::options).
    pub fn options(&self) -> &loader::Options {
        self.0.options()
    }

    /// See [`Universe::boot`](loader::Universe::boot).
    #[inline]
    pub fn boot(&self) -> &Loader {
        self.0.boot()
    }

    /// See [`Universe::java_base`](loader::Universe::java_base).
    pub fn java_base(&self) -> &Module {
        self.0.java_base()
    }

    /// See [`Universe::primitive`](loader::Universe::primitive).
    #[inline]
    pub fn primitive(&self, kind: Kind) -> &Class {
        self.0.primitive(kind)
    }

    /// See [`Universe::metaspace_bytes`](loader::Universe::metaspace_bytes).
    pub fn metaspace_bytes(&self) -> usize {
        self.0.metaspace_bytes()
    }

    /// See [`Universe::find_loaded`](loader::Universe::find_loaded).
    pub fn find_loaded<'a>(&'a self, loader: &'a Loader, name: &Mutf8) -> Option<&'a Class> {
        self.0.find_loaded(loader, name)
    }

    /// See [`Universe::check_class_access`](loader::Universe::check_class_access).
    ///
    /// # Errors
    /// An `IllegalAccessError` if `from` may not access `to`.
    pub fn check_class_access(&self, from: &Class, to: &Class) -> Result<(), LinkageError> {
        self.0.check_class_access(from, to)
    }

    /// See [`Universe::define_module`](loader::Universe::define_module).
    ///
    /// # Errors
    /// If `loader` may not define the module, or has it or one of its packages already.
    pub fn define_module<'a>(&'a self, loader: &'a Loader, spec: ModuleSpec<'_>) -> Result<&'a Module, LinkageError> {
        self.0.define_module(loader, spec)
    }

    /// See [`Universe::add_reads`](loader::Universe::add_reads).
    pub fn add_reads(&self, from: &Module, to: Option<&Module>) {
        self.0.add_reads(from, to);
    }

    /// See [`Universe::add_exports`](loader::Universe::add_exports).
    ///
    /// # Errors
    /// An `IllegalArgumentException` if `package` is not in `from`.
    pub fn add_exports(
        &self,
        from: &Module,
        package: &Mutf8,
        to: Audience<'_, crate::Jvm>,
    ) -> Result<(), LinkageError> {
        self.0.add_exports(from, package, to)
    }
}

/// A value on one of the loader's records that only the VM sets, once.
///
/// ```compile_fail,E0624
/// # use cortado_runtime::{Loader, heap::Root};
/// fn forge(loader: &Loader, root: Root) {
///     loader.data.get_or_init(|| root);
/// }
/// ```
#[derive(Debug)]
pub struct ReadOnlyCell<T>(OnceLock<T>);

impl<T> Default for ReadOnlyCell<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> ReadOnlyCell<T> {
    /// The value, if the VM has set it.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    pub(crate) fn get_or_init(&self, create: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(create)
    }
}
