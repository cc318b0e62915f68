//! What the report learns by looking through the heap and the loaders.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use runtime::heap::{Promoted, Reason, ShapeId, Space, policy};
use runtime::{Class, Loader};

use super::record::{Amount, LoaderRow, OTHERS, Tally, shorten};
use crate::jdk;
use crate::names::type_name;
use crate::peek::{Still, Stopped};

/// More childless siblings of one kind than this share a row.
const CROWD: usize = 12;
/// How many rows a loader's children get, and how many there are in all.
const CHILD_LIMIT: usize = 30;
const ROW_LIMIT: usize = 60;

pub fn shape_name(heap: Still<'_>, shape: ShapeId) -> String {
    heap.class_of_shape(shape).map_or("an unloaded class".into(), type_name)
}

pub fn count_objects(world: Stopped<'_>) -> Tally<Amount> {
    let mut shapes = foldhash::HashMap::<ShapeId, Amount>::default();
    world.walk(|object| shapes.entry(object.shape()).or_default().add(&Amount { count: 1, bytes: object.size() }));
    let mut classes = Tally::<Amount>::default();
    shapes.iter().for_each(|(&shape, amount)| classes.entry(&shape_name(*world, shape)).add(amount));
    classes
}

/// Books the old objects past the first `booked` bytes. They started old after the last collection, so no event has
/// told of them.
pub fn book_newest(world: Stopped<'_>, booked: usize, promoted: &mut Tally<Promoted>) {
    let heap = world.vm().heap();
    let unbooked = heap.usage().old.used.saturating_sub(booked);
    if unbooked == 0 {
        return;
    }
    let mut top = 0;
    world.walk(|object| {
        if object.space() == Space::Old {
            top = object.reference().offset() + object.size();
        }
    });
    world.walk(|object| {
        if object.space() == Space::Old && object.reference().offset() + unbooked >= top {
            let reason = policy::starts_old(heap.config(), object.size(), 0).unwrap_or(Reason::NoRoomInEden);
            promoted.entry(&type_name(object.class()))[reason] += object.size();
        }
    });
}

pub fn is_counted(class: &Class) -> bool {
    !class.is_array()
}

/// A loader's name, less the hash that tells it from others of its kind.
pub fn loader_kind(name: &str) -> &str {
    name.rsplit_once(" @").map_or(name, |(kind, _)| kind)
}

fn amount(heap: Still<'_>, loader: &Loader) -> Amount {
    let metaspaces = heap.universe().list_metaspaces(loader);
    let count = metaspaces.iter().flat_map(|metaspace| metaspace.classes()).filter(|class| is_counted(class)).count();
    Amount { count, bytes: metaspaces.iter().map(|metaspace| metaspace.bytes()).sum() }
}

pub fn loader_tree(heap: Still<'_>) -> Vec<LoaderRow> {
    let loaders = heap.universe().loaders();
    let objects = loaders.iter().map(|loader| heap.loader(loader));
    let positions: HashMap<_, _> = objects.zip(0..).filter_map(|(it, at)| Some((it?.reference(), at))).collect();
    let node = |loader: &&Loader| {
        // The VM knows only the loaders that have been asked for a class. Reflection can make the chain a loop.
        let ancestors = std::iter::successors(heap.loader(loader), |&object| jdk::parent(object)).skip(1).take(100);
        let parent = ancestors.filter_map(|object| positions.get(&object.reference())).next();
        Node { parent: parent.copied().unwrap_or(0), name: loader.display_name(), classes: amount(heap, loader) }
    };
    flatten(loaders.iter().map(node).collect())
}

struct Node {
    /// The first node is the root.
    parent: usize,
    name: String,
    classes: Amount,
}

/// Adds each crowd to its first member, and tells which nodes are now accounted for.
fn merge_crowds(nodes: &mut [Node]) -> Vec<bool> {
    let parents: HashSet<_> = nodes.iter().map(|node| node.parent).collect();
    let mut kinds = HashMap::<_, Vec<_>>::new();
    for (at, node) in nodes.iter().enumerate().skip(1).filter(|(at, _)| !parents.contains(at)) {
        kinds.entry((node.parent, loader_kind(&node.name).to_owned())).or_default().push(at);
    }
    let mut is_merged = vec![false; nodes.len()];
    for ((_, kind), crowd) in kinds.into_iter().filter(|(_, crowd)| crowd.len() > CROWD) {
        nodes[crowd[0]].name = format!("{kind} × {}", crowd.len());
        for &other in &crowd[1..] {
            let classes = nodes[other].classes;
            nodes[crowd[0]].classes.add(&classes);
            is_merged[other] = true;
        }
    }
    is_merged
}

/// Lists a tree from the root down, larger children first. Whatever is left out is summed in a last row.
fn flatten(mut nodes: Vec<Node>) -> Vec<LoaderRow> {
    let mut is_listed = merge_crowds(&mut nodes);
    let mut children = vec![Vec::new(); nodes.len()];
    (1..nodes.len()).filter(|&at| !is_listed[at]).for_each(|at| children[nodes[at].parent].push(at));
    let (mut rows, mut work) = (Vec::new(), vec![(0, 0)]);
    while let Some((at, depth)) = work.pop().filter(|_| rows.len() < ROW_LIMIT) {
        rows.push(LoaderRow { depth, name: shorten(&nodes[at].name), classes: nodes[at].classes });
        is_listed[at] = true;
        let mut own = std::mem::take(&mut children[at]);
        own.sort_by_key(|&child| (children[child].is_empty(), Reverse(nodes[child].classes.bytes)));
        work.extend(own.into_iter().take(CHILD_LIMIT).rev().map(|child| (child, depth + 1)));
    }
    if is_listed.contains(&false) {
        let mut classes = Amount::default();
        (0..nodes.len()).filter(|&at| !is_listed[at]).for_each(|at| classes.add(&nodes[at].classes));
        rows.push(LoaderRow { depth: 0, name: OTHERS.into(), classes });
    }
    rows
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        /// Parents are arbitrary, so there are loops too.
        #[test]
        fn the_tree_is_short_and_adds_up(nodes in prop::collection::vec((0..8_usize, 0..1000_usize), 8..200)) {
            let name = |bytes: usize| format!("Kind{} @{bytes}", bytes.saturating_sub(600));
            let node = |&(parent, bytes)| Node { parent, name: name(bytes), classes: Amount { count: 1, bytes } };
            let rows = flatten(nodes.iter().map(node).collect());
            prop_assert!(rows.len() <= ROW_LIMIT + 1);
            prop_assert!(rows.windows(2).all(|pair| pair[1].depth <= pair[0].depth + 1));
            prop_assert_eq!(rows.iter().map(|row| row.classes.count).sum::<usize>(), nodes.len());
            prop_assert_eq!(rows.iter().map(|row| row.classes.bytes).sum::<usize>(), nodes.iter().map(|it| it.1).sum::<usize>());
        }
    }
}
