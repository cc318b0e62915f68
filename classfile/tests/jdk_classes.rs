//! The installed JDK's classes as test data, and its `javac` and `javap` as oracles.
//!
//! `CORTADO_CLASSES` may name a folder of further classes, such as unpacked jars, for the thorough test.

#[path = "support/jdk.rs"]
mod jdk;

use cortado_classfile::attribute::{Target, VerificationType};
use cortado_classfile::signature::{ClassSignature, MethodSignature, Type};
use cortado_classfile::*;

#[test]
fn every_class_of_the_jdk_writes_back_byte_for_byte() {
    let classes = jdk::classes(r".*\.class");
    assert!(classes.len() > 5000);
    for bytes in classes {
        let class = parse(&bytes).unwrap();
        assert!(class.edit().finish().unwrap() == bytes, "{class:?}");
    }
}

#[test]
fn real_classes_decode_in_full_pass_the_format_check_and_reassemble() {
    let mut classes = jdk::classes(r"/java\.base/java/(lang|time)/[^/]*\.class|.*/module-info\.class");
    classes.extend(jdk::sample_classes());
    classes.extend(std::env::var_os("CORTADO_CLASSES").iter().flat_map(|folder| jdk::classes_in(folder.as_ref())));
    for bytes in classes {
        let class = parse(&bytes).unwrap();
        assert_eq!(testing::check_class(&bytes), Ok(()), "{class:?}");
        let is_module = class.flags().contains(ClassFlags::MODULE);
        let refusal = check_format(&class).err();
        assert_eq!(
            refusal.as_ref().map(|error| error.kind),
            is_module.then_some(FormatErrorKind::NoClassDefFound),
            "{refusal:?}"
        );
        parse_signatures(&class);
        reassemble(&class);
    }
}

fn parse_signatures(class: &ClassFile<'_>) {
    let text =
        |attributes: Attributes<'_>| attributes.signature().unwrap().map(|index| class.pool().utf8(index).unwrap());
    let own = text(class.attributes()).map(|text| (text, ClassSignature::parse(text).err()));
    let fields =
        class.fields().filter_map(|field| text(field.attributes())).map(|text| (text, Type::parse(text).err()));
    let methods = class.methods().filter_map(|method| text(method.attributes()));
    for (text, error) in fields.chain(own).chain(methods.map(|text| (text, MethodSignature::parse(text).err()))) {
        assert_eq!(error, None, "{text} in {class:?}");
    }
}

/// Splices each method unchanged. The computed stack may be smaller than the compiler's estimate, but no larger.
fn reassemble(class: &ClassFile<'_>) {
    let mut copy = class.edit();
    for (position, method) in class.methods().enumerate() {
        if let Some(old) = method.code().unwrap() {
            copy.assemble(position, |code| _ = code.splice(&old, |code, _, instruction| _ = code.op(instruction)));
        }
    }
    let bytes = copy.finish().unwrap();
    let copy = parse(&bytes).unwrap();
    for (method, copied) in class.methods().zip(copy.methods()) {
        let (Some(old), Some(new)) = (method.code().unwrap(), copied.code().unwrap()) else { continue };
        assert!(new.max_stack() <= old.max_stack() && new.max_locals() == old.max_locals(), "{class:?} {method:?}");
        assert!(new.bytes().len() <= old.bytes().len());
        // Compilers do not always choose the shortest form.
        if new.bytes().len() == old.bytes().len() {
            let frames =
                |code: Code<'_>| code.attributes().stack_map_table().unwrap().unwrap_or_default().collect::<Vec<_>>();
            assert!(new.instructions().eq(old.instructions()), "{class:?} {method:?}");
            assert!(new.line_numbers().eq(old.line_numbers()) && new.local_variables().eq(old.local_variables()));
            assert_eq!((new.handlers(), frames(new)), (old.handlers(), frames(old)));
        }
    }
}

