//! Tidying: needless phis, what has become constant, and what nothing uses.

use crate::fold::Folded;
use crate::graph::{BlockId, End, Exit, Graph, Op, Value};

pub fn simplify(graph: &mut Graph) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        let order = graph.order();
        drop_lost_edges(graph, &order);
        for block in order {
            changed |= remove_trivial_phis(graph, block);
            let mut nodes = std::mem::take(&mut graph[block].nodes);
            nodes.retain(|&node| !is_needless(graph, node));
            // What follows a guard that always fails need not be safe to run, or even well typed.
            if let Some((index, exit)) = find_failing_guard(graph, &nodes) {
                nodes.truncate(index);
                (graph[block].end, changed) = (End::Exit(exit), true);
            }
            graph[block].nodes = nodes;
            if let End::Branch { test, operands: [left, right], targets } = graph[block].end
                && let Some(holds) = graph.decide(test, graph.resolve(left), graph.resolve(right))
            {
                graph[block].end = End::Jump(targets[usize::from(!holds)]);
                changed = true;
            }
        }
    }
    graph.resolve_all();
}

fn find_failing_guard(graph: &Graph, nodes: &[Value]) -> Option<(usize, Exit)> {
    nodes.iter().map(|&node| &graph[node]).enumerate().find_map(|(index, node)| {
        let always_fails = match (node.op, &node.arguments[..]) {
            (Op::Guard(test), &[left, right]) => graph.decide(test, left, right) == Some(false),
            (Op::InRange, &[element, length]) => {
                let (low, high) = graph.bounds(element);
                high < 0 || low >= graph.bounds(length).1
            }
            _ => false,
        };
        node.exit.filter(|_| always_fails).map(|exit| (index, exit))
    })
}

/// Forgets the predecessors that cannot be reached, or that now end with an exit.
fn drop_lost_edges(graph: &mut Graph, order: &[BlockId]) {
    let mut is_reached = vec![false; graph.blocks.len()];
    order.iter().for_each(|block| is_reached[block.index()] = true);
    for &block in order {
        let is_lost =
            |graph: &Graph, from: BlockId| !is_reached[from.index()] || matches!(graph[from].end, End::Exit(_));
        while let Some(lost) = graph[block].predecessors.iter().position(|&from| is_lost(graph, from)) {
            graph[block].predecessors.remove(lost);
            graph[block].phis.clone().into_iter().for_each(|phi| _ = graph[phi].arguments.remove(lost));
        }
        // In an irreducible graph the lost edge may be the preheader's, and the cycle still needs its header and poll.
        if graph[block].is_header && graph[block].predecessors.len() == 1 && !graph.is_irreducible {
            graph[block].is_header = false;
            let mut nodes = std::mem::take(&mut graph[block].nodes);
            nodes.retain(|&node| graph[node].op != Op::Poll);
            graph[block].nodes = nodes;
        }
    }
}

fn remove_trivial_phis(graph: &mut Graph, block: BlockId) -> bool {
    let mut phis = std::mem::take(&mut graph[block].phis);
    let count = phis.len();
    phis.retain(|&phi| {
        let arguments = graph.resolve_arguments(phi);
        let mut others = arguments.iter().copied().filter(|&argument| argument != phi);
        let only = others.next().filter(|&first| others.all(|other| other == first));
        only.inspect(|&only| graph.replace(phi, only)).is_none()
    });
    graph[block].phis = phis;
    graph[block].phis.len() != count
}

fn is_needless(graph: &mut Graph, node: Value) -> bool {
    let arguments = graph.resolve_arguments(node);
    match graph[node].op {
        Op::Pure(op) => match graph.fold(op, graph[node].kind, &arguments) {
            Folded::Known(value) => {
                graph.replace(node, value);
                true
            }
            Folded::Needs(op, arguments) => {
                (graph[node].op, graph[node].arguments) = (Op::Pure(op), arguments);
                false
            }
        },
        Op::Guard(test) => graph.decide(test, arguments[0], arguments[1]) == Some(true),
        Op::InRange => graph.prove_in_range(arguments[0], arguments[1]),
        _ => false,
    }
}

pub fn remove_dead(graph: &mut Graph) {
    let order = graph.order();
    let (mut is_live, mut is_state_live) = (vec![false; graph.nodes.len()], vec![false; graph.states.len()]);
    let (mut pending, mut states) = (Vec::new(), Vec::new());
    for block in order.iter().map(|&block| &graph[block]) {
        pending.extend(block.nodes.iter().filter(|&&node| !graph[node].op.is_removable()));
        pending.extend(block.end.operands());
        if let End::Exit(exit) = block.end {
            states.push(exit.state);
        }
    }
    while !pending.is_empty() || !states.is_empty() {
        while let Some(value) = pending.pop() {
            let value: Value = value;
            if !std::mem::replace(&mut is_live[value.index()], true) {
                pending.extend(&graph[value].arguments);
                states.extend(graph[value].exit.map(|exit| exit.state));
            }
        }
        while let Some(id) = states.pop() {
            if !std::mem::replace(&mut is_state_live[id.index()], true) {
                let state = &graph[id];
                pending.extend(state.slots.iter().map(|slot| slot.1));
                pending.extend(state.objects.iter().flat_map(|object| &object.fields).map(|field| field.2));
                states.extend(state.caller);
            }
        }
    }
    for block in order {
        graph[block].phis.retain(|phi| is_live[phi.index()]);
        graph[block].nodes.retain(|node| is_live[node.index()]);
    }
}
