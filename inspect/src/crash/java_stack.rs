//! The Java frames of the thread that has crashed.
//!
//! A thread records its top frame only when it calls the VM or C. In between, that frame must be recovered from the
//! registers. Each guess is tried in a child process, where a wrong one faults or finds no frame.

use std::fs::File;
use std::io::{self, Write};
use std::ptr;

use runtime::interp::Thread;
use runtime::{Env, Frame, Method, method_of_record};

use super::native_stack::{find_file, walk_frames};
use super::process::{SignalContext, run_isolated};
use crate::names::{line_number, source_file};
use crate::peek::Still;

const MAX_FRAME_COUNT: usize = 1024;
/// How many native frames may lie between the interpreter and a fault in one of its helper functions.
const MAX_HELPER_DEPTH: usize = 5;

fn get_current_env<'a>() -> Option<&'a Env> {
    // SAFETY: the environment is the calling thread's own, and the thread never runs on.
    Env::current().map(|env| unsafe { env.as_ref() })
}

fn get_thread(env: &Env) -> &Thread {
    // SAFETY: this module only walks its frames.
    unsafe { env.thread() }
}

pub fn write_thread(mut output: &File) -> io::Result<()> {
    let Some(env) = get_current_env() else { return writeln!(output, "not a Java thread") };
    // SAFETY: no other thread runs in this process. A collection that was under way can at worst make this fault.
    let thread = crate::jdk::Thread::of(unsafe { Still::new(env.vm()) }, env);
    let state = if env.mutator().is_inside() { "in Java or the VM" } else { "in native code" };
    write!(output, "JavaThread [{state}, id={}] \"", env.handle().os_id())?;
    thread.list_name_characters().try_for_each(|character| write!(output, "{}", character.escape_debug()))?;
    writeln!(output, "\"")
}

pub fn write_frames(mut output: &File, signal: Option<&SignalContext>) -> io::Result<()> {
    let Some(env) = get_current_env() else { return Ok(()) };
    let thread = get_thread(env);
    if env.mutator().is_inside() {
        if signal.is_some_and(|signal| try_interpreted_frames(output, env, signal)) {
            return Ok(());
        }
        if thread.is_top_frame_compiled() && try_compiled_frames(output, env, signal) {
            return Ok(());
        }
        writeln!(output, "[as of the thread's last call into the VM]")?;
    }
    write_recorded_frames(&mut output, env, None)
}

/// Writes the frames if `recover` finds the top one, and all can be read. It gives any method that runs above them.
fn try_recovery<'e>(
    output: &File,
    env: &'e Env,
    recover: impl FnOnce(&'e Thread) -> Option<Option<&'e Method>>,
) -> bool {
    run_isolated(|| {
        let running = recover(get_thread(env)).ok_or(io::ErrorKind::NotFound)?;
        write_recorded_frames(&mut io::sink(), env, running)?;
        write_recorded_frames(&mut &*output, env, running)
    })
}

fn try_interpreted_frames(output: &File, env: &Env, signal: &SignalContext) -> bool {
    let try_registers = |registers: &[usize]| {
        registers.iter().filter(|&&value| get_thread(env).is_in_java_stack(value)).any(|&frame_pointer| {
            try_recovery(output, env, |thread| {
                // SAFETY: it runs in a child process, which only walks the frames.
                unsafe { thread.recover_interpreted(frame_pointer, registers) }.then_some(None)
            })
        })
    };
    let (mut is_written, mut depth) = (false, 0);
    if find_file(signal.get_program_counter()).is_some() {
        is_written = try_registers(&signal.registers);
        walk_frames(Some(signal), &mut |frame| {
            let is_helper_caller =
                (1..=MAX_HELPER_DEPTH).contains(&depth) && find_file(frame.program_counter).is_some();
            is_written = is_written || is_helper_caller && try_registers(&frame.read_registers());
            depth += 1;
        });
    }
    is_written
}

fn try_compiled_frames(output: &File, env: &Env, signal: Option<&SignalContext>) -> bool {
    let mut last_frame = None;
    walk_frames(signal, &mut |frame| {
        last_frame = Some((frame.program_counter, frame.get_stack_pointer(), frame.read_registers()[0]));
    });
    let Some((program_counter, stack_pointer, frame_pointer)) = last_frame else { return false };
    // A stub with no frame of its own has its return address in one of the first two words.
    let slots = (stack_pointer..frame_pointer).step_by(size_of::<usize>()).take(2);
    // SAFETY: the words are in this thread's stack.
    let words = slots.map(|address| unsafe { ptr::with_exposed_provenance::<usize>(address).read() });
    let addresses = [program_counter].into_iter().chain(words).filter(|&address| find_file(address).is_none());
    addresses.map(Some).chain([None]).any(|address| {
        try_recovery(output, env, |thread| {
            // SAFETY: it runs in a child process, which only walks the frames.
            Some(unsafe { thread.recover_compiled(frame_pointer, address).map(|method| method_of_record(method)) })
        })
    })
}

fn write_recorded_frames(output: &mut dyn Write, env: &Env, running: Option<&Method>) -> io::Result<()> {
    if let Some(method) = running {
        writeln!(output, "J  {}.{}{} [or a method inlined in it]", method.class(), method.name(), method.descriptor())?;
    }
    for frame in env.all_raw_frames().take(MAX_FRAME_COUNT) {
        // SAFETY: the frame is of this VM.
        let method = unsafe { method_of_record(frame.method()) };
        let kind = if frame.is_compiled() { 'J' } else { 'j' };
        write!(output, "{kind}  {}.{}{}", method.class(), method.name(), method.descriptor())?;
        let Some(bci) = frame.bci() else {
            writeln!(output, " (Native Method)")?;
            continue;
        };
        match source_file(method.class()).zip(line_number(Frame { method, bci })) {
            Some((file, line)) => writeln!(output, "+{bci} ({file}:{line})")?,
            None => writeln!(output, "+{bci}")?,
        }
    }
    Ok(())
}
