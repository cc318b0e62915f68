//! The text of attributes.

use super::Printer;
use super::words::{flags, joined};
use crate::attribute::{FrameKind, Module, StackMapFrame};
use crate::{Attribute, Attributes, Error, List};
use alloc::{format, string::String};
use constpool::Index;

impl Printer<'_> {
    pub(super) fn attributes(&mut self, attributes: Attributes<'_>) {
        for raw in attributes {
            let name = self.plain(raw.name_index());
            match raw.decode() {
                Ok(Attribute::Code(code)) => self.code(&code),
                Ok(attribute) => match self.summary(&attribute) {
                    Some(summary) => self.line(format!("{name}: {summary}")),
                    None => self.section(name, |this| this.rows(attribute)),
                },
                Err(error) => self.line(format!("{name}: <{error}>")),
            }
        }
    }

    fn names(&self, indices: impl IntoIterator<Item: Into<Index>>) -> String {
        joined(indices.into_iter().map(|index| self.plain(index)))
    }

    /// The contents of an attribute that fits on one line.
    fn summary(&self, attribute: &Attribute<'_>) -> Option<String> {
        use Attribute::*;
        Some(match attribute {
            ConstantValue(value) => self.plain(*value),
            Signature(text) | SourceFile(text) => self.plain(*text),
            NestHost(class) | ModuleMainClass(class) => self.plain(*class),
            Exceptions(classes) | NestMembers(classes) | PermittedSubclasses(classes) => self.names(*classes),
            ModulePackages(packages) => self.names(*packages),
            SourceDebugExtension(text) => format!("{text:?}"),
            EnclosingMethod(outer) => format!("{} {}", self.plain(outer.class), self.optional(outer.method, "")),
            LineNumberTable(rows) => joined(rows.iter().map(|row| format!("{} at {}", row.line, row.start))),
            MethodParameters(rows) => joined(rows.iter().map(|row| flags(row.flags) + &self.optional(row.name, "_"))),
            AnnotationDefault(value) => self.value(value),
            Unknown(raw) => format!("{} bytes", raw.bytes().len()),
            _ => return None,
        })
    }

    fn rows(&mut self, attribute: Attribute<'_>) -> Result<(), Error> {
        use Attribute::*;
        match attribute {
            LocalVariableTable(rows) | LocalVariableTypeTable(rows) => rows.iter().for_each(|row| {
                let (name, descriptor) = (self.plain(row.name), self.plain(row.descriptor));
                let end = u32::from(row.start) + u32::from(row.length);
                self.line(format!("slot {} in {}..{end} is {name}:{descriptor}", row.slot, row.start));
            }),
            InnerClasses(rows) => rows.iter().for_each(|row| {
                let (name, outer) = (self.optional(row.name, "anonymous"), self.optional(row.outer, "a block"));
                self.line(format!("{}{} is {name} in {outer}", flags(row.flags), self.plain(row.inner)));
            }),
            StackMapTable(frames) => self.frames(frames)?,
            BootstrapMethods(methods) => {
                for (position, method) in methods.enumerate() {
                    let method = method?;
                    self.line(format!("{position}: {} ({})", self.plain(method.method), self.names(method.arguments)));
                }
            }
            Record(components) => components.iter().for_each(|component| {
                self.section(format!("{}:{}", self.plain(component.name), self.plain(component.descriptor)), |this| {
                    this.attributes(component.attributes);
                    Ok(())
                });
            }),
            Module(module) => self.module(&module),
            RuntimeVisibleAnnotations(list) | RuntimeInvisibleAnnotations(list) => {
                for annotation in list {
                    self.line(self.annotation(&annotation?));
                }
            }
            RuntimeVisibleParameterAnnotations(all) | RuntimeInvisibleParameterAnnotations(all) => {
                for (position, list) in all.0.iter().enumerate() {
                    self.line(format!("{position}: {}", joined(list.iter().map(|item| self.annotation(item)))));
                }
            }
            RuntimeVisibleTypeAnnotations(list) | RuntimeInvisibleTypeAnnotations(list) => {
                for item in list {
                    let item = item?;
                    self.line(format!(
                        "{} on {:?} at path {:?}",
                        self.annotation(&item.annotation),
                        item.target,
                        item.path
                    ));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn frames(&mut self, frames: List<'_, StackMapFrame>) -> Result<(), Error> {
        let mut next = 0u64;
        for frame in frames {
            let StackMapFrame { offset_delta, kind } = frame?;
            let change = match kind {
                FrameKind::Same => "same".into(),
                FrameKind::SameLocalsOneStack(operand) => format!("same, stack {}", self.types(&[operand])),
                FrameKind::Chop(count) => format!("chop {count}"),
                FrameKind::Append(locals) => format!("append {}", self.types(&locals)),
                FrameKind::Full { locals, stack } => {
                    format!("locals {}, stack {}", self.types(&locals), self.types(&stack))
                }
            };
            next += u64::from(offset_delta) + 1;
            self.line(format!("{:4}: {change}", next - 1));
        }
        Ok(())
    }

    fn module(&mut self, module: &Module<'_>) {
        self.line(format!("{}{} {}", flags(module.flags), self.plain(module.name), self.optional(module.version, "")));
        for row in module.requires {
            self.line(format!(
                "requires {}{} {}",
                flags(row.flags),
                self.plain(row.module),
                self.optional(row.version, "")
            ));
        }
        for (verb, rows) in [("exports", &module.exports), ("opens", &module.opens)] {
            for row in rows {
                let to = if row.to.is_empty() { "" } else { "to" };
                self.line(format!(
                    "{verb} {}{} {to} {}",
                    flags(row.flags),
                    self.plain(row.package),
                    self.names(row.to)
                ));
            }
        }
        module.uses.iter().for_each(|service| self.line(format!("uses {}", self.plain(service))));
        for row in &module.provides {
            self.line(format!("provides {} with {}", self.plain(row.service), self.names(row.with)));
        }
    }
}
