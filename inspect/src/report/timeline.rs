//! A series over time that takes bounded room, and still shows every peak and trough.

use std::time::Duration;

/// A value at a time since the VM started.
#[derive(Clone, Debug, PartialEq)]
pub struct Point<T = ()> {
    pub time: Duration,
    pub value: u64,
    pub detail: T,
}

/// Time is cut into equal slices, of which only the lowest and the highest point are kept. Slices start too short to
/// hold two points, and double whenever more than `limit` of them are in use.
#[derive(Debug)]
pub struct Timeline<T = ()> {
    limit: usize,
    /// A slice lasts two to this power of nanoseconds.
    scale: u32,
    slices: Vec<Slice<T>>,
    count: u64,
}

#[derive(Debug)]
struct Slice<T> {
    low: Point<T>,
    high: Point<T>,
}

impl<T: Clone> Timeline<T> {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), scale: 0, slices: Vec::new(), count: 0 }
    }

    /// Points come in the order of their times.
    pub fn add(&mut self, time: Duration, value: u64, detail: T) {
        let point = Point { time, value, detail };
        self.count += 1;
        self.merge(Slice { low: point.clone(), high: point });
        while self.slices.len() > self.limit {
            self.scale += 1;
            std::mem::take(&mut self.slices).into_iter().for_each(|slice| self.merge(slice));
        }
    }

    fn merge(&mut self, next: Slice<T>) {
        let number = |slice: &Slice<T>| slice.low.time.as_nanos() >> self.scale;
        match self.slices.last_mut().filter(|last| number(last) == number(&next)) {
            None => self.slices.push(next),
            Some(last) => {
                // On a tie the two ends spread out, which keeps a level stretch level.
                if next.low.value < last.low.value {
                    last.low = next.low;
                }
                if next.high.value >= last.high.value {
                    last.high = next.high;
                }
            }
        }
    }

    /// How many points have been added.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether points have had to share slices.
    pub fn is_thinned(&self) -> bool {
        self.scale > 0
    }

    /// The highest point of each slice.
    pub fn highs(&self) -> impl ExactSizeIterator<Item = &Point<T>> {
        self.slices.iter().map(|slice| &slice.high)
    }

    pub fn peak(&self) -> u64 {
        self.highs().map(|point| point.value).max().unwrap_or(0)
    }

    /// All the points that have been kept, in order.
    pub fn points(&self) -> impl Iterator<Item = &Point<T>> {
        self.slices.iter().flat_map(|Slice { low, high }| {
            let (first, second) = if low.time <= high.time { (low, high) } else { (high, low) };
            [Some(first), Some(second).filter(|_| (low.time, low.value) != (high.time, high.value))]
                .into_iter()
                .flatten()
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn keeps_extremes_in_order_within_its_limit(
            steps in prop::collection::vec((1..1_000_000_u64, 0..1000_u64), 1..300),
            limit in 1..100_usize,
        ) {
            let (mut timeline, mut time, mut all) = (Timeline::new(limit), Duration::ZERO, Vec::new());
            for (step, value) in steps {
                time += Duration::from_nanos(step);
                timeline.add(time, value, ());
                all.push(Point { time, value, detail: () });
            }
            let kept: Vec<_> = timeline.points().cloned().collect();
            prop_assert!(kept.len() <= 2 * limit && kept.is_sorted_by_key(|point| point.time));
            prop_assert!(kept.iter().all(|point| all.contains(point)));
            let range = |points: &[Point]| (points.iter().map(|it| it.value).min(), points.iter().map(|it| it.value).max());
            prop_assert_eq!(range(&kept), range(&all));
            prop_assert!(all.len() > limit || kept == all);
        }
    }
}
