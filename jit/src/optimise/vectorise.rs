//! Vector instructions for loops that do the same to each element of some arrays.
//!
//! A copy of the loop that works on a whole vector in each turn is put before it. That stops early, and leaves at least
//! one turn to the original, so nothing after the loop has to change. The copy takes over the poll, and is strip-mined.

use constpool::Kind;
use foldhash::HashMap;
use interp::compiler::BinaryOp::{self, Add, And, Div, Mul, Or, Sub, Xor};

use super::counted::{Counted, offset_form};
use super::polls::{self, Induction};
use crate::graph::{Arguments, BlockId, End, Graph, LESS, Lanes, Op, Place, Pure, Value};
use crate::loops::Loop;

/// The bytes in a vector.
pub const WIDTH: usize = 16;

/// What a loop has been found to do.
struct Plan {
    counted: Counted,
    /// The type of every element.
    kind: Kind,
    /// The nodes that work on elements, in order.
    nodes: Vec<Value>,
    /// Each phi that only gathers elements, with its operation and what it takes in.
    reductions: Vec<(Value, BinaryOp, Value)>,
}

/// Whether each lane of the result depends only on the same lanes of the arguments, as wide as `kind`.
fn works_on_lanes(op: Pure, kind: Kind) -> bool {
    let (is_float, is_narrow) = (matches!(kind, Kind::Float | Kind::Double), kind.size() < 4);
    match op {
        Pure::Binary(Add | Sub) | Pure::Negate => true,
        Pure::Binary(Mul) => kind.size() > 1 && kind != Kind::Long,
        Pure::Binary(And | Or | Xor) => !is_float,
        Pure::Binary(Div) | Pure::Sqrt => is_float,
        Pure::Binary(op) => op.is_shift() && (kind == Kind::Int || op == BinaryOp::Shl && kind.size() > 1),
        Pure::Abs => !is_narrow && kind != Kind::Long,
        Pure::Min | Pure::Max => kind == Kind::Int,
        Pure::Convert(to) => is_narrow && to == kind,
        _ => false,
    }
}

fn plan(graph: &Graph, each: &Loop) -> Option<Plan> {
    let counted = Counted::of(graph, each).filter(|it| it.stride == 1 && it.lead == 1 && !it.is_inclusive)?;
    let is_straight = |&block: &BlockId| block == counted.test || matches!(graph[block].end, End::Jump(_));
    let is_after_test = |&block: &BlockId| block != counted.test && graph.dominates(counted.test, block);
    (each.blocks.iter().all(is_straight)).then_some(())?;
    let mut tail = each.blocks.iter().filter(|it| is_after_test(it)).flat_map(|&block| &graph[block].nodes);
    tail.all(|&node| graph[node].op == Op::Poll).then_some(())?;
    let kind = each.nodes(graph).find_map(|node| match graph[node].op {
        Op::Load { place: Place::Element(kind), .. } | Op::Store { place: Place::Element(kind), .. } => Some(kind),
        _ => None,
    });
    let mut plan =
        Plan { counted, kind: kind.filter(|&it| it != Kind::Reference)?, nodes: Vec::new(), reductions: Vec::new() };
    let phis = || graph[each.header].phis.iter().copied().filter(|&phi| phi != counted.counter);
    let (mut offsets, mut stores) = (Vec::new(), false);
    for value in each.nodes(graph) {
        let (node, nodes) = (&graph[value], &plan.nodes);
        let is_lanes = |value: &Value| nodes.contains(value) || each.is_invariant(graph, *value);
        let gathers = phis().find(|&phi| graph[phi].arguments[1] == value);
        match (node.op, &node.arguments[..]) {
            _ if offset_form(graph, value).0 == counted.counter => continue,
            // It comes last. Between two vectors, only the counter and the reductions have scalar values.
            (Op::Poll, _) => {
                let is_available = |value: Value| {
                    each.is_invariant(graph, value)
                        || offset_form(graph, value).0 == counted.counter
                        || plan.reductions.iter().any(|reduction| graph[reduction.0].arguments[1] == value)
                };
                graph.mentioned(node.exit?.state).all(is_available).then_some(())?;
                continue;
            }
            (Op::Pure(Pure::Binary(op @ (Add | Or | Xor))), &[a, b]) if gathers.is_some() => {
                let taken =
                    Some(if gathers == Some(a) { b } else { a }).filter(|_| gathers == Some(a) || gathers == Some(b));
                let is_exact = node.kind == plan.kind && matches!(node.kind, Kind::Int | Kind::Long);
                plan.reductions.push((gathers?, op, taken.filter(|taken| is_exact && is_lanes(taken))?));
                continue;
            }
            (Op::Load { place, .. } | Op::Store { place, .. }, [array, index, stored @ ..]) => {
                let (base, offset) = offset_form(graph, *index);
                let is_simple =
                    base == counted.counter && each.is_invariant(graph, *array) && stored.iter().all(is_lanes);
                (place == Place::Element(plan.kind) && is_simple).then_some(())?;
                offsets.push(offset);
                stores |= !stored.is_empty();
            }
            (Op::Pure(op), arguments) if works_on_lanes(op, plan.kind) && node.kind == plan.kind.computational() => {
                let is_shift = matches!(op, Pure::Binary(op) if op.is_shift());
                let is_short = |it: i64| (0..8 * plan.kind.size() as i64).contains(&it);
                (arguments.iter().all(is_lanes) && (!is_shift || graph.bits(arguments[1]).is_some_and(is_short)))
                    .then_some(())?;
            }
            _ => return None,
        }
        plan.nodes.push(value);
    }
    // Two of the arrays may be one, so a turn may touch only the element that it writes.
    let is_independent = !stores || offsets.iter().all(|&offset| offset == offsets[0]);
    (is_independent && plan.reductions.len() == phis().count()).then_some(plan)
}

