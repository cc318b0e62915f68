//! Encoded register code: a run of 16-byte cells, and the tables that lead back to the bytecode.
//!
//! An instruction is one or more cells. It starts with its handler's address, and its operands follow, numbered in
//! 16-bit units: 0 to 3 in the first cell, 4 to 11 in the second. Each instruction's docs give its layout.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use classfile::Opcode;
use constpool::{Index, Kind};

use crate::compiler::Selector;
use crate::exec::call::Bound;
use crate::exec::{Form, Handler};
use crate::ir::{self, Program};
use crate::maps::Maps;
use crate::profile::{Profile, Watch};
use crate::tier::Stage;
use crate::{CallOp, Class, Malformed, Method, encode, translate};

/// The unit of code.
#[repr(C, align(16))]
pub struct Cell(UnsafeCell<Words>);

#[derive(Clone, Copy)]
#[repr(C)]
union Words {
    head: Head,
    data: [u16; 8],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Head {
    handler: Handler,
    operands: [u16; 4],
}

// SAFETY: once shared, a cell is written only by atomic stores, and operands before the handler that reads them.
unsafe impl Sync for Cell {}

impl Cell {
    /// The first cell of an instruction.
    #[inline(always)]
    pub const fn head(handler: Handler, operands: [u16; 4]) -> Cell {
        Cell(UnsafeCell::new(Words { head: Head { handler, operands } }))
    }

    /// A later cell.
    #[inline(always)]
    pub const fn data(data: [u16; 8]) -> Cell {
        Cell(UnsafeCell::new(Words { data }))
    }
}

/// The address of a cell. Its accessors are unsafe because the operand must exist, with that size and alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Ip(*mut u8);

#[allow(unsafe_op_in_unsafe_fn)]
impl Ip {
    pub const NONE: Ip = Ip(ptr::null_mut());

    #[inline(always)]
    pub fn new(address: *mut u8) -> Ip {
        Ip(address)
    }

