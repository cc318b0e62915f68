//! MD5's compression function (RFC 1321).
//!
//! Each step waits for the one before, so the speed is the length of that chain. The `md-5` crate lets the optimiser
//! reorder the sums, which makes the chain a quarter longer.

/// The first 32 bits of the fraction of |sin 1|, |sin 2| and so on.
#[rustfmt::skip]
const SINES: [u32; 64] = [
    0xd76a_a478, 0xe8c7_b756, 0x2420_70db, 0xc1bd_ceee, 0xf57c_0faf, 0x4787_c62a, 0xa830_4613, 0xfd46_9501,
    0x6980_98d8, 0x8b44_f7af, 0xffff_5bb1, 0x895c_d7be, 0x6b90_1122, 0xfd98_7193, 0xa679_438e, 0x49b4_0821,
    0xf61e_2562, 0xc040_b340, 0x265e_5a51, 0xe9b6_c7aa, 0xd62f_105d, 0x0244_1453, 0xd8a1_e681, 0xe7d3_fbc8,
    0x21e1_cde6, 0xc337_07d6, 0xf4d5_0d87, 0x455a_14ed, 0xa9e3_e905, 0xfcef_a3f8, 0x676f_02d9, 0x8d2a_4c8a,
    0xfffa_3942, 0x8771_f681, 0x6d9d_6122, 0xfde5_380c, 0xa4be_ea44, 0x4bde_cfa9, 0xf6bb_4b60, 0xbebf_bc70,
    0x289b_7ec6, 0xeaa1_27fa, 0xd4ef_3085, 0x0488_1d05, 0xd9d4_d039, 0xe6db_99e5, 0x1fa2_7cf8, 0xc4ac_5665,
    0xf429_2244, 0x432a_ff97, 0xab94_23a7, 0xfc93_a039, 0x655b_59c3, 0x8f0c_cc92, 0xffef_f47d, 0x8584_5dd1,
    0x6fa8_7e4f, 0xfe2c_e6e0, 0xa301_4314, 0x4e08_11a1, 0xf753_7e82, 0xbd3a_f235, 0x2ad7_d2bb, 0xeb86_d391,
];
const ROTATIONS: [[u32; 4]; 4] = [[7, 12, 17, 22], [5, 9, 14, 20], [4, 11, 16, 23], [6, 10, 15, 21]];

/// Has `value` computed by itself, rather than merged with what it is used for.
#[inline(always)]
fn settled(mut value: u32) -> u32 {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {0:e} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags)) };
    value
}

/// `b` is the last step's result, so all that can be is done without it.
#[inline(always)]
fn step([a, b, c, d]: [u32; 4], words: &[u32; 16], index: usize) -> [u32; 4] {
    let (word, early, late) = match index / 16 {
        0 => (index, 0, d ^ (b & settled(c ^ d))),
        1 => (5 * index + 1, c & !d, b & d),
        2 => (3 * index + 5, 0, b ^ settled(c ^ d)),
        _ => (7 * index, 0, c ^ (b | !d)),
    };
    let early = settled(a.wrapping_add(words[word % 16]).wrapping_add(SINES[index]).wrapping_add(early));
    [d, b.wrapping_add(early.wrapping_add(late).rotate_left(ROTATIONS[index / 16][index % 4])), b, c]
}

pub(super) fn compress(state: &mut [u32; 4], blocks: &[[u8; 64]]) {
    for &block in blocks {
        let (words, mut working) = (bytemuck::cast(block), *state);
        macro_rules! steps {
            ($($first:literal)*) => {$(
                for index in $first..$first + 4 {
                    working = step(working, &words, index);
                }
            )*};
        }
        steps!(0 4 8 12 16 20 24 28 32 36 40 44 48 52 56 60);
        state.iter_mut().zip(working).for_each(|(word, change)| *word = word.wrapping_add(change));
    }
}
