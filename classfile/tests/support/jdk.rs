//! The installed JDK: the one in `JAVA_HOME`, or else the one whose `java` is on `PATH`.

#![allow(dead_code, reason = "each test and benchmark uses a part")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub fn home() -> PathBuf {
    let on_path = || {
        let path = env::var_os("PATH")?;
        let java = env::split_paths(&path).find_map(|folder| folder.join("java").canonicalize().ok())?;
        Some(java.ancestors().nth(2)?.to_owned())
    };
    let named = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    named.or_else(on_path).expect("a JDK is needed: set JAVA_HOME, or put `java` on PATH")
}

/// The JDK's release, such as 17.
pub fn release() -> u16 {
    let text = fs::read_to_string(home().join("release")).expect("a JDK has a `release` file");
    let version = text.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\"")).expect("it names a version");
    version.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap()
}

pub fn tool(name: &str) -> Command {
    Command::new(home().join("bin").join(name))
}

/// Runs a tool to success, and returns what it printed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The JDK's classes whose paths, such as `/java.base/java/lang/Object.class`, match a regular expression.
pub fn classes(pattern: &str) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let mut extract = tool("jimage");
    extract.args(["extract", "--include", &format!("regex:{pattern}"), "--dir"]);
    output(extract.arg(folder.path()).arg(home().join("lib/modules")));
    classes_in(folder.path())
}

/// The class files under a folder, in the order of their paths.
pub fn classes_in(folder: &Path) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut classes = Vec::new();
    for path in paths {
        if path.is_dir() {
            classes.extend(classes_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "class") {
            classes.push(fs::read(path).unwrap());
        }
    }
    classes
}

/// Compiles `tests/support/Sample.java`, which uses most of what a class file can hold.
pub fn sample_classes() -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    output(tool("javac").args(["-g", "-parameters", "-d"]).arg(folder.path()).arg(source("Sample.java")));
    classes_in(folder.path())
}

pub fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support").join(name)
}

/// Runs `java` with `classes`, which are in no package, on the class path.
pub fn run(classes: &[Vec<u8>], arguments: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for bytes in classes {
        let name = cortado_classfile::parse(bytes).unwrap().name().unwrap();
        fs::write(folder.path().join(format!("{name}.class")), bytes).unwrap();
    }
    output(tool("java").arg("-cp").arg(folder.path()).args(arguments))
}
