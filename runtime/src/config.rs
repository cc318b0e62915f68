//! The settings of a VM.

pub use loader::Verify;

/// The settings of a [`Vm`](crate::Vm). Sizes are in bytes.
#[derive(Clone, Debug)]
pub struct Config {
    /// The heap's sizes and policies.
    pub heap: heap::Config,
    /// The compiler's settings.
    pub compilation: crate::Compilation,
    /// `-Xss`: the Java stack of a thread that asks for no size of its own.
    pub stack_size: usize,
    /// `MetaspaceSize`: the metaspace use at which the first full collection unloads classes.
    pub metaspace_size: usize,
    /// `MaxMetaspaceSize`.
    pub max_metaspace_size: Option<usize>,
    /// `ClassUnloading`: whether unreachable classes are freed.
    pub class_unloading: bool,
    /// Whose classes are verified.
    pub verify: Verify,
    /// `--enable-preview`.
    pub preview: bool,
    /// Whether `System.gc()` collects.
    pub explicit_gc: bool,
    /// `MaxJavaStackTraceDepth`: the frames that a throwable records. 0 is all of them.
    pub max_trace_depth: usize,
    /// `ShowCodeDetailsInExceptionMessages`.
    pub helpful_null_messages: bool,
    /// Whether `System.exit` and `Runtime.halt` end the process, as under `java`, rather than the VM alone.
    pub exit_ends_process: bool,
    /// `ExitOnOutOfMemoryError`.
    pub exit_on_out_of_memory: bool,
    /// `OnOutOfMemoryError`: shell commands to run at the first one.
    pub on_out_of_memory: Vec<String>,
    /// The flags that were set by name, with their origins. Those that no field above holds are read from here.
    pub flags: crate::Flags,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            heap: heap::Config::default(),
            compilation: crate::Compilation::default(),
            stack_size: 1 << 20,
            metaspace_size: 21 << 20,
            max_metaspace_size: None,
            class_unloading: true,
            verify: Verify::Untrusted,
            preview: false,
            explicit_gc: true,
            max_trace_depth: 1024,
            helpful_null_messages: true,
            exit_ends_process: false,
            exit_on_out_of_memory: false,
            on_out_of_memory: Vec::new(),
            flags: crate::Flags::default(),
        }
    }
}
