//! The cases of `System.arraycopy` that the interpreter declines: errors, and copies that check each element.

use runtime::heap::{bulk, header::ELEMENTS_OFFSET};
use runtime::{Class, Env, Kind, Obj, Result, Thrown, record};

pub fn array_copy(env: &Env, source: Obj<'_>, from: i32, target: Obj<'_>, to: i32, length: i32) -> Result<()> {
    let component = |array, role| {
        let class = env.class_of(array);
        class.component().ok_or_else(|| store_error(env, format_args!("{role} type {class} is not an array")))
    };
    let (given, wanted) = (component(source, "source")?, component(target, "destination")?);
    let kind = given.kind();
    if kind != wanted.kind() {
        return Err(mismatch(env, label(kind), label(wanted.kind())));
    }
    check_bounds(env, kind, [("source", source, from), ("destination", target, to)], length)?;
    let [from, to, length] = [from, to, length].map(|number| number as usize);
    if kind != Kind::Reference || given.is_subtype_of(wanted) {
        // SAFETY: both ranges are in bounds, and hold the same kind.
        unsafe {
            let start = env.elements(target).add(to * kind.size());
            bulk::copy(env.elements(source).add(from * kind.size()), start, length * kind.size());
            if kind == Kind::Reference {
                env.thread().mutator().remember_range(start, length);
            }
        }
        return Ok(());
    }
    let offset = |index| ELEMENTS_OFFSET + index * kind.size();
    for index in 0..length {
        // SAFETY: both elements are in bounds, and nothing collects between the load and the store.
        unsafe {
            let element = env.load(env.raw(source), offset(from + index), kind).reference();
            if !element.is_null() && !env.thread().class_of(element).is_subtype_of(record(wanted)) {
                return Err(element_mismatch(env, given, wanted));
            }
            env.thread().mutator().store_ref(env.raw(target), offset(to + index), element);
        }
    }
    Ok(())
}

fn check_bounds(env: &Env, kind: Kind, sides: [(&str, Obj<'_>, i32); 2], length: i32) -> Result<()> {
    let sides = sides.map(|(role, array, start)| (role, env.array_length(array).unwrap_or(0) as i64, i64::from(start)));
    let (label, length) = (label(kind), i64::from(length));
    let fault = if let Some((role, size, start)) = sides.into_iter().find(|&(_, _, start)| start < 0) {
        format!("{role} index {start} out of bounds for {label}[{size}]")
    } else if length < 0 {
        format!("length {length} is negative")
    } else if let Some((role, size, start)) = sides.into_iter().find(|&(_, size, start)| start + length > size) {
        format!("last {role} index {} out of bounds for {label}[{size}]", start + length)
    } else {
        return Ok(());
    };
    Err(env.throw_new("java/lang/ArrayIndexOutOfBoundsException", format_args!("arraycopy: {fault}")))
}

fn label(kind: Kind) -> &'static str {
    if kind == Kind::Reference { "object array" } else { kind.name() }
}

fn element_mismatch(env: &Env, given: &Class, wanted: &Class) -> Thrown {
    if !wanted.is_subtype_of(given) {
        return mismatch(env, given, wanted);
    }
    let reason =
        format!("can not cast one of the elements of {given}[] to the type of the destination array, {wanted}");
    store_error(env, format_args!("element type mismatch: {reason}"))
}

fn mismatch(env: &Env, given: impl std::fmt::Display, wanted: impl std::fmt::Display) -> Thrown {
    store_error(env, format_args!("type mismatch: can not copy {given}[] into {wanted}[]"))
}

fn store_error(env: &Env, reason: std::fmt::Arguments<'_>) -> Thrown {
    env.throw_new("java/lang/ArrayStoreException", format_args!("arraycopy: {reason}"))
}
