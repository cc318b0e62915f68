//! For property tests of your own code: strategies, a model of a pool's entries, and an invariant checker.
//!
//! ```
//! use cortado_constpool::{MethodDescriptor, Mutf8, testing};
//! use proptest::prelude::*;
//!
//! proptest!(|(text in testing::method_descriptor())| {
//!     let text = Mutf8::encode(&text);
//!     let descriptor = MethodDescriptor::parse(&text)?;
//!     prop_assert!(descriptor.slots() >= descriptor.parameters().count());
//! });
//! ```

use crate::*;
use alloc::borrow::ToOwned;
use alloc::string::String;
use alloc::{boxed::Box, format, vec::Vec};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// Any Java string, with NULs, surrogates and the edges of each encoded size made likely.
pub fn utf16() -> impl Strategy<Value = Vec<u16>> {
    let edges = select(&[0, 1, 0x7f, 0x80, 0x7ff, 0x800, 0xd7ff, 0xd800, 0xdbff, 0xdc00, 0xdfff, 0xe000, 0xffff]);
    vec(prop_oneof![0x20..0x7fu16, edges, any::<u16>()], 0..24)
}

/// Any Java string, encoded.
pub fn text() -> impl Strategy<Value = Mutf8Buf> {
    utf16().prop_map(Mutf8Buf::from_iter)
}

/// A name for a field or method, legal since Java 5. Short ones recur.
pub fn name() -> impl Strategy<Value = String> {
    prop_oneof![3 => "[a-cL]{1,2}", 1 => "[a-zA-Z0-9_$ ()é中😀-]{1,12}"]
}

/// The internal name of a class.
pub fn class_name() -> impl Strategy<Value = String> {
    vec(name(), 1..4).prop_map(|parts| parts.join("/"))
}

/// A field descriptor.
pub fn field_descriptor() -> impl Strategy<Value = String> {
    let dimensions = prop_oneof![12 => Just(0), 7 => 1..4usize, 1 => Just(descriptor::MAX_DIMENSIONS)];
    let element = prop_oneof!["[ZBCSIJFD]", class_name().prop_map(|name| format!("L{name};"))];
    (dimensions, element).prop_map(|(dimensions, element)| "[".repeat(dimensions) + &element)
}

/// A method descriptor.
pub fn method_descriptor() -> impl Strategy<Value = String> {
    let result = prop_oneof!["V", field_descriptor()];
    (vec(field_descriptor(), 0..6), result)
        .prop_map(|(parameters, result)| format!("({}){result}", parameters.concat()))
}

/// The model of an entry: its meaning, with no indices. Equal entries get one index from a [`PoolBuilder`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    /// A `Utf8`, `Class`, `String`, `MethodType`, `Module` or `Package`.
    Text(Tag, Mutf8Buf),
    /// An `Integer`, `Float`, `Long` or `Double`, by its bits.
    Number(Tag, u64),
    /// A name and a descriptor.
    NameAndType([Mutf8Buf; 2]),
    /// A field or method reference: class, name and descriptor.
    Member(Tag, [Mutf8Buf; 3]),
    /// A method handle, and its member.
    Handle(ReferenceKind, Box<Entry>),
    /// A `Dynamic` or `InvokeDynamic`: bootstrap method, name and descriptor.
    Dynamic(Tag, u16, [Mutf8Buf; 2]),
}

impl Entry {
    /// The kind of the entry.
    pub fn tag(&self) -> Tag {
        match *self {
            Self::Text(tag, _) | Self::Number(tag, _) | Self::Member(tag, _) | Self::Dynamic(tag, ..) => tag,
            Self::NameAndType(_) => Tag::NameAndType,
            Self::Handle(..) => Tag::MethodHandle,
        }
    }

