//! The expected texts are those that HotSpot 17 gives for code of the same shape.

use super::null_message;
use classfile::{Assembler, ClassBuilder, MethodFlags, Version};

/// The message for the last instruction of `T.m(long, T, int)`.
#[track_caller]
fn check(expected: impl Into<Option<&'static str>>, body: impl FnOnce(&mut Assembler<'_, '_>)) {
    let bytes =
        ClassBuilder::new("T", Version::java(5)).method(MethodFlags::empty(), "m", "(JLT;I)V", body).finish().unwrap();
    let file = classfile::parse(&bytes).unwrap();
    let method = file.method(0).unwrap();
    let (last, _) = method.code().unwrap().unwrap().instructions().last().unwrap().unwrap();
    assert_eq!(null_message(method, last).as_deref(), expected.into());
}

#[test]
fn each_action_finds_its_operand() {
    check(r#"Cannot store to long array because "null" is null"#, |c| _ = c.aconst_null().iconst(0).lload(1).lastore());
    check(r#"Cannot load from byte/boolean array because "null" is null"#, |c| _ = c.aconst_null().iconst(0).baload());
    check(r#"Cannot assign field "f" because "null" is null"#, |c| {
        _ = c.aconst_null().lload(1).putfield("T", "f", "J")
    });
    check(r#"Cannot throw exception because "T.e" is null"#, |c| {
        _ = c.getstatic("T", "e", "LE;").checkcast("F").athrow()
    });
    check(r#"Cannot exit synchronized block because "null" is null"#, |c| {
        c.aload(0).aconst_null().dup_x1().pop().swap().monitorexit();
    });
}

#[test]
fn an_exception_made_by_hand_has_no_message() {
    check(None, |c| _ = c.construct("java/lang/NullPointerException"));
    check(None, |c| _ = c.aconst_null().invokestatic("T", "f", "(LT;)V"));
}

#[test]
fn variables_are_named_by_table_then_by_role() {
    check(r#"Cannot read field "g" because "this.f" is null"#, |c| {
        _ = c.aload(0).getfield("T", "f", "LT;").getfield("T", "g", "I")
    });
    check(r#"Cannot read the array length because "<parameter2>" is null"#, |c| _ = c.aload(3).arraylength());
    check(r#"Cannot read the array length because "<local3>" is null"#, |c| {
        _ = c.aload(3).dup().astore(3).arraylength()
    });
    check(r#"Cannot read the array length because "name" is null"#, |c| {
        let (start, end) = (c.here(), c.label());
        c.aload(3).bind(end).arraylength().local(3, "name", "[I", start, end);
    });
}

#[test]
fn only_object_and_string_lose_their_package() {
    let expected = "Cannot invoke \"java.lang.StringBuilder.append(Object)\" because the return value of \
                    \"String.f(StringBuilder, java.util.List[], int)\" is null";
    check(expected, |c| {
        c.aconst_null().aconst_null().iconst(0);
        c.invokestatic("java/lang/String", "f", "(Ljava/lang/StringBuilder;[Ljava/util/List;I)LT;").aload(0);
        c.invokevirtual("java/lang/StringBuilder", "append", "(Ljava/lang/Object;)V");
    });
}

#[test]
fn long_paths_and_computed_indices_are_cut() {
    check(r#"Cannot read the array length because "<array>[2][3][4][5][6]" is null"#, |c| {
        (0..7).fold(c.aload(3), |c, index| c.iconst(index).aaload()).arraylength();
    });
    check(r#"Cannot read the array length because "<parameter2>[...][<parameter3>]" is null"#, |c| {
        c.aload(3).iload(4).ineg().aaload().iload(4).aaload().arraylength();
    });
}

#[test]
fn a_null_from_either_of_two_paths_has_no_name() {
    check("Cannot enter synchronized block", |c| {
        let joined = c.label();
        c.aload(3).iload(4).ifeq(joined).pop().aconst_null().bind(joined).monitorenter();
    });
}
