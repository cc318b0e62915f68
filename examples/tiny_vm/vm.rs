//! The VM itself: one thread, a heap, and loaders whose classes carry the interpreter's records.

use std::ptr;
use std::rc::Rc;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use heap::{Heap, Ref, Visitor};
use interp::{Classes, MethodSpec, Slot, Thread, Thrown};
use loader::{Mutf8, Universe, Verify};
use native::Registry;

/// Says what this VM hangs on the loader's records.
pub enum Tiny {}

impl loader::Binding for Tiny {
    type ClassData = OnceLock<interp::Class>;
    type MethodData = OnceLock<Box<interp::Method>>;
    type FieldData = ();
    type LoaderData = ();
    type ModuleData = ();
    type OwnerData = ();
    type Error = Thrown;
}

pub type Class = loader::Class<Tiny>;
pub type Method = loader::Method<Tiny>;
pub type Loader = loader::Loader<Tiny>;

/// A native method that takes and gives primitives.
pub type Native = Box<dyn Fn(&[Slot]) -> Slot>;

pub fn record(class: &Class) -> &interp::Class {
    class.data.get().expect("a class gets its record while it is defined")
}

pub fn method_record(method: &Method) -> &interp::Method {
    // SAFETY: the method holds the record, and lasts as long as its class.
    let make = || unsafe { interp::Method::new(MethodSpec::of_loaded(method, record(method.class()))) };
    method.data.get_or_init(|| make().into())
}

pub fn class_of(record: &interp::Class) -> &Class {
    // SAFETY: `of_loaded` has stored the address of the class that holds the record.
    unsafe { &*ptr::with_exposed_provenance(record.host()) }
}

pub fn method_of(record: &interp::Method) -> &Method {
    // SAFETY: as for a class.
    unsafe { &*ptr::with_exposed_provenance(record.host()) }
}

/// What the heap knows of the VM.
#[derive(Clone, Default)]
struct Collector {
    thread: Arc<AtomicPtr<Thread>>,
    collections: Arc<AtomicUsize>,
}

// SAFETY: outside the heap, references are only in the one thread and in root slots.
unsafe impl heap::Host for Collector {
    fn roots(&self, visitor: &mut dyn Visitor) {
        // SAFETY: only that thread allocates, so it is alive and stopped.
        unsafe { (*self.thread.load(Ordering::Relaxed)).visit_roots(visitor) };
    }

    fn collected(&self, _: &heap::Event) {
        self.collections.fetch_add(1, Ordering::Relaxed);
    }
}

pub struct Vm {
    pub thread: Thread,
    pub table: Box<Classes>,
    pub universe: Universe<Tiny>,
    pub natives: Registry<Native>,
    collector: Collector,
}

impl Vm {
    /// The `Rc` keeps the VM in place, since its thread points back to it.
    pub fn new(heap_size: usize, natives: Registry<Native>) -> Result<Rc<Self>, Box<dyn std::error::Error>> {
        let (collector, table) = (Collector::default(), Box::new(Classes::new()?));
        let heap = Heap::new(heap::Config::with_max_size(heap_size), Box::new(collector.clone()))?;
        let vm = Rc::new(Self {
            // SAFETY: the table is dropped after the thread, and the collector visits the thread.
            thread: unsafe { Thread::new(heap.attach(), &table, 256 << 10) }?,
            table,
            universe: Universe::new(loader::Options { verify: Verify::All, ..Default::default() }),
            natives,
            collector,
        });
        vm.collector.thread.store(ptr::from_ref(&vm.thread).cast_mut(), Ordering::Relaxed);
        // SAFETY: the VM holds the thread.
        unsafe { vm.thread.set_host(&raw const *vm) };
        Ok(vm)
    }

    pub fn collections(&self) -> usize {
        self.collector.collections.load(Ordering::Relaxed)
    }

    /// Runs `static void main()` of a class. If that throws, gives the name of the exception's class.
    pub fn run(&self, loader: &Loader, name: &str) -> Result<(), String> {
        let run = || {
            let class = self.check(self.universe.require(loader, &Mutf8::encode(name), self))?;
            self.check(self.universe.initialise(class, self))?;
            let main = class.find_method(Mutf8::new(b"main"), Mutf8::new(b"()V")).filter(|main| main.is_static());
            let main = main.ok_or_else(|| self.throw("java/lang/NoSuchMethodError"))?;
            // SAFETY: the method takes no arguments.
            unsafe { self.thread.call(method_record(main), &[]) }
        };
        run().map(drop).map_err(|Thrown| match self.thread.exception().replace(Ref::NULL) {
            Ref::NULL => "an exception that the library lacks".into(),
            // SAFETY: it was rooted until just now.
            exception => class_of(unsafe { self.thread.class_of(exception) }).external_name(),
        })
    }

    /// Throws a new instance of a boot class. If there is no such class or no room, nothing catches it.
    pub fn throw(&self, name: &str) -> Thrown {
        let class = self.universe.load(self.universe.boot(), &Mutf8::encode(name), self).ok().flatten();
        let exception = class.and_then(|class| self.thread.mutator().alloc(record(class).shape()?).ok());
        self.thread.throw(exception.unwrap_or(Ref::NULL))
    }

    /// Turns the loader's errors into exceptions.
    pub fn check<T>(&self, result: Result<T, impl Into<loader::Error<Thrown>>>) -> Result<T, Thrown> {
        result.map_err(|error| match error.into() {
            loader::Error::Linkage(error) => self.throw(error.kind().class_name()),
            loader::Error::Host(thrown) => thrown,
        })
    }
}
