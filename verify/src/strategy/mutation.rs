//! Small changes to a method that leave its class readable.

use alloc::{vec, vec::Vec};
use classfile::{AttributeKind, Code, Instructions};
use core::ops::Range;
use proptest::prelude::*;
use proptest::sample::Index;

/// One change to one method of any class: to an opcode, an operand, the order of two instructions, `max_stack`,
/// `max_locals`, the exception table or the stack map. Most, but not all, make the method invalid.
#[derive(Clone, Debug)]
pub struct Mutation {
    method: Index,
    site: Index,
    change: Change,
    byte: u8,
}

#[derive(Clone, Copy, Debug)]
enum Change {
    AnyByte,
    Opcode,
    Operand,
    Order,
    Limit,
    Handler,
    StackMap,
}

/// Any [`Mutation`].
pub fn mutation() -> impl Strategy<Value = Mutation> {
    use Change::*;
    let change =
        prop::sample::select(vec![AnyByte, Opcode, Opcode, Opcode, Operand, Operand, Order, Limit, Handler, StackMap]);
    (any::<(Index, Index, u8)>(), change).prop_map(|((method, site, byte), change)| Mutation {
        method,
        site,
        change,
        byte,
    })
}

impl Mutation {
    /// A changed copy of a class file. If the file has no code that can be read, the copy is exact.
    pub fn apply(&self, bytes: &[u8]) -> Vec<u8> {
        let mut copy = bytes.to_vec();
        let Ok(file) = classfile::parse(bytes) else { return copy };
        // Long methods are chosen more often, in proportion.
        let methods = file
            .methods()
            .filter_map(|method| Some((method.attributes().get(AttributeKind::Code)?, method.code().ok()??)));
        let methods: Vec<_> = methods.flat_map(|both| vec![both; 1 + both.1.bytes().len() / 4]).collect();
        if !methods.is_empty() {
            let (attribute, code) = self.method.get(&methods);
            self.change(code, &mut copy, attribute.offset());
        }
        copy
    }

    /// The `Code` attribute's contents start at `start`.
    fn change(&self, code: &Code<'_>, file: &mut [u8], start: usize) -> Option<()> {
        let (first, length) = (start + 8, code.bytes().len());
        let mut starts: Vec<_> =
            code.instructions().map_while(Result::ok).map(|(bci, _)| first + bci as usize).collect();
        let position = self.site.index(starts.len().max(1));
        starts.extend([first + length; 2]);
        let (here, next, after) = (starts[position], starts[position + 1], *starts.get(position + 2)?);
        let nudge =
            |byte: &mut u8| *byte = byte.wrapping_add_signed([-3, -2, -1, -1, 1, 1, 2, 3][usize::from(self.byte % 8)]);
        let within = |range: Range<usize>| (!range.is_empty()).then(|| range.start + self.site.index(range.len()));
        match self.change {
            Change::AnyByte => file[within(first..first + length)?] = self.byte,
            Change::Order => file[here..after].rotate_left(next - here),
            Change::Limit => nudge(&mut file[start + 1 + 2 * self.site.index(2)]),
            Change::Operand if next - here > 1 => nudge(&mut file[next.min(here + 3) - 1]),
            Change::Handler if !code.handlers().is_empty() => {
                nudge(&mut file[first + length + 3 + 2 * self.site.index(4 * code.handlers().len())]);
            }
            Change::StackMap if code.attributes().get(AttributeKind::StackMapTable).is_some() => {
                let table = code.attributes().get(AttributeKind::StackMapTable)?;
                nudge(&mut file[within(table.offset()..table.offset() + table.bytes().len())?]);
            }
            _ => {
                // An opcode of the same length keeps the later instructions in place.
                let fits = |&opcode: &u8| {
                    Instructions::new(&[opcode, 4, 0, 0, 0]).at(0).is_ok_and(|(_, end)| end as usize == next - here)
                };
                let opcodes: Vec<_> = (0..=u8::MAX).filter(fits).collect();
                file[here] = *opcodes.get(usize::from(self.byte) % opcodes.len().max(1))?;
            }
        }
        Some(())
    }
}
