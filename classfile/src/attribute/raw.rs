//! Attributes as names and bytes.

use super::{AttributeKind, Body, Location};
use crate::ClassFile;
use crate::error::Result;
use crate::wire::{Encode, Fixed, Reader, Writer};
use constpool::{Mutf8, Utf8Index};
use core::{fmt, iter::FusedIterator};

/// Reads one attribute's name and splits off its contents.
#[inline]
fn split_attribute<'a>(reader: &mut Reader<'a>) -> Result<(Utf8Index, Reader<'a>)> {
    let header = reader.take(6)?;
    Ok((Utf8Index::from_bytes(header), reader.section(u32::from_bytes(&header[2..]) as usize)?))
}

/// Steps over a count and that many attributes.
#[inline]
pub(crate) fn skip_attributes(reader: &mut Reader<'_>) -> Result<()> {
    (0..reader.read::<u16>()?).try_for_each(|_| split_attribute(reader).map(drop))
}

/// A view of the attributes of a class, field, method, code or record component.
#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    class: &'a ClassFile<'a>,
    /// Where the count is. Iteration ends at an attribute that the file is too short for.
    offset: u32,
    location: Location,
}

impl<'a> Attributes<'a> {
    #[inline]
    pub(crate) fn at(class: &'a ClassFile<'a>, offset: usize, location: Location) -> Self {
        Self { class, offset: offset as u32, location }
    }

    #[inline]
    pub(crate) fn decode(class: &'a ClassFile<'a>, reader: &mut Reader<'a>, location: Location) -> Result<Self> {
        let offset = reader.offset();
        skip_attributes(reader)?;
        Ok(Self::at(class, offset, location))
    }

    #[inline]
    pub(crate) fn class(&self) -> &'a ClassFile<'a> {
        self.class
    }

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.iter().len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All of them, in the file's order.
    #[inline]
    pub fn iter(&self) -> AttributeIter<'a> {
        let mut reader = Reader::new(&self.class.bytes()[self.offset as usize..], self.offset as usize);
        AttributeIter { class: self.class, location: self.location, count: reader.read().unwrap_or(0), reader }
    }

    /// Those of one standard kind; none if the kind has no meaning in this place or version.
    #[inline]
    pub fn all(&self, kind: AttributeKind) -> impl Iterator<Item = RawAttribute<'a>> + use<'a> {
        self.iter().filter(move |raw| raw.is_named(kind.name().as_bytes()) && raw.may_be(kind))
    }

    /// The first of a standard kind; none if the kind has no meaning in this place or version.
    #[inline]
    pub fn get(&self, kind: AttributeKind) -> Option<RawAttribute<'a>> {
        self.all(kind).next()
    }

    /// The first with this name, standard or not.
    pub fn find(&self, name: &str) -> Option<RawAttribute<'a>> {
        let name = Mutf8::encode(name);
        self.iter().find(|raw| raw.is_named(name.as_bytes()))
    }
}

impl<'a> IntoIterator for Attributes<'a> {
    type Item = RawAttribute<'a>;
    type IntoIter = AttributeIter<'a>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Debug for Attributes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Encode for Attributes<'_> {
    fn encode(&self, out: &mut Writer) {
        out.count::<u16>(self.len());
        for raw in self.iter() {
            out.put(&raw.name).count::<u32>(raw.bytes().len()).raw(raw.bytes());
        }
    }
}

/// Walks over [`Attributes`].
#[derive(Clone)]
pub struct AttributeIter<'a> {
    class: &'a ClassFile<'a>,
    reader: Reader<'a>,
    count: u16,
    location: Location,
}

impl<'a> Iterator for AttributeIter<'a> {
    type Item = RawAttribute<'a>;

    #[inline]
    fn next(&mut self) -> Option<RawAttribute<'a>> {
        self.count = self.count.checked_sub(1)?;
        let (name, contents) = split_attribute(&mut self.reader).ok()?;
        Some(RawAttribute { class: self.class, contents, name, location: self.location })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count.into(), Some(self.count.into()))
    }
}

impl ExactSizeIterator for AttributeIter<'_> {}
impl FusedIterator for AttributeIter<'_> {}

/// A view of one attribute, not yet decoded.
#[derive(Clone, Copy)]
pub struct RawAttribute<'a> {
    class: &'a ClassFile<'a>,
    contents: Reader<'a>,
    name: Utf8Index,
    location: Location,
}

impl<'a> RawAttribute<'a> {
    /// The constant for the name.
    #[inline]
    pub fn name_index(&self) -> Utf8Index {
        self.name
    }

    /// The name.
    #[inline]
    pub fn name(&self) -> Result<&'a Mutf8> {
        Ok(self.class.pool().utf8(self.name)?)
    }

    /// The contents, without the name and length.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.contents.rest()
    }

    /// Where the contents start in the file.
    #[inline]
    pub fn offset(&self) -> usize {
        self.contents.offset()
    }

    /// Which standard attribute this is, if its name has a meaning in this place and version.
    #[inline]
    pub fn kind(&self) -> Option<AttributeKind> {
        AttributeKind::from_name(self.name().ok()?).filter(|&kind| self.may_be(kind))
    }

    #[inline]
    fn is_named(&self, name: &[u8]) -> bool {
        self.name().is_ok_and(|own| own.as_bytes() == name)
    }

    #[inline]
    fn may_be(&self, kind: AttributeKind) -> bool {
        kind.belongs_in(self.location) && self.class.version().major >= kind.since()
    }

    #[inline]
    pub(crate) fn body<T: Body<'a>>(&self) -> Result<T> {
        let mut reader = self.contents;
        let body = T::decode_in(self.class, &mut reader)?;
        reader.finish()?;
        Ok(body)
    }
}

impl fmt::Debug for RawAttribute<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RawAttribute").field("name", &self.name()).field("length", &self.bytes().len()).finish()
    }
}
