//! The toy's state: classes, members and roots.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ptr::NonNull;
use std::rc::Rc;
use std::thread::{self, ThreadId};

use constpool::{MethodDescriptor, Mutf8, Mutf8Buf};

use super::heap::{Contents, Heap, Id, Record};
use super::{OBJECT, Owner, THROWABLE};
use crate::{Attach, Closure, Function, JavaVm, JniEnv, Library, Object, Signature, Version, VmHost};

pub(super) struct Machine {
    pub env: JniEnv,
    java_vm: JavaVm,
    thread: OneThread,
    pub heap: RefCell<Heap>,
    pub classes: RefCell<HashMap<Id, Class>>,
    pub class_ids: RefCell<HashMap<String, Id>>,
    /// Never shrinks, so that a member's index is its ID.
    pub members: RefCell<Vec<Rc<Member>>>,
    pub libraries: RefCell<Vec<Library>>,
    /// The slots of global references, each with whether it is weak.
    pub globals: RefCell<Vec<(Rc<Cell<u32>>, bool)>>,
    /// The slots of references that running methods were given.
    pub arguments: RefCell<Vec<*mut u32>>,
    pub monitors: RefCell<Vec<Id>>,
    pub exception: Cell<Option<Id>>,
    pub pins: Cell<usize>,
    pub is_inside: Cell<bool>,
    pub is_stressed: Cell<bool>,
}

pub(super) struct Class {
    pub name: String,
    pub superclass: Option<Id>,
}

pub(super) struct Member {
    pub class: Id,
    pub name: Mutf8Buf,
    pub descriptor: Mutf8Buf,
    pub owner: Owner,
    /// `None` for a field.
    pub method: Option<Method>,
}

pub(super) struct Method {
    pub signature: Signature,
    pub closure: Option<Closure>,
    pub function: Cell<Option<Function>>,
}

impl Machine {
    pub fn new() -> Rc<Self> {
        let vm = Rc::new(Self {
            env: JniEnv::new(),
            java_vm: JavaVm::new(Version::LATEST),
            thread: OneThread { id: thread::current().id(), env: Cell::new(None) },
            heap: RefCell::default(),
            classes: RefCell::default(),
            class_ids: RefCell::default(),
            members: RefCell::default(),
            libraries: RefCell::default(),
            globals: RefCell::default(),
            arguments: RefCell::default(),
            monitors: RefCell::default(),
            exception: Cell::new(None),
            pins: Cell::new(0),
            is_inside: Cell::new(false),
            is_stressed: Cell::new(false),
        });
        vm.thread.env.set(Some(NonNull::from(&vm.env)));
        // SAFETY: all three are parts of `vm`, which stays where it is.
        unsafe {
            vm.java_vm.connect(&raw const vm.thread);
            vm.env.connect(&vm.java_vm, &raw const *vm);
        }
        // The first class gets the ID that `add_class` gives as the class of every class.
        vm.add_class("java/lang/Class", None);
        let object = vm.add_class(OBJECT, None);
        vm.classes.borrow_mut().entry(0).and_modify(|class| class.superclass = Some(object));
        vm
    }

    pub fn collect(&self) -> usize {
        let mut heap = self.heap.borrow_mut();
        if self.pins.get() == 0 {
            let mut roots: Vec<Id> = self.classes.borrow().keys().copied().collect();
            roots.extend(self.monitors.borrow().iter().copied().chain(self.exception.get()));
            self.for_each_slot(false, |word| roots.extend(heap.id(Object(*word))));
            self.for_each_slot(true, heap.collect(roots));
        }
        heap.len()
    }

    fn for_each_slot(&self, weak_too: bool, mut visit: impl FnMut(&mut u32)) {
        self.env.stack().for_each_slot(&mut visit);
        let globals = self.globals.borrow();
        let globals = globals.iter().filter(|(_, weak)| weak_too || !weak).map(|(slot, _)| slot.as_ptr());
        // SAFETY: a slot is listed only while it exists, and only this thread uses it.
        globals.chain(self.arguments.borrow().iter().copied()).for_each(|slot| visit(unsafe { &mut *slot }));
    }

    pub fn class_id(&self, name: &str) -> Id {
        let known = self.class_ids.borrow().get(name).copied();
        let is_exception = name.starts_with("java/") && (name.ends_with("Exception") || name.ends_with("Error"));
        known
            .unwrap_or_else(|| self.add_class(name, Some(self.class_id(if is_exception { THROWABLE } else { OBJECT }))))
    }

    pub fn add_class(&self, name: &str, superclass: Option<Id>) -> Id {
        let id = self.heap.borrow_mut().add(Record { class: 0, contents: Contents::Fields(HashMap::new()) });
        self.classes.borrow_mut().insert(id, Class { name: name.into(), superclass });
        self.class_ids.borrow_mut().insert(name.into(), id);
        id
    }

    pub fn add_member(&self, class: &str, owner: Owner, name: &str, descriptor: &str, method: Option<Method>) {
        let member =
            Member { class: self.class_id(class), name: name.into(), descriptor: descriptor.into(), owner, method };
        self.members.borrow_mut().push(Rc::new(member));
    }
}

impl Method {
    pub fn new(descriptor: &str, closure: Option<Closure>) -> Self {
        let descriptor = Mutf8::encode(descriptor);
        let parsed = MethodDescriptor::parse(&descriptor).unwrap_or_else(|error| panic!("{descriptor}: {error}"));
        let signature = Signature::new(parsed).unwrap_or_else(|error| panic!("{descriptor}: {error}"));
        Self { signature, closure, function: Cell::new(None) }
    }
}

/// The invocation interface of a VM that no other thread can join.
struct OneThread {
    id: ThreadId,
    env: Cell<Option<NonNull<JniEnv>>>,
}

// SAFETY: only the VM's own thread touches the cell.
unsafe impl Sync for OneThread {}

// SAFETY: the environment is given to its own thread only, and never moves.
unsafe impl VmHost for OneThread {
    fn env(&self) -> Option<NonNull<JniEnv>> {
        if thread::current().id() == self.id { self.env.get() } else { None }
    }

    unsafe fn attach(&self, _: Attach<'_>) -> Option<NonNull<JniEnv>> {
        None
    }

    unsafe fn detach(&self) -> bool {
        false
    }

    unsafe fn destroy(&self) -> bool {
        false
    }
}
