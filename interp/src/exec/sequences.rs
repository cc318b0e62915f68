//! The sequences that have a superinstruction. `tools/sequences.py` writes the list, from a census of real programs.

use heap::Ref;

use super::arithmetic::*;
use super::array::*;
use super::call::*;
use super::control::*;
use super::field::*;
use super::fusion::{Sequence, Then};
use super::handler;
use super::inline::*;
use super::intrinsics::*;
use super::object::*;
use super::operand::{InAcc, InSlot, Short, Wide, Word};

/// The most instructions in one sequence.
pub const LONGEST: usize = 5;

macro_rules! chain {
    ($last:ty) => { $last };
    ($first:ty, $($rest:ty),*) => { Then<$first, chain!($($rest),*)> };
}

macro_rules! sequences {
    ($($($part:ty),*;)*) => {
        pub static SEQUENCES: &[Sequence] = &[$(Sequence { fused: handler::<chain!($($part),*)>, parts: &[$(handler::<$part>),*] }),*];
    };
}

sequences! {
    GetField<i32, InSlot>, GetField<i32, InAcc>;
    GetField<i32, InSlot>, Call<Cached, 1>;
    Move<InSlot>, Move<InSlot>, Move<Word>, Binary<0, i32, InSlot, Word>, Branch<1, i32, InAcc, Short>;
    Binary<0, i32, InSlot, Word>, Branch<1, i32, InAcc, Short>;
    New, Inline<NonNull, Empty>, Store<Ref, InSlot, InSlot, InSlot>;
    Binary<2, i64, InAcc, Wide>, Binary<0, i64, InAcc, InSlot>;
}
