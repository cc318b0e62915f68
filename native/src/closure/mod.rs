//! Native methods written in safe Rust.

mod scope;
mod types;

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use constpool::{Kind, MethodDescriptor, Mutf8, Mutf8Buf};

use self::scope::Entered;
#[cfg(any(test, feature = "toy"))]
pub(crate) use self::scope::Finally;
pub use self::scope::{Local, Scope};
pub use self::types::{Arguments, JavaType};
use self::types::{Bits, Type, check_types};
use crate::jni::InVm;
use crate::{Handle, HandleKind, JniEnv, Lookup, Registry, Thrown};

/// A descriptor that is malformed, or that does not go with the Rust types given for it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the descriptor {descriptor} does not fit Rust types that stand for {rust}")]
pub struct Mismatch {
    /// The descriptor given.
    pub descriptor: String,
    /// The descriptor that the Rust types spell.
    pub rust: String,
}

/// A Rust function that can be a [`Closure`]: it takes a [`&Scope`](Scope) and up to twelve [`JavaType`]s, and
/// returns a `Result` of one.
pub trait Body<A, R>: Send + Sync + 'static {
    #[doc(hidden)]
    fn run(&self, scope: &Scope<'_>, arguments: A) -> Result<R, Thrown>;
}

type Run = dyn Fn(&Entered<'_>, &mut dyn Iterator<Item = u64>) -> Result<Bits, Thrown> + Send + Sync;

/// A native method written in safe Rust, with its arguments and result converted by their types.
///
/// It runs outside the VM, as C would, so it may block without holding up a collection. A panic becomes a
/// `java.lang.Error`.
///
/// ```
/// use cortado_native::{Closure, Scope};
///
/// let repeat = |_: &Scope, text: String, count: i32| Ok(text.repeat(count as usize));
/// assert!(Closure::new("(Ljava/lang/String;I)Ljava/lang/String;", repeat).is_ok());
/// assert!(Closure::new("(Ljava/lang/String;J)Ljava/lang/String;", repeat).is_err());
/// ```
pub struct Closure {
    run: Box<Run>,
    descriptor: Mutf8Buf,
    parameters: Box<[Kind]>,
    /// The declared class of the result, unless the Rust type guarantees it.
    result_class: Option<Mutf8Buf>,
}

impl Closure {
    /// Pairs `body` with the descriptor of the method that it implements.
    pub fn new<A: Arguments, R: JavaType>(descriptor: &str, body: impl Body<A, R>) -> Result<Self, Mismatch> {
        let descriptor = Mutf8Buf::from(descriptor);
        let parsed = check_types::<A, R>(&descriptor)?;
        let unproved = parsed.result().filter(|&declared| !R::TYPE.is_always(declared));
        Ok(Self {
            run: Box::new(move |scope, slots| {
                let arguments = A::read(scope, slots)?;
                let result = scope.outside(|scope| catch_unwind(AssertUnwindSafe(|| body.run(scope, arguments))));
                result.unwrap_or_else(|panic| Err(panicked(scope.vm(), &*panic)))?.write(scope)
            }),
            parameters: A::TYPES.iter().map(Type::kind).collect(),
            result_class: unproved.and_then(|declared| declared.class_name()).map(Mutf8Buf::from),
            descriptor,
        })
    }

    /// The method's descriptor.
    pub fn descriptor(&self) -> MethodDescriptor<'_> {
        MethodDescriptor::parse(&self.descriptor).expect("`new` has checked the descriptor")
    }

    /// Runs the method. The parameters and the result are those of [`Signature::call`](crate::Signature::call).
    ///
    /// # Safety
    /// The thread is in the VM and `env` is its own. `arguments` has the slots of this closure's descriptor, and the
    /// collector updates `receiver` during the call.
    pub unsafe fn call(&self, env: &JniEnv, receiver: *mut u32, arguments: *const u64) -> Result<u64, Thrown> {
        let mut slots = self.parameters.iter().scan(arguments, |next, kind| {
            // SAFETY: the caller gives a slot for each parameter.
            Some(unsafe { std::mem::replace(next, next.wrapping_add(kind.slots())).read() })
        });
        let run = |scope: &Entered<'_>| {
            let (result, vm) = ((self.run)(scope, &mut slots), scope.vm());
            match result {
                _ if !vm.host.exception().is_null() => Err(Thrown),
                Err(Thrown) => Err(vm.host.throw("java/lang/Error", Some("a native method failed with no exception"))),
                Ok(result) => {
                    let class = self.result_class.as_deref();
                    class.map_or(Ok(()), |class| result.check_class(vm, class, Lookup::Caller))?;
                    Ok(result.slot(vm))
                }
            }
        };
        // SAFETY: as the caller promises.
        unsafe { Entered::open(env, Handle::new(receiver, HandleKind::Local), run) }
    }
}

fn panicked(vm: InVm<'_>, panic: &(dyn Any + Send)) -> Thrown {
    let message = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
    vm.throw("java/lang/Error", format_args!("a native method panicked: {}", message.unwrap_or("no message")))
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Closure").field(&self.descriptor).finish()
    }
}

impl<F: From<Closure>> Registry<F> {
    /// Adds a [`Closure`] as a method of `class`.
    pub fn add_closure<A: Arguments, R: JavaType>(
        &mut self,
        class: &str,
        name: &str,
        descriptor: &str,
        body: impl Body<A, R>,
    ) -> Result<(), Mismatch> {
        self.add(class, name, descriptor, Closure::new(descriptor, body)?.into());
        Ok(())
    }
}

impl Mismatch {
    fn new(descriptor: &Mutf8, rust: String) -> Self {
        Self { descriptor: descriptor.to_string(), rust }
    }
}
