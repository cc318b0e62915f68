//! `ThreadMXBean`.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};

use runtime::{Activity, Env, Frame, Marks, NativeTable, Obj, Result, Status, Tally, args, natives};

use super::is_on;
use crate::lang::{object, thread, trace};
use crate::library::OpenJdk;

runtime::known! {
    mod java_thread = "java/lang/Thread" {
        ID: i64 = "tid";
        BLOCKER: Reference = "parkBlocker";
    }
    mod synchroniser = "java/util/concurrent/locks/AbstractOwnableSynchronizer" {
        OWNER: Reference = "exclusiveOwnerThread";
    }
    mod info = "java/lang/management/ThreadInfo" {
        NEW = "<init>" "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ\
            [Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    }
}

/// What the library passes in place of the current thread's id.
const CURRENT: i64 = 0;
const UNKNOWN: i64 = -1;
/// The flags that `ThreadInfo` takes with a thread's state.
const SUSPENDED: i32 = 0x10_0000;
const IN_NATIVE: i32 = 0x40_0000;

pub const THREADS: NativeTable = natives! {
    "getThreads" => thread::all,
    "getThreadInfo1" => fill_infos,
    "dumpThreads0" => dump,
    "getThreadTotalCpuTime0" => |env: &Env, id: i64| measure(env, id, cpu_time::<false>),
    "getThreadUserCpuTime0" => |env: &Env, id: i64| measure(env, id, cpu_time::<true>),
    "getThreadAllocatedMemory0" => |env: &Env, id: i64| measure(env, id, allocated),
    "getThreadTotalCpuTime1" => |env: &Env, ids: Obj, results: Obj| measure_each(env, ids, results, cpu_time::<false>),
    "getThreadUserCpuTime1" => |env: &Env, ids: Obj, results: Obj| measure_each(env, ids, results, cpu_time::<true>),
    "getThreadAllocatedMemory1" => |env: &Env, ids: Obj, results: Obj| measure_each(env, ids, results, allocated),
    "getTotalThreadAllocatedMemory" => |env: &Env| env.allocated_by_all_threads() as i64,
    "setThreadCpuTimeEnabled0" => |env: &Env, on: bool| Switches::of(env).no_cpu_time.store(!on, Ordering::Relaxed),
    "setThreadAllocatedMemoryEnabled0" => |env: &Env, on: bool| Switches::of(env).no_allocation.store(!on, Ordering::Relaxed),
    "setThreadContentionMonitoringEnabled0" => |env: &Env, on: bool| Switches::of(env).contention.store(on, Ordering::Relaxed),
    "findMonitorDeadlockedThreads0" => deadlocked::<true>,
    "findDeadlockedThreads0" => deadlocked::<false>,
    "resetPeakThreadCount0" => |env: &Env| env.vm().reset_peak_threads(),
    // SAFETY: it only uses the others' handles.
    "resetContentionTimes0" => |env: &Env| unsafe { env.with_all_threads(|all| all.iter().for_each(|it| it.handle().reset_times())) },
};

/// What the program has asked to have measured. The VM measures all of it regardless, as that costs nothing.
#[derive(Default)]
pub struct Switches {
    pub contention: AtomicBool,
    pub no_cpu_time: AtomicBool,
    pub no_allocation: AtomicBool,
}

impl Switches {
    pub fn of(env: &Env) -> &Self {
        &OpenJdk::of(env).switches
    }
}

pub fn parked_for<'a>(env: &'a Env, thread: Obj<'_>) -> Option<(Obj<'a>, Option<Obj<'a>>)> {
    let blocker = java_thread::BLOCKER.get(env, thread)?;
    let is_ownable = synchroniser::CLASS.is_superclass_of(env.class_of(blocker));
    Some((blocker, is_ownable.then(|| synchroniser::OWNER.get(env, blocker)).flatten()))
}

/// The positions in `all` of the threads that are alive, by their ids.
fn by_id(env: &Env, all: &[&Env]) -> HashMap<i64, usize> {
    let id = |other: &Env| other.handle().object(env).filter(|&it| thread::is_live_platform_thread(env, it));
    all.iter()
        .enumerate()
        .filter_map(|(position, other)| Some((java_thread::ID.get(env, id(other)?), position)))
        .collect()
}

