//! Strings and arrays.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::slice;

use constpool::Mutf8Buf;
use jni_sys::*;
use proptest::collection::vec;
use proptest::prelude::*;

use super::{seeded, stressed, thrown};
use crate::Text;

fn units() -> impl Strategy<Value = Vec<u16>> {
    let edges = prop::sample::select(&[0, 0x7f, 0x80, 0x7ff, 0x800, 0xd800, 0xdc00][..]);
    prop_oneof![vec(1..0x80u16, 0..200), vec(prop_oneof![any::<u16>(), edges], 0..200)]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_string_survives_every_encoding(units in units(), cut: prop::sample::Index) {
        let (_vm, env) = stressed();
        let (encoded, len) = (Mutf8Buf::from_utf16(&units), units.len() as i32);
        unsafe {
            let string = jni!(env, NewString, units.as_ptr(), len);
            prop_assert_eq!(jni!(env, GetStringUTFLength, string) as usize, encoded.len());
            let utf = jni!(env, GetStringUTFChars, string, null_mut());
            prop_assert_eq!(CStr::from_ptr(utf).to_bytes(), encoded.as_bytes());
            let again = jni!(env, NewStringUTF, utf);
            jni!(env, ReleaseStringUTFChars, string, utf);

            let mut is_copy = false;
            let chars = jni!(env, GetStringCritical, again, &mut is_copy);
            prop_assert!(is_copy && slice::from_raw_parts(chars, units.len()) == units);
            jni!(env, ReleaseStringCritical, again, chars);

            let start = cut.index(units.len() + 1);
            let (mut wide, mut narrow) = (vec![1; units.len() - start], vec![1; encoded.len() + 1]);
            jni!(env, GetStringRegion, again, start as i32, len - start as i32, wide.as_mut_ptr());
            jni!(env, GetStringUTFRegion, again, start as i32, len - start as i32, narrow.as_mut_ptr());
            prop_assert_eq!(&wide, &units[start..]);
            prop_assert_eq!(CStr::from_ptr(narrow.as_ptr()).to_bytes(), Mutf8Buf::from_utf16(&wide).into_bytes());
        }
    }

    #[test]
    fn both_forms_of_text_encode_alike(bytes in prop_oneof![vec(any::<u8>(), 0..40), vec(0..0x80u8, 0..40)]) {
        let units: Vec<u16> = bytes.iter().map(|&byte| byte.into()).collect();
        let (narrow, wide) = (Text::Latin1(&bytes), Text::Utf16(&units));
        prop_assert_eq!(narrow.to_mutf8(), wide.to_mutf8());
        prop_assert_eq!(narrow.mutf8_len(), wide.to_mutf8().len());
        prop_assert_eq!(narrow.to_string(), String::from_utf16(&units)?);
    }
}

#[test]
fn each_type_has_its_arrays() {
    let (vm, env) = stressed();
    macro_rules! check {
        ($($value:expr, $new:ident $get:ident $set:ident $elements:ident $release:ident;)*) => {$(unsafe {
            let (array, zero) = (jni!(env, $new, 4), Default::default());
            let contents = || {
                let mut contents = [zero; 4];
                jni!(env, $get, array, 0, 4, contents.as_mut_ptr());
                contents
            };
            jni!(env, $set, array, 1, 1, &$value);
            let copy = jni!(env, $elements, array, null_mut());
            copy.add(2).write(copy.add(1).read());
            jni!(env, $release, array, copy, JNI_COMMIT);
            copy.write($value);
            jni!(env, $release, array, copy, JNI_ABORT);
            assert_eq!(contents(), [zero, $value, $value, zero]);
            let copy = jni!(env, $elements, array, null_mut());
            copy.add(3).write($value);
            jni!(env, $release, array, copy, 0);
            assert_eq!(contents(), [zero, $value, $value, $value]);
        })*};
    }
    check! {
        true, NewBooleanArray GetBooleanArrayRegion SetBooleanArrayRegion GetBooleanArrayElements ReleaseBooleanArrayElements;
        -2, NewByteArray GetByteArrayRegion SetByteArrayRegion GetByteArrayElements ReleaseByteArrayElements;
        0xfffe, NewCharArray GetCharArrayRegion SetCharArrayRegion GetCharArrayElements ReleaseCharArrayElements;
        -300, NewShortArray GetShortArrayRegion SetShortArrayRegion GetShortArrayElements ReleaseShortArrayElements;
        -70_000, NewIntArray GetIntArrayRegion SetIntArrayRegion GetIntArrayElements ReleaseIntArrayElements;
        -1 << 40, NewLongArray GetLongArrayRegion SetLongArrayRegion GetLongArrayElements ReleaseLongArrayElements;
        0.1, NewFloatArray GetFloatArrayRegion SetFloatArrayRegion GetFloatArrayElements ReleaseFloatArrayElements;
        0.1, NewDoubleArray GetDoubleArrayRegion SetDoubleArrayRegion GetDoubleArrayElements ReleaseDoubleArrayElements;
    }
    assert_eq!(thrown(&vm), "");
}

