//! Moves, constants, arithmetic and conversions.

use std::cmp::Ordering;
use std::marker::PhantomData;

use constpool::Kind;

use super::operand::{InAcc, InSlot, Source, Stored, Value, Wide, Word, numeric_index, stored_index};
use super::{Exit, Form, Handler, Instruction, Next, Registers, Resume, handler};
use crate::ir::BinaryOp;
use crate::stack::Position;
use crate::{Fault, Thread, Thrown};

/// `dst, _, value`: copies a slot or a constant.
pub struct Move<S>(PhantomData<S>);

impl<S: Source> Instruction for Move<S> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.finish::<N>(S::read::<i64>(r, 2), 1 + S::CELLS)
    }
}

pub fn copy(form: Form) -> Handler {
    static TABLE: [Handler; 4] = table!(S = [InSlot, InAcc, Word, Wide] => handler::<Move<S>>);
    TABLE[form as usize]
}

/// A type with Java's arithmetic.
pub trait Number: Value + PartialOrd {
    /// Returns `None` for an integer division by zero.
    fn apply(op: BinaryOp, left: Self, right: Self) -> Option<Self>;
    fn negate(self) -> Self;
}

macro_rules! integers {
    ($($ty:ty, $unsigned:ty;)*) => {$(
        impl Number for $ty {
            #[inline(always)]
            fn apply(op: BinaryOp, left: Self, right: Self) -> Option<Self> {
                Some(match op {
                    BinaryOp::Add => left.wrapping_add(right),
                    BinaryOp::Sub => left.wrapping_sub(right),
                    BinaryOp::Mul => left.wrapping_mul(right),
                    BinaryOp::Div if right > 0 => left / right,
                    BinaryOp::Rem if right > 0 => left % right,
                    BinaryOp::Div | BinaryOp::Rem if right == 0 => return None,
                    BinaryOp::Div => left.wrapping_div(right),
                    BinaryOp::Rem => left.wrapping_rem(right),
                    BinaryOp::And => left & right,
                    BinaryOp::Or => left | right,
                    BinaryOp::Xor => left ^ right,
                    BinaryOp::Shl => left.wrapping_shl(right as u32),
                    BinaryOp::Shr => left.wrapping_shr(right as u32),
                    BinaryOp::Ushr => (left as $unsigned).wrapping_shr(right as u32) as $ty,
                })
            }

            #[inline(always)]
            fn negate(self) -> Self {
                self.wrapping_neg()
            }
        }
    )*};
}

/// Java's `%`, which is exact. Scripting languages do all their integer arithmetic in `double`s, and the general method
/// takes several times as long as one division.
#[inline(never)]
pub fn remainder(left: f64, right: f64) -> f64 {
    let (dividend, divisor) = (left as i64, right as i64);
    let are_whole = dividend as f64 == left && divisor as f64 == right && dividend != i64::MAX && divisor != i64::MAX;
    match dividend.checked_rem(divisor) {
        Some(remainder) if are_whole => (remainder as f64).copysign(left),
        _ => left % right,
    }
}

macro_rules! floats {
    ($($ty:ty)*) => {$(
        impl Number for $ty {
            #[inline(always)]
            fn apply(op: BinaryOp, left: Self, right: Self) -> Option<Self> {
                Some(match op {
                    BinaryOp::Add => left + right,
                    BinaryOp::Sub => left - right,
                    BinaryOp::Mul => left * right,
                    BinaryOp::Div => left / right,
                    _ => remainder(left.into(), right.into()) as $ty,
                })
            }

            #[inline(always)]
            fn negate(self) -> Self {
                -self
            }
        }
    )*};
}

integers! { i32, u32; i64, u64; }
floats! { f32 f64 }

/// The operations by their discriminants.
const OPS: [BinaryOp; 11] = {
    use BinaryOp::*;
    [Add, Sub, Mul, Div, Rem, Shl, Shr, Ushr, And, Or, Xor]
};

/// `dst, left, right`. `OP` is a [`BinaryOp`]'s discriminant.
pub struct Binary<const OP: usize, T, L, R>(PhantomData<(T, L, R)>);

impl<const OP: usize, T: Number, L: Source, R: Source> Instruction for Binary<OP, T, L, R> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        match T::apply(const { OPS[OP] }, L::read(r, 1), R::read(r, 2)) {
            Some(result) => r.finish::<N>(result, 1 + L::CELLS + R::CELLS),
            None => r.slow(divide_by_zero),
        }
    }
}

unsafe fn divide_by_zero(thread: &Thread, _: Position) -> Result<Resume, Thrown> {
    Err(thread.raise(Fault::DivideByZero))
}

