//! Generated programs give the model's result however they are run, and the model's result is HotSpot's.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use cortado_interp::sandbox::Options;
use cortado_interp::testing::programs;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

fn config(cases: u32) -> ProptestConfig {
    let cases = env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() }
}

fn stressed(stepped: bool) -> Options {
    Options {
        heap: heap::Config { stress_interval: 3, ..heap::Config::with_max_size(4 << 20) },
        stepped,
        ..Options::default()
    }
}

#[test]
fn register_code_matches_the_model() {
    proptest!(config(120), |(program in programs())| prop_assert_eq!(program.run(Options::default())?, program.expected()));
}

#[test]
fn reference_maps_survive_constant_collection() {
    proptest!(config(30), |(program in programs())| prop_assert_eq!(program.run(stressed(false))?, program.expected()));
}

#[test]
fn stepped_code_matches_the_model() {
    proptest!(config(12), |(program in programs())| prop_assert_eq!(program.run(stressed(true))?, program.expected()));
}

#[test]
fn hotspot_verifies_the_programs_and_agrees() {
    const DRIVER: &str = r#"
        import java.net.*;
        class Driver {
            public static void main(String[] folders) throws Exception {
                for (String folder : folders) {
                    URL[] path = { new java.io.File(folder).toURI().toURL() };
                    System.out.println(new URLClassLoader(path, null).loadClass("T").getMethod("run").invoke(null));
                }
            }
        }"#;
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("Driver.java"), DRIVER).unwrap();
    let mut java =
        Command::new(env::var_os("JAVA_HOME").map_or("java".into(), |home| PathBuf::from(home).join("bin/java")));
    java.current_dir(&root).args(["-XX:TieredStopAtLevel=1", "Driver.java"]);
    let (mut runner, mut expected) = (TestRunner::new(config(0)), String::new());
    for number in 0..config(60).cases {
        let program = programs().new_tree(&mut runner).unwrap().current();
        let folder = root.path().join(number.to_string());
        fs::create_dir(&folder).unwrap();
        for (name, bytes) in ["I.class", "T.class", "U.class"].iter().zip(program.classes()) {
            fs::write(folder.join(name), bytes).unwrap();
        }
        java.arg(number.to_string());
        expected += &format!("{}\n", program.run(Options::default()).unwrap());
    }
    let output = java.output().expect("a JDK is installed");
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{}", String::from_utf8_lossy(&output.stderr));
}
