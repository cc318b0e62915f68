//! Turns stack bytecode into register code, in one pass over the reachable instructions.
//!
//! The operand stack exists only during translation: loads and constants become operands of the instruction that uses
//! them, and a store becomes the destination of the instruction before it.

mod balance;
mod bytecodes;
mod descriptors;
mod flow;
mod operands;
mod subroutines;

use classfile::Code;
use constpool::{ConstantPool, Index, Kind};

pub use self::balance::count_held_locks;
pub use self::descriptors::{call_descriptor, for_each_argument};
use self::flow::Flow;
use self::operands::Entry;
use crate::code::Trivial;
use crate::ir::{Bits, Catch, Filter, Inst, Op, Operand, Program, Reg, Target};
use crate::stack::HEADER;
use crate::{CallOp, Method, MethodFlags};

/// The most instructions that a method may become. Only nested subroutines, which are copied, can come near it.
const MAX_INSTRUCTIONS: usize = 1 << 20;
/// A method that declares more locals than this has those past the first 256 numbered as it uses them. Each use takes
/// four bytes of code, so they fit.
const MAX_LOCALS: u16 = 256 + (1 << 14);
/// The deepest operand stack, which leaves a 16-bit number for every other slot.
const MAX_STACK: u16 = 48_000;

/// Why a method's bytecode cannot be translated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason} at bytecode {bci}")]
pub struct Malformed {
    /// Where the fault is.
    pub bci: u16,
    /// What it is.
    pub reason: Reason,
}

/// What is wrong with a [`Malformed`] method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// An instruction cannot be decoded.
    #[error("unknown or truncated instruction")]
    Instruction,
    /// An instruction names a constant that is missing, malformed or of the wrong kind.
    #[error("unsuitable constant pool entry")]
    Constant,
    /// A jump or handler leads to no instruction, or the last instruction falls through.
    #[error("control leaves the code")]
    Target,
    /// An instruction names a local beyond `max_locals`.
    #[error("local variable out of range")]
    Local,
    /// An instruction takes more operands than there are.
    #[error("operand stack underflow")]
    Underflow,
    /// The operand stack grows too deep.
    #[error("operand stack overflow")]
    Overflow,
    /// Two paths meet with different numbers of operands.
    #[error("operand stack depths differ")]
    Depth,
    /// A `ret` has no `jsr`.
    #[error("ret outside a subroutine")]
    Subroutine,
    /// The frame or the register code would pass the interpreter's limits.
    #[error("method too large")]
    TooLarge,
}

type Result<T = ()> = std::result::Result<T, Reason>;

struct Translator<'a> {
    code: Code<'a>,
    pool: &'a ConstantPool<'a>,
    program: Program,
    flow: Flow,
    stack: Vec<Entry>,
    max_stack: usize,
    /// The locals past 255 that have been used, if there are too many to keep their numbers.
    far_locals: Option<std::collections::BTreeMap<u16, Reg>>,
    /// The instructions before this may be jumped over, so later ones must not be folded into them.
    barrier: usize,
    bci: u16,
    result: Kind,
    /// The slot of the object that a `synchronized` method has locked.
    lock: Option<Reg>,
    /// The slot of the number of locks that the thread held at the start, if the method may end with more.
    audit: Option<Reg>,
    has_monitors: bool,
    stepped: bool,
    /// Whether every loop must keep its back edge, for a compiler to count it and enter there.
    counted: bool,
}

/// Memory that one translation leaves for the next.
#[derive(Default)]
pub struct Buffers {
    pub insts: Vec<Inst>,
    stack: Vec<Entry>,
    flow: Flow,
}

/// Gives the same program each time, so that analyses can ask for it again.
pub fn translate(
    method: &Method,
    code: Code<'_>,
    counted: bool,
    buffers: &mut Buffers,
) -> std::result::Result<Program, Malformed> {
    match translate_once(method, code, counted, buffers, false)? {
        (program, true) if !balance::is_balanced(&program) => {
            Ok(translate_once(method, code, counted, buffers, true)?.0)
        }
        (program, _) => Ok(program),
    }
}

