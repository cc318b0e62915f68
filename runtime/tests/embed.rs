//! The embedding API, on a bare VM that collects at every allocation.

use std::sync::{Arc, Barrier};
use std::thread;

use cortado_runtime::classfile::{ClassBuilder, FieldFlags, MethodFlags, Version};
use cortado_runtime::embed::{Class, Error, Java, NULL, Object, Result};
use cortado_runtime::loader::source::Memory;
use cortado_runtime::{Config, Kind, Status, Verify, bare, heap};

const STRING: &str = "Ljava/lang/String;";
const PUBLIC: MethodFlags = MethodFlags::PUBLIC;
const STATIC: MethodFlags = PUBLIC.union(MethodFlags::STATIC);

fn classes() -> Memory {
    let mut classes = Memory::new();
    let mut add = |name: &str, fill: &dyn Fn(&mut ClassBuilder<'_>)| {
        let mut class = ClassBuilder::new(name, Version::java(5));
        fill(&mut class);
        classes.insert(name, class.finish().unwrap());
    };
    let says = |class: &mut ClassBuilder<'_>, flags, name: &str, parameters: &str, text: &str| {
        class.method(flags, name, format!("({parameters}){STRING}"), |code| {
            _ = code.ldc(text).return_kind(Kind::Reference)
        });
    };
    add("Op", &|class| _ = class.interface().declare_method(PUBLIC | MethodFlags::ABSTRACT, "apply", "(JI)J"));
    add("Base", &|class| {
        class.default_constructor().field(FieldFlags::PUBLIC, "label", STRING);
        class.field(FieldFlags::PUBLIC | FieldFlags::FINAL, "fixed", "I").field(FieldFlags::PRIVATE, "secret", "I");
        says(class, PUBLIC, "who", "", "base");
        says(class, MethodFlags::PRIVATE, "hidden", "", "hidden");
        for parameters in ["LBase;", "LSub;", "Ljava/lang/Object;", "J", "LBase;LSub;", "LSub;LBase;", "LAbsent;"] {
            says(class, STATIC, "pick", parameters, parameters);
        }
        class.method(STATIC | MethodFlags::VARARGS, "rest", "(I[J)[J", |code| {
            _ = code.aload(1).return_kind(Kind::Reference)
        });
        class.declare_method(MethodFlags::NATIVE | PUBLIC, "greet", format!("({STRING}D){STRING}"));
        class.declare_method(MethodFlags::NATIVE | STATIC, "hook", "(I)I");
        class.method(PUBLIC | MethodFlags::SYNCHRONIZED, "block", "()V", |code| {
            code.aload(0).invokevirtual("java/lang/Object", "wait", "()V").return_kind(Kind::Void);
        });
    });
    add("Sub", &|class| says(class.extends("Base").default_constructor(), PUBLIC, "who", "", "sub"));
    classes
}

fn start() -> (Java, Class) {
    let mut config = Config { verify: Verify::All, heap: heap::Config::with_max_size(8 << 20), ..Config::default() };
    config.heap.stress_interval = 1;
    // SAFETY: every class is verified.
    let java = unsafe { bare::start(config, classes()) }.unwrap();
    let base = java.class("Base").unwrap();
    (java, base)
}

fn failure<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn overloads_are_chosen_as_a_compiler_would() {
    let (java, class) = start();
    let (base, sub) = (class.construct(()).unwrap(), java.class("Sub").unwrap().construct(()).unwrap());
    let picked = [
        class.call("pick", &sub),
        class.call("pick", &base),
        class.call("pick", 1u8),
        class.call("pick", 1.0),
        class.call("pick", Some(1)),
        class.call("pick", NULL),
        class.call("pick(Base)", &sub),
        class.call("pick(long)", Some(1)),
    ];
    let object = "Ljava/lang/Object;";
    assert_eq!(picked.map(Result::<String>::unwrap), ["LSub;", "LBase;", "J", object, object, "LSub;", "LBase;", "J"]);
    assert!(
        matches!(class.call::<()>("pick", (&sub, &sub)), Err(Error::Ambiguous { candidates, .. }) if candidates.len() == 2)
    );
    assert!(matches!(class.method("pick"), Err(Error::Ambiguous { .. })));
    assert_eq!(class.call::<Vec<i64>>("rest", (0, 1, 2u8, 3i64)).unwrap(), [1, 2, 3]);
    assert_eq!(class.call::<Vec<i64>>("rest", (0, [4i64, 5])).unwrap(), [4, 5]);
    assert_eq!(class.call::<Vec<i64>>("rest", 0).unwrap(), []);
    assert_eq!(class.method("who").unwrap().call::<String>(&sub).unwrap(), "sub");
}

