//! Differential properties for the optimisations that can move a trap, hide an object or delay a safepoint.

use cortado_jit::Options;
use cortado_jit::testing::{Interference, agrees_on, agrees_under, settings};
use interp::Value;
use proptest::prelude::*;

use self::exhaustion::generate_scenario;
use self::kernel::{ARRAY_LENGTH, generate_kernel};

#[path = "../common/mod.rs"]
mod common;
mod exhaustion;
mod kernel;

/// The arguments of enough calls for failed speculation to cause recompilation without it.
fn generate_calls() -> impl Strategy<Value = Vec<Vec<Value>>> {
    let trip_count = prop_oneof![0..4, 0..ARRAY_LENGTH + 2];
    prop::collection::vec(
        (trip_count, -1..4).prop_map(|(count, selector)| vec![Value::Int(count), Value::Int(selector)]),
        24,
    )
}

proptest! {
    #![proptest_config(common::seeded(96))]

    #[test]
    fn kernels_trap_where_the_interpreter_does(
        kernel in generate_kernel(),
        calls in generate_calls(),
        options in prop_oneof![settings(), Just(Options::default().eager())],
    ) {
        // SAFETY: the kernel is well typed.
        unsafe { agrees_on(&kernel.assemble_classes(), &calls, options, 0) }?;
    }
}

proptest! {
    #![proptest_config(common::seeded(12))]

    #[test]
    fn kernels_agree_while_another_thread_collects(
        kernel in generate_kernel(),
        calls in generate_calls(),
        options in settings(),
        waits in any::<bool>(),
        deoptimises_often in any::<bool>(),
    ) {
        let options = Options { waits, deoptimises_often, ..options };
        // SAFETY: the kernel is well typed.
        unsafe { agrees_under(&kernel.assemble_classes(), &calls, options, Interference::CollectingThread) }?;
    }

    #[test]
    fn exhaustion_runs_the_handler_or_releases_the_locks(scenario in generate_scenario()) {
        scenario.check()?;
    }
}
