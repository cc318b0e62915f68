//! Native methods in safe Rust.

use std::cell::Cell;

use super::stressed;
use crate::toy::{Owner, ToyVm};
use crate::{Arguments, Closure, JavaType, Local, Mutf8, Registry, Scope, Thrown};

fn call<R: JavaType>(vm: &ToyVm, name: &str, descriptor: &str, arguments: impl Arguments) -> Result<R, String> {
    vm.run(|scope| scope.call_static("T", name, descriptor, arguments)).map_err(|exception| exception.to_string())
}

#[test]
fn every_type_arrives_intact() {
    const ALL: &str = "(ZBCSIJFDLjava/lang/String;[J[BLjava/lang/String;)Ljava/lang/String;";
    #[rustfmt::skip]
    let show = |_: &Scope, z: bool, b: i8, c: u16, s: i16, i: i32, j: i64, f: f32, d: f64, text: String, longs: Vec<i64>,
                bytes: Vec<u8>, absent: Option<String>| {
        Ok(format!("{:?}", (z, b, c, s, i, j, f, d, text, longs, bytes, absent)))
    };
    let (vm, _) = stressed();
    vm.method("T", Owner::Class, "show", ALL, show);
    let (text, longs, bytes) = ("\0é😀".to_owned(), vec![1i64 << 40, -1], vec![200u8]);
    let arguments = (true, -1i8, u16::MAX, -2i16, -3, i64::MIN, 0.1f32, 0.2, text, longs, bytes, None::<String>);
    assert_eq!(call(&vm, "show", ALL, arguments.clone()), Ok(format!("{arguments:?}")));
}

#[test]
fn a_descriptor_must_fit_its_closure() {
    let body = |_: &Scope, _: Local, _: Vec<i32>| Ok(1i64);
    assert!(Closure::new("([[D[I)J", body).is_ok());
    for wrong in ["(LA;[I)I", "(LA;[I)V", "(LA;[J)J", "(I[I)J", "(LA;)J", "(LA;[II)J", "nonsense"] {
        assert_eq!(Closure::new(wrong, body).unwrap_err().rust, "(Ljava/lang/Object;[I)J", "{wrong}");
    }
    let mut registry = Registry::<Closure>::new();
    registry.add_closure("T", "m", "(LA;[I)J", body).unwrap();
    let [class, name, descriptor] = ["T", "m", "(LA;[I)J"].map(|it| Mutf8::new(it.as_bytes()));
    assert_eq!(registry.find(class, name, descriptor).unwrap().descriptor().slots(), 2);
}

#[test]
fn objects_are_made_called_and_changed() {
    let (vm, _) = stressed();
    vm.field("Counter", Owner::Instance, "count", "J");
    vm.method("Counter", Owner::Instance, "add", "(J)LCounter;", |scope: &Scope, amount: i64| {
        let this = scope.this().ok_or(Thrown)?;
        scope.set(this, "count", "J", scope.get::<i64>(this, "count", "J")? + amount)?;
        Ok(this)
    });
    let outcome = vm.run(|scope| {
        let counter = scope.new_object("Counter", "()V", ())?;
        let same: Local = scope.call(counter, "add", "(J)LCounter;", (40i64,))?;
        scope.call::<Local>(same, "add", "(J)LCounter;", (2i64,))?;
        Ok((scope.get::<i64>(counter, "count", "J")?, scope.is_instance(same, "Counter")?))
    });
    assert_eq!(outcome, Ok((42, true)));
    assert!(vm.env().stack().is_empty());
}

