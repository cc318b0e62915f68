//! `java.lang.Thread`: its life from start to end, and the fields through which it sees its OS thread.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI64;
use std::time::Duration;

use runtime::heap::{Owner, Root};
use runtime::{Env, Mutf8, NativeTable, Obj, Result, Status, ThreadHandle, Value, args, natives};

use super::{system, trace};
use crate::library::OpenJdk;
use crate::release::{Release, ThreadFields};

runtime::known! {
    pub mod thread = "java/lang/Thread" {
        NAME: Reference = "name";
        INTERRUPTED: bool = "interrupted";
        STILLBORN: bool = "stillborn";
        HANDLE: i64 = "eetop";
        INHERITED_CONTEXT: Reference = "inheritedAccessControlContext";
        NEW_NAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        NEW = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V";
        RUN = "run" "()V";
        EXIT = "exit" "()V";
        UNCAUGHT = "dispatchUncaughtException" "(Ljava/lang/Throwable;)V";
    }
    mod group = "java/lang/ThreadGroup" {
        PARENT: Reference = "parent";
        NEW_SYSTEM = "<init>" "()V";
    }
}

const NORMAL_PRIORITY: i32 = 5;
const SERVICE_PRIORITY: i32 = 9;

/// The library counts thread ids here. It gives `main` one of the first three itself.
static NEXT_ID: AtomicI64 = AtomicI64::new(4);

/// The bits of `threadStatus`, which are those of the JVM Tool Interface.
mod state {
    pub const ALIVE: i32 = 0x1;
    pub const TERMINATED: i32 = 0x2;
    pub const RUNNABLE: i32 = 0x4;
    pub const INDEFINITELY: i32 = 0x10;
    pub const WITH_TIMEOUT: i32 = 0x20;
    pub const SLEEPING: i32 = 0x40;
    pub const WAITING: i32 = 0x80;
    pub const IN_OBJECT_WAIT: i32 = 0x100;
    pub const PARKED: i32 = 0x200;
    pub const BLOCKED: i32 = 0x400;
}

pub const THREAD: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "start0" => |env: &Env, this: Obj| start(env, this, run),
    "yield" => |env: &Env| env.outside(std::thread::yield_now),
    "sleep" => |env: &Env, millis: i64| env.sleep(system::timeout(env, millis)?),
    "yield0" => |env: &Env| env.outside(std::thread::yield_now),
    "sleep0" => sleep_nanos,
    "sleepNanos0" => sleep_nanos,
    "currentCarrierThread" => carrier,
    "setCurrentThread" => |env: &Env, _: Obj, thread: Obj| env.set_mounted_thread(thread),
    "getNextThreadIdOffset" => |_: &Env| NEXT_ID.as_ptr().expose_provenance() as i64,
    "getStackTrace0" => trace::of_thread,
    "holdsLock" => Env::holds_lock,
    "isAlive" => |env: &Env, this: Obj| handle(env, this).is_some(),
    "interrupt0" => |env: &Env, this: Obj| handle(env, this).map(ThreadHandle::interrupt),
    "stop0" => stop,
    "suspend0" => Env::suspend_thread,
    "resume0" => |env: &Env, this: Obj| handle(env, this).map(ThreadHandle::resume),
    "getThreads" => all,
    "dumpThreads" => trace::of_threads,
    "setNativeName" => |env: &Env, this: Obj| env.same(this, env.current_thread()).then(|| name_os_thread(env)),
    // Linux lets only privileged processes set priorities, and only Windows has an interrupt event.
    "setPriority0" => |_: &Env| (),
    "clearInterruptEvent" => |_: &Env| (),
};

/// The thread group `main`, for the threads that the VM makes itself.
#[derive(Default)]
pub struct MainGroup(OnceLock<Root>);

fn main_group(env: &Env) -> Result<Obj<'_>> {
    // SAFETY: the root is never freed.
    env.non_null(OpenJdk::of(env).main_group.0.get().and_then(|&root| unsafe { env.rooted(root) }))
}

/// Makes the first two thread groups, and the thread `main`.
pub fn create_main(env: &Env) -> Result<()> {
    let system = group::NEW_SYSTEM.construct(env, &[])?;
    let main = match Release::of(env).new_group {
        (new, true) => new.construct(env, args![Value::NULL, system, env.new_string("main")?])?,
        (new, false) => new.construct(env, args![system, env.new_string("main")?])?,
    };
    // SAFETY: a handle's object is current.
    OpenJdk::of(env).main_group.0.get_or_init(|| unsafe { env.vm().heap().new_root(Owner::IMMORTAL, env.raw(main)) });
    // The library adds this one to its group itself.
    adopt(env, Some(Mutf8::new(b"main")), main).map(drop)
}

