//! Each road to the old generation, and what happens when it is full.

mod common;

use common::{KB, MB, Vm, fixed};
use cortado_heap::Collection::{Full, Minor};
use cortado_heap::{Config, OutOfMemory, Reason, Space};

#[test]
fn an_object_is_promoted_after_the_tenuring_threshold() {
    for threshold in [0, 1, 7, 15, 16] {
        let vm = Vm::new(Config { max_tenuring_threshold: threshold, ..fixed(16 * MB, 5 * MB) });
        let object = vm.bytes(KB - 16);
        assert_eq!(vm.space(object), Space::Eden);
        let survived = (0..40).take_while(|_| {
            vm.collect(Minor);
            vm.space(object) == Space::Survivor
        });
        assert_eq!(survived.count(), if threshold == 16 { 40 } else { threshold });
        assert_eq!(vm.last_event().promoted[Reason::Age], if threshold == 16 { 0 } else { KB });
    }
}

#[test]
fn crowded_ages_lower_the_threshold() {
    let vm = Vm::new(fixed(30 * MB, 10 * MB));
    let objects = [100, 200, 400].map(|size| {
        let object = vm.bytes(size * KB - 16);
        vm.collect(Minor);
        object
    });
    let event = vm.last_event();
    assert_eq!(event.ages[..5], [0, 400 * KB, 200 * KB, 100 * KB, 0]);
    assert_eq!((event.desired_survivor_size, event.tenuring_threshold), (512 * KB, 2));
    vm.collect(Minor);
    assert_eq!(objects.map(|object| vm.space(object)), [Space::Old, Space::Old, Space::Survivor]);
    assert_eq!(vm.last_event().promoted[Reason::DynamicAge], 300 * KB);
    assert_eq!(vm.last_event().tenuring_threshold, 15);
}

#[test]
fn what_overflows_the_survivor_space_is_promoted_and_booked_by_shape() {
    let vm = Vm::new(Config { promotions_by_shape: true, ..fixed(30 * MB, 10 * MB) });
    let objects = [(); 10].map(|()| vm.bytes(400 * KB - 16));
    vm.collect(Minor);
    assert_eq!(objects.iter().filter(|&&object| vm.space(object) == Space::Survivor).count(), 2);
    let event = vm.last_event();
    assert_eq!((event.promoted[Reason::SurvivorOverflow], event.promoted.total()), (3200 * KB, 3200 * KB));
    assert_eq!((event.promoted_by_shape[0].shape, event.promoted_by_shape[0].bytes), (vm.bytes, event.promoted));
    vm.collect(Full);
    assert_eq!(vm.last_event().promoted[Reason::FullCollection], 800 * KB);
}

#[test]
fn objects_over_the_pretenuring_threshold_start_old() {
    for threshold in [64, 4 * KB, MB] {
        let vm = Vm::new(Config { pretenure_size_threshold: threshold, ..fixed(30 * MB, 10 * MB) });
        (0..100).for_each(|_| assert_eq!(vm.space(vm.bytes(8)), Space::Eden));
        assert_eq!([threshold - 16, threshold - 8].map(|it| vm.space(vm.bytes(it))), [Space::Eden, Space::Old]);
        vm.collect(Minor);
        assert_eq!(vm.last_event().promoted[Reason::Pretenured], threshold + 8);
    }
}

#[test]
fn only_an_array_larger_than_eden_skips_it() {
    let vm = Vm::new(fixed(30 * MB, 10 * MB));
    vm.forget(vm.bytes(6 * MB));
    assert_eq!(vm.space(vm.bytes(6 * MB)), Space::Eden);
    assert_eq!(vm.take_kinds(), [Minor]);
    assert_eq!(vm.space(vm.bytes(9 * MB)), Space::Old);
    assert_eq!(vm.take_kinds(), []);
    assert_eq!(vm.try_bytes(21 * MB), Err(OutOfMemory { requested: 21 * MB + 16 }));
    assert_eq!(vm.take_kinds(), [Full]);
}

#[test]
fn the_guarantee_replaces_a_minor_collection_that_is_not_expected_to_fit() {
    let vm = Vm::new(fixed(25 * MB, 10 * MB));
    for _ in 0..2 {
        let object = vm.bytes(6 * MB);
        vm.collect(Minor);
        vm.forget(object);
    }
    assert_eq!(vm.take_kinds(), [Minor, Minor]);
    vm.garbage(10 * MB);
    assert_eq!(vm.take_kinds(), [Full]);
    assert_eq!(vm.heap.usage().old.used, 0);
}

#[test]
fn a_failed_promotion_is_followed_by_a_full_collection() {
    let vm = Vm::new(fixed(25 * MB, 10 * MB));
    vm.forget(vm.bytes(12 * MB));
    let objects = [(); 6].map(|()| vm.bytes(MB));
    // SAFETY: the roots are current.
    let hashes = || objects.map(|object| unsafe { vm.mutator.identity_hash(vm.get(object)) });
    let before = hashes();
    vm.collect(Minor);
    assert!(vm.log().events[0].promotion_failed);
    assert_eq!(vm.take_kinds(), [Minor, Full]);
    assert_eq!((hashes(), vm.heap.usage().old.used), (before, 6 * (MB + 16)));
}

#[test]
fn running_out_of_memory_takes_few_collections_and_can_be_recovered_from() {
    let vm = Vm::new(Config::with_max_size(4 * MB));
    for _ in 0..3 {
        let kept: Vec<_> = std::iter::from_fn(|| vm.try_bytes(240).ok()).collect();
        assert!(kept.len() * 256 > 3700 * KB, "only {} objects fitted", kept.len());
        assert!(vm.take_kinds().len() < 12);
        vm.mutator.verify().unwrap();
        kept.into_iter().for_each(|object| vm.forget(object));
    }
}

#[test]
fn the_heap_grows_with_live_data_and_shrinks_without() {
    let vm = Vm::new(Config { initial_size: Some(6 * MB), ..Config::with_max_size(120 * MB) });
    let at_start = vm.heap.usage().total().committed;
    assert!((5 * MB..=6 * MB).contains(&at_start));
    let kept: Vec<_> = std::iter::from_fn(|| vm.try_bytes(MB).ok()).collect();
    assert!((105..120).contains(&kept.len()), "{} MB fitted", kept.len());
    kept.into_iter().for_each(|object| vm.forget(object));
    (0..6).for_each(|_| vm.collect(Full));
    assert_eq!(vm.heap.usage().total().committed, at_start);
}

#[test]
fn the_largest_heap_works_at_both_ends() {
    let vm = Vm::new(Config::with_max_size(32 << 30));
    let (old, young) = (vm.cell(), vm.cell());
    vm.store(old, common::NEXT, young);
    for kind in [Minor, Minor, Full] {
        vm.collect(kind);
        assert_eq!(vm.load(old, common::NEXT), vm.get(young));
    }
}
