//! What a piece of machine code relies on, besides its own instructions.

use std::ptr::NonNull;

use foldhash::HashSet;
use heap::{Heap, Owner, Root};
use interp::Class;
use interp::compiler::ShapeCache;

use crate::graph::{Graph, Op};
use crate::hierarchy::Assumption;

/// That the field of `holder` at `offset` refers to `value`.
#[derive(Clone, Copy)]
pub struct Settled {
    pub holder: Root,
    pub offset: u32,
    pub value: Root,
}

impl Settled {
    /// # Safety
    /// The roots are valid, and the caller holds up collections.
    pub unsafe fn holds(&self, heap: &Heap) -> bool {
        // SAFETY: the field has been read before.
        unsafe { heap.load_ref(self.holder.get(), self.offset as usize) == self.value.get() }
    }
}

#[derive(Default)]
pub struct Needs {
    pub assumptions: Vec<Assumption>,
    pub settled: Vec<Settled>,
    /// A class of each mortal owner that it mentions.
    pub mortals: Vec<NonNull<Class>>,
    /// The roots that have been made for it.
    pub roots: Vec<(Root, Owner)>,
    #[allow(clippy::vec_box)]
    pub caches: Vec<Box<ShapeCache>>,
}

impl Needs {
    pub fn owners(&self) -> impl Iterator<Item = Owner> {
        // SAFETY: the owners are pinned during a compilation, and code is freed before any class that it mentions.
        self.mortals.iter().map(|class| unsafe { class.as_ref() }.owner())
    }

    /// Takes out the roots that the code for `graph` has no use for.
    pub fn take_unused_roots(&mut self, graph: &Graph) -> Vec<(Root, Owner)> {
        if self.roots.is_empty() {
            return Vec::new();
        }
        let operands = graph.blocks.iter().flat_map(|block| {
            let nodes = block.phis.iter().chain(&block.nodes);
            nodes.flat_map(|&node| &graph[node].arguments).chain(block.end.operands()).copied()
        });
        let slots = graph.states.iter().flat_map(|state| {
            let fields = state.objects.iter().flat_map(|object| &object.fields).map(|field| field.2);
            state.slots.iter().map(|slot| slot.1).chain(fields)
        });
        let settled = self.settled.iter().flat_map(|settled| [settled.holder, settled.value]).map(Op::Object);
        let ops = operands.chain(slots).map(|value| graph[value].op).chain(settled);
        let used: HashSet<Op> = ops.filter(|op| op.is_constant()).collect();
        self.roots.extract_if(.., |&mut (root, _)| !used.contains(&Op::Object(root))).collect()
    }
}
