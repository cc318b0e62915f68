//! Run-time modules (JVMS 5.3.6): which packages each holds, whom it reads, and to whom it exports.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use classfile::constpool::{Mutf8, Mutf8Buf};
use hashbrown::{HashMap, HashSet};
use parking_lot::RwLock;

use crate::error::bail;
use crate::names::{JAVA_BASE, dotted};
use crate::raw::{Link, Owned, record};
use crate::{Binding, LinkageError, Loader, Role, Universe};

/// Describes a module for [`Universe::define_module`].
#[derive(Clone, Copy, Debug, Default)]
pub struct ModuleSpec<'a> {
    /// Its name, such as `java.sql`.
    pub name: &'a str,
    /// Its version, for messages.
    pub version: Option<&'a str>,
    /// Its URL, such as `jrt:/java.sql`.
    pub location: Option<&'a str>,
    /// Whether it exports every package to everyone.
    pub is_open: bool,
    /// Its packages, in internal form: `java/sql`.
    pub packages: &'a [&'a Mutf8],
}

/// To whom [`Universe::add_exports`] exports.
#[derive(Debug)]
pub enum Audience<'a, B: Binding = ()> {
    /// Every module.
    Everyone,
    /// Every unnamed module.
    AllUnnamed,
    /// One module.
    Module(&'a Module<B>),
}

/// A named module, or a loader's unnamed one.
pub struct Module<B: Binding = ()> {
    /// The VM's own data.
    pub data: B::ModuleData,
    loader: Link<Loader<B>>,
    name: Option<Box<str>>,
    /// Unset for an unnamed module, and for `java.base` until it is defined.
    details: OnceLock<Details>,
    readable: RwLock<ModuleSet<B>>,
    identity_hash: AtomicU32,
}

struct Details {
    version: Option<Box<str>>,
    location: Option<Box<str>>,
    is_open: bool,
}

/// Holds its members weakly: unloading purges them.
struct ModuleSet<B: Binding> {
    everyone: bool,
    all_unnamed: bool,
    members: HashSet<Link<Module<B>>>,
}

impl<B: Binding> ModuleSet<B> {
    fn new() -> Self {
        Self { everyone: false, all_unnamed: false, members: HashSet::new() }
    }

    fn add(&mut self, audience: Audience<'_, B>) {
        match audience {
            Audience::Everyone => self.everyone = true,
            Audience::AllUnnamed => self.all_unnamed = true,
            Audience::Module(module) => self.members.extend([Link::new(module)]),
        }
    }

    fn contains(&self, module: &Module<B>) -> bool {
        self.everyone || self.all_unnamed && !module.is_named() || self.members.contains(&Link::new(module))
    }
}

struct Package<B: Binding> {
    module: Link<Module<B>>,
    /// Set by the first export, since most packages have none.
    audience: Option<Box<ModuleSet<B>>>,
}

/// A loader's named modules, their packages, and the packages of its unnamed module that have a class.
pub(crate) struct Packages<B: Binding> {
    modules: Vec<Owned<Module<B>>>,
    by_name: HashMap<Mutf8Buf, Package<B>>,
}

impl<B: Binding> Default for Packages<B> {
    fn default() -> Self {
        Self { modules: Vec::new(), by_name: HashMap::new() }
    }
}

impl<B: Binding> Packages<B> {
    pub fn adopt(&mut self, module: Module<B>) -> Link<Module<B>> {
        let module = Owned::from(Box::new(module));
        let link = module.link();
        self.modules.push(module);
        link
    }

    pub fn purge(&mut self, is_dead: &impl Fn(&Loader<B>) -> bool) {
        let purge = |set: &mut ModuleSet<B>| set.members.retain(|module| !is_dead(module.loader()));
        self.modules.iter().for_each(|module| purge(&mut module.readable.write()));
        self.by_name.values_mut().filter_map(|package| package.audience.as_deref_mut()).for_each(purge);
    }
}

record!(Module, |module| module.name().unwrap_or("unnamed"));

impl<B: Binding> Module<B> {
    pub(crate) fn new(loader: Link<Loader<B>>, name: Option<&str>) -> Self {
        let (name, readable) = (name.map(Into::into), RwLock::new(ModuleSet::new()));
        Self {
            data: Default::default(),
            loader,
            name,
            details: OnceLock::new(),
            readable,
            identity_hash: AtomicU32::new(0),
        }
    }

    /// The name, unless this is an unnamed module.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Whether it has a name.
    pub fn is_named(&self) -> bool {
        self.name.is_some()
    }

    /// The version that it was defined with.
    pub fn version(&self) -> Option<&str> {
        self.details.get()?.version.as_deref()
    }

    /// The location that it was defined with.
    pub fn location(&self) -> Option<&str> {
        self.details.get()?.location.as_deref()
    }

    /// The loader that it is defined to.
    pub fn loader(&self) -> &Loader<B> {
        &self.loader
    }

    /// Whether it exports every package to everyone, as an unnamed module does, and `java.base` until it is defined.
    pub fn is_open(&self) -> bool {
        self.details.get().is_none_or(|details| details.is_open)
    }

    /// Whether this module reads `other`. Every module reads itself and `java.base`; an unnamed one reads all.
    pub fn reads(&self, other: &Module<B>) -> bool {
        !self.is_defined() || self == other || other.name() == Some(JAVA_BASE) || self.readable.read().contains(other)
    }

