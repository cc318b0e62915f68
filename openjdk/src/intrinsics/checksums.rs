//! The checksums of `java.util.zip`. CRC-32 of many bytes is a native method, in `misc::archives`.

use std::{ptr, slice};

use runtime::Method;
use runtime::interp::Shortcut;

use super::blocks::Receiver::Static;
use super::blocks::signature;
use super::leaf::leaf;

/// The `length` bytes from `from` on, in a direct buffer.
///
/// # Safety
/// The buffer at `address` has them, and is kept alive.
unsafe fn direct<'t>(address: i64, from: usize, length: usize) -> Option<&'t [u8]> {
    // SAFETY: passed on to the caller. Only an empty buffer has no address.
    (address != 0)
        .then(|| unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address as usize + from), length) })
}

/// What each value of a byte adds to a CRC-32.
static REMAINDERS: [u32; 256] = {
    let (mut table, mut step) = ([0; 256], 0);
    while step < 8 * table.len() {
        let remainder = if step % 8 == 0 { step as u32 / 8 } else { table[step / 8] };
        table[step / 8] = (remainder >> 1) ^ ((remainder & 1) * 0xedb8_8320);
        step += 1;
    }
    table
};

pub(super) fn crc32(method: &Method) -> Option<Shortcut> {
    (signature(method)? == (Static, "update", "(II)I")).then_some(leaf!(|sum: i32, byte: i32| {
        !(REMAINDERS[usize::from((!sum ^ byte) as u8)] ^ (!sum.cast_unsigned() >> 8)).cast_signed()
    }))
}

pub(super) fn crc32c(method: &Method) -> Option<Shortcut> {
    // The class keeps its sum inverted.
    fn update(sum: i32, bytes: &[u8]) -> i32 {
        !crc32c::crc32c_append(!sum.cast_unsigned(), bytes).cast_signed()
    }
    Some(match signature(method)? {
        (Static, "updateBytes", "(I[BII)I") => {
            leaf!(|sum: i32, bytes: &[u8], from: usize, end: usize| update(sum, bytes.get(from..end)?))
        }
        (Static, "updateDirectByteBuffer", "(IJII)I") => leaf!(|sum: i32, address: i64, from: usize, end: usize| {
            // SAFETY: the library passes a direct buffer, with its position and limit.
            update(sum, unsafe { direct(address, from, end.checked_sub(from)?) }?)
        }),
        _ => return None,
    })
}

pub(super) fn adler32(method: &Method) -> Option<Shortcut> {
    fn update(sum: i32, bytes: &[u8]) -> i32 {
        let mut hasher = simd_adler32::Adler32::from_checksum(sum.cast_unsigned());
        hasher.write(bytes);
        hasher.finish().cast_signed()
    }
    Some(match signature(method)? {
        (Static, "update", "(II)I") => leaf!(|sum: i32, byte: i32| update(sum, &[byte as u8])),
        (Static, "updateBytes", "(I[BII)I") => {
            leaf!(|sum: i32, bytes: &[u8], from: usize, length: usize| update(sum, bytes.get(from..from + length)?))
        }
        (Static, "updateByteBuffer", "(IJII)I") => leaf!(|sum: i32, address: i64, from: usize, length: usize| {
            // SAFETY: the library passes a direct buffer, with its position and what remains.
            update(sum, unsafe { direct(address, from, length) }?)
        }),
        _ => return None,
    })
}
