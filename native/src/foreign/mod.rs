//! Calls to and from plain C functions, for a class library that works out the calling convention itself.
//!
//! OpenJDK's linker takes structures apart in Java, and tells the VM where each primitive piece belongs.

mod downcall;
mod raw;
mod upcall;

use constpool::Kind;

pub use self::downcall::Downcall;
pub use self::raw::{ArgumentRegisters, RegisterUpcall, ResultRegisters, call_with_registers};
pub use self::upcall::Upcall;
use crate::Signature;
use crate::sys::{Place, ResultPlace};

/// Where a value is when a C function is entered, or when it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// A general register, by its number in machine code.
    Integer(u8),
    /// A vector register, by its number.
    Vector(u8),
    /// The word at this byte offset among the arguments on the stack.
    Stack(u32),
    /// Not passed on: the address of the function to call.
    Target,
    /// Not passed on: the address of a buffer for a result that fills several registers, each at its full width.
    Results,
    /// Not passed on: the address of an `int` that is to get `errno`.
    Errno,
}

/// A call as Java sees it, with the location of each value.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    /// The parameters, in the order of their slots.
    ///
    /// A `Reference` stands for an address within an object, and fills three slots: the object, which may be null, and
    /// a `long` offset from it.
    pub parameters: &'a [(Kind, Location)],
    /// The registers of the result. If there are several, one parameter is [`Location::Results`].
    pub results: &'a [Location],
    /// What the Java side returns: `Void`, unless the result is in one register.
    pub result: Kind,
}

/// Why a [`Downcall`] or an [`Upcall`] could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ForeignError {
    /// The calling convention has no such place, or no such value can be there.
    #[error("a foreign call cannot use {0:?}")]
    Misplaced(Location),
    /// No parameter is for this location, which the call needs.
    #[error("a foreign call needs {0:?}")]
    Missing(Location),
    /// The parameters fill too many slots.
    #[error(transparent)]
    TooLong(#[from] crate::TooManyParameters),
    /// The system refused memory for code.
    #[error("cannot map code for an upcall: {0}")]
    System(#[from] std::io::Error),
}

/// One parameter's way between its slot and its place.
#[derive(Clone, Copy, Debug)]
struct Move {
    slot: u8,
    kind: Kind,
    place: Place,
}

/// How a result travels.
#[derive(Debug)]
enum Outcome {
    Direct(Kind, ResultPlace),
    /// Each register, with its offset in the buffer.
    Buffered([(ResultPlace, usize); 2]),
}

impl Layout<'_> {
    fn has(&self, location: Location) -> bool {
        self.parameters.iter().any(|parameter| parameter.1 == location)
    }

    fn require(&self, location: Location) -> Result<(), ForeignError> {
        self.has(location).then_some(()).ok_or(ForeignError::Missing(location))
    }

    fn moves(&self) -> Result<Box<[Move]>, ForeignError> {
        let mut next = 0;
        let moves = self.parameters.iter().map(|&(kind, location)| {
            let slot = next as u8;
            next += if kind == Kind::Reference { 3 } else { kind.slots() };
            if next > Signature::MAX_SLOTS {
                return Err(crate::TooManyParameters.into());
            }
            let place = Place::of(location).filter(|_| kind != Kind::Void);
            Ok(Move { slot, kind, place: place.ok_or(ForeignError::Misplaced(location))? })
        });
        moves.collect()
    }

    fn outcome(&self) -> Result<Outcome, ForeignError> {
        let place = |location| ResultPlace::of(location).ok_or(ForeignError::Misplaced(location));
        match *self.results {
            [] => Ok(Outcome::Direct(Kind::Void, ResultPlace::INTEGER)),
            [only] => Ok(Outcome::Direct(self.result, place(only)?)),
            [first, second] => {
                self.require(Location::Results)?;
                let (first, second) = (place(first)?, place(second)?);
                Ok(Outcome::Buffered([(first, 0), (second, first.width())]))
            }
            [_, _, extra, ..] => Err(ForeignError::Misplaced(extra)),
        }
    }
}
