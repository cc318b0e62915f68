//! The instructions, and how control passes between them.
//!
//! Each instruction is a type that implements [`Instruction`], generic over where its operands are. Its handler ends
//! by calling the next one with the [`Registers`] as arguments, which an optimising compiler turns into a jump.
//! Anything rare goes to a [`SlowPath`], which returns to the loop in [`run`]. Without optimisation every instruction
//! returns to that loop.
//!
//! # Safety
//! All of this module is unsafe for the same three reasons, so its functions do not repeat them:
//! - `encode` and `link` give each instruction the operands that its type reads, and slots inside the frame;
//! - the [`Host`](crate::Host) vouches that the bytecode is type-safe, and for each offset and callee;
//! - only slow paths and native calls collect, and they first record the frame's position, so references in live slots stay current.
#![allow(unsafe_op_in_unsafe_fn)]

/// An array with one element for each type or constant that `$name` can stand for in `$element`.
macro_rules! table {
    (const $name:ident: $ty:ty = [$($value:expr),*] => $element:expr) => { [$({ const $name: $ty = $value; $element }),*] };
    ($name:ident = [$($ty:ty),*] => $element:expr) => { [$({ type $name = $ty; $element }),*] };
}

pub mod arithmetic;
pub mod array;
pub mod call;
#[cfg(census)]
mod census;
pub mod control;
pub mod counting;
pub mod field;
pub mod fusion;
pub mod inline;
pub mod intrinsics;
pub mod link;
pub mod object;
mod operand;
#[allow(unused_imports)]
mod sequences;
pub mod step;
pub mod stubs;
mod unwind;

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;

use heap::Ref;
pub use operand::Form;
use operand::{Stored, Value};
pub use unwind::leave_if_suspended;

use crate::code::Ip;
use crate::memory::Objects;
use crate::stack::{Fp, Position};
use crate::{Fault, Slot, Thread, Thrown};

const TAIL_CALLS: bool = cfg!(all(tail_calls, not(census)));

/// Marks the branch that calls it as the unlikely one.
#[cold]
#[inline(always)]
fn rarely() {}

/// Runs one instruction, and those after it.
pub type Handler =
    unsafe fn(Ip, Fp, *const Thread, Objects, MaybeUninit<u64>, MaybeUninit<f64>, MaybeUninit<f32>) -> Exit;

/// Why control has come back to the loop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// To go on from the thread's `top` and `accumulator`.
    Resume,
    /// The called method has returned to its entry frame.
    Returned,
    /// An exception has reached the entry frame.
    Threw,
}

/// The state that stays in the processor's registers.
///
/// A result is written to its slot, and also to the accumulator for its type, where the next instruction can have it
/// without waiting for memory. An untaken branch keeps the accumulators, and anything else forgets them.
#[derive(Clone, Copy)]
pub struct Registers {
    ip: Ip,
    fp: Fp,
    thread: *const Thread,
    objects: Objects,
    integer: MaybeUninit<u64>,
    double: MaybeUninit<f64>,
    float: MaybeUninit<f32>,
}

/// An operation with a fixed layout of operands.
pub trait Instruction {
    /// Does the work, and ends in `N` if control goes on to the following instruction.
    unsafe fn run<N: Next>(r: Registers) -> Exit;
}

/// How to reach the following instruction.
pub trait Next {
    unsafe fn go(r: Registers) -> Exit;
}

/// Through its handler's address.
pub struct Dispatch;

impl Next for Dispatch {
    #[inline(always)]
    unsafe fn go(r: Registers) -> Exit {
        if TAIL_CALLS {
            r.call(r.ip.handler())
        } else {
            r.thread().top.set(r.position());
            r.thread().accumulator.set(Slot::from_bits(r.integer.assume_init()));
            Exit::Resume
        }
    }
}

