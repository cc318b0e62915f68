//! `Object`, `String`, `System`, `Runtime` and `Shutdown`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use runtime::heap::{Cause, SpaceUsage};
use runtime::{Env, NativeTable, Obj, Result, Vm, natives};

use super::array_copy::array_copy;
use crate::library::OpenJdk;

runtime::known! {
    mod cloneable = "java/lang/Cloneable" {}
    mod reference = "java/lang/ref/Reference" {}
    mod shutdown = "java/lang/Shutdown" {
        SHUTDOWN = "shutdown" "()V";
    }
}

pub const OBJECT: NativeTable = natives! {
    "hashCode" => Env::identity_hash,
    "clone" => clone,
    "notify" => |env: &Env, this: Obj| env.notify(this, false),
    "notifyAll" => |env: &Env, this: Obj| env.notify(this, true),
    "wait" => wait,
    "wait0" => super::virtual_thread::wait,
};

pub const STRING: NativeTable = natives! {
    "intern" => Env::intern,
};

pub const SYSTEM: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "currentTimeMillis" => |_: &Env| current_time_millis(),
    "nanoTime" => |_: &Env| nano_time(),
    "arraycopy" => array_copy,
    "identityHashCode" => |env: &Env, object: Option<Obj>| object.map(|object| env.identity_hash(object)),
};

pub const RUNTIME: NativeTable = natives! {
    "availableProcessors" => |env: &Env| processors(env.vm()),
    "freeMemory" => |env: &Env| heap(env, |heap| heap.committed.saturating_sub(heap.used)),
    "totalMemory" => |env: &Env| heap(env, |heap| heap.committed),
    "maxMemory" => |env: &Env| heap(env, |heap| heap.max),
    "gc" => |env: &Env| env.vm().config().explicit_gc.then(|| env.mutator().collect(Cause::Explicit)),
};

pub const SHUTDOWN: NativeTable = natives! {
    "beforeHalt" => |_: &Env| (),
    "halt0" => |env: &Env, status: i32| Err::<(), _>(env.halt(status)),
};

pub fn since_epoch() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub fn current_time_millis() -> i64 {
    since_epoch().as_millis() as i64
}

/// The system's monotonic clock, which other processes and C code share.
pub fn nano_time() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub fn processors(vm: &Vm) -> i32 {
    let count_available = || runtime::heap::os::count_processors(vm.config().heap.container_support) as i32;
    vm.library_as::<OpenJdk>().and_then(|jdk| jdk.options.processors).map_or_else(count_available, |count| count as i32)
}

/// A time limit in milliseconds, as `wait` and `sleep` take it.
pub fn timeout(env: &Env, millis: i64) -> Result<Duration> {
    let negative = |_| env.throw_new("java/lang/IllegalArgumentException", "timeout value is negative");
    u64::try_from(millis).map(Duration::from_millis).map_err(negative)
}

/// Runs the shutdown hooks.
pub fn shut_down(env: &Env) {
    if shutdown::SHUTDOWN.call(env, &[]).is_err() {
        env.take_exception();
    }
}

fn heap(env: &Env, measure: impl FnOnce(SpaceUsage) -> usize) -> i64 {
    measure(env.vm().heap().usage().total()) as i64
}

pub fn wait(env: &Env, this: Obj<'_>, millis: i64) -> Result<()> {
    env.wait(this, Some(timeout(env, millis)?).filter(|time| !time.is_zero()))
}

/// Gives `None` until the classes that decide it have been asked for. It never collects.
#[inline]
pub fn is_cloneable(env: &Env, class: &runtime::interp::Class) -> Option<bool> {
    let is_a = |known: &runtime::KnownClass| Some(class.is_subtype_of(runtime::record(known.if_found(env)?)));
    // The collector would not know of a copied reference's state.
    Some(is_a(&cloneable::CLASS)? && !is_a(&reference::CLASS)?)
}

fn clone<'a>(env: &'a Env, this: Obj<'_>) -> Result<Obj<'a>> {
    let class = env.class_of(this);
    [&cloneable::CLASS, &reference::CLASS].into_iter().try_for_each(|known| known.get(env).map(drop))?;
    if is_cloneable(env, runtime::record(class)) != Some(true) {
        return Err(env.throw_new("java/lang/CloneNotSupportedException", class));
    }
    env.duplicate(this)
}
