//! Tests your own code with Cortado's strategies: `cargo test --test own_property`.
//!
//! The code under test is a small bytecode rewriter. `interp`'s `proptest` feature supplies random well-typed
//! programs, what each must compute, and a sandbox to run them in.

use classfile::{Instruction, Kind, parse};
use interp::sandbox::{Options, Sandbox};
use interp::testing::{Program, programs};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestError, TestRunner};

/// Replaces each `iinc` with a load, an addition of `amount(by)`, and a store.
fn expand_increments(bytes: &[u8], amount: fn(i16) -> i32) -> Result<Vec<u8>, TestCaseError> {
    let class = parse(bytes)?;
    let mut edited = class.edit();
    for (position, method) in class.methods().enumerate() {
        let Some(original) = method.code()? else { continue };
        edited.assemble(position, |code| {
            code.splice(&original, |code, _bci, instruction| match instruction {
                Instruction::Iinc(slot, by) => _ = code.iload(slot).iconst(amount(by)).iadd().store(Kind::Int, slot),
                other => _ = code.op(other),
            });
        });
    }
    Ok(edited.finish()?)
}

/// The property: a rewritten program computes what the original must.
fn keeps_the_meaning(program: &Program, amount: fn(i16) -> i32) -> Result<(), TestCaseError> {
    let sandbox = Sandbox::new(Options { stepped: true, ..Options::default() })?;
    for class in program.classes() {
        // SAFETY: the program is well typed, and the rewriter leaves the types of all slots as they were.
        unsafe { sandbox.define(expand_increments(class, amount)?) }?;
    }
    // A wrong rewrite can make a loop endless.
    sandbox.set_fuel(Some(200_000));
    prop_assert_eq!(sandbox.call("T", "run", &[])?.slot().long(), program.expected());
    Ok(())
}

fn check(amount: fn(i16) -> i32) -> Result<(), TestError<Program>> {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    let config = ProptestConfig { cases: 24, max_shrink_iters: 0, rng_seed, failure_persistence, ..Default::default() };
    TestRunner::new(config).run(&programs(), |program| keeps_the_meaning(&program, amount))
}

#[test]
fn the_rewriter_keeps_the_meaning() {
    check(i32::from).unwrap();
}

#[test]
fn the_property_catches_a_rewriter_that_loses_the_sign() {
    assert!(matches!(check(|by| (by as u16).into()), Err(TestError::Fail(..))));
}
