//! The System V calling convention on x86-64.

use std::arch::{asm, naked_asm};
use std::ffi::c_void;
use std::mem::{MaybeUninit, offset_of};

use super::reset_float_mode;
use crate::{Location, Signature};

pub(crate) const ELF_MACHINE: object::elf::Machine = object::elf::EM_X86_64;

const INTEGER_REGISTERS: u16 = 6;
const FLOATING_REGISTERS: u16 = 8;
const REGISTERS: u16 = INTEGER_REGISTERS + FLOATING_REGISTERS;
const PASSED: u16 = REGISTERS + Signature::MAX_SLOTS as u16;
const PLACES: usize = PASSED as usize + 4;
/// The numbers of `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
const INTEGER_NUMBERS: [u8; INTEGER_REGISTERS as usize] = [7, 6, 2, 1, 8, 9];

pub(crate) const PAGE: usize = 4096;

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Calls `function(argument)` with the stack pointer at `stack_top`.
///
/// # Safety
/// As for [`run_on_stack`](super::run_on_stack), and `function` may be called with `argument`.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn switch_stack(
    argument: *mut c_void,
    function: unsafe extern "C" fn(*mut c_void),
    stack_top: *mut u8,
) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdx",
        "call rsi",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Where an argument is: integer registers, floating registers, the stack, then values that are not passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place(u16);

impl Place {
    pub(crate) const ENV: Self = Self(0);
    pub(crate) const RECEIVER: Self = Self(1);
    pub(crate) const TARGET: Self = Self(PASSED);
    pub(crate) const RESULTS: Self = Self(PASSED + 1);
    pub(crate) const ERRNO: Self = Self(PASSED + 2);
    /// `rax`, which tells a variadic function at most how many vector registers are used. It is always told all.
    const VECTOR_COUNT: Self = Self(PASSED + 3);

    pub(crate) fn of(location: Location) -> Option<Self> {
        let index = match location {
            Location::Target => return Some(Self::TARGET),
            Location::Results => return Some(Self::RESULTS),
            Location::Errno => return Some(Self::ERRNO),
            Location::Integer(0) => return Some(Self::VECTOR_COUNT),
            Location::Integer(number) => INTEGER_NUMBERS.iter().position(|&each| each == number)? as u32,
            Location::Vector(number) if u16::from(number) < FLOATING_REGISTERS => {
                u32::from(INTEGER_REGISTERS) + u32::from(number)
            }
            Location::Stack(offset) if offset.is_multiple_of(8) => u32::from(REGISTERS) + offset / 8,
            _ => return None,
        };
        (index < PASSED.into()).then_some(Self(index as u16))
    }

    pub(crate) fn is_passed(self) -> bool {
        self.0 < PASSED
    }

    /// How many words of the stack a call needs for this one.
    pub(crate) fn stack_words(self) -> u16 {
        if self.is_passed() { (self.0 + 1).saturating_sub(REGISTERS) } else { 0 }
    }
}

/// Hands out places to arguments, from left to right.
pub(crate) struct Placer {
    next_integer: u16,
    next_floating: u16,
    next_on_stack: u16,
}

impl Placer {
    /// Starts after the two arguments that every JNI function has.
    pub(crate) fn after_receiver() -> Self {
        Self { next_integer: 2, next_floating: INTEGER_REGISTERS, next_on_stack: REGISTERS }
    }

    pub(crate) fn place(&mut self, floating: bool) -> Place {
        let next = match floating {
            false if self.next_integer < INTEGER_REGISTERS => &mut self.next_integer,
            true if self.next_floating < REGISTERS => &mut self.next_floating,
            _ => &mut self.next_on_stack,
        };
        assert!(*next < PASSED, "a signature has at most one parameter for each slot");
        *next += 1;
        Place(*next - 1)
    }

    /// Whether [`call_with_integers`] will do.
    pub(crate) fn has_only_integer_registers(&self) -> bool {
        self.next_floating == INTEGER_REGISTERS && self.next_on_stack == REGISTERS
    }

