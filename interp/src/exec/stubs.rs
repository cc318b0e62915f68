//! Code that belongs to no method: the entries of methods that have no register code, and the way back to Rust.
//!
//! In a stub, the frame holds just the arguments.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use heap::Ref;

use super::operand::Stored;
use super::{Exit, Instruction, Next, Registers, Resume, call, counting, handler, link};
use crate::code::{Cell, Code, Ip};
use crate::dispatch::Key;
use crate::stack::{ENTRY_FRAME, Position};
use crate::{Body, Fault, HandleOp, Leaf, Method, MethodFlags, Thread, Thrown, tier};

macro_rules! stub {
    ($instruction:ty) => {{
        static STUB: [Cell; 1] = [Cell::head(handler::<$instruction>, [0; 4])];
        Ip::at(&STUB, 0)
    }};
}

pub(super) use stub;

/// Two places to return to. Each follows a call whose result goes to the entry frame.
static HALTS: [[Cell; 3]; 2] = [const {
    [Cell::data([0; 8]), Cell::data([0, 0, 0, 0, 0, 0, 0, ENTRY_FRAME as u16]), Cell::head(handler::<Halt>, [0; 4])]
}; 2];

/// Where a method that Rust has called returns to.
#[inline(always)]
pub fn halt() -> Ip {
    Ip::at(&HALTS[0], call::CELLS)
}

/// Where a method that compiled code has called returns to.
#[inline(always)]
pub fn halt_in_compiled() -> Ip {
    Ip::at(&HALTS[1], call::CELLS)
}

#[inline(always)]
pub fn is_halt(ip: Ip) -> bool {
    ip == halt() || ip == halt_in_compiled()
}

/// Where a frame is while compiled code runs in its place.
#[inline(always)]
pub fn marker() -> Ip {
    Ip::at(&HALTS[0], 0)
}

/// The entry that a method starts with. One that has a leaf keeps it.
pub fn first_entry(leaf: Option<Leaf>, body: Body) -> Ip {
    if leaf.is_some() { stub!(RunLeaf) } else { self::body(body) }
}

/// The entry of a body that has not been translated.
#[inline(always)]
pub fn body(body: Body) -> Ip {
    match body {
        Body::Bytecode => stub!(Translate),
        Body::Native => stub!(RunNative),
        Body::Handle(HandleOp::InvokeBasic) => stub!(InvokeBasic),
        Body::Handle(HandleOp::LinkToStatic) => stub!(LinkTo<false, false>),
        Body::Handle(HandleOp::LinkToSpecial) => stub!(LinkTo<true, false>),
        Body::Handle(HandleOp::LinkToVirtual | HandleOp::LinkToInterface) => stub!(LinkTo<true, true>),
    }
}

/// The way into a method's body, past any leaf.
#[inline(always)]
pub fn body_of(method: &Method) -> Ip {
    match method.code.get() {
        None => body(method.body()),
        Some(_) if method.is_compiled() => counting::compiled_entry(),
        Some(code) if code.is_counted() => counting::counted_entry(),
        Some(code) => code.start(),
    }
}

struct Halt;

impl Instruction for Halt {
    #[inline(always)]
    unsafe fn run<N: Next>(_: Registers) -> Exit {
        Exit::Returned
    }
}

struct RunLeaf;

impl Instruction for RunLeaf {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let method = r.fp.method();
        match method.leaf.unwrap_unchecked()(r.thread(), r.fp.slot(0)) {
            Some(result) => call::return_value(r, result),
            None => r.enter(Position { ip: body_of(method), fp: r.fp }),
        }
    }
}

struct Translate;

impl Instruction for Translate {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.slow(|thread, at| {
            translated(thread, at.fp.method())?;
            Ok(at.resume_at(body_of(at.fp.method())))
        })
    }
}

