//! The abstract machine: a frame of types, and the checked ways of reading and writing it.

use crate::budget::Budget;
use crate::constants::Constants;
use crate::error::{Fault, Result};
use crate::hierarchy::Oracle;
use crate::lattice::Lattice;
use crate::slot::Slot;
use crate::{Algorithm, Operand, Problem};
use alloc::{boxed::Box, vec::Vec};
use classfile::{ClassFile, Code, ConstantPool, Kind, Method, MethodFlags};

/// The types before one instruction. A `long` or `double` fills two slots.
#[derive(Clone, Default)]
pub(crate) struct Frame {
    /// Those past the end are `TOP`.
    pub locals: Vec<Slot>,
    pub stack: Vec<Slot>,
    /// Whether this constructor has yet to call another.
    pub this_uninitialized: bool,
}

/// An operand of the right kind, whose class is still to be checked.
struct Pending {
    found: Slot,
    expected: Slot,
    operand: Operand,
}

/// Runs the methods of one class on types in place of values.
pub(crate) struct Machine<'a> {
    pub file: &'a ClassFile<'a>,
    pub pool: &'a ConstantPool<'a>,
    pub version: u16,
    pub this: Slot,
    pub lattice: Lattice<'a>,
    pub constants: Constants,
    pub budget: Budget,

    pub code: &'a [u8],
    pub max_stack: usize,
    pub max_locals: usize,
    /// The method's result; `TOP` for `void`.
    pub result: Slot,

    /// The instruction at hand, which any fault is blamed on.
    pub bci: u32,
    pub frame: Frame,
    /// Set whenever the local variables change, so that exception handlers are not shown the same ones twice.
    pub locals_changed: bool,

    pending: Vec<Pending>,
}

impl<'a> Machine<'a> {
    pub fn new(file: &'a ClassFile<'a>, oracle: &'a dyn Oracle, algorithm: Algorithm) -> Self {
        let pool = file.pool();
        Self {
            file,
            pool,
            version: file.version().major,
            this: Slot::TOP,
            lattice: Lattice::new(oracle, algorithm, usize::from(pool.count()) / 6),
            constants: Constants::new(pool),
            budget: Budget::for_file(file.bytes().len()),
            code: &[],
            max_stack: 0,
            max_locals: 0,
            result: Slot::TOP,
            bci: 0,
            frame: Frame { locals: Vec::with_capacity(32), stack: Vec::with_capacity(32), this_uninitialized: false },
            locals_changed: false,

            pending: Vec::new(),
        }
    }

    #[inline]
    pub fn infers(&self) -> bool {
        self.lattice.algorithm == Algorithm::TypeInference
    }

    /// Sets up the frame on entry to a method.
    pub fn enter(&mut self, method: Method<'a>, code: &Code<'a>) -> Result {
        (self.code, self.bci) = (code.bytes(), 0);
        (self.max_stack, self.max_locals) = (code.max_stack().into(), code.max_locals().into());
        let (name, signature) = (method.name()?.as_bytes(), self.signature(method.descriptor_index())?);
        self.result = signature.result;
        let Frame { locals, stack, this_uninitialized } = &mut self.frame;
        locals.clear();
        stack.clear();
        *this_uninitialized = false;
        // Before version 51 a class initializer is static whatever its flags say.
        if !method.flags().contains(MethodFlags::STATIC) && name != b"<clinit>" {
            *this_uninitialized = name == b"<init>" && self.this != Slot::OBJECT;
            locals.push(if *this_uninitialized { Slot::UNINITIALIZED_THIS } else { self.this });
        }
        locals.extend_from_slice(&self.constants.parameters[signature.parameters()]);
        Problem::Malformed.unless(locals.len() <= self.max_locals && (1..=0xffff).contains(&self.code.len()))
    }

    #[inline(always)]
    pub fn push_slot(&mut self, slot: Slot) -> Result {
        Problem::StackOverflow.unless(self.frame.stack.len() < self.max_stack)?;
        self.frame.stack.push(slot);
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, value: Slot) -> Result {
        self.push_slot(value)?;
        value.rest().map_or(Ok(()), |rest| self.push_slot(rest))
    }

    #[inline(always)]
    pub fn pop_any(&mut self) -> Result<Slot> {
        Ok(self.frame.stack.pop().ok_or(Problem::StackUnderflow)?)
    }

    /// Pops one slot that is assignable to `expected`. Inference leaves the classes to [`settle`](Self::settle).
    #[inline(always)]
    pub fn pop_slot(&mut self, expected: Slot, operand: Operand) -> Result<Slot> {
        let found = self.pop_any()?;
        if found != expected {
            self.check_operand(found, expected, operand)?;
        }
        Ok(found)
    }

    #[inline(never)]
    pub fn check_operand(&mut self, found: Slot, expected: Slot, operand: Operand) -> Result {
        let fits = match self.lattice.algorithm {
            Algorithm::TypeChecking => self.lattice.is_assignable(found, expected)?,
            Algorithm::TypeInference if found.is_initialized() && expected.is_initialized() => {
                self.pending.push(Pending { found, expected, operand });
                true
            }
            Algorithm::TypeInference => {
                return Err(Problem::BadOperand(Operand::Value(expected.kind())).with(found, expected));
            }
        };
        if fits { Ok(()) } else { Err(Problem::BadOperand(operand).with(found, expected)) }
    }

