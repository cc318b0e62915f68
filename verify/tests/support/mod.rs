//! The installed JDK, as a source of classes and of verdicts.

#![allow(dead_code, reason = "each test and the benchmark use a part")]

use cortado_verify::{ClassSet, Error};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

/// The `java` of `JAVA_HOME`, else the one on `PATH`.
pub fn java() -> Command {
    let home = std::env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
    Command::new(home.map_or("java".into(), |home| PathBuf::from(home).join("bin/java")))
}

pub const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/HotSpot.java");

fn ask(question: &str, input: &[u8]) -> Vec<u8> {
    let mut command = java();
    command.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", PROGRAM, question]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("no JDK: set JAVA_HOME");
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "java failed");
    output.stdout
}

/// The class files of java.base.
pub static JAVA_BASE: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let (dump, mut files) = (ask("dump", &[]), Vec::new());
    let mut rest = dump.as_slice();
    while let Some((length, tail)) = rest.split_first_chunk() {
        let file;
        (file, rest) = tail.split_at(u32::from_be_bytes(*length) as usize);
        files.push(file.to_vec());
    }
    files
});

/// Those classes, as a hierarchy.
pub static LIBRARY: LazyLock<ClassSet> = LazyLock::new(|| {
    let mut classes = ClassSet::new();
    for bytes in JAVA_BASE.iter() {
        classes.insert(&classfile::parse(bytes).unwrap()).unwrap();
    }
    classes
});

/// What HotSpot says of a class that fails before it is verified.
pub const UNDEFINED: &str = "undefined";

/// For each class, `accepted`, [`UNDEFINED`], or the error's class and the first line of its message.
pub fn hotspot_verdicts(files: &[Vec<u8>]) -> Vec<String> {
    let input = files.iter().flat_map(|file| [&(file.len() as u32).to_be_bytes()[..], file].concat());
    let output = String::from_utf8(ask("judge", &input.collect::<Vec<_>>())).unwrap();
    assert_eq!(output.lines().count(), files.len());
    output.lines().map(String::from).collect()
}

/// Our verdict in the same form, after adding the class to `classes`.
pub fn verdict(classes: &mut ClassSet, bytes: &[u8]) -> String {
    let file = classfile::parse(bytes).unwrap();
    classes.insert(&file).unwrap();
    match classes.verify(&file) {
        Ok(()) => "accepted".into(),
        Err(Error::Rejected(rejection)) => {
            let error = if rejection.is_format_error() { "ClassFormatError" } else { "VerifyError" };
            format!("{error}: {}", rejection.to_string().lines().next().unwrap())
        }
        Err(Error::Hierarchy(cortado_verify::Unavailable::Missing(name))) => format!("NoClassDefFoundError: {name}"),
        Err(other) => panic!("{other}"),
    }
}
