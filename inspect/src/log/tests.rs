use std::ffi::OsStr;
use std::fs;
use std::time::{Duration, SystemTime};

use proptest::prelude::*;

use super::decorate::{Decorators, Stamp};
use super::file::{LogFile, Rotation, expand};
use super::output::{Target, plan};
use super::select::{Level, Topic};
use super::{Fault, Log, LogError};

/// The topics that standard output takes at `level`.
fn taken(options: &[&str], level: Level) -> Vec<&'static str> {
    let plans = plan(options.iter().map(OsStr::new)).unwrap();
    Topic::ALL.iter().filter(|&&topic| plans[0].filter.takes(topic, level)).map(|topic| topic.tags()).collect()
}

#[test]
fn selections_match_as_in_hotspot() {
    assert_eq!(taken(&["gc"], Level::Info), ["gc"]);
    assert_eq!(taken(&["HEAP+gc*"], Level::Info), ["gc,heap", "gc,heap,exit"]);
    assert_eq!(taken(&["gc*,gc+age=trace"], Level::Debug), ["gc,age"]);
    assert_eq!(taken(&["class*,load*=off", "class+init=off"], Level::Info), ["class,preview", "class,unload"]);
    assert_eq!(taken(&["gc", "disable", "async", "cds*,class+load"], Level::Info), ["class,load"]);
    assert_eq!(taken(&["::none"], Level::Info).len(), Topic::ALL.len());
    assert!(taken(&["gc:stderr"], Level::Error).is_empty());
}

#[test]
fn selections_without_a_topic_are_reported_unless_they_restrict() {
    let log = Log::open(&["gc,exceptions,cds=off", "os*=debug,jit*=warning,all=error:stderr"]).unwrap();
    assert_eq!(log.get_unsupported_selections(), ["exceptions", "os*=debug"]);
}

#[test]
fn outputs_are_named_in_several_ways() {
    let options = ["gc:a b", "gc:file=a b", "gc:file=\"c:d\":time:filecount=3,filesize=2K", "gc:\"c:d\"", "gc:#1"];
    let plans = plan(options.map(OsStr::new)).unwrap();
    let targets: Vec<_> = plans.iter().map(|plan| plan.target.clone()).collect();
    assert_eq!(targets, [Target::Stdout, Target::File("a b".into()), Target::File("c:d".into()), Target::Stderr]);
    assert_eq!(plans[2].rotation, Rotation { count: 3, size: 2048 });
    assert_eq!(expand(b"100%-%p.log").to_str().unwrap(), format!("100%-{}.log", std::process::id()));
}

#[test]
fn a_mistake_is_named_and_costs_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let first = format!("gc:{}/gc.log", folder.path().display());
    for (option, expected) in [
        ("gcc", Fault::Tag("gcc".into())),
        ("gc,", Fault::Tag(String::new())),
        ("gc=loud", Fault::Level("loud".into())),
        ("gc::date", Fault::Decorator("date".into())),
        ("gc:socket=x", Fault::Output("socket=x".into())),
        ("gc:x::filecount=1001", Fault::OutputOption("filecount=1001".into())),
        ("gc:x::filesize=99999999999t", Fault::OutputOption("filesize=99999999999t".into())),
        ("gc:file=\"x", Fault::Quote),
        ("gc::::more", Fault::Extra("more".into())),
    ] {
        assert!(
            matches!(Log::open(&[&first, option]), Err(LogError::Option { fault, .. }) if fault == expected),
            "{option}"
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn decorators_keep_their_order_and_widths() {
    let time = SystemTime::UNIX_EPOCH + Duration::from_millis(86_400_007);
    let stamp = |topic, level| Stamp { topic, level, uptime: Duration::from_millis(1500), time };
    let mut decorators = Decorators::parse("tags,l,utc,uptime").unwrap();
    let start = "[1970-01-02T00:00:00.007+0000][1.500s]";
    assert_eq!(decorators.line(&stamp(Topic::GcAge, Level::Debug), "a"), format!("{start}[debug][gc,age] a\n"));
    assert_eq!(decorators.line(&stamp(Topic::Gc, Level::Info), "b"), format!("{start}[info ][gc    ] b\n"));
    assert_eq!(Decorators::parse("none").unwrap().line(&stamp(Topic::Gc, Level::Info), "c"), "c\n");
}

#[test]
fn an_earlier_run_is_put_aside_unless_rotation_is_off() {
    let folder = tempfile::tempdir().unwrap();
    let run = |count, text| LogFile::create(folder.path().join("gc"), Rotation { count, size: 0 }).unwrap().write(text);
    [(11, "first"), (11, "second"), (11, "third"), (0, "last")]
        .into_iter()
        .try_for_each(|(count, text)| run(count, text))
        .unwrap();
    let texts = ["gc.00", "gc.01", "gc"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert_eq!(texts, ["first", "second", "last"]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_option_is_planned_or_refused(option in "(gc|all|file|filesize|[:,=+*\"#%é1k]){0,12}") {
        match plan([OsStr::new(&option)]) {
            Ok(plans) => prop_assert_eq!(&plans[0].target, &Target::Stdout),
            Err(error) => prop_assert!(error.to_string().contains(&option)),
        }
    }

    #[test]
    fn rotation_keeps_the_latest_lines(count in 1..5_u64, size in 1..40_u64, lines in 1..60_u32) {
        let folder = tempfile::tempdir().unwrap();
        let mut log = LogFile::create(folder.path().join("gc"), Rotation { count, size }).unwrap();
        (0..lines).try_for_each(|line| log.write(&format!("{line:03}\n"))).unwrap();
        let files = fs::read_dir(&folder).unwrap().map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap());
        let mut files: Vec<_> = files.collect();
        files.sort();
        let kept: Vec<u32> = files.concat().lines().map(|line| line.parse().unwrap()).collect();
        let per_file = size.div_ceil(4) as u32;
        let expected = lines.min(count as u32 * per_file + lines % per_file);
        prop_assert_eq!(kept, (lines - expected..lines).collect::<Vec<_>>());
    }
}
