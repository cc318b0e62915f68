//! What is known of values: which have been computed, how they compare, and what classes they have.
//!
//! Each fact belongs to the block where it was learnt, and holds in all that this block dominates.

use constpool::Kind;
use foldhash::HashMap;
use interp::compiler::{BinaryOp, Reason, Test};
use interp::{Class, Method};
use smallvec::SmallVec;

use super::{Builder, Result};
use crate::fold::{Folded, implied};
use crate::graph::{Arguments, BlockId, EQUAL, Fact, Op, Pure, UNEQUAL, Value};

/// What is known of a reference.
#[derive(Clone, Copy, Default)]
pub struct Type<'v> {
    /// Unless it is null, it is an instance of this.
    pub class: Option<&'v Class>,
    /// And of no subclass.
    pub is_exact: bool,
    pub is_object: bool,
}

impl<'v> Type<'v> {
    pub const OBJECT: Type<'static> = Type { class: None, is_exact: false, is_object: true };

    pub fn exactly(class: &'v Class) -> Type<'v> {
        Type { class: Some(class), is_exact: true, is_object: true }
    }

    pub fn exact_class(self) -> Option<&'v Class> {
        self.class.filter(|_| self.is_exact)
    }

    /// What follows if both hold.
    fn and(self, newer: Type<'v>) -> Type<'v> {
        let is_better = match (self.class, newer.class) {
            (Some(old), Some(new)) => !self.is_exact && (newer.is_exact || !old.is_subtype_of(new)),
            (old, _) => old.is_none(),
        };
        Type { is_object: self.is_object || newer.is_object, ..if is_better { newer } else { self } }
    }

    /// What follows if either does.
    pub fn or(self, other: Type<'v>) -> Type<'v> {
        let class = self.class.filter(|_| self.class == other.class);
        let is_exact = class.is_some() && self.is_exact && other.is_exact;
        Type { class, is_exact, is_object: self.is_object && other.is_object }
    }
}

#[derive(Clone, Copy)]
pub struct Condition {
    pub test: Test,
    pub operands: [Value; 2],
}

/// How many of the latest facts about one thing are looked at, so that a long method takes no longer for each.
const RECENT: usize = 24;

type Learnt<T> = SmallVec<[(BlockId, T); 1]>;

#[derive(Default)]
pub struct Facts<'v> {
    computed: HashMap<(Pure, Kind, Arguments), SmallVec<[Value; 2]>>,
    compared: HashMap<[Value; 2], Learnt<Test>>,
    in_range: HashMap<[Value; 2], Learnt<()>>,
    types: HashMap<Value, Learnt<Type<'v>>>,
    /// The cache for tests against each class. Sharing it makes two such tests the same node.
    pub tests: HashMap<*const Class, Value>,
}

impl<'v> Builder<'v> {
    fn holding<T: Copy>(&self, facts: Option<&Learnt<T>>, at: BlockId) -> impl Iterator<Item = T> {
        // The first is what a value was born with.
        let (first, later) = facts.and_then(|facts| facts.split_first()).unzip();
        let recent = later.map_or(&[][..], |later| &later[later.len().saturating_sub(RECENT)..]);
        first.into_iter().chain(recent).filter(move |fact| self.graph.dominates(fact.0, at)).map(|fact| fact.1)
    }

    pub(super) fn pure(&mut self, op: Pure, kind: Kind, arguments: &[Value]) -> Value {
        let (op, arguments) = match self.graph.fold(op, kind, arguments) {
            Folded::Known(value) => return value,
            Folded::Needs(op, arguments) => (op, arguments),
        };
        let (graph, here) = (&mut self.graph, self.path.block);
        let earlier = self.facts.computed.entry((op, kind, arguments.clone())).or_default();
        earlier
            .iter()
            .rev()
            .take(RECENT)
            .copied()
            .find(|&value| graph.dominates(graph[value].block, here))
            .unwrap_or_else(|| {
                earlier.push(graph.append(here, Op::Pure(op), kind, &arguments, None));
                earlier[earlier.len() - 1]
            })
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.pure(Pure::Binary(op), self.graph[left].kind, &[left, right])
    }

    /// `value` as a field of type `kind` would hold it.
    pub(super) fn narrow(&mut self, value: Value, kind: Kind) -> Value {
        if kind == kind.computational() { value } else { self.pure(Pure::Convert(kind), Kind::Int, &[value]) }
    }

    /// 1 if the condition holds, and else 0.
    pub(super) fn truth(&mut self, Condition { test, operands: [left, right] }: Condition) -> Value {
        let (yes, no) = (self.graph.int(1), self.graph.int(0));
        self.pure(Pure::Select(test), Kind::Int, &[left, right, yes, no])
    }

