//! Calls each way.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;

use jni_sys::*;
use proptest::prelude::*;

use super::{seeded, stressed, thrown};
use crate::testing::{Placed, check_call, invocation};
use crate::toy::{Owner, ToyVm};
use crate::{Kind, Local, Scope, Signature, TooManyParameters};

/// Declares the static method `T.name`, and binds it to `function` with `RegisterNatives`.
unsafe fn register(vm: &ToyVm, name: &CStr, descriptor: &CStr, function: *const ()) -> (jclass, jmethodID) {
    let env = vm.env().as_raw();
    let (name_text, signature) = (name.as_ptr().cast_mut(), descriptor.as_ptr().cast_mut());
    let binding = JNINativeMethod { name: name_text, signature, fnPtr: function as *mut c_void };
    unsafe {
        vm.native("T", Owner::Class, name.to_str().unwrap(), descriptor.to_str().unwrap());
        let class = jni!(env, FindClass, c"T".as_ptr());
        assert_eq!(jni!(env, RegisterNatives, class, &binding, 1), JNI_OK);
        (class, jni!(env, GetStaticMethodID, class, name_text, signature))
    }
}

thread_local! {
    static EXPECTED: RefCell<Vec<Kind>> = RefCell::default();
    static RECEIVED: RefCell<Vec<u64>> = RefCell::default();
}

/// A native method that records the arguments of the kinds in `EXPECTED`, and a reference as its string's length.
unsafe extern "C" fn record_list(env: *mut JNIEnv, _: jclass, list: &mut crate::VaList) {
    let read = |&kind: &Kind| unsafe {
        match kind {
            Kind::Float | Kind::Double => crate::value::narrow(kind, list.double().to_bits()),
            Kind::Reference => match list.integer() as jobject {
                string if string.is_null() => 0,
                string => jni!(env, GetStringLength, string) as u64,
            },
            Kind::Long => list.integer(),
            _ => (list.integer() as u32).into(),
        }
    };
    RECEIVED.set(EXPECTED.take().iter().map(read).collect());
}

crate::variadic!(fn record_variadic(2, ...) => record_list);

/// Says in `al` that floating registers are in use, as the caller of a variadic function must.
#[unsafe(naked)]
unsafe extern "C" fn record() {
    std::arch::naked_asm!("mov al, 8", "jmp {}", sym record_variadic)
}

#[repr(C)]
struct OnStack([u64; Signature::MAX_SLOTS]);

fn filled<const N: usize>(words: &[u64]) -> [u64; N] {
    std::array::from_fn(|index| words.get(index).copied().unwrap_or(0))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_signature_passes_its_arguments_to_c(invocation in invocation()) {
        unsafe { check_call(ToyVm::new().env(), &invocation) }?;
    }

    #[test]
    fn any_signature_passes_its_arguments_from_c(mut invocation in invocation()) {
        // C widens a variadic `float`, which makes a signalling NaN quiet.
        invocation.arguments.retain(|&(kind, bits)| kind != Kind::Float || !f32::from_bits(bits as u32).is_nan());
        invocation.result.0 = Kind::Void;
        let (kinds, expected): (Vec<_>, Vec<_>) = invocation.arguments.iter().copied().unzip();
        let (vm, env) = stressed();
        unsafe {
            let (class, method) = register(&vm, c"m", &CString::new(invocation.descriptor())?, record as _);
            let string = jni!(env, NewStringUTF, c"x".as_ptr()) as u64;
            let in_c = || invocation.arguments.iter().map(|&(kind, word)| {
                (kind, if kind == Kind::Reference { word * string } else { word })
            });

            EXPECTED.set(kinds.clone());
            let values: Vec<_> = in_c().map(|(_, word)| jvalue { j: word as i64 }).collect();
            jni!(env, CallStaticVoidMethodA, class, method, values.as_ptr());
            prop_assert_eq!(&RECEIVED.take(), &expected);

            EXPECTED.set(kinds);
            let widen = |bits: u64| f64::from(f32::from_bits(bits as u32)).to_bits();
            let placed = Placed::new(3, in_c().map(|(kind, it)| (kind, if kind == Kind::Float { widen(it) } else { it })));
            let ([i, j, k], [a, b, c, d, e, f, g, h]) = (filled(&placed.integers), filled(&placed.floats).map(f64::from_bits));
            jni!(env, CallStaticVoidMethod, class, method, i, j, k, a, b, c, d, e, f, g, h, OnStack(filled(&placed.stack)));
            prop_assert_eq!(RECEIVED.take(), expected);
        }
    }
}

