//! The table of flags. The heap checks the ranges of its own.
//!
//! Define a flag with `field_flag!` if a field of [`Options`] holds it, or with `map_flag` if its user reads it by name
//! from `Config::flags`. Remove it from `constants.txt` or from the launcher's `ignored-flags.txt`.

use runtime::{Config, FlagValue, Mode, Verify, Vm};

use super::FlagType::{self, Bool, Double, Signed, Size, Text, TextList, Unsigned};
use super::types::FlagField;
use super::{Flag, InvalidFlagValue, Storage, Update};
use crate::{Options, Signals};

/// A flag that a field of [`Options`] holds.
macro_rules! field_flag {
    ($name:literal, $value_type:expr, $($field:ident).+) => {
        accessor_flag(
            $name,
            $value_type,
            |options| options.$($field).+.to_value(),
            |options, value| options.$($field).+ = FlagField::from_value(value),
        )
    };
}

/// A flag that is 100 divided by the percentage in a field of the heap's configuration.
macro_rules! fraction_flag {
    ($name:literal, $field:ident) => {
        accessor_flag(
            $name,
            Unsigned,
            |options| convert_to_fraction(options.vm.heap.$field.into()),
            |options, value| options.vm.heap.$field = (100.0 / usize::from_value(value) as f64).into(),
        )
        .with_constraint("an integer from 1", |value| value.to_integer::<u64>().is_some_and(|divisor| divisor > 0))
    };
}

const DIRECT_MEMORY_PROPERTY: &str = "sun.nio.MaxDirectMemorySize";
const BOX_CACHE_PROPERTY: &str = "java.lang.Integer.IntegerCache.high";

