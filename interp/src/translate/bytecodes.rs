//! What each bytecode becomes.

use classfile::{Condition, Instruction, Instructions};
use constpool::{Constant, FieldIndex, Index, Kind, Tag};

use super::descriptors::value_kind;
use super::operands::Entry;
use super::{Reason, Result, Translator, call_descriptor};
use crate::CallOp;
use crate::ir::{BinaryOp, Bits, INLINE_ARGUMENTS, Op, Operand, Reg, Test};

const INT: Kind = Kind::Int;
const REFERENCE: Kind = Kind::Reference;

fn test(condition: Condition) -> Test {
    Test(match condition {
        Condition::Eq => Test::EQUAL,
        Condition::Ne => Test::LESS | Test::GREATER,
        Condition::Lt => Test::LESS,
        Condition::Ge => Test::GREATER | Test::EQUAL,
        Condition::Gt => Test::GREATER,
        Condition::Le => Test::LESS | Test::EQUAL,
    })
}

impl Translator<'_> {
    /// Translates the instruction at `bci`, and returns where control goes on if it can fall through.
    ///
    /// A few opcodes are most of all code, and are taken here without being decoded first.
    #[inline(always)]
    pub(super) fn bytecode_at(&mut self, bytes: &[u8], bci: u32) -> Result<Option<u32>> {
        let [opcode, high, low, ..] = bytes[bci as usize..] else { return self.decoded_at(bytes, bci) };
        let index = u16::from_be_bytes([high, low]);
        // Ranges would be tested one after another, where single values become one jump.
        #[allow(clippy::manual_range_patterns)]
        let (result, length) = match opcode {
            0x02 | 0x03 | 0x04 | 0x05 | 0x06 | 0x07 | 0x08 => (self.push_constant(INT, i64::from(opcode) - 3), 1), // iconst_n
            0x10 => (self.push_constant(INT, (high as i8).into()), 2), // bipush
            0x12 => (self.constant(Index(high.into()), 1), 2),         // ldc
            0x13 => (self.constant(Index(index), 1), 3),               // ldc_w
            0x15 => (self.load(INT, high.into()), 2),                  // iload
            0x19 => (self.load(REFERENCE, high.into()), 2),            // aload
            0x1a | 0x1b | 0x1c | 0x1d => (self.load(INT, u16::from(opcode - 0x1a)), 1), // iload_n
            0x2a | 0x2b | 0x2c | 0x2d => (self.load(REFERENCE, u16::from(opcode - 0x2a)), 1), // aload_n
            0x53 => (self.array_store(REFERENCE), 1),                  // aastore
            0x59 => (self.duplicate_top(), 1),                         // dup
            0xb4 => (self.get_field(FieldIndex(index)), 3),            // getfield
            0xb6 => (self.call(CallOp::Virtual, Index(index)), 3),
            0xb7 => (self.call(CallOp::Special, Index(index)), 3),
            0xb8 => (self.call(CallOp::Static, Index(index)), 3),
            _ => return self.decoded_at(bytes, bci),
        };
        result.map(|()| Some(bci + length))
    }

    #[inline(never)]
    fn decoded_at(&mut self, bytes: &[u8], bci: u32) -> Result<Option<u32>> {
        let mut instructions = Instructions::new(bytes);
        instructions.seek(bci);
        let Some(Ok((_, instruction))) = instructions.next() else { return Err(Reason::Instruction) };
        let next = instructions.bci();
        Ok(self.bytecode(instruction, next)?.then_some(next))
    }

    /// Translates the instruction that ends at `next`, and says whether control goes on there.
    #[inline(always)]
    fn bytecode(&mut self, instruction: Instruction<'_>, next: u32) -> Result<bool> {
        use Instruction::*;
        match instruction {
            Nop => {}
            AconstNull => self.push_constant(REFERENCE, 0)?,
            Iconst(value) => self.push_constant(INT, value.into())?,
            Lconst(value) => self.push_constant(Kind::Long, value.into())?,
            Fconst(value) => self.push_constant(Kind::Float, f32::from(value).to_bits().into())?,
            Dconst(value) => self.push_constant(Kind::Double, f64::from(value).to_bits() as i64)?,
            Ldc(index) => self.constant(index, 1)?,
            Ldc2(index) => self.constant(index, 2)?,
            Load(kind, index) => self.load(kind, index)?,
            Store(kind, index) => {
                let local = self.local(index, kind)?;
                self.store(kind, local)?;
            }
            Iinc(index, by) => {
                let dst = self.local(index, INT)?;
                self.vacate(dst);
                self.emit(Op::Binary {
                    op: BinaryOp::Add,
                    kind: INT,
                    dst,
                    left: Operand::Reg(dst),
                    right: Operand::constant(by.into()),
                });
            }
            ArrayLoad(kind) => {
                let (index, array) = (self.pop_short(INT)?, self.pop(REFERENCE)?);
                self.produce(kind, |dst| Op::Load { kind, dst, array, index })?;
            }
            ArrayStore(kind) => self.array_store(kind)?,
            Pop => self.discard(1)?,
            Pop2 => self.discard(2)?,
            Dup => self.duplicate_top()?,
            DupX1 => self.duplicate(1, 1)?,
            DupX2 => self.duplicate(1, 2)?,
            Dup2 => self.duplicate(2, 0)?,
            Dup2X1 => self.duplicate(2, 1)?,
            Dup2X2 => self.duplicate(2, 2)?,
            Swap => self.swap()?,
            Binary(op, kind) => {
                let right = self.pop_operand(if op.is_shift() { INT } else { kind })?;
                let left = self.pop_if_fits(kind, |_| matches!(right, Operand::Reg(_)))?;
                self.produce(kind, |dst| Op::Binary { op, kind, dst, left, right })?;
            }
            Neg(kind) => {
                let src = self.pop(kind)?;
                self.produce(kind, |dst| Op::Negate { kind, dst, src })?;
            }
            Convert(from, to) => {
                let src = self.pop(from)?;
                self.produce(to, |dst| Op::Convert { from, to, dst, src })?;
            }
            Lcmp => self.compare(Kind::Long, 0)?,
            Fcmpl => self.compare(Kind::Float, -1)?,
            Fcmpg => self.compare(Kind::Float, 1)?,
            Dcmpl => self.compare(Kind::Double, -1)?,
            Dcmpg => self.compare(Kind::Double, 1)?,
            If(condition, target) => self.branch_on_int(test(condition), target)?,
            IfIcmp(condition, target) => self.branch_on_two(test(condition), INT, target)?,
            IfAcmp(condition, target) => self.branch_on_two(test(condition), REFERENCE, target)?,
            IfNull(target) => self.branch_on_zero(test(Condition::Eq), REFERENCE, target)?,
            IfNonNull(target) => self.branch_on_zero(test(Condition::Ne), REFERENCE, target)?,
            Goto(target) => match self.code.bytes().get(target as usize) {
                // `ireturn` to `return`: do it here, and save the jump.
                Some(0xac..=0xb1) if !self.stepped && self.epilogue().next().is_none() => self.return_()?,
                _ => self.goto(target)?,
            },
            Jsr(target) => self.jsr(target, next)?,
            Ret(index) => self.ret(index)?,
            Switch(switch) => self.switch(switch)?,
            Return(_) => self.return_()?,
            GetStatic(index) => {
                let kind = self.field_kind(index)?;
                self.produce(kind, |dst| Op::GetStatic { kind, dst })?;
            }
            PutStatic(index) => {
                let kind = self.field_kind(index)?;
                let value = self.pop(kind)?;
                self.emit(Op::PutStatic { kind, value });
            }
            GetField(index) => self.get_field(index)?,
            PutField(index) => {
                let kind = self.field_kind(index)?;
                let (value, object) = (self.pop_short(kind)?, self.pop(REFERENCE)?);
                self.emit(Op::PutField { kind, object, value });
            }
            InvokeVirtual(index) => self.call(CallOp::Virtual, index.into())?,
            InvokeSpecial(index) => self.call(CallOp::Special, index.into())?,
            InvokeStatic(index) => self.call(CallOp::Static, index.into())?,
            InvokeInterface(index, _) => self.call(CallOp::Interface, index.into())?,
            InvokeDynamic(index) => self.call(CallOp::Dynamic, index.into())?,
            New(_) => self.produce(REFERENCE, |dst| Op::New { dst })?,
            NewArray(_) | ANewArray(_) => {
                let length = self.pop(INT)?;
                self.produce(REFERENCE, |dst| Op::NewArray { dst, length })?;
            }
            MultiANewArray(_, 0) => return Err(Reason::Instruction),
            MultiANewArray(_, dimensions) => {
                let lengths = self.pop_consecutive(dimensions.into())?;
                self.produce(REFERENCE, |dst| Op::NewArrays { dst, lengths, dimensions })?;
            }
            ArrayLength => {
                let array = self.pop(REFERENCE)?;
                self.produce(INT, |dst| Op::Length { dst, array })?;
            }
            CheckCast(_) => {
                let object = self.pop(REFERENCE)?;
                self.produce(REFERENCE, |dst| Op::Cast { dst, object })?;
            }
            InstanceOf(_) => {
                let object = self.pop(REFERENCE)?;
                self.produce(INT, |dst| Op::InstanceOf { dst, object })?;
            }
            Athrow => self.pop(REFERENCE).map(|exception| self.emit(Op::Throw { exception }))?,
            MonitorEnter => {
                self.has_monitors = true;
                self.pop(REFERENCE).map(|object| self.emit(Op::Lock { object }))?;
            }
            MonitorExit => self.pop(REFERENCE).map(|object| self.emit(Op::Unlock { object }))?,
        }
        Ok(instruction.falls_through() && !matches!(instruction, Jsr(_)))
    }

    #[inline(always)]
    fn load(&mut self, kind: Kind, index: u16) -> Result {
        let local = self.local(index, kind)?;
        self.push(kind, Entry::In(local))
    }

    #[inline(always)]
    fn array_store(&mut self, kind: Kind) -> Result {
        let (value, index, array) = (self.pop_short(kind)?, self.pop_short(INT)?, self.pop(REFERENCE)?);
        self.emit(Op::Store { kind, array, index, value });
        Ok(())
    }

    fn get_field(&mut self, index: FieldIndex) -> Result {
        let (kind, object) = (self.field_kind(index)?, self.pop(REFERENCE)?);
        self.produce(kind, |dst| Op::GetField { kind, dst, object })
    }

    fn field_kind(&self, index: FieldIndex) -> Result<Kind> {
        value_kind(&self.code, index.into(), Tag::Fieldref).ok_or(Reason::Constant)
    }

    fn constant(&mut self, index: Index, slots: usize) -> Result {
        if self.pool.tag(index) == Some(Tag::String) && slots == 1 {
            return self.produce(REFERENCE, |dst| Op::Resolve { kind: REFERENCE, dst });
        }
        let (kind, bits) = match self.pool.get(index).map_err(|_| Reason::Constant)? {
            Constant::Integer(value) => (INT, Some(value.into())),
            Constant::Float(value) => (Kind::Float, Some((value.to_bits() as i32).into())),
            Constant::Long(value) => (Kind::Long, Some(value)),
            Constant::Double(value) => (Kind::Double, Some(value.to_bits() as i64)),
            Constant::Class(_) | Constant::MethodType(_) | Constant::MethodHandle(..) => (REFERENCE, None),
            _ => (value_kind(&self.code, index, Tag::Dynamic).ok_or(Reason::Constant)?, None),
        };
        match bits {
            _ if kind.slots() != slots => Err(Reason::Constant),
            Some(bits) => self.push_constant(kind, bits),
            None => self.produce(kind, |dst| Op::Resolve { kind, dst }),
        }
    }

    fn compare(&mut self, kind: Kind, unordered: i8) -> Result {
        let (right, left) = (self.pop(kind)?, self.pop(kind)?);
        self.produce(INT, |dst| Op::Compare { kind, unordered, dst, left, right })
    }

    /// An `if` on an `int`, which absorbs the comparison that gave it.
    fn branch_on_int(&mut self, test: Test, target: u32) -> Result {
        // If the result is at home, no other entry shares it.
        let result = self.home(self.depth_of(1)?);
        if self.stack.last() == Some(&Entry::In(result))
            && let Some(&mut Op::Compare { kind, unordered, dst, left, right }) = self.last()
            && dst == result
        {
            self.program.insts.pop();
            self.stack.pop();
            let (mut right, temporary) = (Operand::Reg(right), right >= result && right != left);
            if let Some(&mut Op::Const { dst, bits, .. }) = self.last()
                && temporary
                && right == Operand::Reg(dst)
            {
                self.program.insts.pop();
                right = Operand::Const(bits);
            }
            let outcome = [Test::LESS, 0, Test::GREATER][(unordered + 1) as usize];
            let test = Test(test.0 | if test.0 & outcome != 0 { Test::UNORDERED } else { 0 });
            return self.branch(test, kind, left, right, target);
        }
        self.branch_on_zero(test, INT, target)
    }

    fn branch_on_zero(&mut self, test: Test, kind: Kind, target: u32) -> Result {
        let left = self.pop(kind)?;
        self.branch(test, kind, left, Operand::ZERO, target)
    }

    fn branch_on_two(&mut self, test: Test, kind: Kind, target: u32) -> Result {
        let right = self.pop_operand(kind)?;
        if let (Operand::Reg(right), Some(&Entry::Const(_, bits))) = (right, self.stack.last()) {
            self.discard(1)?;
            return self.branch(test.mirrored(), kind, right, Operand::Const(bits), target);
        }
        let left = self.pop(kind)?;
        self.branch(test, kind, left, right, target)
    }

    fn return_(&mut self) -> Result {
        let mut kind = self.result;
        let value = match kind {
            Kind::Void => Operand::ZERO,
            _ if self.stepped => Operand::Reg(self.pop(kind)?),
            _ => self.pop_operand(kind)?,
        };
        // A constant that any narrow type can hold needs no narrowing.
        if matches!(value, Operand::Const(Bits(0 | 1))) {
            kind = kind.computational();
        }
        self.epilogue().for_each(|op| self.emit(op));
        if self.stepped {
            self.emit(Op::Popped { kind, value: if let Operand::Reg(reg) = value { reg } else { self.home(0) } });
        }
        self.emit(Op::Return { kind, value });
        Ok(())
    }

    fn call(&mut self, op: CallOp, index: Index) -> Result {
        let mut slots = 0;
        let result = call_descriptor(&self.code, op, index, |kind| slots += kind.slots()).ok_or(Reason::Constant)?;
        let first = self.depth_of(slots)?;
        if slots > INLINE_ARGUMENTS {
            self.pass_arguments(first)?;
        }
        let mut arguments = [0; INLINE_ARGUMENTS];
        for (argument, depth) in arguments.iter_mut().zip(first..self.stack.len()) {
            *argument = self.register(depth);
        }
        self.stack.truncate(first);
        self.produce(result, |dst| Op::Call { op, index, result, dst, arguments })
    }

    /// Pops to the next frame the arguments that a call has no room to name.
    fn pass_arguments(&mut self, first: usize) -> Result {
        let slots = self.stack.len() - first;
        if slots > 256 {
            return Err(Reason::Constant);
        }
        self.program.extent = self.program.extent.max(self.program.callee + slots as Reg);
        for position in (INLINE_ARGUMENTS..slots).rev() {
            let (dst, depth) = (self.program.callee + position as Reg, first + position);
            let entry = self.stack.pop().ok_or(Reason::Underflow)?;
            self.assign(dst, entry, depth);
        }
        Ok(())
    }
}
