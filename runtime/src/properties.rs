//! Properties of bare VMs that collect all the time.

use std::sync::Arc;
use std::thread;

use classfile::{ClassBuilder, FieldFlags, Kind, MethodFlags, Version};
use loader::source::Memory;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::embed::{Class, Error, Java, Object};
use crate::testing::{kind, primitive, text, widens};
use crate::{Config, Value, Verify, bare};

const OBJECT: &str = "java/lang/Object";
const STATIC: MethodFlags = MethodFlags::PUBLIC.union(MethodFlags::STATIC);

fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let config = ProptestConfig { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap();
}

/// A VM with the one class `Test`, which collects at every `stress`th allocation.
fn start(stress: u32, fill: impl FnOnce(&mut ClassBuilder<'_>)) -> Class {
    let (mut class, mut classes) = (ClassBuilder::new("Test", Version::java(5)), Memory::new());
    fill(class.default_constructor());
    classes.insert("Test", class.finish().unwrap());
    let mut config = Config { verify: Verify::All, heap: heap::Config::with_max_size(8 << 20), ..Config::default() };
    config.heap.stress_interval = stress as _;
    // SAFETY: every class is verified.
    unsafe { bare::start(config, classes) }.unwrap().class("Test").unwrap()
}

fn identity(class: &mut ClassBuilder<'_>, name: &str, kind: Kind) {
    let descriptor = if kind.is_primitive() { char::from(kind.letter()).into() } else { format!("L{OBJECT};") };
    class.method(STATIC, name, format!("({descriptor}){descriptor}"), |code| _ = code.load(kind, 0).return_kind(kind));
}

fn call_with(class: &Class, name: &str, value: Value<'_>) -> Result<Object, Error> {
    match value {
        Value::Boolean(value) => class.call(name, value),
        Value::Byte(value) => class.call(name, value),
        Value::Char(value) => class.call(name, value),
        Value::Short(value) => class.call(name, value),
        Value::Int(value) => class.call(name, value),
        Value::Long(value) => class.call(name, value),
        Value::Float(value) => class.call(name, value),
        Value::Double(value) => class.call(name, value),
        _ => unreachable!("the strategy gives primitives"),
    }
}

/// The number, by way of the Java `kind`.
fn rounded(value: Value<'_>, kind: Kind) -> Option<f64> {
    match (value, value.integer()) {
        (Value::Float(number), _) => Some(number.into()),
        (Value::Double(number), _) => Some(number),
        (_, integer) if kind == Kind::Float => integer.map(|integer| (integer as f32).into()),
        (_, integer) => integer.map(|integer| integer as f64),
    }
}

#[test]
fn a_primitive_is_taken_exactly_where_java_would_widen_it() {
    let class = start(7, |class| Kind::PRIMITIVES.into_iter().for_each(|kind| identity(class, kind.name(), kind)));
    check(512, (primitive(), kind()), |(value, kind)| {
        assert_eq!(value.widen(kind).map(Value::kind), widens(value.kind(), kind).then_some(kind));
        let result = call_with(&class, kind.name(), value);
        assert_eq!(result.is_ok(), widens(value.kind(), kind), "{result:?}");
        if let (Ok(result), Some(expected)) = (result, rounded(value, kind)) {
            let number: f64 = result.to().unwrap();
            assert!(number == expected || number.is_nan() && expected.is_nan(), "{number} for {expected}");
        }
    });
}

#[test]
fn the_narrowest_overload_is_chosen_and_boxing_is_the_last_resort() {
    check(48, (proptest::sample::subsequence(&Kind::PRIMITIVES[..], 0..6), vec(primitive(), 8)), |(kinds, values)| {
        let class =
            start(0, |class| kinds.iter().chain([&Kind::Reference]).for_each(|&it| identity(class, "same", it)));
        for value in values {
            let narrowest = kinds.iter().copied().find(|&kind| widens(value.kind(), kind)).unwrap_or(value.kind());
            let result = call_with(&class, "same", value).unwrap().class().unwrap();
            assert_eq!(result.name(), crate::boxes::NAMES[narrowest as usize].replace('/', "."));
        }
        class.java().detach();
    });
}

#[test]
fn strings_and_arrays_come_back_as_they_went() {
    let class = start(3, |class| identity(class, "same", Kind::Reference));
    let same = class.method("same").unwrap();
    let texts = vec(proptest::option::of(text()), 0..4);
    check(64, (texts, vec(vec(any::<i64>(), 0..9), 0..3), vec(any::<u8>(), 0..99)), |(texts, rows, bytes)| {
        assert_eq!(same.call::<Vec<Option<String>>>(&texts).unwrap(), texts);
        assert_eq!(same.call::<Vec<Vec<i64>>>(&rows).unwrap(), rows);
        assert_eq!(same.call::<Vec<u8>>(&bytes[..]).unwrap(), bytes);
    });
}

#[test]
fn interned_strings_are_the_same_exactly_if_they_are_equal() {
    let java = start(5, |_| {}).java().clone();
    let intern = java.class("java.lang.String").unwrap().method("intern").unwrap();
    check(48, (vec(text(), 1..4), vec(any::<proptest::sample::Index>(), 2..6)), |(texts, picks)| {
        let picked = picks.iter().map(|pick| pick.get(&texts));
        let interned: Vec<_> = picked.map(|text| (text, intern.call::<Object>(text).unwrap())).collect();
        java.collect().unwrap();
        for (text, object) in &interned {
            assert_eq!(&&object.to::<String>().unwrap(), text);
            interned.iter().for_each(|other| assert_eq!(object.is_same(&other.1).unwrap(), *text == other.0));
        }
    });
}

/// `take(me, next)` waits for its turn, allocates, counts without an atomic, and passes the turn on.
fn turns(class: &mut ClassBuilder<'_>) {
    class.field(FieldFlags::PUBLIC, "turn", "I").field(FieldFlags::PUBLIC, "count", "I");
    class.method(MethodFlags::PUBLIC | MethodFlags::SYNCHRONIZED, "take", "(II)V", |code| {
        let (again, ready) = (code.here(), code.label());
        code.aload(0).getfield("Test", "turn", "I").iload(1).if_icmpeq(ready);
        code.aload(0).invokevirtual(OBJECT, "wait", "()V").goto(again);
        code.bind(ready).aload(0).invokevirtual("Test", "add", "()V");
        code.aload(0).iload(2).putfield("Test", "turn", "I");
        code.aload(0).invokevirtual(OBJECT, "notifyAll", "()V").return_kind(Kind::Void);
    });
    class.method(MethodFlags::PUBLIC | MethodFlags::SYNCHRONIZED, "add", "()V", |code| {
        code.aload(0).aload(0).getfield("Test", "count", "I").iconst(40).newarray(Kind::Int).pop();
        code.iconst(1).iadd().putfield("Test", "count", "I").return_kind(Kind::Void);
    });
}

#[test]
fn monitors_exclude_and_lose_no_wake_up_while_their_objects_move() {
    check(12, (2..5, 1..20, 0..40, 1..30u32), |(threads, rounds, adds, stress)| {
        let class = start(stress, turns);
        let shared = class.construct(()).unwrap();
        let (take, add) = (class.method("take").unwrap(), class.method("add").unwrap());
        thread::scope(|scope| {
            for me in 0..threads {
                let (shared, take, add) = (&shared, &take, &add);
                scope.spawn(move || (0..rounds).for_each(|_| take.call((shared, me, (me + 1) % threads)).unwrap()));
                scope.spawn(move || (0..adds).for_each(|_| add.call(shared).unwrap()));
            }
        });
        assert_eq!(shared.get::<i32>("count").unwrap(), threads * (rounds + adds));
        class.java().detach();
    });
}

#[test]
fn many_vms_keep_apart_on_one_thread_and_are_freed() {
    check(8, vec((0..6usize, any::<i64>()), 1..40), |writes| {
        let fill =
            |class: &mut ClassBuilder<'_>| _ = class.field(FieldFlags::PUBLIC | FieldFlags::STATIC, "value", "J");
        let (classes, mut model): (Vec<_>, _) = ((0..6).map(|_| start(0, fill)).collect(), [0; 6]);
        for (vm, value) in writes {
            classes[vm].set("value", value).unwrap();
            model[vm] = value;
        }
        assert_eq!(classes.iter().map(|class| class.get::<i64>("value").unwrap()).collect::<Vec<_>>(), model);
        assert!(matches!(classes[0].java().object(&classes[1]), Err(Error::ForeignObject)));
        // SAFETY: they are only counted.
        let vms: Vec<_> = classes.iter().map(|class| Arc::downgrade(unsafe { class.java().vm() })).collect();
        classes.iter().map(Class::java).for_each(Java::detach);
        drop(classes);
        assert!(vms.iter().all(|vm| vm.upgrade().is_none()));
    });
}
