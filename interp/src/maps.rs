//! Which slots hold references, found on demand from the register code.
//!
//! Type-safe code that may go on to use a slot as a reference must already have one there. So one backward pass, for
//! the liveness of reference uses alone, finds the roots.
//!
//! As on HotSpot, a local variable also keeps its object reachable after its last read, until it is overwritten or the
//! frame returns: programs hold file locks and loggers that way. A forward pass finds the locals that hold a reference
//! on every path, and the backward pass counts them as read by each instruction.

use std::collections::BTreeSet;

use classfile::Instruction;
use constpool::Kind;

use crate::code::Code;
use crate::ir::{Inst, Op, Program, Reg};
use crate::{Method, MethodFlags, translate};

/// One set of slots for each of a number of places.
struct Sets {
    words: usize,
    bits: Vec<u64>,
}

impl Sets {
    fn new(count: usize, slots: usize) -> Sets {
        let words = slots.div_ceil(64);
        Sets { words, bits: vec![0; count * words] }
    }

    #[inline]
    fn row(&self, index: usize) -> &[u64] {
        &self.bits[index * self.words..][..self.words]
    }

    fn row_mut(&mut self, index: usize) -> &mut [u64] {
        &mut self.bits[index * self.words..][..self.words]
    }
}

fn add(set: &mut [u64], slot: Reg) {
    set[usize::from(slot / 64)] |= 1 << (slot % 64);
}

