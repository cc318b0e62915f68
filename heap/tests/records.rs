//! The safe API's records, of each layout, on the quick path and the slow one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cortado_heap::safe::Heap;
use cortado_heap::{Config, Space};

#[test]
fn a_record_has_its_values_and_nothing_beyond_them() {
    let heap = Heap::new(Config::with_max_size(8 << 20)).unwrap();
    for (references, words) in (0..6).flat_map(|references| (0..3).map(move |words| (references, words))) {
        let of = heap.define_record(references as u16, words as u16).unwrap();
        heap.enter(|scope| {
            let texts: Vec<_> = (0..references).map(|index| scope.bytes(&[index as u8]).unwrap()).collect();
            for given in 0..=references {
                let record = scope.record(of, &texts[..given], &[7, 8][..words]).unwrap();
                scope.collect_minor();
                scope.collect();
                scope.bytes(b"takes a new buffer").unwrap();
                let record = scope.get(record).unwrap();
                for (index, &text) in texts.iter().enumerate() {
                    assert_eq!(record.get(index), scope.get(text).filter(|_| index < given));
                }
                assert!((0..words).all(|index| record.word(index) == 7 + index as u64));
                assert!(catch_unwind(AssertUnwindSafe(|| record.get(references))).is_err());
                for index in [words, usize::MAX / 8, usize::MAX] {
                    assert!(catch_unwind(AssertUnwindSafe(|| record.word(index))).is_err());
                }
            }
        });
    }
}

#[test]
fn a_record_that_starts_old_keeps_young_objects_alive() {
    let heap = Heap::new(Config { pretenure_size_threshold: 64, ..Config::with_max_size(8 << 20) }).unwrap();
    let large = heap.define_record(1, 16).unwrap();
    heap.enter(|scope| {
        let record =
            scope.nested(|scope| scope.bytes(b"young").and_then(|text| scope.record(large, &[text], &[1; 16])));
        let record = record.unwrap();
        assert_eq!(scope.get(record).unwrap().space(), Space::Old);
        scope.collect_minor();
        let text = scope.get(record).unwrap().get(0).unwrap();
        assert_eq!((text.space(), text.as_bytes()), (Space::Survivor, Some(&b"young"[..])));
    });
}
