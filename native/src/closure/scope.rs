//! What safe Rust can do in a VM while a native method runs.

use std::cell::Cell;

use constpool::{FieldType, Kind, Mutf8};
use smallvec::SmallVec;

use super::types::{Bits, Convert, Type, check_types};
use super::{Arguments, JavaType, Mismatch};
use crate::jni::{InVm, Ref};
use crate::{Dispatch, FieldId, Handle, JniEnv, Lookup, Object, Thrown};

thread_local! {
    /// The serial numbers of this thread's innermost scope and of its newest.
    static INNERMOST: Cell<u64> = const { Cell::new(0) };
    static NEWEST: Cell<u64> = const { Cell::new(0) };
}

/// An object that a [`Scope`] holds. In any other scope, using it throws `IllegalStateException`.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    reference: Ref,
    scope: u64,
}

/// One run of a native method written in Rust: its receiver, the objects that it holds, and its way into Java.
///
/// Classes have their internal names (`java/lang/String`), and are found by the loader of the method's class.
/// Types are checked. As that takes a name that means one class to all loaders, a parameter or field that is given an
/// object must be declared with a type from `java.*`, or as an array of those or of primitives.
pub struct Scope<'a>(Entered<'a>);

/// A scope while its thread is in the VM. Users, whose code runs outside, never get one.
#[derive(Clone, Copy)]
pub struct Entered<'a> {
    env: &'a JniEnv,
    this: Ref,
    serial: u64,
}

/// Runs its closure when it is dropped, even by a panic.
pub(crate) struct Finally<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl Scope<'_> {
    /// Runs `body` as if it were a native method with no receiver. This is how a VM lets Rust code call Java.
    ///
    /// # Safety
    /// The thread is in the VM, and `env` is its own.
    pub unsafe fn run<R>(env: &JniEnv, body: impl FnOnce(&Scope<'_>) -> R) -> R {
        // SAFETY: as the caller promises.
        unsafe { Entered::open(env, Handle::NULL, |scope| scope.outside(body)) }
    }

    /// The receiver, or the class of a static method. `None` in [`run`](Scope::run).
    pub fn this(&self) -> Option<Local> {
        (!self.0.this.is_null()).then(|| self.0.hold(self.0.this))
    }

    /// Throws a new exception. Return the result as the method's error.
    pub fn throw(&self, class: &str, message: &str) -> Thrown {
        let _ = self.0.inside(|scope, vm| {
            vm.host.set_exception(Object::NULL);
            let class = scope.class(class)?;
            let exception = scope.construct(class, "(Ljava/lang/String;)V", (message.to_owned(),))?;
            exception.write(scope)?.check_class(vm, Mutf8::new(b"java/lang/Throwable"), Lookup::Boot)?;
            vm.host.set_exception(vm.nullable(exception.reference));
            Ok(())
        });
        Thrown
    }

    /// Takes the pending exception, if there is one.
    pub fn catch(&self) -> Option<Local> {
        let caught = self.0.inside(|_, vm| {
            let exception = vm.local(vm.host.exception());
            vm.host.set_exception(Object::NULL);
            Ok(exception)
        });
        caught.ok().filter(|exception| !exception.is_null()).map(|exception| self.0.hold(exception))
    }

    /// Converts between Rust types by way of Java: a `String` to a [`Local`], say, or back.
    pub fn convert<T: JavaType>(&self, value: impl JavaType) -> Result<T, Thrown> {
        fn type_of<T: JavaType>(_: &T) -> Type {
            T::TYPE
        }
        self.0.checked(|scope, vm| {
            let (from, to) = (type_of(&value).kind(), T::TYPE.kind());
            if from != to {
                return Err(vm.throw("java/lang/ClassCastException", format_args!("a {from} is no {to}")));
            }
            T::read(scope, value.write(scope)?.slot(vm))
        })
    }

    /// Whether `object` is an instance of `class`.
    pub fn is_instance(&self, object: Local, class: &str) -> Result<bool, Thrown> {
        self.0.checked(|scope, vm| vm.is_instance(scope.reference(object)?, scope.class(class)?))
    }

    /// Makes an object with the constructor that has this descriptor.
    pub fn new_object(&self, class: &str, descriptor: &str, arguments: impl Arguments) -> Result<Local, Thrown> {
        self.0.checked(|scope, _| scope.construct(scope.class(class)?, descriptor, arguments))
    }

    /// Calls an instance method, with a tuple of arguments.
    pub fn call<R: JavaType>(
        &self,
        receiver: Local,
        name: &str,
        descriptor: &str,
        arguments: impl Arguments,
    ) -> Result<R, Thrown> {
        self.0.checked(|scope, _| {
            scope.invoke(Dispatch::Virtual, scope.reference(receiver)?, name, descriptor, arguments)
        })
    }

    /// Calls a static method, with a tuple of arguments.
    pub fn call_static<R: JavaType>(
        &self,
        class: &str,
        name: &str,
        descriptor: &str,
        arguments: impl Arguments,
    ) -> Result<R, Thrown> {
        self.0.checked(|scope, _| scope.invoke(Dispatch::Static, scope.class(class)?, name, descriptor, arguments))
    }

    /// Reads an instance field.
    pub fn get<T: JavaType>(&self, object: Local, name: &str, descriptor: &str) -> Result<T, Thrown> {
        self.0.checked(|scope, vm| {
            let object = scope.reference(object)?;
            let (field, _) = scope.field::<T>(object, name, &Mutf8::encode(descriptor))?;
            T::read(scope, vm.host.get_field(vm.nullable(object), field, T::TYPE.kind())?)
        })
    }

    /// Writes an instance field.
    pub fn set<T: JavaType>(&self, object: Local, name: &str, descriptor: &str, value: T) -> Result<(), Thrown> {
        self.0.checked(|scope, vm| {
            let (object, descriptor) = (scope.reference(object)?, Mutf8::encode(descriptor));
            let (field, declared) = scope.field::<T>(object, name, &descriptor)?;
            let value = value.write(scope)?;
            scope.check_store(value, T::TYPE, declared)?;
            vm.host.set_field(vm.nullable(object), field, T::TYPE.kind(), value.slot(vm))
        })
    }
}

