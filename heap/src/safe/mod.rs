//! The heap with no `unsafe`, for the common case: records, arrays of references and byte strings.
//!
//! A thread [enters](Heap::enter) the heap and gets a [`Scope`]. There are three ways to hold an object:
//!
//! | handle | lasts | costs |
//! | --- | --- | --- |
//! | [`Object`] | until the scope is next borrowed mutably, as all that may collect does | nothing |
//! | [`Local`] | as long as its scope | a slot on the thread's stack |
//! | [`Global`] | until it is dropped, on any thread | a lock, when it is made and dropped |
//!
//! So using an object's old address does not compile:
//!
//! ```compile_fail,E0502
//! # use cortado_heap::{Config, safe::Heap};
//! Heap::new(Config::default()).unwrap().enter(|scope| {
//!     let text = scope.bytes(b"moves").unwrap();
//!     let object = scope.get(text).unwrap();
//!     scope.collect();
//!     object.as_bytes();
//! });
//! ```
//!
//! Nor does keeping a local past its scope:
//!
//! ```compile_fail
//! # use cortado_heap::{Config, safe::Heap};
//! let escaped = Heap::new(Config::default()).unwrap().enter(|scope| scope.bytes(b"dies"));
//! ```

mod object;
mod scope;

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

pub use self::object::Object;
use self::scope::{Entered, Thread};
pub use self::scope::{Local, Scope};
use crate::mutator::OnDrop;
use crate::object::{SLOT, WORD};
use crate::{Config, ConfigError, Event, Host, Owner, Root, Shape, ShapeError, ShapeId, Usage, Visitor, header};

/// A handle to one heap. Clones share it, across threads too; a process may have many heaps.
#[derive(Clone, Debug)]
pub struct Heap {
    raw: crate::Heap,
    stacks: Stacks,
    array: ShapeId,
    bytes: ShapeId,
}

/// The stacks of the threads that have entered.
type Stacks = Arc<Mutex<BTreeSet<Entered>>>;

/// A kind of record: so many references, and so many 64-bit words of data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordType(ShapeId);

/// What an object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A record.
    Record(RecordType),
    /// An array of references.
    Array,
    /// A string of bytes, which never changes.
    Bytes,
}

impl Heap {
    /// Makes a heap.
    pub fn new(config: Config) -> Result<Heap, ConfigError> {
        Heap::with_observer(config, |_| {})
    }

    /// Makes a heap that calls `observer` after each collection, while all threads are still stopped. It must not
    /// use the heap.
    pub fn with_observer(
        config: Config,
        observer: impl Fn(&Event) + Send + Sync + 'static,
    ) -> Result<Heap, ConfigError> {
        let stacks = Stacks::default();
        let raw = crate::Heap::new(config, Box::new(SafeHost { stacks: Arc::clone(&stacks), observer }))?;
        let [array, bytes] = [Shape::reference_array(), Shape::array(1)]
            .map(|shape| raw.define_shape(shape, Owner::IMMORTAL).expect("a new heap has room for two shapes"));
        Ok(Heap { raw, stacks, array, bytes })
    }

    /// Defines a kind of record. Each call gives a distinct type, so types can serve as tags.
    pub fn define_record(&self, references: u16, words: u16) -> Result<RecordType, ShapeError> {
        let offsets: Vec<_> = (0..usize::from(references)).map(|index| (header::SIZE + index * SLOT) as u32).collect();
        let size = words_offset(offsets.len()) + usize::from(words) * WORD;
        self.raw.define_shape(Shape::object(size as u32, &offsets), Owner::IMMORTAL).map(RecordType)
    }

    /// Runs `work` with access to the heap. Other threads' collections wait for it to allocate, to call
    /// [`Scope::safepoint`] or [`Scope::outside`], or to return; so it must not enter the same heap again.
    pub fn enter<R>(&self, work: impl for<'s> FnOnce(&mut Scope<'s>) -> R) -> R {
        let thread = Thread::new(self);
        let key = Entered(&thread.stack);
        self.stacks.lock().insert(key);
        let _withdraw = OnDrop(|| _ = self.stacks.lock().remove(&key));
        work(&mut Scope::new(&thread))
    }

    /// The spaces' sizes now.
    pub fn usage(&self) -> Usage {
        self.raw.usage()
    }
}

/// Where a record's words start.
#[inline(always)]
fn words_offset(references: usize) -> usize {
    (header::SIZE + references * SLOT + WORD - 1) & !(WORD - 1)
}

/// Holds an object from outside any scope. Make one with [`Object::global`] or [`Object::weak`], and read it with
/// [`Scope::load`].
#[derive(Debug)]
pub struct Global {
    heap: crate::Heap,
    root: Root,
}

impl Drop for Global {
    fn drop(&mut self) {
        // SAFETY: the root was made in this heap, for this value alone.
        unsafe { self.heap.free_root(self.root) };
    }
}

struct SafeHost<F> {
    stacks: Stacks,
    observer: F,
}

// SAFETY: all other references are in `Object`s, which cannot outlast a safepoint. Each stack is listed once.
unsafe impl<F: Fn(&Event) + Send + Sync> Host for SafeHost<F> {
    fn roots(&self, visitor: &mut dyn Visitor) {
        for &Entered(stack) in self.stacks.lock().iter() {
            // SAFETY: a stack is withdrawn before it is dropped, and the world is stopped, so its thread is not using it.
            unsafe { (*stack).with(|slots| slots.iter_mut().for_each(|slot| visitor.visit(slot))) };
        }
    }

    fn collected(&self, event: &Event) {
        // Unwinding would let threads run on with allocation buffers that the collection has voided.
        let observe = std::panic::AssertUnwindSafe(|| (self.observer)(event));
        std::panic::catch_unwind(observe).unwrap_or_else(|_| std::process::abort());
    }
}