fn add_all(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

fn contains(set: &[u64], slot: Reg) -> bool {
    set[usize::from(slot / 64)] & 1 << (slot % 64) != 0
}

/// Returns whether the slot was there.
fn remove(set: &mut [u64], slot: Reg) -> bool {
    let (word, bit) = (&mut set[usize::from(slot / 64)], 1 << (slot % 64));
    let present = *word & bit != 0;
    *word &= !bit;
    present
}

/// What a method's slots hold at each cell of its code.
pub struct Maps {
    references: Sets,
    /// For each step of a stepped method, its cell, and the kinds of the slots there (`Void` for none).
    steps: Vec<(usize, Box<[Kind]>)>,
    /// How many slots the locals take.
    pub locals: usize,
}

impl Maps {
    pub fn new(method: &Method, program: &Program, code: &Code) -> Maps {
        let kinds = if method.flags().contains(MethodFlags::STEPPED) { kinds(method, program) } else { Vec::new() };
        let reference_locals = find_reference_locals(method, program, code);
        let liveness =
            Liveness::with_implicit_reads(program, code, &kinds, Some(Kind::Reference), Some(&reference_locals));
        let mut references = Sets::new(code.cells.len(), program.extent.into());
        let mut steps = Vec::new();
        for (index, cell) in code.heads().enumerate() {
            references.row_mut(cell).copy_from_slice(liveness.before(index));
            match program.insts[index].op {
                Op::Call { .. } => {
                    liveness.across(program, index, references.row_mut(cell + 1));
                    add_all(references.row_mut(cell + 1), reference_locals.row(index));
                }
                Op::Step { .. } => steps.push((cell, kinds[index].clone().unwrap_or_default())),
                _ => {}
            }
        }
        Maps { references, steps, locals: program.locals.into() }
    }

    #[inline]
    pub fn for_each_reference(&self, cell: usize, mut visit: impl FnMut(usize)) {
        for (index, mut word) in self.references.row(cell).iter().copied().enumerate() {
            while word != 0 {
                visit(index * 64 + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }

    /// The kinds of the slots at the step in `cell`.
    pub fn kinds(&self, cell: usize) -> &[Kind] {
        self.steps.binary_search_by_key(&cell, |step| step.0).map_or(&[], |index| &self.steps[index].1)
    }
}

/// Before each instruction, the slots that will be read.
pub struct Liveness(Sets);

impl Liveness {
    /// It counts `only` the reads of one type, if that is given. A step reads the references among its `kinds`.
    pub fn new(program: &Program, code: &Code, kinds: &[Option<Box<[Kind]>>], only: Option<Kind>) -> Liveness {
        Liveness::with_implicit_reads(program, code, kinds, only, None)
    }

    /// As [`Liveness::new`], where each instruction also reads its row of `implicit_reads`.
    fn with_implicit_reads(
        program: &Program,
        code: &Code,
        kinds: &[Option<Box<[Kind]>>],
        only: Option<Kind>,
        implicit_reads: Option<&Sets>,
    ) -> Liveness {
        let mut live = Liveness(Sets::new(program.insts.len(), program.extent.into()));
        let mut set = vec![0; live.0.words];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, &Inst { op, .. }) in program.insts.iter().enumerate().rev() {
                let result_is_live = live.across(program, index, &mut set);
                let mut read = |slot, kind: Kind| {
                    if if kind == Kind::Void { result_is_live } else { only.is_none_or(|only| only == kind) } {
                        add(&mut set, slot);
                    }
                };
                match op {
                    Op::Call { .. } => translate::for_each_argument(&code.bytecode(), program, op, |_, slot, kind| {
                        read(slot, kind.computational());
                    }),
                    Op::Step { .. } => {
                        let kinds = kinds[index].iter().flatten().zip(0..);
                        kinds.filter(|&(&kind, _)| kind != Kind::Void).for_each(|(&kind, slot)| read(slot, kind));
                    }
                    Op::Popped { kind: Kind::Void, .. } => {}
                    _ => op.for_each_operand(read),
                }
                if let Some(implicit_reads) = implicit_reads {
                    add_all(&mut set, implicit_reads.row(index));
                }
                if live.before(index) != set {
                    live.0.row_mut(index).copy_from_slice(&set);
                    changed = true;
                }
            }
        }
        live
    }

    pub fn before(&self, index: usize) -> &[u64] {
        self.0.row(index)
    }

    /// Finds the slots that must survive an instruction, and says whether its result is live.
    pub fn across(&self, program: &Program, index: usize, set: &mut [u64]) -> bool {
        let union = |set: &mut [u64], next| add_all(set, self.before(next));
        set.fill(0);
        program.for_each_successor(index, |next| union(set, next));
        let result_is_live = program.insts[index].op.result().is_some_and(|(dst, _)| remove(set, dst));
        // A handler's bottom operand is the exception, which does not come from here.
        let bottom_is_live = remove(set, program.stack);
        program.catchers_with_poll(index).for_each(|catch| union(set, catch.target as usize));
        remove(set, program.stack);
        if bottom_is_live {
            add(set, program.stack);
        }
        result_is_live
    }
}

/// Before each instruction, the locals that hold a reference on every path to it.
fn find_reference_locals(method: &Method, program: &Program, code: &Code) -> Sets {
    let mut references = Sets::new(program.insts.len(), program.extent.into());
    let mut is_reached = vec![false; program.insts.len()];
    let mut set = vec![0; references.words];
    method.arguments().filter(|&(_, kind)| kind == Kind::Reference).for_each(|(slot, _)| add(&mut set, slot as Reg));
    // Intersects `set` into the row of instruction `index`, and queues that instruction if its row has changed.
    let mut merge = |references: &mut Sets, worklist: &mut BTreeSet<usize>, index: usize, set: &[u64]| {
        let (row, is_first) = (references.row_mut(index), !std::mem::replace(&mut is_reached[index], true));
        if is_first || row.iter().zip(set).any(|(old, new)| old & !new != 0) {
            row.iter_mut().zip(set).for_each(|(old, new)| *old = if is_first { *new } else { *old & new });
            worklist.insert(index);
        }
    };
    let mut worklist = BTreeSet::new();
    merge(&mut references, &mut worklist, 0, &set);
    while let Some(index) = worklist.pop_first() {
        set.copy_from_slice(references.row(index));
        // Deoptimisation can raise an error at any instruction, so each one has an edge to its handlers.
        let is_bottom_reference = contains(&set, program.stack);
        add(&mut set, program.stack);
        for catch in program.covering(index, true) {
            merge(&mut references, &mut worklist, catch.target as usize, &set);
        }
        if !is_bottom_reference {
            remove(&mut set, program.stack);
        }
        let Inst { op, bci, .. } = program.insts[index];
        if let Some((dst, kind)) = op.result() {
            let is_reference =
                if let Op::Move { src, .. } = op { contains(&set, src) } else { kind == Kind::Reference };
            remove(&mut set, dst);
            if is_reference {
                add(&mut set, dst);
            } else if dst + 1 < program.locals && get_stored_kind(code, kind, bci).slots() == 2 {
                // A `long` or `double` also overwrites the next local.
                remove(&mut set, dst + 1);
            }
        }
        program.for_each_successor(index, |next| merge(&mut references, &mut worklist, next, &set));
    }
    set.fill(0);
    (0..program.locals).for_each(|local| add(&mut set, local));
    references.bits.iter_mut().zip(set.iter().cycle()).for_each(|(word, local_mask)| *word &= local_mask);
    references
}

/// The kind that an instruction with the result `kind` stores. For a move, the bytecode at `bci` gives it.
fn get_stored_kind(code: &Code, kind: Kind, bci: u16) -> Kind {
    match (kind == Kind::Void).then(|| code.bytecode().instruction_at(bci.into())) {
        Some(Ok((Instruction::Store(stored_kind, _), _))) => stored_kind,
        _ => kind,
    }
}

/// The kind of each slot before each instruction, by a forward pass: what a step shows, dead or not.
fn kinds(method: &Method, program: &Program) -> Vec<Option<Box<[Kind]>>> {
    let mut entry: Box<[Kind]> = vec![Kind::Void; program.extent.into()].into();
    method.arguments().for_each(|(slot, kind)| entry[slot] = kind.computational());
    let mut before: Vec<Option<Box<[Kind]>>> = vec![None; program.insts.len()];
    let mut pending = vec![(0, entry)];
    while let Some((index, mut kinds)) = pending.pop() {
        let op = program.insts[index].op;
        if let Op::Step { depth } = op {
            kinds[usize::from(program.stack + depth)..].fill(Kind::Void);
        }
        if let Some(known) = &before[index] {
            kinds.iter_mut().zip(known).filter(|(new, old)| **new != **old).for_each(|(new, _)| *new = Kind::Void);
            if kinds == *known {
                continue;
            }
        }
        before[index] = Some(kinds.clone());
        for catch in program.catchers(index) {
            let mut kinds = kinds.clone();
            kinds[usize::from(program.stack)] = Kind::Reference;
            pending.push((catch.target as usize, kinds));
        }
        if let Some((dst, kind)) = op.result() {
            let dst = usize::from(dst);
            kinds[dst] = if let Op::Move { src, .. } = op { kinds[usize::from(src)] } else { kind };
            // Storing to a local spoils a `long` or `double` that overlaps it, and the other way round.
            if dst < program.locals.into() && kinds[dst].slots() == 2 {
                kinds[dst + 1] = Kind::Void;
            }
            if (1..program.locals.into()).contains(&dst) && kinds[dst - 1].slots() == 2 {
                kinds[dst - 1] = Kind::Void;
            }
        }
        program.for_each_successor(index, |next| pending.push((next, kinds.clone())));
    }
    before
}