impl<'a> Entered<'a> {
    /// Runs `body`, still in the VM, in a new scope.
    ///
    /// # Safety
    /// As for [`run`](Scope::run), and `this` is null or stays live.
    pub(super) unsafe fn open<R>(env: &JniEnv, this: Handle, body: impl FnOnce(&Entered<'_>) -> R) -> R {
        let serial = NEWEST.get() + 1;
        NEWEST.set(serial);
        let outer = INNERMOST.replace(serial);
        let _restore = Finally(|| INNERMOST.set(outer));
        // SAFETY: as the caller promises.
        env.with_frame(|| body(&Entered { env, this: unsafe { Ref::new(this) }, serial }))
    }

    pub(super) fn vm(&self) -> InVm<'a> {
        InVm { env: self.env, host: self.env.host() }
    }

    pub(super) fn outside<R>(&self, body: impl FnOnce(&Scope<'_>) -> R) -> R {
        self.env.host().leave();
        let _enter = Finally(|| self.env.host().enter());
        body(&Scope(*self))
    }

    fn inside<R>(&self, body: impl FnOnce(&Self, InVm<'a>) -> Result<R, Thrown>) -> Result<R, Thrown> {
        let vm = self.vm();
        // The objects of an outer scope would land in the inner one's frame, and be released with it.
        assert_eq!(INNERMOST.get(), self.serial, "only a thread's innermost scope can be used");
        vm.host.enter();
        let _leave = Finally(|| vm.host.leave());
        body(self, vm)
    }

    /// Enters the VM, but does nothing there until a pending exception has been caught.
    fn checked<R>(&self, body: impl FnOnce(&Self, InVm<'a>) -> Result<R, Thrown>) -> Result<R, Thrown> {
        self.inside(|_, vm| if vm.host.exception().is_null() { body(self, vm) } else { Err(Thrown) })
    }

    pub(super) fn hold(&self, reference: Ref) -> Local {
        Local { reference, scope: self.serial }
    }

    pub(super) fn reference(&self, local: Local) -> Result<Ref, Thrown> {
        if local.scope == self.serial {
            return Ok(local.reference);
        }
        Err(self.vm().host.throw("java/lang/IllegalStateException", Some("a Local was used outside its Scope")))
    }

    fn class(&self, name: &str) -> Result<Ref, Thrown> {
        Ok(self.vm().local(self.vm().host.find_class(&Mutf8::encode(name), Lookup::Caller)?))
    }

    fn class_of(&self, object: Ref) -> Object {
        self.vm().host.class_of(self.vm().nullable(object))
    }

    fn refuse(&self, mismatch: &Mismatch) -> Thrown {
        self.vm().throw("java/lang/IllegalArgumentException", format_args!("{mismatch}"))
    }

    fn field<'d, T: JavaType>(
        &self,
        object: Ref,
        name: &str,
        descriptor: &'d Mutf8,
    ) -> Result<(FieldId, FieldType<'d>), Thrown> {
        let declared = FieldType::parse(descriptor).ok().filter(|&declared| T::TYPE.fits(declared));
        let declared = declared.ok_or_else(|| self.refuse(&T::TYPE.mismatch(descriptor)))?;
        Ok((self.vm().host.field(self.class_of(object), &Mutf8::encode(name), descriptor, false)?, declared))
    }

    fn check_store(&self, value: Bits, rust: Type, declared: FieldType<'_>) -> Result<(), Thrown> {
        let Some(class) = declared.class_name().filter(|_| !rust.is_always(declared)) else { return Ok(()) };
        let is_universal = declared.element().class_name().is_none_or(|name| name.as_bytes().starts_with(b"java/"));
        if !is_universal && value.slot(self.vm()) != 0 {
            let exception_class = "java/lang/IllegalArgumentException";
            return Err(self.vm().throw(exception_class, format_args!("cannot check that an object is a {declared}")));
        }
        value.check_class(self.vm(), class, Lookup::Boot)
    }

    fn construct(&self, class: Ref, descriptor: &str, arguments: impl Arguments) -> Result<Local, Thrown> {
        let object = self.vm().local(self.vm().host.allocate(self.vm().nullable(class))?);
        self.invoke::<_, ()>(Dispatch::Nonvirtual, object, "<init>", descriptor, arguments)?;
        Ok(self.hold(object))
    }

    /// `target` is the class of a static method, and otherwise the receiver.
    fn invoke<A: Arguments, R: JavaType>(
        &self,
        dispatch: Dispatch,
        target: Ref,
        name: &str,
        descriptor: &str,
        arguments: A,
    ) -> Result<R, Thrown> {
        let (vm, descriptor, is_static) = (self.vm(), Mutf8::encode(descriptor), dispatch == Dispatch::Static);
        let parsed = check_types::<A, R>(&descriptor).map_err(|mismatch| self.refuse(&mismatch))?;
        if name.starts_with('<') && dispatch != Dispatch::Nonvirtual {
            return Err(vm.host.throw("java/lang/NoSuchMethodError", Some(name)));
        }
        let class = if is_static { vm.nullable(target) } else { self.class_of(target) };
        let method = vm.host.method(class, &Mutf8::encode(name), &descriptor, is_static)?;
        let result = self.env.with_frame(|| {
            let values = arguments.write(self)?;
            for ((&value, &rust), declared) in values.iter().zip(A::TYPES).zip(parsed.parameters()) {
                self.check_store(value, rust, declared)?;
            }
            // Nothing collects from here until the host has the arguments.
            let mut slots: SmallVec<[u64; 8]> =
                (!is_static).then(|| vm.nullable(target).0.into()).into_iter().collect();
            for (value, rust) in values.iter().zip(A::TYPES) {
                slots.push(value.slot(vm));
                slots.extend(matches!(rust.kind(), Kind::Long | Kind::Double).then_some(0));
            }
            vm.host.call(method, dispatch, &slots)
        });
        R::read(self, result?)
    }
}
