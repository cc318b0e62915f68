//! Builds a pool, or extends one, without duplicates.

use crate::pool::NO_ENTRY;
use crate::*;
use alloc::{borrow::Cow, vec, vec::Vec};
use core::{fmt, hash::BuildHasher};
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::{RawEntryApiV1, raw_entry_v1::RawEntryMut};

/// Why a constant could not be added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// There is no index left, or the pool would pass 4 GB.
    #[error("the constant pool is full")]
    Full,
    /// The text takes more than 65535 bytes.
    #[error("text of {0} bytes is too long for a constant")]
    TextTooLong(usize),
}

type Result<T> = core::result::Result<T, BuildError>;

/// A growing constant pool in which equal constants get one index.
///
/// Constants are equal if their bytes are, so `0.0` and `-0.0` differ, and a NaN keeps its bits.
#[derive(Clone)]
pub struct PoolBuilder {
    /// The pool as stored, with its count.
    bytes: Vec<u8>,
    offsets: Vec<u32>,
    /// The distinct entries, by the hash of their bytes. Empty until `scans_left` runs out.
    entries: IndexMap<Entry, (), RandomState>,
    scans_left: u8,
}

/// How many look-ups scan the pool before it is hashed. Most edits need a few, and those cost less than hashing.
const SCANS: u8 = 16;

#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    index: u16,
}

impl Default for PoolBuilder {
    fn default() -> Self {
        Self { bytes: vec![0, 1], offsets: vec![NO_ENTRY], entries: IndexMap::default(), scans_left: SCANS }
    }
}

impl From<&ConstantPool<'_>> for PoolBuilder {
    /// Starts from a copy of `pool`, whose indices all stay valid.
    fn from(pool: &ConstantPool<'_>) -> Self {
        let offsets = pool.offsets.iter().map(|&at| if at == NO_ENTRY { at } else { at - pool.start }).collect();
        Self { bytes: pool.as_bytes().to_vec(), offsets, entries: IndexMap::default(), scans_left: SCANS }
    }
}

impl PoolBuilder {
    /// An empty pool.
    pub fn new() -> Self {
        Self::default()
    }

