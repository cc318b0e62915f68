//! Integer division, as Java defines it. By a constant it is a multiplication (Granlund and Montgomery, 1994).

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, types};

use super::Lowering;
use crate::graph::Value;

impl Lowering<'_> {
    /// The divisor is not zero.
    pub(super) fn divide(&mut self, wants_remainder: bool, dividend: Value, divisor: Value) -> ir::Value {
        let (known, is_positive) = (self.graph.bits(divisor), self.graph.bounds(divisor).0 >= 0);
        let (dividend, divisor) = (self.value(dividend), self.value(divisor));
        let ty = self.type_in(dividend);
        match known.filter(|known| known.unsigned_abs() > 1) {
            Some(known) => {
                let quotient = self.divide_by(dividend, known.unsigned_abs());
                let quotient = if known < 0 { self.ins().ineg(quotient) } else { quotient };
                if !wants_remainder {
                    return quotient;
                }
                let product = self.ins().imul(quotient, divisor);
                self.ins().isub(dividend, product)
            }
            None if wants_remainder => self.ins().srem(dividend, divisor),
            None if is_positive => self.ins().sdiv(dividend, divisor),
            None => {
                // The processor traps on the least number over -1, where Java wraps. So that is `-dividend / 1`.
                let (minus_one, one, negated) = (self.integer(ty, -1), self.integer(ty, 1), self.ins().ineg(dividend));
                let is_minus_one = self.ins().icmp(IntCC::Equal, divisor, minus_one);
                let dividend = self.ins().select(is_minus_one, negated, dividend);
                let divisor = self.ins().select(is_minus_one, one, divisor);
                self.ins().sdiv(dividend, divisor)
            }
        }
    }

    /// `divisor` is at least 2.
    fn divide_by(&mut self, dividend: ir::Value, divisor: u64) -> ir::Value {
        let (ty, log) = (self.type_in(dividend), i64::from(u64::BITS - (divisor - 1).leading_zeros()));
        let top = i64::from(ty.bits()) - 1;
        let sign = self.ins().sshr_imm_u(dividend, top);
        if divisor.is_power_of_two() {
            let bias = self.ins().ushr_imm_u(sign, top + 1 - log);
            let biased = self.ins().iadd(dividend, bias);
            return self.ins().sshr_imm_u(biased, log);
        }
        let factor = self.long(((1u128 << (top + log)) / u128::from(divisor) + 1) as i64);
        let floor = if ty == types::I32 {
            let wide = self.ins().sextend(types::I64, dividend);
            let product = self.ins().imul(wide, factor);
            let floor = self.ins().sshr_imm_u(product, top + log);
            self.ins().ireduce(ty, floor)
        } else {
            // The factor has lost its 65th bit, which the sum puts back.
            let high = self.ins().smulhi(dividend, factor);
            let high = self.ins().iadd(high, dividend);
            self.ins().sshr_imm_u(high, log - 1)
        };
        self.ins().isub(floor, sign)
    }
}
