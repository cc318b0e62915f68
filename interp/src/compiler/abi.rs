//! How machine code and the interpreter call each other, on x86-64.
//!
//! - `r15` holds the [`Thread`]. Every frame has a frame pointer, and a call preserves no other register.
//! - A method gets its own [`Method`] in `rdi`, and its first [`REGISTER_SLOTS`] argument slots, of whatever type, in
//!   `rsi`, `rdx`, `rcx`, `r8` and `r9`. Argument slot `n` of the rest is [`OUTGOING`]` + n` slots above the thread's
//!   [top frame](offsets::TOP_FRAME). The result is in `rax`. A reference's upper half is zero.
//! - Code for a loop finds the slots of the frame that it takes over at the top frame. It reads them before any call.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::{asm, naked_asm};
use std::mem::offset_of;

use heap::{Mutator, header};

use super::activation::{Activation, Return};
use super::{ShapeCache, routines};
use crate::dispatch::DispatchTable;
use crate::stack::{ENTRY_FRAME, HEADER};
use crate::{Class, Method, Slot, Thread, Thrown};

/// How many argument slots are passed in registers.
pub const REGISTER_SLOTS: usize = 5;
/// The slots from the top frame to a callee's first argument.
pub const OUTGOING: usize = 1 + HEADER + ENTRY_FRAME;
/// The most bytes of native stack that a frame may take.
pub const MAX_FRAME: usize = 16 << 10;
/// The most slots that the frames of one [`Snapshot`](super::Snapshot) may take in the interpreter.
pub const MAX_SLOTS: usize = 4 << 10;

/// Where compiled code finds the fields of records, in bytes.
pub mod offsets {
    use std::mem::offset_of;

    use crate::stack::Position;
    use crate::{Class, Method, Thread};

    /// In a [`Thread`]: the address of the top frame of the Java stack. A thread starts with its mutator.
    pub const TOP_FRAME: usize = offset_of!(Thread, top) + offset_of!(Position, fp);
    /// In a [`Thread`]: the stack pointer below which a method that makes calls must take an exit.
    pub const STACK_LIMIT: usize = offset_of!(Thread, compiled_limit);
    /// In a [`Thread`]: the address of the table from shape to [`Class`].
    pub const CLASS_TABLE: usize = offset_of!(Thread, class_table);
    /// In a [`Thread`]: [`Thread::current`].
    pub const CURRENT: usize = offset_of!(Thread, current);
    /// In a [`Thread`]: [`Thread::exception`].
    pub const EXCEPTION: usize = offset_of!(Thread, exception);
    /// In a [`Thread`]: the result of a [`Stub`](super::Stub) that preserves all registers.
    pub const RESULT: usize = offset_of!(Thread, accumulator);
    /// In a [`Method`]: the address to call.
    pub const MACHINE_CODE: usize = offset_of!(Method, machine_code);
    /// In a [`Class`]: [`Class::mirror`].
    pub const MIRROR: usize = offset_of!(Class, mirror);
    /// In a [`Class`]: [`Class::instance_size`].
    pub const INSTANCE_SIZE: usize = offset_of!(Class, size);
}

/// Code of the VM's that compiled code calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stub {
    /// Throws the exception in `rdi` to the caller's caller.
    Throw,
    /// Takes the [`Exit`](super::Exit) whose number is in the frame.
    Leave,
    /// What a `call` at each return address of [invalid](super::Compiled::invalid) code must go to.
    Invalid,

    /// `(shape, length)`: a young object, or null if that would take a collection. This and the next four preserve all
    /// registers, and leave their result at [`offsets::RESULT`].
    Allocate,
    /// `(address)`: the barrier, after a young reference has been stored in an old object.
    Remember,
    /// `(shape, cache)`: whether objects of that shape pass the [`ShapeCache`]'s test.
    IsSubtype,
    /// `(array, value)`: whether the value may be stored in the array of references.
    Admits,
    /// `()`: the processor's hint that a loop is waiting for another thread. It has no result.
    Pause,

    /// `(object)`: takes the lock, or gives 0 if that would block. This and the rest are C functions, whose first
    /// argument is the thread.
    Lock,
    /// `(object)`: releases the lock, or gives 0 if it is not held.
    Unlock,
    /// `()`: how many locks the thread holds.
    CountLocks,
    /// `(class)`: whether the thread is in the middle of initialising it. Once true, it is so until the frame ends.
    IsInitialising,
    /// `(object)`: the identity hash.
    IdentityHash,
    /// `(left, right)`: the remainder of two `double`s, all as bits.
    Remainder,
    /// The arguments of `System.arraycopy`: copies, or gives 0 if that would throw.
    CopyArray,
    /// `(shape, lengths, count)`: as `multianewarray`, or null if that would collect or throw.
    AllocateArrays,
}

