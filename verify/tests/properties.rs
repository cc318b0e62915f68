//! What holds with no JDK at hand.

use classfile::attribute::{FrameKind, VerificationType};
use classfile::{Assembler, ClassBuilder, FieldFlags, MethodFlags, Mutf8, Opcode, Version};
use cortado_verify::strategy::{check, library, mutation, well_typed_class};
use cortado_verify::{ClassId, ClassSet, Error, Hierarchy, Operand, Problem, Rejection, Type, Unavailable};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::cell::RefCell;

fn any_class() -> impl Strategy<Value = Vec<u8>> {
    prop::sample::select(vec![1, 5, 6, 8, 17]).prop_flat_map(|release| well_typed_class(Version::java(release)))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn well_typed_classes_pass(bytes in any_class()) {
        check(&bytes)?;
    }

    #[test]
    fn a_mutant_that_passes_also_passes_with_computed_frames(
        bytes in well_typed_class(Version::java(17)),
        mutations in prop::collection::vec(mutation(), 10),
    ) {
        for mutant in mutations.iter().map(|mutation| mutation.apply(&bytes)) {
            if library().verify(&classfile::parse(&mutant)?).is_ok() {
                check(&mutant)?;
            }
        }
    }

    /// Format checking is left out on purpose.
    #[test]
    fn damage_gives_a_message_and_no_panic(bytes in any_class(), damage in any::<[(prop::sample::Index, u8); 20]>()) {
        for (position, byte) in damage {
            let mut bytes = bytes.clone();
            *position.get_mut(&mut bytes) = byte;
            let Ok(file) = classfile::parse(&bytes) else { continue };
            for error in [library().verify(&file).err(), library().compute_frames(&file).err()].into_iter().flatten() {
                prop_assert!(!error.to_string().is_empty());
            }
        }
    }
}

fn class(release: u16, descriptor: &str, body: impl FnOnce(&mut Assembler<'_, '_>)) -> Vec<u8> {
    ClassBuilder::new("Sample", Version::java(release))
        .method(MethodFlags::STATIC, "m", descriptor, body)
        .finish()
        .unwrap()
}

