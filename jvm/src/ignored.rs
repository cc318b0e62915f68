//! HotSpot's flags that are accepted and have no effect, from the table in `ignored-flags.txt`.

use std::ffi::OsStr;

fn entries<'a>() -> impl Iterator<Item = &'a str> {
    let lines = include_str!("../ignored-flags.txt").lines();
    lines.filter(|line| !line.starts_with('#')).flat_map(str::split_ascii_whitespace)
}

/// The flags that are written out in full. They come first in the table.
pub fn plain<'a>() -> impl Iterator<Item = &'a str> {
    entries().take_while(|entry| entry.starts_with('-'))
}

/// Whether `flag` is one of those.
pub fn accepts(flag: &OsStr) -> bool {
    plain().any(|entry| flag == entry)
}

/// The names of the `-XX:` flags, each with whether it takes a value.
pub fn xx<'a>() -> impl Iterator<Item = (&'a str, bool)> {
    entries()
        .skip_while(|entry| entry.starts_with('-'))
        .map(|entry| (entry.trim_end_matches('='), entry.ends_with('=')))
}
