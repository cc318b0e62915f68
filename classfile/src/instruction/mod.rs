//! Instructions (JVMS 6.5), with their short, wide and per-type forms folded into few variants.

mod decode;
mod effect;
mod operand;
mod switch;
mod table;

pub use decode::Instructions;
pub use effect::StackEffect;
pub use switch::Switch;
pub(crate) use switch::padding;
pub use table::Opcode;

use constpool::{ClassIndex, FieldIndex, Index, InvokeDynamicIndex, Kind, MethodIndex};

/// A decoded instruction.
///
/// A jump's target is a bytecode index. Targets are not checked: one before the code wraps around to a huge
/// number. Where a variant has a [`Kind`], it is `Int`, `Long`, `Float`, `Double` or `Reference` unless it says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction<'a> {
    /// `nop`
    Nop,
    /// `aconst_null`
    AconstNull,
    /// `iconst_<i>`, `bipush`, `sipush`
    Iconst(i32),
    /// `lconst_0`, `lconst_1`
    Lconst(u8),
    /// `fconst_0` to `fconst_2`
    Fconst(u8),
    /// `dconst_0`, `dconst_1`
    Dconst(u8),
    /// `ldc`, `ldc_w`: a constant of one slot.
    Ldc(Index),
    /// `ldc2_w`: a constant of two slots.
    Ldc2(Index),
    /// `iload` and its like, with the local's slot.
    Load(Kind, u16),
    /// `istore` and its like, with the local's slot.
    Store(Kind, u16),
    /// `iaload` and its like. The kind may also be `Byte` (for booleans too), `Char` or `Short`.
    ArrayLoad(Kind),
    /// `iastore` and its like. The kind may also be `Byte` (for booleans too), `Char` or `Short`.
    ArrayStore(Kind),
    /// `pop`
    Pop,
    /// `pop2`
    Pop2,
    /// `dup`
    Dup,
    /// `dup_x1`
    DupX1,
    /// `dup_x2`
    DupX2,
    /// `dup2`
    Dup2,
    /// `dup2_x1`
    Dup2X1,
    /// `dup2_x2`
    Dup2X2,
    /// `swap`
    Swap,
    /// `iadd` and its like. A shift's distance is always an `int`.
    Binary(BinaryOp, Kind),
    /// `ineg` and its like.
    Neg(Kind),
    /// `iinc`, with the local's slot and the increment.
    Iinc(u16, i16),
    /// `i2l` and its like: from the first kind to the second, which may also be `Byte`, `Char` or `Short`.
    Convert(Kind, Kind),
    /// `lcmp`
    Lcmp,
    /// `fcmpl`: NaN gives -1.
    Fcmpl,
    /// `fcmpg`: NaN gives 1.
    Fcmpg,
    /// `dcmpl`: NaN gives -1.
    Dcmpl,
    /// `dcmpg`: NaN gives 1.
    Dcmpg,
    /// `ifeq` and its like: compares an `int` with zero.
    If(Condition, u32),
    /// `if_icmpeq` and its like: compares two `int`s.
    IfIcmp(Condition, u32),
    /// `if_acmpeq`, `if_acmpne`: the condition is `Eq` or `Ne`.
    IfAcmp(Condition, u32),
    /// `ifnull`
    IfNull(u32),
    /// `ifnonnull`
    IfNonNull(u32),
    /// `goto`, `goto_w`
    Goto(u32),
    /// `jsr`, `jsr_w`
    Jsr(u32),
    /// `ret`, with the slot of the return address.
    Ret(u16),
    /// `tableswitch`, `lookupswitch`
    Switch(Switch<'a>),
    /// `ireturn` and its like; `Void` for `return`.
    Return(Kind),
    /// `getstatic`
    GetStatic(FieldIndex),
    /// `putstatic`
    PutStatic(FieldIndex),
    /// `getfield`
    GetField(FieldIndex),
    /// `putfield`
    PutField(FieldIndex),
    /// `invokevirtual`
    InvokeVirtual(MethodIndex),
    /// `invokespecial`
    InvokeSpecial(MethodIndex),
    /// `invokestatic`
    InvokeStatic(MethodIndex),
    /// `invokeinterface`, with the slots of its arguments and receiver. Its last byte, a zero, is not checked.
    InvokeInterface(MethodIndex, u8),
    /// `invokedynamic`. Its last two bytes, zeros, are not checked.
    InvokeDynamic(InvokeDynamicIndex),
    /// `new`
    New(ClassIndex),
    /// `newarray`, with any primitive kind.
    NewArray(Kind),
    /// `anewarray`, with the class of the components.
    ANewArray(ClassIndex),
    /// `multianewarray`, with the class of the array and the number of lengths on the stack.
    MultiANewArray(ClassIndex, u8),
    /// `arraylength`
    ArrayLength,
    /// `athrow`
    Athrow,
    /// `checkcast`
    CheckCast(ClassIndex),
    /// `instanceof`
    InstanceOf(ClassIndex),
    /// `monitorenter`
    MonitorEnter,
    /// `monitorexit`
    MonitorExit,
}

impl Instruction<'_> {
    /// The target of a conditional jump, `goto` or `jsr`. A [`Switch`] has its own.
    #[inline]
    pub const fn target(&self) -> Option<u32> {
        match *self {
            Self::If(_, target) | Self::IfIcmp(_, target) | Self::IfAcmp(_, target) => Some(target),
            Self::IfNull(target) | Self::IfNonNull(target) | Self::Goto(target) | Self::Jsr(target) => Some(target),
            _ => None,
        }
    }

    /// Whether the next instruction can run after this one. It can after a `jsr`, once the subroutine returns.
    #[inline]
    pub const fn falls_through(&self) -> bool {
        !matches!(self, Self::Goto(_) | Self::Ret(_) | Self::Switch(_) | Self::Return(_) | Self::Athrow)
    }
}

/// An arithmetic or bitwise operation on two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// `+`
    Add,
    /// `-`
    Sub,
    /// `*`
    Mul,
    /// `/`
    Div,
    /// `%`
    Rem,
    /// `<<`
    Shl,
    /// `>>`
    Shr,
    /// `>>>`
    Ushr,
    /// `&`
    And,
    /// `|`
    Or,
    /// `^`
    Xor,
}

impl BinaryOp {
    /// Whether the right operand is an `int` distance, whatever the kind of the left one.
    #[inline]
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }
}

/// When a conditional jump is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// `==`
    Eq,
    /// `!=`
    Ne,
    /// `<`
    Lt,
    /// `>=`
    Ge,
    /// `>`
    Gt,
    /// `<=`
    Le,
}

impl Condition {
    /// The condition that holds just when this one does not.
    #[inline]
    pub const fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Ge => Self::Lt,
            Self::Gt => Self::Le,
            Self::Le => Self::Gt,
        }
    }
}
