//! `java.lang.VirtualThread`, and how it leaves its carrier for a monitor in the releases that allow that.
//!
//! The VM puts the thread in a passing state and suspends it, and its carrier settles that state. When the thread may
//! go on, the VM hands it to the library's unblocker thread, which schedules it.

use std::sync::atomic::{AtomicI32, Ordering};

use parking_lot::{Condvar, Mutex};
use runtime::heap::{Owner, Root};
use runtime::{Env, Mount, NativeTable, Obj, Result, Status, natives};

use super::continuation::{self, Leaving, step};
use super::{system, thread};
use crate::library::OpenJdk;
use crate::release::Release;

runtime::known! {
    pub mod virtual_thread = "java/lang/VirtualThread" {
        CONTINUATION: Reference = "cont";
        STATE: i32 = "state";
        NOTIFIED: bool = "notified";
        TIMEOUT: i64 = "timeout";
        IS_LISTED: bool = "onWaitingList";
        NEXT: Reference = "next";
    }
}

/// The values of `state` that the VM deals in.
mod state {
    pub const NEW: i32 = 0;
    pub const RUNNING: i32 = 2;
    pub const PARKED: i32 = 4;
    pub const TIMED_PARKED: i32 = 7;
    pub const BLOCKING: i32 = 12;
    pub const BLOCKED: i32 = 13;
    pub const WAITING: i32 = 15;
    pub const WAIT: i32 = 16;
    pub const TIMED_WAITING: i32 = 17;
    pub const TIMED_WAIT: i32 = 18;
    pub const TERMINATED: i32 = 99;
    /// Added while another thread reads its frames.
    pub const SUSPENDED: i32 = 1 << 8;
}

pub const VIRTUAL_THREAD: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "takeVirtualThreadListToUnblock" => take_unblocked,
};

/// The threads that wait for the unblocker, chained through `next` from a root.
#[derive(Default)]
pub struct Unblocked {
    head: Mutex<Option<Root>>,
    listed: Condvar,
}

/// What a thread with no carrier is doing, if it is alive.
pub fn unmounted_status(env: &Env, thread: Obj<'_>) -> Option<Status> {
    Some(match virtual_thread::STATE.get(env, thread) & !state::SUSPENDED {
        state::NEW | state::TERMINATED => return None,
        state::BLOCKING | state::BLOCKED => Status::Blocked,
        parked @ (state::PARKED | state::TIMED_PARKED) => Status::Parked { timed: parked == state::TIMED_PARKED },
        waiting @ (state::WAIT | state::TIMED_WAIT) => Status::Waiting { timed: waiting == state::TIMED_WAIT },
        _ => Status::Runnable,
    })
}

/// The virtual thread that is running, if it can leave its carrier for a monitor.
fn leaving(env: &Env) -> Result<Option<(Obj<'_>, Leaving<'_>)>> {
    let Some(mount) = env.mounted().filter(|mount| may_leave(env, mount)) else { return Ok(None) };
    // The library passes for the carrier now and then, and takes locks while it parks or yields.
    let current = env.current_thread().filter(|&current| virtual_thread::CLASS.is(env.class_of(current)));
    let Some(current) = current.filter(|&it| virtual_thread::STATE.get(env, it) == state::RUNNING) else {
        return Ok(None);
    };
    // SAFETY: the callers are `Object.wait0` and the hook for locks.
    let leaving = unsafe { Leaving::prepare(env, mount) };
    // With no room for its frames, the thread can still block on its carrier.
    let leaving = leaving.or_else(|thrown| env.take_exception().map(|_| None).ok_or(thrown))?;
    Ok(leaving.map(|leaving| (current, leaving)))
}

fn may_leave(env: &Env, mount: &Mount<'_>) -> bool {
    mount.is_thread && !Release::of(env).monitors_pin && continuation::held_back(env, mount).is_none()
}

