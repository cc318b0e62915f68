//! Rust values as Java values, and back.

use std::any::type_name as rust_name;
use std::{fmt, slice};

use interp::Slot;

use super::error::{Attempt, Failure};
use super::{Class, Error, Object, Type};
use crate::string::string;
use crate::{Env, Kind, Obj, Value, boxes};

crate::known! {
    mod object = "java/lang/Object" {}
}

/// A Rust value that can be given to Java. The [module's table](super) lists them.
pub trait ToJava {
    /// Its class, or `None` if it is null.
    #[doc(hidden)]
    fn java_type<'e>(&'e self, env: &'e Env) -> Attempt<Option<&'e Type>>;

    #[doc(hidden)]
    fn to_java<'e>(&self, env: &'e Env) -> Attempt<Value<'e>>;

    /// A quicker way to a number's value.
    #[doc(hidden)]
    fn primitive(&self) -> Option<(Kind, Slot)> {
        None
    }
}

/// A Rust value whose slices can be given to Java as arrays.
pub trait Element: ToJava {
    #[doc(hidden)]
    fn element_type(env: &Env) -> Attempt<&Type>;

    #[doc(hidden)]
    fn new_array<'e>(env: &'e Env, elements: &[Self]) -> Attempt<Obj<'e>>
    where
        Self: Sized,
    {
        array_of(env, Self::element_type(env)?, elements)
    }
}

/// A Rust value that can be had from Java. The [module's table](super) lists them.
pub trait FromJava: Sized {
    #[doc(hidden)]
    fn from_java(env: &Env, value: Value<'_>) -> Attempt<Self>;

    /// Copies a whole array at once, if its elements are laid out as these are.
    #[doc(hidden)]
    fn copy_array(_: &Env, _: Obj<'_>) -> Option<Vec<Self>> {
        None
    }
}

/// The arguments of a call: a tuple of up to twelve [`ToJava`] values, or one by itself.
pub trait Arguments {
    #[doc(hidden)]
    fn with<R>(&self, call: impl FnOnce(&[&dyn ToJava]) -> Attempt<R>) -> Attempt<R>;
}

impl<T: ToJava> Arguments for T {
    #[inline]
    fn with<R>(&self, call: impl FnOnce(&[&dyn ToJava]) -> Attempt<R>) -> Attempt<R> {
        call(&[self])
    }
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: ToJava, $($rest: ToJava),*)?> Arguments for ($($first, $($rest),*)?) {
            #[inline]
            #[allow(non_snake_case)]
            fn with<R>(&self, call: impl FnOnce(&[&dyn ToJava]) -> Attempt<R>) -> Attempt<R> {
                let ($($first, $($rest),*)?) = self;
                call(&[$($first, $($rest),*)?])
            }
        }
        $(tuples!($($rest)*);)?
    };
}

tuples!(A B C D E F G H I J K L);

/// `value` as assignment to a `class` would have it: widened, boxed or unboxed.
#[inline]
pub(super) fn coerce<'e>(env: &'e Env, value: Value<'e>, class: &Type) -> Attempt<Value<'e>> {
    let suits = match value {
        Value::Reference(Some(object)) => env.is_instance(object, class),
        _ => value.kind() == class.kind(),
    };
    if suits { Ok(value) } else { convert(env, value, class) }
}

fn convert<'e>(env: &'e Env, value: Value<'e>, class: &Type) -> Attempt<Value<'e>> {
    let converted = match class.kind() {
        Kind::Reference => boxes::value_of(env, value)?.filter(|&it| env.is_instance(it, class)).map(Value::from),
        kind => primitive(env, value, kind),
    };
    converted.ok_or_else(|| mismatch(describe(env, value), type_name(Some(class))))
}

fn primitive<'e>(env: &'e Env, value: Value<'e>, kind: Kind) -> Option<Value<'e>> {
    value.object().map_or_else(|| value.widen(kind), |object| boxes::unboxed(env, object, kind))
}

pub(super) fn array_of<'e>(env: &'e Env, class: &Type, elements: &[impl ToJava]) -> Attempt<Obj<'e>> {
    let array = env.new_array(class, elements.len())?;
    for (index, element) in elements.iter().enumerate() {
        env.scoped(|env| Attempt::Ok(env.set_element(array, index, coerce(env, element.to_java(env)?, class)?)?))?;
    }
    Ok(array)
}

/// A class as Java source names it.
pub(super) fn type_name(class: Option<&Type>) -> String {
    class.map_or("null".into(), |class| class.element().external_name() + &"[]".repeat(class.dimensions().into()))
}

fn describe(env: &Env, value: Value<'_>) -> String {
    match value {
        Value::Reference(object) => type_name(object.map(|object| env.class_of(object))),
        _ => value.kind().name().into(),
    }
}

