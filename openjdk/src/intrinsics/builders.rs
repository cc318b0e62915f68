//! `StringBuilder` and `StringBuffer`. Growing a buffer, or widening it to UTF-16, is left to Java.

use std::cell::Cell;

use runtime::heap::Ref;
use runtime::interp::{Shortcut, Slot, Thread};
use runtime::{Class, Kind};

use super::leaf::{Field, Object, Parameter, copy, leaf, units};
use super::strings::{STRING, Text, new_latin1};

static BUFFER: Field<Ref> = Field::new();
static BUFFER_CODER: Field<u8> = Field::new();
static COUNT: Field<u32> = Field::new();

#[derive(Clone, Copy)]
struct Builder<'t> {
    object: Object<'t>,
    array: Object<'t>,
    buffer: &'t [Cell<u8>],
    count: &'t Cell<u32>,
    is_latin1: bool,
}

impl<'t> Parameter<'t> for Builder<'t> {
    #[inline(always)]
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self> {
        // SAFETY: the slot holds a builder or null, and the fields were bound before the leaf was made.
        unsafe {
            let object = Object::new(thread, slot)?;
            let (count, is_latin1) = (object.field(&COUNT), object.field(&BUFFER_CODER).get() == 0);
            object.follow(&BUFFER).map(|(array, buffer)| Builder { object, array, buffer, count, is_latin1 })
        }
    }
}

impl<'t> Builder<'t> {
    /// Has `write` fill the next `length` places of `buffer`, if there are so many.
    #[inline(always)]
    fn extend<T>(self, buffer: &[T], length: usize, write: impl FnOnce(&[T])) -> Option<Object<'t>> {
        let count = self.count.get();
        write(buffer.get(count as usize..)?.get(..length)?);
        self.count.set(count + length as u32);
        Some(self.object)
    }

    #[inline(always)]
    fn append(self, latin1: &[u8]) -> Option<Object<'t>> {
        if self.is_latin1 {
            return self.extend(self.buffer, latin1.len(), |room| copy(latin1, room));
        }
        let widen = |room: &[Cell<u16>]| room.iter().zip(latin1).for_each(|(place, &byte)| place.set(byte.into()));
        self.extend(units(self.buffer), latin1.len(), widen)
    }

    #[inline(always)]
    fn append_char(self, unit: u16) -> Option<Object<'t>> {
        match self.is_latin1 {
            true => self.append(&[unit.try_into().ok()?]),
            false => self.extend(units(self.buffer), 1, |room| room[0].set(unit)),
        }
    }

    #[inline(always)]
    fn append_text(self, text: Text<'_>) -> Option<Object<'t>> {
        match text.encoded() {
            (latin1, true) => self.append(latin1),
            _ if self.is_latin1 => None,
            (wide, _) => self.extend(units(self.buffer), wide.len() / 2, |room| copy(wide, room)),
        }
    }

    /// Its contents, if they are Latin-1.
    #[inline(always)]
    fn latin1(self) -> Option<&'t [Cell<u8>]> {
        self.buffer.get(..self.count.get() as usize).filter(|_| self.is_latin1)
    }

    fn append_number(self, number: i64) -> Option<Object<'t>> {
        self.append(itoa::Buffer::new().format(number).as_bytes())
    }
}

/// For `StringBuilder`, and for `AbstractStringBuilder`, which `StringBuffer` calls once it has locked itself.
pub(super) fn builder(class: &Class, name: &str, descriptor: &str) -> Option<Shortcut> {
    STRING.get()?;
    BUFFER.bind(class, "value", Kind::Reference)?;
    BUFFER_CODER.bind(class, "coder", Kind::Byte)?;
    COUNT.bind(class, "count", Kind::Int)?;
    Some(match (name, descriptor.split_once(')')?.0) {
        ("append", "(C") => leaf!(|this: Builder, character: i32| this.append_char(character as u16)?),
        ("append", "(Ljava/lang/String;") => leaf!(|this: Builder, text: Text| this.append_text(text)?),
        ("append", "(I") => leaf!(|this: Builder, number: i32| this.append_number(number.into())?),
        ("append", "(J") => leaf!(|this: Builder, number: i64| this.append_number(number)?),
        ("toString", "(") if class.name() == "java/lang/StringBuilder" => {
            leaf!(|this: Builder| new_latin1(this.array, 0, this.latin1()?.len())?)
        }
        _ => return None,
    })
}
