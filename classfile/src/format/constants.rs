//! The constant pool (JVMS 4.4): each entry alone, what it refers to, and the text that it means.

use super::{Checker, NEWER_RULES, Result, malformed};
use constpool::{Constant, Index, Mutf8, NameAndTypeIndex, ReferenceKind, Tag, Utf8Index};

impl<'a> Checker<'a> {
    pub(super) fn constants(&mut self) -> Result {
        let pool = self.pool;
        // One pass gives the verdict. Only a faulty pool gets HotSpot's three, to find the fault that it names.
        let verdict = pool.tags().try_for_each(|(index, tag)| {
            self.alone(index, tag)?;
            if tag == Tag::Utf8 {
                return Ok(());
            }
            let constant = self.entry(index)?;
            self.references(constant)?;
            self.meaning(constant)
        });
        verdict.or_else(|fault| self.first_fault().and(Err(fault)))
    }

    #[cold]
    fn first_fault(&mut self) -> Result {
        let pool = self.pool;
        pool.tags().try_for_each(|(index, tag)| self.alone(index, tag))?;
        // The entries of a module's pool go unchecked, so that it is refused for being a module.
        if let Some((_, tag)) = pool.tags().filter(|(_, tag)| matches!(tag, Tag::Module | Tag::Package)).last() {
            self.class_flags()?;
            return self.unknown(tag);
        }
        pool.tags().try_for_each(|(index, _)| self.references(self.entry(index)?))?;
        pool.tags().try_for_each(|(index, _)| self.meaning(self.entry(index)?))
    }

    fn unknown(&self, tag: Tag) -> Result {
        Err(self.error(format_args!("Unknown constant tag {}", tag as u8)))
    }

    #[inline]
    fn alone(&self, index: Index, tag: Tag) -> Result {
        match tag {
            Tag::Utf8 => {
                let text = self.text(Utf8Index(index.0));
                let legal = text.is_valid() || !self.since(4) && text.is_well_formed();
                ensure!(self, legal, "Illegal UTF8 string in constant pool");
                Ok(())
            }
            _ if self.major >= tag.since() => Ok(()),
            Tag::Module | Tag::Package => self.unknown(tag),
            _ => Err(self.error(format_args!("Class file version does not support constant tag {}", tag as u8))),
        }
    }

