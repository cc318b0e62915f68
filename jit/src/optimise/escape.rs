//! Scalar replacement: an object that is only read, written and locked where it is made is not made at all.
//!
//! Its fields become values like any other. Each state that mentions it gets a record from which the interpreter can
//! make it after all.

use constpool::Kind;
use foldhash::HashMap;
use heap::header;
use interp::compiler::abi::Stub;

use crate::graph::{Arguments, BlockId, End, Graph, Op, Place, Removed, StateId, Value};

/// The longest array that is removed.
const MAX_LENGTH: i64 = 16;

/// A part of an object that is followed as a value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Field(u32, Kind),
    /// How many times it has been locked, which is always a constant.
    Locks,
}

/// The part of its first argument that `node` works on, if that is all that it does with it.
fn part_of(graph: &Graph, node: Value) -> Option<Part> {
    let arguments = &graph[node].arguments;
    match graph[node].op {
        Op::Load { place, .. } | Op::Store { place, .. } => match (place, graph[arguments[0]].op) {
            (Place::Field { offset, kind, .. }, Op::New { .. }) => Some(Part::Field(offset, kind)),
            (Place::Element(kind), Op::NewArray { element, .. }) if element.size() == kind.size() => {
                let length = graph.bits(graph[arguments[0]].arguments[0])?;
                let index = graph.bits(arguments[1]).filter(|index| (0..length).contains(index))?;
                Some(Part::Field((header::ELEMENTS_OFFSET + index as usize * kind.size()) as u32, kind))
            }
            _ => None,
        },
        Op::Routine { stub: Stub::Lock | Stub::Unlock, is_paired: true } => Some(Part::Locks),
        _ => None,
    }
}

/// The objects to remove, and the parts that each uses.
fn find(graph: &Graph, order: &[BlockId]) -> HashMap<Value, Vec<Part>> {
    let nodes = || order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)).copied();
    let is_candidate = |&node: &Value| match graph[node].op {
        Op::NewArray { .. } => graph.bits(graph[node].arguments[0]).is_some_and(|it| (0..=MAX_LENGTH).contains(&it)),
        op => op.is_allocation(),
    };
    let mut objects: HashMap<Value, Vec<Part>> = nodes().filter(is_candidate).map(|node| (node, Vec::new())).collect();
    if objects.is_empty() {
        return objects;
    }
    for node in nodes() {
        for (position, argument) in graph[node].arguments.iter().enumerate() {
            let Some(parts) = objects.get_mut(argument) else { continue };
            match part_of(graph, node).filter(|_| position == 0) {
                Some(part) if parts.contains(&part) => {}
                Some(part) => parts.push(part),
                None => _ = objects.remove(argument),
            }
        }
    }
    order.iter().flat_map(|&block| graph[block].end.operands()).for_each(|operand| _ = objects.remove(operand));
    objects
}

/// The value of each part of each object, on one path. An object that has not been made there has none.
type Contents = Vec<Option<Value>>;

struct Remover<'g> {
    graph: &'g mut Graph,
    parts: Vec<Part>,
    /// Where each object's parts are.
    objects: HashMap<Value, std::ops::Range<usize>>,
    is_recorded: Vec<bool>,
}

/// Says whether there were any.
pub fn remove_allocations(graph: &mut Graph) -> bool {
    let order = graph.order();
    let mut found: Vec<_> = find(graph, &order).into_iter().collect();
    if found.is_empty() {
        return false;
    }
    found.sort_unstable_by_key(|object| object.0);
    let is_recorded = vec![false; graph.states.len()];
    let mut remover = Remover { graph, parts: Vec::new(), objects: HashMap::default(), is_recorded };
    for (object, parts) in found {
        remover.objects.insert(object, remover.parts.len()..remover.parts.len() + parts.len());
        remover.parts.extend(parts);
    }
    let (mut at_end, mut loop_phis) = (vec![None; remover.graph.blocks.len()], Vec::new());
    for &block in &order {
        let mut contents = remover.at_start(block, &at_end, &mut loop_phis);
        let mut nodes = std::mem::take(&mut remover.graph[block].nodes);
        nodes.retain(|&node| !remover.absorb(node, &mut contents));
        remover.graph[block].nodes = nodes;
        if let End::Exit(exit) = remover.graph[block].end {
            remover.record(exit.state, &contents);
        }
        at_end[block.index()] = Some(contents);
    }
    for (phi, part) in loop_phis {
        let value_from =
            |from: &BlockId| at_end[from.index()].as_ref().and_then(|contents| contents[part]).unwrap_or(phi);
        graph[phi].arguments = graph[graph[phi].block].predecessors.iter().map(value_from).collect();
    }
    true
}

