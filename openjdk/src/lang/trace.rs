//! Stack traces: recording them cheaply, and describing them when someone asks.
//!
//! A throwable's `backtrace` is a `long[]` of packed frames. If some of their classes could be unloaded, it is an
//! `Object[]` of that array and those classes.

use std::ptr;

use runtime::heap::Owner;
use runtime::{Class, Env, Frame, Marks, Mutf8Buf, NativeTable, Obj, Result, natives, record};
use smallvec::SmallVec;

use super::class_loader::class_loader;
use super::{class, object, stack_walker, thread};
use crate::library::OpenJdk;

runtime::known! {
    mod throwable = "java/lang/Throwable" {
        BACKTRACE: Reference = "backtrace";
        DEPTH: i32 = "depth";
    }
    mod mirror = "java/lang/Class" {
        ELEMENT: Reference = "vmElement";
    }
    pub mod element = "java/lang/StackTraceElement" {
        MIRROR: Reference = "declaringClassObject";
        LOADER: Reference = "classLoaderName";
        MODULE: Reference = "moduleName";
        MODULE_VERSION: Reference = "moduleVersion";
        CLASS_NAME: Reference = "declaringClass";
        METHOD: Reference = "methodName";
        FILE: Reference = "fileName";
        LINE: i32 = "lineNumber";
    }
}

const NATIVE_LINE: i32 = -2;
const UNKNOWN_LINE: i32 = -1;
/// Marks a first frame that is not where the throwable was made, since that one is hidden.
const BELOW_HIDDEN: i64 = i64::MIN;

pub const THROWABLE: NativeTable = natives! {
    "fillInStackTrace" => fill_in,
};

pub const ELEMENT: NativeTable = natives! {
    "initStackTraceElements" => describe_all,
    "initStackTraceElements" "([Ljava/lang/StackTraceElement;Ljava/lang/Throwable;)V" =>
        |env: &Env, elements: Obj, of: Obj| describe_all(env, elements, throwable::BACKTRACE.get(env, of)),
    "initStackTraceElement" => |env: &Env, element: Obj, info: Obj| describe(env, element, stack_walker::frame_of(env, info)?),
};

pub const NULL_POINTER: NativeTable = natives! {
    "getExtendedNPEMessage" => null_message,
};

/// Addresses have 47 bits, which leaves room for the program counter and a flag.
fn pack(frame: Frame<'_>) -> i64 {
    (ptr::from_ref(frame.method).expose_provenance() as i64) << 16 | i64::from(frame.bci)
}

/// # Safety
/// `packed` came from [`pack`], and its class is still loaded.
unsafe fn unpack<'a>(packed: i64) -> Frame<'a> {
    // SAFETY: passed on to the caller.
    let method = unsafe { &*ptr::with_exposed_provenance(((packed & !BELOW_HIDDEN) >> 16) as usize) };
    Frame { method, bci: packed as u16 }
}

/// The frames that a trace shows, up to the limit.
pub fn visible<'a>(env: &'a Env, frames: impl Iterator<Item = Frame<'a>>) -> impl Iterator<Item = Frame<'a>> {
    let limit = Some(env.vm().config().max_trace_depth).filter(|&limit| limit > 0).unwrap_or(usize::MAX);
    frames.filter(|frame| !env.vm().marks(frame.method).contains(Marks::HIDDEN)).take(limit)
}

