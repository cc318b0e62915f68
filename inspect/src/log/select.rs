//! Which messages an output takes: `gc*=debug,gc+heap=off`.

use std::sync::atomic::{AtomicU8, Ordering};

use super::Fault;

/// The tags of HotSpot 17 to 25. Start scripts name many that nothing here logs under.
const TAGS: &str = include_str!("tags.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warning,
    Error,
    Off,
}

impl Level {
    pub const ALL: [Level; 6] = [Self::Trace, Self::Debug, Self::Info, Self::Warning, Self::Error, Self::Off];

    pub fn name(self) -> &'static str {
        ["trace", "debug", "info", "warning", "error", "off"][self as usize]
    }
}

macro_rules! topics {
    ($($name:ident $tags:literal)*) => {
        /// A set of tags that Cortado logs under.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Topic { $($name),* }

        impl Topic {
            pub const ALL: &[Topic] = &[$(Topic::$name),*];

            pub fn tags(self) -> &'static str {
                match self { $(Topic::$name => $tags),* }
            }
        }
    };
}

topics! {
    Gc "gc"
    GcInit "gc,init"
    GcStart "gc,start"
    GcAge "gc,age"
    GcPromotion "gc,promotion"
    GcHeap "gc,heap"
    GcMetaspace "gc,metaspace"
    GcCpu "gc,cpu"
    GcHeapExit "gc,heap,exit"
    GcVerify "gc,verify"
    GcClassHistogram "gc,classhisto"
    ClassLoad "class,load"
    ClassLoadCause "class,load,cause"
    ClassPreview "class,preview"
    ClassInit "class,init"
    ClassUnload "class,unload"
    ModuleLoad "module,load"
    JniResolve "jni,resolve"
    Safepoint "safepoint"
}

/// The least level that is logged, for each topic.
#[derive(Debug)]
pub struct Filter([AtomicU8; Topic::ALL.len()]);

impl Default for Filter {
    fn default() -> Self {
        Self([const { AtomicU8::new(Level::Off as u8) }; Topic::ALL.len()])
    }
}

impl Filter {
    pub fn takes(&self, topic: Topic, level: Level) -> bool {
        level as u8 >= self.0[topic as usize].load(Ordering::Relaxed)
    }

    pub fn set(&self, topic: Topic, level: Level) {
        self.0[topic as usize].store(level as u8, Ordering::Relaxed);
    }

    /// Applies selections in order, so that the last one to match a topic counts.
    ///
    /// Returns the selections that ask for more than warnings and match no topic.
    pub fn select(&self, selections: &str) -> Result<Vec<String>, Fault> {
        let mut unsupported_selections = Vec::new();
        for selection in selections.split(',') {
            let (tags, level) = selection.split_once('=').unwrap_or((selection, "info"));
            let known = Level::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(level));
            let level = known.ok_or_else(|| Fault::Level(level.into()))?;
            let (tags, is_wild) = match tags.strip_suffix('*') {
                _ if tags.eq_ignore_ascii_case("all") => (Vec::new(), true),
                Some(tags) => (known_tags(tags)?, true),
                None => (known_tags(tags)?, false),
            };
            let mut has_match = false;
            for &topic in Topic::ALL {
                let mut own = topic.tags().split(',');
                let has_all = tags.iter().all(|tag| own.clone().any(|own| own == *tag));
                if has_all && (is_wild || own.all(|own| tags.contains(&own))) {
                    self.set(topic, level);
                    has_match = true;
                }
            }
            if !has_match && level < Level::Warning {
                unsupported_selections.push(selection.into());
            }
        }
        Ok(unsupported_selections)
    }
}

fn known_tags(tags: &str) -> Result<Vec<&'static str>, Fault> {
    let find = |tag: &str| TAGS.split_whitespace().find(|known| known.eq_ignore_ascii_case(tag));
    tags.split('+').map(|tag| find(tag).ok_or_else(|| Fault::Tag(tag.into()))).collect()
}
