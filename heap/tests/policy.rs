//! The policy's arithmetic, with no heap.

use std::time::Duration;

use cortado_heap::policy::{self, Guarantee};
use cortado_heap::{Config, Layout, Reason};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MB: usize = 1 << 20;
const LAYOUT: Layout = Layout { initial_young: 5 * MB, max_young: 500 * MB, initial_old: 10 * MB, max_old: 1000 * MB };

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_threshold_is_the_first_crowded_age(ages in proptest::array::uniform16(0..10usize), desired in 0..100usize, max in 0..=16usize) {
        let config = Config { max_tenuring_threshold: max, ..Config::default() };
        let threshold = usize::from(policy::tenuring_threshold(&config, &ages, desired));
        let up_to = |age: usize| ages.iter().take(age + 1).skip(1).sum::<usize>();
        prop_assert!(threshold <= max && up_to(threshold.saturating_sub(1)) <= desired);
        prop_assert!(threshold == max || up_to(threshold) > desired);
    }

    #[test]
    fn the_forecast_settles_on_a_steady_rate(history in proptest::collection::vec(0..100 * MB, 0..20), rate in 0..100 * MB) {
        let mut guarantee = Guarantee::default();
        history.into_iter().chain([rate; 60]).for_each(|bytes| guarantee.record(bytes));
        prop_assert!(guarantee.expected().abs_diff(rate) < 1000);
        prop_assert!(guarantee.holds(rate + 1000, usize::MAX) && guarantee.holds(10, 10));
        prop_assert!(rate < 1000 || !guarantee.holds(rate - 1000, usize::MAX));
    }

    #[test]
    fn the_old_generation_keeps_its_free_share_in_range(capacity in 10..1000usize, live in 10..250usize) {
        let sized = policy::old_capacity(&Config::default(), &LAYOUT, capacity * MB, live * MB, 0);
        prop_assert!((40..=70).contains(&(((sized - live * MB) * 100 + MB) / sized)));
        prop_assert_eq!(policy::old_capacity(&Config::default(), &LAYOUT, sized, live * MB, 0), sized);
    }
}

#[test]
fn the_young_generation_grows_only_while_its_pauses_matter() {
    let after = |young, micros| {
        policy::young_after_minor(&LAYOUT, young * MB, Duration::from_micros(micros), Duration::from_millis(10)) / MB
    };
    assert_eq!([after(5, 100), after(5, 300), after(40, 300), after(200, 300)], [5, 10, 64, 200]);
    let after = |young, old| policy::young_after_full(&Config::default(), &LAYOUT, young * MB, old * MB) / MB;
    assert_eq!([after(64, 600), after(64, 10), after(6, 10)], [300, 32, 5]);
}

#[test]
fn the_young_generation_passes_its_cheap_size_only_under_lasting_strain() {
    let sizes = |mut young: usize, pauses: &[u64]| -> Vec<usize> {
        let (mut strain, interval) = (policy::Strain::default(), Duration::from_millis(100));
        let after = |&pause: &u64| {
            young = strain.young_after_minor(&LAYOUT, young * MB, Duration::from_millis(pause), interval) / MB;
            young
        };
        pauses.iter().map(after).collect()
    };
    assert_eq!(sizes(16, &[21; 11]), [32, 64, 64, 64, 128, 128, 128, 256, 256, 256, 256]);
    assert_eq!(sizes(64, &[21, 21, 20, 21, 21]), [64; 5]);
}

#[test]
fn the_young_generation_stays_at_the_exact_pause_share() {
    let (pause, interval) = (Duration::from_millis(1), Duration::from_millis(50));
    assert_eq!(policy::young_after_minor(&LAYOUT, 5 * MB, pause, interval), 5 * MB);
}

#[test]
fn only_an_object_past_a_limit_starts_old() {
    let starts = |pretenure_size_threshold, size| {
        policy::starts_old(&Config { pretenure_size_threshold, ..Config::default() }, size, 1000)
    };
    assert_eq!([999, 1000, 1001].map(|size| starts(0, size)), [None, None, Some(Reason::NoRoomInEden)]);
    assert_eq!([99, 100, 101].map(|size| starts(100, size)), [None, None, Some(Reason::Pretenured)]);
}

#[test]
fn a_promotion_is_put_down_to_the_first_rule_that_applies() {
    let config = Config { max_tenuring_threshold: 6, target_survivor_ratio: 30, ..Config::default() };
    assert_eq!(policy::desired_survivor_size(&config, 2000), 600);
    assert_eq!(
        [2, 3, 5, 6].map(|age| policy::promotion_reason(&config, age, 3)),
        [Reason::SurvivorOverflow, Reason::DynamicAge, Reason::DynamicAge, Reason::Age]
    );
}

#[test]
fn the_forecast_is_the_mean_and_three_deviations() {
    let mut guarantee = Guarantee::default();
    let forecasts = [1000, 3000, 5000, 3000, 7000].map(|bytes| {
        guarantee.record(bytes);
        guarantee.expected()
    });
    assert_eq!(forecasts, [1000, 3500, 6000, 5250, 7937]);
}

#[test]
fn the_old_generation_grows_freely_while_small_and_fits_what_is_to_come() {
    assert_eq!([10, 100, 2000].map(|capacity| policy::old_budget(&LAYOUT, capacity * MB) / MB), [64, 100, 1000]);
    assert_eq!(policy::old_capacity(&Config::default(), &LAYOUT, 20 * MB, 10 * MB, 90 * MB), 100 * MB);
}
