//! Calls that pass every argument register and return every result register, whatever the function's signature.

use std::ffi::c_void;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::{ForeignError, Location};
use crate::Function;
use crate::sys::{DefaultFloatMode, Incoming, Outgoing, Place, ResultPlace, Thunk};

const INTEGER_ARGUMENT_REGISTERS: [u8; 6] = [7, 6, 2, 1, 8, 9];
const RESULT_REGISTERS: [ResultPlace; 4] = [ResultPlace::Rax, ResultPlace::Rdx, ResultPlace::Xmm0, ResultPlace::Xmm1];

/// The argument registers: `rdi`, `rsi`, `rdx`, `rcx`, `r8`, `r9`, then the low words of `xmm0` to `xmm7`.
pub type ArgumentRegisters = [u64; 14];

/// The result registers: `rax`, `rdx`, then the low words of `xmm0` and `xmm1`.
pub type ResultRegisters = [u64; 4];

fn iter_argument_places() -> impl Iterator<Item = Place> {
    let integers = INTEGER_ARGUMENT_REGISTERS.into_iter().map(Location::Integer);
    integers.chain((0..8).map(Location::Vector)).filter_map(Place::of)
}

/// Calls `function` with these `registers` and `stack_words`.
///
/// # Errors
/// If there are more `stack_words` than a signature can have slots.
///
/// # Safety
/// The registers and stack words that `function` reads hold valid arguments for it.
pub unsafe fn call_with_registers(
    function: Function,
    registers: &ArgumentRegisters,
    stack_words: &[u64],
) -> Result<ResultRegisters, ForeignError> {
    let mut outgoing = Outgoing::new();
    iter_argument_places().zip(registers).for_each(|(place, &word)| outgoing.set(place, word));
    for (offset, &word) in (0..).step_by(size_of::<u64>()).zip(stack_words) {
        outgoing.set(Place::of(Location::Stack(offset)).ok_or(crate::TooManyParameters)?, word);
    }
    // SAFETY: the arguments have been set, and the caller guarantees that they are valid.
    let returned = unsafe { outgoing.call(function.address(), stack_words.len() as u16) };
    Ok(RESULT_REGISTERS.map(|place| returned.get(place)))
}

type Body = Box<dyn Fn(&ArgumentRegisters, *const u64) -> ResultRegisters + Send + Sync>;

/// A C function of any signature that runs a closure, until this is dropped.
pub struct RegisterUpcall {
    thunk: Thunk,
    _body: Arc<Body>,
}

impl RegisterUpcall {
    /// Creates the function. `body` receives the argument registers and the address of the first stack argument.
    ///
    /// # Errors
    /// If the system refuses memory for the function's code.
    pub fn new(
        body: impl Fn(&ArgumentRegisters, *const u64) -> ResultRegisters + Send + Sync + 'static,
    ) -> Result<Self, ForeignError> {
        let body: Arc<Body> = Arc::new(Box::new(body));
        Ok(Self { thunk: Thunk::new(receive_call, Arc::as_ptr(&body).cast())?, _body: body })
    }

    /// The function, for C to call.
    pub fn function(&self) -> Function {
        self.thunk.function()
    }
}

impl fmt::Debug for RegisterUpcall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("RegisterUpcall").field(&self.function()).finish()
    }
}

/// # Safety
/// `body` is the `Arc<Body>` of a [`RegisterUpcall`] that exists when the call starts.
unsafe extern "C" fn receive_call(body: *const c_void, incoming: &mut Incoming) {
    // SAFETY: guaranteed by the caller. The clone keeps the body if the call drops its `RegisterUpcall`.
    let body = Arc::clone(&ManuallyDrop::new(unsafe { Arc::from_raw(body.cast::<Body>()) }));
    let _float_mode = DefaultFloatMode::enter();
    let mut registers = ArgumentRegisters::default();
    for (register, place) in registers.iter_mut().zip(iter_argument_places()) {
        // SAFETY: the thunk saves all argument registers.
        *register = unsafe { incoming.get(place) };
    }
    let results = body(&registers, incoming.stack);
    RESULT_REGISTERS.into_iter().zip(results).for_each(|(place, word)| incoming.returned.set(place, word));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_and_stack_words_round_trip() {
        let upcall = RegisterUpcall::new(|registers, stack| {
            // SAFETY: the call below passes three stack words.
            [registers[0], registers[5], registers[13], unsafe { stack.add(2).read() }]
        });
        let (upcall, registers) = (upcall.unwrap(), std::array::from_fn(|index| 100 + index as u64));
        // SAFETY: the function reads only what is passed.
        let call = |stack_words: &[u64]| unsafe { call_with_registers(upcall.function(), &registers, stack_words) };
        assert_eq!(call(&[1, 2, 3]).unwrap(), [100, 105, 113, 3]);
        assert!(matches!(call(&[0; 256]), Err(ForeignError::TooLong(_))));
    }
}
