//! The reasons for rejecting a method, and HotSpot's words for each.

use classfile::{Kind, Opcode};
use core::fmt;

/// Which rule a method breaks. Its text is that of HotSpot's type checker, where the checker has the rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The class breaks a rule of JVMS 4.8, which format checking reports in more detail.
    #[error("Malformed class file")]
    Malformed,
    /// Verification would pass one of the crate's [limits](crate#limits).
    #[error("Method is too complex to verify")]
    TooComplex,
    /// The computed frames do not fit a class file: its pool or an exception table is full.
    #[error("No room for stack map frames in the class file")]
    NoRoom,

    /// No instruction has these bytes.
    #[error("Bad instruction")]
    BadInstruction,
    /// This opcode is reserved, for debuggers or for a VM's own use.
    #[error("Bad instruction: {0:02x}")]
    ReservedOpcode(u8),
    /// The code ends inside an instruction.
    #[error("Bad instruction")]
    TruncatedInstruction,
    /// Execution can run past the last instruction.
    #[error("Control flow falls through code end")]
    FallsOffEnd,
    /// A jump does not land on an instruction.
    #[error("Illegal target of jump or branch")]
    BadTarget,
    /// A switch's default does not land on an instruction.
    #[error("Illegal default target in switch")]
    BadDefaultTarget,
    /// A switch's case does not land on an instruction.
    #[error("Illegal branch in tableswitch")]
    BadCaseTarget,
    /// A switch is padded with other bytes than zero, which only version 51 and later may do.
    #[error("Nonzero padding byte in lookupswitch or tableswitch")]
    SwitchPadding,
    /// The keys of a `lookupswitch` do not ascend.
    #[error("Bad lookupswitch instruction")]
    UnsortedSwitch,

    /// This constant is outside the pool.
    #[error("Illegal constant pool index {0}")]
    BadConstantIndex(u16),
    /// This constant is of the wrong kind for the instruction.
    #[error("Illegal type at constant pool entry {0}")]
    BadConstantKind(u16),
    /// This constant names an instance field of an array.
    #[error("Expecting reference to class at constant pool index {0}")]
    FieldOfArray(u16),
    /// `new` names an array class.
    #[error("Illegal new instruction")]
    NewOfArray,
    /// `newarray` names no primitive type.
    #[error("Illegal newarray instruction")]
    BadElementType,
    /// `anewarray` would make more than 255 dimensions.
    #[error("Illegal anewarray instruction, array has more than 255 dimensions")]
    TooManyDimensions,
    /// `multianewarray` names no array class.
    #[error("Illegal constant pool index in multianewarray instruction")]
    MultiArrayOfClass,
    /// `multianewarray` takes this many lengths: none, or more than its class has dimensions.
    #[error("Illegal dimension in multianewarray instruction: {0}")]
    BadDimensions(u8),
    /// The count in an `invokeinterface` disagrees with its descriptor.
    #[error("Inconsistent args count operand in invokeinterface")]
    InterfaceCount,
    /// The last byte of an `invokeinterface` is not zero.
    #[error("Fourth operand byte of invokeinterface must be zero")]
    InterfacePadding,
    /// The last two bytes of an `invokedynamic` are not zero.
    #[error("Third and fourth operand bytes of invokedynamic must be zero")]
    DynamicPadding,
    /// The class is too old for `invokedynamic`.
    #[error("invokedynamic bytecode is not supported in this class file version")]
    DynamicTooEarly,
    /// A method other than a constructor is called whose name starts with `<`.
    #[error("Illegal call to internal method")]
    InternalCall,
    /// A constructor is called by another instruction than `invokespecial`.
    #[error("Illegal call to internal method")]
    ConstructorNotSpecial,
    /// `invokespecial` names a class that the current one does not extend.
    #[error("Bad invokespecial instruction: current class isn't assignable to reference class.")]
    SpecialOfStranger,
    /// `invokespecial` names an interface that the current class does not list.
    #[error("Bad invokespecial instruction: interface method reference is in an indirect superinterface.")]
    SpecialOfIndirectInterface,

    /// An instruction takes more operands than there are.
    #[error("Operand stack underflow")]
    StackUnderflow,
    /// The operands outgrow `max_stack`.
    #[error("Operand stack overflow")]
    StackOverflow,
    /// An operand is not what the instruction needs.
    #[error("Bad type on operand stack")]
    BadOperand(Operand),
    /// A local variable lies past `max_locals`.
    #[error("Local variable table overflow")]
    LocalOutOfRange,
    /// This local variable is read, and holds another type.
    #[error("Bad local variable type")]
    BadLocal(u16),
    /// This local variable is read, and neither it nor any later one is set.
    #[error("Bad local variable type")]
    UnsetLocal(u16),
    /// A `long` or `double` is read from this local variable, which holds another type.
    #[error("Bad local variable type")]
    BadLocalPair(u16),
    /// A `long` or `double` is read from this local variable, and no later one is set.
    #[error("get long/double overflows locals")]
    UnsetLocalPair(u16),
    /// The returned value has the wrong type.
    #[error("Bad return type")]
    BadResult,
    /// A method with a result returns none.
    #[error("Method expects a return value")]
    MissingResult,
    /// A `void` method returns a value.
    #[error("Method does not expect a return value")]
    UnexpectedResult,
    /// A protected member from another package is reached through an object that is not of the current class.
    #[error("Bad access to protected data")]
    ProtectedMember,

    /// A superclass's protected constructor from another package is called on a new object.
    #[error("Bad access to protected <init> method")]
    ProtectedConstructor,
    /// A new object is given to a constructor of another class.
    #[error("Call to wrong <init> method")]
    WrongConstructor,
    /// `this` is given to a constructor of neither its class nor the direct superclass.
    #[error("Bad <init> method call")]
    WrongSuperConstructor,
    /// A constructor returns before it has called another.
    #[error("Constructor must call super() or this() before return")]
    UnconstructedReturn,
    /// A constructor can return after `super()` or `this()` has thrown.
    #[error("Bad <init> method call from after the start of a try block")]
    GuardedSuperConstructor,
    /// A `new` runs again while its last object is still on the stack, uninitialized.
    #[error("Uninitialized object on stack at creating point")]
    RepeatedNew,
    /// No stack map frame can say that `this` is uninitialized here, as it is in no local variable or operand.
    #[error("Uninitialized this is lost at a branch target")]
    LostThis,

    /// A handler's range starts at this offset, inside an instruction.
    #[error("Illegal exception table start_pc {0}")]
    HandlerStart(u16),
    /// A handler's range ends at this offset, inside an instruction.
    #[error("Illegal exception table end_pc {0}")]
    HandlerEnd(u16),
    /// No handler can start at this offset.
    #[error("Illegal exception table handler_pc {0}")]
    HandlerTarget(u16),
    /// The handler at this offset catches a class that cannot be thrown.
    #[error("Catch type is not a subclass of Throwable in exception handler {0}")]
    CatchType(u16),
    /// A local variable's scope starts at this offset, inside an instruction.
    #[error("Illegal local variable table start_pc {0}")]
    ScopeStart(u16),
    /// A local variable's scope has this length, and so ends inside an instruction.
    #[error("Illegal local variable table length {0}")]
    ScopeLength(u16),

    /// The `StackMapTable` attribute is malformed.
    #[error("StackMapTable format error: {0}")]
    StackMap(StackMapFlaw),
    /// A stack map frame is not at an instruction.
    #[error("StackMapTable error: bad offset")]
    FrameOffset,
    /// The instruction after an unconditional jump has no stack map frame.
    #[error("Expecting a stack map frame")]
    MissingFrame,
    /// This target of a jump, or this handler, has no stack map frame.
    #[error("Expecting a stackmap frame at branch target {0}")]
    MissingTargetFrame(i32),
    /// The types that reach an instruction from the one before do not fit its stack map frame.
    #[error("Instruction type does not match stack map")]
    FrameMismatch,
    /// The types at a jump do not fit the stack map frame at this target.
    #[error("Inconsistent stackmap frames at branch target {0}")]
    TargetFrameMismatch(u16),
    /// The types in a handler's range do not fit the stack map frame of this handler.
    #[error("Stack map does not match the one at exception handler {0}")]
    HandlerFrameMismatch(u16),
    /// Two paths meet with these numbers of operand slots.
    #[error("Inconsistent stack height {0} != {1}")]
    StackHeights(u16, u16),
    /// Two paths meet with operands that have no common type.
    #[error("Mismatched stack types")]
    StackTypes,

    /// Stack map frames cannot describe `jsr` and `ret`.
    #[error("Bad instruction")]
    Subroutine,
    /// A subroutine calls itself.
    #[error("Recursive call to jsr entry")]
    RecursiveSubroutine,
    /// A subroutine has more than one `ret`.
    #[error("Multiple returns to single jsr")]
    SecondRet,
    /// A `ret` can be reached from outside its subroutine.
    #[error("Illegal return from subroutine")]
    StrayRet,
}

