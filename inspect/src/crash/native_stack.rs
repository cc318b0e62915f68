//! The frames of C and Rust code, by the platform's unwinder and the symbol tables of the loaded files.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fmt::{self, Display};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{mem, ptr};

use memmap2::Mmap;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};

use super::process::SignalContext;

const MAX_FRAME_COUNT: usize = 200;
/// The DWARF numbers of `rbp`, `rbx` and `r12` to `r15`.
const PRESERVED_REGISTERS: [c_int; 6] = [6, 3, 12, 13, 14, 15];

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, state: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
}

/// A frame that the unwinder is at.
pub struct NativeFrame {
    pub program_counter: usize,
    context: *mut c_void,
}

impl NativeFrame {
    pub fn get_stack_pointer(&self) -> usize {
        // SAFETY: a frame is lent only while the unwinder is at it.
        unsafe { _Unwind_GetCFA(self.context) }
    }

    /// The registers that calls preserve, the frame pointer first.
    pub fn read_registers(&self) -> [usize; 6] {
        // SAFETY: as above. The unwinder saves these registers when it starts.
        PRESERVED_REGISTERS.map(|register| unsafe { _Unwind_GetGR(self.context, register) })
    }
}

/// Visits the calling thread's frames, from the one that `signal` interrupted if there is one. The last is the thread's
/// first, or one with no unwind table: compiled Java code, or a stub that it has called.
pub fn walk_frames(signal: Option<&SignalContext>, visit: &mut dyn FnMut(&NativeFrame)) {
    type Step<'a> = &'a mut dyn FnMut(*mut c_void) -> bool;
    extern "C" fn call_step(context: *mut c_void, step: *mut c_void) -> c_int {
        // SAFETY: it points to the local below. Any result but 0 ends the walk.
        (!unsafe { (*step.cast::<Step<'_>>())(context) }).into()
    }
    let (mut first_address, mut frame_count) = (signal.map(SignalContext::get_program_counter), 0);
    let mut step: Step<'_> = &mut |context| {
        // SAFETY: the unwinder is at this context.
        let program_counter = unsafe { _Unwind_GetIP(context) };
        first_address.take_if(|&mut address| address == program_counter);
        if first_address.is_none() && program_counter != 0 {
            visit(&NativeFrame { program_counter, context });
            frame_count += 1;
        }
        frame_count < MAX_FRAME_COUNT
    };
    // SAFETY: `step` outlives the call.
    unsafe { _Unwind_Backtrace(call_step, ptr::from_mut(&mut step).cast()) };
}

/// The path and the load address of the file that holds `address`.
pub fn find_file(address: usize) -> Option<(&'static Path, usize)> {
    // SAFETY: all zeros is a valid structure for `dladdr` to fill in. After a crash, no library is unloaded.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        (libc::dladdr(ptr::without_provenance(address), &mut info) != 0 && !info.dli_fname.is_null()).then_some(())?;
        Some((Path::new(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes())), info.dli_fbase.addr()))
    }
}

pub fn is_in_executable(address: usize) -> bool {
    // SAFETY: `getauxval` only reads.
    let program_headers = unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
    find_file(address) == find_file(program_headers)
}

/// Displays an address of code with its file and its function: `C  [libc.so.6+0x9d1c]  free+0x1c`.
pub struct Location(pub usize);

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((path, base)) = find_file(self.0) else { return write!(f, "J  {:#018x}", self.0) };
        let offset = (self.0 - base) as u64;
        write!(f, "C  [{}+{offset:#x}]", path.file_name().unwrap_or_default().display())?;
        // For the executable, `dladdr` gives only the name that it was started by.
        let file = File::open(if is_in_executable(self.0) { Path::new("/proc/self/exe") } else { path });
        // SAFETY: the file is mapped already, as code, so it does not change.
        let Ok(bytes) = file.and_then(|file| unsafe { Mmap::map(&file) }) else { return Ok(()) };
        let Ok(elf) = ElfFile64::<Endianness>::parse(&*bytes) else { return Ok(()) };
        // A return address may lie just past the function's end.
        let symbols = elf.symbols().chain(elf.dynamic_symbols()).filter(|it| it.is_definition() && it.size() != 0);
        let matches = symbols.filter(|it| (it.address()..=it.address() + it.size()).contains(&offset));
        match matches.max_by_key(|it| it.address()).and_then(|it| Some((it.name().ok()?, it.address()))) {
            Some((name, start)) => write!(f, "  {:#}+{:#x}", rustc_demangle::demangle(name), offset - start),
            None => Ok(()),
        }
    }
}
