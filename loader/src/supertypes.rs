//! Loads a new class's direct supertypes, and checks that it may have them (JVMS 5.3.5, steps 3 and 4).

use classfile::ClassFile;
use classfile::constpool::{Mutf8, Mutf8Buf};
use smallvec::SmallVec;

use crate::access::{Denial, class_denial};
use crate::define::unreadable;
use crate::error::bail;
use crate::names::{OBJECT, dotted};
use crate::raw::Link;
use crate::universe::descend;
use crate::{Binding, Class, Host, LinkageError, Loader, Method, Universe};

/// A class for which a thread is loading `supertype`. If the thread comes to the class again, it is its own supertype.
pub(crate) struct Unfinished<B: Binding> {
    thread: usize,
    loader: Link<Loader<B>>,
    name: Link<Mutf8>,
    supertype: Link<Mutf8>,
}

/// Keeps an [`Unfinished`] listed, and its names alive.
struct Listing<'a, B: Binding> {
    universe: &'a Universe<B>,
    thread: usize,
}

impl<B: Binding> Drop for Listing<'_, B> {
    fn drop(&mut self) {
        let mut unfinished = self.universe.unfinished.lock();
        if let Some(last) = unfinished.iter().rposition(|class| class.thread == self.thread) {
            unfinished.remove(last);
        }
    }
}

type Supertypes<'u, B> = (Option<&'u Class<B>>, SmallVec<[&'u Class<B>; 8]>);

impl<B: Binding> Universe<B> {
    pub(crate) fn load_supertypes<'u>(
        &'u self,
        loader: &'u Loader<B>,
        name: &Mutf8,
        file: &ClassFile<'_>,
        host: &dyn Host<B>,
    ) -> crate::Result<Supertypes<'u, B>, B> {
        let load = |supertype: &Mutf8| {
            if let Some(known) = loader.recorded(supertype) {
                return Ok(known);
            }
            if supertype.as_bytes().starts_with(b"[") {
                bail!(ClassFormat, "Bad superclass name in class file {name}");
            }
            if supertype == name {
                bail!(ClassCircularity, "{name}");
            }
            let _listing = self.list_unfinished(loader, name, supertype, host)?;
            self.require_in(loader, supertype, host)
        };

        let mut interfaces = SmallVec::new();
        for interface in file.interface_names() {
            let interface = load(interface.map_err(|error| unreadable(error, Some(name)))?)?;
            if !interface.is_interface() {
                let (name, place) = (dotted(name), interface.describe_module());
                bail!(
                    IncompatibleClassChange,
                    "class {name} can not implement {interface}, because it is not an interface ({place})"
                );
            }
            interfaces.push(interface);
        }
        let superclass = match file.super_name().map_err(|error| unreadable(error, Some(name)))? {
            None if name == OBJECT => None,
            None => bail!(ClassFormat, "Invalid superclass index 0 in class file {name}"),
            Some(superclass) if file.is_interface() && superclass != OBJECT => {
                bail!(ClassFormat, "Interfaces must have java.lang.Object as superclass in class file {name}")
            }
            Some(superclass) => Some(load(superclass)?),
        };
        if let Some(interface) = superclass.filter(|superclass| superclass.is_interface()) {
            bail!(IncompatibleClassChange, "class {} has interface {interface} as super class", dotted(name));
        }
        Ok((superclass, interfaces))
    }

    /// If any thread is loading a supertype for the class `name`, loads that supertype on this thread too. A cycle of
    /// supertypes is thus detected before the host blocks on a per-class lock that the other thread holds.
    pub(crate) fn load_pending_supertype(
        &self,
        loader: &Loader<B>,
        name: &Mutf8,
        host: &dyn Host<B>,
    ) -> crate::Result<(), B> {
        let is_requested = |class: &&Unfinished<B>| *class.loader == *loader && *class.name == *name;
        let pending = self.unfinished.lock().iter().find(is_requested).map(|class| Mutf8Buf::from(&*class.supertype));
        let Some(supertype) = pending else { return Ok(()) };
        let _listing = self.list_unfinished(loader, name, &supertype, host)?;
        self.require_in(loader, &supertype, host).map(drop)
    }

    fn list_unfinished<'a>(
        &'a self,
        loader: &Loader<B>,
        name: &'a Mutf8,
        supertype: &'a Mutf8,
        host: &dyn Host<B>,
    ) -> Result<Listing<'a, B>, LinkageError> {
        let (thread, loader) = (host.thread_id(), Link::new(loader));
        let mut unfinished = self.unfinished.lock();
        let mine = unfinished.iter().filter(|class| class.thread == thread);
        if mine.clone().any(|class| class.loader == loader && *class.name == *name) {
            bail!(ClassCircularity, "{name}");
        }
        let depth = mine.count();
        unfinished.push(Unfinished { thread, loader, name: Link::new(name), supertype: Link::new(supertype) });
        drop(unfinished);
        let listing = Listing { universe: self, thread };
        descend(depth, host)?;
        Ok(listing)
    }
}

