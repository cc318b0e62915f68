//! Telling listeners of collections and of crossed thresholds, on a thread of their own.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Condvar, Mutex};
use runtime::boxes::boxed;
use runtime::heap::{Owner, Root};
use runtime::{Env, KnownField, NativeTable, Obj, Reference, Result, Value, args, natives};

use super::memory::{self, Manager, Pool, Record, Records, Sizes, usage};
use crate::lang::{object, system, thread};

runtime::known! {
    mod collector = "com/sun/management/internal/GarbageCollectorExtImpl" {
        BUILDER = "getGcInfoBuilder" "()Lcom/sun/management/internal/GcInfoBuilder;";
        NOTIFY = "createGCNotification" "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V";
    }
    mod info = "com/sun/management/GcInfo" {
        NEW = "<init>" "(Lcom/sun/management/internal/GcInfoBuilder;JJJ\
            [Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    }
    mod pool = "sun/management/MemoryPoolImpl" {
        USAGE_SENSOR: Reference = "usageSensor";
        COLLECTION_SENSOR: Reference = "gcSensor";
    }
    mod sensor = "sun/management/Sensor" {
        IS_ON: bool = "on";
        TRIGGER = "trigger" "(ILjava/lang/management/MemoryUsage;)V";
        CLEAR = "clear" "()V";
    }
}

/// A listener that cannot keep up loses the oldest collections, so that they do not fill the memory.
const MAX_BACKLOG: usize = 4096;

pub const COLLECTOR: NativeTable = natives! {
    "setNotificationEnabled" => |env: &Env, this: Obj, _: Obj, on: bool| {
        let manager = Manager::of(env, this)?;
        subscribe(env, |wishes| wishes.collections[manager as usize] = on)
    },
};

pub const POOL: NativeTable = natives! {
    "setUsageThreshold0" => |env: &Env, this: Obj, _: i64, bytes: i64| {
        let pool = Pool::of(env, this)?;
        subscribe(env, |wishes| wishes.usage[pool as usize] = bytes as usize)
    },
    "setCollectionThreshold0" => |env: &Env, this: Obj, _: i64, bytes: i64| {
        let pool = Pool::of(env, this)?;
        subscribe(env, |wishes| wishes.after_collection[pool as usize] = bytes as usize)
    },
    // The sensors are read from the pool when they are needed.
    "setPoolUsageSensor" => |_: &Env| (),
    "setPoolCollectionSensor" => |_: &Env| (),
};

pub const INFO_BUILDER: NativeTable = natives! {
    "getNumGcExtAttributes" => |_: &Env| 1,
    "fillGcAttributeInfo" => describe_attribute,
    "getLastGcInfo0" => last_info,
};

#[derive(Default)]
pub struct Notifier {
    state: Mutex<State>,
    posted: Condvar,
    /// The `Thread` object that delivers the notifications.
    thread: OnceLock<Root>,
    is_started: AtomicBool,
}

#[derive(Default)]
struct State {
    has_subscriber: bool,
    wishes: Wishes,
    /// `None` only asks for a look at the thresholds.
    backlog: VecDeque<Option<Record>>,
}

/// A threshold of 0 is off.
#[derive(Clone, Copy, Default)]
struct Wishes {
    collections: [bool; Manager::ALL.len()],
    usage: [usize; Pool::ALL.len()],
    after_collection: [usize; Pool::ALL.len()],
}

impl Notifier {
    pub fn post(&self, record: Option<Record>) {
        let mut state = self.state.lock();
        // Each entry leads to a look at the thresholds.
        if state.has_subscriber && (record.is_some() || state.backlog.is_empty()) {
            let excess = (state.backlog.len() + 1).saturating_sub(MAX_BACKLOG);
            state.backlog.drain(..excess);
            state.backlog.push_back(record);
            self.posted.notify_one();
        }
    }

    fn next(&self) -> (Option<Record>, Wishes) {
        let mut state = self.state.lock();
        self.posted.wait_while(&mut state, |state| state.backlog.is_empty());
        (state.backlog.pop_front().flatten(), state.wishes)
    }
}

fn subscribe(env: &Env, change: impl FnOnce(&mut Wishes)) -> Result<()> {
    start_notification_thread(env)?;
    let notifier = &Records::of(env).notifier;
    let mut state = notifier.state.lock();
    change(&mut state.wishes);
    state.has_subscriber = true;
    drop(state);
    notifier.post(None);
    Ok(())
}

/// Creates the `Thread` object during the boot, so that it inherits nothing from the application.
pub fn create_notification_thread(env: &Env) -> Result<()> {
    let object = thread::new_service_thread(env, "Notification Thread")?;
    // SAFETY: a handle's object is current.
    Records::of(env)
        .notifier
        .thread
        .get_or_init(|| unsafe { env.vm().heap().new_root(Owner::IMMORTAL, env.raw(object)) });
    Ok(())
}

/// Starts the thread, unless that has been done.
///
/// HotSpot starts it at boot. Here it starts before the program first lists or counts threads, which spares start-up
/// the cost and still keeps thread-leak detectors from seeing it appear.
fn start_notification_thread(env: &Env) -> Result<()> {
    let Notifier { thread: root, is_started, .. } = &Records::of(env).notifier;
    let Some(&root) = root.get().filter(|_| !is_started.swap(true, Ordering::Relaxed)) else { return Ok(()) };
    // SAFETY: the root is never freed.
    let object = env.non_null(unsafe { env.rooted(root) })?;
    thread::start_service_thread(env, object, serve)
        .inspect_err(|_| is_started.store(thread::handle(env, object).is_some(), Ordering::Relaxed))
}

/// As [`start_notification_thread`], for callers that must succeed even if the system refuses a thread.
pub fn try_start_notification_thread(env: &Env) {
    if start_notification_thread(env).is_err() {
        env.take_exception();
    }
}

fn serve(env: &Env) {
    let notifier = &Records::of(env).notifier;
    loop {
        let (record, wishes) = env.outside(|| notifier.next());
        // A listener's failure is its own affair.
        env.scope(|env| deliver(env, record, wishes).inspect_err(|_| _ = env.take_exception()).ok());
    }
}

fn deliver(env: &Env, record: Option<Record>, wishes: Wishes) -> Result<()> {
    let present = memory::present(env);
    for pool in Pool::ALL {
        sense(env, pool, &pool::USAGE_SENSOR, wishes.usage[pool as usize], &present, false)?;
    }
    let Some(record) = record else { return Ok(()) };
    for &pool in record.manager.pools() {
        sense(env, pool, &pool::COLLECTION_SENSOR, wishes.after_collection[pool as usize], &record.after, true)?;
    }
    if wishes.collections[record.manager as usize] {
        let bean = record.manager.bean(env)?;
        let info = describe(env, collector::BUILDER.call(env, args![bean])?, &record)?;
        let action = if record.manager == Manager::Minor { "end of minor GC" } else { "end of major GC" };
        let [name, action, cause] =
            [record.manager.name(), action, &record.cause.to_string()].map(|text| env.new_string(text));
        collector::NOTIFY.call(env, args![bean, system::current_time_millis(), name?, action?, cause?, info])?;
    }
    Ok(())
}

/// A sensor fires when its threshold is crossed or, if it `repeats`, each time that it is found exceeded.
fn sense(
    env: &Env,
    pool: Pool,
    sensor: &KnownField<Reference>,
    threshold: usize,
    sizes: &Sizes,
    repeats: bool,
) -> Result<()> {
    if threshold == 0 {
        return Ok(());
    }
    let sensor = env.non_null(sensor.get(env, pool.bean(env)?))?;
    match (sizes[pool as usize].used >= threshold, sensor::IS_ON.get(env, sensor)) {
        (true, is_on) if repeats || !is_on => {
            sensor::TRIGGER.call(env, args![sensor, 1, pool.describe(env, sizes)?]).map(drop)
        }
        (false, true) => sensor::CLEAR.call(env, args![sensor]).map(drop),
        _ => Ok(()),
    }
}

/// A `GcInfo`.
fn describe<'a>(env: &'a Env, builder: Value<'_>, record: &Record) -> Result<Obj<'a>> {
    let pools = |sizes: &Sizes| {
        env.collect_array(usage::CLASS.get(env)?, Pool::ALL, |env, pool| pool.describe(env, sizes).map(Some))
    };
    let attributes =
        env.array_from(object::CLASS.get(env)?, &[env.non_null(boxed(env, (record.threads as i32).into())?)?])?;
    let [start, end] = [record.start, record.start + record.pause].map(|time| time.as_millis() as i64);
    info::NEW.construct(
        env,
        args![builder, record.number as i64, start, end, pools(&record.before)?, pools(&record.after)?, attributes],
    )
}

fn last_info<'a>(env: &'a Env, this: Obj<'_>, bean: Obj<'_>) -> Result<Option<Obj<'a>>> {
    Manager::of(env, bean)?.last(env).map(|record| describe(env, this.into(), &record)).transpose()
}

fn describe_attribute(
    env: &Env,
    _: Obj<'_>,
    _: Obj<'_>,
    _: i32,
    names: Obj<'_>,
    types: Obj<'_>,
    texts: Obj<'_>,
) -> Result<()> {
    env.set_element(names, 0, env.new_string("GcThreadCount")?.into())?;
    env.set_element(types, 0, Value::Char(b'I'.into()))?;
    env.set_element(texts, 0, env.new_string("Number of GC threads")?.into())
}
