//! The methods that wait to be compiled. The one that is gaining heat fastest goes first.

use std::ptr::NonNull;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use heap::Owner;
use interp::Method;
use interp::compiler::Target;

/// A method, or one of its loops.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Job {
    pub method: NonNull<Method>,
    pub header: Option<Target>,
}

impl Job {
    pub fn method<'m>(self) -> &'m Method {
        // SAFETY: whatever holds a job forgets it when its method is unloaded, or keeps that from happening.
        unsafe { self.method.as_ref() }
    }

    pub fn owner(self) -> Owner {
        self.method().class().owner()
    }

    /// A method has one job at a time for its loops.
    fn key(self) -> (NonNull<Method>, bool) {
        (self.method, self.header.is_some())
    }
}

struct Waiting {
    job: Job,
    /// The method's heat when it was last looked at.
    heat: u32,
    /// What it has gained, where the more recent counts for more.
    urgency: f32,
}

#[derive(Default)]
pub struct Queue {
    waiting: HashMap<(NonNull<Method>, bool), Waiting>,
    running: Vec<Job>,
    last_look: Option<Instant>,
    /// How many times a job has been asked for, and when that began.
    requests: usize,
    first_request: Option<Instant>,
    pub workers: usize,
    pub idle: usize,
    pub is_closed: bool,
}

// SAFETY: methods are `Sync`.
unsafe impl Send for Queue {}

impl Queue {
    /// Adds a job, or if it is there already gives it `credit` more heat.
    pub fn add(&mut self, job: Job, credit: u32) {
        /// A loop that asks has run for long already, so it counts for more.
        const LOOP: usize = 10;
        self.requests += if job.header.is_some() { LOOP } else { 1 };
        self.first_request.get_or_insert_with(Instant::now);
        if self.is_closed || self.running.iter().any(|running| running.key() == job.key()) {
            return;
        }
        let waiting =
            self.waiting.entry(job.key()).or_insert_with(|| Waiting { job, heat: job.method().heat(), urgency: 0.0 });
        (waiting.job, waiting.urgency) = (job, waiting.urgency + credit as f32);
    }

    /// Whether the program has shown that it is not a short one: by so many `requests`, or by the time that they have taken.
    pub fn is_worth_starting(&self, requests: usize) -> bool {
        const LONG: Duration = Duration::from_millis(100);
        self.requests > requests || self.first_request.is_some_and(|first| first.elapsed() > LONG)
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn has(&self, job: Job) -> bool {
        self.waiting.contains_key(&job.key()) || self.running.contains(&job)
    }

    pub fn start(&mut self) -> Option<Job> {
        /// In seconds. A method whose callers have been compiled, with it inside them, should soon sink.
        const HALF_LIFE: f32 = 0.03;
        let now = Instant::now();
        let elapsed = self.last_look.replace(now).map_or(0.0, |last| (now - last).as_secs_f32());
        let fading = (-elapsed / HALF_LIFE).exp2();
        for waiting in self.waiting.values_mut() {
            let before = std::mem::replace(&mut waiting.heat, waiting.job.method().heat());
            // Threads that count at once can set the heat back a little.
            waiting.urgency = waiting.urgency * fading + (waiting.heat.wrapping_sub(before) as i32).max(0) as f32;
        }
        let job = self.waiting.values().max_by(|a, b| a.urgency.total_cmp(&b.urgency))?.job;
        self.waiting.remove(&job.key());
        self.running.push(job);
        Some(job)
    }

    pub fn finish(&mut self, job: Job) {
        self.running.retain(|&running| running != job);
    }

    pub fn forget(&mut self, is_unwanted: impl Fn(Job) -> bool) {
        self.waiting.retain(|_, waiting| !is_unwanted(waiting.job));
    }
}
