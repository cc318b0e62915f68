//! Lazy linking. An instruction that names a pool entry asks the host about it when it first runs, and is rewritten
//! with all that its fast path needs: first the operands, which no other thread reads yet, then the handler.

use std::ptr;

use classfile::{Instruction as Bytecode, Opcode};
use constpool::{ClassIndex, FieldIndex, Index, Kind};
use heap::{Owner, Ref, ShapeId};

use super::call::{self, ARGUMENTS, Appended, Bound, CALLEE, Cache, Cached, SELECTOR, Selected, Special, Static};
use super::inline::Inlined;
use super::intrinsics::Forms;
use super::{
    Exit, Form, Handler, Instruction, Next, Registers, Resume, field, fusion, handler, intrinsics, object, stubs,
};
use crate::code::{Code, Ip, Marks, Note, Trivial};
use crate::compiler::Selector;
use crate::dispatch::{Key, Selection};
use crate::memory::Objects;
use crate::stack::Position;
use crate::tier::{self, Stage};
use crate::{
    Body, CallOp, Callee, Class, Constant, Fault, Field, FieldOp, Method, MethodFlags, Shortcut, Slot, Thread, Thrown,
};

/// The handler of every instruction that has not been linked.
pub static UNLINKED: Handler = handler::<Unlinked>;

/// The longest chain of empty constructors that a call site skips.
const MAX_CONSTRUCTORS: u8 = 8;

struct Unlinked;

impl Instruction for Unlinked {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.slow(link)
    }
}

/// An instruction that is being linked.
#[derive(Clone, Copy)]
struct Site<'a> {
    thread: &'a Thread,
    at: Position,
    method: &'a Method,
    code: &'a Code,
    cell: usize,
    bci: u16,
    forms: [Form; 2],
}

unsafe fn link(thread: &Thread, at: Position) -> Result<Resume, Thrown> {
    let site = Site::new(thread, at);
    let host = thread.host();
    let (opcode, operand) = site.code.instruction_at(site.bci);
    match opcode {
        Opcode::GetField => site.field(FieldOp::GetField, operand.into()),
        Opcode::PutField => site.field(FieldOp::PutField, operand.into()),
        Opcode::GetStatic => site.static_field(FieldOp::GetStatic, operand.into()),
        Opcode::PutStatic => site.static_field(FieldOp::PutStatic, operand.into()),
        Opcode::Ldc => Ok(site.constant(host.resolve_constant(site.method, Index(operand >> 8))?)),
        Opcode::LdcW | Opcode::Ldc2W => Ok(site.constant(host.resolve_constant(site.method, Index(operand))?)),
        Opcode::New => site.new_object(site.class(operand)?),
        Opcode::ANewArray => Ok(site.new_array(host.array_of(site.class(operand)?)?, Kind::Reference)),
        // A null passes without the class being resolved.
        Opcode::CheckCast | Opcode::InstanceOf if at.get(1).reference().is_null() => Ok(at.finish(Slot::ZERO, 2)),
        Opcode::CheckCast | Opcode::InstanceOf => {
            Ok(site.type_check(opcode == Opcode::CheckCast, site.class(operand)?))
        }
        Opcode::NewArray | Opcode::MultiANewArray => match site.code.bytecode().instruction_at(site.bci.into()) {
            Ok((Bytecode::NewArray(kind), _)) => Ok(site.new_array(host.primitive_array(kind)?, kind)),
            Ok((Bytecode::MultiANewArray(_, dimensions), _)) => {
                let class = site.class(operand)?;
                site.note_shape(class, Marks::LINKED);
                let lengths = std::slice::from_raw_parts(at.fp.slot(at.ip.read::<u16>(1).into()), dimensions.into());
                Ok(at.finish(Slot::from_ref(object::allocate_arrays(thread, class, lengths)?), 1))
            }
            _ => unreachable!("it has been translated"),
        },
        _ => site.call(opcode, Index(operand)),
    }
}

/// A linked call has found its receiver null, or of a class that it has not met.
pub unsafe fn call_missed(thread: &Thread, at: Position) -> Result<Resume, Thrown> {
    let site = Site::new(thread, at);
    site.receiver()?;
    let (opcode, operand) = site.code.instruction_at(site.bci);
    site.call(opcode, Index(operand))
}

