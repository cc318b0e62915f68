//! The collector's messages, as HotSpot's Serial collector words them.

use std::fmt::{self, Display};
use std::time::Duration;

use runtime::Vm;
use runtime::heap::{Collection, Event, Reason, SpaceUsage, Usage};

use super::Log;
use super::select::Level::{Debug, Info, Trace};
use super::select::Topic::*;
use crate::os;
use crate::text::reason_name;

const K: usize = 1 << 10;
const M: usize = 1 << 20;

/// `26208K(29504K)->3264K(29504K)`.
struct Change(SpaceUsage, SpaceUsage);

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(old, new) = self;
        write!(f, "{}K({}K)->{}K({}K)", old.used / K, old.committed / K, new.used / K, new.committed / K)
    }
}

fn young(usage: &Usage) -> SpaceUsage {
    Usage { old: SpaceUsage::default(), ..*usage }.total()
}

/// The lines of a heap summary.
pub fn summary(usage: &Usage, metaspace: usize) -> [String; 7] {
    let generation =
        |name, space: SpaceUsage| format!(" {name:20} total {}K, used {}K", space.committed / K, space.used / K);
    let space = |name, space: SpaceUsage| {
        format!("  {name} space {}K, {:3}% used", space.committed / K, space.used * 100 / space.committed.max(1))
    };
    [
        generation("def new generation", young(usage)),
        space("eden", usage.eden),
        space("from", usage.survivor),
        space("to  ", SpaceUsage { used: 0, ..usage.survivor }),
        generation("tenured generation", usage.old),
        space(" the", usage.old),
        format!(" Metaspace       used {0}K, committed {0}K, reserved {0}K", metaspace / K),
    ]
}

impl Log {
    pub(super) fn describe_heap(&self, vm: &Vm) {
        let (log, layout) = (self.now(vm), vm.heap().layout());
        let initial = (layout.initial_young + layout.initial_old) / M;
        log.say(Gc, Info, || "Using Serial".into());
        log.say(GcInit, Info, || format!("Version: Cortado {}", env!("CARGO_PKG_VERSION")));
        log.say(GcInit, Info, || "Compressed Oops: Enabled (Non-zero based)".into());
        log.say(GcInit, Info, || format!("Heap Min Capacity: {initial}M"));
        log.say(GcInit, Info, || format!("Heap Initial Capacity: {initial}M"));
        log.say(GcInit, Info, || format!("Heap Max Capacity: {}M", (layout.max_young + layout.max_old) / M));
    }

    pub(super) fn describe_collection(&self, vm: &Vm, event: &Event) {
        let Event { id, cause, before, after, .. } = event;
        let kind = if event.kind == Collection::Minor { "Young" } else { "Full" };
        let (start, log) = (self.at(vm, event.start), self.now(vm));
        let (metaspace, kept) = (|| vm.universe().metaspace_bytes(), || vm.metaspace_kept());

        start.say(GcStart, Info, || format!("GC({id}) Pause {kind} ({cause})"));
        if self.takes(GcHeap, Debug) {
            start.say(GcHeap, Debug, || format!("GC({id}) Heap before GC invocations={id}:"));
            summary(before, metaspace())
                .iter()
                .for_each(|line| start.say(GcHeap, Debug, || format!("GC({id}) {line}")));
        }
        self.describe_placement(vm, event);
        log.say(GcHeap, Info, || {
            let (eden, from) = (Change(before.eden, after.eden), Change(before.survivor, after.survivor));
            format!("GC({id}) DefNew: {} Eden: {eden} From: {from}", Change(young(before), young(after)))
        });
        log.say(GcHeap, Info, || format!("GC({id}) Tenured: {}", Change(before.old, after.old)));
        log.say(GcMetaspace, Info, || {
            // Metaspace is one pool that commits what it uses, and has no class space.
            let [before, after, none] =
                [metaspace(), kept(), 0].map(|used| SpaceUsage { used, committed: used, max: 0 });
            format!("GC({id}) Metaspace: {0} NonClass: {0} Class: {1}", Change(before, after), Change(none, none))
        });
        if self.takes(GcHeap, Debug) {
            log.say(GcHeap, Debug, || format!("GC({id}) Heap after GC invocations={}:", id + 1));
            summary(after, kept()).iter().for_each(|line| log.say(GcHeap, Debug, || format!("GC({id}) {line}")));
        }
        log.say(Gc, Info, || {
            let (before, after, millis) = (before.total(), after.total(), event.pause.as_secs_f64() * 1e3);
            let sizes = format!("{}M->{}M({}M)", before.used / M, after.used / M, after.committed / M);
            format!("GC({id}) Pause {kind} ({cause}) {sizes} {millis:.3}ms")
        });
        log.say(GcCpu, Info, || {
            let (then, now) = (*self.processor_times.lock(), os::processor_times());
            let [user, system, real] = [now[0].saturating_sub(then[0]), now[1].saturating_sub(then[1]), event.pause]
                .map(|time: Duration| time.as_secs_f64());
            format!("GC({id}) User={user:.2}s Sys={system:.2}s Real={real:.2}s")
        });
    }

    fn describe_placement(&self, vm: &Vm, event: &Event) {
        let Event { id, tenuring_threshold: threshold, desired_survivor_size: desired, .. } = event;
        let (log, max) = (self.now(vm), vm.config().heap.max_tenuring_threshold);
        if event.promotion_failed {
            log.say(GcPromotion, Info, || format!("GC({id}) Promotion failed"));
        } else if event.kind == Collection::Minor {
            log.say(GcAge, Debug, || {
                format!(
                    "GC({id}) Desired survivor size {desired} bytes, new threshold {threshold} (max threshold {max})"
                )
            });
            log.say(GcAge, Trace, || format!("GC({id}) Age table with threshold {threshold} (max threshold {max})"));
            let mut total = 0;
            for (age, bytes) in event.ages.iter().enumerate().filter(|entry| *entry.1 > 0) {
                total += bytes;
                log.say(GcAge, Trace, || format!("GC({id}) - age {age:3}: {bytes:10} bytes, {total:10} total"));
            }
        }
        for reason in Reason::ALL.into_iter().filter(|&reason| event.promoted[reason] > 0) {
            let (bytes, reason) = (event.promoted[reason], reason_name(reason));
            log.say(GcPromotion, Debug, || format!("GC({id}) Promoted {bytes} bytes: {reason}"));
        }
    }
}
