//! A small runtime on the raw API, which logs all that the heap tells it.
#![allow(dead_code, reason = "each test file uses a part")]

use std::sync::{Arc, Mutex, MutexGuard};

use cortado_heap::{
    Cause, Collection, Config, Event, Heap, Host, Mutator, OutOfMemory, Owner, Ref, Root, Shape, ShapeId, Space,
    Strength, Visitor,
};

pub const KB: usize = 1 << 10;
pub const MB: usize = 1 << 20;
/// The offsets of a cell's strong reference, and of its second one, which may be weak.
pub const NEXT: usize = 8;
pub const OTHER: usize = 12;

#[derive(Default)]
pub struct Log {
    pub events: Vec<Event>,
    pub cleared: Vec<Ref>,
    pub unloaded: Vec<Owner>,
    pub named: Vec<Owner>,
    pub drop_soft: bool,
}

struct Logger(Arc<Mutex<Log>>);

// SAFETY: tests keep references only in roots, and compare `cleared` with them before collecting again.
unsafe impl Host for Logger {
    fn roots(&self, visitor: &mut dyn Visitor) {
        if visitor.is_full() {
            self.0.lock().unwrap().named.iter().for_each(|&owner| visitor.visit_owner(owner));
        }
    }

    fn keep_soft(&self, _: Ref) -> bool {
        !self.0.lock().unwrap().drop_soft
    }

    fn cleared(&self, holders: &[Ref]) {
        self.0.lock().unwrap().cleared.extend(holders);
    }

    fn unloaded(&self, owners: &[Owner]) {
        self.0.lock().unwrap().unloaded.extend(owners);
    }

    fn collected(&self, event: &Event) {
        self.0.lock().unwrap().events.push(event.clone());
    }
}

pub fn fixed(size: usize, young: usize) -> Config {
    Config { initial_size: Some(size), new_size: Some(young), max_new_size: Some(young), ..Config::with_max_size(size) }
}

/// It names objects by roots that are never freed, which is the reason for all its unsafe blocks.
pub struct Vm {
    pub heap: Heap,
    pub mutator: Mutator,
    pub bytes: ShapeId,
    log: Arc<Mutex<Log>>,
}

impl Vm {
    pub fn new(config: Config) -> Vm {
        let log = Arc::<Mutex<Log>>::default();
        let heap = Heap::new(config, Box::new(Logger(Arc::clone(&log)))).unwrap();
        Vm { mutator: heap.attach(), bytes: heap.define_shape(Shape::array(1), Owner::IMMORTAL).unwrap(), heap, log }
    }

    /// The same runtime, for another thread. Its mutator is outside.
    pub fn fork(&self) -> Vm {
        let mutator = self.heap.attach();
        mutator.leave();
        Vm { heap: self.heap.clone(), mutator, bytes: self.bytes, log: Arc::clone(&self.log) }
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap()
    }

    pub fn last_event(&self) -> Event {
        self.log().events.last().unwrap().clone()
    }

    pub fn take_kinds(&self) -> Vec<Collection> {
        self.log().events.drain(..).map(|event| event.kind).collect()
    }

    /// Whether exactly these holders have been reported since the last call.
    pub fn reported(&self, holders: &[Root]) -> bool {
        let mut cleared = std::mem::take(&mut self.log().cleared);
        let mut expected: Vec<_> = holders.iter().map(|&holder| self.get(holder)).collect();
        cleared.sort();
        expected.sort();
        cleared == expected
    }

    pub fn root(&self, owner: Owner, object: Ref) -> Root {
        // SAFETY: the callers' objects are fresh.
        unsafe { self.heap.new_root(owner, object) }
    }

    pub fn weak_root(&self, object: Root, strength: Strength) -> Root {
        // SAFETY: see `Vm`.
        unsafe { self.heap.new_weak(object.get(), strength) }
    }

    pub fn try_bytes(&self, length: usize) -> Result<Root, OutOfMemory> {
        Ok(self.root(Owner::IMMORTAL, self.mutator.alloc_array(self.bytes, length as u32)?))
    }

    pub fn bytes(&self, length: usize) -> Root {
        self.try_bytes(length).unwrap()
    }

    pub fn garbage(&self, bytes: usize) {
        for _ in 0..bytes / (4 * KB) {
            self.mutator.alloc_array(self.bytes, 4 * KB as u32 - 16).unwrap();
        }
    }

    pub fn cell_of(&self, owner: Owner) -> Root {
        let shape = self.heap.define_shape(Shape::object(16, &[8, 12]), owner).unwrap();
        self.root(Owner::IMMORTAL, self.mutator.alloc(shape).unwrap())
    }

    pub fn cell(&self) -> Root {
        self.cell_of(Owner::IMMORTAL)
    }

    pub fn holder(&self, strength: Strength, referent: Root) -> Root {
        let shape = self.heap.define_shape(Shape::object(16, &[8]).with_weak(strength, 12), Owner::IMMORTAL).unwrap();
        let holder = self.root(Owner::IMMORTAL, self.mutator.alloc(shape).unwrap());
        self.store(holder, OTHER, referent);
        holder
    }

    pub fn get(&self, root: Root) -> Ref {
        // SAFETY: see `Vm`.
        unsafe { root.get() }
    }

    pub fn forget(&self, root: Root) {
        // SAFETY: see `Vm`.
        unsafe { self.heap.set_root(root, Ref::NULL) }
    }

    pub fn load(&self, cell: Root, offset: usize) -> Ref {
        // SAFETY: see `Vm`.
        unsafe { self.heap.load_ref(cell.get(), offset) }
    }

    pub fn store(&self, cell: Root, offset: usize, value: Root) {
        // SAFETY: see `Vm`.
        unsafe { self.heap.store_ref(cell.get(), offset, value.get()) }
    }

    pub fn space(&self, root: Root) -> Space {
        self.heap.space_of(self.get(root))
    }

    pub fn collect(&self, kind: Collection) {
        match kind {
            Collection::Minor => self.mutator.collect_minor(Cause::Explicit),
            Collection::Full => self.mutator.collect(Cause::Explicit),
        }
        self.mutator.verify().unwrap();
    }
}
