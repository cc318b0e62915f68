//! Primitive values as objects.

use crate::{Class, Env, Field, Kind, KnownClass, KnownMethod, Obj, Result, Value};

macro_rules! boxes {
    ($($index:literal $letter:literal $name:literal,)*) => {
        /// In the order of [`Kind::PRIMITIVES`], as the other two tables are.
        pub(crate) const NAMES: [&str; 8] = [$($name),*];
        static CLASSES: [KnownClass; 8] = [$(KnownClass::new($name)),*];
        static VALUE_OF: [KnownMethod; 8] =
            [$(KnownMethod::new(&CLASSES[$index], "valueOf", concat!("(", $letter, ")L", $name, ";"))),*];
    };
}

boxes! {
    0 "Z" "java/lang/Boolean",
    1 "B" "java/lang/Byte",
    2 "C" "java/lang/Character",
    3 "S" "java/lang/Short",
    4 "I" "java/lang/Integer",
    5 "J" "java/lang/Long",
    6 "F" "java/lang/Float",
    7 "D" "java/lang/Double",
}

/// The class that boxes a primitive `kind`.
pub fn box_class(kind: Kind) -> Option<&'static KnownClass> {
    CLASSES.get(kind as usize)
}

/// The inverse of [`box_class`].
pub fn boxed_kind(class: &Class) -> Option<Kind> {
    Kind::PRIMITIVES.into_iter().zip(&CLASSES).find_map(|(kind, known)| known.is(class).then_some(kind))
}

/// A new box for a primitive, the object itself for a reference, and null for `void`.
pub fn boxed<'a>(env: &'a Env, value: Value<'a>) -> Result<Option<Obj<'a>>> {
    let Some(class) = box_class(value.kind()) else { return Ok(value.object()) };
    let object = class.allocate(env)?;
    env.set_field(object, env.non_null(value_field(env.class_of(object)))?, value);
    Ok(Some(object))
}

/// As [`boxed`], but through `valueOf`, so that small values share a box as they do in Java code.
pub fn value_of<'a>(env: &'a Env, value: Value<'a>) -> Result<Option<Obj<'a>>> {
    VALUE_OF.get(value.kind() as usize).map_or(Ok(value), |method| method.call(env, &[value])).map(Value::object)
}

/// The value in a box, widened to the primitive `kind`. `None` if it is no box, or the value cannot be widened.
pub fn unboxed<'a>(env: &'a Env, object: Obj<'_>, kind: Kind) -> Option<Value<'a>> {
    env.get_field(object, value_field(env.class_of(object))?).widen(kind)
}

/// The class of a primitive type's box, and any other class itself.
pub(crate) fn class_of<'a>(env: &'a Env, class: &'a Class) -> Result<&'a Class> {
    box_class(class.kind()).map_or(Ok(class), |known| known.get(env))
}

/// The field with the value, if `class` is a box.
fn value_field(class: &Class) -> Option<&Field> {
    class.field_named("value").filter(|field| box_class(field.kind()).is_some_and(|it| it.is(class)))
}
