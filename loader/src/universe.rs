//! The root of all records.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use classfile::constpool::Kind;
use hashbrown::HashSet;
use parking_lot::Mutex;

use crate::constraints::Constraints;
use crate::error::bail;
use crate::initialise::Waiters;
use crate::names::JAVA_BASE;
use crate::raw::{Link, Owned};
use crate::supertypes::Unfinished;
use crate::{Binding, Class, Host, LinkageError, Loader, LoaderSpec, Metaspace, Module, Role};

/// Whose classes are checked for format and verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verify {
    /// Nobody's.
    None,
    /// All but the boot loader's, and those of [`Universe::define_trusted`].
    #[default]
    Untrusted,
    /// Everybody's.
    All,
}

/// The settings of a [`Universe`].
#[derive(Clone, Debug)]
pub struct Options {
    /// The newest major version of class files to accept: 44 more than the Java release. A few messages follow that
    /// release's HotSpot. The default is 69, for Java 25.
    pub max_version: u16,
    /// Whether to accept classes of that version that use preview features.
    pub enable_preview: bool,
    /// Whether the boot loader sees only `java.base` at first, and later the modules that are defined to it, as
    /// OpenJDK's class library expects. By default it sees all that its sources hold.
    pub modular: bool,
    /// Whose classes to verify.
    pub verify: Verify,
    /// The most bytes that all metaspaces together may hold before defining a class fails.
    pub metaspace_limit: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_version: 69,
            enable_preview: false,
            modular: false,
            verify: Verify::default(),
            metaspace_limit: None,
        }
    }
}

/// A tree of loaders with all their classes: the class-loading half of one VM. Threads may share it.
///
/// # Panics
/// Its methods panic if they are given a record of another universe.
pub struct Universe<B: Binding = ()> {
    options: Options,
    boot: Link<Loader<B>>,
    java_base: Link<Module<B>>,
    primitives: Vec<Link<Class<B>>>,
    pub(crate) constraints: Mutex<Constraints<B>>,
    pub(crate) unfinished: Mutex<Vec<Unfinished<B>>>,
    pub(crate) waiters: Waiters,
    pub(crate) hidden_count: AtomicUsize,
    loaders: Mutex<Vec<Owned<Loader<B>>>>,
}

impl<B: Binding> Default for Universe<B> {
    fn default() -> Self {
        Self::new(Options::default())
    }
}

impl<B: Binding> Universe<B> {
    /// A universe with a boot loader that has no [sources](Loader::add_source) yet.
    pub fn new(options: Options) -> Self {
        let boot = Loader::new(LoaderSpec::new("'bootstrap'").role(Role::Boot), Arc::new(AtomicUsize::new(0)));
        let java_base = boot.packages.write().adopt(Module::new(boot.link(), Some(JAVA_BASE)));
        let primitives = Kind::PRIMITIVES.into_iter().chain([Kind::Void]);
        Self {
            options,
            boot: boot.link(),
            java_base,
            primitives: primitives.map(|kind| Link::new(Class::new_primitive(kind, &java_base))).collect(),
            constraints: Mutex::default(),
            unfinished: Mutex::default(),
            waiters: Waiters::default(),
            hidden_count: AtomicUsize::new(0),
            loaders: Mutex::new(vec![boot]),
        }
    }

    /// The settings.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The root loader.
    pub fn boot(&self) -> &Loader<B> {
        &self.boot
    }

    /// The module `java.base`, which exists from the start.
    pub fn java_base(&self) -> &Module<B> {
        &self.java_base
    }

    /// The class of a primitive type or of `void`. These exist from the start, so no [`Host`] hears of them.
    ///
    /// # Panics
    /// For [`Kind::Reference`].
    pub fn primitive(&self, kind: Kind) -> &Class<B> {
        self.primitives.iter().find(|class| class.kind() == kind).expect("a reference is not a primitive")
    }

    /// Makes a loader.
    pub fn new_loader(&self, spec: LoaderSpec<'_, B>) -> &Loader<B> {
        let parent = self.own(spec.parent.unwrap_or(self.boot()));
        let loader = Loader::new(spec.parent(parent), self.boot.meter.clone());
        let link = loader.link();
        self.loaders.lock().push(loader);
        link.get()
    }

    /// Every loader, oldest first.
    pub fn loaders(&self) -> Vec<&Loader<B>> {
        self.loaders.lock().iter().map(|loader| loader.link().get()).collect()
    }

    /// Every class, hidden and array classes too, but no primitive ones.
    pub fn classes(&self) -> Vec<&Class<B>> {
        self.loaders().into_iter().flat_map(Loader::list_all_classes).collect()
    }

    /// The [metaspace](Loader::metaspace) of `loader`, then those of its hidden classes.
    pub fn list_metaspaces(&self, loader: &Loader<B>) -> Vec<&Metaspace<B>> {
        self.own(loader).metaspaces()
    }

