//! The statistics of the compiler that `sun.management.HotspotCompilation` reads from counters.

use parking_lot::Mutex;
use runtime::{Compiling, Observer, Progress, Vm};

use crate::library::OpenJdk;

/// The compilations that had one outcome.
#[derive(Clone, Default)]
pub struct OutcomeStatistics {
    pub count: u64,
    /// The class and the name of the latest method, separated by a space.
    pub last_method: String,
    /// HotSpot's code for the latest compilation's kind: 0 for none, 1 for on-stack replacement, 2 for a whole method.
    pub last_kind: u64,
    pub last_bytecode_size: u64,
}

#[derive(Clone, Default)]
pub struct CompilerStatistics {
    pub installed: OutcomeStatistics,
    pub failed: OutcomeStatistics,
    pub invalidated: OutcomeStatistics,
    /// The total size of all code that was ever installed.
    pub code_size: u64,
}

pub type SharedCompilerStatistics = Mutex<CompilerStatistics>;

/// Updates [`OpenJdk::compiler_statistics`].
pub struct CompilerObserver;

impl Observer for CompilerObserver {
    fn compiling(&self, vm: &Vm, event: &Compiling<'_>) {
        let Some(jdk) = vm.library_as::<OpenJdk>() else { return };
        let statistics = &mut *jdk.compiler_statistics.lock();
        let outcome = match event.what {
            Progress::Installed { size, .. } => {
                statistics.code_size += size as u64;
                &mut statistics.installed
            }
            Progress::Skipped(_) | Progress::NoRoom(_) => &mut statistics.failed,
            Progress::Retired(_) => &mut statistics.invalidated,
            #[allow(unreachable_patterns)]
            _ => return,
        };
        *outcome = OutcomeStatistics {
            count: outcome.count + 1,
            last_method: format!("{} {}", event.method.class().name(), event.method.name()),
            last_kind: if event.loop_bci.is_some() { 1 } else { 2 },
            last_bytecode_size: event.bytecodes as u64,
        };
    }
}
