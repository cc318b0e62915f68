//! The command line, from words to options. No VM is started.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use openjdk::flags::parse_size;
use openjdk::{Jdk, Options, Program, ProgramKind};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use runtime::{FlagOrigin, Mode};

use crate::command::{self, Action, Command, Stream};
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::{class_path, ignored, tools, words, xx};

fn split(line: &str) -> Vec<OsString> {
    line.split_whitespace().map(OsString::from).collect()
}

fn read(arguments: Vec<OsString>, variables: &[(&str, &str)]) -> Result<(Command, Settings)> {
    let command = Command::parse(arguments, &|name| variables.iter().find(|v| v.0 == name).map(|v| v.1.into()))?;
    let jdk = Jdk { home: "/jdk".into(), feature: 17, version: "17".into() };
    let settings = Settings::new(jdk, command.collect_flags())?;
    Ok((command, settings))
}

fn command(line: &str) -> Command {
    read(split(line), &[]).unwrap().0
}

fn options(line: &str) -> Options {
    read(split(line), &[]).unwrap().1.options
}

fn refusal(line: &str, variables: &[(&str, &str)]) -> String {
    read(split(line), variables).expect_err(line).to_string()
}

#[test]
fn the_program_ends_the_flags() {
    for (line, kind, what, class_path) in [
        ("p.Main", ProgramKind::Class, "p.Main", "."),
        ("-cp a --class-path=b Absent.java", ProgramKind::Class, "Absent.java", "b"),
        ("-Djava.class.path=a Main", ProgramKind::Class, "Main", "a"),
        ("-cp a -jar -ea app.jar", ProgramKind::Jar, "app.jar", "app.jar"),
        ("-p mods -m app/p.Main", ProgramKind::Module, "app/p.Main", ""),
        ("--module=app", ProgramKind::Module, "app", ""),
        ("--source 17 script", ProgramKind::Source, "script", ""),
    ] {
        let line = format!("{line} -version @file");
        let program = Program { kind, what: what.into(), arguments: split("-version @file") };
        assert_eq!(command(&line).program, Some(program), "{line}");
        assert_eq!(options(&line).property("java.class.path").unwrap(), class_path, "{line}");
    }
}

#[test]
fn the_options_of_a_script_arrive_as_one_word() {
    let (command, settings) =
        read(vec!["--source 17 -Dk=v".into(), "script".into(), "--source 1".into()], &[]).unwrap();
    assert_eq!(command.program.unwrap().arguments, ["--source 1"]);
    assert_eq!(["jdk.internal.javac.source", "k"].map(|key| settings.options.property(key).unwrap()), ["17", "v"]);
}

#[test]
fn questions_go_to_the_stream_that_their_dashes_choose() {
    assert_eq!(command("-version").show_version, Some(Stream::Err));
    assert_eq!(command("--help").action, Some(Action::Help(Stream::Out)));
    assert_eq!(command("--show-version Main").action, None);
    assert_eq!(command("--version --jdk=/j").jdk.unwrap(), Path::new("/j"));
}

#[test]
fn module_options_become_numbered_properties_that_users_cannot_set() {
    let options =
        options("--add-opens a/b=c -p x --add-opens=d/e=f -Djdk.module.path=y -Djdk.module.addopens.0 -m m/C");
    for (key, value) in [("addopens.0", "a/b=c"), ("addopens.1", "d/e=f"), ("path", "x"), ("main", "m")] {
        assert_eq!(options.property(&format!("jdk.module.{key}")).unwrap(), value);
    }
    assert_eq!(options.arguments[..2], split("--add-opens=a/b=c --module-path=x"));
}

