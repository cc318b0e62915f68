//! The threads that help with large collections. None is started before the first of those.

use std::hint::spin_loop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex};

use crate::Config;
use crate::config::MAX_DEFAULT_THREADS;
use crate::mutator::OnDrop;

/// About 100 microseconds. On a busy machine, yielding any sooner would lose a whole time slice for nothing.
const SPINS: u32 = 4096;
const HELPER_STACK: usize = 256 << 10;

type Job<'a> = &'a (dyn Fn() + Sync);

pub(super) struct Crew {
    /// How many threads may work, the collecting one included.
    size: Option<usize>,
    container_support: bool,
    /// Whether the collection at hand is likely to be worth sharing.
    pub expects_much: bool,
    /// Whether to share even the smallest job, and wait for helpers to join it, in order to expose races.
    pub is_eager: bool,
    board: Arc<Board>,
    helpers: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Board {
    notice: Mutex<Notice>,
    posted: Condvar,
    working: AtomicUsize,
}

#[derive(Default)]
struct Notice {
    job: Option<Job<'static>>,
    number: u64,
    /// How many helpers have joined the job, and the most that joined any since this was last asked.
    joined: usize,
    most_joined: usize,
    dismissed: bool,
}

impl Crew {
    pub fn new(config: &Config) -> Crew {
        let is_eager = config.stress_interval != 0 && config.threads.is_some();
        Crew {
            size: config.threads,
            container_support: config.container_support,
            expects_much: false,
            is_eager,
            board: Arc::default(),
            helpers: Vec::new(),
        }
    }

    pub fn has_helpers(&mut self) -> bool {
        let processors = || crate::os::count_processors(self.container_support).min(MAX_DEFAULT_THREADS);
        let size = *self.size.get_or_insert_with(processors);
        while self.helpers.len() + 1 < size {
            let board = Arc::clone(&self.board);
            match thread::Builder::new().name("GC helper".into()).stack_size(HELPER_STACK).spawn(move || board.serve())
            {
                Ok(helper) => self.helpers.push(helper),
                // The collecting thread can do everything alone.
                Err(_) => break,
            }
        }
        !self.helpers.is_empty()
    }

    /// Runs `lead` here, and `help` on each helper that wakes before `lead` ends.
    pub fn run(&mut self, lead: impl FnOnce(), help: Job<'_>) {
        let board = &*self.board;
        let mut notice = board.notice.lock();
        // SAFETY: before `help` goes out of scope, the guard below withdraws it and waits for all who took it.
        notice.job = Some(unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(help) });
        notice.number += 1;
        notice.joined = 0;
        drop(notice);
        let _withdraw = OnDrop(|| {
            board.notice.lock().job = None;
            spin_until(|| board.working.load(Acquire) == 0);
        });
        board.posted.notify_all();
        spin_until(|| !self.is_eager || board.notice.lock().joined > 0);
        lead();
    }

    /// The most threads that have worked together since the last call.
    pub fn take_headcount(&mut self) -> usize {
        1 + std::mem::take(&mut self.board.notice.lock().most_joined)
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        self.board.notice.lock().dismissed = true;
        self.board.posted.notify_all();
        for helper in self.helpers.drain(..) {
            helper.join().expect("helpers abort rather than unwind");
        }
    }
}

impl Board {
    fn serve(&self) {
        let mut last = 0;
        loop {
            let mut notice = self.notice.lock();
            self.posted
                .wait_while(&mut notice, |notice| !notice.dismissed && (notice.job.is_none() || notice.number == last));
            let Some(job) = notice.job else { return };
            last = notice.number;
            notice.joined += 1;
            notice.most_joined = notice.most_joined.max(notice.joined);
            self.working.fetch_add(1, Relaxed);
            drop(notice);
            // A half-collected heap cannot be recovered.
            catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|_| std::process::abort());
            self.working.fetch_sub(1, Release);
        }
    }
}

/// Waits for another collector thread, making way for it if it has lost its processor.
pub(super) fn spin_until(mut done: impl FnMut() -> bool) {
    let mut spins = 0u32;
    while !done() {
        spins = spins.saturating_add(1);
        if spins < SPINS { spin_loop() } else { thread::yield_now() }
    }
}
