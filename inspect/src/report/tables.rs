//! The page's sections below the charts.

use std::cmp::Reverse;
use std::time::Duration;

use maud::{Markup, html};
use runtime::heap::{Promoted, Reason};

use super::chart::kind_name;
use super::record::{Amount, Census, Record, add_promoted};
use super::timeline::Timeline;
use super::units::{bytes, count, percent, time};
use crate::text::{Plain, reason_name};

const ROWS: usize = 10;

/// A name that the program chose.
fn name(name: &str) -> Markup {
    html! { td.name { bdi { (Plain(name).to_string()) } } }
}

fn share(part: usize, whole: usize) -> String {
    format!("{:.1}%", percent(part as f64, whole as f64))
}

fn bar(class: &str, part: usize, whole: usize) -> Markup {
    html! { @if part > 0 { i.(class) style={ "width:" (share(part, whole)) } {} } }
}

fn reason_class(reason: Reason) -> String {
    format!("road{}", reason as usize)
}

fn rule(record: &Record, reason: Reason) -> String {
    let config = &record.config;
    match reason {
        Reason::Age => format!("Survived {} minor collections", config.max_tenuring_threshold),
        Reason::DynamicAge => {
            format!("Survivors filled over {}% of their space, so the oldest left early", config.target_survivor_ratio)
        }
        Reason::SurvivorOverflow => "Did not fit in the survivor space".into(),
        Reason::Pretenured if config.pretenure_size_threshold == 0 => "PretenureSizeThreshold is off".into(),
        Reason::Pretenured => format!("Larger than {}, so it started old", bytes(config.pretenure_size_threshold)),
        Reason::NoRoomInEden => "Eden could not hold it, so it started old".into(),
        Reason::FullCollection => "Young and alive during a full collection".into(),
    }
}

pub fn all_promoted(record: &Record) -> Promoted {
    record.promoted.top(0, Promoted::total, add_promoted).pop().map(|(_, sum)| sum).unwrap_or_default()
}

pub fn promotions(record: &Record) -> Markup {
    let (all, classes) = (all_promoted(record), record.promoted.top(ROWS, Promoted::total, add_promoted));
    let largest = classes.iter().map(|(_, promoted)| promoted.total()).max().unwrap_or(0);
    let taken: Vec<_> = Reason::ALL.into_iter().filter(|&reason| all[reason] > 0).collect();
    html! {
        section #promotions .wide {
            h2 { "What entered the old generation, and why" }
            .roads {
                @for reason in Reason::ALL {
                    .road.(reason_class(reason)).unused[all[reason] == 0] {
                        h3 { (reason_name(reason)) }
                        b { (bytes(all[reason])) }
                        p { (rule(record, reason)) }
                    }
                }
            }
            @if !classes.is_empty() {
                .scroll { table {
                    tr { th.name { "Class" } th {} @for &reason in &taken { th { (reason_name(reason)) } } th { "Total" } }
                    @for (class, promoted) in &classes {
                        tr {
                            (name(class))
                            td.bar { div { @for &reason in &taken { (bar(&reason_class(reason), promoted[reason], largest)) } } }
                            @for &reason in &taken { td { @if promoted[reason] > 0 { (bytes(promoted[reason])) } } }
                            td { b { (bytes(promoted.total())) } }
                        }
                    }
                } }
            }
        }
    }
}

pub fn ages(record: &Record) -> Markup {
    let minors = record.pauses[0].count() as usize;
    let most = record.ages.iter().copied().max().unwrap_or(0);
    let mut thresholds: Vec<_> = record.thresholds.iter().enumerate().filter(|entry| *entry.1 > 0).collect();
    thresholds.sort_by_key(|&(_, times)| Reverse(times));
    html! {
        section #ages {
            h2 { "Ages" }
            @if minors == 0 {
                p.note { "There was no minor collection, so nothing aged." }
            } @else {
                p.note { "The survivors of each age, on average after a minor collection. Level bars are objects that do not die." }
                .ages {
                    @for (age, &sum) in record.ages.iter().enumerate().skip(1) {
                        div title={ "Age " (age) ": " (bytes(sum / minors)) } {
                            @if sum > 0 {
                                small { (bytes(sum / minors)) }
                                i style={ "height:calc(" (share(sum, most)) "*.72)" } {}
                            }
                            span { (age) }
                        }
                    }
                }
                p.note {
                    "The tenuring threshold, the age at which objects are promoted, was "
                    @for (rank, &(threshold, &times)) in thresholds.iter().enumerate() {
                        @if rank > 0 { ", " }
                        b { (threshold) } " for " (share(times as usize, minors))
                        @if rank == 0 { " of the collections" }
                    }
                    "."
                }
            }
        }
    }
}

