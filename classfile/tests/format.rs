//! Format checking against the installed JDK's own verdicts.

#[path = "support/jdk.rs"]
mod jdk;

use cortado_classfile::*;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// What the JDK's JVM says of each class, in printable ASCII.
fn their_verdicts(classes: &[Vec<u8>]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("classes");
    let framed = classes.iter().flat_map(|bytes| [&(bytes.len() as u32).to_be_bytes(), &bytes[..]].concat());
    std::fs::write(&file, framed.collect::<Vec<_>>()).unwrap();
    let output = jdk::output(jdk::tool("java").arg(jdk::source("Define.java")).arg(file));
    assert_eq!(output.lines().count(), classes.len());
    output.lines().map(String::from).collect()
}

fn our_verdict(bytes: &[u8], release: u16) -> String {
    let verdict = match (FormatCheck { release, ..FormatCheck::default() }).parse(bytes) {
        Ok(_) => "accepted".into(),
        Err(error) => format!("{}: {error}", error.kind.class_name()),
    };
    verdict.chars().filter(|c| (' '..='~').contains(c)).collect()
}

/// Changes one byte, and now and then the version too.
fn damage(original: &[u8], random: &mut TestRng) -> Vec<u8> {
    let mut below = |bound: usize| random.next_u32() as usize % bound;
    let mut bytes = original.to_vec();
    if below(4) == 0 {
        bytes[7] = 45 + below(usize::from(bytes[7]) - 44) as u8;
    }
    let start = [0, parse(original).unwrap().pool().range().end][below(2)];
    let at = start + below(bytes.len() - start);
    bytes[at] = match below(4) {
        0 => bytes[at] ^ 1 << below(8),
        1 => b"\0./;[<>()VL1 "[below(13)],
        2 => bytes[at].wrapping_sub(1),
        _ => below(64) as u8,
    };
    bytes
}

#[test]
fn damaged_classes_get_the_verdict_of_the_jdk() {
    let (originals, release) = (jdk::sample_classes(), jdk::release());
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let damaged: Vec<_> = originals.iter().cycle().take(8000).map(|bytes| damage(bytes, &mut random)).collect();
    let (mut compared, mut reworded) = (0, Vec::new());
    for (bytes, theirs) in damaged.iter().zip(their_verdicts(&damaged)) {
        let ours = our_verdict(bytes, release);
        // A JVM loads superinterfaces as it reads, and may fail there before it comes to the damage.
        if !["accepted", "ClassFormatError", "UnsupportedClass", "ACC_MODULE"].iter().any(|word| theirs.contains(word))
        {
            continue;
        }
        assert_eq!(ours.split(':').next(), theirs.split(':').next(), "{ours} | {theirs}");
        // Where the outline is broken, that is our complaint; HotSpot's is the first oddity that follows from it.
        if parse(bytes).is_ok() && !ours.ends_with("Truncated class file") {
            compared += 1;
            reworded.extend((ours != theirs).then_some((ours, theirs)));
        }
    }
    // A class with two faults may be refused for either.
    assert!(compared > 4000 && reworded.len() < compared / 100, "of {compared}: {reworded:#?}");
}

