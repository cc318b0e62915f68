//! Which references are live across each call.

use constpool::Kind;
use foldhash::HashMap;

use crate::graph::{BlockId, End, Graph, Op, StateId, Value};

/// For each call, the references that are used after it or that its state mentions. Constants are left out.
#[derive(Default)]
pub struct Roots(HashMap<Value, Vec<Value>>);

/// A bit for each reference.
type Set = Vec<u64>;

struct Analysis<'g> {
    graph: &'g Graph,
    references: Vec<Value>,
    /// Each node's place in `references`.
    numbers: Vec<Option<usize>>,
    of_states: HashMap<StateId, Set>,
    at_start: Vec<Set>,
}

fn unite(set: &mut Set, other: &Set) {
    set.iter_mut().zip(other).for_each(|(word, more)| *word |= more);
}

impl Analysis<'_> {
    fn empty(&self) -> Set {
        vec![0; self.references.len().div_ceil(64)]
    }

    fn put(&self, set: &mut Set, value: Value, is_live: bool) {
        if let Some(number) = self.numbers[value.index()] {
            set[number / 64] = set[number / 64] & !(1 << (number % 64)) | u64::from(is_live) << (number % 64);
        }
    }

    fn add_state(&mut self, set: &mut Set, state: StateId) {
        if !self.of_states.contains_key(&state) {
            let mut mentioned = self.empty();
            self.graph.mentioned(state).for_each(|value| self.put(&mut mentioned, value, true));
            self.of_states.insert(state, mentioned);
        }
        unite(set, &self.of_states[&state]);
    }

    /// Gives what is live at the start of the block, and shows `at_call` what is live across each call.
    fn walk(&mut self, id: BlockId, mut at_call: impl FnMut(&Self, Value, &Set)) -> Set {
        let (graph, mut live) = (self.graph, self.empty());
        let block = &graph[id];
        for &next in block.end.successors() {
            unite(&mut live, &self.at_start[next.index()]);
            if let Some(index) = graph[next].predecessors.iter().position(|&from| from == id) {
                graph[next].phis.iter().for_each(|&phi| self.put(&mut live, graph[phi].arguments[index], true));
            }
        }
        block.end.operands().iter().for_each(|&operand| self.put(&mut live, operand, true));
        if let End::Exit(exit) = block.end {
            self.add_state(&mut live, exit.state);
        }
        for &value in block.nodes.iter().rev() {
            self.put(&mut live, value, false);
            graph[value].exit.inspect(|exit| self.add_state(&mut live, exit.state));
            if let Op::Call { .. } = graph[value].op {
                at_call(self, value, &live);
            }
            graph[value].arguments.iter().for_each(|&argument| self.put(&mut live, argument, true));
        }
        block.phis.iter().for_each(|&phi| self.put(&mut live, phi, false));
        live
    }
}

impl Roots {
    pub fn new(graph: &Graph, order: &[BlockId]) -> Roots {
        let nodes = || order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)).copied();
        let mut roots = Roots::default();
        if !nodes().any(|node| matches!(graph[node].op, Op::Call { .. })) {
            return roots;
        }
        let references: Vec<Value> = nodes().filter(|&node| graph[node].kind == Kind::Reference).collect();
        let mut numbers = vec![None; graph.nodes.len()];
        references.iter().enumerate().for_each(|(number, value)| numbers[value.index()] = Some(number));
        let at_start = vec![Set::new(); graph.blocks.len()];
        let mut analysis = Analysis { graph, references, numbers, of_states: HashMap::default(), at_start };
        let mut changed = order.iter().any(|&block| graph[block].is_header);
        while std::mem::take(&mut changed) {
            for &block in order.iter().rev() {
                let live = analysis.walk(block, |_, _, _| {});
                changed |= live != analysis.at_start[block.index()];
                analysis.at_start[block.index()] = live;
            }
        }
        for &block in order.iter().rev() {
            analysis.at_start[block.index()] = analysis.walk(block, |analysis, call, live| {
                let numbers =
                    (0..analysis.references.len()).filter(|number| live[number / 64] >> (number % 64) & 1 != 0);
                roots.0.insert(call, numbers.map(|number| analysis.references[number]).collect());
            });
        }
        roots
    }

    pub fn take(&mut self, call: Value) -> Vec<Value> {
        self.0.remove(&call).unwrap_or_default()
    }
}
