//! Branches, switches, returns and throws. A target is a distance in bytes from its instruction.

use std::marker::PhantomData;

use constpool::Kind;
use heap::Ref;

use super::arithmetic::Number;
use super::operand::{InAcc, InSlot, STORED, Short, Source, Stored, Wide, Word, numeric_index, stored_index};
use super::{Dispatch, Exit, Form, Handler, Instruction, Next, Registers, Resume, call, handler};
use crate::ir::Test;
use crate::stack::Position;
use crate::{Fault, Thread, Thrown};

/// The unit where a branch or jump has its target.
pub const TARGET: usize = 2;

/// `left, right, target`. `TEST` is the bits of a [`Test`].
pub struct Branch<const TEST: u8, T, L, R>(PhantomData<(T, L, R)>);

impl<const TEST: u8, T: Number, L: Source, R: Source> Instruction for Branch<TEST, T, L, R> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let (left, right) = (L::read::<T>(r, 0), R::read::<T>(r, 1));
        // A test that takes the unordered case is the negation of one that does not.
        let negated = TEST & Test::UNORDERED != 0;
        let holds = match if negated { !TEST & 7 } else { TEST } {
            1 => left < right,
            2 => left == right,
            3 => left <= right,
            4 => left > right,
            5 => left != right,
            _ => left >= right,
        };
        if holds != negated {
            r.jump(r.ip.read(TARGET))
        } else {
            N::go(Registers { ip: r.ip.after(1 + R::CELLS), ..r })
        }
    }
}

pub fn branch(test: Test, kind: Kind, left: Form, right: Form) -> Handler {
    macro_rules! forms {
        ($t:ty, $($test:expr),*) => {
            table!(const TEST: u8 = [$($test),*] => table!(L = [InSlot, InAcc] =>
                table!(R = [InSlot, InSlot, Short, Wide] => handler::<Branch<TEST, $t, L, R>> as Handler)))
        };
    }
    static TABLE: [&[[[Handler; 4]; 2]]; 4] = [
        &forms!(i32, 1, 2, 3, 4, 5, 6),
        &forms!(i64, 1, 2, 3, 4, 5, 6),
        &forms!(f32, 1, 2, 3, 4, 6, 6, 6, 9, 9, 9, 11, 12, 13, 14),
        &forms!(f64, 1, 2, 3, 4, 6, 6, 6, 9, 9, 9, 11, 12, 13, 14),
    ];
    // Tests 5, 7, 8 and 10 on floats cannot come from bytecode, so their places repeat a neighbour. So does a right
    // operand in the accumulator, which the encoder moves to the left.
    TABLE[numeric_index(kind)][usize::from(test.0) - 1][left as usize][right as usize]
}

/// `_, _, target`.
pub struct Jump;

impl Instruction for Jump {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.jump(r.ip.read(TARGET))
    }
}

/// `key, _, count`, then in 32-bit words: the lowest key, `count` targets, and the default.
pub struct TableSwitch<S>(PhantomData<S>);

impl<S: Source> Instruction for TableSwitch<S> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let case = (S::read::<i32>(r, 0).wrapping_sub(r.ip.read(4)) as u32).min(r.ip.read(2));
        r.jump(r.ip.operand::<i32>(6).add(case as usize).read())
    }
}

/// `key, _, count`, then in 32-bit words: `count` sorted keys, their targets, and the default.
pub struct LookupSwitch<S>(PhantomData<S>);

impl<S: Source> Instruction for LookupSwitch<S> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let (keys, count) = (r.ip.operand::<i32>(4), r.ip.read::<u32>(2) as usize);
        let key = S::read::<i32>(r, 0);
        let (mut case, mut span) = (0, count);
        while span > 1 {
            let middle = case + span / 2;
            case = std::hint::select_unpredictable(keys.add(middle).read() <= key, middle, case);
            span -= span / 2;
        }
        r.jump(keys.add(count + if keys.add(case).read() == key { case } else { count }).read())
    }
}

pub fn switch(dense: bool, form: Form) -> Handler {
    static TABLE: [[Handler; 2]; 2] =
        table!(S = [InSlot, InAcc] => [handler::<LookupSwitch<S>>, handler::<TableSwitch<S>>]);
    TABLE[form as usize][usize::from(dense)]
}

/// `_, _, value`: pops the frame, and finishes the caller's call.
pub struct Return<T, S>(PhantomData<(T, S)>);

impl<T: Stored, S: Source> Instruction for Return<T, S> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        call::return_value(r, T::narrow(S::read(r, 2)))
    }
}

pub struct ReturnVoid;

impl Instruction for ReturnVoid {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        let Position { ip, fp } = r.fp.continuation();
        Dispatch::go(Registers { ip, fp, ..r.forget() })
    }
}

pub fn return_(kind: Kind, form: Form) -> Handler {
    static TABLE: [[Handler; 4]; STORED] = table!(T = [bool, i8, u16, i16, i32, i64, f32, f64, i32] =>
        table!(S = [InSlot, InAcc, Word, Wide] => handler::<Return<T, S>>));
    if kind == Kind::Void { handler::<ReturnVoid> } else { TABLE[stored_index(kind)][form as usize] }
}

/// `exception`. Unless `CHECKED`, a null unwinds with no exception.
pub struct Throw<const CHECKED: bool>;

impl<const CHECKED: bool> Instruction for Throw<CHECKED> {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.slow(throw::<CHECKED>)
    }
}

unsafe fn throw<const CHECKED: bool>(thread: &Thread, at: Position) -> Result<Resume, Thrown> {
    let exception: Ref = at.get(0).reference();
    Err(if CHECKED && exception.is_null() { thread.raise(Fault::NullPointer) } else { thread.throw(exception) })
}