/// What an instruction needs of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// Any value of this kind.
    Value(Kind),
    /// An instance of a class, and so no array.
    Instance,
    /// An object that awaits its constructor.
    Uninitialized,
    /// Any array.
    Array,
    /// An array with components of this kind.
    ArrayOf(Kind),
    /// A value of one slot.
    OneSlot,
    /// A value of two slots, or two of one.
    TwoSlots,
    /// What the method's descriptor declares.
    Argument,
    /// An instance of the method's class.
    Receiver,
    /// An instance of the current class, for `invokespecial`.
    SpecialReceiver,
    /// An instance of the field's class.
    FieldOwner,
    /// What the field's descriptor declares.
    FieldValue,
    /// A `Throwable`.
    Exception,
}

/// How a `StackMapTable` attribute is malformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StackMapFlaw {
    /// It ends too soon.
    #[error("access beyond the end of attribute")]
    Truncated,
    /// It goes on after its last frame.
    #[error("wrong attribute size")]
    TrailingBytes,
    /// A frame has a reserved type.
    #[error("reserved frame type")]
    FrameType,
    /// A type has an unknown tag.
    #[error("bad verification type")]
    TypeTag,
    /// A type names a constant that is no class.
    #[error("bad class index")]
    ClassIndex,
    /// An uninitialized type names no `new` instruction.
    #[error("bad offset for Uninitialized")]
    NewOffset,
    /// A frame outgrows `max_locals` or `max_stack`, or drops more locals than there are.
    #[error("bad type array size")]
    Size,
}