    /// A method handle's kind is all that can keep an entry from being read.
    #[inline]
    fn entry(&self, index: Index) -> Result<Constant<'a>> {
        self.pool
            .get(index)
            .map_err(|_| self.error(format_args!("Bad method handle kind at constant pool index {}", index.0)))
    }

    #[inline]
    fn refers(&self, index: impl Into<Index>, tag: Tag) -> Result {
        let index = index.into();
        ensure!(self, self.is(index, tag), "Invalid constant pool index {}", index.0);
        Ok(())
    }

    #[inline]
    fn references(&mut self, constant: Constant<'_>) -> Result {
        use Constant::*;
        match constant {
            Class(text) | String(text) | MethodType(text) => self.refers(text, Tag::Utf8),
            Fieldref(class, member) | Methodref(class, member) | InterfaceMethodref(class, member) => {
                self.refers(class, Tag::Class)?;
                self.refers(member, Tag::NameAndType)
            }
            NameAndType(name, descriptor) => {
                self.refers(name, Tag::Utf8)?;
                self.refers(descriptor, Tag::Utf8)
            }
            MethodHandle(kind, target) => self.handle_target(kind, target),
            Dynamic(bootstrap, member) | InvokeDynamic(bootstrap, member) => {
                self.bootstraps = self.bootstraps.max(usize::from(bootstrap) + 1);
                self.refers(member, Tag::NameAndType)
            }
            Module(_) | Package(_) => self.unknown(constant.tag()),
            _ => Ok(()),
        }
    }

    fn handle_target(&self, kind: ReferenceKind, target: Index) -> Result {
        use ReferenceKind::*;
        ensure!(self, (1..self.pool.count()).contains(&target.0), "Invalid constant pool index {}", target.0);
        let (legal, expected) = match kind {
            GetField | GetStatic | PutField | PutStatic => (self.is(target, Tag::Fieldref), "a field"),
            InvokeStatic | InvokeSpecial if self.since(8) && self.is(target, Tag::InterfaceMethodref) => return Ok(()),
            InvokeInterface => (self.is(target, Tag::InterfaceMethodref), "an interface method"),
            _ => (self.is(target, Tag::Methodref), "a method"),
        };
        if legal {
            return Ok(());
        }
        let (index, name) = (target.0, self.name);
        Err(malformed(format_args!("Invalid constant pool index {index} in class file {name} (not {expected})")))
    }

    #[inline]
    fn meaning(&mut self, constant: Constant<'_>) -> Result {
        use Constant::*;
        match constant {
            Class(name) => self.class_name(name),
            NameAndType(name, descriptor) => self.name_and_type(name, descriptor),
            Fieldref(_, member) => self.member_sort(member, false, "Field").map(drop),
            Dynamic(_, member) => self.member_sort(member, false, "CONSTANT_Dynamic").map(drop),
            InterfaceMethodref(_, member) | InvokeDynamic(_, member) => {
                self.member_sort(member, true, "Method").map(drop)
            }
            Methodref(_, member) => {
                let name = self.member_sort(member, true, "Method")?;
                let legal = !matches!(self.text(name).as_bytes(), [b'<', rest @ ..] if rest != b"init>");
                ensure!(self, legal, "Bad method name at constant pool index {}", name.0);
                self.initialiser_descriptor(self.text(name), self.parts(member).1)
            }
            MethodHandle(kind, target) => self.handle_name(kind, target),
            MethodType(descriptor) => self.method_descriptor(Mutf8::new(b"type"), descriptor),
            _ => Ok(()),
        }
    }

    fn name_and_type(&mut self, name: Utf8Index, descriptor: Utf8Index) -> Result {
        if let Some(empty) = [descriptor, name].into_iter().find(|&index| self.text(index).is_empty()) {
            let (index, name) = (empty.0, self.name);
            return Err(malformed(format_args!("Illegal zero length constant pool entry at {index} in class {name}")));
        }
        if self.text(descriptor).as_bytes().starts_with(b"(") {
            self.method_name(name)?;
            self.method_descriptor(self.text(name), descriptor)?;
            if self.release < NEWER_RULES { self.initialiser_descriptor(self.text(name), descriptor) } else { Ok(()) }
        } else {
            self.field_name(name)?;
            self.field_descriptor(name, descriptor)
        }
    }

    #[inline]
    fn parts(&self, member: NameAndTypeIndex) -> (Utf8Index, Utf8Index) {
        match self.pool.get(member) {
            Ok(Constant::NameAndType(name, descriptor)) => (name, descriptor),
            _ => Default::default(),
        }
    }

    /// Checks that a reference has a method's descriptor or a field's, and returns its name.
    #[inline]
    fn member_sort(&self, member: NameAndTypeIndex, is_method: bool, what: &str) -> Result<Utf8Index> {
        let (name, descriptor) = self.parts(member);
        match self.text(descriptor).as_bytes().first() {
            Some(&first) if (first == b'(') == is_method => Ok(name),
            _ => Err(self.illegal_descriptor(what, self.text(name), descriptor)),
        }
    }

    fn handle_name(&self, kind: ReferenceKind, target: Index) -> Result {
        let Ok(Constant::Methodref(_, member) | Constant::InterfaceMethodref(_, member)) = self.pool.get(target) else {
            return Ok(());
        };
        let (name, _) = self.parts(member);
        let is_constructor = self.text(name) == "<init>";
        if kind == ReferenceKind::NewInvokeSpecial {
            ensure!(self, is_constructor, "Bad constructor name at constant pool index {}", name.0);
        } else {
            ensure!(self, !is_constructor, "Bad method name at constant pool index {}", name.0);
        }
        Ok(())
    }
}