pub const FLAGS: &[Flag] = &[
    // The heap.
    field_flag!("InitialHeapSize", Size, vm.heap.initial_size)
        .with_ergonomic_value(|vm| vm.heap().layout().initial_young + vm.heap().layout().initial_old),
    field_flag!("MaxHeapSize", Size, vm.heap.max_size).with_ergonomic_value(get_max_heap_size),
    field_flag!("NewSize", Size, vm.heap.new_size).with_ergonomic_value(|vm| vm.heap().layout().initial_young),
    field_flag!("MaxNewSize", Size, vm.heap.max_new_size).with_ergonomic_value(|vm| vm.heap().layout().max_young),
    map_flag("MinHeapSize", Size, "0")
        .with_ergonomic_value(|vm| vm.heap().layout().initial_young + vm.heap().layout().initial_old),
    map_flag("OldSize", Size, "0").with_ergonomic_value(|vm| vm.heap().layout().initial_old),
    map_flag("SoftMaxHeapSize", Size, "0").with_ergonomic_value(get_max_heap_size),
    field_flag!("NewRatio", Unsigned, vm.heap.new_ratio),
    field_flag!("SurvivorRatio", Unsigned, vm.heap.survivor_ratio),
    field_flag!("MaxRAM", Size, vm.heap.max_ram).with_ergonomic_value(|vm| {
        let config = &vm.config().heap;
        config.max_ram.unwrap_or_else(|| runtime::heap::os::get_available_memory(config.container_support)) as usize
    }),
    field_flag!("MaxRAMPercentage", Double, vm.heap.max_ram_percentage).with_percentage_range(),
    field_flag!("MinRAMPercentage", Double, vm.heap.min_ram_percentage).with_percentage_range(),
    field_flag!("InitialRAMPercentage", Double, vm.heap.initial_ram_percentage).with_percentage_range(),
    fraction_flag!("MaxRAMFraction", max_ram_percentage),
    fraction_flag!("MinRAMFraction", min_ram_percentage),
    fraction_flag!("InitialRAMFraction", initial_ram_percentage),
    field_flag!("MinHeapFreeRatio", Unsigned, vm.heap.min_free_ratio).with_update(|vm, value| {
        let result = vm.heap().set_free_ratios(value.to_integer(), None);
        result.map_err(|_| InvalidFlagValue("a percentage that is at most MaxHeapFreeRatio"))
    }),
    field_flag!("MaxHeapFreeRatio", Unsigned, vm.heap.max_free_ratio).with_update(|vm, value| {
        let result = vm.heap().set_free_ratios(None, value.to_integer());
        result.map_err(|_| InvalidFlagValue("a percentage that is at least MinHeapFreeRatio"))
    }),
    field_flag!("MaxTenuringThreshold", Unsigned, vm.heap.max_tenuring_threshold),
    accessor_flag("AlwaysTenure", Bool, has_tenuring_threshold::<0>, set_tenuring_threshold::<0>),
    accessor_flag("NeverTenure", Bool, has_tenuring_threshold::<16>, set_tenuring_threshold::<16>),
    field_flag!("TargetSurvivorRatio", Unsigned, vm.heap.target_survivor_ratio),
    field_flag!("PretenureSizeThreshold", Size, vm.heap.pretenure_size_threshold),
    accessor_flag(
        "ParallelGCThreads",
        Unsigned,
        |options| options.vm.heap.threads.to_value(),
        |options, value| options.vm.heap.threads = value.to_integer().filter(|&count| count > 0),
    )
    .with_ergonomic_value(|vm| vm.config().heap.get_thread_count()),
    field_flag!("AlwaysPreTouch", Bool, vm.heap.always_pre_touch),
    field_flag!("GCStressInterval", Unsigned, vm.heap.stress_interval),
    accessor_flag(
        "DisableExplicitGC",
        Bool,
        |options| FlagValue::Bool(!options.vm.explicit_gc),
        |options, value| options.vm.explicit_gc = !value.is_true(),
    ),
    field_flag!("VerifyBeforeGC", Bool, vm.heap.verify_before_collection),
    field_flag!("VerifyAfterGC", Bool, vm.heap.verify_after_collection),
    field_flag!("SoftRefLRUPolicyMSPerMB", Unsigned, soft_reference_millis_per_megabyte),
    // Other memory.
    field_flag!("ClassUnloading", Bool, vm.class_unloading),
    field_flag!("MetaspaceSize", Size, vm.metaspace_size),
    accessor_flag(
        "MaxMetaspaceSize",
        Size,
        |options| options.vm.max_metaspace_size.unwrap_or(usize::MAX).to_value(),
        |options, value| options.vm.max_metaspace_size = value.to_integer(),
    ),
    accessor_flag(
        "MaxDirectMemorySize",
        Size,
        |options| get_integer_property(options, DIRECT_MEMORY_PROPERTY, 0),
        |options, value| set_integer_property(options, DIRECT_MEMORY_PROPERTY, value),
    ),
    accessor_flag("ThreadStackSize", Signed, |options| (options.vm.stack_size >> 10).to_value(), set_stack_size)
        .with_constraint("a size in kilobytes from 136 to 1048576", |value| {
            matches!(value, FlagValue::Integer(0 | 136..=1_048_576))
        }),
    // Running out of memory.
    field_flag!("ExitOnOutOfMemoryError", Bool, vm.exit_on_out_of_memory),
    accessor_flag(
        "CrashOnOutOfMemoryError",
        Bool,
        |options| options.vm.flags.is_enabled("CrashOnOutOfMemoryError").to_value(),
        |options, value| options.vm.exit_on_out_of_memory |= value.is_true(),
    ),
    field_flag!("OnOutOfMemoryError", TextList, vm.on_out_of_memory),
    map_flag("HeapDumpOnOutOfMemoryError", Bool, "false").into_writable(),
    map_flag("HeapDumpPath", Text, "").into_writable(),
    // The compiler.
    accessor_flag("UseCompiler", Bool, |options| (get_mode(options) != Mode::Interpreted).to_value(), set_use_compiler),
    accessor_flag("UseInterpreter", Bool, |options| (get_mode(options) != Mode::Compiled).to_value(), |_, _| {}),
    accessor_flag(
        "BackgroundCompilation",
        Bool,
        |options| (options.vm.compilation.in_background && get_mode(options) != Mode::Compiled).to_value(),
        |options, value| options.vm.compilation.in_background = value.is_true(),
    ),
    accessor_flag(
        "CICompilerCount",
        Unsigned,
        |options| options.vm.compilation.threads.to_value(),
        |options, value| options.vm.compilation.threads = value.to_integer().filter(|&count| count > 0),
    )
    .with_ergonomic_value(Vm::get_compiler_thread_count),
    field_flag!("ReservedCodeCacheSize", Size, vm.compilation.code_cache_size),
    map_flag("InitialCodeCacheSize", Size, "2496k"),
    map_flag("TieredStopAtLevel", Unsigned, "4"),
    map_flag("PrintCompilation", Bool, "false"),
    map_flag("PrintCodeCache", Bool, "false"),
    map_flag("DumpPerfMapAtExit", Bool, "false"),
    field_flag!("DeoptimizeALot", Bool, vm.compilation.deoptimises_often),
    field_flag!("VerifyCompiler", Bool, vm.compilation.diagnostics.verifies),
    field_flag!("PrintRegisterCode", Bool, vm.compilation.diagnostics.prints_register_code),
    field_flag!("PrintCompilerGraphs", Bool, vm.compilation.diagnostics.prints_graphs),
    field_flag!("TraceDeoptimization", Bool, vm.compilation.diagnostics.traces_deoptimisation),
    map_flag("CompileCommand", TextList, ""),
    map_flag("CompileOnly", TextList, ""),
    map_flag("CompileCommandFile", Text, ""),
    // The language and the class library.
    field_flag!("MaxJavaStackTraceDepth", Unsigned, vm.max_trace_depth),
    field_flag!("ShowCodeDetailsInExceptionMessages", Bool, vm.helpful_null_messages).into_writable(),
    field_flag!("StackTraceInThrowable", Bool, records_stack_traces),
    field_flag!("ShowHiddenFrames", Bool, shows_hidden_frames),
    map_flag("VMContinuations", Bool, "true"),
    accessor_flag(
        "BytecodeVerificationLocal",
        Bool,
        |options| (options.vm.verify == Verify::All).to_value(),
        |options, value| set_verify_mode(options, Verify::All, value.is_true()),
    ),
    accessor_flag(
        "BytecodeVerificationRemote",
        Bool,
        |options| (options.vm.verify != Verify::None).to_value(),
        |options, value| set_verify_mode(options, Verify::None, !value.is_true()),
    ),
    accessor_flag(
        "AutoBoxCacheMax",
        Unsigned,
        |options| get_integer_property(options, BOX_CACHE_PROPERTY, 128),
        |options, value| set_integer_property(options, BOX_CACHE_PROPERTY, value),
    ),
    // The operating system.
    accessor_flag(
        "ActiveProcessorCount",
        Signed,
        |options| FlagValue::Integer(options.processors.map_or(-1, i128::from)),
        |options, value| options.processors = value.to_integer().filter(|&count| count > 0),
    )
    .with_constraint("a count, or -1 for the machine's", |value| value.to_integer::<i32>().is_some()),
    accessor_flag(
        "ReduceSignalUsage",
        Bool,
        |options| (options.signals == Signals::Reduced).to_value(),
        |options, value| options.signals = if value.is_true() { Signals::Reduced } else { Signals::All },
    ),
    map_flag("MaxFDLimit", Bool, "true"),
    field_flag!("UseContainerSupport", Bool, vm.heap.container_support),
    // Crashes.
    map_flag("OnError", TextList, ""),
    map_flag("ErrorFile", Text, ""),
    map_flag("ErrorFileToStderr", Bool, "false"),
    map_flag("ErrorFileToStdout", Bool, "false"),
    map_flag("SuppressFatalErrorMessage", Bool, "false"),
    map_flag("CreateCoredumpOnCrash", Bool, "true"),
    // Logs and dumps.
    map_flag("HeapDumpBeforeFullGC", Bool, "false").into_writable(),
    map_flag("HeapDumpAfterFullGC", Bool, "false").into_writable(),
    map_flag("FullGCHeapDumpLimit", Unsigned, "0").into_writable(),
    map_flag("HeapDumpGzipLevel", Signed, "0")
        .with_constraint("a level from 0 to 9", |value| matches!(value, FlagValue::Integer(0..=9)))
        .into_writable(),
    map_flag("PrintClassHistogram", Bool, "false").into_writable(),
    map_flag("PrintConcurrentLocks", Bool, "false").into_writable(),
    map_flag("JavaMonitorsInStackTrace", Bool, "true"),
    map_flag("PrintHeapAtSIGBREAK", Bool, "true"),
    map_flag("LogClassLoadingCauseFor", Text, ""),
    map_flag("PrintGC", Bool, "false"),
    map_flag("PrintGCDetails", Bool, "false"),
    map_flag("PrintHeapAtGC", Bool, "false"),
    map_flag("PrintTenuringDistribution", Bool, "false"),
    map_flag("PrintPromotionFailure", Bool, "false"),
    map_flag("PrintGCApplicationStoppedTime", Bool, "false"),
    map_flag("PrintGCApplicationConcurrentTime", Bool, "false"),
    map_flag("PrintGCDateStamps", Bool, "false"),
    // The flags themselves.
    map_flag("IgnoreUnrecognizedVMOptions", Bool, "false"),
    map_flag("PrintCommandLineFlags", Bool, "false"),
    map_flag("PrintFlagsFinal", Bool, "false"),
    map_flag("PrintFlagsInitial", Bool, "false"),
    map_flag("PrintVMOptions", Bool, "false"),
    map_flag("PrintWarnings", Bool, "true"),
    map_flag("UnlockDiagnosticVMOptions", Bool, "false"),
    map_flag("UnlockExperimentalVMOptions", Bool, "false"),
];

