//! The verifier: checks the invariants that every pass relies on and must preserve.
//!
//! It shares no analysis with the passes. It computes its own dominators, and proves for itself that each node that can
//! trap is guarded.

use constpool::Kind;
use foldhash::{HashMap, HashSet};
use interp::Slot;
use interp::compiler::Test;

use super::{BlockId, ENTRY, End, Exit, Fact, Graph, Lanes, Op, Place, Pure, Value};

type Result = std::result::Result<(), String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    };
}

/// A point in a block: 0 is its start, where the phis are, and `n + 1` is its node at index `n`.
#[derive(Clone, Copy)]
struct Position {
    block: BlockId,
    index: usize,
}

impl Position {
    fn at_end(block: BlockId) -> Position {
        Position { block, index: usize::MAX }
    }
}

/// What must be true for a node not to trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Precondition {
    NonZero(Value),
    InBounds { index: Value, array: Value },
}

struct Verifier<'g> {
    graph: &'g Graph,
    order: Vec<BlockId>,
    /// For each reachable block, the preorder numbers of its subtree of the dominator tree.
    subtrees: Vec<std::ops::Range<usize>>,
    /// Where each node that is in a block is.
    definitions: Vec<Option<Position>>,
    /// By subject and block: each fact that is established there, with the index of its position.
    facts: HashMap<(Value, BlockId), Vec<(usize, Fact)>>,
    /// The preconditions that hold at the ends of blocks, unless verification fails.
    proven: HashSet<(Precondition, BlockId)>,
}

/// Checks `graph`.
///
/// # Errors
/// A description of the first invariant that does not hold.
pub fn verify_graph(graph: &Graph) -> Result {
    let (subtrees, facts, proven) = Default::default();
    let definitions = vec![None; graph.nodes.len()];
    let mut verifier = Verifier { graph, order: graph.order(), subtrees, definitions, facts, proven };
    verifier.check_edges()?;
    verifier.compute_dominators();
    verifier.collect_definitions()?;
    verifier.collect_facts();
    for block in verifier.order.clone() {
        verifier.check_block(block).map_err(|message| format!("{block}: {message}"))?;
    }
    Ok(())
}

