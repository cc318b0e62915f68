//! The order of translation: branches, exception handlers and subroutines.
//!
//! There is no pass to find branch targets first. Any bytecode that was reached with an empty stack can be jumped to
//! afterwards as it stands. In the rare other case, the code from there is translated a second time.
//!
//! Each `jsr` gets its own copy of its subroutine, called a *scope*, in which `ret` is a jump. A bytecode that is not
//! part of that subroutine belongs to an enclosing scope, whichever scope reaches it first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Range;

use constpool::Kind;

use super::subroutines::Subroutines;
use super::{MAX_INSTRUCTIONS, Reason, Result, Translator};
use crate::ir::{Catch, Filter, Inst, Op, Operand, Reg, Switch, Target, Test};

/// A loop's test is repeated at its end if it takes no more instructions than this.
const MAX_LOOP_TEST: usize = 5;
/// So is a switch with no more cases than this.
const MAX_REPEATED_CASES: usize = 48;

/// What is known of one bytecode index in one scope.
#[derive(Clone, Copy, Default)]
#[repr(C, align(4))]
struct Point {
    /// The instruction that a jump here goes to, once `placed`.
    index: Target,
    depth: u16,
    placed: bool,
    /// Something jumps here, with a stack of `depth`.
    wanted: bool,
    seen: bool,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    /// The scope that contains the `jsr`.
    parent: usize,
    /// The subroutine's first bytecode. The method's own scope has none.
    entry: Option<u16>,
    /// The bytecode after the `jsr`.
    return_bci: u32,
}

#[derive(Default)]
pub struct Flow {
    /// Those of the method's own scope come first, by bytecode index.
    points: Vec<Point>,
    /// The indices in `points` for the other scopes, by scope and bytecode index.
    copied_points: BTreeMap<(usize, u32), usize>,
    /// The scopes of subroutines, after the method's own. It is empty if there are none.
    scopes: Vec<Scope>,
    subroutines: Subroutines,
    current: usize,
    /// The bytecodes that have been translated since a subroutine's scope became the current one.
    translated_bcis: BTreeSet<u32>,
    /// The wanted bytecodes of the current scope, lowest first.
    pending: BinaryHeap<Reverse<u32>>,
}

impl Flow {
    /// The innermost scope around `scope` that is a copy of the subroutine at `entry`, or else the method's own.
    fn find_scope(&self, mut scope: usize, entry: Option<u16>) -> usize {
        while scope != 0 && self.scopes[scope].entry != entry {
            scope = self.scopes[scope].parent;
        }
        scope
    }

    /// The index of the point that a jump from `scope` to `bci` goes to.
    #[inline]
    fn locate_point(&mut self, scope: usize, bci: u32) -> usize {
        if scope == 0 { bci as usize } else { self.locate_copied_point(scope, bci) }
    }

    #[cold]
    fn locate_copied_point(&mut self, scope: usize, bci: u32) -> usize {
        match self.find_scope(scope, self.subroutines.get_owner(bci)) {
            0 => bci as usize,
            owner => *self.copied_points.entry((owner, bci)).or_insert_with(|| {
                self.points.push(Point::default());
                self.points.len() - 1
            }),
        }
    }

    /// Whether any bytecode in `bcis` has been translated since the current scope became that.
    fn has_translated(&self, bcis: Range<u16>) -> bool {
        match self.current {
            0 => self.points[bcis.start.into()..bcis.end.into()].iter().any(|point| point.seen),
            _ => self.translated_bcis.range(u32::from(bcis.start)..bcis.end.into()).next().is_some(),
        }
    }
}

