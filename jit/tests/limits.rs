//! What happens to a method that cannot be compiled, and to one whose guesses keep failing.

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use classfile::{Assembler, ClassBuilder, FieldFlags, MethodFlags, Version};
use cortado_jit::{Attached, Event, Happening, Host, Jit, MAX_BYTECODES, Options};
use interp::Value;
use interp::sandbox::{self, Sandbox};

#[derive(Clone, Default)]
struct Refusals(Arc<Mutex<Vec<String>>>);

// SAFETY: it gives no answers.
unsafe impl Host for Refusals {
    fn report(&self, event: Event<'_>) {
        if let Happening::Skipped(error) = event.what {
            self.0.lock().unwrap().push(error.to_string());
        }
    }
}

/// A sandbox whose `T.run(int)` has this body.
fn start(options: Options, body: impl FnOnce(&mut Assembler<'_, '_>)) -> (Rc<Sandbox>, Attached, Refusals) {
    let mut class = ClassBuilder::new("T", Version::java(5));
    class.field(FieldFlags::STATIC, "x", "I").method(MethodFlags::STATIC, "run", "(I)I", body);
    let (sandbox, refusals) = (Sandbox::new(sandbox::Options::default()).unwrap(), Refusals::default());
    let jit = Jit::attach(&sandbox, options, Box::new(refusals.clone()));
    // SAFETY: the code in this file is type-safe.
    unsafe { sandbox.define(class.finish().unwrap()) }.unwrap();
    (sandbox, jit, refusals)
}

fn run(sandbox: &Sandbox, argument: i32) -> Value {
    sandbox.call("T", "run", &[Value::Int(argument)]).unwrap()
}

/// Doubles its argument so many times, in four bytes each.
fn doubling(times: usize) -> impl FnOnce(&mut Assembler<'_, '_>) {
    move |c| {
        (0..times).for_each(|_| _ = c.iload(0).iload(0).iadd().istore(0));
        c.iload(0).ireturn();
    }
}

#[test]
fn a_method_past_the_size_limit_is_named_once_and_interpreted() {
    let (sandbox, jit, refusals) = start(Options::default().eager(), doubling(MAX_BYTECODES / 4));
    (0..50).for_each(|_| assert_eq!(run(&sandbox, 1), Value::Int(0)));
    let refusals = refusals.0.lock().unwrap();
    assert!(refusals.len() == 1 && refusals[0].contains("16000 bytes"), "{refusals:?}");
    assert_eq!(jit.usage().used, 0);
}

#[test]
fn a_method_at_the_size_limit_is_compiled() {
    let (sandbox, jit, refusals) = start(Options::default().eager(), doubling(MAX_BYTECODES / 4 - 1));
    assert_eq!(run(&sandbox, 1), Value::Int(0));
    assert!(jit.usage().used > 0 && refusals.0.lock().unwrap().is_empty());
}

#[test]
fn a_full_cache_leaves_the_method_in_the_interpreter() {
    let (sandbox, jit, refusals) =
        start(Options { code_cache_size: 1024, ..Options::default().eager() }, doubling(1000));
    (0..50).for_each(|_| assert_eq!(run(&sandbox, 1), Value::Int(0)));
    assert_eq!(*refusals.0.lock().unwrap(), ["the code cache is full"]);
    assert_eq!(jit.usage().used, 0);
}

#[test]
fn wrong_guesses_cause_ever_fewer_compilations() {
    const CASES: i32 = 300;
    // Each argument reaches an instruction that has never run.
    let (sandbox, jit, _) = start(Options::default().eager(), |c| {
        for case in 0..CASES {
            let next = c.label();
            c.iload(0).iconst(case).if_icmpne(next).getstatic("T", "x", "I").iconst(case).iadd().ireturn().bind(next);
        }
        c.iconst(-1).ireturn();
    });
    (0..CASES).for_each(|case| assert_eq!(run(&sandbox, case), Value::Int(case)));
    assert!((2..=CASES.ilog2() + 2).contains(&jit.usage().compilations), "{:?}", jit.usage());
}

#[test]
fn replaced_code_is_freed_by_a_collection() {
    let (sandbox, jit, _) = start(Options::default().eager(), |c| _ = c.getstatic("T", "x", "I").ireturn());
    (0..3).for_each(|_| assert_eq!(run(&sandbox, 0), Value::Int(0)));
    let both = jit.usage();
    sandbox.collect();
    assert_eq!((both.compilations, 2 * jit.usage().used), (2, both.used));
}
