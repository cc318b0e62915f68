//! The text of constants, flags and annotations.

use super::Printer;
use crate::attribute::{Annotation, ElementValue, VerificationType};
use alloc::string::{String, ToString};
use alloc::{format, vec::Vec};
use constpool::{Constant, Dynamic, Index, MemberRef};

pub(super) fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// Each flag's name, followed by a space.
pub(super) fn flags<F: bitflags::Flags<Bits = u16>>(flags: F) -> String {
    let unknown = Some(flags.bits() & !F::all().bits()).filter(|&bits| bits != 0);
    let names = flags.iter_names().map(|(name, _)| name.to_lowercase() + " ");
    names.chain(unknown.map(|bits| format!("{bits:#06x} "))).collect()
}

impl Printer<'_> {
    /// A constant with its indices followed.
    pub(super) fn plain(&self, index: impl Into<Index>) -> String {
        let index = index.into();
        self.follow(index).unwrap_or_else(|error| format!("<{}>", error.kind))
    }

    pub(super) fn optional(&self, index: Option<impl Into<Index>>, absent: &str) -> String {
        index.map_or_else(|| absent.into(), |index| self.plain(index))
    }

    fn follow(&self, index: Index) -> Result<String, constpool::Error> {
        let (pool, raw) = (self.pool, index.0);
        let member = |to: MemberRef<'_>| format!("{}.{}:{}", to.class_name, to.name, to.descriptor);
        let dynamic = |to: Dynamic<'_>| format!("bootstrap {} {}:{}", to.bootstrap, to.name, to.descriptor);
        Ok(match pool.get(index)? {
            Constant::Utf8(text) => text.to_string(),
            Constant::Integer(value) => value.to_string(),
            Constant::Float(value) => format!("{value:?}f"),
            Constant::Long(value) => format!("{value}L"),
            Constant::Double(value) => format!("{value:?}d"),
            Constant::String(text) => format!("{:?}", pool.utf8(text)?),
            Constant::Class(text) | Constant::MethodType(text) | Constant::Module(text) | Constant::Package(text) => {
                pool.utf8(text)?.to_string()
            }
            Constant::Fieldref(..) => member(pool.field_ref(raw.into())?),
            Constant::Methodref(..) | Constant::InterfaceMethodref(..) => member(pool.method_ref(raw.into())?),
            Constant::NameAndType(name, descriptor) => format!("{}:{}", pool.utf8(name)?, pool.utf8(descriptor)?),
            Constant::MethodHandle(kind, _) => format!("{kind:?} {}", member(pool.method_handle(raw.into())?.member)),
            Constant::Dynamic(..) => dynamic(pool.dynamic(index)?),
            Constant::InvokeDynamic(..) => dynamic(pool.invoke_dynamic(raw.into())?),
        })
    }

    pub(super) fn annotation(&self, annotation: &Annotation) -> String {
        let elements =
            annotation.elements.iter().map(|(name, value)| format!("{}={}", self.plain(*name), self.value(value)));
        format!("@{}({})", self.plain(annotation.descriptor), joined(elements))
    }

    pub(super) fn value(&self, value: &ElementValue) -> String {
        match value {
            ElementValue::Primitive(kind, constant) => format!("({kind}) {}", self.plain(*constant)),
            ElementValue::String(text) => format!("{:?}", self.plain(*text)),
            ElementValue::Enum { descriptor, name } => format!("{}.{}", self.plain(*descriptor), self.plain(*name)),
            ElementValue::Class(descriptor) => format!("{}.class", self.plain(*descriptor)),
            ElementValue::Annotation(annotation) => self.annotation(annotation),
            ElementValue::Array(values) => format!("{{{}}}", joined(values.iter().map(|value| self.value(value)))),
        }
    }

    pub(super) fn types(&self, types: &[VerificationType]) -> String {
        let one = |item: &VerificationType| match *item {
            VerificationType::Object(class) => self.plain(class),
            other => format!("{other:?}").to_lowercase(),
        };
        format!("[{}]", joined(types.iter().map(one)))
    }
}
