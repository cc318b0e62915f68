//! Computes stack map frames, and writes them into a copy of the class.

use crate::class::{FIRST_WITH_STACK_MAPS, Stopped};
use crate::error::Result;
use crate::hierarchy::{Adapter, Oracle};
use crate::inference::Inference;
use crate::machine::{Frame, Machine};
use crate::slot::Slot;
use crate::{Algorithm, Error, Hierarchy, Problem, Type};
use alloc::{vec, vec::Vec};
use classfile::attribute::{FrameKind, StackMapFrame, VerificationType, VerificationTypes};
use classfile::build::{AttributeDef, CodeDef};
use classfile::{Attribute, AttributeKind, ClassBuilder, ClassFile, Code, Encoded, Handler, Opcode};
use core::ops::Range;
use hashbrown::HashMap;

/// Gives a copy of `file`, which `hierarchy` knows as `class`, with a fresh `StackMapTable` for each method.
///
/// Classes are loaded only where paths meet with different ones, to find their common superclass. Whether one
/// class may stand for another is left to [`verify`](crate::verify).
///
/// No frame can describe unreachable code, so that becomes `nop`s and an `athrow`, outside all handlers' ranges.
/// A class older than version 50 has no use for frames, and comes back as it is.
///
/// # Errors
/// Code that no frames could make valid, `jsr` included, or the first error of [`Hierarchy::load`].
pub fn compute_frames<H: Hierarchy>(
    file: &ClassFile<'_>,
    class: H::Class,
    hierarchy: &H,
) -> Result<Vec<u8>, Error<H::Error>> {
    let adapter = Adapter::new(hierarchy, class);
    rewrite(file, &adapter).map_err(|stopped| adapter.explain(stopped))
}

fn rewrite<'a>(file: &'a ClassFile<'a>, oracle: &'a dyn Oracle) -> Result<Vec<u8>, Stopped> {
    if file.version().major < FIRST_WITH_STACK_MAPS {
        return Ok(file.bytes().to_vec());
    }
    let mut machine = Machine::new(file, oracle, Algorithm::TypeChecking);
    machine.lattice.trusts_classes = true;
    let (mut inference, mut writer) = (Inference::default(), Writer { class: file.edit(), items: HashMap::new() });
    machine.run_methods(&mut |machine, position, code| {
        let initial = machine.frame.clone();
        inference.infer(machine, code)?;
        let code = writer.code(machine, code, &initial, &mut inference)?;
        writer.class.set_code(position, &code);
        Ok(())
    })?;
    writer.class.finish().map_err(|_| machine.reject(&Problem::NoRoom.with(None, None), None))
}

struct Writer<'a> {
    class: ClassBuilder<'a>,
    items: HashMap<Slot, VerificationType>,
}

impl<'a> Writer<'a> {
    fn code(
        &mut self,
        machine: &mut Machine<'_>,
        code: &Code<'a>,
        initial: &Frame,
        inference: &mut Inference,
    ) -> Result<CodeDef<'a>> {
        inference.blocks.sort_unstable_by_key(|block| block.start);
        let thrower = Frame { stack: vec![Slot::THROWABLE], ..Frame::default() };
        let (mut frames, mut dead, mut reached) = (Vec::new(), Vec::new(), 0);
        let live = inference.blocks.iter().filter_map(|block| Some((block, &block.entry.as_ref()?.frame)));
        for next in live.map(Some).chain([None]) {
            let start = next.map_or(code.bytes().len() as u32, |(block, _)| block.start);
            if reached < start {
                frames.push((reached, &thrower));
                dead.push(reached as u16..start as u16);
            }
            if let Some((block, frame)) = next {
                frames.extend(block.is_target.then_some((start, frame)));
                reached = block.end;
            }
        }

