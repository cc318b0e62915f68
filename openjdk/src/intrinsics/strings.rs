//! Strings. Most leaves here take Latin-1 only, and leave UTF-16 to Java.

use memchr::{memchr, memmem, memrchr};
use runtime::heap::Ref;
use runtime::interp::{Intrinsic, Shortcut, Slot, StringLayout, Thread};
use runtime::{Class, Kind};
use smallvec::SmallVec;

use super::leaf::{BoundClass, Field, Object, Parameter, leaf};

static VALUE: Field<Ref> = Field::new();
static CODER: Field<u8> = Field::new();
static HASH: Field<u32> = Field::new();
/// Set after the three fields above.
pub(super) static STRING: BoundClass = BoundClass::new();

#[derive(Clone, Copy)]
pub(super) struct Text<'t> {
    object: Object<'t>,
    array: Object<'t>,
    bytes: &'t [u8],
    is_latin1: bool,
}

impl<'t> Parameter<'t> for Text<'t> {
    #[inline(always)]
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self> {
        // SAFETY: the slot holds a string or null.
        unsafe { Text::of(Object::new(thread, slot)?) }
    }
}

impl<'t> Text<'t> {
    /// # Safety
    /// `object` is a string, and the fields have been bound.
    #[inline(always)]
    unsafe fn of(object: Object<'t>) -> Option<Self> {
        // SAFETY: passed on to the caller.
        unsafe {
            let is_latin1 = object.field(&CODER).get() == 0;
            object.follow(&VALUE).map(|(array, bytes)| Text { object, array, bytes, is_latin1 })
        }
    }

    #[inline(always)]
    fn latin1(self) -> Option<&'t [u8]> {
        self.is_latin1.then_some(self.bytes)
    }

    /// Its bytes, and whether they are Latin-1 rather than UTF-16.
    pub fn encoded(self) -> (&'t [u8], bool) {
        (self.bytes, self.is_latin1)
    }

    fn equals(self, other: Option<Object<'t>>) -> Option<bool> {
        Some(match other {
            Some(other) if other.is(self.object) => true,
            Some(other) if other.class() == self.object.class() => {
                // SAFETY: it has the class of a string.
                let other = unsafe { Text::of(other) }?;
                self.is_latin1 == other.is_latin1 && self.bytes == other.bytes
            }
            _ => false,
        })
    }

    /// Two strings of different widths are left to Java.
    fn compare(self, other: Text<'t>) -> Option<i32> {
        let (a, b) = (self.is_latin1 == other.is_latin1).then_some((self.bytes, other.bytes))?;
        let unit = |bytes: &[u8], at: usize| i32::from(u16::from_ne_bytes(bytes.as_chunks().0[at / 2]));
        Some(match super::arrays::first_difference(a, b) {
            Some(at) if self.is_latin1 => i32::from(a[at]) - i32::from(b[at]),
            Some(at) => unit(a, at) - unit(b, at),
            None => (a.len() as i32 - b.len() as i32) >> u32::from(!self.is_latin1),
        })
    }

    fn hash(self) -> Option<i32> {
        // SAFETY: the object is a string.
        let cached = unsafe { self.object.field(&HASH) };
        let mut hash = cached.get() as i32;
        if hash == 0 {
            hash = super::arrays::hash(0, self.latin1()?, i32::from);
            // Java must note a hash of zero, or a long string would be hashed each time.
            (hash != 0).then(|| cached.set(hash as u32))?;
        }
        Some(hash)
    }

    fn substring(self, begin: usize, end: usize) -> Option<Object<'t>> {
        match self.latin1()?.get(begin..end)?.len() {
            length if length == self.bytes.len() => Some(self.object),
            length => new_latin1(self.array, begin, length),
        }
    }
}

/// The bytes of the same text in UTF-16.
pub(super) fn widened(latin1: &[u8]) -> impl Iterator<Item = u8> {
    latin1.iter().flat_map(|&byte| u16::from(byte).to_ne_bytes())
}

