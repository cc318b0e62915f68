//! Fields and array elements, and what they are known to hold.

use constpool::Kind;
use interp::compiler::BinaryOp;

use super::facts::Type;
use super::{Builder, Result};
use crate::Constancy;
use crate::graph::{Access, Arguments, EQUAL, Op, Place, Pure, Value};

/// Remembering more than this would cost more registers than it saves loads.
const MAX_CONTENTS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Content {
    place: Place,
    object: Value,
    index: Option<Value>,
    value: Value,
    /// Whether only the object's constructor could change it.
    is_final: bool,
}

/// What one path knows of the heap.
#[derive(Clone, Default)]
pub struct Memory {
    contents: Vec<Content>,
    /// Objects that no collection can have promoted.
    young: Arguments,
}

impl Memory {
    pub fn intersect(&mut self, other: &Memory) {
        self.contents.retain(|content| other.contents.contains(content));
        self.young.retain(|object| other.young.contains(object));
    }

    pub fn allocated(&mut self, object: Value) {
        self.young.push(object);
    }

    pub fn clobber(&mut self) {
        self.contents.retain(|content| content.is_final);
    }

    /// Forgets all that a call with these arguments could change.
    pub fn after_safepoint(&mut self, arguments: &[Value]) {
        self.contents.retain(|content| content.is_final && !arguments.contains(&content.object));
        self.young.clear();
    }

    /// `Unsafe` can change even a final field.
    pub fn after_write_to(&mut self, object: Value) {
        self.contents.retain(|content| content.object != object);
    }

    pub fn remember_final(&mut self, place: Place, object: Value, value: Value) {
        self.remember(Content { place, object, index: None, value, is_final: true });
    }

    fn remember(&mut self, content: Content) {
        if self.contents.len() == MAX_CONTENTS {
            self.contents.remove(self.contents.iter().position(|old| !old.is_final).unwrap_or(0));
        }
        self.contents.push(content);
    }
}

impl<'v> Builder<'v> {
    /// `address` is the object, and for an element its index.
    fn load(&mut self, place: Place, address: &[Value]) -> Value {
        let (object, index) = (address[0], address.get(1).copied());
        let contents = &self.path.memory.contents;
        let known = contents.iter().find(|known| (known.place, known.object, known.index) == (place, object, index));
        known.map(|known| known.value).unwrap_or_else(|| {
            let value = self.emit(Op::Load { place, volatile: false }, place.kind().computational(), address);
            self.path.memory.remember(Content { place, object, index, value, is_final: false });
            value
        })
    }

    pub(super) fn load_field(&mut self, object: Value, place: Place, volatile: bool) -> Value {
        let Place::Field { offset, kind, is_static } = place else { unreachable!("it is a field") };
        if volatile {
            return self.emit(Op::Load { place, volatile }, kind.computational(), &[object]);
        }
        match self.known_field(object, offset, kind, is_static) {
            Some((present, Constancy::Settled)) if self.assume_settled(object, offset, present) => present,
            // A loop must still see it change.
            Some((_, Constancy::Settled)) => self.load_field(object, place, true),
            Some((value, _)) => value,
            None => self.load(place, &[object]),
        }
    }

    pub(super) fn store(&mut self, place: Place, volatile: bool, address: &[Value], value: Value) {
        let (object, index, value) = (address[0], address.get(1).copied(), self.narrow(value, place.kind()));
        let is_reference = place.kind() == Kind::Reference && self.graph.bits(value).is_none();
        let barrier = is_reference && !self.path.memory.young.contains(&object);
        let arguments: Arguments = address.iter().copied().chain([value]).collect();
        self.emit(Op::Store { place, volatile, barrier }, Kind::Void, &arguments);

        let graph = &self.graph;
        // An allocation is none of the objects that were there before it.
        let is_other = |a: Value, b: Value| graph[a].op.is_allocation() && b < a;
        let differs = |a: Value, b: Value| a != b && graph[a].op.is_constant() && graph[b].op.is_constant();
        self.path.memory.contents.retain(|old| {
            old.place != place
                || is_other(old.object, object)
                || is_other(object, old.object)
                || differs(old.object, object)
                || old.index.zip(index).is_some_and(|(a, b)| differs(a, b))
        });
        let is_new = graph[object].op.is_allocation();
        // If the interpreter starts again from before the allocation, nothing will ever see this object.
        if !(is_new && self.path.checkpoint.is_some_and(|checkpoint| object >= checkpoint.next_value)) {
            self.had_effect();
        }
        if !volatile {
            let is_final = match (place, self.type_of(object).exact_class()) {
                (Place::Field { offset, .. }, Some(class)) if is_new => {
                    self.jit.host.constancy(class, offset, false) == Constancy::Final
                }
                _ => false,
            };
            self.path.memory.remember(Content { place, object, index, value, is_final });
        }
    }

    pub(super) fn length(&mut self, array: Value) -> Value {
        self.known_length(array).unwrap_or_else(|| self.pure(Pure::Length, Kind::Int, &[array]))
    }

    /// Null has no elements, so one test does for both faults.
    fn require_element(&mut self, array: Value, index: Value) {
        let length = self.length(array);
        self.require_in_range(index, length);
        if !self.type_of(array).is_object && self.graph.bits(array).is_none() {
            self.know(array, Type::OBJECT);
        }
    }

    pub(super) fn load_element(&mut self, kind: Kind, array: Value, index: Value) -> Value {
        self.require_element(array, index);
        let known = self.known_element(array, index, kind);
        let element = known.unwrap_or_else(|| self.load(Place::Element(kind), &[array, index]));
        if let Some(class) = self.type_of(array).class.and_then(|class| class.element())
            && !self.graph[element].op.is_constant()
        {
            self.know(element, Type { class: Some(class), ..Type::default() });
        }
        element
    }

    pub(super) fn store_element(&mut self, kind: Kind, array: Value, index: Value, mut value: Value) -> Result {
        self.require_element(array, index);
        match kind {
            Kind::Reference => self.require_admitted(array, value)?,
            Kind::Byte if !matches!(self.graph.bounds(value), (0.., ..=1)) => {
                let mask = self.byte_mask(array);
                value = self.binary(BinaryOp::And, value, mask);
            }
            _ => {}
        }
        self.store(Place::Element(kind), false, &[array, index], value);
        Ok(())
    }

    /// The bits that `bastore` keeps: only the lowest, in a `boolean[]`.
    fn byte_mask(&mut self, array: Value) -> Value {
        let booleans = match self.jit.classes().boolean_array() {
            Ok(shape) => self.graph.int(shape.bits() as i32),
            Err(cell) => {
                let address = [self.null(), self.symbol(cell)];
                self.emit(Op::Unsafe { access: Access::Get, kind: Kind::Int, has_base: false }, Kind::Int, &address)
            }
        };
        let arguments = [self.shape(array), booleans, self.graph.int(1), self.graph.int(-1)];
        self.pure(Pure::Select(EQUAL), Kind::Int, &arguments)
    }
}
