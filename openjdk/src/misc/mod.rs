//! The VM's side of `jdk.internal`, and other small natives.

use runtime::{Env, NativeTable, Obj, Result, args, natives};

use crate::lang::{stack_walk, string, system};
use crate::library::OpenJdk;
use crate::properties::{platform_string, vm_properties};
use crate::release::Release;

pub mod archives;
pub mod perf;
pub mod signal;
mod unsafe_access;

runtime::known! {
    mod properties = "java/util/Properties" {
        SET = "setProperty" "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/Object;";
    }
}

pub const NATIVES: &[(&str, NativeTable)] = &[
    ("java/util/concurrent/atomic/AtomicLong", natives! { "VMSupportsCS8" => |_: &Env| true }),
    ("java/util/zip/CRC32", archives::CRC32),
    ("jdk/internal/jimage/NativeImageBuffer", natives! { "getNativeMap" => image_buffer }),
    ("jdk/internal/misc/CDS", CLASS_DATA_SHARING),
    ("jdk/internal/misc/PreviewFeatures", natives! { "isPreviewEnabled" => |env: &Env| env.vm().config().preview }),
    ("jdk/internal/misc/Signal", signal::SIGNAL),
    ("jdk/internal/misc/Unsafe", unsafe_access::UNSAFE),
    ("jdk/internal/misc/VM", VM),
    ("jdk/internal/perf/Perf", perf::PERF),
    ("jdk/internal/platform/CgroupMetrics", CGROUP_METRICS),
    ("jdk/internal/util/SystemProps$Raw", natives! { "vmProperties" => vm_properties }),
    ("jdk/internal/vm/ContinuationSupport", CONTINUATION_SUPPORT),
    ("jdk/internal/vm/VMSupport", VM_SUPPORT),
    ("jdk/internal/vm/vector/VectorSupport", VECTOR_SUPPORT),
];

/// There is no archive, which the library allows for.
const CLASS_DATA_SHARING: NativeTable = natives! {
    "isDumpingClassList0" => |_: &Env| false,
    "isDumpingArchive0" => |_: &Env| false,
    "isSharingEnabled0" => |_: &Env| false,
    "getCDSConfigStatus" => |_: &Env| 0,
    "getRandomSeedForDumping" => |_: &Env| 0_i64,
    "initializeFromArchive" => |_: &Env| (),
};

/// Without continuations, the library runs each virtual thread on a platform thread of its own.
const CONTINUATION_SUPPORT: NativeTable = natives! {
    "isSupported0" => |env: &Env| !env.vm().config().flags.is_disabled("VMContinuations"),
};

const CGROUP_METRICS: NativeTable = natives! {
    "isUseContainerSupport" => |env: &Env| env.vm().config().heap.container_support,
    "isContainerized0" => |env: &Env| env.vm().config().heap.container_support && runtime::heap::os::is_in_container(),
};

const VM: NativeTable = natives! {
    "initialize" => |_: &Env| (),
    "latestUserDefinedLoader0" => stack_walk::latest_user_loader,
    "getNanoTimeAdjustment" => |_: &Env, seconds: i64| nanos_since(seconds),
    "getRuntimeArguments" => runtime_arguments,
};

/// No operation on vectors has an instruction of its own, so the library computes them lane by lane.
const VECTOR_SUPPORT: NativeTable = natives! {
    "registerNatives" => |_: &Env| 0,
    "getMaxLaneCount" => |_: &Env| -1,
    "getCPUFeatures" => get_vector_cpu_features,
};

const VM_SUPPORT: NativeTable = natives! {
    "getVMTemporaryDirectory" => temporary_directory,
    "initAgentProperties" => agent_properties,
};

/// The time from `seconds` after the epoch until now, or -1 if those are more than 2^32 seconds apart.
fn nanos_since(seconds: i64) -> i64 {
    let now = system::since_epoch();
    let gap = (now.as_secs() as i64).checked_sub(seconds).filter(|gap| gap.unsigned_abs() < 1 << 32);
    gap.map_or(-1, |gap| gap * 1_000_000_000 + i64::from(now.subsec_nanos()))
}

pub fn runtime_arguments(env: &Env) -> Result<Obj<'_>> {
    let arguments = &OpenJdk::of(env).options.arguments;
    env.collect_array(string::CLASS.get(env)?, arguments, |env, argument| platform_string(env, argument).map(Some))
}

/// Adds what a management agent tells its clients of the command line.
fn agent_properties<'a>(env: &'a Env, properties: Obj<'a>) -> Result<Obj<'a>> {
    let options = &OpenJdk::of(env).options;
    let command = options.property("sun.java.command").unwrap_or_default();
    for (key, value) in [("sun.java.command", command), ("sun.jvm.args", &options.arguments.join(" ".as_ref()))] {
        properties::SET.call(env, args![properties, env.new_string(key)?, platform_string(env, value)?])?;
    }
    Ok(properties)
}

/// The processor features that the compiler uses for vectors: none.
fn get_vector_cpu_features(env: &Env) -> Result<Obj<'_>> {
    env.new_string("")
}

fn temporary_directory(env: &Env) -> Result<Obj<'_>> {
    env.new_string("/tmp")
}

/// A direct buffer over memory that is never freed.
fn lasting_buffer(env: &Env, start: *const u8, length: usize) -> Result<Obj<'_>> {
    let address = start.expose_provenance() as i64;
    match Release::of(env).new_buffer {
        (new, false) => new.construct(env, args![address, length as i32]),
        (new, true) => new.construct(env, args![address, length as i64]),
    }
}

/// Shares the VM's mapping of the JDK's image with the library's reader.
fn image_buffer<'a>(env: &'a Env, path: Obj<'_>) -> Result<Option<Obj<'a>>> {
    let jdk = OpenJdk::of(env);
    let is_ours = jdk.options.jdk.home.join("lib/modules").as_os_str() == env.rust_string(path).as_str();
    let mapping = jdk.image.mapping();
    is_ours.then(|| lasting_buffer(env, mapping.as_ptr(), mapping.len())).transpose()
}
