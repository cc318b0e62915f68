//! Strip mining: a short loop over an array polls once for each *strip* of iterations, not in each iteration.
//!
//! The poll moves to a second, cold back edge, which is taken when an induction variable reaches the end of the strip.
//! In a counted loop the end of the strip replaces the limit in the loop's own test, so an iteration costs no more than
//! with no poll.

use constpool::Kind;
use interp::compiler::BinaryOp;

use super::counted::{Counted, offset_form};
use crate::fold::Folded;
use crate::graph::{BlockId, End, Exit, GREATER, Graph, LESS, Op, Pure, Value};
use crate::loops::Loop;

/// An `int` phi of a loop's header that each iteration adds `stride` to, and that a check keeps from overflowing.
#[derive(Clone, Copy)]
pub struct Induction {
    pub phi: Value,
    pub stride: i64,
    /// Set if `phi` is the counter of a counted loop.
    pub counted: Option<Counted>,
    /// How many iterations a strip has.
    pub strip_length: i64,
}

/// Moves the poll of `each` from its header to the end of its latch, if the loop is to be strip-mined. A loop that ends
/// within one strip loses its poll.
///
/// `is_predicated` says that the preheader checks the range of the counter. A strip runs about `poll_interval` nodes.
pub fn sink_poll(graph: &mut Graph, each: &Loop, is_predicated: bool, poll_interval: u32) -> Option<Induction> {
    let &[latch] = each.latches(graph) else { return None };
    let may_be_slow = |node: Value| matches!(graph[node].op, Op::Routine { .. } | Op::NewArray { .. } | Op::Pause);
    if !each.is_innermost || each.nodes(graph).any(may_be_slow) {
        return None;
    }
    let counted = Counted::of(graph, each);
    let predicated = counted.filter(|_| is_predicated).map(|counted| (counted.counter, counted.stride));
    let (phi, stride) = predicated.or_else(|| find_checked_index(graph, each, latch))?;
    let counted = counted.filter(|counted| counted.counter == phi);
    let strip_length = (i64::from(poll_interval) / each.nodes(graph).count() as i64).max(1);

    let poll = remove_poll(graph, each.header)?;
    if counted.is_some_and(|counted| count_max_iterations(graph, counted) <= strip_length) {
        graph[each.header].has_few_iterations = true;
    } else {
        let exit = map_exit(graph, poll, |graph, value| match &graph[value] {
            node if node.op == Op::Phi && node.block == each.header => node.arguments[1],
            _ => value,
        });
        graph.append(latch, Op::Poll, Kind::Void, &[], Some(exit));
    }
    Some(Induction { phi, stride, counted, strip_length })
}

/// Finds a phi with a small positive stride whose value each iteration checks as an index, as a list's iterator does.
fn find_checked_index(graph: &Graph, each: &Loop, latch: BlockId) -> Option<(Value, i64)> {
    let checks = each.nodes(graph).map(|node| &graph[node]);
    checks.filter(|node| node.op == Op::InRange && graph.dominates(node.block, latch)).find_map(|check| {
        let phi = Some(offset_form(graph, check.arguments[0]).0).filter(|phi| graph[each.header].phis.contains(phi))?;
        let (base, stride) = offset_form(graph, graph[phi].arguments[1]);
        (base == phi && (1..=8).contains(&stride)).then_some((phi, stride))
    })
}

fn count_max_iterations(graph: &Graph, Counted { start, limit, stride, .. }: Counted) -> i64 {
    let (low, high) = if stride > 0 { (start, limit) } else { (limit, start) };
    (graph.bounds(high).1 - graph.bounds(low).0) / stride.abs() + 2
}

/// Removes the poll from `block`, and returns its exit.
pub fn remove_poll(graph: &mut Graph, block: BlockId) -> Option<Exit> {
    let index = graph[block].nodes.iter().position(|&node| graph[node].op == Op::Poll)?;
    let poll = graph[block].nodes.remove(index);
    graph[poll].exit
}

/// Copies `exit`, with `map` applied to each value that a loop at its innermost frame can change.
pub fn map_exit(graph: &mut Graph, exit: Exit, mut map: impl FnMut(&mut Graph, Value) -> Value) -> Exit {
    let mut state = graph[exit.state].clone();
    let fields = state.objects.iter_mut().flat_map(|object| &mut object.fields).map(|field| &mut field.2);
    state.slots.iter_mut().map(|slot| &mut slot.1).chain(fields).for_each(|value| *value = map(graph, *value));
    Exit { state: graph.new_state(state), ..exit }
}

/// Strip-mines `each`, if [`sink_poll`] has left it a poll.
pub fn strip_mine(graph: &mut Graph, each: &Loop, induction: Induction) {
    if let Some(exit) = remove_poll(graph, each.latches(graph)[0]) {
        let (cold_latch, next) = (add_cold_latch(graph, each.header, induction), graph[induction.phi].arguments[1]);
        let exit = map_exit(graph, exit, |graph, value| match offset_form(graph, value) {
            (base, offset) if base == induction.phi => {
                append_offset(graph, cold_latch, next, offset - induction.stride)
            }
            _ => value,
        });
        graph.append(cold_latch, Op::Poll, Kind::Void, &[], Some(exit));
    }
}