/// The flags of `constants.txt`.
pub fn parse_constant_flags() -> impl Iterator<Item = Flag> {
    let lines = include_str!("constants.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_ascii_whitespace).map(|entry| {
        let (name, value) = entry.split_once('=').expect("each entry of constants.txt is Name=value");
        let value_type = FlagType::from_value(&FlagType::infer_value(value.as_ref()));
        match name.strip_prefix('!') {
            Some(name) => define_flag(name, value_type, Storage::Unsupported(value)),
            None => define_flag(name, value_type, Storage::Constant(value)),
        }
    })
}

const fn define_flag(name: &'static str, value_type: FlagType, storage: Storage) -> Flag {
    Flag { name, value_type, is_writable: false, storage, constraint: None, ergonomic_value: None, update: None }
}

/// A flag that a getter and a setter map to [`Options`].
const fn accessor_flag(
    name: &'static str,
    value_type: FlagType,
    get_field: fn(&Options) -> FlagValue,
    set_field: fn(&mut Options, &FlagValue),
) -> Flag {
    define_flag(name, value_type, Storage::Field(get_field, set_field))
}

/// A flag that its user reads by name from `Config::flags`.
const fn map_flag(name: &'static str, value_type: FlagType, default: &'static str) -> Flag {
    define_flag(name, value_type, Storage::Map(default))
}

