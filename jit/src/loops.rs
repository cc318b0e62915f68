//! The loops of a graph.

use crate::graph::{BlockId, Graph, Op, Value};

pub struct Loop {
    pub header: BlockId,
    /// In order, from the header on.
    pub blocks: Vec<BlockId>,
    /// The same, by their numbers.
    sorted: Vec<BlockId>,
    pub has_calls: bool,
    pub is_innermost: bool,
}

impl Loop {
    pub fn preheader(&self, graph: &Graph) -> BlockId {
        graph[self.header].predecessors[0]
    }

    /// The blocks that jump back to the header.
    pub fn latches<'g>(&self, graph: &'g Graph) -> &'g [BlockId] {
        &graph[self.header].predecessors[1..]
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.sorted.binary_search(&block).is_ok()
    }

    pub fn is_invariant(&self, graph: &Graph, value: Value) -> bool {
        !self.contains(graph[value].block)
    }

    pub fn nodes<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|&block| &graph[block].nodes).copied()
    }
}

/// It has none if the graph is irreducible.
pub struct Loops(Vec<Loop>);

impl Loops {
    pub fn new(graph: &Graph, order: &[BlockId]) -> Loops {
        let mut position = vec![0; graph.blocks.len()];
        order.iter().enumerate().for_each(|(index, block)| position[block.index()] = index);
        let mut seen_by = vec![None; graph.blocks.len()];
        let headers = order.iter().copied().filter(|&block| graph[block].is_header && !graph.is_irreducible);
        let loops = headers.map(|header| {
            let (mut blocks, mut pending) = (vec![header], graph[header].predecessors[1..].to_vec());
            seen_by[header.index()] = Some(header);
            while let Some(block) = pending.pop() {
                if seen_by[block.index()].replace(header) != Some(header) {
                    blocks.push(block);
                    pending.extend(&graph[block].predecessors);
                }
            }
            blocks.sort_unstable();
            let sorted = blocks.clone();
            blocks.sort_unstable_by_key(|block| position[block.index()]);
            let mut nodes = blocks.iter().flat_map(|&block| &graph[block].nodes);
            let has_calls = nodes.any(|&node| matches!(graph[node].op, Op::Call { .. }));
            Loop {
                header,
                sorted,
                has_calls,
                is_innermost: !blocks[1..].iter().any(|&block| graph[block].is_header),
                blocks,
            }
        });
        Loops(loops.collect())
    }

    pub fn inner_first(&self) -> impl Iterator<Item = &Loop> {
        self.0.iter().rev()
    }

    pub fn at(&self, header: BlockId) -> Option<&Loop> {
        self.0.iter().find(|each| each.header == header)
    }
}
