//! Loads, stores, the write barrier and allocation.
//!
//! Cranelift keeps accesses in order, and so does the processor, but for a load after a store.

use constpool::Kind;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AtomicRmwOp, BlockArg, InstBuilder, Type, types};
use heap::{Mutator, ShapeId, header};
use interp::compiler::abi::Stub;

use super::{Derived, Lowering, MEMORY, Symbol, type_of};
use crate::graph::{Access, Exit, Op, Place, Pure, Value};

/// References count in these many bytes.
const ALIGNMENT: usize = 8;

pub fn stored_as(kind: Kind) -> Type {
    if matches!(kind, Kind::Float | Kind::Double) { type_of(kind) } else { bits_of(kind) }
}

fn bits_of(kind: Kind) -> Type {
    Type::int_with_byte_size(kind.size() as u16).expect("every size has a type")
}

impl Lowering<'_> {
    pub(super) fn heap_base(&mut self) -> ir::Value {
        self.derive(Derived::HeapBase, |this| this.address_of(Symbol::HeapBase))
    }

    /// `index` is not negative.
    pub(super) fn indexed(&mut self, base: ir::Value, mut index: ir::Value, size: usize) -> ir::Value {
        if self.type_in(index) != types::I64 {
            index = self.ins().uextend(types::I64, index);
        }
        if size > 1 {
            index = self.ins().ishl_imm_u(index, i64::from(size.ilog2()));
        }
        self.ins().iadd(base, index)
    }

    /// Each use gets its own sum, which becomes part of its instruction.
    pub(super) fn object_address(&mut self, object: Value) -> ir::Value {
        let (base, object) = (self.heap_base(), self.value(object));
        self.indexed(base, object, ALIGNMENT)
    }

    pub(super) fn array_address(&mut self, array: Value) -> ir::Value {
        self.derive(Derived::Address(array), |this| this.object_address(array))
    }

    pub(super) fn locate(&mut self, place: Place, arguments: &[Value]) -> (ir::Value, i32) {
        let kind = match place {
            Place::Field { offset, .. } => return (self.object_address(arguments[0]), offset as i32),
            Place::Element(kind) => kind,
        };
        let offset_of = |index: i64| i32::try_from(header::ELEMENTS_OFFSET as i64 + index * kind.size() as i64).ok();
        if let Some(offset) = self.graph.bits(arguments[1]).and_then(offset_of) {
            return (self.object_address(arguments[0]), offset);
        }
        let (array, index) = (self.array_address(arguments[0]), self.value(arguments[1]));
        (self.indexed(array, index, kind.size()), header::ELEMENTS_OFFSET as i32)
    }

    pub(super) fn read(&mut self, kind: Kind, address: ir::Value, offset: i32) -> ir::Value {
        match kind {
            Kind::Boolean | Kind::Byte => self.ins().sload8(types::I32, MEMORY, address, offset),
            Kind::Char => self.ins().uload16(types::I32, MEMORY, address, offset),
            Kind::Short => self.ins().sload16(types::I32, MEMORY, address, offset),
            Kind::Reference => self.ins().uload32(MEMORY, address, offset),
            _ => self.ins().load(type_of(kind), MEMORY, address, offset),
        }
    }

    /// The part of `value` that a field of type `kind` holds.
    pub(super) fn truncate(&mut self, value: ir::Value, kind: Kind) -> ir::Value {
        if self.type_in(value) == stored_as(kind) { value } else { self.ins().ireduce(stored_as(kind), value) }
    }

    fn write(&mut self, kind: Kind, value: ir::Value, (address, offset): (ir::Value, i32), volatile: bool) {
        let value = self.truncate(value, kind);
        if volatile {
            // An exchange costs less than a fence.
            let (bits, address) =
                (self.reinterpret(value, bits_of(kind)), self.ins().iadd_imm_s(address, i64::from(offset)));
            self.ins().atomic_rmw(bits_of(kind), MEMORY, AtomicRmwOp::Xchg, address, bits);
        } else {
            self.ins().store(MEMORY, value, address, offset);
        }
    }

    pub(super) fn load(&mut self, place: Place, arguments: &[Value]) -> ir::Value {
        let (address, offset) = self.locate(place, arguments);
        self.read(place.kind(), address, offset)
    }

    pub(super) fn store(&mut self, place: Place, volatile: bool, barrier: bool, arguments: &[Value]) {
        let mut stored = arguments[arguments.len() - 1];
        if self.graph[stored].op == Op::Pure(Pure::Convert(place.kind()))
            && matches!(place.kind(), Kind::Byte | Kind::Char | Kind::Short)
        {
            stored = self.graph[stored].arguments[0];
        }
        let (value, location) = (self.value(stored), self.locate(place, arguments));
        self.write(place.kind(), value, location, volatile);
        if barrier && self.graph.bits(stored).is_none() {
            self.barrier(arguments[0], value, |this| {
                let (address, offset) = this.locate(place, arguments);
                this.ins().iadd_imm_s(address, i64::from(offset))
            });
        }
    }

    fn barrier(&mut self, object: Value, value: ir::Value, slot: impl FnOnce(&mut Self) -> ir::Value) {
        // The old generation lies below the young one, so only an old object gives a negative difference.
        let (object, start) = (self.value(object), self.young_start);
        let (object, value) = (self.ins().iadd_imm_s(object, -start), self.ins().iadd_imm_s(value, -start));
        let signs = self.ins().band_not(object, value);
        let is_quiet = self.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, signs, 0);
        let (from, slow, next) = (self.current(), self.new_block(), self.new_block());
        self.ins().brif(is_quiet, next, &[], slow, &[]);
        self.start(slow, true);
        let cache = self.cache.clone();
        let slot = slot(self);
        self.call_stub(Stub::Remember, &[slot]);
        self.ins().jump(next, &[]);
        self.cache = cache;
        self.resume(next, from);
    }

    pub(super) fn access(
        &mut self,
        access: Access,
        kind: Kind,
        has_base: bool,
        arguments: &[Value],
    ) -> Option<ir::Value> {
        let mut address = self.value(arguments[1]);
        if self.graph.bits(arguments[0]).is_none() {
            let mut base = self.object_address(arguments[0]);
            if !has_base {
                let object = self.value(arguments[0]);
                base = self.ins().select(object, base, object);
            }
            address = self.ins().iadd(base, address);
        }
        if matches!(access, Access::Get | Access::GetVolatile) {
            return Some(self.read(kind, address, 0));
        }
        let value = self.value(arguments[arguments.len() - 1]);
        let (ty, new) = (stored_as(kind), self.truncate(value, kind));
        let found = match access {
            Access::CompareAndExchange => {
                let expected = self.value(arguments[2]);
                let expected = self.truncate(expected, kind);
                Some(self.ins().atomic_cas(MEMORY, address, expected, new))
            }
            Access::GetAndAdd => Some(self.ins().atomic_rmw(ty, MEMORY, AtomicRmwOp::Add, address, new)),
            Access::GetAndSet => Some(self.ins().atomic_rmw(ty, MEMORY, AtomicRmwOp::Xchg, address, new)),
            _ => {
                self.write(kind, value, (address, 0), access == Access::PutVolatile);
                None
            }
        };
        if kind != Kind::Reference {
            return found;
        }
        self.barrier(arguments[0], value, |_| address);
        found.map(|found| self.ins().uextend(types::I64, found))
    }

    /// `size` is an element's, if there is a `length`.
    pub(super) fn allocate(&mut self, shape: ShapeId, size: u32, length: Option<Value>, exit: Exit) -> ir::Value {
        let (base, thread, count) = (self.heap_base(), self.thread(), length.map(|length| self.value(length)));
        // A negative length looks too large for any buffer.
        let padded = (header::ELEMENTS_OFFSET + ALIGNMENT - 1) as i64;
        let size = match (length.and_then(|length| self.graph.bits(length)), count) {
            (Some(known), _) => self.long((padded + i64::from(known as u32) * i64::from(size)) & -(ALIGNMENT as i64)),
            (_, Some(count)) => {
                let padded = self.long(padded);
                let bytes = self.indexed(padded, count, size as usize);
                self.ins().band_imm_s(bytes, -(ALIGNMENT as i64))
            }
            _ => self.long(size.into()),
        };
        let top = self.read(Kind::Long, thread, Mutator::TOP_OFFSET as i32);
        let (new_top, end) = (self.ins().iadd(top, size), self.read(Kind::Long, thread, Mutator::END_OFFSET as i32));
        let fits = self.ins().icmp(IntCC::UnsignedLessThanOrEqual, new_top, end);
        let (from, [fast, slow, next]) = (self.current(), [(); 3].map(|()| self.new_block()));
        let object = self.cursor.func.dfg.append_block_param(next, types::I64);
        self.ins().brif(fits, fast, &[], slow, &[]);

        self.resume(fast, from);
        self.ins().store(MEMORY, new_top, thread, Mutator::TOP_OFFSET as i32);
        let (address, word) =
            (self.ins().iadd(base, top), self.integer(types::I32, (shape.bits() << header::SHAPE_SHIFT).into()));
        self.ins().store(MEMORY, word, address, 0);
        count.inspect(|&count| _ = self.ins().store(MEMORY, count, address, header::LENGTH_OFFSET as i32));
        let made = self.ins().ushr_imm_u(top, i64::from(ALIGNMENT.ilog2()));
        self.ins().jump(next, &[BlockArg::Value(made)]);

        self.start(slow, true);
        let arguments =
            [self.integer(types::I32, shape.bits().into()), count.unwrap_or_else(|| self.integer(types::I32, 0))];
        let (made, exit) = (self.call_preserving(Stub::Allocate, &arguments, Kind::Reference), self.exit_block(exit));
        self.ins().brif(made, next, &[BlockArg::Value(made)], exit, &[]);
        self.resume(next, from);
        object
    }
}