impl Stub {
    /// Every stub.
    #[rustfmt::skip]
    pub const ALL: [Stub; 16] = {
        use Stub::*;
        [Throw, Leave, Invalid, Allocate, Remember, IsSubtype, Admits, Pause,
         Lock, Unlock, CountLocks, IsInitialising, IdentityHash, Remainder, CopyArray, AllocateArrays]
    };

    /// Its address.
    pub fn address(self) -> usize {
        (match self {
            Stub::Throw => throw as *const (),
            Stub::Leave => leave as *const (),
            Stub::Invalid => invalid as *const (),
            Stub::Allocate => allocate as *const (),
            Stub::Remember => remember as *const (),
            Stub::IsSubtype => is_subtype as *const (),
            Stub::Admits => admits as *const (),
            Stub::Pause => pause as *const (),
            Stub::Lock => routines::lock as *const (),
            Stub::Unlock => routines::unlock as *const (),
            Stub::CountLocks => routines::count_locks as *const (),
            Stub::IsInitialising => routines::is_initialising as *const (),
            Stub::IdentityHash => routines::identity_hash as *const (),
            Stub::Remainder => routines::remainder as *const (),
            Stub::CopyArray => routines::copy_array as *const (),
            Stub::AllocateArrays => routines::allocate_arrays as *const (),
        }) as usize
    }
}

/// How a segment has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
#[allow(dead_code)]
pub(crate) enum Ending {
    Returned,
    /// The interpreter is to go on from the thread's top.
    Abandoned,
    /// The same, with an exception.
    Threw,
}

#[repr(C)]
pub(crate) struct Outcome(pub Slot, pub Ending);

/// Starts a segment: calls `code` with the first of `arguments` in registers.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn enter(
    method: &Method,
    arguments: *const Slot,
    thread: &Thread,
    code: usize,
) -> Outcome {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15; push rax",
        "mov r15, rdx; mov rax, rcx",
        "mov rdx, [rsi + 8]; mov rcx, [rsi + 16]; mov r8, [rsi + 24]; mov r9, [rsi + 32]; mov rsi, [rsi]",
        "jmp {run}",
        run = sym run_segment,
    )
}

/// The rest of [`enter`]. Its first two instructions take [`STEP`] bytes each.
#[unsafe(naked)]
unsafe extern "C" fn run_segment() {
    naked_asm!("call rax", "xor edx, edx", "pop rcx; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp", "ret")
}

const STEP: usize = 2;

/// Starts a segment with a copy of `frame`, which has so many `words`, and ends the call that it is in.
#[inline]
pub(crate) unsafe fn reenter(
    thread: &Thread,
    frame: Activation<'_>,
    words: usize,
    called: Result<Slot, Thrown>,
) -> Outcome {
    let arguments: [usize; REGISTER_SLOTS] = [
        frame.call.add(1).expose_provenance(),
        words * size_of::<Slot>(),
        (*frame.call).address,
        called.map_or(0, |result| result.bits() as usize),
        called.is_err().into(),
    ];
    enter(frame.code.method.as_ref(), arguments.as_ptr().cast(), thread, restore as *const () as usize)
}

/// The rest of [`reenter`]. A frame's size is a multiple of 16.
#[unsafe(naked)]
unsafe extern "C" fn restore() {
    naked_asm!(
        "push rbp; mov rbp, rsp; sub rsp, rdx; jmp 3f",
        "2: movups xmm0, [rsi + rdx]; movups [rsp + rdx], xmm0",
        "3: sub rdx, 16; jae 2b",
        "mov rax, r8; test r9, r9; jnz 4f; jmp rcx",
        "4: push rcx; jmp {rethrow}",
        rethrow = sym rethrow,
    )
}

/// The address that the first frame of a segment returns to.
#[inline]
pub(crate) fn segment_start() -> usize {
    run_segment as *const () as usize + STEP
}

/// Drops all frames above the one that made `call`, and goes on in that one at `address`. No frame that is dropped may
/// have a destructor to run.
#[inline]
pub(crate) unsafe fn land(thread: &Thread, call: *mut Return, address: usize, value: Slot) -> ! {
    jump(thread, call, address, value, Ending::Returned)
}

