//! Runs a program on a real heap, beside the model.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use proptest::prelude::*;

use super::{Form, Model, NodeId, Op, REGISTERS};
use crate::object::SLOT;
use crate::{
    Cause, Collection, Config, Event, Heap, Host, Mutator, OutOfMemory, Owner, Reason, Ref, Root, Shape, ShapeId,
    Space, Strength, Visitor, header,
};

type Verdict<T = ()> = Result<T, TestCaseError>;

const CLIENT_FLAGS: u8 = header::LOCKED | header::CONTENDED;
/// Records have their seed here, and their references from where arrays have them.
const SEED: usize = header::SIZE;
/// Byte arrays are checked at every so many bytes.
const STRIDE: usize = 61;

/// Runs `ops` on a new heap. Around each collection that they ask for, and at the end, it checks that:
///
/// - the heap [verifies](Mutator::verify), and its reachable graph, data, hashes and flags are the model's;
/// - a minor collection has aged and promoted objects as the policy says;
/// - a full collection has left only what is reachable;
/// - events' sizes add up.
pub fn check(config: Config, ops: &[Op]) -> Result<(), TestCaseError> {
    let mut driver = Driver::new(config)?;
    ops.iter().try_for_each(|&op| driver.step(op))?;
    driver.compare()?;
    driver.state.lock().events.iter().try_for_each(|event| check_event(driver.mutator.heap(), event))
}

/// Half of the registers are on the host's stack, and half are the heap's own roots.
#[derive(Default)]
struct State {
    stack: [Ref; REGISTERS / 2],
    events: Vec<Event>,
}

struct TestHost(Arc<Mutex<State>>);

// SAFETY: the driver keeps references across collections only in `stack` and in roots.
unsafe impl Host for TestHost {
    fn roots(&self, visitor: &mut dyn Visitor) {
        self.0.lock().stack.iter_mut().for_each(|slot| visitor.visit(slot));
    }

    fn collected(&self, event: &Event) {
        self.0.lock().events.push(event.clone());
    }
}

/// Every reference that it passes to the heap was read from a register or a field since the last allocation, and the
/// model says what kind of object it is. That is the reason for all its unsafe blocks.
struct Driver {
    mutator: Mutator,
    state: Arc<Mutex<State>>,
    roots: [Root; REGISTERS / 2],
    shapes: HashMap<Form, ShapeId>,
    model: Model,
    hashes: HashMap<NodeId, u32>,
}

impl Driver {
    fn new(config: Config) -> Verdict<Driver> {
        let state = Arc::<Mutex<State>>::default();
        let heap = Heap::new(config, Box::new(TestHost(Arc::clone(&state))))?;
        // SAFETY: null is allowed.
        let roots = std::array::from_fn(|_| unsafe { heap.new_root(Owner::IMMORTAL, Ref::NULL) });
        let (shapes, model, hashes) = Default::default();
        Ok(Driver { mutator: heap.attach(), state, roots, shapes, model, hashes })
    }

    fn get(&self, register: usize) -> Ref {
        match register.checked_sub(self.roots.len()) {
            // SAFETY: the roots are never freed.
            Some(index) => unsafe { self.roots[index].get() },
            None => self.state.lock().stack[register],
        }
    }

    fn set(&self, register: usize, object: Ref) {
        match register.checked_sub(self.roots.len()) {
            // SAFETY: see `Driver`.
            Some(index) => unsafe { self.mutator.heap().set_root(self.roots[index], object) },
            None => self.state.lock().stack[register] = object,
        }
    }

    fn alloc(&mut self, form: Form) -> Result<Ref, OutOfMemory> {
        let shape = *self.shapes.entry(form).or_insert_with(|| {
            let end = offset_of(form.references()) as u32;
            let offsets: Vec<_> = (offset_of(0) as u32..end).step_by(SLOT).collect();
            let shape = match form {
                Form::Record(_) => Shape::object(end, &offsets),
                Form::Weak => Shape::object(end, &[]).with_weak(Strength::Weak, offsets[0]),
                Form::Array(_) => Shape::reference_array(),
                Form::Bytes(_) => Shape::array(1),
            };
            self.mutator.heap().define_shape(shape, Owner::IMMORTAL).expect("forms have valid shapes")
        });
        match form {
            Form::Record(_) | Form::Weak => self.mutator.alloc(shape),
            Form::Array(length) | Form::Bytes(length) => self.mutator.alloc_array(shape, length as u32),
        }
    }

