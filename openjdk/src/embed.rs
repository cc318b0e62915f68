//! What an embedder's threads and look-ups need of the class library.

use runtime::{Env, Obj, Result, args};

use crate::lang::thread::with_fields;

runtime::known! {
    mod class_loader = "java/lang/ClassLoader" {
        SYSTEM = "getSystemClassLoader" "()Ljava/lang/ClassLoader;";
    }
    mod thread = "java/lang/Thread" {
        SET_CONTEXT_LOADER = "setContextClassLoader" "(Ljava/lang/ClassLoader;)V";
    }
}

pub fn application_loader(env: &Env) -> Result<Option<Obj<'_>>> {
    class_loader::SYSTEM.call(env, &[]).map(|loader| loader.object())
}

/// Makes the thread look as `main` does. Libraries find their resources through its context loader, and the threads
/// that it starts are not to be daemons, though the VM never waits for this one.
pub fn welcome(env: &Env) -> Result<()> {
    let object = env.non_null(env.current_thread())?;
    with_fields(env, object, |holder, fields| fields.daemon.set(env, holder, false));
    thread::SET_CONTEXT_LOADER.call(env, args![object, application_loader(env)?]).map(drop)
}
