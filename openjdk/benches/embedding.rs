//! What a Rust program pays to start a JDK, and to use its library on small and large inputs.

use std::sync::LazyLock;
use std::time::Instant;

use cortado_openjdk::{Class, Error, Java, Jdk, Object, Options, start};
use divan::counter::{BytesCount, ItemsCount};
use divan::{Bencher, black_box};

// SAFETY: the class path is empty.
static JAVA: LazyLock<Java> = LazyLock::new(|| unsafe { start(Options::new(Jdk::find(None).unwrap())) }.unwrap());

fn main() {
    // A process can start one JDK, once, so this has a single sample.
    let started = Instant::now();
    LazyLock::force(&JAVA);
    println!("finding and starting the JDK: {:.1?}\n", started.elapsed());
    divan::main();
}

fn class(name: &str) -> Class {
    JAVA.class(name).unwrap()
}

fn scattered(count: i32) -> Vec<i32> {
    (0..count).map(|number| number.wrapping_mul(0x61c8_8647)).collect()
}

#[divan::bench]
fn find_a_loaded_class() -> Class {
    class(black_box("java.util.ArrayList"))
}

#[divan::bench]
fn call_an_overload_by_name(bencher: Bencher) {
    let math = class("java.lang.Math");
    bencher.bench(|| math.call::<i32>("max", black_box((1, 2))).unwrap());
}

#[divan::bench]
fn call_a_method(bencher: Bencher) {
    let max = class("java.lang.Math").method("max(int, int)").unwrap();
    bencher.bench(|| max.call::<i32>(black_box((1, 2))).unwrap());
}

#[divan::bench]
fn catch_an_exception(bencher: Bencher) {
    let parse = class("java.lang.Integer").method("parseInt(String)").unwrap();
    bencher.bench(|| assert!(matches!(parse.call::<i32>("ten"), Err(Error::Exception(_)))));
}

#[divan::bench]
fn call_from_a_new_thread(bencher: Bencher) {
    let max = class("java.lang.Math").method("max(int, int)").unwrap();
    bencher.bench(|| std::thread::scope(|scope| scope.spawn(|| max.call::<i32>((1, 2)).unwrap()).join().unwrap()));
}

#[divan::bench(args = [16, 1 << 20])]
fn encode_bytes_as_text(bencher: Bencher, length: usize) {
    let encoder: Object = class("java.util.Base64").call("getEncoder", ()).unwrap();
    let bytes = vec![7u8; length];
    bencher.counter(BytesCount::new(length)).bench(|| encoder.call::<String>("encodeToString", &bytes).unwrap());
}

#[divan::bench(args = [16, 1 << 14], max_time = 2)]
fn fill_a_map(bencher: Bencher, count: i32) {
    let (map, keys) = (class("java.util.HashMap"), scattered(count));
    let put = map.method("put").unwrap();
    bencher.counter(ItemsCount::new(keys.len())).bench(|| {
        let map = map.construct(()).unwrap();
        keys.iter().for_each(|&key| put.call::<()>((&map, key, "value")).unwrap());
    });
}

#[divan::bench(args = [16, 1 << 14], max_time = 2)]
fn stream_through_a_closure(bencher: Bencher, count: i32) {
    let (arrays, numbers) = (class("java.util.Arrays"), scattered(count));
    let halve = class("java.util.function.IntUnaryOperator").implement(|number: i32| number / 2).unwrap();
    let stream = || arrays.call::<Object>("stream", &numbers)?.call::<Object>("map", &halve)?.call("toArray", ());
    bencher.counter(ItemsCount::new(numbers.len())).bench(|| -> Vec<i32> { stream().unwrap() });
}