/// Checks a new class against its supertypes.
pub(crate) fn check<B: Binding>(class: &Class<B>) -> Result<(), LinkageError> {
    let Some(superclass) = class.superclass() else { return Ok(()) };
    if superclass.is_final() {
        bail!(IncompatibleClassChange, "class {class} cannot inherit from final class {superclass}");
    }
    if !permits(superclass, class) {
        bail!(IncompatibleClassChange, "class {class} cannot inherit from sealed class {superclass}");
    }
    if superclass.is_exempt() && !class.loader().allows_exempt_classes() {
        let loader = class.loader().display_name();
        bail!(
            IllegalAccess,
            "class {class} loaded by {loader} cannot access {} superclass {superclass}",
            superclass.package()
        );
    }
    match class_denial(class, superclass) {
        None => {}
        Some(Denial::Module(why)) => bail!(IllegalAccess, "superclass access check failed: {why}"),
        Some(Denial::Package) => {
            let (places, modifier) =
                (class.describe_modules(superclass), if superclass.is_abstract() { "abstract " } else { "" });
            bail!(IllegalAccess, "class {class} cannot access its {modifier}superclass {superclass} ({places})");
        }
    }

    for interface in class.interfaces().rev() {
        if !permits(interface, class) {
            let verb = if class.is_interface() { "extend" } else { "implement" };
            bail!(IncompatibleClassChange, "class {class} cannot {verb} sealed interface {interface}");
        }
        match class_denial(class, interface) {
            None => {}
            Some(Denial::Module(why)) => bail!(IllegalAccess, "superinterface check failed: {why}"),
            Some(Denial::Package) => {
                let places = class.describe_modules(interface);
                bail!(IllegalAccess, "class {class} cannot access its superinterface {interface} ({places})");
            }
        }
    }
    check_final_methods(class, superclass)
}

fn permits<B: Binding>(supertype: &Class<B>, class: &Class<B>) -> bool {
    let Some(file) = supertype.file() else { return false };
    let Ok(Some(permitted)) = file.attributes().permitted_subclasses() else { return true };
    class.module() == supertype.module()
        && (class.is_public() || class.same_package(supertype))
        && permitted.iter().any(|index| file.pool().class_name(index) == Ok(class.name()))
}

fn check_final_methods<B: Binding>(class: &Class<B>, superclass: &Class<B>) -> Result<(), LinkageError> {
    let Some(file) = class.file() else { return Ok(()) };
    let holders: SmallVec<[_; 8]> = superclass.supers().filter(|holder| holder.declares_finals()).collect();
    let forbids = |found: &&Method<B>| found.is_final() && found.is_virtual() && found.is_overridable_from(class);
    for method in file.methods() {
        let (name, descriptor) = (method.name().unwrap_or_default(), method.descriptor().unwrap_or_default());
        if crate::member::is_virtual(method.flags(), name)
            && let Some(found) = holders.iter().find_map(|it| it.declared_method(name, descriptor).filter(forbids))
        {
            bail!(IncompatibleClassChange, "class {class} overrides final method {}.{name}{descriptor}", found.class());
        }
    }
    Ok(())
}
