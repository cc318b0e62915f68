//! Filling, copying, comparing and hashing arrays.

use std::cell::Cell;

use runtime::heap::bulk;
use runtime::interp::Shortcut;

use super::leaf::{Object, leaf};

/// Java's polynomial hash, four elements at a time so that the multiplications overlap.
#[inline(always)]
pub(super) fn hash<T: Copy>(initial: i32, elements: &[T], widen: impl Fn(T) -> i32) -> i32 {
    let step = |hash: i32, &element: &T| hash.wrapping_mul(31).wrapping_add(widen(element));
    let groups = elements.chunks_exact(4);
    let rest = groups.remainder();
    let hash =
        groups.fold(initial, |hash, group| hash.wrapping_mul(31i32.pow(4)).wrapping_add(group.iter().fold(0, step)));
    rest.iter().fold(hash, step)
}

fn fill<T: bulk::Element>(elements: &[Cell<T>], value: T) {
    // SAFETY: the cells are aligned, and writable through a shared reference.
    unsafe { bulk::fill(elements.as_ptr().cast::<T>().cast_mut(), elements.len(), value) };
}

/// The index of the first element that differs between two ranges of primitive arrays.
fn mismatch(a: Object<'_>, a_from: usize, b: Object<'_>, b_from: usize, length: usize) -> Option<Option<usize>> {
    let ((a, size), (b, _)) = (a.bytes()?, b.bytes()?);
    let (a, b) = (a.get(a_from * size..(a_from + length) * size)?, b.get(b_from * size..(b_from + length) * size)?);
    Some(first_difference(a, b).map(|index| index / size))
}

/// The index of the first byte that differs, within the shorter of the two.
#[inline(always)]
pub(super) fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    let same = 16 * a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0).take_while(|(a, b)| a == b).count();
    a[same..].iter().zip(&b[same..]).position(|(a, b)| a != b).map(|index| same + index)
}

/// For `Arrays` and `ArraysSupport`.
pub(super) fn arrays(name: &str, descriptor: &str) -> Option<Shortcut> {
    macro_rules! fills {
        ($element:ty, $value:ty) => {
            match descriptor.len() {
                6 => leaf!(|array: &[Cell<$element>], value: $value| fill(array, value as $element)),
                _ => leaf!(|array: &[Cell<$element>], from: usize, to: usize, value: $value| fill(
                    array.get(from..to)?,
                    value as $element
                )),
            }
        };
    }
    // Floating-point arrays compare their NaNs as equal, and so not by their bits.
    let is_integral = |letter: &u8| b"ZBCSIJ".contains(letter);
    Some(match (name, descriptor.as_bytes()) {
        ("fill", b"([BB)V" | b"([ZZ)V" | b"([BIIB)V" | b"([ZIIZ)V") => fills!(u8, i32),
        ("fill", b"([CC)V" | b"([SS)V" | b"([CIIC)V" | b"([SIIS)V") => fills!(u16, i32),
        ("fill", b"([II)V" | b"([FF)V" | b"([IIII)V" | b"([FIIF)V") => fills!(u32, i32),
        ("fill", b"([JJ)V" | b"([DD)V" | b"([JIIJ)V" | b"([DIID)V") => fills!(u64, i64),
        ("copyOf", [b'(', b'[', _, b'I', b')', ..] | b"([Ljava/lang/Object;I)[Ljava/lang/Object;") => {
            leaf!(|array: Object, length: usize| array.copy(0, length)?)
        }
        ("copyOfRange", [b'(', b'[', _, b'I', b'I', b')', ..] | b"([Ljava/lang/Object;II)[Ljava/lang/Object;") => {
            leaf!(|array: Object, from: usize, to: usize| array.copy(from, to.checked_sub(from)?)?)
        }
        ("equals", [b'(', b'[', letter, b'[', _, b')', b'Z']) if is_integral(letter) => {
            leaf!(|a: Object, b: Object| a.bytes()?.0 == b.bytes()?.0)
        }
        ("mismatch", [b'(', b'[', letter, b'[', _, b'I', b')', b'I']) if is_integral(letter) => {
            leaf!(|a: Object, b: Object, length: usize| mismatch(a, 0, b, 0, length)?)
        }
        ("mismatch", [b'(', b'[', letter, b'I', b'[', _, b'I', b'I', b')', b'I']) if is_integral(letter) => {
            leaf!(|a: Object, a_from: usize, b: Object, b_from: usize, length: usize| mismatch(
                a, a_from, b, b_from, length
            )?)
        }
        ("hashCode", b"([B)I") => leaf!(|array: &[u8]| hash(1, array, |byte| (byte as i8).into())),
        ("hashCode", b"([C)I") => leaf!(|array: &[u16]| hash(1, array, i32::from)),
        ("hashCode", b"([I)I") => leaf!(|array: &[u32]| hash(1, array, |word| word as i32)),
        _ => return None,
    })
}

/// `Unsafe.copyMemory0`, which every bulk operation of a buffer comes to.
pub(super) fn copy_memory() -> Shortcut {
    leaf!(|_: Object, source: Option<Object>, from: i64, target: Option<Object>, to: i64, size: i64| {
        // SAFETY: a caller of `Unsafe` vouches for its addresses.
        unsafe { bulk::copy(Object::address(source, from), Object::address(target, to), size as usize) }
    })
}
