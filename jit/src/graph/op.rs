//! What a node can do.

use constpool::Kind;
use heap::{Root, ShapeId};
use interp::compiler::abi::Stub;
use interp::compiler::{BinaryOp, Reg, Test};

/// An operation whose result depends on its arguments alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pure {
    Binary(BinaryOp),
    Negate,
    /// To this type, which may be narrower than `int`.
    Convert(Kind),
    /// -1, 0 or 1, or this if the arguments are unordered.
    Compare(i8),
    /// `(left, right, then, otherwise)`.
    Select(Test),
    SameBits,
    Sqrt,
    Floor,
    Ceiling,
    Nearest,
    MultiplyAdd,
    Min,
    Max,
    Abs,
    BitCount,
    LeadingZeros,
    TrailingZeros,
    ReverseBytes,
    RotateLeft,
    RotateRight,
    MultiplyHigh,
    /// `(object)`, which is 0 for null.
    Shape,
    /// `(array)`, which is 0 for null.
    Length,
    /// `(shape)`: the `u32` at this offset of its class's record.
    ClassWord(u32),
    /// `(shape)`: its class's mirror.
    Mirror,
    /// `(shape, cache)`.
    IsSubtype,
    /// `(class)`.
    IsInitialising,
    /// `(array, value)`.
    Admits,
}

/// What a load or store touches. Its first argument is the object, and an element's index comes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Field { offset: u32, kind: Kind, is_static: bool },
    Element(Kind),
}

impl Place {
    pub fn kind(self) -> Kind {
        let (Place::Field { kind, .. } | Place::Element(kind)) = self;
        kind
    }
}

/// What one of `Unsafe`'s methods does with `(base, offset, values...)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Get,
    GetVolatile,
    Put,
    PutVolatile,
    CompareAndExchange,
    GetAndAdd,
    GetAndSet,
}

/// What a call's first argument is. The rest are the callee's slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Method,
    /// The method that is being compiled.
    Itself,
    /// A `ShapeCache`, and then the receiver's shape, come before the slots.
    Cached,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// One of the method's argument slots.
    Parameter(Reg),
    /// A slot of the frame that a loop's code takes over.
    Inherited(Reg),
    /// It has one argument for each of its block's predecessors.
    Phi,
    /// This and the next two are in no block, and are made wherever they are used.
    Constant(i64),
    Object(Root),
    /// The address of one of the VM's records.
    Symbol(usize),
    Pure(Pure),
    Load {
        place: Place,
        volatile: bool,
    },
    /// `(reference)`: reads the weak field at this offset. The collector and other threads clear that field, so this is
    /// never hoisted or merged with another load.
    LoadReferent {
        offset: u32,
    },
    /// The value is its last argument.
    Store {
        place: Place,
        volatile: bool,
        barrier: bool,
    },
    /// `has_base` says that the base is not null.
    Unsafe {
        access: Access,
        kind: Kind,
        has_base: bool,
    },
    /// `is_full` if stores may not pass later loads either.
    Fence {
        is_full: bool,
    },
    /// A fence that also rests the processor for a moment.
    Pause,
    CurrentThread,
    /// Takes the pending exception.
    TakeException,
    SetException,
    New {
        shape: ShapeId,
        size: u32,
    },
    NewArray {
        shape: ShapeId,
        element: Kind,
    },
    /// Exits unless the test holds.
    Guard(Test),
    /// `(index, length)`: exits unless the index is in range.
    InRange,
    /// Exits if the thread is asked to poll.
    Poll,
    /// The same, and also if the stack is full.
    Enter,
    /// Does nothing. It ends a loop's preheader, and has the exit for guards that move there.
    Anchor {
        may_speculate: bool,
    },
    /// Keeps its arguments alive, and in the heap.
    Keep,
    /// One of the VM's C functions. If it has an exit, it takes that when the result is 0. A `synchronized` method's
    /// own locking `is_paired`.
    Routine {
        stub: Stub,
        is_paired: bool,
    },
    /// The state of its exit is that of the frames while they wait.
    Call {
        callee: Callee,
        has_handlers: bool,
    },
    /// Works on a vector of elements of this type.
    Lanes(Lanes, Kind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    /// A copy of its argument in each lane.
    Splat,
    Load,
    Store,
    Pure(Pure),
    /// Combines the lanes of its argument into one number.
    Reduce(BinaryOp),
    /// A phi whose value is a vector.
    Phi,
}

impl Op {
    pub fn is_constant(self) -> bool {
        matches!(self, Op::Constant(_) | Op::Object(_) | Op::Symbol(_))
    }

    pub fn is_allocation(self) -> bool {
        matches!(self, Op::New { .. } | Op::NewArray { .. })
    }

    /// Whether it can go if nothing uses its value.
    pub fn is_removable(self) -> bool {
        match self {
            Op::Load { volatile, .. } => !volatile,
            Op::LoadReferent { .. } => true,
            Op::Lanes(lanes, _) => lanes != Lanes::Store,
            Op::Parameter(_) | Op::Inherited(_) | Op::Phi | Op::Pure(_) | Op::CurrentThread | Op::New { .. } => true,
            _ => false,
        }
    }

    /// Whether any field or element may have another value afterwards.
    pub fn clobbers_memory(self) -> bool {
        match self {
            Op::Load { volatile, .. } | Op::Store { volatile, .. } => volatile,
            Op::Unsafe { access, .. } => access != Access::Get,
            Op::Routine { stub, .. } => matches!(stub, Stub::Lock | Stub::Unlock | Stub::CopyArray),
            Op::Fence { .. } | Op::Pause | Op::Call { .. } => true,
            _ => false,
        }
    }
}