impl Verifier<'_> {
    fn check_edges(&self) -> Result {
        let (graph, reachable) = (self.graph, self.order.iter().copied().collect::<HashSet<_>>());
        for &id in &self.order {
            let block = &graph[id];
            ensure!(!matches!(block.end, End::Open), "{id} has no terminator");
            for &successor in block.end.successors() {
                let predecessors = &graph[successor].predecessors;
                let edge_count = predecessors.iter().filter(|&&from| from == id).count();
                ensure!(edge_count == 1, "{id} is a predecessor of its successor {successor} {edge_count} times");
                let is_critical = predecessors.len() > 1 && !matches!(block.end, End::Jump(_));
                ensure!(!is_critical, "the edge from {id} to {successor} is critical");
            }
            for &from in &block.predecessors {
                let has_edge = reachable.contains(&from) && graph[from].end.successors().contains(&id);
                ensure!(has_edge, "{id} has the predecessor {from}, which does not lead to it");
            }
        }
        Ok(())
    }

    /// By the algorithm of Cooper, Harvey and Kennedy, on indices into `order`.
    fn compute_dominators(&mut self) {
        let (graph, count) = (self.graph, self.order.len());
        let mut ranks = vec![0; graph.blocks.len()];
        self.order.iter().enumerate().for_each(|(rank, block)| ranks[block.index()] = rank);
        let (mut parents, mut has_changed) = (vec![usize::MAX; count], true);
        parents[0] = 0;
        while std::mem::take(&mut has_changed) {
            for rank in 1..count {
                let intersect = |mut left: usize, mut right: usize| {
                    while left != right {
                        (left, right) = (parents[left.max(right)], left.min(right));
                    }
                    left
                };
                let predecessors = graph[self.order[rank]].predecessors.iter().map(|from| ranks[from.index()]);
                let parent = predecessors.filter(|&from| parents[from] != usize::MAX).reduce(intersect);
                let parent = parent.expect("a block comes after one of its predecessors");
                has_changed |= std::mem::replace(&mut parents[rank], parent) != parent;
            }
        }
        let (mut sizes, mut next_numbers) = (vec![1; count], vec![1; count]);
        (1..count).rev().for_each(|rank| sizes[parents[rank]] += sizes[rank]);
        self.subtrees = vec![0..0; graph.blocks.len()];
        self.subtrees[ENTRY.index()] = 0..count;
        for rank in 1..count {
            let number = next_numbers[parents[rank]];
            next_numbers[parents[rank]] += sizes[rank];
            next_numbers[rank] = number + 1;
            self.subtrees[self.order[rank].index()] = number..number + sizes[rank];
        }
    }

    fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.subtrees[above.index()].contains(&self.subtrees[below.index()].start)
    }

    fn collect_definitions(&mut self) -> Result {
        let graph = self.graph;
        for &block in &self.order {
            let phis = graph[block].phis.iter().map(|&phi| (phi, 0));
            for (value, index) in phis.chain(graph[block].nodes.iter().copied().zip(1..)) {
                let (node, previous) = (&graph[value], &mut self.definitions[value.index()]);
                ensure!(previous.replace(Position { block, index }).is_none(), "{value} is scheduled twice");
                ensure!(node.block == block, "{value} is in {block}, but names {}", node.block);
                ensure!(graph.resolve(value) == value, "{value} has been replaced, but is still in {block}");
                let is_phi = matches!(node.op, Op::Phi | Op::Lanes(Lanes::Phi, _));
                ensure!(is_phi == (index == 0) && !node.op.is_constant(), "{value} is in the wrong list of {block}");
            }
        }
        Ok(())
    }

    fn check_block(&mut self, id: BlockId) -> Result {
        let (graph, block) = (self.graph, &self.graph[id]);
        ensure!(self.dominates(block.dominator, id), "{} is not a dominator", block.dominator);
        self.check_loop(id)?;
        for &phi in &block.phis {
            let (inputs, kind) = (&graph[phi].arguments, graph[phi].kind);
            ensure!(inputs.len() == block.predecessors.len(), "{phi} does not have one input for each predecessor");
            for (&input, &from) in inputs.iter().zip(&block.predecessors) {
                self.check_use(input, Position::at_end(from)).map_err(|message| format!("{phi}: {message}"))?;
                ensure!(graph[input].kind == kind, "{phi} is of type {kind}, but its input {input} is not");
            }
        }
        for (&node, index) in block.nodes.iter().zip(1..) {
            self.check_node(node, Position { block: id, index }).map_err(|message| format!("{node}: {message}"))?;
        }
        block.end.operands().iter().try_for_each(|&operand| self.check_use(operand, Position::at_end(id)))?;
        let is_valid = match block.end {
            End::Branch { operands: [left, right], .. } => graph[left].kind == graph[right].kind,
            End::Switch { key, .. } => graph[key].kind == Kind::Int,
            End::Throw(exception) => graph[exception].kind == Kind::Reference,
            End::Catch(_) => block.nodes.last().is_some_and(|&last| matches!(graph[last].op, Op::Call { .. })),
            End::Exit(exit) => return self.check_state(exit, Position::at_end(id)),
            _ => true,
        };
        ensure!(is_valid, "the terminator has unsuitable operands");
        Ok(())
    }

    fn check_loop(&self, id: BlockId) -> Result {
        let (graph, block) = (self.graph, &self.graph[id]);
        if !graph.is_irreducible {
            for (index, &from) in block.predecessors.iter().enumerate() {
                let is_latch = block.is_header && index > 0;
                ensure!(self.dominates(id, from) == is_latch, "the edge from {from} does not match the loop structure");
            }
        }
        let has_poll = |block: &BlockId| graph[*block].nodes.iter().any(|&node| graph[node].op == Op::Poll);
        let polls = || has_poll(&id) || block.predecessors[1..].iter().any(has_poll);
        ensure!(!block.is_header || block.has_few_iterations || polls(), "the loop has no poll");
        Ok(())
    }

    fn check_use(&self, value: Value, user: Position) -> Result {
        let value = self.graph.resolve(value);
        if self.graph[value].op.is_constant() {
            return Ok(());
        }
        let Position { block, index } =
            self.definitions[value.index()].ok_or_else(|| format!("{value} is in no block"))?;
        let dominates = if block == user.block { index < user.index } else { self.dominates(block, user.block) };
        ensure!(dominates, "{value} in {block} does not dominate its use");
        Ok(())
    }

    fn check_node(&mut self, value: Value, position: Position) -> Result {
        let node = &self.graph[value];
        node.arguments.iter().try_for_each(|&argument| self.check_use(argument, position))?;
        let kinds: Vec<Kind> = node.arguments.iter().map(|&argument| self.graph[argument].kind).collect();
        ensure!(is_well_typed(node.op, &kinds, node.kind), "{:?} cannot take {kinds:?} to {}", node.op, node.kind);

        let needs_exit = match node.op {
            Op::Routine { .. } => node.exit.is_some(),
            Op::Guard(_) | Op::InRange | Op::Poll | Op::Enter | Op::Anchor { .. } | Op::Call { .. } => true,
            op => op.is_allocation(),
        };
        ensure!(node.exit.is_some() == needs_exit, "{:?} has the exit {:?}", node.op, node.exit);
        node.exit.map_or(Ok(()), |exit| self.check_state(exit, position))?;
        self.get_precondition(value).map_or(Ok(()), |precondition| self.prove(precondition, position))
    }

    fn check_state(&self, exit: Exit, position: Position) -> Result {
        let (graph, state) = (self.graph, exit.state);
        for frame in graph.frames(state) {
            ensure!(frame.slots.is_sorted_by(|low, high| low.0 < high.0), "{state} has a slot twice or out of order");
        }
        for value in graph.mentioned(state).map(|value| graph.resolve(value)) {
            ensure!(graph[value].kind != Kind::Void, "{state} mentions {value}, which has no result");
            if graph[state].objects.iter().any(|object| object.allocation == value) {
                ensure!(self.definitions[value.index()].is_none(), "{state} rematerialises {value}, which exists");
            } else {
                self.check_use(value, position).map_err(|message| format!("{state}: {message}"))?;
            }
        }
        for &(offset, kind, value) in graph[state].objects.iter().flat_map(|object| &object.fields) {
            ensure!(graph[value].kind == kind.computational(), "{state} has {value} in a {kind} field at {offset}");
        }
        Ok(())
    }

    fn get_argument(&self, node: Value, index: usize) -> Value {
        self.graph.resolve(self.graph[node].arguments[index])
    }

    fn get_precondition(&self, node: Value) -> Option<Precondition> {
        use interp::compiler::BinaryOp::{Div, Rem};
        let get_argument = |index| self.get_argument(node, index);
        Some(match self.graph[node].op {
            Op::Pure(Pure::Binary(Div | Rem)) if matches!(self.graph[node].kind, Kind::Int | Kind::Long) => {
                Precondition::NonZero(get_argument(1))
            }
            Op::Load { place: Place::Element(_), .. } | Op::Store { place: Place::Element(_), .. } => {
                Precondition::InBounds { array: get_argument(0), index: get_argument(1) }
            }
            Op::Load { .. } | Op::Store { .. } | Op::LoadReferent { .. } | Op::Pure(Pure::Admits) => {
                Precondition::NonZero(get_argument(0))
            }
            Op::Pure(Pure::ClassWord(_) | Pure::Mirror | Pure::IsSubtype) => {
                Precondition::NonZero(self.strip_shape(get_argument(0)))
            }
            _ => return None,
        })
    }

    /// The object, if `value` is a shape. A shape is zero exactly if its object is null.
    fn strip_shape(&self, value: Value) -> Value {
        if self.graph[value].op == Op::Pure(Pure::Shape) { self.get_argument(value, 0) } else { value }
    }

    fn collect_facts(&mut self) {
        let graph = self.graph;
        graph.proofs.iter().for_each(|&(block, fact)| self.add_fact(Position { block, index: 0 }, fact));
        for block in self.order.clone() {
            for (node, index) in graph[block].nodes.iter().map(|&node| &graph[node]).zip(1..) {
                match (node.op, &node.arguments[..]) {
                    (Op::Guard(test), &[left, right]) => self.add_test(Position { block, index }, test, [left, right]),
                    (Op::InRange, &[element, length]) => {
                        self.add_fact(Position { block, index }, Fact::InRange { index: element, length });
                    }
                    _ => {}
                }
            }
            if let End::Branch { test, operands, targets } = graph[block].end {
                for (block, test) in targets.into_iter().zip([test, test.negated(graph[operands[0]].kind)]) {
                    self.add_test(Position { block, index: 0 }, test, operands);
                }
            }
        }
    }

    fn add_test(&mut self, position: Position, test: Test, [left, right]: [Value; 2]) {
        let graph = self.graph;
        for (test, subject, other) in [(test, left, right), (test.mirrored(), right, left)] {
            let excludes_zero = |bits| !test.holds(graph[subject].kind, Slot::ZERO, Slot::from_long(bits));
            if graph.bits(graph.resolve(other)).is_some_and(excludes_zero) {
                self.add_fact(position, Fact::NonZero(self.strip_shape(graph.resolve(subject))));
            }
        }
    }

    fn add_fact(&mut self, position: Position, fact: Fact) {
        let (Fact::NonZero(subject) | Fact::InRange { index: subject, .. }) = fact;
        self.facts.entry((self.graph.resolve(subject), position.block)).or_default().push((position.index, fact));
        if let Fact::InRange { length, .. } = fact {
            let length = self.graph.resolve(length);
            if self.graph[length].op == Op::Pure(Pure::Length) {
                self.add_fact(position, Fact::NonZero(self.get_argument(length, 0)));
            }
        }
    }

    fn is_length_of(&self, length: Value, array: Value) -> bool {
        match (self.graph[length].op, self.graph[array].op) {
            (Op::Pure(Pure::Length), _) if self.get_argument(length, 0) == array => true,
            (_, Op::NewArray { .. }) => self.get_argument(array, 0) == length,
            (length, array) => matches!((length, array), (Op::Constant(_), Op::Object(_))),
        }
    }

    /// Whether `precondition` is true by itself, or by a fact that `position`'s block establishes before it.
    fn is_established(&self, precondition: Precondition, position: Position) -> bool {
        let (Precondition::NonZero(subject) | Precondition::InBounds { index: subject, .. }) = precondition;
        let facts = self.facts.get(&(subject, position.block)).into_iter().flatten();
        let mut facts = facts.filter(|fact| fact.0 < position.index).map(|fact| fact.1);
        match precondition {
            Precondition::NonZero(value) => {
                let is_never_zero = match self.graph[value].op {
                    Op::Constant(bits) => bits != 0,
                    op => op.is_constant() || op.is_allocation(),
                };
                is_never_zero || facts.any(|fact| matches!(fact, Fact::NonZero(_)))
            }
            Precondition::InBounds { array, .. } => facts.any(
                |fact| matches!(fact, Fact::InRange { length, .. } if self.is_length_of(self.graph.resolve(length), array)),
            ),
        }
    }

    /// Searches backwards for a path from the entry to `position` on which nothing establishes `precondition`.
    fn prove(&mut self, precondition: Precondition, position: Position) -> Result {
        let (graph, mut worklist) = (self.graph, vec![(precondition, position)]);
        while let Some((goal, position @ Position { block, .. })) = worklist.pop() {
            if self.is_established(goal, position) {
                continue;
            }
            ensure!(block != ENTRY, "no guard establishes {precondition:?} on every path");
            for (index, &from) in graph[block].predecessors.iter().enumerate() {
                let goal = match goal {
                    Precondition::NonZero(phi) if graph[phi].op == Op::Phi && graph[phi].block == block => {
                        Precondition::NonZero(self.get_argument(phi, index))
                    }
                    goal => goal,
                };
                if self.proven.insert((goal, from)) {
                    worklist.push((goal, Position::at_end(from)));
                }
            }
        }
        Ok(())
    }
}

