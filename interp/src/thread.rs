//! One Java thread: its stack, its pending exception, and the way into the interpreter.

use std::cell::{Cell, RefCell};
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::AtomicPtr;

use heap::{Mutator, Ref, Visitor};
use memmap2::MmapRaw;

use crate::code::{Buffers, Ip};
use crate::compiler::abi;
use crate::compiler::activation::Return;
use crate::continuation::shelf::Shelf;
use crate::exec::{self, stubs};
use crate::lock::LockStack;
use crate::stack::{self, Fp, Position};
use crate::{Class, Classes, Fault, Frames, Host, Method, Slot, Thrown, memory};

/// Bytes of Java stack beyond the limit, for building a `StackOverflowError`.
const RESERVE: usize = 64 << 10;
/// The part of [`RESERVE`] that is also open to a method with [reserved stack access](Host::has_reserved_stack_access).
const RESERVED_ACCESS_SIZE: usize = 8 << 10;
/// How many frames are searched for such a method.
const RESERVED_ACCESS_DEPTH: usize = 64;
/// [`RESERVE`] for the native stack, above the limit that the host gives.
const NATIVE_RESERVE: usize = 48 << 10;

/// The state of one Java thread. It may move whenever no call is in progress.
///
/// It is a VM's private part: a reference to it comes only from `unsafe` code, which accepts the rules of
/// [`Thread::new`] and must not pass it on to code that has not.
#[repr(C)]
pub struct Thread {
    mutator: Mutator,
    /// No frame may start above this.
    pub(crate) limit: Cell<Fp>,
    pub(crate) class_table: *const AtomicPtr<Class>,
    /// The top frame, whenever something other than a handler is running.
    pub(crate) top: Cell<Position>,
    /// The accumulator with which the instruction at `top` is to resume.
    pub(crate) accumulator: Cell<Slot>,
    pub(crate) locks: LockStack,
    pub(crate) current: Cell<Ref>,
    pub(crate) exception: Cell<Ref>,
    /// References that slow paths hold across a collection.
    pub(crate) held: RefCell<Vec<Ref>>,
    pub(crate) buffers: RefCell<Buffers>,
    classes: NonNull<Classes>,
    host: Cell<Option<NonNull<dyn Host>>>,
    pub(crate) native_limit: Cell<usize>,
    /// Compiled frames stay above this, so that the deepest of them can still call a native method.
    pub(crate) compiled_limit: Cell<usize>,
    /// The frames that the innermost resumed call has yet to bring back.
    pub(crate) shelf: Cell<Option<NonNull<Shelf>>>,
    /// The start of the compiled frames that have been suspended, and are to be dropped once the host has returned.
    pub(crate) abandoned: Cell<Option<NonNull<Return>>>,
    reserve_open: Cell<bool>,
    pub(crate) stack_bottom: Cell<Fp>,
    stack_size: usize,
    native_reserve: Cell<usize>,
    /// The Java stack, unless the host supplies it.
    own_stack: Option<MmapRaw>,
}

// SAFETY: the pointers name the thread's own stack, shared tables that are `Sync`, and a host that `set_host`'s
// caller vouches for.
unsafe impl Send for Thread {}

impl Thread {
    /// Makes a thread whose Java stack holds `stack_size` bytes. Pages are touched only as it grows.
    ///
    /// # Safety
    /// `classes` must outlive the thread and know every shape that its code meets in `mutator`'s heap. While a call is
    /// in progress, that heap's host must pass each collection's visitor to [`Thread::visit_roots`].
    ///
    /// All code that is given the thread must follow these rules:
    /// - The [pending exception](Thread::exception) is set only to null or to a current reference to a `Throwable`.
    /// - The classes and methods passed to the thread are those of its host.
    /// - The thread is used only while its mutator is inside, and does not collect where a [`Host`] method must not.
    pub unsafe fn new(mutator: Mutator, classes: &Classes, stack_size: usize) -> io::Result<Thread> {
        let stack = memory::reserve(Thread::get_stack_footprint(stack_size))?;
        // SAFETY: passed on to the caller. The thread keeps the mapping, which has the size that it needs.
        unsafe {
            let mut thread = Thread::without_stack(mutator, classes, stack_size);
            thread.set_stack(stack.as_mut_ptr());
            thread.own_stack = Some(stack);
            Ok(thread)
        }
    }

