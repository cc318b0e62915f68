//! All that the interpreter asks of the VM around it.

use classfile::Code;
use constpool::{ClassIndex, FieldIndex, Index, Kind};
use heap::{OutOfMemory, Ref, Root};

use crate::{Class, Malformed, Method, Slot, Thread, Value};

/// Says that the thread has a [pending exception](Thread::exception). With none pending, it unwinds every frame up
/// to the nearest [`Thread::call`], and no `catch` stops it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a Java exception is pending")]
pub struct Thrown;

/// The instruction that uses a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldOp {
    /// `getfield`.
    GetField,
    /// `putfield`.
    PutField,
    /// `getstatic`.
    GetStatic,
    /// `putstatic`.
    PutStatic,
}

/// The instruction that makes a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallOp {
    /// `invokevirtual`.
    Virtual,
    /// `invokespecial`.
    Special,
    /// `invokestatic`.
    Static,
    /// `invokeinterface`.
    Interface,
    /// `invokedynamic`.
    Dynamic,
}

impl CallOp {
    /// Whether the call's first argument is an object that must not be null.
    #[inline]
    pub fn has_receiver(self) -> bool {
        !matches!(self, CallOp::Static | CallOp::Dynamic)
    }
}

/// Where a field is.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// Its byte offset in the object, or for a static field in the mirror of `holder`.
    pub offset: u32,
    /// Its type.
    pub kind: Kind,
    /// Whether it is `volatile`.
    pub volatile: bool,
    /// The class that declares it, if it is static. The interpreter has it initialised.
    pub holder: Option<&'a Class>,
}

