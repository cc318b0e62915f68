//! A thread's stack of locals, and allocation.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::sync::Arc;

use super::object::flags;
use super::{Global, Heap, Object, RecordType, words_offset};
use crate::object::{Memory, SLOT, WORD};
use crate::shape::ShapeView;
use crate::{Cause, Mutator, OutOfMemory, Ref, ShapeId, header};

/// The slots of a thread's locals. The first is always null.
#[derive(Debug)]
pub(super) struct Stack(UnsafeCell<Vec<Ref>>);

/// The address of the stack of a thread that has entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entered(pub *const Stack);

// SAFETY: its thread uses the stack while inside, and a collector while that thread is stopped.
unsafe impl Send for Entered {}

impl Stack {
    /// # Safety
    /// Nothing else uses the stack until `work` returns.
    #[inline(always)]
    pub unsafe fn with<R>(&self, work: impl FnOnce(&mut Vec<Ref>) -> R) -> R {
        // SAFETY: passed on to the caller.
        work(unsafe { &mut *self.0.get() })
    }
}

/// A thread that has entered a heap. Its mutator is inside whenever a scope or an object can be used.
pub(super) struct Thread<'h> {
    pub mutator: Mutator,
    pub stack: Stack,
    pub memory: Memory,
    pub shapes: ShapeView<'h>,
    heap: &'h Heap,
}

impl<'h> Thread<'h> {
    pub fn new(heap: &'h Heap) -> Thread<'h> {
        let (stack, shared) = (Stack(UnsafeCell::new(vec![Ref::NULL])), &heap.raw.0);
        Thread { mutator: heap.raw.attach(), stack, memory: shared.spaces.memory, shapes: shared.shapes.view(), heap }
    }

    #[inline(always)]
    fn slots<R>(&self, work: impl FnOnce(&mut Vec<Ref>) -> R) -> R {
        // SAFETY: the mutator is inside, and no `work` in this file collects or comes back here.
        unsafe { self.stack.with(work) }
    }

    #[inline(always)]
    fn raw(&self, local: Local<'_>) -> Ref {
        self.slots(|slots| slots[local.slot])
    }

    /// Makes a record if the values fill it and the buffer has room. Inlined, its size and offsets are constants.
    #[inline(always)]
    fn try_record(&self, of: RecordType, references: &[Local<'_>], words: &[u64]) -> Option<Ref> {
        let (shape, size) = (self.shapes.get_defined(of.0)?, words_offset(references.len()) + words.len() * WORD);
        if shape.references as usize != references.len() || shape.size as usize != size {
            return None;
        }
        // SAFETY: only a record's shape has such a size, and the values fill it. An object in Eden needs no barrier.
        unsafe {
            let record = self.mutator.try_alloc(of.0, size)?;
            self.fill(record, references.len(), references, words);
            Some(record)
        }
    }

    /// May collect.
    #[cold]
    #[inline(never)]
    fn record(&self, of: RecordType, references: &[Local<'_>], words: &[u64]) -> Result<Ref, OutOfMemory> {
        let shape = self.shapes.get_defined(of.0).expect("the record type is another heap's");
        let count = shape.references as usize;
        let fits = references.len() <= count && words_offset(count) + words.len() * WORD <= shape.size as usize;
        assert!(fits, "the values do not fit the record type");
        let record = self.mutator.alloc(of.0)?;
        // SAFETY: the record is new, and has room for the values by the check above.
        unsafe {
            self.fill(record, count, references, words);
            self.mutator.remember_range(self.mutator.address(record).add(header::SIZE), references.len());
        }
        Ok(record)
    }

    /// # Safety
    /// `record` is new, and has `count` references and room for the values. If it is old, the barrier must follow.
    #[inline(always)]
    unsafe fn fill(&self, record: Ref, count: usize, references: &[Local<'_>], words: &[u64]) {
        let start = self.mutator.address(record);
        // SAFETY: no other thread has seen the record, and the store that shows it to one will be a release.
        unsafe {
            start.add(header::FLAGS_OFFSET).write(flags(count));
            for (index, &value) in references.iter().enumerate() {
                start.add(header::SIZE).cast::<Ref>().add(index).write(self.raw(value));
            }
            start.add(words_offset(count)).cast::<u64>().copy_from_nonoverlapping(words.as_ptr(), words.len());
        }
    }
}

/// A variable that holds an object or null, and follows the object when it moves. It lasts as long as its scope.
#[derive(Clone, Copy, Debug)]
pub struct Local<'s> {
    slot: usize,
    scope: PhantomData<&'s ()>,
}

impl Local<'static> {
    /// A constant that holds null.
    pub const NULL: Local<'static> = Local { slot: 0, scope: PhantomData };
}

/// A thread's access to the heap, and a frame of [`Local`]s. The methods that take `&mut self` may collect.
///
/// Locals and types belong to one thread and one heap. Using them with another is safe, but panics or gives nonsense.
pub struct Scope<'s> {
    thread: &'s Thread<'s>,
    /// The stack's height when the scope began.
    floor: usize,
}

impl<'s> Scope<'s> {
    #[inline]
    pub(super) fn new(thread: &'s Thread<'s>) -> Scope<'s> {
        Scope { thread, floor: thread.slots(|slots| slots.len()) }
    }

