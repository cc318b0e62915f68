//! The inner loops of `BigInteger`.

use std::cell::Cell;

use runtime::Method;
use runtime::interp::Shortcut;
use smallvec::SmallVec;

use super::blocks::Receiver::{Instance, Static};
use super::blocks::{groups, signature};
use super::leaf::{Object, leaf};
use super::limbs;

/// The digits in a shorter factor from which 64-bit limbs repay the copying.
const WORTH_PACKING: usize = 6;
/// The most digits that are copied out of the heap, where its limit does not hold.
const MOST_PACKED: usize = 1 << 18;

/// The digits of a magnitude, most significant first. Two may be the same array.
type Digits<'t> = &'t [Cell<u32>];

/// Adds `digits * factor` to `sum`, which is as long, and returns the carry.
#[inline(always)]
fn multiply_add(sum: Digits<'_>, digits: Digits<'_>, factor: u32) -> u32 {
    sum.iter().zip(digits).rev().fold(0, |carry, (place, digit)| {
        let total = u64::from(digit.get()) * u64::from(factor) + u64::from(place.get()) + u64::from(carry);
        place.set(total as u32);
        (total >> 32) as u32
    })
}

/// Takes `digits * factor` from `rest`, which is as long, and returns the borrow.
fn multiply_subtract(rest: Digits<'_>, digits: Digits<'_>, factor: u32) -> u32 {
    rest.iter().zip(digits).rev().fold(0, |borrow, (place, digit)| {
        let product = u64::from(digit.get()) * u64::from(factor) + u64::from(borrow);
        let (difference, wrapped) = place.get().overflowing_sub(product as u32);
        place.set(difference);
        ((product >> 32) as u32).wrapping_add(wrapped.into())
    })
}

/// Room for the limbs of factors and their product, which is on the stack for all the usual sizes of key.
type Room = SmallVec<[u64; 256]>;

/// Fills `limbs`, which has one for each two digits.
#[inline(always)]
fn pack<'l>(digits: Digits<'_>, limbs: &'l mut [u64]) -> &'l [u64] {
    let (odd, pairs) = digits.split_at(digits.len() % 2);
    for (limb, pair) in limbs.iter_mut().zip(groups(pairs).0.iter().rev()) {
        *limb = bytemuck::cast::<[u32; 2], u64>(pair.get()).rotate_left(32);
    }
    if let [digit] = odd {
        limbs[digits.len() / 2] = digit.get().into();
    }
    limbs
}

/// Fills `digits` from the lowest of `limbs`.
#[inline(always)]
fn unpack(limbs: &[u64], digits: Digits<'_>) {
    let (odd, pairs) = digits.split_at(digits.len() % 2);
    for (limb, pair) in limbs.iter().zip(groups(pairs).0.iter().rev()) {
        pair.set(bytemuck::cast::<u64, [u32; 2]>(limb.rotate_left(32)));
    }
    if let [digit] = odd {
        digit.set(limbs[digits.len() / 2] as u32);
    }
}

/// Gives `finish` the limbs of `x * y`, and spare ones as many as `x` has. Neither factor is empty.
#[inline(always)]
fn with_product(x: Digits<'_>, y: Digits<'_>, finish: impl FnOnce(&mut [u64], &mut [u64])) {
    let (x_length, y_length) = (x.len().div_ceil(2), y.len().div_ceil(2));
    let mut room = Room::from_elem(0, 2 * (x_length + y_length));
    let (factors, product) = room.split_at_mut(x_length + y_length);
    let (x_limbs, y_limbs) = factors.split_at_mut(x_length);
    match std::ptr::eq(x, y) {
        true => limbs::square(pack(x, x_limbs), product),
        false => limbs::multiply(pack(x, x_limbs), pack(y, y_limbs), product),
    }
    finish(product, x_limbs);
}

/// Writes `x * y` to the start of `product`, unless it is too short or is one of them.
fn multiply(x: Digits<'_>, y: Digits<'_>, product: Digits<'_>) -> Option<()> {
    let product = product.get(..x.len() + y.len())?;
    let is_apart = |factor: Digits<'_>| !factor.is_empty() && factor.as_ptr() != product.as_ptr();
    (is_apart(x) && is_apart(y)).then_some(())?;
    let (short, long) = if x.len() < y.len() { (x, y) } else { (y, x) };
    if short.len() >= WORTH_PACKING && long.len() <= MOST_PACKED {
        with_product(x, y, |limbs, _| unpack(limbs, product));
    } else {
        product.iter().for_each(|digit| digit.set(0));
        for (row, digit) in short.iter().enumerate().rev() {
            product[row].set(multiply_add(&product[row + 1..][..long.len()], long, digit.get()));
        }
    }
    Some(())
}

