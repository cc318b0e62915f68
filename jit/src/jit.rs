//! The compiler as a VM sees it.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use heap::{Heap, Mutator, Owner, Root, Visitor};
use interp::compiler::{Compiled, Compiler, Deoptimisation, Listing, Target, Thresholds};
use interp::{Class, Classes, Method, Thread};
use parking_lot::{Condvar, Mutex};

use crate::cache::{self, Cache};
use crate::hierarchy::Assumption;
use crate::queue::{Job, Queue};
use crate::registry::{Past, Record, Registry};
use crate::{Diagnostics, Event, Happening, Host, Options, worker};

/// What the compiler has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The bytes of the code cache that hold code.
    pub used: usize,
    /// Those that ever have.
    pub committed: usize,
    /// Those that may.
    pub reserved: usize,
    /// How many compilations have been started.
    pub compilations: u32,
    /// The time that they have taken.
    pub time: Duration,
}

/// One VM's compiler, with its threads and its code cache. It takes neither until some method is hot.
pub struct Jit {
    pub(crate) options: Options,
    pub(crate) host: Box<dyn Host>,
    pub(crate) heap: Heap,
    classes: NonNull<Classes>,
    this: Weak<Jit>,
    pub(crate) queue: Mutex<Queue>,
    pub(crate) added: Condvar,
    pub(crate) finished: Condvar,
    threads: Mutex<Vec<JoinHandle<()>>>,
    max_thread_count: OnceLock<usize>,
    /// It is locked only by threads that hold up a collection, or run one.
    pub(crate) registry: Mutex<Registry>,
    pub(crate) cache: OnceLock<Cache<Record>>,
    /// The root for [`Compiler::get_reserve`], once some code has removed an allocation.
    pub(crate) reserve: OnceLock<Root>,
    /// The owners that compilations under way have a use for.
    pinned: Mutex<Vec<Owner>>,
    pub(crate) compilations: AtomicU32,
    pub(crate) nanoseconds: AtomicU64,
    noise: AtomicU64,
}

// SAFETY: the table of classes is `Sync`.
unsafe impl Send for Jit {}
// SAFETY: as for `Send`.
unsafe impl Sync for Jit {}

impl Jit {
    /// Makes a compiler for the methods of a VM that are first called from now on.
    ///
    /// # Safety
    /// `classes` is the table for `heap`, and stays in place until [`Jit::stop`] has returned. If the VM unloads
    /// classes, it calls [`Jit::visit_roots`] and [`Jit::unloaded`] from its [`heap::Host`].
    pub unsafe fn new(options: Options, heap: &Heap, classes: &Classes, host: Box<dyn Host>) -> Arc<Jit> {
        let jit = Arc::new_cyclic(|this| Jit {
            options,
            host,
            heap: heap.clone(),
            classes: classes.into(),
            this: this.clone(),
            queue: Mutex::default(),
            added: Condvar::new(),
            finished: Condvar::new(),
            threads: Mutex::default(),
            max_thread_count: OnceLock::new(),
            registry: Mutex::default(),
            cache: OnceLock::new(),
            reserve: OnceLock::new(),
            pinned: Mutex::default(),
            compilations: AtomicU32::new(0),
            nanoseconds: AtomicU64::new(0),
            noise: AtomicU64::new(0),
        });
        // SAFETY: the compiler was made for `classes`, which the caller says is the table for `heap`.
        unsafe { classes.set_compiler(jit.clone()) };
        jit
    }

    /// The settings.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// What it has done so far.
    pub fn usage(&self) -> Usage {
        let (space, reserved) = (&self.registry.lock().space, self.options.code_cache_size.min(cache::MAX_SIZE));
        let (compilations, time) =
            (self.compilations.load(Relaxed), Duration::from_nanos(self.nanoseconds.load(Relaxed)));
        Usage { used: space.used, committed: space.touched(), reserved, compilations, time }
    }

    /// Takes note of a class, before it can have instances. Code that relied on there being no such class is
    /// invalidated, so this may collect.
    ///
    /// # Safety
    /// The class stays in place until its owner has been [unloaded](Jit::unloaded).
    pub unsafe fn class_defined(&self, mutator: &Mutator, class: &Class) {
        self.registry.lock().hierarchy.add(class);
        self.invalidate(mutator, "class loaded", |registry| registry.broken_by(class, self));
    }

