//! `jvm`: Cortado behind the command line of `java`. It turns arguments into options, and `openjdk` does the rest.

mod allocator;
mod class_path;
mod command;
mod compile_commands;
mod compiler;
mod crash;
mod error;
mod home;
mod ignored;
mod limits;
mod run;
mod settings;
#[cfg(test)]
mod tests;
mod tools;
mod watch;
mod words;
mod xx;

use std::io::{self, Write};
use std::{env, process};

use openjdk::Jdk;

use crate::command::{Action, Command, Stream};
use crate::error::Result;
use crate::settings::Settings;

const HELP: &str = include_str!("help.txt");
const FAILURE: i32 = 1;

openjdk::export_libjvm!();

fn main() {
    allocator::grow_in_large_steps();
    let status = launch().unwrap_or_else(|error| {
        error.get_stream().print(&error.to_string());
        FAILURE
    });
    process::exit(status);
}

fn launch() -> Result<i32> {
    let command = read_command()?;
    command.notes.iter().for_each(|note| Stream::Err.print(note));
    let jdk = || Jdk::find(command.jdk.as_deref());
    match &command.action {
        Some(Action::Help(stream)) => stream.print(HELP.trim_end()),
        Some(Action::FullVersion(Stream::Out)) => Stream::Out.print(&format!("openjdk {}", jdk()?.version)),
        Some(Action::FullVersion(Stream::Err)) => {
            Stream::Err.print(&format!("openjdk full version \"{}\"", jdk()?.version));
        }
        Some(Action::MakeHome(folder)) => home::make(folder, &jdk()?)?,
        _ => {
            let jdk = jdk()?;
            let flags = [command::read_image_flags(&jdk)?, command.collect_flags()].concat();
            let mut settings = Settings::new(jdk, flags)?;
            compile_commands::apply_flags(&mut settings.options.vm)?;
            if !settings.options.vm.flags.is_disabled("PrintWarnings") {
                settings.warnings.iter().for_each(|warning| Stream::Err.print(warning));
            }
            return run::run(&command, settings);
        }
    }
    Ok(0)
}

/// In a home that `--make-home` wrote, this program is `java` or one of the tools, and that home is its JDK.
fn read_command() -> Result<Command> {
    let (arguments, variables) = (env::args_os().skip(1).collect(), &|name: &str| env::var_os(name));
    let Some((home, name)) = home::current() else { return Command::parse(arguments, variables) };
    let mut command = match tools::find(&name) {
        Some(tool) => tool.command(&home, arguments, variables)?,
        None => Command::parse(arguments, variables)?,
    };
    command.jdk.get_or_insert(home);
    Ok(command)
}

impl Stream {
    /// Prints a line. Unlike `println!`, it does not panic if the reader has gone.
    fn print(self, line: &str) {
        let _ = match self {
            Stream::Out => writeln!(io::stdout(), "{line}"),
            Stream::Err => writeln!(io::stderr(), "{line}"),
        };
    }
}
