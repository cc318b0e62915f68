//! Strings, and the weak table of interned ones.
//!
//! A string is a `byte[] value` and a `byte coder`: 0 for Latin-1, which it must be if it can, and 1 for UTF-16.

use std::hash::BuildHasher;
use std::slice;

use classfile::{Kind, Mutf8, Mutf8Buf};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use heap::{Root, Strength};
use native::Text;
use parking_lot::Mutex;

use crate::{Env, Obj, Result};

crate::known! {
    pub(crate) mod string = "java/lang/String" {
        VALUE: Reference = "value";
        CODER: i8 = "coder";
    }
}

const LATIN1: i8 = 0;
const UTF16: i8 = 1;

#[derive(Default)]
pub(crate) struct InternTable {
    hasher: RandomState,
    entries: Mutex<HashTable<(u64, Root)>>,
}

impl InternTable {
    fn hash(&self, text: Text<'_>) -> u64 {
        match text {
            Text::Latin1(bytes) => self.hasher.hash_one(bytes),
            Text::Utf16(units) => self.hasher.hash_one(units),
        }
    }
}

fn fill<'t, U: From<u8>>(out: &mut [U], texts: impl Iterator<Item = Text<'t>>, narrow: impl Fn(u16) -> U) {
    fn copy<'o, T: Copy, U>(out: &'o mut [U], text: &[T], convert: impl Fn(T) -> U) -> &'o mut [U] {
        let (filled, rest) = out.split_at_mut(text.len());
        filled.iter_mut().zip(text).for_each(|(out, &unit)| *out = convert(unit));
        rest
    }
    texts.fold(out, |out, text| match text {
        Text::Latin1(bytes) => copy(out, bytes, U::from),
        Text::Utf16(units) => copy(out, units, &narrow),
    });
}