    /// A view for reading what has been added.
    #[inline]
    pub fn view(&self) -> ConstantPool<'_> {
        let (bytes, offsets) = (&self.bytes, Cow::Borrowed(&*self.offsets));
        ConstantPool { bytes, offsets, start: 0, end: bytes.len() as u32 }
    }

    /// The pool as a class file stores it, with its count.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Finds or adds an entry. The indices in it are not checked. After an error the pool is as it was.
    pub fn add(&mut self, constant: Constant<'_>) -> Result<Index> {
        if self.scans_left == 0 && self.entries.is_empty() {
            self.index_existing_entries();
        }
        // The entry is written first, and taken back unless it proves new.
        let (start, index) = (self.bytes.len(), self.offsets.len());
        encode(constant, &mut self.bytes)?;
        let count = u16::try_from(index + usize::from(constant.tag().slots()));
        let room = count.ok().filter(|_| self.bytes.len() < NO_ENTRY as usize);
        let found = self.find_or_insert(start..self.bytes.len(), room.map(|_| index as u16));
        match (found, room) {
            (None, Some(count)) => {
                self.offsets.push(start as u32);
                self.offsets.resize(count.into(), NO_ENTRY);
                self.bytes[..2].copy_from_slice(&count.to_be_bytes());
                Ok(Index(index as u16))
            }
            _ => {
                self.bytes.truncate(start);
                found.ok_or(BuildError::Full)
            }
        }
    }

    fn index_existing_entries(&mut self) {
        self.entries.reserve(self.offsets.len());
        let mut indices = 1..self.offsets.len();
        let mut next = indices.next();
        while let Some(index) = next {
            next = indices.find(|&later| self.offsets[later] != NO_ENTRY);
            let end = next.map_or(self.bytes.len(), |later| self.offsets[later] as usize);
            self.find_or_insert(self.offsets[index] as usize..end, Some(index as u16));
        }
    }

    /// Returns the earlier entry with the bytes in `range`, or else records them under `index`.
    fn find_or_insert(&mut self, range: core::ops::Range<usize>, index: Option<u16>) -> Option<Index> {
        let (start, wanted) = (range.start as u32, &self.bytes[range]);

        // An entry's first bytes give its length, so one that starts with `wanted` is equal to it.
        let is_at = |start: u32| self.bytes.get(start as usize..).is_some_and(|entry| entry.starts_with(wanted));
        if self.scans_left > 0 {
            self.scans_left -= 1;
            let head = wanted.first_chunk::<3>();
            let may_be_at = |start: u32| self.bytes.get(start as usize..).and_then(<[u8]>::first_chunk) == head;
            return self
                .offsets
                .iter()
                .position(|&start| may_be_at(start) && is_at(start))
                .map(|index| Index(index as u16));
        }
        let hash = self.entries.hasher().hash_one(wanted);
        match self.entries.raw_entry_mut_v1().from_hash(hash, |entry| is_at(entry.start)) {
            RawEntryMut::Occupied(found) => Some(Index(found.key().index)),
            RawEntryMut::Vacant(place) => {
                place.insert_hashed_nocheck(hash, Entry { start, index: index? }, ());
                None
            }
        }
    }

    fn typed<T: From<u16>>(&mut self, constant: Constant<'_>) -> Result<T> {
        self.add(constant).map(|index| index.0.into())
    }

    fn named<T: From<u16>>(&mut self, text: impl Text, make: fn(Utf8Index) -> Constant<'static>) -> Result<T> {
        let text = self.utf8(text)?;
        self.typed(make(text))
    }

    /// A `Utf8` entry.
    pub fn utf8(&mut self, text: impl Text) -> Result<Utf8Index> {
        self.typed(Constant::Utf8(&text.to_mutf8()))
    }

    /// A `Class` entry, by internal name or array descriptor.
    pub fn class(&mut self, name: impl Text) -> Result<ClassIndex> {
        self.named(name, Constant::Class)
    }

    /// A `String` entry.
    pub fn string(&mut self, text: impl Text) -> Result<Index> {
        self.named(text, Constant::String)
    }

    /// A `MethodType` entry.
    pub fn method_type(&mut self, descriptor: impl Text) -> Result<Index> {
        self.named(descriptor, Constant::MethodType)
    }

    /// A `Module` entry.
    pub fn module(&mut self, name: impl Text) -> Result<ModuleIndex> {
        self.named(name, Constant::Module)
    }

    /// A `Package` entry.
    pub fn package(&mut self, name: impl Text) -> Result<PackageIndex> {
        self.named(name, Constant::Package)
    }

    /// A number or a string.
    pub fn literal(&mut self, value: impl Literal) -> Result<Index> {
        value.add_to(self)
    }

    /// A `NameAndType` entry.
    pub fn name_and_type(&mut self, name: impl Text, descriptor: impl Text) -> Result<NameAndTypeIndex> {
        let constant = Constant::NameAndType(self.utf8(name)?, self.utf8(descriptor)?);
        self.typed(constant)
    }

    /// A `Fieldref` entry.
    pub fn field_ref(&mut self, class: impl Text, name: impl Text, descriptor: impl Text) -> Result<FieldIndex> {
        let constant = Constant::Fieldref(self.class(class)?, self.name_and_type(name, descriptor)?);
        self.typed(constant)
    }

    /// A `Methodref` entry.
    pub fn method_ref(&mut self, class: impl Text, name: impl Text, descriptor: impl Text) -> Result<MethodIndex> {
        let constant = Constant::Methodref(self.class(class)?, self.name_and_type(name, descriptor)?);
        self.typed(constant)
    }

    /// An `InterfaceMethodref` entry.
    pub fn interface_method_ref(
        &mut self,
        class: impl Text,
        name: impl Text,
        descriptor: impl Text,
    ) -> Result<MethodIndex> {
        let constant = Constant::InterfaceMethodref(self.class(class)?, self.name_and_type(name, descriptor)?);
        self.typed(constant)
    }

    /// A `MethodHandle` entry for a field or method.
    pub fn method_handle(&mut self, kind: ReferenceKind, member: impl Into<Index>) -> Result<MethodHandleIndex> {
        self.typed(Constant::MethodHandle(kind, member.into()))
    }

    /// A `Dynamic` entry, for a position in `BootstrapMethods`.
    pub fn dynamic(&mut self, bootstrap: u16, name: impl Text, descriptor: impl Text) -> Result<Index> {
        let constant = Constant::Dynamic(bootstrap, self.name_and_type(name, descriptor)?);
        self.add(constant)
    }

    /// An `InvokeDynamic` entry, for a position in `BootstrapMethods`.
    pub fn invoke_dynamic(
        &mut self,
        bootstrap: u16,
        name: impl Text,
        descriptor: impl Text,
    ) -> Result<InvokeDynamicIndex> {
        let constant = Constant::InvokeDynamic(bootstrap, self.name_and_type(name, descriptor)?);
        self.typed(constant)
    }
}

