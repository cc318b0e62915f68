//! Linking (JVMS 5.4.1, 5.4.2): verification, and the loader constraints that overriding imposes.

use classfile::constpool::Mutf8;

use crate::constraints::constrained_names;
use crate::error::{bail, fault};
use crate::{Binding, Class, Error, Host, LinkageError, Loader, Method, Result, State, Universe};

impl<B: Binding> Universe<B> {
    /// Links `class` after its supertypes. Threads do not wait for each other, and a failure is not remembered: the
    /// next attempt meets it again.
    #[inline]
    pub fn link(&self, class: &Class<B>, host: &impl Host<B>) -> Result<(), B> {
        if class.is_linked() { Ok(()) } else { self.link_with_supertypes(self.own_class(class), host) }
    }

    fn link_with_supertypes(&self, class: &Class<B>, host: &dyn Host<B>) -> Result<(), B> {
        let mut path: smallvec::SmallVec<[_; 8]> = smallvec::smallvec![(class, direct_supertypes(class))];
        while let Some((class, supertypes)) = path.last_mut() {
            if let Some(supertype) = supertypes.find(|supertype| !supertype.is_linked()) {
                path.push((supertype, direct_supertypes(supertype)));
                continue;
            }
            if class.needs_verifying() && !class.is_exempt() {
                self.verify(class, host)?;
            }
            if !class.loader().is_boot() && !class.is_interface() {
                self.constrain_overriders(class)?;
                self.constrain_implementations(class)?;
            }
            class.progress.advance(State::Linked);
            path.pop();
        }
        Ok(())
    }

    fn verify(&self, class: &Class<B>, host: &dyn Host<B>) -> Result<(), B> {
        let Some(file) = class.file() else { return Ok(()) };
        verify::verify(file, class, &Surroundings { universe: self, loader: class.loader(), host }).map_err(|error| {
            match error {
                verify::Error::Hierarchy(error) => error,
                verify::Error::Rejected(why) if why.is_format_error() => fault!(ClassFormat, "{why}").into(),
                verify::Error::Rejected(why) => fault!(Verify, "{why}").into(),
            }
        })
    }

    fn constrain_overriders(&self, class: &Class<B>) -> std::result::Result<(), LinkageError> {
        for holder in class.supers().filter(|holder| holder.loader() != class.loader() && holder.superclass().is_some())
        {
            for method in class.methods().iter().filter(|method| method.is_virtual()) {
                let overridden = holder.declared_method(method.name(), method.descriptor());
                if overridden.is_some_and(|it| it.is_virtual() && it.is_overridable_from(class))
                    && let Err(conflict) = self.constrain(method.descriptor(), class, holder)
                {
                    return Err(describe_overriding_conflict(method, holder, &conflict));
                }
            }
        }
        Ok(())
    }

    fn constrain_implementations(&self, class: &Class<B>) -> std::result::Result<(), LinkageError> {
        // Most classes get all their methods from their own loader, or from `Object`.
        let providers = class.supers().filter(|it| it.superclass().is_some());
        let mut providers = providers.chain(class.all_interfaces().filter(|it| it.declares_defaults()));
        let is_local = providers.all(|provider| provider.loader() == class.loader());
        for interface in class.all_interfaces().filter(|it| !(is_local && it.loader() == class.loader())) {
            for method in constrained_methods(interface) {
                let selected = class.overrider(method).or_else(|| class.default_method(method).ok()?);
                if let Some(selected) = selected.filter(|it| it.is_public() && !it.is_abstract())
                    && let Err(conflict) = self.constrain(method.descriptor(), selected.class(), interface)
                {
                    let holder = selected.class();
                    let inherited =
                        class.superclass().and_then(|it| it.find_method(method.name(), method.descriptor()));
                    if holder == class && inherited == Some(method) {
                        return Err(describe_overriding_conflict(selected, interface, &conflict));
                    }
                    let [interfaces, holders] = [interface, holder].map(|class| class.loader().display_name());
                    let places = [interface, holder].map(Class::describe_with_parent).join("; ");
                    bail!(
                        Linkage,
                        "loader constraint violation in interface itable initialization for class {class}: when \
                         selecting method '{method}' the class loader {interfaces} for super interface {interface}, \
                         and the class loader {holders} of the selected method's {}, {holder} have different Class \
                         objects for the type {conflict} used in the signature ({places})",
                        holder.external_kind()
                    );
                }
            }
        }
        Ok(())
    }
}

/// The error for a `method` whose loader disagrees with that of `supertype` on the class named `conflict`.
fn describe_overriding_conflict<B: Binding>(method: &Method<B>, supertype: &Class<B>, conflict: &str) -> LinkageError {
    let class = method.class();
    let [own_loader, super_loader] = [class, supertype].map(|class| class.loader().display_name());
    let locations = [class, supertype].map(Class::describe_with_parent).join("; ");
    fault!(
        Linkage,
        "loader constraint violation for class {class}: when selecting overriding method '{method}' the class loader \
         {own_loader} of the selected method's type {class}, and the class loader {super_loader} for its super type \
         {supertype} have different Class objects for the type {conflict} used in the signature ({locations})"
    )
}

/// The methods whose implementations may need a constraint. Most of the JDK's interfaces have none.
fn constrained_methods<B: Binding>(interface: &Class<B>) -> impl Iterator<Item = &Method<B>> {
    let is_constrained =
        |method: &Method<B>| method.is_virtual() && constrained_names(method.descriptor()).next().is_some();
    let has_any = *interface.has_constrained_methods.get_or_init(|| interface.methods().iter().any(is_constrained));
    let methods = if has_any { interface.methods() } else { &[] };
    methods.iter().filter(move |method| is_constrained(method))
}

fn direct_supertypes<B: Binding>(class: &Class<B>) -> impl Iterator<Item = &Class<B>> {
    class.superclass().into_iter().chain(class.interfaces())
}

/// The classes that one loader sees, for the verifier.
struct Surroundings<'u, B: Binding> {
    universe: &'u Universe<B>,
    loader: &'u Loader<B>,
    host: &'u dyn Host<B>,
}

impl<'u, B: Binding> verify::Hierarchy for Surroundings<'u, B> {
    type Class = &'u Class<B>;
    type Error = Error<B::Error>;

    fn load(&self, name: &Mutf8) -> Result<Self::Class, B> {
        self.universe.require_in(self.loader, name, self.host)
    }

    fn name(&self, class: Self::Class) -> &Mutf8 {
        class.name()
    }

    fn superclass(&self, class: Self::Class) -> Option<Self::Class> {
        class.superclass()
    }

    fn is_interface(&self, class: Self::Class) -> bool {
        class.is_interface()
    }

    fn is_protected(&self, class: Self::Class, name: &Mutf8, descriptor: &Mutf8) -> Option<bool> {
        if descriptor.as_bytes().starts_with(b"(") {
            class.declared_method(name, descriptor).map(Method::is_protected)
        } else {
            class.declared_field(name, descriptor).map(crate::Field::is_protected)
        }
    }

    fn same_package(&self, a: Self::Class, b: Self::Class) -> bool {
        a.same_package(b)
    }
}