    /// Takes note that a [settled](crate::Constancy::Settled) field has been written. Code that relied on its old value is
    /// invalidated, so this may collect.
    ///
    /// # Panics
    /// If `mutator` is outside, or belongs to another heap.
    pub fn field_changed(&self, mutator: &Mutator) {
        assert_eq!(mutator.base(), self.heap.base(), "the mutator belongs to another heap");
        assert!(mutator.is_inside(), "a mutator that is outside cannot have written a field");
        self.invalidate(mutator, "call site changed", |registry| registry.unsettled(&self.heap));
    }

    /// Code stays listed until it is invalid, so that another thread which breaks it too must also wait for that.
    fn invalidate(&self, mutator: &Mutator, why: &'static str, find: impl Fn(&Registry) -> Vec<Arc<Record>>) {
        if find(&self.registry.lock()).is_empty() {
            return;
        }
        mutator.stop_the_world(|| {
            let mut registry = self.registry.lock();
            // SAFETY: the world is stopped.
            find(&registry).iter().for_each(|record| unsafe { registry.invalidate(record, why, self) });
        });
    }

    /// For [`heap::Host::roots`].
    pub fn visit_roots(&self, visitor: &mut dyn Visitor) {
        self.pinned.lock().iter().for_each(|&owner| visitor.visit_owner(owner));
    }

    /// For [`heap::Host::collected`]: frees the code that is no longer in use.
    ///
    /// # Safety
    /// The world is stopped, and the collection has visited every thread's roots.
    pub unsafe fn collected(&self) {
        let mut registry = self.registry.lock();
        // SAFETY: passed on to the caller.
        unsafe { registry.sweep(self) };
        if self.options.deoptimises_often {
            // SAFETY: passed on to the caller.
            registry.records().iter().for_each(|record| unsafe { registry.invalidate(record, "stress", self) });
        }
    }

    /// For [`heap::Host::unloaded`]: frees the code of the owners' classes, and any that mentions them.
    ///
    /// # Safety
    /// The world is stopped, and the classes' records have not been freed yet.
    pub unsafe fn unloaded(&self, owners: &[Owner]) {
        self.queue.lock().forget(|job| owners.contains(&job.owner()));
        self.registry.lock().unload(owners, self);
    }

    /// Compiles no more, and waits for its threads to end. The caller must not be holding up a collection.
    pub fn stop(&self) {
        let mut queue = self.queue.lock();
        queue.is_closed = true;
        queue.forget(|_| true);
        drop(queue);
        self.added.notify_all();
        self.finished.notify_all();
        std::mem::take(&mut *self.threads.lock()).into_iter().for_each(|thread| _ = thread.join());
    }

    pub(crate) fn classes(&self) -> &Classes {
        // SAFETY: `new`'s caller keeps the table.
        unsafe { self.classes.as_ref() }
    }

    pub(crate) fn cache(&self) -> &Cache<Record> {
        self.cache.get().expect("there is code, so there is a cache")
    }

    /// Keeps `owner` alive until it is unpinned. The caller holds up collections.
    pub(crate) fn pin(&self, owner: Owner) {
        self.pinned.lock().push(owner);
    }

    pub(crate) fn unpin(&self, owners: &[Owner]) {
        let mut pinned = self.pinned.lock();
        for owner in owners {
            pinned.iter().position(|other| other == owner).map(|index| pinned.swap_remove(index));
        }
    }

