//! Verifies a class method by method, and reports the outcome.

use crate::checker::Checker;
use crate::error::{Fault, Result};
use crate::hierarchy::{Adapter, Oracle};
use crate::inference::Inference;
use crate::machine::Machine;
use crate::{Algorithm, Error, Hierarchy, Rejection};
use alloc::boxed::Box;
use classfile::{ClassFile, Code, Method, Opcode};

/// The version that brought stack maps. It alone may fall back on inference.
pub(crate) const FIRST_WITH_STACK_MAPS: u16 = 50;

/// A rejection, or none if the hierarchy failed.
pub(crate) type Stopped = Option<Box<Rejection>>;

/// Verifies the methods of `file`, which `hierarchy` knows as `class`.
///
/// The file should have passed [`classfile::check_format`]. If it has not, this still ends without a panic, but
/// may accept it.
///
/// # Errors
/// The first broken rule, or the first error of [`Hierarchy::load`].
pub fn verify<H: Hierarchy>(file: &ClassFile<'_>, class: H::Class, hierarchy: &H) -> Result<(), Error<H::Error>> {
    let adapter = Adapter::new(hierarchy, class);
    verify_class(file, &adapter).map_err(|stopped| adapter.explain(stopped))
}

fn verify_class<'a>(file: &'a ClassFile<'a>, oracle: &'a dyn Oracle) -> Result<(), Stopped> {
    let mut machine = Machine::new(file, oracle, Algorithm::TypeChecking);
    let mut first_rejection = None;
    if machine.version >= FIRST_WITH_STACK_MAPS {
        let mut checker = Checker::default();
        let may_fall_back = machine.version == FIRST_WITH_STACK_MAPS;
        match machine.run_methods(&mut |machine, _, code| checker.check(machine, code)) {
            Err(Some(rejection)) if may_fall_back && rejection.problem.allows_fall_back() => {
                first_rejection = Some(rejection)
            }
            verdict => return verdict,
        }
    }
    machine.lattice.algorithm = Algorithm::TypeInference;
    let mut inference = Inference::default();
    match (machine.run_methods(&mut |machine, _, code| inference.infer(machine, code)), first_rejection) {
        // HotSpot puts the first message in the second's kind of error.
        (Err(Some(second)), Some(first)) => {
            Err(Some(Box::new(Rejection { is_format_error: second.is_format_error, ..*first })))
        }
        (verdict, _) => verdict,
    }
}

impl<'a> Machine<'a> {
    /// Enters each method that has code, and has `analyse` run it, given its position in the file.
    pub fn run_methods(
        &mut self,
        analyse: &mut dyn FnMut(&mut Self, usize, &Code<'a>) -> Result,
    ) -> Result<(), Stopped> {
        let this = self.lattice.current(self.lattice.oracle.current_name());
        self.this = this.map_err(|fault| self.reject(&fault, None))?;
        for (position, method) in self.file.methods().enumerate() {
            (self.code, self.bci) = (&[], 0);
            let mut run = || {
                let Some(code) = method.code()? else { return Ok(()) };
                self.enter(method, &code)?;
                analyse(self, position, &code)
            };
            run().map_err(|fault| self.reject(&fault, Some(method)))?;
        }
        Ok(())
    }

    #[cold]
    pub fn reject(&self, fault: &Fault, method: Option<Method<'_>>) -> Stopped {
        let &Fault::Broken { problem, found, expected } = fault else { return None };
        Some(Box::new(Rejection {
            class: self.file.name().unwrap_or_default().into(),
            method: method.and_then(|method| method.name().ok()).unwrap_or_default().into(),
            descriptor: method.and_then(|method| method.descriptor().ok()).unwrap_or_default().into(),
            offset: self.bci as u16,
            opcode: self.code.get(self.bci as usize).and_then(|&byte| Opcode::from_byte(byte)),
            problem,
            found: found.map(|slot| self.lattice.describe(slot)),
            expected: expected.map(|slot| self.lattice.describe(slot)),
            algorithm: self.lattice.algorithm,
            is_format_error: problem.is_format_error(),
        }))
    }
}