/// Also says whether the method has a `monitorenter`.
fn translate_once(
    method: &Method,
    code: Code<'_>,
    counted: bool,
    buffers: &mut Buffers,
    audited: bool,
) -> std::result::Result<(Program, bool), Malformed> {
    let (locals, max_stack) = (code.max_locals().min(MAX_LOCALS), code.max_stack().min(MAX_STACK));
    let synchronized = method.flags().contains(MethodFlags::SYNCHRONIZED);
    let stack = locals + u16::from(synchronized) + u16::from(audited);
    // One spare slot takes what `swap` sets aside, the result of a `void` call, and a cleanup's exception.
    let extent = stack + max_stack + 1;
    let Buffers { mut insts, stack: entries, flow } = std::mem::take(buffers);
    insts.clear();
    insts.reserve(code.bytes().len() / 3);
    let mut translator = Translator {
        code,
        pool: code.pool(),
        program: Program { insts, locals, stack, callee: extent + HEADER as Reg, extent, ..Program::default() },
        flow,
        stack: entries,
        max_stack: max_stack.into(),
        far_locals: (code.max_locals() > MAX_LOCALS).then(Default::default),
        barrier: 0,
        bci: 0,
        result: method.descriptor().result_kind(),
        lock: synchronized.then_some(locals),
        audit: audited.then(|| stack - 1),
        has_monitors: false,
        counted,
        stepped: method.flags().contains(MethodFlags::STEPPED),
    };
    translator.method(method).map_err(|reason| Malformed { bci: translator.bci, reason })?;
    (buffers.stack, buffers.flow) = (translator.stack, translator.flow);
    Ok((translator.program, translator.has_monitors))
}

impl Translator<'_> {
    fn method(&mut self, method: &Method) -> Result {
        if self.code.bytes().len() > u16::MAX.into() {
            return Err(Reason::TooLarge);
        }
        if method.argument_slots() > usize::from(self.code.max_locals()).min(256) {
            return Err(Reason::Local);
        }
        if self.stepped {
            self.emit(Op::Pushed);
        }
        if let Some(lock) = self.lock {
            self.emit(if method.is_static() { Op::Mirror { dst: lock } } else { Op::Move { dst: lock, src: 0 } });
            self.emit(Op::Lock { object: lock });
        }
        if let Some(dst) = self.audit {
            self.emit(Op::CountLocks { dst });
        }
        let start = self.here();
        self.body()?;
        for op in self.epilogue() {
            let target = self.here();
            self.program.catches.push(Catch {
                bcis: 0..u16::MAX,
                insts: start..target,
                filter: Filter::Cleanup,
                target,
            });
            self.emit(op);
            self.emit(Op::Rethrow { exception: self.program.stack });
        }
        Ok(())
    }

    /// What must be done however the method ends.
    #[inline]
    fn epilogue(&self) -> impl Iterator<Item = Op> + use<> {
        self.audit
            .map(|count| Op::AuditLocks { count })
            .into_iter()
            .chain(self.lock.map(|object| Op::Unlock { object }))
    }

    fn here(&self) -> Target {
        self.program.insts.len() as Target
    }

    #[inline(always)]
    fn emit(&mut self, op: Op) {
        self.program.insts.push(Inst { op, bci: self.bci, joins: false });
    }

    /// The last instruction, if control can only come here through it.
    #[inline(always)]
    fn last(&mut self) -> Option<&mut Op> {
        self.program.insts.get_mut(self.barrier..)?.last_mut().map(|inst| &mut inst.op)
    }
}

/// Recognises a method whose work a call site can do, provided that the constructor that it may begin with is empty.
pub fn trivial(program: &Program) -> Option<(Option<(u16, Index)>, Trivial)> {
    let (first_calls, rest) = match program.insts.split_first()? {
        (
            &Inst {
                op: Op::Call { op: CallOp::Special, index, result: Kind::Void, arguments: [0, ..], .. }, bci, ..
            },
            rest,
        ) => (Some((bci, index)), rest),
        _ => (None, &program.insts[..]),
    };
    let (last, rest) = rest.split_last().filter(|_| program.catches.is_empty())?;
    let Op::Return { kind: result, value } = last.op else { return None };
    let trivial = match (rest, result, value) {
        ([], Kind::Void, _) => Trivial::Empty,
        ([], Kind::Int | Kind::Reference, Operand::Const(Bits(bits))) => Trivial::Constant(bits as i32),
        (&[Inst { op: Op::GetField { kind, dst, object: 0 }, bci, .. }], _, Operand::Reg(returned))
            if returned == dst && (result == kind || result == kind.computational()) =>
        {
            Trivial::Getter(bci)
        }
        (&[Inst { op: Op::PutField { object: 0, value: Operand::Reg(1), .. }, bci, .. }], Kind::Void, _) => {
            Trivial::Setter(bci)
        }
        _ => return None,
    };
    Some((first_calls, trivial))
}