/// The [`Handler`] of an instruction.
#[inline(never)]
pub unsafe fn handler<I: Instruction>(
    ip: Ip,
    fp: Fp,
    thread: *const Thread,
    objects: Objects,
    integer: MaybeUninit<u64>,
    double: MaybeUninit<f64>,
    float: MaybeUninit<f32>,
) -> Exit {
    let r = Registers { ip, fp, thread, objects, integer, double, float };
    #[cfg(census)]
    return census::run::<I>(r);
    #[cfg(not(census))]
    I::run::<Dispatch>(r)
}

impl Registers {
    #[inline(always)]
    unsafe fn thread<'t>(self) -> &'t Thread {
        &*self.thread
    }

    #[inline(always)]
    fn position(self) -> Position {
        Position { ip: self.ip, fp: self.fp }
    }

    #[inline(always)]
    unsafe fn call(self, handler: Handler) -> Exit {
        handler(self.ip, self.fp, self.thread, self.objects, self.integer, self.double, self.float)
    }

    /// Frees the accumulators' registers for other work. The loop copies one of them, so there it stays defined.
    #[inline(always)]
    fn forget(self) -> Registers {
        let integer = if TAIL_CALLS { MaybeUninit::uninit() } else { MaybeUninit::new(0) };
        Registers { integer, double: MaybeUninit::uninit(), float: MaybeUninit::uninit(), ..self }
    }

    /// Ends an instruction of `cells` cells that has no result.
    #[inline(always)]
    unsafe fn next<N: Next>(self, cells: usize) -> Exit {
        N::go(Registers { ip: self.ip.after(cells), ..self.forget() })
    }

    /// Ends an instruction of `cells` cells whose operand `unit` names the slot for `value`.
    #[inline(always)]
    unsafe fn finish_into<N: Next>(self, unit: usize, value: impl Value, cells: usize) -> Exit {
        self.position().set(unit, value.to_slot());
        let r = Registers { ip: self.ip.after(cells), ..self.forget() };
        N::go(if TAIL_CALLS { value.accumulate(r) } else { value.to_slot().accumulate(r) })
    }

    /// The same, with the slot in operand 0.
    #[inline(always)]
    unsafe fn finish<N: Next>(self, value: impl Value, cells: usize) -> Exit {
        self.finish_into::<N>(0, value, cells)
    }

    /// Ends an instruction of `cells` cells with a store to `address`, which is in `object`.
    #[inline(always)]
    unsafe fn store<N: Next, T: Stored>(
        self,
        (object, address): (Ref, *mut u8),
        value: T::Value,
        order: Ordering,
        cells: usize,
    ) -> Exit {
        T::store(address, value, order);
        if T::IS_REFERENCE && self.thread().mutator().must_remember(object, value.to_slot().reference()) {
            return Registers { ip: self.ip.after(cells), ..self }.defer_with::<Remember>(address);
        }
        self.next::<N>(cells)
    }

    /// Goes on at another instruction or frame.
    #[inline(always)]
    unsafe fn enter(self, to: Position) -> Exit {
        Dispatch::go(Registers { ip: to.ip, fp: to.fp, ..self.forget() })
    }

    /// Takes a branch. Every loop has one, so this is where a thread stops for a collection.
    #[inline(always)]
    unsafe fn jump(self, bytes: i32) -> Exit {
        let r = Registers { ip: self.ip.offset(bytes), ..self };
        if r.thread().mutator().poll_requested() { r.slow(poll) } else { r.enter(r.position()) }
    }

    /// Lets another instruction, with the same layout, do the work.
    #[inline(always)]
    unsafe fn defer<I: Instruction>(self) -> Exit {
        rarely();
        self.forget().call(handler::<I>)
    }

    /// The same, with an address in the accumulator.
    #[inline(always)]
    unsafe fn defer_with<I: Instruction>(self, address: *mut u8) -> Exit {
        rarely();
        (address.expose_provenance() as i64).accumulate(self.forget()).call(handler::<I>)
    }

    #[inline(always)]
    unsafe fn deferred_address(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(i64::accumulated(self) as usize)
    }

    #[inline(always)]
    unsafe fn slow(self, path: SlowPath) -> Exit {
        leave(self.ip, self.fp, self.thread(), path)
    }

