//! `jdk.internal.misc.Unsafe`, apart from the loads, stores and atomics that the interpreter runs itself.

use std::ptr;
use std::time::Duration;

use runtime::heap::{bulk, header::ELEMENTS_OFFSET};
use runtime::{Class, Env, NativeTable, Obj, Result, ThreadHandle, natives};

use crate::lang::class_loader::Request;
use crate::lang::{system, thread};
use crate::reflect::members::unreflect_field;

pub const UNSAFE: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "allocateInstance" => allocate_instance,
    "defineClass0" => define_class,
    "throwException" => |env: &Env, _: Obj, exception: Obj| Err::<(), _>(env.throw(exception)),
    "shouldBeInitialized0" => |_: &Env, _: Obj, class: &Class| !class.is_initialised(),
    "ensureClassInitialized0" => |env: &Env, _: Obj, class: &Class| env.initialise(class).map(drop),
    "objectFieldOffset0" => |env: &Env, _: Obj, field: Obj| field_offset(env, field, false),
    "staticFieldOffset0" => |env: &Env, _: Obj, field: Obj| field_offset(env, field, true),
    "objectFieldOffset1" => named_field_offset,
    "staticFieldBase0" => static_field_base,
    "arrayBaseOffset0" => |env: &Env, _: Obj, class: &Class| component(env, class).map(|_| ELEMENTS_OFFSET as i32),
    "arrayIndexScale0" => |env: &Env, _: Obj, class: &Class| component(env, class).map(|it| it.kind().size() as i32),
    "allocateMemory0" => |env: &Env, this: Obj, size: i64| reallocate(env, this, 0, size),
    "reallocateMemory0" => reallocate,
    "freeMemory0" => free,
    "setMemory0" => fill,
    "copyMemory0" => copy,
    "copySwapMemory0" => copy_swapped,
    "getUncompressedObject" => load_uncompressed_object,
    "getLoadAverage0" => load_average,
    "park" => park,
    "unpark" => |env: &Env, _: Obj, thread: Option<Obj>| thread::handle(env, thread?).map(ThreadHandle::unpark),
};

/// The object whose full address is stored at `address`.
fn load_uncompressed_object<'a>(env: &'a Env, _: Obj<'_>, address: i64) -> Option<Obj<'a>> {
    // SAFETY: the caller of `Unsafe` guarantees that `address` holds null or the current address of an object.
    unsafe {
        let object_address = ptr::with_exposed_provenance::<usize>(address as usize).read_unaligned();
        let offset = object_address.checked_sub(env.vm().heap().base().addr())?;
        env.local(runtime::heap::Ref::from_bits((offset / size_of::<u64>()) as u32))
    }
}

fn allocate_instance<'a>(env: &'a Env, _: Obj<'_>, class: &Class) -> Result<Obj<'a>> {
    env.allocate(class)
}

#[allow(clippy::too_many_arguments)]
fn define_class<'a>(
    env: &'a Env,
    _: Obj<'_>,
    name: Option<Obj<'_>>,
    bytes: Obj<'_>,
    start: i32,
    length: i32,
    loader: Option<Obj<'_>>,
    domain: Option<Obj<'_>>,
) -> Result<&'a Class> {
    Request { loader, name, domain, origin: None }.define(env, env.read_bytes(bytes, start, length)?, None)
}

fn field_offset(env: &Env, field: Obj<'_>, is_static: bool) -> Result<i64> {
    let field = Some(unreflect_field(env, field)?).filter(|field| field.is_static() == is_static);
    field
        .map(|field| env.field_offset(field) as i64)
        .ok_or_else(|| env.throw_empty("java/lang/IllegalArgumentException"))
}

fn named_field_offset(env: &Env, _: Obj<'_>, class: &Class, name: Obj<'_>) -> Result<i64> {
    let name = env.rust_string(name);
    class
        .field_named(&name)
        .map(|field| env.field_offset(field) as i64)
        .ok_or_else(|| env.throw_new("java/lang/InternalError", name))
}

fn static_field_base<'a>(env: &'a Env, _: Obj<'_>, field: Obj<'_>) -> Result<&'a Class> {
    field_offset(env, field, true).and_then(|_| unreflect_field(env, field)).map(|field| field.class())
}

