//! What holds for any sound class file.

use crate::{Attribute, Attributes, BuildError, ClassBuilder, Code, Error, Instruction, List, parse};
use alloc::vec;

/// An invariant that a class file breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// Some part cannot be decoded.
    #[error(transparent)]
    Unreadable(#[from] Error),
    /// The class cannot be written back.
    #[error(transparent)]
    Unwritable(#[from] BuildError),
    /// What starts at this offset is written back as other bytes.
    #[error("the bytes at offset {0} are written back differently")]
    Changed(usize),
    /// In the `Code` attribute at `offset`, a jump or handler refers to `bci`, where no instruction starts.
    #[error("the code at offset {offset} has no instruction at {bci}")]
    BadTarget {
        /// Where the attribute's contents start.
        offset: usize,
        /// The bytecode index.
        bci: u32,
    },
}

/// Checks that every constant, attribute and instruction decodes, that jumps and handlers refer to instructions,
/// and that the class and each of its attributes are written back byte for byte.
///
/// What a JVM demands on top of that is for [`check_format`](crate::check_format) and a verifier.
pub fn check_class(bytes: &[u8]) -> Result<(), Violation> {
    let class = parse(bytes)?;
    class.pool().iter().try_for_each(|entry| entry.map(drop)).map_err(Error::from)?;
    let mut copy = class.edit();
    if copy.finish()? != bytes {
        return Err(Violation::Changed(0));
    }
    let fields = class.fields().map(|field| field.attributes());
    let methods = class.methods().map(|method| method.attributes());
    fields.chain(methods).chain([class.attributes()]).try_for_each(|attributes| check_attributes(attributes, &mut copy))
}

fn check_attributes(attributes: Attributes<'_>, copy: &mut ClassBuilder<'_>) -> Result<(), Violation> {
    use Attribute::*;
    for raw in attributes {
        raw.name()?;
        let attribute = raw.decode()?;
        if copy.encode(&attribute).bytes != raw.bytes() {
            return Err(Violation::Changed(raw.offset()));
        }
        match attribute {
            Code(code) => {
                check_targets(&code, raw.offset())?;
                check_attributes(code.attributes(), copy)?;
            }
            Record(components) => components.iter().try_for_each(|part| check_attributes(part.attributes, copy))?,
            StackMapTable(list) => walk(list)?,
            BootstrapMethods(list) => walk(list)?,
            RuntimeVisibleAnnotations(list) | RuntimeInvisibleAnnotations(list) => walk(list)?,
            RuntimeVisibleTypeAnnotations(list) | RuntimeInvisibleTypeAnnotations(list) => walk(list)?,
            _ => {}
        }
    }
    Ok(())
}

fn walk<'a, T: crate::wire::Decode<'a>>(mut list: List<'a, T>) -> Result<(), Error> {
    list.try_for_each(|item| item.map(drop))
}

fn check_targets(code: &Code<'_>, offset: usize) -> Result<(), Violation> {
    let (mut starts, mut targets) = (vec![false; code.bytes().len()], vec![]);
    for item in code.instructions() {
        let (bci, instruction) = item?;
        starts[bci as usize] = true;
        match instruction {
            Instruction::Switch(switch) => targets.extend(switch.targets()),
            _ => targets.extend(instruction.target()),
        }
    }
    for row in code.handlers() {
        let end = Some(row.end).filter(|&end| usize::from(end) != starts.len());
        targets.extend([row.start, row.handler].into_iter().chain(end).map(u32::from));
    }
    match targets.into_iter().find(|&bci| starts.get(bci as usize) != Some(&true)) {
        Some(bci) => Err(Violation::BadTarget { offset, bci }),
        None => Ok(()),
    }
}
