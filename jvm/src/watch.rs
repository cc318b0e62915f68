//! Wires `inspect` to the flags that ask for it.

use std::ffi::OsString;
use std::sync::Arc;

use inspect::{CodeCacheWatch, CompilationLog, Dumps, Log, MemoryReport, PerfMap, Tracer};
use openjdk::flags::{format_command_line_flags, format_final_flags};
use openjdk::{Options, Program};
use runtime::{Flags, Vm, announce};

use crate::command::Stream;
use crate::error::Result;
use crate::settings::Watch;
use crate::words::Word;

/// The logging flags of earlier releases, each with the `-Xlog` selection that replaces it.
const LEGACY_LOG_FLAGS: &[(&str, &str)] = &[
    ("PrintGC", "gc"),
    ("PrintGCDetails", "gc*"),
    ("PrintHeapAtGC", "gc+heap=debug"),
    ("PrintTenuringDistribution", "gc+age=trace"),
    ("PrintPromotionFailure", "gc+promotion"),
    ("PrintGCApplicationStoppedTime", "safepoint"),
    ("PrintGCApplicationConcurrentTime", "safepoint"),
];

impl Watch {
    /// The `-Xlog` option that `-Xloggc` and the flags of [`LEGACY_LOG_FLAGS`] together stand for.
    fn translate_legacy_log_flags(&self, flags: &Flags) -> Option<OsString> {
        let enabled = LEGACY_LOG_FLAGS.iter().filter(|(name, _)| flags.is_enabled(name));
        let selections = self.gc_log_file.iter().map(|_| "gc").chain(enabled.map(|&(_, selection)| selection));
        let mut option = OsString::from(selections.collect::<Vec<_>>().join(","));
        if option.is_empty() {
            return None;
        }
        match self.gc_log_file.as_deref() {
            Some(file) if file != "stdout" && file != "stderr" => option.extend([":\"".as_ref(), file, "\"".as_ref()]),
            stream => option.extend([":".as_ref(), stream.unwrap_or_default()]),
        }
        if flags.is_enabled("PrintGCDateStamps") {
            option.push(":time,uptime,level,tags");
        }
        Some(option)
    }

    pub fn wants_log_help(&self) -> bool {
        self.logs.iter().any(|option| option == "help")
    }

    /// Does all that can fail, and gives what attaches the observers to the VM.
    pub fn prepare(mut self, options: &mut Options, program: Option<&Program>) -> Result<impl FnOnce(&Vm) + use<>> {
        let tracer = Tracer::new(&self.traces.iter().map(|method| method.text()).collect::<Vec<_>>())?;
        self.logs.extend(self.translate_legacy_log_flags(&options.vm.flags));
        let log = Log::open(&self.logs)?;
        if !options.vm.flags.is_disabled("PrintWarnings") {
            for selection in log.get_unsupported_selections() {
                Stream::Err
                    .print(&format!("Warning: Ignoring -Xlog:{selection}: Cortado logs nothing with these tags"));
            }
        }
        // A report gets passed around, and a program's arguments may be secret.
        let title = program.map_or("jvm".into(), |program| program.what.text());
        let report = self.memory_report.map(|path| MemoryReport::create(&path, &title)).transpose()?;
        options.vm.heap.promotions_by_shape = report.is_some();
        options.vm.compilation.is_for_perf = options.vm.flags.is_enabled("DumpPerfMapAtExit");
        let perf_map = options.vm.compilation.is_for_perf.then(PerfMap::new).transpose()?;
        Ok(move |vm: &Vm| {
            let flags = &vm.config().flags;
            if flags.is_enabled("PrintCommandLineFlags") {
                announce(format_command_line_flags(vm));
            }
            if flags.is_enabled("PrintFlagsFinal") {
                announce(format_final_flags(vm));
            }
            if flags.is_enabled("PrintCompilation") {
                vm.observe(Arc::new(CompilationLog));
            }
            vm.observe(Arc::new(CodeCacheWatch::new(flags.is_enabled("PrintCodeCache"))));
            perf_map.into_iter().for_each(|map| vm.observe(Arc::new(map)));
            log.watch(vm);
            tracer.watch(vm);
            Dumps::default().watch(vm);
            report.into_iter().for_each(|report| report.watch(vm));
        })
    }
}
