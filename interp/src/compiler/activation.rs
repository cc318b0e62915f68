//! Compiled frames on the native stack.
//!
//! Those that one of the interpreter's calls has led to form a *segment*. On the Java stack it is one frame, the
//! *marker*, whose first slot leads to the top one.
#![allow(unsafe_op_in_unsafe_fn)]

use std::sync::atomic::Ordering;

use heap::{Ref, Visitor};

use super::{CallSite, Compiled, Compiler, Exit, Scope, Snapshot, Source, abi};
use crate::Slot;
use crate::stack::Fp;

/// What a call leaves on the native stack: the caller's frame pointer, and the address to return to.
#[derive(Debug)]
#[repr(C)]
pub struct Return {
    pub frame: *mut Return,
    pub address: usize,
}

/// A compiled frame that is in a call. Its methods are unsafe because it must not have returned.
#[derive(Clone, Copy, Debug)]
pub struct Activation<'c> {
    pub code: &'c Compiled,
    /// What its call has pushed.
    pub call: *mut Return,
}

impl<'c> Activation<'c> {
    /// The frame that made `call`, unless that is the start of the segment.
    #[inline]
    pub unsafe fn new(compiler: &'c dyn Compiler, call: *mut Return) -> Option<Activation<'c>> {
        let address = (*call).address;
        (address != abi::segment_start()).then(|| Activation { code: compiler.find(address), call })
    }

    /// What was pushed when the top frame of the marker's segment last called the VM.
    #[inline]
    pub unsafe fn top_call(marker: Fp) -> *mut Return {
        marker.slot(0).cast::<*mut Return>().read()
    }

    pub unsafe fn set_top_call(marker: Fp, call: *mut Return) {
        marker.slot(0).cast::<*mut Return>().write(call);
    }

    /// What was pushed when this frame was called.
    #[inline]
    pub unsafe fn own_call(self) -> *mut Return {
        (*self.call).frame
    }

    #[inline]
    pub unsafe fn caller(self, compiler: &'c dyn Compiler) -> Option<Activation<'c>> {
        Activation::new(compiler, self.own_call())
    }

    unsafe fn word(self, place: u16) -> *mut Slot {
        self.call.add(1).cast::<Slot>().add(place.into())
    }

    /// The call that it is in, unless it is taking an exit.
    #[inline]
    pub unsafe fn site(self) -> Option<&'c CallSite> {
        let (offset, calls) = (((*self.call).address - self.code.start) as u32, &self.code.calls);
        calls.binary_search_by_key(&offset, |call| call.offset).ok().map(|index| &calls[index])
    }

    pub unsafe fn exit(self) -> &'c Exit {
        &self.code.exits[self.word(self.code.exit_place).read().int() as usize]
    }

    #[inline]
    pub unsafe fn snapshot(self) -> &'c Snapshot {
        self.site().map_or_else(|| &self.code.exit_snapshots[self.exit().snapshot as usize], |site| &site.snapshot)
    }

    #[inline]
    pub unsafe fn innermost(self) -> &'c Scope {
        &self.code.scopes[self.snapshot().scope as usize]
    }

    /// A value of `snapshot`'s, which is zero for an object that does not exist.
    #[inline]
    pub unsafe fn read(self, snapshot: &Snapshot, source: Source) -> Slot {
        match source {
            Source::Number(index) | Source::Reference(index) => self.word(snapshot.places[usize::from(index)]).read(),
            Source::Bits(bits) => Slot::from_bits(bits),
            Source::Root(root) => Slot::from_ref(root.get()),
            Source::Unallocated(_) => Slot::ZERO,
        }
    }

    /// Visits the objects that one of its scopes keeps alive. The innermost answers for those that none mentions.
    pub unsafe fn for_each_reference(self, scope: &Scope, mut visit: impl FnMut(Ref)) {
        let snapshot = self.snapshot();
        let mut visit = |slot: Slot| Some(slot.reference()).filter(|object| !object.is_null()).map_or((), &mut visit);
        if std::ptr::eq(scope, self.innermost()) {
            snapshot.roots.iter().for_each(|&place| visit(self.word(place).read()));
        }
        for &(_, source) in &scope.slots {
            if let Source::Reference(_) | Source::Root(_) = source {
                visit(self.read(snapshot, source));
            }
        }
    }

    pub unsafe fn visit_roots(self, visitor: &mut dyn Visitor) {
        self.code.seen.store(true, Ordering::Relaxed);
        self.code.mortals.iter().for_each(|class| visitor.visit_owner(class.as_ref().owner()));
        self.for_each_root(self.snapshot(), |root| visitor.visit(&mut *root));
    }

    /// Visits each reference that is not null. `snapshot` is its own.
    #[inline]
    pub unsafe fn for_each_root(self, snapshot: &Snapshot, visit: impl FnMut(*mut Ref)) {
        let roots = snapshot.roots.iter().map(|&place| self.word(place).cast::<Ref>());
        roots.filter(|root| !root.read().is_null()).for_each(visit);
    }
}
