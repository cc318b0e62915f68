//! `jdk.internal.vm.Continuation`, whose `StackChunk` holds the frames while it is suspended.

use runtime::{Env, Frame, Mount, NativeTable, Obj, Result, Stored, Suspension, Thrown, Ticket, args, natives};

use crate::release::Release;

runtime::known! {
    mod continuation = "jdk/internal/vm/Continuation" {
        CHUNK: Reference = "tail";
        ENTER = "enter" "(Ljdk/internal/vm/Continuation;Z)V";
    }
    mod chunk = "jdk/internal/vm/StackChunk" {
        WORDS: Reference = "vmWords";
        REFERENCES: Reference = "vmReferences";
        MONITOR: Reference = "vmMonitor";
        TICKET: i64 = "vmTicket";
        STEP: i32 = "sp";
    }
}

/// How far the operation that suspended a continuation has come, which it needs to know when it starts again.
///
/// It is kept in the chunk's `sp`, where the library takes zero for an empty chunk.
pub mod step {
    pub const NONE: i32 = 0;
    pub const YIELDED: i32 = 1;
    /// In `monitorenter`, which needs no note.
    pub const LOCKING: i32 = 2;
    pub const WAITING: i32 = 3;
    /// `wait` has been notified, and wants its lock back.
    pub const NOTIFIED: i32 = 4;
    /// The same, after a time-out or an interrupt.
    pub const WOKEN: i32 = 5;
}

/// Why a continuation cannot yield, in the library's numbers.
mod pinned {
    pub const SECTION: i32 = 2;
    pub const NATIVE: i32 = 3;
    pub const MONITOR: i32 = 4;
}

pub const CONTINUATION: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "enterSpecial" => enter,
    "doYield" => suspend,
    "isPinned0" => pinned_by,
    "pin" => |env: &Env| add_pins(env, 1, "pin overflow"),
    "unpin" => |env: &Env| add_pins(env, -1, "not pinned"),
};

fn enter(env: &Env, this: Obj<'_>, is_started: bool, is_thread: bool) -> Result<()> {
    if !is_started {
        let enter = continuation::ENTER.get(env)?;
        // SAFETY: the closure keeps no mount, and a panic does not unwind through the interpreter.
        return unsafe { env.run_continuation(this, is_thread, |_| env.call(enter, args![this, false]).map(drop)) };
    }
    let Some((chunk, stored)) = suspended(env, this) else {
        return Err(env.throw_new("java/lang/IllegalStateException", "Continuation is not suspended"));
    };
    let resume = |mount: &Mount<'_>| {
        let started = || {
            let step = chunk::STEP.get(env, chunk);
            let was_waiting = chunk::MONITOR.get(env, chunk).is_some_and(|monitor| {
                chunk::MONITOR.set(env, chunk, None);
                env.redeem(monitor, Ticket(chunk::TICKET.get(env, chunk) as u64))
            });
            chunk::STEP.set(env, chunk, step::NONE);
            mount.resuming.set(match step {
                step::LOCKING => step::NONE,
                step::WAITING if was_waiting => step::WOKEN,
                step::WAITING => step::NOTIFIED,
                step => step,
            });
        };
        // SAFETY: the step says that the chunk is full, and the library lets one thread at a time mount it.
        unsafe { env.resume(stored, started) }
    };
    // SAFETY: the closure keeps no mount, and a panic does not unwind through the interpreter.
    unsafe { env.run_continuation(this, is_thread, resume) }
}

fn stored<'a>(env: &'a Env, chunk: Obj<'_>) -> Option<Stored<'a>> {
    Some(Stored { words: chunk::WORDS.get(env, chunk)?, references: chunk::REFERENCES.get(env, chunk)? })
}

fn suspended<'a>(env: &'a Env, this: Obj<'_>) -> Option<(Obj<'a>, Stored<'a>)> {
    let chunk = continuation::CHUNK.get(env, this).filter(|&chunk| chunk::STEP.get(env, chunk) != step::NONE)?;
    Some((chunk, stored(env, chunk)?))
}

