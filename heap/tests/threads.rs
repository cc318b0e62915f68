//! Many mutators at once.

mod common;

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use common::{MB, Vm, fixed};
use cortado_heap::Collection::Full;
use cortado_heap::safe::{Heap, Local, Object, Scope};
use cortado_heap::{Cause, Config, OutOfMemory, Owner, Shape, Space};

/// Threads swap lists through a shared table. Each cell knows its list's length from there on.
#[test]
fn threads_share_objects_across_collections() {
    for (stress_interval, rounds) in [(0, 1500), (700, 150)] {
        let heap = Heap::new(Config { stress_interval, threads: Some(2), ..fixed(4 * MB, MB) }).unwrap();
        let cell = heap.define_record(1, 1).unwrap();
        let table = heap.enter(|scope| scope.array(512).map(|table| scope.get(table).unwrap().global())).unwrap();
        let check = |list: Option<Object<'_>>| {
            let lengths: Vec<_> = std::iter::successors(list, |cell| cell.get(0)).map(|cell| cell.word(0)).collect();
            assert!(lengths.iter().copied().eq((0..lengths.len() as u64).rev()));
        };
        let work = |seed: usize| {
            heap.enter(|scope| {
                for round in 0..rounds {
                    let scope = &mut scope.inner();
                    let list = (0..100).fold(Local::NULL, |rest, index| scope.record(cell, &[rest], &[index]).unwrap());
                    scope.outside(|| ());
                    let (table, index) = (scope.load(&table).unwrap(), round * (2 * seed + 1) % 512);
                    check(table.get(index));
                    table.set(index, scope.get(list));
                    if round % 500 == seed {
                        scope.collect();
                    }
                }
            });
        };
        thread::scope(|threads| (0..6).for_each(|seed| drop(threads.spawn(move || work(seed)))));
    }
}

#[test]
fn many_threads_run_out_of_memory_and_recover() {
    let heap = Heap::new(Config::with_max_size(2 * MB)).unwrap();
    let (cell, errors) = (heap.define_record(1, 100).unwrap(), AtomicUsize::new(0));
    let exhaust = || {
        let error =
            heap.enter(|scope| (0..).try_fold(Local::NULL, |rest, _: u32| scope.record(cell, &[rest], &[])).err());
        assert_eq!(error, Some(OutOfMemory { requested: 816 }));
        errors.fetch_add(1, SeqCst);
    };
    thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(|| (0..5).for_each(|_| exhaust())))));
    assert_eq!(errors.into_inner(), 20);
    assert!(heap.enter(|scope| scope.array(MB / 4).is_ok()));
}

#[test]
fn nothing_runs_inside_while_the_world_is_stopped() {
    let (vm, steps) = (Vm::new(fixed(4 * MB, MB)), AtomicUsize::new(0));
    let heap = &vm.heap;
    let work = || {
        for _ in 0..100 {
            let mutator = heap.attach();
            steps.fetch_add(1, SeqCst);
            mutator.safepoint();
            steps.fetch_add(1, SeqCst);
            mutator.stop_the_world(|| {
                let before = steps.load(SeqCst);
                mutator.stop_the_world(thread::yield_now);
                assert_eq!(steps.load(SeqCst), before);
            });
        }
    };
    vm.mutator.outside(|| thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(work)))));
    assert_eq!(steps.into_inner(), 800);
}

/// They cross often enough for the stopper to take over their fences, where the kernel lets it.
#[test]
fn threads_that_keep_leaving_and_entering_are_stopped() {
    let (vm, steps, done) = (Vm::new(fixed(4 * MB, MB)), AtomicUsize::new(0), AtomicBool::new(false));
    let heap = &vm.heap;
    let cross = || {
        let mutator = heap.attach();
        while !done.load(SeqCst) {
            mutator.outside(|| ());
            steps.fetch_add(1, SeqCst);
        }
    };
    let mut intrusions = 0;
    thread::scope(|threads| {
        (0..2).for_each(|_| drop(threads.spawn(cross)));
        while steps.load(SeqCst) < 3_000_000 {
            vm.mutator.stop_the_world(|| {
                let before = steps.load(SeqCst);
                thread::yield_now();
                intrusions += steps.load(SeqCst) - before;
            });
            thread::sleep(std::time::Duration::from_micros(50));
        }
        done.store(true, SeqCst);
    });
    assert_eq!(intrusions, 0);
}

#[test]
fn a_thousand_blocked_threads_keep_their_objects() {
    let (heap, barrier) = (Heap::new(fixed(4 * MB, MB)).unwrap(), Barrier::new(1001));
    let wait = |id: u32| {
        heap.enter(|scope| {
            let name = scope.bytes(&id.to_le_bytes()).unwrap();
            scope.outside(|| [barrier.wait(), barrier.wait()]);
            assert_eq!(scope.get(name).unwrap().as_bytes().unwrap(), id.to_le_bytes());
        });
    };
    thread::scope(|threads| {
        for id in 0..1000 {
            thread::Builder::new().stack_size(256 << 10).spawn_scoped(threads, move || wait(id)).unwrap();
        }
        barrier.wait();
        heap.enter(|scope| [scope.collect_minor(), scope.collect()]);
        barrier.wait();
    });
}

