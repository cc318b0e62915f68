//! Branches, joins and loops.

use constpool::Kind;
use interp::compiler::{self, Branches, Operand, Reason, Reg, Target};

use super::facts::{Condition, Type};
use super::flow::RunId;
use super::{Builder, Ended, Header, Outcome, Path, Result};
use crate::graph::{Arguments, End, Exit, Op, Value};

/// How many turns a loop is taken to make.
const TURNS: f32 = 8.0;
/// A branch that has gone one way so many times, and never the other, is taken to go on like that.
const CONVINCING: u16 = 60;

impl<'v> Builder<'v> {
    /// Goes on from where `paths` meet, just before `inst`.
    pub(super) fn merge(&mut self, mut paths: Vec<Path>, inst: Target) {
        if paths.len() == 1 {
            self.path = paths.swap_remove(0);
            return;
        }
        let source = self.activation().source.clone();
        self.path = self.join(&paths, vec![None; paths[0].slots.len()]);
        let block = self.path.block;
        for slot in source.listing.live_before(inst).iter().map(usize::from) {
            let Some(values) = paths.iter().map(|path| path.slots[slot]).collect::<Option<Arguments>>() else {
                continue;
            };
            let is_same = values.iter().all(|&value| value == values[0]);
            let value =
                if is_same { values[0] } else { self.graph.new_phi(block, self.graph[values[0]].kind, &values) };
            if self.graph[value].kind == Kind::Reference {
                self.know_either(value, block, &paths, &values);
            }
            self.path.slots[slot] = Some(value);
        }
    }

    /// The path that goes on from a new block, which all of `paths` jump to.
    pub(super) fn join(&mut self, paths: &[Path], slots: Vec<Option<Value>>) -> Path {
        let first = &paths[0];
        let dominator = paths.iter().fold(first.block, |above, path| self.graph.common_dominator(above, path.block));
        let frequency = paths.iter().map(|path| path.frequency).sum();
        let block = self.graph.new_block(dominator, frequency);
        paths.iter().for_each(|path| self.graph.jump(path.block, block));
        let checkpoint = first.checkpoint.filter(|_| paths.iter().all(|path| path.checkpoint == first.checkpoint));
        let mut memory = first.memory.clone();
        paths[1..].iter().for_each(|path| memory.intersect(&path.memory));
        Path { block, slots, memory, checkpoint, frequency }
    }

    fn know_either(&mut self, merged: Value, block: crate::graph::BlockId, paths: &[Path], values: &[Value]) {
        let is_null = |value: Value| self.graph.bits(value).is_some();
        let objects = paths.iter().zip(values).filter(|&(_, &value)| !is_null(value));
        let Some(mut fact) = objects.map(|(path, &value)| self.type_at(value, path.block)).reduce(Type::or) else {
            return;
        };
        fact.is_object &= !values.iter().any(|&value| is_null(value));
        let known = self.type_at(merged, block);
        if fact.is_object && !known.is_object || fact.class.is_some() && fact.class != known.class {
            self.know_at(merged, block, fact);
        }
    }

    /// Makes the path's block the preheader of the loop that starts at run `id`.
    pub(super) fn open_loop(&mut self, id: RunId, assigned: &[bool]) {
        let (source, start) = (self.activation().source.clone(), self.inst());
        let (listing, is_irreducible) = (&source.listing, source.flow.is_irreducible);
        // Guesses about the loop as a whole are put down to its counter.
        let is_counter =
            |inst: &compiler::Inst| matches!(inst.op, compiler::Op::Warm { target, .. } if target == start);
        let counter = listing.program().insts.iter().rposition(is_counter).map(|inst| inst as Target);
        let may_speculate = counter.is_some_and(|counter| listing.refutations(counter) == 0);
        let reason = Reason::Refuted(listing.before(counter.unwrap_or(start)));
        let exit = Exit { state: self.state_before(self.activations.len() - 1, start), reason };
        self.graph.append(self.path.block, Op::Anchor { may_speculate }, Kind::Void, &[], Some(exit));

        let dominator = if is_irreducible { self.activation().entry } else { self.path.block };
        self.path.frequency *= TURNS;
        let block = self.graph.new_block(dominator, self.path.frequency);
        self.graph[block].is_header = true;
        self.graph.jump(std::mem::replace(&mut self.path.block, block), block);
        let mut phis = self.path.values(listing.live_before(start).iter());
        phis.retain(|&(slot, _)| is_irreducible || assigned[usize::from(slot)]);
        for (slot, value) in &mut phis {
            *value = self.graph.new_phi(block, self.graph[*value].kind, &[*value]);
            self.set(*slot, *value);
        }
        self.activation_mut().headers.insert(id, Header { block, phis });
        match is_irreducible {
            true => self.path.memory = Default::default(),
            false => self.path.memory.after_safepoint(&[]),
        }
        self.had_effect();
        self.emit_exiting(Op::Poll, Kind::Void, &[], Reason::Routine);
    }

    pub(super) fn goto(&mut self, target: Target) -> Ended {
        self.goto_in(self.activations.len() - 1, target)
    }

    /// Goes to `target` in the activation at `depth`, whose slots the path has.
    pub(super) fn goto_in(&mut self, depth: usize, target: Target) -> Ended {
        let path = self.take_path();
        let activation = &mut self.activations[depth];
        let id = activation.source.flow.successor(activation.source.listing.program(), activation.run, target);
        let Some(header) = activation.headers.get(&id) else {
            activation.pending.entry(id).or_default().push(path);
            return Ended;
        };
        self.graph.jump(path.block, header.block);
        for &(slot, phi) in &header.phis {
            let value = path.slots[usize::from(slot)].unwrap_or(phi);
            self.graph[phi].arguments.push(value);
        }
        Ended
    }

