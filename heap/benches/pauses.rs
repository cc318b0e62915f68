//! Total pause times on allocation patterns that are typical of Java programs, and how pauses scale.
//!
//! `cargo bench --bench pauses -- [NAME] [THREADS]`

use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use cortado_heap::safe::{Heap, Local, RecordType, Scope};
use cortado_heap::{Collection, Config, Event, OutOfMemory};

type Outcome<T = ()> = Result<T, OutOfMemory>;
/// A name, the sizes of the heap and of its young generation in megabytes, and the program.
type Workload = (&'static str, usize, usize, fn(&Heap) -> Outcome);

const WORKLOADS: &[Workload] = &[
    ("big-arrays", 256, 48, big_arrays),
    ("binary-trees", 192, 32, binary_trees),
    ("churn", 64, 16, churn),
    ("lru-cache", 160, 24, lru_cache),
    ("two-allocators", 128, 32, two_allocators),
    ("live-100m", 2048, 32, |heap| untouched(heap, 100)),
    ("live-1g", 2048, 32, |heap| untouched(heap, 1024)),
    ("threads-4000", 256, 32, idle_threads),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1).filter(|arg| !arg.starts_with("--"));
    let (filter, threads) = (args.next().unwrap_or_default(), args.next().map(|it| it.parse()).transpose()?);
    for &(name, size, young, run) in WORKLOADS.iter().filter(|workload| workload.0.contains(&filter)) {
        let (size, young) = (Some(size << 20), Some(young << 20));
        let config = Config {
            initial_size: size,
            max_size: size,
            new_size: young,
            max_new_size: young,
            threads,
            ..Config::default()
        };
        let events = Arc::<Mutex<Vec<Event>>>::default();
        let log = Arc::clone(&events);
        let start = Instant::now();
        run(&Heap::with_observer(config, move |event| log.lock().unwrap().push(event.clone()))?)?;
        print!("{name:15} {:7.0?} in all", start.elapsed());
        for kind in [Collection::Minor, Collection::Full] {
            let mut pauses: Vec<_> =
                events.lock().unwrap().iter().filter(|it| it.kind == kind).map(|it| it.pause).collect();
            pauses.sort();
            let (total, median) =
                (pauses.iter().sum::<Duration>(), pauses.get(pauses.len() / 2).copied().unwrap_or_default());
            print!(" | {:4} {kind:?} {total:9.1?}, median {median:8.1?}", pauses.len());
        }
        println!();
    }
    Ok(())
}

fn record(heap: &Heap, references: u16, words: u16) -> RecordType {
    heap.define_record(references, words).unwrap()
}

fn next(state: &mut u64) -> usize {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*state >> 40) as usize
}

#[inline(always)]
fn store(scope: &Scope<'_>, object: Local<'_>, index: usize, value: Local<'_>) {
    scope.get(object).unwrap().set(index, scope.get(value));
}

/// Large arrays, a few of which are kept for a while.
fn big_arrays(heap: &Heap) -> Outcome {
    let (snapshot, marker, zeroes, mut state) = (record(heap, 3, 0), record(heap, 0, 1), vec![0; 8 << 20], 3);
    heap.enter(|scope| {
        let kept = scope.array(12)?;
        for step in 0..1400 {
            let scope = &mut scope.inner();
            let length = if step % 32 == 31 { 1 << 20 } else { (1 << 15) + (next(&mut state) >> 6) };
            let [_, pixels] = [scope.bytes(&zeroes[..4 * length])?, scope.bytes(&zeroes[..4 * length])?];
            let markers = scope.array(length)?;
            for index in (0..length).step_by(1024) {
                let marker = scope.record(marker, &[], &[])?;
                store(scope, markers, index, marker);
            }
            let samples = scope.bytes(&zeroes[..8 * length])?;
            let snapshot = scope.record(snapshot, &[samples, pixels, markers], &[])?;
            store(scope, kept, step % 12, snapshot);
        }
        Ok(())
    })
}

fn tree<'s>(scope: &mut Scope<'s>, node: RecordType, depth: u32) -> Outcome<Local<'s>> {
    if depth == 0 {
        return scope.record(node, &[], &[]);
    }
    scope.nested(|scope| {
        let parent = scope.record(node, &[], &[])?;
        for side in 0..2 {
            let child = tree(scope, node, depth - 1)?;
            store(scope, parent, side, child);
        }
        Ok(parent)
    })
}

/// Trees of many lifetimes beside a long-lived one.
fn binary_trees(heap: &Heap) -> Outcome {
    let node = record(heap, 2, 1);
    heap.enter(|scope| {
        tree(scope, node, 18)?;
        for _ in 0..69 {
            let scope = &mut scope.inner();
            tree(scope, node, 18)?;
            for depth in [6, 11, 16] {
                (0..1 << (17 - depth)).try_for_each(|_| tree(&mut scope.inner(), node, depth).map(drop))?;
            }
        }
        Ok(())
    })
}

