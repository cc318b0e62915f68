//! The walk over a thread's frames: interpreted, compiled, or not yet brought back after a suspension.

use heap::{Ref, Visitor};

use crate::code::Ip;
use crate::compiler::activation::Activation;
use crate::compiler::{Compiler, Scope};
use crate::continuation::part::Part;
use crate::continuation::shelf::{Shelf, Shelved};
use crate::stack::{Fp, Position};
use crate::{Method, Slot};

/// Where a frame's values are.
#[derive(Clone, Copy, Debug)]
enum Values<'t> {
    Interpreted(Position),
    Compiled(Activation<'t>, &'t Scope),
}

#[derive(Clone, Copy, Debug)]
enum Place<'t> {
    Stack(Values<'t>),
    Shelf(Shelved<'t>),
}

/// One running method.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'t> {
    method: &'t Method,
    bci: Option<u16>,
    /// Its own pointer, its marker's, or that of the frame above its shelf.
    pub(crate) fp: Fp,
    place: Place<'t>,
}

impl<'t> Frame<'t> {
    /// The method.
    #[inline]
    pub fn method(&self) -> &'t Method {
        self.method
    }

    /// The index of the bytecode that it is at, or `None` if it is native.
    #[inline]
    pub fn bci(&self) -> Option<u16> {
        self.bci
    }

    /// Whether it runs as machine code, of its own or its caller's.
    pub fn is_compiled(&self) -> bool {
        matches!(self.place, Place::Stack(Values::Compiled(..)) | Place::Shelf(Shelved { scope: Some(_), .. }))
    }

    /// They are good until the next collection.
    unsafe fn values(&self) -> Values<'t> {
        match self.place {
            Place::Stack(values) => values,
            // SAFETY: the callers' frame has not returned.
            Place::Shelf(shelved) => match unsafe { shelved.part() } {
                Part::Interpreted { at, .. } => Values::Interpreted(at),
                Part::Compiled { frame, .. } => Values::Compiled(frame, shelved.scope.expect("it is compiled")),
            },
        }
    }

    /// One of its arguments, by its slot.
    ///
    /// # Safety
    /// The frame has not returned. The method never assigns to that argument, and is yet to use it.
    pub unsafe fn argument(&self, slot: usize) -> Slot {
        // SAFETY: a local that is alive is in its own slot, or in its scope.
        unsafe {
            match self.values() {
                Values::Interpreted(at) => at.fp.slot(slot).read(),
                Values::Compiled(frame, scope) => {
                    let source = scope.slots.iter().find(|&&(reg, _)| usize::from(reg) == slot);
                    source.map_or(Slot::ZERO, |&(_, source)| frame.read(frame.snapshot(), source))
                }
            }
        }
    }

    /// Visits each object that the frame keeps alive.
    ///
    /// # Safety
    /// The frame has not returned, and its thread is not running it.
    pub unsafe fn for_each_reference(&self, mut visit: impl FnMut(Ref)) {
        // SAFETY: the frame is complete.
        unsafe {
            match self.values() {
                Values::Interpreted(at) => at.for_each_root(|root| visit(root.read())),
                Values::Compiled(frame, scope) => frame.for_each_reference(scope, visit),
            }
        }
    }
}

/// A thread's frames, top first. They are good until one of them returns.
#[derive(Clone)]
pub struct Frames<'t> {
    next: Position,
    compiler: Option<&'t dyn Compiler>,
    /// The frame that was given last, if it is compiled. Its marker is then still `next`.
    compiled: Option<(Activation<'t>, &'t Scope)>,
    /// The next shelf down.
    shelf: Option<&'t Shelf>,
    /// The frame to give next, if that is on a shelf.
    shelved: Option<Shelved<'t>>,
}

impl<'t> Frames<'t> {
    #[inline]
    pub(crate) fn new(top: Position, compiler: Option<&'t dyn Compiler>, shelf: Option<&'t Shelf>) -> Self {
        Frames { next: top, compiler, compiled: None, shelf, shelved: None }
    }

    /// The frames of one shelf.
    pub(crate) fn only(top: Option<Shelved<'t>>) -> Self {
        Frames { shelved: top, ..Frames::new(Position { ip: Ip::NONE, fp: Fp::new(std::ptr::null_mut()) }, None, None) }
    }

    /// Moves on from the frame or marker at `next`, to the shelf below it if it has one.
    #[inline(always)]
    fn leave(&mut self) -> Option<Position> {
        let at = self.next_position()?;
        if let Some(shelf) = self.shelf.filter(|shelf| shelf.base == at.fp) {
            // SAFETY: the thread keeps its shelves' arrays current.
            (self.shelved, self.shelf) = (unsafe { shelf.walk_from(shelf.height()) }, shelf.outer());
        }
        Some(at)
    }

    #[inline]
    fn next_position(&mut self) -> Option<Position> {
        let at = self.next;
        // SAFETY: every frame below the thread's top is complete.
        (at.ip != Ip::NONE).then(|| self.next = unsafe { at.previous() }).map(|()| at)
    }

    /// The top frame of a marker's segment.
    #[inline]
    unsafe fn top_of(&self, marker: Position) -> Option<Activation<'t>> {
        // SAFETY: a segment notes its top frame whenever it calls something that may walk the stack.
        unsafe { Activation::new(self.compiler?, Activation::top_call(marker.fp)) }
    }

    /// # Safety
    /// The thread must not be running.
    pub(crate) unsafe fn visit_roots(mut self, visitor: &mut dyn Visitor) {
        let full = visitor.is_full();
        while let Some(at) = self.next_position() {
            // SAFETY: the frame is complete.
            unsafe {
                if full {
                    visitor.visit_owner(at.fp.method().class().owner());
                }
                if at.is_marker() {
                    let frames = std::iter::successors(self.top_of(at), |frame| frame.caller(self.compiler?));
                    frames.for_each(|frame| frame.visit_roots(visitor));
                } else {
                    at.for_each_root(|root| visitor.visit(&mut *root));
                }
            }
        }
    }
}

impl<'t> Iterator for Frames<'t> {
    type Item = Frame<'t>;

    #[inline(always)]
    fn next(&mut self) -> Option<Frame<'t>> {
        // SAFETY: every frame below the thread's top is complete, and keeps its methods loaded.
        unsafe {
            loop {
                if let Some(shelved) = self.shelved {
                    let shown;
                    (shown, self.shelved) = shelved.step();
                    let Some((method, bci)) = shown else { continue };
                    return Some(Frame { method, bci, fp: shelved.base(), place: Place::Shelf(shelved) });
                }
                let at = self.next;
                if at.is_marker() {
                    self.compiled = match self.compiled {
                        Some((frame, &Scope { caller: Some(caller), .. })) => {
                            Some((frame, &frame.code.scopes[caller as usize]))
                        }
                        Some((frame, _)) => frame.caller(self.compiler?).map(|caller| (caller, caller.innermost())),
                        None => self.top_of(at).map(|top| (top, top.innermost())),
                    };
                    if let Some((frame, scope @ Scope { point, .. })) = self.compiled {
                        let place = Place::Stack(Values::Compiled(frame, scope));
                        return Some(Frame { method: point.method.as_ref(), bci: Some(point.bci), fp: at.fp, place });
                    }
                    self.leave();
                } else if let Some((method, bci)) = self.leave()?.shown() {
                    return Some(Frame { method, bci, fp: at.fp, place: Place::Stack(Values::Interpreted(at)) });
                }
            }
        }
    }
}
