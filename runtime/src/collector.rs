//! The VM's side of a collection: roots, reference objects, and unloading classes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use heap::{Cause, Event, Owner, Ref, ShapeId, Visitor};
use parking_lot::Mutex;

use crate::records::Metaspace;
use crate::{Class, Env, Observer, Vm};

/// The heap's host. The VM owns the heap, so this learns of it afterwards.
#[derive(Clone, Default)]
pub(crate) struct Collector(Arc<OnceLock<Weak<Vm>>>);

impl Collector {
    pub fn connect(&self, vm: &Arc<Vm>) {
        self.0.get_or_init(|| Arc::downgrade(vm));
    }

    /// Runs one of the heap's callbacks, unless the VM is gone: a clone of its heap can outlive it, and collect.
    fn with_vm<R: Default>(&self, callback: impl FnOnce(&Vm) -> R) -> R {
        let Some(vm) = self.0.get().and_then(Weak::upgrade) else { return R::default() };
        // After a panic in an observer or the library, threads would run on in a half-collected heap.
        catch_unwind(AssertUnwindSafe(|| callback(&vm))).unwrap_or_else(|_| std::process::abort())
    }

    /// Calls `notify` with each observer and the environment of the collecting thread, if that has one.
    fn notify_observers(&self, notify: impl Fn(&dyn Observer, &Env)) {
        // SAFETY: the environment is the calling thread's own, and outlives the collection.
        let env = Env::current().map(|env| unsafe { env.as_ref() });
        self.with_vm(|vm| {
            if let Some(env) = env.filter(|env| std::ptr::eq(&**env.vm(), vm) && env.mutator().is_inside()) {
                vm.observers().for_each(|observer| notify(observer, env));
            }
        });
    }
}

// SAFETY: outside the heap, references are only in roots, and in the threads that `roots` visits once each.
unsafe impl heap::Host for Collector {
    fn roots(&self, visitor: &mut dyn Visitor) {
        self.with_vm(|vm| {
            // Every collection starts from the roots.
            if !vm.is_collecting.swap(true, Ordering::Relaxed) {
                vm.observers().for_each(|observer| observer.collecting(vm));
            }
            // SAFETY: the heap has stopped the world.
            unsafe { vm.threads.visit_roots(visitor) };
            vm.compiler.visit_roots(visitor);
        });
    }

    fn keep_soft(&self, holder: Ref) -> bool {
        // SAFETY: the heap calls this during a collection, with a holder that it has reached.
        self.with_vm(|vm| unsafe { vm.library().keep_soft(vm, holder) })
    }

    fn cleared(&self, holders: &[Ref]) {
        // SAFETY: the heap calls this at the end of a collection, with current holders.
        self.with_vm(|vm| unsafe { vm.library().cleared(vm, holders) });
    }

    fn unloaded(&self, owners: &[Owner]) {
        self.with_vm(|vm| {
            // SAFETY: the world is stopped, and nothing has been freed yet.
            unsafe { vm.compiler.unloaded(owners) };
            let (dead, shapes) = vm.owners.remove(owners);
            // SAFETY: an owner is dead only if no object has one of its shapes.
            shapes.into_iter().for_each(|shape| unsafe { vm.classes.remove(shape) });
            for class in dead.iter().flat_map(|metaspace| metaspace.classes()) {
                vm.class_counts().unloaded.fetch_add((!class.is_array()).into(), Ordering::Relaxed);
                vm.observers().for_each(|observer| observer.class_unloading(vm, class));
            }
            // SAFETY: no object, frame, handle or living owner leads to these classes any more.
            unsafe { vm.universe.unload(&dead) };
        });
    }

    fn collected(&self, event: &Event) {
        self.with_vm(|vm| {
            vm.is_collecting.store(false, Ordering::Relaxed);
            // SAFETY: the world is stopped, and every collection starts from the roots.
            unsafe { vm.compiler.collected() };
            // SAFETY: the heap calls this at the end of a collection.
            unsafe { vm.library().collected(vm, event) };
            vm.observers().for_each(|observer| observer.collected(vm, event));
        });
    }

    fn before_full_collection(&self) {
        self.notify_observers(|observer, env| observer.before_full_collection(env));
    }