    pub(crate) fn stack_words(&self) -> u16 {
        self.next_on_stack - REGISTERS
    }
}

/// An index into [`Returned`].
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum ResultPlace {
    Rax,
    Rdx,
    Xmm0,
    Xmm1,
}

impl ResultPlace {
    pub(crate) const INTEGER: Self = Self::Rax;
    pub(crate) const FLOATING: Self = Self::Xmm0;

    pub(crate) fn of(location: Location) -> Option<Self> {
        match location {
            Location::Integer(0) => Some(Self::Rax),
            Location::Integer(2) => Some(Self::Rdx),
            Location::Vector(0) => Some(Self::Xmm0),
            Location::Vector(1) => Some(Self::Xmm1),
            _ => None,
        }
    }

    /// The whole register's size in bytes.
    pub(crate) fn width(self) -> usize {
        if matches!(self, Self::Rax | Self::Rdx) { 8 } else { 16 }
    }
}

/// The low word of each register that a result can be in.
#[repr(C)]
pub(crate) struct Returned([u64; 4]);

impl Returned {
    #[inline(always)]
    pub(crate) fn get(&self, place: ResultPlace) -> u64 {
        self.0[place as usize]
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, place: ResultPlace, word: u64) {
        self.0[place as usize] = word;
    }
}

/// The arguments of a call, by [`Place`]. Unused words are never written.
#[repr(C)]
pub(crate) struct Outgoing([MaybeUninit<u64>; PLACES]);

impl Outgoing {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        // Were any word set here, the compiler would copy all of them when it moves the result.
        Self([const { MaybeUninit::uninit() }; PLACES])
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, place: Place, word: u64) {
        // SAFETY: every place is below `PLACES`.
        unsafe { self.0.get_unchecked_mut(usize::from(place.0)) }.write(word);
    }

    /// # Safety
    /// `place` has been set.
    #[inline(always)]
    pub(crate) unsafe fn get(&self, place: Place) -> u64 {
        // SAFETY: as the caller promises.
        unsafe { self.0[usize::from(place.0)].assume_init() }
    }

    /// # Safety
    /// `function` takes the arguments that have been set, `stack_words` of them on the stack.
    #[inline(always)]
    pub(crate) unsafe fn call(&self, function: *const c_void, stack_words: u16) -> Returned {
        let (rax, rdx, xmm0, xmm1);
        // SAFETY: as the caller promises. No Rust type is returned in all four registers, hence the assembly.
        unsafe {
            asm!(
                "call {trampoline}",
                trampoline = sym trampoline,
                in("r10") self,
                in("r11") function,
                inout("rax") u64::from(stack_words) => rax,
                lateout("rdx") rdx,
                lateout("xmm0") xmm0,
                lateout("xmm1") xmm1,
                clobber_abi("C"),
            );
        }
        reset_float_mode();
        Returned([rax, rdx, xmm0, xmm1])
    }
}

/// Calls a function whose arguments are all in integer registers, and whose result is in one register.
///
/// # Safety
/// `function` takes some leading part of `arguments`.
#[inline(always)]
pub(crate) unsafe fn call_with_integers(function: *const c_void, arguments: [MaybeUninit<u64>; 6]) -> Returned {
    let [rdi, rsi, rdx, rcx, r8, r9] = arguments;
    let (rax, xmm0);
    // SAFETY: as the caller promises.
    unsafe {
        asm!(
            "call rax",
            inout("rax") function => rax,
            in("rdi") rdi, in("rsi") rsi, in("rdx") rdx, in("rcx") rcx, in("r8") r8, in("r9") r9,
            lateout("xmm0") xmm0,
            clobber_abi("C"),
        );
    }
    reset_float_mode();
    Returned([rax, 0, xmm0, 0])
}

