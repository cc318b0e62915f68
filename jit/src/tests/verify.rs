use constpool::Kind;
use interp::compiler::BinaryOp;

use crate::graph::{BlockId, ENTRY, End, Graph, Op, Place, Pure, UNEQUAL, Value, verify_graph};

/// `parameter != 0 ? guarded_op(parameter) : 0`.
struct Diamond {
    graph: Graph,
    arms: [BlockId; 2],
    join: BlockId,
    guarded: Value,
    phi: Value,
}

const DIVISION: Op = Op::Pure(Pure::Binary(BinaryOp::Div));
const FIELD_LOAD: Op =
    Op::Load { place: Place::Field { offset: 8, kind: Kind::Int, is_static: false }, volatile: false };

fn build_diamond(op: Op) -> Diamond {
    let (mut graph, kind) = (Graph::default(), if op == DIVISION { Kind::Int } else { Kind::Reference });
    graph.new_block(ENTRY, 1.0);
    let (parameter, zero) = (graph.append(ENTRY, Op::Parameter(0), kind, &[], None), graph.constant(kind, 0));
    let arms = [(); 2].map(|()| graph.new_successor(ENTRY, 0.5));
    graph[ENTRY].end = End::Branch { test: UNEQUAL, operands: [parameter, zero], targets: arms };
    let arguments = if op == DIVISION { vec![graph.int(7), parameter] } else { vec![parameter] };
    let (guarded, otherwise) = (graph.append(arms[0], op, Kind::Int, &arguments, None), graph.int(0));
    let join = graph.new_block(ENTRY, 1.0);
    arms.into_iter().for_each(|arm| graph.jump(arm, join));
    let phi = graph.new_phi(join, Kind::Int, &[guarded, otherwise]);
    graph[join].end = End::Return(Some(phi));
    Diamond { graph, arms, join, guarded, phi }
}

#[track_caller]
fn assert_rejected(op: Op, corrupt: impl FnOnce(&mut Diamond), expected_message: &str) {
    let mut diamond = build_diamond(op);
    assert_eq!(verify_graph(&diamond.graph), Ok(()));
    corrupt(&mut diamond);
    let message = verify_graph(&diamond.graph).unwrap_err();
    assert!(message.contains(expected_message), "{message}");
}

#[test]
fn rejects_a_trapping_node_above_its_test() {
    let hoist = |Diamond { graph, arms, guarded, .. }: &mut Diamond| {
        (graph[arms[0]].nodes, graph[*guarded].block) = (Vec::new(), ENTRY);
        graph[ENTRY].nodes.push(*guarded);
    };
    [DIVISION, FIELD_LOAD].into_iter().for_each(|op| assert_rejected(op, hoist, "no guard establishes NonZero"));
}

#[test]
fn rejects_a_use_that_its_definition_does_not_dominate() {
    assert_rejected(DIVISION, |it| it.graph[it.join].end = End::Return(Some(it.guarded)), "does not dominate");
    assert_rejected(DIVISION, |it| it.graph[it.phi].arguments.reverse(), "does not dominate");
    assert_rejected(DIVISION, |it| it.graph[it.arms[0]].nodes.clear(), "is in no block");
}

#[test]
fn rejects_wrong_types() {
    assert_rejected(DIVISION, |it| it.graph[it.guarded].kind = Kind::Long, "cannot take");
    assert_rejected(DIVISION, |it| it.graph[it.phi].kind = Kind::Long, "is of type");
}

#[test]
fn rejects_inconsistent_edges() {
    assert_rejected(DIVISION, |it| _ = it.graph[it.phi].arguments.pop(), "one input for each predecessor");
    assert_rejected(DIVISION, |it| _ = it.graph[it.join].predecessors.pop(), "0 times");
    assert_rejected(DIVISION, |it| it.graph[it.arms[1]].end = End::Return(None), "does not lead to it");
    assert_rejected(DIVISION, |it| it.graph[it.join].dominator = it.arms[0], "is not a dominator");
}

#[test]
fn rejects_a_loop_with_no_poll() {
    let add_loop = |Diamond { graph, join, .. }: &mut Diamond| {
        let header = graph.new_block(*join, 1.0);
        graph[header].is_header = true;
        [*join, header].into_iter().for_each(|from| graph.jump(from, header));
    };
    assert_rejected(DIVISION, add_loop, "has no poll");
}
