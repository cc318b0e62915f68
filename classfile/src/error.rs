/// What is wrong with a class file, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind} at offset {offset}")]
pub struct Error {
    /// From the start of the class file, even inside a nested attribute.
    pub offset: usize,
    /// What is wrong.
    pub kind: ErrorKind,
}

/// The ways in which a class file can be unreadable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file, an attribute or the code ends too soon.
    #[error("unexpected end of data")]
    Truncated,
    /// The file or an attribute goes on after its contents.
    #[error("extra bytes")]
    TrailingBytes,
    /// The file does not start with `0xCAFEBABE`.
    #[error("not a class file: magic number {0:#010x}")]
    BadMagic(u32),
    /// The constant pool is malformed, or an index into it is wrong.
    #[error("{0}")]
    Pool(constpool::ErrorKind),
    /// A member's descriptor does not fit the grammar.
    #[error("malformed descriptor")]
    BadDescriptor,
    /// No instruction has this opcode, or `wide` does not apply to it.
    #[error("unknown opcode {0:#04x}")]
    UnknownOpcode(u8),
    /// A `newarray` has an unknown element type.
    #[error("unknown array type {0}")]
    UnknownArrayType(u8),
    /// A switch has a negative number of cases, or a `tableswitch` has none.
    #[error("malformed switch")]
    BadSwitch,
    /// A stack map frame has a reserved type.
    #[error("reserved frame type {0}")]
    UnknownFrameType(u8),
    /// A type in a stack map frame has an unknown tag.
    #[error("unknown verification type {0}")]
    UnknownVerificationType(u8),
    /// An annotation's value has an unknown tag.
    #[error("unknown annotation value tag {0:#04x}")]
    UnknownElementTag(u8),
    /// A type annotation has an unknown target.
    #[error("unknown type annotation target {0:#04x}")]
    UnknownTarget(u8),
    /// Annotation values nest deeper than [`MAX_NESTING`](crate::attribute::MAX_NESTING).
    #[error("annotation values nest too deeply")]
    TooDeep,
}

pub(crate) type Result<T, E = Error> = core::result::Result<T, E>;

impl From<constpool::Error> for Error {
    fn from(error: constpool::Error) -> Self {
        let kind = match error.kind {
            constpool::ErrorKind::Truncated => ErrorKind::Truncated,
            other => ErrorKind::Pool(other),
        };
        Self { offset: error.offset, kind }
    }
}
