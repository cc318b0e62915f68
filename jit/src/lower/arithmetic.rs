//! Pure operations.

use constpool::Kind;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, types};
use heap::header;
use interp::compiler::abi::{Stub, offsets};
use interp::compiler::{BinaryOp, Test};
use smallvec::SmallVec;

use super::{Lowering, type_of};
use crate::graph::{EQUAL, GREATER, LESS, Pure, Value};

impl Lowering<'_> {
    /// Use the result at once: Cranelift makes the comparison where it is used.
    pub(super) fn condition(&mut self, test: Test, left: Value, right: Value) -> ir::Value {
        let (left, right) = (self.value(left), self.value(right));
        self.compare(test, left, right)
    }

    fn compare(&mut self, test: Test, left: ir::Value, right: ir::Value) -> ir::Value {
        use FloatCC::*;
        use IntCC::{SignedGreaterThan, SignedGreaterThanOrEqual, SignedLessThan, SignedLessThanOrEqual};
        // Both are by the test's bits, from 1 on.
        #[rustfmt::skip]
        const FLOATS: [FloatCC; 14] = [
            LessThan, Equal, LessThanOrEqual, GreaterThan, OrderedNotEqual, GreaterThanOrEqual, Ordered, Unordered,
            UnorderedOrLessThan, UnorderedOrEqual, UnorderedOrLessThanOrEqual, UnorderedOrGreaterThan, NotEqual,
            UnorderedOrGreaterThanOrEqual,
        ];
        const INTEGERS: [IntCC; 6] = [
            SignedLessThan,
            IntCC::Equal,
            SignedLessThanOrEqual,
            SignedGreaterThan,
            IntCC::NotEqual,
            SignedGreaterThanOrEqual,
        ];
        match self.type_in(left).is_float() {
            true => self.ins().fcmp(FLOATS[usize::from(test.0) - 1], left, right),
            false => self.ins().icmp(INTEGERS[usize::from(test.0 & 7) - 1], left, right),
        }
    }

    pub(super) fn pure(&mut self, op: Pure, kind: Kind, arguments: &[Value]) -> ir::Value {
        match op {
            Pure::Shape => {
                let address = self.object_address(arguments[0]);
                let word = self.read(Kind::Int, address, 0);
                return self.ins().ushr_imm_u(word, i64::from(header::SHAPE_SHIFT));
            }
            Pure::Length => {
                let address = self.object_address(arguments[0]);
                return self.read(Kind::Int, address, header::LENGTH_OFFSET as i32);
            }
            Pure::Binary(op @ (BinaryOp::Div | BinaryOp::Rem)) if matches!(kind, Kind::Int | Kind::Long) => {
                return self.divide(op == BinaryOp::Rem, arguments[0], arguments[1]);
            }
            _ => {}
        }
        let values: SmallVec<[ir::Value; 4]> = arguments.iter().map(|&argument| self.value(argument)).collect();
        match op {
            Pure::Convert(to) => self.convert(values[0], to),
            Pure::SameBits => self.reinterpret(values[0], type_of(kind)),
            Pure::Select(test) => {
                let holds = self.compare(test, values[0], values[1]);
                self.ins().select(holds, values[2], values[3])
            }
            Pure::Compare(unordered) => {
                let mut result = self.integer(types::I32, unordered.into());
                let tests = [(LESS, -1), (GREATER, 1), (EQUAL, 0)];
                for (test, answer) in tests.into_iter().filter(|&(_, answer)| answer != unordered) {
                    let (answer, holds) =
                        (self.integer(types::I32, answer.into()), self.compare(test, values[0], values[1]));
                    result = self.ins().select(holds, answer, result);
                }
                result
            }
            Pure::ClassWord(offset) => {
                let class = self.class_of_shape(values[0]);
                self.read(Kind::Int, class, offset as i32)
            }
            Pure::Mirror => {
                let class = self.class_of_shape(values[0]);
                let root = self.read(Kind::Long, class, offsets::MIRROR as i32);
                self.read(Kind::Reference, root, 0)
            }
            Pure::IsSubtype => self.is_subtype(values[0], values[1]),
            Pure::IsInitialising => {
                let answer = self.call_routine(Stub::IsInitialising, &values);
                self.convert(answer, Kind::Int)
            }
            Pure::Admits => self.call_preserving(Stub::Admits, &values, Kind::Int),
            Pure::BitCount | Pure::LeadingZeros | Pure::TrailingZeros => {
                let count = self.calculate(op, &values);
                self.convert(count, Kind::Int)
            }
            _ => self.calculate(op, &values),
        }
    }

    /// An operation whose result has the type of its first argument, which may be a vector.
    pub(super) fn calculate(&mut self, op: Pure, values: &[ir::Value]) -> ir::Value {
        let (a, b) = (values[0], values[values.len() - 1]);
        let (is_float, ins) = (self.type_in(a).lane_type().is_float(), self.ins());
        match (op, is_float) {
            (Pure::Binary(BinaryOp::Add), true) => ins.fadd(a, b),
            (Pure::Binary(BinaryOp::Sub), true) => ins.fsub(a, b),
            (Pure::Binary(BinaryOp::Mul), true) => ins.fmul(a, b),
            (Pure::Binary(BinaryOp::Div), true) => ins.fdiv(a, b),
            (Pure::Negate, true) => ins.fneg(a),
            (Pure::Min, true) => ins.fmin(a, b),
            (Pure::Max, true) => ins.fmax(a, b),
            (Pure::Abs, true) => ins.fabs(a),
            (Pure::Sqrt, _) => ins.sqrt(a),
            (Pure::Floor, _) => ins.floor(a),
            (Pure::Ceiling, _) => ins.ceil(a),
            (Pure::Nearest, _) => ins.nearest(a),
            (Pure::MultiplyAdd, _) => ins.fma(a, values[1], b),
            (Pure::Binary(BinaryOp::Add), _) => ins.iadd(a, b),
            (Pure::Binary(BinaryOp::Sub), _) => ins.isub(a, b),
            (Pure::Binary(BinaryOp::Mul), _) => ins.imul(a, b),
            (Pure::Binary(BinaryOp::And), _) => ins.band(a, b),
            (Pure::Binary(BinaryOp::Or), _) => ins.bor(a, b),
            (Pure::Binary(BinaryOp::Xor), _) => ins.bxor(a, b),
            (Pure::Binary(BinaryOp::Shl), _) => ins.ishl(a, b),
            (Pure::Binary(BinaryOp::Shr), _) => ins.sshr(a, b),
            (Pure::Binary(BinaryOp::Ushr), _) => ins.ushr(a, b),
            (Pure::Negate, _) => ins.ineg(a),
            (Pure::Min, _) => ins.smin(a, b),
            (Pure::Max, _) => ins.smax(a, b),
            (Pure::Abs, _) => ins.iabs(a),
            (Pure::BitCount, _) => ins.popcnt(a),
            (Pure::LeadingZeros, _) => ins.clz(a),
            (Pure::TrailingZeros, _) => ins.ctz(a),
            (Pure::ReverseBytes, _) => ins.bswap(a),
            (Pure::RotateLeft, _) => ins.rotl(a, b),
            (Pure::RotateRight, _) => ins.rotr(a, b),
            (Pure::MultiplyHigh, _) => ins.smulhi(a, b),
            _ => unreachable!("{op:?} is no calculation"),
        }
    }

    pub(super) fn convert(&mut self, value: ir::Value, to: Kind) -> ir::Value {
        let (from, ty) = (self.type_in(value), type_of(to));
        let narrow = |this: &mut Self, ty| this.ins().ireduce(ty, value);
        match to {
            Kind::Boolean => self.ins().band_imm_u(value, 1),
            Kind::Byte | Kind::Short => {
                let low = narrow(self, if to == Kind::Byte { types::I8 } else { types::I16 });
                self.ins().sextend(ty, low)
            }
            Kind::Char => {
                let low = narrow(self, types::I16);
                self.ins().uextend(ty, low)
            }
            _ if from == ty => value,
            Kind::Int | Kind::Long if from.is_float() => self.ins().fcvt_to_sint_sat(ty, value),
            Kind::Int => narrow(self, ty),
            Kind::Long => self.ins().sextend(ty, value),
            _ if from.is_int() => self.ins().fcvt_from_sint(ty, value),
            Kind::Float => self.ins().fdemote(ty, value),
            _ => self.ins().fpromote(ty, value),
        }
    }

    fn class_of_shape(&mut self, shape: ir::Value) -> ir::Value {
        let table = self.thread_field(offsets::CLASS_TABLE, Kind::Long);
        let entry = self.indexed(table, shape, size_of::<usize>());
        self.read(Kind::Long, entry, 0)
    }
}