/// A constant on the left is [`Wide`], as is one of 64 bits on the right. They are never both constant.
pub fn binary(op: BinaryOp, kind: Kind, left: Form, right: Form) -> Handler {
    macro_rules! forms {
        ($t:ty, $constant:ty, $($op:expr),*) => {
            table!(const OP: usize = [$($op),*] => {
                type B<L, R> = Binary<OP, $t, L, R>;
                [
                    table!(R = [InSlot, InAcc, $constant] => handler::<B<InSlot, R>> as Handler),
                    table!(R = [InSlot, InAcc, $constant] => handler::<B<InAcc, R>> as Handler),
                    table!(R = [InSlot, InAcc, InSlot] => handler::<B<Wide, R>> as Handler),
                ]
            })
        };
    }
    static TABLE: [&[[[Handler; 3]; 3]]; 4] = [
        &forms!(i32, Word, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10),
        &forms!(i64, Wide, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10),
        &forms!(f32, Word, 0, 1, 2, 3, 4),
        &forms!(f64, Wide, 0, 1, 2, 3, 4),
    ];
    TABLE[numeric_index(kind)][op as usize][(left as usize).min(2)][(right as usize).min(2)]
}

/// `dst, src`.
pub struct Negate<T, S>(PhantomData<(T, S)>);

impl<T: Number, S: Source> Instruction for Negate<T, S> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.finish::<N>(S::read::<T>(r, 1).negate(), 1)
    }
}

pub fn negate(kind: Kind, form: Form) -> Handler {
    static TABLE: [[Handler; 2]; 4] =
        table!(T = [i32, i64, f32, f64] => table!(S = [InSlot, InAcc] => handler::<Negate<T, S>>));
    TABLE[numeric_index(kind)][form as usize]
}

/// Rust's `as` rounds, saturates and treats NaN just as Java's casts do.
pub trait Cast<T> {
    fn cast(self) -> T;
}

macro_rules! casts {
    ($($from:ty)*) => {$( casts!($from => i32 i64 f32 f64); )*};
    ($from:ty => $($to:ty)*) => {$(
        impl Cast<$to> for $from {
            #[inline(always)]
            fn cast(self) -> $to {
                self as $to
            }
        }
    )*};
}

casts!(i32 i64 f32 f64);

/// `dst, src`.
pub struct Convert<From, To, S>(PhantomData<(From, To, S)>);

impl<From: Value + Cast<To::Value>, To: Stored, S: Source> Instruction for Convert<From, To, S> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.finish::<N>(To::narrow(S::read::<From>(r, 1).cast()), 1)
    }
}

pub fn convert(from: Kind, to: Kind, form: Form) -> Handler {
    static NARROWING: [[Handler; 2]; 4] =
        table!(To = [bool, i8, u16, i16] => table!(S = [InSlot, InAcc] => handler::<Convert<i32, To, S>>));
    static NUMERIC: [[[Handler; 2]; 4]; 4] = table!(From = [i32, i64, f32, f64] =>
        table!(To = [i32, i64, f32, f64] => table!(S = [InSlot, InAcc] => handler::<Convert<From, To, S>>)));
    NARROWING.get(stored_index(to)).unwrap_or(&NUMERIC[numeric_index(from)][numeric_index(to)])[form as usize]
}

/// `dst, left, right, unordered`: a comparison that no branch has absorbed.
pub struct Compare<T>(PhantomData<T>);

impl<T: Number> Instruction for Compare<T> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let order: Option<Ordering> = InSlot::read::<T>(r, 1).partial_cmp(&InSlot::read(r, 2));
        r.finish::<N>(order.map_or(r.ip.read::<i16>(3).into(), |order| order as i32), 1)
    }
}

pub fn compare(kind: Kind) -> Handler {
    static TABLE: [Handler; 4] = table!(T = [i64, i64, f32, f64] => handler::<Compare<T>>);
    TABLE[numeric_index(kind)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn numbers() -> impl Strategy<Value = f64> {
        let edges = [0.0, -0.0, -1.0, f64::NAN, f64::INFINITY, i64::MAX as f64, i64::MIN as f64];
        prop_oneof![
            any::<f64>(),
            (any::<i64>(), 0..64u32).prop_map(|(bits, by)| (bits >> by) as f64),
            prop::sample::select(edges.to_vec())
        ]
    }

    proptest! {
        #[test]
        fn the_remainder_of_whole_numbers_is_the_general_one(left in numbers(), right in numbers()) {
            let (quick, general) = (super::remainder(left, right), left % right);
            prop_assert!(quick.to_bits() == general.to_bits() || quick.is_nan() && general.is_nan());
        }
    }
}