impl Flag {
    const fn with_constraint(self, description: &'static str, is_valid: fn(&FlagValue) -> bool) -> Self {
        Self { constraint: Some((description, is_valid)), ..self }
    }

    const fn with_percentage_range(self) -> Self {
        self.with_constraint("a number from 0 to 100", |value| {
            matches!(value, FlagValue::Double(0.0..=100.0) | FlagValue::Integer(0..=100))
        })
    }

    const fn with_ergonomic_value(self, compute_value: fn(&Vm) -> usize) -> Self {
        Self { ergonomic_value: Some(compute_value), ..self }
    }

    /// Makes the flag writable, through `update`.
    const fn with_update(self, update: Update) -> Self {
        Self { update: Some(update), ..self.into_writable() }
    }

    /// The user of a writable flag must read `Config::flags` at each use.
    const fn into_writable(self) -> Self {
        Self { is_writable: true, ..self }
    }
}

fn get_max_heap_size(vm: &Vm) -> usize {
    vm.heap().layout().max_young + vm.heap().layout().max_old
}

fn convert_to_fraction(percentage: Option<f64>) -> FlagValue {
    percentage.filter(|&percentage| percentage > 0.0).map(|percentage| (100.0 / percentage).round() as usize).to_value()
}

fn has_tenuring_threshold<const AGE: usize>(options: &Options) -> FlagValue {
    FlagValue::Bool(options.vm.heap.max_tenuring_threshold == AGE)
}

fn set_tenuring_threshold<const AGE: usize>(options: &mut Options, value: &FlagValue) {
    if value.is_true() {
        options.vm.heap.max_tenuring_threshold = AGE;
    }
}

fn get_integer_property(options: &Options, key: &str, default: usize) -> FlagValue {
    options.property(key).and_then(|text| text.to_str()?.parse().ok()).unwrap_or(default).to_value()
}

/// The class library parses these properties as signed numbers.
fn set_integer_property(options: &mut Options, key: &str, value: &FlagValue) {
    options.set_property(key, value.to_integer().unwrap_or(i64::MAX).to_string());
}

fn set_stack_size(options: &mut Options, kilobytes: &FlagValue) {
    options.vm.stack_size = match usize::from_value(kilobytes) {
        0 => Config::default().stack_size,
        kilobytes => kilobytes << 10,
    };
}

fn get_mode(options: &Options) -> Mode {
    if cfg!(feature = "jit") { options.vm.compilation.mode } else { Mode::Interpreted }
}

fn set_use_compiler(options: &mut Options, value: &FlagValue) {
    let mode = &mut options.vm.compilation.mode;
    *mode = match (value.is_true(), *mode) {
        (false, _) => Mode::Interpreted,
        (true, Mode::Interpreted) => Mode::Mixed,
        (true, mode) => mode,
    };
}

/// Selects `mode`, or goes from it back to the default mode.
fn set_verify_mode(options: &mut Options, mode: Verify, is_selected: bool) {
    if is_selected {
        options.vm.verify = mode;
    } else if options.vm.verify == mode {
        options.vm.verify = Verify::Untrusted;
    }
}