#[test]
fn misuse_is_an_error_that_names_the_cause() {
    let (java, class) = start();
    let (base, who) = (class.construct(()).unwrap(), class.method("who").unwrap());
    base.set("label", "kept").unwrap();
    let failures = [
        (failure(java.class("Absent[]")), "there is no class Absent[]"),
        (
            failure(base.call::<()>("who", 1)),
            "Base has no public method who for (int); it has java.lang.String Base.who()",
        ),
        (failure(base.call::<()>("hidden", ())), "Base has no public method hidden for ()"),
        (failure(base.call::<()>("<init>", ())), "Base has no public method <init> for ()"),
        (failure(base.call::<Vec<String>>("who", ())), "cannot convert java.lang.String to Vec<String>"),
        (failure(who.call::<()>("text")), "cannot convert java.lang.String to Base"),
        (failure(who.call::<()>(NULL)), "java.lang.NullPointerException"),
        (failure(who.call::<()>((&base, 1))), "java.lang.String Base.who() cannot be called with 2 arguments"),
        (failure(base.set("label", [1])), "cannot convert int[] to java.lang.String"),
        (failure(base.set("fixed", 1)), "Base has no writable field fixed; it has final Base.fixed"),
        (failure(base.get::<i32>("secret")), "Base has no public instance field secret"),
        (failure(class.get::<i32>("label")), "Base has no public static field label"),
        (failure(class.array(&["text"])), "cannot convert java.lang.String to Base"),
        (failure(java.object('\u{1f600}')), "cannot convert '\u{1f600}' to char"),
        (failure(class.implement(|| ())), "cannot convert Base to a functional interface"),
        (failure(class.bind("hook", || 1)), "cannot convert a closure of 0 parameters to int Base.hook(int)"),
        (
            failure(java.class("java.lang.String").unwrap().bind("intern", |_: Object| ())),
            "java.lang.String has no bindable native method intern",
        ),
    ];
    failures.into_iter().for_each(|(actual, expected)| assert_eq!(actual, expected));
    assert_eq!(base.get::<String>("label").unwrap(), "kept");
}

#[test]
fn closures_are_native_methods_and_their_failures_are_exceptions() {
    let (java, class) = start();
    let greet = |this: Object, name: String, by: f64| -> Result<_> {
        Ok(format!("{} greets {name} {by}", this.call::<String>("who", ())?))
    };
    class.bind("greet", greet).unwrap();
    let base = class.construct(()).unwrap();
    assert_eq!(base.call::<String>("greet", ("you", 2)).unwrap(), "base greets you 2");
    assert_eq!(
        failure(base.call::<()>("greet", (NULL, 2))),
        "java.lang.NullPointerException: cannot convert null to String"
    );

    let hook = || failure(class.call::<i32>("hook", 7));
    assert_eq!(hook(), "java.lang.UnsatisfiedLinkError: 'int Base.hook(int)'");
    class.bind("hook", |number: i32| -> i32 { panic!("at {number}") }).unwrap();
    assert_eq!(hook(), "java.lang.RuntimeException: Rust code panicked: at 7");
    class.bind("hook", |_: i32| "x".parse::<i32>()).unwrap();
    assert_eq!(hook(), "java.lang.RuntimeException: invalid digit found in string");
    class.bind("hook", |_: i32| "text").unwrap();
    assert_eq!(hook(), "java.lang.ClassCastException: cannot convert java.lang.String to int");
    class.bind("hook", move |_: i32| Err::<i32, _>(java.exception("java.lang.ArithmeticException", "mine"))).unwrap();
    assert_eq!(hook(), "java.lang.ArithmeticException: mine");
    let again = class.method("hook").unwrap();
    class.bind("hook", move |number: i32| again.call::<i32>(number)).unwrap();
    assert_eq!(hook(), "java.lang.StackOverflowError");
}

#[test]
fn a_closure_lives_as_long_as_its_instance() {
    let (java, _) = start();
    let (op, witness) = (java.class("Op").unwrap(), Arc::new(()));
    let scaler = |by: i64| {
        let witness = witness.clone();
        op.implement(move |a: i64, b: i64| Some(&witness).map_or(0, |_| a * by + b)).unwrap()
    };
    let kept = scaler(3);
    for by in 0..100 {
        assert_eq!(scaler(by).call::<i64>("apply", (2, 1)).unwrap(), 2 * by + 1);
    }
    assert!(Arc::strong_count(&witness) < 20);
    assert!(kept.is_instance(&op));
    assert_eq!(kept.call::<i64>("apply", (2, 1)).unwrap(), 7);
}

#[test]
fn idle_threads_and_blocked_closures_hold_up_no_collection() {
    let (java, class) = start();
    let barrier = Arc::new(Barrier::new(3));
    let pause = {
        let barrier = barrier.clone();
        move |number: i32| [barrier.wait(), barrier.wait()].len() as i32 + number
    };
    class.bind("hook", pause.clone()).unwrap();
    let [idle, blocked] = [class.clone(), class];
    let idle = thread::spawn(move || idle.construct(()).map(|_| pause(0)));
    let blocked = thread::spawn(move || blocked.call("hook", 1));
    barrier.wait();
    assert_eq!(java.thread_counts().live, 3);
    java.collect().unwrap();
    barrier.wait();
    assert_eq!([idle, blocked].map(|thread| thread.join().unwrap().unwrap()), [2, 3]);
    assert_eq!(java.thread_counts().live, 1);
}

#[test]
fn halting_stops_every_call_and_spares_the_process() {
    let (java, class) = start();
    let base = class.construct(()).unwrap();
    let waiter = thread::spawn(move || base.call::<()>("block", ()));
    let is_waiting = |env: &&cortado_runtime::Env| matches!(env.handle().status(), Status::Waiting { .. });
    // SAFETY: the watcher passes and stores no object.
    let watcher = unsafe { java.vm() }.attach(true).unwrap();
    // SAFETY: it reads only the others' handles.
    while !unsafe { watcher.with_all_threads(|all| all.iter().any(is_waiting)) } {
        watcher.outside(thread::yield_now);
    }
    drop(watcher);
    let halt = java.class("java.lang.Runtime").unwrap().method("halt").unwrap();
    class.bind("hook", move |status: i32| halt.call::<i32>(status)).unwrap();
    let results = [class.call("hook", 9), waiter.join().unwrap(), java.collect()];
    assert!(results.iter().all(|result| matches!(result, Err(Error::Exited(9)))), "{results:?}");
}
