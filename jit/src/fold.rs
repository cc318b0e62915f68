//! Arithmetic that can be done, or made simpler, while compiling.

use constpool::Kind;
use interp::Slot;
use interp::compiler::BinaryOp::{self, Add, And, Div, Mul, Or, Rem, Shl, Shr, Sub, Ushr, Xor};
use interp::compiler::Test;

use crate::graph::{Arguments, ENTRY, Fact, Graph, Op, Pure, UNEQUAL, Value};

/// What a pure operation comes to.
pub enum Folded {
    Known(Value),
    Needs(Pure, Arguments),
}

fn integer(op: BinaryOp, kind: Kind, left: i64, right: i64) -> Option<i64> {
    let distance = right as u32 & if kind == Kind::Long { 63 } else { 31 };
    Some(match op {
        Add => left.wrapping_add(right),
        Sub => left.wrapping_sub(right),
        Mul => left.wrapping_mul(right),
        Div | Rem if right == 0 => return None,
        Div => left.wrapping_div(right),
        Rem => left.wrapping_rem(right),
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        Shl => left << distance,
        Shr => left >> distance,
        Ushr if kind == Kind::Long => (left as u64 >> distance) as i64,
        Ushr => (left as u32 >> distance).into(),
    })
}

fn convert(from: Kind, to: Kind, bits: i64) -> Option<i64> {
    Some(match (from, to) {
        (Kind::Float | Kind::Double, _) => return None,
        (_, Kind::Boolean) => bits & 1,
        (_, Kind::Byte) => (bits as i8).into(),
        (_, Kind::Char) => (bits as u16).into(),
        (_, Kind::Short) => (bits as i16).into(),
        (_, Kind::Float) => (bits as f32).to_bits().into(),
        (_, Kind::Double) => (bits as f64).to_bits() as i64,
        _ => bits,
    })
}

/// The least and greatest values of an integer type.
fn bounds_of(kind: Kind) -> (i64, i64) {
    match kind {
        Kind::Boolean => (0, 1),
        Kind::Byte => (i8::MIN.into(), i8::MAX.into()),
        Kind::Char => (0, u16::MAX.into()),
        Kind::Short => (i16::MIN.into(), i16::MAX.into()),
        Kind::Long => (i64::MIN, i64::MAX),
        _ => (i32::MIN.into(), i32::MAX.into()),
    }
}

impl Graph {
    /// The least and greatest that an integer can be, by its own operation.
    pub fn bounds(&self, value: Value) -> (i64, i64) {
        let node = &self[value];
        let right = || self.bits(self.resolve(node.arguments[1]));
        let known = match node.op {
            Op::Constant(bits) => Some((bits, bits)),
            // A `boolean` that `Unsafe` has written may be any byte.
            Op::Load { place, .. } if place.kind() != Kind::Boolean => Some(bounds_of(place.kind())),
            Op::Pure(Pure::Convert(Kind::Long)) => {
                Some(bounds_of(self[node.arguments[0]].kind)).filter(|_| self[node.arguments[0]].kind == Kind::Int)
            }
            Op::Pure(Pure::Convert(to)) => Some(bounds_of(to)),
            Op::Pure(Pure::Length) => Some((0, i32::MAX.into())),
            Op::Pure(Pure::Binary(And)) => right().filter(|&mask| mask >= 0).map(|mask| (0, mask)),
            Op::Pure(Pure::Binary(Ushr)) => {
                let most = right().and_then(|distance| integer(Ushr, node.kind, -1, distance));
                most.filter(|most| (0..=bounds_of(node.kind).1).contains(most)).map(|most| (0, most))
            }
            _ => None,
        };
        known.unwrap_or(bounds_of(node.kind))
    }

    /// Whether `test` holds, if the operands' own operations settle that.
    pub fn decide(&self, test: Test, left: Value, right: Value) -> Option<bool> {
        let (kind, ops) = (self[left].kind, [self[left].op, self[right].op]);
        if let [Op::Constant(left), Op::Constant(right)] = ops {
            return Some(test.holds(kind, Slot::from_long(left), Slot::from_long(right)));
        }
        let possible = match kind {
            Kind::Float | Kind::Double => return None,
            _ if left == right => Test::EQUAL,
            // No two constants are the same object.
            Kind::Reference if ops.iter().all(|op| op.is_constant() || op.is_allocation()) => UNEQUAL.0,
            Kind::Reference => return None,
            _ => {
                let ((low, high), (least, most)) = (self.bounds(left), self.bounds(right));
                (u8::from(low < most) * Test::LESS)
                    | (u8::from(low <= most && least <= high) * Test::EQUAL)
                    | (u8::from(high > least) * Test::GREATER)
            }
        };
        implied(Test(possible), test)
    }