/// Gives the calling thread a `Thread` object.
pub fn attach(env: &Env, name: Option<&Mutf8>, group: Option<Obj<'_>>) -> Result<()> {
    let group = group.map_or_else(|| main_group(env), Ok)?;
    add_to_group(env, group, adopt(env, name, group)?)
}

/// The constructor asks for the current thread and its priority, so the object is that first.
fn adopt<'a>(env: &'a Env, name: Option<&Mutf8>, group: Obj<'_>) -> Result<Obj<'a>> {
    let object = thread::CLASS.allocate(env)?;
    with_fields(env, object, |holder, fields| fields.priority.set(env, holder, NORMAL_PRIORITY));
    bind(env, object, env.handle());
    env.set_current_thread(object);
    match name {
        Some(name) => env.call(thread::NEW_NAMED.get(env)?, args![object, group, env.decode_string(name)?])?,
        None => env.call(thread::NEW.get(env)?, args![object, group, Value::NULL])?,
    };
    with_fields(env, object, |holder, fields| fields.daemon.set(env, holder, env.handle().is_daemon()));
    set_status(env, object, Status::Runnable);
    Ok(object)
}

fn add_to_group(env: &Env, group: Obj<'_>, object: Obj<'_>) -> Result<()> {
    Release::of(env).add_to_group.map_or(Ok(()), |add| add.call(env, args![group, object]).map(drop))
}

/// Shows `work` the object that holds a platform thread's settings and status, once it has one, and their fields.
pub fn with_fields<R>(env: &Env, object: Obj<'_>, work: impl FnOnce(Obj<'_>, &ThreadFields) -> R) -> Option<R> {
    let fields = &Release::of(env).thread;
    Some(work(fields.holder.map_or(Some(object), |holder| holder.get(env, object))?, fields))
}

/// The platform thread that is running, even while it carries a virtual one.
pub fn carrier(env: &Env) -> Option<Obj<'_>> {
    env.handle().object(env)
}

/// Starts a daemon thread in the system group that runs Rust code.
pub fn start_service(env: &Env, name: &str, body: fn(&Env)) -> Result<()> {
    start_service_thread(env, new_service_thread(env, name)?, body)
}

/// The unstarted `Thread` of a service. It inherits from the current thread, so call this only during the boot.
pub fn new_service_thread<'a>(env: &'a Env, name: &str) -> Result<Obj<'a>> {
    let system = env.non_null(group::PARENT.get(env, main_group(env)?))?;
    let object = thread::NEW_NAMED.construct(env, args![system, env.new_string(name)?])?;
    with_fields(env, object, |holder, fields| {
        fields.daemon.set(env, holder, true);
        fields.priority.set(env, holder, SERVICE_PRIORITY);
    });
    Ok(object)
}

/// Starts the result of [`new_service_thread`].
pub fn start_service_thread(env: &Env, object: Obj<'_>, body: fn(&Env)) -> Result<()> {
    start(env, object, body)?;
    add_to_group(env, env.non_null(group::PARENT.get(env, main_group(env)?))?, object)
}

/// Reports a pending exception as uncaught, and lets those who have joined this thread go on.
pub fn end(env: &Env) {
    wind_up(env);
    release_joiners(env);
}

/// Runs the thread's last Java code.
fn wind_up(env: &Env) {
    let uncaught = env.take_exception();
    let Some(object) = env.current_thread() else { return };
    if uncaught.is_some() && thread::UNCAUGHT.call(env, args![object, uncaught]).is_err() {
        let class = env.take_exception().map(|exception| env.class_of(exception).external_name()).unwrap_or_default();
        let report = format!(
            "\nException: {class} thrown from the UncaughtExceptionHandler in thread \"{}\"\n",
            current_name(env)
        );
        let _ = std::io::Write::write_all(&mut std::io::stderr(), report.as_bytes());
    }
    if thread::EXIT.call(env, args![object]).is_err() {
        env.take_exception();
    }
    env.report_thread_ending();
}

fn release_joiners(env: &Env) {
    let Some(object) = env.current_thread() else { return };
    let _ = env.synchronized(object, || {
        set_state(env, object, state::TERMINATED);
        thread::HANDLE.set(env, object, 0);
        env.notify(object, true)
    });
}

/// The handle of a thread that is alive.
pub fn handle<'a>(env: &'a Env, object: Obj<'_>) -> Option<&'a ThreadHandle> {
    // SAFETY: only `bind` stores an address there, and handles last as long as the VM.
    unsafe { ptr::with_exposed_provenance::<ThreadHandle>(thread::HANDLE.get(env, object) as usize).as_ref() }
}

pub fn is_interrupted(env: &Env) -> bool {
    env.scope(|env| carrier(env).is_some_and(|object| thread::INTERRUPTED.get(env, object)))
}

