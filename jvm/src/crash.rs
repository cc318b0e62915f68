//! Wires the crash report to its flags.

use inspect::{CrashOutput, CrashReport};
use openjdk::Options;

pub fn install_crash_report(options: &Options) {
    let flags = &options.vm.flags;
    let streams = [
        ("SuppressFatalErrorMessage", CrashOutput::None),
        ("ErrorFileToStdout", CrashOutput::Stdout),
        ("ErrorFileToStderr", CrashOutput::Stderr),
    ];
    let output = streams.into_iter().find_map(|(flag, output)| flags.is_enabled(flag).then_some(output));
    let output = output.or_else(|| flags.get_text("ErrorFile").map(|path| CrashOutput::File(path.into())));
    CrashReport {
        output: output.unwrap_or_default(),
        commands: flags.get_list("OnError"),
        dumps_core: !flags.is_disabled("CreateCoredumpOnCrash"),
        library_name: format!("OpenJDK {} ({})", options.jdk.version, options.jdk.home.display()),
        is_panic_caught: runtime::is_compiling,
    }
    .install();
}
