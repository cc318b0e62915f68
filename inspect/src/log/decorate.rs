//! The brackets at the start of a line: `[0.260s][info][gc] `.

use std::fmt::Write;
use std::process;
use std::time::{Duration, SystemTime};

use super::Fault;
use super::select::{Level, Topic};
use crate::os::{self, Zone};

/// What a line can be decorated with.
pub struct Stamp {
    pub topic: Topic,
    pub level: Level,
    pub uptime: Duration,
    pub time: SystemTime,
}

type Decorator = (&'static str, &'static str, fn(&Stamp) -> String);

/// Names and their abbreviations, in the order in which they are printed.
const DECORATORS: [Decorator; 12] = [
    ("time", "t", |stamp| iso_8601(stamp.time, Zone::Local)),
    ("utctime", "utc", |stamp| iso_8601(stamp.time, Zone::Utc)),
    ("uptime", "u", |stamp| format!("{:.3}s", stamp.uptime.as_secs_f64())),
    ("timemillis", "tm", |stamp| format!("{}ms", os::since_epoch(stamp.time).as_millis())),
    ("uptimemillis", "um", |stamp| format!("{}ms", stamp.uptime.as_millis())),
    ("timenanos", "tn", |_| format!("{}ns", os::monotonic_time().as_nanos())),
    ("uptimenanos", "un", |stamp| format!("{}ns", stamp.uptime.as_nanos())),
    ("hostname", "hn", |_| os::host_name()),
    ("pid", "p", |_| process::id().to_string()),
    ("tid", "ti", |_| os::thread_id().to_string()),
    ("level", "l", |stamp| stamp.level.name().into()),
    ("tags", "tg", |stamp| stamp.topic.tags().into()),
];

fn iso_8601(time: SystemTime, zone: Zone) -> String {
    let millis = os::since_epoch(time).subsec_millis();
    format!("{}.{millis:03}{}", os::date(time, zone, c"%Y-%m-%dT%H:%M:%S"), os::date(time, zone, c"%z"))
}

/// For each decorator in use, the widest that it has been. Later ones are padded to that.
#[derive(Debug)]
pub struct Decorators([Option<usize>; DECORATORS.len()]);

impl Default for Decorators {
    fn default() -> Self {
        Self(DECORATORS.map(|(name, ..)| matches!(name, "uptime" | "level" | "tags").then_some(0)))
    }
}

impl Decorators {
    pub fn parse(names: &str) -> Result<Self, Fault> {
        if names.is_empty() {
            return Ok(Self::default());
        }
        let mut chosen = Self([None; DECORATORS.len()]);
        for name in names.split(',').filter(|_| !names.eq_ignore_ascii_case("none")) {
            let is_it = |&(long, short, _): &Decorator| [long, short].iter().any(|it| it.eq_ignore_ascii_case(name));
            chosen.0[DECORATORS.iter().position(is_it).ok_or_else(|| Fault::Decorator(name.into()))?] = Some(0);
        }
        Ok(chosen)
    }

    pub fn line(&mut self, stamp: &Stamp, message: &str) -> String {
        let mut line = String::new();
        for (width, (.., decorate)) in self.0.iter_mut().zip(DECORATORS) {
            let Some(width) = width else { continue };
            let text = decorate(stamp);
            *width = text.len().max(*width);
            let _ = write!(line, "[{text:width$}]", width = *width);
        }
        let gap = if line.is_empty() { "" } else { " " };
        line + gap + message + "\n"
    }
}
