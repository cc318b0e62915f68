//! The ends of blocks, and polls.

use constpool::Kind;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, JumpTableData, types};
use heap::Mutator;
use interp::compiler::abi::{Stub, offsets};
use smallvec::SmallVec;

use super::{Derived, Lowering, MEMORY, passed_as};
use crate::graph::{BlockId, End, Exit, Lanes, Op, Place, Pure};

impl Lowering<'_> {
    /// The block for `target`, which inherits what the present one has derived.
    pub(super) fn edge(&mut self, target: BlockId) -> ir::Block {
        // In a tangled loop, any join may have a predecessor that is yet to be lowered.
        if self.graph.is_irreducible && self.graph[target].predecessors.len() > 1 {
            self.cache.clear();
        }
        match &mut self.caches[target.index()] {
            Some(agreed) => agreed.retain(|entry| self.cache.contains(entry)),
            none => *none = Some(self.cache.clone()),
        }
        self.block_for(target)
    }

    /// Leaves in the cache what the loop at `header` will want, if that has no calls to make it stale.
    fn prepare_loop(&mut self, header: BlockId) {
        let graph = self.graph;
        let Some(each) = self.loops.at(header).filter(|each| !each.has_calls) else { return self.cache.clear() };
        let (mut arrays, mut uses_heap) = (Vec::new(), false);
        for node in each.nodes(graph).map(|node| &graph[node]) {
            match node.op {
                Op::Load { place: Place::Element(_), .. }
                | Op::Store { place: Place::Element(_), .. }
                | Op::Lanes(Lanes::Load | Lanes::Store, _)
                    if each.is_invariant(graph, node.arguments[0]) && each.is_innermost =>
                {
                    arrays.push(node.arguments[0]);
                }
                Op::Load { .. } | Op::LoadReferent { .. } | Op::Store { .. } | Op::Pure(Pure::Shape | Pure::Length) => {
                    uses_heap = true
                }
                _ => {}
            }
        }
        arrays.iter().for_each(|&array| _ = self.array_address(array));
        if uses_heap {
            self.heap_base();
        }
        self.cache.retain(|entry| match entry.0 {
            Derived::Address(array) => arrays.contains(&array),
            derived => derived == Derived::HeapBase && uses_heap,
        });
    }

    pub(super) fn end(&mut self, id: BlockId) {
        let graph = self.graph;
        match graph[id].end {
            End::Jump(target) => {
                let index =
                    graph[target].predecessors.iter().position(|&from| from == id).expect("it is a predecessor");
                let inputs =
                    graph[target].phis.iter().map(|&phi| BlockArg::Value(self.value(graph[phi].arguments[index])));
                let inputs: SmallVec<[BlockArg; 8]> = inputs.collect();
                if graph[target].is_header && index == 0 {
                    self.prepare_loop(target);
                }
                let block = self.edge(target);
                self.ins().jump(block, &inputs);
            }
            End::Branch { mut test, operands: [left, right], mut targets } => {
                // Cranelift lays the second target out next. That had best stay in the loop, or else be the likelier.
                let around = self.loops.inner_first().find(|each| each.contains(id));
                let merit = |target| (around.is_some_and(|each| each.contains(target)), graph[target].frequency);
                if merit(targets[0]) > merit(targets[1]) {
                    (test, targets) = (test.negated(graph[left].kind), [targets[1], targets[0]]);
                }
                let holds = self.condition(test, left, right);
                let [then, otherwise] = targets.map(|target| self.edge(target));
                self.ins().brif(holds, then, &[], otherwise, &[]);
            }
            End::Switch { key, ref cases, ref targets } => {
                let key = self.value(key);
                let blocks: Vec<_> = targets.iter().map(|&target| self.edge(target)).collect();
                self.switch(key, cases, &blocks);
            }
            End::Return(result) => {
                let bits = result.map(|result| {
                    let value = self.value(result);
                    self.reinterpret(value, passed_as(graph[result].kind))
                });
                let returns = bits.map(|bits| ir::AbiParam::new(self.type_in(bits)));
                self.cursor.func.signature.returns = returns.into_iter().collect();
                self.ins().return_(bits.as_slice());
            }
            End::Throw(exception) => {
                let exception = self.value(exception);
                self.call_for_good(Stub::Throw, &[exception]);
            }
            End::Exit(exit) => {
                let block = self.exit_block(exit);
                self.ins().jump(block, &[]);
            }
            End::Catch(_) | End::Open => unreachable!("a call ends the block, or nothing reaches it"),
        }
    }

    /// `blocks` starts with the default.
    fn switch(&mut self, key: ir::Value, cases: &[(i32, usize)], blocks: &[ir::Block]) {
        let (Some(&(low, first)), Some(&(high, _))) = (cases.first(), cases.last()) else {
            self.ins().jump(blocks[0], &[]);
            return;
        };
        let (span, from) = (high.abs_diff(low) as usize + 1, self.current());
        if cases.len() > 3 && span <= 4 * cases.len() + 16 {
            let mut table = vec![blocks[0]; span];
            cases.iter().for_each(|&(case, target)| table[case.abs_diff(low) as usize] = blocks[target]);
            let calls: Vec<_> =
                table.into_iter().chain([blocks[0]]).map(|it| self.cursor.func.dfg.block_call(it, &[])).collect();
            let table = self.cursor.func.create_jump_table(JumpTableData::new(calls[span], &calls[..span]));
            let low = self.integer(types::I32, low.into());
            let index = self.ins().isub(key, low);
            self.ins().br_table(index, table);
        } else if cases.len() <= 3 {
            let (case, rest) = (self.integer(types::I32, low.into()), self.new_block());
            let is_equal = self.ins().icmp(IntCC::Equal, key, case);
            self.ins().brif(is_equal, blocks[first], &[], rest, &[]);
            self.resume(rest, from);
            self.switch(key, &cases[1..], blocks);
        } else {
            let (halves, starts) = (cases.split_at(cases.len() / 2), [self.new_block(), self.new_block()]);
            let middle = self.integer(types::I32, halves.1[0].0.into());
            let is_below = self.ins().icmp(IntCC::SignedLessThan, key, middle);
            self.ins().brif(is_below, starts[0], &[], starts[1], &[]);
            for (start, half) in starts.into_iter().zip([halves.0, halves.1]) {
                self.resume(start, from);
                self.switch(key, half, blocks);
            }
        }
    }

    pub(super) fn exit_if(&mut self, fails: ir::Value, exit: Exit) {
        let (from, next, exit) = (self.current(), self.new_block(), self.exit_block(exit));
        // As the first target, the exit comes after all other code, where it does not count towards any loop's registers.
        self.ins().brif(fails, exit, &[], next, &[]);
        self.resume(next, from);
    }

    pub(super) fn poll(&mut self, checks_stack: bool, exit: Exit) {
        let thread = self.thread();
        let word = self.read(Kind::Long, thread, Mutator::POLL_OFFSET as i32);
        let word = self.read(Kind::Long, word, 0);
        let fails = if checks_stack {
            // A request makes the limit higher than any stack.
            let request = self.ins().ishl_imm_u(word, 63);
            let limit = self.ins().load(types::I64, MEMORY, thread, offsets::STACK_LIMIT as i32);
            let (limit, pointer) = (self.ins().bor(request, limit), self.ins().get_stack_pointer(types::I64));
            self.ins().icmp(IntCC::UnsignedLessThanOrEqual, pointer, limit)
        } else {
            let request = self.ins().band_imm_u(word, 1);
            self.ins().icmp_imm_u(IntCC::NotEqual, request, 0)
        };
        self.exit_if(fails, exit);
    }
}
