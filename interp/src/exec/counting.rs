//! The instructions that count heat, take notes for a profile, and pass control to machine code.

use std::sync::atomic::Ordering::Acquire;

use super::control::TARGET;
use super::stubs::{self, stub};
use super::{Exit, Handler, Instruction, Next, Registers, call, handler};
use crate::code::{Cell, Code, Ip};
use crate::compiler::abi::{self, Ending, Outcome};
use crate::profile::Watch;
use crate::stack::Position;
use crate::{Thrown, tier};

/// The entry of a method whose calls are counted.
pub fn counted_entry() -> Ip {
    stub!(CountCall)
}

/// The entry of a method that has machine code.
pub fn compiled_entry() -> Ip {
    stub!(EnterMethod)
}

/// The handler of a loop's back edge.
#[inline(never)]
pub fn back_edge(is_compiled: bool) -> Handler {
    if is_compiled { handler::<EnterLoop> } else { handler::<CountTurn> }
}

/// The loop's own instruction, if the frame is at its counter. No handler covers a counter, so nothing may throw there.
pub unsafe fn past_counter(at: Position) -> Position {
    let is_counter = [false, true].into_iter().any(|it| std::ptr::fn_addr_eq(at.ip.handler(), back_edge(it)));
    if is_counter { Position { ip: at.ip.offset(at.ip.read(TARGET)), ..at } } else { at }
}

/// The handler of every instruction that is being watched.
pub static WATCHED: Handler = handler::<Watched>;

#[inline(always)]
unsafe fn code<'a>(at: Position) -> &'a Code {
    at.fp.method().code.get().unwrap_unchecked()
}

#[inline(always)]
unsafe fn watch<'a>(at: Position) -> &'a Watch {
    let code = code(at);
    code.index_of(at.ip).and_then(|cell| code.watch(cell)).unwrap_unchecked()
}

struct CountCall;

impl Instruction for CountCall {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        if !r.fp.method().heat.count(false) {
            return r.enter(Position { ip: code(r.position()).start(), fp: r.fp });
        }
        r.slow(|thread, at| {
            let method = at.fp.method();
            tier::advance(thread, method, None);
            Ok(at.resume_at(if method.is_compiled() { compiled_entry() } else { code(at).start() }))
        })
    }
}

/// `source, target`: where the backward branch at `source` goes, as long as the method is counted.
struct CountTurn;

impl Instruction for CountTurn {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        if !r.fp.method().heat.count(true) {
            return r.enter(Position { ip: r.ip.offset(r.ip.read(TARGET)), fp: r.fp });
        }
        r.slow(|thread, at| {
            tier::advance(thread, at.fp.method(), code(at).index_of(at.ip));
            let (source, target) = (at.ip.read::<i32>(0), at.ip.read::<i32>(TARGET));
            if !code(at).is_counted() {
                at.ip.offset(source).set_u32(TARGET, (target - source) as u32);
            }
            Ok(at.resume_at(at.ip.offset(target)))
        })
    }
}

struct Watched;

impl Instruction for Watched {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let watch = watch(r.position());
        watch.note(r.thread(), r.fp);
        r.call(std::mem::transmute::<*mut (), Handler>(watch.target.load(Acquire)))
    }
}

/// Makes the frame a marker, and runs `code` in its place.
#[inline(always)]
unsafe fn run_compiled(r: Registers, code: usize) -> Exit {
    r.thread().top.set(Position { ip: stubs::marker(), fp: r.fp });
    match abi::enter(r.fp.method(), r.fp.slot(0), r.thread(), code) {
        Outcome(result, Ending::Returned) => call::return_value(r, result),
        Outcome(_, Ending::Abandoned) => Exit::Resume,
        Outcome(_, Ending::Threw) => stubs::threw(r.thread(), Thrown),
    }
}

struct EnterMethod;

impl Instruction for EnterMethod {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let method = r.fp.method();
        if !r.thread().has_room_for_compiled(r.fp) {
            // The interpreter overflows in its own time.
            return r.enter(Position { ip: code(r.position()).start(), fp: r.fp });
        }
        if let Some(rest @ 1..) = method.argument_slots().checked_sub(abi::REGISTER_SLOTS) {
            r.fp.slot(abi::REGISTER_SLOTS).copy_to(r.fp.slot(abi::OUTGOING + abi::REGISTER_SLOTS), rest);
        }
        run_compiled(r, method.body_code.load(Acquire))
    }
}

/// As [`CountTurn`], for a loop that has machine code.
struct EnterLoop;

impl Instruction for EnterLoop {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        match watch(r.position()).target.load(Acquire).addr() {
            code @ 1.. if r.thread().has_room_for_compiled(r.fp) => run_compiled(r, code),
            _ => r.enter(Position { ip: r.ip.offset(r.ip.read(TARGET)), fp: r.fp }),
        }
    }
}
