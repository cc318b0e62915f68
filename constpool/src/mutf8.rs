//! Modified UTF-8 (JVMS 4.4.7): each UTF-16 unit is encoded alone, and NUL takes two bytes.

use alloc::borrow::{Cow, ToOwned};
use alloc::{string::String, vec::Vec};
use core::{borrow::Borrow, fmt, iter::FusedIterator, ops::Deref, ops::RangeInclusive};
use ref_cast::{RefCastCustom, ref_cast_custom};

const REPLACEMENT: u16 = char::REPLACEMENT_CHARACTER as u16;
const FIRST_SURROGATE: u16 = 0xd800;
/// One code point for each surrogate. Unicode leaves them unassigned, and has renderers ignore them.
const SURROGATE_TAGS: RangeInclusive<char> = '\u{e0800}'..='\u{e0fff}';

/// Text in modified UTF-8: to [`Mutf8Buf`] what `str` is to `String`.
///
/// It holds any Java string without loss, lone surrogates too, and compares and hashes as its bytes. The bytes
/// need not be [valid](Self::is_valid): those that are not decode as U+FFFD.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash, RefCastCustom)]
#[repr(transparent)]
pub struct Mutf8([u8]);

impl Mutf8 {
    /// Wraps bytes without checking them.
    #[ref_cast_custom]
    pub const fn new(bytes: &[u8]) -> &Self;

    /// Encodes `text`, borrowing it unless it has a NUL or a character past U+FFFF.
    #[inline]
    pub fn encode(text: &str) -> Cow<'_, Self> {
        if encodes_alike(text) {
            Cow::Borrowed(Self::new(text.as_bytes()))
        } else {
            Cow::Owned(text.encode_utf16().collect())
        }
    }

    /// The encoded bytes.
    #[inline]
    pub const fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The length in bytes.
    #[inline]
    pub const fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no text.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether every unit is well formed and in its shortest form.
    #[inline]
    pub fn is_valid(&self) -> bool {
        self.is_plain() || self.all_units(|unit, size| size == encoded_size(unit))
    }

    /// Whether every unit is well formed, overlong forms allowed, as in class files before version 48.
    pub fn is_well_formed(&self) -> bool {
        self.all_units(|_, _| true)
    }

    /// Whether this is all ASCII other than NUL, which is tested eight bytes at a time.
    #[inline]
    fn is_plain(&self) -> bool {
        const ONES: u64 = u64::from_ne_bytes([1; 8]);
        let Some(last) = self.0.last_chunk() else { return self.0.iter().all(|byte| (1..0x80).contains(byte)) };
        // Taking one from a NUL sets its top bit. Any borrow that it passes on no longer matters.
        let marks = |word: &[u8; 8]| u64::from_ne_bytes(*word) | u64::from_ne_bytes(*word).wrapping_sub(ONES);
        self.0.as_chunks().0.iter().fold(marks(last), |seen, word| seen | marks(word)) & (ONES << 7) == 0
    }

    fn all_units(&self, accept: impl Fn(u16, usize) -> bool) -> bool {
        let mut rest = &self.0;
        while let Some((_, size)) = first_unit(rest).filter(|&(unit, size)| accept(unit, size)) {
            rest = &rest[size..];
        }
        rest.is_empty()
    }

    /// The UTF-16 units of the Java string.
    #[inline]
    pub fn utf16(&self) -> Utf16<'_> {
        Utf16(&self.0)
    }

    /// The characters, with U+FFFD for each lone surrogate.
    pub fn chars(&self) -> impl Iterator<Item = char> {
        char::decode_utf16(self.utf16()).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    /// The same bytes as a `str`, if they mean the same in UTF-8.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok().filter(|text| encodes_alike(text))
    }

    /// The text in UTF-8, with U+FFFD for each lone surrogate.
    #[inline]
    pub fn to_string_lossy(&self) -> Cow<'_, str> {
        self.as_str().map_or_else(|| Cow::Owned(self.chars().collect()), Cow::Borrowed)
    }

    /// The text in UTF-8, in a form that [`Mutf8Buf::from_escaped`] reverses. `Display` writes this form.
    ///
    /// A lone surrogate becomes U+FFFD followed by an invisible code point in U+E0800..=U+E0FFF that identifies it.
    /// Those code points, which Unicode leaves unassigned, are themselves escaped as two surrogates.
    pub fn to_escaped_string(&self) -> Cow<'_, str> {
        if let Some(text) = self.as_str() {
            return Cow::Borrowed(text);
        }
        let escape = |unit: u16| {
            let tag = char::from_u32(u32::from(*SURROGATE_TAGS.start()) + u32::from(unit - FIRST_SURROGATE));
            [char::REPLACEMENT_CHARACTER].into_iter().chain(tag)
        };
        let mut text = String::with_capacity(self.len());
        for decoded in char::decode_utf16(self.utf16()) {
            match decoded {
                Ok(tag) if SURROGATE_TAGS.contains(&tag) => {
                    text.extend(tag.encode_utf16(&mut [0; 2]).iter().copied().flat_map(escape));
                }
                Ok(character) => text.push(character),
                Err(lone) => text.extend(escape(lone.unpaired_surrogate())),
            }
        }
        Cow::Owned(text)
    }
}

