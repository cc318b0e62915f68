//! The VM's side of `java.lang.invoke`.

use runtime::interp::HandleLayout;
use runtime::{Env, NativeTable, Obj, Result, natives};

pub mod direct;
pub mod link;
pub mod member_name;

runtime::known! {
    pub mod method_handle = "java/lang/invoke/MethodHandle" {
        FORM: Reference = "form";
        TYPE: Reference = "type";
        INVOKE_BASIC = "invokeBasic" "([Ljava/lang/Object;)Ljava/lang/Object;";
    }
    mod lambda_form = "java/lang/invoke/LambdaForm" {
        ENTRY: Reference = "vmentry";
    }
    mod call_site = "java/lang/invoke/CallSite" {
        TARGET: Reference = "target";
    }
}

pub const NATIVES: &[(&str, NativeTable)] = &[
    ("java/lang/invoke/MethodHandleNatives", METHOD_HANDLE_NATIVES),
    ("java/lang/invoke/MethodHandle", METHOD_HANDLE),
];

const METHOD_HANDLE_NATIVES: NativeTable = natives! {
    "registerNatives" => describe_layout,
    "init" => member_name::init,
    "expand" => member_name::expand,
    "resolve" => member_name::resolve,
    "objectFieldOffset" => member_name::field_offset,
    "staticFieldOffset" => member_name::field_offset,
    "staticFieldBase" => member_name::holder,
    "getMemberVMInfo" => member_name::describe,
    "setCallSiteTargetNormal" => set_target,
    "setCallSiteTargetVolatile" => set_target,
    // Compiled code keeps its own list of call sites, and no constants are offered for checking.
    "clearCallSiteContext" => |_: &Env| (),
    "getNamedCon" => |_: &Env| 0,
};

const METHOD_HANDLE: NativeTable = natives! {
    "invoke" => |env: &Env| refuse_reflection(env, "invoke"),
    "invokeExact" => |env: &Env| refuse_reflection(env, "invokeExact"),
    "linkToNative" => crate::foreign::link_to_native,
};

/// Tells the interpreter the way from a handle to its code. No handle runs before its natives are registered.
fn describe_layout(env: &Env) -> Result<()> {
    for class in [&method_handle::CLASS, &lambda_form::CLASS, &member_name::member::CLASS] {
        class.get(env)?;
    }
    let layout = HandleLayout {
        form: method_handle::FORM.field(env).offset(),
        vmentry: lambda_form::ENTRY.field(env).offset(),
        target: member_name::member::TARGET.field(env).offset(),
    };
    // SAFETY: the loader has assigned these offsets to those fields, and the table is used for nothing else here.
    unsafe { env.vm().class_table().set_handle_layout(layout) };
    Ok(())
}

fn set_target(env: &Env, site: Obj<'_>, target: Option<Obj<'_>>) {
    call_site::TARGET.set(env, site, target);
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    env.settled_field_changed();
}

fn refuse_reflection(env: &Env, name: &str) -> Result<()> {
    Err(env.throw_new(
        "java/lang/UnsupportedOperationException",
        format_args!("MethodHandle.{name} cannot be invoked reflectively"),
    ))
}
