//! `jdk.internal.perf.Perf`: named counters in the PerfData format, which `sun.management` parses.
//!
//! The memory is private to the process, as with HotSpot's `-XX:+PerfDisableSharedMem`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use parking_lot::Mutex;
use runtime::{Env, NativeTable, Obj, Result, natives};

use super::lasting_buffer;
use crate::management::counters;

pub const PERF: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "attach" => attach_as_user,
    "attach0" => attach,
    // Only the buffer of another process would need unmapping.
    "detach" => |_: &Env| (),
    "createLong" => create_long,
    "createByteArray" => create_byte_array,
    "highResCounter" => |env: &Env| env.vm().started().elapsed().as_nanos() as i64,
    "highResFrequency" => |_: &Env| TICKS_PER_SECOND,
};

/// Counters measure time in nanoseconds.
pub const TICKS_PER_SECOND: i64 = 1_000_000_000;

const WORD_SIZE: usize = size_of::<u64>();
const PROLOGUE_SIZE: usize = 32;
const ENTRY_HEADER_SIZE: usize = 20;

/// The prologue, then the entries. A process boots one JDK, and untouched pages cost nothing.
static MEMORY: [AtomicU64; 8192] = [const { AtomicU64::new(0) }; 8192];
static ALLOCATOR: Mutex<Allocator> =
    Mutex::new(Allocator { used_size: PROLOGUE_SIZE, overflow_size: 0, entry_count: 0, names: BTreeSet::new() });

struct Allocator {
    used_size: usize,
    /// The total size of the entries that did not fit in `MEMORY`. They work, but are not listed.
    overflow_size: usize,
    entry_count: usize,
    names: BTreeSet<String>,
}

/// The codes of `sun.management.counter.Units`.
#[derive(Clone, Copy, PartialEq)]
pub enum Units {
    None = 1,
    Bytes,
    Ticks,
    Events,
    String,
    Hertz,
}

/// The codes of `sun.management.counter.Variability`.
#[derive(Clone, Copy, PartialEq)]
pub enum Variability {
    Constant = 1,
    Monotonic,
    Variable,
}

/// The initial value of a counter.
#[derive(Clone, Copy)]
pub enum CounterValue<'a> {
    Long(i64),
    Bytes(&'a [u8]),
}

/// Adds a counter, and returns the words of its value. Returns `None` if `name` is in use.
pub fn create_counter(
    name: &str,
    units: Units,
    variability: Variability,
    value: CounterValue<'_>,
) -> Option<&'static [AtomicU64]> {
    let mut allocator = ALLOCATOR.lock();
    allocator.names.insert(name.into()).then_some(())?;
    let (entry, data_offset) = encode_entry(name, units, variability, value);
    let word_count = entry.len() / WORD_SIZE;
    let words = match MEMORY[allocator.used_size / WORD_SIZE..].get(..word_count) {
        Some(words) => {
            allocator.used_size += entry.len();
            allocator.entry_count += 1;
            words
        }
        None => {
            allocator.overflow_size += entry.len();
            (0..word_count).map(|_| AtomicU64::new(0)).collect::<Vec<_>>().leak()
        }
    };
    store_bytes(words, &entry);
    store_bytes(&MEMORY, &allocator.encode_prologue());
    Some(&words[data_offset / WORD_SIZE..])
}

/// Stores the whole words of `bytes` at the start of `words`.
pub fn store_bytes(words: &[AtomicU64], bytes: &[u8]) {
    for (word, &chunk) in words.iter().zip(bytes.as_chunks().0) {
        word.store(u64::from_ne_bytes(chunk), Ordering::Release);
    }
}

/// Returns the entry, padded to whole words, and the offset of its data.
fn encode_entry(name: &str, units: Units, variability: Variability, value: CounterValue<'_>) -> (Vec<u8>, usize) {
    let (type_code, vector_length, data) = match value {
        CounterValue::Long(number) => (b'J', 0, number.to_le_bytes().to_vec()),
        CounterValue::Bytes(bytes) => (b'B', bytes.len(), bytes.to_vec()),
    };
    let data_offset = (ENTRY_HEADER_SIZE + name.len() + 1).next_multiple_of(WORD_SIZE);
    let entry_size = (data_offset + data.len()).next_multiple_of(WORD_SIZE);
    let is_supported = name.starts_with("java.") || name.starts_with("com.sun.");
    let mut entry = [entry_size, ENTRY_HEADER_SIZE, vector_length].map(encode_int).concat();
    entry.extend([type_code, is_supported.into(), units as u8, variability as u8]);
    entry.extend(encode_int(data_offset));
    entry.extend(name.bytes());
    entry.resize(data_offset, 0);
    entry.extend(data);
    entry.resize(entry_size, 0);
    (entry, data_offset)
}