    fn after_full_collection(&self) {
        self.notify_observers(|observer, env| observer.after_full_collection(env));
    }

    fn safepoint_ending(&self, times: &heap::SafepointTimes) {
        self.with_vm(|vm| vm.observers().for_each(|observer| observer.safepoint_ending(vm, times)));
    }
}

/// The metaspace that each mortal owner stands for.
#[derive(Default)]
pub(crate) struct Owners(Mutex<HashMap<Owner, Owned>>);

struct Owned {
    metaspace: NonNull<Metaspace>,
    /// The owner's entries in the class table, including those of classes that were never published.
    shapes: Vec<ShapeId>,
}

// SAFETY: a metaspace is `Sync`.
unsafe impl Send for Owned {}

impl Owners {
    fn remove(&self, dead: &[Owner]) -> (Vec<&Metaspace>, Vec<ShapeId>) {
        let (mut owners, mut metaspaces, mut shapes) = (self.0.lock(), Vec::new(), Vec::new());
        for owned in dead.iter().filter_map(|owner| owners.remove(owner)) {
            // SAFETY: a metaspace is freed only after it has been removed here.
            metaspaces.push(unsafe { owned.metaspace.as_ref() });
            shapes.extend(owned.shapes);
        }
        (metaspaces, shapes)
    }
}

impl Vm {
    /// Has `metaspace` unloaded when a new owner dies. Something must keep that owner before the next collection.
    pub(crate) fn make_mortal(&self, metaspace: &Metaspace) {
        if !self.config().class_unloading {
            return;
        }
        let owner = *metaspace.data.get_or_init(|| self.heap().new_owner());
        self.owners.0.lock().insert(owner, Owned { metaspace: metaspace.into(), shapes: Vec::new() });
    }

    /// Enters `shape`, which was defined for `class`, in the class table until `class` is unloaded.
    ///
    /// # Safety
    /// `record` lasts as long as `class`.
    pub(crate) unsafe fn register_shape(&self, class: &Class, shape: ShapeId, record: &interp::Class) {
        if let Some(owner) = class.owner().data.get() {
            self.owners
                .0
                .lock()
                .get_mut(owner)
                .expect("the owner of a class being defined is alive")
                .shapes
                .push(shape);
        }
        // SAFETY: `unloaded` removes the entry before the class is freed.
        unsafe { self.classes.insert(shape, record) };
    }

    /// The metaspace in use, less that of the classes which a collection has found dead and is about to unload.
    /// Ask while the world is stopped.
    pub fn metaspace_kept(&self) -> usize {
        let owners = self.owners.0.lock();
        // SAFETY: a metaspace is freed only after it has left `owners`, and its roots after that.
        let doomed = owners.values().map(|owned| unsafe { owned.metaspace.as_ref() }).filter(|metaspace| {
            // A dead owner's roots are null.
            let mirror = || metaspace.classes().first().map(|class| crate::record(class).mirror());
            let root = if metaspace.is_hidden() { mirror() } else { metaspace.loader().data.get().copied() };
            // SAFETY: as above.
            root.is_some_and(|root| unsafe { root.get() }.is_null())
        });
        self.universe().metaspace_bytes() - doomed.map(Metaspace::bytes).sum::<usize>()
    }

    /// The metaspace use past which loading a class causes a full collection.
    pub fn metaspace_mark(&self) -> usize {
        self.metaspace_mark.load(Ordering::Relaxed)
    }
}

impl Env {
    /// Unloads dead classes if metaspace has reached its high-water mark, and moves the mark so that 40% is free.
    pub(crate) fn respect_metaspace_mark(&self) {
        let vm = self.vm();
        let mark = vm.metaspace_mark();
        // Raising the mark first keeps other threads from collecting as well.
        let claim = || vm.metaspace_mark.compare_exchange(mark, usize::MAX, Ordering::Relaxed, Ordering::Relaxed);
        if vm.universe().metaspace_bytes() > mark && claim().is_ok() {
            self.mutator().collect(Cause::Metadata);
            let next = (vm.universe().metaspace_bytes() / 3 * 5).max(vm.config().metaspace_size);
            vm.metaspace_mark.store(next, Ordering::Relaxed);
        }
    }
}
