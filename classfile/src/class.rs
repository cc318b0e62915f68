//! The outline of a class file (JVMS 4.1).

use crate::attribute::{Attributes, Location, skip_attributes};
use crate::error::{Error, ErrorKind, Result};
use crate::wire::{Fixed, Reader};
use crate::{ClassFlags, Field, Member, Method, Table};
use alloc::vec::Vec;
use constpool::{ClassIndex, ConstantPool, Mutf8};
use core::fmt;
use nom::number::complete::{be_u16, be_u32};

pub(crate) const MAGIC: u32 = 0xCAFE_BABE;

/// The size of a member's flags, name and descriptor.
const MEMBER_HEADER: usize = 6;

/// The version of a class file's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// 45 for Java 1.1, and one more for each release since: 61 for Java 17.
    pub major: u16,
    /// [`PREVIEW`](Self::PREVIEW) if the class uses preview features, otherwise usually zero.
    pub minor: u16,
}

impl Version {
    /// The minor version that marks the use of preview features.
    pub const PREVIEW: u16 = 0xffff;

    /// The newest version whose constants, attributes and instructions are all known. Newer files are read too.
    pub const LATEST: Self = Self::java(25);

    /// The version that a Java release writes, such as 8 or 17.
    pub const fn java(release: u16) -> Self {
        Self { major: release.saturating_add(44), minor: 0 }
    }

    /// Reads the magic number and version alone, which even a file of an unknown format has.
    #[inline]
    pub fn of(bytes: &[u8]) -> Result<Self> {
        match Reader::new(bytes, 0).run((be_u32, be_u16, be_u16))? {
            (MAGIC, minor, major) => Ok(Self { major, minor }),
            (magic, ..) => Err(Error { offset: 0, kind: ErrorKind::BadMagic(magic) }),
        }
    }

    /// Whether the class depends on the preview features of its release.
    pub const fn is_preview(self) -> bool {
        self.major >= Self::java(12).major && self.minor == Self::PREVIEW
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// A class file whose parts have been found but not decoded.
///
/// Fields, methods and attributes are views that borrow from it. For text that lives as long as the bytes do,
/// give their indices to the [`pool`](Self::pool).
#[derive(Clone)]
pub struct ClassFile<'a> {
    bytes: &'a [u8],
    pool: ConstantPool<'a>,
    version: Version,
    flags: ClassFlags,
    this_class: ClassIndex,
    super_class: Option<ClassIndex>,
    interfaces: Table<'a, ClassIndex>,
    /// Where each field starts.
    fields: Vec<u32>,
    /// Where each method starts.
    methods: Vec<u32>,
    attributes: u32,
}

/// Finds the pool's entries, the members and the attributes of a class file of any version.
///
/// It checks only that they fit together and fill `bytes`, which can be up to 4 GB long.
pub fn parse(bytes: &[u8]) -> Result<ClassFile<'_>> {
    let version = Version::of(bytes)?;
    if u32::try_from(bytes.len()).is_err() {
        return Err(Error { offset: u32::MAX as usize, kind: ErrorKind::TrailingBytes });
    }
    let pool = ConstantPool::parse(bytes, 8)?;
    let pool_end = pool.range().end;
    let mut reader = Reader::new(&bytes[pool_end..], pool_end);
    let class = ClassFile {
        bytes,
        pool,
        version,
        flags: reader.read()?,
        this_class: reader.read()?,
        super_class: reader.read()?,
        interfaces: reader.read()?,
        fields: find_members(&mut reader)?,
        methods: find_members(&mut reader)?,
        attributes: reader.offset() as u32,
    };
    skip_attributes(&mut reader)?;
    reader.finish()?;
    Ok(class)
}

#[inline]
fn find_members(reader: &mut Reader<'_>) -> Result<Vec<u32>> {
    let count = usize::from(reader.read::<u16>()?);
    if count * (MEMBER_HEADER + u16::SIZE) > reader.rest().len() {
        return Err(reader.error(ErrorKind::Truncated));
    }
    let mut offsets = Vec::with_capacity(count);
    for _ in 0..count {
        offsets.push(reader.offset() as u32);
        reader.take(MEMBER_HEADER)?;
        skip_attributes(reader)?;
    }
    Ok(offsets)
}

impl<'a> ClassFile<'a> {
    /// The whole file.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The format's version.
    #[inline]
    pub fn version(&self) -> Version {
        self.version
    }

    /// The constant pool.
    #[inline]
    pub fn pool(&self) -> &ConstantPool<'a> {
        &self.pool
    }

    /// The access flags.
    #[inline]
    pub fn flags(&self) -> ClassFlags {
        self.flags
    }

    /// Whether this is an interface.
    #[inline]
    pub fn is_interface(&self) -> bool {
        self.flags.contains(ClassFlags::INTERFACE)
    }

    /// The constant for this class.
    #[inline]
    pub fn this_class(&self) -> ClassIndex {
        self.this_class
    }

    /// The internal name, such as `java/lang/String`.
    #[inline]
    pub fn name(&self) -> Result<&'a Mutf8> {
        Ok(self.pool.class_name(self.this_class)?)
    }

    /// The constant for the superclass; none for `java/lang/Object` and for a module.
    #[inline]
    pub fn super_class(&self) -> Option<ClassIndex> {
        self.super_class
    }

    /// The superclass's internal name.
    pub fn super_name(&self) -> Result<Option<&'a Mutf8>> {
        Ok(self.super_class.map(|index| self.pool.class_name(index)).transpose()?)
    }

    /// The constants for the direct superinterfaces.
    #[inline]
    pub fn interfaces(&self) -> Table<'a, ClassIndex> {
        self.interfaces
    }

    /// The internal names of the direct superinterfaces.
    pub fn interface_names(&self) -> impl ExactSizeIterator<Item = Result<&'a Mutf8>> {
        self.interfaces.iter().map(|index| Ok(self.pool.class_name(index)?))
    }

    /// The fields, in the file's order.
    #[inline]
    pub fn fields(&self) -> impl ExactSizeIterator<Item = Field<'_>> + DoubleEndedIterator + Clone {
        self.fields.iter().map(|&offset| Member::at(self, offset))
    }

    /// The methods, in the file's order.
    #[inline]
    pub fn methods(&self) -> impl ExactSizeIterator<Item = Method<'_>> + DoubleEndedIterator + Clone {
        self.methods.iter().map(|&offset| Member::at(self, offset))
    }

    /// The field at `position` in the file.
    #[inline]
    pub fn field(&self, position: usize) -> Option<Field<'_>> {
        self.fields.get(position).map(|&offset| Member::at(self, offset))
    }

    /// The method at `position` in the file.
    #[inline]
    pub fn method(&self, position: usize) -> Option<Method<'_>> {
        self.methods.get(position).map(|&offset| Member::at(self, offset))
    }

    /// Searches for a field.
    pub fn find_field(&self, name: &str, descriptor: &str) -> Option<Field<'_>> {
        self.fields().find(|field| field.is(name, descriptor))
    }

    /// Searches for a method.
    pub fn find_method(&self, name: &str, descriptor: &str) -> Option<Method<'_>> {
        self.methods().find(|method| method.is(name, descriptor))
    }

    /// The attributes of the class itself.
    #[inline]
    pub fn attributes(&self) -> Attributes<'_> {
        Attributes::at(self, self.attributes as usize, Location::Class)
    }
}

impl fmt::Debug for ClassFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClassFile").field("name", &self.name()).field("version", &self.version).finish_non_exhaustive()
    }
}
