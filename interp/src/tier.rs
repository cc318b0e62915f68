//! A method's way from cold to compiled.
//!
//! Calls and turns of loops add to its heat. At the first threshold its instructions are fused, and with no compiler
//! the counting ends there. With one, it is profiled for a while, and then asks for machine code until it has some.
#![allow(unsafe_op_in_unsafe_fn)]

use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};

use crate::code::{Code, Ip, Rewriting};
use crate::compiler::{Thresholds, abi};
use crate::exec::{Handler, counting, fusion, link};
use crate::ir::Target;
use crate::profile::{Profile, Subject, Watch};
use crate::{Method, Thread};

/// The heat at which fusing a method is likely to pay. Debug builds do it almost at once, so that short tests reach it.
const WARM: u32 = Thresholds::CALL * if cfg!(debug_assertions) { 2 } else { 120 };

/// A method's counters. A lost update does no harm.
#[derive(Default)]
pub struct Heat {
    now: AtomicU32,
    /// The next threshold.
    next: AtomicU32,
    /// What it was when the method was last called.
    at_call: AtomicU32,
}

impl Heat {
    pub fn get(&self) -> u32 {
        self.now.load(Relaxed)
    }

    /// Counts a turn of a loop, or else a call, and says whether that has reached a threshold.
    #[inline(always)]
    pub fn count(&self, is_turn: bool) -> bool {
        let now = self.get().wrapping_add(if is_turn { 1 } else { Thresholds::CALL });
        self.now.store(now, Relaxed);
        if !is_turn {
            self.at_call.store(now, Relaxed);
        }
        now >= self.next.load(Relaxed)
    }