#[test]
fn variables_rank_around_the_command_line() {
    let variables = [
        ("JAVA_TOOL_OPTIONS", "-Da='tool words' -Db=tool"),
        ("JDK_JAVA_OPTIONS", "-Db=jdk -Dc=jdk"),
        ("_JAVA_OPTIONS", "-Dd=last"),
        ("CLASSPATH", "lib"),
    ];
    let (command, settings) = read(split("-Dc=line -Dd=line Main"), &variables).unwrap();
    let values = ["a", "b", "c", "d", "java.class.path"].map(|key| settings.options.property(key).unwrap());
    assert_eq!(values, ["tool words", "jdk", "line", "last", "lib"]);
    assert_eq!(command.notes[0], "NOTE: Picked up JDK_JAVA_OPTIONS: -Db=jdk -Dc=jdk");
    for (value, cause) in [("Main", "main class"), ("-jar", "-jar is not allowed"), ("-Da='", "Unmatched quote")] {
        assert!(refusal("Main", &[("JDK_JAVA_OPTIONS", value)]).contains(cause), "{value}");
    }
}

#[test]
fn memory_flags_reach_the_heap() {
    let options =
        options("-Xmx1g -XX:MaxHeapSize=0x4000000 -Xmn8M -Xss256k -XX:MaxDirectMemorySize=1k -XX:+NeverTenure");
    let (new_size, max_new_size) = (Some(8 << 20), Some(8 << 20));
    let heap = heap::Config::with_max_size(64 << 20);
    assert_eq!(options.vm.heap, heap::Config { new_size, max_new_size, max_tenuring_threshold: 16, ..heap });
    assert_eq!(options.vm.stack_size, 256 << 10);
    assert_eq!(options.property("sun.nio.MaxDirectMemorySize").unwrap(), "1024");
}

#[test]
fn the_last_choice_of_a_mode_wins() {
    for (line, mode, in_background) in [
        ("", Mode::Mixed, true),
        ("-Xint -Xcomp", Mode::Compiled, true),
        ("-Xcomp -Xmixed -Xbatch", Mode::Mixed, false),
        ("-Xbatch -XX:+BackgroundCompilation -XX:-UseCompiler", Mode::Interpreted, true),
        ("-XX:-UseCompiler -XX:+UseCompiler", Mode::Mixed, true),
        ("-Xint -XX:TieredStopAtLevel=1", Mode::Interpreted, true),
        ("-XX:TieredStopAtLevel=0 -Xcomp", Mode::Interpreted, true),
        ("-XX:TieredStopAtLevel=0 -XX:TieredStopAtLevel=4", Mode::Mixed, true),
    ] {
        let compilation = options(line).vm.compilation;
        assert_eq!((compilation.mode, compilation.in_background), (mode, in_background), "{line}");
    }
}

#[test]
fn a_refusal_names_the_flag_and_what_would_do() {
    for (line, message) in [
        ("--add-open x", "Unrecognized option: --add-open\nDid you mean '--add-opens'?"),
        ("-XX:+UseG1GCC", "Unrecognized VM option 'UseG1GCC'\nDid you mean '-XX:(+/-)UseG1GC'?"),
        ("-XX:maxheapsize=1g", "Did you mean '-XX:MaxHeapSize=<value>'?"),
        ("-XX:MaxPermSize=64m", "use -XX:MaxMetaspaceSize"),
        ("-Xmx1x", "Invalid maximum heap size: -Xmx1x\nIt takes a size from 2m to 32g"),
        ("-Xmx99999999999999t", "Invalid maximum heap size"),
        ("-Xss1k", "too small. Specify at least 136k"),
        ("-Xss2g", "from 136k to 1g"),
        ("-Xmaxjitcodesize1x", "Invalid maximum code cache size: -Xmaxjitcodesize1x.\n"),
        ("-XX:ReservedCodeCacheSize=2m", "ReservedCodeCacheSize takes a size from 2496k to 2g"),
        ("-XX:ReservedCodeCacheSize=399k -XX:InitialCodeCacheSize=64k", "=399K. Must be at least 400K."),
        ("-XX:+SurvivorRatio", "Unexpected +/- setting in VM option 'SurvivorRatio'"),
        ("-XX:UseG1GC", "Missing +/- setting for VM option 'UseG1GC'"),
        ("-XX:MaxRAMPercentage=half", "a number from 0 to 100"),
        ("-cp -ea Main", "Error: -cp requires class path specification"),
        ("-jar", "Error: -jar requires jar file specification"),
        ("--source 17 -jar a.jar", "-jar is not allowed with --source"),
        ("-XX:+IgnoreUnrecognizedVMOptions -javaagent:a.jar", "-javaagent:a.jar is not supported"),
        ("@absent", "could not open `absent'"),
    ] {
        let refusal = refusal(line, &[]);
        assert!(refusal.contains(message), "{line}: {refusal}");
    }
}

