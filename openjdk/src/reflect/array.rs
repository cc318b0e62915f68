//! `java.lang.reflect.Array`.

use runtime::boxes::{boxed, unboxed};
use runtime::classfile::constpool::descriptor::MAX_DIMENSIONS;
use runtime::{Class, Env, Kind, NativeTable, Obj, Primitive, Result, Value, natives};

use super::illegal_argument;

pub const ARRAY: NativeTable = natives! {
    "getLength" => |env: &Env, array: Obj| length(env, array).map(|length| length as i32),
    "get" => get,
    "getBoolean" => get_as::<bool>,
    "getByte" => get_as::<i8>,
    "getChar" => get_as::<u16>,
    "getShort" => get_as::<i16>,
    "getInt" => get_as::<i32>,
    "getLong" => get_as::<i64>,
    "getFloat" => get_as::<f32>,
    "getDouble" => get_as::<f64>,
    "set" => set,
    "setBoolean" => set_as::<bool>,
    "setByte" => set_as::<i8>,
    "setChar" => set_as::<u16>,
    "setShort" => set_as::<i16>,
    "setInt" => set_as::<i32>,
    "setLong" => set_as::<i64>,
    "setFloat" => set_as::<f32>,
    "setDouble" => set_as::<f64>,
    "newArray" => new_array,
    "multiNewArray" => new_nested,
};

const MISMATCH: &str = "argument type mismatch";

fn length(env: &Env, array: Obj<'_>) -> Result<usize> {
    env.array_length(array).ok_or_else(|| illegal_argument(env, "Argument is not an array"))
}

/// Checks the index, and gives it with the class of the elements.
fn locate<'a>(env: &'a Env, array: Obj<'_>, index: i32, primitive: bool) -> Result<(usize, &'a Class)> {
    let length = length(env, array)?;
    let component = env.non_null(env.class_of(array).component())?;
    if primitive && !component.is_primitive() {
        return Err(illegal_argument(env, "Argument is not an array of primitive type"));
    }
    let index = usize::try_from(index).ok().filter(|&index| index < length);
    Ok((index.ok_or_else(|| env.throw_empty("java/lang/ArrayIndexOutOfBoundsException"))?, component))
}

fn get<'a>(env: &'a Env, array: Obj<'_>, index: i32) -> Result<Option<Obj<'a>>> {
    boxed(env, env.element(array, locate(env, array, index, false)?.0)?)
}

fn get_as<'a, T: Primitive>(env: &'a Env, array: Obj<'_>, index: i32) -> Result<Value<'a>> {
    env.element(array, locate(env, array, index, true)?.0)?
        .widen(T::KIND)
        .ok_or_else(|| illegal_argument(env, MISMATCH))
}

fn set(env: &Env, array: Obj<'_>, index: i32, value: Option<Obj<'_>>) -> Result<()> {
    let (index, component) = locate(env, array, index, false)?;
    let value = match value {
        None if component.is_primitive() => return Err(env.throw_empty("java/lang/IllegalArgumentException")),
        Some(object) if component.is_primitive() => {
            unboxed(env, object, component.kind()).ok_or_else(|| illegal_argument(env, MISMATCH))?
        }
        Some(object) if !env.is_instance(object, component) => {
            return Err(illegal_argument(env, "array element type mismatch"));
        }
        _ => value.into(),
    };
    env.set_element(array, index, value)
}

fn set_as<T: Primitive + for<'a> Into<Value<'a>>>(env: &Env, array: Obj<'_>, index: i32, value: T) -> Result<()> {
    let (index, component) = locate(env, array, index, true)?;
    env.set_element(array, index, value.into().widen(component.kind()).ok_or_else(|| illegal_argument(env, MISMATCH))?)
}

fn size(env: &Env, length: i32) -> Result<usize> {
    usize::try_from(length).map_err(|_| env.throw_new("java/lang/NegativeArraySizeException", length))
}

fn check_dimensions(env: &Env, component: &Class, added: usize) -> Result<()> {
    if component.kind() == Kind::Void || usize::from(component.dimensions()) + added > MAX_DIMENSIONS {
        return Err(env.throw_empty("java/lang/IllegalArgumentException"));
    }
    Ok(())
}

fn new_array<'a>(env: &'a Env, component: &Class, length: i32) -> Result<Obj<'a>> {
    let length = size(env, length)?;
    check_dimensions(env, component, 1)?;
    env.new_array(component, length)
}

fn new_nested<'a>(env: &'a Env, element: &'a Class, lengths: Obj<'_>) -> Result<Obj<'a>> {
    let count = length(env, lengths)?;
    if !(1..=MAX_DIMENSIONS).contains(&count) {
        return Err(env.throw_empty("java/lang/IllegalArgumentException"));
    }
    let lengths = (0..count).map(|index| size(env, env.element(lengths, index)?.integer().unwrap_or(0) as i32));
    let lengths = lengths.collect::<Result<Vec<_>>>()?;
    check_dimensions(env, element, count)?;
    nested(env, (1..count).try_fold(element, |class, _| env.array_of(class))?, &lengths)
}

fn nested<'a>(env: &'a Env, component: &Class, lengths: &[usize]) -> Result<Obj<'a>> {
    match (component.component(), &lengths[1..]) {
        (Some(inner), rest @ [_, ..]) => {
            env.collect_array(component, 0..lengths[0], |env, _| nested(env, inner, rest).map(Some))
        }
        _ => env.new_array(component, lengths[0]),
    }
}
