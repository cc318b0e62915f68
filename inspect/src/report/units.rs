//! Numbers as people read them.

use std::time::Duration;

/// Three digits, or none after the point if they would be zeros.
fn rounded(number: f64) -> String {
    let decimals = [99.95, 9.995].into_iter().filter(|&bound| number < bound).count();
    let text = format!("{number:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

/// In powers of 1024, as the VM's flags are.
pub fn bytes(bytes: usize) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let unit = ["B", "KB", "MB", "GB", "TB"][power as usize];
    format!("{} {unit}", rounded(bytes as f64 / (1_u64 << (10 * power)) as f64))
}

pub fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        0.0 => "0".into(),
        seconds @ ..0.001 => format!("{} µs", rounded(seconds * 1e6)),
        seconds @ ..1.0 => format!("{} ms", rounded(seconds * 1e3)),
        seconds @ ..600.0 => format!("{} s", rounded(seconds)),
        seconds @ ..7200.0 => format!("{} min", rounded(seconds / 60.0)),
        seconds => format!("{} h", rounded(seconds / 3600.0)),
    }
}

pub fn count(count: impl ToString) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// How much of `whole` `part` is, from 0 to 100.
pub fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (100.0 * part / whole).min(100.0) } else { 0.0 }
}

/// Round times from zero to `end`, at most eight of them.
pub fn ticks(end: Duration) -> impl Iterator<Item = Duration> {
    const MINUTE: u64 = 60_000;
    let small = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 30_000];
    let large = [1, 2, 5, 10, 20, 30].into_iter().chain((0..24).map(|power| 60 << power)).map(|it| it * MINUTE);
    let step = small.into_iter().chain(large).map(Duration::from_millis).find(|&step| step * 8 > end).unwrap_or(end);
    (0..8).map(move |number| step * number).filter(move |&tick| tick <= end)
}
