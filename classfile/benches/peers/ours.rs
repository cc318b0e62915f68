//! The tasks, done with this crate.

use cortado_classfile::{Attribute, Attributes, Instruction, Place, parse};
use std::hint::black_box;

pub fn structure(bytes: &[u8]) {
    black_box(&parse(bytes).unwrap());
}

pub fn full(bytes: &[u8]) {
    let class = parse(bytes).unwrap();
    keep_all(class.interfaces());
    for field in class.fields() {
        keep((field.flags(), field.name_index(), field.descriptor_index()));
        decode(field.attributes());
    }
    for method in class.methods() {
        keep((method.flags(), method.name_index(), method.descriptor_index()));
        decode(method.attributes());
    }
    decode(class.attributes());
}

#[inline(always)]
pub fn keep<T>(value: T) {
    black_box(&value);
}

#[inline(always)]
pub fn keep_all(items: impl IntoIterator) {
    for item in items {
        keep(item);
    }
}

fn decode(attributes: Attributes<'_>) {
    use Attribute::*;
    for attribute in attributes {
        match attribute.decode().unwrap() {
            Code(code) => {
                for item in code.instructions() {
                    match item.unwrap() {
                        (_, Instruction::Switch(switch)) => keep_all(switch.cases()),
                        other => keep(other),
                    }
                }
                keep_all(code.handlers());
                decode(code.attributes());
            }
            LineNumberTable(rows) => keep_all(rows),
            LocalVariableTable(rows) | LocalVariableTypeTable(rows) => keep_all(rows),
            StackMapTable(frames) => keep_all(frames.map(Result::unwrap)),
            Exceptions(rows) | NestMembers(rows) | PermittedSubclasses(rows) => keep_all(rows),
            InnerClasses(rows) => keep_all(rows),
            MethodParameters(rows) => keep_all(rows),
            BootstrapMethods(methods) => methods.for_each(|method| keep_all(method.unwrap().arguments)),
            RuntimeVisibleAnnotations(list) | RuntimeInvisibleAnnotations(list) => keep_all(list.map(Result::unwrap)),
            RuntimeVisibleTypeAnnotations(list) | RuntimeInvisibleTypeAnnotations(list) => {
                keep_all(list.map(Result::unwrap))
            }
            Record(components) => components.iter().for_each(|component| decode(component.attributes)),
            other => keep(other),
        }
    }
}

/// Decodes all attributes and instructions, and assembles them anew, as a peer that has no lazy copy must.
pub fn round_trip(bytes: &[u8]) {
    let class = parse(bytes).unwrap();
    let mut copy = class.edit();
    let fields = class.fields().enumerate().map(|(position, field)| (Place::Field(position), field.attributes()));
    let methods = class.methods().enumerate().map(|(position, method)| (Place::Method(position), method.attributes()));
    for (place, attributes) in fields.chain(methods).chain([(Place::Class, class.attributes())]) {
        for attribute in attributes {
            match (attribute.decode().unwrap(), place) {
                (Attribute::Code(old), Place::Method(position)) => copy.assemble(position, |code| {
                    code.max_stack(old.max_stack()).max_locals(old.max_locals());
                    code.splice(&old, |code, _, instruction| _ = code.op(instruction));
                }),
                (other, _) => copy.set_attribute(place, &other),
            };
        }
    }
    keep(copy.finish().unwrap());
}

/// Writes a class back without decoding what has not changed.
pub fn copy(bytes: &[u8]) {
    keep(parse(bytes).unwrap().edit().finish().unwrap());
}

pub fn check_format(bytes: &[u8]) {
    cortado_classfile::check_format(&parse(bytes).unwrap()).unwrap();
}
