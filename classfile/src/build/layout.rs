//! Gives jumps and switches their sizes, and so every label its bytecode index.

use super::{BuildErrorKind, Label};
use crate::instruction::padding;
use crate::wire::Writer;
use crate::{Instruction, Opcode};
use alloc::vec::Vec;

const SHORT_JUMP: usize = 3;
const LONG_JUMP: usize = 5;

/// An instruction whose size and bytes depend on where things end up.
#[derive(Clone, Debug)]
pub(super) enum Branch {
    /// The instruction's own target is a placeholder.
    Jump {
        instruction: Instruction<'static>,
        to: Label,
        is_long: bool,
    },
    Switch {
        default: Label,
        cases: Vec<(i32, Label)>,
        is_table: bool,
    },
}

impl Branch {
    fn size(&self, bci: usize) -> usize {
        match self {
            Self::Jump { is_long: false, .. } => SHORT_JUMP,
            Self::Jump { instruction: Instruction::Goto(_) | Instruction::Jsr(_), .. } => LONG_JUMP,
            Self::Jump { .. } => SHORT_JUMP + LONG_JUMP,
            Self::Switch { cases, is_table: true, .. } => 1 + padding(bci as u32) + 12 + 4 * cases.len(),
            Self::Switch { cases, .. } => 1 + padding(bci as u32) + 8 + 8 * cases.len(),
        }
    }
}

/// A point in code that has not been laid out: after so many plain bytes and so many branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Point {
    bytes: u32,
    branches: u32,
}

impl Point {
    const UNBOUND: Self = Self { bytes: u32::MAX, branches: u32::MAX };
}

/// A label is not bound.
pub(super) struct Unbound;

impl From<Unbound> for BuildErrorKind {
    fn from(_: Unbound) -> Self {
        Self::UnboundLabel
    }
}

/// Code in the making.
#[derive(Clone, Debug, Default)]
pub(super) struct Draft {
    /// All instructions but the branches.
    pub(super) plain: Writer,
    /// Each branch, and how many plain bytes come before it.
    branches: Vec<(usize, Branch)>,
    labels: Vec<Point>,
    /// After layout, the total size of the first `n` branches.
    sizes: Vec<usize>,
}

impl Draft {
    /// Empties the draft and keeps its buffers.
    pub(super) fn clear(&mut self) {
        self.plain.bytes.clear();
        self.branches.clear();
        self.labels.clear();
    }

    /// Makes `count` consecutive labels, and returns the first.
    #[inline]
    pub(super) fn new_labels(&mut self, count: usize) -> Label {
        let first = self.labels.len();
        self.labels.resize(first + count, Point::UNBOUND);
        Label(first)
    }

    #[inline]
    pub(super) fn is_bound(&self, label: Label) -> bool {
        self.labels.get(label.0).is_some_and(|&point| point != Point::UNBOUND)
    }

    /// Binds a label to the end of the code, and returns whether it was free.
    #[inline]
    pub(super) fn bind(&mut self, label: Label) -> bool {
        let point = self.point();
        self.labels.get_mut(label.0).is_some_and(|bound| core::mem::replace(bound, point) == Point::UNBOUND)
    }

    #[inline]
    pub(super) fn point(&self) -> Point {
        Point { bytes: self.plain.bytes.len() as u32, branches: self.branches.len() as u32 }
    }

    pub(super) fn branch(&mut self, branch: Branch) {
        self.branches.push((self.plain.bytes.len(), branch));
    }

    /// A label's bytecode index, once the code is laid out.
    #[inline]
    pub(super) fn bci(&self, label: Label) -> Result<u16, Unbound> {
        let point = self.labels.get(label.0).ok_or(Unbound)?;
        Ok((self.sizes.get(point.branches as usize).ok_or(Unbound)? + point.bytes as usize) as u16)
    }

