//! Between a VM's strings and modified UTF-8.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Range;

use constpool::Mutf8;
use smallvec::SmallVec;

use crate::Text;

impl<'a> Text<'a> {
    /// The number of UTF-16 units.
    pub fn len(self) -> usize {
        match self {
            Self::Latin1(bytes) => bytes.len(),
            Self::Utf16(units) => units.len(),
        }
    }

    /// Whether there are no characters.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The UTF-16 units.
    pub fn units(self) -> impl Iterator<Item = u16> + 'a {
        let (bytes, units): (&[u8], &[u16]) = match self {
            Self::Latin1(bytes) => (bytes, &[]),
            Self::Utf16(units) => (&[], units),
        };
        bytes.iter().map(|&byte| byte.into()).chain(units.iter().copied())
    }

    /// The text in modified UTF-8, borrowed if it is plain ASCII.
    pub fn to_mutf8(self) -> Cow<'a, Mutf8> {
        match self {
            Self::Latin1(bytes) if is_plain(bytes) => Cow::Borrowed(Mutf8::new(bytes)),
            _ => Cow::Owned(self.units().collect()),
        }
    }

    /// Lends `text`, decoded, to `use_text`.
    pub fn decode<R>(text: &Mutf8, use_text: impl FnOnce(Text<'_>) -> R) -> R {
        if is_plain(text.as_bytes()) {
            use_text(Text::Latin1(text.as_bytes()))
        } else {
            use_text(Text::Utf16(&text.utf16().collect::<SmallVec<[u16; 128]>>()))
        }
    }

    pub(crate) fn slice(self, range: Range<usize>) -> Option<Self> {
        match self {
            Self::Latin1(bytes) => bytes.get(range).map(Self::Latin1),
            Self::Utf16(units) => units.get(range).map(Self::Utf16),
        }
    }

    /// The length of [`to_mutf8`](Self::to_mutf8), without making it.
    pub(crate) fn mutf8_len(self) -> usize {
        self.units().map(|unit| 1 + usize::from(unit == 0 || unit >= 0x80) + usize::from(unit >= 0x800)).sum()
    }
}

/// Whether each byte is the same in Latin-1 and in modified UTF-8. With no early exit, the loop is vectorised.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    bytes.iter().fold(true, |plain, byte| plain & (byte.cast_signed() > 0))
}

/// Shows a lone surrogate as U+FFFD.
impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        char::decode_utf16(self.units()).try_for_each(|it| f.write_char(it.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}
