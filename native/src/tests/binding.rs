//! Names, registries and libraries.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{java_home, seeded, stressed};
use crate::toy::Owner;
use crate::{Function, Library, LibraryError, Mutf8, Registry, SymbolImage, imports, symbol_names};

fn names(class: &str, name: &str, descriptor: &str) -> Vec<String> {
    symbol_names(&Mutf8::encode(class), &Mutf8::encode(name), &Mutf8::encode(descriptor)).collect()
}

#[test]
fn mangling_matches_javac() {
    const TYPES: &[(&str, &str)] = &[
        ("int", "I"),
        ("boolean[][]", "[[Z"),
        ("long", "J"),
        ("String[]", "[Ljava/lang/String;"),
        ("java.util.Map.Entry", "Ljava/util/Map$Entry;"),
        ("In_1", "Lp_q/r0/Out$In_1;"),
    ];
    let letters = select(&['a', 'Z', '_', '$', '0', '1', '3', '9', 'é', '中', '𐐀'][..]);
    let methods = vec((vec(letters, 0..6), vec(select(TYPES), 1..4), any::<bool>()), 200);
    let methods = methods.new_tree(&mut TestRunner::new(seeded(1))).unwrap().current();

    let (mut source, mut expected) = (String::from("package p_q.r0; class Out { static class In_1 {"), BTreeSet::new());
    for (index, (letters, parameters, is_overloaded)) in methods.into_iter().enumerate() {
        let name = format!("m{index}x{}", String::from_iter(letters));
        let declared: Vec<_> = parameters.iter().enumerate().map(|(n, (java, _))| format!("{java} p{n}")).collect();
        let descriptor = format!("({})V", parameters.iter().map(|(_, descriptor)| *descriptor).collect::<String>());
        writeln!(source, "native void {name}({});", declared.join(", ")).unwrap();
        expected.insert(names("p_q/r0/Out$In_1", &name, &descriptor).remove(is_overloaded.into()));
        if is_overloaded {
            writeln!(source, "native void {name}();").unwrap();
            expected.insert(names("p_q/r0/Out$In_1", &name, "()V").remove(1));
        }
    }

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("Out.java"), source + "}}").unwrap();
    let mut javac = Command::new(java_home().join("bin/javac"));
    assert!(javac.args(["-encoding", "UTF-8", "-h", ".", "Out.java"]).current_dir(&folder).status().unwrap().success());
    let header = std::fs::read_to_string(folder.path().join("p_q_r0_Out_In_1.h")).unwrap();
    let exported = header.split_whitespace().filter(|word| word.starts_with("Java_")).map(String::from);
    assert_eq!(exported.collect::<BTreeSet<_>>(), expected);
}

#[test]
fn each_special_character_has_its_escape() {
    let short = "Java_p_A1_00024B_to_1_000e9";
    assert_eq!(names("p/A1$B", "to_é", "([Lq/C;I)V"), [short, &format!("{short}___3Lq_C_2I")]);
}

#[test]
fn a_name_that_looks_like_an_escape_has_no_symbol() {
    assert_eq!(names("a/1b", "m", "()V"), [""; 0]);
    assert_eq!(names("a", "0m", "()V"), [""; 0]);
    assert_eq!(names("a", "4m", "(Lb/3c;)V"), ["Java_a_4m"]);
}

#[test]
fn the_latest_fitting_entry_of_a_registry_wins() {
    let mut registry = Registry::new();
    registry.add("A", "m", "(I)V", 1);
    registry.add_class("A", &[("m", "", 2), ("n", "()V", 3), ("o", "()V", 4)]);
    registry.add_class("A", &[("n", "()V", 5)]);
    let find = |class, name, descriptor| {
        registry.find(&Mutf8::encode(class), &Mutf8::encode(name), &Mutf8::encode(descriptor)).copied()
    };
    assert_eq!([find("A", "m", "(I)V"), find("A", "m", "()V"), find("A", "n", "()V")], [Some(1), Some(2), Some(5)]);
    assert_eq!([find("A", "o", "()V"), find("A", "o", "()I"), find("B", "m", "(I)V")], [Some(4), None, None]);
}

#[test]
fn a_bad_library_is_named_in_the_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "not a library").unwrap();
    let path = file.path().to_str().unwrap();
    assert!(unsafe { Library::open(path) }.unwrap_err().to_string().contains(path));
    assert!(matches!(imports(path), Err(LibraryError::Malformed { .. })));
    assert!(matches!(imports(format!("{path}/absent")), Err(LibraryError::Io { .. })));
}

#[test]
fn the_jdks_libraries_run_on_an_image_of_libjvm() {
    extern "C" fn processors() -> i32 {
        77
    }
    let folder = java_home().join("lib");
    let mut image = SymbolImage::libjvm();
    let needed = ["libjava.so", "libzip.so"].into_iter().flat_map(|name| imports(folder.join(name)).unwrap());
    for name in needed.filter(|name| name.starts_with("JVM_") || name.starts_with("jio_")) {
        image.define(&name, Function::new(libc::abort as _).unwrap());
    }
    image.define("JVM_ActiveProcessorCount", Function::new(processors as _).unwrap());

    let (vm, _) = stressed();
    unsafe {
        image.load().unwrap();
        vm.load(folder.join("libzip.so")).unwrap();
        vm.native("java/lang/Runtime", Owner::Class, "availableProcessors", "()I");
        vm.native("java/util/zip/CRC32", Owner::Class, "updateBytes0", "(I[BII)I");
    }
    let outcome = vm.run(|scope| {
        let arguments = (0, b"123456789".to_vec(), 0, 9);
        let crc: i32 = scope.call_static("java/util/zip/CRC32", "updateBytes0", "(I[BII)I", arguments)?;
        Ok((crc as u32, scope.call_static::<i32>("java/lang/Runtime", "availableProcessors", "()I", ())?))
    });
    assert_eq!(outcome, Ok((0xcbf4_3926, 77)));
}
