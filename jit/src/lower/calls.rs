//! Calls of methods, and of the VM.
//!
//! A call of a method is a `try_call`, for the sake of its *contexts*: values that must outlast it, and whose places
//! Cranelift reports. Since the callee preserves no register, those are all in the frame, and there is no other copy.
//! So the collector can update them there, and a frame's state costs no instructions.

use constpool::Kind;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, BlockArg, ExceptionTableData, ExceptionTableItem, InstBuilder, Type, types};
use cranelift_codegen::isa::CallConv;
use interp::compiler::ShapeCache;
use interp::compiler::abi::{self, Stub, offsets};
use smallvec::SmallVec;

use super::{JAVA, Lowering, MEMORY, Symbol, passed_as, type_of};
use crate::graph::{Callee, End, Node, Value};

type Values = SmallVec<[ir::Value; 8]>;

impl Lowering<'_> {
    fn signature(&mut self, convention: CallConv, arguments: &[ir::Value], returns: bool) -> ir::SigRef {
        let parameters: SmallVec<[Type; 6]> = arguments.iter().map(|&argument| self.type_in(argument)).collect();
        *self.signatures.entry((convention, parameters.clone(), returns)).or_insert_with(|| {
            let mut signature = ir::Signature::new(convention);
            signature.params.extend(parameters.into_iter().map(ir::AbiParam::new));
            signature.returns.extend(returns.then(|| ir::AbiParam::new(types::I64)));
            self.cursor.func.import_signature(signature)
        })
    }

    fn function(&mut self, symbol: Symbol, signature: ir::SigRef) -> ir::FuncRef {
        let data = ir::ExtFuncData { name: self.name(symbol), signature, colocated: true, patchable: false };
        *self.functions.entry((symbol, signature)).or_insert_with(|| self.cursor.func.import_function(data))
    }

    fn call_plainly(&mut self, stub: Stub, convention: CallConv, arguments: &[ir::Value]) -> ir::Inst {
        let signature = self.signature(convention, arguments, convention == CallConv::SystemV);
        let function = self.function(Symbol::Stub(stub), signature);
        self.ins().call(function, arguments)
    }

    /// Calls a stub that preserves all registers.
    pub(super) fn call_stub(&mut self, stub: Stub, arguments: &[ir::Value]) {
        self.call_plainly(stub, CallConv::PreserveAll, arguments);
    }

    /// The same, for its result.
    pub(super) fn call_preserving(&mut self, stub: Stub, arguments: &[ir::Value], result: Kind) -> ir::Value {
        self.call_stub(stub, arguments);
        self.thread_field(offsets::RESULT, result)
    }

    /// Calls a stub that is a C function.
    pub(super) fn call_routine(&mut self, stub: Stub, arguments: &[ir::Value]) -> ir::Value {
        let arguments: Values = [self.thread()].into_iter().chain(arguments.iter().copied()).collect();
        let call = self.call_plainly(stub, CallConv::SystemV, &arguments);
        self.cursor.func.dfg.first_result(call)
    }

    /// Calls a stub that does not return.
    pub(super) fn call_for_good(&mut self, stub: Stub, arguments: &[ir::Value]) {
        self.call_plainly(stub, JAVA, arguments);
        self.ins().trap(ir::TrapCode::unwrap_user(1));
    }

    fn passed(&mut self, argument: Value) -> ir::Value {
        let value = self.value(argument);
        self.reinterpret(value, passed_as(self.graph[argument].kind))
    }

    /// A result of type `kind`, from the register that it has come in.
    fn returned(&mut self, bits: ir::Value, kind: Kind) -> ir::Value {
        let bits = if passed_as(kind) == types::I64 { bits } else { self.ins().ireduce(types::I32, bits) };
        self.reinterpret(bits, type_of(kind))
    }

    pub(super) fn routine(&mut self, stub: Stub, node: &Node) -> ir::Value {
        let mut arguments: Values = node.arguments.iter().map(|&argument| self.passed(argument)).collect();
        if stub == Stub::AllocateArrays {
            let lengths: Values = arguments.drain(1..).collect();
            let size = (lengths.len() * size_of::<interp::Slot>()) as u32;
            let slot = self.cursor.func.create_sized_stack_slot(ir::StackSlotData::new(
                ir::StackSlotKind::ExplicitSlot,
                size,
                3,
            ));
            for (&length, offset) in lengths.iter().zip((0..).step_by(size_of::<interp::Slot>())) {
                self.ins().stack_store(types::I64, length, slot, offset);
            }
            arguments.push(self.ins().stack_addr(types::I64, slot, 0));
            arguments.push(self.long(lengths.len() as i64));
        }
        let result = self.call_routine(stub, &arguments);
        if let Some(exit) = node.exit {
            let fails = self.ins().icmp_imm_u(IntCC::Equal, result, 0);
            self.exit_if(fails, exit);
        }
        self.returned(result, node.kind)
    }

    /// Whether a [`ShapeCache`] has an entry for `shape`, and what that holds.
    fn look_up(&mut self, shape: ir::Value, cache: ir::Value) -> (ir::Value, ir::Value) {
        let index = self.ins().band_imm_u(shape, ShapeCache::ENTRIES as i64 - 1);
        let address = self.indexed(cache, index, size_of::<u64>());
        let entry = self.read(Kind::Long, address, ShapeCache::ENTRIES_OFFSET as i32);
        let (key, payload) = (self.convert(entry, Kind::Char), self.ins().ushr_imm_u(entry, 16));
        (self.ins().icmp(IntCC::Equal, key, shape), payload)
    }

    pub(super) fn is_subtype(&mut self, shape: ir::Value, cache: ir::Value) -> ir::Value {
        let (is_hit, cached) = self.look_up(shape, cache);
        let (from, slow, next) = (self.current(), self.new_block(), self.new_block());
        let answer = self.cursor.func.dfg.append_block_param(next, types::I64);
        self.ins().brif(is_hit, next, &[BlockArg::Value(cached)], slow, &[]);
        self.start(slow, true);
        let found = self.call_preserving(Stub::IsSubtype, &[shape, cache], Kind::Long);
        self.ins().jump(next, &[BlockArg::Value(found)]);
        self.resume(next, from);
        self.ins().ireduce(types::I32, answer)
    }

    pub(super) fn call(&mut self, value: Value, callee: Callee, has_handlers: bool) -> Option<ir::Value> {
        let (graph, from) = (self.graph, self.current());
        let (node, block) = (&graph[value], &graph[graph[value].block]);
        let (target, slots) = node.arguments.split_at(if callee == Callee::Cached { 2 } else { 1 });
        let (in_registers, in_memory) = slots.split_at(slots.len().min(abi::REGISTER_SLOTS));
        if !in_memory.is_empty() {
            let frame = self.thread_field(offsets::TOP_FRAME, Kind::Long);
            for (&argument, slot) in in_memory.iter().zip(abi::OUTGOING + abi::REGISTER_SLOTS..) {
                // A load of a whole slot would wait for a store to half of it.
                let bits = self.passed(argument);
                let bits = if self.type_in(bits) == types::I64 { bits } else { self.ins().uextend(types::I64, bits) };
                self.ins().store(MEMORY, bits, frame, (slot * size_of::<interp::Slot>()) as i32);
            }
        }
        let mut method = self.value(target[0]);
        if let [_, shape] = *target {
            let shape = self.value(shape);
            let (is_hit, cached) = self.look_up(shape, method);
            method = self.ins().select(is_hit, cached, method);
        }
        let arguments: Values = [method].into_iter().chain(in_registers.iter().map(|&it| self.passed(it))).collect();
        let returns = node.kind != Kind::Void;
        let (signature, next) = (self.signature(JAVA, &arguments, returns), self.new_block());
        let result = returns.then(|| self.cursor.func.dfg.append_block_param(next, types::I64));
        self.cache.clear();

        let targets = match block.end {
            End::Catch(targets) if block.nodes.last() == Some(&value) => Some(targets.map(|target| self.edge(target))),
            _ => None,
        };
        let (tag, contexts) = self.describe_call(value, has_handlers);
        let mut items: Vec<_> = contexts.into_iter().map(ExceptionTableItem::Context).collect();
        items.extend(
            targets.map(|[_, handler]| ExceptionTableItem::Default(self.cursor.func.dfg.block_call(handler, &[]))),
        );
        let onward = self.cursor.func.dfg.block_call(next, result.map(|_| BlockArg::TryCallRet(0)).as_slice());
        let table = self.cursor.func.dfg.exception_tables.push(ExceptionTableData::new(signature, onward, items));
        let call = if callee != Callee::Itself {
            let code = self.read(Kind::Long, arguments[0], offsets::MACHINE_CODE as i32);
            self.ins().try_call_indirect(code, &arguments, table)
        } else {
            let function = self.function(Symbol::Start, signature);
            self.ins().try_call(function, &arguments, table)
        };
        self.cursor.func.set_srcloc(call, ir::SourceLoc::new(tag));
        self.resume(next, from);
        let result = result.map(|bits| self.returned(bits, node.kind));
        targets.inspect(|&[normal, _]| _ = self.ins().jump(normal, &[]));
        result
    }
}
