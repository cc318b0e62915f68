//! Boots the VM and does what the command asks.

use std::ffi::OsString;

use openjdk::{Program, ProgramKind, Report};
use runtime::Env;

use crate::command::{Action, Command, Stream};
use crate::error::Result;
use crate::settings::Settings;
use crate::words::Word;
use crate::{FAILURE, HELP};

/// Returns the exit status, unless it boots a VM: that ends the process itself.
pub fn run(command: &Command, settings: Settings) -> Result<i32> {
    let serves_jmx = settings.serves_jmx();
    let Settings { mut options, watch, .. } = settings;
    if options.vm.flags.is_enabled("PrintVMOptions") {
        let xx_flags = options.arguments.iter().filter_map(|flag| flag.after("-XX:"));
        xx_flags.for_each(|flag| Stream::Out.print(&format!("VM option '{}'", flag.display())));
    }
    if options.vm.flags.is_enabled("PrintFlagsInitial") {
        Stream::Out.print(&openjdk::flags::format_initial_flags(options.jdk));
        return Ok(0);
    }
    if watch.wants_log_help() {
        Stream::Out.print(inspect::Log::HELP.trim_end());
        return Ok(0);
    }
    let watch = watch.prepare(&mut options, command.program.as_ref())?;
    if let Some(Program { what, arguments, .. }) = &command.program {
        let words: Vec<OsString> = [what].into_iter().chain(arguments).cloned().collect();
        options.set_property("sun.java.command", words.join(" ".as_ref()));
    }
    // Only this release reads the property, and then removes it.
    if command.program.as_ref().is_some_and(|program| program.kind == ProgramKind::Source) && options.jdk.feature >= 25
    {
        options.set_property("sun.java.launcher.mode", "source");
    }
    options.set_property("sun.java.launcher", "SUN_STANDARD");
    if !options.vm.flags.is_disabled("MaxFDLimit") {
        crate::limits::raise_descriptor_limit();
    }
    crate::crash::install_crash_report(&options);
    // `boot` reports an exception that is left pending.
    let main = |env: &Env| act(env, command, serves_jmx).unwrap_or(FAILURE);
    let setup = |vm: &runtime::Vm| {
        crate::allocator::fault_ahead();
        watch(vm);
    };
    // SAFETY: the user has chosen to trust the JDK and the program.
    match unsafe { openjdk::boot_and_exit(options, setup, main) }? {}
}

fn act(env: &Env, command: &Command, serves_jmx: bool) -> runtime::Result<i32> {
    if serves_jmx {
        openjdk::start_management_agent(env)?;
    }
    let settings = command.show_settings.as_deref().map(Report::Settings);
    let version = command.show_version.map(|stream| Report::Version { to_stderr: stream == Stream::Err });
    settings.into_iter().chain(version).try_for_each(|report| report.print(env))?;
    match (&command.action, &command.program) {
        (None, Some(program)) => return Ok(openjdk::run_main(env, program)),
        (None | Some(Action::DryRun), None) => {
            env.outside(|| Stream::Err.print(HELP.trim_end()));
            return Ok(FAILURE);
        }
        (Some(Action::DryRun), Some(program)) => _ = openjdk::load_main(env, program)?,
        (Some(Action::ListModules), _) => Report::Modules.print(env)?,
        (Some(Action::DescribeModule(name)), _) => Report::Module(name).print(env)?,
        (Some(_), _) => {}
    }
    Ok(0)
}
