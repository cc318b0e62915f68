//! Weak fields and weak roots, in order of strength. Both collectors share this.

use std::mem::take;

use crate::heap::Shared;
use crate::roots::{Role, Slot};
use crate::{Ref, Strength, header};

/// A collector whose strong roots have been given to it.
pub(super) trait Tracer {
    /// Follows strong references to the end, and returns the objects with weak fields that it has met meanwhile.
    fn finish(&mut self) -> Vec<Ref>;

    /// Where `object` is, if it has been reached.
    fn survivor(&self, object: Ref) -> Option<Ref>;

    /// Reaches `object`, and says where it is.
    fn keep(&mut self, object: Ref) -> Ref;
}

#[derive(Default)]
pub(super) struct Outcome {
    /// The holders to tell the host about.
    pub reported: Vec<Ref>,
    /// Whether clearing soft fields could have freed more.
    pub kept_soft: bool,
}

/// A weak field that is not null.
#[derive(Clone, Copy)]
struct Field {
    holder: Ref,
    slot: usize,
}

struct Processor<'a, T> {
    heap: &'a Shared,
    tracer: &'a mut T,
    clear_soft: bool,
    /// By strength, the fields whose referents have not been reached so far.
    waiting: [Vec<Field>; 4],
    outcome: Outcome,
}

/// Ends a trace. `weak_roots` are all those whose objects may die.
pub(super) fn process(heap: &Shared, tracer: &mut impl Tracer, weak_roots: &[&Slot], clear_soft: bool) -> Outcome {
    let mut processor =
        Processor { heap, tracer, clear_soft, waiting: Default::default(), outcome: Outcome::default() };
    processor.trace_softly();
    processor.settle_roots(weak_roots, |role| role != Role::Phantom);
    loop {
        processor.settle(Strength::Soft);
        processor.settle(Strength::Weak);
        if !processor.revive_finals() {
            break;
        }
        processor.trace_softly();
    }
    processor.settle(Strength::Phantom);
    processor.settle_roots(weak_roots, |role| role == Role::Phantom);
    processor.outcome
}

impl<T: Tracer> Processor<'_, T> {
    /// Traces through strong references, and through the soft ones that the host wants kept.
    fn trace_softly(&mut self) {
        let mut holders = self.tracer.finish();
        while !holders.is_empty() {
            for holder in holders {
                // SAFETY: the tracer met the holder, so it is an object.
                let shape = self.heap.shapes.view().of(unsafe { self.heap.spaces.memory.header(holder) });
                let (strength, offset) = shape.weak().expect("a holder has a weak field");
                let field = Field { holder, slot: holder.offset() + offset };
                match self.unreached(field) {
                    None => {}
                    Some(referent)
                        if strength == Strength::Soft && !self.clear_soft && self.heap.host.keep_soft(holder) =>
                    {
                        self.outcome.kept_soft = true;
                        self.keep(field, referent);
                    }
                    Some(_) => self.waiting[strength as usize].push(field),
                }
            }
            holders = self.tracer.finish();
        }
    }

    fn settle(&mut self, strength: Strength) {
        for field in take(&mut self.waiting[strength as usize]) {
            if self.unreached(field).is_some() {
                self.store(field, Ref::NULL);
                self.outcome.reported.push(field.holder);
            }
        }
    }

    /// Reports the final fields with unreached referents, and reaches those. Says whether there were any.
    fn revive_finals(&mut self) -> bool {
        let memory = self.heap.spaces.memory;
        // All are judged before any is revived, so objects that refer to each other are reported together.
        let waiting = take(&mut self.waiting[Strength::Final as usize]);
        let doomed: Vec<_> = waiting.into_iter().filter_map(|field| Some((field, self.unreached(field)?))).collect();
        for &(field, referent) in &doomed {
            // SAFETY: the holder is an object, and no other thread is tracing.
            let old = unsafe { memory.header(field.holder) };
            // Racing markers may have met a holder twice.
            if !old.has(header::REPORTED) {
                // SAFETY: as above.
                unsafe { memory.set_header(field.holder, old.with(header::REPORTED)) };
                self.keep(field, referent);
                self.outcome.reported.push(field.holder);
            }
        }
        !doomed.is_empty()
    }

    fn settle_roots(&self, roots: &[&Slot], wanted: impl Fn(Role) -> bool) {
        for slot in roots.iter().filter(|slot| wanted(slot.role())) {
            slot.set(self.tracer.survivor(slot.get()).unwrap_or(Ref::NULL));
        }
    }

    /// The field's referent, if it has not been reached. If it has, the field is brought up to date.
    fn unreached(&self, field: Field) -> Option<Ref> {
        // SAFETY: the slot is a field of a live object.
        let referent = Some(unsafe { self.heap.spaces.memory.load(field.slot) }).filter(|object| !object.is_null())?;
        let Some(moved) = self.tracer.survivor(referent) else { return Some(referent) };
        self.store(field, moved);
        None
    }

    fn keep(&mut self, field: Field, referent: Ref) {
        let moved = self.tracer.keep(referent);
        self.store(field, moved);
    }

    fn store(&self, field: Field, value: Ref) {
        // SAFETY: the slot is a field of a live object.
        unsafe { self.heap.store(field.slot, value) };
    }
}