/// A string of some of the bytes of `array`. The empty one is a constant that only Java knows.
pub(super) fn new_latin1(array: Object<'_>, from: usize, length: usize) -> Option<Object<'_>> {
    string_of(array.copy(from, Some(length).filter(|&length| length > 0)?)?)
}

/// The string whose Latin-1 text is the new array `bytes`.
#[inline(always)]
pub(super) fn string_of(bytes: Object<'_>) -> Option<Object<'_>> {
    // SAFETY: `String` was initialised first of all, and a zero coder means Latin-1.
    unsafe { bytes.wrap(STRING.get()?, &VALUE) }
}

/// The same for UTF-16, of which some unit must be outside Latin-1.
pub(super) fn wide_string_of(bytes: Object<'_>) -> Option<Object<'_>> {
    // SAFETY: it is a string.
    string_of(bytes).inspect(|string| unsafe { string.field(&CODER) }.set(1))
}

fn find_byte(text: Text<'_>, character: i32, from: usize) -> Option<Option<usize>> {
    Some(memchr(character.try_into().ok()?, text.latin1()?.get(from..)?).map(|index| from + index))
}

fn find(text: Text<'_>, part: Text<'_>, from: usize) -> Option<Option<usize>> {
    if text.is_latin1 {
        return Some(memmem::find(text.bytes.get(from..)?, part.latin1()?).map(|index| from + index));
    }
    let rest = text.bytes.get(2 * from..)?;
    // Bytes may match at an odd offset, which is in the middle of a unit. That is rare, and left to Java.
    let found = match part.latin1() {
        Some(latin1) => memmem::find(rest, &widened(latin1).collect::<SmallVec<[u8; 64]>>()),
        None => memmem::find(rest, part.bytes),
    };
    found.is_none_or(|at| at % 2 == 0).then(|| found.map(|at| from + at / 2))
}

pub(super) fn string(class: &Class, name: &str, descriptor: &str) -> Option<Shortcut> {
    let value = VALUE.bind(class, "value", Kind::Reference)?.try_into().ok()?;
    let layout = StringLayout { value, coder: CODER.bind(class, "coder", Kind::Byte)?.try_into().ok()? };
    HASH.bind(class, "hash", Kind::Int)?;
    STRING.set(class);
    Some(match (name, descriptor) {
        ("length", "()I") => Shortcut::Intrinsic(Intrinsic::StringLength(layout)),
        ("charAt", "(I)C") => Shortcut::Intrinsic(Intrinsic::StringCharAt(layout)),
        ("equals", "(Ljava/lang/Object;)Z") => leaf!(|this: Text, other: Option<Object>| this.equals(other)?),
        ("hashCode", "()I") => leaf!(|this: Text| this.hash()?),
        ("compareTo", "(Ljava/lang/String;)I") => leaf!(|this: Text, other: Text| this.compare(other)?),
        ("startsWith", "(Ljava/lang/String;I)Z") => {
            leaf!(|this: Text, prefix: Text, at: usize| this.latin1()?.get(at..)?.starts_with(prefix.latin1()?))
        }
        ("startsWith", "(Ljava/lang/String;)Z") => {
            leaf!(|this: Text, prefix: Text| this.latin1()?.starts_with(prefix.latin1()?))
        }
        ("endsWith", "(Ljava/lang/String;)Z") => {
            leaf!(|this: Text, suffix: Text| this.latin1()?.ends_with(suffix.latin1()?))
        }
        ("indexOf", "(I)I") => leaf!(|this: Text, character: i32| find_byte(this, character, 0)?),
        ("indexOf", "(II)I") => leaf!(|this: Text, character: i32, from: usize| find_byte(this, character, from)?),
        ("indexOf", "(Ljava/lang/String;)I") => leaf!(|this: Text, part: Text| find(this, part, 0)?),
        ("indexOf", "(Ljava/lang/String;I)I") => leaf!(|this: Text, part: Text, from: usize| find(this, part, from)?),
        ("lastIndexOf", "(I)I") => {
            leaf!(|this: Text, character: i32| memrchr(character.try_into().ok()?, this.latin1()?))
        }
        ("substring", "(I)Ljava/lang/String;") => {
            leaf!(|this: Text, begin: usize| this.substring(begin, this.bytes.len())?)
        }
        ("substring", "(II)Ljava/lang/String;") => {
            leaf!(|this: Text, begin: usize, end: usize| this.substring(begin, end)?)
        }
        _ => return None,
    })
}
