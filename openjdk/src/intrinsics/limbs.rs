//! Products of long numbers in 64-bit limbs, least significant first.

use std::arch::asm;

/// Adds `x * factor + carry` to `sum`, and gives the carry. It runs two chains of carries at once, one in each of two
/// flags, which no compiler does. `N` is even.
///
/// # Safety
/// The processor has ADX and BMI2.
#[inline(always)]
unsafe fn add_run<const N: usize>(sum: &mut [u64; N], x: &[u64; N], factor: u64, mut carry: u64) -> u64 {
    // SAFETY: it touches `N` limbs of each array, and the caller vouches for the instructions.
    unsafe {
        asm!(
            "xor {zero:e}, {zero:e}",
            ".set .Lat, 0",
            ".rept {pairs}",
            "mulx {high}, {low}, [{x} + .Lat]",
            "adcx {low}, {carry}",
            "adox {low}, [{sum} + .Lat]",
            "mov [{sum} + .Lat], {low}",
            "mulx {carry}, {low}, [{x} + .Lat + 8]",
            "adcx {low}, {high}",
            "adox {low}, [{sum} + .Lat + 8]",
            "mov [{sum} + .Lat + 8], {low}",
            ".set .Lat, .Lat + 16",
            ".endr",
            "adcx {carry}, {zero}",
            "adox {carry}, {zero}",
            pairs = const N / 2,
            sum = in(reg) sum.as_mut_ptr(),
            x = in(reg) x.as_ptr(),
            in("rdx") factor,
            carry = inout(reg) carry,
            low = out(reg) _,
            high = out(reg) _,
            zero = out(reg) _,
            options(nostack),
        );
    }
    carry
}

/// The means of adding rows that the processor has.
#[derive(Clone, Copy)]
struct Rows {
    has_two_carries: bool,
}

impl Rows {
    fn detect() -> Self {
        Rows { has_two_carries: is_x86_feature_detected!("adx") && is_x86_feature_detected!("bmi2") }
    }

    /// Adds `x * factor` to the start of `sum`, and gives the carry.
    #[inline(always)]
    fn add(self, sum: &mut [u64], mut x: &[u64], factor: u64) -> u64 {
        let (mut sum, mut carry) = (&mut sum[..x.len()], 0);
        macro_rules! runs {
            ($repeat:tt, $length:literal) => {
                $repeat let Some((run, rest)) = x.split_first_chunk::<$length>() {
                    let (place, later) = sum.split_first_chunk_mut().expect("the two have one length");
                    // SAFETY: the instructions have been detected.
                    (carry, sum, x) = (unsafe { add_run(place, run, factor, carry) }, later, rest);
                }
            };
        }
        if self.has_two_carries {
            runs!(while, 16);
            runs!(if, 8);
            runs!(if, 4);
            runs!(if, 2);
        }
        for (place, &limb) in sum.iter_mut().zip(x) {
            let total = u128::from(limb) * u128::from(factor) + u128::from(*place) + u128::from(carry);
            (*place, carry) = (total as u64, (total >> 64) as u64);
        }
        carry
    }
}

/// `product` is zero, and as long as both factors together.
pub(super) fn multiply(x: &[u64], y: &[u64], product: &mut [u64]) {
    let (rows, (short, long)) = (Rows::detect(), if x.len() < y.len() { (x, y) } else { (y, x) });
    for (row, &factor) in short.iter().enumerate() {
        product[row + long.len()] = rows.add(&mut product[row..], long, factor);
    }
}

/// `product` is zero, and twice as long as `x`.
pub(super) fn square(x: &[u64], product: &mut [u64]) {
    // A product of two different limbs comes twice, so it is made once and doubled.
    let rows = Rows::detect();
    for (row, &factor) in x.iter().enumerate() {
        product[row + x.len()] = rows.add(&mut product[2 * row + 1..], &x[row + 1..], factor);
    }
    let (mut shifted_out, mut carry) = (0, 0);
    for (pair, &limb) in product.as_chunks_mut::<2>().0.iter_mut().zip(x) {
        let half: u128 = bytemuck::cast(*pair);
        let (total, carries) = (half << 1 | shifted_out).overflowing_add(u128::from(limb) * u128::from(limb) + carry);
        (*pair, shifted_out, carry) = (bytemuck::cast(total), half >> 127, carries.into());
    }
}

/// Montgomery's reduction: divides `number` by 2⁶⁴ for each limb of `modulus`, modulo that, and gives the result.
///
/// `number` is twice as long as the modulus and below its square. `inverse` is minus the modulus's, modulo 2⁶⁴.
pub(super) fn reduce<'n>(number: &'n mut [u64], modulus: &[u64], inverse: u64) -> &'n [u64] {
    let (rows, mut overflow) = (Rows::detect(), 0);
    // Each row adds the multiple of the modulus that clears one more limb.
    for row in 0..modulus.len() {
        let multiple = number[row].wrapping_mul(inverse);
        let carry = rows.add(&mut number[row..], modulus, multiple);
        let next = &mut number[row + modulus.len()];
        let total = u128::from(*next) + u128::from(carry) + overflow;
        (*next, overflow) = (total as u64, total >> 64);
    }

    let result = &mut number[modulus.len()..];
    if overflow != 0 || result.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = 0;
        for (limb, &taken) in result.iter_mut().zip(modulus) {
            let rest = i128::from(*limb) - i128::from(taken) + borrow;
            (*limb, borrow) = (rest as u64, rest >> 64);
        }
    }
    result
}
