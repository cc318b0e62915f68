//! Local, global and weak references.

use std::collections::VecDeque;
use std::ptr::null_mut;

use jni_sys::*;
use proptest::prelude::*;

use super::{seeded, stressed};
use crate::NativeStack;
use crate::testing::{check_local_references, steps};
use crate::toy::ToyVm;

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn frames_keep_their_references_and_then_release_them(steps in steps()) {
        let vm = ToyVm::new();
        let objects = vm.collect();
        unsafe { check_local_references(vm.env(), &steps, || _ = vm.collect()) }?;
        // Only the class of strings may have been added.
        prop_assert!(vm.collect() <= objects + 1);
    }

    #[test]
    fn the_stack_is_a_vector_whose_slots_never_move(rounds in prop::collection::vec((0..600u32, 0..3usize), 0..20)) {
        let (stack, mut model, mut marks) = (NativeStack::new(), Vec::new(), Vec::new());
        for (pushes, releases) in rounds {
            marks.push((stack.mark(), model.len()));
            model.extend((1..=pushes).map(|word| (stack.push(word), word)));
            for (mark, len) in std::iter::from_fn(|| marks.pop()).take(releases) {
                unsafe { stack.release(mark) };
                model.truncate(len);
            }
            let mut seen = Vec::new();
            stack.for_each_slot(|word| seen.push(*word));
            prop_assert_eq!(stack.len(), model.len());
            prop_assert!(seen.iter().eq(model.iter().map(|(_, word)| word)));
            let are_intact = model.iter().all(|&(slot, word)| unsafe { *slot } == word);
            prop_assert!(are_intact);
        }
    }
}

#[test]
fn a_loop_that_deletes_its_references_takes_no_more_room() {
    for window in [1, 3, 200] {
        let vm = ToyVm::new();
        let (env, mut held) = (vm.env().as_raw(), VecDeque::new());
        for _ in 0..2000 {
            held.push_back(unsafe { jni!(env, NewByteArray, 1) });
            if held.len() == window {
                unsafe { jni!(env, DeleteLocalRef, held.pop_front().unwrap()) };
            }
        }
        assert!(vm.env().stack().len() <= window);
    }
}

#[test]
fn a_weak_reference_lasts_as_long_as_a_global_one() {
    let (_vm, env) = stressed();
    unsafe {
        let local = jni!(env, NewIntArray, 3);
        let (global, weak) = (jni!(env, NewGlobalRef, local), jni!(env, NewWeakGlobalRef, local));
        assert_eq!([null_mut(), local, global, weak].map(|it| jni!(env, GetObjectRefType, it) as i32), [0, 1, 2, 3]);
        jni!(env, DeleteLocalRef, local);
        jni!(env, DeleteLocalRef, global);
        assert!(jni!(env, IsSameObject, global, weak));
        assert_eq!(jni!(env, GetArrayLength, weak), 3);
        jni!(env, DeleteGlobalRef, global);
        assert!(jni!(env, IsSameObject, weak, null_mut()));
        assert!(jni!(env, NewLocalRef, weak).is_null() && jni!(env, NewGlobalRef, weak).is_null());
        jni!(env, DeleteWeakGlobalRef, weak);
        jni!(env, DeleteGlobalRef, null_mut());
    }
}

#[test]
fn common_slips_do_no_harm() {
    let (_vm, env) = stressed();
    unsafe {
        let [deleted_twice, kept] = [1, 2].map(|len| jni!(env, NewIntArray, len));
        jni!(env, DeleteLocalRef, deleted_twice);
        jni!(env, DeleteLocalRef, deleted_twice);
        jni!(env, DeleteGlobalRef, kept);
        jni!(env, PopLocalFrame, null_mut());
        let [third, fourth] = [3, 4].map(|len| jni!(env, NewIntArray, len));
        assert_eq!([kept, third, fourth].map(|array| jni!(env, GetArrayLength, array)), [2, 3, 4]);
        assert_eq!([-1, 0, 65_536, 65_537].map(|it| jni!(env, EnsureLocalCapacity, it)), [JNI_ERR, 0, 0, JNI_ERR]);
        assert_eq!(jni!(env, PushLocalFrame, -1), JNI_ERR);
    }
}
