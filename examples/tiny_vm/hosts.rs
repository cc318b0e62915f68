//! What the loader and the interpreter ask of the VM. Each mostly gets its answer from the other.

use classfile::constpool::{ClassIndex, FieldIndex, Index, MethodIndex};
use classfile::{Code, Kind};
use heap::{Owner, Shape, header};
use interp::{CallOp, Callee, Constant, Fault, FieldOp, Slot, Thrown};
use loader::Call;

use crate::vm::{Class, Tiny, Vm, class_of, method_of, method_record, record};

/// A class's static fields are in an object of their own, after its header.
const STATICS: u32 = header::SIZE as u32;
const UNSUPPORTED: &str = "java/lang/LinkageError";

impl loader::Host<Tiny> for Vm {
    fn defining(&self, class: &Class) -> Result<(), Thrown> {
        let (mutator, heap) = (self.thread.mutator(), self.thread.mutator().heap());
        // SAFETY: this VM never unloads a class.
        let made = unsafe { interp::Class::of_loaded(class, record, None, heap, Owner::IMMORTAL) };
        let made = made.map_err(|_| Thrown)?;
        let made = class.data.get_or_init(|| made);
        let references: Vec<_> = class.static_reference_offsets().map(|offset| STATICS + offset).collect();
        let shape = heap.define_shape(Shape::object(STATICS + class.static_size(), &references), Owner::IMMORTAL);
        let statics = mutator.alloc(shape.map_err(|_| Thrown)?).map_err(|_| Thrown)?;
        // SAFETY: the object is new, and the record lasts as long as the table.
        unsafe {
            heap.set_root(made.mirror(), statics);
            made.shape().inspect(|&shape| self.table.insert(shape, made));
        }
        Ok(())
    }

    fn run_initialiser(&self, class: &Class) -> Result<(), Thrown> {
        let Some(initialiser) = class.initialiser() else { return Ok(()) };
        // SAFETY: it takes no arguments.
        unsafe { self.thread.call(method_record(initialiser), &[]) }.map(drop)
    }
}

// SAFETY: linking verifies all code, layouts are the loader's, and no record is freed before the VM.
unsafe impl interp::Host for Vm {
    fn code<'a>(&'a self, method: &'a interp::Method) -> Result<Code<'a>, Thrown> {
        let method = method_of(method);
        self.check(self.universe.link(method.class(), self))?;
        method.info().code().ok().flatten().ok_or_else(|| self.throw("java/lang/VerifyError"))
    }

    fn resolve_class(&self, from: &interp::Method, index: ClassIndex) -> Result<&interp::Class, Thrown> {
        self.check(self.universe.resolve_class(class_of(from.class()), index, self)).map(record)
    }

    fn resolve_field(
        &self,
        from: &interp::Method,
        op: FieldOp,
        index: FieldIndex,
    ) -> Result<interp::Field<'_>, Thrown> {
        let field = self.check(self.universe.resolve_access(method_of(from), index, op.into(), self))?;
        let holder = field.is_static().then(|| record(field.class()));
        let offset = field.offset() + holder.map_or(0, |_| STATICS);
        Ok(interp::Field { offset, kind: field.kind(), volatile: field.is_volatile(), holder })
    }

    fn resolve_call(&self, from: &interp::Method, _: u16, op: CallOp, index: Index) -> Result<Callee<'_>, Thrown> {
        let invoke = op.invoke().ok_or_else(|| self.throw(UNSUPPORTED))?;
        match self.check(self.universe.resolve_call(class_of(from.class()), MethodIndex(index.0), invoke, self))? {
            Call::Direct(method) => Ok(Callee::Direct(method_record(method))),
            Call::Virtual(method) => Ok(Callee::Virtual(method_record(method))),
            Call::Interface { method, named } => Ok(Callee::Interface(method_record(method), record(named))),
            Call::Polymorphic(_) => Err(self.throw(UNSUPPORTED)),
        }
    }

    /// Numbers never come here, and this VM has no strings or `Class` objects.
    fn resolve_constant(&self, _: &interp::Method, _: Index) -> Result<Constant, Thrown> {
        Err(self.throw(UNSUPPORTED))
    }

    fn initialise(&self, class: &interp::Class) -> Result<bool, Thrown> {
        self.check(self.universe.initialise(class_of(class), self))
    }

    fn array_of(&self, element: &interp::Class) -> Result<&interp::Class, Thrown> {
        self.check(self.universe.array_of(class_of(element), self)).map(record)
    }

    fn primitive_array(&self, kind: Kind) -> Result<&interp::Class, Thrown> {
        self.check(self.universe.array_of(self.universe.primitive(kind), self)).map(record)
    }

    fn select(&self, receiver: &interp::Class, resolved: &interp::Method) -> Result<&interp::Method, Thrown> {
        let selected = self.check(class_of(receiver).select(method_of(resolved)))?;
        // SAFETY: no method is freed before the VM.
        Ok(unsafe { &*std::ptr::from_ref(method_record(selected)) })
    }

    unsafe fn call_native(&self, record: &interp::Method, arguments: *mut Slot) -> Result<Slot, Thrown> {
        let method = method_of(record);
        let native = self.natives.find(method.class().name(), method.name(), method.descriptor());
        let native = native.filter(|_| record.descriptor().result_kind() != Kind::Reference);
        // SAFETY: the caller gives that many slots, and a native cannot make the collector change them.
        let arguments = unsafe { std::slice::from_raw_parts(arguments, record.argument_slots()) };
        native.map(|native| native(arguments)).ok_or_else(|| self.throw("java/lang/UnsatisfiedLinkError"))
    }

    fn raise(&self, fault: Fault<'_>) -> Thrown {
        self.throw(fault.class_name())
    }
}
