//! The compiler's SSA form.
//!
//! A node that may have to give up has an [`Exit`], which names the [`State`] that the interpreter goes on from. Only a
//! jump leads to a block that has several predecessors, so every edge of a branch has a block to itself.

mod op;
mod print;
mod verify;

use std::ops::{Index, IndexMut};

use constpool::Kind;
use foldhash::HashMap;
use interp::compiler::{BinaryOp, Point, Reason, Reg, Test};
use smallvec::SmallVec;

pub use self::op::{Access, Callee, Lanes, Op, Place, Pure};
pub use self::verify::verify_graph;

/// A node, and the value that it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateId(pub u32);

pub type Arguments = SmallVec<[Value; 4]>;

pub const ENTRY: BlockId = BlockId(0);
pub const LESS: Test = Test(Test::LESS);
pub const AT_MOST: Test = Test(Test::LESS | Test::EQUAL);
pub const EQUAL: Test = Test(Test::EQUAL);
pub const UNEQUAL: Test = Test(Test::LESS | Test::GREATER);
pub const AT_LEAST: Test = Test(Test::GREATER | Test::EQUAL);
pub const GREATER: Test = Test(Test::GREATER);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub state: StateId,
    pub reason: Reason,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    /// A computational type, or `Void`.
    pub kind: Kind,
    pub arguments: Arguments,
    pub exit: Option<Exit>,
    pub block: BlockId,
}

/// One of the interpreter's frames.
#[derive(Clone, Debug)]
pub struct State {
    pub point: Point,
    pub caller: Option<StateId>,
    pub slots: Vec<(Reg, Value)>,
    /// For the state that an exit names: the allocations that it or its callers mention, and that have been removed.
    pub objects: Vec<Removed>,
}

/// An object that is not allocated, as it is at one state.
#[derive(Clone, Debug)]
pub struct Removed {
    pub allocation: Value,
    pub locks: u16,
    pub fields: Vec<(u32, Kind, Value)>,
}

#[derive(Clone, Debug, Default)]
pub enum End {
    #[default]
    Open,
    Jump(BlockId),
    Branch {
        test: Test,
        operands: [Value; 2],
        targets: [BlockId; 2],
    },
    /// Each case names an index into `targets`, whose first is the default.
    Switch {
        key: Value,
        cases: Vec<(i32, usize)>,
        targets: Vec<BlockId>,
    },
    /// After the call that is the block's last node: where it goes if it returns, and if it throws.
    Catch([BlockId; 2]),
    Return(Option<Value>),
    Throw(Value),
    Exit(Exit),
}

impl End {
    pub fn successors(&self) -> &[BlockId] {
        match self {
            End::Jump(target) => std::slice::from_ref(target),
            End::Branch { targets, .. } | End::Catch(targets) => targets,
            End::Switch { targets, .. } => targets,
            _ => &[],
        }
    }

    pub fn operands(&self) -> &[Value] {
        match self {
            End::Branch { operands, .. } => operands,
            End::Switch { key: value, .. } | End::Return(Some(value)) | End::Throw(value) => {
                std::slice::from_ref(value)
            }
            _ => &[],
        }
    }

    fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            End::Branch { operands, .. } => operands,
            End::Switch { key: value, .. } | End::Return(Some(value)) | End::Throw(value) => {
                std::slice::from_mut(value)
            }
            _ => &mut [],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub phis: Vec<Value>,
    pub nodes: Vec<Value>,
    pub end: End,
    /// A loop's header has its preheader first.
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub is_header: bool,
    /// For a header: whether its loop ends so soon that it needs no poll.
    pub has_few_iterations: bool,
    /// A block that every path here goes through. It need not be the nearest.
    pub dominator: BlockId,
    /// A dominator further up, chosen so that any can be reached in a logarithmic number of steps.
    leap: BlockId,
    depth: u32,
    /// A guess at how often it runs for each call of the method.
    pub frequency: f32,
}

/// Something that is true of values.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    NonZero(Value),
    InRange { index: Value, length: Value },
}

#[derive(Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub states: Vec<State>,
    /// Whether some loop has more than one way in.
    pub is_irreducible: bool,
    /// For the verifier: the facts that no guard or branch tests, each with the block from which it holds.
    pub proofs: Vec<(BlockId, Fact)>,
    constants: HashMap<(Op, Kind), Value>,
    /// What each node has been replaced by, if that is not itself.
    aliases: Vec<Value>,
}