/// Ends the segment that `first_call` started, in the same way.
#[inline]
pub(crate) unsafe fn abandon(thread: &Thread, first_call: *mut Return, threw: bool) -> ! {
    // That is past the instruction that says "returned".
    jump(thread, first_call, segment_start() + STEP, Slot::ZERO, if threw { Ending::Threw } else { Ending::Abandoned })
}

#[inline]
unsafe fn jump(thread: &Thread, call: *mut Return, address: usize, value: Slot, ending: Ending) -> ! {
    asm!(
        "mov rsp, rdi; pop rbp; pop rdi; jmp rsi",
        in("r15") thread, in("rdi") call, in("rsi") address, in("rax") value.bits(), in("rdx") ending as u64,
        options(noreturn),
    )
}

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Defines a stub that runs some instructions, and then passes `rdi` to a routine that may collect.
macro_rules! stopping {
    ($(#[$docs:meta])* $visibility:vis $name:ident = $routine:path, [$($first:expr),*] $($operands:tt)*) => {
        $(#[$docs])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            naked_asm!(
                $($first,)*
                "push rbp; mov rbp, rsp",
                "mov rdx, rdi; mov rsi, rbp; mov rdi, r15; call {routine}",
                "pop rbp; ret",
                routine = sym $routine
                $($operands)*
            )
        }
    };
}

macro_rules! store_arguments {
    () => {
        "mov rax, [r15 + {top}]; mov [rax + {out}], rsi; mov [rax + {out} + 8], rdx; mov [rax + {out} + 16], rcx
         mov [rax + {out} + 24], r8; mov [rax + {out} + 32], r9"
    };
}

/// Looks for the key in `r11d` in the table of the class in `r10`. Goes on with the entry in `rax`, or else to `3`.
macro_rules! probe {
    () => {
        "mov eax, [r10 + {mask}]; and eax, r11d; shl rax, 4; add rax, [r10 + {entries}]
         cmp [rax], r11d; je 4f
      2: cmp dword ptr [rax], 0; je 3f; add rax, 16; cmp [rax], r11d; jne 2b
      4:"
    };
}

/// Enters `rax` in a [`ShapeCache`] for the shape in `r10`, if there is room. It uses `r11`.
macro_rules! fill {
    ($cache:literal) => {
        concat!(
            "mov r11d, r10d; and r11d, {last}; lea r11, [",
            $cache,
            " + r11 * 8 + {cached}]
             cmp r10d, 0xffff; ja 6f; cmp qword ptr [r11], 0; jne 6f
             shl rax, 16; or r10, rax; mov [r11], r10; shr rax, 16
          6:"
        )
    };
}

const ENTRIES: usize = Class::DISPATCH_OFFSET + DispatchTable::ENTRIES_OFFSET;
const MASK: usize = Class::DISPATCH_OFFSET + DispatchTable::MASK_OFFSET;

stopping! {
    /// The machine code of a method that has none of its own.
    pub(crate) interpret = routines::interpret, [store_arguments!()],
    top = const offsets::TOP_FRAME, out = const OUTGOING * size_of::<Slot>()
}
stopping! {
    /// The same, for most native methods.
    pub(crate) call_native = routines::call_native, [store_arguments!()],
    top = const offsets::TOP_FRAME, out = const OUTGOING * size_of::<Slot>()
}
/// The machine code of a method that has a leaf. If that declines, the call goes on to the body's code.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_leaf() {
    naked_asm!(
        store_arguments!(),
        "push rdi; lea rsi, [rax + {out}]; mov [rsi - {header}], rdi; mov rdx, [rdi + {leaf}]; mov rdi, r15",
        "call {routine}; pop rdi; test dl, dl; jz 2f; ret",
        "2: mov rax, [r15 + {top}]; mov rsi, [rax + {out}]; mov rdx, [rax + {out} + 8]; mov rcx, [rax + {out} + 16]",
        "mov r8, [rax + {out} + 24]; mov r9, [rax + {out} + 32]; jmp [rdi + {body}]",
        top = const offsets::TOP_FRAME, out = const OUTGOING * size_of::<Slot>(), header = const HEADER * size_of::<Slot>(),
        leaf = const offset_of!(Method, leaf), body = const offset_of!(Method, body_code), routine = sym routines::run_leaf,
    )
}