    /// Whether the public classes of `package`, which is in this module, are open to `other`.
    pub fn exports(&self, package: &Mutf8, other: &Module<B>) -> bool {
        if self.is_open() || self == other {
            return true;
        }
        let packages = self.loader.packages.read();
        let package = packages.by_name.get(package).filter(|package| *package.module == *self);
        package.and_then(|package| package.audience.as_ref()).is_some_and(|audience| audience.contains(other))
    }

    /// Sets the number by which messages tell unnamed modules apart: in a VM, the Java object's identity hash.
    pub fn set_identity_hash(&self, hash: u32) {
        self.identity_hash.store(hash, Relaxed);
    }

    pub(crate) fn identity_hash(&self) -> u32 {
        self.identity_hash.load(Relaxed)
    }

    pub(crate) fn is_defined(&self) -> bool {
        self.details.get().is_some()
    }
}

impl<B: Binding> Loader<B> {
    /// The named module of this loader that holds `package`.
    pub fn module_of(&self, package: &Mutf8) -> Option<&Module<B>> {
        self.packages.read().by_name.get(package).map(|package| package.module.get()).filter(|module| module.is_named())
    }

    /// The named modules defined to this loader.
    pub fn modules(&self) -> Vec<&Module<B>> {
        self.packages.read().modules.iter().map(|module| module.link().get()).collect()
    }
}

impl<B: Binding> Universe<B> {
    /// Defines a module to `loader`. Defining `java.base` completes [`Universe::java_base`], which until then holds
    /// every class of the boot loader.
    pub fn define_module(&self, loader: &Loader<B>, spec: ModuleSpec<'_>) -> Result<&Module<B>, LinkageError> {
        let (loader, name) = (self.own(loader), spec.name);
        let is_base = name == JAVA_BASE;
        if is_base && !loader.is_boot() {
            bail!(IllegalArgument, "Class loader must be the boot class loader");
        }
        let is_reserved = |package: &&&Mutf8| package.as_bytes().split(|&byte| byte == b'/').next() == Some(b"java");
        if !loader.may_define_reserved()
            && let Some(package) = spec.packages.iter().find(is_reserved)
        {
            let (loader, package) = (loader.display_name(), dotted(package));
            bail!(
                IllegalArgument,
                "Class loader (instance of): {loader} tried to define prohibited package name: {package}"
            );
        }

        let mut packages = loader.packages.write();
        if packages.modules.iter().any(|module| module.name() == Some(name) && module.is_defined()) {
            bail!(IllegalState, "Module {name} is already defined");
        }
        for &package in spec.packages {
            match packages.by_name.get(package).map(|taken| taken.module.name()) {
                None => {}
                Some(Some(other)) => bail!(
                    IllegalState,
                    "Package {package} for module {name} is already in another module, {other}, defined to the class \
                     loader"
                ),
                Some(None) => bail!(
                    IllegalState,
                    "Package {package} for module {name} is already in the unnamed module defined to the class loader"
                ),
            }
        }
        let module = if is_base {
            Link::new(self.java_base())
        } else {
            packages.adopt(Module::new(Link::new(loader), Some(name)))
        };
        packages.by_name.extend(spec.packages.iter().map(|&name| (name.into(), Package { module, audience: None })));
        module.details.get_or_init(|| Details {
            version: spec.version.map(Into::into),
            location: spec.location.map(Into::into),
            is_open: spec.is_open,
        });
        let package_bytes = spec.packages.iter().map(|name| name.len() + size_of::<(Mutf8Buf, Package<B>)>());
        loader.metaspace().charge(size_of::<Module<B>>() + package_bytes.sum::<usize>());
        Ok(module.get())
    }

    /// Makes `from` read `to` or, given `None`, every unnamed module.
    pub fn add_reads(&self, from: &Module<B>, to: Option<&Module<B>>) {
        self.own(from.loader());
        let to = to.inspect(|to| _ = self.own(to.loader()));
        if from.is_named() {
            from.readable.write().add(to.map_or(Audience::AllUnnamed, Audience::Module));
        }
    }

    /// Exports `package`, in internal form, from the module that holds it.
    pub fn add_exports(&self, from: &Module<B>, package: &Mutf8, to: Audience<'_, B>) -> Result<(), LinkageError> {
        if let Audience::Module(to) = to {
            self.own(to.loader());
        }
        let Some(name) = from.name().filter(|_| !from.is_open()) else { return Ok(()) };
        let label = if let Audience::AllUnnamed = to { "module" } else { "from_module" };
        match self.own(from.loader()).packages.write().by_name.get_mut(package) {
            None => bail!(IllegalArgument, "Package {package} not found in {label} {name}"),
            Some(found) if *found.module != *from => {
                let holder = found.module.name().unwrap_or("unnamed module");
                bail!(IllegalArgument, "Package: {package} found in module {holder}, not in {label}: {name}")
            }
            Some(found) => found.audience.get_or_insert_with(|| Box::new(ModuleSet::new())).add(to),
        }
        Ok(())
    }

    /// The module for a class that `loader` is defining. A package that no named module holds joins the unnamed one.
    pub(crate) fn assign_module<'u>(&'u self, loader: &'u Loader<B>, package: &Mutf8) -> &'u Module<B> {
        if let Some(known) = loader.packages.read().by_name.get(package) {
            return known.module.get();
        }
        if loader.is_boot() && !self.java_base().is_defined() {
            return self.java_base();
        }
        let unnamed = Package { module: Link::new(loader.unnamed_module()), audience: None };
        loader.packages.write().by_name.entry(package.into()).or_insert(unnamed).module.get()
    }
}

impl<B: Binding> Loader<B> {
    pub(crate) fn may_define_reserved(&self) -> bool {
        self.is_boot() || self.role() == Role::Platform
    }
}
