//! The verifier beside an installed JDK: on its classes, and against its verdicts.

mod cases;
mod support;

use classfile::Version;
use cortado_verify::strategy::{mutation, well_typed_class};
use cortado_verify::{Error, Problem};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use support::{JAVA_BASE, LIBRARY, UNDEFINED, hotspot_verdicts, verdict};

#[test]
fn all_of_java_base_passes() {
    assert!(JAVA_BASE.len() > 5000);
    for bytes in JAVA_BASE.iter() {
        assert_eq!(LIBRARY.verify(&classfile::parse(bytes).unwrap()), Ok(()));
    }
}

#[test]
fn java_base_passes_with_computed_frames() {
    for bytes in JAVA_BASE.iter().step_by(7) {
        let framed = LIBRARY.compute_frames(&classfile::parse(bytes).unwrap()).unwrap();
        assert_eq!(LIBRARY.verify(&classfile::parse(&framed).unwrap()), Ok(()));
    }
}

#[test]
fn java_base_passes_by_inference_unless_it_uses_newer_features() {
    let mut passed = 0;
    for bytes in JAVA_BASE.iter().step_by(7) {
        let old = classfile::parse(bytes).unwrap().edit().version(Version::java(5)).finish().unwrap();
        match LIBRARY.verify(&classfile::parse(&old).unwrap()) {
            Ok(()) => passed += 1,
            Err(Error::Rejected(why))
                if matches!(why.problem, Problem::DynamicTooEarly | Problem::BadConstantKind(_)) => {}
            Err(error) => panic!("{error}"),
        }
    }
    assert!(passed > 500);
}

fn sample<T>(strategy: impl Strategy<Value = T>, runner: &mut TestRunner) -> T {
    strategy.new_tree(runner).unwrap().current()
}

/// Generated classes for each algorithm and for the fall-back between them, and mutants of each.
fn generated() -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
    let runner = &mut TestRunner::deterministic();
    let versions = [5, 6, 11, 5, 11].into_iter().cycle().take(100);
    let valid: Vec<_> = versions.map(|release| sample(well_typed_class(Version::java(release)), runner)).collect();
    let mutants = valid.iter().cycle().take(3000).map(|bytes| sample(mutation(), runner).apply(bytes)).collect();
    (valid, mutants)
}

#[test]
fn verdicts_are_hotspots() {
    let (cases, (valid, mutants)) = (cases::all(), generated());
    let written: Vec<_> = cases.iter().map(|case| case.bytes.clone()).collect();
    let all = hotspot_verdicts(&[&written[..], &valid, &mutants].concat());
    let (on_cases, rest) = all.split_at(cases.len());
    let (on_valid, on_mutants) = rest.split_at(valid.len());
    let mut classes = LIBRARY.clone();
    let outcome = |verdict: &str| verdict.split(':').next().map(String::from);
    let mut differences = Vec::new();

    // Newer releases word a few messages otherwise.
    let is_17 = Version::of(&JAVA_BASE[0]) == Ok(Version::java(17));
    for (case, theirs) in cases.iter().zip(on_cases) {
        let ours = verdict(&mut classes, &case.bytes);
        if outcome(&ours) != outcome(theirs) || is_17 && ours != *theirs {
            differences.push(format!("{}: {ours}, but HotSpot: {theirs}", case.name));
        }
    }
    assert!(on_valid.iter().all(|verdict| verdict == "accepted"), "{on_valid:?}");

    // Where one change breaks two rules, either may be reported.
    let (mut rejected, mut reworded) = (0, 0);
    for (number, (bytes, theirs)) in
        mutants.iter().zip(on_mutants).enumerate().filter(|(_, (_, theirs))| *theirs != UNDEFINED)
    {
        let ours = verdict(&mut classes, bytes);
        rejected += usize::from(ours != "accepted");
        reworded += usize::from(ours != *theirs);
        if outcome(&ours) != outcome(theirs) {
            differences.push(format!("mutant {number}: {ours}, but HotSpot: {theirs}"));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
    assert!(rejected > 1500 && (!is_17 || reworded * 100 < rejected), "{reworded} of {rejected} messages differ");
}
