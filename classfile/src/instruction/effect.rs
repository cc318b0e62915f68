//! What instructions do to the operand stack and the local variables, in slots.

use super::Instruction::{self, *};
use constpool::{ConstantPool, FieldType, Kind, MethodDescriptor};

/// How many slots an instruction takes off the operand stack, and how many it then puts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackEffect {
    /// The slots taken.
    pub pops: usize,
    /// The slots put.
    pub pushes: usize,
}

impl Instruction<'_> {
    /// The effect on the operand stack; none if the field or method that it names is malformed.
    ///
    /// For `jsr`, it is the effect that the subroutine sees.
    pub fn stack_effect(&self, pool: &ConstantPool<'_>) -> Option<StackEffect> {
        let field = |index| Some(FieldType::parse(pool.field_ref(index).ok()?.descriptor).ok()?.kind().slots());
        let call = |descriptor, receiver| {
            let descriptor = MethodDescriptor::parse(descriptor).ok()?;
            Some((receiver + descriptor.slots(), descriptor.result_kind().slots()))
        };
        let (pops, pushes) = match *self {
            Nop | Iinc(..) | Goto(_) | Ret(_) => (0, 0),
            AconstNull | Iconst(_) | Fconst(_) | Ldc(_) | Jsr(_) | New(_) => (0, 1),
            Lconst(_) | Dconst(_) | Ldc2(_) => (0, 2),
            Load(kind, _) => (0, kind.slots()),
            Store(kind, _) | Return(kind) => (kind.slots(), 0),
            ArrayLoad(kind) => (2, kind.slots()),
            ArrayStore(kind) => (2 + kind.slots(), 0),
            Pop | If(..) | IfNull(_) | IfNonNull(_) | Switch(_) | Athrow | MonitorEnter | MonitorExit => (1, 0),
            Pop2 | IfIcmp(..) | IfAcmp(..) => (2, 0),
            Dup => (1, 2),
            DupX1 => (2, 3),
            DupX2 => (3, 4),
            Dup2 => (2, 4),
            Dup2X1 => (3, 5),
            Dup2X2 => (4, 6),
            Swap => (2, 2),
            Binary(operation, kind) if operation.is_shift() => (kind.slots() + 1, kind.slots()),
            Binary(_, kind) => (2 * kind.slots(), kind.slots()),
            Neg(kind) => (kind.slots(), kind.slots()),
            Convert(from, to) => (from.slots(), to.slots()),
            Fcmpl | Fcmpg => (2, 1),
            Lcmp | Dcmpl | Dcmpg => (4, 1),
            GetStatic(index) => (0, field(index)?),
            PutStatic(index) => (field(index)?, 0),
            GetField(index) => (1, field(index)?),
            PutField(index) => (1 + field(index)?, 0),
            InvokeVirtual(index) | InvokeSpecial(index) | InvokeInterface(index, _) => {
                call(pool.method_ref(index).ok()?.descriptor, 1)?
            }
            InvokeStatic(index) => call(pool.method_ref(index).ok()?.descriptor, 0)?,
            InvokeDynamic(index) => call(pool.invoke_dynamic(index).ok()?.descriptor, 0)?,
            NewArray(_) | ANewArray(_) | ArrayLength | CheckCast(_) | InstanceOf(_) => (1, 1),
            MultiANewArray(_, lengths) => (lengths.into(), 1),
        };
        Some(StackEffect { pops, pushes })
    }

    /// The local variable that the instruction reads or writes. A return address counts as a reference.
    pub const fn local(&self) -> Option<(Kind, u16)> {
        match *self {
            Load(kind, slot) | Store(kind, slot) => Some((kind, slot)),
            Iinc(slot, _) => Some((Kind::Int, slot)),
            Ret(slot) => Some((Kind::Reference, slot)),
            _ => None,
        }
    }
}
