//! Copies existing code into an assembler, moving all that refers to its bytecode indices along with it.

use super::assembler::Variable;
use super::{Assembler, AttributeDef, BuildErrorKind, Label};
use crate::attribute::{FrameKind, Target, TypeAnnotation, VariableRange, VerificationType};
use crate::wire::{Reader, Writer};
use crate::{Attribute, AttributeKind, Code, Encoded, Instruction, List, Opcode};
use alloc::{string::ToString, vec::Vec};
use constpool::ClassIndex;

type Result<T> = core::result::Result<T, BuildErrorKind>;

/// A label that is never bound.
const NOWHERE: Label = Label(usize::MAX);

/// The labels of spliced code: one for each bytecode index, before all that is emitted for the instruction there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    first_label: usize,
    length: u32,
    first_handler: u16,
    /// The instruction being replaced and its label, if it is one that frames or annotations can point at.
    awaited: Option<((Opcode, ClassIndex), Label)>,
}

impl Origin {
    #[inline]
    fn before(&self, bci: u32) -> Label {
        if bci <= self.length { Label(self.first_label + bci as usize) } else { NOWHERE }
    }

    fn scope(&self, start: u16, length: u16) -> [Label; 2] {
        [self.before(start.into()), self.before(u32::from(start) + u32::from(length))]
    }
}

/// A type annotation of spliced code, still with its old bytecode indices.
#[derive(Debug)]
pub(super) struct CodeAnnotation {
    table: AttributeKind,
    origin: Origin,
    bytes: Vec<u8>,
}

impl Assembler<'_, '_> {
    /// Copies `code` through `each`. It must be of the class being edited, as it keeps its constant pool indices:
    /// another class's code is a [`BuildErrorKind::ForeignCode`].
    ///
    /// `each` gets every instruction with its bytecode index, and emits what replaces it: `code.op(instruction)` to
    /// keep it. If it emits nothing, a `nop` stands in. Jumps to an instruction land before all that replaces it.
    ///
    /// Handlers, frames, line numbers, variables and type annotations move with the code, and unknown attributes are
    /// copied as they are. The frames stay right if the new code has no jumps and keeps the types that they list.
    pub fn splice<'o>(&mut self, code: &Code<'o>, each: impl FnMut(&mut Self, u32, Instruction<'o>)) -> &mut Self {
        let outer = self.origin;
        if let Err(error) = self.try_splice(code, each) {
            self.class.fail::<()>(error);
        }
        self.origin = outer;
        self
    }

    fn try_splice<'o>(&mut self, code: &Code<'o>, mut each: impl FnMut(&mut Self, u32, Instruction<'o>)) -> Result<()> {
        if !self.class.has_constants_of(code.class()) {
            return Err(BuildErrorKind::ForeignCode(code.class().name()?.to_string()));
        }
        let length = code.bytes().len();
        let length = u32::from(u16::try_from(length).map_err(|_| BuildErrorKind::CodeTooLong(length))?);
        let Label(first_label) = self.draft.new_labels(length as usize + 1);
        let mut origin = Origin { first_label, length, first_handler: 0, awaited: None };
        self.origin = Some(origin);
        self.least_locals = self.least_locals.max(code.max_locals().into());

        let mut frames = self.frames_of(code, &origin)?.into_iter();
        for item in code.instructions() {
            let (bci, instruction) = item?;
            let start = self.bind(origin.before(bci)).draft.point();
            if frames.as_slice().first().is_some_and(|&(at, _)| at == bci) {
                self.frames.extend(frames.next().map(|(_, kind)| (origin.before(bci), kind)));
            }
            if let Some(origin) = &mut self.origin {
                origin.awaited = annotatable(&instruction).map(|awaited| (awaited, origin.before(bci)));
            }
            each(self, bci, instruction);
            if self.draft.point() == start {
                self.nop();
            }
        }
        self.bind(origin.before(length));
        if frames.next().is_some() {
            return Err(BuildErrorKind::UnboundLabel);
        }

        origin.first_handler = self.handlers.len() as u16;
        self.handlers.extend(
            code.handlers()
                .iter()
                .map(|row| ([row.start, row.end, row.handler].map(|bci| origin.before(bci.into())), row.catch_type)),
        );
        self.splice_attributes(code, origin)
    }

    /// The frames of `code`, each with its bytecode index.
    fn frames_of(&mut self, code: &Code<'_>, origin: &Origin) -> Result<Vec<(u32, FrameKind)>> {
        let table = code.attributes().stack_map_table()?.unwrap_or_default();
        let (mut frames, mut next) = (Vec::with_capacity(table.len().min(code.bytes().len())), 0);
        for frame in table {
            let mut frame = frame?;
            for item in frame.kind.types_mut() {
                if let VerificationType::Uninitialized(bci) = *item {
                    *item = self.uninitialized(origin.before(bci.into()));
                }
            }
            next += u32::from(frame.offset_delta) + 1;
            frames.push((next - 1, frame.kind));
        }
        self.frames.reserve(frames.len());
        Ok(frames)
    }

