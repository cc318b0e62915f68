//! What the interpreter asks of the VM.

use std::ops::Deref;
use std::ptr::{self, NonNull};

use classfile::Kind;
use classfile::constpool::{ClassIndex, FieldIndex, Index, InvokeDynamicIndex, MethodIndex};
use heap::Ref;
use interp::{CallOp, Callee, Constant, Fault, FieldOp, Slot};
use loader::{Call, LinkageError};

use crate::records::{class_of_record, method_of_record, record};
use crate::{Arguments, Class, Env, Method, Result, Thrown, Value, Vm};

/// An [`Env`] as its interpreter's host. The type is private, so only the interpreter calls it.
#[repr(transparent)]
pub(crate) struct InterpreterHost(Env);

impl Deref for InterpreterHost {
    type Target = Env;

    #[inline]
    fn deref(&self) -> &Env {
        &self.0
    }
}

impl InterpreterHost {
    pub fn from_env(env: &Env) -> &Self {
        // SAFETY: the type is a transparent wrapper.
        unsafe { &*ptr::from_ref(env).cast() }
    }

    /// Runs `work`, and frees the handles that it made. Its result may borrow records, but holds no handle.
    #[inline]
    fn briefly<R>(&self, work: impl FnOnce() -> R) -> R {
        self.scoped(|_| work())
    }
}

/// The method that a call of `resolved` runs on an instance of `receiver`.
pub(crate) fn select<'a>(vm: &Vm, receiver: &'a Class, resolved: &'a Method) -> Result<&'a Method, LinkageError> {
    match resolved.class() {
        interface if interface.is_interface() => vm.universe.select_interface(receiver, resolved, interface),
        _ => receiver.select(resolved),
    }
}

// SAFETY: code is verified by linking or trusted, layouts are the loader's, and an owner keeps all that its classes
// have resolved to.
unsafe impl interp::Host for InterpreterHost {
    fn code<'a>(&'a self, method: &'a interp::Method) -> Result<classfile::Code<'a>> {
        let method = method_of_record(method);
        self.briefly(|| self.link(method.class()))?;
        let code = self.well_formed(method.info().code())?;
        self.well_formed(code.ok_or_else(|| format!("{method} has no code")))
    }

    fn has_reserved_stack_access(&self, method: &interp::Method) -> bool {
        self.vm().marks(method_of_record(method)).contains(crate::Marks::RESERVED_STACK_ACCESS)
    }

    fn translated(&self, method: &interp::Method) {
        class_of_record(method.class()).owner().charge(method.code_size());
    }

    fn resolve_class(&self, from: &interp::Method, index: ClassIndex) -> Result<&interp::Class> {
        let (universe, from) = (&self.vm().universe, class_of_record(from.class()));
        self.briefly(|| self.check(universe.resolve_class(from, index, &self.loading())).map(record))
    }

