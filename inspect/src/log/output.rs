//! From `-Xlog` options to open outputs.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::decorate::{Decorators, Stamp};
use super::file::{self, LogFile, Rotation};
use super::select::Filter;
use super::{Fault, LogError};
use crate::text::complain;

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Stdout,
    Stderr,
    /// The name as it was typed, `%p` and all.
    File(Vec<u8>),
}

/// An output that is yet to be opened, so that a mistake in a later option costs no file.
#[derive(Debug)]
pub struct Plan {
    pub target: Target,
    pub filter: Filter,
    pub decorators: Decorators,
    pub rotation: Rotation,
    pub unsupported_selections: Vec<String>,
}

impl Plan {
    fn new(target: Target) -> Self {
        Self {
            target,
            filter: Filter::default(),
            decorators: Decorators::default(),
            rotation: Rotation::default(),
            unsupported_selections: Vec::new(),
        }
    }
}

/// Standard output comes first. Options that name the same output add up. The last one's decorators count.
pub fn plan<'a>(options: impl IntoIterator<Item = &'a std::ffi::OsStr>) -> Result<Vec<Plan>, LogError> {
    let mut plans = vec![Plan::new(Target::Stdout)];
    for option in options {
        apply(&mut plans, option.as_bytes())
            .map_err(|fault| LogError::Option { option: option.to_string_lossy().into(), fault })?;
    }
    Ok(plans)
}

fn apply(plans: &mut Vec<Plan>, option: &[u8]) -> Result<(), Fault> {
    match option {
        b"disable" => *plans = vec![Plan::new(Target::Stdout)],
        // It asks only that logging be quick.
        b"async" | b"async:drop" | b"async:stall" => {}
        _ => {
            let [selections, output, decorators, options] = split(option)?;
            let (target, text) = (target(output)?, String::from_utf8_lossy);
            let position = plans.iter().position(|plan| plan.target == target).unwrap_or_else(|| {
                plans.push(Plan::new(target));
                plans.len() - 1
            });
            let plan = &mut plans[position];
            let selections = text(if selections.is_empty() { b"all" } else { selections });
            plan.unsupported_selections.extend(plan.filter.select(&selections)?);
            plan.decorators = Decorators::parse(&text(decorators))?;
            plan.rotation.set(&text(options))?;
        }
    }
    Ok(())
}

/// Cuts at the colons that are not in quotes.
fn split(option: &[u8]) -> Result<[&[u8]; 4], Fault> {
    let mut is_quoted = false;
    let parts: Vec<_> = option
        .split(|&byte| {
            is_quoted ^= byte == b'"';
            byte == b':' && !is_quoted
        })
        .collect();
    match parts.iter().skip(4).find(|part| !part.is_empty()) {
        _ if is_quoted => Err(Fault::Quote),
        Some(extra) => Err(Fault::Extra(String::from_utf8_lossy(extra).into())),
        None => Ok(std::array::from_fn(|index| parts.get(index).copied().unwrap_or_default())),
    }
}

fn target(output: &[u8]) -> Result<Target, Fault> {
    match output {
        b"" | b"stdout" | b"#0" => Ok(Target::Stdout),
        b"stderr" | b"#1" => Ok(Target::Stderr),
        _ => match output.strip_prefix(b"file=") {
            Some([b'"', name @ .., b'"']) => Ok(Target::File(name.into())),
            Some(name) if !name.contains(&b'"') => Ok(Target::File(name.into())),
            None if output.starts_with(b"\"") => target(&[b"file=", output].concat()),
            None if !output.iter().any(|byte| b"=\"".contains(byte)) => Ok(Target::File(output.into())),
            _ => Err(Fault::Output(String::from_utf8_lossy(output).into())),
        },
    }
}

#[derive(Debug)]
enum Sink {
    Stdout,
    Stderr,
    File { file: LogFile, path: PathBuf, has_failed: bool },
}

#[derive(Debug)]
pub struct Output {
    pub filter: Filter,
    writer: Mutex<(Decorators, Sink)>,
}

impl Output {
    pub fn open(plan: Plan) -> Result<Self, LogError> {
        let sink = match plan.target {
            Target::Stdout => Sink::Stdout,
            Target::Stderr => Sink::Stderr,
            Target::File(name) => {
                let path = file::expand(&name);
                match LogFile::create(path.clone(), plan.rotation) {
                    Ok(file) => Sink::File { file, path, has_failed: false },
                    Err(source) => return Err(LogError::Open { path, source }),
                }
            }
        };
        Ok(Self { filter: plan.filter, writer: Mutex::new((plan.decorators, sink)) })
    }

    /// A log that cannot be written is no reason to stop the program.
    pub fn write(&self, stamp: &Stamp, message: &str) {
        let (decorators, sink) = &mut *self.writer.lock();
        let line = decorators.line(stamp, message);
        match sink {
            Sink::Stdout => _ = io::stdout().write_all(line.as_bytes()),
            Sink::Stderr => _ = io::stderr().write_all(line.as_bytes()),
            Sink::File { file, path, has_failed } => {
                if let Some(error) = file.write(&line).err().filter(|_| !std::mem::replace(has_failed, true)) {
                    complain(format_args!("Could not write log {}: {error}", path.display()));
                }
            }
        }
    }
}
