//! The control flow of one method's register code: its runs of instructions, their order, and its loops.
//!
//! Code that starts in an inner loop would see the loops around it as tangled. So what is left of each one's present
//! turn gets its own *copy* of the instructions, and the loops proper are entered at their headers.

use foldhash::HashMap;
use interp::compiler::{Op, Program, Target};
use smallvec::SmallVec;

/// A run's place in the order of translation, which puts it after those that lead to it, back edges aside.
pub type RunId = usize;

/// Past this many loops, or this many instructions in all, the tangle costs less than the copies would.
const MAX_COPIES: usize = 6;
const MAX_COPIED: usize = 10_000;

/// Instructions that control enters only at the first.
#[derive(Default)]
pub struct Run {
    pub start: Target,
    pub end: Target,
    copy: usize,
    /// How many loops it is in.
    pub depth: u32,
    /// If it starts a loop: for each slot, whether the loop may write it.
    pub assigned: Option<Vec<bool>>,
    predecessors: SmallVec<[RunId; 2]>,
}

#[derive(Default)]
pub struct Flow {
    pub runs: Vec<Run>,
    pub is_irreducible: bool,
    by_start: HashMap<(usize, Target), RunId>,
    /// The first and last instruction of each loop that is around the start.
    enclosing: Vec<(Target, Target)>,
}

/// Where a jump to `target` really goes.
fn past_counter(program: &Program, target: Target) -> Target {
    if let Op::Warm { target, .. } = program.insts[target as usize].op { target } else { target }
}

impl Flow {
    pub fn new(program: &Program, start: Target) -> Flow {
        let mut flow = Flow::default();
        for inst in &program.insts {
            if let Op::Warm { source, target } = inst.op
                && (target + 1..=source).contains(&start)
            {
                flow.enclosing.push((target, source));
            }
        }
        flow.enclosing.sort_by_key(|&(header, last)| (header, std::cmp::Reverse(last)));
        flow.enclosing.dedup_by_key(|&mut (header, _)| header);
        if flow.enclosing.len() * program.insts.len() > MAX_COPIED || flow.enclosing.len() > MAX_COPIES {
            flow.enclosing.clear();
        }
        flow.find_runs(program, start);
        flow.find_loops(program);
        flow
    }

    fn key(&self, program: &Program, copy: usize, target: Target) -> (usize, Target) {
        let target = past_counter(program, target);
        let bci = |inst: Target| program.insts[inst as usize].bci;
        // Handlers come after all other instructions, wherever their bytecode is.
        let is_inside = |&&(header, last): &&(Target, Target)| match target > last {
            true => bci(header) < bci(target) && bci(target) <= bci(last),
            false => header < target,
        };
        let inside = self.enclosing.iter().take(copy).take_while(is_inside);
        (inside.count(), target)
    }

    /// The run that a jump to `target` leads to.
    pub fn successor(&self, program: &Program, from: RunId, target: Target) -> RunId {
        self.by_start[&self.key(program, self.runs[from].copy, target)]
    }

    fn find_runs(&mut self, program: &Program, start: Target) {
        let explore = |flow: &Flow, (copy, start): (usize, Target)| {
            let (mut successors, mut last) = (SmallVec::<[_; 4]>::new(), start as usize);
            loop {
                let op = program.insts[last].op;
                if matches!(op, Op::Call { .. } | Op::Throw { .. } | Op::Rethrow { .. }) {
                    successors.extend(program.catchers(last).map(|catch| flow.key(program, copy, catch.target)));
                }
                if matches!(op, Op::Branch { .. }) || !op.falls_through() || program.insts[last + 1].joins {
                    break;
                }
                last += 1;
            }
            program.for_each_successor(last, |next| successors.push(flow.key(program, copy, next as Target)));
            // Later code is explored first, and so comes later in the order.
            successors.sort_unstable_by_key(|&(copy, start)| (start, copy));
            successors.dedup();
            (Run { start, end: last as Target + 1, copy, ..Run::default() }, successors.len(), successors)
        };
        let first = (self.enclosing.len(), start);
        let (mut stack, mut finished) = (vec![explore(self, first)], Vec::new());
        self.by_start.insert(first, 0);
        while let Some((_, unvisited, successors)) = stack.last_mut() {
            let Some(index) = unvisited.checked_sub(1) else {
                finished.extend(stack.pop());
                continue;
            };
            *unvisited = index;
            let next = successors[index];
            if self.by_start.insert(next, 0).is_none() {
                stack.push(explore(self, next));
            }
        }
        let successors: Vec<_>;
        (self.runs, successors) = finished.into_iter().rev().map(|(run, _, successors)| (run, successors)).unzip();
        self.by_start.extend(self.runs.iter().enumerate().map(|(id, run)| ((run.copy, run.start), id)));
        for (id, successors) in successors.iter().enumerate() {
            successors.iter().for_each(|key| self.runs[self.by_start[key]].predecessors.push(id));
        }
    }

    fn find_loops(&mut self, program: &Program) {
        let mut seen_by = vec![usize::MAX; self.runs.len()];
        for header in 0..self.runs.len() {
            let mut pending: Vec<_> =
                self.runs[header].predecessors.iter().copied().filter(|&id| id >= header).collect();
            if pending.is_empty() {
                continue;
            }
            let mut assigned = vec![false; program.extent.into()];
            // That is where a handler gets its exception.
            assigned[usize::from(program.stack)] = true;
            pending.push(header);
            while let Some(id) = pending.pop() {
                self.is_irreducible |= id < header;
                if id < header || std::mem::replace(&mut seen_by[id], header) == header {
                    continue;
                }
                let run = &mut self.runs[id];
                run.depth += 1;
                let results =
                    program.insts[run.start as usize..run.end as usize].iter().filter_map(|it| it.op.result());
                results.for_each(|(slot, _)| assigned[usize::from(slot)] = true);
                pending.extend(run.predecessors.iter().filter(|_| id != header));
            }
            self.runs[header].assigned = Some(assigned);
        }
    }
}