    pub(super) fn compared_with(&mut self, value: Value, test: Test, bits: i64) -> Condition {
        Condition { test, operands: [value, self.graph.constant(self.graph[value].kind, bits)] }
    }

    pub(super) fn negated(&self, condition: Condition) -> Condition {
        Condition { test: condition.test.negated(self.graph[condition.operands[0]].kind), ..condition }
    }

    pub(super) fn type_at(&self, value: Value, block: BlockId) -> Type<'v> {
        self.holding(self.facts.types.get(&value), block).fold(Type::default(), Type::and)
    }

    pub(super) fn type_of(&self, value: Value) -> Type<'v> {
        self.type_at(value, self.path.block)
    }

    pub(super) fn know_at(&mut self, value: Value, block: BlockId, mut fact: Type<'v>) {
        fact.is_exact |= fact.class.is_some_and(|class| self.is_leaf(class));
        self.facts.types.entry(value).or_default().push((block, fact));
    }

    pub(super) fn know(&mut self, value: Value, fact: Type<'v>) {
        self.know_at(value, self.path.block, fact);
    }

    /// Records `fact` about an object that is not null by its origin, with no test.
    pub(super) fn know_non_null(&mut self, object: Value, fact: Type<'v>) {
        self.graph.proofs.push((self.path.block, Fact::NonZero(object)));
        self.know(object, fact);
    }

    /// The receiver of `method` is in slot 0.
    pub(super) fn know_receiver(&mut self, method: &'v Method) {
        if !method.is_static() {
            let receiver = self.get(0, Kind::Reference);
            // The verifier does not check that a value implements an interface.
            let fact = Type { class: Some(method.class()).filter(|it| !it.is_interface()), ..Type::OBJECT };
            // An inlined call has tested its receiver.
            if self.activations.len() == 1 { self.know_non_null(receiver, fact) } else { self.know(receiver, fact) }
        }
    }

    /// Whether `class` is its only subtype.
    pub(super) fn is_leaf(&self, class: &Class) -> bool {
        match (class.element_kind(), class.element()) {
            (_, Some(element)) => self.is_leaf(element),
            (kind, None) => kind.is_some() || self.jit.host.is_final(class),
        }
    }

    pub(super) fn decide(&self, Condition { test, operands: [left, right] }: Condition) -> Option<bool> {
        let is_null_test = self.graph[left].kind == Kind::Reference && self.graph.bits(right).is_some();
        if is_null_test && self.type_of(left).is_object {
            return implied(UNEQUAL, test);
        }
        self.graph.decide(test, left, right).or_else(|| {
            self.holding(self.facts.compared.get(&[left, right]), self.path.block)
                .find_map(|known| implied(known, test))
        })
    }

    pub(super) fn learn(&mut self, block: BlockId, Condition { test, operands: [left, right] }: Condition) {
        if self.graph[left].kind == Kind::Reference && self.graph.bits(right).is_some() && test == UNEQUAL {
            return self.know_at(left, block, Type::OBJECT);
        }
        self.facts.compared.entry([left, right]).or_default().push((block, test));
        // `getClass() == C.class` tells the class.
        if let (EQUAL, Op::Pure(Pure::Mirror), Some(class)) = (test, self.graph[left].op, self.mirrored(right)) {
            let shape = self.graph[left].arguments[0];
            if self.graph[shape].op == Op::Pure(Pure::Shape) {
                self.know_at(self.graph[shape].arguments[0], block, Type::exactly(class));
            }
        }
    }

    /// Exits unless `condition` holds.
    pub(super) fn guard(&mut self, condition: Condition, reason: Reason) -> Result {
        match self.decide(condition) {
            Some(true) => {}
            Some(false) => return Err(self.exit(reason)),
            None => {
                self.emit_exiting(Op::Guard(condition.test), Kind::Void, &condition.operands, reason);
                self.learn(self.path.block, condition);
            }
        }
        Ok(())
    }

    /// Leaves it to the interpreter to throw if `value` is zero or null.
    pub(super) fn require(&mut self, value: Value) -> Result {
        let condition = self.compared_with(value, UNEQUAL, 0);
        self.guard(condition, Reason::Routine)
    }

    /// The same, unless `index` is below `length`, which is not negative.
    pub(super) fn require_in_range(&mut self, index: Value, length: Value) {
        let (key, here) = ([index, length], self.path.block);
        if !self.graph.prove_in_range(index, length)
            && self.holding(self.facts.in_range.get(&key), here).next().is_none()
        {
            self.emit_exiting(Op::InRange, Kind::Void, &key, Reason::Routine);
            self.facts.in_range.entry(key).or_default().push((here, ()));
        }
    }
}
