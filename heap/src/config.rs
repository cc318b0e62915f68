//! The heap's options, and the sizes that follow from them.

use std::fmt::Display;
use std::io;
use std::ops::RangeInclusive;

use crate::os::{self, GRANULE};

const MB: usize = 1 << 20;
/// What 32-bit references to 8-byte words can reach.
pub(crate) const ADDRESSABLE: usize = 32 << 30;
const MIN_HEAP: usize = 2 * MB;
/// A granule each for Eden and the survivors.
const MIN_YOUNG: usize = 3 * GRANULE;
pub(crate) const MAX_DEFAULT_THREADS: usize = 8;
const DEFAULT_INITIAL: usize = 15 * MB;
/// A machine whose `min_ram_percentage` is less than this counts as small.
const SMALL_HEAP: usize = 126 * MB;

/// A heap's options. Sizes are in bytes. Each field names the HotSpot flag that it stands for, as errors do.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// `-Xms`: the size at the start, below which the heap never shrinks. By default 15 MB.
    pub initial_size: Option<usize>,
    /// `-Xmx`: the limit, from 2 MB to 32 GB. By default `max_ram_percentage` of the memory.
    pub max_size: Option<usize>,
    /// `NewSize`: the young generation's size at the start. `-Xmn` sets this and `max_new_size`.
    pub new_size: Option<usize>,
    /// `MaxNewSize`: the young generation's limit.
    pub max_new_size: Option<usize>,
    /// `NewRatio`: the old generation's size over the young one's, 2 by default.
    pub new_ratio: usize,
    /// `SurvivorRatio`: Eden's size over one survivor space's, 8 by default.
    pub survivor_ratio: usize,
    /// `MaxRAM`: the memory that the percentages refer to. By default the machine's, or the container's.
    pub max_ram: Option<u64>,
    /// `UseContainerSupport`: whether the limits of the process's control groups count. They do by default.
    pub container_support: bool,
    /// `MaxRAMPercentage`: the default limit, 25 by default.
    pub max_ram_percentage: f64,
    /// `MinRAMPercentage`: the default limit on a small machine, 50 by default.
    pub min_ram_percentage: f64,
    /// `InitialRAMPercentage`: the default size at the start.
    pub initial_ram_percentage: Option<f64>,
    /// `MaxTenuringThreshold`: the age at which objects are promoted, 15 by default. 16 is never.
    pub max_tenuring_threshold: usize,
    /// `TargetSurvivorRatio`: the percentage of a survivor space above which that age falls, 50 by default.
    pub target_survivor_ratio: usize,
    /// `PretenureSizeThreshold`: larger objects start old. 0, the default, is off.
    pub pretenure_size_threshold: usize,
    /// `MinHeapFreeRatio`: the old generation grows to have this percentage free, 40 by default.
    pub min_free_ratio: usize,
    /// `MaxHeapFreeRatio`: it shrinks if more than this percentage is free, 70 by default.
    pub max_free_ratio: usize,
    /// `ParallelGCThreads`: how many threads may share a collection. By default one for each processor, up to 8.
    pub threads: Option<usize>,
    /// `GCStressInterval`: collect at every Nth allocation, poison freed space and verify the heap. 0 is off.
    /// If `threads` is set too, they share even the smallest collection.
    pub stress_interval: usize,
    /// `AlwaysPreTouch`: make the pages of the spaces resident at the start and after each collection, not at first use.
    pub always_pre_touch: bool,
    /// `VerifyBeforeGC`: verify the heap before each collection, and abort if it is corrupt.
    pub verify_before_collection: bool,
    /// `VerifyAfterGC`: the same, after each collection.
    pub verify_after_collection: bool,
    /// Whether events break promoted bytes down by shape.
    pub promotions_by_shape: bool,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            initial_size: None,
            max_size: None,
            new_size: None,
            max_new_size: None,
            new_ratio: 2,
            survivor_ratio: 8,
            max_ram: None,
            container_support: true,
            max_ram_percentage: 25.0,
            min_ram_percentage: 50.0,
            initial_ram_percentage: None,
            max_tenuring_threshold: 15,
            target_survivor_ratio: 50,
            pretenure_size_threshold: 0,
            min_free_ratio: 40,
            max_free_ratio: 70,
            threads: None,
            stress_interval: 0,
            always_pre_touch: false,
            verify_before_collection: false,
            verify_after_collection: false,
            promotions_by_shape: false,
        }
    }
}

/// Why a heap could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// An option makes no sense, alone or beside the others.
    #[error("{flag} is {value}, but must be from {min} to {max}")]
    OutOfRange {
        /// The option, by its HotSpot name.
        flag: &'static str,
        /// Its value.
        value: String,
        /// The least that it may be.
        min: String,
        /// The most that it may be.
        max: String,
    },
    /// The system refused the address space, or the memory for the initial size.
    #[error("could not reserve address space for a heap of {} (-Xmx): {source}", Size(*size))]
    Reserve {
        /// The heap's limit.
        size: usize,
        /// The system's answer.
        source: io::Error,
    },
}

/// The generations' sizes in bytes, as [`Config::layout`] works them out. Young includes both survivor spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The young generation at the start.
    pub initial_young: usize,
    /// The young generation's limit.
    pub max_young: usize,
    /// The old generation at the start.
    pub initial_old: usize,
    /// The old generation's limit.
    pub max_old: usize,
}