    fn resolve_field(&self, from: &interp::Method, op: FieldOp, index: FieldIndex) -> Result<interp::Field<'_>> {
        let (universe, from) = (&self.vm().universe, method_of_record(from));
        let field = self.briefly(|| self.check(universe.resolve_access(from, index, op.into(), &self.loading())))?;
        Ok(interp::Field {
            offset: self.field_offset(field) as u32,
            kind: field.kind(),
            volatile: field.is_volatile(),
            holder: field.is_static().then(|| record(field.class())),
        })
    }

    fn resolve_call(&self, from: &interp::Method, bci: u16, op: CallOp, index: Index) -> Result<Callee<'_>> {
        let (vm, caller, from) = (self.vm(), from, method_of_record(from));
        let Some(invoke) = op.invoke() else {
            return self.briefly(|| self.link_dynamic(from, bci, InvokeDynamicIndex(index.0)));
        };
        let index = MethodIndex(index.0);
        self.briefly(|| {
            Ok(match self.check(vm.universe.resolve_call(from.class(), index, invoke, &self.loading()))? {
                // The verifier cannot check that a value implements an interface.
                Call::Direct(method)
                    if op == CallOp::Special && from.class().is_interface() && !method.is_constructor() =>
                {
                    // SAFETY: the result is used only by `caller`, which its class outlives.
                    Callee::Checked(vm.method_record(method), unsafe { &*ptr::from_ref(caller.class()) })
                }
                Call::Direct(method) => Callee::Direct(vm.direct_record(caller, method)),
                Call::Virtual(method) => Callee::Virtual(vm.method_record(method)),
                Call::Interface { method, .. } if op == CallOp::Virtual => Callee::Virtual(vm.method_record(method)),
                Call::Interface { method, named } if method.table_index().is_none() => {
                    Callee::Checked(vm.method_record(method), record(named))
                }
                Call::Interface { method, named } => Callee::Interface(vm.method_record(method), record(named)),
                Call::Polymorphic(method) => self.link_polymorphic(from.class(), index, method)?,
            })
        })
    }

    fn resolve_constant(&self, from: &interp::Method, index: Index) -> Result<Constant> {
        self.briefly(|| {
            Ok(match self.constant(class_of_record(from.class()), index)? {
                Value::Reference(object) => {
                    // SAFETY: a handle's object is current.
                    Constant::Reference(unsafe { self.vm().heap().new_root(from.class().owner(), self.raw(object)) })
                }
                primitive => Constant::Primitive(primitive.to_slot(self)),
            })
        })
    }

    fn initialise(&self, class: &interp::Class) -> Result<bool> {
        self.briefly(|| Env::initialise(self, class_of_record(class)))
    }

    fn is_initialising(&self, class: &interp::Class) -> bool {
        class_of_record(class).is_being_initialised_by(loader::Host::thread_id(&self.loading()))
    }

    fn array_of(&self, element: &interp::Class) -> Result<&interp::Class> {
        self.briefly(|| self.check(self.vm().universe.array_of(class_of_record(element), &self.loading())).map(record))
    }

    fn primitive_array(&self, kind: Kind) -> Result<&interp::Class> {
        self.briefly(|| Env::array_of(self, self.vm().universe().primitive(kind)).map(record))
    }

    fn select(&self, receiver: &interp::Class, resolved: &interp::Method) -> Result<&interp::Method> {
        let selected = self.check(select(self.vm(), class_of_record(receiver), method_of_record(resolved)))?;
        // SAFETY: the method is one of the receiver's class or of a supertype, which last as long as it does.
        Ok(unsafe { &*ptr::from_ref(self.vm().method_record(selected)) })
    }

    fn select_virtual(&self, receiver: &interp::Class, resolved: &interp::Method) -> Result<&interp::Method> {
        let selected = self.check(class_of_record(receiver).select(method_of_record(resolved)))?;
        // SAFETY: the method is one of the receiver's class or of a supertype, which last as long as it does.
        Ok(unsafe { &*ptr::from_ref(self.vm().method_record(selected)) })
    }

    unsafe fn call_native(&self, called: &interp::Method, arguments: *mut Slot) -> Result<Slot> {
        let (slots, method) = (called.argument_slots(), method_of_record(called));
        let data = self.vm().method_data(method);
        self.require_running()?;
        let outcome = match data.builtin {
            // SAFETY: the library vouches for the function, and the interpreter for the arguments.
            Some(function) => self.briefly(|| unsafe {
                let first = NonNull::new_unchecked(arguments);
                function(self, Arguments(first, first.add(slots)))
            }),
            // SAFETY: passed on to the caller.
            None => unsafe { crate::jni::call(self, method, &data.binding, arguments) },
        };
        if self.thread.mutator().take_poll_request() {
            // SAFETY: nothing has collected since the method returned.
            return self.briefly(|| unsafe { self.attend_after(outcome, called.descriptor().result_kind()) });
        }
        outcome
    }

    fn raise(&self, fault: Fault<'_>) -> Thrown {
        self.throw_fault(fault)
    }

    fn attend(&self) -> Result<()> {
        self.briefly(|| Env::attend(self, true))
    }

    fn lock_contended(&self, object: Ref) -> Ref {
        // SAFETY: the interpreter passes a current reference.
        self.briefly(|| self.raw(unsafe { self.local(object) }.inspect(|&object| self.lock_slowly(object))))
    }

    fn lock_or_suspend(&self, object: Ref) -> Result<Ref> {
        // SAFETY: the interpreter passes a current reference, and gets an error at once.
        self.briefly(|| unsafe {
            let object = self.non_null(self.local(object))?;
            self.relock(object).map(|()| self.raw(object))
        })
    }

    fn wake(&self, object: Ref) {
        self.wake_one(object);
    }

    fn step(&self, _: &interp::Thread, step: interp::Step<'_>) -> Result<()> {
        let method = method_of_record(step.method);
        self.briefly(|| self.vm().observers().for_each(|observer| observer.step(self, method, &step)));
        Ok(())
    }

    fn frame_pushed(&self, method: &interp::Method) {
        self.briefly(|| self.vm().observers().for_each(|it| it.frame_pushed(self, method_of_record(method))));
    }

    fn frame_popped(&self, method: &interp::Method, outcome: Result<Option<interp::Value>>) {
        self.briefly(|| self.vm().observers().for_each(|it| it.frame_popped(self, method_of_record(method), outcome)));
    }
}