    /// Adds the entry, and all that it refers to.
    pub fn add_to(&self, pool: &mut PoolBuilder) -> Result<Index, BuildError> {
        Ok(match self {
            Self::Text(Tag::Class, text) => pool.class(text)?.into(),
            Self::Text(Tag::String, text) => pool.string(text)?,
            Self::Text(Tag::MethodType, text) => pool.method_type(text)?,
            Self::Text(Tag::Module, text) => pool.module(text)?.into(),
            Self::Text(Tag::Package, text) => pool.package(text)?.into(),
            Self::Text(_, text) => pool.utf8(text)?.into(),
            Self::Number(Tag::Integer, bits) => pool.literal(*bits as i32)?,
            Self::Number(Tag::Float, bits) => pool.literal(f32::from_bits(*bits as u32))?,
            Self::Number(Tag::Long, bits) => pool.literal(*bits as i64)?,
            Self::Number(_, bits) => pool.literal(f64::from_bits(*bits))?,
            Self::NameAndType([name, descriptor]) => pool.name_and_type(name, descriptor)?.into(),
            Self::Member(Tag::Fieldref, [class, name, descriptor]) => pool.field_ref(class, name, descriptor)?.into(),
            Self::Member(Tag::Methodref, [class, name, descriptor]) => pool.method_ref(class, name, descriptor)?.into(),
            Self::Member(_, [class, name, descriptor]) => pool.interface_method_ref(class, name, descriptor)?.into(),
            Self::Handle(kind, member) => {
                member.add_to(pool).and_then(|member| pool.method_handle(*kind, member))?.into()
            }
            Self::Dynamic(Tag::Dynamic, bootstrap, [name, descriptor]) => pool.dynamic(*bootstrap, name, descriptor)?,
            Self::Dynamic(_, bootstrap, [name, descriptor]) => {
                pool.invoke_dynamic(*bootstrap, name, descriptor)?.into()
            }
        })
    }

    /// Reads the entry at `index`, following every index in it.
    pub fn read(pool: &ConstantPool<'_>, index: Index) -> Result<Self, Error> {
        let (constant, raw) = (pool.get(index)?, index.0);
        let tag = constant.tag();
        let text = |text: &Mutf8| Self::Text(tag, text.to_owned());
        let member =
            |to: MemberRef<'_>| Self::Member(tag, [to.class_name, to.name, to.descriptor].map(Mutf8::to_owned));
        let dynamic = |to: Dynamic<'_>| Self::Dynamic(tag, to.bootstrap, [to.name, to.descriptor].map(Mutf8::to_owned));
        Ok(match constant {
            Constant::Utf8(own) => text(own),
            Constant::Class(_) => text(pool.class_name(raw.into())?),
            Constant::String(_) => text(pool.string(index)?),
            Constant::MethodType(_) => text(pool.method_type(index)?),
            Constant::Module(_) => text(pool.module_name(raw.into())?),
            Constant::Package(_) => text(pool.package_name(raw.into())?),
            Constant::Integer(value) => Self::Number(tag, (value as u32).into()),
            Constant::Float(value) => Self::Number(tag, value.to_bits().into()),
            Constant::Long(value) => Self::Number(tag, value as u64),
            Constant::Double(value) => Self::Number(tag, value.to_bits()),
            Constant::NameAndType(..) => {
                let NameAndType { name, descriptor } = pool.name_and_type(raw.into())?;
                Self::NameAndType([name, descriptor].map(Mutf8::to_owned))
            }
            Constant::Fieldref(..) => member(pool.field_ref(raw.into())?),
            Constant::Methodref(..) | Constant::InterfaceMethodref(..) => member(pool.method_ref(raw.into())?),
            Constant::MethodHandle(..) => {
                let MethodHandle { kind, reference, .. } = pool.method_handle(raw.into())?;
                Self::Handle(kind, Box::new(Self::read(pool, reference)?))
            }
            Constant::Dynamic(..) => dynamic(pool.dynamic(index)?),
            Constant::InvokeDynamic(..) => dynamic(pool.invoke_dynamic(raw.into())?),
        })
    }
}