    /// Whether a range check is unnecessary. If so, it records the proof.
    pub fn prove_in_range(&mut self, index: Value, length: Value) -> bool {
        let is_in_range = self.is_in_range(index, length);
        self.proofs.extend(is_in_range.then_some((ENTRY, Fact::InRange { index, length })));
        is_in_range
    }

    pub fn is_in_range(&self, index: Value, length: Value) -> bool {
        let (low, high) = self.bounds(index);
        low >= 0 && high < self.bounds(length).0
    }

    pub fn fold(&mut self, op: Pure, kind: Kind, arguments: &[Value]) -> Folded {
        let (first, source) = (arguments[0], self[arguments[0]].kind);
        let is_integer = matches!(source, Kind::Int | Kind::Long);
        let bits = match (op, self[first].op) {
            (Pure::Binary(op), _) if is_integer => return self.fold_integer(op, kind, first, arguments[1]),
            (Pure::Select(test), _) => match self.decide(test, first, arguments[1]) {
                Some(holds) => return Folded::Known(arguments[3 - usize::from(holds)]),
                None => None,
            },
            (Pure::Negate, Op::Constant(bits)) if is_integer => Some(bits.wrapping_neg()),
            (Pure::SameBits, Op::Constant(bits)) => Some(bits),
            (Pure::Convert(to), Op::Constant(bits)) => convert(source, to, bits),
            (Pure::Convert(to), _) if source == Kind::Int && kind == Kind::Int => {
                let ((low, high), (least, most)) = (self.bounds(first), bounds_of(to));
                if least <= low && high <= most {
                    return Folded::Known(first);
                }
                None
            }
            (Pure::Convert(Kind::Int), Op::Pure(Pure::Convert(Kind::Long))) => {
                let narrow = self.resolve(self[first].arguments[0]);
                if self[narrow].kind == Kind::Int {
                    return Folded::Known(narrow);
                }
                None
            }
            (Pure::Min, Op::Constant(left)) if is_integer => self.bits(arguments[1]).map(|right| left.min(right)),
            (Pure::Max, Op::Constant(left)) if is_integer => self.bits(arguments[1]).map(|right| left.max(right)),
            (Pure::Shape, Op::New { shape, .. } | Op::NewArray { shape, .. }) => Some(shape.bits().into()),
            (Pure::Length, Op::NewArray { .. }) => return Folded::Known(self.resolve(self[first].arguments[0])),
            _ => None,
        };
        bits.map_or_else(
            || Folded::Needs(op, Arguments::from_slice(arguments)),
            |bits| Folded::Known(self.constant(kind, bits)),
        )
    }

    fn fold_integer(&mut self, op: BinaryOp, kind: Kind, left: Value, right: Value) -> Folded {
        let commutes = matches!(op, Add | Mul | And | Or | Xor);
        match (op, self.bits(left), self.bits(right)) {
            (_, Some(a), Some(b)) => {
                if let Some(bits) = integer(op, kind, a, b) {
                    return Folded::Known(self.constant(kind, bits));
                }
            }
            (_, Some(_), None) if commutes => return self.fold_integer(op, kind, right, left),
            (Add | Sub | Or | Xor | Shl | Shr | Ushr, _, Some(0)) | (Mul | Div, _, Some(1)) | (And, _, Some(-1)) => {
                return Folded::Known(left);
            }
            (Mul | And, _, Some(0)) | (Rem, _, Some(1 | -1)) => return Folded::Known(self.constant(kind, 0)),
            (Div, _, Some(-1)) => return Folded::Needs(Pure::Negate, Arguments::from_slice(&[left])),
            (Sub, _, Some(bits)) => {
                let negated = self.constant(kind, bits.wrapping_neg());
                return self.fold_integer(Add, kind, left, negated);
            }
            (Add, _, Some(outer)) => {
                if let Some((base, Some(inner))) = self.binary(left, Add).map(|(base, inner)| (base, self.bits(inner)))
                {
                    let sum = self.constant(kind, inner.wrapping_add(outer));
                    return self.fold_integer(Add, kind, base, sum);
                }
            }
            (Mul, _, Some(factor @ 2..)) if factor.count_ones() == 1 => {
                let distance = self.int(factor.trailing_zeros() as i32);
                return self.fold_integer(Shl, kind, left, distance);
            }
            (And, _, Some(mask @ 0..)) if mask.leading_zeros() + mask.trailing_ones() == 64 => {
                let (low, high) = self.bounds(left);
                if low >= 0 && high <= mask {
                    return Folded::Known(left);
                }
            }
            _ => {}
        }
        Folded::Needs(Pure::Binary(op), Arguments::from_slice(&[left, right]))
    }
}

/// Whether `test` holds of operands for which `known` does, if that follows.
pub fn implied(known: Test, test: Test) -> Option<bool> {
    match known.0 & test.0 {
        0 => Some(false),
        both => (both == known.0).then_some(true),
    }
}
