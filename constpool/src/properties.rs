//! The crate's properties, and the edges that random inputs seldom reach.

use crate::testing::{self, Entry};
use crate::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::HashMap;
use std::string::{String, ToString};
use std::{format, sync::Barrier, thread, vec::Vec};

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_java_string_round_trips(units in testing::utf16()) {
        let text = Mutf8Buf::from_utf16(&units);
        prop_assert!(text.is_valid() && !text.as_bytes().contains(&0));
        prop_assert_eq!(text.utf16().collect::<Vec<_>>(), units.clone());
        prop_assert_eq!(text.to_string_lossy(), String::from_utf16_lossy(&units));
    }

    #[test]
    fn escaped_text_round_trips(
        units in vec(prop::sample::select(&[0, 0x41, 0xfffd, 0xd800, 0xdb42, 0xdb43, 0xdc00, 0xdfffu16]), 0..8),
    ) {
        let text = Mutf8Buf::from_utf16(&units);
        prop_assert_eq!(Mutf8Buf::from_escaped(&text.to_string()), text);
    }

    #[test]
    fn descriptors_have_at_most_255_dimensions(
        dimensions in 250..260usize,
        element in prop::sample::select(&["I", "Lp/Name;"]),
    ) {
        let text = Mutf8Buf::from("[".repeat(dimensions) + element);
        prop_assert_eq!(FieldType::parse(&text).is_ok(), dimensions <= 255);
    }

    #[test]
    fn any_rust_string_round_trips(text in "(?s)[^\u{e0800}-\u{e0fff}]{0,12}") {
        let encoded = Mutf8::encode(&text);
        prop_assert!(*encoded == *text);
        prop_assert_eq!(encoded.to_string(), text.clone());
        prop_assert_eq!(&*Mutf8Buf::from(text.clone()), &*encoded);
    }

    #[test]
    fn bytes_are_valid_just_when_they_round_trip(
        bytes in vec(prop::sample::select(&[0, 0x41, 0x80, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xe0, 0xed, 0xf0u8]), 0..4),
    ) {
        let text = Mutf8::new(&bytes);
        prop_assert_eq!(text.is_valid(), *text.utf16().collect::<Mutf8Buf>() == *text);
    }

    #[test]
    fn descriptors_come_apart_as_they_were_joined(
        parameters in vec(testing::field_descriptor(), 0..6),
        result in prop::option::of(testing::field_descriptor()),
    ) {
        let text = Mutf8Buf::from(format!("({}){}", parameters.concat(), result.as_deref().unwrap_or("V")));
        let parsed = MethodDescriptor::parse(&text)?;
        prop_assert_eq!(parsed.parameters().map(|found| found.text().to_string()).collect::<Vec<_>>(), parameters.clone());
        prop_assert_eq!(parsed.result().map(|found| found.text().to_string()), result);
        prop_assert_eq!(parsed.slots(), parameters.len() + parameters.iter().filter(|p| matches!(&***p, "J" | "D")).count());
        for length in 0..text.len() {
            prop_assert!(MethodDescriptor::parse(Mutf8::new(&text.as_bytes()[..length])).is_err());
        }
    }

    #[test]
    fn equal_constants_get_one_index(entries in vec(testing::entry(), 0..24), reopen_at in 0..24usize) {
        let (mut builder, mut model) = (PoolBuilder::new(), HashMap::new());
        for (position, entry) in entries.iter().chain(&entries).enumerate() {
            if position == reopen_at {
                let file = [b"prefix", builder.as_bytes(), b"suffix"].concat();
                builder = PoolBuilder::from(&ConstantPool::parse(&file, 6)?);
            }
            let index = entry.add_to(&mut builder)?;
            prop_assert_eq!(*model.entry(entry).or_insert(index), index);
        }
        let pool = ConstantPool::parse(builder.as_bytes(), 0)?;
        prop_assert_eq!(testing::check_pool(&pool), Ok(()));
        for (entry, index) in model {
            prop_assert_eq!(&Entry::read(&pool, index)?, entry);
            prop_assert_eq!(&Entry::read(&builder.view(), index)?, entry);
        }
    }

    #[test]
    fn damage_gives_errors_inside_the_input(pool in testing::pool(), at: prop::sample::Index, byte: u8) {
        let mut bytes = pool.as_bytes().to_vec();
        let at = at.index(bytes.len());
        prop_assert_eq!(ConstantPool::parse(&bytes[..at], 0).unwrap_err().kind, ErrorKind::Truncated);
        bytes[at] = byte;
        let errors = match ConstantPool::parse(&bytes, 0) {
            Ok(pool) => (0..=pool.count()).filter_map(|index| Entry::read(&pool, Index(index)).err()).collect(),
            Err(error) => std::vec![error],
        };
        prop_assert!(errors.iter().all(|error| error.offset <= bytes.len()));
    }

    #[test]
    fn symbols_are_equal_just_when_their_texts_are(names in vec(testing::name(), 0..16)) {
        let mut table = SymbolTable::new();
        let symbols: Vec<_> = names.iter().map(|name| table.intern(name)).collect();
        for (name, &symbol) in names.iter().zip(&symbols) {
            prop_assert_eq!(table.get(name), Some(symbol));
            prop_assert_eq!(table.text(symbol).unwrap(), name.as_str());
        }
        prop_assert_eq!(table.len(), names.iter().collect::<std::collections::HashSet<_>>().len());
    }
}