impl Translator<'_> {
    pub(super) fn body(&mut self) -> Result {
        self.flow.current = 0;
        self.flow.scopes.clear();
        self.flow.copied_points.clear();
        self.flow.points.clear();
        self.flow.points.resize(self.code.bytes().len(), Point::default());
        self.want(0, 0)?;
        self.scope()?;
        while let Some(&Scope { entry: Some(entry), .. }) = self.flow.scopes.get(self.flow.current + 1) {
            self.flow.current += 1;
            self.flow.translated_bcis.clear();
            self.flow.pending.push(Reverse(entry.into()));
            self.scope()?;
        }
        self.resolve_targets();
        Ok(())
    }

    /// Translates all that can be reached from the pending bytecodes without a `jsr`.
    fn scope(&mut self) -> Result {
        let start = self.here();
        let mut targets = vec![None; self.code.handlers().len()];
        loop {
            while let Some(Reverse(bci)) = self.flow.pending.pop() {
                let at = self.flow.locate_point(self.flow.current, bci);
                if !self.flow.points[at].placed {
                    self.run(bci, at)?;
                }
            }
            for (handler, target) in
                self.code.handlers().iter().zip(&mut targets).filter(|(_, target)| target.is_none())
            {
                if handler.start > handler.end || usize::from(handler.end) > self.code.bytes().len() {
                    return Err(Reason::Target);
                }
                if self.flow.has_translated(handler.start..handler.end) {
                    *target = Some(self.want(handler.handler.into(), 1)?);
                }
            }
            if self.flow.pending.is_empty() {
                break;
            }
        }
        let insts = start..self.here();
        for (handler, target) in self.code.handlers().iter().zip(targets) {
            let (bcis, filter) = (handler.start..handler.end, handler.catch_type.map_or(Filter::Any, Filter::Class));
            self.program.catches.extend(target.map(|target| Catch { bcis, insts: insts.clone(), filter, target }));
        }
        if self.program.catches.len() > MAX_INSTRUCTIONS { Err(Reason::TooLarge) } else { Ok(()) }
    }

    /// Translates from the bytecode `start`, whose point is `at`, until control leaves or reaches translated code.
    fn run(&mut self, start: u32, at: usize) -> Result {
        self.reset_stack(self.flow.points[at].depth);
        // A jump to the next instruction is not needed, unless a handler's range of instructions ends with it.
        if self.flow.scopes.is_empty() && self.last().is_some_and(|op| *op == Op::Jump { target: at as Target }) {
            self.program.insts.pop();
        }
        let (bytes, mut next) = (self.code.bytes(), Some(start));
        let is_plain = self.flow.current == 0 && !self.stepped;
        while let Some(bci) = next {
            if bci as usize >= bytes.len() {
                return Err(Reason::Target);
            }
            match self.flow.points.get_mut(bci as usize) {
                // The usual case, in which nothing else leads here yet.
                Some(point @ Point { placed: false, wanted: false, .. }) if is_plain => {
                    point.seen = true;
                    if self.stack.is_empty() {
                        self.barrier = self.program.insts.len();
                        (point.index, point.placed) = (self.barrier as Target, true);
                    }
                }
                _ => {
                    if !self.arrive(bci)? {
                        break;
                    }
                }
            }
            self.bci = bci as u16;
            next = self.bytecode_at(bytes, bci)?;
        }
        if self.program.insts.len() > MAX_INSTRUCTIONS { Err(Reason::TooLarge) } else { Ok(()) }
    }

    /// Control falls into `bci`. Returns false if that has been translated, and a jump there has been emitted.
    #[inline(never)]
    fn arrive(&mut self, bci: u32) -> Result<bool> {
        let at = self.flow.locate_point(self.flow.current, bci);
        let point = self.flow.points[at];
        if point.placed {
            let target = self.target(bci)?;
            self.emit(Op::Jump { target });
            return Ok(false);
        }
        if point.wanted {
            self.settle_all();
            if self.stack.len() != point.depth.into() {
                return Err(Reason::Depth);
            }
        }
        let placed = point.wanted || self.stack.is_empty();
        if placed {
            self.barrier = self.program.insts.len();
        }
        self.flow.points[at] = Point { index: self.here(), placed, seen: true, ..point };
        self.flow.translated_bcis.extend((self.flow.current != 0).then_some(bci));
        if self.stepped {
            self.settle_all();
            self.bci = bci as u16;
            self.emit(Op::Step { depth: self.stack.len() as u16 });
        }
        Ok(true)
    }

    fn want(&mut self, bci: u32, depth: usize) -> Result<Target> {
        let (target, is_new) = self.reserve_point(self.flow.current, bci, depth)?;
        self.flow.pending.extend(is_new.then_some(Reverse(bci)));
        Ok(target)
    }

    /// Records a jump from `scope` to `bci` with a stack of `depth`. Returns the point, and whether it is a new target.
    #[inline]
    fn reserve_point(&mut self, scope: usize, bci: u32, depth: usize) -> Result<(Target, bool)> {
        if bci as usize >= self.code.bytes().len() {
            return Err(Reason::Target);
        }
        if depth > self.max_stack {
            return Err(Reason::Overflow);
        }
        let at = self.flow.locate_point(scope, bci);
        let point = &mut self.flow.points[at];
        let is_new = !point.wanted && !point.placed;
        if is_new {
            (point.wanted, point.depth) = (true, depth as u16);
        }
        if depth == point.depth.into() { Ok((at as Target, is_new)) } else { Err(Reason::Depth) }
    }

    /// Prepares for a jump to `bci`.
    fn target(&mut self, bci: u32) -> Result<Target> {
        self.settle_all();
        self.want(bci, self.stack.len())
    }

    pub(super) fn branch(&mut self, test: Test, kind: Kind, left: Reg, right: Operand, bci: u32) -> Result {
        let target = self.target(bci)?;
        self.emit(Op::Branch { test, kind, left, right, target });
        Ok(())
    }

    pub(super) fn goto(&mut self, bci: u32) -> Result {
        let mut target = self.target(bci)?;
        let Point { placed, index, .. } = self.flow.points[target as usize];
        if placed && !self.stepped && self.flow.scopes.is_empty() {
            if !self.counted && self.repeat_switch(index as usize) {
                self.program.has_uncounted_loop = true;
                return Ok(());
            }
            target = self.repeat_loop_test(index as usize).unwrap_or(target);
        }
        self.emit(Op::Jump { target });
        Ok(())
    }

    /// The first instruction from `header` on that may jump, if it comes soon.
    fn end_of_test(&self, header: usize) -> Option<usize> {
        let mut candidates = self.program.insts[header..].iter().take(MAX_LOOP_TEST);
        Some(header + candidates.position(|inst| matches!(inst.op, Op::Branch { .. }) || !inst.op.falls_through())?)
    }

    /// If the code at `header` soon comes to a small switch, as a state machine's loop does, copies it here.
    fn repeat_switch(&mut self, header: usize) -> bool {
        let is_small = |op| matches!(op, Op::Switch { table, .. } if self.program.switches[table as usize].cases.len() <= MAX_REPEATED_CASES);
        let end = self.end_of_test(header).filter(|&end| is_small(self.program.insts[end].op));
        end.inspect(|&end| self.program.insts.extend_from_within(header..=end)).is_some()
    }

    /// If the code at `header` soon leaves by a branch, copies it here with the branch reversed, so that a turn of the
    /// loop takes no jump. Returns where the branch went.
    fn repeat_loop_test(&mut self, header: usize) -> Option<Target> {
        let end = self.end_of_test(header)?;
        let Op::Branch { test, kind, left, right, target: exit } = self.program.insts[end].op else { return None };
        let exit_point = self.flow.points[exit as usize];
        if exit_point.placed {
            return None;
        }
        let target = self.flow.points.len() as Target;
        self.flow.points.push(Point { index: end as Target + 1, placed: true, ..Point::default() });
        self.program.insts.extend_from_within(header..end);
        self.emit(Op::Branch { test: test.negated(kind), kind, left, right, target });
        Some(exit)
    }

    pub(super) fn switch(&mut self, switch: classfile::Switch<'_>) -> Result {
        let key = self.pop(Kind::Int)?;
        let default = self.target(switch.default())?;
        let cases = switch.cases().map(|(key, bci)| Ok((key, self.want(bci, self.stack.len())?)));
        let mut cases: Vec<_> = cases.collect::<Result<_>>()?;
        cases.sort_by_key(|case| case.0);
        self.emit(Op::Switch { key, table: self.program.switches.len() as u32 });
        self.program.switches.push(Switch { cases, default });
        Ok(())
    }

    pub(super) fn jsr(&mut self, entry: u32, return_bci: u32) -> Result {
        // Nothing reads the return address, but it takes a slot on the stack.
        self.push_constant(Kind::Int, 0)?;
        self.settle_all();
        let flow = &mut self.flow;
        if flow.points.len() > 2 * MAX_INSTRUCTIONS {
            return Err(Reason::TooLarge);
        }
        if flow.scopes.is_empty() {
            flow.subroutines = Subroutines::analyse(&self.code)?;
            flow.scopes.push(Scope::default());
        }
        let parent = flow.find_scope(flow.current, flow.subroutines.get_owner(self.bci.into()));
        flow.scopes.push(Scope { parent, entry: Some(entry as u16), return_bci });
        let (target, _) = self.reserve_point(self.flow.scopes.len() - 1, entry, self.stack.len())?;
        self.emit(Op::Jump { target });
        Ok(())
    }

    /// Returns from the subroutine whose return address is in `local`, which may enclose the current one.
    pub(super) fn ret(&mut self, local: u16) -> Result {
        let flow = &self.flow;
        match flow.find_scope(flow.current, flow.subroutines.get_returning(self.bci.into(), local)) {
            0 => Err(Reason::Subroutine),
            scope => self.goto(flow.scopes[scope].return_bci),
        }
    }

    /// Turns each target from a point into an instruction, and marks that instruction. A backward branch goes through
    /// a counter.
    fn resolve_targets(&mut self) {
        let (insts, points) = (&mut self.program.insts, &self.flow.points);
        for index in 0..insts.len() {
            if let Op::Branch { target, .. } | Op::Jump { target } = &mut insts[index].op {
                *target = points[*target as usize].index;
                let target = *target as usize;
                insts[target].joins = true;
                if target <= index {
                    let warm = Op::Warm { source: index as Target, target: target as Target };
                    insts.push(Inst { op: warm, bci: insts[target].bci, joins: true });
                    let last = insts.len() as Target - 1;
                    if let Op::Branch { target, .. } | Op::Jump { target } = &mut insts[index].op {
                        *target = last;
                    }
                }
            }
        }
        let switches = self.program.switches.iter_mut();
        let cases =
            switches.flat_map(|switch| switch.cases.iter_mut().map(|case| &mut case.1).chain([&mut switch.default]));
        for target in cases.chain(self.program.catches.iter_mut().map(|catch| &mut catch.target)) {
            *target = points[*target as usize].index;
            insts[*target as usize].joins = true;
        }
    }
}
