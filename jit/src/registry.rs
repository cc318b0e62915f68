//! The life of machine code: it is installed, then *retired* so that no call enters it, and freed once it has no frame.
//!
//! Code whose assumptions no longer hold is also *invalidated*: its frames go to the interpreter as they are returned to.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use heap::{Heap, Owner};
use interp::Class;
use interp::compiler::Compiled;
use interp::compiler::abi::Stub;

use crate::cache::Space;
use crate::hierarchy::Hierarchy;
use crate::needs::Needs;
use crate::queue::Job;
use crate::{Happening, Jit};

/// A piece of machine code.
pub struct Record {
    pub compiled: Compiled,
    pub id: u32,
    pub range: Range<usize>,
    pub needs: Needs,
    /// How many times an exit has shown one of its guesses to be wrong.
    pub refutations: AtomicU32,
    /// How many of those it takes for the method to be compiled again.
    pub patience: u32,
}

impl Record {
    pub fn job(&self) -> Job {
        Job { method: self.compiled.method, header: self.compiled.header }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Past {
    /// How many times a job has been compiled.
    pub attempts: u32,
    /// How many nodes it last came to.
    pub nodes: usize,
}

/// What is known of one job.
#[derive(Default)]
pub struct History {
    pub installed: Option<Arc<Record>>,
    pub past: Past,
    pub is_hopeless: bool,
}

#[derive(Default)]
pub struct Registry {
    pub histories: HashMap<Job, History>,
    retired: Vec<Arc<Record>>,
    pub hierarchy: Hierarchy,
    /// The code that has assumptions about each class.
    assuming: HashMap<NonNull<Class>, Vec<Arc<Record>>>,
    /// The code that relies on settled fields.
    settling: Vec<Arc<Record>>,
    pub space: Space,
    /// Whether code has been refused since any was last freed.
    pub is_full: bool,
    /// After the system has refused a resource, nothing is compiled before this time.
    pub retry_time: Option<Instant>,
}

// SAFETY: the pointers name records that are `Sync`.
unsafe impl Send for Registry {}

impl Registry {
    /// Whether a compilation could be installed now.
    pub fn accepts_code(&self) -> bool {
        !self.is_full && self.retry_time.is_none_or(|time| Instant::now() >= time)
    }

    fn add_retired(&mut self, record: Arc<Record>) {
        // Only the collections from now on count.
        record.compiled.seen.store(false, Relaxed);
        self.retired.push(record);
    }

    /// # Safety
    /// The code is in the cache, and its assumptions hold.
    pub unsafe fn install(&mut self, record: Arc<Record>, jit: &Jit) {
        let classes: HashSet<_> = record.needs.assumptions.iter().map(|assumption| assumption.class).collect();
        classes.into_iter().for_each(|class| self.assuming.entry(class).or_default().push(record.clone()));
        self.settling.extend((!record.needs.settled.is_empty()).then(|| record.clone()));
        // SAFETY: passed on to the caller.
        unsafe { record.compiled.install() };
        if let Some(old) = self.histories.entry(record.job()).or_default().installed.replace(record) {
            jit.report(old.id, old.job(), Happening::Retired("replaced"));
            self.add_retired(old);
        }
    }

    pub fn retire(&mut self, record: &Record, why: &'static str, jit: &Jit) {
        let installed =
            self.histories.get_mut(&record.job()).and_then(|it| it.installed.take_if(|it| it.id == record.id));
        if let Some(installed) = installed {
            // SAFETY: code is retired before its method is freed.
            unsafe { record.compiled.uninstall() };
            jit.report(record.id, record.job(), Happening::Retired(why));
            self.add_retired(installed);
        }
    }

    /// # Safety
    /// The world is stopped.
    pub unsafe fn invalidate(&mut self, record: &Record, why: &'static str, jit: &Jit) {
        self.retire(record, why, jit);
        if !record.compiled.invalid.swap(true, Relaxed) {
            for call in &record.compiled.calls {
                let written = jit.cache().write_call(record.compiled.start + call.offset as usize, Stub::Invalid);
                written.expect("the page has been written before, so it needs no memory");
            }
        }
    }

    /// The valid code that the new `class` would make wrong.
    pub fn broken_by(&self, class: &Class, jit: &Jit) -> Vec<Arc<Record>> {
        let mut broken = Vec::new();
        for above in std::iter::successors(class.superclass(), |class| class.superclass()).map(NonNull::from) {
            let is_broken = |record: &&Arc<Record>| {
                let mut assumptions = record.needs.assumptions.iter().filter(|assumption| assumption.class == above);
                // SAFETY: code is freed before anything that it names.
                !record.compiled.invalid.load(Relaxed) && assumptions.any(|it| !unsafe { it.allows(class, &*jit.host) })
            };
            broken.extend(self.assuming.get(&above).into_iter().flatten().filter(is_broken).cloned());
        }
        broken
    }

    /// The valid code that relies on a field which has changed.
    pub fn unsettled(&self, heap: &Heap) -> Vec<Arc<Record>> {
        // SAFETY: code is freed before its roots are, and whoever has the registry holds up collections.
        let is_stale =
            |record: &&Arc<Record>| !record.needs.settled.iter().all(|settled| unsafe { settled.holds(heap) });
        self.settling.iter().filter(|record| !record.compiled.invalid.load(Relaxed)).filter(is_stale).cloned().collect()
    }

    /// Every piece of code.
    pub fn records(&self) -> Vec<Arc<Record>> {
        self.histories.values().filter_map(|history| history.installed.as_ref()).chain(&self.retired).cloned().collect()
    }

    /// Frees the retired code that the collection which has just ended found no frame of, on a stack or suspended.
    ///
    /// # Safety
    /// The world is stopped, and the collection has visited every thread's roots.
    pub unsafe fn sweep(&mut self, jit: &Jit) {
        // SAFETY: no stack has a frame of code that the collection has not seen.
        let is_unseen = |code: &Compiled| !code.seen.swap(false, Relaxed) && !unsafe { code.release_token(&jit.heap) };
        let unseen: Vec<_> = self.retired.extract_if(.., |record| is_unseen(&record.compiled)).collect();
        unseen.iter().for_each(|record| self.free(record, &[], jit));
    }

    /// Frees all that mentions `dead` owners. It has no frames, since those would have kept them alive.
    pub fn unload(&mut self, dead: &[Owner], jit: &Jit) {
        let is_doomed = |record: &Record| record.needs.owners().any(|owner| dead.contains(&owner));
        self.records().iter().filter(|it| is_doomed(it)).for_each(|record| self.retire(record, "class unloaded", jit));
        let doomed: Vec<_> = self.retired.extract_if(.., |record| is_doomed(record)).collect();
        doomed.iter().for_each(|record| self.free(record, dead, jit));
        self.records().iter().flat_map(|record| &record.needs.caches).for_each(|cache| cache.clear());
        self.histories.retain(|job, _| !dead.contains(&job.owner()));
        self.hierarchy.remove(dead);
    }

    /// The roots of `dead` owners go with those.
    fn free(&mut self, record: &Record, dead: &[Owner], jit: &Jit) {
        for assumption in &record.needs.assumptions {
            self.assuming.entry(assumption.class).or_default().retain(|other| other.id != record.id);
            if self.assuming[&assumption.class].is_empty() {
                self.assuming.remove(&assumption.class);
            }
        }
        if !record.needs.settled.is_empty() {
            self.settling.retain(|other| other.id != record.id);
        }
        jit.free_roots(record.needs.roots.iter().filter(|(_, owner)| !dead.contains(owner)));
        // SAFETY: the code is being freed.
        unsafe { record.compiled.free_token(&jit.heap) };
        self.space.give_back(record.range.clone());
        self.is_full = false;
    }
}

// SAFETY: the pointers name records that are `Sync`.
unsafe impl Send for Record {}
// SAFETY: as for `Send`.
unsafe impl Sync for Record {}