pub fn pauses(record: &Record) -> Markup {
    let mut causes: Vec<_> = record.causes.iter().collect();
    causes.sort_by_key(|(_, totals)| Reverse(totals.time));
    let mut listed: Vec<_> = record.pauses.iter().flat_map(Timeline::highs).map(|point| &point.detail).collect();
    listed.sort_by_key(|pause| pause.id);
    let all: u64 = record.pauses.iter().map(Timeline::count).sum();
    html! {
        section #pauses {
            h2 { "Pauses by cause" }
            @if all == 0 {
                p.note { "There was no collection." }
            } @else {
                table {
                    tr { th.text { "Cause" } th { "Count" } th { "Mean" } th { "Longest" } th { "Total" } }
                    @for (&(kind, cause), totals) in causes {
                        tr {
                            td.text { span.key.(kind_name(kind)) { (kind_name(kind)) } " " (cause.to_string()) }
                            td { (count(totals.count)) }
                            td { (time(Duration::div_f64(totals.time, totals.count as f64))) }
                            td { (time(totals.longest)) }
                            td { b { (time(totals.time)) } }
                        }
                    }
                }
                details {
                    summary {
                        @if listed.len() as u64 == all { "Each pause" } @else {
                            "The longest pause of each stretch of time: " (count(listed.len())) " of " (count(all))
                        }
                    }
                    .scroll { table {
                        tr { th { "GC" } th { "At" } th.text { "Cause" } th { "Pause" } th { "Heap" } th { "Promoted" } th.name { "Thread" } }
                        @for pause in listed {
                            tr {
                                td { (pause.id) }
                                td { (time(pause.start)) }
                                td.text { (kind_name(pause.kind)) ": " (pause.cause.to_string()) @if pause.promotion_failed { ", promotion failed" } }
                                td { (time(pause.length)) }
                                td { (bytes(pause.before)) " → " (bytes(pause.after)) }
                                td { (bytes(pause.promoted)) }
                                (name(&pause.thread))
                            }
                        }
                    } }
                }
            }
        }
    }
}

/// Each row is a name's cell, with its count and bytes.
fn amounts(class: &str, headings: [&str; 3], rows: Vec<(Markup, Amount)>) -> Markup {
    let largest = rows.iter().map(|(_, amount)| amount.bytes).max().unwrap_or(0);
    html! {
        @if !rows.is_empty() {
            table {
                tr { th.name { (headings[0]) } th { (headings[1]) } th { (headings[2]) } th {} }
                @for (name, amount) in rows {
                    tr { (name) td { (count(amount.count)) } td { b { (bytes(amount.bytes)) } } td.bar { div { (bar(class, amount.bytes, largest)) } } }
                }
            }
        }
    }
}

fn named(rows: Vec<(&str, Amount)>) -> Vec<(Markup, Amount)> {
    rows.into_iter().map(|(text, amount)| (name(text), amount)).collect()
}

pub fn classes(census: &Census) -> Markup {
    html! {
        section #classes {
            h2 { "Largest classes" }
            p.note {
                @match census.after {
                    Some((id, kind)) => {
                        "The heap near its fullest: " (bytes(census.heap_used)) " after " (kind_name(kind))
                        " collection " (id) ", at " (time(census.time)) "."
                    }
                    None => { "The heap as the VM ended: " (bytes(census.heap_used)) "." }
                }
                " Garbage that was yet to be collected counts too."
            }
            (amounts("old", ["Class", "Objects", "Bytes"], named(census.classes.top(ROWS, |it| it.bytes, Amount::add))))
        }
    }
}

pub fn loaders(record: &Record) -> Markup {
    let cell = |depth: usize, text: &str| {
        html! { td.name.child[depth > 0] style={ "--depth:" (depth.min(12)) } { bdi { (Plain(text).to_string()) } } }
    };
    let rows = record.loaders.iter().map(|row| (cell(row.depth, &row.name), row.classes)).collect();
    let unloaded = record.unloaded.top(ROWS / 2, |it| it.count, Amount::add);
    html! {
        section #loaders {
            h2 { "Class loaders" }
            p.note { "Those alive at the end, each under its parent." }
            (amounts("metaspace", ["Loader", "Classes", "Metaspace"], rows))
            @if !unloaded.is_empty() {
                table {
                    tr { th.name { "Unloaded from" } th { "Classes" } }
                    @for (loader, amount) in unloaded { tr { (name(loader)) td { (count(amount.count)) } } }
                }
            }
        }
    }
}

pub fn threads(record: &Record) -> Markup {
    let mut rows = record.threads.top(ROWS, |it| it.bytes, Amount::add);
    rows.retain(|(_, amount)| amount.bytes > 0);
    html! {
        @if !rows.is_empty() {
            section #threads {
                h2 { "Allocation by thread" }
                (amounts("eden", ["Name", "Threads", "Allocated"], named(rows)))
            }
        }
    }
}