macro_rules! indexed {
    ($($id:ty => $field:ident: $item:ty;)*) => {$(
        impl Index<$id> for Graph {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl IndexMut<$id> for Graph {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }

        impl $id {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

indexed! {
    Value => nodes: Node;
    BlockId => blocks: Block;
    StateId => states: State;
}

impl Graph {
    /// A block with no predecessors yet. The first is the entry, and its own dominator.
    pub fn new_block(&mut self, dominator: BlockId, frequency: f32) -> BlockId {
        let (leap, depth) = self.blocks.get(dominator.index()).map_or((ENTRY, 0), |above| {
            let (far, farther) = (&self[above.leap], self[above.leap].leap);
            let is_even = above.depth - far.depth == far.depth - self[farther].depth;
            (if is_even { farther } else { dominator }, above.depth + 1)
        });
        let (phis, nodes, end, predecessors, is_header, has_few_iterations) = Default::default();
        self.blocks.push(Block {
            phis,
            nodes,
            end,
            predecessors,
            is_header,
            has_few_iterations,
            dominator,
            leap,
            depth,
            frequency,
        });
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// A block that only `predecessor` leads to.
    pub fn new_successor(&mut self, predecessor: BlockId, frequency: f32) -> BlockId {
        let block = self.new_block(predecessor, frequency);
        self[block].predecessors.push(predecessor);
        block
    }

    pub fn jump(&mut self, from: BlockId, to: BlockId) {
        self[from].end = End::Jump(to);
        self[to].predecessors.push(from);
    }

    /// A node that its caller is to put in `block`.
    pub fn new_node(&mut self, block: BlockId, op: Op, kind: Kind, arguments: &[Value], exit: Option<Exit>) -> Value {
        let value = Value(self.nodes.len() as u32);
        self.nodes.push(Node { op, kind, arguments: Arguments::from_slice(arguments), exit, block });
        self.aliases.push(value);
        value
    }

    pub fn append(&mut self, block: BlockId, op: Op, kind: Kind, arguments: &[Value], exit: Option<Exit>) -> Value {
        let value = self.new_node(block, op, kind, arguments, exit);
        self[block].nodes.push(value);
        value
    }

    pub fn new_phi(&mut self, block: BlockId, kind: Kind, arguments: &[Value]) -> Value {
        let phi = self.new_node(block, Op::Phi, kind, arguments, None);
        self[block].phis.push(phi);
        phi
    }

    pub fn new_state(&mut self, state: State) -> StateId {
        self.states.push(state);
        StateId(self.states.len() as u32 - 1)
    }

    /// The one node for a constant, an object or a symbol.
    pub fn intern(&mut self, op: Op, kind: Kind) -> Value {
        self.constants.get(&(op, kind)).copied().unwrap_or_else(|| {
            let value = self.new_node(ENTRY, op, kind, &[], None);
            self.constants.insert((op, kind), value);
            value
        })
    }

    /// Of a type that is narrower than 64 bits, only the low 32 count.
    pub fn constant(&mut self, kind: Kind, bits: i64) -> Value {
        let kind = kind.computational();
        self.intern(Op::Constant(if kind.slots() == 2 { bits } else { i64::from(bits as i32) }), kind)
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.constant(Kind::Int, value.into())
    }

    pub fn bits(&self, value: Value) -> Option<i64> {
        if let Op::Constant(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The operands of `value`, if it is that operation.
    pub fn binary(&self, value: Value, op: BinaryOp) -> Option<(Value, Value)> {
        let node = &self[value];
        (node.op == Op::Pure(Pure::Binary(op)))
            .then(|| (self.resolve(node.arguments[0]), self.resolve(node.arguments[1])))
    }

    pub fn dominates(&self, above: BlockId, mut below: BlockId) -> bool {
        while self[below].depth > self[above].depth {
            let Block { leap, dominator, .. } = self[below];
            below = if self[leap].depth >= self[above].depth { leap } else { dominator };
        }
        above == below
    }

    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let deeper = if self[a].depth >= self[b].depth { &mut a } else { &mut b };
            *deeper = self[*deeper].dominator;
        }
        a
    }

    /// The blocks that can be reached. Each comes after its predecessors, back edges aside.
    pub fn order(&self) -> Vec<BlockId> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.blocks.len()]);
        let mut stack = vec![(ENTRY, self[ENTRY].end.successors())];
        while let Some((block, successors)) = stack.last_mut() {
            match successors.split_off_last() {
                Some(&next) if std::mem::replace(&mut seen[next.index()], true) => {}
                Some(&next) => stack.push((next, self[next].end.successors())),
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        order
    }

    /// Says that uses of `old` mean `new`. [`Graph::resolve_all`] rewrites them.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.aliases[old.index()] = new;
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while self.aliases[value.index()] != value {
            value = self.aliases[value.index()];
        }
        value
    }

    /// Brings a node's arguments up to date, and gives them.
    pub fn resolve_arguments(&mut self, value: Value) -> Arguments {
        let arguments: Arguments = self[value].arguments.iter().map(|&argument| self.resolve(argument)).collect();
        self[value].arguments.copy_from_slice(&arguments);
        arguments
    }

    pub fn resolve_all(&mut self) {
        let resolved: Vec<Value> = (0..self.nodes.len() as u32).map(|index| self.resolve(Value(index))).collect();
        let resolve = |value: &mut Value| *value = resolved[value.index()];
        self.nodes.iter_mut().flat_map(|node| &mut node.arguments).for_each(resolve);
        self.blocks.iter_mut().flat_map(|block| block.end.operands_mut()).for_each(resolve);
        for state in &mut self.states {
            state.slots.iter_mut().for_each(|slot| resolve(&mut slot.1));
            state.objects.iter_mut().flat_map(|object| &mut object.fields).for_each(|field| resolve(&mut field.2));
        }
    }

    /// A state and its callers, innermost first.
    pub fn frames(&self, state: StateId) -> impl Iterator<Item = &State> {
        std::iter::successors(Some(&self[state]), |state| state.caller.map(|caller| &self[caller]))
    }

    /// All that an exit to `state` mentions.
    pub fn mentioned(&self, state: StateId) -> impl Iterator<Item = Value> {
        let fields = self[state].objects.iter().flat_map(|object| &object.fields).map(|field| field.2);
        self.frames(state).flat_map(|frame| &frame.slots).map(|slot| slot.1).chain(fields)
    }
}
