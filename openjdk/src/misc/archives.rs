//! The inner loops of reading the JDK's image and jars, which most programs spend part of their start in.

use std::{ptr, slice};

use runtime::{Env, Method, Mutf8, NativeFn, NativeTable, Obj, Result, natives};

runtime::known! {
    mod strings_reader = "jdk/internal/jimage/ImageStringsReader" {}
    mod buffer = "java/nio/Buffer" {
        ADDRESS: i64 = "address";
        LIMIT: i32 = "limit";
    }
    mod byte_buffer = "java/nio/ByteBuffer" {
        ARRAY: Reference = "hb";
        OFFSET: i32 = "offset";
    }
}

/// The class loaders check each class that they read from a jar. Unlike zlib, this uses carry-less multiplication.
pub const CRC32: NativeTable = natives! {
    "updateBytes0" => |env: &Env, crc: i32, array: Obj, start: i32, length: i32| {
        // SAFETY: the library has checked the range, and nothing collects.
        unsafe { checksum(crc, env.elements(array).add(start as usize), length) }
    },
    "updateByteBuffer0" => |_: &Env, crc: i32, address: i64, start: i32, length: i32| {
        // SAFETY: the library passes a direct buffer, with its position and what remains.
        unsafe { checksum(crc, ptr::with_exposed_provenance((address + i64::from(start)) as usize), length) }
    },
};

/// # Safety
/// There are `length` bytes at `start`.
unsafe fn checksum(crc: i32, start: *const u8, length: i32) -> i32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc.cast_unsigned());
    // SAFETY: as the caller promises.
    hasher.update(unsafe { slice::from_raw_parts(start, length as usize) });
    hasher.finalize().cast_signed()
}

/// Listing the `jrt:` file system, as the compiler does, decodes the name of every class in a module.
const REPLACEMENT: NativeTable = natives! {
    "stringFromByteBuffer" "(Ljava/nio/ByteBuffer;I)Ljava/lang/String;" => string_at,
};

/// The Rust function that runs in place of a boot class's `method`, if it is this one.
pub fn replacement(method: &Method) -> Option<NativeFn> {
    let (name, descriptor, function) = REPLACEMENT[0];
    let is_it = strings_reader::CLASS.is(method.class()) && method.name() == name && method.descriptor() == descriptor;
    is_it.then_some(function)
}

/// The modified UTF-8 from `offset` to the next zero.
fn string_at<'a>(env: &'a Env, strings: Obj<'_>, offset: i32) -> Result<Obj<'a>> {
    let offset = usize::try_from(offset).map_err(|_| env.throw_empty("java/lang/IndexOutOfBoundsException"))?;
    let start = match byte_buffer::ARRAY.get(env, strings) {
        Some(array) => env.elements(array).wrapping_add(byte_buffer::OFFSET.get(env, strings) as usize),
        None => ptr::with_exposed_provenance_mut(buffer::ADDRESS.get(env, strings) as usize),
    };
    let limit = buffer::LIMIT.get(env, strings) as usize;
    // SAFETY: a buffer has its bytes up to its limit, and they are copied before anything collects.
    let rest = if offset < limit { unsafe { slice::from_raw_parts(start.add(offset), limit - offset) } } else { &[] };
    let text = memchr::memchr(0, rest).map(|end| smallvec::SmallVec::<[u8; 128]>::from_slice(&rest[..end]));
    match text.as_deref().map(Mutf8::new) {
        Some(text) if text.is_valid() => env.decode_string(text),
        _ => Err(env.throw_new("java/lang/InternalError", "a string in the image is not terminated modified UTF-8")),
    }
}
