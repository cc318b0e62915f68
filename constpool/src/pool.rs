//! Reads a pool in place: one scan finds the entries, and each is decoded when asked for.

use crate::*;
use alloc::{borrow::Cow, vec};
use core::{fmt, ops::Range};

/// The size of an entry by its tag byte; zero for unknown tags.
static SIZES: [u8; 256] = {
    let mut sizes = [0; 256];
    let mut byte = 0;
    while byte < sizes.len() {
        if let Some(tag) = Tag::from_byte(byte as u8) {
            sizes[byte] = tag.size();
        }
        byte += 1;
    }
    sizes
};

/// The offset of an index that names nothing. It lies outside any input, so one bounds check serves for both.
pub(crate) const NO_ENTRY: u32 = u32::MAX;

/// A constant pool, as offsets into borrowed bytes.
#[derive(Clone)]
pub struct ConstantPool<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) offsets: Cow<'a, [u32]>,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl<'a> ConstantPool<'a> {
    /// Finds the entries of the pool whose count is at `bytes[start]`: 8 in a class file.
    ///
    /// Indices and text are checked only when they are used. Bytes past 4 GB are ignored.
    pub fn parse(bytes: &'a [u8], start: usize) -> Result<Self, Error> {
        let bytes = &bytes[..bytes.len().min(NO_ENTRY as usize)];
        let fail = |offset, kind| Err(Error { offset, kind });
        let Some([high, low, entries @ ..]) = bytes.get(start..) else { return fail(start, ErrorKind::Truncated) };
        let count = usize::from(u16::from_be_bytes([*high, *low]));
        if count == 0 {
            return fail(start, ErrorKind::ZeroCount);
        }
        // Three bytes is the least that a slot takes, so a count that the input cannot back allocates nothing.
        if (count - 1) * 3 > entries.len() {
            return fail(start, ErrorKind::Truncated);
        }

        let mut offsets = vec![NO_ENTRY; count];
        let mut slots = offsets[1..].iter_mut();
        let mut at = start + 2;
        while let Some(slot) = slots.next() {
            let Some(&[tag, high, low]) = bytes.get(at..at + 3) else {
                return fail(at.min(bytes.len()), ErrorKind::Truncated);
            };
            *slot = at as u32;
            if tag == Tag::Utf8 as u8 {
                at += 3 + usize::from(u16::from_be_bytes([high, low]));
                continue;
            }
            match SIZES[usize::from(tag)] {
                0 => return fail(at, ErrorKind::UnknownTag(tag)),
                9 if slots.next().is_none() => return fail(at, ErrorKind::Overrun(Index(count as u16 - 1))),
                size => at += usize::from(size),
            }
        }
        if at > bytes.len() {
            return fail(bytes.len(), ErrorKind::Truncated);
        }
        Ok(Self { bytes, offsets: offsets.into(), start: start as u32, end: at as u32 })
    }

    /// The pool's count: one more than the highest index.
    #[inline]
    pub fn count(&self) -> u16 {
        self.offsets.len() as u16
    }

    /// Where the pool, with its count, lies in the parsed bytes.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The pool as stored, with its count.
    pub fn as_bytes(&self) -> &'a [u8] {
        &self.bytes[self.range()]
    }

    /// Every index that names an entry, with that entry's kind.
    pub fn tags(&self) -> impl Iterator<Item = (Index, Tag)> {
        (1..self.count()).filter_map(|index| Some((Index(index), self.tag(index)?)))
    }

    /// Every entry, in order.
    pub fn iter(&self) -> impl Iterator<Item = Result<(Index, Constant<'a>), Error>> {
        self.tags().map(|(index, _)| Ok((index, self.get(index)?)))
    }

    /// The kind of the entry at `index`, if there is one.
    #[inline]
    pub fn tag(&self, index: impl Into<Index>) -> Option<Tag> {
        Tag::from_byte(*self.bytes_from(index.into()).first()?)
    }

    /// Where the entry at `index` starts in the parsed bytes, if there is one.
    #[inline]
    pub fn offset(&self, index: impl Into<Index>) -> Option<usize> {
        self.offsets.get(usize::from(index.into().0)).filter(|&&at| at != NO_ENTRY).map(|&at| at as usize)
    }

    /// The entry at `index`, as stored.
    #[inline]
    pub fn get(&self, index: impl Into<Index>) -> Result<Constant<'a>, Error> {
        let index = index.into();
        let tag = self.tag(index).ok_or_else(|| self.error(index, ErrorKind::NoEntry(index)))?;
        Ok(match tag {
            Tag::Utf8 => Constant::Utf8(self.utf8(Utf8Index(index.0))?),
            Tag::Integer => Constant::Integer(i32::from_be_bytes(self.body(index, tag)?)),
            Tag::Float => Constant::Float(f32::from_be_bytes(self.body(index, tag)?)),
            Tag::Long => Constant::Long(i64::from_be_bytes(self.body(index, tag)?)),
            Tag::Double => Constant::Double(f64::from_be_bytes(self.body(index, tag)?)),
            Tag::Class => Constant::Class(self.single(index, tag)?),
            Tag::String => Constant::String(self.single(index, tag)?),
            Tag::MethodType => Constant::MethodType(self.single(index, tag)?),
            Tag::Module => Constant::Module(self.single(index, tag)?),
            Tag::Package => Constant::Package(self.single(index, tag)?),
            Tag::Fieldref => self.pair(index, tag, Constant::Fieldref)?,
            Tag::Methodref => self.pair(index, tag, Constant::Methodref)?,
            Tag::InterfaceMethodref => self.pair(index, tag, Constant::InterfaceMethodref)?,
            Tag::NameAndType => self.pair(index, tag, Constant::NameAndType)?,
            Tag::Dynamic => self.pair(index, tag, Constant::Dynamic)?,
            Tag::InvokeDynamic => self.pair(index, tag, Constant::InvokeDynamic)?,
            Tag::MethodHandle => {
                let (kind, reference) = self.handle(index)?;
                Constant::MethodHandle(kind, reference)
            }
        })
    }

    /// The text of a `Utf8` entry.
    #[inline]
    pub fn utf8(&self, index: Utf8Index) -> Result<&'a Mutf8, Error> {
        if let [tag, high, low, rest @ ..] = self.bytes_from(index.into())
            && *tag == Tag::Utf8 as u8
            && let Some(text) = rest.get(..usize::from(u16::from_be_bytes([*high, *low])))
        {
            return Ok(Mutf8::new(text));
        }
        Err(self.mismatch(index.into(), Tag::Utf8))
    }

    /// The name in a `Class` entry: `java/lang/String`, or a descriptor for an array class.
    #[inline]
    pub fn class_name(&self, index: ClassIndex) -> Result<&'a Mutf8, Error> {
        self.utf8(self.single(index.into(), Tag::Class)?)
    }

    /// The text of a `String` entry.
    pub fn string(&self, index: Index) -> Result<&'a Mutf8, Error> {
        self.utf8(self.single(index, Tag::String)?)
    }

    /// The descriptor in a `MethodType` entry.
    pub fn method_type(&self, index: Index) -> Result<&'a Mutf8, Error> {
        self.utf8(self.single(index, Tag::MethodType)?)
    }

    /// The name in a `Module` entry.
    pub fn module_name(&self, index: ModuleIndex) -> Result<&'a Mutf8, Error> {
        self.utf8(self.single(index.into(), Tag::Module)?)
    }

    /// The name in a `Package` entry.
    pub fn package_name(&self, index: PackageIndex) -> Result<&'a Mutf8, Error> {
        self.utf8(self.single(index.into(), Tag::Package)?)
    }

    /// A `NameAndType` entry.
    #[inline]
    pub fn name_and_type(&self, index: NameAndTypeIndex) -> Result<NameAndType<'a>, Error> {
        let (name, descriptor) = self.pair(index.into(), Tag::NameAndType, |a, b| (a, b))?;
        Ok(NameAndType { name: self.utf8(name)?, descriptor: self.utf8(descriptor)? })
    }

    /// A `Fieldref` entry.
    pub fn field_ref(&self, index: FieldIndex) -> Result<MemberRef<'a>, Error> {
        self.member(index.into(), Tag::Fieldref)
    }

    /// A `Methodref` or `InterfaceMethodref` entry.
    pub fn method_ref(&self, index: MethodIndex) -> Result<MemberRef<'a>, Error> {
        let tag = self.tag(index).filter(|&tag| tag == Tag::InterfaceMethodref).unwrap_or(Tag::Methodref);
        self.member(index.into(), tag)
    }

    /// A `MethodHandle` entry.
    pub fn method_handle(&self, index: MethodHandleIndex) -> Result<MethodHandle<'a>, Error> {
        let (kind, reference) = self.handle(index.into())?;
        let member =
            if kind.is_field() { self.field_ref(FieldIndex(reference.0)) } else { self.method_ref(reference.0.into()) };
        Ok(MethodHandle { kind, reference, member: member? })
    }

    /// A `Dynamic` entry.
    pub fn dynamic(&self, index: Index) -> Result<Dynamic<'a>, Error> {
        self.computed(index, Tag::Dynamic)
    }

    /// An `InvokeDynamic` entry.
    pub fn invoke_dynamic(&self, index: InvokeDynamicIndex) -> Result<Dynamic<'a>, Error> {
        self.computed(index.into(), Tag::InvokeDynamic)
    }

    fn member(&self, index: Index, tag: Tag) -> Result<MemberRef<'a>, Error> {
        let (class, member) = self.pair(index, tag, |a, b| (a, b))?;
        let NameAndType { name, descriptor } = self.name_and_type(member)?;
        let is_interface = tag == Tag::InterfaceMethodref;
        Ok(MemberRef { class, class_name: self.class_name(class)?, name, descriptor, is_interface })
    }

    fn computed(&self, index: Index, tag: Tag) -> Result<Dynamic<'a>, Error> {
        let (bootstrap, member) = self.pair(index, tag, |a, b| (a, b))?;
        let NameAndType { name, descriptor } = self.name_and_type(member)?;
        Ok(Dynamic { bootstrap, name, descriptor })
    }

    fn handle(&self, index: Index) -> Result<(ReferenceKind, Index), Error> {
        let [kind, high, low] = self.body(index, Tag::MethodHandle)?;
        let unknown = || self.error(index, ErrorKind::UnknownReferenceKind(kind));
        Ok((ReferenceKind::from_byte(kind).ok_or_else(unknown)?, Index(u16::from_be_bytes([high, low]))))
    }

    #[inline]
    fn single(&self, index: Index, tag: Tag) -> Result<Utf8Index, Error> {
        Ok(Utf8Index(u16::from_be_bytes(self.body(index, tag)?)))
    }

    #[inline]
    fn pair<A: From<u16>, B: From<u16>, T>(
        &self,
        index: Index,
        tag: Tag,
        make: impl Fn(A, B) -> T,
    ) -> Result<T, Error> {
        let [a, b, c, d] = self.body(index, tag)?;
        Ok(make(u16::from_be_bytes([a, b]).into(), u16::from_be_bytes([c, d]).into()))
    }

    /// The `N` bytes after the tag of an entry that must be a `tag`.
    #[inline]
    fn body<const N: usize>(&self, index: Index, tag: Tag) -> Result<[u8; N], Error> {
        if let [found, rest @ ..] = self.bytes_from(index)
            && *found == tag as u8
            && let Some(body) = rest.first_chunk()
        {
            return Ok(*body);
        }
        Err(self.mismatch(index, tag))
    }

    /// The input from an entry's tag on; empty if there is no such entry.
    #[inline]
    fn bytes_from(&self, index: Index) -> &'a [u8] {
        self.offsets.get(usize::from(index.0)).and_then(|&at| self.bytes.get(at as usize..)).unwrap_or_default()
    }

    #[cold]
    fn mismatch(&self, index: Index, expected: Tag) -> Error {
        let wrong = |found| ErrorKind::WrongTag { index, expected, found };
        self.error(index, self.tag(index).map_or(ErrorKind::NoEntry(index), wrong))
    }

    #[cold]
    fn error(&self, index: Index, kind: ErrorKind) -> Error {
        Error { offset: self.offset(index).unwrap_or(self.start as usize), kind }
    }
}

impl fmt::Debug for ConstantPool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.tags().map(|(index, _)| (index.0, self.get(index)))).finish()
    }
}
