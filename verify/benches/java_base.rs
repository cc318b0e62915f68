//! Times the public API on the installed JDK's java.base, beside HotSpot's verifier on the same classes.

#[path = "../tests/support/mod.rs"]
mod support;

use classfile::{ClassFile, Version};
use std::hint::black_box;
use std::time::{Duration, Instant};
use support::{JAVA_BASE, LIBRARY, PROGRAM, java};

const ROUNDS: usize = 7;
const CLASSES: &str = env!("CARGO_TARGET_TMPDIR");

/// Reports, and returns, the best round of `work` over `files`.
fn time<T>(what: &str, files: &[ClassFile<'_>], work: impl Fn(&ClassFile<'_>) -> T) -> Duration {
    let round = |_| {
        let start = Instant::now();
        files.iter().for_each(|file| drop(black_box(work(file))));
        start.elapsed()
    };
    let best = (0..ROUNDS).map(round).min().unwrap();
    let bytes: usize = files.iter().map(|file| file.bytes().len()).sum();
    println!("{what:<24}{:>6} classes{best:>12.2?}{:>8.0} MB/s", files.len(), bytes as f64 / best.as_secs_f64() / 1e6);
    best
}

/// HotSpot's best times: for a whole run that loads and links java.base, and for linking what it did not need to boot.
fn hotspot(verification: &str) -> [Duration; 2] {
    let mut best = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        let start = Instant::now();
        let output = java().args(["-Xshare:off", verification, "-cp", CLASSES, "HotSpot", "link"]).output().unwrap();
        let linking = String::from_utf8(output.stdout).unwrap().parse().expect("HotSpot links java.base");
        best = [best[0].min(start.elapsed()), best[1].min(Duration::from_nanos(linking))];
    }
    best
}

fn main() {
    let mut files: Vec<_> = JAVA_BASE.iter().map(|bytes| classfile::parse(bytes).unwrap()).collect();
    let verify = |file: &ClassFile<'_>| LIBRARY.verify(file).unwrap();
    let ours = time("verify", &files, verify);
    files.sort_by_key(|file| file.bytes().len());
    time("verify, smallest", &files[..1000], verify);
    time("verify, largest", &files[files.len() - 100..], verify);
    time("compute frames", &files, |file| LIBRARY.compute_frames(file).unwrap());

    let old: Vec<_> = files.iter().map(|file| file.edit().version(Version::java(5)).finish().unwrap()).collect();
    let old = old.iter().map(|bytes| classfile::parse(bytes).unwrap()).filter(|file| LIBRARY.verify(file).is_ok());
    time("verify by inference", &old.collect::<Vec<_>>(), verify);

    let javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", CLASSES, PROGRAM];
    assert!(java().args(javac).status().unwrap().success());
    let (with, without) = (hotspot("-Xverify:all"), hotspot("-Xverify:remote"));
    for (position, what) in ["the whole run", "linking after boot"].into_iter().enumerate() {
        let theirs = with[position].saturating_sub(without[position]);
        println!("-Xverify:all adds {theirs:.2?} to {what}: {:.1}x ours", theirs.as_secs_f64() / ours.as_secs_f64());
    }
}
