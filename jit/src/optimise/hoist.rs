//! Takes work out of a loop that has no calls: what is the same in each turn, the range checks on its counter, and loads
//! of the fields that it writes.
//!
//! A guard that moves may fail where the loop would have ended first. The loop is then compiled again with its guards in
//! place.

use constpool::Kind;
use foldhash::{HashMap, HashSet};
use interp::compiler::{BinaryOp, Test};

use super::counted::{Counted, offset_form};
use super::dependence::LoopTests;
use super::promote::promote;
use crate::fold::Folded;
use crate::graph::{AT_LEAST, AT_MOST, Arguments, BlockId, Exit, Fact, Graph, LESS, Op, Place, Pure, Value};
use crate::loops::Loop;

struct Hoister<'a> {
    graph: &'a mut Graph,
    each: &'a Loop,
    preheader: BlockId,
    /// For guards that have moved, if any may.
    exit: Option<Exit>,
    /// What the loop writes, unless that may be anything.
    written: Option<HashSet<Place>>,
    tests: LoopTests,
    hoisted: HashMap<(Op, Kind, Arguments), Value>,
    /// The least and greatest values of the counter, as `long`s, once they are needed.
    span: Option<[Value; 2]>,
}

/// Returns whether the preheader now checks the range of the loop's counter.
pub fn hoist(graph: &mut Graph, each: &Loop) -> bool {
    let preheader = each.preheader(graph);
    let anchor =
        graph[preheader].nodes.iter().rev().find(|&&node| graph[node].op == Op::Anchor { may_speculate: true });
    let exit = anchor.and_then(|&anchor| graph[anchor].exit);
    let written = each.nodes(graph).map(|node| graph[node].op).filter_map(|op| match op {
        _ if op.clobbers_memory() => Some(None),
        Op::Store { place, .. } => Some(Some(place)),
        _ => None,
    });
    let (written, (tests, hoisted, span)) = (written.collect(), Default::default());
    let mut hoister = Hoister { graph, each, preheader, exit, written, tests, hoisted, span };
    // The limit may be among what moves, so the counter is looked for afterwards.
    hoister.sweep(None);
    if hoister.written.is_some() && each.is_innermost {
        promote(hoister.graph, each, |graph, object| !hoister.tests.may_guard(graph, object));
    }
    if let Some(counted) = Counted::of(hoister.graph, each).filter(|_| exit.is_some()) {
        hoister.tests = LoopTests::default();
        hoister.sweep(Some(counted));
    }
    hoister.span.is_some()
}