/// Whether `text` has the same bytes in UTF-8 and in modified UTF-8.
#[inline]
fn encodes_alike(text: &str) -> bool {
    text.bytes().all(|byte| (1..0xf0).contains(&byte))
}

fn encoded_size(unit: u16) -> usize {
    match unit {
        1..0x80 => 1,
        0 | 0x80..0x800 => 2,
        _ => 3,
    }
}

/// The unit at the start of `bytes`, and its size.
#[inline]
fn first_unit(bytes: &[u8]) -> Option<(u16, usize)> {
    let bits = |byte: u8, mask: u8| u16::from(byte & mask);
    match *bytes {
        [a @ 1..0x80, ..] => Some((a.into(), 1)),
        [a @ 0xc0..0xe0, b @ 0x80..0xc0, ..] => Some((bits(a, 0x1f) << 6 | bits(b, 0x3f), 2)),
        [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => {
            Some((bits(a, 0x0f) << 12 | bits(b, 0x3f) << 6 | bits(c, 0x3f), 3))
        }
        _ => None,
    }
}

/// The UTF-16 units of a [`Mutf8`].
#[derive(Clone, Debug)]
pub struct Utf16<'a>(&'a [u8]);

impl Iterator for Utf16<'_> {
    type Item = u16;

    #[inline]
    fn next(&mut self) -> Option<u16> {
        let (unit, size) = first_unit(self.0).unwrap_or((REPLACEMENT, 1));
        self.0 = self.0.get(size..)?;
        Some(unit)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len().div_ceil(3), Some(self.0.len()))
    }
}

impl FusedIterator for Utf16<'_> {}

/// Owned text in modified UTF-8.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mutf8Buf(Vec<u8>);

impl Mutf8Buf {
    /// Wraps bytes without checking them.
    pub const fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    /// Encodes a Java string.
    pub fn from_utf16(units: &[u16]) -> Self {
        units.iter().copied().collect()
    }

    /// Encodes `text`, and restores the lone surrogates that [`Mutf8::to_escaped_string`] escaped in any part of it.
    pub fn from_escaped(text: &str) -> Self {
        if encodes_alike(text) {
            return text.into();
        }
        let (mut encoded, mut characters) = (Self::default(), text.chars().peekable());
        while let Some(character) = characters.next() {
            match characters.next_if(|tag| character == char::REPLACEMENT_CHARACTER && SURROGATE_TAGS.contains(tag)) {
                Some(tag) => encoded.push(FIRST_SURROGATE + (tag as u32 - *SURROGATE_TAGS.start() as u32) as u16),
                None => character.encode_utf16(&mut [0; 2]).iter().for_each(|&unit| encoded.push(unit)),
            }
        }
        encoded
    }

