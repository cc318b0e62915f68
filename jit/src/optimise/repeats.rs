//! Removes what has been worked out or tested on every path before.
//!
//! The builder does this as it goes, but cannot know that a field of a removed object is a value that it has seen.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::graph::{Arguments, BlockId, EQUAL, End, Graph, Op, Pure, UNEQUAL, Value};

/// Each block where something is known, with its value there.
type Places = SmallVec<[(BlockId, Value); 1]>;

#[derive(Default)]
struct Seen(HashMap<(Op, Arguments), Places>);

impl Seen {
    fn note(&mut self, block: BlockId, op: Op, arguments: &[Value], value: Value) {
        self.0.entry((op, Arguments::from_slice(arguments))).or_default().push((block, value));
    }

    /// Notes that a guard with these arguments would pass, and what follows from that.
    fn pass(&mut self, graph: &mut Graph, block: BlockId, op: Op, [left, right]: [Value; 2]) {
        self.note(block, op, &[left, right], left);
        let measure = match op {
            Op::Guard(EQUAL) if graph[left].op == Op::Pure(Pure::Shape) && graph.bits(right) > Some(0) => left,
            Op::InRange if graph[right].op == Op::Pure(Pure::Length) => right,
            _ => return,
        };
        let (object, null) = (graph[measure].arguments[0], graph.constant(constpool::Kind::Reference, 0));
        self.note(block, Op::Guard(UNEQUAL), &[object, null], object);
    }
}

pub fn remove_repeats(graph: &mut Graph) {
    let mut seen = Seen::default();
    for block in graph.order() {
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        nodes.retain(|&node| {
            let (op, arguments) = (graph[node].op, graph.resolve_arguments(node));
            if !matches!(op, Op::Pure(_) | Op::Guard(_) | Op::InRange) {
                return true;
            }
            let mut earlier = seen.0.get(&(op, arguments.clone())).into_iter().flatten();
            match (earlier.rfind(|earlier| graph.dominates(earlier.0, block)).copied(), op) {
                (Some((_, value)), _) => graph.replace(node, value),
                (None, Op::Pure(_)) => seen.note(block, op, &arguments, node),
                (None, _) => seen.pass(graph, block, op, [arguments[0], arguments[1]]),
            }
            graph.resolve(node) == node
        });
        graph[block].nodes = nodes;
        if let End::Branch { test, operands, targets } = graph[block].end {
            let operands = operands.map(|operand| graph.resolve(operand));
            let tests = [test, test.negated(graph[operands[0]].kind)];
            targets
                .into_iter()
                .zip(tests)
                .for_each(|(target, test)| seen.pass(graph, target, Op::Guard(test), operands));
        }
    }
    graph.resolve_all();
}