/// Small objects that escape to a ring, and soon die.
fn churn(heap: &Heap) -> Outcome {
    let (point, segment, event) = (record(heap, 0, 1), record(heap, 2, 0), record(heap, 2, 1));
    heap.enter(|scope| {
        let ring = scope.array(4096)?;
        for sequence in 0..20_000_000 {
            let scope = &mut scope.inner();
            let readings = scope.bytes(&[0; 32][..4 + 4 * (sequence & 7)])?;
            let ends = [scope.record(point, &[], &[])?, scope.record(point, &[], &[])?];
            let path = scope.record(segment, &ends, &[])?;
            let event = scope.record(event, &[path, readings], &[])?;
            store(scope, ring, sequence % 4096, event);
        }
        Ok(())
    })
}

/// A large table whose entries are also in a list, from least to most recently used.
fn lru_cache(heap: &Heap) -> Outcome {
    const KEYS: usize = 1 << 19;
    let [before, after, key_field, page_field] = [0, 1, 2, 3];
    let (entry, page, boxed, mut state) = (record(heap, 5, 0), record(heap, 2, 0), record(heap, 0, 1), 7);
    heap.enter(|scope| {
        let (table, ring, mut size) = (scope.array(KEYS)?, scope.record(entry, &[], &[])?, 0);
        store(scope, ring, before, ring);
        store(scope, ring, after, ring);
        for _ in 0..1_500_000 {
            let scope = &mut scope.inner();
            let index = next(&mut state) % KEYS;
            let (key, visit) = (scope.record(boxed, &[], &[index as u64])?, scope.record(boxed, &[], &[])?);
            let mut unlinked = scope.get(table).unwrap().get(index).map(|found| scope.local(found));
            if let Some(found) = unlinked {
                scope.get(found).unwrap().get(page_field).unwrap().set(1, scope.get(visit));
            } else {
                let content = scope.bytes(&[0; 192][..64 + (index & 127)])?;
                let page = scope.record(page, &[content, visit], &[])?;
                let new = scope.record(entry, &[Local::NULL, Local::NULL, key, page], &[])?;
                store(scope, table, index, new);
                size += 1;
                if size > 250_000 {
                    let eldest = scope.get(ring).unwrap().get(after).unwrap();
                    scope.get(table).unwrap().set(eldest.get(key_field).unwrap().word(0) as usize, None);
                    unlinked = Some(scope.local(eldest));
                }
            }
            if let Some(entry) = unlinked.and_then(|entry| scope.get(entry)) {
                entry.get(before).unwrap().set(after, entry.get(after));
                entry.get(after).unwrap().set(before, entry.get(before));
                [before, after].into_iter().for_each(|link| entry.set(link, None));
            }
            let (ring, newest) = (scope.get(ring).unwrap(), scope.get(table).unwrap().get(index).unwrap());
            newest.set(before, ring.get(before));
            newest.set(after, ring);
            ring.get(before).unwrap().set(after, newest);
            ring.set(before, newest);
        }
        Ok(())
    })
}

/// Two threads that build, reverse and drop lists.
fn two_allocators(heap: &Heap) -> Outcome {
    let cell = record(heap, 2, 1);
    let work = |mut state: u64| {
        heap.enter(|scope| {
            let kept = scope.array(128)?;
            for _ in 0..65_000 {
                let scope = &mut scope.inner();
                let (random, mut list, mut reversed) = (next(&mut state), Local::NULL, Local::NULL);
                for index in 0..100 + (random >> 16) {
                    let padding = scope.bytes(&[0; 32][..index & 31])?;
                    list = scope.record(cell, &[padding, list], &[])?;
                }
                while let Some(first) = scope.get(list) {
                    let padding = scope.local(first.get(0));
                    scope.set(list, first.get(1));
                    reversed = scope.record(cell, &[padding, reversed], &[])?;
                }
                store(scope, kept, random % 128, reversed);
            }
            Ok(())
        })
    };
    thread::scope(|threads| {
        let other = threads.spawn(|| work(2));
        work(1).and(other.join().unwrap())
    })
}

/// Minor and full collections beside an old generation that nothing writes to.
fn untouched(heap: &Heap, megabytes: usize) -> Outcome {
    let node = record(heap, 2, 2);
    heap.enter(|scope| {
        (0..megabytes).try_for_each(|_| tree(scope, node, 14).map(drop))?;
        (0..3).for_each(|_| scope.collect());
        (0..200).for_each(|_| scope.collect_minor());
        Ok(())
    })
}

/// Minor collections while thousands of threads are blocked.
fn idle_threads(heap: &Heap) -> Outcome {
    let barrier = Barrier::new(4001);
    let idle =
        || heap.enter(|scope| scope.array(4).map(|_| scope.outside(|| [barrier.wait(), barrier.wait()])).map(drop));
    thread::scope(|threads| {
        for _ in 0..4000 {
            thread::Builder::new().stack_size(128 << 10).spawn_scoped(threads, idle).unwrap();
        }
        barrier.wait();
        heap.enter(|scope| (0..200).for_each(|_| scope.collect_minor()));
        barrier.wait();
    });
    Ok(())
}
