//! Where objects go, when a full collection is due, and how large the spaces are: arithmetic, with no heap in sight.
//!
//! The placement rules are those of HotSpot's Serial collector.

use std::time::Duration;

use crate::os::GRANULE;
use crate::{Config, Layout, Reason};

/// Bytes by age. Survivors have ages from 1 to 15.
pub type AgeTable = [usize; 16];

/// Up to this size a generation grows without asking much: collecting would cost more than the memory does.
const CHEAP_SIZE: usize = 64 << 20;
/// The young generation grows while minor collections take more than one part in this many of the time.
const PAUSE_SHARE: u32 = 50;

/// Why an object of `size` bytes must start in the old generation, if it must.
pub fn starts_old(config: &Config, size: usize, eden_capacity: usize) -> Option<Reason> {
    if config.pretenure_size_threshold != 0 && size > config.pretenure_size_threshold {
        Some(Reason::Pretenured)
    } else {
        (size > eden_capacity).then_some(Reason::NoRoomInEden)
    }
}

/// The survivors' size above which the tenuring threshold falls.
pub fn desired_survivor_size(config: &Config, survivor_capacity: usize) -> usize {
    survivor_capacity * config.target_survivor_ratio / 100
}

/// The age from which the next minor collection promotes: the first at which the survivors, counted from the
/// youngest, pass the desired size.
pub fn tenuring_threshold(config: &Config, ages: &AgeTable, desired_size: usize) -> u8 {
    let mut total = 0;
    let crowded = (1..ages.len()).find(|&age| {
        total += ages[age];
        total > desired_size
    });
    crowded.unwrap_or(ages.len()).min(config.max_tenuring_threshold) as u8
}

/// Why a minor collection that ran with `threshold` promoted an object of `age`.
pub fn promotion_reason(config: &Config, age: u8, threshold: u8) -> Reason {
    if usize::from(age) >= config.max_tenuring_threshold {
        Reason::Age
    } else if age >= threshold {
        Reason::DynamicAge
    } else {
        Reason::SurvivorOverflow
    }
}

/// The promotion guarantee: forecasts the next minor collection's promotions from the last ones'.
#[derive(Clone, Copy, Debug, Default)]
pub struct Guarantee {
    samples: u32,
    mean: f64,
    deviation: f64,
}

impl Guarantee {
    /// Notes that a collection promoted `bytes`.
    pub fn record(&mut self, bytes: usize) {
        // A plain average at first, then one that forgets.
        self.samples = (self.samples + 1).min(4);
        let weight = 1.0 / f64::from(self.samples);
        self.mean += weight * (bytes as f64 - self.mean);
        self.deviation += weight * ((bytes as f64 - self.mean).abs() - self.deviation);
    }

    /// What the next minor collection is unlikely to exceed.
    pub fn expected(&self) -> usize {
        (self.mean + 3.0 * self.deviation) as usize
    }

    /// Whether a minor collection may run. If not, a full one takes its place.
    pub fn holds(&self, old_room: usize, young_used: usize) -> bool {
        old_room >= young_used.min(self.expected())
    }
}

/// How full an old generation of this capacity may get before it is collected rather than grown.
pub fn old_budget(layout: &Layout, capacity: usize) -> usize {
    capacity.max(CHEAP_SIZE).min(layout.max_old)
}

/// The old generation's capacity after a full collection left `live` bytes in it, with `needed` more to come.
pub fn old_capacity(config: &Config, layout: &Layout, capacity: usize, live: usize, needed: usize) -> usize {
    let with_free = |percentage: usize| (live * 100).checked_div(100 - percentage).unwrap_or(usize::MAX);
    let wanted = capacity.min(with_free(config.max_free_ratio)).max(with_free(config.min_free_ratio));
    wanted.max(live + needed).clamp(layout.initial_old, layout.max_old).next_multiple_of(GRANULE)
}

/// The young generation's size after a minor collection that took `pause`, `interval` after the one before.
pub fn young_after_minor(layout: &Layout, young: usize, pause: Duration, interval: Duration) -> usize {
    if pause * PAUSE_SHARE > interval { (2 * young).min(CHEAP_SIZE).clamp(young, layout.max_young) } else { young }
}

/// Lets the young generation grow past its cheap size, for a program whose objects die just too late for that.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strain {
    /// How many minor collections in a row have taken too long.
    pauses: u32,
}

impl Strain {
    /// A pause is too long if it takes more than one part in this many of the time.
    const SHARE: u32 = 5;
    const PATIENCE: u32 = 3;
    const MAX_YOUNG: usize = 4 * CHEAP_SIZE;

    /// As [`young_after_minor`], which it adds to.
    pub fn young_after_minor(&mut self, layout: &Layout, young: usize, pause: Duration, interval: Duration) -> usize {
        self.pauses = if young >= CHEAP_SIZE && pause * Strain::SHARE > interval { self.pauses + 1 } else { 0 };
        if self.pauses < Strain::PATIENCE {
            return young_after_minor(layout, young, pause, interval);
        }
        self.pauses = 0;
        (2 * young).min(Strain::MAX_YOUNG).clamp(young, layout.max_young)
    }
}

/// The young generation's size after a full collection: its share beside the old one. What it has gained beyond
/// that share, it loses by halves.
pub fn young_after_full(config: &Config, layout: &Layout, young: usize, old_capacity: usize) -> usize {
    let share = old_capacity / config.new_ratio.max(1);
    (share.max(young / 2) / GRANULE * GRANULE).clamp(layout.initial_young, layout.max_young)
}
