use crate::{Index, Tag};

/// What is wrong with a pool, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at offset {offset}")]
pub struct Error {
    /// Where the faulty entry starts in the parsed bytes; where the pool starts, if there is no such entry.
    pub offset: usize,
    /// What is wrong.
    pub kind: ErrorKind,
}

/// The ways in which a pool can be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The bytes end before the pool does.
    #[error("the constant pool is truncated")]
    Truncated,
    /// The count is zero, though it includes the unused entry 0.
    #[error("the constant pool's count is zero")]
    ZeroCount,
    /// An entry has a tag that no version of the JVMS defines.
    #[error("unknown constant tag {0}")]
    UnknownTag(u8),
    /// A `Long` or `Double`, which takes two slots, is in the last one.
    #[error("two-slot constant {0} overruns the pool")]
    Overrun(Index),
    /// The index is zero, past the end, or the second slot of a `Long` or `Double`.
    #[error("no constant {0}")]
    NoEntry(Index),
    /// The entry is of another kind than its use demands.
    #[error("constant {index} is a {found}, not a {expected}")]
    WrongTag {
        /// The entry.
        index: Index,
        /// What its use demands.
        expected: Tag,
        /// What it is.
        found: Tag,
    },
    /// A method handle's kind is not between 1 and 9.
    #[error("unknown method handle kind {0}")]
    UnknownReferenceKind(u8),
}
