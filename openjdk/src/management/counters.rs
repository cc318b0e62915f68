//! The VM's own performance counters, under HotSpot's names. They exist once a program has asked for them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use runtime::heap::{Event, SpaceUsage};
use runtime::{Env, Observer, Result, Vm};

use super::compilations::{CompilerStatistics, OutcomeStatistics};
use super::memory::{Manager, Pool, Record, sizes};
use crate::libjvm;
use crate::library::OpenJdk;
use crate::misc::perf::Units::{self, Bytes, Events, Hertz, Ticks};
use crate::misc::perf::Variability::{self, Constant, Monotonic, Variable};
use crate::misc::perf::{CounterValue, TICKS_PER_SECOND, create_counter, store_bytes};
use crate::properties::collect_vm_properties;

const SAMPLING_INTERVAL: Duration = Duration::from_millis(50);

/// The capacity of a string counter that changes, with its terminating zero.
const STRING_CAPACITY: usize = 160;

/// Stores a counter's current value.
type Updater = Box<dyn Fn(&Vm) + Send + Sync>;

/// The counters, which are updated after each collection and every `SAMPLING_INTERVAL`.
#[derive(Default)]
struct Counters(Vec<Updater>);

/// Creates the counters and starts updating them, unless that has been done.
pub fn publish_counters(env: &Env) -> Result<()> {
    static IS_PUBLISHED: AtomicBool = AtomicBool::new(false);
    let Some(vm) = libjvm::vm().filter(|_| !IS_PUBLISHED.swap(true, Ordering::Relaxed)) else { return Ok(()) };
    create_command_counters(env)?;
    let mut counters = Counters::default();
    counters.add_runtime_counters();
    counters.add_compiler_counters();
    counters.add_collector_counters();
    counters.update_values(vm);
    let counters = Arc::new(counters);
    vm.observe(counters.clone());
    let sample = move || {
        loop {
            std::thread::sleep(SAMPLING_INTERVAL);
            counters.update_values(vm);
        }
    };
    // Without the thread, collections still update the counters.
    env.outside(|| _ = std::thread::Builder::new().name("Counter Sampler".into()).spawn(sample));
    Ok(())
}

fn create_constant_string(name: &str, value: &str) {
    create_counter(name, Units::String, Constant, CounterValue::Bytes(format!("{value}\0").as_bytes()));
}

/// The counters that describe the VM and its command line.
fn create_command_counters(env: &Env) -> Result<()> {
    let options = &OpenJdk::of(env).options;
    create_constant_string("java.rt.vmArgs", &options.arguments.join(" ".as_ref()).to_string_lossy());
    create_constant_string("java.rt.vmFlags", "");
    let command = options.property("sun.java.command").unwrap_or_default();
    create_constant_string("sun.rt.javaCommand", &command.to_string_lossy());
    for (key, value) in collect_vm_properties(env)? {
        let key = key.to_string_lossy();
        if key.starts_with("java.vm.") || key == "java.home" {
            create_constant_string(&format!("java.property.{key}"), &value.to_string_lossy());
        }
    }
    Ok(())
}

impl Counters {
    fn add_counter(
        &mut self,
        name: &str,
        units: Units,
        variability: Variability,
        read: impl Fn(&Vm) -> u64 + Send + Sync + 'static,
    ) {
        if let Some([word, ..]) = create_counter(name, units, variability, CounterValue::Long(0)) {
            self.0.push(Box::new(move |vm| word.store(read(vm), Ordering::Relaxed)));
        }
    }

    fn add_string_counter(&mut self, name: &str, read: impl Fn(&Vm) -> String + Send + Sync + 'static) {
        if let Some(words) = create_counter(name, Units::String, Variable, CounterValue::Bytes(&[0; STRING_CAPACITY])) {
            self.0.push(Box::new(move |vm| {
                let mut bytes = read(vm).into_bytes();
                bytes.truncate(STRING_CAPACITY - 1);
                bytes.resize(STRING_CAPACITY, 0);
                store_bytes(words, &bytes);
            }));
        }
    }

    fn add_compiler_counters(&mut self) {
        type Selector = fn(CompilerStatistics) -> OutcomeStatistics;
        let get_statistics =
            |vm: &Vm| vm.library_as::<OpenJdk>().map(|jdk| jdk.compiler_statistics.lock().clone()).unwrap_or_default();
        let outcomes: [(&str, &str, Selector); 3] = [
            ("totalCompiles", "last", |statistics| statistics.installed),
            ("totalBailouts", "lastFailed", |statistics| statistics.failed),
            ("totalInvalidates", "lastInvalidated", |statistics| statistics.invalidated),
        ];
        for (total_name, prefix, select_outcome) in outcomes {
            let get_outcome = move |vm: &Vm| select_outcome(get_statistics(vm));
            self.add_counter(&format!("sun.ci.{total_name}"), Events, Monotonic, move |vm| get_outcome(vm).count);
            self.add_counter(&format!("sun.ci.{prefix}Type"), Units::None, Variable, move |vm| {
                get_outcome(vm).last_kind
            });
            self.add_string_counter(&format!("sun.ci.{prefix}Method"), move |vm| get_outcome(vm).last_method);
        }
        self.add_counter("sun.ci.lastSize", Bytes, Variable, move |vm| get_statistics(vm).installed.last_bytecode_size);
        for name in ["sun.ci.nmethodSize", "sun.ci.nmethodCodeSize"] {
            self.add_counter(name, Bytes, Monotonic, move |vm| get_statistics(vm).code_size);
        }
        self.add_counter("sun.ci.threads", Units::None, Constant, |vm| vm.get_compiler_thread_count() as u64);
        self.add_counter("java.ci.totalTime", Ticks, Monotonic, |vm| {
            vm.code_cache().map_or(0, |cache| to_ticks(cache.time))
        });
    }

