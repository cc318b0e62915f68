use std::io::ErrorKind;
use std::time::Duration;

use proptest::prelude::*;
use runtime::Kind;

use super::writer::{Writer, width};
use crate::testing::{HeapDump, Violation, contents};

#[test]
fn a_full_disk_is_an_error() {
    let mut disk = [0; 100];
    let mut writer = Writer::new(&mut disk[..], Duration::ZERO);
    writer.array(8, 1, 0, Kind::Long, [0; 20].into_iter());
    assert_eq!(writer.finish().unwrap_err().kind(), ErrorKind::WriteZero);
}

#[test]
fn the_checker_names_a_missing_or_repeated_object() {
    let verdict = |arrays: &[(u64, u64)]| {
        let mut file = Vec::new();
        let mut writer = Writer::new(&mut file, Duration::ZERO);
        arrays.iter().for_each(|&(id, element)| writer.array(id, 1, 0, Kind::Reference, [element].into_iter()));
        writer.finish().unwrap();
        HeapDump::read(&file)?.check()
    };
    assert_eq!(verdict(&[(8, 16), (16, 0)]), Ok(()));
    assert_eq!(verdict(&[(8, 16)]), Err(Violation::Dangling(16)));
    assert_eq!(verdict(&[(8, 0), (8, 0)]), Err(Violation::Repeated(8)));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, ..crate::seeded() })]

    #[test]
    fn arrays_of_any_size_lie_whole_in_segments(
        arrays in prop::collection::vec(
            (prop::sample::select([&Kind::PRIMITIVES[..], &[Kind::Reference]].concat()), prop_oneof![0..9_u64, 100_000..300_000_u64]),
            0..5,
        ),
    ) {
        let (mut file, mut expected) = (Vec::new(), Vec::new());
        let mut writer = Writer::new(&mut file, Duration::ZERO);
        for ((kind, length), id) in arrays.into_iter().zip(1..) {
            let element = |index: u64| index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - 8 * width(kind));
            let elements: Vec<_> = (0..length).map(element).collect();
            writer.array(id, 1, 0, kind, elements.iter().copied());
            expected.push(elements);
        }
        writer.finish().unwrap();
        prop_assert!(HeapDump::read(&file)?.arrays.into_values().eq(expected));
    }

    #[test]
    fn a_dump_is_closed_and_holds_the_heap(contents in contents(), cut in any::<prop::sample::Index>()) {
        let file = contents.dump();
        let dump = HeapDump::read(&file)?;
        dump.check()?;
        for array in &contents.arrays {
            let bits: Vec<_> = array.iter().map(|&element| element as u64).collect();
            prop_assert!(dump.arrays.values().any(|found| *found == bits));
        }
        prop_assert!(dump.instances.len() >= contents.strings.iter().flatten().count());
        prop_assert!(matches!(HeapDump::read(&file[..cut.index(file.len())]), Err(Violation::Malformed(_))));
    }
}
