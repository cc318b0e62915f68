//! Rust closures that Java calls: as native methods, and as instances of functional interfaces.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use classfile::{ClassBuilder, FieldFlags, MethodFlags, Version};
use heap::{Root, Strength};
use interp::Slot;
use loader::{Definition, Role};
use parking_lot::RwLock;
use smallvec::SmallVec;

use super::convert::{coerce, mismatch};
use super::error::{Attempt, Failure};
use super::member::{self, Pattern};
use super::{Class, Error, FromJava, Object, Result, ToJava, Type};
use crate::{Env, Kind, Method, Mutf8, Obj, Value};

/// The field of an interface's implementation that holds the [`Key`] of its closure.
const KEY_FIELD: &str = "closure";

/// What a closure can return: `()`, a [`ToJava`] value, or a `Result` of one of those.
///
/// An [`Error::Exception`] is thrown as it is, and any other error as a `RuntimeException` with its text.
pub trait Reply {
    #[doc(hidden)]
    type Value: Answer;

    /// Runs outside the VM, as an error's `Display` and `Drop` are the embedder's code.
    #[doc(hidden)]
    fn settle(self) -> Result<Self::Value, Refusal>;
}

/// The value in a [`Reply`].
pub trait Answer {
    fn value<'e>(&self, env: &'e Env) -> Attempt<Value<'e>>;
}

/// Why a closure gave no value.
pub enum Refusal {
    Java(Error),
    Rust(String),
}

impl Answer for () {
    fn value<'e>(&self, _: &'e Env) -> Attempt<Value<'e>> {
        Ok(Value::Void)
    }
}

impl<T: ToJava> Answer for T {
    fn value<'e>(&self, env: &'e Env) -> Attempt<Value<'e>> {
        self.to_java(env)
    }
}

impl<T: Answer> Reply for T {
    type Value = T;

    fn settle(self) -> Result<T, Refusal> {
        Ok(self)
    }
}

impl<T: Answer, E: Into<Box<dyn std::error::Error>>> Reply for Result<T, E> {
    type Value = T;

    fn settle(self) -> Result<T, Refusal> {
        self.map_err(|error| match error.into().downcast() {
            Ok(error) => Refusal::Java(*error),
            Err(error) => Refusal::Rust(error.to_string()),
        })
    }
}

/// A `Fn` of up to twelve [`FromJava`] values that gives a [`Reply`]. A panic in it becomes a `RuntimeException`.
pub trait Closure<Parameters>: Send + Sync + 'static {
    #[doc(hidden)]
    const ARITY: usize;

    #[doc(hidden)]
    fn call<'e>(&self, env: &'e Env, arguments: &[Value<'_>]) -> Attempt<Value<'e>>;
}

macro_rules! arities {
    ($($first:ident $($rest:ident)*)?) => {
        impl<Function, R: Reply, $($first: FromJava, $($rest: FromJava),*)?> Closure<($($first, $($rest),*)?)> for Function
        where
            Function: Fn($($first, $($rest),*)?) -> R + Send + Sync + 'static,
        {
            const ARITY: usize = <[&str]>::len(&[$(stringify!($first), $(stringify!($rest)),*)?]);

            #[allow(non_snake_case)]
            fn call<'e>(&self, env: &'e Env, arguments: &[Value<'_>]) -> Attempt<Value<'e>> {
                let &[$($first, $($rest),*)?] = arguments else {
                    return Err(mismatch(format_args!("{} arguments", arguments.len()), "the closure's parameters"));
                };
                $(let ($first, $($rest),*) = ($first::from_java(env, $first)?, $($rest::from_java(env, $rest)?),*);)?
                run_outside(env, || self($($first, $($rest),*)?))
            }
        }
        $(arities!($($rest)*);)?
    };
}

arities!(A B C D E F G H I J K L);

fn run_outside<R: Reply>(env: &Env, closure: impl FnOnce() -> R) -> Attempt<Value<'_>> {
    let outcome = env.thread.mutator().outside(|| {
        catch_unwind(AssertUnwindSafe(|| closure().settle())).unwrap_or_else(|panic| Err(describe_panic(panic)))
    });
    match outcome {
        Ok(answer) => answer.value(env),
        Err(Refusal::Java(error)) => Err(error.into()),
        Err(Refusal::Rust(message)) => Err(env.throw_new("java/lang/RuntimeException", message).into()),
    }
}

