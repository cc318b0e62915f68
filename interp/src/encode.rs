//! Lays register code out in cells, choosing for each instruction the handler that suits where its operands are.

use constpool::Kind;

use crate::code::{Catch, Cell, Ip, Note};
use crate::exec::{Form, Handler, arithmetic, array, control, counting, handler, link, object, step};
use crate::ir::BinaryOp::{Add, And, Mul, Or, Xor};
use crate::ir::{self, Bits, Op, Operand, Program, Reg, Switch, Target};

pub struct Encoded {
    pub cells: Box<[Cell]>,
    pub notes: Box<[Note]>,
    pub catches: Box<[Catch]>,
}

/// Memory that one encoding leaves for the next.
#[derive(Default)]
pub struct Buffers {
    cells: Vec<Cell>,
    notes: Vec<Note>,
    jumps: Vec<Jump>,
    starts: Vec<u32>,
}

/// Encodes each instruction as exactly one, in the same order.
pub fn encode(program: &Program, buffers: &mut Buffers) -> Encoded {
    let Buffers { mut cells, mut notes, jumps, mut starts } = std::mem::take(buffers);
    cells.reserve(2 * program.insts.len());
    notes.reserve(2 * program.insts.len());
    starts.reserve(program.insts.len() + 1);
    let mut encoder = Encoder { program, cells, notes, jumps, bci: 0, accumulated: None, wide: None };
    for inst in &program.insts {
        starts.push(encoder.cells.len() as u32);
        encoder.bci = inst.bci;
        if inst.joins {
            encoder.accumulated = None;
        }
        encoder.instruction(&inst.op);
    }
    starts.push(encoder.cells.len() as u32);

    let cell = |target: Target| starts[target as usize];
    for &Jump { from, unit, target } in &encoder.jumps {
        let distance = cell(target).wrapping_sub(from).wrapping_mul(size_of::<Cell>() as u32);
        // SAFETY: the unit is inside the instruction, which nothing else can see yet.
        unsafe { Ip::at(&encoder.cells, from as usize).set_u32(unit as usize, distance) };
    }
    let catches = program.catches.iter().map(|catch| {
        let (insts, target) = (cell(catch.insts.start)..cell(catch.insts.end), cell(catch.target));
        Catch { range: ir::Catch { insts, target, ..catch.clone() }, class: Default::default() }
    });
    let Encoder { mut cells, mut notes, mut jumps, .. } = encoder;
    let encoded = Encoded { catches: catches.collect(), cells: take_exactly(&mut cells), notes: notes[..].into() };
    notes.clear();
    jumps.clear();
    starts.clear();
    *buffers = Buffers { cells, notes, jumps, starts };
    encoded
}

fn take_exactly(cells: &mut Vec<Cell>) -> Box<[Cell]> {
    let mut exact = Vec::with_capacity(cells.len());
    exact.append(cells);
    exact.into()
}

/// A target that is to be written at a unit of the instruction that starts at cell `from`.
struct Jump {
    from: u32,
    unit: u32,
    target: Target,
}

/// The three accumulators.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bank {
    Integer,
    Float,
    Double,
}

impl Bank {
    #[inline(always)]
    fn of(kind: Kind) -> Bank {
        match kind {
            Kind::Float => Bank::Float,
            Kind::Double => Bank::Double,
            _ => Bank::Integer,
        }
    }
}

/// An operand as it goes into an instruction. A 32-bit constant takes both units.
#[derive(Clone, Copy)]
struct Field {
    form: Form,
    low: u16,
    high: u16,
}

struct Encoder<'p> {
    program: &'p Program,
    cells: Vec<Cell>,
    notes: Vec<Note>,
    jumps: Vec<Jump>,
    bci: u16,
    /// The slot whose value is also in an accumulator.
    accumulated: Option<(Reg, Bank)>,
    /// The constant that is to follow the next instruction's first cell.
    wide: Option<i64>,
}

