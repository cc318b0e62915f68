//! Handles to classes: constructors, static members, and arrays.

use std::fmt;
use std::ptr::NonNull;

use super::convert::{array_of, mismatch};
use super::member::{self, Side};
use super::{Arguments, FromJava, Java, Method, Object, Result, ToJava, Type};
use crate::Env;

/// A Java class, interface or array type. It stays loaded as long as any clone of the handle.
///
/// Members are those that Java code on the class path could name: public, and in an exported package.
#[derive(Clone)]
pub struct Class {
    mirror: Object,
    record: NonNull<Type>,
}

// SAFETY: a record is `Sync`.
unsafe impl Send for Class {}
// SAFETY: as for `Send`.
unsafe impl Sync for Class {}

impl Class {
    pub(super) fn new(env: &Env, record: &Type) -> Self {
        Self { mirror: Object::new(env, env.mirror(record)), record: record.into() }
    }

    /// The VM that it is loaded in.
    #[inline]
    pub fn java(&self) -> &Java {
        self.mirror.java()
    }

    /// What `Class.getName` gives.
    pub fn name(&self) -> String {
        self.record().external_name()
    }

    /// Its `java.lang.Class` object.
    pub fn as_object(&self) -> &Object {
        &self.mirror
    }

    /// Makes an instance, with the constructor that suits `arguments`.
    pub fn construct(&self, arguments: impl Arguments) -> Result<Object> {
        self.call("new", arguments)
    }

    /// Calls a static method, or a constructor by the name `new`.
    ///
    /// The overload is the one that a Java compiler would choose if each object were declared as its own class:
    /// the most specific that needs no boxing, or else no variable arity. To choose another, name its parameters,
    /// as in `valueOf(Object)` or `copyOf(int[], int)`.
    pub fn call<R: FromJava>(&self, name: &str, arguments: impl Arguments) -> Result<R> {
        self.java()
            .run(|env| R::from_java(env, arguments.with(|all| member::call(env, self.record(), None, name, all))?))
    }

    /// Looks up a method or constructor once, to call it often. An overloaded name needs its parameters, as in
    /// `max(long, long)` or `new(String)`.
    pub fn method(&self, name: &str) -> Result<Method> {
        self.java().run(|env| Method::new(env, self.clone(), member::only_method(self.record(), name)?))
    }

    /// Reads a static field.
    pub fn get<R: FromJava>(&self, field: &str) -> Result<R> {
        self.java().run(|env| {
            let field = member::field(self.record(), Side::Static, field)?;
            env.initialise(field.class())?;
            R::from_java(env, env.get_field(env.mirror(field.class()), field))
        })
    }

    /// Writes a static field that is not final.
    pub fn set(&self, field: &str, value: impl ToJava) -> Result<()> {
        self.java().run(|env| {
            let field = member::field(self.record(), Side::Static, field)?;
            env.initialise(field.class())?;
            member::assign(env, env.mirror(field.class()), field, &value)
        })
    }

    /// Makes an array whose elements are of this class. A plain slice of [`Object`]s becomes an `Object[]`.
    pub fn array<T: ToJava>(&self, elements: &[T]) -> Result<Object> {
        self.java().run(|env| {
            if self.record().kind() == crate::Kind::Void {
                return Err(mismatch("void", "an element type"));
            }
            Ok(Object::new(env, array_of(env, self.record(), elements)?))
        })
    }

    pub(super) fn record(&self) -> &Type {
        // SAFETY: the mirror keeps its class loaded.
        unsafe { self.record.as_ref() }
    }
}

impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        self.record == other.record
    }
}

impl Eq for Class {}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Class({})", self.record())
    }
}
