//! Class loaders: their settings, and what each has loaded.

use std::iter;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use classfile::constpool::Mutf8;
use hashbrown::{HashMap, HashTable};
use parking_lot::{Mutex, RwLock};

use crate::module::Packages;
use crate::raw::{Link, Owned, record};
use crate::source::Source;
use crate::{Binding, Class, Metaspace, Module, names};

/// Which of the JDK's loaders a loader is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The root, whose classes are trusted. It may define classes in `java.*`.
    Boot,
    /// The platform loader. It may define classes in `java.*` too, and is trusted not to repeat the boot loader's.
    Platform,
    /// The loader of the class path and module path.
    Application,
    /// Any other.
    Custom,
}

/// Where a loader looks for a class, and in which order. As a [`Policy`], it treats all names alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The parent, then the loader's own sources. This is Java's way.
    ParentFirst,
    /// Its own sources, then the parent, as in a servlet container.
    ChildFirst,
    /// The parent alone.
    ParentOnly,
    /// Its own sources alone.
    ChildOnly,
}

/// One part of a [`Route`].
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Parent,
    Sources,
}

/// Chooses a [`Route`] for each name; a closure will do. Names in `java.*` go parent first whatever it says.
pub trait Policy: Send + Sync {
    /// The route for the class `name`, in internal form.
    fn route(&self, name: &Mutf8) -> Route;
}

impl Policy for Route {
    fn route(&self, _: &Mutf8) -> Route {
        *self
    }
}

impl<F: Fn(&Mutf8) -> Route + Send + Sync> Policy for F {
    fn route(&self, name: &Mutf8) -> Route {
        self(name)
    }
}

/// Describes a loader for [`Universe::new_loader`](crate::Universe::new_loader).
pub struct LoaderSpec<'a, B: Binding = ()> {
    display_name: String,
    role: Role,
    pub(crate) parent: Option<&'a Loader<B>>,
    is_hosted: bool,
    sources: Vec<Box<dyn Source>>,
    policy: Option<Box<dyn Policy>>,
}

impl<'a, B: Binding> LoaderSpec<'a, B> {
    /// A child of the boot loader, with no sources yet. Messages call it `display_name`; HotSpot's names look like
    /// `'app'` and `com.example.Plugins @1b6d3586`.
    pub fn new(display_name: impl Into<String>) -> Self {
        let display_name = display_name.into();
        Self { display_name, role: Role::Custom, parent: None, is_hosted: false, sources: Vec::new(), policy: None }
    }

    /// Leaves all searching and delegation to [`Host::load`](crate::Host::load), as for a loader written in Java.
    pub fn hosted(self) -> Self {
        Self { is_hosted: true, ..self }
    }

    /// Sets the parent, which must not be unloaded before its child.
    pub fn parent(self, parent: &'a Loader<B>) -> Self {
        Self { parent: Some(parent), ..self }
    }

    /// Sets the role, in place of [`Role::Custom`].
    pub fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Adds a source, to be searched after the earlier ones.
    pub fn source(mut self, source: impl Source + 'static) -> Self {
        self.sources.push(Box::new(source));
        self
    }

    /// Sets the policy, in place of [`Route::ParentFirst`].
    pub fn policy(self, policy: impl Policy + 'static) -> Self {
        Self { policy: Some(Box::new(policy)), ..self }
    }
}

/// A class loader: a name space of classes, and the owner of those that it defines.
pub struct Loader<B: Binding = ()> {
    /// The VM's own data.
    pub data: B::LoaderData,
    /// Every class that this loader has initiated, arrays aside.
    dictionary: RwLock<HashTable<Link<Class<B>>>>,
    pub(crate) hidden: Mutex<ByAddress<Metaspace<B>>>,
    // Classes borrow from the sources, so they are dropped first.
    metaspace: Metaspace<B>,
    sources: OnceLock<SourceList>,
    policy: Option<Box<dyn Policy>>,
    parent: Option<Link<Loader<B>>>,
    is_hosted: bool,
    allows_exempt_classes: AtomicBool,
    role: Role,
    display_name: String,
    /// Overrides the display name of `parent` in messages.
    parent_display_name: OnceLock<String>,
    unnamed_module: Module<B>,
    pub(crate) packages: RwLock<Packages<B>>,
    /// The metaspace bytes of the whole universe. Its address identifies that universe.
    pub(crate) meter: Arc<AtomicUsize>,
}

type ByAddress<T> = HashMap<Link<T>, Owned<T>>;

/// A list that grows without a lock, and so can lend its items.
struct SourceList {
    source: Owned<dyn Source>,
    next: OnceLock<Box<SourceList>>,
}

impl Drop for SourceList {
    fn drop(&mut self) {
        // A loop, since a class path can be long.
        let mut next = self.next.take();
        while let Some(mut node) = next {
            next = node.next.take();
        }
    }
}

record!(Loader, |loader| loader.display_name());

impl<B: Binding> Loader<B> {
    pub(crate) fn new(spec: LoaderSpec<'_, B>, meter: Arc<AtomicUsize>) -> Owned<Self> {
        let sources = spec.sources.into_iter().rev().fold(None, |next: Option<SourceList>, source| {
            Some(SourceList {
                source: source.into(),
                next: next.map_or_else(OnceLock::new, |next| Box::new(next).into()),
            })
        });
        let loader = Owned::new_cyclic(|this| Self {
            data: Default::default(),
            dictionary: RwLock::default(),
            hidden: Mutex::default(),
            metaspace: Metaspace::new(this),
            sources: sources.map_or_else(OnceLock::new, OnceLock::from),
            policy: spec.policy,
            parent: spec.parent.map(Link::new),
            is_hosted: spec.is_hosted,
            allows_exempt_classes: AtomicBool::new(false),
            role: spec.role,
            display_name: spec.display_name,
            parent_display_name: OnceLock::new(),
            unnamed_module: Module::new(this, None),
            packages: RwLock::default(),
            meter,
        });
        loader.metaspace.charge(size_of::<Self>());
        loader
    }

