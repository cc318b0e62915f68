//! Keeps a field that a loop both reads and writes in a register, such as a parser's position.
//!
//! The stores stay, so exits need no change. But no turn waits for the one before to get its value back from memory,
//! and the field can be the loop's counter.

use foldhash::HashMap;

use crate::graph::{Arguments, BlockId, Graph, Op, Place, Value};
use crate::loops::Loop;

/// More than this would not all find registers.
const MAX_FIELDS: usize = 4;
/// Each takes a pass over the loop.
const MAX_CANDIDATES: usize = 16;

/// `each` is innermost, and changes memory only by plain stores. `may_load` says whether the fields of an object that
/// comes from outside can be read before the loop.
pub fn promote(graph: &mut Graph, each: &Loop, may_load: impl Fn(&Graph, Value) -> bool) {
    // The one object that each field is written in, if there is only one.
    let mut holders: Vec<(Place, Option<Value>)> = Vec::new();
    for node in each.nodes(graph) {
        let Op::Store { place: place @ Place::Field { .. }, .. } = graph[node].op else { continue };
        let object = graph.resolve(graph[node].arguments[0]);
        match holders.iter().position(|holder| holder.0 == place) {
            Some(index) => holders[index].1 = holders[index].1.filter(|&other| other == object),
            None if holders.len() < MAX_CANDIDATES => holders.push((place, Some(object))),
            None => {}
        }
    }
    let mut fields: Vec<_> = holders.into_iter().filter_map(|(place, object)| Some((place, object?))).collect();
    fields.retain(|&(place, object)| {
        let is_read = each.nodes(graph).any(|node| is_load(graph, node, place, object));
        is_read && each.is_invariant(graph, object) && may_load(graph, object)
    });
    fields.into_iter().take(MAX_FIELDS).for_each(|(place, object)| follow(graph, each, place, object));
}

fn is_load(graph: &Graph, node: Value, place: Place, object: Value) -> bool {
    graph[node].op == Op::Load { place, volatile: false } && graph.resolve(graph[node].arguments[0]) == object
}

/// Replaces each load of the field by the value that it has there.
fn follow(graph: &mut Graph, each: &Loop, place: Place, object: Value) {
    let kind = place.kind().computational();
    let initial = graph.append(each.preheader(graph), Op::Load { place, volatile: false }, kind, &[object], None);
    let (carried, mut at_end) = (graph.new_phi(each.header, kind, &[initial]), HashMap::<BlockId, Value>::default());
    for &block in &each.blocks {
        let mut value = carried;
        if block != each.header {
            let values: Arguments = graph[block].predecessors.iter().map(|from| at_end[from]).collect();
            let is_same = values.iter().all(|&other| other == values[0]);
            value = if is_same { values[0] } else { graph.new_phi(block, kind, &values) };
        }
        for node in std::mem::take(&mut graph[block].nodes) {
            if is_load(graph, node, place, object) {
                graph.replace(node, value);
                continue;
            }
            if matches!(graph[node].op, Op::Store { place: written, .. } if written == place) {
                value = graph.resolve(graph[node].arguments[1]);
            }
            graph[block].nodes.push(node);
        }
        at_end.insert(block, value);
    }
    let turns: Arguments = each.latches(graph).iter().map(|latch| at_end[latch]).collect();
    graph[carried].arguments.extend(turns);
}
