//! One virtual machine: what all its threads share.

use std::any::Any;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use heap::Heap;
use native::JavaVm;
use parking_lot::Mutex;

use crate::collector::{Collector, Owners};
use crate::compilation::{CodeCache, Compiler};
use crate::constants::HandleMethods;
use crate::embed::Closures;
use crate::exhaustion::Spares;
use crate::known::KnownTable;
use crate::mirror::Mirrors;
use crate::monitor::Monitors;
use crate::string::InternTable;
use crate::threads::Threads;
use crate::{CheckedUniverse, Config, Library, Observer, Universe};

/// Why a VM could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The heap's settings are wrong, or its addresses were refused.
    #[error(transparent)]
    Heap(#[from] heap::ConfigError),
    /// The system refused memory or a thread.
    #[error("cannot start the VM: {0}")]
    System(#[from] io::Error),
    /// The class library lacks something that the VM needs, or failed while starting.
    #[error("cannot start the class library: {0}")]
    Library(String),
}

/// A Java virtual machine.
///
/// Make one, give its [boot loader](CheckedUniverse::boot) sources, [attach](Vm::attach) a thread and
/// [bootstrap](crate::Env::bootstrap) it.
pub struct Vm {
    config: Config,
    started: Instant,
    heap: Heap,
    pub(crate) universe: Universe,
    library: Box<dyn Library>,
    observers: Observers,
    class_counts: ClassCounts,
    pub(crate) classes: interp::Classes,
    pub(crate) compiler: Compiler,
    pub(crate) mirrors: OnceLock<Mirrors>,
    pub(crate) owners: Owners,
    /// Held while a `ClassLoader` object gets its loader.
    pub(crate) new_loaders: Mutex<()>,
    /// The metaspace use past which the next class causes a full collection.
    pub(crate) metaspace_mark: AtomicUsize,
    pub(crate) is_collecting: AtomicBool,
    pub(crate) known: KnownTable,
    pub(crate) strings: InternTable,
    pub(crate) handle_methods: HandleMethods,
    pub(crate) monitors: Monitors,
    pub(crate) threads: Threads,
    pub(crate) spares: Spares,
    pub(crate) java_vm: JavaVm,
    pub(crate) closures: Closures,
    pub(crate) exit_status: OnceLock<i32>,
}

/// How many classes a VM has had. Array classes do not count.
#[derive(Debug, Default)]
pub struct ClassCounts {
    /// All that have been defined.
    pub loaded: AtomicU64,
    /// Those that have been freed.
    pub unloaded: AtomicU64,
}

/// A list that only grows, and so is read without a lock.
#[derive(Default)]
struct Observers(OnceLock<Box<(Arc<dyn Observer>, Observers)>>);

impl Drop for Vm {
    fn drop(&mut self) {
        self.compiler.stop();
    }
}

impl Vm {
    /// Makes a VM with no classes and no threads.
    ///
    /// # Safety
    /// [`Env`](crate::Env) checks kinds, bounds, and which VM an object or class belongs to. The caller guarantees the
    /// rest, for all code that it gives the VM or one of its threads to:
    /// - Classes that [`Config::verify`] does not cover, by default the boot loader's, are well typed.
    /// - Objects that are passed, stored or thrown are of the declared classes, and private fields keep their invariants.
    /// - Objects are allocated through an `Env`, not through [`Vm::heap`].
    /// - A callback, or a closure given to [`Env::scope`](crate::Env::scope) or [`Env::outside`](crate::Env::outside),
    ///   uses only the `Env` that it is passed, not one from a thread-local variable.
    /// - Each method of an [`Observer`] keeps to the limits that its documentation states.
    pub unsafe fn new(config: Config, library: impl Library) -> Result<Arc<Self>, StartError> {
        let collector = Collector::default();
        let vm = Arc::new(Self {
            started: Instant::now(),
            heap: Heap::new(config.heap.clone(), Box::new(collector.clone()))?,
            universe: Universe::new(loader::Options {
                max_version: classfile::Version::java(library.release()).major,
                enable_preview: config.preview,
                modular: library.is_modular(),
                verify: config.verify,
                metaspace_limit: config.max_metaspace_size,
            }),
            observers: Observers::default(),
            class_counts: ClassCounts::default(),
            classes: interp::Classes::new()?,
            compiler: Compiler::default(),
            mirrors: OnceLock::new(),
            owners: Owners::default(),
            new_loaders: Mutex::new(()),
            metaspace_mark: AtomicUsize::new(config.metaspace_size),
            is_collecting: AtomicBool::new(false),
            known: KnownTable::new(),
            strings: InternTable::default(),
            handle_methods: HandleMethods::default(),
            monitors: Monitors::new(),
            threads: Threads::default(),
            spares: Spares::default(),
            java_vm: JavaVm::new(native::Version::of_release(library.release())),
            closures: Closures::default(),
            exit_status: OnceLock::new(),
            library: Box::new(library),
            config,
        });
        collector.connect(&vm);
        vm.compiler.start(&vm);
        crate::jni::connect_vm(&vm);
        Ok(vm)
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// When the VM was made.
    pub fn started(&self) -> Instant {
        self.started
    }

    /// The heap.
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    /// The state of the code cache, if there is a compiler. It takes a lock, so [`Observer::compiling`] must not call it.
    pub fn code_cache(&self) -> Option<CodeCache> {
        self.compiler.usage()
    }

    /// The loaders and their classes.
    #[inline]
    pub fn universe(&self) -> &CheckedUniverse {
        CheckedUniverse::from_raw(&self.universe)
    }

    /// How many classes it has had.
    pub fn class_counts(&self) -> &ClassCounts {
        &self.class_counts
    }

    /// The interpreter's table of classes.
    ///
    /// # Safety
    /// No class from the table is used after a full collection, unless something has kept it loaded.
    pub unsafe fn class_table(&self) -> &interp::Classes {
        &self.classes
    }

    /// The invocation interface for C code.
    pub fn java_vm(&self) -> &JavaVm {
        &self.java_vm
    }

    /// The class library.
    pub fn library(&self) -> &dyn Library {
        &*self.library
    }

    /// The class library, if it is an `L`.
    pub fn library_as<L: Library>(&self) -> Option<&L> {
        (self.library() as &dyn Any).downcast_ref()
    }

    /// Adds an observer, for the rest of the VM's life.
    pub fn observe(&self, observer: Arc<dyn Observer>) {
        let (mut list, mut node) = (&self.observers, Some(Box::new((observer, Observers::default()))));
        while node.is_some() {
            list = &list.0.get_or_init(|| node.take().expect("the loop ends once it is taken")).1;
        }
    }

    /// The observers, in the order in which they were added.
    pub(crate) fn observers(&self) -> impl Iterator<Item = &dyn Observer> {
        std::iter::successors(self.observers.0.get(), |node| node.1.0.get()).map(|node| &*node.0)
    }
}