    /// The encoded bytes.
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    /// Appends one UTF-16 unit.
    pub fn push(&mut self, unit: u16) {
        let tail = |shift: u32| 0x80 | (unit >> shift) as u8 & 0x3f;
        match encoded_size(unit) {
            1 => self.0.push(unit as u8),
            2 => self.0.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
            _ => self.0.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
        }
    }

    /// Appends text.
    pub fn append(&mut self, text: &Mutf8) {
        self.0.extend_from_slice(&text.0);
    }
}

impl FromIterator<u16> for Mutf8Buf {
    fn from_iter<I: IntoIterator<Item = u16>>(units: I) -> Self {
        let units = units.into_iter();
        let mut text = Self(Vec::with_capacity(units.size_hint().0));
        units.for_each(|unit| text.push(unit));
        text
    }
}

impl From<&str> for Mutf8Buf {
    fn from(text: &str) -> Self {
        Mutf8::encode(text).into_owned()
    }
}

impl From<String> for Mutf8Buf {
    fn from(text: String) -> Self {
        if encodes_alike(&text) { Self(text.into_bytes()) } else { text.encode_utf16().collect() }
    }
}

impl From<&Mutf8> for Mutf8Buf {
    fn from(text: &Mutf8) -> Self {
        text.to_owned()
    }
}

/// Text in either encoding, for functions that take both.
pub trait Text {
    /// The text in modified UTF-8, borrowed where it can be.
    fn to_mutf8(&self) -> Cow<'_, Mutf8>;
}

impl Text for str {
    fn to_mutf8(&self) -> Cow<'_, Mutf8> {
        Mutf8::encode(self)
    }
}

impl Text for String {
    fn to_mutf8(&self) -> Cow<'_, Mutf8> {
        Mutf8::encode(self)
    }
}

impl Text for Mutf8 {
    fn to_mutf8(&self) -> Cow<'_, Mutf8> {
        Cow::Borrowed(self)
    }
}

impl Text for Mutf8Buf {
    fn to_mutf8(&self) -> Cow<'_, Mutf8> {
        Cow::Borrowed(self)
    }
}

impl<T: Text + ?Sized> Text for &T {
    fn to_mutf8(&self) -> Cow<'_, Mutf8> {
        T::to_mutf8(self)
    }
}

impl ToOwned for Mutf8 {
    type Owned = Mutf8Buf;

    fn to_owned(&self) -> Mutf8Buf {
        Mutf8Buf(self.0.to_vec())
    }
}

impl Deref for Mutf8Buf {
    type Target = Mutf8;

    #[inline]
    fn deref(&self) -> &Mutf8 {
        Mutf8::new(&self.0)
    }
}

impl Borrow<Mutf8> for Mutf8Buf {
    #[inline]
    fn borrow(&self) -> &Mutf8 {
        self
    }
}

impl AsRef<[u8]> for Mutf8 {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Default for &Mutf8 {
    fn default() -> Self {
        Mutf8::new(&[])
    }
}

impl PartialEq<str> for Mutf8 {
    #[inline]
    fn eq(&self, text: &str) -> bool {
        // For a literal, the condition is decided at compile time.
        if encodes_alike(text) { self.0 == *text.as_bytes() } else { *self == *Mutf8::encode(text) }
    }
}

impl PartialEq<&str> for Mutf8Buf {
    fn eq(&self, text: &&str) -> bool {
        **self == **text
    }
}

impl fmt::Display for Mutf8 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_escaped_string())
    }
}

impl fmt::Debug for Mutf8 {
    /// Quoted and escaped, so that lone surrogates and control characters show.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for decoded in char::decode_utf16(self.utf16()) {
            match decoded {
                Ok('\'') => f.write_str("'")?,
                Ok(character) => write!(f, "{}", character.escape_debug())?,
                Err(lone) => write!(f, "\\u{{{:x}}}", lone.unpaired_surrogate())?,
            }
        }
        f.write_str("\"")
    }
}

impl fmt::Display for Mutf8Buf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, f)
    }
}

impl fmt::Debug for Mutf8Buf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}
