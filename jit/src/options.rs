//! The compiler's settings.

use interp::compiler::{Diagnostics, Thresholds};

/// How a [`Jit`](crate::Jit) works. The defaults suit real programs.
#[derive(Clone, Debug)]
pub struct Options {
    /// When a method is hot.
    pub thresholds: Thresholds,
    /// Whether a thread waits for the code that it has asked for.
    pub waits: bool,
    /// No thread is started until code has been asked for so many times, or for a tenth of a second. A short program
    /// would end before that paid.
    pub first_requests: usize,
    /// How many exits may refute a method's guesses before it is compiled again. It doubles each time.
    pub patience: u32,
    /// The most threads that compile at once.
    pub threads: Option<usize>,
    /// The most bytes of machine code.
    pub code_cache_size: usize,
    /// Whether the code cache is anonymous memory, the only sort that `perf` looks up in a map file. It is then written
    /// through `/proc/self/mem`, which some systems forbid.
    pub is_for_perf: bool,
    /// For testing: code exits at random instructions, and each collection invalidates it all.
    pub deoptimises_often: bool,
    /// About how many operations a short loop over an array runs between two polls.
    pub poll_interval: u32,
    /// What is verified and printed.
    pub diagnostics: Diagnostics,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            thresholds: Thresholds { warm_up: 1000, profile: 1200, period: 2000, turns: 10_000 },
            waits: false,
            first_requests: 500,
            patience: 200,
            threads: None,
            code_cache_size: 240 << 20,
            is_for_perf: false,
            deoptimises_often: false,
            poll_interval: 1 << 15,
            diagnostics: Diagnostics::default(),
        }
    }
}

impl Options {
    /// Compiles each method when it is first called, and waits for that, as `-Xcomp` does.
    #[must_use]
    pub fn eager(self) -> Options {
        let thresholds = Thresholds { warm_up: 0, profile: 0, period: 16, turns: 16 };
        Options { thresholds, waits: true, first_requests: 0, patience: 1, ..self }
    }
}