#[test]
fn every_opcode_has_the_name_and_length_that_javap_gives_it() {
    let mut class = ClassBuilder::new("All", Version::java(17));
    let operands = |byte| match Opcode::from_byte(byte).unwrap() {
        Opcode::Wide => vec![Opcode::Iinc as u8],
        Opcode::NewArray => vec![10],
        _ => vec![],
    };
    // Zeros serve as operands, and those left over are `nop`s.
    class.method(MethodFlags::STATIC, "m", "()V", |code| {
        (0..=Opcode::JsrW as u8).for_each(|byte| _ = code.raw(&[byte]).raw(&operands(byte)).raw(&[0; 20]));
    });
    let bytes = class.finish().unwrap();
    let file = tempfile::Builder::new().suffix(".class").tempfile().unwrap();
    std::fs::write(&file, &bytes).unwrap();

    let instructions = |text: &str| -> Vec<(u32, String)> {
        let rows = text.lines().filter_map(|line| line.trim().split_once(": "));
        let rows = rows.filter_map(|(bci, rest)| Some((bci.parse().ok()?, rest.split(' ').next()?.to_owned())));
        rows.filter(|(_, name)| name.starts_with(char::is_alphabetic)).collect()
    };
    let theirs = jdk::tool("javap").args(["-c", "-p"]).arg(file.path()).output().unwrap().stdout;
    let ours = instructions(&parse(&bytes).unwrap().disassemble().to_string());
    assert_eq!(ours.iter().filter(|(_, name)| name != "nop").count(), 201);
    assert_eq!(ours, instructions(&String::from_utf8_lossy(&theirs)));
    assert_eq!(Opcode::from_byte(Opcode::JsrW as u8 + 1), None);
}

#[test]
fn attributes_read_as_their_source_says() {
    let classes = jdk::sample_classes();
    let text: String = classes.iter().map(|bytes| parse(bytes).unwrap().disassemble().to_string()).collect();
    for line in [
        r#"@LSample$Note;(text="class", numbers={(int) 1, (int) 2}, policy=Ljava/lang/annotation/RetentionPolicy;.CLASS, type=[I.class)"#,
        r#"AnnotationDefault: @Ljava/lang/Deprecated;(since="1")"#,
        r#"ConstantValue: "nul \0, lone \u{d800}, pair 😀""#,
        "ConstantValue: 1099511627776L",
        "implements java/lang/Runnable, java/lang/Cloneable",
        "PermittedSubclasses: Sample$Square",
        "NestHost: Sample",
        "EnclosingMethod: Sample run:()V",
        "static final Sample$Square is Square in Sample",
        "MethodParameters: value, final count",
        "Exceptions: java/lang/Exception",
        "names:Ljava/util/List;",
        "@LSample$Use;() on Field at path [TypePathStep { kind: 3, argument: 0 }]",
        "0: @LSample$Note;()",
        "Deprecated",
    ] {
        assert!(text.lines().any(|found| found.trim() == line), "{line} is not in {text}");
    }
}

#[test]
fn frames_and_annotations_follow_their_instructions() {
    let classes = jdk::sample_classes();
    let class =
        classes.iter().map(|bytes| parse(bytes).unwrap()).find(|class| class.name().unwrap() == "Sample").unwrap();
    let position = class.methods().position(|method| method.name().unwrap() == "describe").unwrap();
    let old = class.method(position).unwrap().code().unwrap().unwrap();
    let mut copy = class.edit();
    copy.assemble(position, |code| _ = code.splice(&old, |code, _, instruction| _ = code.nop().op(instruction)));
    let bytes = copy.finish().unwrap();
    let copy = parse(&bytes).unwrap();
    let new = copy.method(position).unwrap().code().unwrap().unwrap();

    let opcode = |code: Code<'_>, bci: u16| Opcode::from_byte(code.bytes()[usize::from(bci)]).unwrap();
    let annotated = |code: Code<'_>| -> Vec<_> {
        let annotations = code.attributes().visible_type_annotations().unwrap().unwrap();
        let opcodes = annotations.filter_map(|annotation| match annotation.unwrap().target {
            Target::New(bci) | Target::Cast(bci, _) | Target::InstanceOf(bci) => Some(opcode(code, bci)),
            _ => None,
        });
        opcodes.collect()
    };
    assert!(annotated(old).contains(&Opcode::InstanceOf));
    assert_eq!(annotated(new), annotated(old));
    let frames = new.attributes().stack_map_table().unwrap().unwrap();
    let stacks = frames.filter_map(|frame| match frame.unwrap().kind {
        attribute::FrameKind::Full { stack, .. } => Some(stack),
        _ => None,
    });
    let allocations = stacks.flatten().filter_map(|item| match item {
        VerificationType::Uninitialized(bci) => Some(opcode(new, bci)),
        _ => None,
    });
    assert_eq!(allocations.collect::<Vec<_>>(), [Opcode::New; 4]);
}
