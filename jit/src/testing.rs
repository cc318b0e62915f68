//! Differential testing: a program must give the same results compiled and interpreted.
//!
//! ```
//! use cortado_jit::testing::{agrees, settings};
//! use proptest::prelude::*;
//!
//! proptest!(ProptestConfig::with_cases(1), |(program in cortado_jit::interp::testing::programs(), options in settings())| {
//!     agrees(&program, options, 0)?;
//! });
//! ```

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use interp::sandbox::{self, Sandbox};
use interp::testing::Program;
use interp::{Slot, Value};
use proptest::prelude::*;

use crate::{Diagnostics, Error, Event, Happening, Host, Options, Thresholds};

/// The first run links the code, and later ones meet its exits and its successors.
const RUNS: usize = 6;

/// Settings under which short programs are compiled, at different points in their lives, and always the same way.
pub fn settings() -> impl Strategy<Value = Options> {
    let thresholds = (0..24u32, 0..24u32, 1..16u32, 1..12u32)
        .prop_map(|(warm_up, profile, period, turns)| Thresholds { warm_up, profile, period, turns });
    let poll_interval = prop_oneof![3 => 1..64u32, 1 => Just(Options::default().poll_interval)];
    (thresholds, 1..4u32, poll_interval).prop_map(|(thresholds, patience, poll_interval)| Options {
        thresholds,
        patience,
        poll_interval,
        ..Options::default().eager()
    })
}

/// Collects the reasons why methods were not compiled.
struct Failures(Arc<Mutex<Vec<String>>>);

// SAFETY: it gives no answers.
unsafe impl Host for Failures {
    fn report(&self, event: Event<'_>) {
        if let Happening::Skipped(error @ (Error::Backend(_) | Error::InvalidGraph(_))) = event.what {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(error.to_string());
        }
    }
}

/// What each call gives, or the name of what it throws. The code must be type-safe.
unsafe fn results(classes: &[Vec<u8>], calls: &[Vec<Value>], sandbox: &Sandbox) -> Result<Vec<String>, sandbox::Error> {
    // SAFETY: the callers vouch for the code, and the native methods return nothing.
    unsafe {
        classes.iter().try_for_each(|class| sandbox.define(&class[..]))?;
        sandbox.bind("T.collect", |sandbox, _| {
            sandbox.collect();
            Ok(Slot::ZERO)
        });
        sandbox.bind("T.requestPoll", |sandbox, _| {
            sandbox.thread().mutator().request_poll();
            Ok(Slot::ZERO)
        });
    }
    let call = |arguments: &Vec<Value>| match sandbox.call("T", "run", arguments) {
        Err(sandbox::Error::Uncaught(name)) => Ok(name),
        result => result.map(|value| format!("{value:?}")),
    };
    calls.iter().map(call).collect()
}

/// Checks that several runs of `program` give the interpreter's results, and that all of it compiles to verified
/// graphs. Unless it is 0, there is a collection at every `stress_interval` allocations.
pub fn agrees(program: &Program, options: Options, stress_interval: usize) -> Result<(), TestCaseError> {
    // SAFETY: the generator keeps to the verifier's rules.
    unsafe { agrees_on(program.classes(), &vec![Vec::new(); RUNS], options, stress_interval) }
}

/// The same for classes of your own, whose `T.run` is called with each of `calls` and returns no reference.
///
/// `T` may declare two static native methods of type `()V`: `collect` runs a full collection, and `requestPoll` makes
/// the thread take its next poll.
///
/// # Safety
/// Their code is type-safe.
pub unsafe fn agrees_on(
    classes: &[Vec<u8>],
    calls: &[Vec<Value>],
    options: Options,
    stress_interval: usize,
) -> Result<(), TestCaseError> {
    // SAFETY: passed on to the caller.
    unsafe { agrees_under(classes, calls, options, Interference::CollectionStress(stress_interval)) }
}

/// What happens to a compiled program while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interference {
    /// There is a collection at every so many allocations, unless that is 0.
    CollectionStress(usize),
    /// Another thread collects again and again, so the program stops at arbitrary polls.
    CollectingThread,
}

/// As [`agrees_on`], with any `interference`.
///
/// # Errors
/// If the results differ, or the compiler fails.
///
/// # Safety
/// The code of `classes` is type-safe.
pub unsafe fn agrees_under(
    classes: &[Vec<u8>],
    calls: &[Vec<Value>],
    options: Options,
    interference: Interference,
) -> Result<(), TestCaseError> {
    // SAFETY: passed on to the caller.
    let results = |sandbox: &Sandbox| unsafe { results(classes, calls, sandbox) };
    let expected = results(&*Sandbox::new(sandbox::Options::default())?)?;
    let mut settings = sandbox::Options::default();
    if let Interference::CollectionStress(interval) = interference {
        settings.heap.stress_interval = interval;
    }
    let (sandbox, failures) = (Sandbox::new(settings)?, Arc::default());
    let options = Options { diagnostics: Diagnostics { verifies: true, ..options.diagnostics }, ..options };
    let _jit = crate::Jit::attach(&sandbox, options, Box::new(Failures(Arc::clone(&failures))));
    let actual = match interference {
        Interference::CollectingThread => run_with_collecting_thread(&sandbox, results),
        Interference::CollectionStress(_) => results(&sandbox),
    };
    prop_assert_eq!(actual?, expected);
    let failures = failures.lock().unwrap_or_else(PoisonError::into_inner);
    prop_assert!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn run_with_collecting_thread<R>(sandbox: &Sandbox, run: impl FnOnce(&Sandbox) -> R) -> R {
    const PERIOD: Duration = Duration::from_micros(200);
    // SAFETY: the mutator is used only on the sandbox's thread.
    let mutator = unsafe { sandbox.thread() }.mutator();
    let (heap, (stop_sender, stop_receiver)) = (mutator.heap().clone(), mpsc::channel::<()>());
    let collector = std::thread::spawn(move || {
        let mutator = heap.attach();
        while mutator.outside(|| stop_receiver.recv_timeout(PERIOD)) == Err(RecvTimeoutError::Timeout) {
            mutator.collect_minor(heap::Cause::Explicit);
        }
    });
    let result = run(sandbox);
    drop(stop_sender);
    mutator.outside(|| collector.join()).expect("a collection does not panic");
    result
}