fn fill_in<'a>(env: &'a Env, this: Obj<'a>) -> Result<Obj<'a>> {
    if !OpenJdk::of(env).options.records_stack_traces {
        return Ok(this);
    }
    let is_own =
        |name| move |frame: &Frame<'_>| frame.method.name() == name && env.is_instance(this, frame.method.class());
    let mut frames = env.frames().skip_while(is_own("fillInStackTrace")).skip_while(is_own("<init>")).peekable();
    let top_is_hidden = frames.peek().is_some_and(|frame| env.vm().marks(frame.method).contains(Marks::HIDDEN));
    let mut packed = SmallVec::<[i64; 64]>::new();
    let mut mortal = SmallVec::<[&Class; 8]>::new();
    for frame in visible(env, frames) {
        packed.push(pack(frame));
        let (class, owner) = (frame.method.class(), frame.method.class().owner());
        if record(class).owner() != Owner::IMMORTAL && mortal.iter().rev().take(4).all(|kept| kept.owner() != owner) {
            mortal.push(class);
        }
    }
    packed.first_mut().filter(|_| top_is_hidden).into_iter().for_each(|first| *first |= BELOW_HIDDEN);
    let mut backtrace = env.new_primitive_array(&packed)?;
    if !mortal.is_empty() {
        let parts: Vec<_> = [backtrace].into_iter().chain(mortal.into_iter().map(|class| env.mirror(class))).collect();
        backtrace = env.array_from(object::CLASS.get(env)?, &parts)?;
    }
    throwable::BACKTRACE.set(env, this, backtrace);
    throwable::DEPTH.set(env, this, packed.len() as i32);
    Ok(this)
}

/// The packed frames of a backtrace. Their classes stay loaded until the caller's handles are freed.
fn recorded<'a>(env: &'a Env, backtrace: Option<Obj<'a>>) -> Result<Vec<i64>> {
    let Some(mut array) = backtrace else { return Ok(Vec::new()) };
    if env.class_of(array).component().is_some_and(|component| !component.is_primitive()) {
        array = env.non_null(env.element(array, 0)?.object())?;
    }
    env.integers(array)
}

fn describe_all(env: &Env, elements: Obj<'_>, backtrace: Option<Obj<'_>>) -> Result<()> {
    // A racing `fillInStackTrace` may have changed the depth, so neither length is trusted.
    for (index, packed) in (0..env.array_length(elements).unwrap_or(0)).zip(recorded(env, backtrace)?) {
        // SAFETY: the backtrace keeps its classes.
        let frame = unsafe { unpack(packed) };
        env.scope(|env| describe(env, env.non_null(env.element(elements, index)?.object())?, frame))?;
    }
    Ok(())
}

/// An element with all that the frames of `class` have in common. Its mirror keeps it, and Java never sees it.
fn template<'a>(env: &'a Env, class: &Class) -> Result<Obj<'a>> {
    if let Some(known) = mirror::ELEMENT.get(env, env.mirror(class)) {
        return Ok(known);
    }
    let object = element::CLASS.allocate(env)?;
    let interned = |text: Option<&str>| text.map(|text| env.literal(&Mutf8Buf::from_escaped(text))).transpose();
    element::MIRROR.set(env, object, env.mirror(class));
    element::LOADER.set(env, object, env.loader_object(class.loader()).and_then(|it| class_loader::NAME.get(env, it)));
    element::MODULE.set(env, object, interned(class.module().name())?);
    element::MODULE_VERSION.set(env, object, interned(class.module().version())?);
    element::CLASS_NAME.set(env, object, class::name(env, class)?);
    element::FILE.set(env, object, class::text(env, class, class::attribute(env, class, |all| all.source_file())?)?);
    mirror::ELEMENT.set(env, env.mirror(class), object);
    Ok(object)
}

fn describe(env: &Env, object: Obj<'_>, frame: Frame<'_>) -> Result<()> {
    let (method, template) = (frame.method, template(env, frame.method.class())?);
    // SAFETY: both are current instances of that final class, and nothing else has the template.
    unsafe { env.vm().heap().copy_body(env.raw(template), env.raw(object)) };
    element::METHOD.set(env, object, env.literal(method.name())?);
    let line = method.info().code().ok().flatten().and_then(|code| code.line_number(frame.bci.into()));
    element::LINE.set(env, object, if method.is_native() { NATIVE_LINE } else { line.map_or(UNKNOWN_LINE, i32::from) });
    Ok(())
}

