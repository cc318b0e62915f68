//! The sandbox's answers to the interpreter.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use classfile::{Code, FieldFlags, MethodFlags as Access};
use constpool::{ClassIndex, ConstantPool, FieldIndex, FieldType, Index, Kind, MethodIndex, Mutf8};
use heap::{Owner, Ref};

use super::Sandbox;
use super::classes::{Loaded, State};
use crate::{CallOp, Callee, Class, Constant, Fault, Field, FieldOp, Host, Method, Slot, Step, Thread, Thrown};

/// A sandbox as its interpreter's host. The type is private, so only the interpreter calls it.
#[repr(transparent)]
pub(super) struct SandboxHost(Sandbox);

impl Deref for SandboxHost {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl SandboxHost {
    pub fn from_sandbox(sandbox: &Sandbox) -> &SandboxHost {
        // SAFETY: the type is a transparent wrapper.
        unsafe { &*ptr::from_ref(sandbox).cast() }
    }

    /// Throws the exception of this name in `java.lang` if there is no value.
    fn or_throw<T>(&self, value: Option<T>, exception: &str) -> Result<T, Thrown> {
        value.ok_or_else(|| self.throw(&format!("java/lang/{exception}")))
    }

    fn pool(&self, method: &Method) -> &ConstantPool<'_> {
        self.record(method.class()).file().expect("a class with methods has a file").pool()
    }

    fn load(&self, name: &str) -> Result<&Loaded, Thrown> {
        self.or_throw(self.find(name).ok(), "NoClassDefFoundError")
    }
}

// SAFETY: `define`'s caller vouches for the code, members are found by their descriptors, and no record is freed
// before the sandbox.
unsafe impl Host for SandboxHost {
    fn code<'a>(&'a self, method: &'a Method) -> Result<Code<'a>, Thrown> {
        let declaration = self.record(method.class()).declaration(method.host());
        self.or_throw(declaration.and_then(|method| method.code().ok().flatten()), "VerifyError")
    }

    fn resolve_class(&self, from: &Method, index: ClassIndex) -> Result<&Class, Thrown> {
        let name = self.or_throw(self.pool(from).class_name(index).ok(), "VerifyError")?;
        Ok(&self.load(&name.to_string_lossy())?.class)
    }

