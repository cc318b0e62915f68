//! Calling a method whose parameters' classes are known.

use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::{fmt, slice};

use classfile::MethodFlags;
use interp::Slot;
use smallvec::SmallVec;

use super::convert::{array_of, coerce};
use super::error::Attempt;
use super::{Arguments, Class, Error, FromJava, Result, ToJava, Type};
use crate::{Env, Kind, Obj, Value};

/// The 255 slots that a method can take (JVMS 4.3.3), and a spare one.
const MAX_SLOTS: usize = 256;

/// A method with the classes of its parameters.
#[derive(Clone)]
pub(super) struct Callable<'a> {
    pub method: &'a crate::Method,
    pub parameters: SmallVec<[&'a Type; 4]>,
    result: Kind,
}

impl<'a> Callable<'a> {
    pub fn new(env: &'a Env, method: &'a crate::Method) -> crate::Result<Self> {
        let (signature, loader) = (method.signature(), method.class().loader());
        let parameters = signature.parameters().map(|parameter| env.require_type(loader, parameter.text()));
        Ok(Self { method, parameters: parameters.collect::<crate::Result<_>>()?, result: signature.result_kind() })
    }

    /// The element class of a last parameter that takes any number of arguments.
    #[inline]
    pub fn variadic(&self) -> Option<&'a Type> {
        let is_variadic = self.method.flags().contains(MethodFlags::VARARGS);
        self.parameters.last().filter(|_| is_variadic)?.component()
    }

    /// Converts and checks `arguments`, and makes the call. An instance method has a `receiver` of its class.
    #[inline]
    pub fn call<'e>(&self, env: &'e Env, receiver: Option<Obj<'e>>, arguments: &[&dyn ToJava]) -> Attempt<Value<'e>> {
        let spread = match self.variadic() {
            Some(element) if !self.ends_with_array(env, arguments)? => Some(element),
            _ => None,
        };
        let fixed = self.parameters.len() - usize::from(spread.is_some());
        if arguments.len() < fixed || arguments.len() > fixed && spread.is_none() {
            let given = arguments.len() + usize::from(receiver.is_some());
            return Err(Error::ArgumentCount { method: self.method.to_string(), given }.into());
        }
        let is_static = self.method.is_static();
        let mut frame = Frame::new(usize::from(!is_static));
        for (argument, parameter) in arguments[..fixed].iter().zip(&self.parameters) {
            match argument.primitive() {
                Some((kind, slot)) if kind == parameter.kind() => frame.push_primitive(kind, slot),
                _ => frame.push(env, coerce(env, argument.to_java(env)?, parameter)?),
            }
        }
        if let Some(element) = spread {
            frame.push(env, array_of(env, element, &arguments[fixed..])?.into());
        }
        let (method, this) = match receiver {
            Some(receiver) => (env.select(receiver, self.method)?, Some(receiver)),
            None if is_static => (env.initialise(self.method.class()).map(|_| self.method)?, None),
            None => (self.method, Some(env.allocate(self.method.class())?)),
        };
        let (record, slots) = (env.vm().method_record(method), frame.finish(env, this));
        // SAFETY: each value has been checked against its parameter's class, and nothing has collected since it was
        // read. Loader constraints give an overrider the same classes.
        let result = unsafe { Value::from_slot(env, self.result, env.thread.call(record, slots)?) };
        Ok(if receiver.is_none() && this.is_some() { this.into() } else { result })
    }

    /// Whether the last argument can be the whole array of a variadic method.
    fn ends_with_array(&self, env: &Env, arguments: &[&dyn ToJava]) -> Attempt<bool> {
        match (arguments.last(), self.parameters.last()) {
            (Some(last), Some(array)) if arguments.len() == self.parameters.len() => {
                Ok(last.java_type(env)?.is_none_or(|class| class.is_subtype_of(array)))
            }
            _ => Ok(false),
        }
    }
}

/// The argument slots of a call. References go in last, since making a later argument can move them.
struct Frame<'e> {
    slots: [MaybeUninit<Slot>; MAX_SLOTS],
    length: usize,
    references: SmallVec<[(usize, Obj<'e>); 6]>,
}

impl<'e> Frame<'e> {
    #[inline]
    fn new(receiver_slots: usize) -> Self {
        let mut frame = Self {
            slots: [const { MaybeUninit::uninit() }; MAX_SLOTS],
            length: receiver_slots,
            references: SmallVec::new(),
        };
        frame.slots[0].write(Slot::ZERO);
        frame
    }

    #[inline]
    fn push_primitive(&mut self, kind: Kind, slot: Slot) {
        self.slots[self.length].write(slot);
        self.slots[self.length + 1].write(slot);
        self.length += kind.slots();
    }

    fn push(&mut self, env: &Env, value: Value<'e>) {
        if let Some(object) = value.object() {
            self.references.push((self.length, object));
        }
        self.push_primitive(value.kind(), value.to_slot(env));
    }

    /// The slots, which are good until the next collection.
    #[inline]
    fn finish(&mut self, env: &Env, receiver: Option<Obj<'_>>) -> &[Slot] {
        let mut write = |index: usize, object| _ = self.slots[index].write(Slot::from_ref(env.raw(object)));
        self.references.iter().for_each(|&(index, object)| write(index, Some(object)));
        if receiver.is_some() {
            write(0, receiver);
        }
        // SAFETY: every slot below `length` has been written.
        unsafe { slice::from_raw_parts(self.slots.as_ptr().cast(), self.length) }
    }
}

/// A method or constructor that has been [looked up](Class::method), and is quick to call.
#[derive(Clone)]
pub struct Method {
    /// Its records last as long as `class`, whose loader keeps the classes that it has asked for.
    callable: Callable<'static>,
    takes_receiver: bool,
    class: Class,
}

impl Method {
    pub(super) fn new(env: &Env, class: Class, method: &crate::Method) -> Attempt<Self> {
        let Callable { parameters, result, .. } = Callable::new(env, method)?;
        // SAFETY: as the field says. No reference leaves this type.
        let callable = unsafe {
            let parameters = parameters.into_iter().map(|class| NonNull::from(class).as_ref()).collect();
            Callable { method: NonNull::from(method).as_ref(), parameters, result }
        };
        Ok(Self { callable, takes_receiver: !method.is_static() && !method.is_constructor(), class })
    }

    /// Calls it. An instance method takes its receiver first, and runs that object's overrider.
    #[inline]
    pub fn call<R: FromJava>(&self, arguments: impl Arguments) -> Result<R> {
        self.class.java().run(|env| R::from_java(env, arguments.with(|all| self.call_with(env, all))?))
    }

    fn call_with<'e>(&self, env: &'e Env, arguments: &[&dyn ToJava]) -> Attempt<Value<'e>> {
        let (receiver, rest) = match arguments {
            _ if !self.takes_receiver => (None, arguments),
            [first, rest @ ..] => {
                (Some(env.non_null(coerce(env, first.to_java(env)?, self.class.record())?.object())?), rest)
            }
            [] => return Err(Error::ArgumentCount { method: self.callable.method.to_string(), given: 0 }.into()),
        };
        self.callable.call(env, receiver, rest)
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Method({})", self.callable.method)
    }
}
