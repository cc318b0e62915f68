//! The two traits through which a VM joins in: its data on the records, and its services.

use classfile::constpool::Mutf8;

use crate::{Class, Error, ErrorKind, LinkageError, Loader, Metaspace};

/// The data that a VM hangs on each record. `()` is the binding with none.
pub trait Binding: Sized + 'static {
    /// The type of [`Class::data`].
    type ClassData: Default + Send + Sync;
    /// The type of [`Method::data`](crate::Method::data). There are many methods: keep it to a word or two.
    type MethodData: Default + Send + Sync;
    /// The type of [`Field::data`](crate::Field::data).
    type FieldData: Default + Send + Sync;
    /// The type of [`Loader::data`].
    type LoaderData: Default + Send + Sync;
    /// The type of [`Module::data`](crate::Module::data).
    type ModuleData: Default + Send + Sync;
    /// The type of [`Metaspace::data`].
    type OwnerData: Default + Send + Sync;
    /// How the [`Host`] fails: in a VM, a token for the pending exception.
    type Error;
}

impl Binding for () {
    type ClassData = ();
    type MethodData = ();
    type FieldData = ();
    type LoaderData = ();
    type ModuleData = ();
    type OwnerData = ();
    type Error = std::convert::Infallible;
}

/// An instance field that the VM adds to a class. Java code can neither see nor resolve it.
#[derive(Clone, Copy, Debug)]
pub struct ExtraField {
    /// The name that [`Class::extra_field`] finds it by.
    pub name: &'static str,
    /// Its type, such as `J` or `Ljava/lang/Object;`.
    pub descriptor: &'static str,
}

/// The VM, as seen from the current thread. Every method has a default that suits a tool with no VM, and `()` is
/// the host that keeps them all.
///
/// No lock of this crate is held during any of these calls, so each may block, collect garbage, or call back in.
#[allow(unused_variables)]
pub trait Host<B: Binding> {
    /// Asks a [hosted](crate::LoaderSpec::hosted) loader for a class, as `ClassLoader.loadClass` does. `name` is in
    /// internal form and never an array's. A class of another name counts as `None`.
    fn load<'a>(&'a self, loader: &'a Loader<B>, name: &Mutf8) -> Result<Option<&'a Class<B>>, B::Error> {
        Ok(None)
    }

    /// [`Host::load`] failed for a class that must exist. A VM turns a pending `ClassNotFoundException` into a
    /// `NoClassDefFoundError` with `name` as its message, and lets any other exception through.
    fn required_class_failed(&self, name: &Mutf8, error: B::Error) -> B::Error {
        error
    }

    /// A class constant of `from` has led to `class`. A VM lets a security manager veto that.
    fn check_package_access(&self, from: &Class<B>, class: &Class<B>) -> Result<(), B::Error> {
        Ok(())
    }

    /// Describes `error` if it is a `java.lang.LinkageError`, so that the resolution it broke fails alike next time.
    fn as_linkage_error(&self, error: &B::Error) -> Option<LinkageError> {
        None
    }

    /// Describes `error` unless it is a `java.lang.VirtualMachineError`. If such an error ends the resolution of a nest
    /// host, the class becomes its own host (JVMS 5.4.4).
    fn as_recoverable_error(&self, error: &B::Error) -> Option<LinkageError> {
        self.as_linkage_error(error)
    }

    /// `error` will not be returned after all, as when a nest host fails to load. A VM clears its pending exception.
    fn discard(&self, error: Error<B::Error>) {}

    /// The fields to add to the class `name`.
    fn extra_fields(&self, loader: &Loader<B>, name: &Mutf8) -> &'static [ExtraField] {
        &[]
    }

    /// `class`, which may be an array class, is complete but no other thread can find it yet: a VM makes its mirror.
    /// If this fails, or another thread publishes the same class first, the record is never handed out again, but
    /// stays valid until its owner is unloaded.
    fn defining(&self, class: &Class<B>) -> Result<(), B::Error> {
        Ok(())
    }

    /// `class` has been published. Called once for each class and array class.
    fn defined(&self, class: &Class<B>) -> Result<(), B::Error> {
        Ok(())
    }

    /// From now on `to` must not be unloaded before `from`. Never called for the boot loader's metaspace. For a hidden
    /// class's own metaspace it comes just after [`Host::defining`].
    fn depends(&self, from: &Metaspace<B>, to: &Metaspace<B>) {}

    /// The metaspace limit is reached. Returns true after trying to unload classes, to have the definition tried once
    /// more.
    fn reclaim_metaspace(&self) -> bool {
        false
    }

    /// Step 6 of JVMS 5.5: sets the static fields that have a constant value, before any supertype is initialised.
    fn set_constant_fields(&self, class: &Class<B>) -> Result<(), B::Error> {
        Ok(())
    }

    /// Steps 9 to 11 of JVMS 5.5: runs [`Class::initialiser`] if there is one. A VM
    /// wraps what that throws in an `ExceptionInInitializerError` unless it is an `Error`.
    fn run_initialiser(&self, class: &Class<B>) -> Result<(), B::Error> {
        Ok(())
    }

    /// `class` is about to be marked erroneous, since its initialiser or a supertype's failed.
    fn initialisation_failed(&self, class: &Class<B>, error: &Error<B::Error>) {}

    /// The error for a use of a class whose initialisation failed earlier. A VM may add the first failure as its cause.
    fn erroneous(&self, class: &Class<B>) -> Error<B::Error> {
        let message = format!("Could not initialize class {}", class.external_name());
        LinkageError::new(ErrorKind::NoClassDefFound, message).into()
    }

    /// Runs `wait`, which blocks until another thread has initialised `class` and touches no Java object.
    fn blocking(&self, class: &Class<B>, wait: &mut dyn FnMut()) {
        wait();
    }

    /// Tells the current thread from all other live ones. Never zero.
    fn thread_id(&self) -> usize {
        thread_local!(static ANCHOR: u8 = const { 0 });
        ANCHOR.with(|anchor| std::ptr::from_ref(anchor).addr())
    }

    /// Whether the native stack has room to go one supertype deeper than `depth`, which takes a few kilobytes. If not,
    /// the operation fails with [`ErrorKind::StackOverflow`].
    fn may_recurse(&self, depth: usize) -> bool {
        depth < 128
    }
}

impl<B: Binding> Host<B> for () {}