#[test]
fn flags_with_no_effect_are_accepted_and_reported() {
    let line =
        "-XX:+Nonsense -server -XX:MaxGCPauseMillis=20 -XX:StartFlightRecording -XX:+IgnoreUnrecognizedVMOptions";
    assert_eq!(options(line).arguments, split(line));
}

#[test]
fn only_unsupported_values_get_a_warning() {
    let get_warnings = |line| read(split(line), &[]).unwrap().1.warnings;
    for flag in ["-XX:NativeMemoryTracking=summary", "-XX:+PrintAssembly", "-Xcheck:jni", "-XX:StartFlightRecording=a"]
    {
        assert_eq!(get_warnings(flag), [format!("Warning: Ignoring {flag}: Cortado does not implement it")]);
    }
    let silent = "-XX:NativeMemoryTracking=off -XX:+PrintAssembly -XX:-PrintAssembly -XX:+UseG1GC -XX:TLABSize=1m";
    assert_eq!(get_warnings(silent), [""; 0]);
}

#[test]
fn flags_record_their_origins() {
    let variables = [("JAVA_TOOL_OPTIONS", "-Xms8m -Xmx16m"), ("_JAVA_OPTIONS", "-XX:NewRatio=3")];
    let flags = read(split("-Xmx32m -XX:NewRatio=4"), &variables).unwrap().1.options.vm.flags;
    let origins = ["InitialHeapSize", "MaxHeapSize", "NewRatio", "NewSize"].map(|name| flags.get_origin(name));
    let (environment, command_line) = (Some(FlagOrigin::Environment), Some(FlagOrigin::CommandLine));
    assert_eq!(origins, [environment, command_line, environment, None]);
}

#[test]
fn each_flag_is_in_one_table_once() {
    let mut seen = HashSet::new();
    for (name, _) in xx::names() {
        assert!(seen.insert(name), "{name}");
    }
}

#[test]
fn an_argument_file_reads_as_in_java() {
    let text = b"# note\r\n-Da=1\t'it''s' \"t\\tb\\\\ #\" x\\y cut#note\n\"joined \\\r\n\r\n  line\" \"\" \"open\nlast";
    assert_eq!(words::split_file(text), ["-Da=1", "its", "t\tb\\ #", "x\\y", "joined line", "", "open", "last"]);

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("my ârgs");
    fs::write(&file, "\u{feff}-cp @a\r\nMain @b").unwrap();
    let (command, settings) = read(vec![words::concat("@", &file), "@@c".into()], &[]).unwrap();
    assert_eq!(settings.options.property("java.class.path").unwrap(), "@a");
    assert_eq!(command.program.unwrap().arguments, ["@b", "@@c"]);
    assert_eq!(options("-cp @@a Main").property("java.class.path").unwrap(), "@a");
}

#[test]
fn a_wildcard_stands_for_the_jars_in_one_folder() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.JAR", "b.zip", "c:d.jar"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    let lib = folder.path().display();
    let expanded = class_path::expand(format!(":{lib}/*:{lib}/*.jar:{lib}/none/*").as_ref());
    assert_eq!(expanded, &*format!(":{lib}/a.JAR:{lib}/*.jar:{lib}/none/*"));
}

#[test]
fn a_tool_gives_the_vm_its_j_flags_alone() {
    let javac = tools::find("javac".as_ref()).unwrap();
    let variables = |name: &str| (name == "JDK_JAVA_OPTIONS").then(|| "-Dignored".into());
    let command = javac.command(Path::new("/h"), split("-version -J-Xmx8m @files"), &variables).unwrap();
    assert_eq!(command.program.unwrap().arguments, ["-version", "@files"]);
    let flags = "--add-modules=ALL-DEFAULT -Dapplication.home=/h -Xmx8m -Djdk.module.main=jdk.compiler";
    assert_eq!(command.flags, split(flags));
}

