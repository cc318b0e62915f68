//! Prints classes for people, much as `javap -v -p` does.

mod attributes;
mod code;
mod words;

use crate::{ClassFile, ClassFlags, Code, ConstantPool, Error, Member, wire::Fixed};
use alloc::format;
use core::fmt::{self, Write};
use words::{flags, joined};

/// A class or a method's code as text, through `Display`.
///
/// Damaged parts show as errors in place, and the rest is still printed. Control characters are escaped.
#[derive(Clone, Copy, Debug)]
pub struct Disassembly<'a> {
    class: &'a ClassFile<'a>,
    code: Option<Code<'a>>,
    with_pool: bool,
}

impl Disassembly<'_> {
    /// Lists the constant pool too.
    pub fn with_pool(self) -> Self {
        Self { with_pool: true, ..self }
    }
}

impl ClassFile<'_> {
    /// The class as text: its members, their instructions, and all attributes.
    pub fn disassemble(&self) -> Disassembly<'_> {
        Disassembly { class: self, code: None, with_pool: false }
    }
}

impl<'a> Code<'a> {
    /// The instructions, handlers and attributes as text.
    pub fn disassemble(&self) -> Disassembly<'a> {
        Disassembly { class: self.class(), code: Some(*self), with_pool: false }
    }
}

impl fmt::Display for Disassembly<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { out: f, pool: self.class.pool(), depth: 0, result: Ok(()) };
        match self.code {
            Some(code) => printer.code(&code),
            None => printer.class(self.class),
        }
        if self.with_pool {
            printer.constants();
        }
        printer.result
    }
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    pool: &'a ConstantPool<'a>,
    depth: usize,
    /// Nothing more is written once this is an error.
    result: fmt::Result,
}

impl Printer<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        self.result = self.result.and_then(|()| {
            let text = text.as_ref().trim_end_matches(' ');
            write!(self.out, "{:1$}", "", if text.is_empty() { 0 } else { 2 * self.depth })?;
            for character in text.chars() {
                match character.is_control() {
                    true => write!(self.out, "{}", character.escape_debug())?,
                    false => self.out.write_char(character)?,
                }
            }
            self.out.write_char('\n')
        });
    }

    /// Prints a heading and, indented, what `body` prints and the error that stops it.
    fn section(&mut self, heading: impl AsRef<str>, body: impl FnOnce(&mut Self) -> Result<(), Error>) {
        self.line(heading);
        self.depth += 1;
        if let Err(error) = body(self) {
            self.line(format!("<{error}>"));
        }
        self.depth -= 1;
    }

    fn class(&mut self, class: &ClassFile<'_>) {
        let sort = [(ClassFlags::MODULE, "module"), (ClassFlags::INTERFACE, "interface")];
        let sort = sort.iter().find(|(flag, _)| class.flags().contains(*flag)).map_or("class", |(_, sort)| sort);
        self.section(format!("{sort} {}", self.plain(class.this_class())), |this| {
            this.line(format!("version {}", class.version()));
            this.line(format!("flags {}", flags(class.flags())));
            if let Some(parent) = class.super_class() {
                this.line(format!("extends {}", this.plain(parent)));
            }
            if !class.interfaces().is_empty() {
                this.line(format!("implements {}", joined(class.interfaces().iter().map(|index| this.plain(index)))));
            }
            this.attributes(class.attributes());
            class.fields().for_each(|field| this.member("field", field, field.attributes()));
            class.methods().for_each(|method| this.member("method", method, method.attributes()));
            Ok(())
        });
    }

    fn member<F>(&mut self, sort: &str, member: Member<'_, F>, attributes: crate::Attributes<'_>)
    where
        F: Fixed + bitflags::Flags<Bits = u16>,
    {
        let (name, descriptor) = (self.plain(member.name_index()), self.plain(member.descriptor_index()));
        self.line("");
        self.section(format!("{sort} {}{name}:{descriptor}", flags(member.flags())), |this| {
            this.attributes(attributes);
            Ok(())
        });
    }

    fn constants(&mut self) {
        self.line("");
        self.section("constant pool", |this| {
            for (index, tag) in this.pool.tags() {
                let (number, tag) = (format!("{index}"), format!("{tag}"));
                this.line(format!("{number:>6} = {tag:18} {}", this.plain(index)));
            }
            Ok(())
        });
    }
}
