//! What the leaves for hashes, ciphers and codes share: exact binding, and moving whole blocks in and out of arrays.

use std::cell::Cell;
use std::slice;

use runtime::heap::Ref;
use runtime::{Class, Kind, Method};

use super::leaf::Field;

pub(super) type Bytes<'t> = &'t [Cell<u8>];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Receiver {
    Static,
    Instance,
}

/// All that decides a leaf's parameters. These methods are private to the library, and change between its updates.
pub(super) fn signature(method: &Method) -> Option<(Receiver, &str, &str)> {
    let receiver = if method.is_static() { Receiver::Static } else { Receiver::Instance };
    Some((receiver, method.name().as_str()?, method.descriptor().as_str()?))
}

impl Field<Ref> {
    /// As [`Field::bind`], if the field is declared with just this type.
    pub fn bind_as(&self, class: &Class, name: &str, descriptor: &str) -> Option<u32> {
        class.supers().find_map(|class| class.field_named(name)).filter(|field| field.descriptor() == descriptor)?;
        self.bind(class, name, Kind::Reference)
    }
}

/// The elements in groups of `N`, each of which is read or written at once, and those left over.
#[inline(always)]
pub(super) fn groups<T, const N: usize>(elements: &[Cell<T>]) -> (&[Cell<[T; N]>], &[Cell<T>]) {
    let (groups, rest) = elements.as_chunks::<N>();
    // SAFETY: a cell has the layout of its contents, so a cell of an array has that of an array of cells.
    (unsafe { slice::from_raw_parts(groups.as_ptr().cast(), groups.len()) }, rest)
}

/// The first `N` elements as one.
#[inline(always)]
pub(super) fn group<T, const N: usize>(elements: &[Cell<T>]) -> Option<&Cell<[T; N]>> {
    groups(elements).0.first()
}

/// The `length` bytes that a cipher reads and those that it writes, which may be the same. It declines if writing
/// would change bytes that are yet to be read, since the result would depend on the size of the steps.
#[inline(always)]
pub(super) fn transfer<'t>(
    (source, from): (Bytes<'t>, usize),
    (target, to): (Bytes<'t>, usize),
    length: usize,
) -> Option<(Bytes<'t>, Bytes<'t>)> {
    let (source, target) = (source.get(from..from + length)?, target.get(to..to + length)?);
    (source.as_ptr() == target.as_ptr() || !source.as_ptr_range().contains(&target.as_ptr()))
        .then_some((source, target))
}

/// Writes `source` combined with `mask` to `target`. All three have one length.
#[inline(always)]
pub(super) fn mix(target: Bytes<'_>, source: Bytes<'_>, mask: Bytes<'_>) {
    let (targets, sources, masks) = (groups::<_, 16>(target), groups::<_, 16>(source), groups::<_, 16>(mask));
    for ((place, block), mask) in targets.0.iter().zip(sources.0).zip(masks.0) {
        place.set((u128::from_ne_bytes(block.get()) ^ u128::from_ne_bytes(mask.get())).to_ne_bytes());
    }
    for ((place, byte), mask) in targets.1.iter().zip(sources.1).zip(masks.1) {
        place.set(byte.get() ^ mask.get());
    }
}

/// Lends `source` and `target` as plain slices, unless they overlap. Being `Send`, `work` can reach no cells.
#[inline(always)]
pub(super) fn apart<R>(
    source: Bytes<'_>,
    target: Bytes<'_>,
    work: impl Send + FnOnce(&[u8], &mut [u8]) -> R,
) -> Option<R> {
    let (read, written) = (source.as_ptr_range(), target.as_ptr_range());
    // SAFETY: cells may be written through a shared reference, and nothing else reaches these meanwhile.
    (read.end <= written.start || written.end <= read.start).then(|| unsafe {
        work(
            slice::from_raw_parts(read.start.cast(), source.len()),
            slice::from_raw_parts_mut(written.start.cast_mut().cast(), target.len()),
        )
    })
}