pub(super) fn mismatch(from: impl fmt::Display, to: impl fmt::Display) -> Failure {
    Error::Conversion { from: from.to_string(), to: to.to_string() }.into()
}

#[cold]
fn refuse<T>(env: &Env, value: Value<'_>) -> Failure {
    // `alloc::vec::Vec<alloc::string::String>` reads better as `Vec<String>`.
    let name: String = rust_name::<T>().split_inclusive('<').filter_map(|path| path.rsplit("::").next()).collect();
    mismatch(describe(env, value), name)
}

/// Types whose values are all of one class.
macro_rules! to_java {
    ($($type:ty: |$env:ident, $this:ident| $class:expr, $value:expr $(, $primitive:item, $new_array:item)?;)*) => {$(
        impl ToJava for $type {
            fn java_type<'e>(&'e self, env: &'e Env) -> Attempt<Option<&'e Type>> {
                Self::element_type(env).map(Some)
            }

            #[inline]
            #[allow(unused_variables)]
            fn to_java<'e>(&self, $env: &'e Env) -> Attempt<Value<'e>> {
                let $this = self;
                Ok($value)
            }

            $($primitive)?
        }

        impl Element for $type {
            fn element_type($env: &Env) -> Attempt<&Type> {
                Ok($class)
            }

            $($new_array)?
        }
    )*};
}

/// Rust's numbers, each with the Java one that has the same bits.
macro_rules! numbers {
    ($($type:ty as $java:ty, $kind:ident, $slot:ident;)*) => {$(
        to_java! {
            $type: |env, this| env.vm().universe().primitive(Kind::$kind), Value::$kind(*this as $java),
            fn primitive(&self) -> Option<(Kind, Slot)> {
                Some((Kind::$kind, Slot::$slot((*self as $java).into())))
            },
            fn new_array<'e>(env: &'e Env, elements: &[Self]) -> Attempt<Obj<'e>> {
                // SAFETY: the two types have one layout.
                let elements = unsafe { slice::from_raw_parts(elements.as_ptr().cast::<$java>(), elements.len()) };
                Ok(env.new_primitive_array(elements)?)
            };
        }

        impl FromJava for $type {
            #[inline]
            fn from_java(env: &Env, value: Value<'_>) -> Attempt<Self> {
                match if value.kind() == Kind::$kind { Some(value) } else { primitive(env, value, Kind::$kind) } {
                    Some(Value::$kind(number)) => Ok(number as $type),
                    _ => Err(refuse::<Self>(env, value)),
                }
            }

            fn copy_array(env: &Env, array: Obj<'_>) -> Option<Vec<Self>> {
                let length = env.array_length(array)?;
                (env.class_of(array).component()?.kind() == Kind::$kind).then(|| {
                    let mut copy = Vec::<Self>::with_capacity(length);
                    // SAFETY: both have `length` elements of this size, any bits are a value, and nothing collects.
                    unsafe {
                        heap::bulk::copy(env.elements(array), copy.as_mut_ptr().cast(), length * size_of::<Self>());
                        copy.set_len(length);
                    }
                    copy
                })
            }
        }
    )*};
}

numbers! {
    i8 as i8, Byte, from_int;
    u8 as i8, Byte, from_int;
    u16 as u16, Char, from_int;
    i16 as i16, Short, from_int;
    i32 as i32, Int, from_int;
    i64 as i64, Long, from_long;
    f32 as f32, Float, from_float;
    f64 as f64, Double, from_double;
}

to_java! {
    bool: |env, this| env.vm().universe().primitive(Kind::Boolean), Value::Boolean(*this);
    char: |env, this| env.vm().universe().primitive(Kind::Char),
        Value::Char((*this).try_into().map_err(|_| mismatch(format_args!("{this:?}"), "char"))?);
    str: |env, this| string::CLASS.get(env)?, env.new_string(this)?.into();
    String: |env, this| string::CLASS.get(env)?, env.new_string(this)?.into();
    Class: |env, this| env.vm().mirrors().class(), this.as_object().to_java(env)?;
}

impl ToJava for Object {
    fn java_type<'e>(&'e self, env: &'e Env) -> Attempt<Option<&'e Type>> {
        Ok(Some(env.class_of(self.local(env)?)))
    }

    #[inline]
    fn to_java<'e>(&self, env: &'e Env) -> Attempt<Value<'e>> {
        self.local(env).map(Value::from)
    }
}

impl Element for Object {
    fn element_type(env: &Env) -> Attempt<&Type> {
        Ok(object::CLASS.get(env)?)
    }
}

