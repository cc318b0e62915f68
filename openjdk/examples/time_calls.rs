//! Times calls from Rust into Java, for `./x bench features`. It prints the nanoseconds that SIZE calls take, and
//! then ten times as many.
//!
//!     cargo run --release --features jit --example time_calls static|virtual|text SIZE [JDK] [-Xint]

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use cortado_openjdk::runtime::Mode;
use cortado_openjdk::{Error, Java, Jdk, Options, start};

fn call_static(java: &Java, count: i32) -> Result<(), Error> {
    let sum = java.class("java.lang.Integer")?.method("sum")?;
    (0..count).try_for_each(|number| sum.call::<i32>(black_box((number, 1))).map(drop))
}

fn call_virtual(java: &Java, count: i32) -> Result<(), Error> {
    let list = java.class("java.util.ArrayList")?.construct(())?;
    let size = java.class("java.util.List")?.method("size")?;
    (0..count).try_for_each(|_| size.call::<i32>(black_box(&list)).map(drop))
}

fn call_with_text(java: &Java, count: i32) -> Result<(), Error> {
    let same = java.class("java.util.Objects")?.method("toString(Object)")?;
    (0..count).try_for_each(|_| same.call::<String>(black_box("a line of ordinary text")).map(drop))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut words: Vec<String> = std::env::args().skip(1).collect();
    let interprets = words.pop_if(|word| word == "-Xint").is_some();
    let calls = match words.first().map(String::as_str) {
        Some("static") => call_static,
        Some("virtual") => call_virtual,
        Some("text") => call_with_text,
        _ => return Err("usage: time_calls static|virtual|text SIZE [JDK] [-Xint]".into()),
    };
    let size: i32 = words.get(1).ok_or("the size is missing")?.parse()?;
    let mut options = Options::new(Jdk::find(words.get(2).map(Path::new))?);
    options.vm.compilation.mode = if interprets { Mode::Interpreted } else { Mode::Mixed };
    // SAFETY: only the JDK's own classes run.
    let java = unsafe { start(options) }?;
    calls(&java, size / 10)?;
    for count in [size, 10 * size] {
        let start = Instant::now();
        calls(&java, count)?;
        println!("{}", start.elapsed().as_nanos());
    }
    Ok(())
}
