//! Finds the classes that a class path holds more than once, and says which copy wins.
//!
//! `cargo run -p cortado-loader --example conflicts -- app.jar lib/*.jar classes/`

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use cortado_loader::{LoaderSpec, Universe, source};

fn report(arguments: impl Iterator<Item = OsString>) -> Result<String, source::Error> {
    let mut class_path = LoaderSpec::new("'app'");
    for argument in arguments {
        for entry in env::split_paths(&argument) {
            class_path = class_path.source(source::open(entry)?);
        }
    }
    let universe = Universe::<()>::default();
    let conflicts = universe.conflicts(universe.new_loader(class_path))?;
    let list: String = conflicts.iter().map(|conflict| format!("{conflict}\n")).collect();
    let differing = conflicts.iter().filter(|conflict| conflict.hidden().iter().any(|copy| copy.differs));
    Ok(format!("{list}Classes with hidden copies: {}. With ones that differ: {}.", conflicts.len(), differing.count()))
}

fn main() -> ExitCode {
    if env::args_os().len() < 2 {
        eprintln!("usage: conflicts JAR_OR_FOLDER...");
        return ExitCode::FAILURE;
    }
    report(env::args_os().skip(1))
        .map(|report| println!("{report}"))
        .inspect_err(|error| eprintln!("conflicts: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[test]
fn it_counts_hidden_copies_and_those_that_differ() {
    let folders = ["one", "two"].map(|text| {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in [("Same", "same"), ("Differs", text), (text, "alone")] {
            std::fs::write(folder.path().join(format!("{name}.class")), bytes).unwrap();
        }
        folder
    });
    let report = report(folders.iter().map(|folder| folder.path().into())).unwrap();
    assert!(report.ends_with("hidden copies: 2. With ones that differ: 1."), "{report}");
}