    pub(crate) fn free_roots<'r>(&self, roots: impl IntoIterator<Item = &'r (Root, Owner)>) {
        // SAFETY: the roots were made for code that is gone, and their owners are alive.
        roots.into_iter().for_each(|&(root, _)| unsafe { self.heap.free_root(root) });
    }

    pub(crate) fn only_target<'a>(
        &'a self,
        class: &'a Class,
        resolved: &'a Method,
    ) -> Option<(Assumption, &'a Method)> {
        self.registry.lock().hierarchy.only_target(class, resolved, &*self.host)
    }

    pub(crate) fn history(&self, method: &Method, header: Option<Target>) -> Past {
        let job = Job { method: method.into(), header };
        self.registry.lock().histories.get(&job).map(|history| history.past).unwrap_or_default()
    }

    /// Whether to exit at the next instruction, for no reason.
    pub(crate) fn wants_exit(&self) -> bool {
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        self.options.deoptimises_often
            && self.noise.fetch_add(GOLDEN, Relaxed).wrapping_mul(GOLDEN).rotate_left(29).wrapping_mul(GOLDEN) >> 58
                == 0
    }

    pub(crate) fn report(&self, id: u32, job: Job, what: Happening<'_>) {
        let method = job.method();
        let bytecodes = Listing::size(method).map_or(0, |size| size.0);
        let loop_bci = job.header.and_then(|header| Listing::bci(method, header));
        self.host.report(Event { id, method, loop_bci, bytecodes, what });
    }

    /// Says whether some thread will see to it.
    fn enqueue(&self, job: Job, credit: u32) -> bool {
        let mut queue = self.queue.lock();
        queue.add(job, credit);
        let find_limit = || self.options.threads.unwrap_or_else(|| get_default_thread_count(&self.heap));
        let most = || *self.max_thread_count.get_or_init(find_limit);
        let is_needed =
            queue.workers == 0 || (queue.idle == 0 && queue.len() > 16 * queue.workers && queue.workers < most());
        if is_needed && queue.is_worth_starting(self.options.first_requests) && !queue.is_closed {
            let (jit, mut threads) = (self.this.upgrade().expect("the caller has it"), self.threads.lock());
            threads.retain(|thread| !thread.is_finished());
            let builder = std::thread::Builder::new().name("Compiler".into()).stack_size(16 << 20);
            // With no thread the program still runs, in the interpreter.
            threads.extend(builder.spawn(move || worker::work(&jit)).inspect(|_| queue.workers += 1));
        }
        self.added.notify_one();
        queue.workers > 0
    }
}

/// The default number of compiler threads. Half of the processors are left to the program.
pub fn get_default_thread_count(heap: &Heap) -> usize {
    (heap::os::count_processors(heap.config().container_support) / 2).clamp(1, 4)
}

// SAFETY: that is this crate's job.
unsafe impl Compiler for Jit {
    fn thresholds(&self) -> Thresholds {
        self.options.thresholds
    }

    unsafe fn request(&self, thread: &Thread, method: &Method, header: Option<Target>) {
        let is_excluded = self.host.is_excluded(method);
        let (job, registry) = (Job { method: method.into(), header }, self.registry.lock());
        let history = registry.histories.get(&job);
        let is_refused = is_excluded || history.is_some_and(|history| history.is_hopeless);
        if is_refused && header.is_none() {
            method.stay_interpreted();
        }
        if is_refused || !registry.accepts_code() || history.is_some_and(|history| history.installed.is_some()) {
            return;
        }
        drop(registry);
        if self.enqueue(job, self.options.thresholds.period / 4) && self.options.waits {
            thread.mutator().outside(|| self.finished.wait_while(&mut self.queue.lock(), |queue| queue.has(job)));
        }
    }

    unsafe fn refuted(&self, code: &Compiled) {
        /// An exit, and the interpreting that follows it, take about as long as this much heat does.
        const COST: u32 = 50;
        // SAFETY: the code has a frame.
        let record = unsafe { &*self.cache().record_at(code.start) };
        if (record.refutations.fetch_add(1, Relaxed) + 1) % record.patience.max(1) != 0 {
            return;
        }
        let mut registry = self.registry.lock();
        let history = registry.histories.get(&record.job()).filter(|history| !history.is_hopeless);
        if self.options.waits {
            registry.retire(record, "wrong guess", self);
        } else if history.and_then(|it| it.installed.as_ref()).is_some_and(|it| it.id == record.id)
            && registry.accepts_code()
        {
            // Until its successor is ready, it is still better than the interpreter.
            drop(registry);
            self.enqueue(record.job(), record.patience.saturating_mul(COST).min(1 << 20));
        }
    }

    fn get_diagnostics(&self) -> Diagnostics {
        self.options.diagnostics
    }

    unsafe fn report_deoptimisation(&self, code: &Compiled, event: Deoptimisation<'_>) {
        // SAFETY: the code has a frame.
        unsafe { self.trace_deoptimisation((*self.cache().record_at(code.start)).id, code, event) };
    }

    fn get_reserve(&self) -> Option<Root> {
        self.reserve.get().copied()
    }

    #[inline]
    unsafe fn find(&self, address: usize) -> &Compiled {
        // SAFETY: code that has a frame has not been freed.
        unsafe { &(*self.cache().record_at(address)).compiled }
    }
}