    /// The sum of all [`Metaspace::bytes`].
    pub fn metaspace_bytes(&self) -> usize {
        self.boot.meter.load(Relaxed)
    }

    /// Unloads the loaders that `keep` refuses, unless one that stays needs them as its parent or for a class. The boot
    /// loader always stays.
    pub fn retain_loaders(&mut self, mut keep: impl FnMut(&Loader<B>) -> bool) {
        let loaders = self.loaders();
        let mut pending: Vec<_> = loaders.iter().copied().filter(|loader| keep(loader) || loader.is_boot()).collect();
        let mut live = HashSet::new();
        while let Some(loader) = pending.pop() {
            if live.insert(loader) {
                let nest_hosts =
                    loader.list_all_classes().into_iter().filter_map(|class| Some(class.nest.get()?.host()));
                pending.extend(nest_hosts.chain(loader.initiated()).map(Class::loader).chain(loader.parent()));
            }
        }
        let dead: Vec<_> = loaders.into_iter().filter(|loader| !live.contains(loader)).map(Loader::metaspace).collect();
        // SAFETY: `&mut self` shows that no record is borrowed, and all that a live loader needs was found live.
        unsafe { self.unload(&dead) };
    }

    /// Frees the given owners with their classes and all `data`. A loader's metaspace takes along the loader, its
    /// modules and its hidden classes. The boot loader's is never freed. This may be called while the world is stopped.
    ///
    /// # Safety
    /// No record that is freed may be used again, by any thread, and that includes the references in `dead`. No owner
    /// that stays may need one that goes: a loader needs its parent, and any owner those named to [`Host::depends`].
    pub unsafe fn unload(&self, dead: &[&Metaspace<B>]) {
        let dead = dead.iter().filter(|owner| !owner.is_immortal()).inspect(|owner| _ = self.own(owner.loader()));
        let (hidden, loaders): (Vec<_>, Vec<_>) =
            dead.map(|&owner| Link::new(owner)).partition(|owner| owner.is_hidden());
        let hidden: Vec<_> = hidden.iter().filter_map(|owner| owner.loader().hidden.lock().remove(owner)).collect();

        let dead: HashSet<_> = loaders.iter().map(|owner| Link::new(owner.loader())).collect();
        let is_dead = |loader: &Loader<B>| dead.contains(&Link::new(loader));
        let mut loaders = Vec::new();
        if !dead.is_empty() {
            self.constraints.lock().purge(&is_dead);
            let mut all = self.loaders.lock();
            loaders.extend(all.extract_if(.., |loader| is_dead(loader)));
            all.iter().for_each(|loader| loader.packages.write().purge(&is_dead));
        }

        let freed = loaders.iter().flat_map(|loader| loader.metaspaces()).chain(hidden.iter().map(|owner| &**owner));
        self.boot.meter.fetch_sub(freed.map(Metaspace::bytes).sum(), Relaxed);
        drop(hidden);
        drop(loaders);
    }

    /// Checks that `loader` is of this universe, and so lives as long as it does.
    pub(crate) fn own(&self, loader: &Loader<B>) -> &Loader<B> {
        assert!(Arc::ptr_eq(&loader.meter, &self.boot.meter), "{loader:?} belongs to another universe");
        Link::new(loader).get()
    }

    pub(crate) fn own_class(&self, class: &Class<B>) -> &Class<B> {
        self.own(class.loader());
        Link::new(class).get()
    }

    pub(crate) fn verifies(&self, is_trusted: bool) -> bool {
        self.options.verify == Verify::All || self.options.verify == Verify::Untrusted && !is_trusted
    }

    /// Fails unless the limit leaves room for `bytes` more.
    pub(crate) fn reserve(&self, bytes: usize, host: &dyn Host<B>) -> Result<(), LinkageError> {
        let fits = || self.options.metaspace_limit.is_none_or(|limit| self.metaspace_bytes() + bytes <= limit);
        if fits() || host.reclaim_metaspace() && fits() {
            return Ok(());
        }
        bail!(OutOfMemory, "Metaspace")
    }
}

/// Tells the host that `from` now needs `to`, unless that goes without saying.
pub(crate) fn depend<B: Binding>(from: &Metaspace<B>, to: &Metaspace<B>, host: &dyn Host<B>) {
    if from != to && !to.is_immortal() {
        host.depends(from, to);
    }
}

/// Asks the host whether to recurse.
pub(crate) fn descend<B: Binding>(depth: usize, host: &dyn Host<B>) -> Result<usize, LinkageError> {
    if !host.may_recurse(depth) {
        return Err(LinkageError::new(crate::ErrorKind::StackOverflow, ""));
    }
    Ok(depth + 1)
}
