//! The full collection: mark, plan, fix the roots, slide.

use std::mem::take;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::compact::Plan;
use super::crew::Crew;
use super::live::{Live, LiveMap};
use super::mark::Marker;
use super::weak::{self, Tracer};
use super::work::{Worker, drain};
use super::{Effort, Ledger, Request, RootVisitor, verify};
use crate::heap::Shared;
use crate::roots::{Role, Roots, Slot};
use crate::{Owner, Reason, Ref};

pub(super) struct Outcome {
    /// Where each space's objects end now.
    pub tops: [usize; 4],
    pub weak: weak::Outcome,
    /// In order.
    pub dead_owners: Vec<Owner>,
}

/// Compacts what is reachable. The caller then resets the spaces.
///
/// # Safety
/// The world is stopped, and nothing is pinned.
pub(super) unsafe fn collect(
    heap: &Shared,
    crew: &mut Crew,
    map: &mut LiveMap,
    ledger: &mut Ledger,
    request: Request,
) -> Outcome {
    let mut roots = heap.roots.lock();
    let used = heap.spaces.old.used() + heap.spaces.young_used();
    let live = map.open(used);
    // SAFETY: passed on to the caller.
    let (mut weak, dead_owners) = unsafe { mark(heap, crew, live, &roots, request) };

    // SAFETY: the world is stopped, and marking is complete.
    let plan = unsafe { Plan::new(heap, live) };
    plan.for_each_promoted_run(|run| {
        ledger.total[Reason::FullCollection] += run.len();
        // SAFETY: a run consists of whole objects.
        unsafe { ledger.itemise(heap, run, |_| Reason::FullCollection) };
    });

    for slot in roots.all() {
        let is_dead = dead_owners.binary_search(&slot.owner()).is_ok();
        slot.set(if is_dead { Ref::NULL } else { plan.destination(slot.get()) });
    }
    roots.retain_young(|object| heap.spaces.is_young(object));
    heap.host.roots(&mut RootVisitor { object: |object| plan.destination(object), owners: None });
    for holder in &mut weak.reported {
        *holder = plan.destination(*holder);
    }

    plan.execute(crew);
    let (tops, chunks) = (plan.tops, plan.chunks());
    map.clear(used, chunks.into_iter());
    Outcome { tops, weak, dead_owners }
}

/// Marks from the roots, and settles weak references. Returns the dead owners too.
unsafe fn mark(
    heap: &Shared,
    crew: &mut Crew,
    live: Live<'_>,
    roots: &Roots,
    request: Request,
) -> (weak::Outcome, Vec<Owner>) {
    let live_owners: Vec<_> = (0..roots.owner_limit()).map(|_| AtomicBool::new(false)).collect();
    // SAFETY: the world is stopped, and roots hold null or objects.
    let marker = unsafe { Marker::new(heap.spaces.memory, heap.shapes.view(), live, &live_owners) };
    let mut marking = Marking { marker, crew, live, roots, owned: Vec::new(), anchors: Vec::new() };

    let clear_soft = request.effort == Effort::Utmost;
    let (mut weak_roots, mut has_soft_roots) = (Vec::new(), false);
    for slot in roots.all() {
        match slot.role() {
            Role::Soft if !clear_soft => {
                has_soft_roots = true;
                marking.marker.reach(slot.get());
            }
            Role::Soft | Role::Weak | Role::Phantom => weak_roots.push(slot),
            _ => marking.add_strong(slot),
        }
    }
    marking.owned.sort_unstable();

    let mut named = heap.handshake.list_allocating_owners();
    named.push(Owner::IMMORTAL);
    let keep = |object| {
        if heap.config.stress_interval != 0 {
            verify::root(heap, object);
        }
        marking.keep(object)
    };
    heap.host.roots(&mut RootVisitor { object: keep, owners: Some(&mut named) });
    for owner in named.into_iter().filter(|&owner| roots.exists(owner)) {
        marking.marker.reach_owner(owner);
    }

    let mut weak = weak::process(heap, &mut marking, &weak_roots, clear_soft);
    weak.kept_soft |= has_soft_roots;
    (weak, roots.owners().filter(|owner| !live_owners[owner.index()].load(Relaxed)).collect())
}

struct Marking<'a> {
    marker: Marker<'a>,
    crew: &'a mut Crew,
    live: Live<'a>,
    roots: &'a Roots,
    /// The roots of mortal owners, sorted.
    owned: Vec<(Owner, Ref)>,
    /// The anchors that are not marked so far.
    anchors: Vec<(Owner, Ref)>,
}

impl Marking<'_> {
    fn add_strong(&mut self, slot: &Slot) {
        let (owner, object) = (slot.owner(), slot.get());
        if owner == Owner::IMMORTAL {
            return self.marker.reach(object);
        }
        self.owned.push((owner, object));
        if slot.role() == Role::Anchor {
            self.anchors.push((owner, object));
        }
    }
}

impl Tracer for Marking<'_> {
    fn finish(&mut self) -> Vec<Ref> {
        let Marking { marker, crew, live, roots, owned, anchors } = self;
        while !marker.tasks().is_empty() || !marker.owners.is_empty() {
            while let Some(owner) = marker.owners.pop() {
                let first = owned.partition_point(|&(other, _)| other < owner);
                owned[first..].iter().take_while(|&&(other, _)| other == owner).for_each(|&(_, it)| marker.reach(it));
                roots.links(owner).for_each(|other| marker.reach_owner(other));
            }
            drain(marker, crew);
            if marker.owners.is_empty() {
                for (owner, _) in anchors.extract_if(.., |&mut (_, object)| live.is_marked(object)) {
                    marker.reach_owner(owner);
                }
            }
        }
        take(&mut marker.holders)
    }

    fn survivor(&self, object: Ref) -> Option<Ref> {
        self.live.is_marked(object).then_some(object)
    }

    fn keep(&mut self, object: Ref) -> Ref {
        self.marker.reach(object);
        object
    }
}