impl Problem {
    /// Whether a JVM throws `ClassFormatError` for this, rather than `VerifyError`.
    pub(crate) fn is_format_error(self) -> bool {
        use Problem::*;
        let in_table =
            matches!(self, HandlerStart(_) | HandlerEnd(_) | HandlerTarget(_) | ScopeStart(_) | ScopeLength(_));
        in_table || matches!(self, Malformed | StackMap(_))
    }

    /// Whether a class of version 50 gets a second chance by inference. It does unless it cannot even be read.
    pub(crate) fn allows_fall_back(self) -> bool {
        match self {
            Self::StackMap(flaw) => matches!(flaw, StackMapFlaw::NewOffset | StackMapFlaw::Size),
            other => !matches!(other, Self::Malformed | Self::TooComplex),
        }
    }

    /// Writes the type checker's text, which may name the class or the instruction.
    pub(crate) fn write_checked(self, class: &str, opcode: Option<Opcode>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use {Operand::*, Problem::*};
        match (self, opcode) {
            (BadConstantIndex(_) | BadConstantKind(_), _) => write!(f, "{self} in class {class}"),
            (FieldOfArray(index), _) => {
                write!(f, "Expecting reference to class in class {class} at constant pool index {index}")
            }
            (BadOperand(Uninitialized), _) => f.write_str("Bad operand type when invoking <init>"),
            (BadOperand(Array | ArrayOf(_) | TwoSlots) | ProtectedMember, Some(opcode))
            | (BadOperand(FieldOwner), Some(opcode @ Opcode::PutField)) => write!(f, "{self} in {opcode}"),
            (Subroutine, Some(Opcode::Wide)) => f.write_str("Bad wide instruction"),
            (Subroutine, Some(opcode)) => write!(f, "{self}: {:02x}", opcode as u8),
            _ => write!(f, "{self}"),
        }
    }

