//! What each instruction of the register code becomes.

use constpool::Kind;
use interp::MethodFlags;
use interp::compiler::abi::Stub;
use interp::compiler::{BinaryOp, Link, Listing, Op as Inst, Reason, Reg};

use super::facts::{Condition, Type};
use super::{Builder, Ended, Result};
use crate::graph::{Arguments, EQUAL, End, Op, Place, Pure, UNEQUAL, Value};

const INT: Kind = Kind::Int;
const REFERENCE: Kind = Kind::Reference;

impl<'v> Builder<'v> {
    /// What the instruction refers to. If it has never run, the interpreter is left to find out.
    pub(super) fn link(&mut self) -> Result<Link<'v>> {
        let is_early = self.listing().is_early(self.inst());
        let link = self.listing().link(self.inst()).ok_or_else(|| self.exit(self.refuted()))?;
        let needed = match link {
            Link::Static { holder, .. } => Some(holder),
            Link::Direct(method, _) => Some(method.class()),
            Link::Shape(shape) => self.jit.classes().get(shape),
            _ => None,
        };
        if let Some(class) = needed.filter(|_| is_early) {
            let class = self.symbol(class);
            let is_initialising = self.pure(Pure::IsInitialising, INT, &[class]);
            let condition = self.compared_with(is_initialising, UNEQUAL, 0);
            self.guard(condition, self.refuted())?;
        }
        Ok(link)
    }

    pub(super) fn instruction(&mut self, inst: Inst) -> Result {
        if self.jit.wants_exit() {
            return Err(self.exit(Reason::Routine));
        }
        let (dst, value) = match inst {
            Inst::Move { dst, src } => {
                self.path.slots[usize::from(dst)] = self.path.slots[usize::from(src)];
                return Ok(());
            }
            Inst::Const { kind, dst, bits } => (dst, self.graph.constant(kind, bits.0)),
            Inst::Resolve { kind, dst } => match self.link()? {
                Link::Number(bits) => (dst, self.graph.constant(kind, bits.long())),
                Link::Object(root) => (dst, self.rooted(root)),
                _ => unreachable!("it is a constant"),
            },
            Inst::Mirror { dst } => (dst, self.rooted(self.listing().method().class().mirror())),
            Inst::Binary { op, kind, dst, left, right } => {
                let (left, right) =
                    (self.operand(left, kind), self.operand(right, if op.is_shift() { INT } else { kind }));
                (dst, self.arithmetic(op, kind, left, right)?)
            }
            Inst::Negate { kind, dst, src } => (dst, self.unary(Pure::Negate, kind, src, kind)),
            Inst::Convert { from, to, dst, src } => (dst, self.unary(Pure::Convert(to), from, src, to.computational())),
            Inst::Compare { kind, unordered, dst, left, right } => {
                let operands = [self.get(left, kind), self.get(right, kind)];
                (dst, self.pure(Pure::Compare(unordered), INT, &operands))
            }
            Inst::Length { dst, array } => {
                let array = self.object_in(array)?;
                (dst, self.length(array))
            }
            Inst::Load { kind, dst, array, index } => {
                let (array, index) = (self.get(array, REFERENCE), self.operand(index, INT));
                (dst, self.load_element(kind, array, index))
            }
            Inst::GetField { kind, dst, object } => {
                let (object, place, volatile) = self.field(kind, Some(object))?;
                (dst, self.load_field(object, place, volatile))
            }
            Inst::GetStatic { kind, dst } => {
                let (mirror, place, volatile) = self.field(kind, None)?;
                (dst, self.load_field(mirror, place, volatile))
            }
            Inst::New { dst } => (dst, self.allocate(&[])?),
            Inst::NewArray { dst, length } => (dst, self.allocate(&[length])?),
            Inst::NewArrays { dst, lengths, dimensions } => {
                (dst, self.allocate(&(lengths..lengths + Reg::from(dimensions)).collect::<Vec<_>>())?)
            }
            Inst::CountLocks { dst } => (dst, self.count_locks()),
            _ => return self.statement(inst),
        };
        self.set(dst, value);
        Ok(())
    }

    /// An instruction that has no result, or may split the path.
    fn statement(&mut self, inst: Inst) -> Result {
        match inst {
            Inst::Store { kind, array, index, value } => {
                let (array, index) = (self.get(array, REFERENCE), self.operand(index, INT));
                let value = self.operand(value, kind);
                self.store_element(kind, array, index, value)?;
            }
            Inst::PutField { kind, object, value } => {
                let ((object, place, volatile), value) = (self.field(kind, Some(object))?, self.operand(value, kind));
                self.store(place, volatile, &[object], value);
            }
            Inst::PutStatic { kind, value } => {
                let ((mirror, place, volatile), value) = (self.field(kind, None)?, self.get(value, kind));
                self.store(place, volatile, &[mirror], value);
            }
            Inst::Cast { dst, object } | Inst::InstanceOf { dst, object } => {
                let object = self.get(object, REFERENCE);
                let outcomes = self.type_check(object, matches!(inst, Inst::Cast { .. }))?;
                self.conclude(dst, outcomes)?;
            }
            Inst::Call { op, result, dst, .. } => {
                let outcomes = self.invoke(op, result)?;
                self.conclude(dst, outcomes)?;
            }
            Inst::Lock { object } => self.lock(Stub::Lock, object)?,
            Inst::Unlock { object } => self.lock(Stub::Unlock, object)?,
            Inst::AuditLocks { count } => {
                let operands = [self.count_locks(), self.get(count, INT)];
                self.guard(Condition { test: EQUAL, operands }, Reason::Routine)?;
            }
            _ => return Err(self.transfer(inst)),
        }
        Ok(())
    }

    /// An instruction that ends its run.
    fn transfer(&mut self, inst: Inst) -> Ended {
        match inst {
            Inst::Jump { target } | Inst::Warm { target, .. } => self.goto(target),
            Inst::Branch { test, kind, left, right, target } => {
                let operands = [self.get(left, kind), self.operand(right, kind)];
                let is_backwards =
                    self.graph[operands[0]].op.is_constant() && !self.graph[operands[1]].op.is_constant();
                let mirrored = Condition { test: test.mirrored(), operands: [operands[1], operands[0]] };
                self.branch(if is_backwards { mirrored } else { Condition { test, operands } }, target)
            }
            Inst::Switch { key, table } => {
                let (key, source) = (self.get(key, INT), self.activation().source.clone());
                self.switch(key, &source.listing.program().switches[table as usize])
            }
            Inst::Return { kind, value } => {
                let result = (kind != Kind::Void).then(|| self.operand(value, kind));
                let result = result.map(|result| self.narrow(result, kind));
                if self.activations.len() == 1 {
                    return self.end(End::Return(result));
                }
                let path = self.take_path();
                self.activation_mut().returns.push((path, result));
                Ended
            }
            Inst::Throw { exception } | Inst::Rethrow { exception } => {
                self.object_in(exception).map_or(Ended, |exception| self.throw(exception))
            }
            _ => unreachable!("only a stepped method has {inst:?}, and none is compiled"),
        }
    }

    fn unary(&mut self, op: Pure, from: Kind, slot: Reg, to: Kind) -> Value {
        let value = self.get(slot, from);
        self.pure(op, to, &[value])
    }

    fn arithmetic(&mut self, op: BinaryOp, kind: Kind, left: Value, right: Value) -> Result<Value> {
        match (op, kind) {
            (BinaryOp::Div | BinaryOp::Rem, Kind::Int | Kind::Long) => self.require(right)?,
            // The remainder of two `float`s is exact, so it can be worked out as `double`s.
            (BinaryOp::Rem, _) => {
                let convert = |this: &mut Self, value, to| match kind {
                    Kind::Float => this.pure(Pure::Convert(to), to, &[value]),
                    _ => value,
                };
                let operands = [left, right].map(|operand| convert(self, operand, Kind::Double));
                let remainder = self.emit(routine(Stub::Remainder), Kind::Double, &operands);
                return Ok(convert(self, remainder, Kind::Float));
            }
            _ => {}
        }
        Ok(self.binary(op, left, right))
    }

    /// The reference in `slot`, which must not be null.
    fn object_in(&mut self, slot: Reg) -> Result<Value> {
        let object = self.get(slot, REFERENCE);
        self.require(object).map(|()| object)
    }

    /// The object and place of the instruction's field, and whether it is volatile.
    fn field(&mut self, kind: Kind, object: Option<Reg>) -> Result<(Value, Place, bool)> {
        let (object, offset, volatile, is_static) = match (self.link()?, object) {
            (Link::Field { offset, volatile }, Some(object)) => (self.object_in(object)?, offset, volatile, false),
            (Link::Static { holder, offset, volatile }, _) => (self.rooted(holder.mirror()), offset, volatile, true),
            _ => unreachable!("it is a field"),
        };
        Ok((object, Place::Field { offset, kind, is_static }, volatile))
    }

    fn allocate(&mut self, lengths: &[Reg]) -> Result<Value> {
        let Link::Shape(shape) = self.link()? else { unreachable!("it allocates") };
        let class = self.jit.classes().get(shape).expect("a method keeps what it has been linked to");
        let mut arguments: Arguments = lengths.iter().map(|&length| self.get(length, INT)).collect();
        let op = match class.element_kind() {
            None => Op::New { shape, size: class.instance_size() },
            Some(element) if lengths.len() == 1 => Op::NewArray { shape, element },
            Some(_) => {
                arguments.insert(0, self.graph.int(shape.bits() as i32));
                routine(Stub::AllocateArrays)
            }
        };
        let object = self.emit_exiting(op, REFERENCE, &arguments, Reason::Routine);
        self.know(object, Type::exactly(class));
        self.path.memory.allocated(object);
        // Scalar replacement would make the weak field a strong root, and hide the object from the collector.
        if self.jit.heap.has_weak_field(shape) {
            self.emit(Op::Keep, Kind::Void, &[object]);
        }
        Ok(object)
    }

    /// Keeps the locks of inlined methods from being removed, before something that may count the thread's locks.
    pub(super) fn keep_locks(&mut self) {
        let innermost = std::iter::once(&self.path.slots);
        let frames = self.activations[1..]
            .iter()
            .zip(self.activations.iter().skip(2).map(|it| &it.caller_slots).chain(innermost));
        let locked = frames.filter_map(|(it, slots)| slots[usize::from(lock_slot(&it.source.listing)?)]);
        let locked: Arguments = locked.collect();
        if !locked.is_empty() {
            self.emit(Op::Keep, Kind::Void, &locked);
        }
    }

    fn count_locks(&mut self) -> Value {
        self.keep_locks();
        self.emit(routine(Stub::CountLocks), INT, &[])
    }

    fn lock(&mut self, stub: Stub, slot: Reg) -> Result {
        let (object, is_paired) = (self.object_in(slot)?, lock_slot(self.listing()) == Some(slot));
        self.emit_exiting(Op::Routine { stub, is_paired }, INT, &[object], Reason::Routine);
        self.had_effect();
        Ok(())
    }
}

/// The slot of the object that a `synchronized` method locks.
fn lock_slot(listing: &Listing<'_>) -> Option<Reg> {
    listing.method().flags().contains(MethodFlags::SYNCHRONIZED).then(|| listing.program().locals)
}

pub fn routine(stub: Stub) -> Op {
    Op::Routine { stub, is_paired: false }
}
