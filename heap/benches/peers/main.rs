//! This heap's safe API beside `gc-arena` and `Rc`: on programs in the example's Lisp, and on allocation alone.
//!
//! `cargo bench --bench peers`

#[path = "../../examples/lisp/interpreter.rs"]
mod interpreter;
mod kernels;
#[path = "../../examples/lisp/language.rs"]
mod language;
mod pointers;
#[path = "../../examples/lisp/reader.rs"]
mod reader;
mod their_lisp;

use std::fmt::Debug;
use std::time::{Duration, Instant};

use cortado_heap::Config;
use cortado_heap::safe::Heap;

const LIBRARY: &str = "
    (define (tree depth) (if (= depth 0) () (cons (tree (- depth 1)) (tree (- depth 1)))))
    (define (size t) (if t (+ 1 (+ (size (car t)) (size (cdr t)))) 0))
    (define (iota n list) (if (= n 0) list (iota (- n 1) (cons n list))))
    (define (fold f total list) (if list (fold f (f total (car list)) (cdr list)) total))
    (define (map f list) (fold (lambda (rest x) (cons (f x) rest)) () list))
    (define (sum list) (fold (lambda (a b) (+ a b)) 0 list))
    (define (insert t key)
        (if t
            (if (< key (car t))
                (cons (car t) (cons (insert (car (cdr t)) key) (cdr (cdr t))))
                (cons (car t) (cons (car (cdr t)) (insert (cdr (cdr t)) key))))
            (cons key '(()))))
    (define (keys t) (if t (+ (car t) (+ (keys (car (cdr t))) (keys (cdr (cdr t))))) 0))";

/// Each has a name, and follows `LIBRARY`.
fn programs() -> [(&'static str, String); 6] {
    let trees = |depth, times| format!("(size (tree {depth}))").repeat(times);
    let lists = |length, times| format!("(sum (map (lambda (x) (* x 2)) (iota {length} ())))").repeat(times);
    let set = |size: u32, times| {
        let inserts = (0..size).map(|key| format!("(define set (insert set {}))", key.wrapping_mul(0x9e37_79b9)));
        format!("(define set ()) {} (keys set)", inserts.collect::<String>()).repeat(times)
    };
    [
        ("trees of depth 8", trees(8, 1000)),
        ("trees of depth 16", trees(16, 4)),
        ("lists of 100", lists(100, 2000)),
        ("lists of 50,000", lists(50_000, 4)),
        ("sets of 100", set(100, 400)),
        ("a set of 30,000", set(30_000, 1)),
    ]
}

fn main() {
    // Dropping a long list of `Rc`s recurses.
    std::thread::Builder::new().stack_size(256 << 20).spawn(compare).unwrap().join().unwrap();
}

fn compare() {
    let ours = |program: &language::Program| interpreter::run(&Heap::new(Config::default())?, program);
    let lisp = programs().map(|(name, program)| {
        let program = reader::read(&[LIBRARY, &program].concat()).unwrap();
        race(name, |runner| [ours, their_lisp::traced, their_lisp::counted][runner](&program).unwrap())
    });
    summarise("Lisp", &lisp);
    let runners = [kernels::cortado::run, kernels::peers::traced, kernels::peers::counted];
    let kernels = kernels::WORKLOADS
        .map(|(workload, rounds)| race(&format!("{workload:?}"), |runner| runners[runner](workload, rounds)));
    summarise("allocation alone", &kernels);
}

/// Times runners 0 (ours), 1 (`gc-arena`) and 2 (`Rc`), which must agree. Gives the peers' best times over ours.
fn race<T: PartialEq + Debug>(name: &str, run: impl Fn(usize) -> T) -> [f64; 2] {
    let mut best = [Duration::MAX; 3];
    for _ in 0..5 {
        let results = [0, 1, 2].map(|runner| {
            let (start, result) = (Instant::now(), run(runner));
            best[runner] = best[runner].min(start.elapsed());
            result
        });
        assert!(results.iter().all(|result| *result == results[0]), "{name}: {results:?}");
    }
    let [ours, arena, counted] = best;
    let ratios = [arena, counted].map(|peer| peer.div_duration_f64(ours));
    println!("{name:18} {ours:6.0?} | gc-arena {arena:6.0?} {:4.1}x | Rc {counted:6.0?} {:4.1}x", ratios[0], ratios[1]);
    ratios
}

fn summarise(title: &str, ratios: &[[f64; 2]]) {
    let mean = |peer: usize| ratios.iter().map(|row| row[peer]).product::<f64>().powf(1.0 / ratios.len() as f64);
    println!("{title}: gc-arena {:.1}x, Rc {:.1}x\n", mean(0), mean(1));
}