#[test]
fn racing_resolvers_agree() {
    let (pool, all_resolving) = (RuntimePool::new(20), Barrier::new(4));
    let resolve_all = |resolver: usize| -> Vec<usize> {
        let resolve = || {
            all_resolving.wait();
            Ok::<_, ()>(resolver)
        };
        (1..20).map(|index| *pool.get_or_resolve(index, resolve).unwrap()).collect()
    };
    let seen =
        thread::scope(|scope| [0, 1, 2, 3].map(|id| scope.spawn(move || resolve_all(id))).map(|t| t.join().unwrap()));
    let kept: Vec<_> = pool.iter().map(|(_, &winner)| winner).collect();
    assert!(seen.iter().all(|winners| *winners == kept));
}

#[test]
fn a_failed_resolution_leaves_the_cell_empty() {
    let pool = RuntimePool::new(2);
    assert_eq!(pool.get_or_resolve(1, || Err("no")), Err("no"));
    assert_eq!((pool.get(1), pool.get(2)), (None, None));
    assert_eq!((*pool.set(1, 'a'), *pool.set(1, 'b')), ('a', 'a'));
}

#[test]
#[should_panic = "has no entry 2"]
fn a_cell_past_the_count_cannot_be_set() {
    RuntimePool::new(2).set(2, ());
}

#[test]
fn a_full_pool_is_reported_and_unharmed() {
    let mut pool = PoolBuilder::new();
    (1..65534).for_each(|value| assert_eq!(pool.literal(value), Ok(Index(value as u16))));
    assert_eq!(pool.literal(1i64), Err(BuildError::Full));
    assert_eq!(pool.literal(0), Ok(Index(65534)));
    assert_eq!(pool.literal(-1), Err(BuildError::Full));
    assert_eq!(pool.literal(7), Ok(Index(7)));
    assert_eq!(pool.utf8("é".repeat(32768)), Err(BuildError::TextTooLong(65536)));
    assert_eq!(ConstantPool::parse(pool.as_bytes(), 0).unwrap().range(), 0..pool.as_bytes().len());
}

#[test]
fn errors_say_what_and_where() {
    let error = |bytes: &[u8]| ConstantPool::parse(bytes, 0).map(drop).map_err(|error| (error.offset, error.kind));
    assert_eq!(error(&[0, 0]), Err((0, ErrorKind::ZeroCount)));
    assert_eq!(error(&[0, 3, 7, 0, 1, 2, 0, 0]), Err((5, ErrorKind::UnknownTag(2))));
    assert_eq!(error(&[0, 2, 5, 0, 0, 0, 0, 0, 0, 0, 0]), Err((2, ErrorKind::Overrun(Index(1)))));

    let pool = ConstantPool::parse(&[0, 4, 5, 0, 0, 0, 0, 0, 0, 0, 9, 7, 0, 1], 0).unwrap();
    assert_eq!(pool.get(1), Ok(Constant::Long(9)));
    assert_eq!(pool.get(2).unwrap_err().kind, ErrorKind::NoEntry(Index(2)));
    assert_eq!(
        pool.class_name(ClassIndex(3)).unwrap_err().to_string(),
        "constant #1 is a Long, not a Utf8 at offset 2"
    );
    assert!(matches!(testing::check_pool(&pool), Err(testing::Violation::Unreadable(Error { offset: 2, .. }))));
}

#[test]
fn method_descriptors_display_as_in_java() {
    let parse = |text| MethodDescriptor::parse(Mutf8::new(text)).unwrap();
    assert_eq!(parse(b"(I[[Ljava/lang/String;)V").to_string(), "void (int, java.lang.String[][])");
    assert_eq!(parse(b"()[J").named("f").to_string(), "long[] f()");
}

