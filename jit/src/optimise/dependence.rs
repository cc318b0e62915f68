//! Control dependence of the nodes that can trap, for hoisting.
//!
//! A load or a division has no edge to the test that makes it safe. So it stays in its loop if any test that remains
//! before it could be that test.

use foldhash::HashSet;

use crate::graph::{Graph, Op, Place, Pure, Value};

/// The guards and branches that remain in a loop, as far as it has been scanned.
#[derive(Default)]
pub struct LoopTests {
    /// Their operands, and all that those are computed from.
    values: HashSet<Value>,
    /// The objects whose classes they test.
    type_tested: HashSet<Value>,
    /// Whether one tests a constant shape. Folding has then lost the object that the test is about.
    has_unknown_subject: bool,
}

impl LoopTests {
    pub fn add_operand(&mut self, graph: &Graph, operand: Value) {
        let mut worklist = vec![graph.resolve(operand)];
        while let Some(value) = worklist.pop() {
            let node = &graph[value];
            if matches!(node.op, Op::Constant(_)) || !self.values.insert(value) {
                continue;
            }
            let Op::Pure(op) = node.op else { continue };
            let subject = graph.resolve(node.arguments[0]);
            match op {
                Pure::Shape => _ = self.type_tested.insert(subject),
                Pure::ClassWord(_) | Pure::Mirror | Pure::IsSubtype => {
                    self.has_unknown_subject |= graph.bits(subject).is_some();
                }
                _ => {}
            }
            worklist.extend(node.arguments.iter().map(|&argument| graph.resolve(argument)));
        }
    }

    /// Whether the type of `object` may follow from one of the tests. That of an element follows from its array's.
    pub fn may_prove_type(&self, graph: &Graph, object: Value) -> bool {
        let get_array = |&element: &Value| {
            let node = &graph[element];
            matches!(node.op, Op::Load { place: Place::Element(_), .. }).then(|| graph.resolve(node.arguments[0]))
        };
        self.has_unknown_subject
            || std::iter::successors(Some(object), get_array).any(|object| self.type_tested.contains(&object))
    }

    /// Whether it may follow from one of the tests that `value` is not zero or null, or has some type.
    ///
    /// That is always so for the constant zero: only a test that fails can make an operation on it safe.
    pub fn may_guard(&self, graph: &Graph, value: Value) -> bool {
        let node = &graph[value];
        match node.op {
            Op::Constant(bits) => bits == 0,
            _ if self.values.contains(&value) || self.may_prove_type(graph, value) => true,
            Op::Pure(Pure::Shape) => self.may_guard(graph, graph.resolve(node.arguments[0])),
            _ => false,
        }
    }
}
