//! The `jvm` binary, from the outside. These need a JDK; `acceptance/` compares much more with HotSpot.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use openjdk::Jdk;

const JVM: &str = env!("CARGO_BIN_EXE_jvm");

static JDK: LazyLock<Jdk> = LazyLock::new(|| Jdk::find(None).unwrap_or_else(|error| panic!("{error}")));

/// A folder with `Hello.class`, which greets its first argument.
static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("hello-{}", JDK.feature));
    let source = r#"public class Hello {
        public static void main(String[] arguments) {
            System.out.println("Hello, ".concat(arguments[0]));
        }
    }"#;
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Hello.java"), source).unwrap();
    let compiled = Command::new(JDK.home.join("bin/javac")).arg("Hello.java").current_dir(&folder).status();
    assert!(compiled.expect("these tests need a JDK with javac").success());
    folder
});

struct Outcome {
    /// `None` if a signal ended the process.
    status: Option<i32>,
    out: String,
    err: String,
}

fn run(program: impl AsRef<Path>, folder: &Path, arguments: &[&str]) -> Outcome {
    let mut command = Command::new(program.as_ref());
    command.args(arguments).current_dir(folder).env_clear().env("JAVA_HOME", &JDK.home).env("LC_ALL", "C.UTF-8");
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { status: output.status.code(), out, err }
}

/// Runs `jvm` in a folder that holds `files`, and expects status 1 and a complaint with all of `words`.
#[track_caller]
fn assert_refused(files: &[(&str, &[u8])], arguments: &[&str], words: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let Outcome { status, out, err } = run(JVM, folder.path(), arguments);
    assert_eq!((status, &*out), (Some(1), ""), "{err}");
    assert!(words.iter().all(|word| err.contains(word)) && !err.contains("panicked"), "{err}");
}

#[test]
fn hello_world() {
    let Outcome { status, out, err } = run(JVM, &CLASSES, &["-Dà=é", "Hello", "wörld"]);
    assert_eq!((status, &*out, &*err), (Some(0), "Hello, wörld\n", ""));
}

#[test]
fn an_uncaught_exception_is_printed_and_gives_status_1() {
    let words =
        ["Exception in thread \"main\" java.lang.ArrayIndexOutOfBoundsException", "at Hello.main(Hello.java:3)"];
    assert_refused(&[], &["-cp", CLASSES.to_str().unwrap(), "Hello"], &words);
}

#[test]
fn a_missing_main_class() {
    assert_refused(&[], &["Absent"], &["Could not find or load main class Absent"]);
}

#[test]
fn a_truncated_class_file() {
    let class = fs::read(CLASSES.join("Hello.class")).unwrap();
    assert_refused(&[("Hello.class", &class[..class.len() / 2])], &["Hello"], &["Hello", "ClassFormatError"]);
}

#[test]
fn a_corrupt_jar() {
    assert_refused(&[("app.jar", b"PK\x03\x04 and no more")], &["-jar", "app.jar"], &["corrupt jarfile app.jar"]);
}

#[test]
fn a_bad_flag() {
    assert_refused(&[], &["-verison"], &["Unrecognized option: -verison", "'-version'"]);
    assert_refused(&[], &["-Xmx33g", "Hello"], &["-Xmx is 33g", "from 2m to 32g"]);
    assert_refused(&[], &["-Xms64m", "-Xmx32m", "Hello"], &["-Xms is 64m", "to 32m"]);
    assert_refused(&[], &[], &["Usage: jvm"]);
}

#[test]
fn no_jdk() {
    assert_refused(&[], &["--jdk", "nowhere", "Hello"], &["nowhere cannot be opened", "apt install openjdk-"]);
    assert_refused(&[], &["--jdk", ".", "Hello"], &["is not a Java home", "apt install openjdk-"]);
}

#[test]
fn an_unsupported_jdk() {
    let release = ("release", &b"JAVA_VERSION=\"11.0.2\"\n"[..]);
    assert_refused(&[release], &["--jdk", ".", "Hello"], &["is Java 11.0.2", "OpenJDK 17"]);
}

#[test]
fn a_made_home_runs_on_cortado_and_can_be_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().canonicalize().unwrap().join("my home");
    for maker in [JVM.into(), home.join("bin/java")] {
        let made = run(maker, folder.path(), &["--make-home", "my home"]);
        assert_eq!(made.status, Some(0), "{}", made.err);
    }
    assert!(home.join("bin/javac").is_file() && !home.join("lib/server").exists());
    let Outcome { status, err, .. } =
        run(home.join("bin/java"), folder.path(), &["-XshowSettings:properties", "-version"]);
    assert_eq!(status, Some(0), "{err}");
    assert!(err.contains(&format!("java.home = {}\n", home.display())), "{err}");
    assert!(err.trim_end().lines().last().unwrap().starts_with("Cortado"), "{err}");

    fs::write(home.join("lib/mine.jar"), "").unwrap();
    assert_refused(&[], &["--make-home", home.to_str().unwrap()], &["lib/mine.jar"]);
    assert!(home.join("bin/java").is_file());
}

#[test]
fn no_home_is_made_over_other_files() {
    assert_refused(&[("notes.txt", b"")], &["--make-home", "."], &["notes.txt"]);
}

#[test]
fn the_vm_starts_with_a_file_size_limit_of_zero() {
    let outcome = run("/bin/sh", &CLASSES, &["-c", r#"ulimit -f 0; exec "$0" Hello limit"#, JVM]);
    assert_eq!((outcome.status, outcome.out.as_str()), (Some(0), "Hello, limit\n"), "{}", outcome.err);
}

#[test]
fn a_heap_that_cannot_be_committed_gives_an_error() {
    let directory = tempfile::tempdir().unwrap();
    let source = r#"public class Fill {
        public static void main(String[] arguments) throws Exception {
            for (int size : new int[] {1000, 50_000_000}) {
                try {
                    for (var list = new java.util.LinkedList<byte[]>(); ; ) list.add(new byte[size]);
                } catch (OutOfMemoryError error) {
                    Thread printer = new Thread(() -> System.out.println(error.getMessage()));
                    printer.start();
                    printer.join();
                }
            }
        }
    }"#;
    fs::write(directory.path().join("Fill.java"), source).unwrap();
    assert_eq!(run(JDK.home.join("bin/javac"), directory.path(), &["Fill.java"]).status, Some(0));
    let run_limited =
        |flag| run("/bin/sh", directory.path(), &["-c", "ulimit -d 200000; exec \"$@\"", "sh", JVM, flag, "Fill"]);
    let Outcome { status, out, err } = run_limited("-Xmx4g");
    assert_eq!((status, &*out), (Some(0), "Java heap space\nJava heap space\n"), "{err}");
    let Outcome { status, err, .. } = run_limited("-Xms1g");
    assert!(status == Some(1) && err.contains("cannot commit its initial 1024 MB (-Xms)"), "{err}");
}
