//! Finds the top frame of a thread that has crashed, from its registers.
//!
//! A wrong guess can fault or panic, so a caller tries each where that does no harm, such as in a forked process.

use std::ptr;

use crate::code::Ip;
use crate::compiler::activation::Activation;
use crate::exec::stubs;
use crate::stack::{Fp, Position};
use crate::{Body, Method, Slot, Thread};

impl Thread {
    /// Whether the interpreter could have `address` as a frame pointer.
    pub fn is_in_java_stack(&self, address: usize) -> bool {
        let offset = address.wrapping_sub(self.stack_bottom.get().slot(0).addr());
        offset < Thread::get_stack_footprint(self.stack_size()) && offset.is_multiple_of(size_of::<Slot>())
    }

    /// Whether the last frame that the thread has recorded stands for compiled ones.
    pub fn is_top_frame_compiled(&self) -> bool {
        self.top.get().is_marker()
    }

    /// Makes the frame at `frame_pointer` the top one, if one of `registers` points into its code or if it is a leaf's.
    ///
    /// # Safety
    /// The thread never runs again, and the process can afford a fault here or in the next walk of the frames.
    pub unsafe fn recover_interpreted(&self, frame_pointer: usize, registers: &[usize]) -> bool {
        let fp = Fp::new(ptr::with_exposed_provenance_mut(frame_pointer));
        let mut positions =
            registers.iter().map(|&it| Position { ip: Ip::new(ptr::with_exposed_provenance_mut(it)), fp });
        let leaf = Position { ip: stubs::body(Body::Native), fp };
        // SAFETY: passed on to the caller.
        let top = unsafe {
            let is_leaf = || fp.method().leaf.is_some() && leaf.caller().is_some_and(|caller| caller.code().is_some());
            positions.find(|position| position.code().is_some()).or_else(|| is_leaf().then_some(leaf))
        };
        top.map(|top| self.top.set(top)).is_some()
    }

    /// Makes the caller of the compiled frame at `frame_pointer` the top one. Returns the method whose code holds
    /// `code_address`, if that is given.
    ///
    /// # Safety
    /// As for [`Thread::recover_interpreted`], and [the top frame is compiled](Thread::is_top_frame_compiled).
    pub unsafe fn recover_compiled(&self, frame_pointer: usize, code_address: Option<usize>) -> Option<&Method> {
        // SAFETY: passed on to the caller.
        unsafe {
            Activation::set_top_call(self.top.get().fp, ptr::with_exposed_provenance_mut(frame_pointer));
            Some(self.classes().compiler()?.find(code_address?).method.as_ref())
        }
    }
}
