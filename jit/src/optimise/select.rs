//! Turns a branch that only chooses between numbers, and often goes either way, into conditional moves. One that
//! has nothing left to choose goes altogether.

use constpool::Kind;
use interp::compiler::BinaryOp;

use crate::graph::{BlockId, End, Graph, Op, Pure};

/// The least share of the turns that each way must have. A branch that is more lopsided is predicted well enough.
const LEAST_SHARE: f32 = 0.2;
/// The most operations that are done whichever way it goes, the moves included.
const MAX_WORK: usize = 4;

/// Where `arm` goes, if it does nothing that could fail or take long.
fn end_of(graph: &Graph, arm: BlockId) -> Option<BlockId> {
    let is_cheap = |op| match op {
        Op::Pure(Pure::Binary(op)) => !matches!(op, BinaryOp::Div | BinaryOp::Rem),
        op => matches!(op, Op::Pure(Pure::Negate)),
    };
    let End::Jump(join) = graph[arm].end else { return None };
    graph[arm].nodes.iter().all(|&node| is_cheap(graph[node].op)).then_some(join)
}

pub fn make_selections(graph: &mut Graph) {
    for block in graph.order() {
        let End::Branch { test, operands, targets } = graph[block].end else { continue };
        let Some(join) = end_of(graph, targets[0]).filter(|&join| end_of(graph, targets[1]) == Some(join)) else {
            continue;
        };
        let (phis, [then, otherwise]) = (graph[join].phis.clone(), targets.map(|arm| &graph[arm]));
        let is_even = then.frequency.min(otherwise.frequency) >= LEAST_SHARE * (then.frequency + otherwise.frequency);
        // The processor has no conditional move of a floating-point number.
        let are_integers = phis.iter().all(|&phi| matches!(graph[phi].kind, Kind::Int | Kind::Long));
        let work = then.nodes.len() + otherwise.nodes.len() + phis.len();
        if !((is_even || work == 0) && are_integers && work <= MAX_WORK && graph[join].predecessors.len() == 2) {
            continue;
        }
        for node in targets.map(|arm| std::mem::take(&mut graph[arm].nodes)).concat() {
            graph[node].block = block;
            graph[block].nodes.push(node);
        }
        let taken = usize::from(graph[join].predecessors[0] != targets[0]);
        for phi in phis {
            let (kind, inputs) = (graph[phi].kind, &graph[phi].arguments);
            let arguments = [operands[0], operands[1], inputs[taken], inputs[1 - taken]];
            let selection = graph.append(block, Op::Pure(Pure::Select(test)), kind, &arguments, None);
            graph.replace(phi, selection);
        }
        (graph[join].phis, graph[join].predecessors) = Default::default();
        graph.jump(block, join);
    }
    graph.resolve_all();
}
