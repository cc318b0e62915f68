//! What operations mean, on objects that never move and are never freed.

use super::{Form, Op, REGISTERS};

/// An object's index in [`Model::nodes`].
pub type NodeId = usize;

/// An object of the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// Its kind.
    pub form: Form,
    /// What its data is made from. Copies have the same seed as their originals.
    pub seed: u32,
    /// What it refers to.
    pub references: Vec<Option<NodeId>>,
}

/// The graph that a program has built.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Model {
    /// The roots.
    pub registers: [Option<NodeId>; REGISTERS],
    /// Every object ever made.
    pub nodes: Vec<Node>,
}

impl Model {
    /// Takes one step. Only a full collection is certain to clear weak references, so only it does so here.
    pub fn apply(&mut self, op: Op) {
        match op {
            Op::New { into, form, count } => {
                for _ in 0..count {
                    let mut references = vec![None; form.references()];
                    if let Some(first) = references.first_mut() {
                        *first = self.registers[into];
                    }
                    self.add(into, Node { form, seed: self.nodes.len() as u32, references });
                }
            }
            Op::Store { object, index, value } => {
                if let Some((node, index)) = self.slot(object, index) {
                    self.nodes[node].references[index] = self.registers[value];
                }
            }
            Op::Load { object, index, into } => {
                if let Some((node, index)) = self.slot(object, index).filter(|it| self.nodes[it.0].form != Form::Weak) {
                    self.registers[into] = self.nodes[node].references[index];
                }
            }
            Op::Duplicate(register) => {
                if let Some(node) = self.registers[register] {
                    self.add(register, self.nodes[node].clone());
                }
            }
            Op::Clear(register) => self.registers[register] = None,
            Op::Stamp(_) | Op::Minor => {}
            Op::Full => {
                let reachable = self.reachable();
                for node in self.nodes.iter_mut().filter(|node| node.form == Form::Weak) {
                    node.references[0].take_if(|referent| !reachable[*referent]);
                }
            }
        }
    }

    /// The object and the index that a load or a store names, if there is one.
    pub fn slot(&self, register: usize, index: usize) -> Option<(NodeId, usize)> {
        let node = self.registers[register]?;
        Some((node, index.checked_rem(self.nodes[node].references.len())?))
    }

    /// For each object, whether strong references lead to it from a register.
    pub fn reachable(&self) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        let mut pending: Vec<_> = self.registers.iter().flatten().copied().collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut reached[id], true) && self.nodes[id].form != Form::Weak {
                pending.extend(self.nodes[id].references.iter().flatten());
            }
        }
        reached
    }

    fn add(&mut self, register: usize, node: Node) {
        self.registers[register] = Some(self.nodes.len());
        self.nodes.push(node);
    }
}