/// The properties trust a model of the convention. Here the compiler places the arguments, both ways.
#[test]
fn the_compiler_agrees_on_where_arguments_go() {
    #[rustfmt::skip]
    unsafe extern "C" fn show(
        env: *mut JNIEnv, _: jclass, a: i8, b: f32, c: i64, d: f64, e: u16, f: f32, g: bool, h: f64, i: i16,
        j: f32, k: f64, l: f32, m: f64, n: f32, o: jstring, p: f64, q: i32,
    ) -> jstring {
        unsafe {
            let o = jni!(env, GetStringLength, o);
            let text = format!("{a} {b} {c} {d} {e} {f} {g} {h} {i} {j} {k} {l} {m} {n} {o} {p} {q}\0");
            jni!(env, NewStringUTF, text.as_ptr().cast())
        }
    }
    let (vm, env) = stressed();
    unsafe {
        let (class, method) =
            register(&vm, c"show", c"(BFJDCFZDSFDFDFLjava/lang/String;DI)Ljava/lang/String;", show as _);
        let string = jni!(env, NewStringUTF, c"four".as_ptr());
        #[rustfmt::skip]
        let shown = jni!(env, CallStaticObjectMethod, class, method,
            255, 1.5, -1i64 << 40, 2.5, -1, 3.5, 2, 4.5, 0x18000, 5.5, 6.5, 7.5, 8.5, 9.5, string, 10.5, -7);
        let text = jni!(env, GetStringUTFChars, shown, null_mut());
        let expected = c"-1 1.5 -1099511627776 2.5 65535 3.5 true 4.5 -32768 5.5 6.5 7.5 8.5 9.5 4 10.5 -7";
        assert_eq!(CStr::from_ptr(text), expected);
        jni!(env, ReleaseStringUTFChars, shown, text);
    }
}

#[test]
fn too_many_parameters_are_refused() {
    let longs = || [Kind::Long; 127].into_iter();
    assert!(Signature::from_kinds(longs().chain([Kind::Int]), Kind::Void).is_ok());
    assert_eq!(Signature::from_kinds(longs().chain([Kind::Long]), Kind::Void).err(), Some(TooManyParameters));
}

/// Each type's entries of the table lead to that type's functions.
#[test]
fn each_type_has_its_calls_and_fields() {
    let (vm, env) = stressed();
    vm.class("Sub", "Base");
    macro_rules! check {
        ($($type:ty, $letter:literal, $value:expr, $call:ident $nonvirtual:ident $static:ident,
           $get:ident $set:ident $get_static:ident $set_static:ident;)*) => {$(unsafe {
            let descriptor = concat!("()", $letter);
            vm.method("Base", Owner::Instance, "m", descriptor, |_: &Scope| Ok(<$type>::default()));
            vm.method("Sub", Owner::Instance, "m", descriptor, |_: &Scope| Ok::<$type, _>($value));
            vm.method("Base", Owner::Class, "s", descriptor, |_: &Scope| Ok::<$type, _>($value));
            vm.field("Base", Owner::Instance, "f", $letter);
            vm.field("Base", Owner::Class, "g", $letter);
            let (base, sub) = (jni!(env, FindClass, c"Base".as_ptr()), jni!(env, FindClass, c"Sub".as_ptr()));
            let object = jni!(env, NewObject, sub, jni!(env, GetMethodID, sub, c"<init>".as_ptr(), c"()V".as_ptr()));
            let (descriptor, letter) = (concat!("()", $letter, "\0").as_ptr().cast(), concat!($letter, "\0").as_ptr().cast());

            let method = jni!(env, GetMethodID, base, c"m".as_ptr(), descriptor);
            assert_eq!(jni!(env, $call, object, method), $value);
            assert_eq!(jni!(env, $nonvirtual, object, base, method), <$type>::default());
            let method = jni!(env, GetStaticMethodID, base, c"s".as_ptr(), descriptor);
            assert_eq!(jni!(env, $static, base, method, null_mut()), $value);

            let field = jni!(env, GetFieldID, sub, c"f".as_ptr(), letter);
            jni!(env, $set, object, field, $value);
            assert_eq!(jni!(env, $get, object, field), $value);
            let field = jni!(env, GetStaticFieldID, sub, c"g".as_ptr(), letter);
            jni!(env, $set_static, sub, field, $value);
            assert_eq!(jni!(env, $get_static, base, field), $value);
        })*};
    }
    check! {
        bool, "Z", true, CallBooleanMethod CallNonvirtualBooleanMethod CallStaticBooleanMethodA,
            GetBooleanField SetBooleanField GetStaticBooleanField SetStaticBooleanField;
        i8, "B", -2, CallByteMethod CallNonvirtualByteMethod CallStaticByteMethodA,
            GetByteField SetByteField GetStaticByteField SetStaticByteField;
        u16, "C", 0xfffe, CallCharMethod CallNonvirtualCharMethod CallStaticCharMethodA,
            GetCharField SetCharField GetStaticCharField SetStaticCharField;
        i16, "S", -300, CallShortMethod CallNonvirtualShortMethod CallStaticShortMethodA,
            GetShortField SetShortField GetStaticShortField SetStaticShortField;
        i32, "I", -70_000, CallIntMethod CallNonvirtualIntMethod CallStaticIntMethodA,
            GetIntField SetIntField GetStaticIntField SetStaticIntField;
        i64, "J", -1 << 40, CallLongMethod CallNonvirtualLongMethod CallStaticLongMethodA,
            GetLongField SetLongField GetStaticLongField SetStaticLongField;
        f32, "F", 0.1, CallFloatMethod CallNonvirtualFloatMethod CallStaticFloatMethodA,
            GetFloatField SetFloatField GetStaticFloatField SetStaticFloatField;
        f64, "D", 0.1, CallDoubleMethod CallNonvirtualDoubleMethod CallStaticDoubleMethodA,
            GetDoubleField SetDoubleField GetStaticDoubleField SetStaticDoubleField;
    }
    assert_eq!(thrown(&vm), "");
}

