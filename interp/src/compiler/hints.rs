//! What a class library can tell a compiler.

/// What a class library knows about one of its methods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint {
    /// Nothing.
    #[default]
    None,
    /// It is worth inlining whatever its size.
    Inline,
    /// It must not be inlined.
    NeverInline,
    /// It is `Class.isInstance`.
    IsInstance,
    /// It is `Class.isAssignableFrom`.
    IsAssignableFrom,
    /// It is `Class.isArray`.
    IsArray,
    /// It is `Class.isInterface`.
    IsInterface,
    /// It is `Class.isPrimitive`.
    IsPrimitive,
    /// It is `Class.cast`.
    Cast,
    /// It returns the mirror of the class that called its caller.
    CallerClass,
    /// It is `equals` of a final class, whose instances differ if the arrays in the field at this offset differ in length.
    SameContents(u16),
    /// It returns the field of its receiver at this offset, if that is not zero or null.
    Cached(u16),
    /// It returns an instance of its own class, whose final field at this offset holds its only argument.
    Box(u16),
    /// It returns the weak field of its receiver at this offset, which a loop must read again in each iteration.
    GetReferent(u16),
    /// It says whether the field of its receiver at this offset refers to its argument.
    RefersTo(u16),
    /// It takes a `byte[]` and an index, and reads the `char` there or, given one, writes it.
    WideChar,
    /// It is `Math.floor`.
    Floor,
    /// It is `Math.ceil`.
    Ceiling,
    /// It is `Math.rint`.
    Nearest,
    /// It is `Math.fma`.
    MultiplyAdd,
    /// It does nothing, but a loop that calls it is waiting for another thread to write something.
    SpinWait,
    /// It may answer true if the compiler knows which object its argument is.
    IsConstant,
    /// It returns its first argument, and all else that it does is keep statistics for a compiler.
    FirstArgument,
}

/// Whether a field can change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Constancy {
    /// It can.
    #[default]
    Variable,
    /// Seldom, and the VM tells the compiler each time: it is a reference, such as a call site's target.
    Settled,
    /// Not after its object has been constructed.
    Final,
    /// Not once it is other than zero or null. If it is an array, the same goes for the elements, to so many
    /// dimensions.
    Stable(u8),
}