/// Gives the loop at `header` a second latch, which runs between two strips, and returns it.
pub fn add_cold_latch(graph: &mut Graph, header: BlockId, induction: Induction) -> BlockId {
    const MAX_DISTANCE: i64 = 1 << 30;
    let Induction { phi, stride, counted, strip_length } = induction;
    let [preheader, latch] = [0, 1].map(|index| graph[header].predecessors[index]);
    let [start, next] = [0, 1].map(|index| graph[phi].arguments[index]);
    let merged = counted.and_then(|counted| Some((counted, find_empty_tail(graph, counted.test, latch)?)));

    // A sum that overflows only makes the strips shorter.
    let distance = (stride * strip_length).clamp(-MAX_DISTANCE, MAX_DISTANCE);
    let append_strip_end = |graph: &mut Graph, block: BlockId, first: Value| {
        let end = append_offset(graph, block, first, distance);
        let clamp = if stride > 0 { Pure::Min } else { Pure::Max };
        merged.map_or(end, |(counted, _)| append_int(graph, block, clamp, [end, counted.limit]))
    };
    let first_end = append_strip_end(graph, preheader, start);
    let strip_end = graph.new_phi(header, Kind::Int, &[first_end]);
    graph[strip_end].arguments.push(strip_end);

    let cold_latch = match merged {
        Some((counted, tail)) => split_loop_test(graph, counted, tail, strip_end),
        None => {
            let targets = [graph[latch].frequency, 0.0].map(|frequency| graph.new_successor(latch, frequency));
            let test = if stride > 0 { LESS } else { GREATER };
            graph[latch].end = End::Branch { test, operands: [next, strip_end], targets };
            (graph[targets[0]].end, graph[header].predecessors[1]) = (End::Jump(header), targets[0]);
            targets[1]
        }
    };
    let next_end = append_strip_end(graph, cold_latch, next);
    graph.jump(cold_latch, header);
    for phi in graph[header].phis.clone() {
        let input = if phi == strip_end { next_end } else { graph[phi].arguments[1] };
        graph[phi].arguments.push(input);
    }
    cold_latch
}

/// Finds the successor of `test` that leads to `latch`, if there are no nodes on the way.
fn find_empty_tail(graph: &Graph, test: BlockId, latch: BlockId) -> Option<BlockId> {
    let tail = std::iter::successors(Some(latch), |&block| Some(graph[block].predecessors[0]));
    tail.take_while(|&block| graph[block].nodes.is_empty()).find(|&block| graph[block].predecessors[0] == test)
}

/// Makes the loop's test compare with `strip_end`, and repeats the original test where that fails. Returns the block
/// that runs if the original test then holds.
fn split_loop_test(graph: &mut Graph, counted: Counted, tail: BlockId, strip_end: Value) -> BlockId {
    let End::Branch { test, operands, targets } = graph[counted.test].end else { unreachable!("it ends with a test") };
    let exit = targets[usize::from(targets[0] == tail)];
    let recheck = graph.new_successor(counted.test, graph[exit].frequency.min(graph[tail].frequency / 2.0));
    let cold_latch = graph.new_successor(recheck, 0.0);
    graph[counted.test].end = End::Branch {
        test,
        operands: operands.map(|operand| if operand == counted.limit { strip_end } else { operand }),
        targets: targets.map(|target| if target == exit { recheck } else { target }),
    };
    let targets = targets.map(|target| if target == tail { cold_latch } else { target });
    (graph[recheck].end, graph[exit].predecessors[0]) = (End::Branch { test, operands, targets }, recheck);
    cold_latch
}

/// Appends `base + offset` to `block`.
///
/// It is not reassociated. A use of the old counter after the new one exists would cost each iteration a register move.
pub fn append_offset(graph: &mut Graph, block: BlockId, base: Value, offset: i64) -> Value {
    match graph.bits(base) {
        _ if offset == 0 => base,
        Some(bits) => graph.constant(Kind::Int, bits + offset),
        None => {
            let offset = graph.constant(Kind::Int, offset);
            graph.append(block, Op::Pure(Pure::Binary(BinaryOp::Add)), Kind::Int, &[base, offset], None)
        }
    }
}

/// Appends an operation on `int`s to `block`, unless it folds.
fn append_int(graph: &mut Graph, block: BlockId, op: Pure, arguments: [Value; 2]) -> Value {
    match graph.fold(op, Kind::Int, &arguments) {
        Folded::Known(value) => value,
        Folded::Needs(op, arguments) => graph.append(block, Op::Pure(op), Kind::Int, &arguments, None),
    }
}