impl Encoder<'_> {
    #[inline(always)]
    fn form(&self, reg: Reg, kind: Kind) -> Form {
        if self.accumulated == Some((reg, Bank::of(kind))) { Form::Accumulator } else { Form::Slot }
    }

    /// Places an operand that has room for a signed constant of `width` bits, and makes a larger one wide.
    #[inline(always)]
    fn field(&mut self, operand: Operand, kind: Kind, width: u32) -> Field {
        match operand {
            Operand::Reg(reg) => Field { form: self.form(reg, kind), low: reg, high: 0 },
            Operand::Const(bits) if width > 0 && matches!(bits.0 >> (width - 1), 0 | -1) => {
                Field { form: Form::Constant, low: bits.0 as u16, high: (bits.0 >> 16) as u16 }
            }
            Operand::Const(Bits(bits)) => {
                self.wide = Some(bits);
                Field { form: Form::Wide, low: 0, high: 0 }
            }
        }
    }

    #[inline(always)]
    fn emit(&mut self, handler: Handler, operands: [u16; 4]) {
        self.head(handler, operands, [Form::Slot; 2]);
    }

    /// Emits an instruction that is linked when it first runs, and says where its first two operands are.
    #[inline(always)]
    fn unlinked(&mut self, operands: [u16; 2], forms: [Form; 2]) {
        self.head(link::UNLINKED, [operands[0], operands[1], 0, 0], forms);
    }

    /// The same, with a second cell for linking to fill.
    #[inline(always)]
    fn unlinked_long(&mut self, operands: [u16; 2], forms: [Form; 2]) {
        self.unlinked(operands, forms);
        self.data([0; 8]);
    }

    #[inline(always)]
    fn head(&mut self, handler: Handler, operands: [u16; 4], forms: [Form; 2]) {
        self.cells.push(Cell::head(handler, operands));
        self.notes.push(Note { bci: self.bci, forms: Some(forms) });
        if let Some(bits) = self.wide.take() {
            self.data([bits as u16, (bits >> 16) as u16, (bits >> 32) as u16, (bits >> 48) as u16, 0, 0, 0, 0]);
        }
    }

    #[inline(always)]
    fn data(&mut self, units: [u16; 8]) {
        self.cells.push(Cell::data(units));
        self.notes.push(Note { bci: self.bci, forms: None });
    }

    /// Notes a target at `unit` of the next instruction.
    fn jump(&mut self, unit: usize, target: Target) {
        self.jumps.push(Jump { from: self.cells.len() as u32, unit: unit as u32, target });
    }

    #[inline(always)]
    fn instruction(&mut self, op: &Op) {
        const REFERENCE: Kind = Kind::Reference;
        const SLOT: Form = Form::Slot;
        match *op {
            Op::Move { dst, src } => self.emit(arithmetic::copy(self.form(src, Kind::Long)), [dst, 0, src, 0]),
            Op::Const { dst, bits, .. } => {
                let value = self.field(Operand::Const(bits), Kind::Long, 32);
                self.emit(arithmetic::copy(value.form), [dst, 0, value.low, value.high]);
                // A constant is copied as bits, whatever its kind.
                self.accumulated = Some((dst, Bank::Integer));
                return;
            }
            Op::Binary { op, kind, dst, mut left, mut right } => {
                let accumulated = matches!(right, Operand::Reg(reg) if self.form(reg, kind) == Form::Accumulator);
                // Which NaN comes out of a floating-point operation on two depends on their order.
                let exchangeable = matches!(op, Add | Mul | And | Or | Xor) && Bank::of(kind) == Bank::Integer;
                if exchangeable && (accumulated || matches!(left, Operand::Const(_))) {
                    (left, right) = (right, left);
                }
                let left = self.field(left, kind, 0);
                let right = self.field(right, kind, if kind.slots() == 1 { 32 } else { 0 });
                self.emit(arithmetic::binary(op, kind, left.form, right.form), [dst, left.low, right.low, right.high]);
            }
            Op::Negate { kind, dst, src } => {
                self.emit(arithmetic::negate(kind, self.form(src, kind)), [dst, src, 0, 0])
            }
            Op::Convert { from, to, dst, src } => {
                self.emit(arithmetic::convert(from, to, self.form(src, from)), [dst, src, 0, 0]);
            }
            Op::Compare { kind, unordered, dst, left, right } => {
                self.emit(arithmetic::compare(kind), [dst, left, right, unordered as u16]);
            }
            Op::Branch { mut test, kind, mut left, mut right, target } => {
                if let Operand::Reg(reg) = right
                    && self.form(reg, kind) == Form::Accumulator
                {
                    (test, left, right) = (test.mirrored(), reg, Operand::Reg(left));
                }
                let right = self.field(right, kind, 16);
                self.jump(control::TARGET, target);
                self.emit(control::branch(test, kind, self.form(left, kind), right.form), [left, right.low, 0, 0]);
                return;
            }
            Op::Jump { target } => {
                self.jump(control::TARGET, target);
                self.emit(handler::<control::Jump>, [0; 4]);
            }
            Op::Warm { source, target } => {
                self.jump(0, source);
                self.jump(control::TARGET, target);
                self.emit(counting::back_edge(false), [0; 4]);
            }
            Op::Switch { key, table } => self.switch(key, &self.program.switches[table as usize]),
            Op::Return { kind, value } => {
                let value = self.field(value, kind, 32);
                self.emit(control::return_(kind, value.form), [0, 0, value.low, value.high]);
            }
            Op::Throw { exception } => self.emit(handler::<control::Throw<true>>, [exception, 0, 0, 0]),
            Op::Rethrow { exception } => self.emit(handler::<control::Throw<false>>, [exception, 0, 0, 0]),
            Op::Length { dst, array } => self.emit(array::length(self.form(array, REFERENCE)), [dst, array, 0, 0]),
            Op::Load { kind, dst, array, index } => {
                let index = self.field(index, Kind::Int, 16);
                self.emit(array::load(kind, self.form(array, REFERENCE), index.form), [dst, array, index.low, 0]);
            }
            Op::Store { kind, array, index, value } => {
                let (index, value) = (self.field(index, Kind::Int, 16), self.field(value, kind, 16));
                let handler = array::store(kind, value.form, self.form(array, REFERENCE), index.form);
                self.emit(handler, [value.low, array, index.low, 0]);
            }
            Op::GetField { dst, object, .. } => self.unlinked([dst, object], [SLOT, self.form(object, REFERENCE)]),
            Op::PutField { kind, object, value } => {
                let value = self.field(value, kind, 16);
                self.unlinked([value.low, object], [value.form, self.form(object, REFERENCE)]);
            }
            Op::GetStatic { dst: slot, .. } | Op::PutStatic { value: slot, .. } | Op::Resolve { dst: slot, .. } => {
                self.unlinked_long([slot, 0], [SLOT; 2]);
            }
            Op::Call { dst, arguments: [a, b, c, d], result, .. } => {
                self.unlinked([0; 2], [SLOT; 2]);
                self.data([0, 0, a, b, c, d, dst, self.program.callee]);
                if result == Kind::Void {
                    self.accumulated = None;
                    return;
                }
            }
            Op::New { dst } => self.unlinked([dst, 0], [SLOT; 2]),
            Op::NewArray { dst, length } => self.unlinked([dst, length], [SLOT; 2]),
            Op::NewArrays { dst, lengths, .. } => self.unlinked([dst, lengths], [SLOT; 2]),
            Op::Cast { dst, object } | Op::InstanceOf { dst, object } => {
                self.unlinked_long([dst, object], [SLOT, self.form(object, REFERENCE)]);
            }
            Op::Mirror { dst } => self.emit(handler::<object::Mirror>, [dst, 0, 0, 0]),
            Op::Lock { object } => self.emit(handler::<object::Lock>, [object, 0, 0, 0]),
            Op::Unlock { object } => self.emit(handler::<object::Unlock>, [object, 0, 0, 0]),
            Op::CountLocks { dst } => self.emit(handler::<object::CountLocks>, [dst, 0, 0, 0]),
            Op::AuditLocks { count } => self.emit(handler::<object::AuditLocks>, [count, 0, 0, 0]),
            Op::Pushed => self.emit(handler::<step::Pushed>, [0; 4]),
            Op::Step { depth } => self.emit(handler::<step::Step>, [depth, 0, 0, 0]),
            Op::Popped { value, .. } => self.emit(handler::<step::Popped>, [value, 0, 0, 0]),
        }
        self.accumulated = op.result().map(|(dst, kind)| (dst, Bank::of(kind)));
    }

    #[inline(never)]
    fn switch(&mut self, key: Reg, Switch { cases, default }: &Switch) {
        let low = cases.first().map_or(0, |case| case.0);
        let span = cases.last().map_or(0, |case| case.0.abs_diff(low) as usize + 1);
        let dense = span <= 4 * cases.len() + 16;
        let (count, keys, mut targets) = if dense {
            let mut targets = vec![*default; span];
            cases.iter().for_each(|&(key, target)| targets[key.abs_diff(low) as usize] = target);
            (span, vec![low], targets)
        } else {
            let (keys, targets) = cases.iter().copied().unzip();
            (cases.len(), keys, targets)
        };
        targets.push(*default);
        for (index, &target) in targets.iter().enumerate() {
            self.jump(4 + 2 * (keys.len() + index), target);
        }
        self.emit(control::switch(dense, self.form(key, Kind::Int)), [key, 0, count as u16, (count >> 16) as u16]);
        for first in (0..keys.len() + targets.len()).step_by(4) {
            let word = |index: usize| keys.get(first + index).copied().unwrap_or(0);
            self.data(std::array::from_fn(|unit| (word(unit / 2) >> (unit % 2 * 16)) as u16));
        }
    }
}