    fn wait_for(&self, more: u32) {
        self.next.store(self.get().saturating_add(more), Relaxed);
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Cold,
    Warm,
    Profiled,
    Hot,
}

/// Starts to count for a method that has just been translated.
pub unsafe fn begin(thread: &Thread, method: &Method, code: &Code) {
    let compiler = thread.classes().compiler().filter(|_| code.is_counted());
    method.heat.wait_for(compiler.map_or(WARM, |compiler| WARM.min(compiler.thresholds().warm_up)));
    if code.starts_warm {
        advance(thread, method, None);
    } else if method.leaf.is_none() {
        method.set_entry(counting::counted_entry());
    }
}

/// Takes the next step for a method that has reached a threshold, in a call or at the back edge in `cell`.
pub unsafe fn advance(thread: &Thread, method: &Method, cell: Option<usize>) {
    let (code, heat) = (method.code.get().unwrap_unchecked(), &method.heat);
    let mut rewriting = code.rewriting();
    let Some(compiler) = thread.classes().compiler().filter(|_| code.is_counted()) else {
        if std::mem::replace(&mut rewriting.stage, Stage::Hot) == Stage::Cold {
            fusion::fuse(code, 0..code.cells.len());
        }
        heat.next.store(0, Relaxed);
        return stop_counting_calls(method);
    };
    let thresholds = compiler.thresholds();
    let is_due = || heat.get() >= heat.next.load(Relaxed);
    if rewriting.stage == Stage::Cold {
        rewriting.stage = Stage::Warm;
        fusion::fuse(code, 0..code.cells.len());
        heat.next.store(thresholds.warm_up, Relaxed);
    }
    if rewriting.stage == Stage::Warm && is_due() {
        start_profile(method, code, &mut rewriting);
        heat.wait_for(thresholds.profile);
    }
    if !is_due() {
        return;
    }
    if std::mem::replace(&mut rewriting.stage, Stage::Hot) == Stage::Profiled {
        end_profile(code);
    }
    heat.wait_for(thresholds.period);
    drop(rewriting);

    let turns = heat.get().wrapping_sub(heat.at_call.load(Relaxed));
    match cell.and_then(|cell| code.watch(cell)).map(|watch| watch.subject) {
        Some(Subject::Loop(header)) if turns >= thresholds.turns => compiler.request(thread, method, Some(header)),
        _ if turns <= thresholds.period && !method.is_compiled() => {
            compiler.request(thread, method, None);
        }
        _ => {}
    }
}

pub fn stop_counting_calls(method: &Method) {
    if let (Some(code), None) = (method.code.get(), method.leaf) {
        method.set_entry(code.start());
    }
}

/// Says that the method's frame has only now begun to loop in the interpreter.
pub fn restart_turns(method: &Method) {
    method.heat.at_call.store(method.heat.get(), Relaxed);
}

unsafe fn start_profile(method: &Method, code: &Code, rewriting: &mut Rewriting) {
    let profile = code.profile.get_or_init(|| Box::new(Profile::new(code, &code.program(method))));
    rewriting.stage = Stage::Profiled;
    fusion::separate(code);
    profile.watches.iter().for_each(|watch| start_watching(code, watch));
}

/// Has an instruction report to its watch, if it has been linked. The caller holds the code's lock for rewriting.
pub unsafe fn start_watching(code: &Code, watch: &Watch) {
    let ip = Ip::at(&code.cells, watch.cell as usize);
    if !matches!(watch.subject, Subject::Loop(_)) && !ptr::fn_addr_eq(ip.handler(), link::UNLINKED) {
        watch.target.store(ip.handler() as *mut (), Release);
        ip.set_handler(counting::WATCHED);
    }
}

unsafe fn end_profile(code: &Code) {
    for watch in code.profile.get().iter().flat_map(|profile| &profile.watches) {
        let ip = Ip::at(&code.cells, watch.cell as usize);
        if ptr::fn_addr_eq(ip.handler(), counting::WATCHED) {
            ip.set_handler(std::mem::transmute::<*mut (), Handler>(watch.target.load(Acquire)));
        }
    }
    fusion::fuse(code, 0..code.cells.len());
}

/// Notes that compiled code has guessed wrongly about the instruction in `cell`, and watches what happens there next.
pub unsafe fn refute(method: &Method, cell: usize, thresholds: Thresholds) {
    /// Enough heat for a few exits to be seen.
    const SECOND_LOOK: u32 = 100 * Thresholds::CALL;
    let code = method.code.get().unwrap_unchecked();
    let mut rewriting = code.rewriting();
    code.mark(cell, code.marks(cell).refuted());
    if rewriting.stage != Stage::Profiled {
        start_profile(method, code, &mut rewriting);
        method.heat.wait_for(SECOND_LOOK.min(thresholds.profile));
    }
}

/// Changes the machine code of a method or of one of its loops, provided that it is `old` if that is given.
pub unsafe fn redirect(method: &Method, header: Option<Target>, old: Option<usize>, new: Option<usize>) {
    let code = method.code.get().unwrap_unchecked();
    let rewriting = code.rewriting();
    let is_expected = |current: usize| old.is_none_or(|old| old == current);
    if header.is_none() && is_expected(method.body_code.load(Relaxed)) {
        let address = new.unwrap_or(abi::interpret as *const () as usize);
        method.body_code.store(address, Release);
        if method.leaf.is_none() {
            method.machine_code.store(address, Release);
            method.set_entry(if new.is_some() { counting::compiled_entry() } else { counting::counted_entry() });
        }
    }
    for watch in code.profile.get().iter().flat_map(|profile| &profile.watches) {
        let is_its = matches!(watch.subject, Subject::Loop(start) if Some(start) == header);
        if is_its && is_expected(watch.target.load(Relaxed).addr()) {
            watch.target.store(ptr::without_provenance_mut(new.unwrap_or(0)), Release);
            Ip::at(&code.cells, watch.cell as usize).set_handler(counting::back_edge(new.is_some()));
        }
    }
    if new.is_none() && rewriting.stage == Stage::Hot {
        method.heat.wait_for(0);
    }
}
