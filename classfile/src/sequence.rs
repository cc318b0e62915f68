//! Sequences that stay encoded until they are walked.

use crate::error::Result;
use crate::wire::{Decode, Encode, Fixed, Reader, Writer};
use core::{fmt, iter::FusedIterator, marker::PhantomData};

/// Rows of one size, such as line numbers or exception handlers. `Count` is the type of the stored row count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Table<'a, T, Count = u16> {
    bytes: &'a [u8],
    row: PhantomData<(T, Count)>,
}

impl<'a, T: Fixed, Count> Table<'a, T, Count> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, row: PhantomData }
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() / T::SIZE
    }

    /// Whether there are no rows.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The row at `position`.
    #[inline]
    pub fn get(&self, position: usize) -> Option<T> {
        self.iter().nth(position)
    }

    /// The rows, in order.
    #[inline]
    pub fn iter(&self) -> TableIter<'a, T> {
        TableIter { rest: self.bytes, row: PhantomData }
    }
}

impl<T: Fixed, Count> Default for Table<'_, T, Count> {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl<'a, T: Fixed, Count> IntoIterator for Table<'a, T, Count> {
    type Item = T;
    type IntoIter = TableIter<'a, T>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: Fixed + fmt::Debug, Count> fmt::Debug for Table<'_, T, Count> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<'a, T: Fixed, Count: Fixed + Into<usize>> Decode<'a> for Table<'a, T, Count> {
    #[inline]
    fn decode(reader: &mut Reader<'a>) -> Result<Self> {
        let count: Count = reader.read()?;
        reader.take(count.into() * T::SIZE).map(Self::new)
    }
}

impl<T: Fixed, Count: TryFrom<usize> + Default + Encode> Encode for Table<'_, T, Count> {
    fn encode(&self, out: &mut Writer) {
        out.count::<Count>(self.len()).raw(self.bytes);
    }
}

/// The rows of a [`Table`].
#[derive(Clone, Debug)]
pub struct TableIter<'a, T> {
    rest: &'a [u8],
    row: PhantomData<T>,
}

impl<T: Fixed> Iterator for TableIter<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.rest.split_off(..T::SIZE).map(T::from_bytes)
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<T> {
        self.rest = self.rest.get(skipped.saturating_mul(T::SIZE)..).unwrap_or_default();
        self.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.rest.len() / T::SIZE, Some(self.rest.len() / T::SIZE))
    }
}

impl<T: Fixed> DoubleEndedIterator for TableIter<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        self.rest.split_off(self.rest.len().checked_sub(T::SIZE)?..).map(T::from_bytes)
    }
}

impl<T: Fixed> ExactSizeIterator for TableIter<'_, T> {}
impl<T: Fixed> FusedIterator for TableIter<'_, T> {}

/// Items of varying size that fill the rest of an attribute, such as stack map frames.
///
/// This is an iterator that decodes them one by one. It ends after an error, and bytes left over are one.
#[derive(Clone)]
pub struct List<'a, T> {
    count: usize,
    reader: Reader<'a>,
    item: PhantomData<T>,
}

impl<T> List<'_, T> {
    /// How many items are left, by the attribute's own count.
    #[inline]
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether no items are left.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl<T> Default for List<'_, T> {
    fn default() -> Self {
        Self { count: 0, reader: Reader::new(&[], 0), item: PhantomData }
    }
}

impl<'a, T: Decode<'a>> Iterator for List<'a, T> {
    type Item = Result<T>;

    #[inline]
    fn next(&mut self) -> Option<Result<T>> {
        let item = if self.count > 0 {
            self.count -= 1;
            self.reader.read()
        } else {
            Err(self.reader.finish().err()?)
        };
        if item.is_err() {
            *self = Self::default();
        }
        Some(item)
    }
}

impl<'a, T: Decode<'a>> FusedIterator for List<'a, T> {}

impl<'a, T: Decode<'a> + Clone + fmt::Debug> fmt::Debug for List<'a, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}

impl<'a, T> Decode<'a> for List<'a, T> {
    #[inline]
    fn decode(reader: &mut Reader<'a>) -> Result<Self> {
        let count = reader.read::<u16>()?.into();
        Ok(Self { count, reader: reader.section(reader.rest().len())?, item: PhantomData })
    }
}

impl<T> Encode for List<'_, T> {
    fn encode(&self, out: &mut Writer) {
        out.count::<u16>(self.count).raw(self.reader.rest());
    }
}

/// The storage for a [`Table`] or [`List`] of your own: collect the items, then lend it out.
///
/// ```
/// use cortado_classfile::{Attribute, Encoded, attribute::LineNumber};
///
/// let lines: Encoded<_> = [LineNumber { start: 0, line: 7 }].into_iter().collect();
/// let attribute = Attribute::LineNumberTable(lines.table());
/// ```
#[derive(Clone, Debug)]
pub struct Encoded<T> {
    count: usize,
    out: Writer,
    item: PhantomData<T>,
}

impl<T: Encode> Encoded<T> {
    /// Appends an item.
    #[inline]
    pub fn push(&mut self, item: &T) {
        self.count += 1;
        self.out.put(item);
    }

    /// The items as a list.
    pub fn list(&self) -> List<'_, T> {
        // A list with an item that could not be written gets a count that cannot be written either.
        let count = if self.out.overflowed { usize::MAX } else { self.count };
        List { count, reader: Reader::new(&self.out.bytes, 0), item: PhantomData }
    }

    /// The items as a table.
    pub fn table<Count>(&self) -> Table<'_, T, Count>
    where
        T: Fixed,
    {
        Table::new(&self.out.bytes)
    }
}

impl<T> Default for Encoded<T> {
    fn default() -> Self {
        Self { count: 0, out: Writer::default(), item: PhantomData }
    }
}

impl<T: Encode> FromIterator<T> for Encoded<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut encoded = Self::default();
        items.into_iter().for_each(|item| encoded.push(&item));
        encoded
    }
}