fn member(tag: Tag) -> impl Strategy<Value = Entry> {
    let descriptor = if tag == Tag::Fieldref { field_descriptor().boxed() } else { method_descriptor().boxed() };
    (class_name(), name(), descriptor).prop_map(move |parts| Entry::Member(tag, <[_; 3]>::from(parts).map(Into::into)))
}

/// A valid entry of any kind.
pub fn entry() -> impl Strategy<Value = Entry> {
    use {ReferenceKind::*, Tag::*};
    let pair = |parts: (alloc::string::String, _)| <[_; 2]>::from(parts).map(Mutf8Buf::from);
    let handle = |kinds: &'static [ReferenceKind], tag| {
        (select(kinds), member(tag)).prop_map(|(kind, member)| Entry::Handle(kind, Box::new(member)))
    };
    prop_oneof![
        (select(&[Utf8, String]), text()).prop_map(|(tag, text)| Entry::Text(tag, text)),
        (select(&[Class, Module, Package]), class_name()).prop_map(|(tag, name)| Entry::Text(tag, name.into())),
        method_descriptor().prop_map(|text| Entry::Text(MethodType, text.into())),
        (select(&[Integer, Float]), prop_oneof![0..2u32, any::<u32>()])
            .prop_map(|(tag, bits)| Entry::Number(tag, bits.into())),
        (select(&[Long, Double]), prop_oneof![0..2u64, any::<u64>()]).prop_map(|(tag, bits)| Entry::Number(tag, bits)),
        (name(), field_descriptor()).prop_map(move |parts| Entry::NameAndType(pair(parts))),
        prop_oneof![member(Fieldref), member(Methodref), member(InterfaceMethodref)],
        prop_oneof![
            handle(&[GetField, GetStatic, PutField, PutStatic], Fieldref),
            handle(&[InvokeVirtual, InvokeStatic, InvokeSpecial], Methodref),
            handle(&[InvokeInterface], InterfaceMethodref),
        ],
        (0..4u16, (name(), field_descriptor())).prop_map(move |(at, parts)| Entry::Dynamic(Dynamic, at, pair(parts))),
        (0..4u16, (name(), method_descriptor())).prop_map(move |(at, parts)| Entry::Dynamic(
            InvokeDynamic,
            at,
            pair(parts)
        )),
    ]
}

/// A valid pool.
pub fn pool() -> impl Strategy<Value = PoolBuilder> {
    vec(entry(), 0..32).prop_map(|entries| {
        let mut pool = PoolBuilder::new();
        entries.iter().for_each(|entry| _ = entry.add_to(&mut pool).expect("so few entries fit"));
        pool
    })
}

/// What [`check_pool`] has found wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// An entry cannot be read, or names the wrong kind of entry.
    #[error(transparent)]
    Unreadable(#[from] Error),
    /// This entry's text is not modified UTF-8, or its descriptor does not parse.
    #[error("malformed text in {0}: {1:?}")]
    Malformed(Index, Entry),
}

/// Checks that all text is valid, that each index names the right kind of entry, and that descriptors parse.
pub fn check_pool(pool: &ConstantPool<'_>) -> Result<(), Violation> {
    for (index, _) in pool.tags() {
        let is_field = |text| FieldType::parse(text).is_ok();
        let is_method = |text| MethodDescriptor::parse(text).is_ok();
        let entry = Entry::read(pool, index)?;
        let is_valid = match &entry {
            Entry::Text(Tag::MethodType, text) => is_method(text),
            Entry::Text(_, text) => text.is_valid(),
            Entry::Member(Tag::Fieldref, [.., text]) | Entry::Dynamic(Tag::Dynamic, _, [_, text]) => is_field(text),
            Entry::Member(_, [.., text]) | Entry::Dynamic(_, _, [_, text]) => is_method(text),
            Entry::NameAndType([_, text]) => is_field(text) || is_method(text),
            Entry::Number(..) | Entry::Handle(..) => true,
        };
        if !is_valid {
            return Err(Violation::Malformed(index, entry));
        }
    }
    Ok(())
}
