//! Vector operations.

use constpool::Kind;
use cranelift_codegen::ir::{self, InstBuilder, Type};
use smallvec::SmallVec;

use super::memory::stored_as;
use super::{Lowering, MEMORY};
use crate::graph::{Lanes, Place, Pure, Value};
use crate::optimise::WIDTH;

pub fn vector_of(kind: Kind) -> Type {
    stored_as(kind).by((WIDTH / kind.size()) as u32).expect("every type has a vector")
}

impl Lowering<'_> {
    pub(super) fn lanes(&mut self, op: Lanes, kind: Kind, arguments: &[Value]) -> Option<ir::Value> {
        let (ty, last) = (vector_of(kind), arguments[arguments.len() - 1]);
        Some(match op {
            Lanes::Load | Lanes::Store => {
                let (address, offset) = self.locate(Place::Element(kind), arguments);
                if op == Lanes::Load {
                    return Some(self.ins().load(ty, MEMORY, address, offset));
                }
                let vector = self.value(last);
                self.ins().store(MEMORY, vector, address, offset);
                return None;
            }
            Lanes::Splat => {
                let lane = self.value(last);
                let lane = self.truncate(lane, kind);
                self.ins().splat(ty, lane)
            }
            // The lanes are that narrow already.
            Lanes::Pure(Pure::Convert(_)) => self.value(last),
            Lanes::Pure(op) => {
                let values: SmallVec<[ir::Value; 2]> = arguments.iter().map(|&argument| self.value(argument)).collect();
                self.calculate(op, &values)
            }
            Lanes::Reduce(op) => {
                let vector = self.value(last);
                let lanes: Vec<_> =
                    (0..ty.lane_count() as u8).map(|lane| self.ins().extractlane(vector, lane)).collect();
                lanes.into_iter().reduce(|total, lane| self.calculate(Pure::Binary(op), &[total, lane]))?
            }
            Lanes::Phi => unreachable!("it is in no block's list"),
        })
    }
}