/// Loads the registers and, with nothing for the stack, jumps: the function then returns straight to our caller.
///
/// It takes an [`Outgoing`] in `r10`, the function in `r11`, and the number of words for the stack in `rax`.
#[unsafe(naked)]
unsafe extern "C" fn trampoline() {
    naked_asm!(
        ".cfi_startproc",
        "mov rdi, [r10]",
        "mov rsi, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]",
        "mov r9, [r10 + 40]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movsd xmm\\n, qword ptr [r10 + 48 + 8 * \\n]",
        ".endr",
        "test eax, eax",
        "jnz 2f",
        "mov al, {vectors}",
        "jmp r11",
        "2:",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        // The stack must be 16-aligned at the call.
        "test al, 1",
        "jz 3f",
        "push rax",
        "3:",
        "push qword ptr [r10 + 8 * rax + {last_register}]",
        "dec eax",
        "jnz 3b",
        "mov al, {vectors}",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        last_register = const 8 * (REGISTERS - 1),
        vectors = const FLOATING_REGISTERS,
    )
}

/// The code of every thunk: `lea r10, [this + PAGE]` and `jmp [r10]`, padded with breakpoints.
pub(crate) const THUNK: [u8; 32] = {
    let [a, b, c, d] = (PAGE as u32 - 7).to_le_bytes();
    let mut code = [0xcc; 32];
    code.split_at_mut(10).0.copy_from_slice(&[0x4c, 0x8d, 0x15, a, b, c, d, 0x41, 0xff, 0x22]);
    code
};

/// A call that a thunk has received.
#[repr(C)]
pub(crate) struct Incoming {
    registers: [u64; REGISTERS as usize],
    pub stack: *const u64,
    pub returned: Returned,
}

impl Incoming {
    /// # Safety
    /// The caller passed an argument at `place`.
    #[inline]
    pub(crate) unsafe fn get(&self, place: Place) -> u64 {
        match place.0.checked_sub(REGISTERS) {
            None => self.registers[usize::from(place.0)],
            // SAFETY: as the caller promises.
            Some(word) => unsafe { self.stack.add(word.into()).read() },
        }
    }
}

const _: () = assert!(size_of::<Incoming>() % 16 == 8, "with the return address, it keeps the stack aligned");

/// Where a thunk jumps to, with `r10` at three words: this function, a handler, and the handler's first argument.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn receive() {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, {size}",
        ".cfi_adjust_cfa_offset {size}",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movsd qword ptr [rsp + 48 + 8 * \\n], xmm\\n",
        ".endr",
        "lea rax, [rsp + {size} + 8]",
        "mov [rsp + {stack}], rax",
        // A function that returns a structure in memory gives back its first argument.
        ".irp n, 0, 1, 2, 3",
        "mov [rsp + {returned} + 8 * \\n], rdi",
        ".endr",
        "mov rdi, [r10 + 16]",
        "mov rsi, rsp",
        "call [r10 + 8]",
        "mov rax, [rsp + {returned}]",
        "mov rdx, [rsp + {returned} + 8]",
        "movsd xmm0, qword ptr [rsp + {returned} + 16]",
        "movsd xmm1, qword ptr [rsp + {returned} + 24]",
        "add rsp, {size}",
        ".cfi_adjust_cfa_offset -{size}",
        "ret",
        ".cfi_endproc",
        size = const size_of::<Incoming>(),
        stack = const offset_of!(Incoming, stack),
        returned = const offset_of!(Incoming, returned),
    )
}

/// What a C `va_list` parameter points to. A `*mut VaList` can be passed on to `vsnprintf` and its kin.
#[repr(C)]
#[derive(Clone, Debug)]
pub struct VaList {
    integer_offset: u32,
    floating_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

impl VaList {
    const INTEGERS_END: u32 = 8 * INTEGER_REGISTERS as u32;
    const FLOATINGS_END: u32 = Self::INTEGERS_END + 16 * FLOATING_REGISTERS as u32;

