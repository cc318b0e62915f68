//! A shared library made in memory, so that an executable can stand in for `libjvm.so`.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use object::read::elf::{ElfFile64, Sym};
use object::{Endianness, elf};

use crate::{Function, Library, LibraryError, sys};

/// A library with no code: each symbol is the address of a function of the running program.
///
/// Once it is loaded, the dynamic linker uses it for every library that needs one of its name. That takes no
/// linker flag, build script or exported symbol.
///
/// ```
/// use cortado_native::{Function, SymbolImage};
///
/// extern "C" fn answer() -> i32 { 42 }
/// let function = Function::new(answer as _).unwrap();
/// let mut image = SymbolImage::new("libanswer.so", "ANSWER_1");
/// image.define("answer", function);
/// // SAFETY: no other library in this process imports `answer`.
/// let library = unsafe { image.load() }?;
/// assert_eq!(library.symbol(c"answer"), Some(function));
/// # Ok::<(), cortado_native::LibraryError>(())
/// ```
#[derive(Clone, Debug)]
pub struct SymbolImage {
    soname: String,
    version: String,
    /// The string table: a NUL, the soname, the version, then the symbols' names.
    strings: Vec<u8>,
    symbols: Vec<Symbol>,
}

#[derive(Clone, Copy, Debug)]
struct Symbol {
    name: u32,
    hash: u32,
    function: Function,
}

const HEADER_SIZE: usize = 64;
const SEGMENT_SIZE: usize = 56;
const SEGMENTS: usize = 3;
const SYMBOL_SIZE: usize = 24;
const VERSION_SIZE: u32 = 20;
const VERSION_NAME_SIZE: u32 = 8;
/// Index 1 is the library's own name.
const VERSION_INDEX: u16 = 2;

/// Appends integers, each as wide as its type.
macro_rules! put {
    ($image:expr; $($value:expr),+) => {{ $($image.extend_from_slice(&$value.to_le_bytes());)+ }};
}

impl SymbolImage {
    /// An empty library called `soname`, whose symbols will all have `version`.
    pub fn new(soname: &str, version: &str) -> Self {
        let strings = format!("\0{soname}\0{version}\0").into_bytes();
        Self { soname: soname.into(), version: version.into(), strings, symbols: Vec::new() }
    }

    /// An empty `libjvm.so`, as the JDK's libraries ask for it.
    pub fn libjvm() -> Self {
        Self::new("libjvm.so", "SUNWprivate_1.1")
    }

    /// Exports `function` as `name`. Of two definitions of a name, the later one counts.
    pub fn define(&mut self, name: &str, function: Function) {
        self.symbols.push(Symbol { name: self.strings.len() as u32, hash: elf::hash(name.as_bytes()), function });
        self.strings.extend_from_slice(name.as_bytes());
        self.strings.push(0);
    }

    /// Loads the library for the rest of the process's life, with its symbols global. The dynamic linker needs a file:
    /// an in-memory one, or without `memfd_create` or `/proc` a temporary one that is deleted at once.
    ///
    /// # Errors
    /// If neither file can be written, or the dynamic linker refuses it.
    ///
    /// # Safety
    /// Each function has the type that the libraries which import its name expect.
    pub unsafe fn load(&self) -> Result<Library, LibraryError> {
        let bytes = self.to_bytes();
        // SAFETY: the image has no constructors, and the caller answers for its symbols.
        let open = |path: &Path| unsafe { Library::open_with(path, libc::RTLD_NOW | libc::RTLD_GLOBAL) };
        check_file_size_limit(bytes.len())
            .map_err(|source| LibraryError::Io { path: self.soname.clone().into(), source })?;
        if let Ok((file, path)) = write_memory_file(&bytes)
            && let Ok(library) = open(&path)
        {
            // The linker knows the library by this path, so the number must never mean another file.
            let _ = file.into_raw_fd();
            return Ok(library);
        }
        // For the same reason, this name is never used twice.
        let path = env::temp_dir().join(format!("{:016x}-{}", RandomState::new().hash_one(process::id()), self.soname));
        let convert_error = |source| LibraryError::Io { path: path.clone(), source };
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path).map_err(convert_error)?;
        let library = file.write_all(&bytes).map_err(convert_error).and_then(|()| open(&path));
        let _ = fs::remove_file(&path);
        library
    }

    /// The ELF file: headers, then the tables, then the dynamic section that points to them.
    fn to_bytes(&self) -> Vec<u8> {
        let mut image = Vec::with_capacity(1024 + self.strings.len() + self.symbols.len() * 40);
        image.resize(HEADER_SIZE + SEGMENTS * SEGMENT_SIZE, 0);
        let tags = [
            (elf::DT_SYMTAB, section(&mut image, |image| self.write_symbols(image))),
            (elf::DT_HASH, section(&mut image, |image| self.write_hash_table(image))),
            (elf::DT_VERSYM, section(&mut image, |image| self.write_symbol_versions(image))),
            (elf::DT_VERDEF, section(&mut image, |image| self.write_versions(image))),
            (elf::DT_STRTAB, section(&mut image, |image| image.extend_from_slice(&self.strings))),
            (elf::DT_STRSZ, self.strings.len() as u64),
            (elf::DT_SYMENT, SYMBOL_SIZE as u64),
            (elf::DT_VERDEFNUM, 2),
            (elf::DT_SONAME, 1),
            (elf::DT_NULL, 0),
        ];
        let dynamic = section(&mut image, |image| tags.iter().for_each(|(tag, value)| put!(image; tag.0, value)));
        let headers = headers(dynamic, image.len() as u64);
        image[..headers.len()].copy_from_slice(&headers);
        image
    }

    fn write_symbols(&self, image: &mut Vec<u8>) {
        image.extend_from_slice(&[0; SYMBOL_SIZE]);
        for symbol in &self.symbols {
            let info = elf::STB_GLOBAL.0 << 4 | elf::STT_FUNC.0;
            put!(image; symbol.name, info, 0u8, elf::SHN_ABS.0, symbol.function.address().addr() as u64, 0u64);
        }
    }

    fn write_hash_table(&self, image: &mut Vec<u8>) {
        // Every look-up in the process passes through a global library, so most buckets should be empty.
        let mut buckets = vec![0u32; self.symbols.len() * 2 + 1];
        let mut chains = vec![0u32];
        for (index, symbol) in (1..).zip(&self.symbols) {
            let bucket = symbol.hash as usize % buckets.len();
            chains.push(std::mem::replace(&mut buckets[bucket], index));
        }
        put!(image; buckets.len() as u32, chains.len() as u32);
        buckets.iter().chain(&chains).for_each(|index| put!(image; index));
    }

    fn write_symbol_versions(&self, image: &mut Vec<u8>) {
        put!(image; 0u16);
        self.symbols.iter().for_each(|_| put!(image; VERSION_INDEX));
    }

    fn write_versions(&self, image: &mut Vec<u8>) {
        let mut write = |flags: u16, index: u16, name: &str, name_offset: u32, next: u32| {
            put!(image; elf::VER_DEF_CURRENT, flags, index, 1u16, elf::hash(name.as_bytes()), VERSION_SIZE, next);
            put!(image; name_offset, 0u32);
        };
        write(elf::VER_FLG_BASE.0, 1, &self.soname, 1, VERSION_SIZE + VERSION_NAME_SIZE);
        write(0, VERSION_INDEX, &self.version, self.soname.len() as u32 + 2, 0);
    }
}