    /// Widens jumps until all reach their targets. None is narrowed again, so this ends.
    pub(super) fn lay_out(&mut self) -> Result<(), BuildErrorKind> {
        loop {
            self.sizes.clear();
            self.sizes.push(0);
            let mut total = 0;
            self.sizes.extend(self.branches.iter().map(|(before, branch)| {
                total += branch.size(before + total);
                total
            }));
            let length = self.plain.bytes.len() + total;
            if length > u16::MAX.into() {
                return Err(BuildErrorKind::CodeTooLong(length));
            }
            let mut widened = false;
            for position in 0..self.branches.len() {
                let (before, Branch::Jump { instruction, to, is_long: false }) = self.branches[position] else {
                    continue;
                };
                let distance = i32::from(self.bci(to)?) - (before + self.sizes[position]) as i32;
                if i16::try_from(distance).is_err() {
                    self.branches[position].1 = Branch::Jump { instruction, to, is_long: true };
                    widened = true;
                }
            }
            if !widened {
                return Ok(());
            }
        }
    }

    /// Writes the laid-out code into an empty buffer. Also returns the jump targets that widening made.
    pub(super) fn write(&self, bytes: Vec<u8>) -> Result<(Vec<u8>, Vec<u16>), BuildErrorKind> {
        let (mut out, mut new_targets, mut copied) = (Writer { bytes, overflowed: false }, Vec::new(), 0);
        for (before, branch) in &self.branches {
            let bci = out.raw(&self.plain.bytes[copied..*before]).bytes.len() as u32;
            copied = *before;
            let distance = |to, from: u32| self.bci(to).map(|to| i32::from(to) - from as i32);
            match *branch {
                Branch::Jump { instruction, to, is_long: false } => {
                    retarget(&instruction, self.bci(to)?.into()).encode(bci, &mut out);
                }
                Branch::Jump { instruction, to, .. } => {
                    // No conditional jump has a long form, so its opposite jumps over a `goto_w`.
                    if let Some(opposite) = negate(instruction) {
                        let next = bci + (SHORT_JUMP + LONG_JUMP) as u32;
                        retarget(&opposite, next).encode(bci, &mut out);
                        new_targets.push(next as u16);
                    }
                    let opcode = if matches!(instruction, Instruction::Jsr(_)) { Opcode::JsrW } else { Opcode::GotoW };
                    let distance = distance(to, out.bytes.len() as u32)?;
                    out.put(&(opcode as u8)).put(&distance);
                }
                Branch::Switch { default, ref cases, is_table } => {
                    let opcode = if is_table { Opcode::TableSwitch } else { Opcode::LookupSwitch };
                    out.put(&(opcode as u8)).raw(&[0; 3][..padding(bci)]).put(&distance(default, bci)?);
                    match (cases.first(), cases.last()) {
                        (Some((low, _)), Some((high, _))) if is_table => out.put(low).put(high),
                        _ => out.count::<i32>(cases.len()),
                    };
                    for (key, to) in cases {
                        if !is_table {
                            out.put(key);
                        }
                        out.put(&distance(*to, bci)?);
                    }
                }
            }
        }
        out.raw(&self.plain.bytes[copied..]);
        Ok((out.bytes, new_targets))
    }
}

/// The same jump with another target; `nop` for what is no jump.
#[inline]
pub(super) fn retarget(jump: &Instruction<'_>, to: u32) -> Instruction<'static> {
    use Instruction::*;
    match *jump {
        If(condition, _) => If(condition, to),
        IfIcmp(condition, _) => IfIcmp(condition, to),
        IfAcmp(condition, _) => IfAcmp(condition, to),
        IfNull(_) => IfNull(to),
        IfNonNull(_) => IfNonNull(to),
        Goto(_) => Goto(to),
        Jsr(_) => Jsr(to),
        _ => Nop,
    }
}

fn negate(jump: Instruction<'_>) -> Option<Instruction<'static>> {
    use Instruction::*;
    Some(match jump {
        If(condition, to) => If(condition.negated(), to),
        IfIcmp(condition, to) => IfIcmp(condition.negated(), to),
        IfAcmp(condition, to) => IfAcmp(condition.negated(), to),
        IfNull(to) => IfNonNull(to),
        IfNonNull(to) => IfNull(to),
        _ => return None,
    })
}