    fn add_runtime_counters(&mut self) {
        self.add_counter("sun.os.hrt.frequency", Hertz, Constant, |_| TICKS_PER_SECOND as u64);
        self.add_counter("sun.os.hrt.ticks", Ticks, Monotonic, |vm| to_ticks(vm.started().elapsed()));
        self.add_counter("sun.rt.safepoints", Events, Monotonic, |vm| vm.heap().get_safepoint_totals().count);
        self.add_counter("sun.rt.safepointSyncTime", Ticks, Monotonic, |vm| {
            to_ticks(vm.heap().get_safepoint_totals().sync_time)
        });
        self.add_counter("sun.rt.safepointTime", Ticks, Monotonic, |vm| {
            to_ticks(vm.heap().get_safepoint_totals().total_time)
        });
        self.add_counter("sun.rt.applicationTime", Ticks, Monotonic, |vm| to_ticks(get_application_time(vm)));
        self.add_counter("java.cls.loadedClasses", Events, Monotonic, |vm| {
            vm.class_counts().loaded.load(Ordering::Relaxed)
        });
        self.add_counter("java.cls.unloadedClasses", Events, Monotonic, |vm| {
            vm.class_counts().unloaded.load(Ordering::Relaxed)
        });
        self.add_counter("java.threads.started", Events, Monotonic, |vm| vm.thread_counts().started);
        self.add_counter("java.threads.live", Units::None, Variable, |vm| vm.thread_counts().live as u64);
        self.add_counter("java.threads.livePeak", Units::None, Variable, |vm| vm.thread_counts().peak as u64);
        self.add_counter("java.threads.daemon", Units::None, Variable, |vm| vm.thread_counts().daemons as u64);
    }

    fn add_collector_counters(&mut self) {
        for (index, (manager, name)) in
            [(Manager::Minor, "Serial young collection pauses"), (Manager::Full, "Serial full collection pauses")]
                .into_iter()
                .enumerate()
        {
            let prefix = format!("sun.gc.collector.{index}");
            create_constant_string(&format!("{prefix}.name"), name);
            let mut add_counter = |suffix, units, variability, read: fn(Record) -> u64| {
                self.add_counter(&format!("{prefix}.{suffix}"), units, variability, move |vm| {
                    vm.library_as::<OpenJdk>().and_then(|jdk| jdk.memory.get_last_record(manager)).map_or(0, read)
                });
            };
            add_counter("invocations", Events, Monotonic, |record| record.number);
            add_counter("time", Ticks, Monotonic, |record| to_ticks(record.total_pause));
            add_counter("lastEntryTime", Ticks, Variable, |record| to_ticks(record.start));
            add_counter("lastExitTime", Ticks, Variable, |record| to_ticks(record.start + record.pause));
        }
        self.add_space_counters("generation.0.space.0", "initCapacity", Pool::Eden, true);
        self.add_space_counters("generation.0.space.1", "initCapacity", Pool::Survivor, true);
        self.add_space_counters("generation.0.space.2", "initCapacity", Pool::Survivor, false);
        self.add_space_counters("generation.1.space.0", "initCapacity", Pool::Old, true);
        self.add_space_counters("metaspace", "minCapacity", Pool::Metaspace, true);
        // There is no class space, which HotSpot reports with zeros.
        for suffix in ["minCapacity", "maxCapacity", "capacity", "used"] {
            self.add_counter(&format!("sun.gc.compressedclassspace.{suffix}"), Bytes, Constant, |_| 0);
        }
        create_constant_string("sun.gc.policy.name", "Copy:MSC");
        self.add_counter("sun.gc.policy.collectors", Units::None, Constant, |_| 2);
        self.add_counter("sun.gc.policy.generations", Units::None, Constant, |_| 2);
        self.add_counter("sun.gc.policy.maxTenuringThreshold", Units::None, Constant, |vm| {
            vm.config().heap.max_tenuring_threshold as u64
        });
    }

    /// `has_objects` is false for the survivor space that is empty between collections.
    fn add_space_counters(&mut self, space: &str, initial_suffix: &str, pool: Pool, has_objects: bool) {
        let mut add_counter = |suffix: &str, read: fn(SpaceUsage) -> usize| {
            self.add_counter(&format!("sun.gc.{space}.{suffix}"), Bytes, Variable, move |vm| {
                read(sizes(vm, &vm.heap().usage())[pool as usize]).min(i64::MAX as usize) as u64
            });
        };
        add_counter("used", if has_objects { |usage| usage.used } else { |_| 0 });
        add_counter("capacity", |usage| usage.committed);
        add_counter("maxCapacity", |usage| usage.max);
        let name = format!("sun.gc.{space}.{initial_suffix}");
        self.add_counter(&name, Bytes, Constant, move |vm| pool.initial_size(vm) as u64);
    }

    fn update_values(&self, vm: &Vm) {
        self.0.iter().for_each(|update_value| update_value(vm));
    }
}

impl Observer for Counters {
    fn collected(&self, vm: &Vm, _: &Event) {
        self.update_values(vm);
    }
}

/// The time since `vm` started, less the time at safepoints.
pub fn get_application_time(vm: &Vm) -> Duration {
    vm.started().elapsed().saturating_sub(vm.heap().get_safepoint_totals().total_time)
}

fn to_ticks(time: Duration) -> u64 {
    time.as_nanos() as u64
}