/// The register code of a bytecode method, which is made now if there is none.
pub unsafe fn translated<'m>(thread: &Thread, method: &'m Method) -> Result<&'m Code, Thrown> {
    if let Some(code) = method.code.get() {
        return Ok(code);
    }
    let bytecode = thread.host().code(method)?;
    let counted = thread.classes().compiler().is_some() && !method.flags().contains(MethodFlags::STEPPED);
    let code = Code::new(method, bytecode, counted, &mut thread.buffers.borrow_mut());
    let code = Box::new(code.map_err(|error| thread.raise(Fault::Malformed(method, error)))?);
    let mut is_first = false;
    let code = method.code.get_or_init(|| {
        is_first = true;
        code
    });
    if is_first {
        thread.host().translated(method);
        tier::begin(thread, method, code);
    }
    Ok(code)
}

struct RunNative;

impl Instruction for RunNative {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let (thread, method) = (r.thread(), r.fp.method());
        if method.flags().contains(MethodFlags::SYNCHRONIZED) {
            return r.slow(run_synchronized_native);
        }
        thread.top.set(r.position());
        match thread.host().call_native(method, r.fp.slot(0)) {
            Ok(result) => call::return_value(r, result),
            Err(thrown) => threw(thread, thrown),
        }
    }
}

/// Out of line, since a handler that lends out a local cannot end in a jump.
#[cold]
#[inline(never)]
pub(super) unsafe fn threw(thread: &Thread, thrown: Thrown) -> Exit {
    super::go_on(thread, Err(thrown))
}

unsafe fn run_synchronized_native(thread: &Thread, at: Position) -> Result<Resume, Thrown> {
    let (method, arguments) = (at.fp.method(), at.fp.slot(0));
    let object = || if method.is_static() { method.class().mirror().get() } else { arguments.read().reference() };
    thread.lock(object());
    let result = thread.host().call_native(method, arguments);
    if !thread.holds(object()) {
        thread.exception().set(Ref::NULL);
    }
    thread.unlock(object())?;
    Ok(call::returned(at.fp, result?))
}

/// The method that a `MemberName` stands for.
#[inline(always)]
unsafe fn target<'m>(r: Registers, member: Ref) -> Option<&'m Method> {
    if member.is_null() {
        return None;
    }
    let field = r.objects.field(member, r.thread().classes().handle_layout()?.target as usize);
    AtomicPtr::<Method>::from_ptr(field.cast()).load(Ordering::Acquire).as_ref()
}

/// Hands the frame over to `method`.
#[inline(always)]
unsafe fn become_(r: Registers, method: &Method) -> Exit {
    r.fp.set_method(method);
    r.enter(Position { ip: method.entry(), fp: r.fp })
}

struct InvokeBasic;

impl Instruction for InvokeBasic {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let follow = |object: Ref, offset: u32| match object.is_null() {
            true => Ref::NULL,
            false => Ref::load(r.objects.field(object, offset as usize), Ordering::Acquire),
        };
        let Some(layout) = r.thread().classes().handle_layout() else { return r.null_pointer() };
        match target(r, follow(follow(r.fp.slot(0).read().reference(), layout.form), layout.vmentry)) {
            Some(method) => become_(r, method),
            None => r.null_pointer(),
        }
    }
}

struct LinkTo<const RECEIVER: bool, const SELECT: bool>;

impl<const RECEIVER: bool, const SELECT: bool> Instruction for LinkTo<RECEIVER, SELECT> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let member = r.fp.slot(r.fp.method().argument_slots() - 1).read().reference();
        let receiver = r.fp.slot(0).read().reference();
        let Some(method) = target(r, member).filter(|_| !RECEIVER || !receiver.is_null()) else {
            return r.null_pointer();
        };
        if !SELECT {
            return become_(r, method);
        }
        let selector = method.known_selector();
        let class = r.objects.class_of(r.thread(), receiver);
        match class.dispatch.get(selector).filter(|_| selector != Key::NONE) {
            Some(selected) => become_(r, call::method_at(selected)),
            None => {
                r.thread().accumulator.set(crate::Slot::from_bits(ptr::from_ref(method).expose_provenance() as u64));
                r.slow(select_target)
            }
        }
    }
}

/// The resolved method is in the thread's accumulator.
unsafe fn select_target(thread: &Thread, at: Position) -> Result<Resume, Thrown> {
    let method = &*ptr::with_exposed_provenance::<Method>(thread.accumulator.get().bits() as usize);
    link::select(thread, thread.class_of(at.fp.slot(0).read().reference()), method, method.class())?;
    Ok(at.resume())
}