#[test]
fn text_is_encoded_as_the_jvms_says() {
    assert_eq!(Mutf8::encode("a\0é😀").as_bytes(), b"a\xc0\x80\xc3\xa9\xed\xa0\xbd\xed\xb8\x80");
    let overlong = Mutf8::new(b"\xc1\x81");
    assert!(overlong.is_well_formed() && !overlong.is_valid() && !Mutf8::new(b"\xc1").is_well_formed());
    assert_eq!(format!("{:?}", Mutf8Buf::from_utf16(&[0x27, 0x0a, 0xd800])), r#""'\n\u{d800}""#);
}

#[test]
fn field_types_come_apart() {
    let parse = |text: &'static str| FieldType::parse(Mutf8::new(text.as_bytes()));
    let matrix = parse("[[Ljava/lang/String;").unwrap();
    assert_eq!((matrix.to_string().as_str(), matrix.dimensions()), ("java.lang.String[][]", 2));
    assert_eq!(matrix.component().unwrap().class_name().unwrap(), "[Ljava/lang/String;");
    assert_eq!(matrix.element().class_name().unwrap(), "java/lang/String");
    for kind in Kind::PRIMITIVES {
        assert_eq!(FieldType::parse(Mutf8::new(&[kind.letter()])).map(FieldType::kind), Ok(kind));
    }
    assert!(["", "V", "L;", "La", "[", "[V"].iter().all(|text| parse(text).is_err()));
    assert_eq!(parse("II"), Err(descriptor::Error { position: 1 }));
    assert!(FieldType::parse(&Mutf8::encode(&("[".repeat(256) + "I"))).is_err());
}

#[test]
fn a_bad_byte_is_found_anywhere_in_plain_text() {
    for (length, bad) in (1..20).flat_map(|length| [(length, 0), (length, 0x80), (length, 0xff)]) {
        for at in 0..length {
            let mut bytes = std::vec![1; length];
            assert!(Mutf8::new(&bytes).is_valid());
            bytes[at] = bad;
            assert!(!Mutf8::new(&bytes).is_valid(), "{bytes:?}");
        }
    }
}

#[test]
fn kinds_are_as_the_jvms_lists_them() {
    use Kind::*;
    for (kind, descriptor, name, slots, size, on_stack) in [
        (Boolean, "Z", "boolean", 1, 1, Int),
        (Byte, "B", "byte", 1, 1, Int),
        (Char, "C", "char", 1, 2, Int),
        (Short, "S", "short", 1, 2, Int),
        (Int, "I", "int", 1, 4, Int),
        (Long, "J", "long", 2, 8, Long),
        (Float, "F", "float", 1, 4, Float),
        (Double, "D", "double", 2, 8, Double),
        (Reference, "Ljava/lang/Object;", "reference", 1, 4, Reference),
        (Void, "V", "void", 0, 0, Void),
    ] {
        assert_eq!((kind.erased(), kind.to_string().as_str()), (descriptor, name));
        assert_eq!((kind.slots(), kind.size(), kind.computational()), (slots, size, on_stack));
        assert_eq!(Kind::from_letter(descriptor.as_bytes()[0]), Some(kind));
        let method = Mutf8Buf::from(format!("(){descriptor}"));
        assert_eq!(MethodDescriptor::parse(&method).map(MethodDescriptor::result_kind), Ok(kind));
    }
}

#[test]
fn a_malformed_descriptor_says_where() {
    for (text, position) in [("I", 0), ("(IJX)V", 3), ("(La;II", 6), ("(IJ)VV", 4)] {
        assert_eq!(MethodDescriptor::parse(Mutf8::new(text.as_bytes())), Err(descriptor::Error { position }));
    }
}

#[test]
fn text_is_the_same_in_each_form() {
    let text = Mutf8Buf::from("a\0");
    let mut joined = Mutf8Buf::from(Mutf8::new(b"a"));
    joined.append(&Mutf8::encode("\0"));
    assert!(joined == "a\0" && joined != "a" && *joined != *"a" && *joined != *"b\0");
    assert!(<&Mutf8>::default().is_empty() && !text.is_empty());
    assert_eq!(AsRef::<[u8]>::as_ref(&*text), b"a\xc0\x80");
    assert_eq!((text.to_string(), text.as_str(), Mutf8::new(b"a").as_str()), ("a\0".into(), None, Some("a")));
    assert_eq!(text.utf16().size_hint(), (1, Some(3)));
    assert_eq!(text.clone().into_bytes(), b"a\xc0\x80");
    assert!(std::collections::HashSet::from([joined]).contains(&*text));

    let mut pool = PoolBuilder::new();
    let index = pool.string("a\0").unwrap();
    let found = [pool.literal("a\0"), pool.literal(&*text), pool.literal(&text), pool.literal(text.to_string())];
    assert_eq!(found, [Ok(index); 4]);
    assert_eq!(format!("{pool:?}"), format!("{:?}", pool.view()));
}