impl Config {
    /// The default options, with a limit of `max_size` bytes.
    pub fn with_max_size(max_size: usize) -> Config {
        Config { max_size: Some(max_size), ..Config::default() }
    }

    /// Checks the options and sizes the generations. A young generation that would leave no old one is cut down.
    pub fn layout(&self) -> Result<Layout, ConfigError> {
        self.check()?;
        let (initial, max) = self.heap_sizes();
        let young = |wanted: usize, whole: usize| (wanted / GRANULE * GRANULE).clamp(MIN_YOUNG, whole - GRANULE);
        let share = |whole: usize| whole / self.new_ratio.saturating_add(1);
        let least_young = self.new_size.unwrap_or(0);
        let max_young = young(self.max_new_size.unwrap_or(share(max)).max(least_young), max);
        let max_old = max - max_young;
        if initial == max {
            return Ok(Layout { initial_young: max_young, max_young, initial_old: max_old, max_old });
        }
        let wanted_young = self.new_size.unwrap_or(share(initial)).max(initial.saturating_sub(max_old));
        let initial_young = young(wanted_young, initial).min(max_young);
        Ok(Layout { initial_young, max_young, initial_old: (initial - initial_young).min(max_old), max_old })
    }

    /// The number of threads that may share a collection.
    pub fn get_thread_count(&self) -> usize {
        self.threads.unwrap_or_else(|| os::count_processors(self.container_support).min(MAX_DEFAULT_THREADS))
    }

    /// The sizes of Eden and of each survivor space in a young generation of `young` bytes.
    pub fn split_young(&self, young: usize) -> (usize, usize) {
        let survivor = (young / self.survivor_ratio.saturating_add(2) / GRANULE).max(1) * GRANULE;
        (young - 2 * survivor, survivor)
    }

    fn heap_sizes(&self) -> (usize, usize) {
        let ram = std::cell::LazyCell::new(|| {
            self.max_ram.unwrap_or_else(|| os::get_available_memory(self.container_support)) as f64
        });
        let of_ram = |percentage: f64| (*ram * percentage / 100.0) as usize;
        let asked = self.initial_size.filter(|&size| size != 0);
        let young = self.new_size.unwrap_or(0);
        let max = self.max_size.unwrap_or_else(|| {
            let small = of_ram(self.min_ram_percentage);
            let share = if small < SMALL_HEAP { small } else { of_ram(self.max_ram_percentage).max(SMALL_HEAP) };
            share.max(asked.unwrap_or(young + DEFAULT_INITIAL.min(share)))
        });
        let initial = asked.unwrap_or_else(|| {
            self.initial_ram_percentage.map_or(0, of_ram).max(DEFAULT_INITIAL).max(young + young / 2)
        });
        let round = |size: usize| size.clamp(MIN_HEAP, ADDRESSABLE).next_multiple_of(GRANULE);
        (round(initial.min(max)), round(max))
    }

    pub(crate) fn check(&self) -> Result<(), ConfigError> {
        let size = |flag, value: Option<usize>, min, max| {
            value.map_or(Ok(()), |value| within(flag, Size(value), Size(min)..=Size(max)))
        };
        size("-Xmx", self.max_size, MIN_HEAP, ADDRESSABLE)?;
        size("-Xms", self.initial_size.filter(|&size| size != 0), MB, self.max_size.unwrap_or(ADDRESSABLE))?;
        size("-Xmn (NewSize)", self.new_size, 0, ADDRESSABLE)?;
        size("-Xmn (MaxNewSize)", self.max_new_size, 0, ADDRESSABLE)?;
        within("NewRatio", self.new_ratio, 0..=u32::MAX as usize)?;
        within("SurvivorRatio", self.survivor_ratio, 1..=u32::MAX as usize)?;
        within("MaxRAMPercentage", self.max_ram_percentage, 0.0..=100.0)?;
        within("MinRAMPercentage", self.min_ram_percentage, 0.0..=100.0)?;
        within("InitialRAMPercentage", self.initial_ram_percentage.unwrap_or(0.0), 0.0..=100.0)?;
        within("MaxTenuringThreshold", self.max_tenuring_threshold, 0..=16)?;
        within("TargetSurvivorRatio", self.target_survivor_ratio, 0..=100)?;
        within("MaxHeapFreeRatio", self.max_free_ratio, 0..=100)?;
        within("MinHeapFreeRatio", self.min_free_ratio, 0..=self.max_free_ratio)?;
        within("ParallelGCThreads", self.threads.unwrap_or(1), 1..=1024)
    }
}

fn within<T: PartialOrd + Display>(flag: &'static str, value: T, range: RangeInclusive<T>) -> Result<(), ConfigError> {
    if range.contains(&value) {
        return Ok(());
    }
    let [value, min, max] = [&value, range.start(), range.end()].map(T::to_string);
    Err(ConfigError::OutOfRange { flag, value, min, max })
}

/// Displays as people write sizes on a command line.
#[derive(PartialEq, PartialOrd)]
struct Size(usize);

impl Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match [(30, 'g'), (20, 'm'), (10, 'k')].into_iter().find(|&(shift, _)| self.0.trailing_zeros() >= shift) {
            Some((shift, unit)) if self.0 != 0 => write!(f, "{}{unit}", self.0 >> shift),
            _ => write!(f, "{}", self.0),
        }
    }
}
