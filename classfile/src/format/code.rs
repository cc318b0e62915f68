//! The `Code` attribute and its own attributes.

use super::attributes::Seen;
use super::{Checker, Result, malformed, truncated};
use crate::attribute::{LineNumber, LocalVariable, Location, skip_attributes};
use crate::{AttributeKind, Attributes, Handler, RawAttribute, Table};
use constpool::{Tag, Utf8Index};
use smallvec::SmallVec;

/// What identifies a local variable: the start and length of its scope, its name and its slot.
type VariableKey = (u16, u16, Utf8Index, u16);
type Variables = SmallVec<[VariableKey; 32]>;

/// The bounds that the tables of one method must keep.
#[derive(Clone, Copy)]
struct Bounds {
    code_length: u32,
    max_locals: u16,
}

impl Checker<'_> {
    pub(super) fn code(&mut self, attribute: &RawAttribute<'_>, parameter_slots: usize) -> Result {
        let mut contents = self.open(attribute);
        let (_max_stack, max_locals, code_length): (u16, u16, u32) =
            (contents.read()?, contents.read()?, contents.read()?);
        ensure!(self, parameter_slots <= max_locals.into(), "Arguments can't fit into locals");
        ensure!(self, (1..=u16::MAX.into()).contains(&code_length), "Invalid method Code length {code_length}");
        contents.reader.take(code_length as usize).map_err(truncated)?;

        for Handler { start, end, handler, catch_type } in contents.read::<Table<'_, _>>()? {
            ensure!(self, start < end && u32::from(end) <= code_length, "Illegal exception table range");
            ensure!(self, u32::from(handler) < code_length, "Illegal exception table handler");
            let legal = catch_type.is_none_or(|class| self.is(class, Tag::Class));
            ensure!(self, legal, "Catch type in exception table has bad constant type");
        }

        // Those that lie within the file are checked first, since a wrong length is the likely reason why others do not.
        let attributes = Attributes::at(self.class, contents.reader.offset(), Location::Code);
        let bounds = Bounds { code_length, max_locals };
        let (mut seen, mut variables, mut generic) = (Seen::new(Location::Code), Variables::new(), Variables::new());
        for attribute in attributes {
            match self.attribute(&attribute, &mut seen)? {
                Some(AttributeKind::LineNumberTable) => self.line_numbers(&attribute, bounds)?,
                Some(kind @ AttributeKind::LocalVariableTable) => {
                    self.variables(&attribute, kind, bounds, &mut variables)?
                }
                Some(kind @ AttributeKind::LocalVariableTypeTable) => {
                    self.variables(&attribute, kind, bounds, &mut generic)?
                }
                _ => {}
            }
        }
        skip_attributes(&mut contents.reader).map_err(truncated)?;
        ensure!(self, contents.is_at_end(), "Code segment has wrong length");
        if self.since(5) && !variables.is_empty() {
            self.match_variables(&mut variables, &mut generic)?;
        }
        Ok(())
    }

    fn line_numbers(&self, attribute: &RawAttribute<'_>, bounds: Bounds) -> Result {
        let Ok(rows) = attribute.body::<Table<'_, LineNumber>>() else {
            return Err(self.error(format_args!("LineNumberTable attribute has wrong length")));
        };
        ensure!(
            self,
            rows.iter().all(|row| u32::from(row.start) < bounds.code_length),
            "Invalid pc in LineNumberTable"
        );
        Ok(())
    }

    fn variables(
        &mut self,
        attribute: &RawAttribute<'_>,
        kind: AttributeKind,
        bounds: Bounds,
        keys: &mut Variables,
    ) -> Result {
        let table = kind.name();
        let Ok(rows) = attribute.body::<Table<'_, LocalVariable>>() else {
            return Err(self.error(format_args!("{table} has wrong length")));
        };
        for LocalVariable { start, length, name, descriptor, slot } in rows {
            ensure!(self, u32::from(start) < bounds.code_length, "Invalid start_pc {start} in {table}");
            ensure!(
                self,
                u32::from(start) + u32::from(length) <= bounds.code_length,
                "Invalid length {length} in {table}"
            );
            ensure!(self, self.is(name, Tag::Utf8), "Name index {} in {table} has bad constant type", name.0);
            ensure!(
                self,
                self.is(descriptor, Tag::Utf8),
                "Signature index {} in {table} has bad constant type",
                descriptor.0
            );
            self.field_name(name)?;
            let mut last_slot = u32::from(slot);
            if kind == AttributeKind::LocalVariableTable {
                self.field_descriptor(name, descriptor)?;
                last_slot += u32::from(matches!(self.text(descriptor).as_bytes(), b"J" | b"D"));
            }
            ensure!(self, last_slot < bounds.max_locals.into(), "Invalid index {slot} in {table}");
            keys.push((start, length, name, slot));
        }
        Ok(())
    }

    /// Checks that no variable is listed twice, and that each generic one is also listed plainly.
    fn match_variables(&self, variables: &mut [VariableKey], generic: &mut [VariableKey]) -> Result {
        self.sort_distinct(variables, AttributeKind::LocalVariableTable)?;
        if let Some(&(_, _, name, _)) = generic.iter().find(|key| variables.binary_search(key).is_err()) {
            let (name, class) = (self.text(name), self.name);
            return Err(malformed(format_args!(
                "LVTT entry for '{name}' in class file {class} does not match any LVT entry"
            )));
        }
        self.sort_distinct(generic, AttributeKind::LocalVariableTypeTable)
    }

    fn sort_distinct(&self, keys: &mut [VariableKey], table: AttributeKind) -> Result {
        keys.sort_unstable();
        for pair in keys.windows(2) {
            ensure!(
                self,
                pair[0] != pair[1],
                "Duplicated {} attribute entry for '{}'",
                table.name(),
                self.text(pair[0].2)
            );
        }
        Ok(())
    }
}
