//! All that the page shows, as plain data of bounded size.

use std::collections::HashMap;
use std::time::Duration;

use runtime::heap::policy::AgeTable;
use runtime::heap::{Cause, Collection, Config, Promoted, Reason, Usage};

use super::timeline::Timeline;

/// Enough for a point or two to each pixel.
const SLICES: usize = 1000;
const PAUSE_SLICES: usize = 500;
/// How many different names a tally tells apart.
const NAME_LIMIT: usize = 20_000;
const NAME_LENGTH: usize = 200;
pub const OTHERS: &str = "all others";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Eden,
    Survivor,
    Old,
    Metaspace,
    Code,
    Direct,
}

impl Area {
    pub const ALL: [Area; 6] = [Self::Eden, Self::Survivor, Self::Old, Self::Metaspace, Self::Code, Self::Direct];
}

/// The sizes of all areas at one time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub heap: Usage,
    pub metaspace: usize,
    pub code: usize,
    pub direct: usize,
}

#[derive(Clone, Debug)]
pub struct Pause {
    pub id: u64,
    pub kind: Collection,
    pub cause: Cause,
    pub start: Duration,
    pub length: Duration,
    /// The heap in use.
    pub before: usize,
    pub after: usize,
    pub promoted: usize,
    pub promotion_failed: bool,
    /// The thread that asked for it.
    pub thread: String,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PauseTotals {
    pub count: u64,
    pub time: Duration,
    pub longest: Duration,
}

/// Totals by name. Past a limit, new names share one entry.
#[derive(Debug, Default)]
pub struct Tally<T>(HashMap<String, T>);

impl<T: Default> Tally<T> {
    pub fn entry(&mut self, name: &str) -> &mut T {
        let name = shorten(name);
        let has_room = self.0.len() < NAME_LIMIT || self.0.contains_key(&name);
        self.0.entry(if has_room { name } else { OTHERS.into() }).or_default()
    }

    /// The `count` largest entries, then the sum of the rest.
    pub fn top(&self, count: usize, size: impl Fn(&T) -> usize, add: impl Fn(&mut T, &T)) -> Vec<(&str, T)> {
        let mut entries: Vec<_> = self.0.iter().collect();
        entries.sort_unstable_by_key(|&(name, value)| (name == OTHERS, std::cmp::Reverse(size(value)), name));
        let mut top = Vec::<(&str, T)>::new();
        for (rank, (name, value)) in entries.into_iter().enumerate() {
            if rank <= count {
                top.push((if rank < count { name } else { OTHERS }, T::default()));
            }
            add(&mut top[rank.min(count)].1, value);
        }
        top
    }
}

pub fn shorten(name: &str) -> String {
    name.char_indices().nth(NAME_LENGTH).map_or_else(|| name.into(), |(end, _)| format!("{}…", &name[..end]))
}

/// A number of things, and their bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub count: usize,
    pub bytes: usize,
}

impl Amount {
    pub fn add(&mut self, other: &Amount) {
        self.count += other.count;
        self.bytes += other.bytes;
    }
}

pub fn add_promoted(sum: &mut Promoted, more: &Promoted) {
    Reason::ALL.into_iter().for_each(|reason| sum[reason] += more[reason]);
}

/// The objects of each class at one time.
#[derive(Debug, Default)]
pub struct Census {
    pub time: Duration,
    /// The collection that had just ended; none if the VM was ending.
    pub after: Option<(u64, Collection)>,
    pub heap_used: usize,
    pub classes: Tally<Amount>,
}

/// A line of the loader tree.
#[derive(Debug, PartialEq, Eq)]
pub struct LoaderRow {
    pub depth: usize,
    pub name: String,
    pub classes: Amount,
}

#[derive(Debug)]
pub struct Record {
    pub title: String,
    pub config: Config,
    pub heap_limit: usize,
    pub now: Duration,
    pub has_ended: bool,
    /// When memory first ran out, and the error's message.
    pub shortage: Option<(Duration, &'static str)>,
    /// By [`Area`].
    pub used: [Timeline; Area::ALL.len()],
    pub capacity: [Timeline; 3],
    pub heap_peak: usize,
    /// Minor, then full. The values are nanoseconds.
    pub pauses: [Timeline<Pause>; 2],
    pub causes: HashMap<(Collection, Cause), PauseTotals>,
    /// Summed over all minor collections.
    pub ages: AgeTable,
    /// How many minor collections set each tenuring threshold.
    pub thresholds: [u64; 17],
    pub promoted: Tally<Promoted>,
    pub census: Option<Census>,
    pub loaders: Vec<LoaderRow>,
    /// Classes, by the kind of their loader.
    pub unloaded: Tally<Amount>,
    /// Threads, with the bytes that they allocated.
    pub threads: Tally<Amount>,
}

impl Record {
    pub fn new(title: String) -> Self {
        Self {
            title,
            config: Config::default(),
            heap_limit: 0,
            now: Duration::ZERO,
            has_ended: false,
            shortage: None,
            used: std::array::from_fn(|_| Timeline::new(SLICES)),
            capacity: std::array::from_fn(|_| Timeline::new(SLICES)),
            heap_peak: 0,
            pauses: std::array::from_fn(|_| Timeline::new(PAUSE_SLICES)),
            causes: HashMap::new(),
            ages: AgeTable::default(),
            thresholds: [0; 17],
            promoted: Tally::default(),
            census: None,
            loaders: Vec::new(),
            unloaded: Tally::default(),
            threads: Tally::default(),
        }
    }

    pub fn sample(&mut self, time: Duration, Sample { heap, metaspace, code, direct }: Sample) {
        self.now = self.now.max(time);
        let spaces = [heap.eden, heap.survivor, heap.old];
        let used = spaces.iter().map(|space| space.used).chain([metaspace, code, direct]);
        let capacities = spaces.iter().map(|space| space.committed);
        for (timeline, bytes) in self.used.iter_mut().chain(&mut self.capacity).zip(used.chain(capacities)) {
            timeline.add(self.now, bytes as u64, ());
        }
        self.heap_peak = self.heap_peak.max(heap.total().used);
    }

    pub fn pause(&mut self, pause: Pause) {
        let totals = self.causes.entry((pause.kind, pause.cause)).or_default();
        totals.count += 1;
        totals.time += pause.length;
        totals.longest = totals.longest.max(pause.length);
        self.pauses[pause.kind as usize].add(pause.start, pause.length.as_nanos() as u64, pause);
    }
}
