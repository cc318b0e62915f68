//! Exceptions.

use std::io::Write;

use jni_sys::jvalue;

use super::calls::construct_with;
use super::{CText, InVm, Ref, Result, Status, in_vm};
use crate::env::Hosted;
use crate::{Dispatch, Host, JniEnv, Object, Text};

pub(super) extern "C" fn throw(env: &JniEnv, exception: Ref) -> Status {
    in_vm(env, |vm| {
        vm.host.set_exception(vm.object(exception)?);
        Ok(Status::OK)
    })
}

pub(super) extern "C" fn throw_new(env: &JniEnv, class: Ref, message: CText<'_>) -> Status {
    in_vm(env, |vm| {
        vm.object(class)?;
        vm.host.set_exception(Object::NULL);
        env.with_frame(|| {
            let exception = match message.get() {
                None => construct_with(vm, class, "()V", &[])?,
                Some(message) => {
                    let message = vm.local(Text::decode(message, |text| vm.host.new_string(text))?);
                    construct_with(vm, class, "(Ljava/lang/String;)V", &[jvalue { l: message.0.into_raw() }])?
                }
            };
            vm.host.set_exception(vm.nullable(exception));
            Ok(Status::OK)
        })
    })
}

pub(super) extern "C" fn occurred(env: &JniEnv) -> Ref {
    if env.host().has_exception() { in_vm(env, |vm| Ok(vm.local(vm.host.exception()))) } else { Ref::default() }
}

pub(super) extern "C" fn check<H: Host>(env: &Hosted<H>) -> bool {
    env.host().has_exception()
}

pub(super) extern "C" fn clear(env: &JniEnv) {
    in_vm(env, |vm| {
        vm.host.set_exception(Object::NULL);
        Ok(())
    });
}

/// Prints the pending exception as an uncaught one would be, and clears it.
pub(super) extern "C" fn describe(env: &JniEnv) {
    in_vm(env, |vm| {
        if vm.host.exception().is_null() {
            return Ok(());
        }
        let printed = env.with_frame(|| {
            let exception = vm.local(vm.host.exception());
            vm.host.set_exception(Object::NULL);
            let heading = format!("Exception in thread \"{}\" ", thread_name(vm)?);
            // There is nowhere to report that standard error is closed.
            let _ = std::io::stderr().write_all(heading.as_bytes());
            vm.ask(exception, "printStackTrace", "()V")
        });
        vm.host.set_exception(Object::NULL);
        printed.map(drop)
    });
}

fn thread_name(vm: InVm<'_>) -> Result<String> {
    let current = vm.method(vm.boot_class("java/lang/Thread")?, "currentThread", "()Ljava/lang/Thread;", true)?;
    let thread = vm.local(Object(vm.host.call(current, Dispatch::Static, &[])? as u32));
    let name = vm.local(vm.ask(thread, "getName", "()Ljava/lang/String;")?);
    Ok(vm.host.text(vm.object(name)?)?.to_string())
}

pub(super) extern "C" fn fatal_error(_: &JniEnv, message: CText<'_>) -> ! {
    // Standard output is where HotSpot says it.
    let _ = writeln!(std::io::stdout(), "FATAL ERROR in native method: {}", message.get().unwrap_or_default());
    std::process::abort()
}
