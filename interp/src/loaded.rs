//! From the records of `cortado-loader` to the interpreter's, for a VM that uses both.

use std::ptr;

use heap::{Heap, Owner, Ref, Shape, ShapeError, Strength};
use loader::{Access, Binding, Invoke};

use crate::{Body, CallOp, Class, ClassKind, ClassSpec, FieldOp, MethodFlags, MethodSpec};

impl Class {
    /// Defines the shape of a loaded class in `heap`, and makes its record, whose [host word](Class::host) is the
    /// address of `class` and whose mirror is still null.
    ///
    /// `record` gives the records of its supertypes and its component. `weak` names a reference field that is weak.
    ///
    /// # Safety
    /// Those records stay in place as long as this one, and `owner` is alive.
    pub unsafe fn of_loaded<B: Binding>(
        class: &loader::Class<B>,
        record: impl Fn(&loader::Class<B>) -> &Class,
        weak: Option<(Strength, u32)>,
        heap: &Heap,
        owner: Owner,
    ) -> Result<Class, ShapeError> {
        let kind = match class.component() {
            Some(component) => {
                let (kind, element) = (component.kind(), (!component.is_primitive()).then(|| record(component)));
                let shape = element.map_or(Shape::array(kind.size() as u32), |_| Shape::reference_array());
                ClassKind::Array { shape: heap.define_shape(shape, owner)?, kind, element }
            }
            None if class.is_interface() => ClassKind::Interface,
            None if class.is_abstract() || class.is_primitive() => ClassKind::Abstract,
            None => {
                let (size, mut references) = (class.instance_size(), class.reference_offsets());
                references.retain(|&offset| weak.is_none_or(|(_, weak)| weak != offset));
                let shape = Shape::object(size, &references);
                let shape = weak.map_or(shape, |(strength, offset)| shape.with_weak(strength, offset));
                ClassKind::Concrete { shape: heap.define_shape(shape, owner)?, size }
            }
        };
        let interfaces: Vec<_> = class.interfaces().map(&record).collect();
        let (host, superclass) = (ptr::from_ref(class).expose_provenance(), class.superclass().map(&record));
        // SAFETY: passed on to the caller, and null is always current.
        unsafe {
            let mirror = heap.new_root(owner, Ref::NULL);
            Ok(Class::new(ClassSpec { host, kind, superclass, interfaces: &interfaces, mirror, owner }))
        }
    }
}

impl<'a> MethodSpec<'a> {
    /// Describes a loaded method of `class`. The host word is the address of `method`.
    pub fn of_loaded<B: Binding>(method: &'a loader::Method<B>, class: &'a Class) -> Self {
        // An initialiser's other access flags mean nothing (JVMS 4.6).
        let is_initialiser = method.name() == "<clinit>";
        let mut flags = MethodFlags::empty();
        flags.set(MethodFlags::STATIC, method.is_static());
        flags.set(MethodFlags::CLASS_INITIALISER, is_initialiser);
        flags.set(MethodFlags::SYNCHRONIZED, method.is_synchronized() && !is_initialiser);
        let has_code = !(method.is_native() || method.is_abstract()) || is_initialiser;
        let (host, body) =
            (ptr::from_ref(method).expose_provenance(), if has_code { Body::Bytecode } else { Body::Native });
        MethodSpec { host, class, descriptor: method.signature(), flags, body, shortcut: None }
    }
}

impl From<FieldOp> for Access {
    fn from(op: FieldOp) -> Access {
        match op {
            FieldOp::GetField => Access::GetField,
            FieldOp::PutField => Access::PutField,
            FieldOp::GetStatic => Access::GetStatic,
            FieldOp::PutStatic => Access::PutStatic,
        }
    }
}

impl CallOp {
    /// The loader's name for this instruction. It has none for `invokedynamic`, which the VM links itself.
    pub fn invoke(self) -> Option<Invoke> {
        match self {
            CallOp::Virtual => Some(Invoke::Virtual),
            CallOp::Special => Some(Invoke::Special),
            CallOp::Static => Some(Invoke::Static),
            CallOp::Interface => Some(Invoke::Interface),
            CallOp::Dynamic => None,
        }
    }
}
