//! Times the public API on a small pool and a large one.

use cortado_constpool::{ConstantPool, MethodDescriptor, MethodIndex, PoolBuilder, SymbolTable};
use std::hint::black_box;
use std::time::Instant;

/// Prints the best time of `run`, divided by the number of `methods` that it handles.
fn time<T>(what: &str, methods: usize, run: impl Fn() -> T) {
    let repeats = 100_000 / methods;
    let round = |_| {
        let start = Instant::now();
        (0..repeats).for_each(|_| drop(black_box(run())));
        start.elapsed().as_secs_f64() * 1e9 / (repeats * methods) as f64
    };
    println!("{what:12}{methods:8} methods{:8.1} ns each", (0..10).map(round).fold(f64::MAX, f64::min));
}

fn main() {
    for size in [10, 10_000] {
        let method =
            |n| [format!("com/example/Class{}", n / 8), format!("method{n}"), format!("(ILcom/example/T{};)J", n / 4)];
        let methods: Vec<_> = (0..size).map(method).collect();
        let build = || {
            let mut pool = PoolBuilder::new();
            let add = |[class, name, descriptor]: &[String; 3]| pool.method_ref(class, name, descriptor).unwrap();
            let indices: Vec<MethodIndex> = methods.iter().map(add).collect();
            (pool, indices)
        };
        let (builder, indices) = build();
        let pool = builder.view();
        let members = || indices.iter().map(|&index| pool.method_ref(index).unwrap());

        time("build", size, build);
        time("parse", size, || ConstantPool::parse(builder.as_bytes(), 0));
        time("look up", size, || members().for_each(|member| _ = black_box(member)));
        time("descriptor", size, || {
            members().for_each(|member| _ = black_box(MethodDescriptor::parse(member.descriptor)))
        });
        time("intern", size, || {
            let mut symbols = SymbolTable::new();
            members().map(|member| symbols.intern(member.class_name).position()).sum::<usize>()
        });
    }
}