fn marks_of(field: Field<'_>) -> Marks {
    if field.volatile { Marks::LINKED | Marks::VOLATILE } else { Marks::LINKED }
}

/// Tells a compiler what the instruction at `bci` of a trivial method refers to. Its callers do its work, so it may
/// never be linked.
unsafe fn note_link(code: &Code, bci: u16, marks: Marks, write_operands: impl Fn(Ip)) {
    if !code.is_counted() {
        return;
    }
    let _alone = code.rewriting();
    for cell in code.heads().filter(|&cell| code.notes[cell].bci == bci) {
        let ip = Ip::at(&code.cells, cell);
        if ptr::fn_addr_eq(ip.handler(), UNLINKED) && !code.marks(cell).contains(Marks::LINKED) {
            write_operands(ip);
            code.mark(cell, code.marks(cell) | marks);
        }
    }
}

/// Finds what a call of `resolved`, through the class or interface `named`, runs on an instance of `receiver`, and
/// enters it in that class's table under the key returned.
pub unsafe fn select<'a>(
    thread: &'a Thread,
    receiver: &Class,
    resolved: &Method,
    named: &Class,
) -> Result<(Key, &'a Method), Thrown> {
    select_by(thread, receiver, resolved, named, Selection::Standard)
}

/// [`select`], for any kind of `selection`.
///
/// # Safety
/// `resolved` lives as long as `receiver`.
pub unsafe fn select_by<'a>(
    thread: &'a Thread,
    receiver: &Class,
    resolved: &Method,
    named: &Class,
    selection: Selection,
) -> Result<(Key, &'a Method), Thrown> {
    // An entry also guarantees the named interface and the kind of selection, so each combination has its own key.
    let derivation_count = match selection {
        Selection::Standard => usize::from(named != resolved.class()),
        Selection::InheritedVirtual => 2,
        Selection::Exact => 3,
    };
    let key = (0..derivation_count).fold(resolved.selector(), |key, _| named.dispatch.derive_key(key));
    if let Some(selected) = receiver.dispatch.get(key) {
        return Ok((key, call::method_at(selected)));
    }
    if named.is_interface() && !receiver.is_subtype_of(named) {
        return Err(thread.raise(Fault::NotImplemented { class: receiver, interface: named }));
    }
    let selected = match selection {
        Selection::Standard => thread.host().select(receiver, resolved)?,
        Selection::InheritedVirtual => thread.host().select_virtual(receiver, resolved)?,
        Selection::Exact => &*ptr::from_ref(resolved),
    };
    receiver.dispatch.insert(key, ptr::from_ref(selected).expose_provenance());
    Ok((key, selected))
}

impl<'a> Site<'a> {
    unsafe fn new(thread: &'a Thread, at: Position) -> Site<'a> {
        let (code, cell) = at.code().unwrap_unchecked();
        let Note { bci, forms } = code.notes[cell];
        Site { thread, at, method: at.fp.method(), code, cell, bci, forms: forms.unwrap_unchecked() }
    }

    fn class(self, index: u16) -> Result<&'a Class, Thrown> {
        self.thread.host().resolve_class(self.method, ClassIndex(index))
    }

    /// Initialises `class`, and says whether the site may be linked. It may not while other threads must wait.
    fn initialise(self, class: &Class) -> Result<bool, Thrown> {
        let is_initialiser =
            self.method.flags().contains(MethodFlags::CLASS_INITIALISER) && self.method.class() == class;
        Ok(is_initialiser || self.thread.host().initialise(class)?)
    }