impl Env {
    /// Makes a string.
    pub fn new_string(&self, text: &str) -> Result<Obj<'_>> {
        if text.is_ascii() {
            return self.string_from(Text::Latin1(text.as_bytes()));
        }
        self.string_from(Text::Utf16(&text.encode_utf16().collect::<Vec<_>>()))
    }

    /// Makes a string from a class file's text.
    pub fn decode_string(&self, text: &Mutf8) -> Result<Obj<'_>> {
        if text.as_bytes().is_ascii() {
            return self.string_from(Text::Latin1(text.as_bytes()));
        }
        self.string_from(Text::Utf16(&text.utf16().collect::<Vec<_>>()))
    }

    /// Makes a string from characters that are not in the heap.
    pub fn string_from(&self, text: Text<'_>) -> Result<Obj<'_>> {
        // SAFETY: the closure only returns `text`.
        unsafe { self.join_string(|| [text].into_iter()) }
    }

    /// Concatenates `texts`, which is called again after the allocation, so it may return slices of the heap.
    ///
    /// # Safety
    /// Neither `texts` nor its iterator collects, and both calls yield the same characters.
    ///
    /// ```compile_fail,E0133
    /// fn join(env: &cortado_runtime::Env) {
    ///     env.join_string(|| std::iter::empty());
    /// }
    /// ```
    pub unsafe fn join_string<'t, I: Iterator<Item = Text<'t>>>(&self, texts: impl Fn() -> I) -> Result<Obj<'_>> {
        let (length, is_latin1) = texts().fold((0, true), |(length, is_latin1), text| match text {
            Text::Latin1(bytes) => (length + bytes.len(), is_latin1),
            Text::Utf16(units) => (length + units.len(), is_latin1 && units.iter().all(|&unit| unit <= 0xff)),
        });
        let coder = if is_latin1 { LATIN1 } else { UTF16 };
        let bytes = self.new_array(self.vm().universe().primitive(Kind::Byte), length << coder)?;
        // SAFETY: the array is new, and aligned for either unit. Nothing collects while it is filled.
        unsafe {
            match is_latin1 {
                true => fill(slice::from_raw_parts_mut(self.elements(bytes), length), texts(), |unit| unit as u8),
                false => fill(slice::from_raw_parts_mut(self.elements(bytes).cast(), length), texts(), |unit| unit),
            }
        }
        let object = string::CLASS.allocate(self)?;
        string::VALUE.set(self, object, bytes);
        string::CODER.set(self, object, coder);
        Ok(object)
    }

    /// The characters of a string, in place.
    ///
    /// # Safety
    /// The result is not used after anything that may collect.
    pub unsafe fn text(&self, string: Obj<'_>) -> Text<'_> {
        let offset = self.locate_field(string, string::VALUE.field(self));
        // SAFETY: `value` is a `byte[]`, whose elements are aligned for `u16` too, and strings do not change.
        unsafe {
            let bytes = self.load(self.raw(string), offset, Kind::Reference).reference();
            if bytes.is_null() {
                return Text::Latin1(&[]);
            }
            let length = self.vm().heap().array_length(bytes) as usize;
            let start = self.mutator().address(bytes).add(heap::header::ELEMENTS_OFFSET);
            match string::CODER.get(self, string) {
                LATIN1 => Text::Latin1(slice::from_raw_parts(start, length)),
                _ => Text::Utf16(slice::from_raw_parts(start.cast(), length / 2)),
            }
        }
    }

    /// A string's text, with U+FFFD for each lone surrogate.
    pub fn rust_string(&self, string: Obj<'_>) -> String {
        // SAFETY: copying does not collect.
        match unsafe { self.text(string) } {
            // SAFETY: ASCII is UTF-8.
            Text::Latin1(bytes) if bytes.is_ascii() => unsafe { String::from_utf8_unchecked(bytes.to_vec()) },
            Text::Latin1(bytes) => bytes.iter().copied().map(char::from).collect(),
            Text::Utf16(units) => String::from_utf16_lossy(units),
        }
    }

    /// A string's text, as a class file would hold it.
    pub fn encode_string(&self, string: Obj<'_>) -> Mutf8Buf {
        // SAFETY: copying does not collect.
        match unsafe { self.text(string) } {
            Text::Latin1(bytes) if bytes.is_ascii() && !bytes.contains(&0) => Mutf8Buf::from_bytes(bytes.to_vec()),
            Text::Latin1(bytes) => bytes.iter().copied().map(u16::from).collect(),
            Text::Utf16(units) => Mutf8Buf::from_utf16(units),
        }
    }

    /// The interned string with a class file's text.
    pub fn literal(&self, text: &Mutf8) -> Result<Obj<'_>> {
        let (table, ascii) = (&self.vm().strings, text.as_bytes().is_ascii().then_some(Text::Latin1(text.as_bytes())));
        let known = ascii.and_then(|text| self.find_interned(&table.entries.lock(), table.hash(text), text));
        known.map_or_else(|| Ok(self.intern(self.decode_string(text)?)), Ok)
    }

    /// `String.intern`.
    pub fn intern<'a>(&'a self, string: Obj<'a>) -> Obj<'a> {
        let (table, heap) = (&self.vm().strings, self.vm().heap());
        let mut entries = table.entries.lock();
        // SAFETY: nothing here collects, and the table owns its roots, which hold strings or null.
        unsafe {
            let text = self.text(string);
            let hash = table.hash(text);
            if let Some(found) = self.find_interned(&entries, hash, text) {
                return found;
            }
            // Dropping the dead just before the table would grow keeps it in proportion to the living.
            if entries.len() == entries.capacity() {
                entries.extract_if(|entry| entry.1.get().is_null()).for_each(|(_, root)| heap.free_root(root));
                let living = entries.len();
                entries.reserve(living, |entry| entry.0);
            }
            entries.insert_unique(hash, (hash, heap.new_weak(self.raw(string), Strength::Phantom)), |entry| entry.0);
        }
        string
    }

    fn find_interned(&self, entries: &HashTable<(u64, Root)>, hash: u64, text: Text<'_>) -> Option<Obj<'_>> {
        let mut candidates = entries.iter_hash(hash).filter(|entry| entry.0 == hash);
        // SAFETY: nothing here collects, and the table's roots hold strings or null.
        candidates.find_map(|entry| unsafe { self.rooted(entry.1).filter(|&string| self.text(string) == text) })
    }
}
