//! Verifies every class of a jar, with no VM.
//!
//! ```text
//! cargo run --release --example verify_jar -- app.jar lib/*.jar "$JAVA_HOME"/jmods/*.jmod
//! ```
//!
//! The later archives are the class path. A class is read from them only when a verdict depends on it.

use cortado_verify::{ClassSet, Error, Unavailable, classfile};
use std::fs::File;
use std::io::{BufReader, Read};
use std::process::ExitCode;
use zip::ZipArchive;

type Archive = ZipArchive<BufReader<File>>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn open(path: &str) -> Result<Archive> {
    Ok(ZipArchive::new(BufReader::new(File::open(path)?))?)
}

fn read(archive: &mut Archive, entry: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    archive.by_index(entry)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A jar keeps a class at its root, and a jmod under `classes/`.
fn find(archives: &mut [Archive], class: &str) -> Result<Vec<u8>> {
    let paths = [format!("{class}.class"), format!("classes/{class}.class")];
    for archive in archives {
        if let Some(entry) = paths.iter().find_map(|path| archive.index_for_name(path)) {
            return read(archive, entry);
        }
    }
    Err(format!("class {class} is in none of the archives").into())
}

fn verify(bytes: &[u8], classes: &mut ClassSet, archives: &mut [Archive]) -> Result<()> {
    let file = classfile::parse(bytes)?;
    classfile::check_format(&file)?;
    classes.insert(&file)?;
    loop {
        let missing = match classes.verify(&file) {
            Err(Error::Hierarchy(Unavailable::Missing(name))) => name,
            verdict => return Ok(verdict?),
        };
        let bytes = find(archives, &missing.to_string())?;
        let found = classfile::parse(&bytes)?;
        if found.name()? != &*missing {
            return Err(format!("the file for {missing} holds {}", found.name()?).into());
        }
        classes.insert(&found)?;
    }
}

/// Returns how many classes failed.
fn run(paths: &[String]) -> Result<usize> {
    let archives = paths.iter().map(|path| open(path).map_err(|error| format!("{path}: {error}").into()));
    let mut archives = archives.collect::<Result<Vec<_>>>()?;
    let mut classes = ClassSet::new();
    classes.insert(&classfile::parse(&find(&mut archives, "java/lang/Object")?)?)?;
    let (mut passed, mut failed) = (0, 0);
    for entry in 0..archives[0].len() {
        let path = archives[0].by_index_raw(entry)?.name()?.into_owned();
        if !path.ends_with(".class") || path.ends_with("module-info.class") {
            continue;
        }
        match read(&mut archives[0], entry).and_then(|bytes| verify(&bytes, &mut classes, &mut archives)) {
            Ok(()) => passed += 1,
            Err(error) => {
                println!("{path}: {error}");
                failed += 1;
            }
        }
    }
    println!("{passed} classes passed, {failed} failed");
    Ok(failed)
}

fn main() -> ExitCode {
    match run(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(failed) => ExitCode::from(u8::from(failed > 0)),
        Err(error) => {
            eprintln!("{error}\nusage: verify_jar JAR [JAR...] \"$JAVA_HOME\"/jmods/*.jmod");
            ExitCode::from(2)
        }
    }
}

#[test]
fn a_module_of_the_jdk_passes_only_with_its_class_path() {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let javac = std::env::split_paths(&path).find_map(|folder| folder.join("javac").canonicalize().ok());
    let home = std::env::var_os("JAVA_HOME").map(Into::into).or_else(|| Some(javac?.ancestors().nth(2)?.to_owned()));
    let jmods = home.expect("a JDK in JAVA_HOME or on PATH").join("jmods");
    let paths = ["java.sql.rowset", "java.base", "java.sql", "java.naming", "java.xml", "java.logging"]
        .map(|module| format!("{}/{module}.jmod", jmods.display()));
    assert_eq!(run(&paths).unwrap(), 0);
    assert!(run(&paths[..2]).unwrap() > 0);
}
