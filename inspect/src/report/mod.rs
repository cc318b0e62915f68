//! `--memory-report`: one page that shows how a run used each memory area.

mod chart;
mod page;
mod record;
mod survey;
mod tables;
#[cfg(test)]
mod tests;
mod timeline;
mod units;

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, Weak};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use runtime::heap::{Collection, Event};
use runtime::{Class, Env, Observer, Shortage, Vm};

use self::record::{Amount, Census, Pause, Record, Sample, add_promoted, shorten};
use crate::jdk;
use crate::peek::{self, Still, Stopped};
use crate::text::complain;

/// Between collections, the areas are measured this often.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);
/// A VM that is killed leaves the last draft, which is at most this old.
const DRAFT_INTERVAL: Duration = Duration::from_secs(2);

thread_local! {
    /// The thread `main` ends, and goes on under another name.
    static IS_BOOKED: Cell<bool> = const { Cell::new(false) };
}

/// Why a report cannot be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the memory report to {}: {source}", path.display())]
pub struct ReportError {
    /// The report's file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub source: io::Error,
}

/// Records a VM's use of memory, and writes it as one self-contained HTML page.
///
/// The page is drafted from time to time while the VM runs, so that even one that is killed leaves a report.
#[derive(Debug)]
pub struct MemoryReport(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// Whoever holds it reaches no safepoint.
    state: Mutex<State>,
    path: PathBuf,
    /// `None` once the last page is written.
    file: Mutex<Option<File>>,
    /// A pipe gets no drafts.
    can_rewrite: bool,
    sampler: Once,
}

#[derive(Debug)]
struct State {
    record: Record,
    /// The old generation's size after the last collection.
    old_booked: usize,
}

impl MemoryReport {
    /// Makes the file, for a run that `title` names. It replaces an existing one only if that is named like a page.
    pub fn create(path: impl AsRef<Path>, title: &str) -> Result<Self, ReportError> {
        let path = path.as_ref();
        let (file, can_rewrite) = open(path).map_err(|source| ReportError { path: path.into(), source })?;
        let state = Mutex::new(State { record: Record::new(shorten(title)), old_booked: 0 });
        Ok(Self(Arc::new(Shared {
            state,
            path: path.into(),
            file: Mutex::new(Some(file)),
            can_rewrite,
            sampler: Once::new(),
        })))
    }

    /// Starts recording `vm`. Promotions are shown only if its heap has
    /// [`promotions_by_shape`](runtime::heap::Config::promotions_by_shape) set.
    pub fn watch(self, vm: &Vm) {
        let mut state = self.0.state.lock();
        state.record.config = vm.config().heap.clone();
        state.record.heap_limit = vm.heap().layout().max_young + vm.heap().layout().max_old;
        state.record.sample(Duration::ZERO, Sample { heap: vm.heap().usage(), ..Sample::default() });
        drop(state);
        self.0.draft();
        vm.observe(Arc::new(ReportObserver(self.0)));
    }
}

/// Also tells whether the file is the report's alone.
fn open(path: &Path) -> io::Result<(File, bool)> {
    let is_page = path.extension().is_some_and(|it| ["html", "htm"].iter().any(|end| it.eq_ignore_ascii_case(end)));
    match fs::symlink_metadata(path).ok().filter(|_| !is_page) {
        // Such as `/dev/stdout`, which may lead to a log.
        Some(existing) if !existing.is_file() => Ok((File::options().append(true).open(path)?, false)),
        Some(existing) if existing.len() > 0 => {
            Err(io::Error::other("the file exists, and its name does not end in .html"))
        }
        _ => {
            let file = File::create(path)?;
            let is_regular = file.metadata()?.is_file();
            Ok((file, is_regular))
        }
    }
}

fn measure(heap: Still<'_>) -> Sample {
    let vm = heap.vm();
    let (metaspace, code) = (vm.universe().metaspace_bytes(), vm.code_cache().map_or(0, |cache| cache.used));
    Sample { heap: vm.heap().usage(), metaspace, code, direct: jdk::direct_memory(heap) }
}

impl Shared {
    fn keep_sampling(&self, vm: &Weak<Vm>) {
        let mut next_draft = Instant::now();
        while let Some(vm) = vm.upgrade() {
            let is_draft_due = self.can_rewrite && Instant::now() >= next_draft;
            if !self.sample(&vm, is_draft_due) {
                return;
            }
            if is_draft_due {
                self.draft();
                next_draft = Instant::now() + (vm.started().elapsed() / 8).min(DRAFT_INTERVAL);
            }
            drop(vm);
            thread::sleep(SAMPLE_INTERVAL);
        }
    }

    /// Gives false if the VM has ended.
    fn sample(&self, vm: &Vm, with_loaders: bool) -> bool {
        // It is no thread of the VM's, so programs do not see it.
        let _inside = vm.heap().attach();
        // SAFETY: that mutator keeps collections out.
        let heap = unsafe { Still::new(vm) };
        let record = &mut self.state.lock().record;
        if !record.has_ended {
            record.sample(vm.started().elapsed(), measure(heap));
            if with_loaders {
                record.loaders = survey::loader_tree(heap);
            }
        }
        !record.has_ended
    }

    fn draft(&self) {
        if let Some(file) = self.file.lock().as_ref().filter(|_| self.can_rewrite) {
            // The last page will meet the same trouble, and tell of it.
            let _ = self.write(file);
        }
    }