fn any_word() -> impl Strategy<Value = OsString> {
    prop::collection::vec(prop_oneof![any::<u8>(), prop::sample::select(&b"\"'\\#@ \n\r"[..])], 0..12)
        .prop_map(OsString::from_vec)
}

/// A real flag, or the start of one, followed by something that may or may not suit it.
fn near_flag() -> impl Strategy<Value = OsString> {
    let xx = xx::names().take(50).map(|(name, _)| format!("-XX:{name}"));
    let stems = command::names().chain(ignored::plain()).chain(["-D", "-Xmx", "-Xms", "-Xmn", "-Xss", "-ea:", ""]);
    let stems: Vec<String> = stems.map(String::from).chain(xx).collect();
    let tail = prop_oneof!["(=?[0-9]{1,20}[kmgt]?)?".prop_map(OsString::from), any_word()];
    (prop::sample::select(stems), tail).prop_map(|(stem, tail)| words::concat(stem, tail))
}

/// Writes each word in double quotes, with `escape` applied to each byte.
fn quoted(words: &[OsString], escape: fn(u8) -> Vec<u8>) -> Vec<u8> {
    let quote = |word: &OsString| {
        [&b"\""[..], &word.as_bytes().iter().flat_map(|&b| escape(b)).collect::<Vec<_>>(), b"\"\r\n"].concat()
    };
    words.iter().flat_map(quote).collect()
}

/// Enough of a flag to know it by.
fn name(flag: &OsStr) -> String {
    flag.to_string_lossy()
        .trim_start_matches("-XX:")
        .trim_start_matches(['@', '+', '-'])
        .chars()
        .take_while(char::is_ascii_alphabetic)
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_words_survive_quoting(list in prop::collection::vec(any_word(), 0..6)) {
        let file = quoted(&list, |byte| match byte {
            b'\n' => b"\\n".into(),
            b'\r' => b"\\r".into(),
            b'"' | b'\\' => vec![b'\\', byte],
            _ => vec![byte],
        });
        prop_assert_eq!(&words::split_file(&file), &list);
        let variable = quoted(&list, |byte| if byte == b'"' { b"\"'\"'\"".into() } else { vec![byte] });
        prop_assert_eq!(words::split_variable(&variable, String::new).unwrap(), list);
    }

    #[test]
    fn a_size_is_exact_or_refused(value: u64, shift in 0..64, (unit, power) in prop::sample::select(&[("", 0), ("k", 10), ("M", 20), ("g", 30), ("T", 40)][..])) {
        let value = value >> shift;
        let expected = usize::try_from(u128::from(value) << power).ok();
        prop_assert_eq!(parse_size(format!("{value}{unit}").as_ref()), expected);
        prop_assert_eq!(parse_size(format!("{value:#x}{unit}").as_ref()), expected);
    }

    #[test]
    fn a_property_and_the_programs_arguments_pass_untouched(value in any_word(), arguments in prop::collection::vec(near_flag(), 0..5)) {
        let line = [vec![words::concat("-Dkey=", &value), "Main".into()], arguments.clone()].concat();
        let (command, settings) = read(line, &[]).unwrap();
        prop_assert_eq!(settings.options.property("key"), Some(OsStr::new(&value)));
        prop_assert_eq!(command.program.unwrap().arguments, arguments);
    }

    #[test]
    fn any_line_is_read_or_refused_by_name(line in prop::collection::vec(near_flag(), 0..4)) {
        match read(line.clone(), &[]) {
            Ok((command, _)) => prop_assert!(command.program.is_none_or(|program| line.ends_with(&program.arguments))),
            // This message is HotSpot's, which names no flag.
            Err(Error::StackTooSmall) => prop_assert!(line.iter().any(|word| name(word) == "Xss" || name(word) == "ThreadStackSize")),
            Err(error) => prop_assert!(line.iter().any(|word| error.to_string().contains(&name(word))), "{error}"),
        }
    }
}
