//! Assembles a method's code: labels, and the tables that refer to them.

use super::layout::{Branch, Draft, retarget};
use super::splice::{CodeAnnotation, Origin};
use super::{AttributeDef, BuildErrorKind, ClassBuilder, CodeDef, limits};
use crate::Condition::{Eq, Ne};
use crate::attribute::{FrameKind, LineNumber, LocalVariable, StackMapFrame, VerificationType};
use crate::{Attribute, AttributeKind, Handler, Instruction, MethodFlags, Switch};
use alloc::{format, vec, vec::Vec};
use constpool::{ClassIndex, MethodDescriptor, PoolBuilder, Text, Utf8Index};
use smallvec::SmallVec;

type Result<T> = core::result::Result<T, BuildErrorKind>;

/// A place in one method's code, which can be used before it is [bound](Assembler::bind).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub(super) usize);

/// A row of a local variable table, before layout.
#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub(super) table: AttributeKind,
    pub(super) scope: [Label; 2],
    pub(super) row: LocalVariable,
}

/// The buffers that nearly every method needs.
#[derive(Clone, Debug, Default)]
pub(super) struct Spare {
    draft: Draft,
    lines: Vec<(Label, u16)>,
    variables: Vec<Variable>,
    frames: Vec<(Label, FrameKind)>,
    attributes: Vec<AttributeDef<'static>>,
    bytecode: Vec<u8>,
}

impl Spare {
    fn emptied(mut self) -> Self {
        self.draft.clear();
        self.lines.clear();
        self.variables.clear();
        self.frames.clear();
        self.attributes.clear();
        self.bytecode.clear();
        self
    }
}

/// Assembles the code of one method. It has a method for each mnemonic, and those can be chained.
///
/// It picks the shortest form of each instruction, widens jumps that do not reach, and computes the sizes of the
/// operand stack and the locals.
#[derive(Debug)]
pub struct Assembler<'c, 'a> {
    pub(super) class: &'c mut ClassBuilder<'a>,
    pub(super) draft: Draft,
    /// The start, end and entry of each handler.
    pub(super) handlers: Vec<([Label; 3], Option<ClassIndex>)>,
    pub(super) lines: Vec<(Label, u16)>,
    pub(super) variables: Vec<Variable>,
    pub(super) frames: Vec<(Label, FrameKind)>,
    /// Until layout, an `Uninitialized` type holds a position in this.
    allocations: Vec<Label>,
    pub(super) annotations: Vec<CodeAnnotation>,
    pub(super) attributes: Vec<AttributeDef<'static>>,
    pub(super) origin: Option<Origin>,
    /// Where the spliced instructions that frames and annotations can point at are, by the labels that jumps to them go to.
    pub(super) sites: Vec<(Label, Label)>,
    pub(super) least_locals: usize,
    max_stack: Option<u16>,
    max_locals: Option<u16>,
    omit_frames: bool,
}

impl<'c, 'a> Assembler<'c, 'a> {
    pub(super) fn new(class: &'c mut ClassBuilder<'a>) -> Self {
        let Spare { draft, lines, variables, frames, attributes, bytecode } = core::mem::take(&mut class.spare);
        class.spare.bytecode = bytecode;
        Self {
            class,
            draft,
            handlers: Vec::new(),
            lines,
            variables,
            frames,
            allocations: Vec::new(),
            annotations: Vec::new(),
            attributes,
            origin: None,
            sites: Vec::new(),
            least_locals: 0,
            max_stack: None,
            max_locals: None,
            omit_frames: false,
        }
    }

