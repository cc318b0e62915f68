//! Jars, folders and images as people really have them.

use std::fs;
use std::io::{Cursor, Write};
use std::path::PathBuf;
use std::process::Command;

use cortado_loader::source::{self, Folder, Jar, Jimage, Patch, Scope, Source};
use cortado_loader::{ErrorKind, LoaderSpec, Options, Universe};
use tempfile::TempDir;
use zip::CompressionMethod::{Deflated, Stored};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::java_home::java_home;
use crate::support::{self, name};

const MANIFEST: &str = "META-INF/MANIFEST.MF";

fn archive(method: CompressionMethod, entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (entry, bytes) in entries {
        zip.start_file(entry, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Adds the zip64 records to an archive with no comment, and leaves the old fields to them.
fn as_zip64(mut bytes: Vec<u8>) -> Vec<u8> {
    let end = bytes.split_off(bytes.len() - 22);
    let widen = |field: &[u8]| [field, &[0; 8][field.len()..]].concat();
    let (count, position) = (widen(&end[10..12]), (bytes.len() as u64).to_le_bytes());
    let record: [&[u8]; 8] = [
        b"PK\x06\x06",
        &44u64.to_le_bytes(),
        &[45, 0, 45, 0],
        &[0; 8],
        &count,
        &count,
        &widen(&end[12..16]),
        &widen(&end[16..20]),
    ];
    let rest: [&[u8]; 6] = [b"PK\x06\x07\0\0\0\0", &position, &[1, 0, 0, 0], &end[..8], &[0xFF; 12], &[0, 0]];
    [bytes, record.concat(), rest.concat()].concat()
}

fn replace(mut bytes: Vec<u8>, old: &[u8], new: &[u8]) -> Vec<u8> {
    while let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
        bytes[at..at + new.len()].copy_from_slice(new);
    }
    bytes
}

fn save(bytes: &[u8]) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("100% café.jar");
    fs::write(&path, bytes).unwrap();
    (folder, path)
}

fn read(source: &dyn Source, class: &str) -> Option<Vec<u8>> {
    source.find(&cortado_loader::Mutf8::encode(class), Scope::Any).unwrap().map(Vec::from)
}

#[test]
fn ordinary_jars_all_read_alike() {
    let entries: &[(&str, &[u8])] = &[("p/A.class", b"first"), ("p/Empty.class", b""), ("p/Café𝄞.class", b"accent")];
    let plain = archive(Deflated, entries);
    let script = b"#!/bin/sh\nexec java -jar \"$0\" \"$@\"\n".as_slice();
    let variants = [
        ("plain", plain.clone()),
        ("stored", archive(Stored, entries)),
        ("zip64", as_zip64(plain.clone())),
        ("script", [script, &plain].concat()),
        ("script and zip64", [script, &as_zip64(plain.clone())].concat()),
        ("comment", [&plain[..plain.len() - 2], &[5, 0], b"hello"].concat()),
        ("padding", [&plain[..], &[0; 100]].concat()),
        ("names not marked as UTF-8", replace(plain.clone(), &[20, 0, 0, 8, 8, 0], &[20, 0, 0, 0])),
    ];
    for (variant, bytes) in variants {
        let (_folder, path) = save(&bytes);
        let jar = source::open(&path).unwrap_or_else(|error| panic!("{variant}: {error}"));
        let found = ["p/A", "p/Empty", "p/Café𝄞", "p/Absent"].map(|class| read(&jar, class));
        assert_eq!(found, [Some(b"first".into()), Some(vec![]), Some(b"accent".into()), None], "{variant}");
        assert_eq!(jar.names().unwrap().len(), 3, "{variant}");
    }
}

#[test]
fn a_jar_stored_inside_a_jar_behind_a_script_is_not_taken_for_it() {
    let inner = archive(Stored, &[("A.class", b"inner")]);
    let outer = archive(Stored, &[("A.class", b"outer"), ("lib/inner.jar", &inner)]);
    for bytes in [outer.clone(), as_zip64(outer)] {
        let (_folder, path) = save(&[&[b'#'; 9000][..], &bytes].concat());
        assert_eq!(read(&Jar::open(path).unwrap(), "A").unwrap(), b"outer");
    }
}

#[test]
fn the_last_duplicate_wins_and_checksums_are_ignored_as_in_the_jdk() {
    let bytes = archive(Stored, &[("A.class", b"first"), ("B.class", b"second")]);
    let (_folder, path) = save(&replace(replace(bytes, b"B.class", b"A.class"), b"second", b"SECOND"));
    assert_eq!(read(&Jar::open(path).unwrap(), "A").unwrap(), b"SECOND");
}

#[test]
fn a_multi_release_jar_gives_the_newest_entry_that_is_not_too_new() {
    let open = |manifest: &[u8], release| {
        let (_folder, path) = save(&archive(
            Deflated,
            &[
                (MANIFEST, manifest),
                ("A.class", b"8"),
                ("META-INF/versions/11/A.class", b"11"),
                ("META-INF/versions/21/A.class", b"21"),
                ("META-INF/versions/21/B.class", b"21"),
            ],
        ));
        let jar = Jar::open(path).unwrap().for_release(release).unwrap();
        (String::from_utf8(read(&jar, "A").unwrap()).unwrap(), jar.names().unwrap().len())
    };
    let multi = b"Manifest-Version: 1.0\r\nmulti-release: TRUE\r\n\r\n";
    assert_eq!([8, 17, 25].map(|release| open(multi, release)), [("8".into(), 1), ("11".into(), 1), ("21".into(), 2)]);
    assert_eq!(open(b"Manifest-Version: 1.0\n\nName: A\nMulti-Release: true\n", 25).0, "8");
}

#[test]
fn manifest_lines_may_wrap_anywhere_and_must_end() {
    let manifest = b"Class-Path: lib/caf\xC3\r\n \xA9.jar b.jar\rMain-Class: p.Main\nUnfinished: x";
    let (_folder, path) = save(&archive(Deflated, &[(MANIFEST, manifest)]));
    let jar = Jar::open(path).unwrap();
    let found = ["Class-Path", "main-class", "Unfinished"].map(|name| jar.attribute(name).unwrap());
    assert_eq!(found, [Some("lib/café.jar b.jar".into()), Some("p.Main".into()), None]);
}

#[test]
fn a_damaged_jar_gives_an_error_that_names_it() {
    let good = archive(Deflated, &[("A.class", &[7; 0x1234])]);
    for bytes in [&good[..good.len() - 10], b"", b"not a jar"] {
        let (_folder, path) = save(bytes);
        assert!(Jar::open(path).is_err_and(|error| error.to_string().contains("café.jar")));
    }
    let (_folder, path) = save(&replace(good, &[0x34, 0x12, 0, 0], &[0, 0, 0, 0x7F]));
    let universe = support::universe();
    let loader = universe.new_loader(LoaderSpec::new("'app'").source(Jar::open(path).unwrap()));
    let error = support::require(&universe, loader, "A").unwrap_err();
    let cause = error.linkage().unwrap().cause().unwrap();
    assert_eq!(*cause.kind(), ErrorKind::Io);
    assert!(
        cause.message().ends_with("café.jar: A.class: its size of 2130706432 bytes is more than the file can hold")
    );
}

#[test]
fn a_folder_holds_only_what_is_inside_it() {
    let root = TempDir::new().unwrap();
    fs::create_dir_all(root.path().join("classes é/p/Odd.class")).unwrap();
    fs::write(root.path().join("classes é/p/A.class"), "inside").unwrap();
    fs::write(root.path().join("Outside.class"), "outside").unwrap();
    let folder = Folder::new(root.path().join("classes é"));
    assert_eq!((read(&folder, "p/A").unwrap(), folder.names().unwrap()), (b"inside".into(), vec!["p/A".into()]));
    for absent in ["../Outside", root.path().join("Outside").to_str().unwrap(), "p//A", "p/Odd", "p/A\0", ""] {
        assert_eq!(read(&folder, absent), None, "{absent}");
    }
}

#[test]
fn a_patch_hides_the_images_class() {
    let universe = Universe::new(Options { modular: true, ..Options::default() });
    universe.boot().add_source(Patch::new("java.base", support::source(&[&support::class("java/lang/Void")])));
    universe.boot().add_source(Jimage::open(java_home().join("lib/modules")).unwrap());
    let patched = support::require(&universe, universe.boot(), "java/lang/Void").unwrap();
    assert_eq!(Vec::from_iter(patched.supers().filter_map(|class| class.origin())), ["memory", "jrt:/java.base"]);
}

#[test]
fn compressed_images_give_the_same_classes() {
    let original = Jimage::open(java_home().join("lib/modules")).unwrap();
    let folder = TempDir::new().unwrap();
    for level in ["1", "2"] {
        let home = folder.path().join(level);
        let mut jlink = Command::new(java_home().join("bin/jlink"));
        let compress = format!("--compress={level}:filter=/java.base/java/util/*.class");
        let output = jlink.args(["--add-modules=java.base", &compress, "--output"]).arg(&home).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        let image = Jimage::open(home.join("lib/modules")).unwrap();
        assert!(matches!(image.find(name("java/util/HashMap"), Scope::Any), Ok(Some(std::borrow::Cow::Owned(_)))));
        for class in image.names().unwrap().iter().filter(|name| name.as_bytes().starts_with(b"java/util/")) {
            assert!(image.find(class, Scope::Any).unwrap() == original.find(class, Scope::Any).unwrap(), "{class}");
        }
    }
}

#[test]
fn a_damaged_image_is_refused_or_holds_nothing() {
    let original = Jimage::open(java_home().join("lib/modules")).unwrap();
    for length in [0, 27, 5000] {
        let (_folder, path) = save(&original.mapping()[..length]);
        assert!(Jimage::open(path).is_err_and(|it| it.to_string().contains("jimage")));
    }
    // A header for a table of 100 slots, then noise.
    let header = [0xCAFE_DADA, 0x1_0000, 0, 100, 100, 1000, 1000].map(u32::to_ne_bytes).concat();
    let (_folder, path) = save(&[&header, &original.mapping()[28..5000]].concat());
    assert_eq!(read(&Jimage::open(path).unwrap(), "java/lang/Object"), None);
}
