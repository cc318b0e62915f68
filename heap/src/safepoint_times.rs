//! How long safepoints take.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The timing of one safepoint.
#[derive(Clone, Copy, Debug)]
pub struct SafepointTimes {
    /// From the end of the previous safepoint, or from the heap's creation, to the request for this one.
    pub interval: Duration,
    /// From the request until all mutators had stopped.
    pub sync_time: Duration,
    /// From then until the end of the operation.
    pub operation_time: Duration,
}

/// The sums over all safepoints that have ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct SafepointTotals {
    /// The number of safepoints.
    pub count: u64,
    /// The time spent waiting for mutators to stop.
    pub sync_time: Duration,
    /// That time and the time of the operations.
    pub total_time: Duration,
}

/// The totals, and the end of the latest safepoint.
pub(crate) struct SafepointTimer(Mutex<(SafepointTotals, Instant)>);

impl Default for SafepointTimer {
    fn default() -> Self {
        Self(Mutex::new((SafepointTotals::default(), Instant::now())))
    }
}

impl SafepointTimer {
    /// Records a safepoint that ends now.
    pub fn record_safepoint(&self, request_time: Instant, stop_time: Instant) -> SafepointTimes {
        let ((totals, last_end_time), end_time) = (&mut *self.0.lock(), Instant::now());
        let times = SafepointTimes {
            interval: request_time - std::mem::replace(last_end_time, end_time),
            sync_time: stop_time - request_time,
            operation_time: end_time - stop_time,
        };
        totals.count += 1;
        totals.sync_time += times.sync_time;
        totals.total_time += end_time - request_time;
        times
    }
}

impl crate::Heap {
    /// The number and the duration of the safepoints so far.
    pub fn get_safepoint_totals(&self) -> SafepointTotals {
        self.0.handshake.timer.0.lock().0
    }
}