/// Classes with one fault or oddity each.
fn odd_classes() -> Vec<Vec<u8>> {
    let mut classes = Vec::new();
    let mut add = |release, change: &dyn Fn(&mut ClassBuilder<'_>)| {
        let mut class = ClassBuilder::new("T", Version::java(release));
        change(&mut class);
        classes.push(class.finish().unwrap());
    };
    let (field, native) = (FieldFlags::STATIC, MethodFlags::NATIVE);
    let (deep, too_deep) = ("[".repeat(255) + "I", "[".repeat(256) + "I");
    let (wide, too_wide) = (format!("({})V", "J".repeat(127)), format!("({}I)V", "J".repeat(127)));

    for release in [1, 4, 5, 7, 8, 11, 17] {
        for name in [
            "", "a;b", "a/b", "a//b", "/a", "a/", "a.b", "a[", "<f>", "<init>", "<clinit>", "a b", "1", "é", "a€\0",
            "a×", "😀", "\0",
        ] {
            add(release, &|class| _ = class.field(field, name, "I"));
            add(release, &|class| _ = class.field(field, "f", format!("L{name};")));
            add(release, &|class| _ = class.pool().class(name));
            add(release, &|class| _ = class.pool().method_ref("A", name, "()V"));
            add(release, &|class| _ = class.pool().method_ref("A", name, "(I)I"));
            add(release, &|class| _ = class.pool().interface_method_ref("A", name, "(I)V"));
            add(release, &|class| {
                class.method(MethodFlags::STATIC, "m", "(I)V", |code| {
                    let start = code.here();
                    let end = code.return_().here();
                    code.local(0, name, "I", start, end);
                });
            });
        }
        for descriptor in ["", "V", "II", "La", "[", &deep, &too_deep, "()", "(V)V", "(I", "()VV", &wide, &too_wide] {
            add(release, &|class| _ = class.field(field, "f", descriptor));
            add(release, &|class| _ = class.declare_method(native, "m", descriptor));
            add(release, &|class| _ = class.pool().method_type(descriptor));
        }
        for bits in (0..16).flat_map(|high| (0..=high).map(move |low| 1 << high | 1 << low)) {
            add(release, &|class| _ = class.flags(ClassFlags::from_bits_retain(bits)));
            add(release, &|class| _ = class.field(FieldFlags::from_bits_retain(bits), "f", "I"));
            add(release, &|class| _ = class.interface().field(FieldFlags::from_bits_retain(bits | 0x18), "f", "I"));
            for (name, extra) in [("m", 0), ("m", 0x401), ("<init>", 0), ("<clinit>", 0)] {
                let flags = MethodFlags::from_bits_retain(bits | extra);
                add(release, &|class| _ = class.declare_method(flags, name, "()V"));
                add(release, &|class| _ = class.interface().declare_method(flags, name, "()V"));
            }
        }
        // Junk is refused only where the version gives the name a meaning, and HotSpot looks inside.
        for name in
            ["Signature", "NestHost", "EnclosingMethod", "RuntimeVisibleAnnotations", "Module", "Synthetic", "Own"]
        {
            for place in [Place::Class, Place::LastField, Place::LastMethod] {
                let junk = |class: &mut ClassBuilder<'_>, bytes: &[u8], times| {
                    class.field(field, "f", "I").declare_method(native, "m", "()V");
                    (0..times).for_each(|_| _ = class.add_raw_attribute(place, name, bytes));
                };
                add(release, &|class| junk(class, &[9, 9, 9], 1));
                add(release, &|class| junk(class, &[0, 1], 2));
            }
        }
        add(release, &|class| _ = class.pool().string(Mutf8Buf::from_utf16(&[0, 0xd800])));
        add(release, &|class| _ = class.pool().string(Mutf8::new(b"\xc1\x81")));
        add(release, &|class| _ = class.pool().module("m"));
        add(release, &|class| _ = class.pool().invoke_dynamic(0, "m", "()V"));
        add(release, &|class| _ = class.no_superclass());
        add(release, &|class| _ = class.extends("[I"));
        add(release, &|class| _ = class.interface().extends("java/lang/Number"));
        add(release, &|class| _ = class.implements("java/lang/Runnable").implements("java/lang/Runnable"));
        add(release, &|class| _ = class.field(field, "f", "La/B;").field(field, "f", "La/B;"));
        add(release, &|class| _ = class.declare_method(native, "m", "()La/B;").declare_method(native, "m", "()La/B;"));
        add(release, &|class| _ = class.constant_field(field, "f", "I", "text"));
        add(release, &|class| _ = class.constant_field(field, "f", "[I", 1));
        add(release, &|class| _ = class.constant_field(FieldFlags::FINAL, "f", "I", "text"));
        add(release, &|class| _ = class.method(MethodFlags::STATIC, "m", "()V", |_| {}));
        add(release, &|class| {
            _ = class.method(MethodFlags::STATIC, "m", "(J)V", |code| _ = code.return_().max_locals(1))
        });
    }
    for major in [44, 45, 55, 56, jdk::release() + 44, jdk::release() + 45] {
        for minor in [0, 2, 3, Version::PREVIEW] {
            add(1, &|class| _ = class.version(Version { major, minor }).default_constructor());
        }
    }
    classes
}

#[test]
fn odd_classes_get_the_message_of_the_jdk() {
    let (classes, release) = (odd_classes(), jdk::release());
    let verdicts = classes.iter().map(|bytes| (bytes[7], our_verdict(bytes, release))).zip(their_verdicts(&classes));
    let different: Vec<_> = verdicts.filter(|((_, ours), theirs)| ours != theirs).collect();
    assert!(different.is_empty(), "{}", different.iter().map(|row| format!("{row:?}\n")).collect::<String>());
}

#[test]
fn preview_classes_need_their_release_and_permission() {
    let check = |release, preview| {
        FormatCheck { release, preview, name: None }
            .check_version(Version { major: 61, minor: Version::PREVIEW })
            .is_ok()
    };
    assert_eq!([check(17, true), check(17, false), check(21, true)], [true, false, false]);
}
