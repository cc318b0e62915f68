//! `Class.getEnumConstantsShared`, which every `EnumMap`, `EnumSet` and `valueOf` begins with.
//!
//! The library calls `values()` by reflection. From JDK 21 on that starts the whole of `java.lang.invoke`, which takes
//! a quarter of a small program's time.

use runtime::{Class, Env, Kind, Method, NativeFn, NativeTable, Obj, Result, args, natives};

use crate::lang::class::mirror;

const REPLACEMENT: NativeTable = natives! { "getEnumConstantsShared" => constants };

/// The Rust function that runs in place of a boot class's `method`, if it is this one.
pub(crate) fn replacement(method: &Method) -> Option<NativeFn> {
    let (name, _, function) = REPLACEMENT[0];
    (mirror::CLASS.is(method.class()) && method.name() == name).then_some(function)
}

/// Null for a class that is no enum, or that only poses as one.
fn constants<'a>(env: &'a Env, this: &Class) -> Result<Option<Obj<'a>>> {
    let mirror = env.mirror(this);
    if let Some(known) = mirror::ENUM_CONSTANTS.get(env, mirror) {
        return Ok(Some(known));
    }
    let is_enum = matches!(mirror::IS_ENUM.call(env, args![mirror])?, runtime::Value::Boolean(true));
    let is_values = |method: &&Method| method.name() == "values" && method.signature().slots() == 0;
    let values = this.methods().iter().filter(|method| is_enum && method.is_public()).find(is_values);
    let Some(values) = values.filter(|method| method.is_static()) else { return Ok(None) };
    env.initialise(this)?;
    let constants = match env.call(values, &[]) {
        Ok(result) => result.object(),
        Err(thrown) => env.take_exception().map(|_| None).ok_or(thrown)?,
    };
    let is_array = |&array: &Obj<'_>| runtime::record(env.class_of(array)).element_kind() == Some(Kind::Reference);
    Ok(constants.filter(is_array).inspect(|&constants| mirror::ENUM_CONSTANTS.set(env, mirror, constants)))
}
