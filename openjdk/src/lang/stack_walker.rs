//! `StackWalker`, which takes a stack's frames in batches.

use std::ptr;

use runtime::{Env, Frame, Marks, Method, NativeTable, Obj, Result, Value, args, natives};

use super::continuation;
use crate::invoke::member_name;
use crate::reflect::members::method_modifiers;
use crate::release::{FrameRecords, Release};

runtime::known! {
    mod stack_walker = "java/lang/StackWalker" {}
    mod walker = "java/lang/StackStreamFactory$AbstractStackWalker" {
        WALK = "doStackWalk" "(JIIII)Ljava/lang/Object;";
    }
    mod class_info = "java/lang/ClassFrameInfo" {
        SUBJECT: Reference = "classOrMemberName";
        FLAGS: i32 = "flags";
    }
    mod frame_info = "java/lang/StackFrameInfo" {
        MEMBER: Reference = "memberName";
        NAME: Reference = "name";
        TYPE: Reference = "type";
        BCI: i32 = "bci";
    }
    mod resolved = "java/lang/invoke/ResolvedMethodName" {
        HOLDER: Reference = "vmholder";
        METHOD: i64 = "vmTarget";
    }
}

const CLASSES_ONLY: i64 = 0x2;
const CALLER_CLASS: i64 = 0x4;
const SHOW_HIDDEN: i64 = 0x20;

pub const FACTORY: NativeTable = natives! {
    "checkStackWalkModes" => |_: &Env| true,
};

pub const WALKER: NativeTable = natives! {
    "callStackWalk" "(JIII[Ljava/lang/Object;)Ljava/lang/Object;" =>
        |env, this, mode: i64, skip, size, start, buffer| begin(env, this, mode, skip, None, None, size, start, buffer),
    "callStackWalk"
        "(JILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)Ljava/lang/Object;" =>
        begin::<i64>,
    "callStackWalk"
        "(IILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)Ljava/lang/Object;" =>
        begin::<i32>,
    "fetchStackFrames" "(JJII[Ljava/lang/Object;)I" =>
        |env: &Env, _: Obj, mode: i64, anchor: i64, count: i32, start: i32, buffer: Obj| {
            fill(env, mode, anchor, start..start + count, buffer)
        },
    "fetchStackFrames" "(IJIII[Ljava/lang/Object;)I" =>
        |env: &Env, _: Obj, mode: i32, anchor: i64, _last: i32, size: i32, start: i32, buffer: Obj| {
            fill(env, mode.into(), anchor, start..size, buffer).map(|end| end - start)
        },
    "setContinuation" => |env: &Env, _: Obj, anchor: i64, _buffer: Obj, next: Obj| walk_on(env, anchor, next),
};

pub const FRAME_INFO: NativeTable = natives! {
    "expandStackFrameInfo" => expand,
};

/// The frames that a walk has yet to deliver. They stay as they are, since the walk runs above them.
type Remaining<'a> = Box<dyn Iterator<Item = Frame<'a>> + 'a>;

#[allow(clippy::too_many_arguments)]
fn begin<'a, Mode: Into<i64>>(
    env: &'a Env,
    this: Obj<'_>,
    mode: Mode,
    skip: i32,
    _scope: Option<Obj<'_>>,
    suspended: Option<Obj<'_>>,
    size: i32,
    start: i32,
    buffer: Obj<'_>,
) -> Result<Value<'a>> {
    let mode = mode.into();
    let is_walking = |class| stack_walker::CLASS.is(class) || walker::CLASS.is_superclass_of(class);
    let own = move || env.frames().skip_while(move |frame| is_walking(frame.method.class())).skip(skip as usize);
    let first = || own().map(|frame| frame.method).find(|method| is_shown(env, mode, method));
    let asking = (mode & CALLER_CLASS != 0).then(first).flatten();
    if let Some(method) = asking.filter(|method| env.vm().marks(method).contains(Marks::CALLER_SENSITIVE)) {
        let message = format!("StackWalker::getCallerClass called from @CallerSensitive '{method}' method");
        return Err(env.throw_new("java/lang/UnsupportedOperationException", message));
    }
    let mut remaining: Remaining<'a> = suspended.map_or_else(|| Box::new(own()) as _, |it| frames_of(env, it));
    let anchor = (&raw mut remaining).expose_provenance() as i64;
    let is_flagged = Release::of(env).frames == FrameRecords::Flagged;
    let end = fill(env, mode, anchor, start..if is_flagged { size } else { start + size }, buffer)?;
    walker::WALK.call(env, args![this, anchor, skip, if is_flagged { end - start } else { size }, start, end])
}

