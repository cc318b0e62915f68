//! The class's header, fields and methods.

use super::{Checker, Result, malformed};
use crate::wire::Fixed;
use crate::{Field, Member, Method, MethodFlags};
use constpool::{ClassIndex, Tag};
use core::hash::Hash;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

const OBJECT: &str = "java/lang/Object";

/// The most slots that a method's parameters and receiver may take.
const MAX_PARAMETER_SLOTS: usize = 255;

/// The first item that is equal to an earlier one.
pub(super) fn first_duplicate<T: Copy + Eq + Hash>(mut items: impl ExactSizeIterator<Item = T>) -> Option<T> {
    if items.len() < 2 {
        return None;
    }
    let mut seen = IndexSet::with_capacity_and_hasher(items.len(), RandomState::default());
    items.find(|&item| !seen.insert(item))
}

impl Checker<'_> {
    pub(super) fn declarations(&mut self) -> Result {
        let class = self.class;
        self.header()?;
        class.fields().try_for_each(|field| self.field(field))?;
        self.distinct("field", class.fields())?;
        class.methods().try_for_each(|method| self.method(method))?;
        self.distinct("method", class.methods())?;
        self.class_attributes()?;

        let is_object = self.name == OBJECT;
        ensure!(self, !is_object || class.interfaces().is_empty(), "java.lang.Object cannot implement an interface");
        let legal =
            !class.is_interface() || class.super_name().is_ok_and(|name| name.is_none_or(|name| name == OBJECT));
        ensure!(self, legal, "Interfaces must have java.lang.Object as superclass");
        Ok(())
    }

    pub(super) fn is_array(&self, class: ClassIndex) -> bool {
        self.pool.class_name(class).is_ok_and(|name| name.as_bytes().starts_with(b"["))
    }

    fn header(&mut self) -> Result {
        self.class_flags()?;
        let this = self.class.this_class();
        ensure!(self, self.is(this, Tag::Class), "Invalid this class index {} in constant pool", this.0);
        ensure!(self, !self.is_array(this), "Bad class name");
        self.name = self.class.name().unwrap_or(self.name);

        let parent = self.class.super_class();
        let legal = parent.map_or(self.name == OBJECT, |parent| self.is(parent, Tag::Class));
        ensure!(self, legal, "Invalid superclass index {}", parent.map_or(0, u16::from));
        ensure!(self, !parent.is_some_and(|parent| self.is_array(parent)), "Bad superclass name");

        for interface in self.class.interfaces() {
            ensure!(self, self.is(interface, Tag::Class), "Interface name has bad constant pool index {}", interface.0);
            ensure!(self, !self.is_array(interface), "Bad interface name");
        }
        match first_duplicate(self.class.interface_names().map(|name| name.unwrap_or_default())) {
            Some(name) => Err(self.error(format_args!("Duplicate interface name \"{name}\""))),
            None => Ok(()),
        }
    }

    fn distinct<'m, F: Fixed>(&self, what: &str, members: impl ExactSizeIterator<Item = Member<'m, F>>) -> Result {
        match first_duplicate(
            members.map(|member| (self.text(member.name_index()), self.text(member.descriptor_index()))),
        ) {
            Some((name, descriptor)) => {
                let descriptor = descriptor.to_escaped_string().replace('/', ".");
                Err(self.error(format_args!("Duplicate {what} name \"{name}\" with signature \"{descriptor}\"")))
            }
            None => Ok(()),
        }
    }

    fn field(&mut self, field: Field<'_>) -> Result {
        let (name, descriptor) = (field.name_index(), field.descriptor_index());
        self.field_flags(field.flags())?;
        ensure!(self, self.is(name, Tag::Utf8), "Invalid constant pool index {} for field name", name.0);
        self.field_name(name)?;
        ensure!(
            self,
            self.is(descriptor, Tag::Utf8),
            "Invalid constant pool index {} for field signature",
            descriptor.0
        );
        self.field_descriptor(name, descriptor)?;
        self.field_attributes(field)
    }

    fn method(&mut self, method: Method<'_>) -> Result {
        let (name, descriptor) = (method.name_index(), method.descriptor_index());
        ensure!(self, self.is(name, Tag::Utf8), "Illegal constant pool index {} for method name", name.0);
        self.method_name(name)?;
        ensure!(
            self,
            self.is(descriptor, Tag::Utf8),
            "Illegal constant pool index {} for method signature",
            descriptor.0
        );
        let name = self.text(name);
        let flags = self.method_flags(method.flags(), name)?;
        if self.class.is_interface() && name == "<init>" {
            return Err(malformed(format_args!(
                "Interface cannot have a method named <init>, class file {}",
                self.name
            )));
        }
        self.method_descriptor(name, descriptor)?;
        self.initialiser_descriptor(name, descriptor)?;
        let receiver = usize::from(!flags.contains(MethodFlags::STATIC));
        let slots = receiver + self.slots(self.text(descriptor).as_bytes())?.unwrap_or(0);
        ensure!(self, slots <= MAX_PARAMETER_SLOTS, "Too many arguments in method signature");
        self.method_attributes(method, flags, slots)
    }
}
