//! The threads that compile, and the steps of one compilation.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use heap::{Mutator, Owner, Ref};
use interp::compiler::abi::MAX_SLOTS;
use interp::compiler::{Compiled, Listing};

use crate::cache::Cache;
use crate::graph::Graph;
use crate::lower::{Assembly, Backend, PATCH, Tables};
use crate::needs::Needs;
use crate::queue::Job;
use crate::registry::Record;
use crate::{Error, Happening, Jit, MAX_BYTECODES, build, optimise};

/// A thread that has had nothing to do for this long ends, and so gives its memory back.
const IDLE: Duration = Duration::from_secs(5);
/// How long compilation pauses after the system has refused a file descriptor or memory.
const RETRY_DELAY: Duration = Duration::from_millis(250);
/// Subroutines are copied, so a short method can become a long program.
const MAX_INSTRUCTIONS: usize = 2 * MAX_BYTECODES;

thread_local! {
    static IS_COMPILING: Cell<bool> = const { Cell::new(false) };
}

/// Whether the calling thread is inside a compilation, where a panic is caught and only leaves a method interpreted.
pub fn is_compiling() -> bool {
    IS_COMPILING.get()
}

pub fn work(jit: &Jit) {
    let (mutator, mut backend) = (jit.heap.attach(), None);
    while mutator.outside(|| wait(jit)) {
        // Inside the heap, no class can be unloaded before it has been pinned.
        let Some(job) = jit.queue.lock().start() else { continue };
        let (owner, started) = (job.owner(), Instant::now());
        jit.pin(owner);
        let id = jit.compilations.fetch_add(1, Relaxed) + 1;
        // A fault in the compiler need cost no more than one method's speed.
        IS_COMPILING.set(true);
        let outcome = catch_unwind(AssertUnwindSafe(|| compile(jit, &mutator, &mut backend, job, id)));
        IS_COMPILING.set(false);
        let (outcome, time) =
            (outcome.unwrap_or_else(|_| Err(Error::backend("the compiler has failed"))), started.elapsed());
        jit.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
        match outcome {
            Ok((address, size)) => jit.report(id, job, Happening::Compiled { address, size, time }),
            Err(error) => {
                jit.report(id, job, Happening::Skipped(&error));
                match error {
                    Error::Outdated | Error::Full => {}
                    Error::Cache(_) => jit.registry.lock().retry_time = Some(Instant::now() + RETRY_DELAY),
                    _ => jit.registry.lock().histories.entry(job).or_default().is_hopeless = true,
                }
            }
        }
        jit.queue.lock().finish(job);
        jit.unpin(&[owner]);
        jit.finished.notify_all();
    }
}

/// Says whether there is a job. If not, the thread no longer counts as a worker.
fn wait(jit: &Jit) -> bool {
    let mut queue = jit.queue.lock();
    queue.idle += 1;
    jit.added.wait_while_for(&mut queue, |queue| queue.len() == 0 && !queue.is_closed, IDLE);
    queue.idle -= 1;
    queue.workers -= usize::from(queue.len() == 0);
    queue.len() != 0
}