    #[inline(always)]
    pub fn at(cells: &[Cell], index: usize) -> Ip {
        Ip(cells.as_ptr().wrapping_add(index).cast_mut().cast())
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *mut u8 {
        self.0
    }

    #[inline(always)]
    pub fn after(self, cells: usize) -> Ip {
        Ip(self.0.wrapping_add(cells * size_of::<Cell>()))
    }

    #[inline(always)]
    pub fn before(self, cells: usize) -> Ip {
        Ip(self.0.wrapping_sub(cells * size_of::<Cell>()))
    }

    #[inline(always)]
    pub fn offset(self, bytes: i32) -> Ip {
        Ip(self.0.wrapping_offset(bytes as isize))
    }

    #[inline(always)]
    pub fn operand<T>(self, unit: usize) -> *mut T {
        self.0.wrapping_add(8 + 2 * unit).cast()
    }

    #[inline(always)]
    pub unsafe fn read<T: Copy>(self, unit: usize) -> T {
        self.operand::<T>(unit).read()
    }

    #[inline(always)]
    pub unsafe fn handler(self) -> Handler {
        std::mem::transmute::<*mut (), Handler>(AtomicPtr::from_ptr(self.0.cast()).load(Ordering::Acquire))
    }

    pub unsafe fn set_handler(self, handler: Handler) {
        AtomicPtr::from_ptr(self.0.cast()).store(handler as *mut (), Ordering::Release);
    }

    pub unsafe fn set_u16(self, unit: usize, value: u16) {
        AtomicU16::from_ptr(self.operand(unit)).store(value, Ordering::Relaxed);
    }

    pub unsafe fn set_u32(self, unit: usize, value: u32) {
        AtomicU32::from_ptr(self.operand(unit)).store(value, Ordering::Relaxed);
    }

    pub unsafe fn set_u64(self, unit: usize, value: u64) {
        AtomicU64::from_ptr(self.operand(unit)).store(value, Ordering::Relaxed);
    }

    pub unsafe fn set_pointer<T>(self, unit: usize, value: *const T) {
        self.set_u64(unit, value.expose_provenance() as u64);
    }
}

/// What slow paths need to know about a cell.
#[derive(Clone, Copy, Debug)]
pub struct Note {
    pub bci: u16,
    /// Where operands 0 and 1 are read from, in an instruction's first cell. `None` in the others.
    pub forms: Option<[Form; 2]>,
}

/// An exception handler, with its ranges and target in cells.
pub struct Catch {
    pub range: ir::Catch,
    /// The class that it catches, once resolved.
    pub class: AtomicPtr<Class>,
}

/// A method so simple that a call site can do its work.
#[derive(Clone, Copy, Debug)]
pub enum Trivial {
    Empty,
    Constant(i32),
    /// Returns a field of argument 0, by the `getfield` at this bci.
    Getter(u16),
    /// Stores argument 1 in a field of argument 0, by the `putfield` at this bci.
    Setter(u16),
}

/// What may be touched only while the code is locked for rewriting.
#[derive(Default)]
pub struct Rewriting {
    pub stage: Stage,
    /// What rewritten calls point to.
    #[allow(clippy::vec_box)]
    pub bound: Vec<Box<Bound>>,
    /// The virtual and interface calls that have been linked, if the code is counted.
    pub selectors: Vec<Selector<'static>>,
}

bitflags::bitflags! {
    /// What a compiler needs to know of an instruction, and cannot tell from its handler.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Marks: u8 {
        /// How many guesses about it have been wrong.
        const REFUTATIONS = 3;
        /// Its operands have been filled in.
        const LINKED = 4;
        const VOLATILE = 8;
        /// It is a call that has a [`Selector`].
        const SELECTED = 16;
        /// It is a call of a [`Bound`].
        const BOUND = 32;
        /// It is a handler that has caught something.
        const CAUGHT = 64;
        /// Its operands are those for a thread that is in the middle of initialising the class that it needs.
        const EARLY = 128;
    }
}

impl Marks {
    pub fn refutations(self) -> u8 {
        (self & Marks::REFUTATIONS).bits()
    }

    /// The same, with one more refutation.
    pub fn refuted(self) -> Marks {
        Marks::from_bits_retain(self.bits() + u8::from(!self.contains(Marks::REFUTATIONS)))
    }
}

/// A thread keeps no buffers that have grown for more bytes of bytecode than this.
const MAX_BUFFERED: usize = 600;

/// Memory that a thread uses again for each method that it translates.
#[derive(Default)]
pub struct Buffers {
    translation: translate::Buffers,
    encoding: encode::Buffers,
}

/// A method's register code.
pub struct Code {
    pub cells: Box<[Cell]>,
    pub notes: Box<[Note]>,
    pub catches: Box<[Catch]>,
    /// The slot in which a handler expects its exception.
    pub stack: u16,
    /// How many slots a frame takes.
    pub extent: u16,
    /// What it does if that is trivial, after an `invokespecial` on argument 0 at this bci and index, if there is one.
    pub trivial: Option<(Option<(u16, Index)>, Trivial)>,
    /// Whether it is to be fused at once, since it could loop for long without seeming warm.
    pub starts_warm: bool,
    /// One for each cell if there is a compiler that may take the method, and otherwise none.
    marks: Box<[AtomicU8]>,
    pub profile: OnceLock<Box<Profile>>,
    rewriting: Mutex<Rewriting>,
    bytecode: classfile::Code<'static>,
    maps: OnceLock<Box<Maps>>,
}

impl Code {
    /// # Safety
    /// `bytecode` must outlive the result.
    pub unsafe fn new(
        method: &Method,
        bytecode: classfile::Code<'_>,
        counted: bool,
        buffers: &mut Buffers,
    ) -> Result<Code, Malformed> {
        let program = translate::translate(method, bytecode, counted, &mut buffers.translation)?;
        let encode::Encoded { cells, notes, catches } = encode::encode(&program, &mut buffers.encoding);
        let trivial = translate::trivial(&program);
        buffers.translation.insts = program.insts;
        if bytecode.bytes().len() > MAX_BUFFERED {
            *buffers = Buffers::default();
        }
        Ok(Code {
            marks: (0..if counted { cells.len() } else { 0 }).map(|_| AtomicU8::new(0)).collect(),
            profile: OnceLock::new(),
            cells,
            notes,
            catches,
            stack: program.stack,
            extent: program.extent,
            trivial,
            starts_warm: program.has_uncounted_loop,
            rewriting: Mutex::default(),
            // SAFETY: the caller keeps it alive, and `bytecode` lends it out for no longer than `self`.
            bytecode: unsafe { std::mem::transmute::<classfile::Code<'_>, classfile::Code<'static>>(bytecode) },
            maps: OnceLock::new(),
        })
    }