    #[inline(always)]
    unsafe fn null_pointer(self) -> Exit {
        self.slow(null_pointer)
    }
}

/// The barrier's rare part, kept out of the handlers that store so that they need no frame. The stored slot's address
/// is in the accumulator, and the instruction has ended.
struct Remember;

impl Instruction for Remember {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        Ref::remember(r.thread(), r.deferred_address());
        r.next::<N>(0)
    }
}

impl Position {
    /// The slot that operand `unit` names.
    #[inline(always)]
    unsafe fn get(self, unit: usize) -> Slot {
        self.fp.slot(self.ip.read::<u16>(unit).into()).read()
    }

    #[inline(always)]
    unsafe fn set(self, unit: usize, value: Slot) {
        self.fp.slot(self.ip.read::<u16>(unit).into()).write(value);
    }

    fn resume(self) -> Resume {
        Resume { at: self, accumulator: Slot::ZERO }
    }

    fn resume_at(self, ip: Ip) -> Resume {
        Position { ip, ..self }.resume()
    }

    /// Ends an instruction of `cells` cells that has no result.
    fn next(self, cells: usize) -> Resume {
        self.resume_at(self.ip.after(cells))
    }

    /// Ends an instruction of `cells` cells whose operand 0 names the slot for `value`.
    unsafe fn finish(self, value: Slot, cells: usize) -> Resume {
        self.set(0, value);
        Resume { accumulator: value, ..self.next(cells) }
    }
}

/// Where to go on after a slow path.
pub struct Resume {
    at: Position,
    accumulator: Slot,
}

/// Work that may collect, throw or run Java. It finds its operands in their slots.
type SlowPath = unsafe fn(&Thread, Position) -> Result<Resume, Thrown>;

#[cold]
#[inline(never)]
unsafe fn leave(ip: Ip, fp: Fp, thread: &Thread, path: SlowPath) -> Exit {
    let at = Position { ip, fp };
    thread.top.set(at);
    go_on(thread, path(thread, at))
}

/// Tells the loop where to resume, which after an exception is at its handler.
#[inline]
unsafe fn go_on(thread: &Thread, outcome: Result<Resume, Thrown>) -> Exit {
    let Some(resume) = outcome.ok().or_else(|| unwind::unwind(thread)) else { return Exit::Threw };
    thread.top.set(resume.at);
    thread.accumulator.set(resume.accumulator);
    Exit::Resume
}

unsafe fn poll(thread: &Thread, at: Position) -> Result<Resume, Thrown> {
    let at = counting::past_counter(at);
    thread.top.set(at);
    thread.mutator().safepoint();
    if thread.mutator().take_poll_request() {
        thread.host().attend()?;
    }
    Ok(at.resume())
}

unsafe fn null_pointer(thread: &Thread, _: Position) -> Result<Resume, Thrown> {
    Err(thread.raise(Fault::NullPointer))
}

/// Runs from the thread's top, or from the handler of its pending exception.
pub(crate) unsafe fn run_from_top(thread: &Thread, unwinds: bool) -> Result<(), Thrown> {
    if unwinds && go_on(thread, Err(Thrown)) == Exit::Threw {
        return Err(Thrown);
    }
    run(thread, thread.top.get())
}

/// Polls in a frame that holds only its arguments, and then runs it.
#[cold]
pub(crate) unsafe fn run_after_poll(thread: &Thread, at: Position) -> Result<(), Thrown> {
    thread.top.set(at);
    poll(thread, at)?;
    run(thread, at)
}

/// Runs from `at` until control is back at the nearest entry frame.
pub(crate) unsafe fn run(thread: &Thread, mut at: Position) -> Result<(), Thrown> {
    let objects = Objects::of(thread);
    let (integer, double, float) = (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
    loop {
        let r = Registers { ip: at.ip, fp: at.fp, thread, objects, integer, double, float };
        match thread.accumulator.get().accumulate(r).call(at.ip.handler()) {
            Exit::Resume => at = thread.top.get(),
            Exit::Returned => return Ok(()),
            Exit::Threw => return Err(Thrown),
        }
    }
}
