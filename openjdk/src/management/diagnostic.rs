//! `HotSpotDiagnosticMXBean`: heap dumps, and reading and writing VM options.

use std::path::Path;

use runtime::boxes::boxed;
use runtime::{Env, FlagOrigin, FlagValue, NativeTable, Obj, Result, Value, args, natives};

use crate::flags::{self, FlagStatus};
use crate::lang::string;
use crate::properties::platform_string;

runtime::known! {
    mod flag = "com/sun/management/internal/Flag" {
        NEW = "<init>" "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
    }
    mod origin = "com/sun/management/VMOption$Origin" {
        DEFAULT: Reference = "DEFAULT";
        ERGONOMIC: Reference = "ERGONOMIC";
        VM_CREATION: Reference = "VM_CREATION";
        ENVIRON_VAR: Reference = "ENVIRON_VAR";
        CONFIG_FILE: Reference = "CONFIG_FILE";
        MANAGEMENT: Reference = "MANAGEMENT";
        OTHER: Reference = "OTHER";
    }
}

pub const DIAGNOSTIC: NativeTable = natives! {
    "dumpHeap0" => dump_heap,
};

pub const FLAG: NativeTable = natives! {
    "initialize" => |_: &Env| (),
    "getInternalFlagCount" => |env: &Env| flags::get_statuses(env.vm()).len() as i32,
    "getAllFlagNames" => flag_names,
    "getFlags" => fill_flags,
    "setBooleanValue" => |env: &Env, name: Obj<'_>, value: bool| set_flag(env, name, FlagValue::Bool(value)),
    "setLongValue" => |env: &Env, name: Obj<'_>, value: i64| set_flag(env, name, FlagValue::Integer(value.into())),
    "setDoubleValue" => |env: &Env, name: Obj<'_>, value: f64| set_flag(env, name, FlagValue::Double(value)),
    "setStringValue" => |env: &Env, name: Obj<'_>, value: Obj<'_>| {
        set_flag(env, name, FlagValue::Text(env.rust_string(value).into()))
    },
};

fn flag_names(env: &Env) -> Result<Obj<'_>> {
    let statuses = flags::get_statuses(env.vm());
    env.collect_array(string::CLASS.get(env)?, statuses, |env, status| env.new_string(status.name).map(Some))
}

/// Fills `found` with the flags in `names`, or with all, and gives their number.
fn fill_flags(env: &Env, names: Option<Obj<'_>>, found: Obj<'_>) -> Result<i32> {
    let mut statuses = flags::get_statuses(env.vm());
    if let Some(names) = names {
        let names: Vec<_> = env.objects(names)?.into_iter().flatten().map(|name| env.rust_string(name)).collect();
        if names.iter().any(String::is_empty) {
            return Err(env.throw_new("java/lang/IllegalArgumentException", "flag name is empty"));
        }
        statuses.retain(|status| names.iter().any(|name| name == status.name));
    }
    for (index, status) in statuses.iter().enumerate() {
        env.scope(|env| env.set_element(found, index, new_flag_object(env, status)?.into()))?;
    }
    Ok(statuses.len() as i32)
}

fn new_flag_object<'a>(env: &'a Env, status: &FlagStatus) -> Result<Obj<'a>> {
    let value: Value<'_> = match &status.value {
        FlagValue::Bool(value) => boxed(env, (*value).into())?.into(),
        // As on HotSpot, an unsigned value above `Long.MAX_VALUE` reads as negative.
        FlagValue::Integer(value) => boxed(env, Value::Long(*value as i64))?.into(),
        FlagValue::Double(value) => boxed(env, Value::Double(*value))?.into(),
        FlagValue::Text(value) => platform_string(env, value)?.into(),
    };
    let constant = match status.origin {
        FlagOrigin::Default => &origin::DEFAULT,
        FlagOrigin::Ergonomic => &origin::ERGONOMIC,
        FlagOrigin::CommandLine => &origin::VM_CREATION,
        FlagOrigin::Environment => &origin::ENVIRON_VAR,
        FlagOrigin::ConfigFile => &origin::CONFIG_FILE,
        FlagOrigin::Management => &origin::MANAGEMENT,
        _ => &origin::OTHER,
    };
    let origin = constant.get(env, env.mirror(origin::CLASS.initialised(env)?));
    flag::NEW.construct(env, args![env.new_string(status.name)?, value, status.is_writable, true, origin])
}

fn set_flag(env: &Env, name: Obj<'_>, value: FlagValue) -> Result<()> {
    let name = env.rust_string(name);
    flags::set_writable_flag(env.vm(), &name, value, FlagOrigin::Management)
        .map_err(|error| env.throw_new("java/lang/IllegalArgumentException", format_args!("{name} error: {error}")))
}

fn dump_heap(env: &Env, _: Obj<'_>, path: Obj<'_>, live: bool) -> Result<()> {
    let path = env.rust_string(path);
    match env.request_heap_dump(Path::new(&path), live) {
        Some(outcome) => outcome.map_err(|error| env.throw_new("java/io/IOException", format_args!("{path}: {error}"))),
        None => {
            Err(env.throw_new("java/lang/UnsupportedOperationException", "this VM has no observer that dumps heaps"))
        }
    }
}