    /// The class that the method is in.
    pub fn class(&mut self) -> &mut ClassBuilder<'a> {
        self.class
    }

    /// Adds constants to the class's pool: see [`ClassBuilder::constant`].
    pub fn constant<T: Default>(
        &mut self,
        add: impl FnOnce(&mut PoolBuilder) -> core::result::Result<T, constpool::BuildError>,
    ) -> T {
        self.class.constant(add)
    }

    /// A new label, to be bound later.
    pub fn label(&mut self) -> Label {
        self.draft.new_labels(1)
    }

    /// Several new labels: `let [again, done] = code.labels();`.
    pub fn labels<const N: usize>(&mut self) -> [Label; N] {
        core::array::from_fn(|_| self.label())
    }

    /// A new label, bound to the next instruction.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// Binds `label` to the next instruction.
    #[inline]
    pub fn bind(&mut self, label: Label) -> &mut Self {
        if !self.draft.bind(label) {
            self.class.fail::<()>(BuildErrorKind::ReboundLabel);
        }
        self
    }

    /// Emits any instruction. One that jumps must come from the code being [spliced](Self::splice), since its
    /// targets are bytecode indices; otherwise use [`jump`](Self::jump) or [`switch`](Self::switch).
    #[inline]
    pub fn op(&mut self, instruction: Instruction<'_>) -> &mut Self {
        use Instruction::*;
        match instruction {
            If(..) | IfIcmp(..) | IfAcmp(..) | IfNull(_) | IfNonNull(_) | Goto(_) | Jsr(_) => {
                self.spliced_jump(&instruction)
            }
            Switch(ref switch) => self.spliced_switch(switch),
            New(_) | CheckCast(_) | InstanceOf(_) => self.note_site(&instruction).emit(&instruction),
            _ => self.emit(&instruction),
        }
    }

    fn spliced_jump(&mut self, jump: &Instruction<'_>) -> &mut Self {
        self.jump(|to| retarget(jump, to), self.spliced_label(jump.target().unwrap_or(u32::MAX)))
    }

    fn spliced_switch(&mut self, switch: &Switch<'_>) -> &mut Self {
        let cases = switch.cases().map(|(key, to)| (key, self.spliced_label(to))).collect();
        let default = self.spliced_label(switch.default());
        self.draft.branch(Branch::Switch { default, cases, is_table: switch.is_table() });
        self
    }

    /// Emits an instruction that does not jump.
    #[inline]
    pub(super) fn emit(&mut self, instruction: &Instruction<'_>) -> &mut Self {
        if !instruction.encode(0, &mut self.draft.plain) {
            self.no_opcode(instruction);
        }
        self
    }

    #[cold]
    fn no_opcode(&mut self, what: &dyn core::fmt::Debug) {
        self.class.fail(BuildErrorKind::NoOpcode(format!("{what:?}")))
    }

    /// Emits bytes as they are.
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.draft.plain.raw(bytes);
        self
    }

    /// Emits the jump that `make` makes of a target: `code.jump(|to| If(condition, to), label)`.
    pub fn jump<'i>(&mut self, make: impl FnOnce(u32) -> Instruction<'i>, to: Label) -> &mut Self {
        let given = make(0);
        let instruction = retarget(&given, 0);
        if given.target().is_none() || matches!(given, Instruction::IfAcmp(by, _) if !matches!(by, Eq | Ne)) {
            self.no_opcode(&format_args!("a jump by {given:?}"));
        }
        self.draft.branch(Branch::Jump { instruction, to, is_long: false });
        self
    }

    /// Emits a `tableswitch` or a `lookupswitch`, whichever suits the keys, which may come in any order.
    pub fn switch(&mut self, cases: &[(i32, Label)], default: Label) -> &mut Self {
        let cases = self.sorted(cases);
        match (cases.first(), cases.last()) {
            // A table's case takes half the bytes of a pair, and its header takes one word more.
            (Some(&(low, _)), Some(&(high, _))) if u64::from(high.abs_diff(low)) + 2 <= 2 * cases.len() as u64 => {
                let mut targets = vec![default; high.abs_diff(low) as usize + 1];
                cases.iter().for_each(|&(key, to)| targets[key.abs_diff(low) as usize] = to);
                self.tableswitch(low, &targets, default)
            }
            _ => self.lookupswitch(&cases, default),
        }
    }

    /// Emits a `tableswitch` for the keys from `low` up.
    pub fn tableswitch(&mut self, low: i32, targets: &[Label], default: Label) -> &mut Self {
        let cases: Vec<_> = (low..=i32::MAX).zip(targets.iter().copied()).collect();
        if cases.is_empty() || cases.len() < targets.len() {
            self.no_opcode(&format_args!("a tableswitch of {} cases from {low}", targets.len()));
        }
        self.draft.branch(Branch::Switch { default, cases, is_table: true });
        self
    }

    /// Emits a `lookupswitch`. The keys may come in any order.
    pub fn lookupswitch(&mut self, cases: &[(i32, Label)], default: Label) -> &mut Self {
        let cases = self.sorted(cases);
        self.draft.branch(Branch::Switch { default, cases, is_table: false });
        self
    }

    fn sorted(&mut self, cases: &[(i32, Label)]) -> Vec<(i32, Label)> {
        let mut cases = cases.to_vec();
        cases.sort_by_key(|&(key, _)| key);
        if let Some(pair) = cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            self.class.fail::<()>(BuildErrorKind::DuplicateCase(pair[0].0));
        }
        cases
    }

    /// Sends exceptions of `class` between `start` and `end` to `handler`, unless an earlier call catches them.
    pub fn catch(&mut self, start: Label, end: Label, handler: Label, class: impl Text) -> &mut Self {
        let class = self.constant(|pool| pool.class(class));
        self.handlers.push(([start, end, handler], Some(class)));
        self
    }

    /// Sends all exceptions between `start` and `end` to `handler`, unless an earlier call catches them.
    pub fn catch_all(&mut self, start: Label, end: Label, handler: Label) -> &mut Self {
        self.handlers.push(([start, end, handler], None));
        self
    }

    /// Starts a source line at the next instruction.
    pub fn line(&mut self, line: u16) -> &mut Self {
        let start = self.here();
        self.lines.push((start, line));
        self
    }

    /// Names the local variable in `slot` between `start` and `end`.
    pub fn local(&mut self, slot: u16, name: impl Text, descriptor: impl Text, start: Label, end: Label) -> &mut Self {
        let size = if matches!(descriptor.to_mutf8().as_bytes(), b"J" | b"D") { 2 } else { 1 };
        self.least_locals = self.least_locals.max(usize::from(slot) + size);
        let (name, descriptor) = self.constant(|pool| Ok((pool.utf8(name)?, pool.utf8(descriptor)?)));
        let row = LocalVariable { start: 0, length: 0, name, descriptor, slot };
        self.variables.push(Variable { table: AttributeKind::LocalVariableTable, scope: [start, end], row });
        self
    }

    /// Gives the next instruction a stack map frame. Get `Uninitialized` types from
    /// [`uninitialized`](Self::uninitialized).
    pub fn frame(&mut self, kind: FrameKind) -> &mut Self {
        let at = self.here();
        self.frames.push((at, kind));
        self
    }

    /// The type, for a [`frame`](Self::frame), of what the `new` at `allocation` makes.
    pub fn uninitialized(&mut self, allocation: Label) -> VerificationType {
        let position = self.allocations.len().try_into().unwrap_or_else(|_| self.class.fail(BuildErrorKind::TooLarge));
        self.allocations.push(allocation);
        VerificationType::Uninitialized(position)
    }

    /// Writes no `StackMapTable`, whatever frames are given or spliced.
    pub fn omit_frames(&mut self) -> &mut Self {
        self.omit_frames = true;
        self
    }

    /// Adds an attribute to the code, as it is.
    pub fn attribute(&mut self, attribute: &Attribute<'_>) -> &mut Self {
        self.attributes.push(self.class.encode(attribute));
        self
    }

    /// Adds an attribute of any name and contents to the code.
    pub fn raw_attribute(&mut self, name: impl Text, bytes: impl Into<Vec<u8>>) -> &mut Self {
        let name = self.constant(|pool| pool.utf8(name));
        self.attributes.push(AttributeDef { name, bytes: bytes.into().into() });
        self
    }

    /// Sets the size of the operand stack, in place of the computed one.
    pub fn max_stack(&mut self, slots: u16) -> &mut Self {
        self.max_stack = Some(slots);
        self
    }

    /// Sets the number of local variables, in place of the computed one.
    pub fn max_locals(&mut self, slots: u16) -> &mut Self {
        self.max_locals = Some(slots);
        self
    }

    pub(super) fn finish(mut self, flags: MethodFlags, descriptor: Utf8Index) -> Result<AttributeDef<'static>> {
        self.draft.lay_out()?;
        let (bytecode, new_targets) = self.draft.write(core::mem::take(&mut self.class.spare.bytecode))?;
        let bci = |label| self.draft.bci(label);
        let handlers = self.handlers.iter().map(|&([start, end, handler], catch_type)| {
            Ok(Handler { start: bci(start)?, end: bci(end)?, handler: bci(handler)?, catch_type })
        });
        let handlers: Vec<_> = handlers.collect::<Result<_>>()?;

        let max_stack = self.max_stack.map_or_else(|| self.computed_stack(&bytecode, &handlers), Ok)?;
        let max_locals = self.max_locals.map_or_else(|| self.computed_locals(&bytecode, flags, descriptor), Ok)?;

        self.sites.sort_by_key(|&(before, _)| before.0);
        self.add_debug_tables()?;
        self.add_frames(&new_targets)?;
        self.add_annotations()?;
        let Self { class, draft, lines, variables, frames, attributes, .. } = self;
        let code = CodeDef { max_stack, max_locals, bytecode: bytecode.into(), handlers, attributes };
        let encoded = class.encode_standard(AttributeKind::Code, &code);
        let (attributes, bytecode) = (code.attributes, code.bytecode.into_owned());
        class.spare = Spare { draft, lines, variables, frames, attributes, bytecode }.emptied();
        Ok(encoded)
    }

    fn computed_stack(&mut self, bytecode: &[u8], handlers: &[Handler]) -> Result<u16> {
        // Frames are entries too, since a verifier checks even the code that nothing reaches.
        let frames = self.frames.iter().map(|(at, kind)| Ok((self.draft.bci(*at)?.into(), stack_slots(kind))));
        let mut entries: Vec<_> = frames.collect::<Result<_>>()?;
        entries.extend(handlers.iter().map(|row| (row.handler.into(), 1)).chain([(0, 0)]));
        narrow(limits::max_stack(bytecode, &self.class.pool().view(), entries))
    }

    fn computed_locals(&mut self, bytecode: &[u8], flags: MethodFlags, descriptor: Utf8Index) -> Result<u16> {
        let descriptor = MethodDescriptor::parse(self.class.pool().view().utf8(descriptor).unwrap_or_default());
        let receiver = usize::from(!flags.contains(MethodFlags::STATIC));
        let parameters = receiver + descriptor.map_or(0, MethodDescriptor::slots);
        narrow(limits::max_locals(bytecode).max(parameters).max(self.least_locals))
    }

    fn add_debug_tables(&mut self) -> Result<()> {
        if !self.lines.is_empty() {
            let mut rows = SmallVec::<[_; 32]>::with_capacity(self.lines.len());
            for &(start, line) in &self.lines {
                rows.push(LineNumber { start: self.draft.bci(start)?, line });
            }
            self.attributes.push(self.class.encode_standard(AttributeKind::LineNumberTable, &*rows));
        }
        for table in [AttributeKind::LocalVariableTable, AttributeKind::LocalVariableTypeTable] {
            let mut rows = SmallVec::<[_; 16]>::new();
            for variable in self.variables.iter().filter(|variable| variable.table == table) {
                let (start, length) = self.span(variable.scope)?;
                rows.push(LocalVariable { start, length, ..variable.row });
            }
            if !rows.is_empty() {
                self.attributes.push(self.class.encode_standard(table, &*rows));
            }
        }
        Ok(())
    }

    /// The start and length of the code between two labels.
    pub(super) fn span(&self, [start, end]: [Label; 2]) -> Result<(u16, u16)> {
        let start = self.draft.bci(start)?;
        Ok((start, self.draft.bci(end)?.saturating_sub(start)))
    }

    fn add_frames(&mut self, new_targets: &[u16]) -> Result<()> {
        if self.frames.is_empty() || self.omit_frames {
            return Ok(());
        }
        let mut frames = core::mem::take(&mut self.frames);
        let mut table = SmallVec::<[_; 8]>::with_capacity(frames.len());
        let (mut previous, mut new_targets) = (None, new_targets.iter().peekable());
        for &mut (at, ref mut kind) in &mut frames {
            for item in kind.types_mut() {
                if let VerificationType::Uninitialized(position) = item {
                    let allocation = self.allocations.get(usize::from(*position));
                    *position = self.site(*allocation.ok_or(BuildErrorKind::UnboundLabel)?)?;
                }
            }
            let bci = self.draft.bci(at)?;
            let delta = previous.replace(bci).map_or(Some(bci), |previous| (bci - previous).checked_sub(1));
            let offset_delta = delta.ok_or(BuildErrorKind::DuplicateFrame(bci))?;
            table.push(StackMapFrame { offset_delta, kind: core::mem::replace(kind, FrameKind::Same) });
            new_targets.next_if_eq(&&bci);
        }
        if let Some(&bci) = new_targets.next() {
            return Err(BuildErrorKind::MissingFrame(bci));
        }
        self.attributes.push(self.class.encode_standard(AttributeKind::StackMapTable, &*table));
        self.frames = frames;
        Ok(())
    }
}

fn narrow(slots: usize) -> Result<u16> {
    u16::try_from(slots).map_err(|_| BuildErrorKind::TooLarge)
}

fn stack_slots(frame: &FrameKind) -> usize {
    match frame {
        FrameKind::SameLocalsOneStack(operand) => operand.slots(),
        FrameKind::Full { stack, .. } => stack.iter().map(|operand| operand.slots()).sum(),
        _ => 0,
    }
}