    /// The parent; `None` for the boot loader only.
    pub fn parent(&self) -> Option<&Loader<B>> {
        self.parent.as_deref()
    }

    /// Whether this is the root of its universe.
    #[inline]
    pub fn is_boot(&self) -> bool {
        self.parent.is_none()
    }

    /// Whether the [`Host`](crate::Host) does this loader's searching.
    pub fn is_hosted(&self) -> bool {
        self.is_hosted
    }

    /// Which of the JDK's loaders this is.
    pub fn role(&self) -> Role {
        self.role
    }

    /// What messages call this loader.
    pub fn display_name(&self) -> String {
        self.display_name.clone()
    }

    /// Sets the name that messages use for the parent, unless it is set already. This is for a hosted loader, whose
    /// actual parent only the host knows.
    pub fn init_parent_display_name(&self, get_name: impl FnOnce() -> String) {
        self.parent_display_name.get_or_init(get_name);
    }

    pub(crate) fn parent_display_name(&self) -> Option<&str> {
        self.parent_display_name.get().or(self.parent().map(|parent| &parent.display_name)).map(String::as_str)
    }

    /// Lets this loader define subclasses of an [exempt](Class::exempt_subclasses) class.
    ///
    /// # Safety
    /// Those subclasses are not verified, so their code must be type-safe.
    pub unsafe fn allow_exempt_classes(&self) {
        self.allows_exempt_classes.store(true, Relaxed);
    }

    pub(crate) fn allows_exempt_classes(&self) -> bool {
        self.is_boot() || self.allows_exempt_classes.load(Relaxed)
    }

    /// Adds a source, to be searched after the earlier ones.
    pub fn add_source(&self, source: impl Source + 'static) {
        let source: Box<dyn Source> = Box::new(source);
        let Err(node) = self.sources.set(SourceList { source: source.into(), next: OnceLock::new() }) else { return };
        let mut node = Box::new(node);
        for last in self.source_nodes() {
            match last.next.set(node) {
                Ok(()) => return,
                Err(refused) => node = refused,
            }
        }
        unreachable!("the list ends only at a node that has no successor");
    }

    /// The sources, in the order of search.
    pub fn sources(&self) -> impl Iterator<Item = &(dyn Source + 'static)> {
        self.source_nodes().map(|node| &*node.source)
    }

    fn source_nodes(&self) -> impl Iterator<Item = &SourceList> {
        // A successor is read only on demand, so that `add_source` sees one that another thread has just added.
        let mut last: Option<&SourceList> = None;
        iter::from_fn(move || {
            last = Some(last.map_or(self.sources.get(), |last| last.next.get().map(|next| &**next))?);
            last
        })
    }

    /// The module of this loader's classes that are in no named one.
    pub fn unnamed_module(&self) -> &Module<B> {
        &self.unnamed_module
    }

    /// The owner of this loader's classes, hidden ones that are not strong aside.
    pub fn metaspace(&self) -> &Metaspace<B> {
        &self.metaspace
    }

    /// [`Loader::metaspace`], then those of its hidden classes.
    pub(crate) fn metaspaces(&self) -> Vec<&Metaspace<B>> {
        iter::once(&self.metaspace).chain(self.hidden.lock().keys().map(|owner| owner.get())).collect()
    }

    /// The classes that this loader has defined and that last as long as it does, array classes included. A hidden
    /// class that is not strong may be unloaded earlier, so only [`Universe::list_metaspaces`](crate::Universe::list_metaspaces)
    /// and [`Universe::classes`](crate::Universe::classes) lead to it.
    pub fn classes(&self) -> Vec<&Class<B>> {
        self.metaspace.classes()
    }

    /// [`Loader::classes`], then the hidden classes that are not strong.
    pub(crate) fn list_all_classes(&self) -> Vec<&Class<B>> {
        self.metaspaces().into_iter().flat_map(Metaspace::classes).collect()
    }

    /// The classes that this loader has defined or got by delegation, in any order; no hidden or array classes.
    pub fn initiated(&self) -> Vec<&Class<B>> {
        self.dictionary.read().iter().map(|class| class.get()).collect()
    }

    pub(crate) fn steps(&self, name: &Mutf8) -> &'static [Step] {
        match self.policy.as_ref().filter(|_| !names::is_reserved(name)).map(|policy| policy.route(name)) {
            None | Some(Route::ParentFirst) => &[Step::Parent, Step::Sources],
            Some(Route::ChildFirst) => &[Step::Sources, Step::Parent],
            Some(Route::ParentOnly) => &[Step::Parent],
            Some(Route::ChildOnly) => &[Step::Sources],
        }
    }

    pub(crate) fn recorded(&self, name: &Mutf8) -> Option<&Class<B>> {
        self.dictionary.read().find(names::hash(&[name]), |class| class.name() == name).map(|class| class.get())
    }

    /// The caller holds the lock of the loader constraints, and has seen that the name is free.
    pub(crate) fn record(&self, class: &Class<B>) {
        let hash = |class: &Link<Class<B>>| names::hash(&[class.name()]);
        let class = Link::new(class);
        self.dictionary.write().insert_unique(hash(&class), class, hash);
    }
}
