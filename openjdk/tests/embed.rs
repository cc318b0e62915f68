//! A JDK inside this process, which all the tests share.

mod support;

use std::sync::LazyLock;
use std::thread;

use cortado_openjdk::runtime::testing::text;
use cortado_openjdk::{BootError, Class, Error, Jdk, NULL, Object, Options, start};
use proptest::prelude::*;

static APP: LazyLock<Class> = LazyLock::new(support::start_app);

fn class(name: &str) -> Class {
    APP.java().class(name).unwrap()
}

#[test]
fn methods_and_fields_are_those_that_java_code_would_get() -> Result<(), Error> {
    let builder = class("java.lang.StringBuilder").construct("a")?;
    builder.call::<()>("append", 'b')?;
    builder.call::<()>("append", 1u8)?;
    builder.call::<()>("append", 0.5f32)?;
    builder.call::<()>("append", ['c', 'd'])?;
    builder.call::<()>("append(Object)", NULL)?;
    assert_eq!((builder.call::<String>("toString", ())?, builder.call("length", ())?), ("ab10.5cdnull".into(), 12));
    assert!(matches!(builder.call::<()>("append", NULL), Err(Error::Ambiguous { .. })));

    let list = class("java.util.ArrayList").construct(class("java.util.List").call::<Object>("of", (5, 0, 7))?)?;
    assert!(list.call::<bool>("remove", Some(0))?);
    assert_eq!(list.call::<i64>("remove", 0)?, 5);
    assert_eq!(list.call::<Object>("iterator", ())?.call::<i32>("next", ())?, 7);
    assert_eq!(class("java.lang.String").call::<String>("format", ("%s %d %b", "x", 2, true))?, "x 2 true");
    assert!(APP.java().object(true)?.is_same(&class("java.lang.Boolean").get("TRUE")?)?);
    assert_eq!(class("java.lang.String").method("compareTo")?.call::<i32>(("b", "a"))?, 1);

    APP.set("counter", 3u8)?;
    assert_eq!(APP.get::<i32>("counter")?, 3);
    assert!(matches!(APP.java().class("no.Such"), Err(Error::NoSuchClass(_))));
    assert!(matches!(class("jdk.internal.misc.Unsafe").call::<()>("getUnsafe", ()), Err(Error::NoSuchMember { .. })));
    Ok(())
}

#[test]
fn an_exception_has_its_class_message_cause_and_trace() {
    let Err(Error::Exception(thrown)) = APP.call::<()>("fail", ()) else { panic!("it did not throw") };
    assert_eq!((&*thrown.class, thrown.message.as_deref()), ("java.lang.IllegalStateException", Some("outer")));
    assert!(thrown.is("java.lang.RuntimeException") && !thrown.is("java.lang.Error"));
    assert_eq!(thrown.cause().unwrap().to_string(), "java.io.IOException: inner");
    assert_eq!(thrown.trace().unwrap().iter().map(ToString::to_string).collect::<Vec<_>>(), ["App.fail(App.java:20)"]);
}

#[test]
fn javas_threads_call_rust_and_rusts_threads_call_java() -> Result<(), Error> {
    APP.bind("square", |number: i64| number * number)?;
    assert_eq!(APP.call::<i64>("squareOnAnotherThread", 1 << 20)?, 1 << 40);

    let map = class("java.util.concurrent.ConcurrentHashMap").construct(())?;
    let sum = class("java.util.function.BinaryOperator").implement(|a: i32, b: i32| a + b)?;
    let work = || -> Result<Object, Error> {
        (0..50).try_for_each(|_| map.call::<()>("merge", ("total", 1, &sum)))?;
        let me: Object = class("java.lang.Thread").call("currentThread", ())?;
        assert_eq!(me.call::<String>("getName", ())?, "worker");
        assert!(!me.call::<bool>("isDaemon", ())?);
        assert!(me.call::<Option<Object>>("getContextClassLoader", ())?.is_some());
        Ok(me)
    };
    let workers = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().name("worker".into()).spawn_scoped(scope, work).unwrap();
        [(); 4].map(spawn).map(|worker| worker.join().unwrap())
    });
    assert_eq!(map.call::<i32>("get", "total")?, 200);
    for worker in workers {
        assert!(!worker?.call::<bool>("isAlive", ())?);
    }
    Ok(())
}

#[test]
fn the_host_keeps_its_signals_and_cannot_start_twice() {
    LazyLock::force(&APP);
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
    let caught = u64::from_str_radix(caught.trim(), 16).unwrap();
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGPIPE] {
        assert_eq!(caught >> (signal - 1) & 1, 0, "signal {signal} has a handler");
    }
    // SAFETY: the class path is empty.
    assert!(matches!(unsafe { start(Options::new(Jdk::find(None).unwrap())) }, Err(BootError::Repeated)));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn java_sees_the_text_that_rust_has(text in text()) {
        let string = APP.java().object(&text)?;
        prop_assert_eq!(string.call::<Vec<u16>>("toCharArray", ())?, text.encode_utf16().collect::<Vec<_>>());
        let decoded = class("java.lang.String").construct((text.as_bytes(), "UTF-8"))?;
        prop_assert!(decoded.call::<bool>("equals", &string)?);
        prop_assert_eq!(decoded.to::<String>()?, text);
    }

    #[test]
    fn java_computes_what_rust_does(a: i64, b: i32, mut numbers: Vec<i16>) {
        let product = class("java.math.BigInteger").call::<Object>("valueOf", a)?.call::<Object>("pow", 2)?;
        prop_assert_eq!(product.call::<String>("toString", ())?, i128::from(a).pow(2).to_string());
        prop_assert_eq!(class("java.lang.Math").call::<i64>("multiplyExact", (a >> 30, b)).ok(), (a >> 30).checked_mul(b.into()));
        let array = APP.java().object(&numbers)?;
        class("java.util.Arrays").call::<()>("sort", &array)?;
        numbers.sort();
        prop_assert_eq!(array.to::<Vec<i16>>()?, numbers);
    }
}
