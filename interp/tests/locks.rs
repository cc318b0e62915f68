//! The header's lock bits and the thread's lock stack, from bytecode and from Rust.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU8, Ordering};

use classfile::Instruction::{MonitorEnter, MonitorExit};
use classfile::{ClassBuilder, MethodFlags, Version};
use cortado_interp::sandbox::{Options, Sandbox};
use cortado_interp::{Slot, Thread};
use heap::Ref;
use heap::header::{CONTENDED, FLAGS_OFFSET, LOCKED};

fn get_thread(sandbox: &Sandbox) -> &Thread {
    // SAFETY: the tests set no exception, and collect only in native methods.
    unsafe { sandbox.thread() }
}

/// The flags of a live object, until the next collection.
fn flags(sandbox: &Sandbox, object: Ref) -> &AtomicU8 {
    // SAFETY: the tests pass current references.
    unsafe { AtomicU8::from_ptr(get_thread(sandbox).mutator().base().add(object.offset() + FLAGS_OFFSET)) }
}

fn lock_bits(sandbox: &Sandbox, object: Ref) -> u8 {
    flags(sandbox, object).load(Ordering::Relaxed) & (LOCKED | CONTENDED)
}

/// Locks the strings of these names, then unlocks them in reverse. After each step, `probe` gets the string.
fn run(names: &[&str], probe: impl Fn(&Sandbox, Ref) + 'static) {
    let mut main = ClassBuilder::new("Main", Version::java(5));
    main.declare_method(MethodFlags::STATIC | MethodFlags::NATIVE, "probe", "(Ljava/lang/Object;)V");
    main.method(MethodFlags::STATIC, "f", "()V", |code| {
        let enters = names.iter().map(|name| (name, MonitorEnter));
        for (name, instruction) in enters.chain(names.iter().rev().map(|name| (name, MonitorExit))) {
            code.ldc(name).op(instruction).ldc(name).invokestatic("Main", "probe", "(Ljava/lang/Object;)V");
        }
        code.return_();
    });
    let sandbox = Sandbox::new(Options::default()).unwrap();
    // SAFETY: the code is type-safe, and `probe` returns nothing.
    unsafe {
        sandbox.define(main.finish().unwrap()).unwrap();
        sandbox.bind("Main.probe", move |sandbox, arguments| {
            probe(sandbox, arguments[0].reference());
            Ok(Slot::ZERO)
        });
    }
    sandbox.call("Main", "f", &[]).unwrap();
    assert_eq!(get_thread(&sandbox).locks(), []);
}

#[test]
fn an_object_is_locked_from_its_first_entry_to_its_last_exit() {
    // Deeper than the lock stack is at first.
    let names = ["a", "a", "b", "a", "c", "c", "b", "d", "e", "e", "f"];
    for has_waiter in [false, true] {
        let seen = Rc::new(RefCell::new(Vec::new()));
        let log = seen.clone();
        run(&names, move |sandbox, object| {
            let (holds, bits) = (get_thread(sandbox).holds(object), lock_bits(sandbox, object));
            assert_eq!(if holds { bits & LOCKED } else { bits }, if holds { LOCKED } else { 0 });
            if holds && has_waiter {
                flags(sandbox, object).fetch_or(CONTENDED, Ordering::Relaxed);
            }
            log.borrow_mut().push(holds);
            sandbox.collect();
        });
        let after_exits = (0..names.len()).rev().map(|depth| names[..depth].contains(&names[depth]));
        assert_eq!(*seen.borrow(), names.iter().map(|_| true).chain(after_exits).collect::<Vec<_>>());
    }
}

#[test]
fn a_wait_frees_a_nested_lock_and_takes_it_back() {
    run(&["a", "b", "b"], |sandbox, object| {
        let (thread, before) = (get_thread(sandbox), lock_bits(sandbox, object));
        let during = thread.unlocked_during(object, || lock_bits(sandbox, object));
        assert_eq!((during, lock_bits(sandbox, object)), ((before == LOCKED).then_some(0), before));

        // SAFETY: nothing has moved the object.
        unsafe { thread.lock(object) };
        assert_eq!(lock_bits(sandbox, object), LOCKED);
        thread.unlock(object).unwrap();
        assert_eq!(lock_bits(sandbox, object), before);
    });
}