    /// Rewrites the instruction, unless another thread has, and runs it again.
    #[inline]
    unsafe fn rewrite(self, marks: Marks, handler: Handler, write_operands: impl FnOnce(Ip)) -> Resume {
        let lock = self.code.rewriting();
        if ptr::fn_addr_eq(self.at.ip.handler(), UNLINKED) {
            write_operands(self.at.ip);
            self.code.mark(self.cell, (self.code.marks(self.cell) - Marks::EARLY) | marks);
            self.at.ip.set_handler(handler);
            match lock.stage {
                Stage::Cold => {}
                Stage::Profiled => {
                    self.code.watch(self.cell).map_or((), |watch| tier::start_watching(self.code, watch))
                }
                Stage::Warm | Stage::Hot => fusion::fuse_around(self.code, self.cell),
            }
        }
        drop(lock);
        let accumulated = self.forms.iter().position(|&form| form == Form::Accumulator);
        Resume { at: self.at, accumulator: accumulated.map_or(Slot::ZERO, |unit| self.at.get(unit)) }
    }

    unsafe fn field(self, op: FieldOp, index: FieldIndex) -> Result<Resume, Thrown> {
        let field = self.thread.host().resolve_field(self.method, op, index)?;
        let [value, object] = self.forms;
        let handler = match op {
            FieldOp::GetField => field::get_field(field, object),
            _ => field::put_field(field, value, object),
        };
        Ok(self.rewrite(marks_of(field), handler, |ip| ip.set_u32(field::OFFSET, field.offset)))
    }

    unsafe fn static_field(self, op: FieldOp, index: FieldIndex) -> Result<Resume, Thrown> {
        let field = self.thread.host().resolve_field(self.method, op, index)?;
        let holder = field.holder.expect("a static field has a holder");
        let reads = op == FieldOp::GetStatic;
        let write_operands = |ip: Ip| {
            ip.set_u32(field::OFFSET, field.offset);
            ip.set_pointer(field::ROOT, holder.mirror().as_ptr());
            ip.set_pointer(field::HOLDER, holder);
        };
        if self.initialise(holder)? {
            let handler = if reads { field::get_static(field) } else { field::put_static(field) };
            return Ok(self.rewrite(marks_of(field), handler, write_operands));
        }
        self.note(marks_of(field) | Marks::EARLY, write_operands);
        Ok(if reads {
            self.at.finish(field::read(self.thread, holder.mirror().get(), field.offset, field.kind), 2)
        } else {
            field::write(self.thread, holder.mirror().get(), field.offset, field.kind, self.at.get(0));
            self.at.next(2)
        })
    }

    unsafe fn constant(self, constant: Constant) -> Resume {
        match constant {
            Constant::Reference(root) => {
                self.rewrite(Marks::LINKED, handler::<field::GetRoot>, |ip| ip.set_pointer(field::ROOT, root.as_ptr()))
            }
            Constant::Primitive(value) => {
                self.rewrite(Marks::LINKED, handler::<field::GetBits>, |ip| ip.set_u64(field::ROOT, value.bits()))
            }
        }
    }

    unsafe fn new_object(self, class: &Class) -> Result<Resume, Thrown> {
        let shape = class.shape().filter(|_| class.element_kind().is_none());
        let shape = shape.ok_or_else(|| self.thread.raise(Fault::Instantiation(class)))?;
        let is_ready = self.initialise(class)?;
        if let (true, Ok(size)) = (is_ready, class.instance_size().try_into()) {
            return Ok(self.rewrite(Marks::LINKED, handler::<object::New>, |ip| {
                ip.set_u16(1, size);
                ip.set_u32(object::SHAPE, shape.bits());
            }));
        }
        self.note_shape(class, if is_ready { Marks::LINKED } else { Marks::LINKED | Marks::EARLY });
        let object = object::allocate(self.thread, shape)?;
        Ok(self.at.finish(Slot::from_ref(object), 1))
    }

    /// Tells a compiler what the instruction refers to, when that stays on the slow path.
    unsafe fn note(self, marks: Marks, write_operands: impl FnOnce(Ip)) {
        let is_news =
            || self.code.marks(self.cell) & (Marks::LINKED | Marks::EARLY) != marks & (Marks::LINKED | Marks::EARLY);
        if self.code.is_counted() && is_news() {
            let _alone = self.code.rewriting();
            if ptr::fn_addr_eq(self.at.ip.handler(), UNLINKED) {
                write_operands(self.at.ip);
                self.code.mark(self.cell, (self.code.marks(self.cell) - Marks::EARLY) | marks);
            }
        }
    }

