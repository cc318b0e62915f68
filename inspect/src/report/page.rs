//! The page as a whole. It has no script and loads nothing, and `maud` escapes all text that goes into it.

use std::time::Duration;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::record::Record;
use super::units::{bytes, count, percent, time};
use super::{chart, tables};
use crate::text::Plain;

pub fn render(record: &Record) -> String {
    let title = Plain(&record.title).to_string();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Memory report: " (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                header { p { "Cortado memory report" } h1 { bdi { (title) } } }
                @if let Some((when, message)) = record.shortage {
                    p.alert { b { "OutOfMemoryError: " (message) } ", first at " (time(when)) " (the dashed line)." }
                }
                @if !record.has_ended {
                    p.alert { b { "This is a draft" } " from " (time(record.now)) " into the run. The VM is still running, or it was killed or failed." }
                }
                (figures(record))
                main {
                    section #areas .wide {
                        h2 {
                            "The memory areas over time"
                            small { span.key.room { "capacity" } span.key.minor { "minor collection" } span.key.full { "full collection" } }
                        }
                        (chart::render(record))
                    }
                    (tables::promotions(record))
                    div { (tables::ages(record)) (tables::pauses(record)) (tables::threads(record)) }
                    div { @if let Some(census) = &record.census { (tables::classes(census)) } (tables::loaders(record)) }
                }
            }
        }
    };
    page.into_string()
}

fn figures(record: &Record) -> Markup {
    let [minor, full] = record.pauses.each_ref().map(|pauses| pauses.count());
    let paused: Duration = record.causes.values().map(|totals| totals.time).sum();
    let paused_share = percent(paused.as_secs_f64(), record.now.as_secs_f64());
    let figures = [
        ("Run", time(record.now), "from the VM's start".into()),
        ("Heap at its peak", bytes(record.heap_peak), format!("of at most {}", bytes(record.heap_limit))),
        ("Collections", count(minor + full), format!("{} minor, {} full", count(minor), count(full))),
        ("Paused", time(paused), format!("{paused_share:.1}% of the run")),
        ("Promoted", bytes(tables::all_promoted(record).total()), "into the old generation".into()),
    ];
    html! { .figures { @for (name, figure, note) in figures { div { h3 { (name) } b { (figure) } p { (note) } } } } }
}
