//! Resolves members by name (JVMS 5.4.3.2 to 5.4.3.4), and decides how an instruction calls a method.

use classfile::constpool::{FieldType, Mutf8};

use crate::class::Signature;
use crate::error::bail;
use crate::names::{CONSTRUCTOR, INITIALISER};
use crate::{Binding, Class, Field, Host, LinkageError, Method, Result, Universe};

/// The instructions that call a method that they name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invoke {
    /// `invokestatic`
    Static,
    /// `invokespecial`
    Special,
    /// `invokevirtual`
    Virtual,
    /// `invokeinterface`
    Interface,
}

/// How to carry out a call.
pub enum Call<'u, B: Binding = ()> {
    /// Run this very method, whatever the receiver's class. For an `invokespecial` in an interface, the VM must check
    /// that the receiver implements that interface.
    Direct(&'u Method<B>),
    /// Run what [`Class::select`] gives for this method of a class, which has a [`Method::table_index`].
    Virtual(&'u Method<B>),
    /// Run what [`Class::select_interface`] gives. An `invokevirtual` of a method that its class gets from an
    /// interface is such a call too.
    Interface {
        /// A method of an interface or of `Object`. It has a [`Method::table_index`] unless it is private or final.
        method: &'u Method<B>,
        /// The interface that the receiver must implement.
        named: &'u Class<B>,
    },
    /// This is a [signature-polymorphic](Method::is_signature_polymorphic) method: the VM links the call site itself.
    Polymorphic(&'u Method<B>),
}

impl<'u, B: Binding> Call<'u, B> {
    /// The method that the call is of.
    pub fn method(&self) -> &'u Method<B> {
        match *self {
            Self::Direct(method) | Self::Virtual(method) | Self::Polymorphic(method) => method,
            Self::Interface { method, .. } => method,
        }
    }
}

impl<B: Binding> Clone for Call<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Binding> Copy for Call<'_, B> {}

impl<B: Binding> std::fmt::Debug for Call<'_, B> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = match self {
            Self::Direct(_) => "Direct",
            Self::Virtual(_) => "Virtual",
            Self::Interface { .. } => "Interface",
            Self::Polymorphic(_) => "Polymorphic",
        };
        write!(f, "{kind}({})", self.method())
    }
}

/// Class file versions from which HotSpot's message for a missing field names its class and type.
const DETAILED_FIELD_MESSAGES: u16 = classfile::Version::java(21).major;

impl<B: Binding> Universe<B> {
    /// Resolves a field of `class` for code in `from`. With no `from`, as for JNI, neither access nor loader
    /// constraints are checked.
    pub fn lookup_field(
        &self,
        from: Option<&Class<B>>,
        class: &Class<B>,
        name: &Mutf8,
        descriptor: &Mutf8,
        host: &impl Host<B>,
    ) -> Result<&Field<B>, B> {
        let Some(field) = self.own_class(class).find_field(name, descriptor) else {
            match FieldType::parse(descriptor) {
                Ok(field_type) if self.options().max_version >= DETAILED_FIELD_MESSAGES => {
                    bail!(NoSuchField, "Class {class} does not have member field '{field_type} {name}'")
                }
                _ => bail!(NoSuchField, "{name}"),
            }
        };
        if let Some(from) = from.map(|from| self.own_class(from)) {
            self.check_field_access(from, class, field, host)?;
            self.constrain_field(from, field)?;
        }
        Ok(field)
    }

    /// Imposes the loader constraints for a use of `field` by code in `from`, without checking access.
    ///
    /// # Errors
    /// A `LinkageError` if the loaders of the two classes have different classes for the field's type.
    pub fn constrain_field(&self, from: &Class<B>, field: &Field<B>) -> std::result::Result<(), LinkageError> {
        let (from, holder, name) = (self.own_class(from), self.own_class(field.class()), field.name());
        if let Err(conflict) = self.constrain(field.descriptor(), from, holder) {
            let [own, holders, places] = describe_parties(from, holder);
            bail!(
                Linkage,
                "loader constraint violation: when resolving field \"{name}\" of type {conflict}, the class loader \
                 {own} of the current class, {from}, and the class loader {holders} for the field's defining {}, \
                 {holder}, have different Class objects for type {conflict} ({places})",
                holder.external_kind()
            );
        }
        Ok(())
    }

    /// Resolves a method of the class or interface `class`, as [`Universe::lookup_field`] does a field.
    pub fn lookup_method(
        &self,
        from: Option<&Class<B>>,
        class: &Class<B>,
        name: &Mutf8,
        descriptor: &Mutf8,
        host: &impl Host<B>,
    ) -> Result<&Method<B>, B> {
        let wanted = Signature { class: Some(class), name, descriptor };
        let Some(method) = self.own_class(class).find_method(name, descriptor) else {
            bail!(NoSuchMethod, "'{wanted}'")
        };
        if let Some(from) = from.map(|from| self.own_class(from)) {
            self.check_method_access(from, class, method, host)?;
            if !method.is_signature_polymorphic() {
                self.constrain_call(from, class, method)?;
            }
        }
        if method.class() != class && (name == CONSTRUCTOR || name == INITIALISER) {
            bail!(NoSuchMethod, "{class}: method '{}' not found", method.seen_in(None));
        }
        Ok(method)
    }

