//! Reloads a plug-in each time that its file changes. Each version gets a loader of its own, must link against the
//! application's interface before it replaces the last, and is unloaded in its turn.
//!
//! `cargo run -p cortado-loader --example hot_reload`

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use cortado_loader::classfile::{BuildError, ClassBuilder, Kind, MethodFlags, Version};
use cortado_loader::source::{Folder, Memory};
use cortado_loader::{LoaderSpec, Mutf8, Route, Universe};

const JAVA: Version = Version::java(17);

/// Stands in for `javac`.
fn compile_greeter(method: &str) -> Result<Vec<u8>, BuildError> {
    ClassBuilder::new("Greeter", JAVA)
        .implements("Plugin")
        .method(MethodFlags::PUBLIC, method, "()V", |code| _ = code.return_kind(Kind::Void))
        .finish()
}

/// Loads the plug-in through a new loader called `name`, and says what a call of `Plugin.run` would run.
fn load(universe: &Universe, folder: &Path, name: &str) -> Result<String, Box<dyn Error>> {
    // The plug-in's own classes win, but it must share the interface with the application.
    let policy = |class: &Mutf8| if class == "Plugin" { Route::ParentOnly } else { Route::ChildFirst };
    let loader = universe.new_loader(LoaderSpec::new(name).source(Folder::new(folder)).policy(policy));
    let greeter = universe.require(loader, Mutf8::new(b"Greeter"), &())?;
    universe.link(greeter, &())?;
    let plugin = universe.require(universe.boot(), Mutf8::new(b"Plugin"), &())?;
    Ok(greeter.select_interface(&plugin.methods()[0], plugin)?.to_string())
}

/// Goes through four versions, one of them broken, and gives what became of each.
fn reload() -> Result<String, Box<dyn Error>> {
    let object = ClassBuilder::new("java/lang/Object", JAVA).no_superclass().finish()?;
    let run = MethodFlags::PUBLIC | MethodFlags::ABSTRACT;
    let plugin = ClassBuilder::new("Plugin", JAVA).interface().declare_method(run, "run", "()V").finish()?;
    let mut universe = Universe::default();
    universe.boot().add_source(Memory::new().with("java/lang/Object", object).with("Plugin", plugin));

    let folder = tempfile::tempdir()?;
    let (mut current, mut log) = (String::new(), String::new());
    for (version, method) in [(1, "run"), (2, "rnu"), (3, "run"), (4, "run")] {
        fs::write(folder.path().join("Greeter.class"), compile_greeter(method)?)?;
        let name = format!("'version {version}'");
        match load(&universe, folder.path(), &name) {
            Ok(target) => {
                writeln!(log, "{name} runs {target}")?;
                current = name;
            }
            Err(error) => writeln!(log, "{name} is refused, and {current} stays: {error}")?,
        }
        universe.retain_loaders(|loader| loader.display_name() == current);
        writeln!(log, "  {} loaders, {} bytes of metaspace", universe.loaders().len(), universe.metaspace_bytes())?;
    }
    Ok(log)
}

fn main() -> Result<(), Box<dyn Error>> {
    reload().map(|log| print!("{log}"))
}

#[test]
fn a_broken_version_is_refused_and_old_ones_are_unloaded() {
    let log = reload().unwrap();
    assert!(log.contains("'version 2' is refused, and 'version 1' stays") && log.contains("'version 4' runs"), "{log}");
    assert_eq!(log.matches("  2 loaders").count(), 4, "{log}");
}
