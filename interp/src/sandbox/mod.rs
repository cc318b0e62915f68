//! A small, complete [`Host`](crate::Host): it runs class files on one thread, with no JDK.
//!
//! It has a real heap, inheritance, interfaces, static initialisers, exceptions, native methods, stepping and a fuel
//! limit. It has no access checks, class loaders or `invokedynamic`. Its class library is `Object`, the common
//! exceptions, and a `String` and `Class` with no members.

mod classes;
mod host;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock};
use std::{io, panic, ptr};

use constpool::Kind;
use heap::{Heap, Ref, Root, Visitor};

use self::classes::Loaded;
use self::host::SandboxHost;
use crate::{Classes, Host, Method, Shortcut, Slot, Step, Thread, Thrown, Value};

/// Why a [`Sandbox`] could not do what was asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The heap's sizes make no sense.
    #[error(transparent)]
    Heap(#[from] heap::ConfigError),
    /// There is no memory for a stack or table.
    #[error(transparent)]
    Memory(#[from] io::Error),
    /// The bytes are not a class file.
    #[error(transparent)]
    ClassFile(#[from] classfile::Error),
    /// A class or method has not been defined.
    #[error("{0} is not defined")]
    Missing(String),
    /// There are methods of this name, but the arguments suit no static one.
    #[error("{0} cannot be called with {1:?}: it must be static, and take those primitives and nulls")]
    Arguments(String, Vec<Value>),
    /// The class exists already, or its layout is one that the heap refuses.
    #[error("{0} cannot be defined")]
    Refused(String),
    /// The call ended with an exception of this class.
    #[error("uncaught {0}")]
    Uncaught(String),
    /// The call used up its fuel.
    #[error("out of fuel")]
    OutOfFuel,
    /// There is a fuel limit or an observer of steps, which only a [stepped](Options::stepped) sandbox can honour.
    #[error("a fuel limit or an observer of steps needs `Options::stepped`")]
    NotStepped,
}

/// How to set up a [`Sandbox`].
#[derive(Clone, Debug)]
pub struct Options {
    /// The heap's sizes and policies.
    pub heap: heap::Config,
    /// The Java stack's size in bytes.
    pub stack_size: usize,
    /// Whether methods run one bytecode at a time, as [`Sandbox::on_step`] and [`Sandbox::set_fuel`] need.
    pub stepped: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { heap: heap::Config::with_max_size(64 << 20), stack_size: 1 << 20, stepped: false }
    }
}

type Native = Rc<dyn Fn(&Sandbox, &[Slot]) -> Result<Slot, Thrown>>;
type Observer = Rc<dyn Fn(Step<'_>)>;

/// A tiny VM.
///
/// Its [`Host`] implementation is private, as that trusts the interpreter to be its only caller:
///
/// ```compile_fail,E0277
/// # use cortado_interp::{Host, sandbox::Sandbox};
/// fn as_host(sandbox: &Sandbox) -> &dyn Host {
///     sandbox
/// }
/// ```
pub struct Sandbox {
    /// Boxed, since the heap's host points to it and safe code can move the sandbox.
    thread: Box<Thread>,
    table: Box<Classes>,
    /// Never shrinks, so a record lives as long as the sandbox.
    loaded: RefCell<Vec<Rc<Loaded>>>,
    by_name: RefCell<HashMap<String, usize>>,
    strings: RefCell<HashMap<Vec<u8>, Root>>,
    natives: RefCell<HashMap<String, Native>>,
    shortcuts: RefCell<HashMap<String, Shortcut>>,
    observer: RefCell<Option<Observer>>,
    /// The payload of the observer's panic, while the Java frames are unwound.
    observer_panic: Cell<Option<Box<dyn Any + Send>>>,
    collected: Collected,
    fuel: Cell<Option<u64>>,
    stepped: bool,
}

type Collected = Arc<OnceLock<Box<dyn Fn() + Send + Sync>>>;

struct Roots(Arc<AtomicPtr<Thread>>, Collected);

// SAFETY: the sandbox's one thread holds every reference that is not in a root slot.
unsafe impl heap::Host for Roots {
    fn roots(&self, visitor: &mut dyn Visitor) {
        // SAFETY: only that thread allocates, so it is the caller.
        unsafe { (*self.0.load(Ordering::Relaxed)).visit_roots(visitor) };
    }

    fn collected(&self, _: &heap::Event) {
        self.1.get().inspect(|observer| observer());
    }
}

impl Sandbox {
    /// Makes a VM with only the built-in classes.
    pub fn new(options: Options) -> Result<Rc<Sandbox>, Error> {
        let (roots, collected) = (Arc::new(AtomicPtr::default()), Collected::default());
        let heap = Heap::new(options.heap, Box::new(Roots(roots.clone(), collected.clone())))?;
        let table = Box::new(Classes::new()?);
        let sandbox = Rc::new(Sandbox {
            // SAFETY: the table is dropped after the thread, and `Roots` visits the thread.
            thread: Box::new(unsafe { Thread::new(heap.attach(), &table, options.stack_size)? }),
            table,
            loaded: RefCell::default(),
            by_name: RefCell::default(),
            strings: RefCell::default(),
            natives: RefCell::default(),
            shortcuts: RefCell::default(),
            observer: RefCell::default(),
            observer_panic: Cell::new(None),
            collected,
            fuel: Cell::new(None),
            stepped: options.stepped,
        });
        roots.store(ptr::from_ref(&*sandbox.thread).cast_mut(), Ordering::Relaxed);
        sandbox.thread.set_native_limit((&raw const roots).addr().saturating_sub(512 << 10));
        sandbox.define_library()?;
        Ok(sandbox)
    }

    /// Makes a VM, and [defines](Sandbox::define) these classes in their order.
    ///
    /// # Safety
    /// Their code must be type-safe.
    pub unsafe fn with_classes(
        options: Options,
        class_files: impl IntoIterator<Item: Into<Vec<u8>>>,
    ) -> Result<Rc<Sandbox>, Error> {
        let sandbox = Sandbox::new(options)?;
        // SAFETY: passed on to the caller.
        class_files.into_iter().try_for_each(|class| unsafe { sandbox.define(class) })?;
        Ok(sandbox)
    }

    /// The interpreter's thread.
    ///
    /// ```compile_fail,E0133
    /// # use cortado_interp::{heap::Ref, sandbox::{Options, Sandbox}};
    /// Sandbox::new(Options::default()).unwrap().thread().throw(Ref::from_bits(1));
    /// ```
    ///
    /// # Safety
    /// The caller follows the rules of [`Thread::new`].
    pub unsafe fn thread(&self) -> &Thread {
        self.install_host();
        &self.thread
    }

    /// Points the thread at the sandbox's present address, which holds for as long as `self` is borrowed.
    fn install_host(&self) -> &SandboxHost {
        let host = SandboxHost::from_sandbox(self);
        // SAFETY: the thread runs only during a borrow of the sandbox that has begun with this call.
        unsafe { self.thread.set_host(host) };
        host
    }

    /// The method and bytecode index of each running frame, top first. A native method has no index.
    pub fn capture_stack_trace(&self) -> Vec<(&Method, Option<u16>)> {
        // SAFETY: no frame runs during the walk, and a method lives as long as the sandbox.
        unsafe { self.thread.frames() }.map(|frame| (frame.method(), frame.bci())).collect()
    }

    /// Runs a full collection.
    pub fn collect(&self) {
        self.thread.mutator().collect(heap::Cause::Explicit);
    }

    /// Adds a class, whose supertypes must be there already.
    ///
    /// # Safety
    /// Its code must be type-safe, as code that passes the verifier is.
    pub unsafe fn define(&self, class_file: impl Into<Vec<u8>>) -> Result<(), Error> {
        self.define_class(class_file.into()).map(drop)
    }

    /// Implements the native method called `name`, as in `"pkg/Class.method"`. The function gets a copy of the
    /// arguments, in the JVM's numbering.
    ///
    /// # Safety
    /// If the method returns a reference, the function must give a current one of the right class.
    pub unsafe fn bind(&self, name: &str, function: impl Fn(&Sandbox, &[Slot]) -> Result<Slot, Thrown> + 'static) {
        self.natives.borrow_mut().insert(name.to_owned(), Rc::new(function));
    }

    /// Gives a shortcut to the method called `name`, when its class is defined.
    ///
    /// # Safety
    /// The shortcut must suit the method's descriptor.
    pub unsafe fn shortcut(&self, name: &str, shortcut: Shortcut) {
        self.shortcuts.borrow_mut().insert(name.to_owned(), shortcut);
    }

    /// Shows `observer` each bytecode before it runs. The sandbox must be [stepped](Options::stepped).
    ///
    /// A panic in `observer` ends the Java call, and then continues from [`Sandbox::call`].
    pub fn on_step(&self, observer: impl Fn(Step<'_>) + 'static) {
        self.observer.replace(Some(Rc::new(observer)));
    }

    /// Calls `observer` at the end of each collection, before the world resumes. Only the first call counts.
    ///
    /// # Safety
    /// `observer` does not use the sandbox, and does not unwind.
    pub unsafe fn on_collected(&self, observer: impl Fn() + Send + Sync + 'static) {
        self.collected.get_or_init(|| Box::new(observer));
    }

    /// Limits how many more bytecodes may run, and returns what was left. The sandbox must be [stepped](Options::stepped).
    pub fn set_fuel(&self, fuel: Option<u64>) -> Option<u64> {
        self.fuel.replace(fuel)
    }

    /// The name of a method, as in `"pkg/Class.method"`.
    pub fn name_of(&self, method: &Method) -> String {
        self.record(method.class()).method_name(method.host())
    }

    /// Initialises a class, and calls the static method with this name whose parameters suit `arguments`. Those must
    /// be primitive or null. A `void` method gives [`Value::Unset`].
    pub fn call(&self, class: &str, name: &str, arguments: &[Value]) -> Result<Value, Error> {
        if !self.stepped && (self.fuel.get().is_some() || self.observer.borrow().is_some()) {
            return Err(Error::NotStepped);
        }
        let suits = |method: &&Method| {
            let kinds = method.descriptor().parameters().map(|parameter| Some(parameter.kind().computational()));
            let given = arguments.iter().map(|&value| match value {
                Value::Reference(object) if !object.is_null() => None,
                _ => Some(value.kind()),
            });
            method.is_static() && kinds.eq(given)
        };
        let name = format!("{class}.{name}");
        let mut named = self.find(class)?.methods().iter().filter(|method| self.name_of(method) == name).peekable();
        named.peek().ok_or_else(|| Error::Missing(name.clone()))?;
        let method = named.find(suits).ok_or_else(|| Error::Arguments(name.clone(), arguments.into()))?;
        let slots: Vec<Slot> = arguments.iter().flat_map(|value| vec![value.slot(); value.kind().slots()]).collect();
        let (host, held) = (self.install_host(), self.thread.locks().len());
        self.thread.exception().set(Ref::NULL);
        // SAFETY: the arguments suit the descriptor.
        let result = host.initialise(method.class()).and_then(|_| unsafe { self.thread.call(method, &slots) });
        result.map(|slot| Value::new(slot, method.descriptor().result_kind())).map_err(|Thrown| {
            // No `finally` has run if the fuel is gone.
            self.thread.locks().iter().skip(held).rev().for_each(|lock| _ = self.thread.unlock(lock.object));
            if let Some(payload) = self.observer_panic.take() {
                panic::resume_unwind(payload);
            }
            match self.thread.exception().replace(Ref::NULL) {
                exception if exception.is_null() || self.fuel.get() == Some(0) => Error::OutOfFuel,
                // SAFETY: the exception was rooted until just now.
                exception => Error::Uncaught(self.record(unsafe { self.thread.class_of(exception) }).name.clone()),
            }
        })
    }

    /// Throws a new instance of the class called `name`. If there is no such `Throwable` or no room, nothing catches it.
    pub fn throw(&self, name: &str) -> Thrown {
        let find_class = |name| self.find(name).ok().map(|loaded| &loaded.class);
        let classes = find_class(name).zip(find_class("java/lang/Throwable"));
        let shape =
            classes.filter(|(class, throwable)| class.is_subtype_of(throwable)).and_then(|(class, _)| class.shape());
        self.thread.throw(shape.and_then(|shape| self.thread.mutator().alloc(shape).ok()).unwrap_or(Ref::NULL))
    }

    fn array_name(element: &str, kind: Kind) -> String {
        match kind {
            Kind::Reference if element.starts_with('[') => format!("[{element}"),
            Kind::Reference => format!("[L{element};"),
            _ => format!("[{}", char::from(kind.letter())),
        }
    }
}