    fn write(&self, mut file: &File) -> io::Result<()> {
        let page = page::render(&self.state.lock().record);
        if !self.can_rewrite {
            return file.write_all(page.as_bytes());
        }
        file.write_all_at(page.as_bytes(), 0)?;
        file.set_len(page.len() as u64)
    }
}

impl State {
    fn collected(&mut self, world: Stopped<'_>, event: &Event) {
        let (vm, record) = (world.vm(), &mut self.record);
        let (start, present) = (event.start - vm.started(), measure(*world));
        let kept = if event.kind == Collection::Full { vm.metaspace_kept() } else { present.metaspace };
        record.sample(start, Sample { heap: event.before, ..present });
        record.sample(start + event.pause, Sample { heap: event.after, metaspace: kept, ..present });
        // SAFETY: a thread's environment lasts while it is the current one.
        let thread = Env::current().map(|env| jdk::Thread::of(*world, unsafe { env.as_ref() }).name());
        let Event { id, kind, cause, promotion_failed, .. } = *event;
        let heap_used = event.after.total().used;
        record.pause(Pause {
            id,
            kind,
            cause,
            start,
            length: event.pause,
            before: event.before.total().used,
            after: heap_used,
            promoted: event.promoted.total(),
            promotion_failed,
            thread: shorten(&thread.unwrap_or_default()),
        });
        if kind == Collection::Minor {
            record.ages.iter_mut().zip(event.ages).for_each(|(sum, bytes)| *sum += bytes);
            record.thresholds[usize::from(event.tenuring_threshold)] += 1;
        }
        for promotion in &event.promoted_by_shape {
            add_promoted(record.promoted.entry(&survey::shape_name(*world, promotion.shape)), &promotion.bytes);
        }
        self.old_booked = event.after.old.used;
        // Waiting for growth by a quarter keeps all these walks to five times the cost of the last.
        if !promotion_failed && record.census.as_ref().is_none_or(|last| heap_used > last.heap_used / 4 * 5) {
            let classes = survey::count_objects(world);
            record.census = Some(Census { time: start, after: Some((id, kind)), heap_used, classes });
        }
    }

    fn book_thread(&mut self, heap: Still<'_>, thread: &Env) {
        let amount = Amount { count: 1, bytes: thread.mutator().allocated_bytes() as usize };
        self.record.threads.entry(&jdk::Thread::of(heap, thread).name()).add(&amount);
    }

    fn end(&mut self, world: Stopped<'_>, threads: &[&Env]) {
        threads.iter().for_each(|thread| self.book_thread(*world, thread));
        let (record, time, sample) = (&mut self.record, world.vm().started().elapsed(), measure(*world));
        record.sample(time, sample);
        record.loaders = survey::loader_tree(*world);
        survey::book_newest(world, self.old_booked, &mut record.promoted);
        // Once there has been a collection, Eden's garbage would only hide what matters.
        let has_grown = |last: &Census| sample.heap.old.used > last.heap_used / 4 * 5;
        if record.census.as_ref().is_none_or(has_grown) {
            let (heap_used, classes) = (sample.heap.total().used, survey::count_objects(world));
            record.census = Some(Census { time, after: None, heap_used, classes });
        }
        record.has_ended = true;
    }
}

/// It walks the heap when it is told of a collection, so the type is private: only the VM calls it.
struct ReportObserver(Arc<Shared>);

impl Observer for ReportObserver {
    fn class_loaded(&self, env: &Env, _: &Class) {
        self.0.sampler.call_once(|| {
            let (shared, vm) = (self.0.clone(), Arc::downgrade(env.vm()));
            // Without it, the report still has a sample from each collection.
            let _ = thread::Builder::new().name("memory report".into()).spawn(move || shared.keep_sampling(&vm));
        });
    }

    fn collected(&self, vm: &Vm, event: &Event) {
        // SAFETY: the collector has stopped the world, and the heap is whole again.
        self.0.state.lock().collected(unsafe { Stopped::new(vm) }, event);
    }

    fn class_unloading(&self, _: &Vm, class: &Class) {
        if survey::is_counted(class) {
            let name = class.loader().display_name();
            self.0.state.lock().record.unloaded.entry(survey::loader_kind(&name)).count += 1;
        }
    }

    fn out_of_memory(&self, env: &Env, shortage: Shortage) {
        self.0.state.lock().record.shortage = Some((env.vm().started().elapsed(), shortage.message()));
        // `OnOutOfMemoryError` is often `kill -9`.
        self.0.draft();
    }

    fn thread_ending(&self, env: &Env) {
        if !IS_BOOKED.replace(true) {
            // SAFETY: the thread is in the VM, and reading its name reaches no safepoint.
            self.0.state.lock().book_thread(unsafe { Still::new(env.vm()) }, env);
        }
    }

    fn exiting(&self, env: &Env) {
        // The world stays stopped to the end, so that no other thread can end the process first.
        peek::stop(env, |world, threads| {
            let Some(file) = self.0.file.lock().take() else { return };
            let is_booked = |thread: &Env| IS_BOOKED.get() && std::ptr::eq(thread, env);
            let threads: Vec<_> = threads.iter().copied().filter(|thread| !is_booked(thread)).collect();
            self.0.state.lock().end(world, &threads);
            if let Err(source) = self.0.write(&file) {
                complain(format_args!("Error: {}", ReportError { path: self.0.path.clone(), source }));
            }
        });
    }
}
