use std::time::Duration;

use proptest::prelude::*;
use runtime::heap::{Cause, Collection, Reason, SpaceUsage, Usage};

use super::record::{Amount, LoaderRow, Pause, Record, Sample, Tally};
use super::{MemoryReport, page, units};

fn pause(id: u64, thread: &str) -> Pause {
    Pause {
        id,
        kind: if id.is_multiple_of(7) { Collection::Full } else { Collection::Minor },
        cause: Cause::AllocationFailure,
        start: Duration::from_millis(id),
        length: Duration::from_micros(if id == 54_321 { 987 } else { id * 31 % 500 }),
        before: 9 << 20,
        after: 1 << 20,
        promoted: 0,
        promotion_failed: false,
        thread: thread.into(),
    }
}

#[test]
fn a_hundred_thousand_collections_make_a_small_page() {
    let mut record = Record::new("Long".into());
    for id in 0..100_000 {
        let used = id as usize * 7919 % 8192 * 1024;
        let space = SpaceUsage { used, committed: 8 << 20, max: 8 << 20 };
        let heap = Usage { eden: space, survivor: space, old: space };
        record.sample(Duration::from_millis(id), Sample { heap, metaspace: used, code: used, direct: used });
        record.pause(pause(id, "main"));
    }
    let page = page::render(&record);
    assert!(page.len() < 500_000, "{} bytes", page.len());
    assert!(page.contains("85,714 minor, 14,286 full") && page.contains("GC(54321) minor, Allocation Failure: 987 µs"));
}

#[test]
fn numbers_read_well() {
    assert_eq!([0, 1023, 1024, 1536, 100 << 20].map(units::bytes), ["0 B", "1023 B", "1 KB", "1.5 KB", "100 MB"]);
    assert_eq!([20, 1250, 10_000_000].map(Duration::from_micros).map(units::time), ["20 µs", "1.25 ms", "10 s"]);
    assert_eq!([0, 999, 1_234_567].map(units::count), ["0", "999", "1,234,567"]);
}

#[test]
fn only_a_page_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    for (name, may) in [("Hello.java", false), ("old.HTML", true)] {
        let path = folder.path().join(name);
        std::fs::write(&path, "precious").unwrap();
        assert_eq!(MemoryReport::create(&path, "").is_ok(), may);
        assert_eq!(std::fs::read(&path).unwrap().is_empty(), may);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn names_add_no_markup(name in "(<script>|</td>|<!--|[\"'&<>a\n\0é]){1,10}") {
        let markup = |name: &str| {
            let (mut record, amount) = (Record::new(name.into()), Amount { count: 1, bytes: 8 });
            record.pause(pause(1, name));
            record.promoted.entry(name)[Reason::Age] = 8;
            *record.threads.entry(name) = amount;
            *record.unloaded.entry(name) = amount;
            *record.census.insert(Default::default()).classes.entry(name) = amount;
            record.loaders.push(LoaderRow { depth: 1, name: name.into(), classes: amount });
            page::render(&record).replace(|c| !matches!(c, '<' | '>' | '"'), "")
        };
        prop_assert_eq!(markup(&name), markup("plain"));
    }

    #[test]
    fn the_top_of_a_tally_adds_up(entries in prop::collection::vec(("[a-t]", 0..1000_usize), 0..50), count in 0..12_usize) {
        let mut tally = Tally::<usize>::default();
        entries.iter().for_each(|(name, size)| *tally.entry(name) += size);
        let top = tally.top(count, |&size| size, |sum, size| *sum += size);
        prop_assert!(top.len() <= count + 1 && top.iter().take(count).is_sorted_by(|a, b| a.1 >= b.1));
        prop_assert_eq!(top.iter().map(|it| it.1).sum::<usize>(), entries.iter().map(|it| it.1).sum::<usize>());
    }
}
