//! Why nothing was run. Where `java` refuses the same thing, the first line is the same, since scripts look for it.

use std::io;
use std::path::PathBuf;

use crate::command::Stream;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Unrecognized option: {flag}\n{hint}")]
    UnknownOption { flag: String, hint: String },
    #[error("Unrecognized VM option '{flag}'\n{hint}")]
    UnknownVmOption { flag: String, hint: String },
    #[error("Missing +/- setting for VM option '{0}'")]
    MissingSwitch(String),
    #[error("Unexpected +/- setting in VM option '{0}'")]
    UnexpectedSwitch(String),
    #[error("Improperly specified VM option '{flag}'\nIt takes {expected}.")]
    BadValue { flag: String, expected: &'static str },
    #[error("Invalid {what}: {flag}\nIt takes a size {range}, in bytes or with a suffix k, m or g.")]
    BadSize { what: &'static str, flag: String, range: &'static str },
    #[error("Invalid {fault}.\n{flag} takes a size from {least}k to 2g, in bytes or with a suffix k, m or g.")]
    BadCodeCache { fault: String, flag: &'static str, least: usize },
    #[error("Error: {flag} is not supported: {reason}\nError: Could not create the Java Virtual Machine.")]
    Unsupported { flag: String, reason: &'static str },
    #[error("\nThe Java thread stack size specified is too small. Specify at least 136k")]
    StackTooSmall,
    #[error(
        "The VM tried to use a path that exceeds the maximum path length for this system.\nCheck sun.boot.library.path."
    )]
    BootLibraryPathTooLong,
    #[error("Error occurred during initialization of VM\nCannot specify java.base more than once to --patch-module")]
    RepeatedJavaBasePatch,
    #[error("Error: {flag} requires {what}")]
    MissingValue { flag: String, what: &'static str },
    #[error("Error: option {0} is not allowed with --source")]
    NotWithSource(&'static str),
    #[error("Error: Cannot specify main class in environment variable {0}")]
    ProgramInVariable(&'static str),
    #[error("Error: Option {0} is not allowed in environment variable {1}")]
    ActionInVariable(String, &'static str),
    #[error("Error: Unmatched quote in {0}")]
    UnmatchedQuote(String),
    #[error("Error: could not open `{}'\n{}", .0.display(), .1)]
    Unreadable(PathBuf, io::Error),
    #[error("Error: {} holds {}, which --make-home did not write. Name a new or empty folder.", .0.display(), .1.display())]
    HomeInUse(PathBuf, PathBuf),
    #[error("Error: could not make a Java home in {}: {}", .0.display(), .1)]
    MakeHome(PathBuf, io::Error),
    #[error(transparent)]
    Log(#[from] inspect::LogError),
    #[error("Error: {0}")]
    Trace(#[from] inspect::TraceError),
    #[error("Error: {0}")]
    Report(#[from] inspect::ReportError),
    #[error("Error: {0}")]
    PerfMap(#[from] inspect::PerfMapError),
    #[error("Error: {0}")]
    Jdk(#[from] openjdk::JdkError),
    #[error("Error: Could not create the Java Virtual Machine.\n{0}")]
    Boot(#[from] openjdk::BootError),
}

impl Error {
    /// The stream on which `java` reports this error.
    pub fn get_stream(&self) -> Stream {
        match self {
            Self::StackTooSmall | Self::BootLibraryPathTooLong | Self::RepeatedJavaBasePatch => Stream::Out,
            _ => Stream::Err,
        }
    }
}

/// A line that points from `name` to the nearest of the `known` names, which `spell` writes as a whole flag.
pub fn did_you_mean<'a>(name: &str, known: impl Iterator<Item = &'a str>, spell: impl Fn(&str) -> String) -> String {
    // No flag is longer, and the comparison is quadratic.
    let name: String = name.to_lowercase().chars().take(64).collect();
    let scored = known.map(|known| (strsim::normalized_damerau_levenshtein(&name, &known.to_lowercase()), known));
    let nearest = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, known)| format!("Did you mean '{}'?", spell(known))).unwrap_or_default()
}
