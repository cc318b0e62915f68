//! The errors for when there is no stack or heap left to make an error with.

use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use heap::{Owner, Ref, Root};

use crate::{Env, Result, Thrown, announce};

const OUT_OF_MEMORY: &str = "java/lang/OutOfMemoryError";
const STACK_OVERFLOW: &str = "java/lang/StackOverflowError";
/// The heap that is held back to give the first `OutOfMemoryError` its stack trace.
const BALLAST: usize = 16 << 10;

/// What has run out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// The heap.
    Heap,
    /// Metaspace.
    Metaspace,
    /// No array can be that long.
    ArraySize,
}

impl Shortage {
    const ALL: [Self; 3] = [Self::Heap, Self::Metaspace, Self::ArraySize];

    /// The message of the `OutOfMemoryError`.
    pub fn message(self) -> &'static str {
        match self {
            Self::Heap => "Java heap space",
            Self::Metaspace => "Metaspace",
            Self::ArraySize => "Requested array size exceeds VM limit",
        }
    }
}

/// Errors made in advance, for when no new one can be.
#[derive(Default)]
pub(crate) struct Spares {
    overflow: OnceLock<Root>,
    shortages: [OnceLock<Root>; Shortage::ALL.len()],
    ballast: OnceLock<Root>,
    shortage_reported: AtomicBool,
    /// Describes the first exception that could not be made at all.
    pub unmade: OnceLock<String>,
}

impl Env {
    /// Throws an `OutOfMemoryError`.
    pub fn out_of_memory(&self, shortage: Shortage) -> Thrown {
        let (vm, spares) = (self.vm(), &self.vm().spares);
        if !self.building.shortage.replace(true) {
            if !spares.shortage_reported.swap(true, Ordering::Relaxed) {
                self.report_first(shortage);
            }
            if let Err(stopped) = self.require_running() {
                return stopped;
            }
            let usage = vm.heap().usage();
            let has_room = [usage.eden, usage.old].iter().any(|space| space.used + 4 * BALLAST < space.max);
            let thrown = (has_room || self.drop_ballast()).then(|| self.throw_new(OUT_OF_MEMORY, shortage.message()));
            self.building.shortage.set(false);
            if let Some(thrown) = thrown {
                return thrown;
            }
        }
        self.throw_spare(&spares.shortages[shortage as usize], format_args!("OutOfMemoryError: {}", shortage.message()))
    }

    /// Makes the errors that are thrown when there is no stack or heap for a new one. Do it while booting.
    pub fn prepare_errors(&self) -> Result<()> {
        let spares = &self.vm().spares;
        let keep = |cell: &OnceLock<Root>, object| {
            // SAFETY: a handle's object is current.
            _ = cell.set(unsafe { self.vm().heap().new_root(Owner::IMMORTAL, self.raw(object)) })
        };
        keep(&spares.overflow, self.new_exception(STACK_OVERFLOW, None, None)?);
        for (cell, shortage) in spares.shortages.iter().zip(Shortage::ALL) {
            keep(cell, self.new_exception(OUT_OF_MEMORY, Some(shortage.message()), None)?);
        }
        keep(&spares.ballast, self.new_array(self.vm().universe().primitive(crate::Kind::Byte), BALLAST)?);
        Ok(())
    }

    pub(crate) fn stack_overflow(&self) -> Thrown {
        if self.building.overflow.replace(true) {
            return self.throw_spare(&self.vm().spares.overflow, format_args!("StackOverflowError"));
        }
        let thrown = self.throw_empty(STACK_OVERFLOW);
        self.building.overflow.set(false);
        thrown
    }

    /// With no spare, no exception is pending, and the whole stack unwinds.
    fn throw_spare(&self, spare: &OnceLock<Root>, error: std::fmt::Arguments<'_>) -> Thrown {
        if spare.get().is_none() {
            self.vm().spares.unmade.get_or_init(|| format!("java.lang.{error}"));
        }
        // SAFETY: spares are never freed.
        self.thread.throw(spare.get().map_or(Ref::NULL, |root| unsafe { root.get() }))
    }

    fn drop_ballast(&self) -> bool {
        // SAFETY: the root is never freed, and null is always current.
        self.vm().spares.ballast.get().is_some_and(|&root| unsafe {
            let was_held = !root.get().is_null();
            self.vm().heap().set_root(root, Ref::NULL);
            was_held
        })
    }

    fn report_first(&self, shortage: Shortage) {
        let vm = self.vm();
        vm.observers().for_each(|observer| observer.out_of_memory(self, shortage));
        for commands in &vm.config().on_out_of_memory {
            let message = shortage.message();
            announce(format_args!(
                "#\n# java.lang.OutOfMemoryError: {message}\n# -XX:OnOutOfMemoryError=\"{commands}\""
            ));
            let commands = commands.replace("%p", &std::process::id().to_string());
            for command in commands.split(';').map(str::trim).filter(|command| !command.is_empty()) {
                announce(format_args!("#   Executing /bin/sh -c \"{command}\"..."));
                if let Err(error) = self.outside(|| Command::new("/bin/sh").args(["-c", command]).status()) {
                    announce(format_args!("#   That failed: {error}"));
                }
            }
        }
        if vm.config().exit_ends_process && vm.config().flags.is_enabled("CrashOnOutOfMemoryError") {
            announce(format_args!("Aborting due to java.lang.OutOfMemoryError: {}", shortage.message()));
            // The panic hook writes the crash report.
            panic!("OutOfMemory encountered: {}", shortage.message());
        }
        if vm.config().exit_on_out_of_memory {
            announce(format_args!("Terminating due to java.lang.OutOfMemoryError: {}", shortage.message()));
            self.halt(3);
        }
    }
}
