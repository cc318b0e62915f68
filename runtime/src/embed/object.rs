//! Handles to objects that outlast a call.

use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

use heap::{Owner, Root};

use super::error::Attempt;
use super::member::{self, Side};
use super::{Arguments, Class, Error, FromJava, Java, Result, ToJava, Type};
use crate::{Env, Obj};

/// A Java object that is not null. It lives as long as any clone of the handle, which any thread may use.
#[derive(Clone)]
pub struct Object(Arc<Global>);

struct Global {
    java: Java,
    root: Root,
    class: NonNull<Type>,
}

// SAFETY: a class is `Sync`.
unsafe impl Send for Global {}
// SAFETY: as for `Send`.
unsafe impl Sync for Global {}

impl Drop for Global {
    fn drop(&mut self) {
        // SAFETY: the root is this value's own, and `java` keeps the heap.
        unsafe { self.java.0.heap().free_root(self.root) };
    }
}

impl Object {
    /// Keeps an object of the lower-level API.
    pub fn new(env: &Env, object: Obj<'_>) -> Self {
        // SAFETY: a handle's object is current.
        let root = unsafe { env.vm().heap().new_root(Owner::IMMORTAL, env.raw(object)) };
        Self(Arc::new(Global { java: Java::of(env), root, class: env.class_of(object).into() }))
    }

    /// The VM that it lives in.
    #[inline]
    pub fn java(&self) -> &Java {
        &self.0.java
    }

    /// Its class.
    pub fn class(&self) -> Result<Class> {
        self.java().run(|env| Ok(Class::new(env, self.record())))
    }

    /// Java's `instanceof`.
    pub fn is_instance(&self, class: &Class) -> bool {
        self.record().is_subtype_of(class.record())
    }

    /// Java's `==`.
    pub fn is_same(&self, other: &Object) -> Result<bool> {
        self.java().run(|env| Ok(other.java().owns(env) && env.same(self.local(env)?, other.local(env)?)))
    }

    /// Calls a public method, chosen as [`Class::call`] chooses.
    pub fn call<R: FromJava>(&self, name: &str, arguments: impl Arguments) -> Result<R> {
        self.java().run(|env| {
            let receiver = self.local(env)?;
            R::from_java(env, arguments.with(|all| member::call(env, self.record(), Some(receiver), name, all))?)
        })
    }

    /// Reads a public field.
    pub fn get<R: FromJava>(&self, field: &str) -> Result<R> {
        self.java().run(|env| {
            R::from_java(env, env.get_field(self.local(env)?, member::field(self.record(), Side::Instance, field)?))
        })
    }

    /// Writes a public field that is not final.
    pub fn set(&self, field: &str, value: impl ToJava) -> Result<()> {
        self.java().run(|env| {
            member::assign(env, self.local(env)?, member::field(self.record(), Side::Instance, field)?, &value)
        })
    }

    /// Copies a string, an array or a box into a Rust value.
    pub fn to<R: FromJava>(&self) -> Result<R> {
        self.java().run(|env| R::from_java(env, self.local(env)?.into()))
    }

    #[inline]
    pub(super) fn local<'e>(&self, env: &'e Env) -> Attempt<Obj<'e>> {
        if !self.java().owns(env) {
            return Err(Error::ForeignObject.into());
        }
        // SAFETY: the root is valid, and of this heap.
        Ok(env.non_null(unsafe { env.rooted(self.0.root) })?)
    }

    pub(super) fn record(&self) -> &Type {
        // SAFETY: the object keeps its class loaded.
        unsafe { self.0.class.as_ref() }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({})", self.record())
    }
}