    /// Writes the text of HotSpot's older verifier, which infers types.
    pub(crate) fn write_inferred(self, offset: u16, holds_address: bool, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Problem::*;
        let pair = |local: u16| u32::from(local) + 1;
        f.write_str(match self {
            BadInstruction | ReservedOpcode(_) => return write!(f, "Illegal instruction found at offset {offset}"),
            TruncatedInstruction => {
                return write!(f, "Code stops in the middle of instruction  starting at offset {offset}");
            }
            BadLocal(local) if holds_address => return write!(f, "Cannot load return address from register {local}"),
            BadLocal(local) => return write!(f, "Register {local} contains wrong type"),
            UnsetLocal(local) => return write!(f, "Accessing value from uninitialized register {local}"),
            BadLocalPair(local) => return write!(f, "Register pair {local}/{} contains wrong type", pair(local)),
            UnsetLocalPair(local) => {
                return write!(f, "Accessing value from uninitialized register pair {local}/{}", pair(local));
            }
            BadOperand(operand) => return operand.write_inferred(f),
            FallsOffEnd => "Falling off the end of the code",
            SwitchPadding => "Non zero padding bytes in switch",
            UnsortedSwitch => "Unsorted lookup switch",
            BadConstantIndex(_) => "Illegal constant pool index",
            BadConstantKind(_) => "Illegal type in constant pool",
            NewOfArray => "Illegal creation of multi-dimensional array",
            BadElementType => "Bad type passed to newarray",
            TooManyDimensions => "Array with too many dimensions",
            MultiArrayOfClass | BadDimensions(_) => "Illegal dimension argument",
            InterfaceCount => "Inconsistent args_size for invokeinterface",
            ConstructorNotSpecial => "Must call initializers using invokespecial",
            SpecialOfStranger => "Illegal use of nonvirtual function call",
            StackUnderflow => "Unable to pop operand off an empty stack",
            StackOverflow => "Stack size too large",
            LocalOutOfRange => "Illegal local variable number",
            BadResult | MissingResult | UnexpectedResult => "Wrong return type in function",
            ProtectedConstructor => "Bad access to protected data",
            WrongConstructor | WrongSuperConstructor => "Call to wrong initialization method",
            UnconstructedReturn => "Constructor must call super() or this()",
            HandlerStart(_) | HandlerEnd(_) => "Illegal exception table range",
            HandlerTarget(_) => "Illegal exception table handler",
            CatchType(_) => "catch_type not a subclass of Throwable",
            _ => return write!(f, "{self}"),
        })
    }
}

impl Operand {
    fn write_inferred(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Value(Kind::Int) => "Expecting to find integer on stack",
            Self::Value(Kind::Reference) => "Expecting to find object/array on stack",
            Self::Value(kind) => return write!(f, "Expecting to find {} on stack", kind.name()),
            Self::Instance => "Expecting to find object on stack",
            // The misspelling is HotSpot's.
            Self::Uninitialized => "Expecting to find unitialized object on stack",
            Self::Array => "Expecting to find array on stack",
            Self::ArrayOf(Kind::Reference) => "Expecting to find array of objects or arrays on stack",
            Self::ArrayOf(Kind::Byte) => "Expecting to find array of bytes or Booleans on stack",
            Self::ArrayOf(kind) => return write!(f, "Expecting to find array of {}s on stack", kind.name()),
            Self::OneSlot | Self::TwoSlots => "Attempt to split long or double on the stack",
            Self::Argument => "Incompatible argument to function",
            Self::Receiver => "Incompatible object argument for function call",
            Self::SpecialReceiver => "Incompatible object argument for invokespecial",
            Self::FieldOwner => "Incompatible type for getting or setting field",
            Self::FieldValue => "Bad type in putfield/putstatic",
            Self::Exception => "Can only throw Throwable objects",
        })
    }
}
