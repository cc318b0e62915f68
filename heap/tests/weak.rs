//! Weak fields, weak roots and owners.

mod common;

use common::{MB, NEXT, OTHER, Vm, fixed};
use cortado_heap::Collection::{Full, Minor};
use cortado_heap::Strength::{Final, Phantom, Soft, Weak};
use cortado_heap::{Cause, Owner, Shape};

fn vm() -> Vm {
    Vm::new(fixed(12 * MB, 4 * MB))
}

#[test]
fn references_follow_a_live_referent() {
    let vm = vm();
    let object = vm.cell();
    let holders = [Soft, Weak, Final, Phantom].map(|it| (vm.holder(it, object), vm.weak_root(object, it)));
    for kind in [Minor, Minor, Full, Minor] {
        vm.collect(kind);
        assert_eq!(holders.map(|(holder, root)| [vm.load(holder, OTHER), vm.get(root)]), [[vm.get(object); 2]; 4]);
        assert!(vm.reported(&[]));
    }
}

#[test]
fn a_referent_dies_in_order_of_strength() {
    for kind in [Minor, Full] {
        let vm = vm();
        let (object, child) = (vm.cell(), vm.cell());
        vm.store(object, NEXT, child);
        let [soft, weak, last, phantom] = [Soft, Weak, Final, Phantom].map(|strength| vm.holder(strength, object));
        let roots = [Weak, Phantom].map(|strength| vm.weak_root(child, strength));
        let cleared_roots = || roots.map(|root| vm.get(root).is_null());
        vm.forget(object);
        vm.forget(child);
        vm.collect(kind);
        assert!(vm.reported(&[]) && cleared_roots() == [false, false]);

        vm.log().drop_soft = true;
        vm.collect(kind);
        assert!(vm.reported(&[soft, weak, last]) && cleared_roots() == [true, false]);
        assert_eq!([soft, weak, last, phantom].map(|it| vm.load(it, OTHER).is_null()), [true, true, false, false]);
        vm.collect(kind);
        assert!(vm.reported(&[]));

        vm.store(last, OTHER, object);
        vm.collect(kind);
        assert!(vm.reported(&[phantom]) && cleared_roots() == [true, true]);
    }
}

#[test]
fn finalisable_objects_that_refer_to_each_other_are_reported_together() {
    for kind in [Minor, Full] {
        let vm = vm();
        let (first, second) = (vm.cell(), vm.cell());
        vm.store(first, NEXT, second);
        vm.store(second, NEXT, first);
        let holders = [first, second].map(|object| vm.holder(Final, object));
        [first, second].into_iter().for_each(|object| vm.forget(object));
        vm.collect(kind);
        assert!(vm.reported(&holders));
    }
}

#[test]
fn a_dead_holder_is_not_reported() {
    let vm = vm();
    let object = vm.cell();
    vm.forget(vm.holder(Weak, object));
    vm.forget(object);
    vm.collect(Full);
    assert!(vm.reported(&[]));
}

#[test]
fn soft_references_are_cleared_before_memory_runs_out() {
    for is_field in [true, false] {
        let vm = vm();
        let object = vm.bytes(5 * MB);
        let soft = if is_field { vm.holder(Soft, object) } else { vm.weak_root(object, Soft) };
        let is_cleared = || if is_field { vm.load(soft, OTHER) } else { vm.get(soft) }.is_null();
        vm.forget(object);
        vm.collect(Full);
        assert!(!is_cleared());
        vm.bytes(5 * MB);
        assert!(is_cleared());
    }
}

#[test]
fn exhausted_metadata_clears_soft_references() {
    let vm = vm();
    let object = vm.cell();
    let soft = vm.holder(Soft, object);
    vm.forget(object);
    vm.mutator.collect(Cause::MetadataExhausted);
    assert!(vm.reported(&[soft]));
}

#[test]
fn each_way_of_keeping_an_owner_keeps_its_roots() {
    let vm = vm();
    let owners = [(); 5].map(|()| vm.heap.new_owner());
    let [instantiated, named, anchored, linked, unused] = owners;
    let (instance, anchor) = (vm.cell_of(instantiated), vm.cell());
    vm.log().named.push(named);
    // SAFETY: the root is current.
    unsafe { vm.heap.anchor(anchored, vm.get(anchor)) };
    vm.heap.keep_alive(anchored, linked);
    vm.heap.keep_alive(linked, anchored);
    // Each owner holds an instance of one of its own shapes, as a class holds its statics.
    for owner in owners {
        let object = vm.cell_of(owner);
        vm.root(owner, vm.get(object));
        vm.forget(object);
    }
    let expect_deaths = |kind, dead: &[Owner], objects: usize| {
        vm.collect(kind);
        assert_eq!(std::mem::take(&mut vm.log().unloaded), dead);
        assert_eq!(vm.heap.usage().total().used, objects * 16);
    };
    expect_deaths(Minor, &[], 7);
    expect_deaths(Full, &[unused], 6);
    vm.forget(instance);
    expect_deaths(Full, &[instantiated], 4);
    vm.forget(anchor);
    expect_deaths(Full, &[anchored, linked], 1);
    vm.log().named.clear();
    expect_deaths(Full, &[named], 0);
}

#[test]
fn a_chain_of_anchors_lives_and_dies_as_one() {
    let vm = vm();
    let head = (0..100).fold(vm.cell(), |previous, _| {
        let (owner, anchor) = (vm.heap.new_owner(), vm.cell());
        // SAFETY: the root is current.
        unsafe { vm.heap.anchor(owner, vm.get(anchor)) };
        vm.root(owner, vm.get(previous));
        vm.forget(previous);
        anchor
    });
    vm.collect(Full);
    assert_eq!(vm.log().unloaded, []);
    vm.forget(head);
    vm.collect(Full);
    assert_eq!(vm.log().unloaded.len(), 100);
}

#[test]
fn a_dead_owners_ids_are_reused() {
    let vm = vm();
    let define = || {
        let owner = vm.heap.new_owner();
        (owner, vm.heap.define_shape(Shape::object(8, &[]), owner).unwrap())
    };
    let first = define();
    vm.collect(Full);
    assert_eq!(define(), first);
}

#[test]
fn an_owner_survives_the_collection_that_its_first_object_causes() {
    let vm = vm();
    vm.forget(vm.bytes(7 * MB));
    let shape = vm.heap.define_shape(Shape::array(1), vm.heap.new_owner()).unwrap();
    vm.mutator.alloc_array(shape, 7 << 20).unwrap();
    assert_eq!(vm.take_kinds(), [Full]);
    assert_eq!(vm.log().unloaded, []);
}