/// Exceeding `RLIMIT_FSIZE` raises `SIGXFSZ`, which by default ends the process.
fn check_file_size_limit(size: usize) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: it only fills in the structure.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    let create_error = || io::Error::other(format!("its {size} bytes exceed the file size limit (ulimit -f)"));
    if size as u64 > limit.rlim_cur { Err(create_error()) } else { Ok(()) }
}

/// Writes `bytes` to a new in-memory file, and returns it with a path that names it while it is open.
fn write_memory_file(bytes: &[u8]) -> io::Result<(File, PathBuf)> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"symbols".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(bytes)?;
    // A debugger opens this path too, and `self` would mean the debugger.
    Ok((file, Path::new("/proc").join(fs::read_link("/proc/self")?).join(format!("fd/{descriptor}"))))
}

/// Appends an aligned section and returns its address.
fn section(image: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) -> u64 {
    image.resize(image.len().next_multiple_of(8), 0);
    let start = image.len() as u64;
    write(image);
    start
}

/// The file header and the program headers.
fn headers(dynamic: u64, size: u64) -> Vec<u8> {
    let mut out = elf::ELFMAG.to_vec();
    put!(out; elf::ELFCLASS64.0, elf::ELFDATA2LSB.0, elf::EV_CURRENT.0, 0u8, 0u64);
    put!(out; elf::ET_DYN.0, sys::ELF_MACHINE.0, u32::from(elf::EV_CURRENT.0), 0u64, HEADER_SIZE as u64, 0u64, 0u32);
    put!(out; HEADER_SIZE as u16, SEGMENT_SIZE as u16, SEGMENTS as u16, 0u16, 0u16, 0u16);
    // Without the last segment, the linker would make the stack executable.
    let segments: [(_, u64, u64, u64); SEGMENTS] =
        [(elf::PT_LOAD, 0, size, 4096), (elf::PT_DYNAMIC, dynamic, size - dynamic, 8), (elf::PT_GNU_STACK, 0, 0, 16)];
    for (kind, start, size, align) in segments {
        put!(out; kind.0, elf::PF_R.0 | elf::PF_W.0, start, start, start, size, size, align);
    }
    out
}

/// The names of the symbols that the library at `path` needs from others.
pub fn imports(path: impl AsRef<Path>) -> Result<Vec<String>, LibraryError> {
    let path = path.as_ref();
    let bytes = fs::read(path).map_err(|source| LibraryError::Io { path: path.into(), source })?;
    let malformed = |error: object::Error| LibraryError::Malformed { path: path.into(), message: error.to_string() };
    let file = ElfFile64::<Endianness>::parse(&*bytes).map_err(malformed)?;
    let table = file.elf_dynamic_symbol_table();
    let undefined = table.iter().skip(1).filter(|symbol| symbol.is_undefined(file.endian()));
    undefined
        .map(|symbol| table.symbol_name(file.endian(), symbol).map_err(malformed))
        .map(|name| Ok(String::from_utf8_lossy(name?).into_owned()))
        .collect()
}
