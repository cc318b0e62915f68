//! Limits, errors and corners of the public API.

use cortado_classfile::attribute::{FrameKind, MAX_NESTING};
use cortado_classfile::build::BuildErrorKind;
use cortado_classfile::constpool::ReferenceKind;
use cortado_classfile::signature::{self, ClassSignature, MethodSignature, Type};
use cortado_classfile::*;

fn class() -> ClassBuilder<'static> {
    ClassBuilder::new("T", Version::java(17))
}

fn assemble(body: impl FnOnce(&mut Assembler<'_, '_>)) -> Result<Vec<u8>, BuildError> {
    class().method(MethodFlags::STATIC, "m", "(J)V", body).finish()
}

fn with_code<T>(body: impl FnOnce(&mut Assembler<'_, '_>), look: impl FnOnce(Code<'_>) -> T) -> T {
    look(parse(&assemble(body).unwrap()).unwrap().method(0).unwrap().code().unwrap().unwrap())
}

#[test]
fn the_shortest_form_is_chosen() {
    let bytes = |body: fn(&mut Assembler<'_, '_>)| with_code(body, |code| code.bytes().to_vec());
    assert_eq!(bytes(|code| _ = code.iconst(-1).iconst(6).iconst(128)), [0x02, 0x10, 6, 0x11, 0, 128]);
    assert_eq!(bytes(|code| _ = code.aload(3).aload(4).aload(256)), [0x2d, 0x19, 4, 0xc4, 0x19, 1, 0]);
    assert_eq!(bytes(|code| _ = code.iinc(1, -128).iinc(1, 128)), [0x84, 1, 0x80, 0xc4, 0x84, 0, 1, 0, 128]);
    assert_eq!(bytes(|code| _ = code.fconst(2.0).fconst(-0.0).lconst(1).lconst(2)), [0x0d, 0x12, 7, 0x0a, 0x14, 0, 8]);
}

#[test]
fn limits_are_computed() {
    let limits = |body: fn(&mut Assembler<'_, '_>)| with_code(body, |code| (code.max_stack(), code.max_locals()));
    assert_eq!(limits(|code| _ = code.return_()), (0, 2));
    assert_eq!(limits(|code| _ = code.lload(0).dup2().ladd().lstore(5).return_()), (4, 7));
    assert_eq!(limits(|code| _ = code.aconst_null().invokeinterface("I", "f", "()D").iconst(1).return_()), (3, 2));
    let subroutine = |code: &mut Assembler<'_, '_>| {
        let finally = code.label();
        code.jsr(finally).iconst(0).return_().bind(finally).astore(2).ret(2);
    };
    assert_eq!(limits(subroutine), (1, 3));
    for deep in [0, 1] {
        let switch = |code: &mut Assembler<'_, '_>| {
            let targets: [Label; 2] = code.labels();
            code.iconst(0).switch(&[(7, targets[0])], targets[1]);
            code.bind(targets[deep]).lconst(0).dup2().return_().bind(targets[1 - deep]).return_();
        };
        assert_eq!(with_code(switch, |code| code.max_stack()), 4);
    }
    let handler = |code: &mut Assembler<'_, '_>| {
        let (start, end) = (code.here(), code.return_().here());
        code.dup().athrow().catch_all(start, end, end);
    };
    assert_eq!(limits(handler), (2, 2));
}

#[test]
fn a_jump_is_widened_only_when_it_must_be() {
    let opcode = |gap: usize| {
        let body = |code: &mut Assembler<'_, '_>| {
            let far = code.label();
            code.goto(far).raw(&vec![0; gap]).bind(far).return_();
        };
        with_code(body, |code| Opcode::from_byte(code.bytes()[0]).unwrap())
    };
    assert_eq!([opcode(32764), opcode(32765)], [Opcode::Goto, Opcode::GotoW]);
}

#[test]
fn mistakes_in_building_are_reported() {
    use BuildErrorKind::*;
    let kind = |body: fn(&mut Assembler<'_, '_>)| assemble(body).unwrap_err().kind;
    assert!(assemble(|code| _ = code.raw(&[0; 65535])).is_ok());
    assert_eq!(kind(|code| _ = code.raw(&[0; 65536])), CodeTooLong(65536));
    assert_eq!(kind(|code| _ = code.op(Instruction::Goto(0))), UnboundLabel);
    assert_eq!(kind(|code| _ = code.lload(65535)), TooLarge);
    assert_eq!(kind(|code| _ = code.frame(FrameKind::Chop(4))), TooLarge);
    assert_eq!(kind(|code| _ = code.frame(FrameKind::Same).frame(FrameKind::Same)), DuplicateFrame(0));
    assert_eq!(kind(|code| _ = code.op(Instruction::Neg(Kind::Void))), NoOpcode("Neg(Void)".into()));
    let twice = |code: &mut Assembler<'_, '_>| {
        let label = code.here();
        code.switch(&[(1, label), (1, label)], label).bind(label);
    };
    assert_eq!(assemble(twice).unwrap_err().to_string(), "two cases for key 1 in method m(J)V");
    let far = |code: &mut Assembler<'_, '_>| {
        let far = code.label();
        code.iconst(0).ifeq(far).raw(&[0; 40000]).bind(far).frame(FrameKind::Same).return_();
    };
    assert_eq!(kind(far), MissingFrame(9));
    assert_eq!(
        class().add_raw_attribute(Place::LastField, "A", []).finish().unwrap_err().kind,
        NoSuchPlace(Place::LastField)
    );

    let mut crowded = class();
    crowded.interfaces_mut().resize(65536, Default::default());
    assert_eq!(crowded.finish().unwrap_err().kind, TooLarge);
}

#[test]
fn editing_keeps_indices_and_unknown_attributes() {
    let mut original = class();
    let target = original.constant(|pool| pool.method_ref("B", "link", "()V"));
    let handle = original.constant(|pool| pool.method_handle(ReferenceKind::InvokeStatic, target));
    assert_eq!([original.bootstrap(handle, &[]), original.bootstrap(handle, &[])], [0, 0]);
    let bytes =
        original.source_file("T.java").add_raw_attribute(Place::Class, "Own", target.0.to_be_bytes()).finish().unwrap();

    let original = parse(&bytes).unwrap();
    let mut copy = original.edit();
    assert_eq!(copy.bootstrap(handle, &[handle.into()]), 1);
    let bytes = copy.extends("A").default_constructor().remove_attribute(Place::Class, "SourceFile").finish().unwrap();

    let copy = parse(&bytes).unwrap();
    assert_eq!(copy.attributes().find("Own").unwrap().bytes(), target.0.to_be_bytes());
    assert_eq!(copy.pool().method_ref(target).unwrap().name, "link");
    assert_eq!(copy.attributes().bootstrap_methods().unwrap().unwrap().map(Result::unwrap).count(), 2);
    assert_eq!((copy.attributes().source_file(), copy.super_name().unwrap().unwrap()), (Ok(None), Mutf8::new(b"A")));
}

#[test]
fn a_class_newer_than_any_known_is_read() {
    let bytes = class().version(Version { major: 200, minor: 0 }).source_file("T.java").finish().unwrap();
    assert_eq!(testing::check_class(&bytes), Ok(()));
    assert!(FormatCheck::default().parse(&bytes).is_err());
}

#[test]
fn an_attribute_means_nothing_before_its_version() {
    let host = |release| {
        let bytes =
            class().version(Version::java(release)).add_raw_attribute(Place::Class, "NestHost", [9]).finish().unwrap();
        parse(&bytes).unwrap().attributes().nest_host().map_err(|error| (bytes.len() - error.offset, error.kind))
    };
    assert_eq!([host(10), host(11)], [Ok(None), Err((1, ErrorKind::Truncated))]);
}

#[test]
fn malformed_instructions_say_where() {
    let error = |code: &[u8]| Instructions::new(code).find_map(Result::err).map(|error| (error.offset, error.kind));
    assert_eq!(error(&[0, 0xca]), Some((1, ErrorKind::UnknownOpcode(0xca))));
    assert_eq!(error(&[0xc4, 0x60]), Some((1, ErrorKind::UnknownOpcode(0x60))));
    assert_eq!(error(&[0xbc, 3]), Some((1, ErrorKind::UnknownArrayType(3))));
    assert_eq!(error(&[0x11, 0]), Some((1, ErrorKind::Truncated)));
    let table = |low: i32, high: i32| error(&[[0xaa, 0, 0, 0], [0; 4], low.to_be_bytes(), high.to_be_bytes()].concat());
    assert_eq!(table(1, 0), Some((4, ErrorKind::BadSwitch)));
    assert_eq!(table(i32::MIN, i32::MAX), Some((4, ErrorKind::Truncated)));
}

#[test]
fn lines_are_found_as_hotspot_finds_them() {
    let body = |code: &mut Assembler<'_, '_>| _ = code.nop().line(5).line(6).nop().nop().line(2).return_();
    assert_eq!(
        with_code(body, |code| [0, 1, 2, 3].map(|bci| code.line_number(bci))),
        [None, Some(5), Some(6), Some(2)]
    );
}

#[test]
fn a_line_that_starts_inside_an_instruction_is_spliced_from_the_next() {
    let rows = Encoded::from_iter([attribute::LineNumber { start: 1, line: 9 }]);
    let lines = Attribute::LineNumberTable(rows.table());
    let bytes = assemble(|code| _ = code.iconst(1000).return_().attribute(&lines)).unwrap();
    let file = parse(&bytes).unwrap();
    let (old, mut copy) = (file.method(0).unwrap().code().unwrap().unwrap(), file.edit());
    copy.assemble(0, |code| _ = code.splice(&old, |code, _, instruction| _ = code.op(instruction)));
    let bytes = copy.finish().unwrap();
    let file = parse(&bytes).unwrap();
    let new = file.method(0).unwrap().code().unwrap().unwrap();
    assert_eq!([0, 3].map(|bci| new.line_number(bci)), [None, Some(9)]);
}

#[test]
fn deep_annotations_are_refused() {
    let value = |depth: usize| {
        let contents = [b"[\0\x01".repeat(depth), b"I\0\x01".to_vec()].concat();
        let mut class = class();
        class.declare_method(MethodFlags::NATIVE, "m", "()V").add_raw_attribute(
            Place::LastMethod,
            "AnnotationDefault",
            contents,
        );
        let bytes = class.finish().unwrap();
        parse(&bytes).unwrap().method(0).unwrap().attributes().annotation_default().err().map(|error| error.kind)
    };
    assert_eq!(
        [value(MAX_NESTING), value(MAX_NESTING + 1), value(100_000)],
        [None, Some(ErrorKind::TooDeep), Some(ErrorKind::TooDeep)]
    );
}

#[test]
fn signatures_read_as_java() {
    let text = |text: &'static str| Mutf8::new(text.as_bytes());
    let class = ClassSignature::parse(text("<K:La/B;:Lc<-TK;>;L::Ld;>La/B<*>.C<[TK;>;Ld;")).unwrap();
    assert_eq!(class.to_string(), "<K extends a.B & c<? super K>, L extends d> extends a.B<?>.C<K[]> implements d");
    let method = MethodSignature::parse(text("<E:La;>(I[[TE;)V^TE;^La;")).unwrap();
    assert_eq!(method.to_string(), "<E extends a> void (int, E[][]) throws E, a");
    assert_eq!(Type::parse(text("La<I>;")), Err(signature::Error::Malformed(3)));

    let nested = |depth| Type::parse(&Mutf8::encode(&("La<".repeat(depth) + "*" + &">;".repeat(depth)))).err();
    assert_eq!([nested(signature::MAX_NESTING), nested(10_000)], [None, Some(signature::Error::TooDeep(194))]);
}

#[test]
fn every_kind_of_jump_reaches_a_near_and_a_far_target() {
    use Instruction::*;
    type Jump = fn(&mut Assembler<'_, '_>, Label);
    let (equal, unequal) = (Condition::Eq, Condition::Ne);
    // Each jump, its short form to 3, and what it starts with when it must reach 40,005 or 40,008.
    let jumps: [(Jump, _, _); 6] = [
        (|code, to| _ = code.ifeq(to), If(equal, 3), If(unequal, 8)),
        (|code, to| _ = code.if_icmpeq(to), IfIcmp(equal, 3), IfIcmp(unequal, 8)),
        (|code, to| _ = code.if_acmpeq(to), IfAcmp(equal, 3), IfAcmp(unequal, 8)),
        (|code, to| _ = code.ifnull(to), IfNull(3), IfNonNull(8)),
        (|code, to| _ = code.ifnonnull(to), IfNonNull(3), IfNull(8)),
        (|code, to| _ = code.jsr(to), Jsr(3), Jsr(40_005)),
    ];
    for (jump, near, far) in jumps {
        for (gap, expected) in [(0, near), (40_000, far)] {
            let mut old = ClassBuilder::new("T", Version::java(5));
            old.method(MethodFlags::STATIC, "m", "()V", |code| {
                let target = code.label();
                jump(code, target);
                code.raw(&vec![0; gap]).bind(target).return_();
            });
            let bytes = old.finish().unwrap();
            let file = parse(&bytes).unwrap();
            let code = file.method(0).unwrap().code().unwrap().unwrap();
            assert_eq!(code.instruction_at(0).unwrap().0, expected);
            if gap > 0 && !matches!(expected, Jsr(_)) {
                assert_eq!(code.instruction_at(3).unwrap().0, Goto(40_008));
            }
        }
    }
}

#[test]
fn splicing_needs_the_constant_pool_of_the_code() {
    let build = |name: &str, text: &str| {
        let mut class = ClassBuilder::new(name, Version::java(5));
        class.method(MethodFlags::STATIC, "m", "()V", |code| _ = code.ldc(text).pop().return_()).finish().unwrap()
    };
    let source_bytes = build("Source", "one");
    let source = parse(&source_bytes).unwrap();
    let original = source.method(0).unwrap().code().unwrap().unwrap();
    let splice_into = |mut class: ClassBuilder<'_>| {
        let copy =
            |code: &mut Assembler<'_, '_>| _ = code.splice(&original, |code, _, instruction| _ = code.op(instruction));
        class.method(MethodFlags::STATIC, "copy", "()V", copy).finish().map_err(|error| error.kind)
    };
    let expected = Err(BuildErrorKind::ForeignCode("Source".into()));
    assert_eq!(splice_into(ClassBuilder::new("Target", Version::java(5))), expected);
    assert_eq!(splice_into(parse(&build("Source", "two")).unwrap().edit()), expected);

    // An edited copy of the class still has every constant at its index.
    let edited = splice_into(source.edit()).unwrap();
    let edited_twice = splice_into(parse(&edited).unwrap().edit()).unwrap();
    let file = parse(&edited_twice).unwrap();
    assert_eq!(file.method(2).unwrap().code().unwrap().unwrap().bytes(), original.bytes());
}
