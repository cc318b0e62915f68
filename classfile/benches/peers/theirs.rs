//! The same tasks, done with other crates.

use crate::ours::{keep, keep_all};
use noak::reader::attributes::annotations::{Annotation, ElementValue};
use noak::reader::attributes::{AttributeContent, RawInstruction, StackMapFrame};
use noak::reader::{Attribute, Class, DecodeMany};

pub fn noak_structure(bytes: &[u8]) {
    keep(Class::new(bytes).unwrap());
}

pub fn noak_full(bytes: &[u8]) {
    let class = Class::new(bytes).unwrap();
    keep_all(class.interfaces().iter().map(Result::unwrap));
    for field in class.fields().iter().map(Result::unwrap) {
        keep((field.access_flags(), field.name(), field.descriptor()));
        noak_attributes(&class, field.attributes());
    }
    for method in class.methods().iter().map(Result::unwrap) {
        keep((method.access_flags(), method.name(), method.descriptor()));
        noak_attributes(&class, method.attributes());
    }
    noak_attributes(&class, class.attributes());
}

fn keep_decoded<T, E: std::fmt::Debug>(items: impl IntoIterator<Item = Result<T, E>>) {
    keep_all(items.into_iter().map(Result::unwrap));
}

fn noak_attributes<'a>(class: &Class<'a>, attributes: DecodeMany<'a, Attribute<'a>, u16>) {
    use AttributeContent::*;
    for attribute in attributes.iter().map(Result::unwrap) {
        // noak 0.7 takes a line's start to be four bytes long, so the rows are read here.
        if class.pool().get(attribute.name()).unwrap().content.as_bytes() == b"LineNumberTable" {
            let rows = attribute.content()[2..].chunks_exact(4);
            keep_all(rows.map(|row| (u16::from_be_bytes([row[0], row[1]]), u16::from_be_bytes([row[2], row[3]]))));
            continue;
        }
        let Ok(content) = attribute.read_content(class.pool()) else { continue };
        match content {
            Code(code) => {
                for item in code.raw_instructions() {
                    match item.unwrap() {
                        (_, RawInstruction::TableSwitch(switch)) => keep_all(switch.pairs()),
                        (_, RawInstruction::LookupSwitch(switch)) => keep_all(switch.pairs()),
                        other => keep(other),
                    }
                }
                keep_all(code.exception_handlers());
                noak_attributes(class, code.attributes());
            }
            LocalVariableTable(table) => keep_decoded(table.locals()),
            LocalVariableTypeTable(table) => keep_decoded(table.locals()),
            StackMapTable(table) => {
                for frame in table.iter() {
                    match frame.unwrap() {
                        (_, StackMapFrame::Append { locals }) => keep_decoded(locals),
                        (_, StackMapFrame::Full { locals, stack }) => keep_decoded(locals.chain(stack)),
                        other => keep(other),
                    }
                }
            }
            Exceptions(table) => keep_decoded(table.exceptions()),
            NestMembers(table) => keep_decoded(table.classes()),
            PermittedSubclasses(table) => keep_decoded(table.classes()),
            InnerClasses(table) => keep_decoded(table.classes()),
            MethodParameters(table) => keep_decoded(table.parameters()),
            BootstrapMethods(table) => {
                table.methods().iter().for_each(|method| keep_decoded(method.unwrap().arguments()))
            }
            RuntimeVisibleAnnotations(list) => {
                list.annotations().iter().for_each(|item| noak_annotation(&item.unwrap()))
            }
            RuntimeInvisibleAnnotations(list) => {
                list.annotations().iter().for_each(|item| noak_annotation(&item.unwrap()))
            }
            RuntimeVisibleTypeAnnotations(list) => keep_decoded(list.annotations()),
            RuntimeInvisibleTypeAnnotations(list) => keep_decoded(list.annotations()),
            Record(record) => {
                record
                    .components()
                    .iter()
                    .for_each(|component| noak_attributes(class, component.unwrap().attributes()));
            }
            other => keep(other),
        }
    }
}

fn noak_annotation(annotation: &Annotation<'_>) {
    keep(annotation.type_());
    annotation.pairs().iter().for_each(|pair| noak_value(&pair.unwrap().value()));
}

fn noak_value(value: &ElementValue<'_>) {
    match value {
        ElementValue::Annotation(annotation) => noak_annotation(annotation),
        ElementValue::Array(values) => values.iter().for_each(|value| noak_value(&value.unwrap())),
        other => keep(other),
    }
}

pub fn ristretto_full(bytes: &[u8]) {
    keep(ristretto_classfile::ClassFile::from_slice(bytes).unwrap());
}

pub fn ristretto_round_trip(bytes: &[u8]) {
    let mut copy = Vec::with_capacity(bytes.len());
    ristretto_classfile::ClassFile::from_slice(bytes).unwrap().to_bytes(&mut copy).unwrap();
    keep(copy);
}

/// cafebabe can leave out the instructions, but no more.
pub fn cafebabe_structure(bytes: &[u8]) {
    keep(cafebabe::parse_class_with_options(bytes, cafebabe::ParseOptions::default().parse_bytecode(false)));
}

pub fn cafebabe_full(bytes: &[u8]) {
    keep(cafebabe::parse_class(bytes));
}