/// Returns whether `each` has been vectorised.
pub fn vectorise(graph: &mut Graph, each: &Loop, induction: Induction) -> bool {
    let Some(Plan { counted, kind, nodes, reductions }) = plan(graph, each) else { return false };
    let (preheader, lanes) = (each.preheader(graph), (WIDTH / kind.size()) as i64);
    let (outside, inside) = (graph[preheader].frequency, graph[each.header].frequency);
    let pure = |graph: &mut Graph, block, op, kind, arguments: &[Value]| {
        graph.append(block, Op::Pure(op), kind, arguments, None)
    };

    // Vectors go on while `counter + lanes < limit`. In `int`s that is `counter < limit - lanes`, if that cannot wrap.
    let (step, back, floor) = (graph.int(lanes as i32), graph.int(-lanes as i32), graph.int(i32::MIN + lanes as i32));
    let limit = pure(graph, preheader, Pure::Max, Kind::Int, &[counted.limit, floor]);
    let limit = pure(graph, preheader, Pure::Binary(Add), Kind::Int, &[limit, back]);
    let [before, skipped] = [outside; 2].map(|frequency| graph.new_successor(preheader, frequency));
    graph[preheader].end = End::Branch { test: LESS, operands: [counted.start, limit], targets: [before, skipped] };

    let body = graph.new_block(before, inside);
    graph[body].is_header = true;
    let [latch, after] = [inside, outside].map(|frequency| graph.new_successor(body, frequency));
    graph.jump(before, body);
    graph.jump(latch, body);
    let counter = graph.new_phi(body, Kind::Int, &[counted.start]);
    let mut vectors = HashMap::<Value, Value>::default();
    let splat = |graph: &mut Graph, value: Value| {
        graph.append(before, Op::Lanes(Lanes::Splat, kind), Kind::Void, &[value], None)
    };
    for node in nodes {
        let (op, old) = (graph[node].op, graph[node].arguments.clone());
        let (lanes, scalars) = match op {
            Op::Load { .. } => (Lanes::Load, 0..2),
            Op::Store { .. } => (Lanes::Store, 0..2),
            Op::Pure(op @ Pure::Binary(binary)) if binary.is_shift() => (Lanes::Pure(op), 1..2),
            Op::Pure(op) => (Lanes::Pure(op), 0..0),
            _ => unreachable!("the plan has no other nodes"),
        };
        let mut arguments: Arguments = (old.iter().enumerate())
            .map(
                |(at, &old)| {
                    if scalars.contains(&at) { old } else { *vectors.entry(old).or_insert_with(|| splat(graph, old)) }
                },
            )
            .collect();
        if matches!(lanes, Lanes::Load | Lanes::Store) {
            let offset = offset_form(graph, old[1]).1;
            let constant = graph.int(offset as i32);
            arguments[1] = if offset == 0 {
                counter
            } else {
                pure(graph, body, Pure::Binary(Add), Kind::Int, &[counter, constant])
            };
        }
        vectors.insert(node, graph.append(body, Op::Lanes(lanes, kind), Kind::Void, &arguments, None));
    }
    let next = pure(graph, body, Pure::Binary(Add), Kind::Int, &[counter, step]);
    graph[counter].arguments.push(next);
    graph[body].end = End::Branch { test: LESS, operands: [next, limit], targets: [latch, after] };

    let rest = graph.new_block(preheader, outside);
    graph.jump(after, rest);
    graph.jump(skipped, rest);
    graph[rest].end = End::Jump(each.header);
    graph[each.header].predecessors[0] = rest;
    graph[counted.counter].arguments[0] = graph.new_phi(rest, Kind::Int, &[next, counted.start]);
    // For each reduction: its scalar result, its operation, its start, and its vector of partial results.
    let mut partial_results = Vec::new();
    for (phi, op, taken) in reductions {
        let (start, zero) = (graph[phi].arguments[0], graph.constant(kind, 0));
        let (zero, taken) = (splat(graph, zero), *vectors.entry(taken).or_insert_with(|| splat(graph, taken)));
        let gathered = graph.new_phi(body, Kind::Void, &[zero]);
        let more =
            graph.append(body, Op::Lanes(Lanes::Pure(Pure::Binary(op)), kind), Kind::Void, &[gathered, taken], None);
        graph[gathered].op = Op::Lanes(Lanes::Phi, kind);
        graph[gathered].arguments.push(more);
        let total = append_reduction(graph, after, op, start, more);
        graph[phi].arguments[0] = graph.new_phi(rest, kind, &[total, start]);
        partial_results.push((graph[phi].arguments[1], op, start, more));
    }

    let poll = polls::remove_poll(graph, each.latches(graph)[0]);
    (graph[each.header].has_few_iterations, graph[body].has_few_iterations) = (true, poll.is_none());
    let Some(poll) = poll else { return true };
    let vector_counted = Counted { counter, stride: lanes, lead: lanes, limit, test: body, ..counted };
    let induction = Induction { phi: counter, stride: lanes, counted: Some(vector_counted), ..induction };
    let cold_latch = polls::add_cold_latch(graph, body, induction);
    let exit = polls::map_exit(graph, poll, |graph, value| {
        if let Some(&(_, op, start, vector)) = partial_results.iter().find(|result| result.0 == value) {
            return append_reduction(graph, cold_latch, op, start, vector);
        }
        match offset_form(graph, value) {
            // The state is that after the scalar iteration in which the counter is `next - 1`.
            (base, offset) if base == counted.counter => polls::append_offset(graph, cold_latch, next, offset - 1),
            _ => value,
        }
    });
    graph.append(cold_latch, Op::Poll, Kind::Void, &[], Some(exit));
    true
}

/// Appends to `block` the nodes that combine `start` and the lanes of `vector` with `op`.
fn append_reduction(graph: &mut Graph, block: BlockId, op: BinaryOp, start: Value, vector: Value) -> Value {
    let kind = graph[start].kind;
    let total = graph.append(block, Op::Lanes(Lanes::Reduce(op), kind), kind, &[vector], None);
    graph.append(block, Op::Pure(Pure::Binary(op)), kind, &[start, total], None)
}
