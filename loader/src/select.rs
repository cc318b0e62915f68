//! Method selection (JVMS 5.4.5, 5.4.6): which method a call runs on a given receiver.

use smallvec::SmallVec;

use crate::error::{bail, fault};
use crate::{Binding, Class, LinkageError, Method, Universe};

impl<B: Binding> Method<B> {
    /// Whether a method of `class`, a subclass, could override this one without the help of any between them.
    pub(crate) fn is_overridable_from(&self, class: &Class<B>) -> bool {
        self.is_public() || self.is_protected() || !self.is_private() && self.class().same_package(class)
    }
}

/// The class file version from which HotSpot's `invokeinterface` reports conflicting default methods as the JVMS does.
const REPORTS_DEFAULT_CONFLICTS: u16 = classfile::Version::java(25).major;

impl<B: Binding> Universe<B> {
    /// [`Class::select_interface`] on `receiver`, with the errors of the release that `Options::max_version` stands for.
    ///
    /// # Errors
    /// Before Java 25, conflicting default methods are an `AbstractMethodError`.
    pub fn select_interface<'u>(
        &self,
        receiver: &'u Class<B>,
        resolved: &'u Method<B>,
        named: &Class<B>,
    ) -> Result<&'u Method<B>, LinkageError> {
        receiver.select_interface(resolved, named).map_err(|error| {
            let is_conflict = receiver.is_subtype_of(named) && receiver.find_selected(resolved).is_err();
            let is_reported_as_missing = is_conflict && self.options().max_version < REPORTS_DEFAULT_CONFLICTS;
            if is_reported_as_missing { receiver.unimplemented(resolved, None) } else { error }
        })
    }
}

impl<B: Binding> Class<B> {
    /// The method that a virtual or interface call of `resolved` runs on an instance of this class. Nothing is cached:
    /// see [`Method::table_index`].
    pub fn select<'u>(&'u self, resolved: &'u Method<B>) -> Result<&'u Method<B>, LinkageError> {
        let selected = self.find_selected(resolved)?;
        if selected.is_none() && self.all_interfaces().any(Class::declares_defaults) {
            bail!(AbstractMethod, "Method {}.{}{} is abstract", self.name(), resolved.name(), resolved.descriptor());
        }
        self.require_implementation(resolved, selected)
    }

    /// [`Class::select`], with the checks of an `invokeinterface` that names the interface `named`.
    pub fn select_interface<'u>(
        &'u self,
        resolved: &'u Method<B>,
        named: &Class<B>,
    ) -> Result<&'u Method<B>, LinkageError> {
        if !self.is_subtype_of(named) {
            bail!(IncompatibleClassChange, "Class {self} does not implement the requested interface {named}");
        }
        match self.overrider(resolved) {
            Some(method) if !method.is_public() && !method.is_private() => {
                bail!(IllegalAccess, "'{}'", method.seen_in(Some(self)))
            }
            _ => self.require_implementation(resolved, self.find_selected(resolved)?),
        }
    }

    fn find_selected<'u>(&'u self, resolved: &'u Method<B>) -> Result<Option<&'u Method<B>>, LinkageError> {
        self.overrider(resolved).map_or_else(|| self.default_method(resolved), |method| Ok(Some(method)))
    }

    fn require_implementation<'u>(
        &self,
        resolved: &Method<B>,
        selected: Option<&'u Method<B>>,
    ) -> Result<&'u Method<B>, LinkageError> {
        selected.filter(|method| !method.is_abstract()).ok_or_else(|| self.unimplemented(resolved, selected))
    }

    /// The lowest method of this class and its superclasses that is `resolved` or overrides it.
    pub(crate) fn overrider<'u>(&'u self, resolved: &'u Method<B>) -> Option<&'u Method<B>> {
        if resolved.table_index().is_none() {
            return Some(resolved);
        }
        let (name, descriptor) = (resolved.name(), resolved.descriptor());
        let below = self.supers().take_while(|&class| class != resolved.class());
        let mut candidates =
            below.filter_map(|class| class.declared_method(name, descriptor).filter(|it| it.is_virtual()));
        let inherited = Some(resolved).filter(|_| !resolved.class().is_interface());
        if resolved.is_public() || resolved.is_protected() {
            return candidates.next().or(inherited);
        }
        // A method of another package overrides only by way of a wider one in between.
        let mut lowest = resolved;
        for candidate in candidates.collect::<SmallVec<[_; 8]>>().into_iter().rev() {
            if candidate.class().same_package(resolved.class()) {
                if candidate.is_public() || candidate.is_protected() {
                    return self.overrider(candidate);
                }
                lowest = candidate;
            }
        }
        Some(lowest)
    }

    /// The one most specific default method like `resolved` among the superinterfaces.
    pub(crate) fn default_method(&self, resolved: &Method<B>) -> Result<Option<&Method<B>>, LinkageError> {
        let mut defaults = self.maximally_specific(resolved.name(), resolved.descriptor());
        defaults.retain(|method| !method.is_abstract());
        if defaults.len() > 1 {
            let names: Vec<_> = defaults.iter().map(|it| format!("{}.{}", it.class().name(), it.name())).collect();
            bail!(IncompatibleClassChange, "Conflicting default methods: {}", names.join(" "));
        }
        Ok(defaults.pop())
    }

    fn unimplemented(&self, resolved: &Method<B>, selected: Option<&Method<B>>) -> LinkageError {
        let modifier = if resolved.is_abstract() { "abstract " } else { "" };
        let (signature, holder) = (resolved.seen_in(None), resolved.class());
        let selected = selected.filter(|&selected| selected != resolved);
        let selected = selected.map_or(String::new(), |selected| format!(" Selected method is 'abstract {selected}'."));
        fault!(
            AbstractMethod,
            "Receiver class {self} does not define or inherit an implementation of the resolved method \
             '{modifier}{signature}' of {} {holder}.{selected}",
            holder.external_kind()
        )
    }
}
