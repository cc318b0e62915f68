use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

type Copy = unsafe fn(*const u8, *mut u8, usize);
type Fill = unsafe fn(*mut u8, usize, u64);

const IMPLEMENTATIONS: &[(&str, Copy, Fill)] = &[
    ("default", super::copy, super::fill),
    ("portable", super::portable::copy, super::portable::fill),
    #[cfg(target_arch = "x86_64")]
    ("sse", super::x86_64::sse::copy, super::x86_64::sse::fill),
];

#[derive(Clone)]
#[repr(align(64))]
struct Buffer([u8; 1536]);

fn create_buffer() -> Buffer {
    Buffer(std::array::from_fn(|index| (index % 251) as u8))
}

#[test]
fn copy_matches_memmove_for_each_size_and_overlap() {
    let initial = create_buffer();
    let offsets = [0, 1, 2, 4, 8, 24, 31, 32, 130, 256, 803];
    for &(name, copy, _) in IMPLEMENTATIONS {
        for size in (0..300).chain([383, 384, 385, 512, 600, 701]) {
            for (source, target) in offsets.into_iter().flat_map(|source| offsets.map(|target| (source, target))) {
                let (mut actual, mut expected) = (initial.clone(), initial.clone());
                expected.0.copy_within(source..source + size, target);
                let start = actual.0.as_mut_ptr();
                // SAFETY: `copy_within` has checked both ranges.
                unsafe { copy(start.add(source), start.add(target), size) };
                assert!(actual.0 == expected.0, "{name}: {size} bytes from {source} to {target}");
            }
        }
    }
}

#[test]
fn fill_repeats_the_element_for_each_size_and_alignment() {
    let initial = create_buffer();
    for &(name, _, fill) in IMPLEMENTATIONS {
        for element_size in [1, 2, 4, 8] {
            let pattern: [u8; 8] = std::array::from_fn(|index| 0xf0 + (index % element_size) as u8);
            for (first, count) in (0..5).flat_map(|first| (0..170).map(move |count| (first, count))) {
                let (offset, size) = (first * element_size, count * element_size);
                let (mut actual, mut expected) = (initial.clone(), initial.clone());
                expected.0[offset..offset + size].iter_mut().zip(pattern.iter().cycle()).for_each(|(a, b)| *a = *b);
                // SAFETY: the range has been indexed above, and `element_size` divides its offset and size.
                unsafe { fill(actual.0.as_mut_ptr().add(offset), size, u64::from_ne_bytes(pattern)) };
                assert!(actual.0 == expected.0, "{name}: {count} elements of {element_size} bytes at {offset}");
            }
        }
    }
}

#[test]
fn racing_reader_sees_no_torn_element() {
    const LENGTH: usize = 1 << 16;
    let source = vec![u32::MAX; LENGTH];
    let target: Vec<_> = (0..LENGTH + 8).map(|_| AtomicU32::new(0)).collect();
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for round in 0..1000 {
                let start = target[round % 5..].as_ptr().cast_mut().cast::<u32>();
                // SAFETY: `target` has `LENGTH` atomic elements from `start` on.
                unsafe {
                    crate::bulk::copy(source.as_ptr().cast(), start.cast(), 4 * LENGTH);
                    crate::bulk::fill(start, LENGTH, 0);
                }
            }
            is_done.store(true, Relaxed);
        });
        while !is_done.load(Relaxed) {
            let torn = target.iter().map(|element| element.load(Relaxed)).find(|value| ![0, u32::MAX].contains(value));
            assert_eq!(torn, None);
        }
    });
}