        let mut bytecode = code.bytes().to_vec();
        for range in &dead {
            bytecode[range.start.into()..range.end.into()].fill(Opcode::Nop as u8);
            bytecode[usize::from(range.end) - 1] = Opcode::Athrow as u8;
        }
        let mut handlers = Vec::new();
        for row in code.handlers() {
            machine.budget.spend(dead.len())?;
            handlers.extend(outside(row, &dead));
            Problem::NoRoom.unless(handlers.len() <= u16::MAX.into())?;
        }
        let others = code.attributes().iter().filter(|raw| raw.kind() != Some(AttributeKind::StackMapTable));
        let mut attributes: Vec<_> = others.map(AttributeDef::from).collect();
        if !frames.is_empty() {
            let table = self.table(machine, initial, &frames)?;
            attributes.push(self.class.encode(&Attribute::StackMapTable(table.list())));
        }
        let max_stack = code.max_stack().max((!dead.is_empty()).into());
        Ok(CodeDef { max_stack, max_locals: code.max_locals(), bytecode: bytecode.into(), handlers, attributes })
    }

    fn table(
        &mut self,
        machine: &mut Machine<'_>,
        initial: &Frame,
        frames: &[(u32, &Frame)],
    ) -> Result<Encoded<StackMapFrame>> {
        let (mut table, mut earliest) = (Encoded::default(), 0);
        let (mut previous, mut can_inherit) = (self.items(machine, &initial.locals), true);
        for &(bci, frame) in frames {
            // A reader takes `this` for uninitialized if the frame, or one that it builds on, mentions it as such.
            let in_locals = frame.locals.contains(&Slot::UNINITIALIZED_THIS);
            let is_shown = in_locals || frame.stack.contains(&Slot::UNINITIALIZED_THIS);
            machine.bci = bci;
            Problem::LostThis.unless(is_shown == frame.this_uninitialized)?;
            let used = frame.locals.iter().rposition(|&slot| slot != Slot::TOP).map_or(0, |last| last + 1);
            let (locals, stack) = (self.items(machine, &frame.locals[..used]), self.items(machine, &frame.stack));
            let kind = difference(&previous, &locals, &stack).filter(|_| can_inherit);
            let kind = kind.unwrap_or_else(|| FrameKind::Full { locals: locals.clone(), stack });
            table.push(&StackMapFrame { offset_delta: (bci - earliest) as u16, kind });
            (previous, can_inherit, earliest) = (locals, in_locals == is_shown, bci + 1);
        }
        Ok(table)
    }

    fn items(&mut self, machine: &Machine<'_>, slots: &[Slot]) -> VerificationTypes {
        let item = |&slot: &Slot| {
            *self.items.entry(slot).or_insert_with(|| match machine.lattice.describe(slot) {
                Type::Top | Type::ReturnAddress(_) => VerificationType::Top,
                Type::Int => VerificationType::Integer,
                Type::Float => VerificationType::Float,
                Type::Long => VerificationType::Long,
                Type::Double => VerificationType::Double,
                Type::Null => VerificationType::Null,
                Type::UninitializedThis => VerificationType::UninitializedThis,
                Type::Uninitialized(new) => VerificationType::Uninitialized(new),
                Type::Object(name) => VerificationType::Object(self.class.constant(|pool| pool.class(&*name))),
            })
        };
        slots.iter().filter(|slot| !slot.is_rest()).map(item).collect()
    }
}

/// The short form of a frame, if it has one after a frame with the `previous` locals.
fn difference(
    previous: &[VerificationType],
    locals: &[VerificationType],
    stack: &[VerificationType],
) -> Option<FrameKind> {
    match (stack, locals.strip_prefix(previous), previous.strip_prefix(locals)) {
        ([], Some([]), _) => Some(FrameKind::Same),
        ([operand], Some([]), _) => Some(FrameKind::SameLocalsOneStack(*operand)),
        ([], Some(more), _) if more.len() <= 3 => Some(FrameKind::Append(more.into())),
        ([], _, Some(fewer)) if fewer.len() <= 3 => Some(FrameKind::Chop(fewer.len() as u8)),
        _ => None,
    }
}

/// The parts of a handler's range that lie between the `dead` ranges, which ascend.
fn outside(row: Handler, dead: &[Range<u16>]) -> impl Iterator<Item = Handler> {
    let starts = [0].into_iter().chain(dead.iter().map(|range| range.end));
    let ends = dead.iter().map(|range| range.start).chain([u16::MAX]);
    let parts =
        starts.zip(ends).map(move |(start, end)| Handler { start: start.max(row.start), end: end.min(row.end), ..row });
    parts.filter(|part| part.start < part.end)
}