/// Gives the address and size of the code.
fn compile(
    jit: &Jit,
    mutator: &Mutator,
    backend: &mut Option<Backend>,
    job: Job,
    id: u32,
) -> Result<(usize, usize), Error> {
    let method = job.method();
    let fits =
        Listing::size(method).is_some_and(|(bytecodes, slots)| bytecodes <= MAX_BYTECODES && slots <= MAX_SLOTS / 4);
    let listing =
        fits.then(|| Listing::new(method)).flatten().filter(|it| it.program().insts.len() <= MAX_INSTRUCTIONS);
    let listing = listing.ok_or(Error::TooLarge)?;
    ensure_cache(jit)?;
    if jit.options.diagnostics.prints_register_code {
        jit.print_register_code(id, job, &listing);
    }
    // SAFETY: the mutator is inside, and the worker has pinned the method.
    let (mut graph, mut needs) = unsafe { build::build(jit, mutator, listing, job.header) };
    let pinned: Vec<_> = needs.owners().collect();
    let assembly = mutator.outside(|| {
        let inspect_graph = |pass: &str, graph: &Graph| jit.inspect_graph(id, job, pass, graph);
        inspect_graph("construction", &graph)?;
        optimise::optimise(&mut graph, jit.options.poll_interval, &inspect_graph)?;
        let mut ready = backend.take().map_or_else(|| Backend::new(jit.options.diagnostics), Ok)?;
        let assembly = ready.lower(&graph, job.header.is_none().then_some(method), &jit.heap);
        *backend = Some(ready);
        assembly
    });
    jit.free_roots(&needs.take_unused_roots(&graph));
    let roots = needs.roots.clone();
    let outcome = assembly.and_then(|assembly| install(jit, job, id, assembly, needs, graph.nodes.len()));
    if outcome.is_err() {
        jit.free_roots(&roots);
    }
    jit.unpin(&pinned);
    outcome
}

/// Creates the code cache, unless it exists.
fn ensure_cache(jit: &Jit) -> Result<(), Error> {
    let mut registry = jit.registry.lock();
    if jit.cache.get().is_none() {
        let (cache, space) = Cache::new(jit.options.code_cache_size, jit.options.is_for_perf)?;
        registry.space = space;
        jit.cache.get_or_init(|| cache);
    }
    Ok(())
}

fn install(
    jit: &Jit,
    job: Job,
    id: u32,
    mut assembly: Assembly,
    needs: Needs,
    nodes: usize,
) -> Result<(usize, usize), Error> {
    let mut registry = jit.registry.lock();
    // SAFETY: all that the assumptions name is pinned.
    let holds = unsafe {
        needs.assumptions.iter().all(|&assumption| registry.hierarchy.holds(assumption, &*jit.host))
            && needs.settled.iter().all(|settled| settled.holds(&jit.heap))
    };
    let past = &mut registry.histories.entry(job).or_default().past;
    let patience = jit.options.patience.saturating_mul(1 << past.attempts.min(20));
    (past.attempts, past.nodes) = (past.attempts + 1, nodes);
    if !holds {
        return Err(Error::Outdated);
    }
    let size = assembly.bytes.len();
    let range =
        registry.space.take(size + PATCH as usize).ok_or(Error::Full).inspect_err(|_| registry.is_full = true)?;
    assembly.bytes.resize(size + PATCH as usize, 0);

    let Tables { scopes, calls, exits, exit_snapshots, exit_place } = std::mem::take(&mut assembly.tables);
    if calls.iter().map(|call| &call.snapshot).chain(&exit_snapshots).any(|snapshot| !snapshot.objects.is_empty()) {
        // SAFETY: null is always current.
        jit.reserve.get_or_init(|| unsafe { jit.heap.new_root(Owner::IMMORTAL, Ref::NULL) });
    }
    let compiled = Compiled {
        method: job.method,
        header: job.header,
        start: range.start,
        scopes,
        calls,
        exits,
        exit_snapshots,
        exit_place,
        mortals: needs.mortals[..].into(),
        invalid: AtomicBool::new(false),
        seen: AtomicBool::new(false),
        token_roots: OnceLock::new(),
    };
    let record =
        Arc::new(Record { compiled, id, range: range.clone(), needs, refutations: AtomicU32::new(0), patience });
    if let Err(error) = jit.cache().place(range.clone(), &mut assembly, jit.heap.base().addr(), Arc::as_ptr(&record)) {
        registry.space.give_back(range);
        return Err(error.into());
    }
    // SAFETY: it has just been placed, and the lock keeps its assumptions from being broken unseen.
    unsafe { registry.install(record, jit) };
    Ok((range.start, size))
}