stopping! {
    /// The machine code of a [`ShapeCache`].
    pub(crate) select = routines::select,
    [
        "mov rax, [r15 + {base}]; mov eax, [rax + rsi * 8]; shr eax, {shift}",
        "mov r10, [r15 + {classes}]; mov r10, [r10 + rax * 8]; mov r11d, [rdi + {key}]",
        probe!(),
        "mov rax, [rax + 8]; mov r10, [r15 + {base}]; mov r10d, [r10 + rsi * 8]; shr r10d, {shift}",
        fill!("rdi"),
        "mov rdi, rax; jmp [rdi + {code}]",
        "3:",
        store_arguments!()
    ],
    base = const Mutator::BASE_OFFSET, shift = const header::SHAPE_SHIFT, classes = const offsets::CLASS_TABLE,
    mask = const MASK, entries = const ENTRIES, code = const offsets::MACHINE_CODE, key = const ShapeCache::KEY_OFFSET,
    last = const ShapeCache::ENTRIES - 1, cached = const ShapeCache::ENTRIES_OFFSET,
    top = const offsets::TOP_FRAME, out = const OUTGOING * size_of::<Slot>()
}
stopping!(throw = routines::throw, []);
stopping!(rethrow = routines::unwind, []);
stopping!(leave = routines::leave, []);
// The call that leads here takes five bytes, and lies just after the one that has returned.
stopping!(invalid = routines::invalid, ["sub qword ptr [rsp], 5; mov rdi, rax"]);

#[unsafe(naked)]
unsafe extern "C" fn pause() {
    naked_asm!("pause; ret")
}

/// Calls the routine in `rax`, whose old value has been pushed, and preserves all registers.
#[unsafe(naked)]
unsafe extern "C" fn preserving() {
    naked_asm!(
        "push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11; sub rsp, 256",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n movups [rsp + 16 * \\n], xmm\\n\n .endr",
        "mov rdx, rsi; mov rsi, rdi; mov rdi, r15; call rax; mov [r15 + {result}], rax",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n movups xmm\\n, [rsp + 16 * \\n]\n .endr",
        "add rsp, 256; pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax",
        "ret",
        result = const offsets::RESULT,
    )
}

/// Defines a stub that may use `rax`, `r10` and `r11` to find its result, which it leaves in `rax`. If it goes to `3`,
/// the routine does.
macro_rules! quick {
    ($name:ident = $routine:path, [$($first:expr),*] $($operands:tt)*) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            naked_asm!(
                "push rax; push r10; push r11",
                $($first,)*
                "mov [r15 + {result}], rax; pop r11; pop r10; pop rax; ret",
                "3: pop r11; pop r10; lea rax, [rip + {routine}]; jmp {preserving}",
                result = const offsets::RESULT, routine = sym $routine, preserving = sym preserving
                $($operands)*
            )
        }
    };
}

quick!(allocate = routines::allocate, ["jmp 3f"]);
quick! {
    remember = routines::remember,
    [
        "mov r10, rdi; sub r10, [r15 + {base}]; shr r10, 2; mov r11, r10; shr r11, 6",
        "mov rax, [r15 + {marks}]; mov rax, [rax + r11 * 8]; bt rax, r10; jnc 3f"
    ],
    base = const Mutator::BASE_OFFSET, marks = const Mutator::REMEMBERED_OFFSET
}
quick! {
    is_subtype = routines::is_subtype,
    [
        "mov r10, [r15 + {classes}]; mov eax, edi; mov r10, [r10 + rax * 8]; mov r11d, [rsi + {key}]",
        "mov eax, 1; cmp r10, [rsi + {class}]; je 5f",
        probe!(),
        "mov rax, [rax + 8]",
        "5: mov r10d, edi",
        fill!("rsi")
    ],
    classes = const offsets::CLASS_TABLE, key = const ShapeCache::KEY_OFFSET, mask = const MASK, entries = const ENTRIES,
    class = const ShapeCache::CLASS_OFFSET, last = const ShapeCache::ENTRIES - 1, cached = const ShapeCache::ENTRIES_OFFSET
}
quick! {
    admits = routines::admits,
    [
        "mov eax, 1; test esi, esi; jz 5f",
        "mov rax, [r15 + {base}]; mov r10d, [rax + rsi * 8]; mov r11d, [rax + rdi * 8]; mov rax, [r15 + {classes}]",
        "shr r10d, {shift}; shr r11d, {shift}; mov r10, [rax + r10 * 8]; mov rax, [rax + r11 * 8]",
        "mov r11d, [rax + {element}]; mov eax, [rax + {element} + 4]",
        "cmp [r10 + rax * 4], r11d; mov eax, 1; je 5f",
        probe!(),
        "mov rax, [rax + 8]",
        "5:"
    ],
    base = const Mutator::BASE_OFFSET, classes = const offsets::CLASS_TABLE, shift = const header::SHAPE_SHIFT,
    element = const Class::ELEMENT_PROBE_OFFSET, mask = const MASK, entries = const ENTRIES
}
