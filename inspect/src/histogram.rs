//! The class histogram, in the format of `jmap -histo`.

use std::cmp::Reverse;

use foldhash::HashMap;
use runtime::Env;

use crate::peek;
use crate::text::Plain;

/// The lines of a table of the instances and bytes of each class, largest first. Garbage counts too.
pub fn format_class_histogram(env: &Env) -> Vec<String> {
    let mut rows: Vec<_> = peek::stop(env, |world, _| {
        let mut totals = HashMap::<_, (_, usize, usize)>::default();
        world.walk(|object| {
            // Each `Class` object has a shape of its own, so shapes do not identify classes.
            let class = object.class();
            let (_, count, size) = totals.entry(std::ptr::from_ref(class)).or_insert((class, 0, 0));
            *count += 1;
            *size += object.size();
        });
        let format_row = |(class, count, size): (&runtime::Class, _, _)| {
            let module = match (class.module().name(), class.module().version()) {
                (Some(name), Some(version)) => format!(" ({name}@{version})"),
                (Some(name), None) => format!(" ({name})"),
                (None, _) => String::new(),
            };
            (Reverse(size), Plain(format!("{class}{module}")).to_string(), count)
        };
        totals.into_values().map(format_row).collect()
    });
    rows.sort_unstable();
    let mut lines = vec![" num     #instances         #bytes  class name (module)".into(), "-".repeat(55)];
    let (mut total_count, mut total_size) = (0, 0);
    for (rank, (Reverse(size), name, count)) in (1..).zip(rows) {
        lines.push(format!("{rank:4}: {count:13} {size:14}  {name}"));
        total_count += count;
        total_size += size;
    }
    lines.push(format!("Total {total_count:13} {total_size:14}"));
    lines
}
