//! The natives behind the management beans. Pools and collectors have the names of HotSpot's Serial collector.

use std::sync::atomic::{AtomicBool, Ordering};

use runtime::{Env, NativeTable, Obj, Result, Verbose, natives};

use crate::lang::system;
use crate::library::OpenJdk;

pub mod compilations;
pub mod counters;
mod diagnostic;
mod internal_threads;
pub mod memory;
mod notifications;
mod snapshot;
pub mod threads;

pub use notifications::{create_notification_thread, try_start_notification_thread};

runtime::known! {
    mod management = "sun/management/VMManagementImpl" {
        COMPILE_TIME: bool = "compTimeMonitoringSupport";
        CONTENTION: bool = "threadContentionMonitoringSupport";
        OWN_CPU_TIME: bool = "currentThreadCpuTimeSupport";
        OTHERS_CPU_TIME: bool = "otherThreadCpuTimeSupport";
        MONITORS: bool = "objectMonitorUsageSupport";
        SYNCHRONISERS: bool = "synchronizerUsageSupport";
        ALLOCATION: bool = "threadAllocatedMemorySupport";
        NOTIFICATIONS: bool = "gcNotificationSupport";
    }
}

pub const NATIVES: &[(&str, NativeTable)] = &[
    ("com/sun/management/internal/Flag", diagnostic::FLAG),
    ("com/sun/management/internal/GarbageCollectorExtImpl", notifications::COLLECTOR),
    ("com/sun/management/internal/GcInfoBuilder", notifications::INFO_BUILDER),
    ("com/sun/management/internal/HotSpotDiagnostic", diagnostic::DIAGNOSTIC),
    ("jdk/internal/vm/ThreadSnapshot", snapshot::SNAPSHOT),
    ("sun/management/ClassLoadingImpl", CLASS_LOADING),
    ("sun/management/GarbageCollectorImpl", memory::COLLECTOR),
    ("sun/management/HotspotThread", internal_threads::INTERNAL_THREADS),
    ("sun/management/MemoryImpl", memory::MEMORY),
    ("sun/management/MemoryManagerImpl", memory::MANAGER),
    ("sun/management/MemoryPoolImpl", memory::POOL),
    ("sun/management/MemoryPoolImpl", notifications::POOL),
    ("sun/management/ThreadImpl", threads::THREADS),
    ("sun/management/VMManagementImpl", VM),
    ("sun/rmi/transport/GC", memory::RMI_COLLECTOR),
];

const CLASS_LOADING: NativeTable = natives! {
    "setVerboseClass" => |env: &Env, on: bool| set_verbose(env, Verbose::Classes, on),
};

const VM: NativeTable = natives! {
    "initOptionalSupportFields" => declare_support,
    "isThreadContentionMonitoringEnabled" => |env: &Env| is_on(&threads::Switches::of(env).contention),
    "isThreadCpuTimeEnabled" => |env: &Env| !is_on(&threads::Switches::of(env).no_cpu_time),
    "isThreadAllocatedMemoryEnabled" => |env: &Env| !is_on(&threads::Switches::of(env).no_allocation),
    "getTotalClassCount" => |env: &Env| env.vm().class_counts().loaded.load(Ordering::Relaxed) as i64,
    "getUnloadedClassCount" => |env: &Env| env.vm().class_counts().unloaded.load(Ordering::Relaxed) as i64,
    "getVerboseClass" => |env: &Env| env.vm().is_verbose(Verbose::Classes),
    "getVerboseGC" => |env: &Env| env.vm().is_verbose(Verbose::Collections),
    "getTotalCompileTime" => |env: &Env| env.vm().code_cache().map_or(0, |cache| cache.time.as_millis() as i64),
    "getProcessId" => |_: &Env| std::process::id() as i32,
    "getVmArguments0" => crate::misc::runtime_arguments,
    "getStartupTime" => |env: &Env| system::since_epoch().saturating_sub(env.vm().started().elapsed()).as_millis() as i64,
    "getUptime0" => |env: &Env| env.vm().started().elapsed().as_millis() as i64,
    "getTotalThreadCount" => |env: &Env| env.vm().thread_counts().started as i64,
    "getLiveThreadCount" => |env: &Env| env.vm().thread_counts().live as i32,
    "getPeakThreadCount" => |env: &Env| env.vm().thread_counts().peak as i32,
    "getDaemonThreadCount" => |env: &Env| env.vm().thread_counts().daemons as i32,
    "getVersion0" => get_specification_version,
    "getSafepointCount" => |env: &Env| env.vm().heap().get_safepoint_totals().count as i64,
    "getTotalSafepointTime" => |env: &Env| env.vm().heap().get_safepoint_totals().total_time.as_millis() as i64,
    "getSafepointSyncTime" => |env: &Env| env.vm().heap().get_safepoint_totals().sync_time.as_millis() as i64,
    "getTotalApplicationNonStoppedTime" => |env: &Env| counters::get_application_time(env.vm()).as_millis() as i64,
    "getLoadedClassSize" => |env: &Env| env.vm().universe().metaspace_bytes() as i64,
    "getUnloadedClassSize" => |_: &Env| NOT_MEASURED,
    "getMethodDataSize" => |_: &Env| NOT_MEASURED,
    "getInitializedClassCount" => |_: &Env| NOT_MEASURED,
    "getClassLoadingTime" => |_: &Env| NOT_MEASURED,
    "getClassInitializationTime" => |_: &Env| NOT_MEASURED,
    "getClassVerificationTime" => |_: &Env| NOT_MEASURED,
};

/// What HotSpot returns for a statistic that it does not collect, as under `-XX:-UsePerfData`.
const NOT_MEASURED: i64 = -1;

fn get_specification_version(env: &Env) -> Result<Obj<'_>> {
    env.new_string(if OpenJdk::of(env).options.jdk.feature >= 21 { "4.0" } else { "3.0" })
}

/// `JVM_GetManagement`. The JDK's libraries ask this table for its version as they load, and would use the rest only
/// for natives that are not bound here.
pub extern "C" fn interface(_version: i32) -> &'static [extern "C" fn() -> usize; 64] {
    const GET_VERSION: usize = 2;
    extern "C" fn version() -> usize {
        0x2004_0000
    }
    extern "C" fn refuse() -> usize {
        crate::libjvm::throw_from_c(format_args!("Cortado does not implement this function of JVM_GetManagement"))
    }
    static TABLE: [extern "C" fn() -> usize; 64] = {
        let mut table: [extern "C" fn() -> usize; 64] = [refuse; 64];
        table[GET_VERSION] = version;
        table
    };
    &TABLE
}

fn is_on(switch: &AtomicBool) -> bool {
    switch.load(Ordering::Relaxed)
}

fn set_verbose(env: &Env, topic: Verbose, on: bool) {
    env.vm().set_verbose(topic, on);
}

fn declare_support(env: &Env) -> Result<()> {
    use management::{ALLOCATION, CONTENTION, MONITORS, NOTIFICATIONS, OTHERS_CPU_TIME, OWN_CPU_TIME, SYNCHRONISERS};
    let mirror: Obj<'_> = env.mirror(management::CLASS.get(env)?);
    for feature in
        [&CONTENTION, &OWN_CPU_TIME, &OTHERS_CPU_TIME, &MONITORS, &SYNCHRONISERS, &ALLOCATION, &NOTIFICATIONS]
    {
        feature.set(env, mirror, true);
    }
    management::COMPILE_TIME.set(env, mirror, env.vm().code_cache().is_some());
    try_start_notification_thread(env);
    Ok(())
}