impl Hoister<'_> {
    fn sweep(&mut self, counted: Option<Counted>) {
        for &block in &self.each.blocks {
            let is_in_every_turn =
                self.each.latches(self.graph).iter().all(|&latch| self.graph.dominates(block, latch));
            let mut nodes = std::mem::take(&mut self.graph[block].nodes);
            nodes.retain(|&node| {
                let arguments = self.graph.resolve_arguments(node);
                let op = self.graph[node].op;
                let has_moved = is_in_every_turn
                    && (self.move_invariant(node, &arguments)
                        || op == Op::InRange
                            && counted.is_some_and(|counted| self.move_range_check(counted, &arguments)));
                if !has_moved && matches!(op, Op::Guard(_) | Op::InRange) {
                    arguments.into_iter().for_each(|argument| self.tests.add_operand(self.graph, argument));
                }
                !has_moved
            });
            self.graph[block].nodes = nodes;
            self.graph[block].end.operands().iter().for_each(|&operand| self.tests.add_operand(self.graph, operand));
        }
    }

    fn move_invariant(&mut self, node: Value, arguments: &Arguments) -> bool {
        let (op, kind) = (self.graph[node].op, self.graph[node].kind);
        if !arguments.iter().all(|&argument| self.each.is_invariant(self.graph, argument)) {
            return false;
        }
        let is_untested = |values: &[Value]| !values.iter().any(|&value| self.tests.may_guard(self.graph, value));
        let may_move = match op {
            Op::Guard(_) | Op::InRange => self.exit.is_some(),
            Op::Pure(Pure::Binary(BinaryOp::Div | BinaryOp::Rem)) => is_untested(&arguments[1..]),
            Op::Pure(Pure::ClassWord(_) | Pure::Mirror | Pure::IsSubtype | Pure::Admits) => is_untested(arguments),
            // Null has a length, but an object that is no array may end before that field.
            Op::Pure(Pure::Length) => !self.tests.may_prove_type(self.graph, arguments[0]),
            Op::Pure(_) => true,
            Op::Load { place, volatile: false } => {
                // The length of a new array is a value of its own, and no test of that mentions the array.
                let has_moved_checks = self.exit.is_some() || matches!(place, Place::Field { .. });
                let is_unchanged = self.written.as_ref().is_some_and(|written| !written.contains(&place));
                is_unchanged && has_moved_checks && is_untested(&arguments[..1])
            }
            _ => false,
        };
        if may_move {
            let first = *self.hoisted.entry((op, kind, arguments.clone())).or_insert(node);
            if first == node {
                (self.graph[node].block, self.graph[node].exit) =
                    (self.preheader, self.graph[node].exit.and(self.exit));
                self.graph[self.preheader].nodes.push(node);
            } else {
                self.graph.replace(node, first);
            }
        }
        may_move
    }

    /// Adds a node to the preheader, unless it has it.
    fn emit(&mut self, op: Op, kind: Kind, arguments: Arguments) -> Value {
        let exit = self.exit.filter(|_| kind == Kind::Void);
        let entry = self.hoisted.entry((op, kind, arguments.clone()));
        *entry.or_insert_with(|| self.graph.append(self.preheader, op, kind, &arguments, exit))
    }

    fn long(&mut self, op: Pure, arguments: &[Value]) -> Value {
        match self.graph.fold(op, Kind::Long, arguments) {
            Folded::Known(value) => value,
            Folded::Needs(op, arguments) => self.emit(Op::Pure(op), Kind::Long, arguments),
        }
    }

    fn widen(&mut self, value: Value) -> Value {
        self.long(Pure::Convert(Kind::Long), &[value])
    }

    fn with_constant(&mut self, op: BinaryOp, value: Value, bits: i64) -> Value {
        let constant = self.graph.constant(Kind::Long, bits);
        self.long(Pure::Binary(op), &[value, constant])
    }

    fn guard(&mut self, left: Value, test: Test, right: Value) {
        if self.graph.decide(test, left, right) != Some(true) {
            self.emit(Op::Guard(test), Kind::Void, Arguments::from_slice(&[left, right]));
        }
    }

    /// Works out the counter's span, and exits if it would overflow.
    fn span(&mut self, Counted { start, stride, lead, limit, is_inclusive, .. }: Counted) -> [Value; 2] {
        if let Some(span) = self.span {
            return span;
        }
        let (start, limit, is_rising) = (self.widen(start), self.widen(limit), stride > 0);
        let bound =
            self.with_constant(BinaryOp::Add, limit, stride - lead - if is_inclusive { 0 } else { stride.signum() });
        let mut last = self.long(if is_rising { Pure::Max } else { Pure::Min }, &[bound, start]);
        if stride.abs() > 1 {
            let distance = self.long(Pure::Binary(BinaryOp::Sub), &[last, start]);
            let excess = self.with_constant(BinaryOp::Rem, distance, stride);
            last = self.long(Pure::Binary(BinaryOp::Sub), &[last, excess]);
        }
        let (test, end) = match is_rising {
            true => (AT_MOST, i64::from(i32::MAX) - stride.max(lead)),
            false => (AT_LEAST, i64::from(i32::MIN) - stride.min(lead)),
        };
        let end = self.graph.constant(Kind::Long, end);
        self.guard(last, test, end);
        *self.span.insert(if is_rising { [start, last] } else { [last, start] })
    }

    /// Checks the whole span of an index that is the counter, plus or minus what does not change.
    fn move_range_check(&mut self, counted: Counted, arguments: &[Value]) -> bool {
        let ((base, offset), length) = (offset_form(self.graph, arguments[0]), arguments[1]);
        let is_invariant = |value| self.each.is_invariant(self.graph, value);
        let sum =
            self.graph.binary(base, BinaryOp::Add).map(|(a, b)| if a == counted.counter { (a, b) } else { (b, a) });
        let term = match (sum, self.graph.binary(base, BinaryOp::Sub)) {
            _ if base == counted.counter => None,
            (Some((counter, term)), _) if counter == counted.counter && is_invariant(term) => {
                Some((BinaryOp::Add, term))
            }
            (_, Some((counter, term))) if counter == counted.counter && is_invariant(term) => {
                Some((BinaryOp::Sub, term))
            }
            _ => return false,
        };
        if !is_invariant(length) {
            return false;
        }
        let [least, most] = self.span(counted).map(|mut end| {
            if let Some((op, term)) = term {
                let term = self.widen(term);
                end = self.long(Pure::Binary(op), &[end, term]);
            }
            self.with_constant(BinaryOp::Add, end, offset)
        });
        let (zero, length) = (self.graph.constant(Kind::Long, 0), self.widen(length));
        self.guard(least, AT_LEAST, zero);
        self.guard(most, LESS, length);
        self.graph.proofs.push((self.preheader, Fact::InRange { index: arguments[0], length: arguments[1] }));
        true
    }
}