impl Remover<'_> {
    fn at_start(
        &mut self,
        block: BlockId,
        at_end: &[Option<Contents>],
        loop_phis: &mut Vec<(Value, usize)>,
    ) -> Contents {
        let predecessors = &self.graph[block].predecessors;
        let known: Vec<&Contents> = predecessors.iter().filter_map(|from| at_end[from.index()].as_ref()).collect();
        let is_complete = known.len() == predecessors.len();
        let merge = |part: usize| {
            let values: Arguments = known.iter().map(|contents| contents[part]).collect::<Option<_>>()?;
            let first = *values.first()?;
            if self.parts[part] == Part::Locks || is_complete && values.iter().all(|&value| value == first) {
                return Some(first);
            }
            let phi = self.graph.new_phi(block, self.graph[first].kind, &values);
            if !is_complete {
                loop_phis.push((phi, part));
            }
            Some(phi)
        };
        (0..self.parts.len()).map(merge).collect()
    }

    /// Says whether `node` has gone, since it only works on a removed object.
    fn absorb(&mut self, node: Value, contents: &mut Contents) -> bool {
        if let Some(range) = self.objects.get(&node) {
            for index in range.clone() {
                let kind = if let Part::Field(_, kind) = self.parts[index] { kind } else { Kind::Int };
                contents[index] = Some(self.graph.constant(kind, 0));
            }
            self.graph[node].exit = None;
            return true;
        }
        let Some(range) = self.graph[node].arguments.first().and_then(|object| self.objects.get(object)) else {
            self.graph[node].exit.inspect(|exit| self.record(exit.state, contents));
            return false;
        };
        let part = part_of(self.graph, node);
        let index = range.clone().find(|&index| Some(self.parts[index]) == part).expect("all its uses have been seen");
        let old = contents[index].expect("an object is made before it is used");
        match self.graph[node].op {
            Op::Load { .. } => self.graph.replace(node, old),
            Op::Routine { stub, .. } => {
                let count = self.graph.bits(old).unwrap_or(0) + if stub == Stub::Lock { 1 } else { -1 };
                contents[index] = Some(self.graph.int(count as i32));
            }
            _ => contents[index] = self.graph[node].arguments.last().copied(),
        }
        true
    }

    /// Notes what the objects that `state` mentions hold. Nothing writes to them between two exits to one state.
    fn record(&mut self, state: StateId, contents: &Contents) {
        if std::mem::replace(&mut self.is_recorded[state.index()], true) {
            return;
        }
        let mut mentioned: Vec<Value> =
            self.graph.mentioned(state).filter(|it| self.objects.contains_key(it)).collect();
        mentioned.sort_unstable();
        mentioned.dedup();
        for allocation in mentioned {
            let mut removed = Removed { allocation, locks: 0, fields: Vec::new() };
            for (index, value) in self.objects[&allocation].clone().filter_map(|index| Some((index, contents[index]?)))
            {
                match (self.parts[index], self.graph.bits(value)) {
                    (_, Some(0)) => {}
                    (Part::Locks, count) => removed.locks = count.unwrap_or(0) as u16,
                    (Part::Field(offset, kind), _) => removed.fields.push((offset, kind, value)),
                }
            }
            self.graph[state].objects.push(removed);
        }
    }
}
