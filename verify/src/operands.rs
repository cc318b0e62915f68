//! The static constraints on an instruction's operands (JVMS 4.9.1).
//!
//! Type checking meets them as it goes. Inference checks them all beforehand, in unreachable code too.

use crate::Problem;
use crate::constants::{Member, Naming};
use crate::error::Result;
use crate::machine::Machine;
use crate::slot::Slot;
use classfile::constpool::{ClassIndex, FieldIndex, Index, Tag};
use classfile::{Instruction, Switch};

/// The five `invoke` instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Call {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl Machine<'_> {
    /// Checks all of an instruction's operands but the targets of its jumps.
    pub fn check_operands(&mut self, instruction: Instruction<'_>) -> Result {
        use Instruction::*;
        if let Some(locals) = locals_of(instruction) {
            return Problem::LocalOutOfRange.unless(locals.end <= self.max_locals);
        }
        match instruction {
            Ldc(index) => self.loadable(index, false).map(drop),
            Ldc2(index) => self.loadable(index, true).map(drop),
            Switch(switch) => self.check_switch(switch),
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => self.field(index).map(drop),
            InvokeVirtual(index) => self.callee(Call::Virtual, index.into()).map(drop),
            InvokeSpecial(index) => self.callee(Call::Special, index.into()).map(drop),
            InvokeStatic(index) => self.callee(Call::Static, index.into()).map(drop),
            InvokeInterface(index, _) => self.callee(Call::Interface, index.into()).map(drop),
            InvokeDynamic(_) => Err(Problem::DynamicTooEarly.into()),
            New(index) => self.instantiable(index).map(drop),
            ANewArray(index) => self.array_of(index).map(drop),
            MultiANewArray(index, lengths) => self.multi_array(index, lengths).map(drop),
            CheckCast(index) | InstanceOf(index) => self.class(index).map(drop),
            _ => Ok(()),
        }
    }

    pub fn check_switch(&self, switch: Switch<'_>) -> Result {
        let after_opcode = self.bci as usize + 1;
        let padding = &self.code[after_opcode..after_opcode.next_multiple_of(4)];
        Problem::SwitchPadding.unless(self.version >= 51 || padding.iter().all(|&byte| byte == 0))?;
        Problem::UnsortedSwitch.unless(switch.is_table() || switch.cases().is_sorted_by(|a, b| a.0 < b.0))
    }

    pub fn instantiable(&mut self, index: ClassIndex) -> Result<Slot> {
        let class = self.class(index)?;
        if class.is_array() { Err(Problem::NewOfArray.with(class, None)) } else { Ok(class) }
    }

    pub fn array_of(&mut self, index: ClassIndex) -> Result<Slot> {
        let component = self.class(index)?;
        Ok(component.with_dimensions(component.dimensions().checked_add(1).ok_or(Problem::TooManyDimensions)?))
    }

    pub fn multi_array(&mut self, index: ClassIndex, lengths: u8) -> Result<Slot> {
        match self.class(index)? {
            class if !class.is_array() => Err(Problem::MultiArrayOfClass.with(class, None)),
            array if (1..=array.dimensions()).contains(&lengths) => Ok(array),
            array => Err(Problem::BadDimensions(lengths).with(array, None)),
        }
    }

    #[inline(always)]
    pub fn field(&mut self, index: FieldIndex) -> Result<Member> {
        self.member(index, |tag| tag == Tag::Fieldref)
    }

    #[inline(always)]
    pub fn callee(&mut self, call: Call, index: Index) -> Result<Member> {
        let interfaces_have_code = self.version >= 52;
        let callee = self.member(index, |tag| match call {
            Call::Virtual => tag == Tag::Methodref,
            Call::Special | Call::Static => {
                tag == Tag::Methodref || tag == Tag::InterfaceMethodref && interfaces_have_code
            }
            Call::Interface => tag == Tag::InterfaceMethodref,
            Call::Dynamic => tag == Tag::InvokeDynamic,
        })?;
        let extra = |position: usize| self.code[self.bci as usize + 3 + position];
        if call == Call::Interface {
            Problem::InterfaceCount.unless(extra(0).checked_sub(1) == Some(callee.signature.slots))?;
            Problem::InterfacePadding.unless(extra(1) == 0)?;
        } else if call == Call::Dynamic {
            Problem::DynamicPadding.unless(extra(0) == 0 && extra(1) == 0)?;
        }
        match (callee.naming, call) {
            (Naming::Ordinary, Call::Special) if callee.owner != self.this => self.check_super_call(callee)?,
            (Naming::Ordinary, _) | (Naming::Constructor, Call::Special) => {}
            (Naming::Constructor, _) => return Err(Problem::ConstructorNotSpecial.into()),
            (Naming::Internal, _) => return Err(Problem::InternalCall.into()),
        }
        Ok(callee)
    }

    pub fn is_direct_superclass(&mut self, class: Slot) -> Result<bool> {
        self.file.super_class().map_or(Ok(false), |index| Ok(self.class(index)? == class))
    }

    /// `invokespecial` reaches only into superclasses and direct superinterfaces.
    fn check_super_call(&mut self, Member { owner, tag, .. }: Member) -> Result {
        if self.is_direct_superclass(owner)? {
            return Ok(());
        }
        if self.infers() {
            let extends = owner.name().is_some_and(|name| self.lattice.is_superclass(name));
            return Problem::SpecialOfStranger.unless(extends);
        }
        self.budget.spend(self.file.interfaces().len())?;
        for interface in self.file.interfaces() {
            if self.class(interface)? == owner {
                return Ok(());
            }
        }
        if !self.lattice.is_assignable(self.this, owner)? {
            return Err(Problem::SpecialOfStranger.with(self.this, owner));
        }
        Problem::SpecialOfIndirectInterface.unless(tag == Tag::Methodref)
    }
}

/// The local variables that an instruction reads or writes.
pub(crate) fn locals_of(instruction: Instruction<'_>) -> Option<core::ops::Range<usize>> {
    instruction.local().map(|(kind, index)| index.into()..usize::from(index) + kind.slots())
}
