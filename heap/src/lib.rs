//! A precise, moving, generational garbage collector for any language.
//!
//! It knows [`Shape`]s, not types, and leaves stacks, locks and finalisers to its [`Host`]. Most users want the
//! [`safe`] module:
//!
//! ```
//! use cortado_heap::safe::{Heap, Local};
//! use cortado_heap::{Config, OutOfMemory};
//!
//! let heap = Heap::new(Config::with_max_size(16 << 20))?;
//! let cell = heap.define_record(1, 1)?; // one reference, and one word of data
//!
//! let sum = heap.enter(|scope| {
//!     let mut list = Local::NULL;
//!     for number in 1..=100 {
//!         list = scope.record(cell, &[list], &[number])?;
//!     }
//!     scope.collect(); // the cells move, and `list` follows
//!     let cells = std::iter::successors(scope.get(list), |cell| cell.get(0));
//!     Ok::<u64, OutOfMemory>(cells.map(|cell| cell.word(0)).sum())
//! })?;
//! assert_eq!(sum, 5050);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # The raw API
//!
//! A virtual machine lays out its own objects, and holds bare [`Ref`]s. Each of its threads has a [`Mutator`]. Across
//! anything that may collect, a reference must be in a [`Root`] or in a slot that the [`Host`] visits.
//!
//! ```
//! use cortado_heap::{Cause, Config, Heap, Owner, Shape, Space};
//!
//! let heap = Heap::new(Config::default(), Box::new(()))?; // `()` is a host with no stacks
//! let pair = heap.define_shape(Shape::object(16, &[8, 12]), Owner::IMMORTAL)?;
//! let mutator = heap.attach();
//!
//! // SAFETY: no reference is kept across a collection but in the root, and pairs have a reference at 8.
//! unsafe {
//!     let first = heap.new_root(Owner::IMMORTAL, mutator.alloc(pair)?);
//!     let second = mutator.alloc(pair)?;
//!     mutator.store_ref(first.get(), 8, second);
//!     mutator.collect_minor(Cause::Explicit);
//!     assert_eq!(heap.space_of(heap.load_ref(first.get(), 8)), Space::Survivor);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(not(all(target_os = "linux", target_pointer_width = "64", target_endian = "little")))]
compile_error!("cortado-heap needs 64-bit little-endian Linux");

mod alloc;
mod arch;
pub mod bulk;
mod cards;
mod collect;
mod commit;
mod config;
mod event;
mod handshake;
mod heap;
mod host;
mod mutator;
mod object;
pub mod os;
pub mod policy;
mod roots;
pub mod safe;
mod safepoint_times;
mod shape;
mod space;
#[cfg(feature = "proptest")]
pub mod testing;

pub use alloc::OutOfMemory;
pub use collect::verify::Corruption;
pub use config::{Config, ConfigError, Layout};
pub use event::{Cause, Collection, Event, Promoted, Reason, ShapePromotion, Space, SpaceUsage, Usage};
pub use heap::Heap;
pub use host::{Host, Visitor};
pub use mutator::Mutator;
pub use object::{Ref, header};
pub use roots::{Owner, Root};
pub use safepoint_times::{SafepointTimes, SafepointTotals};
pub use shape::{Shape, ShapeError, ShapeId, Strength};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