fn cpu_time<const USER_ONLY: bool>(thread: &Env) -> i64 {
    thread.handle().cpu_time(USER_ONLY).map_or(UNKNOWN, |time| time.as_nanos() as i64)
}

fn allocated(thread: &Env) -> i64 {
    thread.mutator().allocated_bytes() as i64
}

fn measure_all(env: &Env, ids: &[i64], meter: fn(&Env) -> i64) -> Vec<i64> {
    let read = |all: &[&Env]| {
        let positions = by_id(env, all);
        ids.iter().map(|id| positions.get(id).map_or(UNKNOWN, |&position| meter(all[position]))).collect()
    };
    // SAFETY: the meters only read.
    unsafe { env.with_all_threads(read) }
}

fn measure(env: &Env, id: i64, meter: fn(&Env) -> i64) -> i64 {
    if id == CURRENT { meter(env) } else { measure_all(env, &[id], meter)[0] }
}

fn measure_each(env: &Env, ids: Obj<'_>, results: Obj<'_>, meter: fn(&Env) -> i64) -> Result<()> {
    let values = measure_all(env, &env.integers(ids)?, meter);
    values.into_iter().enumerate().try_for_each(|(index, value)| env.set_element(results, index, value.into()))
}

fn deadlocked<const MONITORS_ONLY: bool>(env: &Env) -> Result<Option<Obj<'_>>> {
    let find = |all: &[&Env]| -> Vec<_> {
        let mut cycles = runtime::deadlocks(&env.waits_of(all), MONITORS_ONLY);
        // `ThreadMXBean` specifies that a cycle that includes a virtual thread is not found.
        cycles.retain(|cycle| cycle.iter().all(|&index| all[index].carried_frames() == 0));
        cycles.into_iter().flatten().filter_map(|position| all[position].handle().object(env)).collect()
    };
    // SAFETY: it only reads the others' locks.
    let threads = unsafe { env.with_all_threads(find) };
    (!threads.is_empty()).then(|| env.array_from(java_thread::CLASS.get(env)?, &threads)).transpose()
}

/// What is asked about each thread.
#[derive(Clone, Copy)]
struct Detail {
    depth: usize,
    monitors: bool,
    synchronisers: bool,
}

/// A thread at one moment.
struct Snapshot<'a> {
    thread: Obj<'a>,
    activity: Activity,
    /// A combination of `SUSPENDED` and `IN_NATIVE`.
    state_flags: i32,
    awaited: Option<Obj<'a>>,
    owner: Option<Obj<'a>>,
    frames: Vec<Frame<'a>>,
    /// Each with its position in `frames`, or -1.
    monitors: Vec<(Obj<'a>, i32)>,
    synchronisers: Vec<Obj<'a>>,
}

/// The threads with these ids, or all.
fn snapshots<'a>(env: &'a Env, ids: Option<&[i64]>, detail: Detail) -> Vec<Option<Snapshot<'a>>> {
    let take = |all: &[&Env]| {
        let (positions, waits) = (by_id(env, all), env.waits_of(all));
        let mut owned = if detail.synchronisers { owned_synchronisers(env) } else { HashMap::new() };
        let mut living: Vec<_> = positions.values().copied().map(Some).collect();
        living.sort_unstable();
        let wanted = ids.map_or(living, |ids| ids.iter().map(|id| positions.get(id).copied()).collect());
        let snapshot = |position: Option<usize>| {
            let (other, waiting) = (all[position?], waits[position?]);
            let thread = other.handle().object(env)?;
            let mut frames = if detail.depth > 0 { trace::snapshot(env, other) } else { Vec::new() };
            frames.truncate(detail.depth);
            Some(Snapshot {
                thread,
                activity: other.handle().activity(),
                state_flags: get_state_flags(env, other),
                awaited: waiting.map(|it| it.object),
                owner: waiting.and_then(|it| all[it.owner?].handle().object(env)),
                monitors: if detail.monitors { monitors(env, other, frames.len()) } else { Vec::new() },
                synchronisers: owned.remove(&java_thread::ID.get(env, thread)).unwrap_or_default(),
                frames,
            })
        };
        wanted.into_iter().map(snapshot).collect()
    };
    // SAFETY: it only reads the others' frames, locks and handles.
    unsafe { env.with_all_threads(take) }
}

