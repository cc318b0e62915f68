//! The `Code` attribute (JVMS 4.7.3).

use crate::attribute::{Attribute, AttributeKind, Attributes, Body, LineNumber, LocalVariable, Location};
use crate::error::Result;
use crate::wire::{Encode, Reader, Writer, records};
use crate::{ClassFile, Instruction, Instructions, Table};
use constpool::{ClassIndex, ConstantPool};

records! { fixed
    /// A row of the exception table.
    struct Handler {
        /// The first instruction covered.
        start: u16,
        /// The end of the covered code, exclusive.
        end: u16,
        /// Where the handler starts.
        handler: u16,
        /// What it catches; none for anything.
        catch_type: Option<ClassIndex>,
    }
}

/// A view of a method's code. Positions in it are bytecode indices, or `bci`s.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    max_stack: u16,
    max_locals: u16,
    bytecode: Reader<'a>,
    handlers: Table<'a, Handler>,
    attributes: Attributes<'a>,
}

impl<'a> Code<'a> {
    /// The most slots that the operand stack holds.
    #[inline]
    pub fn max_stack(&self) -> u16 {
        self.max_stack
    }

    /// The number of local variable slots, parameters included.
    #[inline]
    pub fn max_locals(&self) -> u16 {
        self.max_locals
    }

    /// The encoded instructions.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytecode.rest()
    }

    /// The instructions, each with its bytecode index.
    #[inline]
    pub fn instructions(&self) -> Instructions<'a> {
        Instructions::in_file(self.bytes(), self.bytecode.offset())
    }

    /// The instruction that starts at `bci`, and where the next one starts.
    #[inline]
    pub fn instruction_at(&self, bci: u32) -> Result<(Instruction<'a>, u32)> {
        self.instructions().at(bci)
    }

    /// The exception table, in the order in which it is searched.
    #[inline]
    pub fn handlers(&self) -> Table<'a, Handler> {
        self.handlers
    }

    /// The code's own attributes.
    #[inline]
    pub fn attributes(&self) -> Attributes<'a> {
        self.attributes
    }

    /// The class that the code is in.
    #[inline]
    pub fn class(&self) -> &'a ClassFile<'a> {
        self.attributes.class()
    }

    /// The pool that the instructions refer to.
    #[inline]
    pub fn pool(&self) -> &'a ConstantPool<'a> {
        self.class().pool()
    }

    /// The rows of all line number tables, of which there may be several. Malformed tables are left out.
    pub fn line_numbers(&self) -> impl Iterator<Item = LineNumber> + use<'a> {
        self.attributes.all(AttributeKind::LineNumberTable).flat_map(|raw| match raw.decode() {
            Ok(Attribute::LineNumberTable(table)) => table,
            _ => Table::default(),
        })
    }

    /// The source line of the instruction at `bci`.
    pub fn line_number(&self, bci: u32) -> Option<u16> {
        // As in HotSpot, the first row that starts at `bci` wins, or else the last of those closest before it.
        let exact = self.line_numbers().find(|row| u32::from(row.start) == bci);
        let before = || self.line_numbers().filter(|row| u32::from(row.start) < bci).max_by_key(|row| row.start);
        exact.or_else(before).map(|row| row.line)
    }

    /// The rows of all local variable tables, of which there may be several. Malformed tables are left out.
    pub fn local_variables(&self) -> impl Iterator<Item = LocalVariable> + use<'a> {
        self.attributes.all(AttributeKind::LocalVariableTable).flat_map(|raw| match raw.decode() {
            Ok(Attribute::LocalVariableTable(table)) => table,
            _ => Table::default(),
        })
    }
}

impl<'a> Body<'a> for Code<'a> {
    #[inline]
    fn decode_in(class: &'a ClassFile<'a>, reader: &mut Reader<'a>) -> Result<Self> {
        let (max_stack, max_locals, length) = (reader.read()?, reader.read()?, reader.read::<u32>()?);
        Ok(Self {
            max_stack,
            max_locals,
            bytecode: reader.section(length as usize)?,
            handlers: reader.read()?,
            attributes: Attributes::decode(class, reader, Location::Code)?,
        })
    }
}

impl Encode for Code<'_> {
    fn encode(&self, out: &mut Writer) {
        out.put(&self.max_stack).put(&self.max_locals).count::<u32>(self.bytes().len()).raw(self.bytes());
        out.put(&self.handlers).put(&self.attributes);
    }
}