impl<T: ToJava + ?Sized> ToJava for &T {
    fn java_type<'e>(&'e self, env: &'e Env) -> Attempt<Option<&'e Type>> {
        T::java_type(self, env)
    }

    #[inline]
    fn to_java<'e>(&self, env: &'e Env) -> Attempt<Value<'e>> {
        T::to_java(self, env)
    }

    fn primitive(&self) -> Option<(Kind, Slot)> {
        T::primitive(self)
    }
}

impl<T: Element + ?Sized> Element for &T {
    fn element_type(env: &Env) -> Attempt<&Type> {
        T::element_type(env)
    }
}

/// An `Option<i32>` is an `Integer`.
impl<T: ToJava> ToJava for Option<T> {
    fn java_type<'e>(&'e self, env: &'e Env) -> Attempt<Option<&'e Type>> {
        let class = self.as_ref().map_or(Ok(None), |value| value.java_type(env))?;
        Ok(class.map(|class| boxes::class_of(env, class)).transpose()?)
    }

    fn to_java<'e>(&self, env: &'e Env) -> Attempt<Value<'e>> {
        self.as_ref().map_or(Ok(Value::NULL), |value| Ok(boxes::value_of(env, value.to_java(env)?)?.into()))
    }
}

impl<T: Element> Element for Option<T> {
    fn element_type(env: &Env) -> Attempt<&Type> {
        Ok(boxes::class_of(env, T::element_type(env)?)?)
    }
}

macro_rules! sequences {
    ($($type:ty $(where $length:ident)?),*) => {$(
        impl<T: Element $(, const $length: usize)?> ToJava for $type {
            fn java_type<'e>(&'e self, env: &'e Env) -> Attempt<Option<&'e Type>> {
                Self::element_type(env).map(Some)
            }

            fn to_java<'e>(&self, env: &'e Env) -> Attempt<Value<'e>> {
                T::new_array(env, self).map(Value::from)
            }
        }

        impl<T: Element $(, const $length: usize)?> Element for $type {
            fn element_type(env: &Env) -> Attempt<&Type> {
                Ok(env.array_of(T::element_type(env)?)?)
            }
        }
    )*};
}

sequences!([T], Vec<T>, [T; N] where N);

impl FromJava for () {
    #[inline]
    fn from_java(_: &Env, _: Value<'_>) -> Attempt<Self> {
        Ok(())
    }
}

impl FromJava for bool {
    #[inline]
    fn from_java(env: &Env, value: Value<'_>) -> Attempt<Self> {
        match primitive(env, value, Kind::Boolean) {
            Some(Value::Boolean(truth)) => Ok(truth),
            _ => Err(refuse::<Self>(env, value)),
        }
    }
}

impl FromJava for char {
    fn from_java(env: &Env, value: Value<'_>) -> Attempt<Self> {
        let unit = u16::from_java(env, value).map_err(|_| refuse::<Self>(env, value))?;
        char::from_u32(unit.into()).ok_or_else(|| mismatch(format_args!("the surrogate {unit:#x}"), "char"))
    }
}

/// A lone surrogate becomes U+FFFD.
impl FromJava for String {
    fn from_java(env: &Env, value: Value<'_>) -> Attempt<Self> {
        let class = string::CLASS.get(env)?;
        let text = value.object().filter(|&object| env.class_of(object) == class);
        text.map(|text| env.rust_string(text)).ok_or_else(|| refuse::<Self>(env, value))
    }
}

impl FromJava for Object {
    fn from_java(env: &Env, value: Value<'_>) -> Attempt<Self> {
        boxes::value_of(env, value)?.map(|object| Self::new(env, object)).ok_or_else(|| refuse::<Self>(env, value))
    }
}

impl FromJava for Class {
    fn from_java(env: &Env, value: Value<'_>) -> Attempt<Self> {
        let class = value.object().and_then(|mirror| env.mirrored(mirror));
        class.map(|class| Self::new(env, class)).ok_or_else(|| refuse::<Self>(env, value))
    }
}

impl<T: FromJava> FromJava for Option<T> {
    #[inline]
    fn from_java(env: &Env, value: Value<'_>) -> Attempt<Self> {
        if let Value::Reference(None) | Value::Void = value { Ok(None) } else { T::from_java(env, value).map(Some) }
    }
}

impl<T: FromJava> FromJava for Vec<T> {
    fn from_java(env: &Env, value: Value<'_>) -> Attempt<Self> {
        let array = value.object().and_then(|array| Some((array, env.array_length(array)?)));
        let (array, length) = array.ok_or_else(|| refuse::<Self>(env, value))?;
        let element = |index| env.scoped(|env| T::from_java(env, env.element(array, index)?));
        T::copy_array(env, array).map_or_else(|| (0..length).map(element).collect(), Ok)
    }
}
