//! The text of a `NullPointerException`: what failed, and what was null (JEP 358), in HotSpot's words.

mod origins;
#[cfg(test)]
mod tests;

use classfile::constpool::MemberRef;
use classfile::{Code, Instruction, Kind, Method, MethodDescriptor, MethodFlags, Mutf8, Opcode};
use origins::Origins;

/// How many fields and elements of a path such as `a.b[0].c` are shown.
const PATH_LENGTH: u8 = 5;

/// How many terms an expression may have. Indices nest without bound, so this ends the recursion.
const TERMS: u16 = 256;

/// Says what the instruction at `bci` could not do for want of an object, and which expression was null.
///
/// There is no message if that instruction follows no reference, as when the exception was made by `new`.
pub fn null_message(method: Method<'_>, bci: u32) -> Option<String> {
    let code = method.code().ok()??;
    let instruction = code.instruction_at(bci).ok()?.0;
    let action = failed_action(&code, instruction)?;
    // The null is the deepest operand.
    let depth = instruction.stack_effect(code.pool())?.pops - 1;
    let mut describer = Describer { method, code, origins: Origins::trace(&code, bci)?, terms: TERMS };
    let Some((_, source)) = describer.source(bci, depth) else { return Some(action) };
    let because = if called(&code, source).is_some() { "because the return value of" } else { "because" };
    Some(match describer.expression(bci, depth, PATH_LENGTH) {
        Some(expression) => format!("{action} {because} \"{expression}\" is null"),
        // HotSpot breaks off here, for a null from `invokedynamic`.
        None => format!("{action} because \""),
    })
}

fn failed_action(code: &Code<'_>, instruction: Instruction<'_>) -> Option<String> {
    let array = |kind: Kind| match kind {
        Kind::Reference => "object",
        Kind::Byte => "byte/boolean",
        other => other.name(),
    };
    Some(match instruction {
        Instruction::ArrayLoad(kind) => format!("Cannot load from {} array", array(kind)),
        Instruction::ArrayStore(kind) => format!("Cannot store to {} array", array(kind)),
        Instruction::ArrayLength => "Cannot read the array length".into(),
        Instruction::Athrow => "Cannot throw exception".into(),
        Instruction::MonitorEnter => "Cannot enter synchronized block".into(),
        Instruction::MonitorExit => "Cannot exit synchronized block".into(),
        Instruction::GetField(field) => format!("Cannot read field \"{}\"", code.pool().field_ref(field).ok()?.name),
        Instruction::PutField(field) => format!("Cannot assign field \"{}\"", code.pool().field_ref(field).ok()?.name),
        Instruction::InvokeStatic(_) => return None,
        other => {
            let callee = called(code, other).filter(|callee| callee.name != "<init>")?;
            format!("Cannot invoke \"{}\"", signature(callee)?)
        }
    })
}

/// The method that an instruction names.
fn called<'a>(code: &Code<'a>, instruction: Instruction<'_>) -> Option<MemberRef<'a>> {
    use Instruction::*;
    let (InvokeVirtual(index) | InvokeSpecial(index) | InvokeStatic(index) | InvokeInterface(index, _)) = instruction
    else {
        return None;
    };
    code.pool().method_ref(index).ok()
}

fn class_name(internal: &Mutf8) -> String {
    match &*internal.to_escaped_string() {
        "java/lang/Object" => "Object".into(),
        "java/lang/String" => "String".into(),
        other => other.replace('/', "."),
    }
}

fn signature(method: MemberRef<'_>) -> Option<String> {
    let parameters = MethodDescriptor::parse(method.descriptor).ok()?.parameters().map(|parameter| {
        let name = parameter.to_string();
        // Here a prefix is enough, so `StringBuilder` loses its package too.
        let short =
            name.strip_prefix("java.lang.").filter(|rest| rest.starts_with("Object") || rest.starts_with("String"));
        short.unwrap_or(&name).to_owned()
    });
    Some(format!("{}.{}({})", class_name(method.class_name), method.name, parameters.collect::<Vec<_>>().join(", ")))
}

/// Rebuilds source expressions from the instructions that pushed their values.
struct Describer<'a> {
    method: Method<'a>,
    code: Code<'a>,
    origins: Origins,
    terms: u16,
}

impl<'a> Describer<'a> {
    /// The one instruction that pushed the slot `depth` below the top of the stack at `bci`.
    fn source(&self, bci: u32, depth: usize) -> Option<(u32, Instruction<'a>)> {
        let source = self.origins.at(bci)?.source(depth)?;
        Some((source, self.code.instruction_at(source).ok()?.0))
    }

    /// The expression for that slot, with at most `length` steps of its path.
    fn expression(&mut self, bci: u32, depth: usize, length: u8) -> Option<String> {
        let shorter = length.checked_sub(1)?;
        self.terms = self.terms.checked_sub(1)?;
        let (source, instruction) = self.source(bci, depth)?;
        Some(match instruction {
            Instruction::AconstNull => "null".into(),
            Instruction::Iconst(value) if self.code.bytes()[source as usize] == Opcode::Sipush as u8 => {
                (value as u16).to_string()
            }
            Instruction::Iconst(value) => value.to_string(),
            Instruction::Load(Kind::Int | Kind::Reference, slot) => {
                let unchanged = !self.origins.at(bci)?.was_written(slot);
                let name = self.declared_name(source, slot).or_else(|| self.parameter_name(slot).filter(|_| unchanged));
                name.unwrap_or_else(|| format!("<local{slot}>"))
            }
            Instruction::ArrayLoad(Kind::Int | Kind::Reference) => {
                let array = self.expression(source, 1, shorter);
                let index = self.expression(source, 0, length);
                format!("{}[{}]", array.as_deref().unwrap_or("<array>"), index.as_deref().unwrap_or("..."))
            }
            Instruction::GetStatic(field) => {
                let field = self.code.pool().field_ref(field).ok()?;
                format!("{}.{}", class_name(field.class_name), field.name)
            }
            Instruction::GetField(field) => {
                let name = self.code.pool().field_ref(field).ok()?.name;
                self.expression(source, 0, shorter).map_or_else(|| name.to_string(), |owner| format!("{owner}.{name}"))
            }
            other => signature(called(&self.code, other)?)?,
        })
    }

    fn declared_name(&self, bci: u32, slot: u16) -> Option<String> {
        let in_scope = |start: u16, length: u16| bci.wrapping_sub(start.into()) < length.into();
        let variable = self.code.local_variables().find(|row| row.slot == slot && in_scope(row.start, row.length))?;
        Some(self.code.pool().utf8(variable.name).ok()?.to_string())
    }

    fn parameter_name(&self, slot: u16) -> Option<String> {
        let mut end = usize::from(!self.method.flags().contains(MethodFlags::STATIC));
        if usize::from(slot) < end {
            return Some("this".into());
        }
        let position = self.method.method_type().ok()?.parameters().position(|parameter| {
            end += parameter.kind().slots();
            usize::from(slot) < end
        })?;
        Some(format!("<parameter{}>", position + 1))
    }
}