#[test]
fn a_critical_section_defers_collection_to_its_end() {
    let vm = Vm::new(fixed(8 * MB, 2 * MB));
    let object = vm.cell();
    vm.mutator.pin();
    vm.mutator.pin();
    vm.garbage(4 * MB);
    vm.mutator.collect(Cause::Explicit);
    assert!(vm.try_bytes(5 * MB).is_err());
    vm.mutator.unpin();
    assert_eq!((vm.space(object), vm.take_kinds()), (Space::Eden, vec![]));
    vm.mutator.unpin();
    assert_eq!((vm.space(object), vm.last_event().cause, vm.take_kinds()), (Space::Old, Cause::Deferred, vec![Full]));
}

#[test]
fn an_allocator_waits_for_a_critical_section_rather_than_fail() {
    let (vm, finished) = (Vm::new(fixed(8 * MB, 2 * MB)), AtomicBool::new(false));
    let (other, finished) = (vm.fork(), &finished);
    vm.mutator.pin();
    thread::scope(|threads| {
        let allocator = threads.spawn(move || {
            other.mutator.enter();
            other.garbage(40 * MB);
            finished.store(true, SeqCst);
        });
        vm.mutator.outside(|| {
            while vm.heap.usage().old.used < 6 * MB {
                thread::yield_now();
            }
        });
        assert!(!finished.load(SeqCst));
        vm.mutator.unpin();
        vm.mutator.outside(|| allocator.join().unwrap());
    });
}

#[test]
fn overlapping_critical_sections_do_not_starve_the_collector() {
    let vm = Vm::new(fixed(4 * MB, MB));
    let work = |vm: Vm| {
        vm.mutator.enter();
        let object = vm.cell();
        for _ in 0..300 {
            vm.mutator.pin();
            let address = vm.get(object);
            vm.mutator.outside(thread::yield_now);
            assert_eq!(vm.get(object), address);
            vm.mutator.unpin();
            vm.garbage(32 << 10);
        }
    };
    let forks = [(); 4].map(|()| vm.fork());
    vm.mutator.outside(|| thread::scope(|threads| forks.map(|vm| drop(threads.spawn(move || work(vm))))));
    assert!(vm.take_kinds().len() > 5);
}

/// Two long arrays refer to the same objects, so that threads race to copy and to mark them.
#[test]
fn racing_helpers_agree_on_each_object() {
    const COUNT: usize = 20_000;
    let most_threads = std::sync::Arc::new(AtomicUsize::new(0));
    let seen = most_threads.clone();
    let config = Config { threads: Some(2), stress_interval: usize::MAX, ..fixed(8 * MB, 4 * MB) };
    let heap = Heap::with_observer(config, move |event| _ = seen.fetch_max(event.threads, SeqCst)).unwrap();
    let cell = heap.define_record(0, 1).unwrap();
    heap.enter(|scope| {
        for _ in 0..4 {
            let scope = &mut scope.inner();
            let arrays = [(); 2].map(|()| scope.array(COUNT).unwrap());
            for index in 0..COUNT {
                let scope = &mut scope.inner();
                let object = if index % 50 == 0 { scope.array(100) } else { scope.record(cell, &[], &[index as u64]) };
                arrays.iter().for_each(|&array| scope.get(array).unwrap().set(index, scope.get(object.unwrap())));
            }
            for collect in [Scope::collect_minor, Scope::collect_minor, Scope::collect] {
                collect(scope);
                for index in 0..COUNT {
                    let [first, second] = arrays.map(|array| scope.get(array).unwrap().get(index).unwrap());
                    assert!(first == second && (index % 50 == 0 || first.word(0) == index as u64));
                }
            }
        }
    });
    assert_eq!(most_threads.load(SeqCst), 2);
}

/// The allocation blocks behind a critical section, so the collection runs on the thread that ends that section.
#[test]
fn an_owner_survives_another_threads_collection_while_its_first_object_is_allocated() {
    let vm = Vm::new(fixed(10 * MB, 2 * MB));
    vm.forget(vm.bytes(7 * MB));
    let (other, has_entered) = (vm.fork(), &AtomicBool::new(false));
    vm.mutator.pin();
    let owner = thread::scope(|threads| {
        let allocating = threads.spawn(move || {
            other.mutator.enter();
            has_entered.store(true, SeqCst);
            let owner = other.heap.new_owner();
            let shape = other.heap.define_shape(Shape::array(1), owner).unwrap();
            other.root(Owner::IMMORTAL, other.mutator.alloc_array(shape, 7 << 20).unwrap());
            owner
        });
        while !has_entered.load(SeqCst) {
            thread::yield_now();
        }
        // The other thread's only safepoints are in `alloc_array`, so this returns once it is there.
        vm.mutator.collect(Cause::Explicit);
        vm.mutator.unpin();
        vm.mutator.outside(|| allocating.join().unwrap())
    });
    assert_eq!(vm.log().events[0].cause, Cause::Deferred);
    vm.collect(Full);
    assert!(!vm.log().unloaded.contains(&owner));
}
