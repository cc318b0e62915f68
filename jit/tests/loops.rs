//! Counted loops over arrays, whose checks are moved out and whose bodies become vector code, and division.

use classfile::{Assembler, BinaryOp, ClassBuilder, Instruction, Kind, MethodFlags, Version};
use cortado_jit::testing::{agrees_on, settings};
use interp::Value;
use proptest::prelude::*;
use proptest::sample::select;

mod common;

const LENGTH: i32 = 40;
/// The locals. The first two are the arguments.
const START: u16 = 0;
const LIMIT: u16 = 1;
const ARRAYS: [u16; 2] = [2, 3];
const COUNTER: u16 = 4;
const DIGEST: u16 = 5;
const TOTAL: u16 = 7;

/// `for (i = start; i TEST limit; i += stride) { value = a[i + offsets[0]] OP b[i + offsets[1]]; ... }`, which either
/// stores the value in `a[i + offsets[2]]` or adds it up.
#[derive(Clone, Debug)]
struct Loop {
    kind: Kind,
    op: BinaryOp,
    stride: i16,
    is_inclusive: bool,
    offsets: [i32; 3],
    is_one_array: bool,
    stores: bool,
    /// Whether the thread is asked to poll just before the loop, so that it is deoptimised after the first strip.
    requests_poll: bool,
}

fn loops() -> impl Strategy<Value = Loop> {
    use BinaryOp::*;
    let kinds = select(vec![Kind::Byte, Kind::Char, Kind::Short, Kind::Int, Kind::Long, Kind::Float, Kind::Double]);
    let (ops, strides) =
        (select(vec![Add, Sub, Mul, Xor, Or, And, Shl, Shr, Ushr]), select(vec![1, 1, 1, 1, 2, 3, -1, -2]));
    let offsets = prop_oneof![Just([0; 3]), Just([1; 3]), [-2..3, -2..3, -2..3]];
    (kinds, ops, strides, prop::bool::weighted(0.2), offsets, any::<[bool; 3]>()).prop_map(
        |(kind, op, stride, is_inclusive, offsets, [is_one_array, stores, requests_poll])| {
            let op = if matches!(kind, Kind::Float | Kind::Double) && !matches!(op, Add | Sub) { Mul } else { op };
            Loop { kind, op, stride, is_inclusive, offsets, is_one_array, stores, requests_poll }
        },
    )
}

fn convert(c: &mut Assembler<'_, '_>, from: Kind, to: Kind) {
    if from.computational() != to.computational() {
        c.op(Instruction::Convert(from.computational(), to.computational()));
    }
}

/// Runs `body` for each index, which is in `COUNTER`.
fn for_each_index(c: &mut Assembler<'_, '_>, body: impl FnOnce(&mut Assembler<'_, '_>)) {
    let top = c.iconst(0).istore(COUNTER).here();
    body(c);
    c.iinc(COUNTER, 1).iload(COUNTER).iconst(LENGTH).if_icmplt(top);
}

/// Takes a value of type `kind` into `DIGEST`.
fn digest(c: &mut Assembler<'_, '_>, kind: Kind) {
    convert(c, kind, Kind::Long);
    c.lload(DIGEST).lconst(31).op(Instruction::Binary(BinaryOp::Mul, Kind::Long));
    c.op(Instruction::Binary(BinaryOp::Add, Kind::Long)).lstore(DIGEST);
}

impl Loop {
    fn turn(&self, c: &mut Assembler<'_, '_>) {
        let kind = self.kind.computational();
        let index = |c: &mut Assembler<'_, '_>, array: usize, offset| {
            _ = c.aload(ARRAYS[array]).iload(COUNTER).iconst(offset).iadd()
        };
        match self.stores {
            true => index(c, 0, self.offsets[2]),
            false => _ = c.op(Instruction::Load(kind, TOTAL)),
        }
        index(c, 0, self.offsets[0]);
        c.op(Instruction::ArrayLoad(self.kind));
        if self.op.is_shift() {
            c.iconst(5 + 3 * self.offsets[1]);
        } else {
            index(c, usize::from(!self.is_one_array), self.offsets[1]);
            c.op(Instruction::ArrayLoad(self.kind));
        }
        c.op(Instruction::Binary(self.op, kind));
        match self.stores {
            true => c.op(Instruction::ArrayStore(self.kind)),
            false => c.op(Instruction::Binary(BinaryOp::Add, kind)).op(Instruction::Store(kind, TOTAL)),
        };
    }

