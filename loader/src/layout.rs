//! Places fields: references side by side, then the others from the largest down, into any gaps that alignment left.

use std::ops::Range;

use classfile::constpool::Kind;

const REFERENCE_SIZE: u32 = Kind::Reference.size() as u32;

/// Where the fields of an object, or the statics of a class, lie so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    end: u32,
    /// The offsets of free runs of 1, 2 and 4 bytes, or zero. Alignment leaves at most one of each, since a gap is used
    /// before another of its size can arise.
    gaps: [u32; 3],
    /// The references that the last class added.
    references: Range<u32>,
}

impl Layout {
    /// An object with a header and no fields.
    pub const OBJECT: Self = Self { end: 8, gaps: [0; 3], references: 0..0 };
    /// Beyond this, one more class's fields could overflow an offset.
    pub const MAX_SIZE: u32 = 1 << 30;

    /// Adds one class's fields, and tells `placed` each one's offset.
    pub fn extended<K: Copy>(
        &self,
        fields: impl Iterator<Item = (K, Kind)> + Clone,
        mut placed: impl FnMut(K, u32),
    ) -> Self {
        let mut layout = Self { references: 0..0, ..self.clone() };
        let references = fields.clone().filter(|&(_, kind)| kind == Kind::Reference);
        let count = references.clone().count() as u32;
        if count > 0 {
            let start = match count {
                1 => layout.allocate(REFERENCE_SIZE),
                _ => layout.append(count * REFERENCE_SIZE, REFERENCE_SIZE),
            };
            layout.references = start..start + count * REFERENCE_SIZE;
            references.zip(layout.reference_offsets()).for_each(|((field, _), offset)| placed(field, offset));
        }
        for size in [8, 4, 2, 1] {
            for (field, _) in fields.clone().filter(|&(_, kind)| kind.is_primitive() && kind.size() == size) {
                placed(field, layout.allocate(size as u32));
            }
        }
        layout
    }

    pub fn size(&self) -> u32 {
        self.end.next_multiple_of(8)
    }

    #[inline]
    pub fn reference_offsets(&self) -> impl ExactSizeIterator<Item = u32> + use<> {
        self.references.clone().step_by(REFERENCE_SIZE as usize)
    }

    fn allocate(&mut self, size: u32) -> u32 {
        let wanted = size.ilog2() as usize;
        let Some(found) = (wanted..self.gaps.len()).find(|&order| self.gaps[order] != 0) else {
            return self.append(size, size);
        };
        let offset = std::mem::take(&mut self.gaps[found]);
        (wanted..found).for_each(|order| self.gaps[order] = offset + (1 << order));
        offset
    }

    fn append(&mut self, size: u32, alignment: u32) -> u32 {
        while !self.end.is_multiple_of(alignment) {
            let order = self.end.trailing_zeros();
            self.gaps[order as usize] = self.end;
            self.end += 1 << order;
        }
        self.end += size;
        self.end - size
    }
}
