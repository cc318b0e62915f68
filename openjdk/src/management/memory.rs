//! The memory beans: pools, collectors, and the records of collections that they read.

use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use runtime::heap::{Collection, Event, Owner, Root, SpaceUsage, Usage};
use runtime::{Env, KnownClass, NativeTable, Obj, Result, Value, Verbose, Vm, args, natives};

use super::notifications::Notifier;
use crate::library::OpenJdk;

runtime::known! {
    pub mod usage = "java/lang/management/MemoryUsage" {
        NEW = "<init>" "(JJJJ)V";
    }
    mod pool_bean = "java/lang/management/MemoryPoolMXBean" {}
    mod manager_bean = "java/lang/management/MemoryManagerMXBean" {}
    mod pool = "sun/management/MemoryPoolImpl" {
        NAME: Reference = "name";
        NEW = "<init>" "(Ljava/lang/String;ZJJ)V";
    }
    mod manager = "sun/management/MemoryManagerImpl" {
        NAME: Reference = "name";
        NEW = "<init>" "(Ljava/lang/String;)V";
    }
    mod collector = "sun/management/GarbageCollectorImpl" {
        NEW = "<init>" "(Ljava/lang/String;)V";
    }
    mod extended_collector = "com/sun/management/internal/GarbageCollectorExtImpl" {
        NEW = "<init>" "(Ljava/lang/String;)V";
    }
}

pub const MEMORY: NativeTable = natives! {
    "getMemoryPools0" => all_pools,
    "getMemoryManagers0" => all_managers,
    "getMemoryUsage0" => total_usage,
    "setVerboseGC" => |env: &Env, _: Obj, on: bool| super::set_verbose(env, Verbose::Collections, on),
};

pub const POOL: NativeTable = natives! {
    "getUsage0" => present_usage,
    "getPeakUsage0" => peak_usage,
    "getCollectionUsage0" => collection_usage,
    "resetPeakUsage0" => |env: &Env, this: Obj| {
        Pool::of(env, this).map(|pool| Records::of(env).state.lock().peaks[pool as usize] = SpaceUsage::default())
    },
    "getMemoryManagers0" => managers_of,
};

/// RMI's distributed collector asks for a full collection when there has been none for too long.
pub const RMI_COLLECTOR: NativeTable = natives! {
    "maxObjectInspectionAge" => |env: &Env| Records::of(env).get_millis_since_full_collection(env.vm()),
};

pub const MANAGER: NativeTable = natives! {
    "getMemoryPools0" => pools_of,
};

