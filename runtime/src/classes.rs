//! Loading, defining and initialising classes, with failures turned into exceptions.
//!
//! A result borrows the class or loader that keeps it from being unloaded.

use classfile::constpool::{ClassIndex, MethodIndex};
use classfile::{Mutf8, Mutf8Buf};
use loader::{Call, Definition, Error, Invoke};

use crate::loading::Loading;
use crate::{Class, Env, Field, Jvm, Loader, Method, Obj, Result, Thrown};

impl Env {
    /// This thread as the loader's host.
    pub(crate) fn loading(&self) -> impl loader::Host<Jvm> {
        Loading { env: self, domain: None }
    }

    /// Throws the error in a result of the loader's.
    pub fn check<T>(&self, result: Result<T, impl Into<Error<Thrown>>>) -> Result<T> {
        result.map_err(|error| match error.into() {
            Error::Linkage(error) => self.throw_linkage(&error),
            Error::Host(thrown) => thrown,
        })
    }

    /// Loads a class of the boot loader by its internal name, such as `java/lang/String`.
    pub fn boot_class(&self, name: &str) -> Result<&Class> {
        self.require_class(self.vm().universe().boot(), &Mutf8::encode(name))
    }

    /// Loads a class or array class by its internal name. `None` if the boot loader has none; a loader written in
    /// Java throws `ClassNotFoundException`.
    pub fn load_class<'a>(&'a self, loader: &'a Loader, name: &Mutf8) -> Result<Option<&'a Class>> {
        self.check(self.vm().universe.load(loader, name, &self.loading()))
    }

    /// As [`load_class`](Env::load_class), but the lack of the class is a `NoClassDefFoundError`.
    pub fn require_class<'a>(&'a self, loader: &'a Loader, name: &Mutf8) -> Result<&'a Class> {
        self.check(self.vm().universe.require(loader, name, &self.loading()))
    }

    /// Loads the class for a field descriptor, or for `V`.
    pub fn require_type<'a>(&'a self, loader: &'a Loader, descriptor: &Mutf8) -> Result<&'a Class> {
        self.check(self.vm().universe.require_type(loader, descriptor, &self.loading()))
    }

    /// Resolves a class constant of `class`.
    pub fn resolve_class<'a>(&'a self, class: &'a Class, index: ClassIndex) -> Result<&'a Class> {
        self.check(self.vm().universe.resolve_class(class, index, &self.loading()))
    }

    /// Resolves a method constant of `class`, for the instruction `invoke`.
    ///
    /// # Errors
    /// Throws the `LinkageError` that the instruction would.
    pub fn resolve_call<'a>(&'a self, class: &'a Class, index: MethodIndex, invoke: Invoke) -> Result<Call<'a, Jvm>> {
        self.check(self.vm().universe.resolve_call(class, index, invoke, &self.loading()))
    }

    /// Resolves a method of `class` by name, for the instruction `invoke`. Access is checked for `caller`, if given.
    ///
    /// # Errors
    /// Throws the `LinkageError` that the instruction would.
    pub fn look_up_call<'a>(
        &'a self,
        caller: Option<&Class>,
        class: &'a Class,
        name: &Mutf8,
        descriptor: &Mutf8,
        invoke: Invoke,
    ) -> Result<Call<'a, Jvm>> {
        self.check(self.vm().universe.lookup_call(caller, class, name, descriptor, invoke, &self.loading()))
    }

    /// Resolves a field of `class` by name, with no access check. It imposes the loader constraints for `caller`, if given.
    ///
    /// # Errors
    /// Throws `NoSuchFieldError` if `class` neither declares nor inherits it, and `LinkageError` for a violated constraint.
    pub fn look_up_field<'a>(
        &'a self,
        caller: Option<&Class>,
        class: &'a Class,
        name: &Mutf8,
        descriptor: &Mutf8,
    ) -> Result<&'a Field> {
        let universe = &self.vm().universe;
        let field = self.check(universe.lookup_field(None, class, name, descriptor, &self.loading()))?;
        self.check(caller.map_or(Ok(()), |caller| universe.constrain_field(caller, field))).map(|()| field)
    }

    /// The host of the nest that `class` belongs to (JVMS 5.4.4).
    ///
    /// # Errors
    /// Throws if loading the host runs out of memory or stack.
    pub fn resolve_nest_host<'a>(&'a self, class: &'a Class) -> Result<&'a Class> {
        self.check(self.vm().universe.nest_host(class, &self.loading()))
    }

    /// The class of arrays of `component`.
    ///
    /// ```compile_fail,E0621
    /// # use cortado_runtime::{Class, Env, Result};
    /// fn outlive_component<'env>(env: &'env Env, component: &Class) -> Result<&'env Class> {
    ///     env.array_of(component)
    /// }
    /// ```
    pub fn array_of<'a>(&'a self, component: &'a Class) -> Result<&'a Class> {
        self.vm().assert_owns_class(component);
        if let Some(array) = component.array_class() {
            return Ok(array);
        }
        self.check(self.vm().universe.array_of(component, &self.loading()))
    }

    /// Defines a class from the bytes of its file, in the protection domain `domain`. A handle in the present scope
    /// keeps it loaded.
    pub fn define_class(
        &self,
        loader: &Loader,
        bytes: Vec<u8>,
        definition: Definition<'_, Jvm>,
        domain: Option<Obj<'_>>,
    ) -> Result<&Class> {
        self.check(self.vm().universe.define(loader, bytes, definition, &Loading { env: self, domain }))
    }

    /// Defines a class of the library's own, as [`Universe::define_trusted`](loader::Universe::define_trusted) does.
    ///
    /// # Safety
    /// The class would pass verification.
    pub unsafe fn define_trusted<'a>(
        &'a self,
        loader: &'a Loader,
        name: &Mutf8,
        bytes: &'static [u8],
        origin: Option<&str>,
        domain: Option<Obj<'_>>,
    ) -> Result<&'a Class> {
        // SAFETY: the caller guarantees that the class would pass verification.
        self.check(unsafe {
            self.vm().universe.define_trusted(loader, name, bytes, origin, &Loading { env: self, domain })
        })
    }

    /// Verifies and prepares `class`.
    pub fn link(&self, class: &Class) -> Result<()> {
        self.check(self.vm().universe.link(class, &self.loading()))
    }

    /// Initialises `class` (JVMS 5.5). Gives false if this thread is still in the middle of that.
    #[inline]
    pub fn initialise(&self, class: &Class) -> Result<bool> {
        self.vm().assert_owns_class(class);
        if class.is_initialised() {
            return Ok(true);
        }
        self.check(self.vm().universe.initialise(class, &self.loading()))
    }

    /// A method that `class` itself declares, or a `NoSuchMethodError`.
    pub fn declared_method<'c>(&self, class: &'c Class, name: &str, descriptor: &str) -> Result<&'c Method> {
        class
            .declared_method(&Mutf8::encode(name), &Mutf8::encode(descriptor))
            .ok_or_else(|| self.throw_new("java/lang/NoSuchMethodError", format_args!("{class}.{name}{descriptor}")))
    }

    /// The internal form of a binary name: `java/lang/String` for `java.lang.String`.
    pub fn internal_name(&self, name: Obj<'_>) -> Mutf8Buf {
        let mut bytes = self.encode_string(name).into_bytes();
        bytes.iter_mut().for_each(|byte| *byte = if *byte == b'.' { b'/' } else { *byte });
        Mutf8Buf::from_bytes(bytes)
    }
}