    /// Splits the path. Gives the one on which `condition` holds and the other, where they are possible. Each takes its
    /// share of the frequency.
    pub(super) fn split(&mut self, condition: Condition, shares: [f32; 2]) -> [Option<Path>; 2] {
        let decided = self.decide(condition);
        let path = self.take_path();
        match decided {
            Some(true) => return [Some(path), None],
            Some(false) => return [None, Some(path)],
            None => {}
        }
        let [first, second] = shares.map(|share| share * path.frequency);
        let targets = [first, second].map(|frequency| self.graph.new_successor(path.block, frequency));
        self.graph[path.block].end = End::Branch { test: condition.test, operands: condition.operands, targets };
        self.learn(targets[0], condition);
        self.learn(targets[1], self.negated(condition));
        [
            Some(Path { block: targets[0], frequency: first, ..path.clone() }),
            Some(Path { block: targets[1], frequency: second, ..path }),
        ]
    }

    /// How many loops a jump to `target` leaves.
    fn loops_left(&self, target: Target) -> u32 {
        let activation = self.activation();
        let flow = &activation.source.flow;
        let next = flow.successor(self.listing().program(), activation.run, target);
        let entered = u32::from(next > activation.run && flow.runs[next].assigned.is_some());
        (flow.runs[activation.run].depth + entered).saturating_sub(flow.runs[next].depth)
    }

    pub(super) fn branch(&mut self, condition: Condition, target: Target) -> Ended {
        let targets = [target, self.inst() + 1];
        if let Some(holds) = self.decide(condition) {
            return self.goto(targets[usize::from(!holds)]);
        }
        let Branches { taken, untaken } = self.listing().branches(self.inst());
        let (counts, left) = ([taken, untaken], targets.map(|target| self.loops_left(target)));
        // A loop that was not seen to end will.
        let is_never = |side: usize| counts[side] == 0 && counts[1 - side] >= CONVINCING && left[side] == 0;
        if let Some(never) = [0, 1].into_iter().find(|&side| is_never(side) && self.refutations() == 0) {
            let always = if never == 0 { self.negated(condition) } else { condition };
            return self.guard(always, self.refuted()).map_or(Ended, |()| self.goto(targets[1 - never]));
        }
        let shares = [0, 1].map(|side| match (left[side], left[1 - side]) {
            (0, 0) => (f32::from(counts[side]) + 0.5) / (f32::from(taken) + f32::from(untaken) + 1.0),
            (0, _) => 1.0,
            (loops, _) => TURNS.powi(-(loops as i32)),
        });
        for (path, target) in self.split(condition, shares).into_iter().zip(targets) {
            self.path = path.expect("the condition is open");
            self.goto(target);
        }
        Ended
    }

    pub(super) fn switch(&mut self, key: Value, switch: &compiler::Switch) -> Ended {
        if let Some(key) = self.graph.bits(key) {
            let case = switch.cases.iter().find(|case| i64::from(case.0) == key);
            return self.goto(case.map_or(switch.default, |case| case.1));
        }
        let mut distinct: Vec<Target> =
            switch.cases.iter().map(|case| case.1).filter(|&it| it != switch.default).collect();
        distinct.sort_unstable();
        distinct.dedup();
        let cases =
            switch.cases.iter().filter_map(|&(key, target)| Some((key, distinct.binary_search(&target).ok()? + 1)));
        let (cases, path) = (cases.collect(), self.take_path());
        // Cases are not counted, and some of them are bound to matter.
        let frequency = path.frequency / (distinct.len() + 1).min(3) as f32;
        let mut targets = Vec::new();
        for target in [switch.default].into_iter().chain(distinct) {
            let block = self.graph.new_successor(path.block, frequency);
            targets.push(block);
            self.path = Path { block, frequency, ..path.clone() };
            self.goto(target);
        }
        self.graph[path.block].end = End::Switch { key, cases, targets };
        Ended
    }

    /// Ends an instruction that has split the path, with its result in `dst`.
    ///
    /// If the next instruction only tests or returns the result, each path whose result settles that goes on by itself.
    /// So a condition that is written as a method comes out as the branches that it consists of.
    pub(super) fn conclude(&mut self, dst: Reg, outcomes: Vec<Outcome>) -> Result {
        let (inst, is_split) = (self.inst(), outcomes.len() > 1);
        let next = self.listing().program().insts[inst as usize + 1];
        let mut joining = Vec::new();
        for (mut path, result) in outcomes {
            path.slots[usize::from(dst)] = result;
            let goes_alone = match next.op {
                _ if next.joins || !is_split => false,
                compiler::Op::Branch { left, right: Operand::Const(_), .. } => {
                    left == dst && result.is_some_and(|result| self.graph[result].op.is_constant())
                }
                compiler::Op::Return { .. } => self.activations.len() > 1,
                _ => false,
            };
            if goes_alone {
                (self.path, self.activation_mut().inst) = (path, inst + 1);
                _ = self.instruction(next.op);
                self.activation_mut().inst = inst;
            } else {
                joining.push(path);
            }
        }
        if joining.is_empty() {
            return Err(Ended);
        }
        self.merge(joining, inst + 1);
        Ok(())
    }
}