    unsafe fn note_shape(self, class: &Class, marks: Marks) {
        self.note(marks, |ip| ip.set_u32(object::SHAPE, class.shape().map_or(0, ShapeId::bits)));
    }

    unsafe fn new_array(self, class: &Class, element: Kind) -> Resume {
        let shape = class.shape().expect("an array class has a shape");
        self.rewrite(Marks::LINKED, object::new_array(element), |ip| ip.set_u32(object::SHAPE, shape.bits()))
    }

    unsafe fn type_check(self, cast: bool, class: &Class) -> Resume {
        self.rewrite(Marks::LINKED, object::type_check(cast, class, self.forms[1]), |ip| {
            ip.set_pointer(object::CLASS, class);
            ip.set_u64(object::PROBE, class.probe().bits());
        })
    }

    unsafe fn receiver(self) -> Result<Ref, Thrown> {
        let receiver = self.at.get(ARGUMENTS).reference();
        if receiver.is_null() { Err(self.thread.raise(Fault::NullPointer)) } else { Ok(receiver) }
    }

    unsafe fn call(self, opcode: Opcode, index: Index) -> Result<Resume, Thrown> {
        let op = match opcode {
            Opcode::InvokeVirtual => CallOp::Virtual,
            Opcode::InvokeSpecial => CallOp::Special,
            Opcode::InvokeStatic => CallOp::Static,
            Opcode::InvokeInterface => CallOp::Interface,
            _ => CallOp::Dynamic,
        };
        let has_receiver = op.has_receiver();
        match self.thread.host().resolve_call(self.method, self.bci, op, index)? {
            Callee::Direct(method) if !has_receiver && !self.initialise(method.class())? => {
                self.note(Marks::LINKED | Marks::EARLY, |ip| ip.set_pointer(CALLEE, method));
                call::push(self.thread, self.at, method)
            }
            Callee::Direct(method) | Callee::WithAppendix(method, None) => self.direct(method, has_receiver),
            Callee::Virtual(method) if method.class().is_interface() => {
                self.selected(method, method.class(), Selection::InheritedVirtual)
            }
            Callee::Virtual(method) => self.selected(method, method.class(), Selection::Standard),
            Callee::Interface(method, named) => self.selected(method, named, Selection::Standard),
            Callee::Checked(method, interface) => {
                let class = self.thread.class_of(self.receiver()?);
                if op == CallOp::Special && !class.is_subtype_of(interface) {
                    return Err(self.thread.raise(Fault::IllegalReceiver { class, interface }));
                }
                self.selected(method, interface, Selection::Exact)
            }
            Callee::WithAppendix(method, Some(appendix)) => {
                let bound = Box::new(Bound { method, appendix, has_receiver });
                let address: *const Bound = {
                    let owned = &mut self.code.rewriting().bound;
                    owned.push(bound);
                    &*owned[owned.len() - 1]
                };
                Ok(self.rewrite(Marks::LINKED | Marks::BOUND, handler::<call::Call<Appended>>, |ip| {
                    ip.set_pointer(CALLEE, address)
                }))
            }
        }
    }

    unsafe fn direct(self, method: &Method, has_receiver: bool) -> Result<Resume, Thrown> {
        if has_receiver {
            self.receiver()?;
        }
        // A signature-polymorphic site has a receiver, and yet a static callee. Only a real call checks that one.
        let (handler, payload) = match self.inlined(method).filter(|_| has_receiver != method.is_static()) {
            Some(inlined) => (inlined.direct, inlined.payload),
            _ if method.leaf.is_some() && has_receiver => (call::call_leaf::<Special>(method), 0),
            _ if method.leaf.is_some() => (call::call_leaf::<Static>(method), 0),
            _ if has_receiver => (call::call::<Special>(method), 0),
            _ => (call::call::<Static>(method), 0),
        };
        Ok(self.rewrite(Marks::LINKED, handler, |ip| {
            ip.set_pointer(CALLEE, method);
            ip.set_u32(SELECTOR, payload);
        }))
    }