/// What a suspended continuation was doing.
#[derive(Default)]
pub struct Contents<'a> {
    pub frames: Vec<Frame<'a>>,
    pub locks: Vec<Obj<'a>>,
    /// The object that it is blocked or waiting on.
    pub monitor: Option<Obj<'a>>,
}

/// It is empty unless `this` is suspended.
///
/// # Safety
/// No thread resumes `this` meanwhile.
pub unsafe fn contents<'a>(env: &'a Env, this: Obj<'_>) -> Contents<'a> {
    let Some((chunk, stored)) = suspended(env, this) else { return Contents::default() };
    // SAFETY: the step says that the chunk is full, and the caller keeps it so.
    let (frames, locks) = unsafe { env.inspect_suspended(stored) };
    Contents { frames, locks, monitor: chunk::MONITOR.get(env, chunk) }
}

/// A continuation for which nothing can fail any more, on its way off the stack.
pub struct Leaving<'a> {
    chunk: Obj<'a>,
    suspension: Suspension<'a>,
}

impl<'a> Leaving<'a> {
    /// Gives `None` if a native frame pins the continuation.
    ///
    /// # Safety
    /// As for [`Env::prepare_suspension`].
    #[inline]
    pub unsafe fn prepare(env: &'a Env, mount: &'a Mount<'a>) -> Result<Option<Self>> {
        let old = continuation::CHUNK.get(env, mount.object);
        // SAFETY: passed on to the caller.
        let suspension = unsafe { env.prepare_suspension(mount, old.and_then(|chunk| stored(env, chunk))) }?;
        let Some(suspension) = suspension else { return Ok(None) };
        let chunk = old.map_or_else(|| chunk::CLASS.allocate(env), Ok)?;
        continuation::CHUNK.set(env, mount.object, chunk);
        chunk::WORDS.set(env, chunk, suspension.stored.words);
        chunk::REFERENCES.set(env, chunk, suspension.stored.references);
        Ok(Some(Self { chunk, suspension }))
    }

    /// Notes the queue that it is in, to leave that when it is resumed.
    pub fn queued(&self, env: &Env, monitor: Obj<'_>, ticket: Ticket) {
        chunk::MONITOR.set(env, self.chunk, monitor);
        chunk::TICKET.set(env, self.chunk, ticket.0 as i64);
    }

    /// # Safety
    /// As for [`Suspension::commit`].
    pub unsafe fn commit(&self, env: &Env, step: i32) -> Thrown {
        chunk::STEP.set(env, self.chunk, step);
        // SAFETY: passed on to the caller.
        unsafe { self.suspension.commit(env) }
    }
}

/// `doYield`: gives 0 once it has been resumed, or else why it is pinned.
fn suspend(env: &Env) -> Result<i32> {
    let mount =
        env.mounted().ok_or_else(|| env.throw_new("java/lang/IllegalStateException", "Not in a continuation"))?;
    if mount.resuming.take() == step::YIELDED {
        return Ok(0);
    }
    if let Some(reason) = held_back(env, mount) {
        return Ok(reason);
    }
    // SAFETY: this is a native method, and returns at once.
    unsafe {
        Leaving::prepare(env, mount)?.map_or(Ok(pinned::NATIVE), |leaving| Err(leaving.commit(env, step::YIELDED)))
    }
}

/// A reason for pinning that needs no look at the frames.
pub fn held_back(env: &Env, mount: &Mount<'_>) -> Option<i32> {
    let by_monitor = || (env.holds_locks_in(mount) && Release::of(env).monitors_pin).then_some(pinned::MONITOR);
    (mount.pins.get() > 0).then_some(pinned::SECTION).or_else(by_monitor)
}

fn pinned_by(env: &Env) -> Option<i32> {
    let mount = env.mounted()?;
    // SAFETY: this is a native method.
    held_back(env, mount).or_else(|| unsafe { env.is_pinned(mount) }.then_some(pinned::NATIVE))
}

fn add_pins(env: &Env, count: i32, fault: &str) -> Result<()> {
    let Some(mount) = env.mounted() else { return Ok(()) };
    let pins = mount.pins.get().checked_add_signed(count);
    pins.map(|pins| mount.pins.set(pins)).ok_or_else(|| env.throw_new("java/lang/IllegalStateException", fault))
}
