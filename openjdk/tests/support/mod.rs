use std::path::Path;
use std::process::Command;

use cortado_openjdk::{Class, Jdk, Options, start};

/// Starts this process's one VM, and loads `App` from its class path.
pub fn start_app() -> Class {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(env!("CARGO_CRATE_NAME"));
    let mut options = Options::new(Jdk::find(None).unwrap());
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/java/App.java");
    assert!(
        Command::new(options.jdk.home.join("bin/javac")).arg("-d").arg(&folder).arg(source).status().unwrap().success()
    );
    options.set_class_path([folder]).unwrap();
    // SAFETY: the class path holds only `App`.
    unsafe { start(options) }.unwrap().class("App").unwrap()
}
