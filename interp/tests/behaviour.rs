//! What generated programs do not reach: linking, limits, faults, hooks and shortcuts.

use std::cell::RefCell;
use std::rc::Rc;

use classfile::Instruction::*;
use classfile::{Assembler, BinaryOp, ClassBuilder, FieldFlags, Kind, MethodFlags, Version};
use cortado_interp::sandbox::{Error, Options, Sandbox};
use cortado_interp::{Intrinsic, Shortcut, Slot, Thread, Value};
use heap::{Owner, Strength};
use proptest::prelude::*;

const STATIC: MethodFlags = MethodFlags::STATIC;
const NATIVE: MethodFlags = MethodFlags::STATIC.union(MethodFlags::NATIVE);

fn get_thread(sandbox: &Sandbox) -> &Thread {
    // SAFETY: the tests set no exception, and collect only in native methods.
    unsafe { sandbox.thread() }
}

fn class(name: &str) -> ClassBuilder<'static> {
    ClassBuilder::new(name, Version::java(5))
}

fn define(sandbox: &Sandbox, class: &ClassBuilder<'_>) {
    // SAFETY: the tests' code is type-safe, or else fails translation.
    unsafe { sandbox.define(class.finish().unwrap()) }.unwrap();
}

fn sandbox(options: Options, classes: &[&ClassBuilder<'_>]) -> Rc<Sandbox> {
    let sandbox = Sandbox::new(options).unwrap();
    classes.iter().for_each(|class| define(&sandbox, class));
    sandbox
}

/// The result, or the simple name of what was thrown.
fn outcome(result: Result<Value, Error>) -> String {
    result.map_or_else(|error| error.to_string().replace("uncaught java/lang/", ""), |value| format!("{value:?}"))
}

#[test]
fn wrong_arguments_are_told_from_a_missing_method() {
    let mut main = class("Main");
    main.method(STATIC, "same", "(I)I", |code| _ = code.iload(0).ireturn());
    let sandbox = sandbox(Options::default(), &[&main]);
    assert_eq!(outcome(sandbox.call("Main", "other", &[])), "Main.other is not defined");
    let wrong = outcome(sandbox.call("Main", "same", &[Value::Long(1)]));
    assert!(wrong.starts_with("Main.same cannot be called with [Long(1)]"), "{wrong}");
}

/// Runs `body` as a method that returns an `int`, beside some other classes.
fn eval(others: &[&ClassBuilder<'_>], body: impl FnOnce(&mut Assembler<'_, '_>)) -> String {
    let sandbox = sandbox(Options::default(), others);
    define(
        &sandbox,
        class("Main").method(STATIC, "f", "()I", |c| {
            body(c);
            c.ireturn();
        }),
    );
    let first = outcome(sandbox.call("Main", "f", &[]));
    assert_eq!(outcome(sandbox.call("Main", "f", &[])), first, "once linked");
    first
}

#[test]
fn faults_have_their_exceptions() {
    assert_eq!(eval(&[], |c| _ = c.iconst(-1).newarray(Kind::Int).op(ArrayLength)), "NegativeArraySizeException");
    assert_eq!(eval(&[], |c| _ = c.iconst(1 << 30).newarray(Kind::Long).op(ArrayLength)), "OutOfMemoryError");
    assert_eq!(
        eval(&[], |c| _ = c.iconst(0).iconst(-1).multianewarray("[[I", 2).op(ArrayLength)),
        "NegativeArraySizeException"
    );
    assert_eq!(eval(&[], |c| _ = c.op(AconstNull).op(Athrow).iconst(0)), "NullPointerException");
    assert_eq!(eval(&[], |c| _ = c.ldc("s").op(MonitorExit).iconst(0)), "IllegalMonitorStateException");
    assert_eq!(eval(&[class("I").interface()], |c| _ = c.new_object("I").instanceof("I")), "InstantiationError");
    let store = |c: &mut Assembler<'_, '_>| {
        c.iconst(1).anewarray("java/lang/Error").iconst(0).ldc("s").op(ArrayStore(Kind::Reference)).iconst(0);
    };
    assert_eq!(eval(&[], store), "ArrayStoreException");
}

#[test]
fn a_method_cannot_keep_a_lock() {
    for flags in [STATIC, STATIC | MethodFlags::SYNCHRONIZED] {
        let mut main = class("Main");
        main.method(flags, "returns", "()V", |c| _ = c.ldc("s").op(MonitorEnter).return_kind(Kind::Void));
        main.method(flags, "throws", "()V", |c| _ = c.ldc("s").op(MonitorEnter).op(AconstNull).op(Athrow));
        let sandbox = sandbox(Options::default(), &[&main]);
        for name in ["returns", "throws"] {
            assert_eq!(outcome(sandbox.call("Main", name, &[])), "IllegalMonitorStateException");
            assert_eq!(get_thread(&sandbox).locks(), []);
        }
    }
}

#[test]
fn a_null_is_cast_without_resolving_the_class() {
    assert_eq!(eval(&[], |c| _ = c.op(AconstNull).checkcast("Missing").instanceof("Missing")), "Int(0)");
    assert_eq!(eval(&[], |c| _ = c.ldc("s").instanceof("Missing")), "NoClassDefFoundError");
}

#[test]
fn nested_arrays_are_filled_while_the_heap_moves() {
    let mut main = class("Main");
    main.method(STATIC, "f", "()I", |c| {
        c.iconst(3).iconst(4).iconst(5).multianewarray("[[[[J", 3);
        c.iconst(2).op(ArrayLoad(Kind::Reference)).iconst(3).op(ArrayLoad(Kind::Reference)).op(ArrayLength).ireturn();
    });
    let heap = heap::Config { stress_interval: 1, ..heap::Config::with_max_size(4 << 20) };
    assert_eq!(outcome(sandbox(Options { heap, ..Options::default() }, &[&main]).call("Main", "f", &[])), "Int(5)");
}

#[test]
fn subtyping_covers_deep_classes_interfaces_and_arrays() {
    let mut classes = vec![class("I"), class("J")];
    classes[0].interface();
    classes[1].interface().implements("I");
    for depth in 0..12 {
        let mut next = class(&format!("C{depth}"));
        if depth > 0 {
            next.extends(format!("C{}", depth - 1));
        }
        if depth == 9 {
            next.implements("J");
        }
        classes.push(next);
    }
    let classes: Vec<_> = classes.iter().collect();
    for (depth, of, expected) in [(11, "C2", 1), (11, "C9", 1), (9, "C10", 0), (1, "C3", 0), (10, "I", 1), (8, "J", 0)]
    {
        let (name, expected) = (format!("C{depth}"), format!("Int({expected})"));
        assert_eq!(eval(&classes, |c| _ = c.new_object(&name).instanceof(of)), expected);
        assert_eq!(eval(&classes, |c| _ = c.iconst(0).anewarray(&name).instanceof(format!("[L{of};"))), expected);
    }
    assert_eq!(eval(&[], |c| _ = c.iconst(0).anewarray("[I").instanceof("[Ljava/lang/Object;")), "Int(1)");
    assert_eq!(eval(&[], |c| _ = c.iconst(0).newarray(Kind::Int).instanceof("[Ljava/lang/Object;")), "Int(0)");
}

#[test]
fn an_interface_call_checks_the_interface_that_it_names() {
    let (mut base, mut sub, mut only_base) = (class("Base"), class("Sub"), class("A"));
    base.interface().declare_method(MethodFlags::ABSTRACT, "m", "()I");
    sub.interface().implements("Base");
    only_base.implements("Base").method(MethodFlags::PUBLIC, "m", "()I", |c| _ = c.iconst(4).ireturn());
    let classes = [&base, &sub, &only_base];
    assert_eq!(eval(&classes, |c| _ = c.new_object("A").invokeinterface("Base", "m", "()I")), "Int(4)");
    let both = |c: &mut Assembler<'_, '_>| {
        c.new_object("A").op(Dup).invokeinterface("Base", "m", "()I").op(Pop).invokeinterface("Sub", "m", "()I");
    };
    assert_eq!(eval(&classes, both), "IncompatibleClassChangeError");
}

#[test]
fn nothing_is_linked_past_an_unfinished_initialiser() {
    let (mut a, mut b) = (class("A"), class("B"));
    a.field(FieldFlags::STATIC, "x", "I").method(STATIC, "<clinit>", "()V", |c| {
        c.invokestatic("B", "bump", "()I").op(Pop).op(AconstNull).op(Athrow);
    });
    b.method(STATIC, "bump", "()I", |c| {
        c.getstatic("A", "x", "I").iconst(1).iadd().op(Dup).putstatic("A", "x", "I").ireturn();
    });
    a.method(STATIC, "touch", "()V", |c| _ = c.return_kind(Kind::Void));
    let sandbox = sandbox(Options::default(), &[&a, &b]);
    assert_eq!(outcome(sandbox.call("A", "touch", &[])), "NullPointerException");
    assert_eq!(outcome(sandbox.call("B", "bump", &[])), "NoClassDefFoundError");
}

#[test]
fn stack_overflow_is_catchable_and_releases_locks() {
    let mut main = class("Main");
    main.declare_method(NATIVE, "reenter", "()V");
    main.method(STATIC | MethodFlags::SYNCHRONIZED, "deep", "()V", |c| {
        _ = c.invokestatic("Main", "deep", "()V").return_kind(Kind::Void)
    });
    main.method(STATIC, "through_rust", "()V", |c| {
        _ = c.invokestatic("Main", "reenter", "()V").return_kind(Kind::Void)
    });
    main.method(STATIC, "catches", "()I", |c| {
        let (start, end) = (c.here(), c.label());
        c.invokestatic("Main", "deep", "()V")
            .iconst(-1)
            .ireturn()
            .bind(end)
            .instanceof("java/lang/StackOverflowError")
            .ireturn();
        c.catch_all(start, end, end);
    });
    let sandbox = sandbox(Options::default(), &[&main]);
    let reenter = |sandbox: &Sandbox, _: &[Slot]| {
        assert_eq!(outcome(sandbox.call("Main", "through_rust", &[])), "StackOverflowError");
        Err(sandbox.throw("java/lang/StackOverflowError"))
    };
    // SAFETY: it returns nothing.
    unsafe { sandbox.bind("Main.reenter", reenter) };
    assert_eq!(outcome(sandbox.call("Main", "catches", &[])), "Int(1)");
    assert_eq!(get_thread(&sandbox).locks(), []);
    assert_eq!(outcome(sandbox.call("Main", "through_rust", &[])), "StackOverflowError");
    assert_eq!(get_thread(&sandbox).stack_used(), 0);
}

#[test]
fn frames_are_listed_across_calls_from_rust() {
    let mut main = class("Main");
    main.declare_method(NATIVE, "up", "()V").declare_method(NATIVE, "look", "()V");
    main.method(STATIC, "outer", "()V", |c| _ = c.op(Nop).invokestatic("Main", "up", "()V").return_kind(Kind::Void));
    main.method(STATIC, "inner", "()V", |c| _ = c.invokestatic("Main", "look", "()V").return_kind(Kind::Void));
    let (sandbox, seen) = (sandbox(Options::default(), &[&main]), Rc::new(RefCell::new(Vec::new())));
    let record = seen.clone();
    // SAFETY: both return nothing.
    unsafe {
        sandbox.bind("Main.up", |sandbox, _| Ok(sandbox.call("Main", "inner", &[]).unwrap().slot()));
        sandbox.bind("Main.look", move |sandbox, _| {
            let frames = sandbox.capture_stack_trace().into_iter();
            record.replace(frames.map(|(method, bci)| format!("{} {bci:?}", sandbox.name_of(method))).collect());
            Ok(Slot::ZERO)
        });
    }
    sandbox.call("Main", "outer", &[]).unwrap();
    assert_eq!(*seen.borrow(), ["Main.look None", "Main.inner Some(0)", "Main.up None", "Main.outer Some(1)"]);
}

#[test]
fn a_local_is_a_root_until_it_is_overwritten() {
    for (used_later, is_overwritten, survives) in
        [(true, false, "Int(1)"), (false, false, "Int(1)"), (false, true, "Int(0)")]
    {
        let mut main = class("Main");
        main.declare_method(NATIVE, "watch", "(Ljava/lang/Object;)V").declare_method(NATIVE, "survives", "()Z");
        main.declare_method(NATIVE, "fence", "(Ljava/lang/Object;)V").method(STATIC, "f", "()I", |c| {
            c.construct("java/lang/Object").astore(0).aload(0).invokestatic("Main", "watch", "(Ljava/lang/Object;)V");
            if is_overwritten {
                c.iconst(0).istore(0);
            }
            c.invokestatic("Main", "survives", "()Z");
            if used_later {
                c.aload(0).invokestatic("Main", "fence", "(Ljava/lang/Object;)V");
            }
            c.ireturn();
        });
        let sandbox = Sandbox::new(Options::default()).unwrap();
        let heap = get_thread(&sandbox).mutator().heap().clone();
        // SAFETY: the references are current, and the functions return none.
        unsafe {
            let weak = Rc::new(std::cell::Cell::new(heap.new_root(Owner::IMMORTAL, heap::Ref::NULL)));
            let watched = weak.clone();
            sandbox.shortcut("Main.fence", Shortcut::Intrinsic(Intrinsic::Nothing));
            sandbox.bind("Main.watch", move |_, arguments| {
                watched.set(heap.new_weak(arguments[0].reference(), Strength::Weak));
                Ok(Slot::ZERO)
            });
            sandbox.bind("Main.survives", move |sandbox, _| {
                sandbox.collect();
                Ok(Slot::from_bool(!weak.get().get().is_null()))
            });
        }
        define(&sandbox, &main);
        assert_eq!(outcome(sandbox.call("Main", "f", &[])), survives);
    }
}

#[test]
fn steps_show_the_machine_of_the_specification() {
    let mut main = class("Main");
    main.method(STATIC, "f", "(I)J", |c| {
        _ = c.iload(0).op(Convert(Kind::Int, Kind::Long)).op(Dup2).lstore(0).lreturn()
    });
    let (sandbox, seen) =
        (sandbox(Options { stepped: true, ..Options::default() }, &[&main]), Rc::new(RefCell::new(Vec::new())));
    let record = seen.clone();
    sandbox.on_step(move |step| record.borrow_mut().push(format!("{} {:?} {:?}", step.bci, step.locals, step.stack)));
    assert_eq!(outcome(sandbox.call("Main", "f", &[Value::Int(3)])), "Long(3)");
    let expected = [
        "0 [Int(3), Unset] []",
        "1 [Int(3), Unset] [Int(3)]",
        "2 [Int(3), Unset] [Long(3), Unset]",
        "3 [Int(3), Unset] [Long(3), Unset, Long(3), Unset]",
        "4 [Long(3), Unset] [Long(3), Unset]",
    ];
    assert_eq!(*seen.borrow(), expected);
}

#[test]
fn no_handler_catches_the_end_of_fuel() {
    let mut main = class("Main");
    main.method(STATIC | MethodFlags::SYNCHRONIZED, "spin", "()V", |c| {
        let (start, handler) = (c.here(), c.label());
        c.goto(start).bind(handler).op(Pop).goto(start).catch_all(start, handler, handler);
    });
    let sandbox = sandbox(Options { stepped: true, ..Options::default() }, &[&main]);
    sandbox.set_fuel(Some(1000));
    assert_eq!(outcome(sandbox.call("Main", "spin", &[])), "out of fuel");
    assert_eq!((sandbox.set_fuel(None), get_thread(&sandbox).locks()), (Some(0), vec![]));
}

#[test]
fn a_fuel_limit_that_would_be_ignored_is_refused() {
    let mut main = class("Main");
    main.method(STATIC, "f", "()V", |c| _ = c.return_());
    let sandbox = sandbox(Options::default(), &[&main]);
    sandbox.set_fuel(Some(1000));
    assert!(matches!(sandbox.call("Main", "f", &[]), Err(cortado_interp::sandbox::Error::NotStepped)));
}

#[test]
fn the_largest_frames_work() {
    let far = |c: &mut Assembler<'_, '_>| {
        c.max_stack(u16::MAX).lconst(5).lstore(65_533).iconst(2).istore(300);
        c.lload(65_533).op(Convert(Kind::Long, Kind::Int)).iload(300).op(Binary(BinaryOp::Mul, Kind::Int));
    };
    assert_eq!(eval(&[], far), "Int(10)");
    let deep = |c: &mut Assembler<'_, '_>| {
        c.iconst(1).istore(0);
        (0..20_000).for_each(|_| _ = c.iload(0));
        c.iinc(0, 5);
        (1..20_000).for_each(|_| _ = c.iadd());
    };
    assert_eq!(eval(&[], deep), "Int(20000)");
}

#[test]
fn shortcuts_stand_in_until_they_decline() {
    let mut main = class("Main");
    main.method(STATIC, "half", "(I)I", |c| _ = c.iconst(-1).ireturn());
    main.declare_method(NATIVE, "min", "(DD)D").declare_method(
        NATIVE,
        "copy",
        "(Ljava/lang/Object;ILjava/lang/Object;II)V",
    );
    main.method(STATIC, "shift", "(I)I", |c| {
        c.iconst(4).newarray(Kind::Short).astore(1).aload(1).iconst(1).iconst(9).op(ArrayStore(Kind::Short));
        c.aload(1).iconst(0).aload(1).iconst(2).iload(0).invokestatic(
            "Main",
            "copy",
            "(Ljava/lang/Object;ILjava/lang/Object;II)V",
        );
        c.aload(1).iconst(3).op(ArrayLoad(Kind::Short)).ireturn();
    });
    let sandbox = Sandbox::new(Options::default()).unwrap();
    // SAFETY: each suits its descriptor.
    unsafe {
        sandbox.shortcut(
            "Main.half",
            Shortcut::Leaf(|_, arguments| {
                ((*arguments).int() % 2 == 0).then(|| Slot::from_int((*arguments).int() / 2))
            }),
        );
        sandbox.shortcut("Main.min", Shortcut::Intrinsic(Intrinsic::Min(Kind::Double)));
        sandbox.shortcut("Main.copy", Shortcut::Intrinsic(Intrinsic::ArrayCopy));
    }
    define(&sandbox, &main);
    let call = |name, arguments: &[Value]| outcome(sandbox.call("Main", name, arguments));
    assert_eq!([7, 8, 9].map(|n| call("half", &[Value::Int(n)])), ["Int(-1)", "Int(4)", "Int(-1)"]);
    assert_eq!(call("min", &[Value::Double(0.0), Value::Double(-0.0)]), "Double(-0.0)");
    assert_eq!(call("min", &[Value::Double(1.0), Value::Double(f64::NAN)]), "Double(NaN)");
    assert_eq!(
        [2, 1, 3, -1].map(|n| call("shift", &[Value::Int(n)])),
        ["Int(9)", "Int(0)", "UnsatisfiedLinkError", "UnsatisfiedLinkError"]
    );
}

#[test]
fn malformed_code_is_refused() {
    // An underflow, a jump out of the code, a local out of range, an unknown opcode, and a `ret` with no `jsr`.
    for bytes in [&[0x57][..], &[0xa7, 0x7f, 0xff], &[0x15, 9], &[0xff], &[0xa9, 0]] {
        assert_eq!(eval(&[], |c| _ = c.max_stack(2).max_locals(1).raw(bytes).iconst(0)), "VerifyError", "{bytes:x?}");
    }
}

#[test]
fn any_bytes_translate_or_are_refused() {
    let byte = prop_oneof![0..4u8, 0..=0xc9u8, Just(0xa8), Just(0xa9), 0x57..=0x5fu8];
    let config =
        ProptestConfig { cases: 400, rng_seed: proptest::test_runner::RngSeed::Fixed(5), ..ProptestConfig::default() };
    proptest!(config, |(bytes in prop::collection::vec(byte, 0..12))| {
        // The bytes are translated, being reachable, but never run.
        let result = eval(&[], |c| {
            let end = c.label();
            c.max_stack(9).max_locals(4).iconst(1).iconst(2).iconst(3).iconst(4).iconst(1).ifne(end).raw(&bytes);
            c.op(AconstNull).op(Athrow).bind(end);
        });
        prop_assert!(result == "Int(4)" || result == "VerifyError", "{result}");
    });
}

/// `Main.divide(int)` returns `1 / argument`, or -1 after any exception.
fn build_catching_class() -> ClassBuilder<'static> {
    let mut main = class("Main");
    main.method(STATIC, "divide", "(I)I", |code| {
        let start = code.here();
        let end = code.iconst(1).iload(0).idiv().ireturn().here();
        code.pop().iconst(-1).ireturn().catch(start, end, end, "java/lang/Throwable");
    });
    main
}

#[test]
fn a_sandbox_still_runs_after_it_is_moved_out_of_its_rc() {
    let original = sandbox(Options::default(), &[&build_catching_class()]);
    let old_address = Rc::as_ptr(&original);
    let weak = Rc::downgrade(&original);
    let moved = Box::new(Rc::into_inner(original).unwrap());
    // SAFETY: `weak` keeps the allocation, whose value has been moved out.
    unsafe { old_address.cast_mut().write_bytes(0xeb, 1) };
    moved.collect();
    assert_eq!(moved.call("Main", "divide", &[Value::Int(0)]).unwrap(), Value::Int(-1));
    drop(weak);
}

#[test]
fn a_panic_in_the_step_observer_leaves_no_frames() {
    let sandbox = sandbox(Options { stepped: true, ..Options::default() }, &[&build_catching_class()]);
    let divide = || sandbox.call("Main", "divide", &[Value::Int(1)]).unwrap();
    sandbox.on_step(|step| assert!(step.bci < 2, "observer failed"));
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(divide)).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"observer failed"));
    assert_eq!(sandbox.capture_stack_trace(), []);
    sandbox.on_step(|_| {});
    assert_eq!(divide(), Value::Int(1));
}

#[test]
fn only_a_throwable_becomes_the_pending_exception() {
    let sandbox = sandbox(Options::default(), &[&build_catching_class()]);
    for (name, expected) in [("java/lang/Error", true), ("java/lang/String", false), ("[I", false)] {
        sandbox.throw(name);
        assert_eq!(!get_thread(&sandbox).exception().get().is_null(), expected, "{name}");
    }
}
