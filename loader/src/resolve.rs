//! Resolves the references in a class's constant pool (JVMS 5.4.3), each once.

use classfile::constpool::{ClassIndex, ConstantPool, FieldIndex, Index, MethodIndex, RuntimePool};

use crate::access::lasting;
use crate::class::Signature;
use crate::define::unreadable;
use crate::error::{bail, fault};
use crate::lookup::check_class_kind;
use crate::names::{CONSTRUCTOR, INITIALISER};
use crate::raw::Link;
use crate::{Binding, Call, Class, Field, Host, Invoke, LinkageError, Method, Result, Universe};

/// The instructions that use a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `getfield`
    GetField,
    /// `putfield`
    PutField,
    /// `getstatic`
    GetStatic,
    /// `putstatic`
    PutStatic,
}

/// What an entry of the run-time pool holds.
pub(crate) enum Resolved<B: Binding> {
    Class(Link<Class<B>>),
    Field(Link<Field<B>>),
    Method(Link<Method<B>>),
    Failed(LinkageError),
}

impl<B: Binding> Class<B> {
    /// What a class constant has resolved to, if it has.
    pub fn resolved_class(&self, index: ClassIndex) -> Option<&Class<B>> {
        match self.pool.get().and_then(|pool| pool.get(index)) {
            _ if self.file()?.this_class() == index => Some(self),
            Some(Resolved::Class(class)) => Some(class),
            _ => None,
        }
    }

    /// Reads from the constant pool.
    fn constant<'c, T>(
        &'c self,
        read: impl FnOnce(&ConstantPool<'c>) -> std::result::Result<T, classfile::constpool::Error>,
    ) -> std::result::Result<T, LinkageError> {
        let file = self.file().ok_or_else(|| fault!(IllegalArgument, "{self} has no constant pool"))?;
        read(file.pool()).map_err(|error| unreadable(error, Some(self.name())))
    }

    /// What the entry at `index`, which exists, has resolved to. The first outcome stands, a linkage error too.
    fn resolve_once(
        &self,
        index: Index,
        host: &dyn Host<B>,
        resolve: &dyn Fn() -> Result<Resolved<B>, B>,
    ) -> Result<&Resolved<B>, B> {
        let pool = self.pool.get_or_init(|| {
            let count = self.file().map_or(0, |file| file.pool().count());
            self.owner().charge(usize::from(count) * size_of::<usize>());
            RuntimePool::new(count)
        });
        let outcome = match pool.get(index).ok_or(()).or_else(|()| resolve().map(|resolved| pool.set(index, resolved)))
        {
            Ok(outcome) => outcome,
            Err(error) => match lasting(&error, host).map(|lasting| pool.set(index, Resolved::Failed(lasting))) {
                None | Some(Resolved::Failed(_)) => return Err(error),
                Some(another_threads) => {
                    host.discard(error);
                    another_threads
                }
            },
        };
        match outcome {
            Resolved::Failed(error) => Err(error.clone().into()),
            resolved => Ok(resolved),
        }
    }
}

impl<B: Binding> Universe<B> {
    /// Resolves a class constant of `from`: loads the class through `from`'s loader, and checks access.
    pub fn resolve_class(&self, from: &Class<B>, index: ClassIndex, host: &impl Host<B>) -> Result<&Class<B>, B> {
        self.resolve_class_in(self.own_class(from), index, host)
    }

    /// [`Universe::resolve_class`], for a class that `new` can instantiate.
    pub fn resolve_new(&self, from: &Class<B>, index: ClassIndex, host: &impl Host<B>) -> Result<&Class<B>, B> {
        match self.resolve_class(from, index, host)? {
            class if class.is_abstract() => bail!(Instantiation, "{class}"),
            class => Ok(class),
        }
    }

    /// Resolves a field constant of `from`.
    pub fn resolve_field(&self, from: &Class<B>, index: FieldIndex, host: &impl Host<B>) -> Result<&Field<B>, B> {
        let from = self.own_class(from);
        let entry = from.constant(|pool| pool.field_ref(index))?;
        let class = self.resolve_class_in(from, entry.class, host)?;
        let resolve = || self.lookup_field(Some(from), class, entry.name, entry.descriptor, host);
        match from.resolve_once(index.into(), host, &|| Ok(Resolved::Field(Link::new(resolve()?))))? {
            Resolved::Field(field) => Ok(field),
            _ => unreachable!("a Fieldref resolves to a field"),
        }
    }

