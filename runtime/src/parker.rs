//! The one way in which a thread sleeps, and others wake it.

use std::hint::spin_loop;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// A little longer than the kernel takes to wake the thread that is to answer.
const WATCH: Duration = Duration::from_micros(40);
/// A thread whose watches keep failing makes one in this many waits.
const RAREST_WATCH: u32 = 256;

/// When a wait of `time` ends, if ever. Programs ask for a nanosecond in order to give up the processor, so it is never
/// so soon that the thread would not fall asleep.
pub(crate) fn deadline(time: Duration) -> Option<Instant> {
    const SHORTEST: Duration = Duration::from_micros(5);
    Instant::now().checked_add(if time.is_zero() { time } else { time.max(SHORTEST) })
}

bitflags::bitflags! {
    /// Reasons to wake a thread. Each is remembered until the thread takes it, and may be stale by then.
    #[derive(Clone, Copy, Debug, Default)]
    pub(crate) struct Wake: u8 {
        const PERMIT = 1;
        const INTERRUPT = 2;
        const MONITOR = 4;
        const RESUME = 8;
    }
}

#[derive(Debug, Default)]
pub(crate) struct Parker {
    pending: AtomicU8,
    /// Held from a sleeper's last look at `pending` until it sleeps.
    dozing: Mutex<()>,
    signalled: Condvar,
    /// The calls of `expect` since one was answered in time. Only the thread itself uses it.
    disappointments: AtomicU32,
}

impl Parker {
    pub fn signal(&self, reason: Wake) {
        self.pending.fetch_or(reason.bits(), Ordering::SeqCst);
        drop(self.dozing.lock());
        self.signalled.notify_one();
    }

    /// Takes any of `reasons` that are pending.
    pub fn take(&self, reasons: Wake) -> bool {
        self.pending.fetch_and(!reasons.bits(), Ordering::SeqCst) & reasons.bits() != 0
    }

    /// Waits for one of `reasons` and takes it. Gives false if `deadline` came first.
    pub fn wait(&self, reasons: Wake, deadline: Option<Instant>) -> bool {
        let mut dozing = self.dozing.lock();
        while !self.take(reasons) {
            match deadline {
                Some(deadline) if self.signalled.wait_until(&mut dozing, deadline).timed_out() => return false,
                Some(_) => {}
                None => self.signalled.wait(&mut dozing),
            }
        }
        true
    }

    /// [`wait`](Parker::wait), for an answer that often comes sooner than the thread could fall asleep and be woken. It
    /// stays awake to watch for it, but ever more rarely while that is in vain, as it is when cores are scarce.
    pub fn expect(&self, reasons: Wake, deadline: Option<Instant>) -> bool {
        // An answer that is here already tells nothing: the other thread may have run on this one's core.
        if self.take(reasons) {
            return true;
        }
        let disappointments = self.disappointments.load(Ordering::Relaxed).wrapping_add(1);
        let watches = disappointments.is_power_of_two() || disappointments.is_multiple_of(RAREST_WATCH);
        let is_answered = watches && self.watch(reasons);
        self.disappointments.store(if is_answered { 0 } else { disappointments }, Ordering::Relaxed);
        is_answered || self.wait(reasons, deadline)
    }

    fn watch(&self, reasons: Wake) -> bool {
        let start = Instant::now();
        while self.pending.load(Ordering::Relaxed) & reasons.bits() == 0 && start.elapsed() < WATCH {
            spin_loop();
        }
        self.take(reasons)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortest_wait_is_long_enough_to_sleep_in() {
        let before = Instant::now();
        assert!(deadline(Duration::from_nanos(1)).unwrap() >= before + Duration::from_micros(5));
        assert!(deadline(Duration::ZERO).unwrap() <= Instant::now());
        assert_eq!(deadline(Duration::MAX), None);
    }

    #[test]
    fn no_signal_is_lost_whether_a_thread_watches_or_sleeps() {
        let parkers = [Parker::default(), Parker::default()];
        let rally = |me: usize| {
            for round in 0..2000 {
                let wait = if round % 3 == me { Parker::wait } else { Parker::expect };
                assert!(wait(&parkers[me], Wake::MONITOR, None));
                parkers[1 - me].signal(Wake::MONITOR);
            }
        };
        parkers[0].signal(Wake::MONITOR | Wake::PERMIT);
        std::thread::scope(|scope| (0..2).for_each(|me| _ = scope.spawn(move || rally(me))));
        assert!(parkers[0].take(Wake::PERMIT), "a reason that nobody waited for is kept");
        assert!(!parkers[1].expect(Wake::all(), Some(Instant::now())));
    }
}
