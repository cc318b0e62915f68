//! What it costs to cross between Rust and Java.

use cortado_runtime::classfile::{ClassBuilder, MethodFlags, Version};
use cortado_runtime::embed::Class;
use cortado_runtime::loader::source::Memory;
use cortado_runtime::{Config, Kind, Verify, bare};
use divan::{Bencher, black_box};

fn main() {
    divan::main();
}

fn start() -> Class {
    let (mut class, flags) = (ClassBuilder::new("Bench", Version::java(5)), MethodFlags::PUBLIC | MethodFlags::STATIC);
    class.default_constructor().declare_method(flags | MethodFlags::NATIVE, "rust", "(I)I");
    class.method(flags, "add", "(II)I", |code| _ = code.iload(0).iload(1).iadd().return_kind(Kind::Int));
    class.method(MethodFlags::PUBLIC, "one", "()I", |code| _ = code.iconst(1).return_kind(Kind::Int));
    class.method(flags, "same", "(Ljava/lang/Object;)Ljava/lang/Object;", |code| {
        code.aload(0).return_kind(Kind::Reference);
    });
    let mut classes = Memory::new();
    classes.insert("Bench", class.finish().unwrap());
    // SAFETY: every class is verified.
    unsafe { bare::start(Config { verify: Verify::All, ..Config::default() }, classes) }
        .unwrap()
        .class("Bench")
        .unwrap()
}

#[divan::bench]
fn by_name(bencher: Bencher) {
    let class = start();
    bencher.bench(|| class.call::<i32>("add", black_box((1, 2))).unwrap());
}

#[divan::bench]
fn static_method(bencher: Bencher) {
    let add = start().method("add").unwrap();
    bencher.bench(|| add.call::<i32>(black_box((1, 2))).unwrap());
}

#[divan::bench]
fn instance_method(bencher: Bencher) {
    let class = start();
    let (object, one) = (class.construct(()).unwrap(), class.method("one").unwrap());
    bencher.bench(|| one.call::<i32>(black_box(&object)).unwrap());
}

#[divan::bench]
fn into_java_and_back_to_a_closure(bencher: Bencher) {
    let class = start();
    class.bind("rust", |number: i32| number + 1).unwrap();
    let rust = class.method("rust").unwrap();
    bencher.bench(|| rust.call::<i32>(black_box(1)).unwrap());
}

#[divan::bench(args = [16, 1 << 20])]
fn string_there_and_back(bencher: Bencher, length: usize) {
    let (same, text) = (start().method("same").unwrap(), "x".repeat(length));
    bencher.bench(|| same.call::<String>(&text).unwrap());
}

#[divan::bench(args = [16, 1 << 20])]
fn bytes_there_and_back(bencher: Bencher, length: usize) {
    let (same, bytes) = (start().method("same").unwrap(), vec![7u8; length]);
    bencher.bench(|| same.call::<Vec<u8>>(&bytes).unwrap());
}
