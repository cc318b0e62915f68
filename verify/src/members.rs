//! The transfer function for instance fields and calls, with the rules on constructors and protected members.

use crate::constants::{Member, Naming};
use crate::error::Result;
use crate::machine::Machine;
use crate::operands::Call;
use crate::slot::Slot;
use crate::transfer::Flow;
use crate::{Operand, Problem};

use classfile::Kind;
use classfile::constpool::{FieldIndex, Index};

impl Machine<'_> {
    #[inline]
    pub fn get_field(&mut self, index: FieldIndex) -> Result {
        let field = self.instance_field(index)?;
        let object = self.pop_slot(field.owner, Operand::FieldOwner)?;
        self.check_protected(&field, object)?;
        self.push(field.signature.result)
    }

    pub fn put_field(&mut self, index: FieldIndex) -> Result {
        let field = self.instance_field(index)?;
        self.pop(field.signature.result, Operand::FieldValue)?;
        // A constructor may set its class's own fields before it calls another.
        if self.frame.stack.last() == Some(&Slot::UNINITIALIZED_THIS) && self.declares(&field)? {
            return self.pop_any().map(drop);
        }
        let object = self.pop_slot(field.owner, Operand::FieldOwner)?;
        self.check_protected(&field, object)
    }

    #[inline(always)]
    fn instance_field(&mut self, index: FieldIndex) -> Result<Member> {
        match self.field(index)? {
            field if field.owner.is_array() && !self.infers() => {
                Err(Problem::FieldOfArray(index.0).with(field.owner, None))
            }
            field => Ok(field),
        }
    }

    fn declares(&mut self, field: &Member) -> Result<bool> {
        let (name, descriptor) = (self.pool.utf8(field.name)?, self.pool.utf8(field.descriptor)?);
        let mut fields = self.file.fields();
        self.budget.spend(fields.len() * (1 + (name.len() + descriptor.len()) / 8))?;
        Ok(field.owner == self.this && fields.any(|own| own.name() == Ok(name) && own.descriptor() == Ok(descriptor)))
    }

    #[inline(always)]
    pub fn invoke(&mut self, call: Call, index: Index) -> Result<Flow> {
        let callee = self.callee(call, index)?;
        for position in callee.signature.parameters().rev() {
            self.pop_slot(self.constants.parameters[position], Operand::Argument)?;
        }
        match call {
            Call::Static | Call::Dynamic => {}
            Call::Interface => self.pop_slot(callee.owner, Operand::Receiver).map(drop)?,
            Call::Virtual => {
                let receiver = self.pop_slot(callee.owner, Operand::Receiver)?;
                self.check_protected(&callee, receiver)?;
            }
            Call::Special if callee.naming == Naming::Constructor => return self.construct(&callee),
            Call::Special => {
                let receiver = self.pop_slot(self.this, Operand::SpecialReceiver)?;
                if self.infers() {
                    self.check_operand(receiver, callee.owner, Operand::Receiver)?;
                }
            }
        }
        if callee.signature.result != Slot::TOP {
            self.push(callee.signature.result)?;
        }
        Ok(Flow::Next)
    }

    /// Calls a constructor, which initializes every copy of its receiver.
    fn construct(&mut self, constructor: &Member) -> Result<Flow> {
        let (object, owner) = (self.pop_any()?, constructor.owner);
        let class = if object == Slot::UNINITIALIZED_THIS {
            if owner != self.this && !self.is_direct_superclass(owner)? {
                return Err(Problem::WrongSuperConstructor.with(owner, self.this));
            }
            (self.frame.this_uninitialized, self.locals_changed) = (false, true);
            self.this
        } else if let Some(new) = object.made_at() {
            let class =
                self.class(u16::from_be_bytes([self.code[new as usize + 1], self.code[new as usize + 2]]).into())?;
            if class != owner {
                return Err(Problem::WrongConstructor.with(class, owner));
            }
            // The class is a proper superclass then, and so the object is not of the current one.
            if self.is_protected(constructor)? {
                return Err(Problem::ProtectedConstructor.with(class, self.this));
            }
            class
        } else {
            let any_reference = object.is_reference() || self.infers();
            let operand = if any_reference { Operand::Uninitialized } else { Operand::Value(Kind::Reference) };
            return Err(Problem::BadOperand(operand).with(object, None));
        };
        self.replace(|slot| slot == object, class).map(|()| Flow::Constructed(object))
    }

    /// A protected member of a superclass in another package is reached only through the current class (JVMS 4.10.1.8).
    #[inline(always)]
    fn check_protected(&mut self, member: &Member, object: Slot) -> Result {
        let is_open = member.is_protected == Some(false) || object == self.this;
        if is_open { Ok(()) } else { self.check_possibly_protected(*member, object) }
    }

    fn check_possibly_protected(&mut self, member: Member, object: Slot) -> Result {
        if !self.is_protected(&member)? {
            return Ok(());
        }
        self.settle()?;
        // Arrays make `clone` public.
        if object.is_array() && member.owner == Slot::OBJECT && self.pool.utf8(member.name)? == "clone" {
            return Ok(());
        }
        // An `Object` would otherwise pass for the current class if that is an interface.
        let is_own = (object != Slot::OBJECT || self.infers()) && self.lattice.is_assignable(object, self.this)?;
        if is_own { Ok(()) } else { Err(Problem::ProtectedMember.with(object, self.this)) }
    }

    fn is_protected(&mut self, member: &Member) -> Result<bool> {
        if let Some(known) = member.is_protected {
            return Ok(known);
        }
        let mut is_protected = false;
        if let Some(owner) =
            member.owner.name().filter(|&owner| !self.lattice.trusts_classes && self.lattice.is_superclass(owner))
        {
            let (name, descriptor) = (self.pool.utf8(member.name)?, self.pool.utf8(member.descriptor)?);
            is_protected = self.lattice.oracle.is_protected_elsewhere(self.lattice.name(owner), name, descriptor);
        }
        self.constants.set_protected(member, is_protected);
        Ok(is_protected)
    }
}