/// Whether `op` can take `arguments` to `result`. Calls and vector operations are left to Cranelift's verifier.
fn is_well_typed(op: Op, arguments: &[Kind], result: Kind) -> bool {
    use Kind::{Int, Long, Reference, Void};
    let get_address = |place| if let Place::Element(_) = place { &[Reference, Int][..] } else { &[Reference] };
    match op {
        Op::Pure(Pure::Binary(op)) => arguments == [result, if op.is_shift() { Int } else { result }],
        Op::Pure(Pure::Negate | Pure::Abs | Pure::Min | Pure::Max) => arguments.iter().all(|&kind| kind == result),
        Op::Pure(Pure::Convert(to)) => arguments.len() == 1 && result == to.computational(),
        Op::Pure(Pure::Compare(_)) => matches!(arguments, [left, right] if left == right) && result == Int,
        Op::Pure(Pure::Select(_)) => {
            matches!(arguments, [left, right, arms @ ..] if left == right && arms == [result; 2])
        }
        Op::Pure(Pure::Shape | Pure::Length) => arguments == [Reference] && result == Int,
        Op::Pure(Pure::ClassWord(_) | Pure::Mirror | Pure::IsSubtype) => arguments.first() == Some(&Int),
        Op::Load { place, .. } => arguments == get_address(place) && result == place.kind().computational(),
        Op::Store { place, .. } => arguments.split_last() == Some((&place.kind().computational(), get_address(place))),
        Op::LoadReferent { .. } => arguments == [Reference] && result == Reference,
        Op::Unsafe { .. } => arguments.starts_with(&[Reference, Long]),
        Op::New { .. } => arguments.is_empty() && result == Reference,
        Op::NewArray { .. } => arguments == [Int] && result == Reference,
        Op::Guard(_) => matches!(arguments, [left, right] if left == right) && result == Void,
        Op::InRange => arguments == [Int, Int] && result == Void,
        Op::Lanes(..) => true,
        _ => !arguments.contains(&Void),
    }
}