/// A `StackTraceElement[]`. The frames' classes must be kept loaded meanwhile.
pub fn elements<'a>(env: &'a Env, frames: &[Frame<'_>]) -> Result<Obj<'a>> {
    env.collect_array(element::CLASS.get(env)?, frames, |env, &frame| {
        let object = element::CLASS.allocate(env)?;
        describe(env, object, frame).map(|()| Some(object))
    })
}

/// A copy of the frames of the platform thread `other`, which is stopped.
pub fn snapshot<'a>(env: &'a Env, other: &Env) -> Vec<Frame<'a>> {
    copy(env, visible(other, other.all_frames().skip(other.carried_frames())))
}

/// Handles in the scope of `env` keep the frames' classes loaded.
pub fn copy<'a, 'f>(env: &'a Env, frames: impl Iterator<Item = Frame<'f>>) -> Vec<Frame<'a>> {
    let keep = |frame: Frame<'_>| {
        env.mirror(frame.method.class());
        // SAFETY: that handle lasts for `'a`.
        unsafe { unpack(pack(frame)) }
    };
    frames.map(keep).collect()
}

/// `Thread.dumpThreads`: a trace for each thread, or null for one that is not alive.
pub fn of_threads<'a>(env: &'a Env, threads: Obj<'_>) -> Result<Obj<'a>> {
    let threads = env.objects(threads)?;
    let snapshots = |all: &[&Env]| -> Vec<_> {
        let by_handle: std::collections::HashMap<_, _> =
            all.iter().map(|&other| (ptr::from_ref(other.handle()), other)).collect();
        let find = |object: Option<Obj<'_>>| by_handle.get(&ptr::from_ref(thread::handle(env, object?)?));
        threads.iter().map(|&object| find(object).map(|other| snapshot(env, other))).collect()
    };
    // SAFETY: it only reads the others' frames.
    let traces = unsafe { env.with_all_threads(snapshots) };
    let component = env.array_of(element::CLASS.get(env)?)?;
    env.collect_array(component, traces, |env, frames| frames.map(|frames| elements(env, &frames)).transpose())
}

/// `Thread.getStackTrace0`: null unless the thread is running on an OS thread.
pub fn of_thread<'a>(env: &'a Env, thread: Obj<'_>) -> Result<Option<Obj<'a>>> {
    let own = thread::handle(env, thread).map(ptr::from_ref);
    let find = |all: &[&Env]| {
        all.iter().find_map(|&other| match own {
            Some(handle) => ptr::eq(handle, other.handle()).then(|| snapshot(env, other)),
            None => carries(env, other, thread).then(|| copy(env, visible(other, other.frames()))),
        })
    };
    // SAFETY: it only reads the others' frames.
    unsafe { env.with_all_threads(find) }.map(|frames| elements(env, &frames)).transpose()
}

/// Whether the frames of the virtual `thread` are on the stack of `other`, which is stopped.
pub fn carries(env: &Env, other: &Env, thread: Obj<'_>) -> bool {
    // SAFETY: the thread is only read.
    other.mounted().is_some() && unsafe { other.thread() }.current() == env.raw(thread)
}

fn null_message<'a>(env: &'a Env, this: Obj<'_>) -> Result<Option<Obj<'a>>> {
    let top =
        recorded(env, throwable::BACKTRACE.get(env, this))?.first().copied().filter(|top| top & BELOW_HIDDEN == 0);
    let flag = env.vm().config().flags.get_value("ShowCodeDetailsInExceptionMessages");
    let is_enabled = flag.map_or(env.vm().config().helpful_null_messages, |flag| flag.is_true());
    let Some(top) = top.filter(|_| is_enabled) else { return Ok(None) };
    // SAFETY: the backtrace keeps its classes.
    let Frame { method, bci } = unsafe { unpack(top) };
    let message = runtime::interp::null_message(method.info(), bci.into());
    message.map(|message| env.decode_string(&Mutf8Buf::from_escaped(&message))).transpose()
}