    pub fn bytecode(&self) -> classfile::Code<'_> {
        self.bytecode
    }

    pub fn rewriting(&self) -> MutexGuard<'_, Rewriting> {
        self.rewriting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline(always)]
    pub fn start(&self) -> Ip {
        Ip::at(&self.cells, 0)
    }

    /// Whether a compiler may take the method.
    #[inline]
    pub fn is_counted(&self) -> bool {
        !self.marks.is_empty()
    }

    /// The first cell of each instruction.
    pub fn heads(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&cell| self.notes[cell].forms.is_some())
    }

    pub fn marks(&self, cell: usize) -> Marks {
        Marks::from_bits_retain(self.marks.get(cell).map_or(0, |marks| marks.load(Ordering::Acquire)))
    }

    /// Replaces the marks of `cell`. The caller holds the lock for rewriting.
    pub fn mark(&self, cell: usize, marks: Marks) {
        self.marks.get(cell).inspect(|old| old.store(marks.bits(), Ordering::Release));
    }

    #[inline]
    pub fn watch(&self, cell: usize) -> Option<&Watch> {
        self.profile.get()?.watch(cell)
    }

    /// The kind of the result of the call that `cell` is part of.
    pub fn call_result(&self, cell: u32) -> Kind {
        let (opcode, index) = self.instruction_at(self.notes[cell as usize].bci);
        let op = if opcode == Opcode::InvokeDynamic { CallOp::Dynamic } else { CallOp::Static };
        translate::call_descriptor(&self.bytecode, op, Index(index), drop).expect("it has been translated")
    }

    /// The opcode at `bci` and the two bytes after it, which exist because no instruction that links can end a method.
    #[inline(always)]
    pub fn instruction_at(&self, bci: u16) -> (Opcode, u16) {
        match self.bytecode.bytes()[bci.into()..] {
            [opcode, high, low, ..] => Opcode::from_byte(opcode).zip(Some(u16::from_be_bytes([high, low]))),
            _ => None,
        }
        .expect("it has been translated")
    }

    /// The index of the cell at `ip`, if that is in this code.
    #[inline]
    pub fn index_of(&self, ip: Ip) -> Option<usize> {
        let index = ip.0.addr().wrapping_sub(self.cells.as_ptr().addr()) / size_of::<Cell>();
        (index < self.cells.len()).then_some(index)
    }

    /// What the slots hold at each cell. Few methods are ever asked, so it translates the method again.
    #[inline]
    pub fn maps(&self, method: &Method) -> &Maps {
        self.maps.get_or_init(|| Box::new(Maps::new(method, &self.program(method), self)))
    }

    pub fn program(&self, method: &Method) -> Program {
        translate::translate(method, self.bytecode, self.is_counted(), &mut Default::default())
            .expect("it has been translated before")
    }

    pub fn size(&self) -> usize {
        size_of::<Code>() + size_of_val(&*self.cells) + size_of_val(&*self.notes) + size_of_val(&*self.catches)
    }
}