fn rejection(bytes: &[u8]) -> Rejection {
    match library().verify(&classfile::parse(bytes).unwrap()) {
        Err(Error::Rejected(rejection)) => *rejection,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_rejection_gives_the_place_and_both_types() {
    let call = |release| {
        class(release, "([[J)V", |code| _ = code.aload(0).invokestatic("A", "f", "(Ljava/lang/String;)V").return_())
    };
    for found in [rejection(&call(5)), rejection(&call(17))] {
        assert_eq!((found.offset, found.opcode), (1, Some(Opcode::InvokeStatic)));
        assert_eq!(found.problem, Problem::BadOperand(Operand::Argument));
        assert_eq!(found.found, Some(Type::Object("[[J".into())));
        assert_eq!(found.expected, Some(Type::Object("java/lang/String".into())));
    }
    assert_eq!(
        rejection(&call(17)).to_string(),
        "Bad type on operand stack\nException Details:\n  Location:\n    Sample.m([[J)V @1: invokestatic\n  \
         Reason:\n    Type '[[J' is not assignable to 'java/lang/String'"
    );
}

/// Notes the names that are asked for.
struct Spy(ClassSet, RefCell<Vec<String>>);

impl Hierarchy for Spy {
    type Class = ClassId;
    type Error = Unavailable;

    fn load(&self, name: &Mutf8) -> Result<ClassId, Unavailable> {
        self.1.borrow_mut().push(name.to_string());
        self.0.load(name)
    }

    fn name(&self, class: ClassId) -> &Mutf8 {
        self.0.name(class)
    }

    fn superclass(&self, class: ClassId) -> Option<ClassId> {
        self.0.superclass(class)
    }

    fn is_interface(&self, class: ClassId) -> bool {
        self.0.is_interface(class)
    }

    fn is_protected(&self, class: ClassId, name: &Mutf8, descriptor: &Mutf8) -> Option<bool> {
        self.0.is_protected(class, name, descriptor)
    }

    fn same_package(&self, a: ClassId, b: ClassId) -> bool {
        self.0.same_package(a, b)
    }
}

#[test]
fn classes_are_loaded_once_and_only_when_the_verdict_needs_them() {
    let missing = Err(Error::Hierarchy(Unavailable::Missing("Gone".into())));
    for (from, to, loads, verdict) in [
        ("Gone", "Gone", &[][..], Ok(())),
        ("Gone", "java/lang/Object", &[], Ok(())),
        ("Gone", "java/lang/Comparable", &["java/lang/Comparable"], Ok(())),
        ("Sample", "java/lang/Comparable", &["java/lang/Comparable"], Ok(())),
        ("java/lang/Long", "java/lang/Number", &["java/lang/Number", "java/lang/Long"], Ok(())),
        ("Gone", "java/lang/Number", &["java/lang/Number", "Gone"], missing),
    ] {
        for release in [5, 6, 17] {
            let field = &*format!("L{to};");
            let bytes = class(release, &format!("(L{from};)V"), |code| {
                code.aload(0).putstatic("A", "f", field).aload(0).putstatic("A", "g", field).return_();
            });
            let spy = Spy(library(), RefCell::default());
            let this = spy.0.load(&Mutf8::encode("Sample")).unwrap();
            assert_eq!(cortado_verify::verify(&classfile::parse(&bytes).unwrap(), this, &spy), verdict);
            assert_eq!(spy.1.into_inner(), loads);
        }
    }
}

#[test]
fn a_cycle_of_superclasses_is_an_error() {
    let mut classes = ClassSet::new();
    classes.declare_class("A", "B");
    classes.declare_class("B", "A");
    assert_eq!(classes.load(&Mutf8::encode("A")), Err(Unavailable::Circular("A".into())));
}

#[test]
fn many_frames_of_many_locals_are_refused() {
    let inferred = class(5, "()V", |code| {
        code.iconst(0).istore(65_000);
        for _ in 0..20_000 {
            let next = code.label();
            code.goto(next).bind(next);
        }
        code.return_();
    });
    let declared = class(17, "()V", |code| {
        code.max_locals(65_535)
            .frame(FrameKind::Full { locals: vec![VerificationType::Top; 65_000].into(), stack: [][..].into() });
        for _ in 0..20_000 {
            code.nop().frame(FrameKind::Chop(1)).nop().frame(FrameKind::Append([VerificationType::Top][..].into()));
        }
        code.return_();
    });
    for bytes in [inferred, declared] {
        assert_eq!(rejection(&bytes).problem, Problem::TooComplex);
    }
}

#[test]
fn unreachable_code_is_blanked_and_leaves_handlers() {
    let bytes = class(17, "()V", |code| {
        let ([skip, handler], start) = (code.labels(), code.here());
        code.goto(skip).ladd().ladd().bind(skip).return_().bind(handler).athrow().catch_all(start, handler, handler);
    });
    let framed = library().compute_frames(&classfile::parse(&bytes).unwrap()).unwrap();
    check(&framed).unwrap();
    let file = classfile::parse(&framed).unwrap();
    let code = file.method(0).unwrap().code().unwrap().unwrap();
    assert_eq!(code.bytes()[3..5], [Opcode::Nop as u8, Opcode::Athrow as u8]);
    assert_eq!(code.handlers().iter().map(|row| row.start..row.end).collect::<Vec<_>>(), [0..3, 5..6]);
}

#[test]
fn only_blanked_code_adds_to_the_stack() {
    let max_stack = |bytes: Vec<u8>| {
        let framed = library().compute_frames(&classfile::parse(&bytes).unwrap()).unwrap();
        check(&framed).unwrap();
        classfile::parse(&framed).unwrap().method(0).unwrap().code().unwrap().unwrap().max_stack()
    };
    assert_eq!(max_stack(class(17, "()V", |code| _ = code.return_().return_())), 1);
    let jump = |code: &mut Assembler<'_, '_>| {
        let next = code.label();
        code.goto(next).bind(next).return_();
    };
    assert_eq!(max_stack(class(17, "()V", jump)), 0);
}

#[test]
fn a_superclasss_protected_field_is_only_for_ones_own_kind() {
    let declare = |name| ClassBuilder::new(name, Version::java(17)).field(FieldFlags::PROTECTED, "f", "I").finish();
    for (owner, object, passes) in [("a/Base", "Heir", true), ("a/Base", "a/Base", false), ("a/Other", "a/Other", true)]
    {
        let mut heir = ClassBuilder::new("Heir", Version::java(17));
        heir.extends("a/Base").method(MethodFlags::STATIC, "m", format!("(L{object};)I"), |code| {
            code.aload(0).getfield(owner, "f", "I").ireturn();
        });
        let (files, mut classes) =
            ([heir.finish(), declare("a/Base"), declare("a/Other")].map(Result::unwrap), library());
        let files = files.each_ref().map(|bytes| classfile::parse(bytes).unwrap());
        files.iter().for_each(|file| _ = classes.insert(file).unwrap());
        match classes.verify(&files[0]) {
            Err(Error::Rejected(rejection)) => {
                assert_eq!((rejection.problem, passes), (Problem::ProtectedMember, false))
            }
            outcome => assert!(outcome.is_ok() && passes, "{owner} of {object}: {outcome:?}"),
        }
    }
}

#[test]
fn computed_frames_take_their_shortest_forms() {
    use VerificationType::{Float, Integer, Long};
    let bytes = class(17, "()V", |code| {
        let frame_here = |code: &mut Assembler<'_, '_>| {
            let next = code.label();
            code.goto(next).bind(next);
        };
        // Stores on only one of two paths, so that these locals are lost where they meet.
        let lose = |code: &mut Assembler<'_, '_>, locals: std::ops::Range<u16>| {
            let next = code.label();
            code.iconst(0).ifeq(next);
            locals.for_each(|local| _ = code.aconst_null().astore(local));
            code.bind(next);
        };
        frame_here(code);
        frame_here(code.iconst(0));
        frame_here(code.istore(0).lconst(0).lstore(1).fconst(0.0).fstore(3));
        lose(code, 0..4);
        frame_here(code.iconst(0).istore(0).iconst(0).istore(1).iconst(0).istore(2).iconst(0).istore(3));
        lose(code, 0..4);
        code.return_();
    });
    let framed = library().compute_frames(&classfile::parse(&bytes).unwrap()).unwrap();
    check(&framed).unwrap();
    let file = classfile::parse(&framed).unwrap();
    let code = file.method(0).unwrap().code().unwrap().unwrap();
    let table = code.attributes().stack_map_table().unwrap().unwrap();
    let full = |locals: &[VerificationType]| FrameKind::Full { locals: locals.into(), stack: [][..].into() };
    let expected = [
        FrameKind::Same,
        FrameKind::SameLocalsOneStack(Integer),
        FrameKind::Append([Integer, Long, Float][..].into()),
        FrameKind::Chop(3),
        full(&[Integer; 4]),
        full(&[]),
    ];
    assert_eq!(table.map(|frame| frame.unwrap().kind).collect::<Vec<_>>(), expected);
    // The count, and then each frame. A longer encoding would read back the same.
    assert_eq!(code.attributes().iter().next().unwrap().bytes().len(), 2 + 1 + 2 + 6 + 3 + 11 + 7);
}

#[test]
fn null_is_no_number_and_a_number_is_no_object() {
    for release in [5, 17] {
        let null = class(release, "()V", |code| _ = code.aconst_null().invokestatic("A", "f", "(I)V").return_());
        let number = class(release, "()V", |code| _ = code.iconst(0).invokestatic("A", "f", "(LA;)V").return_());
        assert_eq!([null, number].map(|bytes| rejection(&bytes).found), [Some(Type::Null), Some(Type::Int)]);
    }
}

#[test]
fn only_type_checking_loads_the_class_that_an_array_is_taken_for() {
    let bytes = |release| class(release, "([LA;)LGone;", |code| _ = code.aload(0).areturn());
    assert_eq!(rejection(&bytes(5)).expected, Some(Type::Object("Gone".into())));
    let verdict = library().verify(&classfile::parse(&bytes(17)).unwrap());
    assert_eq!(verdict, Err(Error::Hierarchy(Unavailable::Missing("Gone".into()))));
}

#[test]
fn a_constructor_may_branch_before_it_initialises_this() {
    let mut sample = ClassBuilder::new("Sample", Version::java(17));
    sample.method(MethodFlags::PUBLIC, "<init>", "()V", |code| {
        let next = code.label();
        code.goto(next).bind(next).aload(0).invokespecial("java/lang/Object", "<init>", "()V").return_();
    });
    check(&library().compute_frames(&classfile::parse(&sample.finish().unwrap()).unwrap()).unwrap()).unwrap();
}

/// Version 50 is the first that has frames.
#[test]
fn an_array_and_its_interface_merge_into_that_in_either_order() {
    for (first, second) in [(0, 1), (1, 0)] {
        let bytes = class(6, "([ILjava/lang/Cloneable;)V", |code| {
            let [other, merged] = code.labels();
            code.iconst(0).ifeq(other).aload(first).goto(merged).bind(other).aload(second).bind(merged).return_();
        });
        let framed = library().compute_frames(&classfile::parse(&bytes).unwrap()).unwrap();
        let file = classfile::parse(&framed).unwrap();
        let code = file.method(0).unwrap().code().unwrap().unwrap();
        let last = code.attributes().stack_map_table().unwrap().unwrap().last().unwrap().unwrap();
        let FrameKind::SameLocalsOneStack(VerificationType::Object(merged)) = last.kind else { panic!("{last:?}") };
        assert_eq!(file.pool().class_name(merged).unwrap(), "java/lang/Cloneable");
    }
}

#[test]
fn inference_keeps_a_known_interface_without_loading_what_meets_it() {
    let bytes = class(5, "(Ljava/lang/Comparable;LGone;)V", |code| {
        let merged = code.label();
        code.aload(0).iconst(0).ifeq(merged).pop().aload(1).bind(merged).return_();
    });
    assert_eq!(library().verify(&classfile::parse(&bytes).unwrap()), Ok(()));
}

#[test]
fn what_meets_an_object_is_not_loaded() {
    for (first, second) in [(0, 1), (1, 0)] {
        let bytes = class(17, "(Ljava/lang/Object;LGone;)V", |code| {
            let merged = code.label();
            code.aload(first).iconst(0).ifeq(merged).pop().aload(second).bind(merged).return_();
        });
        assert!(library().compute_frames(&classfile::parse(&bytes).unwrap()).is_ok());
    }
}
