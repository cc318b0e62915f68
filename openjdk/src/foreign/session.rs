//! Closing a shared arena while other threads use it.
//!
//! An access checks that its session is open and then touches the memory, in one method of `ScopedMemoryAccess` that
//! keeps the session alive to its end. The library marks the session first, so later accesses fail their check, and it
//! frees the memory once those under way have ended.

use std::ptr;
use std::time::Duration;

use runtime::{Env, NativeTable, Obj, ThreadHandle, natives, record};

pub const SCOPED_ACCESS: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    // Before Java 22 the result says whether the session could be closed.
    "closeScope0" => |env: &Env, this: Obj, session: Obj| {
        await_accesses(env, this, session);
        true
    },
};

const FIRST_PAUSE: Duration = Duration::from_micros(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

fn await_accesses(env: &Env, access: Obj<'_>, session: Obj<'_>) {
    let accessors = record(env.class_of(access));
    let is_accessing = |other: &Env| {
        let mut found = false;
        for frame in other.all_raw_frames().filter(|frame| ptr::eq(frame.method().class(), accessors)) {
            // SAFETY: the world is stopped.
            unsafe { frame.for_each_reference(|object| found |= object == env.raw(session)) };
        }
        found
    };
    // A thread that has once been seen elsewhere is done with, however often it goes on to fail the check.
    let mut awaited: Option<Vec<*const ThreadHandle>> = None;
    let mut pause = FIRST_PAUSE;
    loop {
        let is_awaited = |other: &Env| awaited.as_ref().is_none_or(|all| all.contains(&ptr::from_ref(other.handle())));
        let find = |all: &[&Env]| {
            let others = all.iter().filter(|other| !ptr::eq(**other, env) && is_awaited(other) && is_accessing(other));
            others.map(|other| ptr::from_ref(other.handle())).collect()
        };
        // SAFETY: it only reads the others' frames.
        let busy: Vec<_> = unsafe { env.with_all_threads(find) };
        if busy.is_empty() {
            return;
        }
        awaited = Some(busy);
        env.outside(|| std::thread::sleep(pause));
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}