fn describe_panic(panic: Box<dyn Any + Send>) -> Refusal {
    let text = panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    Refusal::Rust(text.map_or("Rust code panicked".into(), |text| format!("Rust code panicked: {text}")))
}

type Erased = Arc<dyn for<'e> Fn(&'e Env, &[Value<'_>]) -> Attempt<Value<'e>> + Send + Sync>;

/// Names a closure among a VM's [`Closures`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key(pub usize);

impl Key {
    pub const NONE: Self = Self(0);
    /// Stands for the key in the receiver's field.
    const IN_RECEIVER: Self = Self(usize::MAX);
}

/// The closures that Java can call. Each is dropped some time after its owner, an object or a class, has died.
#[derive(Default)]
pub(crate) struct Closures(RwLock<Table>);

#[derive(Default)]
struct Table {
    /// A key is one more than its index. The root is a weak one, to the owner.
    entries: Vec<Option<(Root, Erased)>>,
    free: Vec<usize>,
}

impl Closures {
    /// Also gives the closures of dead owners, for the caller to drop outside the VM.
    fn insert(&self, env: &Env, owner: Obj<'_>, closure: Erased) -> (Key, Vec<Erased>) {
        let (Table { entries, free }, heap) = (&mut *self.0.write(), env.vm().heap());
        let mut dead = Vec::new();
        if free.is_empty() {
            for (index, entry) in entries.iter_mut().enumerate() {
                // SAFETY: the table owns its roots.
                if let Some((root, closure)) = entry.take_if(|(root, _)| unsafe { root.get() }.is_null()) {
                    // SAFETY: as above.
                    unsafe { heap.free_root(root) };
                    dead.push(closure);
                }
                free.extend(entry.is_none().then_some(index));
            }
            // Keeping half of the table free pays for the next sweep.
            let length = (2 * (entries.len() - free.len())).max(entries.len()).max(8);
            free.extend(entries.len()..length);
            entries.resize(length, None);
        }
        let index = free.pop().expect("the sweep has made room");
        // SAFETY: a handle's object is current.
        entries[index] = Some((unsafe { heap.new_weak(env.raw(owner), Strength::Phantom) }, closure));
        (Key(index + 1), dead)
    }

    fn get(&self, key: Key) -> Option<Erased> {
        self.0.read().entries.get(key.0.checked_sub(1)?)?.as_ref().map(|entry| entry.1.clone())
    }

    /// Runs the closure that is bound to the native `method`.
    ///
    /// # Safety
    /// `slots` are the method's arguments.
    pub unsafe fn call(env: &Env, method: &Method, key: Key, mut slots: *const Slot) -> crate::Result<Slot> {
        let signature = env.vm().method_record(method).descriptor();
        let receiver = (!method.is_static()).then_some(Kind::Reference);
        let mut values = SmallVec::<[Value<'_>; 8]>::new();
        for kind in receiver.into_iter().chain(signature.parameters().map(|parameter| parameter.kind())) {
            // SAFETY: passed on to the caller.
            unsafe {
                values.push(Value::from_slot(env, kind, slots.read()));
                slots = slots.add(kind.slots());
            }
        }
        let (key, arguments) = match key {
            Key::IN_RECEIVER => {
                let key = env.get_field(env.non_null(values[0].object())?, key_field(method.class())).integer();
                (Key(key.unwrap_or(0) as usize), &values[1..])
            }
            key => (key, &values[..]),
        };
        let closure = env.vm().closures.get(key);
        let closure = closure.ok_or_else(|| env.throw_new("java/lang/UnsatisfiedLinkError", method))?;
        let run = || {
            let value = closure(env, arguments)?;
            let Some(result) = signature.result() else { return Ok(Slot::ZERO) };
            if result.kind().is_primitive() && result.kind() == value.kind() {
                return Ok(value.to_slot(env));
            }
            let class = env.require_type(method.class().loader(), result.text())?;
            Ok(coerce(env, value, class)?.to_slot(env))
        };
        run().map_err(|failure: Failure| failure.throw(env))
    }
}

fn key_field(class: &Type) -> &crate::Field {
    class.field_named(KEY_FIELD).expect("`implementation` has declared it")
}

impl Class {
    /// Makes `closure` the body of one of this class's `native` methods, in place of any earlier one.
    ///
    /// The method is named as for [`Class::method`], and need not be public. If it is not static, the closure takes
    /// the receiver first. The class library's own methods cannot be replaced. Every closure is kept for as long as
    /// the class is loaded.
    pub fn bind<P, F: Closure<P>>(&self, name: &str, closure: F) -> Result<()> {
        let (class, closure) = (self.record(), erase(closure));
        let dead = self.java().run(|env| {
            let pattern = Pattern::new(name);
            let in_image = class.module().is_named() && matches!(class.loader().role(), Role::Boot | Role::Platform);
            let is_library =
                class.name().as_bytes().starts_with(b"java/") || in_image && env.vm().library().is_modular();
            let natives = class.methods().iter().filter(|it| it.is_native() && pattern.names(it) && !is_library);
            let method = member::only(class, "bindable native", name, natives.collect())?;
            check_arity(method, method.signature().parameters().count() + usize::from(!method.is_static()), F::ARITY)?;
            let (key, dead) = env.vm().closures.insert(env, env.mirror(class), closure.clone());
            env.vm().method_data(method).binding.bind_closure(method, key);
            Ok(dead)
        });
        dead.map(drop)
    }

    /// Makes an instance of this functional interface whose method is `closure`.
    ///
    /// The closure is dropped by a later call of this function, once Java has collected the instance.
    pub fn implement<P, F: Closure<P>>(&self, closure: F) -> Result<Object> {
        let closure = erase(closure);
        let made = self.java().run(|env| {
            let class = implementation(env, self.record())?;
            for method in class.methods() {
                check_arity(method, method.signature().parameters().count(), F::ARITY)?;
                env.vm().method_data(method).binding.bind_closure(method, Key::IN_RECEIVER);
            }
            let object = env.allocate(class)?;
            let (key, dead) = env.vm().closures.insert(env, object, closure.clone());
            env.set_field(object, key_field(class), Value::Long(key.0 as i64));
            Ok((Object::new(env, object), dead))
        });
        made.map(|(object, _dead)| object)
    }
}

fn erase<P>(closure: impl Closure<P>) -> Erased {
    Arc::new(move |env, arguments| closure.call(env, arguments))
}

fn check_arity(method: &Method, needed: usize, given: usize) -> Attempt<()> {
    if needed == given { Ok(()) } else { Err(mismatch(format_args!("a closure of {given} parameters"), method)) }
}

/// The class that implements the functional `interface` with native methods. It is made on first use.
fn implementation<'e>(env: &'e Env, interface: &'e Type) -> Attempt<&'e Type> {
    let (universe, loader) = (env.vm().universe(), interface.loader());
    // Only the library may define classes in its packages.
    let package = if interface.is_public() { "cortado/" } else { "" };
    let name = format!("{package}{}$$Closure", interface.name());
    let find = || universe.find_loaded(loader, &Mutf8::encode(&name)).filter(|class| class.loader() == loader);
    if let Some(class) = find() {
        return Ok(class);
    }
    let mut class = ClassBuilder::new(&name, Version::java(8));
    class.implements(interface.name()).field(FieldFlags::PRIVATE, KEY_FIELD, "J");
    for method in abstract_methods(interface)? {
        class.declare_method(MethodFlags::PUBLIC | MethodFlags::NATIVE, method.name(), method.descriptor());
    }
    let bytes = class.finish().map_err(|error| mismatch(interface, format_args!("a class: {error}")))?;
    // Another thread may have been quicker.
    let defined = env.define_class(loader, bytes, Definition::default(), None);
    Ok(defined.or_else(|thrown| find().inspect(|_| _ = env.take_exception()).ok_or(thrown))?)
}

/// The one abstract method of a functional interface, with each descriptor that generic supertypes give it.
fn abstract_methods(interface: &Type) -> Attempt<Vec<&Method>> {
    let types = [interface].into_iter().chain(interface.all_interfaces());
    let mut methods = Vec::<&Method>::new();
    for method in types.flat_map(Type::methods).filter(|method| method.is_abstract()) {
        let (name, descriptor) = (method.name(), method.descriptor());
        let of_object = interface.superclass().and_then(|object| object.declared_method(name, descriptor));
        let is_repeated = methods.iter().any(|known| known.name() == name && known.descriptor() == descriptor);
        let has_default = interface.select(method).is_ok_and(|selected| selected.class().is_interface());
        if !(is_repeated || has_default || of_object.is_some_and(Method::is_public)) {
            methods.push(method);
        }
    }
    let shape = |method: &Method| (method.name().to_owned(), method.signature().parameters().count());
    let is_single = methods.first().is_some_and(|first| methods.iter().all(|other| shape(other) == shape(first)));
    if interface.is_interface() && is_single { Ok(methods) } else { Err(mismatch(interface, "a functional interface")) }
}
