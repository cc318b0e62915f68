//! The text of instructions.

use super::Printer;
use crate::{Code, Instruction, Opcode};
use alloc::format;
use alloc::string::{String, ToString};
use constpool::Index;

impl Printer<'_> {
    pub(super) fn code(&mut self, code: &Code<'_>) {
        self.section(format!("Code: stack {}, locals {}", code.max_stack(), code.max_locals()), |this| {
            let mut instructions = code.instructions();
            while let Some((bci, instruction)) = instructions.next().transpose()? {
                this.instruction(bci, instruction, &code.bytes()[bci as usize..instructions.bci() as usize]);
            }
            Ok(())
        });
        for row in code.handlers() {
            let class = self.optional(row.catch_type, "any");
            self.line(format!("catch {class} in {}..{} at {}", row.start, row.end, row.handler));
        }
        self.attributes(code.attributes());
    }

    fn instruction(&mut self, bci: u32, instruction: Instruction<'_>, bytes: &[u8]) {
        let name = |byte| Opcode::from_byte(byte).map_or("", Opcode::mnemonic);
        let (mnemonic, operands) = match *bytes {
            [opcode] => (name(opcode).into(), String::new()),
            [wide, opcode, ..] if wide == Opcode::Wide as u8 => {
                (format!("{}_w", name(opcode)), self.operands(instruction))
            }
            _ => (name(bytes[0]).into(), self.operands(instruction)),
        };
        self.line(format!("{bci:4}: {mnemonic:15} {operands}"));
        if let Instruction::Switch(switch) = instruction {
            switch.cases().for_each(|(key, target)| self.line(format!("{key:21} -> {target}")));
            self.line(format!("{:>21} -> {}", "default", switch.default()));
        }
    }

    fn operands(&self, instruction: Instruction<'_>) -> String {
        use Instruction::*;
        let constant = |index: Index| format!("{index} {}", self.plain(index));
        match instruction {
            Iconst(value) => value.to_string(),
            Load(_, slot) | Store(_, slot) | Ret(slot) => slot.to_string(),
            Iinc(slot, by) => format!("{slot}, {by}"),
            NewArray(kind) => kind.to_string(),
            Ldc(index) | Ldc2(index) => constant(index),
            GetStatic(field) | PutStatic(field) | GetField(field) | PutField(field) => constant(field.into()),
            InvokeVirtual(method) | InvokeSpecial(method) | InvokeStatic(method) => constant(method.into()),
            InvokeInterface(method, slots) => format!("{}, {slots}", constant(method.into())),
            InvokeDynamic(site) => constant(site.into()),
            New(class) | ANewArray(class) | CheckCast(class) | InstanceOf(class) => constant(class.into()),
            MultiANewArray(class, lengths) => format!("{}, {lengths}", constant(class.into())),
            _ => instruction.target().map(|target| (target as i32).to_string()).unwrap_or_default(),
        }
    }
}