    /// The next argument, an integer or a pointer. Only the low half of an `int` means anything.
    ///
    /// # Safety
    /// The list has such an argument next.
    #[inline]
    pub unsafe fn integer(&mut self) -> u64 {
        // SAFETY: as the caller promises.
        unsafe { next(&mut self.integer_offset, Self::INTEGERS_END, 8, self.registers, &mut self.stack) }
    }

    /// The next argument, a `double` or a `float` that C has widened to one.
    ///
    /// # Safety
    /// The list has such an argument next.
    #[inline]
    pub unsafe fn double(&mut self) -> f64 {
        // SAFETY: as the caller promises.
        f64::from_bits(unsafe {
            next(&mut self.floating_offset, Self::FLOATINGS_END, 16, self.registers, &mut self.stack)
        })
    }
}

/// Takes a saved register if one of its class is left, or else a word of the stack.
#[inline]
unsafe fn next(offset: &mut u32, end: u32, step: u32, registers: *const u8, stack: &mut *const u64) -> u64 {
    let address = if *offset < end {
        registers.wrapping_add(std::mem::replace(offset, *offset + step) as usize).cast()
    } else {
        std::mem::replace(stack, stack.wrapping_add(1))
    };
    // SAFETY: the caller knows that the list has this argument, and the convention puts it here.
    unsafe { address.read() }
}

/// Defines a C-variadic function, which stable Rust cannot, by way of one that takes a [`VaList`].
///
/// `fn name(N, ...) => target` takes `N` integers or pointers (1 to 5), and calls the `extern "C"` function `target`
/// with them and a `*mut VaList` of the rest. Rust sees no parameters: the function is for taking the address of.
///
/// ```
/// use cortado_native::{VaList, variadic};
///
/// unsafe extern "C" fn sum_list(count: i32, rest: &mut VaList) -> f64 {
///     (0..count).map(|_| unsafe { rest.double() }).sum()
/// }
/// variadic!(fn sum(1, ...) => sum_list);
///
/// let sum: unsafe extern "C" fn(i32, ...) -> f64 = unsafe { std::mem::transmute(sum as *const ()) };
/// assert_eq!(unsafe { sum(3, 1.0, 2.0, 0.5) }, 3.5);
/// ```
#[macro_export]
macro_rules! variadic {
    ($(#[$meta:meta])* $visibility:vis fn $name:ident $(<$parameter:ident: $bound:path>)? ($fixed:literal, ...)
        => $target:path) => {
        $(#[$meta])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name $(<$parameter: $bound>)? () {
            // The frame holds the saved registers at 0, and the `VaList` at 176.
            ::core::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 200",
                ".cfi_adjust_cfa_offset 200",
                "mov [rsp + 8], rsi",
                "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx",
                "mov [rsp + 32], r8",
                "mov [rsp + 40], r9",
                // The caller says in `al` whether it used floating registers.
                "test al, al",
                "jz 2f",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                "movaps [rsp + 48 + 16 * \\n], xmm\\n",
                ".endr",
                "2:",
                "mov dword ptr [rsp + 176], 8 * {fixed}",
                "mov dword ptr [rsp + 180], 48",
                "lea rax, [rsp + 208]",
                "mov [rsp + 184], rax",
                "mov [rsp + 192], rsp",
                ".if {fixed} == 1", "lea rsi, [rsp + 176]",
                ".elseif {fixed} == 2", "lea rdx, [rsp + 176]",
                ".elseif {fixed} == 3", "lea rcx, [rsp + 176]",
                ".elseif {fixed} == 4", "lea r8, [rsp + 176]",
                ".elseif {fixed} == 5", "lea r9, [rsp + 176]",
                ".else", ".error \"a variadic function takes 1 to 5 fixed arguments\"",
                ".endif",
                "call {target}",
                "add rsp, 200",
                ".cfi_adjust_cfa_offset -200",
                "ret",
                ".cfi_endproc",
                fixed = const $fixed,
                target = sym $target,
            )
        }
    };
}
