//! The passes that need the whole graph.

pub mod counted;
mod dependence;
mod escape;
mod hoist;
mod polls;
mod promote;
mod repeats;
mod select;
mod simplify;
mod vectorise;

pub use self::vectorise::WIDTH;
use crate::Error;
use crate::graph::{Graph, Op};
use crate::loops::Loops;

/// Objects inside objects are removed from the outside in, to this depth.
const NESTING: usize = 4;

/// Runs the passes, and calls `after_pass` with the name and the result of each. See [`Options`](crate::Options) for
/// `poll_interval`.
pub fn optimise(
    graph: &mut Graph,
    poll_interval: u32,
    after_pass: &dyn Fn(&str, &Graph) -> Result<(), Error>,
) -> Result<(), Error> {
    simplify::simplify(graph);
    simplify::remove_dead(graph);
    after_pass("simplification", graph)?;
    let mut has_removed = false;
    for _ in 0..NESTING {
        if !escape::remove_allocations(graph) {
            break;
        }
        after_pass("scalar replacement", graph)?;
        simplify::simplify(graph);
        simplify::remove_dead(graph);
        after_pass("simplification", graph)?;
        has_removed = true;
    }
    if has_removed {
        repeats::remove_repeats(graph);
        after_pass("value numbering", graph)?;
    }
    select::make_selections(graph);
    after_pass("if-conversion", graph)?;

    let loops = Loops::new(graph, &graph.order());
    let call_free_loops = loops.inner_first().filter(|each| !each.has_calls);
    let hoisted: Vec<_> = call_free_loops.map(|each| (each, hoist::hoist(graph, each))).collect();
    graph.resolve_all();
    after_pass("hoisting", graph)?;

    let short_loops: Vec<_> = (hoisted.into_iter())
        .filter_map(|(each, is_predicated)| Some((each, polls::sink_poll(graph, each, is_predicated, poll_interval)?)))
        .collect();
    remove_markers(graph);
    simplify::remove_dead(graph);
    after_pass("poll sinking", graph)?;
    for (each, induction) in short_loops {
        if !vectorise::vectorise(graph, each, induction) {
            polls::strip_mine(graph, each, induction);
        }
    }
    after_pass("vectorisation and strip mining", graph)
}

/// Removes the anchors of loops, and the entry check of a method that makes no calls.
fn remove_markers(graph: &mut Graph) {
    let order = graph.order();
    let has_calls =
        order.iter().flat_map(|&id| &graph[id].nodes).any(|&node| matches!(graph[node].op, Op::Call { .. }));
    for &block in &order {
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        // A method that calls none needs no more stack than is always there, and soon comes to some other poll.
        nodes
            .retain(|&node| !matches!(graph[node].op, Op::Anchor { .. }) && (has_calls || graph[node].op != Op::Enter));
        graph[block].nodes = nodes;
    }
}