pub const COLLECTOR: NativeTable = natives! {
    "getCollectionCount" => |env: &Env, this: Obj| Manager::of(env, this).map(|it| it.last(env).map(|last| last.number as i64)),
    "getCollectionTime" => |env: &Env, this: Obj| {
        Manager::of(env, this).map(|it| it.last(env).map(|last| last.total_pause.as_millis() as i64))
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Metaspace,
    Old,
    Eden,
    Survivor,
    Code,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Code,
    Metaspace,
    Minor,
    Full,
}

/// The sizes of all pools at one time.
pub type Sizes = [SpaceUsage; Pool::ALL.len()];

/// One collection, as the beans tell of it.
#[derive(Clone, Copy)]
pub struct Record {
    pub manager: Manager,
    pub cause: runtime::heap::Cause,
    /// How many its collector has done, this one included.
    pub number: u64,
    /// From the start of the VM.
    pub start: Duration,
    pub pause: Duration,
    pub total_pause: Duration,
    pub before: Sizes,
    pub after: Sizes,
    pub threads: usize,
}

#[derive(Default)]
pub struct Records {
    state: Mutex<State>,
    pools: [OnceLock<Root>; Pool::ALL.len()],
    managers: [OnceLock<Root>; Manager::ALL.len()],
    pub notifier: Notifier,
}

#[derive(Default)]
struct State {
    last: [Option<Record>; Manager::ALL.len()],
    peaks: Sizes,
    after_collection: Sizes,
}

impl Records {
    pub fn of(env: &Env) -> &Self {
        &OpenJdk::of(env).memory
    }

    pub fn record(&self, vm: &Vm, event: &Event) {
        let manager = if event.kind == Collection::Minor { Manager::Minor } else { Manager::Full };
        let mut state = self.state.lock();
        let previous = state.last[manager as usize];
        let record = Record {
            manager,
            cause: event.cause,
            number: previous.map_or(0, |it| it.number) + 1,
            start: event.start.saturating_duration_since(vm.started()),
            pause: event.pause,
            total_pause: previous.map_or(Duration::ZERO, |it| it.total_pause) + event.pause,
            before: sizes(vm, &event.before),
            after: sizes(vm, &event.after),
            threads: event.threads,
        };
        state.last[manager as usize] = Some(record);
        [record.before, record.after].into_iter().for_each(|sizes| state.raise_peaks(sizes));
        manager.pools().iter().for_each(|&pool| state.after_collection[pool as usize] = record.after[pool as usize]);
        self.notifier.post(Some(record));
    }

    pub fn get_last_record(&self, manager: Manager) -> Option<Record> {
        self.state.lock().last[manager as usize]
    }

    /// The milliseconds since the latest full collection ended, or since `vm` started.
    pub fn get_millis_since_full_collection(&self, vm: &Vm) -> i64 {
        let end = self.get_last_record(Manager::Full).map_or(Duration::ZERO, |record| record.start + record.pause);
        vm.started().elapsed().saturating_sub(end).as_millis() as i64
    }

    /// The code cache grows between collections, and may have shrunk again by the next.
    pub fn note_code(&self, vm: &Vm) {
        let size = code_size(vm);
        raise(&mut self.state.lock().peaks[Pool::Code as usize], size);
        self.notifier.post(None);
    }
}

impl State {
    fn raise_peaks(&mut self, sizes: Sizes) {
        self.peaks.iter_mut().zip(sizes).for_each(|(peak, size)| raise(peak, size));
    }
}

fn raise(peak: &mut SpaceUsage, size: SpaceUsage) {
    *peak = SpaceUsage { used: peak.used.max(size.used), committed: peak.committed.max(size.committed), ..size };
}

/// A VM that only interprets has the pool too, as HotSpot does.
fn code_size(vm: &Vm) -> SpaceUsage {
    let empty = SpaceUsage { max: vm.config().compilation.code_cache_size, ..SpaceUsage::default() };
    vm.code_cache().map_or(empty, |it| SpaceUsage { used: it.used, committed: it.committed, max: it.reserved })
}

pub fn sizes(vm: &Vm, heap: &Usage) -> Sizes {
    let (used, limit) = (vm.universe().metaspace_bytes(), vm.config().max_metaspace_size);
    let metaspace = SpaceUsage { used, committed: used, max: limit.map_or(usize::MAX, |limit| limit.max(used)) };
    [metaspace, heap.old, heap.eden, heap.survivor, code_size(vm)]
}

pub fn present(env: &Env) -> Sizes {
    sizes(env.vm(), &env.vm().heap().usage())
}

impl Pool {
    pub const ALL: [Self; 5] = [Self::Metaspace, Self::Old, Self::Eden, Self::Survivor, Self::Code];

    fn name(self) -> &'static str {
        ["Metaspace", "Tenured Gen", "Eden Space", "Survivor Space", "CodeCache"][self as usize]
    }

    fn is_heap(self) -> bool {
        !matches!(self, Self::Metaspace | Self::Code)
    }

    pub fn of(env: &Env, bean: Obj<'_>) -> Result<Self> {
        let name = env.rust_string(env.non_null(pool::NAME.get(env, bean))?);
        env.non_null(Self::ALL.into_iter().find(|pool| pool.name() == name))
    }

    pub fn initial_size(self, vm: &Vm) -> usize {
        let layout = vm.heap().layout();
        let (eden, survivor) = vm.heap().config().split_young(layout.initial_young);
        [0, layout.initial_old, eden, survivor, 0][self as usize]
    }

    /// A `MemoryUsage`.
    pub fn describe<'a>(self, env: &'a Env, sizes: &Sizes) -> Result<Obj<'a>> {
        describe(env, self.initial_size(env.vm()), sizes[self as usize])
    }

    pub fn bean(self, env: &Env) -> Result<Obj<'_>> {
        // A threshold of -1 says that there can be none. The young spaces fill up as a matter of course.
        let threshold = |is_supported: bool| if is_supported { 0_i64 } else { -1 };
        let (is_heap, is_young) = (self.is_heap(), matches!(self, Self::Eden | Self::Survivor));
        lasting(env, &Records::of(env).pools[self as usize], || {
            pool::NEW
                .construct(env, args![env.new_string(self.name())?, is_heap, threshold(!is_young), threshold(is_heap)])
        })
    }
}

impl Manager {
    pub const ALL: [Self; 4] = [Self::Code, Self::Metaspace, Self::Minor, Self::Full];

