//! The transfer function: what each instruction needs of a frame, and what it leaves there.

use crate::error::Result;
use crate::machine::Machine;
use crate::operands::Call;
use crate::slot::Slot;
use crate::{Operand, Problem};
use classfile::Instruction;
use classfile::Kind::{self, Double, Float, Int, Long, Reference, Void};
use classfile::constpool::{ClassIndex, FieldIndex, Index};

/// Where execution goes after an instruction.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    Next,
    /// On, from a constructor that was called on this uninitialized type.
    Constructed(Slot),
    /// To the target, or on.
    Branch(u32),
    Goto(u32),
    Switch,
    Jsr(u32),
    /// Out of the subroutine that starts here.
    Ret(u32),
    /// Out of the method.
    Exit,
}

impl Machine<'_> {
    pub fn step(&mut self, instruction: Instruction<'_>) -> Result<Flow> {
        use Instruction::*;
        match instruction {
            Nop => {}
            AconstNull => self.push(Slot::NULL)?,
            Iconst(_) => self.push(Slot::INT)?,
            Lconst(_) => self.push(Slot::LONG)?,
            Fconst(_) => self.push(Slot::FLOAT)?,
            Dconst(_) => self.push(Slot::DOUBLE)?,
            Ldc(index) => self.load_constant(index, false)?,
            Ldc2(index) => self.load_constant(index, true)?,

            Load(kind, index) => self.load(kind, index)?,
            Store(kind, index) => self.pop_into(kind, index)?,
            Iinc(index, _) => self.local(Int, index).map(drop)?,

            Pop => self.shuffle(&[1], &[])?,
            Pop2 => self.shuffle(&[2], &[])?,
            Dup => self.shuffle(&[1], &[0, 0])?,
            DupX1 => self.shuffle(&[1, 1], &[0, 1, 0])?,
            DupX2 => self.shuffle(&[1, 2], &[0, 1, 0])?,
            Dup2 => self.shuffle(&[2], &[0, 0])?,
            Dup2X1 => self.shuffle(&[2, 1], &[0, 1, 0])?,
            Dup2X2 => self.shuffle(&[2, 2], &[0, 1, 0])?,
            Swap => self.shuffle(&[1, 1], &[0, 1])?,

            Binary(op, kind) => self.compute(&[if op.is_shift() { Int } else { kind }, kind], kind)?,
            Neg(kind) => self.compute(&[kind], kind)?,
            Convert(from, to) => self.compute(&[from], to)?,
            Lcmp => self.compute(&[Long, Long], Int)?,
            Fcmpl | Fcmpg => self.compute(&[Float, Float], Int)?,
            Dcmpl | Dcmpg => self.compute(&[Double, Double], Int)?,

            GetStatic(index) => self.get_static(index)?,
            PutStatic(index) => self.put_static(index)?,
            GetField(index) => self.get_field(index)?,
            PutField(index) => self.put_field(index)?,
            InvokeVirtual(index) => return self.invoke_any(Call::Virtual, index.into()),
            InvokeSpecial(index) => return self.invoke_any(Call::Special, index.into()),
            InvokeStatic(index) => return self.invoke_any(Call::Static, index.into()),
            InvokeInterface(index, _) => return self.invoke_any(Call::Interface, index.into()),
            InvokeDynamic(index) => return self.invoke_any(Call::Dynamic, index.into()),

            New(index) => self.new_object(index)?,
            NewArray(kind) => self.new_array(Slot::element_of(kind).with_dimensions(1), 1)?,
            ANewArray(index) => self.array_of(index).and_then(|array| self.new_array(array, 1))?,
            MultiANewArray(index, lengths) => {
                let array = self.multi_array(index, lengths)?;
                self.new_array(array, lengths)?;
            }
            ArrayLength => self.array_length()?,
            ArrayLoad(kind) => self.array_load(kind)?,
            ArrayStore(kind) => self.array_store(kind)?,
            CheckCast(index) => self.cast(index, None)?,
            InstanceOf(index) => self.cast(index, Some(Slot::INT))?,
            MonitorEnter | MonitorExit => self.pop_reference().map(drop)?,

            If(_, target) => return self.compare_ints(1, target),
            IfIcmp(_, target) => return self.compare_ints(2, target),
            IfAcmp(_, target) => {
                self.pop_reference()?;
                return self.pop_reference().map(|_| Flow::Branch(target));
            }
            IfNull(target) | IfNonNull(target) => return self.compare_with_null(target),
            Goto(target) => return Ok(Flow::Goto(target)),
            Switch(switch) => {
                self.check_switch(switch)?;
                return self.pop_primitive(Int).map(|_| Flow::Switch);
            }
            Jsr(_) | Ret(_) if !self.infers() => return Err(Problem::Subroutine.into()),
            Jsr(target) => return self.push_slot(Slot::return_address(target)).map(|()| Flow::Jsr(target)),
            Ret(index) => {
                let subroutine = self.frame.locals.get(usize::from(index)).and_then(|found| found.subroutine());
                return subroutine.map(Flow::Ret).ok_or_else(|| self.bad_local(Reference, index));
            }
            Return(kind) => return self.leave(kind),
            Athrow => return self.throw(),
        }
        Ok(Flow::Next)
    }

    /// One copy of the rule for calls, where speed matters less.
    #[inline(never)]
    fn invoke_any(&mut self, call: Call, index: Index) -> Result<Flow> {
        self.invoke(call, index)
    }

    pub fn load_constant(&mut self, index: Index, is_pair: bool) -> Result {
        let value = self.loadable(index, is_pair)?;
        self.push(value)
    }

    #[inline(always)]
    pub fn load(&mut self, kind: Kind, index: u16) -> Result {
        let value = self.local(kind, index)?;
        if kind.slots() == 1 { self.push_slot(value) } else { self.push(value) }
    }

    #[inline(always)]
    pub fn pop_into(&mut self, kind: Kind, index: u16) -> Result {
        let storable = |found: Slot| found.is_reference() || found.subroutine().is_some();
        let value =
            if kind == Reference { self.pop_if(storable, Operand::Value(kind)) } else { self.pop_primitive(kind) }?;
        self.store(index, value)
    }

    pub fn get_static(&mut self, index: FieldIndex) -> Result {
        let field = self.field(index)?;
        self.push(field.signature.result)
    }

    pub fn put_static(&mut self, index: FieldIndex) -> Result {
        let field = self.field(index)?;
        self.pop(field.signature.result, Operand::FieldValue).map(drop)
    }

    pub fn array_length(&mut self) -> Result {
        self.pop_array(Operand::Array, Slot::is_array)?;
        self.push_slot(Slot::INT)
    }

    #[inline(always)]
    pub fn array_load(&mut self, kind: Kind) -> Result {
        let component = self.pop_component(kind)?;
        self.push(component)
    }

    #[inline(always)]
    pub fn array_store(&mut self, kind: Kind) -> Result {
        if kind == Reference { self.pop_object() } else { self.pop_primitive(kind.computational()) }?;
        self.pop_component(kind).map(drop)
    }

    /// Tests an object against a class, and pushes that class or another `result`.
    pub fn cast(&mut self, index: ClassIndex, result: Option<Slot>) -> Result {
        let class = self.class(index)?;
        self.pop_object()?;
        self.push_slot(result.unwrap_or(class))
    }

    #[inline(always)]
    pub fn compare_ints(&mut self, count: u8, target: u32) -> Result<Flow> {
        for _ in 0..count {
            self.pop_primitive(Int)?;
        }
        Ok(Flow::Branch(target))
    }

    #[inline(always)]
    pub fn compare_with_null(&mut self, target: u32) -> Result<Flow> {
        self.pop_if(Slot::is_reference, Operand::Value(Reference)).map(|_| Flow::Branch(target))
    }

    /// Pops primitives, the topmost first, and pushes one.
    #[inline(always)]
    pub fn compute(&mut self, operands: &[Kind], result: Kind) -> Result {
        for &kind in operands {
            self.pop_primitive(kind)?;
        }
        self.push(Slot::value_of(result))
    }

    /// Pops groups of one or two slots, the topmost first, and pushes them again by their positions in that list.
    #[inline(always)]
    pub fn shuffle(&mut self, widths: &[usize], order: &[usize]) -> Result {
        let mut groups = [[Slot::TOP; 2]; 2];
        for (group, &width) in groups.iter_mut().zip(widths) {
            *group = if width == 1 { [self.pop_single()?, Slot::TOP] } else { self.pop_pair()? };
        }
        for &position in order {
            for &slot in &groups[position][..widths[position]] {
                self.push_slot(slot)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn pop_single(&mut self) -> Result<Slot> {
        let infers = self.infers();
        self.pop_if(|found| !found.is_rest() && (found != Slot::TOP || infers), Operand::OneSlot)
    }

    fn pop_pair(&mut self) -> Result<[Slot; 2]> {
        let infers = self.infers();
        let upper = self.pop_if(|found| found != Slot::TOP || infers, Operand::TwoSlots)?;
        Ok([if upper.is_rest() { self.pop_any()? } else { self.pop_single()? }, upper])
    }

    pub fn new_object(&mut self, index: ClassIndex) -> Result {
        self.instantiable(index)?;
        let object = Slot::uninitialized(self.bci);
        // One constructor call would count for this instruction's older objects too. Stack maps rule them out.
        if self.infers() {
            Problem::RepeatedNew.unless(!self.frame.stack.contains(&object))?;
            self.replace(|slot| slot == object, Slot::TOP)?;
        }
        self.push_slot(object)
    }

    pub fn new_array(&mut self, array: Slot, lengths: u8) -> Result {
        for _ in 0..lengths {
            self.pop_primitive(Int)?;
        }
        self.push_slot(array)
    }

    /// Pops `null`, or an array that `fits`.
    #[inline(always)]
    fn pop_array(&mut self, operand: Operand, fits: impl FnOnce(Slot) -> bool) -> Result<Slot> {
        let found = self.pop_any()?;
        if found == Slot::NULL || fits(found) {
            return Ok(found);
        }
        let operand = if found.is_reference() || self.infers() { operand } else { Operand::Value(Reference) };
        Err(Problem::BadOperand(operand).with(found, None))
    }

    /// Pops an index and an array, and gives the type of a value loaded from there.
    #[inline(always)]
    fn pop_component(&mut self, kind: Kind) -> Result<Slot> {
        self.pop_primitive(Int)?;
        let holds = |array: Slot, kind| array == Slot::element_of(kind).with_dimensions(1);
        let array = self.pop_array(Operand::ArrayOf(kind), |array| match kind {
            Reference => array.is_array() && array.with_dimensions(array.dimensions() - 1).is_initialized(),
            Kind::Byte => holds(array, Kind::Byte) || holds(array, Kind::Boolean),
            _ => holds(array, kind),
        })?;
        Ok(if kind == Reference {
            array.with_dimensions(array.dimensions().saturating_sub(1))
        } else {
            Slot::value_of(kind)
        })
    }

    #[inline(always)]
    pub fn leave(&mut self, kind: Kind) -> Result<Flow> {
        let found = match kind {
            Void if self.result != Slot::TOP => return Err(Problem::MissingResult.into()),
            Void => return Problem::UnconstructedReturn.unless(!self.frame.this_uninitialized).map(|()| Flow::Exit),
            Reference => self.pop_reference()?,
            _ => self.pop(Slot::value_of(kind), Operand::Value(kind))?,
        };
        if self.result == Slot::TOP {
            return Err(Problem::UnexpectedResult.with(found, None));
        }
        if self.lattice.is_assignable(found, self.result)? {
            Ok(Flow::Exit)
        } else {
            Err(Problem::BadResult.with(found, self.result))
        }
    }

    pub fn throw(&mut self) -> Result<Flow> {
        let infers = self.infers();
        let found = self.pop_if(|found| !infers || found.is_initialized() && !found.is_array(), Operand::Instance)?;
        self.check_operand(found, Slot::THROWABLE, Operand::Exception).map(|()| Flow::Exit)
    }
}