    /// [`Universe::lookup_method`], with the checks and the choice of target of the instruction `invoke`.
    pub fn lookup_call(
        &self,
        from: Option<&Class<B>>,
        class: &Class<B>,
        name: &Mutf8,
        descriptor: &Mutf8,
        invoke: Invoke,
        host: &impl Host<B>,
    ) -> Result<Call<'_, B>, B> {
        check_class_kind(class, invoke)?;
        let method = self.lookup_method(from, class, name, descriptor, host)?;
        Ok(self.plan_call(from.map(|from| self.own_class(from)), self.own_class(class), method, invoke)?)
    }

    pub(crate) fn plan_call<'u>(
        &self,
        from: Option<&'u Class<B>>,
        named: &'u Class<B>,
        method: &'u Method<B>,
        invoke: Invoke,
    ) -> std::result::Result<Call<'u, B>, LinkageError> {
        if method.is_static() != (invoke == Invoke::Static) {
            let (expected, shown) = match invoke {
                Invoke::Static => ("Expected static", method.class()),
                _ if named.is_interface() => ("Expected instance not static", named),
                _ => ("Expecting non-static", method.class()),
            };
            bail!(IncompatibleClassChange, "{expected} method '{}'", method.seen_in(Some(shown)));
        }
        Ok(match invoke {
            _ if method.is_signature_polymorphic() => Call::Polymorphic(method),
            Invoke::Static => Call::Direct(method),
            Invoke::Special => Call::Direct(self.select_special(from, named, method)?),
            Invoke::Interface => Call::Interface { method, named },
            _ if method.class().is_interface() => Call::Interface { method, named: method.class() },
            _ if method.table_index().is_none() => Call::Direct(method),
            _ => Call::Virtual(method),
        })
    }

    /// The target of an `invokespecial` (JVMS 6.5).
    fn select_special<'u>(
        &self,
        from: Option<&'u Class<B>>,
        named: &'u Class<B>,
        resolved: &'u Method<B>,
    ) -> std::result::Result<&'u Method<B>, LinkageError> {
        if resolved.is_constructor() {
            return Ok(resolved);
        }
        let (mut start, mut selected) = (named, resolved);
        match from.filter(|&from| from != named) {
            Some(from) if named.is_interface() && !from.is_exempt() && !from.interfaces().any(|it| it == named) => {
                bail!(
                    IncompatibleClassChange,
                    "Interface method reference: '{resolved}', is in an indirect superinterface of {from}"
                );
            }
            Some(from) if from.extends(named) => {
                start = from.superclass().unwrap_or(named);
                let declared =
                    start.supers().filter_map(|it| it.declared_method(resolved.name(), resolved.descriptor()));
                selected = declared.into_iter().find(|method| !method.is_static()).unwrap_or(resolved);
            }
            _ => {}
        }
        if selected.class().is_interface() && selected.class() != start {
            let default = start.default_method(resolved)?;
            selected = match default.or(start.find_method(resolved.name(), resolved.descriptor())) {
                Some(method) if method.class().is_interface() => method,
                _ => selected,
            };
        }
        if selected.is_abstract() {
            bail!(AbstractMethod, "'{}'", selected.seen_in(Some(named)));
        }
        if let Some(from) = from.filter(|_| selected != resolved) {
            self.constrain_call(from, named, selected)?;
        }
        Ok(selected)
    }

    fn constrain_call(
        &self,
        from: &Class<B>,
        named: &Class<B>,
        method: &Method<B>,
    ) -> std::result::Result<(), LinkageError> {
        let holder = method.class();
        let Err(conflict) = self.constrain(method.descriptor(), from, holder) else { return Ok(()) };
        let [own, holders, places] = describe_parties(from, holder);
        let (kind, method) =
            (if named.is_interface() { "interface method" } else { "method" }, method.seen_in(Some(named)));
        // Unlike HotSpot's other messages, this one has internal names.
        let (from, holder, conflict) = (from.name(), holder.name(), conflict.replace('.', "/"));
        bail!(
            Linkage,
            "loader constraint violation: when resolving {kind} '{method}' the class loader {own} of the current \
             class, {from}, and the class loader {holders} for the method's defining class, {holder}, have different \
             Class objects for the type {conflict} used in the signature ({places})"
        )
    }
}

/// For a violated constraint's message: the names of the two classes' loaders, and where the classes are.
fn describe_parties<B: Binding>(from: &Class<B>, holder: &Class<B>) -> [String; 3] {
    let [own, holders] = [from, holder].map(|class| class.loader().display_name());
    [own, holders, [from, holder].map(Class::describe_with_parent).join("; ")]
}

pub(crate) fn check_class_kind<B: Binding>(class: &Class<B>, invoke: Invoke) -> std::result::Result<(), LinkageError> {
    match (invoke, class.is_interface()) {
        (Invoke::Virtual, true) => bail!(IncompatibleClassChange, "Found interface {class}, but class was expected"),
        (Invoke::Interface, false) => bail!(IncompatibleClassChange, "Found class {class}, but interface was expected"),
        _ => Ok(()),
    }
}