impl fmt::Debug for PoolBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

fn encode(constant: Constant<'_>, out: &mut Vec<u8>) -> Result<()> {
    use Constant::*;
    let mut put = |first: &[u8], second: &[u8]| {
        out.push(constant.tag() as u8);
        out.extend_from_slice(first);
        out.extend_from_slice(second);
    };
    match constant {
        Utf8(text) => {
            let length = u16::try_from(text.len()).map_err(|_| BuildError::TextTooLong(text.len()))?;
            put(&length.to_be_bytes(), text.as_bytes());
        }
        Integer(value) => put(&value.to_be_bytes(), &[]),
        Float(value) => put(&value.to_be_bytes(), &[]),
        Long(value) => put(&value.to_be_bytes(), &[]),
        Double(value) => put(&value.to_be_bytes(), &[]),
        Class(text) | String(text) | MethodType(text) | Module(text) | Package(text) => put(&text.0.to_be_bytes(), &[]),
        Fieldref(class, member) | Methodref(class, member) | InterfaceMethodref(class, member) => {
            put(&class.0.to_be_bytes(), &member.0.to_be_bytes());
        }
        NameAndType(name, descriptor) => put(&name.0.to_be_bytes(), &descriptor.0.to_be_bytes()),
        MethodHandle(kind, member) => put(&[kind as u8], &member.0.to_be_bytes()),
        Dynamic(bootstrap, member) | InvokeDynamic(bootstrap, member) => {
            put(&bootstrap.to_be_bytes(), &member.0.to_be_bytes());
        }
    }
    Ok(())
}

/// What `ldc` can load: an `i32`, `i64`, `f32` or `f64`, text for a string, or the index of a loadable entry.
pub trait Literal {
    /// Finds or adds the entry.
    fn add_to(self, pool: &mut PoolBuilder) -> Result<Index>;
}

impl<T: Text> Literal for T {
    fn add_to(self, pool: &mut PoolBuilder) -> Result<Index> {
        pool.string(self)
    }
}

macro_rules! literals {
    ($($number:ty => $variant:ident),*; $($index:ty),*) => {
        $(impl Literal for $number {
            fn add_to(self, pool: &mut PoolBuilder) -> Result<Index> {
                pool.add(Constant::$variant(self))
            }
        })*
        $(impl Literal for $index {
            fn add_to(self, _: &mut PoolBuilder) -> Result<Index> {
                Ok(Index(self.0))
            }
        })*
    };
}

literals!(i32 => Integer, i64 => Long, f32 => Float, f64 => Double; Index, ClassIndex, MethodHandleIndex);
