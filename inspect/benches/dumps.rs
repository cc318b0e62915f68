//! What dumps cost, for small and large heaps and numbers of threads.

use std::sync::Barrier;

use cortado_inspect::runtime::embed::Java;
use cortado_inspect::runtime::loader::source::Memory;
use cortado_inspect::runtime::{Attached, Config, bare};
use divan::Bencher;
use divan::counter::ItemsCount;

fn main() {
    divan::main();
}

fn start() -> Java {
    // SAFETY: it has no classes but the library's.
    unsafe { bare::start(Config::default(), Memory::new()) }.unwrap()
}

fn attach(java: &Java) -> Attached {
    java.detach();
    // SAFETY: dumps only read.
    unsafe { java.vm() }.attach(true).unwrap()
}

#[divan::bench(args = [100, 1_000_000], max_time = 3)]
fn heap_dump(bencher: Bencher, strings: usize) {
    let java = start();
    let _live = java.object((0..strings).map(|number| number.to_string()).collect::<Vec<_>>()).unwrap();
    let env = attach(&java);
    let bencher = bencher.counter(ItemsCount::new(strings)).with_inputs(|| tempfile::tempdir().unwrap());
    bencher.bench_local_refs(|folder| cortado_inspect::dump_heap(&env, folder.path().join("dump"), false).unwrap());
}

#[divan::bench(args = [1, 1000], max_time = 3)]
fn thread_dump(bencher: Bencher, threads: usize) {
    let (java, all) = (start(), Barrier::new(threads));
    std::thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|| attach(&java).outside(|| [all.wait(), all.wait()]));
        }
        let env = attach(&java);
        env.outside(|| all.wait());
        bencher.counter(ItemsCount::new(threads)).bench_local(|| cortado_inspect::thread_dump(&env));
        env.outside(|| all.wait());
    });
}
