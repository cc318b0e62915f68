//! A crash ends the process, so each test runs this executable again as the one that crashes.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};
use std::{env, fs, panic, thread};

use cortado_inspect::{CrashOutput, CrashReport};

const CHILD_VARIABLE: &str = "CRASH_TEST_CHILD";

/// Runs `crash` in a new process of the test `test_name`. Returns its output, and the copy that `OnError` makes of its report.
fn run_crash(test_name: &str, crash: fn()) -> (Output, String) {
    if env::var_os(CHILD_VARIABLE).is_some() {
        let (output, commands) = (CrashOutput::File("%p%%.log".into()), vec!["cp %p%%.log copy.log".into()]);
        let is_panic_caught = || thread::current().name() == Some("catcher");
        CrashReport { output, commands, is_panic_caught, ..CrashReport::default() }.install();
        crash();
        std::process::exit(0);
    }
    let directory = tempfile::tempdir().unwrap();
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", "ulimit -c 0; exec \"$@\"", "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", test_name]);
    let output = command.env(CHILD_VARIABLE, "1").current_dir(&directory).output().unwrap();
    (output, fs::read_to_string(directory.path().join("copy.log")).unwrap_or_default())
}

#[test]
fn a_panic_is_reported_with_its_message_and_frames() {
    #[inline(never)]
    fn fail_assertion() {
        panic!("the invariant is broken");
    }
    let (output, report) = run_crash("a_panic_is_reported_with_its_message_and_frames", fail_assertion);
    assert_eq!(output.status.signal(), Some(libc::SIGABRT));
    for expected in ["Internal Error", "the invariant is broken", "::fail_assertion+0x", "END."] {
        assert!(report.contains(expected), "{expected} is not in {report}");
    }
}

#[test]
fn a_caught_panic_is_not_fatal() {
    let catch_panic = || {
        let catcher = thread::Builder::new().name("catcher".into()).spawn(|| panic::catch_unwind(|| panic!()).is_err());
        assert!(catcher.unwrap().join().unwrap());
    };
    let (output, report) = run_crash("a_caught_panic_is_not_fatal", catch_panic);
    assert_eq!((output.status.code(), &*report), (Some(0), ""));
}

#[test]
fn a_native_stack_overflow_is_reported() {
    #[inline(never)]
    fn recurse(depth: u64) -> u64 {
        if depth == u64::MAX { 0 } else { std::hint::black_box(recurse(depth + 1)) }
    }
    let (_, report) = run_crash("a_native_stack_overflow_is_reported", || _ = recurse(0));
    assert!(report.contains("SIGSEGV") && report.matches("::recurse+0x").count() > 100, "{report}");
}