    /// The addresses of an object's data, with what belongs there.
    fn data(&self, object: Ref, form: Form, seed: u32) -> impl Iterator<Item = (*mut u8, u8)> {
        let offsets = match form {
            Form::Record(_) | Form::Weak => (SEED..SEED + 4).step_by(1),
            Form::Bytes(length) => (header::ELEMENTS_OFFSET..header::ELEMENTS_OFFSET + length).step_by(STRIDE),
            Form::Array(_) => (0..0).step_by(1),
        };
        let address = self.mutator.address(object);
        offsets.map(move |at| (address.wrapping_add(at), seed.to_le_bytes()[at % 4] ^ (at / STRIDE) as u8))
    }

    fn step(&mut self, op: Op) -> Verdict {
        let heap = self.mutator.heap().clone();
        // SAFETY: see `Driver`.
        unsafe {
            match op {
                Op::New { into, form, count } => return (0..count).try_for_each(|_| self.make(into, form)),
                Op::Store { object, index, value } => {
                    if let Some((_, index)) = self.model.slot(object, index) {
                        self.mutator.store_ref(self.get(object), offset_of(index), self.get(value));
                    }
                }
                Op::Load { object, index, into } => {
                    let slot = self.model.slot(object, index);
                    if let Some((_, index)) = slot.filter(|&(node, _)| self.model.nodes[node].form != Form::Weak) {
                        self.set(into, heap.load_ref(self.get(object), offset_of(index)));
                    }
                }
                Op::Duplicate(register) => {
                    let Some(node) = self.model.registers[register] else { return Ok(()) };
                    let Ok(copy) = self.alloc(self.model.nodes[node].form) else { return self.recover(register) };
                    heap.copy_body(self.get(register), copy);
                    self.set(register, copy);
                }
                Op::Clear(register) => self.set(register, Ref::NULL),
                Op::Stamp(register) => {
                    let Some(node) = self.model.registers[register] else { return Ok(()) };
                    let hash = self.mutator.identity_hash(self.get(register));
                    prop_assert_eq!(*self.hashes.entry(node).or_insert(hash), hash);
                    *heap.address(self.get(register)).add(header::FLAGS_OFFSET) |= CLIENT_FLAGS;
                }
                Op::Minor => return self.minor(),
                Op::Full => return self.full(),
            }
        }
        self.model.apply(op);
        Ok(())
    }

    fn make(&mut self, into: usize, form: Form) -> Verdict {
        let Ok(object) = self.alloc(form) else { return self.recover(into) };
        // SAFETY: see `Driver`.
        unsafe {
            for (address, byte) in self.data(object, form, self.model.nodes.len() as u32) {
                prop_assert_eq!(address.replace(byte), 0, "a new object is not zeroed");
            }
            if form.references() > 0 {
                self.mutator.store_ref(object, offset_of(0), self.get(into));
            }
        }
        self.set(into, object);
        self.model.apply(Op::New { into, form, count: 1 });
        Ok(())
    }

    /// Running out of memory loses nothing. The program drops a register, and goes on.
    fn recover(&mut self, register: usize) -> Verdict {
        self.compare()?;
        self.step(Op::Clear(register))
    }

    fn minor(&mut self) -> Verdict {
        let heap = self.mutator.heap().clone();
        // SAFETY: see `Driver`.
        let place = |object| (heap.space_of(object), unsafe { heap.age_of(object) });
        let before: HashMap<_, _> = self.compare()?.into_iter().map(|(node, object)| (node, place(object))).collect();
        let last = self.state.lock().events.last().map(|event| event.tenuring_threshold);
        let threshold = last.unwrap_or(heap.config().max_tenuring_threshold as u8);
        self.mutator.collect_minor(Cause::Explicit);
        let after = self.compare()?;
        let event = self.state.lock().events.last().cloned().expect("a collection makes an event");
        for (node, object) in after.into_iter().filter(|_| event.kind == Collection::Minor) {
            let (space, age) = before[&node];
            let overflowed = heap.space_of(object) == Space::Old && event.promoted[Reason::SurvivorOverflow] > 0;
            let is_old = space == Space::Old || age >= threshold || overflowed;
            prop_assert_eq!(place(object), if is_old { (Space::Old, age) } else { (Space::Survivor, 15.min(age + 1)) });
        }
        Ok(())
    }

