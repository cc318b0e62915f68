//! The unit in which records are owned, counted and freed.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::raw::{Link, Owned, record};
use crate::{Binding, Class, Loader};

/// An owner of classes, which are unloaded together: those of a loader, or one hidden class that is not strong, with
/// their array classes.
pub struct Metaspace<B: Binding = ()> {
    /// The VM's own data.
    pub data: B::OwnerData,
    loader: Link<Loader<B>>,
    classes: Mutex<Vec<Owned<Class<B>>>>,
    bytes: AtomicUsize,
}

record!(Metaspace, |metaspace| metaspace.loader.display_name());

impl<B: Binding> Metaspace<B> {
    pub(crate) fn new(loader: Link<Loader<B>>) -> Self {
        Self { data: Default::default(), loader, classes: Mutex::default(), bytes: AtomicUsize::new(0) }
    }

    /// The loader that defined the classes.
    pub fn loader(&self) -> &Loader<B> {
        &self.loader
    }

    /// Whether this belongs to a hidden class, not to its loader.
    pub fn is_hidden(&self) -> bool {
        self != self.loader.metaspace()
    }

    /// Whether this is the boot loader's own, which is never unloaded.
    pub fn is_immortal(&self) -> bool {
        self.loader.is_boot() && !self.is_hidden()
    }

    /// The memory that the records take, with class files that are not borrowed and whatever was
    /// [charged](Self::charge).
    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Counts `bytes` more, such as the VM's own metadata, here and towards the universe's limit.
    pub fn charge(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Relaxed);
        self.loader.meter.fetch_add(bytes, Relaxed);
    }

    /// The published classes, oldest first.
    pub fn classes(&self) -> Vec<&Class<B>> {
        self.classes.lock().iter().filter(|class| class.is_published()).map(|class| class.link().get()).collect()
    }

    pub(crate) fn adopt(&self, class: Owned<Class<B>>) -> &Class<B> {
        let link = class.link();
        self.charge(class.footprint());
        self.classes.lock().push(class);
        link.get()
    }
}