    /// The bytes of memory that a Java stack of `stack_size` bytes needs, with its reserves.
    pub fn get_stack_footprint(stack_size: usize) -> usize {
        stack_size.saturating_add(RESERVE + stack::OVERHANG)
    }

    /// As [`Thread::new`], for a host that supplies the Java stack's memory with [`Thread::set_stack`].
    ///
    /// # Safety
    /// As for [`Thread::new`]. No call is made before the stack has been set.
    pub unsafe fn without_stack(mutator: Mutator, classes: &Classes, stack_size: usize) -> Thread {
        let bottom = Fp::new(std::ptr::null_mut());
        Thread {
            mutator,
            limit: Cell::new(bottom),
            class_table: classes.entries(),
            top: Cell::new(Position { ip: Ip::NONE, fp: bottom }),
            accumulator: Cell::default(),
            locks: LockStack::new(),
            current: Cell::new(Ref::NULL),
            exception: Cell::new(Ref::NULL),
            held: RefCell::default(),
            buffers: RefCell::default(),
            classes: classes.into(),
            host: Cell::new(None),
            native_limit: Cell::new(0),
            compiled_limit: Cell::new(0),
            shelf: Cell::new(None),
            abandoned: Cell::new(None),
            reserve_open: Cell::new(false),
            stack_bottom: Cell::new(bottom),
            stack_size,
            native_reserve: Cell::new(0),
            own_stack: None,
        }
    }

    /// Puts the Java stack at `memory`.
    ///
    /// # Safety
    /// No call is in progress, and no other thread is walking this one's frames. `memory` is aligned to 8 bytes, and
    /// its [`Thread::get_stack_footprint`] bytes are this thread's alone for as long as it makes calls.
    pub unsafe fn set_stack(&self, memory: *mut u8) {
        let bottom = Fp::new(memory.cast());
        self.stack_bottom.set(bottom);
        self.limit.set(bottom.above(self.stack_size / size_of::<Slot>()));
        self.top.set(Position { ip: Ip::NONE, fp: bottom });
    }

