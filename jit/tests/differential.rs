//! Generated programs give the same results compiled and interpreted.

use cortado_jit::testing::{agrees, settings};
use cortado_jit::{Jit, Options};
use interp::sandbox::Sandbox;
use interp::testing::{interruptions, programs};
use proptest::prelude::*;

mod common;

proptest! {
    #![proptest_config(common::seeded(12))]

    #[test]
    fn when_compiled_at_once(program in programs()) {
        agrees(&program, Options::default().eager(), 0)?;
    }

    #[test]
    fn under_any_settings(program in programs(), options in settings()) {
        agrees(&program, options, 0)?;
    }

    #[test]
    fn under_collection_stress(program in programs(), options in settings(), interval in 1..40usize) {
        agrees(&program, options, interval)?;
    }

    #[test]
    fn under_forced_deoptimisation(program in programs(), options in settings(), interval in 20..200usize) {
        agrees(&program, Options { deoptimises_often: true, ..options }, interval)?;
    }

    #[test]
    fn when_suspended(call in interruptions(), options in settings(), deoptimises_often in any::<bool>()) {
        let sandbox = Sandbox::new(Default::default())?;
        let _jit = Jit::attach(&sandbox, Options { deoptimises_often, ..options }, Box::new(()));
        call.check(&sandbox)?;
    }
}
