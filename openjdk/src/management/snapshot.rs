//! `jdk.internal.vm.ThreadSnapshot`, from which the library writes its dumps of platform and virtual threads.

use runtime::{Env, Frame, HeldLock, Marks, NativeTable, Obj, Result, Status, args, natives};

use super::threads::parked_for;
use crate::lang::virtual_thread::{self, virtual_thread as virtual_class};
use crate::lang::{continuation, thread, trace};

runtime::known! {
    mod snapshot = "jdk/internal/vm/ThreadSnapshot" {
        NAME: Reference = "name";
        STATUS: i32 = "threadStatus";
        CARRIER: Reference = "carrierThread";
        TRACE: Reference = "stackTrace";
        LOCKS: Reference = "locks";
        BLOCKER_TYPE: i32 = "blockerTypeOrdinal";
        BLOCKER: Reference = "blockerObject";
    }
    mod element = "java/lang/StackTraceElement" {
        FORMAT = "of" "([Ljava/lang/StackTraceElement;)[Ljava/lang/StackTraceElement;";
    }
    mod lock = "jdk/internal/vm/ThreadSnapshot$ThreadLock" {
        DEPTH: i32 = "depth";
        OBJECT: Reference = "obj";
    }
}

pub const SNAPSHOT: NativeTable = natives! {
    "create" => create,
};

/// A thread at one moment.
struct Moment<'a> {
    status: Status,
    carrier: Option<Obj<'a>>,
    /// Hidden ones too.
    frames: Vec<Frame<'a>>,
    /// Each with its position in `frames`.
    locks: Vec<HeldLock<'a>>,
    /// What it is blocked, waiting or parked on.
    blocker: Option<Obj<'a>>,
}

/// Gives `None` unless `object` is alive.
fn observe<'a>(env: &'a Env, all: &[&Env], object: Obj<'_>) -> Option<Moment<'a>> {
    let is_virtual = virtual_class::CLASS.is(env.class_of(object));
    let runs = |other: &&&Env| match is_virtual {
        true => trace::carries(env, other, object),
        false => env.same(other.handle().object(env), object),
    };
    let mut moment = match all.iter().find(runs) {
        Some(other) => running(env, other, is_virtual),
        None if is_virtual => {
            // SAFETY: the world is stopped.
            let contents = unsafe { continuation::contents(env, virtual_class::CONTINUATION.get(env, object)?) };
            let locks = runtime::place_locks(contents.frames.iter().copied(), contents.locks);
            let status = virtual_thread::unmounted_status(env, object)?;
            Moment { status, carrier: None, frames: contents.frames, locks, blocker: contents.monitor }
        }
        None => return None,
    };
    if let Status::Parked { .. } = moment.status {
        moment.blocker = parked_for(env, object).map(|(blocker, _)| blocker);
    }
    Some(moment)
}

/// The virtual thread that `other` carries, or else `other` itself.
fn running<'a>(env: &'a Env, other: &Env, is_virtual: bool) -> Moment<'a> {
    let (mut frames, carried) = (trace::copy(env, other.all_frames()), other.carried_frames());
    let part = if is_virtual { 0..carried } else { carried..frames.len() };
    let mut locks = env.locks_of(other);
    locks.retain(|held| held.frame.is_none_or(|at| part.contains(&at)));
    locks.iter_mut().for_each(|held| held.frame = held.frame.map(|at| at - part.start));
    Moment {
        status: other.handle().status(),
        carrier: other.handle().object(env).filter(|_| is_virtual),
        frames: frames.drain(part).collect(),
        locks,
        // SAFETY: the monitor comes from a live handle.
        blocker: unsafe { env.local(other.awaited_monitor()) },
    }
}

fn create<'a>(env: &'a Env, object: Obj<'_>) -> Result<Option<Obj<'a>>> {
    // SAFETY: it only reads the others' frames, locks and handles.
    let Some(moment) = (unsafe { env.with_all_threads(|all| observe(env, all, object)) }) else { return Ok(None) };
    let shown = moment.frames.iter().enumerate().filter(|(_, it)| !env.vm().marks(it.method).contains(Marks::HIDDEN));
    let (positions, frames): (Vec<usize>, Vec<Frame<'_>>) = shown.unzip();
    let locks = env.collect_array(lock::CLASS.get(env)?, moment.locks, |env, held| {
        let lock = lock::CLASS.allocate(env)?;
        lock::DEPTH.set(env, lock, held.frame.map_or(-1, |at| positions.partition_point(|&it| it < at) as i32));
        lock::OBJECT.set(env, lock, held.object);
        Ok(Some(lock))
    })?;
    // The ordinals of `BlockerLockType`.
    let blocker_type = match moment.status {
        Status::Blocked => 1,
        Status::Waiting { .. } => 2,
        _ => 0,
    };
    let result = snapshot::CLASS.allocate(env)?;
    snapshot::NAME.set(env, result, thread::thread::NAME.get(env, object));
    snapshot::STATUS.set(env, result, thread::status_bits(moment.status));
    snapshot::CARRIER.set(env, result, moment.carrier);
    snapshot::TRACE.set(env, result, element::FORMAT.call(env, args![trace::elements(env, &frames)?])?.object());
    snapshot::LOCKS.set(env, result, locks);
    snapshot::BLOCKER_TYPE.set(env, result, blocker_type);
    snapshot::BLOCKER.set(env, result, moment.blocker);
    Ok(Some(result))
}