    /// Names the host, which is often the structure that contains this thread. Do it before the first call.
    ///
    /// # Safety
    /// `host` must stay in place, and be usable from the calling OS thread, whenever this thread runs.
    pub unsafe fn set_host<'h>(&self, host: *const (dyn Host + 'h)) {
        // SAFETY: only the lifetime changes, and the caller answers for that.
        let host = unsafe { std::mem::transmute::<*const (dyn Host + 'h), *mut (dyn Host + 'static)>(host) };
        self.host.set(NonNull::new(host));
    }

    /// Makes [`Thread::call`] overflow, in place of the native stack, once that has grown to near `address`. Leave
    /// room below it for the deepest C or Rust code that runs between two calls.
    pub fn set_native_limit(&self, address: usize) {
        self.set_native_limit_and_reserve(address, NATIVE_RESERVE);
    }

    /// The same, with `reserve` bytes above `address` for building a `StackOverflowError`, in place of 48 KB.
    pub fn set_native_limit_and_reserve(&self, address: usize, reserve: usize) {
        self.native_reserve.set(reserve);
        self.native_limit.set(address + reserve);
        self.compiled_limit.set(address + reserve + reserve.max(2 * abi::MAX_FRAME));
    }

    /// The thread's access to the heap.
    #[inline(always)]
    pub fn mutator(&self) -> &Mutator {
        &self.mutator
    }

    /// The VM's table of classes.
    #[inline(always)]
    pub fn classes(&self) -> &Classes {
        // SAFETY: `new`'s caller keeps the table alive.
        unsafe { self.classes.as_ref() }
    }

    /// The host.
    ///
    /// # Panics
    /// If [`Thread::set_host`] has not been called.
    #[inline]
    pub(crate) fn host(&self) -> &dyn Host {
        // SAFETY: `set_host`'s caller keeps the host in place.
        unsafe { self.host.get().expect("the thread has a host").as_ref() }
    }

    /// The class of an object.
    ///
    /// # Safety
    /// `object` must be a current, non-null reference.
    #[inline(always)]
    pub unsafe fn class_of(&self, object: Ref) -> &Class {
        // SAFETY: the object has a header, and `new`'s caller has entered its shape in the table.
        unsafe { memory::Objects::of(self).class_of(self, object) }
    }

    /// This thread's `java.lang.Thread`, or null.
    #[inline(always)]
    pub fn current(&self) -> Ref {
        self.current.get()
    }

    /// Sets this thread's `java.lang.Thread`, and keeps it alive.
    ///
    /// ```compile_fail,E0133
    /// # use cortado_interp::{Thread, heap::Ref};
    /// fn forge(thread: &Thread) {
    ///     thread.set_current(Ref::from_bits(1));
    /// }
    /// ```
    ///
    /// # Safety
    /// `object` is null, or a current reference to an instance of that class.
    #[inline(always)]
    pub unsafe fn set_current(&self, object: Ref) {
        self.current.set(object);
    }

    /// The root for the pending exception, which is null if there is none. [`Thread::new`] says what it may hold.
    #[inline]
    pub fn exception(&self) -> &Cell<Ref> {
        &self.exception
    }

    /// Makes `exception` the pending one. [`Thread::new`] requires it to be null or a current `Throwable`.
    #[inline]
    pub fn throw(&self, exception: Ref) -> Thrown {
        self.exception.set(exception);
        Thrown
    }

    /// Runs exactly `method`: it selects no overrider and initialises no class. The host may call it at any depth.
    ///
    /// The arguments are rooted before anything can collect. No exception may be pending.
    ///
    /// # Safety
    /// `arguments` must suit the descriptor, in the JVM's numbering, with a non-null receiver first if there is one.
    /// The mutator must not be outside the heap.
    pub unsafe fn call(&self, method: &Method, arguments: &[Slot]) -> Result<Slot, Thrown> {
        debug_assert_eq!(arguments.len(), method.argument_slots());
        let caller = self.top.get();
        // SAFETY: `top` is always a complete frame, or the bottom of the stack.
        let entry = unsafe { caller.end() }.above(stack::HEADER);
        let callee = entry.above(stack::ENTRY_FRAME);
        if !self.can_push_frame(callee) || (&raw const caller).addr() < self.native_limit.get() {
            return Err(self.raise(Fault::StackOverflow));
        }
        // SAFETY: both frames start below the limit, and the caller vouches for the arguments.
        let result = unsafe {
            entry.write_entry(caller);
            callee.write_header(method, stubs::halt());
            callee.slot(0).copy_from_nonoverlapping(arguments.as_ptr(), arguments.len());
            exec::run(self, Position { ip: method.entry(), fp: callee }).map(|()| *entry.slot(0))
        };
        self.top.set(caller);
        result
    }

    /// The method that a virtual or interface call of `resolved` runs on an instance of `receiver`. The host is asked
    /// only once for each pair.
    pub fn select<'a>(&'a self, receiver: &Class, resolved: &Method) -> Result<&'a Method, Thrown> {
        // SAFETY: the tables hold only methods that the host has vouched for.
        unsafe { exec::link::select(self, receiver, resolved, resolved.class()) }.map(|(_, selected)| selected)
    }

    /// The frames, top first, across all calls in progress. Another thread may ask while this one is stopped.
    ///
    /// ```compile_fail,E0133
    /// # use cortado_interp::{Frames, Thread};
    /// fn keep_frames(thread: &Thread) -> Frames<'_> {
    ///     thread.frames()
    /// }
    /// ```
    ///
    /// # Safety
    /// Neither the iterator nor its frames are used after the top frame has resumed or returned.
    #[inline]
    pub unsafe fn frames(&self) -> Frames<'_> {
        Frames::new(self.top.get(), self.classes().compiler(), self.shelf())
    }

    #[inline]
    pub(crate) fn shelf(&self) -> Option<&Shelf> {
        // SAFETY: `resume` takes its shelf back before it returns.
        self.shelf.get().map(|shelf| unsafe { shelf.as_ref() })
    }

    /// Whether the top frame may call a method whose frame starts at `callee`.
    #[inline(always)]
    pub(crate) fn can_push_frame(&self, callee: Fp) -> bool {
        callee <= self.limit.get() || self.can_use_reserved_stack(callee)
    }

    #[cold]
    fn can_use_reserved_stack(&self, callee: Fp) -> bool {
        // SAFETY: the iterator ends here, before the top frame resumes.
        let mut frames = unsafe { self.frames() }.take(RESERVED_ACCESS_DEPTH);
        !self.reserve_open.get()
            && callee <= self.limit.get().above(RESERVED_ACCESS_SIZE / size_of::<Slot>())
            && frames.any(|frame| self.host().has_reserved_stack_access(frame.method()))
    }

    /// Whether both stacks have room for a compiled frame in place of the one at `fp`, and for what it may turn into.
    #[inline(always)]
    pub(crate) fn has_room_for_compiled(&self, fp: Fp) -> bool {
        abi::stack_pointer() > self.compiled_limit.get() + 2 * abi::MAX_FRAME && fp <= self.limit.get()
    }

    /// The size that it was made with.
    pub(crate) fn stack_size(&self) -> usize {
        self.stack_size
    }

    /// Shows the collector every reference that the thread holds, and the owner of every running method.
    ///
    /// # Safety
    /// The thread must be stopped, outside the heap, or the caller.
    pub unsafe fn visit_roots(&self, visitor: &mut dyn Visitor) {
        let mut visit = |slot: &mut Ref| {
            if !slot.is_null() {
                visitor.visit(slot);
            }
        };
        // SAFETY: the thread is not running, and no slow path keeps a borrow across a collection.
        unsafe {
            visit(&mut *self.current.as_ptr());
            visit(&mut *self.exception.as_ptr());
            (*self.held.as_ptr()).iter_mut().for_each(&mut visit);
            for shelf in std::iter::successors(self.shelf(), |shelf| shelf.outer()) {
                let arrays = &mut *shelf.arrays.as_ptr();
                [&mut arrays.words, &mut arrays.references].into_iter().for_each(&mut visit);
            }
            self.locks.for_each_root(visit);
            self.frames().visit_roots(visitor);
        }
    }

    /// How many bytes of the Java stack are in use.
    pub fn stack_used(&self) -> usize {
        // SAFETY: `top` is always a complete frame, or the bottom of the stack.
        unsafe { self.top.get().end() }.slot(0).addr() - self.stack_bottom.get().slot(0).addr()
    }

    /// Runs `build` with some more room on both stacks. Returns `None` if that room is already in use.
    ///
    /// The interpreter does this itself around a [`Fault::StackOverflow`]. If the reserve overflows too, the host gets
    /// that fault again, inside the first, and should throw an error that it made earlier.
    pub fn with_reserve<T>(&self, build: impl FnOnce() -> T) -> Option<T> {
        if self.reserve_open.replace(true) {
            return None;
        }
        let (limit, native_limit) = (self.limit.get(), self.native_limit.get());
        self.limit.set(limit.above(RESERVE / size_of::<Slot>()));
        self.native_limit.set(native_limit.saturating_sub(self.native_reserve.get()));
        let result = build();
        self.limit.set(limit);
        self.native_limit.set(native_limit);
        self.reserve_open.set(false);
        Some(result)
    }

    /// Has the host throw the exception for `fault`, with the reserve open if it is a stack overflow.
    #[cold]
    pub fn raise(&self, fault: Fault<'_>) -> Thrown {
        let raise = || self.host().raise(fault);
        match fault {
            Fault::StackOverflow => self.with_reserve(raise).unwrap_or_else(raise),
            _ => raise(),
        }
    }

    /// As [`Thread::holding`], but `object` stays in `held`, below whatever `work` adds.
    pub(crate) fn holding_first<T>(&self, object: Ref, work: impl FnOnce() -> T) -> (Ref, T) {
        let index = self.held.borrow().len();
        self.held.borrow_mut().push(object);
        let result = work();
        (self.held.borrow()[index], result)
    }

    /// Keeps `object` alive during `work`, and returns where it is afterwards.
    pub(crate) fn holding<T>(&self, object: Ref, work: impl FnOnce() -> T) -> (Ref, T) {
        self.held.borrow_mut().push(object);
        let result = work();
        (self.held.borrow_mut().pop().unwrap_or(Ref::NULL), result)
    }
}
