//! The code cache, where HotSpot is no oracle.

use crate::{Shell, assert_has};

const FREED: &str = "most is freed true, peak kept true";

fn with_crowd() -> Shell {
    let shell = Shell::new();
    assert_eq!(shell.run("javac -d . examples/with_jvm/Crowd.java"), "");
    shell
}

fn sums(output: &str) -> Vec<&str> {
    output.lines().filter(|line| line.starts_with("sum ")).collect()
}

#[test]
#[ignore = "./x test runs it"]
fn a_full_cache_warns_once_and_is_used_again_when_classes_are_unloaded() {
    let shell = with_crowd();
    let output = shell.run("jvm -Xbatch -XX:InitialCodeCacheSize=400k -XX:ReservedCodeCacheSize=400k Crowd 600");
    assert_eq!(output.matches("Warning: the code cache is full.").count(), 1, "{output}");
    assert_eq!(output.matches(FREED).count(), 2, "{output}");
    assert_eq!(sums(&output), sums(&shell.run("jvm -Xint Crowd 600")));
}

#[test]
#[ignore = "./x test runs it"]
fn code_is_freed_with_its_class_and_is_never_writable() {
    let shell = with_crowd();
    let output = shell.run("jvm -Xbatch Crowd 100");
    assert!(output.matches(FREED).count() == 2 && !output.contains("Warning"), "{output}");
    let maps = shell.read("maps");
    assert_has(&maps, "code cache");
    for line in maps.lines() {
        let rights = line.split(' ').nth(1).unwrap();
        assert!(!rights.contains('w') || !(rights.contains('x') || line.contains("code cache")), "{line}");
    }
}