fn is_shown(env: &Env, mode: i64, method: &Method) -> bool {
    mode & SHOW_HIDDEN != 0 && mode & CALLER_CLASS == 0 || !env.vm().marks(method).contains(Marks::HIDDEN)
}

fn frames_of<'a>(env: &'a Env, suspended: Obj<'_>) -> Remaining<'a> {
    // SAFETY: the library keeps a continuation from running while it is walked.
    Box::new(unsafe { continuation::contents(env, suspended) }.frames.into_iter())
}

/// # Safety
/// `anchor` is that of a call of `begin` on this thread, which has not returned.
unsafe fn remaining<'a>(anchor: i64) -> &'a mut Remaining<'a> {
    // SAFETY: passed on to the caller.
    unsafe { &mut *ptr::with_exposed_provenance_mut(anchor as usize) }
}

/// Goes on with the continuation that the last one was running in. It keeps its own classes loaded.
fn walk_on(env: &Env, anchor: i64, next: Obj<'_>) {
    // SAFETY: the walker checks its thread and its state before it passes an anchor back.
    *unsafe { remaining(anchor) } = frames_of(env, next);
}

/// Describes the next frames in `places` of `buffer`, and gives the index after the last.
fn fill(env: &Env, mode: i64, anchor: i64, places: std::ops::Range<i32>, buffer: Obj<'_>) -> Result<i32> {
    // SAFETY: the walker checks its thread and its state before it passes an anchor back.
    let remaining = unsafe { remaining(anchor) }.filter(|frame| is_shown(env, mode, frame.method));
    let room = env.array_length(buffer).unwrap_or(0).min(places.end as usize);
    let (records, classes_only) = (Release::of(env).frames, mode & CLASSES_ONLY != 0);
    let mut end = places.start;
    for (index, Frame { method, bci }) in (places.start as usize..room).zip(remaining) {
        end += 1;
        let holder = env.mirror(method.class());
        if classes_only && records == FrameRecords::MemberNames {
            env.set_element(buffer, index, holder.into())?;
            continue;
        }
        let info = env.non_null(env.element(buffer, index)?.object())?;
        if records == FrameRecords::MemberNames {
            member_name::set_method(env, env.non_null(frame_info::MEMBER.get(env, info))?, method);
        } else {
            class_info::SUBJECT.set(env, info, if classes_only { holder } else { resolved_name(env, method)? });
            class_info::FLAGS.set(env, info, class_info::FLAGS.get(env, info) | flags(env, method));
        }
        if !classes_only {
            frame_info::BCI.set(env, info, bci);
        }
    }
    Ok(end)
}

fn flags(env: &Env, method: &Method) -> i32 {
    let bits = [(Marks::CALLER_SENSITIVE, member_name::CALLER_SENSITIVE), (Marks::HIDDEN, member_name::HIDDEN)];
    let marks = env.vm().marks(method);
    bits.iter().filter(|(mark, _)| marks.contains(*mark)).fold(method_modifiers(method), |flags, (_, bit)| flags | bit)
}

fn resolved_name<'a>(env: &'a Env, method: &Method) -> Result<Obj<'a>> {
    let name = resolved::CLASS.allocate(env)?;
    resolved::HOLDER.set(env, name, env.mirror(method.class()));
    resolved::METHOD.set(env, name, ptr::from_ref(method).expose_provenance() as i64);
    Ok(name)
}

/// The frame that a `StackFrameInfo` describes.
pub fn frame_of<'a>(env: &'a Env, info: Obj<'_>) -> Result<Frame<'a>> {
    let method = match Release::of(env).frames {
        FrameRecords::MemberNames => member_name::method(env, env.non_null(frame_info::MEMBER.get(env, info))?)?,
        FrameRecords::Flagged => {
            let address = resolved::METHOD.get(env, env.non_null(class_info::SUBJECT.get(env, info))?);
            // SAFETY: `resolved_name` stored the address, with the class that keeps it valid.
            unsafe { &*ptr::with_exposed_provenance(address as usize) }
        }
    };
    Ok(Frame { method, bci: frame_info::BCI.get(env, info) as u16 })
}

fn expand(env: &Env, info: Obj<'_>) -> Result<()> {
    let method = frame_of(env, info)?.method;
    frame_info::NAME.set(env, info, env.literal(method.name())?);
    if frame_info::TYPE.get(env, info).is_none() {
        frame_info::TYPE.set(env, info, env.decode_string(method.descriptor())?);
    }
    Ok(())
}
