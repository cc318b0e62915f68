//! Objects that are known while compiling. This is the only part of the compiler that reads the heap.
//!
//! The builder's thread is inside the heap, and lets a collection run only between runs of instructions.

use std::sync::atomic::{AtomicI8, AtomicI16, AtomicI32, AtomicI64, Ordering::Acquire};

use constpool::Kind;
use foldhash::HashMap;
use heap::{Owner, Ref, Root, header};
use interp::{Class, Method};

use super::Builder;
use super::facts::Type;
use crate::Constancy;
use crate::graph::{ENTRY, Op, Value};
use crate::needs::Settled;

struct Known {
    value: Value,
    root: Root,
    /// One that keeps the object alive anyway.
    owner: Owner,
}

#[derive(Default)]
pub struct Objects {
    known: Vec<Known>,
    /// For an array, how many of its dimensions are stable.
    stable: HashMap<Value, u8>,
}

impl<'v> Builder<'v> {
    fn current(&self, value: Value) -> Option<Ref> {
        // SAFETY: the root's owner is pinned.
        if let Op::Object(root) = self.graph[value].op { Some(unsafe { root.get() }) } else { None }
    }

    fn class_of(&self, object: Ref) -> &'v Class {
        // SAFETY: the object is current.
        let shape = unsafe { self.mutator.heap().shape_of(object) };
        self.jit.classes().get(shape).expect("every object has a class")
    }

    /// Reads the heap as a load of `kind` would.
    ///
    /// # Safety
    /// `object` is current, and has a value of that type at `offset`.
    unsafe fn read(&self, object: Ref, offset: usize, kind: Kind) -> i64 {
        let address = self.mutator.address(object).wrapping_add(offset);
        // SAFETY: passed on to the caller.
        unsafe {
            match kind.size() {
                1 => AtomicI8::from_ptr(address.cast()).load(Acquire).into(),
                2 if kind == Kind::Char => (AtomicI16::from_ptr(address.cast()).load(Acquire) as u16).into(),
                2 => AtomicI16::from_ptr(address.cast()).load(Acquire).into(),
                4 => AtomicI32::from_ptr(address.cast()).load(Acquire).into(),
                _ => AtomicI64::from_ptr(address.cast()).load(Acquire),
            }
        }
    }

    /// The one node for `object`. If there is none yet, it gets `root`, or else a new one.
    fn object(&mut self, object: Ref, root: Option<Root>, owner: Owner) -> Value {
        if object.is_null() {
            return self.null();
        }
        // SAFETY: the roots' owners are pinned.
        if let Some(known) = self.objects.known.iter().find(|known| unsafe { known.root.get() } == object) {
            return known.value;
        }
        let root = root.unwrap_or_else(|| {
            // SAFETY: the object is current.
            let root = unsafe { self.mutator.heap().new_root(owner, object) };
            self.needs.roots.push((root, owner));
            root
        });
        let value = self.graph.intern(Op::Object(root), Kind::Reference);
        self.objects.known.push(Known { value, root, owner });
        self.know_at(value, ENTRY, Type::exactly(self.class_of(object)));
        value
    }

    /// The object in a root that lasts as long as the innermost method.
    pub(super) fn rooted(&mut self, root: Root) -> Value {
        // SAFETY: the method's owner is pinned.
        self.object(unsafe { root.get() }, Some(root), self.listing().method().class().owner())
    }

    pub(super) fn mirror_of(&mut self, class: &Class) -> Value {
        self.depend_on(class);
        // SAFETY: the class's owner is pinned.
        self.object(unsafe { class.mirror().get() }, Some(class.mirror()), class.owner())
    }

    /// The class that `mirror` is known to stand for.
    pub(super) fn mirrored(&self, mirror: Value) -> Option<&'v Class> {
        let object = self.current(mirror)?;
        // SAFETY: the object is current, and of that class.
        unsafe { self.jit.host.mirrored(self.class_of(object), object) }
    }

    pub(super) fn known_length(&mut self, array: Value) -> Option<Value> {
        let array = self.current(array).filter(|&array| self.class_of(array).element_kind().is_some())?;
        // SAFETY: it is a current array.
        Some(self.graph.int(unsafe { self.mutator.heap().array_length(array) } as i32))
    }

    /// # Safety
    /// `holder` is a known object that has a value of type `kind` at `offset`.
    unsafe fn known_value(&mut self, holder: Value, offset: usize, kind: Kind, constancy: Constancy) -> Option<Value> {
        // SAFETY: passed on to the caller.
        let bits = unsafe { self.read(self.current(holder)?, offset, kind) };
        if constancy == Constancy::Variable || (bits == 0 && constancy != Constancy::Final) {
            return None;
        }
        if kind != Kind::Reference {
            return Some(self.graph.constant(kind, bits));
        }
        let owner = self.objects.known.iter().find(|known| known.value == holder)?.owner;
        let value = self.object(Ref::from_bits(bits as u32), None, owner);
        if let Constancy::Stable(dimensions @ 1..) = constancy {
            self.objects.stable.insert(value, dimensions);
        }
        Some(value)
    }

    /// The field's value, and how sure it is to keep that.
    pub(super) fn known_field(
        &mut self,
        holder: Value,
        offset: u32,
        kind: Kind,
        is_static: bool,
    ) -> Option<(Value, Constancy)> {
        let class = if is_static { self.mirrored(holder)? } else { self.class_of(self.current(holder)?) };
        let constancy =
            Some(self.jit.host.constancy(class, offset, is_static)).filter(|&it| it != Constancy::Variable)?;
        // SAFETY: the host has found the field.
        unsafe { self.known_value(holder, offset as usize, kind, constancy) }.map(|value| (value, constancy))
    }

    /// Has the code last only as long as a field of `holder` refers to `value`, unless it has been made too often.
    pub(super) fn assume_settled(&mut self, holder: Value, offset: u32, value: Value) -> bool {
        /// A site that is relinked again and again would cause a compilation each time.
        const MAX_ATTEMPTS: u32 = 12;
        let (Op::Object(holder), Op::Object(value), ..MAX_ATTEMPTS) =
            (self.graph[holder].op, self.graph[value].op, self.attempts)
        else {
            return false;
        };
        self.needs.settled.push(Settled { holder, offset, value });
        true
    }

    pub(super) fn known_element(&mut self, array: Value, index: Value, kind: Kind) -> Option<Value> {
        let (dimensions, index) = (*self.objects.stable.get(&array)?, self.graph.bits(index)?);
        let length = self.known_length(array).and_then(|length| self.graph.bits(length))?;
        let offset =
            header::ELEMENTS_OFFSET + kind.size() * Some(index).filter(|it| (0..length).contains(it))? as usize;
        // SAFETY: the index is in range.
        unsafe { self.known_value(array, offset, kind, Constancy::Stable(dimensions - 1)) }
    }

    /// The method that is found from `start` through the references at `path`, and then the address at `last`.
    ///
    /// # Safety
    /// The objects on the way have those fields.
    pub(super) unsafe fn known_method(&self, start: Value, path: &[u32], last: u32) -> Option<&'v Method> {
        // SAFETY: passed on to the caller. The objects keep the method loaded, until its user has pinned it.
        unsafe {
            let follow =
                |object, &offset| Some(Ref::from_bits(self.read(object, offset as usize, Kind::Reference) as u32));
            let end = path
                .iter()
                .try_fold(self.current(start)?, |object, offset| follow(object, offset).filter(|it| !it.is_null()))?;
            std::ptr::with_exposed_provenance::<Method>(self.read(end, last as usize, Kind::Long) as usize).as_ref()
        }
    }
}