/// # Safety
/// As for [`runtime::Library::lock_detached`].
pub unsafe fn lock(env: &Env, object: Obj<'_>) -> Result<bool> {
    let Some((current, leaving)) = leaving(env)? else { return Ok(false) };
    let Some(ticket) = env.queue_for_lock(object, current) else { return Ok(true) };
    leaving.queued(env, object, ticket);
    virtual_thread::STATE.set(env, current, state::BLOCKING);
    let step = env.mounted().map(|mount| mount.resuming.get()).filter(|&step| step != step::NONE);
    // SAFETY: passed on to the caller.
    Err(unsafe { leaving.commit(env, step.unwrap_or(step::LOCKING)) })
}

/// `Object.wait0`, which starts again each time that the thread is resumed.
pub fn wait(env: &Env, object: Obj<'_>, millis: i64) -> Result<()> {
    if let Some(mount) = env.mounted().filter(|mount| mount.resuming.get() != step::NONE) {
        // SAFETY: this is a native method, and returns an error at once.
        unsafe { env.relock(object) }?;
        let is_interrupted = mount.resuming.take() == step::WOKEN && thread::take_interrupt(env);
        return if is_interrupted { Err(env.throw_empty("java/lang/InterruptedException")) } else { Ok(()) };
    }
    let will_wait = || millis >= 0 && env.holds_lock(object) && !thread::is_interrupted(env);
    let Some((current, leaving)) = env.mounted().filter(|_| will_wait()).map_or(Ok(None), |_| leaving(env))? else {
        return system::wait(env, object, millis);
    };
    virtual_thread::NOTIFIED.set(env, current, false);
    virtual_thread::TIMEOUT.set(env, current, millis);
    virtual_thread::STATE.set(env, current, if millis == 0 { state::WAITING } else { state::TIMED_WAITING });
    leaving.queued(env, object, env.queue_for_notification(object, current));
    // SAFETY: this is a native method, and returns at once.
    Err(unsafe { leaving.commit(env, step::WAITING) })
}

/// `thread` has moved from waiting for a notification to waiting for the lock.
pub fn notify(env: &Env, thread: Obj<'_>) {
    virtual_thread::NOTIFIED.set(env, thread, true);
    let offset = env.field_offset(virtual_thread::STATE.field(env));
    // SAFETY: the thread has that `int`, and nothing collects here.
    let state = unsafe { AtomicI32::from_ptr(env.mutator().address(env.raw(thread)).add(offset).cast()) };
    let block = |old| matches!(old, state::WAIT | state::TIMED_WAIT).then_some(state::BLOCKED);
    _ = state.fetch_update(Ordering::SeqCst, Ordering::SeqCst, block);
}

/// Lists `thread` for the unblocker, unless it is listed still.
pub fn wake(env: &Env, thread: Obj<'_>) {
    let unblocked = &OpenJdk::of(env).unblocked;
    let mut head = unblocked.head.lock();
    if !virtual_thread::IS_LISTED.get(env, thread) {
        virtual_thread::IS_LISTED.set(env, thread, true);
        virtual_thread::NEXT.set(env, thread, take(env, &mut head));
        // SAFETY: a handle's object is current.
        *head = Some(unsafe { env.vm().heap().new_root(Owner::IMMORTAL, env.raw(thread)) });
        unblocked.listed.notify_one();
    }
}

fn take<'a>(env: &'a Env, head: &mut Option<Root>) -> Option<Obj<'a>> {
    let root = head.take()?;
    // SAFETY: the root was the list's alone.
    unsafe { env.rooted(root).inspect(|_| env.vm().heap().free_root(root)) }
}

fn take_unblocked(env: &Env) -> Option<Obj<'_>> {
    let unblocked = &OpenJdk::of(env).unblocked;
    env.outside(|| unblocked.listed.wait_while(&mut unblocked.head.lock(), |head| head.is_none()));
    take(env, &mut unblocked.head.lock())
}