/// Writes `x * y / 2^(32 * length)`, modulo `modulus`, to the start of `product`. Both factors are below the modulus,
/// and `inverse` is minus its inverse modulo 2⁶⁴.
fn montgomery([x, y, modulus, product]: [Digits<'_>; 4], length: usize, inverse: i64) -> Option<()> {
    ((2..=MOST_PACKED).contains(&length) && length.is_multiple_of(2)).then_some(())?;
    let (modulus, product) = (modulus.get(..length)?, product.get(..length)?);
    with_product(x.get(..length)?, y.get(..length)?, |limbs, spare| {
        unpack(limbs::reduce(limbs, pack(modulus, spare), inverse.cast_unsigned()), product);
    });
    Some(())
}

/// The 32 bits that start `shift` bits into a pair of digits.
#[inline(always)]
fn funnel(pair: Digits<'_>, shift: usize) -> u32 {
    ((u64::from(pair[0].get()) << 32 | u64::from(pair[1].get())) << shift >> 32) as u32
}

/// For `BigInteger` and `MutableBigInteger`.
pub(super) fn integer(method: &Method) -> Option<Shortcut> {
    Some(match signature(method)? {
        (Static, "implMultiplyToLen", "([II[II[I)[I") => {
            leaf!(|x: (Object, Digits), x_length: usize, y: Digits, y_length: usize, z: Option<Object>| {
                let z = z.or_else(|| x.0.copy(x.1.len(), x_length + y_length))?;
                multiply(x.1.get(..x_length)?, y.get(..y_length)?, z.ints()?).map(|()| z)?
            })
        }
        (Static, "implSquareToLen", "([II[II)[I") => {
            leaf!(|x: Digits, length: usize, z: (Object, Digits), z_length: usize| {
                // Java adds at offsets from the array's end, so only an exact fit means the plain square.
                (z_length == 2 * length && z.1.len() == z_length).then_some(())?;
                multiply(x.get(..length)?, x.get(..length)?, z.1).map(|()| z.0)?
            })
        }
        (Static, "implMontgomeryMultiply", "([I[I[IIJ[I)[I") => {
            leaf!(|x: Digits, y: Digits, modulus: Digits, length: usize, inverse: i64, z: (Object, Digits)| {
                montgomery([x, y, modulus, z.1], length, inverse).map(|()| z.0)?
            })
        }
        (Static, "implMontgomerySquare", "([I[IIJ[I)[I") => {
            leaf!(|x: Digits, modulus: Digits, length: usize, inverse: i64, z: (Object, Digits)| {
                montgomery([x, x, modulus, z.1], length, inverse).map(|()| z.0)?
            })
        }
        (Static, "implMulAdd", "([I[IIII)I") => {
            leaf!(|sum: Digits, digits: Digits, from_end: usize, length: usize, factor: i32| {
                let end = sum.len().checked_sub(from_end)?;
                multiply_add(sum.get(end.checked_sub(length)?..end)?, digits.get(..length)?, factor as u32) as i32
            })
        }
        (Instance, "mulsub", "([I[IIII)I") => {
            leaf!(|_: Object, rest: Digits, digits: Digits, factor: i32, length: usize, before: usize| {
                multiply_subtract(rest.get(before + 1..before + 1 + length)?, digits.get(..length)?, factor as u32)
                    as i32
            })
        }
        (Static, "shiftLeftImplWorker", "([I[IIII)V") => {
            leaf!(|new: Digits, old: Digits, start: usize, shift: usize, count: usize| {
                let (new, old) =
                    (new.get(start..start + count)?, old.get(..=count).filter(|_| (1..32).contains(&shift))?);
                new.iter().zip(old.windows(2)).for_each(|(place, pair)| place.set(funnel(pair, shift)));
            })
        }
        (Static, "shiftRightImplWorker", "([I[IIII)V") => {
            leaf!(|new: Digits, old: Digits, start: usize, shift: usize, count: usize| {
                let (new, old) = (
                    new.get(start..start + count)?,
                    old.get(..=count).filter(|_| (1..32).contains(&shift) && start <= 1)?,
                );
                new.iter().zip(old.windows(2)).rev().for_each(|(place, pair)| place.set(funnel(pair, 32 - shift)));
            })
        }
        _ => return None,
    })
}
