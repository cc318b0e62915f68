//! The frames of `StackMapTable` (JVMS 4.7.4).

use crate::error::{ErrorKind, Result};
use crate::wire::{Decode, Encode, Reader, Writer};
use constpool::ClassIndex;
use smallvec::SmallVec;

/// The type of a local variable or operand. A `Long` or `Double` is one item, though it takes two slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VerificationType {
    /// Unusable.
    Top,
    /// An `int` or anything smaller.
    Integer,
    /// A `float`.
    Float,
    /// A `double`.
    Double,
    /// A `long`.
    Long,
    /// `null`.
    Null,
    /// `this`, before a constructor has been called on it.
    UninitializedThis,
    /// An instance of a class or array class.
    Object(ClassIndex),
    /// What the `new` at this bytecode index made, before a constructor has been called on it.
    Uninitialized(u16),
}

impl VerificationType {
    /// How many slots a value of this type takes.
    pub const fn slots(self) -> usize {
        if matches!(self, Self::Long | Self::Double) { 2 } else { 1 }
    }
}

/// The locals or operands of a frame.
pub type VerificationTypes = SmallVec<[VerificationType; 6]>;

/// One frame, relative to the one before it. Short and extended forms are folded; the shortest is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackMapFrame {
    /// The first frame's bytecode index; for later frames, one less than the distance from the previous one.
    pub offset_delta: u16,
    /// How the types differ.
    pub kind: FrameKind,
}

/// How a frame's types differ from the previous frame's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FrameKind {
    /// The same locals, and no operands.
    Same,
    /// The same locals, and one operand.
    SameLocalsOneStack(VerificationType),
    /// One to three locals fewer, and no operands.
    Chop(u8),
    /// One to three locals more, and no operands.
    Append(VerificationTypes),
    /// All types anew.
    Full {
        /// The local variables, from slot 0.
        locals: VerificationTypes,
        /// The operands, from the bottom.
        stack: VerificationTypes,
    },
}

impl FrameKind {
    /// All types that the frame lists.
    pub(crate) fn types_mut(&mut self) -> impl Iterator<Item = &mut VerificationType> {
        let (locals, stack): (&mut [_], &mut [_]) = match self {
            Self::Same | Self::Chop(_) => (&mut [], &mut []),
            Self::SameLocalsOneStack(operand) => (&mut [], core::slice::from_mut(operand)),
            Self::Append(locals) => (locals, &mut []),
            Self::Full { locals, stack } => (locals, stack),
        };
        locals.iter_mut().chain(stack)
    }
}

const ONE_STACK: u8 = 64;
const RESERVED: u8 = 128;
const ONE_STACK_EXTENDED: u8 = 247;
/// The types below this chop locals, and those above it append some.
const SAME_EXTENDED: u8 = 251;
const FULL: u8 = 255;

impl Decode<'_> for StackMapFrame {
    #[inline]
    fn decode(reader: &mut Reader<'_>) -> Result<Self> {
        let tag: u8 = reader.read()?;
        let offset_delta = match tag {
            ..RESERVED => (tag % ONE_STACK).into(),
            RESERVED..ONE_STACK_EXTENDED => return Err(reader.bad_tag(ErrorKind::UnknownFrameType(tag))),
            _ => reader.read()?,
        };
        let kind = match tag {
            ..ONE_STACK | SAME_EXTENDED => FrameKind::Same,
            ONE_STACK..=ONE_STACK_EXTENDED => FrameKind::SameLocalsOneStack(reader.read()?),
            FULL => FrameKind::Full { locals: reader.counted(Reader::read)?, stack: reader.counted(Reader::read)? },
            _ if tag < SAME_EXTENDED => FrameKind::Chop(SAME_EXTENDED - tag),
            _ => FrameKind::Append(reader.repeat((tag - SAME_EXTENDED).into(), Reader::read)?),
        };
        Ok(Self { offset_delta, kind })
    }
}

impl Encode for StackMapFrame {
    fn encode(&self, out: &mut Writer) {
        let delta = &self.offset_delta;
        let short = u8::try_from(*delta).ok().filter(|&delta| delta < ONE_STACK);
        match (&self.kind, short) {
            (FrameKind::Same, Some(delta)) => out.put(&delta),
            (FrameKind::Same, None) => out.put(&SAME_EXTENDED).put(delta),
            (FrameKind::SameLocalsOneStack(operand), Some(delta)) => out.put(&(ONE_STACK + delta)).put(operand),
            (FrameKind::SameLocalsOneStack(operand), None) => out.put(&ONE_STACK_EXTENDED).put(delta).put(operand),
            (FrameKind::Chop(count @ ..=3), _) => out.put(&(SAME_EXTENDED - count)).put(delta),
            (FrameKind::Append(locals), _) if locals.len() <= 3 => {
                out.put(&(SAME_EXTENDED + locals.len() as u8)).put(delta).all(locals)
            }
            (FrameKind::Full { locals, stack }, _) => out.put(&FULL).put(delta).put(&**locals).put(&**stack),
            (FrameKind::Chop(_) | FrameKind::Append(_), _) => {
                out.overflowed = true;
                out
            }
        };
    }
}

impl Decode<'_> for VerificationType {
    #[inline]
    fn decode(reader: &mut Reader<'_>) -> Result<Self> {
        Ok(match reader.read::<u8>()? {
            0 => Self::Top,
            1 => Self::Integer,
            2 => Self::Float,
            3 => Self::Double,
            4 => Self::Long,
            5 => Self::Null,
            6 => Self::UninitializedThis,
            7 => Self::Object(reader.read()?),
            8 => Self::Uninitialized(reader.read()?),
            tag => return Err(reader.bad_tag(ErrorKind::UnknownVerificationType(tag))),
        })
    }
}

impl Encode for VerificationType {
    #[inline]
    fn encode(&self, out: &mut Writer) {
        match self {
            Self::Top => out.put(&0u8),
            Self::Integer => out.put(&1u8),
            Self::Float => out.put(&2u8),
            Self::Double => out.put(&3u8),
            Self::Long => out.put(&4u8),
            Self::Null => out.put(&5u8),
            Self::UninitializedThis => out.put(&6u8),
            Self::Object(class) => out.put(&7u8).put(class),
            Self::Uninitialized(bci) => out.put(&8u8).put(bci),
        };
    }
}