fn component<'c>(env: &Env, class: &'c Class) -> Result<&'c Class> {
    class.component().ok_or_else(|| {
        env.throw_new("java/lang/IllegalArgumentException", format_args!("{class} is not an array class"))
    })
}

/// With no base, the offset is an address.
fn address(env: &Env, base: Option<Obj<'_>>, offset: i64) -> *mut u8 {
    match base {
        Some(base) => env.mutator().address(env.raw(base)).wrapping_offset(offset as isize),
        None => ptr::with_exposed_provenance_mut(offset as usize),
    }
}

fn reallocate(env: &Env, _: Obj<'_>, block: i64, size: i64) -> i64 {
    // SAFETY: a caller of `Unsafe` vouches for its addresses.
    unsafe { libc::realloc(address(env, None, block).cast(), size as usize) }.expose_provenance() as i64
}

fn free(env: &Env, _: Obj<'_>, block: i64) {
    // SAFETY: a caller of `Unsafe` vouches for its addresses.
    unsafe { libc::free(address(env, None, block).cast()) };
}

fn fill(env: &Env, _: Obj<'_>, base: Option<Obj<'_>>, offset: i64, size: i64, value: i8) {
    // SAFETY: a caller of `Unsafe` vouches for its addresses.
    unsafe { bulk::fill(address(env, base, offset), size as usize, value as u8) };
}

fn copy(env: &Env, _: Obj<'_>, source: Option<Obj<'_>>, from: i64, target: Option<Obj<'_>>, to: i64, size: i64) {
    // SAFETY: a caller of `Unsafe` vouches for its addresses.
    unsafe { bulk::copy(address(env, source, from), address(env, target, to), size as usize) };
}

#[allow(clippy::too_many_arguments)]
fn copy_swapped(
    env: &Env,
    _: Obj<'_>,
    source: Option<Obj<'_>>,
    from: i64,
    target: Option<Obj<'_>>,
    to: i64,
    size: i64,
    element_size: i64,
) {
    const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    // The bytes are swapped in a private buffer, so that no other thread sees an element in the wrong order.
    let mut buffer = [0u64; 128];
    let (source, target, size) = (address(env, source, from), address(env, target, to), size as usize);
    let offsets = (0..size).step_by(size_of_val(&buffer));
    let copy_chunk = |offset: usize| {
        let chunk_size = size_of_val(&buffer).min(size - offset);
        // SAFETY: the caller of `Unsafe` guarantees the source range, and `buffer` holds `chunk_size` bytes.
        unsafe { bulk::copy(source.add(offset), buffer.as_mut_ptr().cast(), chunk_size) };
        let words = buffer[..chunk_size.div_ceil(8)].iter_mut();
        match element_size {
            2 => words.for_each(|word| *word = (*word & EVEN_BYTES) << 8 | (*word >> 8) & EVEN_BYTES),
            4 => words.for_each(|word| *word = word.swap_bytes().rotate_left(32)),
            _ => words.for_each(|word| *word = word.swap_bytes()),
        }
        // SAFETY: the caller of `Unsafe` guarantees the target range.
        unsafe { bulk::copy(buffer.as_ptr().cast(), target.add(offset), chunk_size) };
    };
    if target <= source { offsets.for_each(copy_chunk) } else { offsets.rev().for_each(copy_chunk) }
}

fn load_average(env: &Env, _: Obj<'_>, averages: Obj<'_>, count: i32) -> i32 {
    // SAFETY: the library has checked that the `double[]` has room, and nothing collects meanwhile.
    unsafe { libc::getloadavg(env.elements(averages).cast(), count) }
}

/// `time` is a deadline in milliseconds since the epoch, or else a limit in nanoseconds, with 0 for none.
fn park(env: &Env, _: Obj<'_>, is_deadline: bool, time: i64) {
    let Ok(time) = u64::try_from(time) else { return };
    let limit = match is_deadline {
        true => Some(Duration::from_millis(time).saturating_sub(system::since_epoch())),
        false => (time > 0).then(|| Duration::from_nanos(time)),
    };
    if !env.take_permit() && !thread::is_interrupted(env) {
        env.park(limit);
    }
}