    pub fn name(self) -> &'static str {
        ["CodeCacheManager", "Metaspace Manager", "Copy", "MarkSweepCompact"][self as usize]
    }

    pub fn pools(self) -> &'static [Pool] {
        match self {
            Self::Code => &[Pool::Code],
            Self::Metaspace => &[Pool::Metaspace],
            Self::Minor => &[Pool::Eden, Pool::Survivor],
            Self::Full => &[Pool::Eden, Pool::Survivor, Pool::Old],
        }
    }

    pub fn of(env: &Env, bean: Obj<'_>) -> Result<Self> {
        let name = env.rust_string(env.non_null(manager::NAME.get(env, bean))?);
        env.non_null(Self::ALL.into_iter().find(|manager| manager.name() == name))
    }

    pub fn last(self, env: &Env) -> Option<Record> {
        Records::of(env).get_last_record(self)
    }

    pub fn bean(self, env: &Env) -> Result<Obj<'_>> {
        lasting(env, &Records::of(env).managers[self as usize], || {
            let has_extensions =
                env.vm().universe().boot().module_of(runtime::Mutf8::new(b"com/sun/management")).is_some();
            let constructor = match self {
                Self::Code | Self::Metaspace => &manager::NEW,
                _ if has_extensions => &extended_collector::NEW,
                _ => &collector::NEW,
            };
            constructor.construct(env, args![env.new_string(self.name())?])
        })
    }
}

/// The object in `cell`, which is made if there is none yet.
fn lasting<'a>(env: &'a Env, cell: &OnceLock<Root>, make: impl FnOnce() -> Result<Obj<'a>>) -> Result<Obj<'a>> {
    let made = if cell.get().is_none() { Some(make()?) } else { None };
    // SAFETY: a handle's object is current, and the root is never freed.
    env.non_null(unsafe { env.rooted(*cell.get_or_init(|| env.vm().heap().new_root(Owner::IMMORTAL, env.raw(made)))) })
}

/// A size that Java cannot hold is no limit, which it reads as -1.
fn describe(env: &Env, initial: usize, size: SpaceUsage) -> Result<Obj<'_>> {
    usage::NEW.construct(
        env,
        &[initial, size.used, size.committed, size.max].map(|bytes| Value::Long(bytes.try_into().unwrap_or(-1))),
    )
}

fn beans<'a, T: Copy + Send>(
    env: &'a Env,
    class: &KnownClass,
    items: &[T],
    bean: fn(T, &Env) -> Result<Obj<'_>>,
) -> Result<Obj<'a>> {
    env.collect_array(class.get(env)?, items.iter().copied(), move |env, item| bean(item, env).map(Some))
}

fn all_pools(env: &Env) -> Result<Obj<'_>> {
    beans(env, &pool_bean::CLASS, &Pool::ALL, Pool::bean)
}

fn all_managers(env: &Env) -> Result<Obj<'_>> {
    beans(env, &manager_bean::CLASS, &Manager::ALL, Manager::bean)
}

fn pools_of<'a>(env: &'a Env, this: Obj<'_>) -> Result<Obj<'a>> {
    beans(env, &pool_bean::CLASS, Manager::of(env, this)?.pools(), Pool::bean)
}

fn managers_of<'a>(env: &'a Env, this: Obj<'_>) -> Result<Obj<'a>> {
    let pool = Pool::of(env, this)?;
    let managers: Vec<_> = Manager::ALL.into_iter().rev().filter(|manager| manager.pools().contains(&pool)).collect();
    beans(env, &manager_bean::CLASS, &managers, Manager::bean)
}

fn total_usage<'a>(env: &'a Env, _: Obj<'_>, of_heap: bool) -> Result<Obj<'a>> {
    let (heap, layout) = (env.vm().heap(), env.vm().heap().layout());
    match of_heap {
        true => describe(env, layout.initial_young + layout.initial_old, heap.usage().total()),
        false => {
            let sizes = present(env);
            let (metaspace, code) = (sizes[Pool::Metaspace as usize], sizes[Pool::Code as usize]);
            let (used, committed) = (metaspace.used + code.used, metaspace.committed + code.committed);
            describe(env, 0, SpaceUsage { used, committed, max: metaspace.max.saturating_add(code.max) })
        }
    }
}

fn present_usage<'a>(env: &'a Env, this: Obj<'_>) -> Result<Obj<'a>> {
    Pool::of(env, this)?.describe(env, &present(env))
}

fn peak_usage<'a>(env: &'a Env, this: Obj<'_>) -> Result<Obj<'a>> {
    let (present, mut state) = (present(env), Records::of(env).state.lock());
    state.raise_peaks(present);
    let peaks = state.peaks;
    drop(state);
    Pool::of(env, this)?.describe(env, &peaks)
}

fn collection_usage<'a>(env: &'a Env, this: Obj<'_>) -> Result<Option<Obj<'a>>> {
    let pool = Pool::of(env, this)?;
    let size = Records::of(env).state.lock().after_collection[pool as usize];
    let size = SpaceUsage { max: present(env)[pool as usize].max, ..size };
    pool.is_heap().then(|| describe(env, pool.initial_size(env.vm()), size)).transpose()
}
