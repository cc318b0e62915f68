//! From Java to C.

use std::ptr;

use constpool::Kind;

use super::{ForeignError, Layout, Location, Move, Outcome};
use crate::sys::{Outgoing, Place};
use crate::{Object, value};

/// A way to call C functions of one type. It generates no code.
///
/// ```
/// use cortado_native::{Downcall, Kind, Layout, Location};
///
/// extern "C" fn halve(value: f64) -> f64 { value / 2.0 }
/// let parameters = &[(Kind::Long, Location::Target), (Kind::Double, Location::Vector(0))];
/// let downcall = Downcall::new(Layout { parameters, results: &[Location::Vector(0)], result: Kind::Double })?;
/// let slots = [halve as *const () as u64, 0, 5f64.to_bits(), 0];
/// // SAFETY: the slots suit the layout, and the layout suits the function.
/// let result = unsafe { downcall.call(slots.as_ptr(), |_| unreachable!("no objects"), || (), || ()) };
/// assert_eq!(f64::from_bits(result), 2.5);
/// # Ok::<(), cortado_native::ForeignError>(())
/// ```
#[derive(Debug)]
pub struct Downcall {
    moves: Box<[Move]>,
    stack_words: u16,
    outcome: Outcome,
    captures_errno: bool,
}

impl Downcall {
    /// Prepares calls with this layout, in which one parameter is [`Location::Target`].
    pub fn new(layout: Layout<'_>) -> Result<Self, ForeignError> {
        layout.require(Location::Target)?;
        let moves = layout.moves()?;
        let stack_words = moves.iter().map(|step| step.place.stack_words()).max().unwrap_or(0);
        Ok(Self { moves, stack_words, outcome: layout.outcome()?, captures_errno: layout.has(Location::Errno) })
    }

    /// Makes a call, and gives its result as a slot. `locate` finds an object that is not null. `leave` runs once the
    /// arguments have been read, and `enter` once the results and `errno` have been saved.
    ///
    /// # Safety
    /// `arguments` has the layout's slots, the target takes them, and the addresses for results and `errno` are
    /// writable. If any parameter is a `Reference`, its object stays in place until `enter`.
    #[inline]
    pub unsafe fn call(
        &self,
        arguments: *const u64,
        locate: impl Fn(Object) -> *mut u8,
        leave: impl FnOnce(),
        enter: impl FnOnce(),
    ) -> u64 {
        let mut outgoing = Outgoing::new();
        // SAFETY: the caller vouches for the slots and for what they point to. `new` saw a parameter for each place
        // that is read back.
        unsafe {
            for step in &self.moves {
                let slot = arguments.add(step.slot.into());
                let word = match (step.kind, Object(*slot as u32)) {
                    (Kind::Reference, Object::NULL) => *slot.add(1),
                    (Kind::Reference, base) => (locate(base).expose_provenance() as u64).wrapping_add(*slot.add(1)),
                    _ => *slot,
                };
                outgoing.set(step.place, word);
            }
            let address = |place| ptr::with_exposed_provenance_mut::<u8>(outgoing.get(place) as usize);
            leave();
            let returned = outgoing.call(address(Place::TARGET).cast(), self.stack_words);
            if self.captures_errno {
                address(Place::ERRNO).cast::<i32>().write_unaligned(*libc::__errno_location());
            }
            let result = match self.outcome {
                Outcome::Direct(kind, place) => value::narrow(kind, returned.get(place)),
                Outcome::Buffered(parts) => {
                    for (place, offset) in parts {
                        address(Place::RESULTS).add(offset).cast::<u64>().write_unaligned(returned.get(place));
                    }
                    0
                }
            };
            enter();
            result
        }
    }
}
