//! Poly1305, which authenticates ChaCha20. It carries on from the sum that Java holds.

use std::cell::Cell;

use runtime::Method;
use runtime::interp::Shortcut;

use crate::intrinsics::blocks::Receiver::Instance;
use crate::intrinsics::blocks::{group, signature};
use crate::intrinsics::leaf::{Object, leaf};

type Longs<'t> = &'t [Cell<u64>];

/// A number modulo 2¹³⁰ - 5, not fully reduced: `high` stays below 8.
#[derive(Clone, Copy)]
struct Residue {
    low: u128,
    high: u64,
}

impl Residue {
    const LIMB_BITS: usize = 26;
    /// Where the last of the five limbs starts.
    const TOP: usize = 4 * Self::LIMB_BITS;

    /// The library's limbs are signed, least significant first. This gives the sum of the first four, and the fifth.
    fn split(limbs: [u64; 5]) -> Option<(i128, i128)> {
        let is_small = limbs.iter().fold(0, |bits, limb| bits | limb.wrapping_add(1 << 27)) >> 28 == 0;
        let [rest @ .., top] = limbs.map(|limb| i128::from(limb.cast_signed()));
        is_small.then(|| (rest.iter().rfold(0, |sum, limb| (sum << Self::LIMB_BITS) + limb), top))
    }

    fn of(limbs: [u64; 5]) -> Option<Self> {
        let (rest, top) = Self::split(limbs)?;
        // Four times the modulus makes it positive.
        let (rest, top) = (rest - 4 * 5, top + (4 << Self::LIMB_BITS));
        let (rest, top) = (rest.cast_unsigned() % (1 << Self::TOP), (top + (rest >> Self::TOP)).cast_unsigned());
        Some(Residue::folded(rest | top << Self::TOP, (top >> (128 - Self::TOP)) as u64))
    }

    fn limbs(self) -> [u64; 5] {
        let limb = |index: usize| (self.low >> (index * Self::LIMB_BITS)) as u64 % (1 << Self::LIMB_BITS);
        [limb(0), limb(1), limb(2), limb(3), (self.low >> Self::TOP) as u64 | self.high << (128 - Self::TOP)]
    }

    /// What lies above 2¹³⁰ comes back five times over.
    #[inline(always)]
    fn folded(low: u128, high: u64) -> Self {
        let (low, carries) = low.overflowing_add(((high & !3) + (high >> 2)).into());
        Residue { low, high: (high & 3) + u64::from(carries) }
    }

    /// Adds `block` with a one above it, and multiplies by `key`, which is clamped.
    #[inline(always)]
    fn absorb(self, block: u128, key: u128) -> Self {
        let times = |x: u64, y: u64| u128::from(x) * u128::from(y);
        let (low, carries) = self.low.overflowing_add(block);
        let (h0, h1, h2) = (low as u64, (low >> 64) as u64, self.high + u64::from(carries) + 1);
        let (r0, r1) = (key as u64, (key >> 64) as u64);
        // Clamping makes `r1` a multiple of four, so `r1 * 2¹²⁸` is just 5/4 of it.
        let wrapped = r1 + (r1 >> 2);
        let d0 = times(h0, r0) + times(h1, wrapped);
        let d1 = times(h0, r1) + times(h1, r0) + u128::from(h2 * wrapped) + (d0 >> 64);
        Residue::folded(d1 << 64 | u128::from(d0 as u64), h2 * r0 + (d1 >> 64) as u64)
    }
}

/// For `Poly1305`, in the releases that pass its limbs.
pub(super) fn authenticator(method: &Method) -> Option<Shortcut> {
    const CLAMP: u128 = 0x0fff_fffc_0fff_fffc_0fff_fffc_0fff_ffff;
    (signature(method)? == (Instance, "processMultipleBlocks", "([BII[J[J)V")).then_some(())?;
    Some(leaf!(|_: Object, bytes: &[u8], from: usize, length: usize, state: Longs, key: Longs| {
        let (state, (rest, top)) = (group(state)?, Residue::split(group(key)?.get())?);
        let key = top.checked_mul(1 << Residue::TOP)?.checked_add(rest)?.cast_unsigned();
        let blocks = bytes.get(from..from + length).filter(|_| key & !CLAMP == 0)?.as_chunks().0;
        let absorb = |sum: Residue, &block| sum.absorb(u128::from_le_bytes(block), key);
        state.set(blocks.iter().fold(Residue::of(state.get())?, absorb).limbs())
    }))
}