fn get_state_flags(env: &Env, thread: &Env) -> i32 {
    let is_in_native = !std::ptr::eq(env, thread)
        && thread.handle().status() == Status::Runnable
        && thread.all_frames().next().is_some_and(|frame| frame.method.is_native());
    (if thread.handle().is_suspended() { SUSPENDED } else { 0 }) | if is_in_native { IN_NATIVE } else { 0 }
}

fn monitors<'a>(env: &'a Env, other: &Env, shown: usize) -> Vec<(Obj<'a>, i32)> {
    let is_visible = |frame: Frame<'_>| !env.vm().marks(frame.method).contains(Marks::HIDDEN);
    let carried = other.carried_frames();
    let visible: Vec<_> = other
        .all_frames()
        .enumerate()
        .skip(carried)
        .filter(|&(_, frame)| is_visible(frame))
        .map(|(at, _)| at)
        .collect();
    let held = env.locks_of(other).into_iter().filter(|held| env.raw(held.object) != other.awaited_monitor());
    let held = held.filter(|held| held.frame.is_none_or(|at| at >= carried));
    let placed =
        held.map(|held| (held.object, held.frame.map_or(-1, |at| visible.partition_point(|&it| it < at) as i32)));
    placed.filter(|&(_, depth)| depth < shown as i32).collect()
}

/// Nothing leads from a thread to the locks of `java.util.concurrent` that it owns, so this walks the stopped heap.
fn owned_synchronisers(env: &Env) -> HashMap<i64, Vec<Obj<'_>>> {
    let mut owned = HashMap::<_, Vec<_>>::new();
    let Some(base) = env.vm().universe().find_loaded(env.vm().universe().boot(), synchroniser::CLASS.name()) else {
        return owned;
    };
    // SAFETY: the world is stopped, the walk gives current references, and making handles does not allocate.
    unsafe {
        env.vm().heap().walk(|object| {
            let lock =
                env.thread().class_of(object).is_subtype_of(runtime::record(base)).then(|| env.local(object)).flatten();
            if let Some(owner) = lock.and_then(|lock| synchroniser::OWNER.get(env, lock)) {
                owned.entry(java_thread::ID.get(env, owner)).or_default().extend(lock);
            }
        });
    }
    owned
}

/// A `ThreadInfo`.
fn describe<'a>(env: &'a Env, snapshot: Snapshot<'_>) -> Result<Obj<'a>> {
    let is_timed = is_on(&Switches::of(env).contention);
    let time = |tally: Tally| if is_timed { tally.time.as_millis() as i64 } else { UNKNOWN };
    let Activity { status, blocked, waited, .. } = snapshot.activity;
    let (monitors, depths): (Vec<_>, Vec<_>) = snapshot.monitors.into_iter().unzip();
    info::NEW.construct(
        env,
        args![
            snapshot.thread,
            thread::status_bits(status) | snapshot.state_flags,
            snapshot.awaited,
            snapshot.owner,
            blocked.count as i64,
            time(blocked),
            waited.count as i64,
            time(waited),
            trace::elements(env, &snapshot.frames)?,
            env.array_from(object::CLASS.get(env)?, &monitors)?,
            env.new_primitive_array(&depths)?,
            env.array_from(object::CLASS.get(env)?, &snapshot.synchronisers)?,
        ],
    )
}

/// A negative depth stands for all frames.
fn dump<'a>(env: &'a Env, ids: Option<Obj<'_>>, monitors: bool, synchronisers: bool, depth: i32) -> Result<Obj<'a>> {
    let ids = ids.map(|ids| env.integers(ids)).transpose()?;
    let snapshots = snapshots(env, ids.as_deref(), Detail { depth: depth as usize, monitors, synchronisers });
    env.collect_array(info::CLASS.get(env)?, snapshots, |env, snapshot| {
        snapshot.map(|it| describe(env, it)).transpose()
    })
}

fn fill_infos(env: &Env, ids: Obj<'_>, depth: i32, results: Obj<'_>) -> Result<()> {
    let infos = env.objects(dump(env, Some(ids), false, false, depth)?)?;
    infos.into_iter().enumerate().try_for_each(|(index, info)| env.set_element(results, index, info.into()))
}
