//! Library methods that are single instructions.

use constpool::descriptor::Kind;

/// Where a string keeps its characters, as byte offsets of fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StringLayout {
    /// The `byte[]`.
    pub value: u16,
    /// The `byte` that is 0 if each character takes one byte, and 1 if it takes two.
    pub coder: u16,
}

/// A method that the interpreter can run with no call. The host names it with a [`Shortcut`](crate::Shortcut).
///
/// The memory operations take `(receiver, Object base, long offset, values...)` as `Unsafe`'s do: a null base makes
/// the offset an address. Only those that say so ever decline, so the others need no working body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Intrinsic {
    /// Does nothing, but its arguments are alive until then: `Reference.reachabilityFence`.
    Nothing,
    /// Returns the bits of its first argument: `floatToRawIntBits`, `longBitsToDouble` and their inverses.
    SameBits,
    /// `Objects.requireNonNull`: returns its first argument. It declines a null.
    NonNull,
    /// `Objects.checkIndex` of an `int` index and length: returns the index. It declines one that is out of range.
    CheckIndex,
    /// `String.length`.
    StringLength(StringLayout),
    /// `String.charAt`. It declines an index that is out of range.
    StringCharAt(StringLayout),
    /// `Math.sqrt`.
    Sqrt,
    /// `Math.min` of `Int`, `Long`, `Float` or `Double`.
    Min(Kind),
    /// `Math.max` of `Int`, `Long`, `Float` or `Double`.
    Max(Kind),
    /// `Math.abs` of `Int`, `Long`, `Float` or `Double`.
    Abs(Kind),
    /// `bitCount` of `Int` or `Long`.
    BitCount(Kind),
    /// `numberOfLeadingZeros` of `Int` or `Long`.
    LeadingZeros(Kind),
    /// `numberOfTrailingZeros` of `Int` or `Long`.
    TrailingZeros(Kind),
    /// `reverseBytes` of `Int` or `Long`.
    ReverseBytes(Kind),
    /// `rotateLeft` of `Int` or `Long`.
    RotateLeft(Kind),
    /// `rotateRight` of `Int` or `Long`.
    RotateRight(Kind),
    /// `Math.multiplyHigh`.
    MultiplyHigh,
    /// `Object.getClass`: the mirror of the first argument's class.
    GetClass,
    /// `Object.hashCode` and `System.identityHashCode`. It declines a null.
    IdentityHash,
    /// `Thread.currentThread`: the value of [`Thread::current`](crate::Thread::current).
    CurrentThread,
    /// `System.arraycopy`. It declines whatever would throw.
    ArrayCopy,
    /// A plain load, aligned or not.
    Get(Kind),
    /// A plain store, aligned or not.
    Put(Kind),
    /// A volatile load, which also serves for acquire and opaque.
    GetVolatile(Kind),
    /// A volatile store.
    PutVolatile(Kind),
    /// A release store, which also serves for opaque.
    PutRelease(Kind),
    /// Stores the second value if the first is there, and says whether it was. `Int`, `Long` or `Reference`.
    CompareAndSet(Kind),
    /// The same, but returns what was there.
    CompareAndExchange(Kind),
    /// Adds to an `Int` or `Long`, and returns what was there.
    GetAndAdd(Kind),
    /// Stores an `Int`, `Long` or `Reference`, and returns what was there.
    GetAndSet(Kind),
    /// `loadFence` and `storeFence`.
    OrderingFence,
    /// `fullFence`.
    FullFence,
}
