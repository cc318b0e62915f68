//! Bulk operations for x86-64.
//!
//! A wide move can be split at a cache line, but never inside an aligned element, so it acts as relaxed atomic accesses
//! to the elements that it covers. Each move is inline assembly, which the optimiser cannot turn into `memmove`. Every
//! offset is a sum of `size`, of block sizes no less than an element's, and of `target`'s misalignment, so each move
//! starts on an element boundary.
//!
//! All functions here share one contract: each pointer is valid for `size` bytes, and the processor has the
//! instructions that the block type needs.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::asm;
use std::arch::x86_64::{__m128i, __m256i, _mm_set1_epi64x, _mm256_set1_epi64x};

/// How many blocks one iteration of a loop moves.
const UNROLL: usize = 4;

/// What one instruction moves, at any alignment.
trait Block: Copy {
    const SIZE: usize = size_of::<Self>();

    unsafe fn load(address: *const u8) -> Self;
    unsafe fn store(self, address: *mut u8);
    unsafe fn splat(pattern: u64) -> Self;
}

macro_rules! impl_block {
    ($($(#[$attribute:meta])* $type:ty: $class:ident, $mnemonic:literal, $register:literal, $splat:expr;)*) => {$(
        impl Block for $type {
            #[inline]
            $(#[$attribute])*
            unsafe fn load(address: *const u8) -> Self {
                let value;
                asm!(
                    concat!($mnemonic, " ", $register, ", [{1}]"),
                    lateout($class) value, in(reg) address, options(nostack, preserves_flags, readonly),
                );
                value
            }

            #[inline]
            $(#[$attribute])*
            unsafe fn store(self, address: *mut u8) {
                asm!(
                    concat!($mnemonic, " [{1}], ", $register),
                    in($class) self, in(reg) address, options(nostack, preserves_flags),
                );
            }

            #[inline]
            $(#[$attribute])*
            unsafe fn splat(pattern: u64) -> Self {
                $splat(pattern as _)
            }
        }
    )*};
}

impl_block! {
    u8: reg_byte, "mov", "{0}", std::convert::identity;
    u16: reg, "mov", "{0:x}", std::convert::identity;
    u32: reg, "mov", "{0:e}", std::convert::identity;
    u64: reg, "mov", "{0}", std::convert::identity;
    __m128i: xmm_reg, "movups", "{0}", _mm_set1_epi64x;
    #[target_feature(enable = "avx")]
    __m256i: ymm_reg, "vmovups", "{0}", _mm256_set1_epi64x;
}

#[inline(always)]
pub unsafe fn copy(source: *const u8, target: *mut u8, size: usize) {
    if size > 32 {
        copy_long(source, target, size);
    } else if size >= 16 {
        copy_ends::<__m128i, 1>(source, target, size);
    } else if size >= 8 {
        copy_ends::<u64, 1>(source, target, size);
    } else if size >= 4 {
        copy_ends::<u32, 1>(source, target, size);
    } else if size >= 2 {
        copy_ends::<u16, 1>(source, target, size);
    } else if size == 1 {
        u8::load(source).store(target);
    }
}

#[inline(always)]
pub unsafe fn fill(target: *mut u8, size: usize, pattern: u64) {
    if size > 32 {
        fill_long(target, size, pattern);
    } else if size >= 16 {
        fill_ends(target, size, __m128i::splat(pattern));
    } else if size >= 8 {
        fill_ends(target, size, pattern);
    } else if size >= 4 {
        fill_ends(target, size, u32::splat(pattern));
    } else if size >= 2 {
        fill_ends(target, size, u16::splat(pattern));
    } else if size == 1 {
        u8::splat(pattern).store(target);
    }
}

#[inline(never)]
unsafe fn copy_long(source: *const u8, target: *mut u8, size: usize) {
    #[target_feature(enable = "avx")]
    unsafe fn copy_with_avx(source: *const u8, target: *mut u8, size: usize) {
        copy_blocks::<__m256i>(source, target, size);
    }
    match is_x86_feature_detected!("avx") {
        true => copy_with_avx(source, target, size),
        false => copy_blocks::<__m128i>(source, target, size),
    }
}

#[inline(never)]
unsafe fn fill_long(target: *mut u8, size: usize, pattern: u64) {
    #[target_feature(enable = "avx")]
    unsafe fn fill_with_avx(target: *mut u8, size: usize, pattern: u64) {
        fill_blocks(target, size, __m256i::splat(pattern));
    }
    match is_x86_feature_detected!("avx") {
        true => fill_with_avx(target, size, pattern),
        false => fill_blocks(target, size, __m128i::splat(pattern)),
    }
}

#[inline(always)]
unsafe fn load_blocks<B: Block, const N: usize>(source: *const u8) -> [B; N] {
    let mut blocks = [B::splat(0); N];
    for (index, block) in blocks.iter_mut().enumerate() {
        *block = B::load(source.add(index * B::SIZE));
    }
    blocks
}

#[inline(always)]
unsafe fn store_blocks<B: Block, const N: usize>(target: *mut u8, blocks: [B; N]) {
    for (index, block) in blocks.iter().enumerate() {
        block.store(target.add(index * B::SIZE));
    }
}

/// Copies the first and the last `N` blocks, which cover `size`. All loads come first, so the ranges may overlap.
#[inline(always)]
unsafe fn copy_ends<B: Block, const N: usize>(source: *const u8, target: *mut u8, size: usize) {
    let tail_offset = size - N * B::SIZE;
    let (head, tail) = (load_blocks::<B, N>(source), load_blocks::<B, N>(source.add(tail_offset)));
    store_blocks(target, head);
    store_blocks(target.add(tail_offset), tail);
}

#[inline(always)]
unsafe fn fill_ends<B: Block>(target: *mut u8, size: usize, block: B) {
    block.store(target);
    block.store(target.add(size - B::SIZE));
}

/// Copies at least one block. The loops store to aligned addresses, and the ends are stored last.
#[inline(always)]
unsafe fn copy_blocks<B: Block>(source: *const u8, target: *mut u8, size: usize) {
    let stride = UNROLL * B::SIZE;
    if size <= 2 * B::SIZE {
        copy_ends::<B, 1>(source, target, size);
    } else if size <= 4 * B::SIZE {
        copy_ends::<B, 2>(source, target, size);
    } else if size <= 2 * stride {
        copy_ends::<B, UNROLL>(source, target, size);
    } else if target.addr().wrapping_sub(source.addr()) >= size {
        let (head, tail) = (B::load(source), load_blocks::<B, UNROLL>(source.add(size - stride)));
        let mut offset = B::SIZE - target.addr() % B::SIZE;
        while offset < size - stride {
            store_blocks(target.add(offset), load_blocks::<B, UNROLL>(source.add(offset)));
            offset += stride;
        }
        store_blocks(target.add(size - stride), tail);
        head.store(target);
    } else {
        let (head, tail) = (load_blocks::<B, UNROLL>(source), B::load(source.add(size - B::SIZE)));
        let mut offset = size - (target.addr() + size) % B::SIZE;
        while offset > stride {
            offset -= stride;
            store_blocks(target.add(offset), load_blocks::<B, UNROLL>(source.add(offset)));
        }
        store_blocks(target, head);
        tail.store(target.add(size - B::SIZE));
    }
}

/// Fills at least one block.
#[inline(always)]
unsafe fn fill_blocks<B: Block>(target: *mut u8, size: usize, block: B) {
    fill_ends(target, size, block);
    let mut offset = B::SIZE - target.addr() % B::SIZE;
    while offset + UNROLL * B::SIZE <= size {
        store_blocks(target.add(offset), [block; UNROLL]);
        offset += UNROLL * B::SIZE;
    }
    while offset + B::SIZE < size {
        block.store(target.add(offset));
        offset += B::SIZE;
    }
}

/// The paths for processors without AVX.
#[cfg(test)]
pub mod sse {
    use super::*;

    pub unsafe fn copy(source: *const u8, target: *mut u8, size: usize) {
        if size > 32 { copy_blocks::<__m128i>(source, target, size) } else { super::copy(source, target, size) }
    }

    pub unsafe fn fill(target: *mut u8, size: usize, pattern: u64) {
        if size > 32 { fill_blocks(target, size, __m128i::splat(pattern)) } else { super::fill(target, size, pattern) }
    }
}
