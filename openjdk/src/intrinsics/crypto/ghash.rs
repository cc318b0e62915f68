//! GHASH, which authenticates AES-GCM, on the processor's carry-less multiplication.
//!
//! Blocks are read as big-endian numbers and multiplied in POLYVAL's field, as in appendix A of RFC 8452, so that no
//! bits need reversing.

use std::arch::x86_64::*;
use std::cell::Cell;

use bytemuck::cast;
use runtime::Method;
use runtime::interp::Shortcut;

use crate::intrinsics::blocks::Receiver::Static;
use crate::intrinsics::blocks::{group, signature};
use crate::intrinsics::leaf::leaf;

/// The field's polynomial, without its highest term.
const POLYNOMIAL: u128 = 0xc2 << 120 | 1;
/// How many blocks share one reduction.
const BATCH: usize = 8;

#[inline]
#[target_feature(enable = "sse2")]
fn swap_halves(value: __m128i) -> __m128i {
    _mm_shuffle_epi32::<0b01_00_11_10>(value)
}

/// A sum of products that is yet to be reduced, in the three parts of Karatsuba's method.
#[derive(Clone, Copy)]
struct Sum {
    low: __m128i,
    mixed: __m128i,
    high: __m128i,
}

impl Sum {
    #[inline]
    #[target_feature(enable = "pclmulqdq,ssse3")]
    fn product(x: __m128i, y: __m128i) -> Self {
        Sum {
            low: _mm_clmulepi64_si128::<0x00>(x, y),
            mixed: _mm_clmulepi64_si128::<0x00>(_mm_xor_si128(x, swap_halves(x)), _mm_xor_si128(y, swap_halves(y))),
            high: _mm_clmulepi64_si128::<0x11>(x, y),
        }
    }

    #[inline]
    #[target_feature(enable = "pclmulqdq,ssse3")]
    fn plus(self, other: Sum) -> Self {
        Sum {
            low: _mm_xor_si128(self.low, other.low),
            mixed: _mm_xor_si128(self.mixed, other.mixed),
            high: _mm_xor_si128(self.high, other.high),
        }
    }

    /// Divides by x¹²⁸, a half at a time.
    #[inline]
    #[target_feature(enable = "pclmulqdq,ssse3")]
    fn reduced(self) -> __m128i {
        let fold = |value| _mm_xor_si128(swap_halves(value), _mm_clmulepi64_si128::<0x10>(value, cast(POLYNOMIAL)));
        let middle = _mm_xor_si128(self.mixed, _mm_xor_si128(self.low, self.high));
        _mm_xor_si128(self.high, fold(_mm_xor_si128(middle, fold(self.low))))
    }
}

#[target_feature(enable = "pclmulqdq,ssse3")]
fn absorb(state: u128, key: u128, blocks: &[[u8; 16]]) -> u128 {
    let reverse = _mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    let read = |block| _mm_shuffle_epi8(cast::<[u8; 16], _>(block), reverse);
    let (mut state, key) = (cast(state), cast((key << 1) ^ (POLYNOMIAL & (key >> 127).wrapping_neg())));
    let (batches, rest) = blocks.as_chunks::<BATCH>();
    if !batches.is_empty() {
        // The one at `index` is the key to the power of `index + 1`.
        let mut powers = [key; BATCH];
        for index in 1..BATCH {
            powers[index] = Sum::product(powers[index / 2], powers[(index - 1) / 2]).reduced();
        }
        for batch in batches {
            let mut sum = Sum::product(_mm_xor_si128(state, read(batch[0])), powers[BATCH - 1]);
            for index in 1..BATCH {
                sum = sum.plus(Sum::product(read(batch[index]), powers[BATCH - 1 - index]));
            }
            state = sum.reduced();
        }
    }
    for &block in rest {
        state = Sum::product(_mm_xor_si128(state, read(block)), key).reduced();
    }
    cast(state)
}

/// For `GHASH`. It keeps a block as two numbers, the high half first.
pub(super) fn authenticator(method: &Method) -> Option<Shortcut> {
    fn join([high, low]: [u64; 2]) -> u128 {
        u128::from(high) << 64 | u128::from(low)
    }
    (signature(method)? == (Static, "processBlocks", "([BII[J[J)V")).then_some(())?;
    (is_x86_feature_detected!("ssse3") && is_x86_feature_detected!("pclmulqdq")).then_some(())?;
    Some(leaf!(|bytes: &[u8], from: usize, count: usize, state: &[Cell<u64>], key: &[Cell<u64>]| {
        let (state, key, blocks) = (group(state)?, group(key)?, bytes.get(from..from + 16 * count)?.as_chunks().0);
        // SAFETY: the instructions have been detected.
        let result = unsafe { absorb(join(state.get()), join(key.get()), blocks) };
        state.set([(result >> 64) as u64, result as u64])
    }))
}
