use constpool::Kind;
use interp::compiler::{BinaryOp, Test};

use crate::graph::{AT_LEAST, AT_MOST, ENTRY, End, GREATER, Graph, LESS, Op, Pure, UNEQUAL};
use crate::loops::Loops;
use crate::optimise::counted::Counted;

/// What may be unusual about a loop.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Twist {
    None,
    LimitFirst,
    ExitFirst,
    /// After the test, the turn branches again, to a block that goes on with the loop either way.
    InnerBranch,
    LongCounter,
    MovingLimit,
    StepsFromElsewhere,
    CounterOfNoLoop,
}

/// What is found in `do { go = i + lead TEST limit; i += stride } while (go)`: its stride, lead and inclusiveness.
fn analyse(test: Test, stride: i64, lead: i64, twist: Twist) -> Option<(i64, i64, bool)> {
    let (mut graph, kind) = (Graph::default(), if twist == Twist::LongCounter { Kind::Long } else { Kind::Int });
    graph.new_block(ENTRY, 1.0);
    let [start, mut limit] = [0, 2].map(|slot| graph.append(ENTRY, Op::Parameter(slot), kind, &[], None));
    let header = graph.new_block(ENTRY, 1.0);
    graph[header].is_header = true;
    graph.jump(ENTRY, header);
    let counter = graph.new_phi(if twist == Twist::CounterOfNoLoop { ENTRY } else { header }, kind, &[start]);
    let mut add = |base, amount| {
        let amount = graph.constant(kind, amount);
        graph.append(header, Op::Pure(Pure::Binary(BinaryOp::Add)), kind, &[base, amount], None)
    };
    let moving = if lead == 0 { counter } else { add(counter, lead) };
    let next = add(if twist == Twist::StepsFromElsewhere { start } else { counter }, stride);
    if twist == Twist::MovingLimit {
        limit = add(limit, 1);
    }
    graph[counter].arguments.push(next);

    let [latch, exit] = [(); 2].map(|()| graph.new_successor(header, 1.0));
    graph[header].end = match twist {
        Twist::LimitFirst | Twist::MovingLimit => {
            End::Branch { test: test.mirrored(), operands: [limit, moving], targets: [latch, exit] }
        }
        Twist::ExitFirst => End::Branch { test: test.negated(kind), operands: [moving, limit], targets: [exit, latch] },
        _ => End::Branch { test, operands: [moving, limit], targets: [latch, exit] },
    };
    let last = graph.new_successor(latch, 1.0);
    graph[latch].end = match twist {
        Twist::InnerBranch => End::Branch { test: UNEQUAL, operands: [start, limit], targets: [last; 2] },
        _ => End::Jump(last),
    };
    graph.jump(last, header);

    let found = Counted::of(&graph, Loops::new(&graph, &graph.order()).at(header).unwrap())?;
    assert_eq!((found.counter, found.start, found.limit, found.test), (counter, start, limit, header));
    Some((found.stride, found.lead, found.is_inclusive))
}

#[test]
fn a_loop_is_counted_if_it_steps_towards_its_limit_however_its_test_is_written() {
    for (test, direction) in [(LESS, 1), (AT_MOST, 1), (GREATER, -1), (AT_LEAST, -1), (UNEQUAL, 0)] {
        for (stride, lead) in (-2..3_i64).flat_map(|stride| (-2..3).map(move |lead| (stride, lead))) {
            let is_towards = stride * direction > 0 && lead * direction >= 0;
            let expected = is_towards.then_some((stride, lead, test == AT_MOST || test == AT_LEAST));
            for twist in [Twist::None, Twist::LimitFirst, Twist::ExitFirst, Twist::InnerBranch] {
                assert_eq!(analyse(test, stride, lead, twist), expected, "{test:?} {stride} {lead} {twist:?}");
            }
        }
    }
}

#[test]
fn other_loops_are_not() {
    for twist in [Twist::LongCounter, Twist::MovingLimit, Twist::StepsFromElsewhere, Twist::CounterOfNoLoop] {
        assert_eq!(analyse(LESS, 1, 1, twist), None, "{twist:?}");
    }
}