/// What a call site calls.
#[derive(Clone, Copy, Debug)]
pub enum Callee<'a> {
    /// Always this method: it is static, private or final, its class is final, or `invokespecial` chose it.
    /// The interpreter has a static method's class initialised.
    Direct(&'a Method),
    /// What [`Host::select`] finds for this method, or [`Host::select_virtual`] if an interface declares it.
    Virtual(&'a Method),
    /// What [`Host::select`] finds, on a receiver that must implement the interface that the instruction names.
    Interface(&'a Method, &'a Class),
    /// Always this method, on a receiver that must implement the interface: for `invokeinterface` of a private or final
    /// method, and for `invokespecial` in an interface.
    Checked(&'a Method, &'a Class),
    /// Always this method, with the root's object, if there is one, as an extra last argument: for `invokedynamic`
    /// and signature-polymorphic methods. A receiver at the site is checked for null. No class is initialised.
    WithAppendix(&'a Method, Option<Root>),
}

/// The value of a constant that the pool does not hold as a number.
#[derive(Clone, Copy, Debug)]
pub enum Constant {
    /// An object or null, in a slot that lives as long as the method.
    Reference(Root),
    /// A dynamic constant of a primitive type.
    Primitive(Slot),
}

/// Something that the interpreter needs an exception for.
#[derive(Clone, Copy, Debug)]
pub enum Fault<'a> {
    /// `NullPointerException`. The top frame is at the instruction that met the null.
    NullPointer,
    /// `ArrayIndexOutOfBoundsException`.
    IndexOutOfBounds {
        /// The index used.
        index: i32,
        /// The array's length.
        length: i32,
    },
    /// `ClassCastException`.
    ClassCast {
        /// The object's class.
        from: &'a Class,
        /// The class asked for.
        to: &'a Class,
    },
    /// `ArrayStoreException`, for a value of this class.
    ArrayStore(&'a Class),
    /// `ArithmeticException`.
    DivideByZero,
    /// `NegativeArraySizeException`, for this length.
    NegativeSize(i32),
    /// `StackOverflowError`. The stack's reserve is open while the host builds it.
    StackOverflow,
    /// `OutOfMemoryError`.
    OutOfMemory(OutOfMemory),
    /// `OutOfMemoryError`: no array can be that long, however large the heap.
    ArraySize,
    /// `IllegalMonitorStateException`: the thread does not hold the lock that it is to release, or a method has ended
    /// with a lock that it took.
    MonitorState,
    /// `InstantiationError`: `new` named this abstract class or interface.
    Instantiation(&'a Class),
    /// `IncompatibleClassChangeError`: the receiver of an interface call does not implement the interface.
    NotImplemented {
        /// The receiver's class.
        class: &'a Class,
        /// The interface that the call names.
        interface: &'a Class,
    },
    /// `IllegalAccessError`: the receiver of an `invokespecial` does not implement the calling interface.
    IllegalReceiver {
        /// The receiver's class.
        class: &'a Class,
        /// The interface that contains the call.
        interface: &'a Class,
    },
    /// `VerifyError`: the method's bytecode cannot be translated.
    Malformed(&'a Method, Malformed),
}

impl Fault<'_> {
    /// The name of the exception's class, as in `java/lang/NullPointerException`.
    pub fn class_name(&self) -> &'static str {
        match self {
            Fault::NullPointer => "java/lang/NullPointerException",
            Fault::IndexOutOfBounds { .. } => "java/lang/ArrayIndexOutOfBoundsException",
            Fault::ClassCast { .. } => "java/lang/ClassCastException",
            Fault::ArrayStore(_) => "java/lang/ArrayStoreException",
            Fault::DivideByZero => "java/lang/ArithmeticException",
            Fault::NegativeSize(_) => "java/lang/NegativeArraySizeException",
            Fault::StackOverflow => "java/lang/StackOverflowError",
            Fault::OutOfMemory(_) | Fault::ArraySize => "java/lang/OutOfMemoryError",
            Fault::MonitorState => "java/lang/IllegalMonitorStateException",
            Fault::Instantiation(_) => "java/lang/InstantiationError",
            Fault::NotImplemented { .. } => "java/lang/IncompatibleClassChangeError",
            Fault::IllegalReceiver { .. } => "java/lang/IllegalAccessError",
            Fault::Malformed(..) => "java/lang/VerifyError",
        }
    }
}

/// A [stepped](crate::MethodFlags::STEPPED) method, just before it runs a bytecode.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The method.
    pub method: &'a Method,
    /// The program counter.
    pub bci: u16,
    /// The local variables.
    pub locals: &'a [Value],
    /// The operand stack, bottom first.
    pub stack: &'a [Value],
}

/// The VM around one thread. It is called on slow paths only, and its answers are cached in the code.
///
/// Unless its docs say otherwise, a method may collect, block, and run Java through [`Thread::call`]. `from` is the
/// method whose pool an index refers to. A site may be resolved more than once, and must get the same answer.
///
/// A host needs only the methods that its code uses. By default classes count as initialised, a contended lock panics,
/// and anything that needs resolving ends the call with no exception.
///
/// # Safety
/// Bytecode must be type-safe (verified, or trusted), offsets and kinds must be those of the objects that the code
/// will meet, callees must take the site's arguments, and each record returned must stay in place for as long as the
/// method or class that it was returned for.
pub unsafe trait Host {
    /// The bytecode of a [`Body::Bytecode`](crate::Body) method. It must stay in place as long as the method.
    fn code<'a>(&'a self, method: &'a Method) -> Result<Code<'a>, Thrown>;

    /// Resolves a class, for `new`, an array, a cast or a `catch`.
    fn resolve_class(&self, from: &Method, index: ClassIndex) -> Result<&Class, Thrown> {
        _ = (from, index);
        Err(Thrown)
    }

    /// Resolves a field, and checks that `op` may use it.
    fn resolve_field(&self, from: &Method, op: FieldOp, index: FieldIndex) -> Result<Field<'_>, Thrown> {
        _ = (from, op, index);
        Err(Thrown)
    }

    /// Links the call at `bci`, whose instruction holds `index`.
    fn resolve_call(&self, from: &Method, bci: u16, op: CallOp, index: Index) -> Result<Callee<'_>, Thrown> {
        _ = (from, bci, op, index);
        Err(Thrown)
    }

    /// Resolves what `ldc` loads: a string, class, method type, method handle or dynamic constant.
    fn resolve_constant(&self, from: &Method, index: Index) -> Result<Constant, Thrown> {
        _ = (from, index);
        Err(Thrown)
    }

    /// Initialises `class` if need be (JVMS 5.5). Returns false if this thread is still in the middle of that.
    fn initialise(&self, class: &Class) -> Result<bool, Thrown> {
        _ = class;
        Ok(true)
    }

    /// Whether this thread is in the middle of initialising `class`. It must not collect or block. Only compiled code asks,
    /// and leaves the class to the interpreter if the answer is no.
    fn is_initialising(&self, class: &Class) -> bool {
        _ = class;
        false
    }

    /// The class of arrays of `element`.
    fn array_of(&self, element: &Class) -> Result<&Class, Thrown> {
        _ = element;
        Err(Thrown)
    }

    /// The class of arrays of a primitive kind.
    fn primitive_array(&self, kind: Kind) -> Result<&Class, Thrown> {
        _ = kind;
        Err(Thrown)
    }

    /// The method that a call of `resolved` runs on an instance of `receiver` (JVMS 5.4.6).
    fn select(&self, receiver: &Class, resolved: &Method) -> Result<&Method, Thrown> {
        _ = (receiver, resolved);
        Err(Thrown)
    }

    /// [`Host::select`] for an `invokevirtual` of a method that the named class inherits from an interface. Unlike
    /// `invokeinterface`, that may select a method that is not public.
    fn select_virtual(&self, receiver: &Class, resolved: &Method) -> Result<&Method, Thrown> {
        self.select(receiver, resolved)
    }

    /// Runs a [`Body::Native`](crate::Body) method. A `boolean`, `byte`, `char` or `short` result must be widened.
    ///
    /// # Safety
    /// `arguments` points to [`Method::argument_slots`] slots in the method's own frame. They stay there, and the
    /// collector updates the references among them, so their addresses serve as handles.
    unsafe fn call_native(&self, method: &Method, arguments: *mut Slot) -> Result<Slot, Thrown> {
        _ = (method, arguments);
        Err(Thrown)
    }

    /// Makes the exception for `fault`, and [throws](Thread::throw) it.
    fn raise(&self, fault: Fault<'_>) -> Thrown;

    /// Whether `method` and its callees may exceed the stack limit by a few kilobytes, so that a stack overflow does not
    /// interrupt them half done. It is called only at the limit, and must not collect.
    fn has_reserved_stack_access(&self, method: &Method) -> bool {
        _ = method;
        false
    }

    /// The thread has been [asked to poll](heap::Mutator::request_poll). An error is thrown from where it is.
    fn attend(&self) -> Result<(), Thrown> {
        Ok(())
    }

    /// Another thread holds the lock of `object`. Waits until this one has set `header::LOCKED`, and returns the
    /// object where it then is. A waiter sets `header::CONTENDED` to be woken.
    fn lock_contended(&self, object: Ref) -> Ref {
        panic!("{object:?} is contended, and the host cannot wait for it")
    }

    /// The same, for a `monitorenter` or a synchronized method's entry, where the host may [suspend](Thread::suspend).
    fn lock_or_suspend(&self, object: Ref) -> Result<Ref, Thrown> {
        Ok(self.lock_contended(object))
    }

    /// The lock of `object` was released with `header::CONTENDED` set, and both bits are now clear. It must not collect.
    fn wake(&self, object: Ref) {
        _ = object;
    }

    /// `method` has been translated, and so has a [`Method::code_size`]. It must not collect.
    fn translated(&self, method: &Method) {
        _ = method;
    }

    /// A [stepped](crate::MethodFlags::STEPPED) method is about to run a bytecode. An error is thrown from there.
    fn step(&self, thread: &Thread, step: Step<'_>) -> Result<(), Thrown> {
        _ = (thread, step);
        Ok(())
    }

    /// A stepped method has been entered, and is the top frame.
    fn frame_pushed(&self, method: &Method) {
        _ = method;
    }

    /// A stepped method is ending: with its result (`None` for `void`), or by an exception. It must not collect.
    fn frame_popped(&self, method: &Method, outcome: Result<Option<Value>, Thrown>) {
        _ = (method, outcome);
    }
}