fn encode_int(value: usize) -> [u8; 4] {
    (value as u32).to_le_bytes()
}

impl Allocator {
    fn encode_prologue(&self) -> Vec<u8> {
        // The magic number; little-endian; version 2.0; accessible.
        let mut prologue = vec![0xca, 0xfe, 0xc0, 0xc0, 1, 2, 0, 1];
        prologue.extend([self.used_size, self.overflow_size].map(encode_int).concat());
        let modification_time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        prologue.extend((modification_time.as_nanos() as u64).to_le_bytes());
        prologue.extend([PROLOGUE_SIZE, self.entry_count].map(encode_int).concat());
        prologue
    }
}

/// A buffer over all counters. The library passes 0 for this process.
fn attach<'a>(env: &'a Env, _: Obj<'_>, process_id: i32) -> Result<Obj<'a>> {
    if process_id != 0 && process_id.cast_unsigned() != std::process::id() {
        let message = format!("Cortado cannot read the counters of process {process_id}");
        return Err(env.throw_new("java/lang/IllegalArgumentException", message));
    }
    counters::publish_counters(env)?;
    lasting_buffer(env, MEMORY.as_ptr().cast(), size_of_val(&MEMORY))
}

/// JDK 17's form of [`attach`]. The user only locates the counters of another process.
fn attach_as_user<'a>(env: &'a Env, this: Obj<'_>, _user: Option<Obj<'_>>, process_id: i32) -> Result<Obj<'a>> {
    attach(env, this, process_id)
}

fn create_long<'a>(
    env: &'a Env,
    _: Obj<'_>,
    name: Obj<'_>,
    variability: i32,
    units: i32,
    value: i64,
) -> Result<Obj<'a>> {
    create_buffer(env, name, variability, units, CounterValue::Long(value))
}

fn create_byte_array<'a>(
    env: &'a Env,
    _: Obj<'_>,
    name: Obj<'_>,
    variability: i32,
    units: i32,
    value: Obj<'_>,
    capacity: i32,
) -> Result<Obj<'a>> {
    const MAX_STRING_LENGTH: i32 = 1 << 20;
    if units != Units::String as i32 || variability == Variability::Monotonic as i32 || capacity > MAX_STRING_LENGTH {
        let message = format!("invalid string counter: units {units}, variability {variability}, size {capacity}");
        return Err(env.throw_new("java/lang/IllegalArgumentException", message));
    }
    let mut bytes = env.read_bytes(value, 0, env.array_length(value).unwrap_or(0) as i32)?;
    bytes.resize(capacity.max(1) as usize, 0);
    create_buffer(env, name, variability, units, CounterValue::Bytes(&bytes))
}

fn create_buffer<'a>(
    env: &'a Env,
    name: Obj<'_>,
    variability_code: i32,
    units_code: i32,
    value: CounterValue<'_>,
) -> Result<Obj<'a>> {
    let name = env.rust_string(name);
    let throw = |cause: &str| env.throw_new("java/lang/IllegalArgumentException", format_args!("{name}: {cause}"));
    let all_units = [Units::None, Units::Bytes, Units::Ticks, Units::Events, Units::String, Units::Hertz];
    let units = all_units.into_iter().find(|&units| units as i32 == units_code);
    let variabilities = [Variability::Constant, Variability::Monotonic, Variability::Variable];
    let variability = variabilities.into_iter().find(|&variability| variability as i32 == variability_code);
    let (units, variability) = units.zip(variability).ok_or_else(|| throw("invalid units or variability"))?;
    let words = create_counter(&name, units, variability, value).ok_or_else(|| throw("the counter already exists"))?;
    let size = if let CounterValue::Bytes(bytes) = value { bytes.len() } else { WORD_SIZE };
    lasting_buffer(env, words.as_ptr().cast(), size)
}