    unsafe fn selected(self, resolved: &Method, named: &Class, selection: Selection) -> Result<Resume, Thrown> {
        let shape = Objects::of(self.thread).shape(self.receiver()?);
        let class = Objects::class_of_shape(self.thread, shape);
        let (key, method) = select_by(self.thread, class, resolved, named, selection)?;
        if !ptr::fn_addr_eq(self.at.ip.handler(), UNLINKED) {
            return Ok(self.at.resume());
        }
        // The site must not outlive the class that it caches, whose shape id could be used again.
        let lasts = class.owner() == Owner::IMMORTAL || class.owner() == self.method.class().owner();
        let (handler, payload) = match self.inlined(method) {
            Some(Inlined { guarded: Some(handler), payload, .. }) => (handler, payload.into()),
            _ => (call::call::<Cached>(method), ptr::from_ref(method).expose_provenance() as u64),
        };
        // A mirror has a shape to itself, which another receiver would not have, and which may die before its class.
        let cache =
            Cache::new(shape, payload).filter(|_| lasts && class.shape().is_some_and(|own| own.bits() == shape));
        if self.code.is_counted() {
            let (cell, first) = (self.cell as u32, ShapeId::from_bits(shape));
            let selector = Selector { key, cell, resolved: Some(resolved), named, selection, first };
            self.code.rewriting().selectors.push(selector.kept());
        }
        Ok(self.rewrite(
            Marks::LINKED | Marks::SELECTED,
            if cache.is_some() { handler } else { call::call::<Selected>(method) },
            |ip| {
                ip.set_u64(CALLEE, cache.map_or(0, |cache| cache.0));
                ip.set_u32(SELECTOR, key.bits());
            },
        ))
    }

    /// How the site can do the work of `method`, which is about to run.
    unsafe fn inlined(self, method: &Method) -> Option<Inlined> {
        if let Some(Shortcut::Intrinsic(intrinsic)) = method.shortcut() {
            let Forms { direct, guarded, .. } = intrinsics::implementation(intrinsic)?;
            return Some(Inlined { direct, guarded, payload: intrinsics::payload(intrinsic) });
        }
        let (code, trivial) = self.trivial(method, MAX_CONSTRUCTORS)?;
        let field = |op, bci| {
            let index = FieldIndex(code.instruction_at(bci).1);
            let field = self.quietly(self.thread.host().resolve_field(method, op, index))?;
            note_link(code, bci, marks_of(field), |ip| ip.set_u32(field::OFFSET, field.offset));
            Some(field).filter(|field| !field.volatile)
        };
        match trivial {
            Trivial::Empty => Some(Inlined::empty(method.is_static())),
            Trivial::Constant(value) => Some(Inlined::constant(method.is_static(), value)),
            Trivial::Getter(bci) => field(FieldOp::GetField, bci).map(Inlined::getter),
            Trivial::Setter(bci) => field(FieldOp::PutField, bci).map(Inlined::setter),
        }
    }

    /// What `method` does, if that is trivial and any constructors that it calls first, up to `depth`, are empty.
    unsafe fn trivial(self, method: &Method, depth: u8) -> Option<(&Code, Trivial)> {
        if method.body() != Body::Bytecode || method.shortcut().is_some() {
            return None;
        }
        let code = self.quietly(stubs::translated(self.thread, method))?;
        let (first_calls, trivial) = code.trivial?;
        if let Some((bci, index)) = first_calls {
            let Callee::Direct(first) =
                self.quietly(self.thread.host().resolve_call(method, bci, CallOp::Special, index))?
            else {
                return None;
            };
            note_link(code, bci, Marks::LINKED, |ip| ip.set_pointer(CALLEE, first));
            let is_empty = matches!(self.trivial(first, depth.checked_sub(1)?)?, (_, Trivial::Empty));
            return (is_empty && !method.is_static()).then_some((code, trivial));
        }
        Some((code, trivial))
    }

    /// Drops an error met on a callee's behalf. The callee will meet it again when it runs, in its own frame.
    fn quietly<T>(self, result: Result<T, Thrown>) -> Option<T> {
        result.inspect_err(|Thrown| self.thread.exception().set(Ref::NULL)).ok()
    }
}