    /// [`Universe::resolve_field`], with the checks of an instruction in the method `from`. Initialises nothing.
    pub fn resolve_access(
        &self,
        from: &Method<B>,
        index: FieldIndex,
        access: Access,
        host: &impl Host<B>,
    ) -> Result<&Field<B>, B> {
        let class = self.own_class(from.class());
        let field = self.resolve_field(class, index, host)?;
        let is_static = matches!(access, Access::GetStatic | Access::PutStatic);
        let is_final_write = matches!(access, Access::PutField | Access::PutStatic) && field.is_final();
        let (kind, initialiser) = if is_static { ("static", INITIALISER) } else { ("non-static", CONSTRUCTOR) };
        let named = || -> Result<String, B> {
            let entry = class.constant(|pool| pool.field_ref(index))?;
            Ok(format!("{}.{}", self.resolve_class_in(class, entry.class, host)?, entry.name))
        };
        if field.is_static() != is_static {
            bail!(IncompatibleClassChange, "Expected {kind} field {}", named()?);
        }
        if is_final_write && field.class() != class {
            bail!(
                IllegalAccess,
                "Update to {kind} final field {} attempted from a different class ({class}) than the field's \
                 declaring class",
                named()?
            );
        }
        if is_final_write && class.major_version() >= classfile::Version::java(9).major && from.name() != initialiser {
            bail!(
                IllegalAccess,
                "Update to {kind} final field {} attempted from a different method ({}) than the initializer method \
                 {initialiser} ",
                named()?,
                from.name()
            );
        }
        Ok(field)
    }

    /// Resolves a method or interface method constant of `from`.
    pub fn resolve_method(&self, from: &Class<B>, index: MethodIndex, host: &impl Host<B>) -> Result<&Method<B>, B> {
        Ok(self.resolve_named_method(self.own_class(from), index, None, host)?.1)
    }

    /// [`Universe::resolve_method`], with the checks and the choice of target of the instruction `invoke`. Initialises
    /// nothing.
    pub fn resolve_call(
        &self,
        from: &Class<B>,
        index: MethodIndex,
        invoke: Invoke,
        host: &impl Host<B>,
    ) -> Result<Call<'_, B>, B> {
        let from = self.own_class(from);
        let (named, method) = self.resolve_named_method(from, index, Some(invoke), host)?;
        Ok(self.plan_call(Some(from), named, method, invoke)?)
    }

    fn resolve_named_method<'u>(
        &'u self,
        from: &'u Class<B>,
        index: MethodIndex,
        invoke: Option<Invoke>,
        host: &impl Host<B>,
    ) -> Result<(&'u Class<B>, &'u Method<B>), B> {
        let entry = from.constant(|pool| pool.method_ref(index))?;
        let named = self.resolve_class_in(from, entry.class, host)?;
        invoke.map_or(Ok(()), |invoke| check_class_kind(named, invoke))?;
        if entry.is_interface != named.is_interface() {
            let method = Signature { class: Some(named), name: entry.name, descriptor: entry.descriptor };
            let tag = if named.is_interface() { "InterfaceMethodref" } else { "Methodref" };
            bail!(IncompatibleClassChange, "Method '{method}' must be {tag} constant");
        }
        let resolve = || self.lookup_method(Some(from), named, entry.name, entry.descriptor, host);
        match from.resolve_once(index.into(), host, &|| Ok(Resolved::Method(Link::new(resolve()?))))? {
            Resolved::Method(method) => Ok((named, method)),
            _ => unreachable!("a Methodref resolves to a method"),
        }
    }

    pub(crate) fn resolve_class_in<'u>(
        &'u self,
        from: &'u Class<B>,
        index: ClassIndex,
        host: &dyn Host<B>,
    ) -> Result<&'u Class<B>, B> {
        if let Some(class) = from.resolved_class(index) {
            return Ok(class);
        }
        let name = from.constant(|pool| pool.class_name(index))?;
        let resolve = || {
            let class = self.require_in(from.loader(), name, host)?;
            host.check_package_access(from, class).map_err(crate::Error::Host)?;
            self.check_class_access(from, class)?;
            Ok(Resolved::Class(Link::new(class)))
        };
        match from.resolve_once(index.into(), host, &resolve)? {
            Resolved::Class(class) => Ok(class),
            _ => unreachable!("a Class constant resolves to a class"),
        }
    }
}
