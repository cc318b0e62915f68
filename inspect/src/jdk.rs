//! What is kept in the class library's own objects. A library that lacks a field just has less to show.

use runtime::heap::Ref;
use runtime::{Env, Mutf8};

use crate::peek::{Object, Still};

/// The first `limit` characters of a `String`.
pub fn text(string: Object<'_>, limit: usize) -> Option<String> {
    Some(decode_characters(string)?.take(limit).collect())
}

/// The characters of a `String`. It allocates nothing.
fn decode_characters(string: Object<'_>) -> Option<impl Iterator<Item = char>> {
    let is_string = string.class().name() == "java/lang/String";
    let mut bytes = string.object("value").filter(|_| is_string)?.elements()?.map(|byte| byte as u8);
    let is_latin_1 = string.number("coder") == Some(0);
    let units = std::iter::from_fn(move || {
        Some(u16::from_le_bytes([bytes.next()?, if is_latin_1 { 0 } else { bytes.next()? }]))
    });
    Some(char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)))
}

/// A thread's `java.lang.Thread`, if it has one.
#[derive(Clone, Copy)]
pub struct Thread<'a>(pub Option<Object<'a>>);

impl<'a> Thread<'a> {
    pub fn of(heap: Still<'a>, thread: &Env) -> Self {
        Self(heap.object(thread.handle().object_ref()))
    }

    pub fn name(self) -> String {
        self.0.and_then(|thread| text(thread.object("name")?, usize::MAX)).unwrap_or_else(|| "(unnamed)".into())
    }

    /// The same, with no allocation.
    pub fn list_name_characters(self) -> impl Iterator<Item = char> {
        self.0.and_then(|thread| decode_characters(thread.object("name")?)).into_iter().flatten()
    }

    pub fn id(self) -> u64 {
        self.0.and_then(|thread| thread.number("tid")).unwrap_or(0)
    }

    pub fn priority(self) -> u64 {
        self.0.and_then(|thread| thread.object("holder").unwrap_or(thread).number("priority")).unwrap_or(0)
    }
}

/// The bytes of all direct buffers.
pub fn direct_memory(heap: Still<'_>) -> usize {
    let universe = heap.vm().universe();
    let bits = universe.find_loaded(universe.boot(), Mutf8::new(b"java/nio/Bits"));
    let field = bits.and_then(|bits| bits.field_named("RESERVED_MEMORY"));
    let field = field.filter(|field| field.is_static() && field.kind() == runtime::Kind::Reference);
    let counter = field.and_then(|field| heap.object(Ref::from_bits(heap.static_bits(field) as u32)));
    counter.and_then(|counter| counter.number("value")).unwrap_or(0) as usize
}

/// The parent of a `ClassLoader` object.
pub fn parent(loader: Object<'_>) -> Option<Object<'_>> {
    loader.object("parent")
}