    fn resolve_field(&self, from: &Method, op: FieldOp, index: FieldIndex) -> Result<Field<'_>, Thrown> {
        let member = self.or_throw(self.pool(from).field_ref(index).ok(), "VerifyError")?;
        let kind = self.or_throw(FieldType::parse(member.descriptor).ok(), "VerifyError")?.kind();
        let class = self.record(self.resolve_class(from, member.class)?);
        let (holder, flags, offset) = self.or_throw(self.find_field(class, member), "NoSuchFieldError")?;
        let holder = flags.contains(FieldFlags::STATIC).then_some(&holder.class);
        let suits = holder.is_some() == matches!(op, FieldOp::GetStatic | FieldOp::PutStatic);
        let field = Field { offset, kind, volatile: flags.contains(FieldFlags::VOLATILE), holder };
        self.or_throw(suits.then_some(field), "IncompatibleClassChangeError")
    }

    fn resolve_call(&self, from: &Method, _: u16, op: CallOp, index: Index) -> Result<Callee<'_>, Thrown> {
        let member = self.or_throw(self.pool(from).method_ref(MethodIndex(index.0)).ok(), "LinkageError")?;
        let named = self.resolve_class(from, member.class)?;
        let method = self.find_method(self.record(named), member.name, member.descriptor);
        let method = self.or_throw(method, "NoSuchMethodError")?;
        self.or_throw((method.is_static() == (op == CallOp::Static)).then_some(()), "IncompatibleClassChangeError")?;
        Ok(match op {
            CallOp::Interface => Callee::Interface(method, named),
            CallOp::Virtual if !self.access(method).intersects(Access::PRIVATE | Access::FINAL) => {
                Callee::Virtual(method)
            }
            _ => Callee::Direct(method),
        })
    }

    fn resolve_constant(&self, from: &Method, index: Index) -> Result<Constant, Thrown> {
        let Ok(text) = self.pool(from).string(index) else {
            return Ok(Constant::Reference(self.resolve_class(from, ClassIndex(index.0))?.mirror()));
        };
        if let Some(&root) = self.strings.borrow().get(text.as_bytes()) {
            return Ok(Constant::Reference(root));
        }
        let shape = self.load("java/lang/String")?.class.shape().expect("`String` is concrete");
        let string = self.or_throw(self.thread.mutator().alloc(shape).ok(), "OutOfMemoryError")?;
        // SAFETY: the string is new.
        let root = unsafe { self.thread.mutator().heap().new_root(Owner::IMMORTAL, string) };
        self.strings.borrow_mut().insert(text.as_bytes().to_vec(), root);
        Ok(Constant::Reference(root))
    }

    fn initialise(&self, class: &Class) -> Result<bool, Thrown> {
        let record = self.record(class);
        if record.state.get() == State::Loaded {
            record.state.set(State::Initialising);
            let initialiser =
                record.declared(Mutf8::new(b"<clinit>"), Mutf8::new(b"()V")).filter(|method| method.is_static());
            let result = class.superclass().map_or(Ok(true), |superclass| self.initialise(superclass));
            // SAFETY: the initialiser takes no arguments.
            let result =
                result.and_then(|_| initialiser.map(|method| unsafe { self.thread.call(method, &[]) }).transpose());
            record.state.set(if result.is_ok() { State::Initialised } else { State::Failed });
            result?;
        }
        let state =
            self.or_throw(Some(record.state.get()).filter(|&state| state != State::Failed), "NoClassDefFoundError")?;
        Ok(state == State::Initialised)
    }

    fn array_of(&self, element: &Class) -> Result<&Class, Thrown> {
        Ok(&self.load(&Sandbox::array_name(&self.record(element).name, Kind::Reference))?.class)
    }

    fn primitive_array(&self, kind: Kind) -> Result<&Class, Thrown> {
        Ok(&self.load(&Sandbox::array_name("", kind))?.class)
    }

    fn select(&self, receiver: &Class, resolved: &Method) -> Result<&Method, Thrown> {
        let name = self.record(resolved.class()).declaration(resolved.host()).and_then(|method| method.name().ok());
        let selected =
            name.and_then(|name| self.find_method(self.record(receiver), name, resolved.descriptor().text()));
        self.or_throw(selected.filter(|method| !method.is_static()), "AbstractMethodError")
    }

    unsafe fn call_native(&self, method: &Method, arguments: *mut Slot) -> Result<Slot, Thrown> {
        let function = self.natives.borrow().get(&self.name_of(method)).cloned();
        let missing =
            if self.access(method).contains(Access::ABSTRACT) { "AbstractMethodError" } else { "UnsatisfiedLinkError" };
        // SAFETY: the caller gives that many slots.
        let arguments = unsafe { std::slice::from_raw_parts(arguments, method.argument_slots()) }.to_vec();
        self.or_throw(function, missing)?(self, &arguments)
    }

    fn raise(&self, fault: Fault<'_>) -> Thrown {
        self.throw(fault.class_name())
    }

    fn lock_contended(&self, _: Ref) -> Ref {
        unreachable!("the sandbox has one thread")
    }

    fn wake(&self, _: Ref) {}

    fn step(&self, _: &Thread, step: Step<'_>) -> Result<(), Thrown> {
        if let Some(fuel) = self.fuel.get() {
            self.fuel.set(Some(fuel.checked_sub(1).ok_or(Thrown)?));
        }
        let Some(observer) = self.observer.borrow().clone() else { return Ok(()) };
        // Unwinding through the interpreter would leave its frames on the Java stack.
        catch_unwind(AssertUnwindSafe(|| observer(step))).map_err(|payload| {
            self.observer_panic.set(Some(payload));
            self.thread.throw(Ref::NULL)
        })
    }
}
