//! The attributes of the class itself.

use super::attributes::Seen;
use super::declarations::first_duplicate;
use super::{Checker, Result, truncated};
use crate::AttributeKind::*;
use crate::attribute::{self, BootstrapMethod, InnerClass, Location};
use crate::{Attributes, ClassFlags, RawAttribute, Table};
use alloc::vec::Vec;
use constpool::{ClassIndex, Tag, Utf8Index};

impl Checker<'_> {
    pub(super) fn class_attributes(&mut self) -> Result {
        let mut seen = Seen::new(Location::Class);
        let attributes = self.class.attributes();
        for attribute in attributes {
            let length = attribute.bytes().len();
            match self.attribute(&attribute, &mut seen)? {
                Some(SourceFile) => {
                    ensure!(self, length == 2, "Wrong SourceFile attribute length");
                    let name: Utf8Index = self.open(&attribute).read()?;
                    ensure!(
                        self,
                        self.is(name, Tag::Utf8),
                        "Invalid SourceFile attribute at constant pool index {}",
                        name.0
                    );
                }
                Some(InnerClasses) => self.inner_classes(&attribute)?,
                Some(EnclosingMethod) => self.enclosing_method(&attribute)?,
                Some(BootstrapMethods) => self.bootstrap_methods(&attribute)?,
                Some(NestHost) => {
                    ensure!(self, length == 2, "Wrong NestHost attribute length");
                    ensure!(self, !seen.has(NestMembers), "Conflicting NestMembers and NestHost attributes");
                    self.listed_class(self.open(&attribute).read()?, "Nest-host")?;
                }
                Some(NestMembers) => {
                    ensure!(self, !seen.has(NestHost), "Conflicting NestHost and NestMembers attributes");
                    ensure!(self, self.class_list(&attribute, "Nest member")?, "Wrong NestMembers attribute length");
                }
                Some(PermittedSubclasses) => {
                    let is_final = self.class.flags().contains(ClassFlags::FINAL);
                    if is_final {
                        let name = self.name;
                        return Err(super::malformed(format_args!(
                            "PermittedSubclasses attribute in final class file {name}"
                        )));
                    }
                    let fits = self.class_list(&attribute, "Permitted subclass")?;
                    ensure!(self, fits, "Wrong PermittedSubclasses attribute length");
                }
                Some(Record) => self.record(&attribute)?,
                _ => {}
            }
        }
        ensure!(self, self.bootstraps == 0 || seen.has(BootstrapMethods), "Missing BootstrapMethods attribute");
        Ok(())
    }

    fn listed_class(&self, class: ClassIndex, what: &str) -> Result {
        ensure!(self, self.is(class, Tag::Class), "{what} class_info_index {} has bad constant type", class.0);
        Ok(())
    }

    /// Checks the classes in a list, and returns whether they fill the attribute.
    fn class_list(&self, attribute: &RawAttribute<'_>, what: &str) -> Result<bool> {
        let mut contents = self.open(attribute);
        contents.read::<Table<'_, _>>()?.iter().try_for_each(|class| self.listed_class(class, what))?;
        Ok(contents.is_at_end())
    }

    fn inner_classes(&self, attribute: &RawAttribute<'_>) -> Result {
        let mut contents = self.open(attribute);
        let rows = contents.read::<Table<'_, _>>()?.iter().map(|InnerClass { inner, outer, name, flags }| {
            ensure!(self, self.is(inner, Tag::Class), "inner_class_info_index {} has bad constant type", inner.0);
            if let Some(outer) = outer {
                ensure!(self, self.is(outer, Tag::Class), "outer_class_info_index {} has bad constant type", outer.0);
                ensure!(self, !self.is_array(outer), "Outer class is an array class");
            }
            if let Some(name) = name {
                ensure!(self, self.is(name, Tag::Utf8), "inner_name_index {} has bad constant type", name.0);
            }
            ensure!(self, outer != Some(inner), "Class is both outer and inner class");
            Ok((inner, outer, name, self.inner_class_flags(flags)?))
        });
        let rows: Vec<_> = rows.collect::<Result<_>>()?;
        if self.since(5) {
            ensure!(self, first_duplicate(rows.iter()).is_none(), "Duplicate entry in InnerClasses attribute");
            ensure!(self, contents.is_at_end(), "Wrong InnerClasses attribute length");
        }
        Ok(())
    }

    fn enclosing_method(&self, attribute: &RawAttribute<'_>) -> Result {
        let Ok(attribute::EnclosingMethod { class, method }) = attribute.body() else {
            return Err(self.error(format_args!("Wrong EnclosingMethod attribute length {}", attribute.bytes().len())));
        };
        ensure!(self, class.0 != 0, "Invalid class index in EnclosingMethod attribute");
        ensure!(self, self.is(class, Tag::Class), "Invalid or out-of-bounds class index in EnclosingMethod attribute");
        let legal = method.is_none_or(|method| self.is(method, Tag::NameAndType));
        ensure!(self, legal, "Invalid or out-of-bounds method index in EnclosingMethod attribute");
        Ok(())
    }

    fn bootstrap_methods(&self, attribute: &RawAttribute<'_>) -> Result {
        use Tag::*;
        let length = attribute.bytes().len();
        ensure!(self, length >= 2, "Invalid BootstrapMethods attribute length {length}");
        let mut contents = self.open(attribute);
        let count: u16 = contents.read()?;
        ensure!(self, self.bootstraps <= count.into(), "Short length on BootstrapMethods");
        for _ in 0..count {
            let item = contents.read().ok().filter(|_| contents.reader.offset() <= contents.end);
            let Some(BootstrapMethod { method, arguments }) = item else {
                let fault = "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value";
                return Err(self.error(format_args!("{fault}")));
            };
            ensure!(self, self.is(method, MethodHandle), "bootstrap_method_index {} has bad constant type", method.0);
            for argument in arguments {
                let is_loadable = matches!(
                    self.pool.tag(argument),
                    Some(Integer | Float | Long | Double | Class | String | MethodHandle | MethodType | Dynamic)
                );
                ensure!(self, is_loadable, "argument_index {} has bad constant type", argument.0);
            }
        }
        ensure!(self, contents.is_at_end(), "Bad length on BootstrapMethods");
        Ok(())
    }

    fn record(&mut self, attribute: &RawAttribute<'_>) -> Result {
        let mut contents = self.open(attribute);
        for _ in 0..contents.read::<u16>()? {
            let (name, descriptor): (Utf8Index, Utf8Index) = (contents.read()?, contents.read()?);
            ensure!(
                self,
                self.is(name, Tag::Utf8),
                "Invalid constant pool index {} for name in Record attribute",
                name.0
            );
            self.field_name(name)?;
            let legal = self.is(descriptor, Tag::Utf8);
            ensure!(self, legal, "Invalid constant pool index {} for descriptor in Record attribute", descriptor.0);
            self.field_descriptor(name, descriptor)?;
            let mut seen = Seen::new(Location::Component);
            for attribute in
                Attributes::decode(self.class, &mut contents.reader, Location::Component).map_err(truncated)?
            {
                self.attribute(&attribute, &mut seen)?;
            }
        }
        ensure!(self, contents.is_at_end(), "Record attribute has wrong length");
        Ok(())
    }
}
