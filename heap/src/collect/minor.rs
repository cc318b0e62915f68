//! The minor collection: empties Eden and one survivor space, in time that depends only on what survives.

use std::mem::take;

use super::copy::Copier;
use super::crew::Crew;
use super::weak::{self, Tracer};
use super::work::{Task, drain};
use super::{RootVisitor, verify};
use crate::Ref;
use crate::heap::Shared;
use crate::policy::AgeTable;
use crate::roots::Role;

pub(super) struct Outcome {
    /// The bytes now in the survivor space, by age.
    pub ages: AgeTable,
    /// The bytes promoted, by age.
    pub promoted: AgeTable,
    /// Whether some objects found no room. They have stayed where they were, and nothing has been emptied.
    pub failed: bool,
    pub reported: Vec<Ref>,
}

struct Scavenge<'a> {
    heap: &'a Shared,
    copier: Copier<'a>,
    crew: &'a mut Crew,
}

/// Copies what is reachable. The caller then empties the spaces.
///
/// # Safety
/// The world is stopped, nothing is pinned, and the other survivor space is empty.
pub(super) unsafe fn collect(heap: &Shared, crew: &mut Crew, threshold: u8) -> Outcome {
    debug_assert_eq!(heap.spaces.to().used(), 0, "the to-space is not empty");
    let mut roots = heap.roots.lock();
    // SAFETY: passed on to the caller.
    let mut scavenge = Scavenge { heap, copier: unsafe { Copier::new(heap, threshold) }, crew };
    scavenge.copier.tasks.extend(heap.cards.take_decks().into_iter().rev().map(Task::deck));

    let mut weak_roots = Vec::new();
    for slot in roots.young() {
        match slot.role() {
            Role::Weak | Role::Phantom => weak_roots.push(slot),
            _ => slot.set(scavenge.keep_root(slot.get())),
        }
    }
    heap.host.roots(&mut RootVisitor { object: |object| scavenge.keep_root(object), owners: None });
    let reported = weak::process(heap, &mut scavenge, &weak_roots, false).reported;
    roots.retain_young(|object| heap.spaces.is_young(object));

    let mut copier = scavenge.copier;
    for &(object, header) in &copier.stranded {
        let memory = heap.spaces.memory;
        // SAFETY: the object is still there, and the trace is over.
        unsafe { memory.set_header(object, memory.header(object).restored(header)) };
    }
    let [kept, promoted] = copier.retire();
    let mut ages = AgeTable::default();
    for (age, bytes) in kept.into_iter().enumerate() {
        ages[(age + 1).min(kept.len() - 1)] += bytes;
    }
    Outcome { ages, promoted, failed: !copier.stranded.is_empty(), reported }
}

impl Scavenge<'_> {
    fn keep_root(&mut self, object: Ref) -> Ref {
        if self.heap.config.stress_interval != 0 {
            verify::root(self.heap, object);
        }
        self.keep(object)
    }
}

impl Tracer for Scavenge<'_> {
    fn finish(&mut self) -> Vec<Ref> {
        drain(&mut self.copier, self.crew);
        take(&mut self.copier.holders)
    }

    fn survivor(&self, object: Ref) -> Option<Ref> {
        if !self.copier.condemned.contains(object) {
            return Some(object);
        }
        // SAFETY: it came from a root or a field, so it is an object.
        unsafe { self.heap.spaces.memory.header(object) }.forwardee()
    }

    fn keep(&mut self, object: Ref) -> Ref {
        if !self.copier.condemned.contains(object) {
            return object;
        }
        // SAFETY: it came from a root or a field, so it is an object.
        unsafe { self.copier.evacuate(object) }
    }
}
