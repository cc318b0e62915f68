//! Calls of `loadClass` on a loader that is not parallel-capable, and so expects one request for a name at a time.

use std::ptr;
use std::time::Duration;

use parking_lot::Mutex;
use runtime::{Class, Env, Mutf8, Mutf8Buf, Obj, Result, args};

runtime::known! {
    mod interrupted = "java/lang/InterruptedException" {}
    mod thread = "java/lang/Thread" {
        INTERRUPT = "interrupt" "()V";
    }
}

/// From this release, HotSpot calls `loadClass` again for a name whose first request has released the loader's monitor.
const FIRST_RELEASE_WITHOUT_WAITING: u16 = 21;
/// How often a thread checks whether another's request has ended.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A call of `loadClass` that has not returned. The addresses serve only for comparison.
#[derive(Clone, PartialEq)]
struct Placeholder {
    loader_address: usize,
    env_address: usize,
    name: Mutf8Buf,
}

/// A process boots at most one JDK.
static PLACEHOLDERS: Mutex<Vec<Placeholder>> = Mutex::new(Vec::new());

/// Returns the class that the loader `object` has under `name`, or else the result of `call_load_class`. The caller
/// holds the monitor of `object`.
///
/// # Errors
/// `ClassCircularityError` if this thread is already inside such a call for `name`.
pub fn load_once<'a>(
    env: &'a Env,
    object: Obj<'_>,
    name: &Mutf8,
    call_load_class: impl FnOnce() -> Result<Option<&'a Class>>,
) -> Result<Option<&'a Class>> {
    let loader = env.loader_of(Some(object));
    let (loader_address, env_address) = (ptr::from_ref(loader).addr(), ptr::from_ref(env).addr());
    let placeholder = Placeholder { loader_address, env_address, name: name.into() };
    if PLACEHOLDERS.lock().contains(&placeholder) {
        return Err(env.throw_new("java/lang/ClassCircularityError", name));
    }
    if env.vm().library().release() < FIRST_RELEASE_WITHOUT_WAITING {
        wait_for_other_requests(env, object, &placeholder)?;
    }
    // Another thread may have loaded the class while this one waited for the monitor.
    if let Some(class) = env.vm().universe().find_loaded(loader, name) {
        return Ok(Some(class));
    }
    PLACEHOLDERS.lock().push(placeholder.clone());
    let result = call_load_class();
    PLACEHOLDERS.lock().retain(|other| *other != placeholder);
    result
}

/// Waits, uninterruptibly, until no thread is in a call for the loader and name of `own`. Such a thread has released
/// the monitor of the loader `object` by `Object.wait`, an old way to avoid deadlocks, and expects the VM to notify it.
fn wait_for_other_requests(env: &Env, object: Obj<'_>, own: &Placeholder) -> Result<()> {
    let is_same_request = |other: &Placeholder| other.loader_address == own.loader_address && other.name == own.name;
    let mut was_interrupted = false;
    while PLACEHOLDERS.lock().iter().any(is_same_request) {
        env.notify(object, true)?;
        if let Err(thrown) = env.wait(object, Some(POLL_INTERVAL)) {
            env.catch(|class| interrupted::CLASS.is(class)).ok_or(thrown)?;
            was_interrupted = true;
        }
    }
    if was_interrupted {
        thread::INTERRUPT.call(env, args![env.current_thread()])?;
    }
    Ok(())
}