    /// Checks the classes of the operands popped so far, from the left.
    ///
    /// HotSpot infers in this order, which decides both the classes that it loads and the error that it reports.
    pub fn settle(&mut self) -> Result {
        while let Some(Pending { found, expected, operand }) = self.pending.pop() {
            if !self.lattice.is_assignable(found, expected)? {
                return Err(Problem::BadOperand(operand).with(found, expected));
            }
        }
        Ok(())
    }

    /// Pops a value, of one slot or two, that is assignable to `expected`.
    #[inline(always)]
    pub fn pop(&mut self, expected: Slot, operand: Operand) -> Result<Slot> {
        if let Some(rest) = expected.rest() {
            self.pop_slot(rest, operand)?;
        }
        self.pop_slot(expected, operand)
    }

    #[inline(always)]
    pub fn pop_primitive(&mut self, kind: Kind) -> Result<Slot> {
        // For an operator, HotSpot's type checker counts the slots before it looks at them.
        Problem::StackUnderflow.unless(kind.slots() == 1 || self.frame.stack.len() > 1 || self.infers())?;
        self.pop(Slot::value_of(kind), Operand::Value(kind))
    }

    /// Pops a slot that `fits`.
    #[inline(always)]
    pub fn pop_if(&mut self, fits: impl FnOnce(Slot) -> bool, operand: Operand) -> Result<Slot> {
        let found = self.pop_any()?;
        if fits(found) { Ok(found) } else { Err(Problem::BadOperand(operand).with(found, None)) }
    }

    #[inline(always)]
    pub fn pop_object(&mut self) -> Result<Slot> {
        self.pop_if(Slot::is_initialized, Operand::Value(Kind::Reference))
    }

    /// Pops an object, which only type checking allows to be uninitialized.
    #[inline(always)]
    pub fn pop_reference(&mut self) -> Result<Slot> {
        let infers = self.infers();
        self.pop_if(|found| found.is_initialized() || found.is_reference() && !infers, Operand::Value(Kind::Reference))
    }

    /// The type in a local variable, which must hold a value of this kind.
    #[inline(always)]
    pub fn local(&self, kind: Kind, index: u16) -> Result<Slot> {
        let at = usize::from(index);
        let found = self.frame.locals.get(at).copied().unwrap_or(Slot::TOP);
        let fits = match kind {
            Kind::Reference => found.is_reference(),
            Kind::Long | Kind::Double => {
                found == Slot::value_of(kind) && self.frame.locals.get(at + 1).copied() == found.rest()
            }
            _ => found == Slot::value_of(kind),
        };
        if fits { Ok(found) } else { Err(self.bad_local(kind, index)) }
    }

    #[cold]
    pub fn bad_local(&self, kind: Kind, index: u16) -> Box<Fault> {
        let at = usize::from(index);
        let problem = match (kind.slots(), at + kind.slots() <= self.frame.locals.len()) {
            (2, true) => Problem::BadLocalPair(index),
            (2, false) => Problem::UnsetLocalPair(index),
            (_, true) => Problem::BadLocal(index),
            _ if at < self.max_locals => Problem::UnsetLocal(index),
            _ => Problem::LocalOutOfRange,
        };
        let found = self.frame.locals.get(at).copied().unwrap_or(Slot::TOP);
        problem.with(found, (kind != Kind::Reference).then(|| Slot::value_of(kind)))
    }

    #[inline(always)]
    pub fn store(&mut self, index: u16, value: Slot) -> Result {
        let unchanged = value.rest().is_none() && self.frame.locals.get(usize::from(index)) == Some(&value);
        if unchanged { Ok(()) } else { self.overwrite(index.into(), value) }
    }

    fn overwrite(&mut self, first: usize, value: Slot) -> Result {
        let last = first + usize::from(value.rest().is_some());
        Problem::LocalOutOfRange.unless(last < self.max_locals)?;
        let locals = &mut self.frame.locals;
        if last >= locals.len() {
            self.budget.spend(last - locals.len())?;
            locals.resize(last + 1, Slot::TOP);
        }
        // Half of a `long` or `double` is of no use without the other.
        if first > 0 && locals[first].is_rest() && locals[first - 1].rest().is_some() {
            locals[first - 1] = Slot::TOP;
        }
        if let Some(next) = locals.get_mut(last + 1).filter(|next| next.is_rest()) {
            *next = Slot::TOP;
        }
        locals[last] = value.rest().unwrap_or(value);
        locals[first] = value;
        self.locals_changed = true;
        Ok(())
    }

    /// Changes the type of every slot that `matches`.
    #[inline]
    pub fn replace(&mut self, matches: impl Fn(Slot) -> bool, with: Slot) -> Result {
        let Frame { locals, stack, .. } = &mut self.frame;
        for slot in locals.iter_mut().filter(|slot| matches(**slot)) {
            (*slot, self.locals_changed) = (with, true);
        }
        stack.iter_mut().filter(|slot| matches(**slot)).for_each(|slot| *slot = with);
        self.budget.spend(locals.len() + stack.len())
    }
}
