//! From C to Java.

use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use constpool::Kind;
use smallvec::SmallVec;

use super::{ForeignError, Layout, Location, Move, Outcome};
use crate::sys::{DefaultFloatMode, Incoming, Place, Thunk};
use crate::{Function, value};

/// A C function that runs a closure, on whichever thread calls it, until this is dropped.
///
/// No page is ever writable and executable at once.
///
/// ```
/// use cortado_native::{Kind, Layout, Location, Upcall};
///
/// let parameters = &[(Kind::Double, Location::Vector(0))];
/// let layout = Layout { parameters, results: &[Location::Vector(0)], result: Kind::Double };
/// let upcall = Upcall::new(layout, |slots| (f64::from_bits(slots[0]) / 2.0).to_bits())?;
/// // SAFETY: that is the layout of this type.
/// let halve: extern "C" fn(f64) -> f64 = unsafe { std::mem::transmute(upcall.function()) };
/// assert_eq!(halve(5.0), 2.5);
/// # Ok::<(), cortado_native::ForeignError>(())
/// ```
pub struct Upcall {
    thunk: Thunk,
    _callee: Arc<Callee>,
}

type Body = dyn Fn(&[u64]) -> u64 + Send + Sync;

struct Callee {
    moves: Box<[Move]>,
    outcome: Outcome,
    body: Box<Body>,
}

impl Upcall {
    /// Makes a function with this layout. `body` gets the arguments as slots, and gives the result as one.
    pub fn new(layout: Layout<'_>, body: impl Fn(&[u64]) -> u64 + Send + Sync + 'static) -> Result<Self, ForeignError> {
        let moves = layout.moves()?;
        let is_received = |step: &Move| step.kind != Kind::Reference && step.place.is_passed();
        for (step, &(_, location)) in moves.iter().zip(layout.parameters) {
            if !is_received(step) && (step.kind, location) != (Kind::Long, Location::Results) {
                return Err(ForeignError::Misplaced(location));
            }
        }
        let callee = Arc::new(Callee { moves, outcome: layout.outcome()?, body: Box::new(body) });
        Ok(Self { thunk: Thunk::new(receive, Arc::as_ptr(&callee).cast())?, _callee: callee })
    }

    /// The function, for C to call.
    pub fn function(&self) -> Function {
        self.thunk.function()
    }
}

impl fmt::Debug for Upcall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Upcall").field(&self.function()).finish()
    }
}

unsafe extern "C" fn receive(callee: *const c_void, incoming: &mut Incoming) {
    // SAFETY: C calls the function only while its `Upcall` exists. The body may drop that, hence a count of our own.
    let callee = Arc::clone(&ManuallyDrop::new(unsafe { Arc::from_raw(callee.cast::<Callee>()) }));
    let _float_mode = DefaultFloatMode::enter();
    let mut buffer = [0u64; 4];
    let buffer = buffer.as_mut_ptr();
    let mut slots = SmallVec::<[u64; 16]>::new();
    for step in &callee.moves {
        let word = match step.place {
            Place::RESULTS => buffer.expose_provenance() as u64,
            // SAFETY: C passed the arguments that the layout has.
            place => value::narrow(step.kind, unsafe { incoming.get(place) }),
        };
        slots.extend(std::iter::repeat_n(word, step.kind.slots()));
    }
    let result = (callee.body)(&slots);
    match callee.outcome {
        Outcome::Direct(Kind::Void, _) => {}
        Outcome::Direct(_, place) => incoming.returned.set(place, result),
        Outcome::Buffered(parts) => {
            for (place, offset) in parts {
                // SAFETY: the buffer has room for two registers of any width.
                incoming.returned.set(place, unsafe { buffer.byte_add(offset).read() });
            }
        }
    }
}