#[test]
fn wrong_objects_never_reach_java() {
    let (vm, _) = stressed();
    vm.method("T", Owner::Class, "lie", "()LT;", |_: &Scope| Ok("no T".to_owned()));
    vm.method("T", Owner::Class, "take", "(Ljava/lang/String;)V", |_: &Scope, _: String| Ok(()));
    vm.method("T", Owner::Class, "own", "(LT;)V", |_: &Scope, _: Option<Local>| Ok(()));
    let failure = |body: &dyn Fn(&Scope) -> Result<(), Thrown>| vm.run(body).unwrap_err().class;
    let array = |scope: &Scope| scope.convert::<Local>(vec![1]);

    assert_eq!(
        failure(&|it| it.call_static::<Local>("T", "lie", "()LT;", ()).map(drop)),
        "java/lang/ClassCastException"
    );
    let take = |it: &Scope, value: Option<Local>| it.call_static("T", "take", "(Ljava/lang/String;)V", (value,));
    assert_eq!(failure(&|it| take(it, Some(array(it)?))), "java/lang/ClassCastException");
    assert_eq!(failure(&|it| take(it, None)), "java/lang/NullPointerException");
    assert_eq!(failure(&|it| it.convert::<Vec<i64>>(array(it)?).map(drop)), "java/lang/ClassCastException");
    assert_eq!(failure(&|it| it.convert::<Local>(1).map(drop)), "java/lang/ClassCastException");
    assert_eq!(
        failure(&|it| it.call_static("T", "own", "(LT;)V", (array(it)?,))),
        "java/lang/IllegalArgumentException"
    );
    assert_eq!(failure(&|it| it.call_static("T", "own", "(LT;)V", (1,))), "java/lang/IllegalArgumentException");
    assert_eq!(failure(&|it| it.call(array(it)?, "<init>", "()V", ())), "java/lang/NoSuchMethodError");
    assert_eq!(call(&vm, "own", "(LT;)V", (None::<Local>,)), Ok(()));
}

#[test]
fn a_local_is_useless_outside_its_scope() {
    let (vm, _) = stressed();
    let smuggled = Cell::new(None);
    vm.run(|scope| scope.convert::<Local>(String::new()).map(|local| smuggled.set(Some(local)))).unwrap();
    let outcome = vm.run(|scope| scope.convert::<String>(smuggled.get().unwrap()));
    assert_eq!(outcome.unwrap_err().class, "java/lang/IllegalStateException");
}

#[test]
fn failures_become_exceptions_that_can_be_caught() {
    let (vm, _) = stressed();
    vm.method("T", Owner::Class, "panic", "()V", |_: &Scope| -> Result<(), _> { panic!("on purpose") });
    vm.method("T", Owner::Class, "silent", "()V", |_: &Scope| Err::<(), _>(Thrown));
    assert_eq!(
        call::<()>(&vm, "panic", "()V", ()).unwrap_err(),
        "java/lang/Error: a native method panicked: on purpose"
    );
    assert!(call::<()>(&vm, "silent", "()V", ()).unwrap_err().starts_with("java/lang/Error"));
    let message = vm.run(|scope| {
        scope.throw("java/io/IOException", "caught");
        assert!(scope.convert::<i32>(1).is_err());
        scope.get::<String>(scope.catch().ok_or(Thrown)?, "message", "Ljava/lang/String;")
    });
    assert_eq!(message.as_deref(), Ok("caught"));
}

#[test]
fn a_panic_that_unwinds_a_call_leaves_no_roots_in_its_frame() {
    /// A panic payload that panics again when it is dropped, which is after the closure's own panic has been caught.
    struct PanicsOnDrop;
    impl Drop for PanicsOnDrop {
        fn drop(&mut self) {
            panic!("the payload was dropped");
        }
    }
    let vm = ToyVm::new();
    const DESCRIPTOR: &str = "(Ljava/lang/String;)V";
    vm.method("T", Owner::Class, "fail", DESCRIPTOR, |_: &Scope, text: String| -> Result<(), Thrown> {
        if text == "unwind" { std::panic::panic_any(PanicsOnDrop) } else { panic!("{text}") }
    });
    let fail = |text: &str| call::<()>(&vm, "fail", DESCRIPTOR, (text.to_owned(),));
    assert!(fail("throw").is_err());
    let expected_count = vm.collect();
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| fail("unwind"))).is_err());
    vm.take_exception();
    assert_eq!(vm.collect(), expected_count);
}
