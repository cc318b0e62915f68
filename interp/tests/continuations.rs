//! Suspending and resuming calls.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use classfile::{ClassBuilder, Instruction, Kind, MethodFlags, Version};
use cortado_interp::sandbox::{Options, Sandbox};
use cortado_interp::testing::interruptions;
use cortado_interp::{Arrays, Slot};
use heap::Owner;
use proptest::prelude::*;

#[test]
fn suspending_changes_no_result() {
    let config =
        ProptestConfig { cases: 30, rng_seed: prop::test_runner::RngSeed::Fixed(6), ..ProptestConfig::default() };
    proptest!(config, |(call in interruptions())| call.check(&*Sandbox::new(Options::default())?)?);
}

#[test]
fn a_call_back_from_the_host_pins() {
    let mut main = ClassBuilder::new("Main", Version::java(5));
    main.declare_method(MethodFlags::STATIC | MethodFlags::NATIVE, "pause", "()V");
    main.method(MethodFlags::STATIC, "twice", "()V", |c| {
        c.invokestatic("Main", "pause", "()V").invokestatic("Main", "pause", "()V").return_kind(Kind::Void);
    });
    let (sandbox, captured) = (Sandbox::new(Options::default()).unwrap(), Rc::new(RefCell::new(Vec::new())));
    // SAFETY: the thread is only read.
    let (base, seen) = (unsafe { sandbox.thread() }.next_base(), captured.clone());
    let pause = move |sandbox: &Sandbox, _: &[Slot]| {
        // SAFETY: this is a native method of the call at `base`.
        seen.borrow_mut().push(unsafe { sandbox.thread().capture(base) }?.is_some());
        if seen.borrow().len() == 1 {
            sandbox.call("Main", "twice", &[]).unwrap();
        }
        Ok(Slot::ZERO)
    };
    // SAFETY: the code is type-safe, and the native method returns nothing.
    unsafe {
        sandbox.define(main.finish().unwrap()).unwrap();
        sandbox.bind("Main.pause", pause);
    }
    sandbox.call("Main", "twice", &[]).unwrap();
    assert_eq!(*captured.borrow(), [true, false, false, true]);
}

#[test]
fn a_call_that_is_suspended_at_every_depth_still_overflows() {
    const STACK: usize = 16 << 10;
    let mut main = ClassBuilder::new("Main", Version::java(5));
    main.declare_method(MethodFlags::STATIC | MethodFlags::NATIVE, "pause", "()V");
    main.method(MethodFlags::STATIC, "down", "()V", |c| {
        c.invokestatic("Main", "pause", "()V").invokestatic("Main", "down", "()V").return_kind(Kind::Void);
    });
    main.method(MethodFlags::STATIC, "words", "()[J", |c| {
        _ = c.iconst(STACK as i32).op(Instruction::NewArray(Kind::Long)).areturn()
    });
    main.method(MethodFlags::STATIC, "references", "()[LMain;", |c| _ = c.iconst(1).anewarray("Main").areturn());
    // SAFETY: the code is type-safe, the arrays have room for twice the limit, and `pause` is a method of the call.
    unsafe {
        let options = Options { stack_size: STACK, ..Options::default() };
        let sandbox = Sandbox::with_classes(options, [main.finish().unwrap()]).unwrap();
        let (thread, is_resuming) = (sandbox.thread(), Rc::new(Cell::new(false)));
        let made = |name| sandbox.call("Main", name, &[]).unwrap().slot().reference();
        let roots = ["words", "references"].map(|name| thread.mutator().heap().new_root(Owner::IMMORTAL, made(name)));
        let arrays = move || Arrays { words: roots[0].get(), references: roots[1].get() };
        let (base, resumed) = (thread.next_base(), is_resuming.clone());
        sandbox.bind("Main.pause", move |sandbox, _| match resumed.take() {
            true => Ok(Slot::ZERO),
            false => Err(sandbox.thread().suspend(&sandbox.thread().capture(base)?.unwrap(), arrays())),
        });
        sandbox.call("Main", "down", &[]).unwrap_err();
        let is_suspended = |_: &usize| {
            thread.resume(arrays(), || is_resuming.set(true)).is_err() && thread.exception().get().is_null()
        };
        let depth = (0..STACK).take_while(is_suspended).count();
        assert!((STACK / 64..STACK).contains(&depth), "it got to a depth of {depth}");
        assert_eq!(thread.frames().count(), 0);
    }
}
