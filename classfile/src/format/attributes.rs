//! The attributes of fields and methods, and what all attributes have in common (JVMS 4.7).

use super::{Checker, Result, malformed};
use crate::AttributeKind::{self, *};
use crate::attribute::Location;
use crate::{Field, FieldFlags, Method, MethodFlags, RawAttribute, Table};
use constpool::{ClassIndex, Index, Tag, Utf8Index};

/// The kinds of attribute that one owner has had so far.
pub(super) struct Seen {
    owner: Location,
    kinds: u64,
}

impl Seen {
    pub(super) fn new(owner: Location) -> Self {
        Self { owner, kinds: 0 }
    }

    pub(super) fn has(&self, kind: AttributeKind) -> bool {
        self.kinds & 1 << kind as u8 != 0
    }
}

impl Checker<'_> {
    /// Makes the checks that do not depend on the owner: name, repetition, markers and signatures.
    #[inline]
    pub(super) fn attribute(&self, attribute: &RawAttribute<'_>, seen: &mut Seen) -> Result<Option<AttributeKind>> {
        let Some(kind) = attribute.kind() else { return self.attribute_name(attribute, seen.owner).map(|()| None) };
        if seen.has(kind) {
            self.repeated(kind, seen.owner)?;
        }
        seen.kinds |= 1 << kind as u8;
        match kind {
            Synthetic | Deprecated => self.marker(attribute, kind, seen.owner)?,
            Signature => self.signature(attribute, seen.owner)?,
            _ => {}
        }
        Ok(Some(kind))
    }

    fn attribute_name(&self, attribute: &RawAttribute<'_>, owner: Location) -> Result {
        let fault = match owner {
            Location::Class => "Attribute name has bad constant pool index",
            Location::Field => "Invalid field attribute index",
            Location::Method => "Invalid method attribute name index",
            Location::Code => "Invalid code attribute name index",
            Location::Component => "Invalid Record attribute name index",
        };
        ensure!(self, attribute.name().is_ok(), "{fault} {}", attribute.name_index().0);
        Ok(())
    }

    fn repeated(&self, kind: AttributeKind, owner: Location) -> Result {
        let suffix = match (kind, owner) {
            (Synthetic | Deprecated | ConstantValue | Module | ModulePackages | ModuleMainClass, _) => return Ok(()),
            (StackMapTable | Code | Exceptions | MethodParameters, _) | (_, Location::Class) => "",
            (_, Location::Code) => return Ok(()),
            (_, Location::Field) => " for field",
            (_, Location::Method) => " for method",
            (_, Location::Component) => " for Record component",
        };
        Err(self.error(format_args!("Multiple {} attributes{suffix}", kind.name())))
    }

    fn marker(&self, attribute: &RawAttribute<'_>, kind: AttributeKind, owner: Location) -> Result {
        let owner = match owner {
            Location::Field => "field",
            Location::Method => "method",
            _ => "classfile",
        };
        let length = attribute.bytes().len();
        ensure!(self, length == 0, "Invalid {} {owner} attribute length {length}", kind.name());
        Ok(())
    }

    fn signature(&self, attribute: &RawAttribute<'_>, owner: Location) -> Result {
        let length = attribute.bytes().len();
        if length != 2 {
            return Err(match owner {
                Location::Class => self.error(format_args!("Wrong Signature attribute length {length}")),
                Location::Field => self.error(format_args!("Wrong size {length} for field's Signature attribute")),
                Location::Component => {
                    self.error(format_args!("Invalid Signature attribute length {length} in Record component"))
                }
                _ => self.error(format_args!("Invalid Signature attribute length {length}")),
            });
        }
        let index: Utf8Index = self.open(attribute).read()?;
        match owner {
            _ if self.is(index, Tag::Utf8) => Ok(()),
            Location::Class => {
                Err(self.error(format_args!("Invalid constant pool index {} in Signature attribute", index.0)))
            }
            _ => Err(self.error(format_args!("Invalid Signature attribute at constant pool index {}", index.0))),
        }
    }

    pub(super) fn field_attributes(&self, field: Field<'_>) -> Result {
        let mut seen = Seen::new(Location::Field);
        for attribute in field.attributes() {
            let had_value = seen.has(ConstantValue);
            if self.attribute(&attribute, &mut seen)? == Some(ConstantValue)
                && field.flags().contains(FieldFlags::STATIC)
            {
                ensure!(self, !had_value, "Duplicate ConstantValue attribute");
                self.constant_value(&attribute, field.descriptor_index())?;
            }
        }
        Ok(())
    }

    fn constant_value(&self, attribute: &RawAttribute<'_>, descriptor: Utf8Index) -> Result {
        let length = attribute.bytes().len();
        ensure!(self, length == 2, "Invalid ConstantValue field attribute length {length}");
        let value @ Index(index) = self.open(attribute).read()?;
        ensure!(
            self,
            (1..self.pool.count()).contains(&index),
            "Bad initial value index {index} in ConstantValue attribute"
        );
        let tag = match self.text(descriptor).as_bytes() {
            [b'[', ..] => return Err(self.error(format_args!("Unable to set initial value {index}"))),
            [b'L', name @ ..] => {
                ensure!(self, name == b"java/lang/String;" && self.is(value, Tag::String), "Bad string initial value");
                return Ok(());
            }
            b"J" => Tag::Long,
            b"F" => Tag::Float,
            b"D" => Tag::Double,
            _ => Tag::Integer,
        };
        ensure!(self, self.is(value, tag), "Inconsistent constant value type");
        Ok(())
    }

    pub(super) fn method_attributes(
        &mut self,
        method: Method<'_>,
        flags: MethodFlags,
        parameter_slots: usize,
    ) -> Result {
        let needs_code = !flags.intersects(MethodFlags::ABSTRACT | MethodFlags::NATIVE);
        let mut seen = Seen::new(Location::Method);
        for attribute in method.attributes() {
            match self.attribute(&attribute, &mut seen)? {
                Some(Code) => {
                    ensure!(self, needs_code, "Code attribute in native or abstract methods");
                    self.code(&attribute, parameter_slots)?;
                }
                Some(Exceptions) => {
                    let mut contents = self.open(&attribute);
                    for class in contents.read::<Table<'_, ClassIndex>>()? {
                        ensure!(
                            self,
                            self.is(class, Tag::Class),
                            "Exception name has bad type at constant pool {}",
                            class.0
                        );
                    }
                    ensure!(self, contents.is_at_end(), "Exceptions attribute has wrong length");
                }
                Some(MethodParameters) if attribute.decode().is_err() => {
                    let length = attribute.bytes().len();
                    return Err(malformed(format_args!(
                        "Invalid MethodParameters method attribute length {length} in class file"
                    )));
                }
                _ => {}
            }
        }
        ensure!(self, seen.has(Code) || !needs_code, "Absent Code attribute in method that is not native or abstract");
        Ok(())
    }
}