    /// `T.run(start, limit)`, which gives a digest of the arrays, the total, and where the loop stopped.
    fn class(&self) -> Vec<u8> {
        let mut class = ClassBuilder::new("T", Version::java(5));
        class.declare_method(MethodFlags::STATIC | MethodFlags::NATIVE, "requestPoll", "()V");
        class.method(MethodFlags::STATIC, "run", "(II)J", |c| {
            c.lconst(0).lstore(DIGEST).iconst(0);
            convert(c, Kind::Int, self.kind);
            c.op(Instruction::Store(self.kind.computational(), TOTAL));
            for (array, factor) in ARRAYS.into_iter().zip([0x1234_5677, -77]) {
                c.iconst(LENGTH).op(Instruction::NewArray(self.kind)).astore(array);
                for_each_index(c, |c| {
                    c.aload(array)
                        .iload(COUNTER)
                        .iload(COUNTER)
                        .iconst(factor)
                        .op(Instruction::Binary(BinaryOp::Mul, Kind::Int));
                    convert(c, Kind::Int, self.kind);
                    c.op(Instruction::ArrayStore(self.kind));
                });
            }
            if self.requests_poll {
                c.invokestatic("T", "requestPoll", "()V");
            }
            let (top, end, handler) = (c.iload(START).istore(COUNTER).here(), c.label(), c.label());
            c.iload(COUNTER).iload(LIMIT);
            match (self.stride > 0, self.is_inclusive) {
                (true, false) => c.if_icmpge(end),
                (true, true) => c.if_icmpgt(end),
                (false, false) => c.if_icmple(end),
                (false, true) => c.if_icmplt(end),
            };
            self.turn(c);
            c.iinc(COUNTER, self.stride).goto(top).bind(handler).op(Instruction::Pop).bind(end);
            c.catch_all(top, handler, handler);
            digest(c.iload(COUNTER), Kind::Int);
            digest(c.op(Instruction::Load(self.kind.computational(), TOTAL)), self.kind);
            for_each_index(c, |c| {
                digest(c.aload(ARRAYS[0]).iload(COUNTER).op(Instruction::ArrayLoad(self.kind)), self.kind)
            });
            c.lload(DIGEST).lreturn();
        });
        class.finish().unwrap()
    }
}

fn bounds() -> impl Strategy<Value = i32> {
    prop_oneof![10 => 2..LENGTH - 2, 3 => -3..LENGTH + 3, 1 => select(vec![i32::MIN, i32::MIN + 1, i32::MAX - 1, i32::MAX])]
}

/// Numbers of every size, and those next to a power of two.
fn numbers() -> impl Strategy<Value = i64> {
    let near_power = (0..64u32, -1..2i64, any::<bool>()).prop_map(|(log, by, is_negative)| {
        let number = (1i64 << log).wrapping_add(by);
        if is_negative { number.wrapping_neg() } else { number }
    });
    prop_oneof![(any::<i64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift), near_power]
}

#[test]
fn division_by_a_variable_wraps_and_never_traps() {
    let edges = [i64::MIN, i32::MIN.into(), -7, -1, 1, 2, 7, i32::MAX.into(), i64::MAX, 0];
    let calls: Vec<_> = edges.iter().flat_map(|&b| edges.map(|a| vec![Value::Long(a), Value::Long(b)])).collect();
    for (kind, op) in
        [Kind::Int, Kind::Long].into_iter().flat_map(|kind| [(kind, BinaryOp::Div), (kind, BinaryOp::Rem)])
    {
        // The second mask tells the compiler that the divisor is not negative.
        for mask in [-1, 0xff] {
            let mut class = ClassBuilder::new("T", Version::java(5));
            class.method(MethodFlags::STATIC, "run", "(JJ)J", |c| {
                convert(c.lload(0), Kind::Long, kind);
                convert(c.lload(2), Kind::Long, kind);
                convert(c.lconst(mask), Kind::Long, kind);
                convert(
                    c.op(Instruction::Binary(BinaryOp::And, kind)).op(Instruction::Binary(op, kind)),
                    kind,
                    Kind::Long,
                );
                c.lreturn();
            });
            // SAFETY: the method is well typed.
            unsafe { agrees_on(&[class.finish().unwrap()], &calls, cortado_jit::Options::default().eager(), 0) }
                .unwrap();
        }
    }
}

proptest! {
    #![proptest_config(common::seeded(64))]

    #[test]
    fn a_counted_loop_does_the_same_and_stops_in_the_same_place(
        each in loops(),
        options in settings(),
        spans in prop::collection::vec([bounds(), bounds()], 12),
    ) {
        let calls: Vec<_> = spans.iter().map(|span| span.map(Value::Int).to_vec()).collect();
        // SAFETY: the loop is well typed.
        unsafe { agrees_on(&[each.class()], &calls, options, 0) }?;
    }

    #[test]
    fn a_vector_loop_resumes_in_the_interpreter_after_a_poll(each in loops(), poll_interval in 1..32u32, start in 0..4) {
        let each = Loop { stride: 1, is_inclusive: false, offsets: [0; 3], requests_poll: true, ..each };
        let options = cortado_jit::Options { poll_interval, ..cortado_jit::Options::default().eager() };
        // SAFETY: the loop is well typed.
        unsafe { agrees_on(&[each.class()], &vec![vec![Value::Int(start), Value::Int(LENGTH)]; 8], options, 0) }?;
    }

    #[test]
    fn division_by_a_constant_rounds_towards_zero(
        divisor in numbers(),
        kind in select(vec![Kind::Int, Kind::Long]),
        op in select(vec![BinaryOp::Div, BinaryOp::Rem]),
        dividends in prop::collection::vec(numbers(), 40),
    ) {
        let mut class = ClassBuilder::new("T", Version::java(5));
        class.method(MethodFlags::STATIC, "run", "(J)J", |c| {
            convert(c.lload(0), Kind::Long, kind);
            convert(c.lconst(divisor), Kind::Long, kind);
            convert(c.op(Instruction::Binary(op, kind)), kind, Kind::Long);
            c.lreturn();
        });
        let calls: Vec<_> = dividends.into_iter().map(|dividend| vec![Value::Long(dividend)]).collect();
        // SAFETY: the method is well typed.
        unsafe { agrees_on(&[class.finish().unwrap()], &calls, cortado_jit::Options::default().eager(), 0) }?;
    }
}
