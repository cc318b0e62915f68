//! After any program, the heap holds what the model does.

use cortado_heap::Config;
use cortado_heap::testing::{Form, Op, check, configs, operations};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(cases()) })]

    #[test]
    fn the_heap_follows_the_model(config in configs(), ops in operations(120)) {
        check(config, &ops)?;
    }
}

fn cases() -> u32 {
    std::env::var("PROPTEST_CASES").map_or(32, |cases| cases.parse().unwrap())
}

/// Enough objects for helpers to join in, tangled, in heaps that are roomy or nearly full.
#[test]
fn helpers_follow_the_model() {
    for megabytes in [2, 16] {
        let mut ops = Vec::new();
        for round in 0..3 {
            for into in 0..8 {
                ops.push(Op::New { into, form: Form::Record(1 + into % 3), count: 2500 });
                ops.push(Op::Store { object: into, index: 1, value: (into + round + 1) % 8 });
            }
            ops.extend([Op::Minor, Op::Clear(round), Op::Full]);
        }
        let config = Config {
            threads: Some(3),
            stress_interval: 15_000,
            initial_size: Some(megabytes << 20),
            new_ratio: 1,
            ..Config::with_max_size(megabytes << 20)
        };
        check(config, &ops).unwrap();
    }
}
