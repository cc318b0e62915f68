//! Loops that step an `int` towards a limit.

use interp::compiler::BinaryOp;

use crate::graph::{AT_LEAST, AT_MOST, BlockId, End, GREATER, Graph, LESS, Op, Value};
use crate::loops::Loop;

/// A loop that ends each turn with `counter += stride`, and goes on only if `counter + lead` was short of `limit`.
#[derive(Clone, Copy)]
pub struct Counted {
    pub counter: Value,
    pub start: Value,
    pub stride: i64,
    pub lead: i64,
    pub limit: Value,
    /// Whether reaching the limit is still short of it.
    pub is_inclusive: bool,
    /// The block that ends with that test.
    pub test: BlockId,
}

/// `value` as something plus a constant.
pub fn offset_form(graph: &Graph, value: Value) -> (Value, i64) {
    let sum = graph.binary(value, BinaryOp::Add).and_then(|(base, offset)| Some((base, graph.bits(offset)?)));
    sum.unwrap_or((value, 0))
}

impl Counted {
    pub fn of(graph: &Graph, each: &Loop) -> Option<Counted> {
        let &[mut block] = each.latches(graph) else { return None };
        let (test, operands, from) = loop {
            let &[from] = &graph[block].predecessors[..] else { return None };
            match graph[from].end {
                End::Branch { test, operands, targets } if !targets.iter().all(|&target| each.contains(target)) => {
                    let kind = graph[operands[0]].kind;
                    break (if targets[0] == block { test } else { test.negated(kind) }, operands, from);
                }
                _ => block = from,
            }
        };
        let [left, right] = operands.map(|operand| graph.resolve(operand));
        let (test, moving, limit) =
            if each.is_invariant(graph, right) { (test, left, right) } else { (test.mirrored(), right, left) };
        let (counter, lead) = offset_form(graph, moving);
        let phi = &graph[counter];
        (phi.op == Op::Phi && phi.block == each.header && phi.kind == constpool::Kind::Int).then_some(())?;
        let (start, (base, stride)) =
            (graph.resolve(phi.arguments[0]), offset_form(graph, graph.resolve(phi.arguments[1])));
        let is_towards = match test {
            LESS | AT_MOST => stride > 0 && lead >= 0,
            GREATER | AT_LEAST => stride < 0 && lead <= 0,
            _ => false,
        };
        let is_inclusive = matches!(test, AT_MOST | AT_LEAST);
        (base == counter && is_towards && each.is_invariant(graph, limit)).then_some(Counted {
            counter,
            start,
            stride,
            lead,
            limit,
            is_inclusive,
            test: from,
        })
    }
}
