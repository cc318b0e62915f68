//! The listings of flags, in HotSpot's formats, which launchers parse.

use runtime::{FlagOrigin, FlagValue, Vm};

use super::{Flag, FlagStatus, FlagType, get_statuses};
use crate::{Jdk, Options};

/// The output of `-XX:+PrintFlagsFinal`: each flag's value in `vm`.
///
/// # Panics
/// If this crate did not boot `vm`.
pub fn format_final_flags(vm: &Vm) -> String {
    format_table(&get_statuses(vm))
}

/// The output of `-XX:+PrintFlagsInitial`: each flag's default value.
pub fn format_initial_flags(jdk: Jdk) -> String {
    let options = Options::new(jdk);
    let get_status = |flag: Flag| FlagStatus {
        name: flag.name,
        value_type: flag.value_type,
        is_writable: flag.is_writable,
        value: flag.get_configured_value(&options),
        origin: FlagOrigin::Default,
    };
    let mut statuses: Vec<_> = Flag::iter_all().map(get_status).collect();
    statuses.sort_by_key(|status| status.name);
    format_table(&statuses)
}

/// The output of `-XX:+PrintCommandLineFlags`: the flags of `vm` that were set or derived, as arguments.
///
/// # Panics
/// If this crate did not boot `vm`.
pub fn format_command_line_flags(vm: &Vm) -> String {
    // HotSpot derives these too, so scripts expect them in the line.
    const ALWAYS_PRINTED: [&str; 3] = ["UseCompressedClassPointers", "UseCompressedOops", "UseSerialGC"];
    let mut statuses = get_statuses(vm);
    statuses.retain(|status| status.origin != FlagOrigin::Default || ALWAYS_PRINTED.contains(&status.name));
    let format_status = |FlagStatus { name, value_type, value, .. }| match value_type {
        FlagType::TextList => value.to_list().iter().map(|item| format!("-XX:{name}={item} ")).collect(),
        _ => format_argument(name, &value) + " ",
    };
    statuses.into_iter().map(format_status).collect()
}

/// The command-line argument that sets the flag `name` to `value`.
pub fn format_argument(name: &str, value: &FlagValue) -> String {
    match value {
        FlagValue::Bool(true) => format!("-XX:+{name}"),
        FlagValue::Bool(false) => format!("-XX:-{name}"),
        _ => format!("-XX:{name}={value}"),
    }
}

fn format_table(statuses: &[FlagStatus]) -> String {
    let rows = statuses.iter().map(|FlagStatus { name, value_type, is_writable, value, origin }| {
        let type_name = value_type.get_hotspot_name();
        let value = value.to_string().replace('\n', &format!("\n{:9} {name:39} += ", ""));
        let kind = if *is_writable { "{manageable}" } else { "{product}" };
        format!("\n{type_name:>9} {name:40} = {value:30} {kind:>20} {{{}}}", get_origin_name(*origin))
    });
    std::iter::once("[Global flags]".to_owned()).chain(rows).collect()
}

fn get_origin_name(origin: FlagOrigin) -> &'static str {
    match origin {
        FlagOrigin::Ergonomic => "ergonomic",
        FlagOrigin::CommandLine => "command line",
        FlagOrigin::Environment => "environment",
        FlagOrigin::ConfigFile => "config file",
        FlagOrigin::Image => "jimage",
        FlagOrigin::Management => "management",
        _ => "default",
    }
}