pub fn take_interrupt(env: &Env) -> bool {
    let interrupted = carrier(env).filter(|&object| thread::INTERRUPTED.get(env, object));
    interrupted.map(|object| thread::INTERRUPTED.set(env, object, false)).is_some()
}

pub fn set_status(env: &Env, object: Obj<'_>, status: Status) {
    set_state(env, object, status_bits(status));
}

pub fn status_bits(status: Status) -> i32 {
    let waiting = |timed| state::WAITING | if timed { state::WITH_TIMEOUT } else { state::INDEFINITELY };
    let bits = match status {
        Status::Runnable => state::RUNNABLE,
        Status::Blocked => state::BLOCKED,
        Status::Waiting { timed } => waiting(timed) | state::IN_OBJECT_WAIT,
        Status::Parked { timed } => waiting(timed) | state::PARKED,
        Status::Sleeping => waiting(true) | state::SLEEPING,
    };
    state::ALIVE | bits
}

fn set_state(env: &Env, object: Obj<'_>, bits: i32) {
    with_fields(env, object, |holder, fields| fields.status.set(env, holder, bits));
}

fn sleep_nanos(env: &Env, nanos: i64) -> Result<()> {
    let negative = |_| env.throw_new("java/lang/IllegalArgumentException", "nanosecond timeout value out of range");
    env.sleep(u64::try_from(nanos).map(Duration::from_nanos).map_err(negative)?)
}

pub fn current_name(env: &Env) -> String {
    env.current_thread()
        .and_then(|object| thread::NAME.get(env, object))
        .map(|name| env.rust_string(name))
        .unwrap_or_default()
}

/// Under `-XX:-VMContinuations` a virtual thread has an OS thread too, and is still no platform thread.
pub fn is_live_platform_thread(env: &Env, object: Obj<'_>) -> bool {
    handle(env, object).is_some() && env.class_of(object).name() != "java/lang/ThreadBuilders$BoundVirtualThread"
}

/// A `Thread[]` of all that are alive.
pub fn all(env: &Env) -> Result<Obj<'_>> {
    crate::management::try_start_notification_thread(env);
    // SAFETY: it only reads the others' handles.
    let objects: Vec<_> =
        unsafe { env.with_all_threads(|all| all.iter().filter_map(|other| other.handle().object(env)).collect()) };
    let alive: Vec<_> = objects
        .into_iter()
        .filter(|&it| is_live_platform_thread(env, it) && thread::NAME.get(env, it).is_some())
        .collect();
    env.array_from(thread::CLASS.get(env)?, &alive)
}

fn bind(env: &Env, object: Obj<'_>, handle: &ThreadHandle) {
    thread::HANDLE.set(env, object, ptr::from_ref(handle).expose_provenance() as i64);
    set_status(env, object, Status::Runnable);
}

fn start(env: &Env, object: Obj<'_>, body: fn(&Env)) -> Result<()> {
    let settings =
        |holder: Obj<'_>, fields: &ThreadFields| (fields.stack_size.get(env, holder), fields.daemon.get(env, holder));
    let (stack_size, is_daemon) = env.non_null(with_fields(env, object, settings))?;
    let stack_size = usize::try_from(stack_size).ok().filter(|&size| size > 0);
    let life = move |env: &Env| {
        name_os_thread(env);
        env.scope(body);
        wind_up(env);
        env.retire();
        release_joiners(env);
    };
    env.spawn(object, is_daemon, stack_size, |handle| bind(env, object, handle), life).map_err(|_| {
        thread::HANDLE.set(env, object, 0);
        set_state(env, object, 0);
        let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
        env.throw_new("java/lang/OutOfMemoryError", message)
    })
}

/// Leaves what it throws pending.
fn run(env: &Env) {
    let can_be_stopped = Release::of(env).thread.holder.is_none();
    if let Some(object) = env.current_thread().filter(|&it| !(can_be_stopped && thread::STILLBORN.get(env, it))) {
        let _ = thread::RUN.call(env, args![object]);
    }
}

/// The interrupt ends any wait, and `death` then replaces the `InterruptedException`.
fn stop(env: &Env, this: Obj<'_>, death: Obj<'_>) -> Result<()> {
    if env.same(this, env.current_thread()) {
        return Err(env.throw(death));
    }
    if env.throw_in_thread(this, death) {
        thread::INTERRUPTED.set(env, this, true);
        handle(env, this).into_iter().for_each(ThreadHandle::interrupt);
    } else {
        thread::STILLBORN.set(env, this, true);
    }
    Ok(())
}

/// Shows the thread's name to `top` and debuggers. The kernel keeps its first 15 bytes.
fn name_os_thread(env: &Env) {
    if let Ok(name) = std::ffi::CString::new(current_name(env)) {
        // SAFETY: the pointer is to a C string.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    }
}