#[test]
fn a_result_of_the_wrong_sort_is_never_taken_for_an_object() {
    let (vm, env) = stressed();
    vm.method("T", Owner::Class, "number", "()I", |_: &Scope| Ok(12345));
    unsafe {
        let class = jni!(env, FindClass, c"T".as_ptr());
        let method = jni!(env, GetStaticMethodID, class, c"number".as_ptr(), c"()I".as_ptr());
        assert!(jni!(env, CallStaticObjectMethod, class, method).is_null());
    }
}

#[test]
fn exceptions_cross_both_ways() {
    unsafe extern "C" fn fail(env: *mut JNIEnv, _: jclass) -> jobject {
        unsafe { jni!(env, ThrowNew, jni!(env, FindClass, c"java/io/IOException".as_ptr()), c"fr\u{f6}m C".as_ptr()) };
        // With an exception pending, the result is not looked at.
        std::ptr::dangling_mut::<u32>().cast()
    }
    let (vm, env) = stressed();
    unsafe {
        let (class, method) = register(&vm, c"fail", c"()Ljava/lang/Object;", fail as _);
        assert!(jni!(env, CallStaticObjectMethod, class, method).is_null() && jni!(env, ExceptionCheck));
        let exception = jni!(env, ExceptionOccurred);
        jni!(env, ExceptionClear);
        assert!(!jni!(env, ExceptionCheck) && jni!(env, ExceptionOccurred).is_null());
        assert_eq!(jni!(env, Throw, exception), JNI_OK);
        assert_eq!(thrown(&vm), "java/io/IOException: fr\u{f6}m C");

        assert_eq!(jni!(env, UnregisterNatives, class), JNI_OK);
        let outcome = vm.run(|scope| scope.call_static::<Local>("T", "fail", "()Ljava/lang/Object;", ()));
        assert_eq!(outcome.unwrap_err().class, "java/lang/UnsatisfiedLinkError");
    }
}

#[test]
fn an_ignored_failure_keeps_its_exception() {
    let (vm, env) = stressed();
    unsafe {
        let class = jni!(env, FindClass, c"no/Such".as_ptr());
        jni!(env, CallStaticVoidMethod, class, jni!(env, GetStaticMethodID, class, c"m".as_ptr(), c"()V".as_ptr()));
        assert_eq!(thrown(&vm), "java/lang/NoClassDefFoundError: no/Such");
        assert_eq!(jni!(env, MonitorEnter, null_mut()), JNI_ERR);
        assert_eq!(thrown(&vm), "java/lang/NullPointerException: ");
    }
}

#[test]
fn endless_recursion_through_c_overflows_cleanly() {
    unsafe extern "C" fn again(env: *mut JNIEnv, class: jclass) {
        unsafe {
            jni!(
                env,
                CallStaticVoidMethod,
                class,
                jni!(env, GetStaticMethodID, class, c"again".as_ptr(), c"()V".as_ptr())
            )
        }
    }
    let vm = ToyVm::new();
    let bounds = vm.env().stack().bounds();
    assert!(bounds.contains(&(&raw const bounds).addr()) && vm.env().stack().remaining() < bounds.len());
    unsafe { register(&vm, c"again", c"()V", again as _) };
    let outcome = vm.run(|scope| scope.call_static::<()>("T", "again", "()V", ()));
    assert_eq!(outcome.unwrap_err().class, "java/lang/StackOverflowError");
}
