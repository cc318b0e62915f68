//! Memory that machine code runs in. Its addresses are never writable.

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::{io, ptr};

const PAGE: usize = 4096;

/// A mapping for reading and running only.
///
/// Code gets there by writes to a file: an in-memory one that is mapped, or `/proc/self/mem`. Where the process may
/// have neither, each write goes through a temporary second mapping, which is slower but needs no descriptor.
pub struct CodeMemory {
    start: usize,
    size: usize,
    /// The file, and the address of its first byte.
    file: Option<(File, usize)>,
}

impl CodeMemory {
    /// Maps `size` bytes, at `preferred_start` if that is free. If `is_private`, it prefers private anonymous memory.
    pub fn new(preferred_start: usize, size: usize, is_private: bool) -> io::Result<CodeMemory> {
        let file = if is_private { File::options().write(true).open("/proc/self/mem") } else { create_file(size) };
        CodeMemory::map(preferred_start, size, is_private, file.ok())
    }

    fn map(preferred_start: usize, size: usize, is_private: bool, file: Option<File>) -> io::Result<CodeMemory> {
        let (flags, descriptor) = match &file {
            Some(_) if is_private => (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1),
            Some(file) => (libc::MAP_SHARED, file.as_raw_fd()),
            None => (libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1),
        };
        let (hint, protection) = (ptr::without_provenance_mut(preferred_start), libc::PROT_READ | libc::PROT_EXEC);
        // SAFETY: without `MAP_FIXED` it replaces nothing.
        let start = check_mapping(unsafe { libc::mmap(hint, size, protection, flags, descriptor, 0) })?;
        let start = start.expose_provenance();
        Ok(CodeMemory { start, size, file: file.map(|file| (file, if is_private { 0 } else { start })) })
    }

    pub fn get_start(&self) -> usize {
        self.start
    }

    pub fn write(&self, address: usize, bytes: &[u8]) -> io::Result<()> {
        assert!(self.start <= address && address + bytes.len() <= self.start + self.size, "{address:#x} is outside");
        // A write to the file can fail later too, if `RLIMIT_FSIZE` is lowered.
        match self.file.as_ref().map(|(file, origin)| file.write_all_at(bytes, (address - origin) as u64)) {
            Some(Ok(())) => Ok(()),
            _ => self.write_through_alias(address, bytes),
        }
    }

    fn write_through_alias(&self, address: usize, bytes: &[u8]) -> io::Result<()> {
        let (offset, length) = (address % PAGE, address % PAGE + bytes.len());
        // SAFETY: an old size of 0 asks for a second mapping of the same pages, and only that one is changed.
        unsafe {
            let first_page = ptr::with_exposed_provenance_mut(address - offset);
            let alias = check_mapping(libc::mremap(first_page, 0, length, libc::MREMAP_MAYMOVE))?;
            let written = check_status(libc::mprotect(alias, length, libc::PROT_READ | libc::PROT_WRITE))
                .map(|_| alias.cast::<u8>().add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()));
            libc::munmap(alias, length);
            written
        }
    }
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(self.start), self.size) };
    }
}

/// Makes a sparse in-memory file of `size` bytes.
fn create_file(size: usize) -> io::Result<File> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only fills in the structure.
    check_status(unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) })?;
    // Exceeding the limit raises `SIGXFSZ`, which by default ends the process.
    if limit.rlim_cur < size as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    // SAFETY: the name is a C string, and nothing else has the new descriptor.
    let file =
        unsafe { File::from_raw_fd(check_status(libc::memfd_create(c"code cache".as_ptr(), libc::MFD_CLOEXEC))?) };
    file.set_len(size as u64).map(|()| file)
}

fn check_status(status: c_int) -> io::Result<c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}

fn check_mapping(address: *mut libc::c_void) -> io::Result<*mut libc::c_void> {
    if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_spans_two_pages_runs_however_it_is_written() {
        const SIZE: usize = 4 * PAGE;
        for memory in
            [CodeMemory::new(0, SIZE, false), CodeMemory::new(0, SIZE, true), CodeMemory::map(0, SIZE, false, None)]
        {
            let memory = memory.unwrap();
            let address = memory.get_start() + 2 * PAGE - 3;
            for expected in [7u8, 9] {
                // `mov eax, expected` and `ret`.
                memory.write(address, &[0xb8, expected, 0, 0, 0, 0xc3]).unwrap();
                // SAFETY: that code is a function of this type.
                let function = unsafe { std::mem::transmute::<usize, extern "C" fn() -> u32>(address) };
                assert_eq!(function(), expected.into());
            }
        }
    }
}
