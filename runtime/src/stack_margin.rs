//! How much of a thread's OS stack is kept from Java code.

/// The OS stack that is left for the deepest C or Rust code between two checks.
pub(crate) const NATIVE_HEADROOM: usize = if cfg!(debug_assertions) { 256 << 10 } else { 96 << 10 };

/// C cannot attach a thread with less stack left than this, whose margin would not hold the class library's C frames.
pub(crate) const MIN_ATTACHED_STACK: usize = 96 << 10;

/// The lowest bytes of an OS stack. A call that would start in them throws `StackOverflowError`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StackMargin {
    /// For the deepest C or Rust code between two checks.
    pub headroom: usize,
    /// For building the error.
    pub reserve: usize,
}

impl StackMargin {
    pub const FULL: StackMargin = StackMargin { headroom: NATIVE_HEADROOM, reserve: 48 << 10 };

    /// The margin for a stack with `available` bytes left. One that C has made may be too small for the full margin,
    /// and then gives up the reserve first.
    pub fn fit(available: usize) -> StackMargin {
        const MIN_USABLE: usize = 48 << 10;
        let size = available - MIN_USABLE.min(available / 2);
        let headroom = Self::FULL.headroom.min(size / 5 * 4);
        StackMargin { headroom, reserve: Self::FULL.reserve.min(size - headroom) }
    }

    pub fn get_size(self) -> usize {
        self.headroom + self.reserve
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stack_keeps_room_for_calls_and_a_large_one_has_the_full_margin() {
        for available in (0..1 << 20).step_by(1000) {
            assert!(available - StackMargin::fit(available).get_size() >= (available / 2).min(48 << 10));
        }
        assert_eq!(StackMargin::fit(1 << 20), StackMargin::FULL);
        assert_eq!(StackMargin::fit(usize::MAX), StackMargin::FULL);
    }
}