#[test]
fn a_critical_section_works_on_the_array_itself() {
    let (_vm, env) = stressed();
    unsafe {
        let (first, second, mut read) = (jni!(env, NewIntArray, 1), jni!(env, NewIntArray, 1), 0);
        let [outer, inner] = [first, second].map(|array| jni!(env, GetPrimitiveArrayCritical, array, null_mut()));
        jni!(env, ReleasePrimitiveArrayCritical, second, inner, 0);
        outer.cast::<i32>().write(7);
        jni!(env, ReleasePrimitiveArrayCritical, first, outer, JNI_ABORT);
        jni!(env, GetIntArrayRegion, first, 0, 1, &mut read);
        assert_eq!(read, 7);
    }
}

#[test]
fn an_array_of_objects_is_filled_and_checked() {
    let (vm, env) = stressed();
    unsafe {
        let string = jni!(env, NewStringUTF, c"x".as_ptr());
        let array = jni!(env, NewObjectArray, 2, jni!(env, GetObjectClass, string), string);
        jni!(env, SetObjectArrayElement, array, 0, null_mut());
        jni!(env, SetObjectArrayElement, array, 1, array);
        assert_eq!(thrown(&vm), "java/lang/ArrayStoreException: ");
        assert!(jni!(env, GetObjectArrayElement, array, 0).is_null());
        assert!(jni!(env, IsSameObject, jni!(env, GetObjectArrayElement, array, 1), string));
        jni!(env, GetObjectArrayElement, array, 2);
        assert_eq!(thrown(&vm), "java/lang/ArrayIndexOutOfBoundsException: Index 2 out of bounds for length 2");
    }
}

#[test]
fn bad_bounds_and_types_throw() {
    let (vm, env) = stressed();
    unsafe {
        let (ints, string) = (jni!(env, NewIntArray, 3), jni!(env, NewStringUTF, c"abc".as_ptr()));
        for (start, len, message) in [
            (2, 2, "Array region 2..4 out of bounds for length 3"),
            (-1, 1, "Array region -1..0 out of bounds for length 3"),
            (i32::MAX, 1, "Array region 2147483647..2147483648 out of bounds for length 3"),
            (1, -1, "Length -1 is negative"),
        ] {
            jni!(env, GetIntArrayRegion, ints, start, len, null_mut());
            assert_eq!(thrown(&vm), format!("java/lang/ArrayIndexOutOfBoundsException: {message}"));
            jni!(env, GetStringRegion, string, start, len, null_mut());
            assert_eq!(thrown(&vm), "java/lang/StringIndexOutOfBoundsException: ");
        }
        jni!(env, GetIntArrayRegion, ints, 3, 0, null_mut());
        assert_eq!(thrown(&vm), "");
        jni!(env, GetLongArrayRegion, ints, 0, 3, null_mut());
        assert_eq!(thrown(&vm), "java/lang/IllegalArgumentException: not an array of long");
        jni!(env, GetObjectArrayElement, ints, 0);
        assert!(thrown(&vm).starts_with("java/lang/IllegalArgumentException"));
        jni!(env, NewIntArray, -5);
        assert_eq!(thrown(&vm), "java/lang/NegativeArraySizeException: -5");
    }
}
