//! Reads and rewrites all of `java.base` from memory, on one thread, beside other crates.
//!
//! - *Structure* finds the pool's entries, the members and the bounds of their attributes.
//! - *Full* also decodes every instruction and every standard attribute, down to each row and frame.
//! - *Round trip* decodes in full, then encodes it all again and writes the class.
//!
//! Contenders take turns over all classes, and each one's best time for each batch of them counts, so that other
//! processes disturb the figures little. Arguments that are words select rows by name.

#[path = "../../tests/support/jdk.rs"]
mod jdk;
mod ours;
mod theirs;

use std::time::{Duration, Instant};

const ROUNDS: usize = 10;
const BATCH: usize = 16;

type Contender = (&'static str, fn(&[u8]));

/// Each task's contenders, ours first.
const TASKS: [(&str, &[Contender]); 3] = [
    (
        "structure",
        &[("cortado", ours::structure), ("noak", theirs::noak_structure), ("cafebabe", theirs::cafebabe_structure)],
    ),
    (
        "full",
        &[
            ("cortado", ours::full),
            ("noak", theirs::noak_full),
            ("ristretto", theirs::ristretto_full),
            ("cafebabe", theirs::cafebabe_full),
        ],
    ),
    ("round trip", &[("cortado", ours::round_trip), ("ristretto", theirs::ristretto_round_trip)]),
];

/// Tasks that no peer has.
const OTHERS: [Contender; 2] = [("copy", ours::copy), ("check format", ours::check_format)];

/// The best speed of each contender, in MB/s.
fn race(contenders: &[Contender], classes: &[Vec<u8>]) -> Vec<f64> {
    let mut best = vec![vec![Duration::MAX; classes.len().div_ceil(BATCH)]; contenders.len()];
    for _ in 0..ROUNDS {
        for (&(_, run), best) in contenders.iter().zip(&mut best) {
            for (batch, best) in classes.chunks(BATCH).zip(best) {
                let start = Instant::now();
                batch.iter().for_each(|bytes| run(bytes));
                *best = start.elapsed().min(*best);
            }
        }
    }
    let megabytes = classes.iter().map(Vec::len).sum::<usize>() as f64 / 1e6;
    best.iter().map(|times| megabytes / times.iter().sum::<Duration>().as_secs_f64()).collect()
}

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|word| name.contains(word));
    let classes = jdk::classes(r"/java\.base/.*/.*\.class");
    let sized = |keep: fn(usize) -> bool| classes.iter().filter(|bytes| keep(bytes.len())).cloned().collect::<Vec<_>>();
    let (small, large) = (sized(|size| size < 1_000), sized(|size| size > 30_000));
    println!("{} classes: {} under 1 kB, {} over 30 kB", classes.len(), small.len(), large.len());
    println!("{:26}{:>8}{:>8}{:>8}", "MB/s", "all", "small", "large");

    let table = |task: &str, contenders: &[Contender]| {
        let [all, small, large] = [&classes, &small, &large].map(|classes| race(contenders, classes));
        for (row, (name, _)) in contenders.iter().enumerate() {
            println!("{task:12}{name:14}{:8.0}{:8.0}{:8.0}", all[row], small[row], large[row]);
        }
        all[0] / all[1..].iter().copied().fold(0.0, f64::max)
    };
    for other in OTHERS.iter().filter(|(name, _)| is_wanted(name)) {
        table("", &[*other]);
    }
    let tasks = TASKS.iter().filter(|(task, _)| is_wanted(task));
    let ratios: Vec<_> = tasks.map(|(task, contenders)| format!("{task} {:.1}x", table(task, contenders))).collect();
    println!("{}", ratios.join(", "));
}
