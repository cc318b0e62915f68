use std::collections::BTreeSet;

use classfile::ClassBuilder;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{VERSION, finish};
use crate::source::Memory;
use crate::{Binding, Loader, LoaderSpec, Route, Universe};

/// Loaders that hold copies of a few empty classes.
#[derive(Clone, Debug)]
pub struct LoaderTree {
    /// Each comes after its parent.
    pub nodes: Vec<Node>,
}

/// One loader of a [`LoaderTree`].
#[derive(Clone, Debug)]
pub struct Node {
    /// The parent's position; `None` for the boot loader.
    pub parent: Option<usize>,
    /// Its policy.
    pub route: Route,
    /// Which of [`LoaderTree::NAMES`] its own source holds.
    pub holds: BTreeSet<&'static str>,
}

/// Trees of 1 to `max_loaders` loaders.
pub fn loader_tree(max_loaders: usize) -> impl Strategy<Value = LoaderTree> {
    use Route::{ChildFirst, ChildOnly, ParentFirst, ParentOnly};
    let route = select(&[ParentFirst, ParentFirst, ParentFirst, ChildFirst, ChildFirst, ParentOnly, ChildOnly][..]);
    let holds = prop::collection::btree_set(select(&LoaderTree::NAMES[..]), 0..4);
    prop::collection::vec((any::<Index>(), route, holds), 1..=max_loaders).prop_map(|nodes| {
        let node = |(position, (parent, route, holds)): (usize, (Index, _, _))| Node {
            parent: parent.index(position + 1).checked_sub(1),
            route,
            holds,
        };
        LoaderTree { nodes: nodes.into_iter().enumerate().map(node).collect() }
    })
}

impl LoaderTree {
    /// The classes that a loader may hold.
    pub const NAMES: [&'static str; 5] = ["A", "B", "p/A", "p/C", "p/q/D"];

    /// Makes the loaders, in order. The boot loader needs a [`bare_library`](super::bare_library), or a real one.
    pub fn build<'u, B: Binding>(&self, universe: &'u Universe<B>) -> Vec<&'u Loader<B>> {
        let mut loaders = Vec::new();
        for (position, node) in self.nodes.iter().enumerate() {
            let add = |source: Memory, &name: &&str| source.with(name, finish(&ClassBuilder::new(name, VERSION)));
            let spec = LoaderSpec::new(format!("'{position}'")).source(node.holds.iter().fold(Memory::new(), add));
            let parent = node.parent.map_or(universe.boot(), |parent| loaders[parent]);
            loaders.push(universe.new_loader(spec.parent(parent).policy(node.route)));
        }
        loaders
    }

    /// The model: the loaders whose copies of `name` the loader at `position` can reach. The first defines it.
    pub fn holders(&self, position: usize, name: &str) -> Vec<usize> {
        let node = &self.nodes[position];
        let own = Vec::from_iter(node.holds.contains(name).then_some(position));
        let inherited = node.parent.map_or(Vec::new(), |parent| self.holders(parent, name));
        match node.route {
            Route::ParentFirst => [inherited, own].concat(),
            Route::ChildFirst => [own, inherited].concat(),
            Route::ParentOnly => inherited,
            Route::ChildOnly => own,
        }
    }
}
