//! The little that translation needs from a member's descriptor. Most sites never run, so this reads no name, and
//! checks no more than keeps it in bounds.

use classfile::Code;
use constpool::{Index, Kind, Mutf8, Tag, Utf8Index};

use crate::CallOp;
use crate::ir::{Op, Program, Reg};

/// The descriptor of the member or call site at `index`, which must have one of `tags`.
#[inline(always)]
fn descriptor<'a>(code: &Code<'a>, index: Index, tags: [Tag; 2]) -> Option<&'a Mutf8> {
    let second_index = |index: Index, tags: [Tag; 2]| match *code.class().bytes().get(code.pool().offset(index)?..)? {
        [tag, _, _, high, low, ..] if tag == tags[0] as u8 || tag == tags[1] as u8 => {
            Some(u16::from_be_bytes([high, low]))
        }
        _ => None,
    };
    code.pool().utf8(Utf8Index(second_index(Index(second_index(index, tags)?), [Tag::NameAndType; 2])?)).ok()
}

fn first_kind(text: &[u8]) -> Option<Kind> {
    Kind::from_letter(*text.first()?)
}

/// The kind of a field or, with [`Tag::Dynamic`], of a dynamic constant.
pub fn value_kind(code: &Code<'_>, index: Index, tag: Tag) -> Option<Kind> {
    first_kind(descriptor(code, index, [tag; 2])?.as_bytes()).filter(|&kind| kind != Kind::Void)
}

/// Gives `visit` the kind of each argument of a call, the receiver first, and returns the kind of its result.
#[inline(always)]
pub fn call_descriptor(code: &Code<'_>, op: CallOp, index: Index, mut visit: impl FnMut(Kind)) -> Option<Kind> {
    let tags = if op == CallOp::Dynamic { [Tag::InvokeDynamic; 2] } else { [Tag::Methodref, Tag::InterfaceMethodref] };
    let mut rest = descriptor(code, index, tags)?.as_bytes().strip_prefix(b"(")?;
    if op.has_receiver() {
        visit(Kind::Reference);
    }
    while *rest.first()? != b')' {
        visit(first_kind(rest)?);
        while let [b'[', element @ ..] = rest {
            rest = element;
        }
        rest = &rest[if *rest.first()? == b'L' { memchr::memchr(b';', rest)? + 1 } else { 1 }..];
    }
    first_kind(&rest[1..])
}

/// Gives `visit` each argument of `call`: its position in the callee's frame, its slot in the caller's, and its kind.
pub fn for_each_argument(code: &Code<'_>, program: &Program, call: Op, mut visit: impl FnMut(usize, Reg, Kind)) {
    let Op::Call { op, index, arguments, .. } = call else { return };
    let mut position = 0;
    call_descriptor(code, op, index, |kind| {
        visit(position, arguments.get(position).copied().unwrap_or(program.callee + position as Reg), kind);
        position += kind.slots();
    });
}
