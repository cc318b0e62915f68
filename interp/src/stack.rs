//! The layout of the Java stack.
//!
//! The stack grows upwards. A frame's pointer is at its first local, and the two slots below hold its method and the
//! address that it returns to. The call before that address says how far down the caller's frame is, so frames hold no
//! stack address. Each [`Thread::call`](crate::Thread::call) starts with an *entry frame*, which receives the result
//! and records where the thread was.

use constpool::Kind;
use heap::Ref;

use crate::code::{Code, Ip};
use crate::exec::{call, stubs};
use crate::{Body, Method, Slot};

/// The slots below a frame's pointer.
pub(crate) const HEADER: usize = 2;
/// From an entry frame's pointer to its callee's.
pub(crate) const ENTRY_FRAME: usize = 1 + HEADER;
/// The bytes that frames may use beyond the stack's limit. With this much, a call need not know its callee's size.
pub(crate) const OVERHANG: usize = (1 << 16) * size_of::<Slot>() + 4096;

/// A frame's pointer. Its accessors are unsafe because the frame must be complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Fp(*mut Slot);

#[allow(unsafe_op_in_unsafe_fn)]
impl Fp {
    pub fn new(address: *mut Slot) -> Fp {
        Fp(address)
    }

    #[inline(always)]
    pub fn above(self, slots: usize) -> Fp {
        Fp(self.0.wrapping_add(slots))
    }

    #[inline(always)]
    pub fn below(self, slots: usize) -> Fp {
        Fp(self.0.wrapping_sub(slots))
    }

    #[inline(always)]
    pub fn slot(self, index: usize) -> *mut Slot {
        self.above(index).0
    }

    #[inline(always)]
    pub unsafe fn slots_above(self, lower: Fp) -> usize {
        self.0.offset_from_unsigned(lower.0)
    }

    #[inline(always)]
    pub unsafe fn method<'a>(self) -> &'a Method {
        &*self.0.sub(2).cast::<*const Method>().read()
    }

    #[inline(always)]
    pub unsafe fn set_method(self, method: &Method) {
        self.0.sub(2).cast::<*const Method>().write(method);
    }

    #[inline(always)]
    pub unsafe fn return_address(self) -> Ip {
        self.0.sub(1).cast::<Ip>().read()
    }

    #[inline(always)]
    pub unsafe fn write_header(self, method: &Method, return_address: Ip) {
        self.set_method(method);
        self.0.sub(1).cast::<Ip>().write(return_address);
    }

    /// Makes this an entry frame.
    pub unsafe fn write_entry(self, caller: Position) {
        self.0.sub(2).cast::<usize>().write(self.slots_above(caller.fp));
        self.0.sub(1).cast::<Ip>().write(caller.ip);
    }

    /// The instruction after this frame's call, and the frame that made it.
    #[inline(always)]
    pub unsafe fn continuation(self) -> Position {
        let ip = self.return_address();
        Position { ip, fp: self.below(call::frame_distance(ip.before(call::CELLS))) }
    }
}

/// A frame, and the cell where it is. A frame that waits for a callee is at its call's second cell, where the
/// arguments are no longer needed. Any other is at the start of an instruction, or in a stub.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Position {
    pub ip: Ip,
    pub fp: Fp,
}

#[allow(unsafe_op_in_unsafe_fn)]
impl Position {
    /// The method's code and the cell's index in it, unless the frame is in a stub and holds only its arguments.
    #[inline]
    pub unsafe fn code<'a>(self) -> Option<(&'a Code, usize)> {
        let code = self.fp.method().code.get()?;
        Some((code, code.index_of(self.ip)?))
    }

    /// The method and the index of its bytecode, unless it is one that walks leave out.
    #[inline(always)]
    pub unsafe fn shown<'a>(self) -> Option<(&'a Method, Option<u16>)> {
        let method = self.fp.method();
        match method.body() {
            Body::Bytecode => Some((method, Some(self.code().map_or(0, |(code, cell)| code.notes[cell].bci)))),
            Body::Native => Some((method, None)),
            Body::Handle(_) => None,
        }
    }

    /// Whether the frame stands for a segment of compiled ones.
    #[inline]
    pub fn is_marker(self) -> bool {
        self.ip == stubs::marker()
    }

    /// The first slot that the frame does not use.
    #[inline]
    pub unsafe fn end(self) -> Fp {
        if self.ip == Ip::NONE {
            return self.fp;
        }
        if self.is_marker() {
            return self.fp.above(1);
        }
        self.fp.above(self.code().map_or(self.fp.method().argument_slots(), |(code, _)| code.extent.into()))
    }

    /// Visits each live reference that is not null. It is the first four bytes of its slot.
    #[inline]
    pub unsafe fn for_each_root(self, mut visit: impl FnMut(*mut Ref)) {
        let mut visit =
            |slot| Some(self.fp.slot(slot).cast::<Ref>()).filter(|root| !root.read().is_null()).map_or((), &mut visit);
        let method = self.fp.method();
        match self.code() {
            Some((code, cell)) => code.maps(method).for_each_reference(cell, visit),
            None => method.arguments().filter(|&(_, kind)| kind == Kind::Reference).for_each(|(slot, _)| visit(slot)),
        }
    }

    /// The frame that called this one, unless Rust or compiled code did.
    #[inline]
    pub unsafe fn caller(self) -> Option<Position> {
        let Position { ip, fp } = self.fp.continuation();
        (!stubs::is_halt(ip)).then(|| Position { ip: ip.before(1), fp })
    }

    /// The frame or marker that called this one, unless Rust did.
    #[inline]
    pub unsafe fn caller_across_segments(self) -> Option<Position> {
        (self.fp.return_address() != stubs::halt()).then(|| self.previous())
    }

    /// The next frame down, across an entry frame.
    #[inline]
    pub unsafe fn previous(self) -> Position {
        self.caller().unwrap_or_else(|| {
            let entry = self.fp.below(ENTRY_FRAME);
            Position { ip: entry.return_address(), fp: entry.below(entry.0.sub(2).cast::<usize>().read()) }
        })
    }
}