    fn splice_attributes(&mut self, code: &Code<'_>, origin: Origin) -> Result<()> {
        for raw in code.attributes() {
            let attribute = raw.decode()?;
            if let Some(kind) = attribute.kind() {
                self.class.names[kind as usize].get_or_insert(raw.name_index());
            }
            match (&attribute, attribute.kind()) {
                (Attribute::StackMapTable(_), _) => {}
                (Attribute::LineNumberTable(rows), _) => {
                    // A line may start inside an instruction, and then counts from the next one.
                    let is_bound = |label: &Label| self.draft.is_bound(*label);
                    let start = |bci: u16| (bci.into()..origin.length).map(|bci| origin.before(bci)).find(is_bound);
                    self.lines.extend(rows.iter().filter_map(|row| Some((start(row.start)?, row.line))));
                }
                (Attribute::LocalVariableTable(rows) | Attribute::LocalVariableTypeTable(rows), Some(table)) => {
                    let variables =
                        rows.iter().map(|row| Variable { table, scope: origin.scope(row.start, row.length), row });
                    self.variables.extend(variables);
                }
                (
                    Attribute::RuntimeVisibleTypeAnnotations(list) | Attribute::RuntimeInvisibleTypeAnnotations(list),
                    Some(table),
                ) => self.keep_annotations(list.clone(), table, origin)?,
                _ => self.attributes.push(AttributeDef { name: raw.name_index(), bytes: raw.bytes().to_vec().into() }),
            }
        }
        Ok(())
    }

    fn keep_annotations(
        &mut self,
        list: List<'_, TypeAnnotation<'_>>,
        table: AttributeKind,
        origin: Origin,
    ) -> Result<()> {
        for annotation in list {
            let mut out = Writer::default();
            out.put(&annotation?);
            self.annotations.push(CodeAnnotation { table, origin, bytes: out.bytes });
        }
        Ok(())
    }

    /// Where a jump to `bci` in the code being spliced goes.
    #[inline]
    pub(super) fn spliced_label(&self, bci: u32) -> Label {
        self.origin.map_or(NOWHERE, |origin| origin.before(bci))
    }

    /// Notes where the instruction being replaced is kept.
    pub(super) fn note_site(&mut self, instruction: &Instruction<'_>) -> &mut Self {
        let origin = self.origin.as_mut();
        if let Some((_, before)) =
            origin.and_then(|origin| origin.awaited.take_if(|(awaited, _)| Some(*awaited) == annotatable(instruction)))
        {
            let site = self.here();
            self.sites.push((before, site));
        }
        self
    }

    /// The bytecode index of the instruction at a label, past any code that was put before it in splicing.
    pub(super) fn site(&self, before: Label) -> Result<u16> {
        let found = self.sites.binary_search_by_key(&before.0, |(before, _)| before.0);
        Ok(self.draft.bci(found.map_or(before, |position| self.sites[position].1))?)
    }

    /// Writes the spliced type annotations, once the code is laid out.
    pub(super) fn add_annotations(&mut self) -> Result<()> {
        for table in [AttributeKind::RuntimeVisibleTypeAnnotations, AttributeKind::RuntimeInvisibleTypeAnnotations] {
            let (mut moved, mut count) = (Writer::default(), 0);
            for annotation in self.annotations.iter().filter(|annotation| annotation.table == table) {
                self.move_annotation(annotation, &mut moved)?;
                count += 1;
            }
            if count > 0 {
                let count = u16::try_from(count).map_err(|_| BuildErrorKind::TooLarge)?;
                self.raw_attribute(table.name(), [&count.to_be_bytes()[..], &moved.bytes].concat());
            }
        }
        Ok(())
    }

    fn move_annotation(&self, CodeAnnotation { origin, bytes, .. }: &CodeAnnotation, out: &mut Writer) -> Result<()> {
        use Target::*;
        let mut reader = Reader::new(bytes, 0);
        let moved_ranges: Encoded<VariableRange>;
        let mut target: Target<'_> = reader.read()?;
        match &mut target {
            LocalVariable(ranges) | ResourceVariable(ranges) => {
                let moved = ranges.iter().map(|range| {
                    let (start, length) = self.span(origin.scope(range.start, range.length))?;
                    Ok(VariableRange { start, length, ..range })
                });
                moved_ranges = moved.collect::<Result<_>>()?;
                *ranges = moved_ranges.table();
            }
            Catch(handler) => *handler = handler.wrapping_add(origin.first_handler),
            InstanceOf(bci)
            | New(bci)
            | ConstructorReference(bci)
            | MethodReference(bci)
            | Cast(bci, _)
            | ConstructorArgument(bci, _)
            | MethodArgument(bci, _)
            | ConstructorReferenceArgument(bci, _)
            | MethodReferenceArgument(bci, _) => *bci = self.site(origin.before((*bci).into()))?,
            _ => {}
        }
        out.put(&target).raw(reader.rest());
        Ok(())
    }
}

/// The instruction, if frames or type annotations can be about it.
#[inline]
fn annotatable(instruction: &Instruction<'_>) -> Option<(Opcode, ClassIndex)> {
    match *instruction {
        Instruction::New(class) => Some((Opcode::New, class)),
        Instruction::CheckCast(class) => Some((Opcode::CheckCast, class)),
        Instruction::InstanceOf(class) => Some((Opcode::InstanceOf, class)),
        _ => None,
    }
}