    fn full(&mut self) -> Verdict {
        self.mutator.collect(Cause::Explicit);
        self.model.apply(Op::Full);
        let objects = self.compare()?;
        // SAFETY: see `Driver`.
        let live: usize = objects.values().map(|&object| unsafe { self.mutator.heap().size_of(object) }).sum();
        let mut count = 0;
        // SAFETY: the world is stopped.
        self.mutator.stop_the_world(|| unsafe { self.mutator.heap().walk(|_| count += 1) });
        prop_assert_eq!(count, objects.len());
        prop_assert!(self.mutator.heap().usage().total().used <= live);
        Ok(())
    }

    /// Walks both graphs in step. Returns where each of the model's objects is.
    fn compare(&self) -> Verdict<HashMap<NodeId, Ref>> {
        self.mutator.verify()?;
        let (heap, reachable) = (self.mutator.heap(), self.model.reachable());
        let (mut objects, mut nodes) = (HashMap::new(), HashMap::new());
        let mut pending: Vec<_> = (0..REGISTERS).map(|index| (self.model.registers[index], self.get(index))).collect();
        while let Some((id, object)) = pending.pop() {
            prop_assert_eq!(id.is_none(), object.is_null(), "node {:?} is {:?}", id, object);
            let Some(id) = id else { continue };
            prop_assert_eq!(*nodes.entry(object).or_insert(id), id, "two objects have become one");
            if let Some(known) = objects.insert(id, object) {
                prop_assert_eq!(known, object, "one object has become two");
                continue;
            }
            let node = &self.model.nodes[id];
            // SAFETY: the heap has verified, so this is an object; its shape is checked before its body is read.
            unsafe {
                prop_assert_eq!(heap.shape_of(object), self.shapes[&node.form]);
                prop_assert!(self.data(object, node.form, node.seed).all(|(address, byte)| *address == byte));
                let flags = *heap.address(object).add(header::FLAGS_OFFSET) & CLIENT_FLAGS;
                let hash = heap.address(object).add(header::HASH_OFFSET).cast::<u32>().read();
                prop_assert_eq!((flags, hash), self.hashes.get(&id).map_or((0, 0), |&hash| (CLIENT_FLAGS, hash)));
                for (index, &child) in node.references.iter().enumerate() {
                    let value = heap.load_ref(object, offset_of(index));
                    // Any collection may clear a weak reference to what is not strongly reachable.
                    let may_be_cleared = node.form == Form::Weak && child.is_some_and(|child| !reachable[child]);
                    if !(value.is_null() && (child.is_none() || may_be_cleared)) {
                        pending.push((child, value));
                    }
                }
            }
        }
        Ok(objects)
    }
}

fn offset_of(index: usize) -> usize {
    header::ELEMENTS_OFFSET + index * SLOT
}

fn check_event(heap: &Heap, event: &Event) -> Verdict {
    for space in [event.after.eden, event.after.survivor, event.after.old] {
        prop_assert!(space.used <= space.committed && space.committed <= space.max, "{:?}", event);
    }
    if event.kind == Collection::Minor && !event.promotion_failed {
        prop_assert_eq!(event.after.eden.used, 0);
        prop_assert!(event.ages.iter().sum::<usize>() <= event.after.survivor.used);
    }
    for reason in Reason::ALL {
        let by_shape: usize = event.promoted_by_shape.iter().map(|shape| shape.bytes[reason]).sum();
        prop_assert_eq!(by_shape, if heap.config().promotions_by_shape { event.promoted[reason] } else { 0 });
    }
    Ok(())
}
