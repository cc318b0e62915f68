//! The charts that share the page's time axis.

use std::time::Duration;

use maud::{Markup, html};
use runtime::heap::Collection;

use super::record::{Area, Pause, Record};
use super::timeline::Timeline;
use super::units::{bytes, percent, ticks, time};

/// The size of a chart in its own units, which are fine enough to be whole numbers.
const WIDTH: f64 = 4000.0;
const HEIGHT: f64 = 400.0;

struct Scale {
    end: Duration,
    top: u64,
}

impl Scale {
    fn x(&self, time: Duration) -> u32 {
        (percent(time.as_secs_f64(), self.end.as_secs_f64()) / 100.0 * WIDTH).round() as u32
    }

    fn y(&self, value: u64) -> u32 {
        (HEIGHT - percent(value as f64, self.top as f64) / 100.0 * HEIGHT).round() as u32
    }

    /// A path through the points, less those in the middle of a level stretch.
    fn line(&self, timeline: &Timeline) -> String {
        let mut points: Vec<_> = timeline.points().map(|point| (self.x(point.time), self.y(point.value))).collect();
        points.extend(points.last().map(|&(_, y)| (self.x(self.end), y)));
        let is_level = |at: usize| {
            at > 0 && points.get(at - 1..at + 2).is_some_and(|it| it.iter().all(|point| point.1 == it[0].1))
        };
        let corners = points.iter().enumerate().filter(|&(at, _)| !is_level(at));
        corners.map(|(at, (x, y))| format!("{}{x} {y}", if at == 0 { 'M' } else { 'L' })).collect()
    }
}

pub fn kind_name(kind: Collection) -> &'static str {
    if kind == Collection::Minor { "minor" } else { "full" }
}

pub fn render(record: &Record) -> Markup {
    html! {
        @for area in Area::ALL { (area_row(record, area)) }
        (pause_row(record))
        .row.axis {
            div {}
            .plot {
                @for tick in ticks(record.now) {
                    span style={ "left:" (format!("{:.2}", percent(tick.as_secs_f64(), record.now.as_secs_f64()))) "%" } { (time(tick)) }
                }
            }
        }
        @if record.pauses.iter().any(Timeline::is_thinned) {
            p.note { "There were too many collections to draw each. Every short stretch of time shows its lowest and highest sizes, and its longest pause." }
        }
    }
}

fn area_row(record: &Record, area: Area) -> Markup {
    let (class, name, purpose) = match area {
        Area::Eden => ("eden", "Eden", "New objects. A minor collection empties it."),
        Area::Survivor => ("survivor", "Survivors", "Objects that have outlived a minor collection."),
        Area::Old => ("old", "Old generation", "Promoted objects. Only a full collection frees them."),
        Area::Metaspace => ("metaspace", "Metaspace", "Classes and bytecode. Freed with their loader."),
        Area::Code => ("code", "Code cache", "Machine code for hot methods. Freed with its class."),
        Area::Direct => ("direct", "Direct memory", "Buffers outside the heap."),
    };
    let (used, capacity) = (&record.used[area as usize], record.capacity.get(area as usize));
    let scale = Scale { end: record.now, top: used.peak().max(capacity.map_or(0, Timeline::peak)) };
    let floor = format!("V{HEIGHT}H0Z");
    let figure = if used.peak() > 0 { format!("peak {}", bytes(used.peak() as usize)) } else { "not used".into() };
    let marks = html! {
        @if let Some(capacity) = capacity { path.capacity d={ (scale.line(capacity)) (floor) } {} }
        @if used.peak() > 0 {
            @let line = scale.line(used);
            path.fill d={ (line) (floor) } {}
            path.line d=(line) {}
        }
    };
    row(record, class, [name, &figure, purpose], (scale.top > 0).then(|| bytes(scale.top as usize)), marks)
}

fn pause_row(record: &Record) -> Markup {
    let top = record.pauses.iter().map(Timeline::peak).max().unwrap_or(0);
    let (scale, longest) = (Scale { end: record.now, top }, time(Duration::from_nanos(top)));
    let figure = if top > 0 { format!("longest {longest}") } else { "none".into() };
    let marks = html! {
        @for point in record.pauses.iter().flat_map(Timeline::highs) {
            // The shortest still get a mark to point at.
            @let (x, y) = (scale.x(point.time), scale.y(point.value).min(HEIGHT as u32 - 12));
            path.pause.(kind_name(point.detail.kind)) d={ "M" (x) " " (HEIGHT) "V" (y) } { title { (describe(&point.detail)) } }
        }
    };
    let purpose = "All threads wait for a collection. Point at one for its cause.";
    row(record, "pauses", ["Pauses", &figure, purpose], (top > 0).then_some(longest), marks)
}

fn describe(Pause { id, kind, cause, length, .. }: &Pause) -> String {
    format!("GC({id}) {}, {cause}: {}", kind_name(*kind), time(*length))
}

fn row(record: &Record, class: &str, [name, figure, purpose]: [&str; 3], top: Option<String>, marks: Markup) -> Markup {
    let scale = Scale { end: record.now, top: 0 };
    let upright = |time| format!("M{} 0V{HEIGHT}", scale.x(time));
    html! {
        .row.(class).empty[top.is_none()] {
            .label { h3 { (name) } b { (figure) } p { (purpose) } }
            .plot {
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label={ (name) " over time: " (figure) } {
                    (marks)
                    path.grid d=(ticks(record.now).map(upright).collect::<String>()) {}
                    @if let Some((time, _)) = record.shortage { path.shortage d=(upright(time)) {} }
                }
                @if let Some(top) = top { span.top { (top) } span.zero { "0" } }
            }
        }
    }
}
