use proptest::test_runner::{Config, RngSeed};

/// The same cases each time. `PROPTEST_CASES` asks for more, and `PROPTEST_RNG_SEED` for others.
pub fn seeded(cases: u32) -> Config {
    fn read_variable<T: std::str::FromStr>(name: &str) -> Option<T> {
        std::env::var(name).ok()?.parse().ok()
    }
    let (cases, seed) =
        (read_variable("PROPTEST_CASES").unwrap_or(cases), read_variable("PROPTEST_RNG_SEED").unwrap_or(8));
    Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() }
}
