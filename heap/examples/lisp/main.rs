//! A tiny Lisp whose data, closures and environments all live on the heap, with no `unsafe`.
//!
//! `cargo run --release --example lisp -- '(define (twice x) (+ x x)) (twice 21)'`
//!
//! It has integers, symbols, pairs, closures and tail calls. Only the empty list is false.

mod interpreter;
mod language;
mod reader;

use cortado_heap::Config;
use cortado_heap::safe::Heap;
use language::Outcome;

const DEMO: &str = "
    (define (tree depth) (if (= depth 0) () (cons (tree (- depth 1)) (tree (- depth 1)))))
    (define (size t) (if t (+ 1 (+ (size (car t)) (size (cdr t)))) 0))
    (define (repeat times total) (if (= times 0) total (repeat (- times 1) (+ total (size (tree 12))))))
    (repeat 20 0)";

fn run(heap: &Heap, source: &str) -> Outcome<String> {
    interpreter::run(heap, &reader::read(source)?)
}

fn main() -> Outcome<()> {
    let source = std::env::args().nth(1).unwrap_or(DEMO.into());
    let heap = Heap::with_observer(Config::default(), |event| {
        let [before, after] = [event.before, event.after].map(|usage| usage.total().used >> 10);
        eprintln!("{:?} collection: {before} KB -> {after} KB in {:.0?}", event.kind, event.pause);
    })?;
    println!("{}", run(&heap, &source)?);
    Ok(())
}

#[test]
fn programs_give_their_values_under_stress() {
    let heap = Heap::new(Config { stress_interval: 7, ..Config::with_max_size(2 << 20) }).unwrap();
    let value = |source| run(&heap, source).unwrap_or_else(|error| error.to_string());
    assert_eq!(
        value("(define (adder n) (lambda (x) (+ x n))) (define inc (adder 1)) (cons (inc 41) '(a (b)))"),
        "(42 a (b))"
    );
    assert_eq!(value("(define (count n) (if (< n 2000) (count (+ n 1)) (cons n 'done))) (count 0)"), "(2000 . done)");
    assert_eq!(value("(car x)"), "x is not defined");
    assert_eq!(value("(define (first a b) a) (first 1)"), "wrong number of arguments: 1 instead of 2");
    assert_eq!(value("(((lambda (x y) (lambda (x) (cons x y))) 1 2) 3)"), "(3 . 2)");
    assert_eq!(value("(define x 1) (cons x (cons (define x 2) x))"), "(1 x . 2)");
    assert_eq!(value("(lambda x)"), "bad lambda");
}

#[test]
fn a_program_that_fills_the_heap_gets_an_error() {
    let heap = Heap::new(Config::with_max_size(2 << 20)).unwrap();
    let error = run(&heap, "(define (grow list) (grow (cons 1 list))) (grow ())").unwrap_err();
    assert!(error.is::<cortado_heap::OutOfMemory>());
}

#[test]
fn endless_recursion_stops_within_a_main_threads_stack() {
    let recurse = || {
        let heap = Heap::new(Config::default()).unwrap();
        run(&heap, "(define (deep n) (+ 1 (deep n))) (deep 0)").unwrap_err().to_string()
    };
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(recurse).unwrap();
    assert_eq!(thread.join().unwrap(), "nested too deeply");
}