    /// An inner scope, whose locals are freed when it is dropped. Use one in each turn of a long loop.
    #[inline]
    pub fn inner(&mut self) -> Scope<'_> {
        Scope::new(self.thread)
    }

    /// Runs `work` in an inner scope, and keeps only its result.
    #[inline]
    pub fn nested<'i, E>(
        &'i mut self,
        work: impl FnOnce(&mut Scope<'i>) -> Result<Local<'i>, E>,
    ) -> Result<Local<'s>, E> {
        let mut inner = Scope::new(self.thread);
        let result = work(&mut inner)?;
        let result = self.thread.raw(result);
        drop(inner);
        Ok(self.push(result))
    }

    /// Makes a record. Its first references and words are those given, and the rest null and zero.
    ///
    /// # Panics
    /// If more are given than the type has.
    #[inline(always)]
    pub fn record(
        &mut self,
        of: RecordType,
        references: &[Local<'_>],
        words: &[u64],
    ) -> Result<Local<'s>, OutOfMemory> {
        let thread = self.thread;
        let record =
            thread.try_record(of, references, words).map_or_else(|| thread.record(of, references, words), Ok)?;
        Ok(self.push(record))
    }

    /// Makes an array of `length` null references.
    #[inline]
    pub fn array(&mut self, length: usize) -> Result<Local<'s>, OutOfMemory> {
        let array = self.alloc_array(self.thread.heap.array, SLOT, length)?;
        Ok(self.push(array))
    }

    /// Makes a byte string.
    #[inline]
    pub fn bytes(&mut self, contents: &[u8]) -> Result<Local<'s>, OutOfMemory> {
        let bytes = self.alloc_array(self.thread.heap.bytes, 1, contents.len())?;
        let elements = self.thread.memory.at(bytes.offset() + header::ELEMENTS_OFFSET);
        // SAFETY: the new array has that many bytes, and no other thread has seen it.
        unsafe { elements.copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
        Ok(self.push(bytes))
    }

    #[inline]
    fn alloc_array(&mut self, shape: ShapeId, element_size: usize, length: usize) -> Result<Ref, OutOfMemory> {
        let mutator = &self.thread.mutator;
        let length = length.try_into().map_err(|_| OutOfMemory { requested: length.saturating_mul(element_size) })?;
        // SAFETY: the callers pass one of the heap's two array shapes, with its element size.
        unsafe { mutator.try_alloc_array(shape, element_size, length) }
            .map_or_else(|| mutator.alloc_array(shape, length), Ok)
    }

    /// What `local` holds.
    #[inline]
    pub fn get(&self, local: Local<'_>) -> Option<Object<'_>> {
        // SAFETY: the collector keeps locals current.
        unsafe { Object::new(self.thread, self.thread.raw(local)) }
    }

    /// Changes what `local` holds.
    ///
    /// # Panics
    /// If `local` is [`Local::NULL`].
    #[inline(always)]
    pub fn set<'a>(&self, local: Local<'_>, value: impl Into<Option<Object<'a>>>) {
        assert!(local.slot != 0, "Local::NULL is a constant");
        let value = Object::raw_in(value.into(), self.thread);
        self.thread.slots(|slots| slots[local.slot] = value);
    }

    /// Makes a local that holds `value`.
    #[inline(always)]
    pub fn local<'a>(&self, value: impl Into<Option<Object<'a>>>) -> Local<'s> {
        self.push(Object::raw_in(value.into(), self.thread))
    }

    /// What `global` holds, unless it is weak and its object has died.
    ///
    /// # Panics
    /// If `global` is another heap's.
    #[inline]
    pub fn load(&self, global: &Global) -> Option<Object<'_>> {
        assert!(Arc::ptr_eq(&global.heap.0, &self.thread.heap.raw.0), "the global is another heap's");
        // SAFETY: a global's root is valid, and the collector keeps it current.
        unsafe { Object::new(self.thread, global.root.get()) }
    }

    /// Runs a full collection.
    pub fn collect(&mut self) {
        self.thread.mutator.collect(Cause::Explicit);
    }

    /// Runs a minor collection, or a full one if the old generation is too full for that.
    pub fn collect_minor(&mut self) {
        self.thread.mutator.collect_minor(Cause::Explicit);
    }

    /// Lets other threads collect. Call it in long loops that do not allocate.
    #[inline]
    pub fn safepoint(&mut self) {
        self.thread.mutator.safepoint();
    }

    /// Runs `work`, which may block, while other threads are free to collect.
    pub fn outside<R>(&mut self, work: impl FnOnce() -> R) -> R {
        self.thread.mutator.outside(work)
    }

    #[inline(always)]
    fn push(&self, object: Ref) -> Local<'s> {
        let slot = self.thread.slots(|slots| {
            let slot = slots.len();
            slots.push(object);
            slot
        });
        Local { slot, scope: PhantomData }
    }
}

impl Drop for Scope<'_> {
    #[inline]
    fn drop(&mut self) {
        self.thread.slots(|slots| slots.truncate(self.floor));
    }
}
