//! Bad options, bad shapes and broken promises each get an error that names them.

mod common;

use common::{KB, MB, NEXT, Vm, fixed};
use cortado_heap::Collection::{Full, Minor};
use cortado_heap::{Cause, Config, Corruption, Owner, Shape, ShapeError, Strength, safe};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn options_out_of_range_are_named() {
    let default = Config::default;
    for (config, message) in [
        (Config::with_max_size(33 << 30), "-Xmx is 33g, but must be from 2m to 32g"),
        (Config::with_max_size(1000), "-Xmx is 1000, but must be from 2m to 32g"),
        (
            Config { initial_size: Some(64 * MB), ..Config::with_max_size(32 * MB) },
            "-Xms is 64m, but must be from 1m to 32m",
        ),
        (Config { max_ram_percentage: 150.0, ..default() }, "MaxRAMPercentage is 150, but must be from 0 to 100"),
        (Config { min_ram_percentage: f64::NAN, ..default() }, "MinRAMPercentage is NaN, but must be from 0 to 100"),
        (Config { max_tenuring_threshold: 17, ..default() }, "MaxTenuringThreshold is 17, but must be from 0 to 16"),
        (Config { min_free_ratio: 80, ..default() }, "MinHeapFreeRatio is 80, but must be from 0 to 70"),
    ] {
        assert_eq!(config.layout().unwrap_err().to_string(), message);
    }
}

#[test]
fn sizes_are_serials() {
    let maxima = |config| {
        let usage = Vm::new(config).heap.usage();
        [usage.eden.max, usage.survivor.max, usage.old.max].map(|size| size / MB)
    };
    assert_eq!(maxima(fixed(200 * MB, 80 * MB)), [64, 8, 120]);
    assert_eq!(maxima(Config { survivor_ratio: 2, ..fixed(200 * MB, 80 * MB) }), [40, 20, 120]);
    assert_eq!(maxima(Config::with_max_size(240 * MB)), [64, 8, 160]);
    assert_eq!(maxima(Config { new_ratio: 1, survivor_ratio: 3, ..Config::with_max_size(200 * MB) }), [60, 20, 100]);

    let limit = |ram: u64, config| {
        let layout = Config { max_ram: Some(ram << 20), ..config }.layout().unwrap();
        (layout.max_young + layout.max_old) / MB
    };
    assert_eq!([128, 8192, 1 << 20].map(|ram| limit(ram, Config::default())), [64, 2048, 32 * KB]);
    assert_eq!(limit(2048, Config { max_ram_percentage: 37.5, ..Config::default() }), 768);
    assert_eq!(limit(1024, Config { initial_size: Some(512 * MB), ..Config::default() }), 512);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_sizes_give_an_error_or_a_working_heap(
        sizes in proptest::array::uniform4(proptest::option::of((0..64usize, 14..32u32).prop_map(|(n, shift)| n << shift))),
        ratios in proptest::array::uniform2(prop_oneof![0..10usize, 0..1usize << 32]),
        ram in 0..1u64 << 36,
    ) {
        let ([initial_size, max_size, new_size, max_new_size], [new_ratio, survivor_ratio]) = (sizes, ratios);
        let config = Config { initial_size, max_size, new_size, max_new_size, new_ratio, survivor_ratio, max_ram: Some(ram), ..Config::default() };
        if let Ok(layout) = config.layout() {
            prop_assert!(layout.initial_young <= layout.max_young && layout.initial_old <= layout.max_old);
            prop_assert!(max_size.is_none_or(|size| layout.max_young + layout.max_old < size + 64 * KB));
            let vm = Vm::new(config);
            vm.cell();
            [Minor, Minor, Full].into_iter().for_each(|kind| vm.collect(kind));
            prop_assert_eq!(vm.heap.usage().total().used, 16);
        }
    }
}

#[test]
fn bad_shapes_are_refused() {
    let vm = Vm::new(fixed(4 * MB, MB));
    for (shape, error) in [
        (Shape::object(4, &[]), ShapeError::Size(4)),
        (Shape::object(16, &[4]), ShapeError::Offset(4)),
        (Shape::object(16, &[10]), ShapeError::Offset(10)),
        (Shape::object(16, &[16]), ShapeError::Offset(16)),
        (Shape::object(16, &[8, 8]), ShapeError::Offset(8)),
        (Shape::object(400, &[300, 8, 300]), ShapeError::Offset(300)),
        (Shape::object(16, &[8]).with_weak(Strength::Weak, 8), ShapeError::Offset(8)),
        (Shape::array(3), ShapeError::ElementSize(3)),
        (Shape::reference_array().with_weak(Strength::Weak, 16), ShapeError::WeakArray),
    ] {
        assert_eq!(vm.heap.define_shape(shape, Owner::IMMORTAL), Err(error));
    }
}

#[test]
fn verification_finds_a_missed_barrier() {
    let vm = Vm::new(fixed(4 * MB, MB));
    let old = vm.cell();
    vm.collect(Full);
    let young = vm.cell();
    let slot = vm.heap.address(vm.get(old)).wrapping_add(NEXT);
    // SAFETY: the slot is a field, and nothing collects before the barrier is made up for.
    unsafe {
        slot.cast::<u32>().write(vm.get(young).bits());
        assert!(matches!(vm.mutator.verify(), Err(Corruption::Barrier { offset: NEXT, .. })));
        vm.mutator.remember_range(slot, 2);
    }
    vm.collect(Minor);
    assert_eq!(vm.load(old, NEXT), vm.get(young));
}

#[test]
fn stress_mode_collects_on_schedule_and_exposes_stale_references() {
    let vm = Vm::new(Config { stress_interval: 10, ..fixed(4 * MB, MB) });
    let stale = vm.get(vm.cell());
    (1..400).for_each(|_| assert!(vm.mutator.alloc_array(vm.bytes, 8).is_ok()));
    assert_eq!(vm.last_event().cause, Cause::Stress);
    let kinds = vm.take_kinds();
    assert_eq!((kinds.len(), kinds.iter().filter(|&&kind| kind == Full).count()), (40, 2));
    vm.root(Owner::IMMORTAL, stale);
    assert_eq!(vm.mutator.verify(), Err(Corruption::Root { value: stale }));
}

#[test]
#[should_panic(expected = "there is no word 1 in an object that has 1")]
fn the_safe_api_checks_bounds() {
    let heap = safe::Heap::new(Config::default()).unwrap();
    let pair = heap.define_record(3, 1).unwrap();
    heap.enter(|scope| scope.record(pair, &[], &[]).map(|pair| scope.get(pair).unwrap().word(1))).unwrap();
}

#[test]
#[should_panic(expected = "the object is in another heap")]
fn the_safe_api_keeps_heaps_apart() {
    let [first, second] = [(); 2].map(|()| safe::Heap::new(Config::default()).unwrap());
    first.enter(|here| {
        second.enter(|there| {
            let (array, foreign) = (here.array(1).unwrap(), there.array(1).unwrap());
            here.get(array).unwrap().set(0, there.get(foreign));
        });
    });
}
