//! One frame of either sort, as words that can be copied. Neither sort holds a stack address, except that a compiled
//! frame starts with its callee's link to it.
#![allow(unsafe_op_in_unsafe_fn)]

use std::ptr::{self, NonNull};

use heap::{Owner, Ref};

use crate::compiler::activation::{Activation, Return};
use crate::compiler::{Compiler, Snapshot};
use crate::stack::{Fp, HEADER, Position};
use crate::{Class, Method, Slot};

/// A frame on one of the stacks, or a copy of one. Its methods are unsafe because it must still be there.
#[derive(Clone, Copy)]
pub enum Part<'c> {
    /// `end` is its first slot that is not in use.
    Interpreted { at: Position, end: Fp },
    /// `words` counts those between the call that it has made and its own.
    Compiled { frame: Activation<'c>, snapshot: &'c Snapshot, words: usize },
}

const _: () = assert!(size_of::<Return>() == HEADER * size_of::<Slot>());

impl<'c> Part<'c> {
    /// A frame on the native stack.
    #[inline]
    pub unsafe fn compiled(frame: Activation<'c>) -> Part<'c> {
        let words = frame.own_call().cast::<Slot>().offset_from_unsigned(frame.call.add(1).cast());
        Part::Compiled { frame, snapshot: frame.snapshot(), words }
    }

    /// The copy that [`Part::write`] has made in the `words` at `start`.
    #[inline]
    pub unsafe fn read(start: *mut Slot, words: usize, compiler: Option<&'c dyn Compiler>) -> Part<'c> {
        let (fp, call) = (Fp::new(start).above(HEADER), start.cast::<Return>());
        match compiler.filter(|_| (*call).frame.is_null()) {
            Some(compiler) => {
                let frame = Activation { code: compiler.find((*call).address), call };
                Part::Compiled { frame, snapshot: frame.snapshot(), words: words - HEADER }
            }
            None => Part::Interpreted { at: Position { ip: fp.return_address(), fp }, end: Fp::new(start.add(words)) },
        }
    }

    /// How many words a copy takes.
    #[inline]
    pub unsafe fn words(&self) -> usize {
        HEADER
            + match *self {
                Part::Interpreted { at, end } => end.slots_above(at.fp),
                Part::Compiled { words, .. } => words,
            }
    }

    /// Copies it. The copy starts with its method, or with null if it is compiled, and then with where it is.
    #[inline]
    pub unsafe fn write(&self, start: *mut Slot) {
        let body = match *self {
            Part::Interpreted { at, .. } => {
                Fp::new(start).above(HEADER).write_header(at.fp.method(), at.ip);
                at.fp.slot(0)
            }
            Part::Compiled { frame, .. } => {
                start.cast::<Return>().write(Return { frame: ptr::null_mut(), address: (*frame.call).address });
                frame.call.add(1).cast()
            }
        };
        start.add(HEADER).copy_from_nonoverlapping(body, self.words() - HEADER);
    }

    /// The method that was called to make it.
    #[inline]
    pub unsafe fn method(&self) -> &'c Method {
        match *self {
            Part::Interpreted { at, .. } => at.fp.method(),
            Part::Compiled { frame, .. } => frame.code.method.as_ref(),
        }
    }

    /// Visits each reference that is not null, always in the same order.
    #[inline]
    pub unsafe fn for_each_root(&self, visit: impl FnMut(*mut Ref)) {
        match *self {
            Part::Interpreted { at, .. } => at.for_each_root(visit),
            Part::Compiled { frame, snapshot, .. } => frame.for_each_root(snapshot, visit),
        }
    }

    /// Visits the objects that keep its classes loaded and its code allocated while it is suspended.
    ///
    /// # Safety
    /// If it is compiled, its code [has a token](crate::compiler::Compiled::ensure_token).
    #[inline]
    pub unsafe fn for_each_keepalive(&self, mut visit: impl FnMut(Ref)) {
        self.for_each_mortal(|class| visit(class.mirror().get()));
        if let Part::Compiled { frame, .. } = self {
            visit(frame.code.get_token());
        }
    }

    /// Visits the classes that could be unloaded, and must not be while it lasts.
    #[inline]
    unsafe fn for_each_mortal(&self, visit: impl FnMut(&Class)) {
        match *self {
            Part::Interpreted { at, .. } => {
                Some(at.fp.method().class())
                    .into_iter()
                    .filter(|class| class.owner() != Owner::IMMORTAL)
                    .for_each(visit);
            }
            Part::Compiled { frame, .. } => frame.code.mortals.iter().map(|it| NonNull::as_ref(it)).for_each(visit),
        }
    }
}
