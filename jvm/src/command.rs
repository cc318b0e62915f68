//! The launcher's half of the command line: what to do, and which of the arguments are flags for the VM.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use openjdk::{Jdk, Program, ProgramKind};
use runtime::FlagOrigin;

use crate::class_path;
use crate::error::{Error, Result};
use crate::words::{self, Word, concat};

/// Looks up an environment variable.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// A whole command line, with the variables that add to it.
#[derive(Debug, Default, PartialEq)]
pub struct Command {
    /// `--jdk`.
    pub jdk: Option<PathBuf>,
    /// The VM's flags, each as one word. A later one wins.
    pub flags: Vec<OsString>,
    /// The flags of `JAVA_TOOL_OPTIONS`, which precede `flags`.
    tool_flags: Vec<OsString>,
    /// The flags of `_JAVA_OPTIONS`, which follow `flags`.
    override_flags: Vec<OsString>,
    pub program: Option<Program>,
    /// What to do in place of running the program.
    pub action: Option<Action>,
    pub show_version: Option<Stream>,
    /// The whole `-XshowSettings` flag.
    pub show_settings: Option<OsString>,
    /// Lines for standard error, which say what the variables added.
    pub notes: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Help(Stream),
    FullVersion(Stream),
    MakeHome(PathBuf),
    /// Start the VM and end it, for the sake of `-version` or of the checks made on the way.
    Boot,
    ListModules,
    DescribeModule(OsString),
    DryRun,
}

/// By `java`'s convention, `-flag` prints to standard error and `--flag` to standard output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

/// The variable whose words go before the command line's.
const LAUNCHER_VARIABLE: &str = "JDK_JAVA_OPTIONS";

#[derive(Clone, Copy)]
enum Flag {
    Alone(fn(&mut Parser, Stream)),
    /// Takes a value, which this describes, as the next word or, if the flag is a long one, after `=`.
    With(&'static str, fn(&mut Parser, OsString)),
    /// Takes a value in the same way, and is passed to the VM as `--last-name=value`.
    ForVm(&'static str),
}
use Flag::{Alone, ForVm, With};

const MODULES: &str = "modules to be specified";

const FLAGS: &[(&[&str], Flag)] = &[
    (&["-cp", "-classpath", "--class-path"], With("class path specification", |p, path| p.class_path(&path))),
    (&["-jar"], Alone(|p, _| p.kind = Some(ProgramKind::Jar))),
    (&["-m", "--module"], With("module name", |p, module| p.module = Some(module))),
    (&["--source"], With("source version", |p, version| p.source = Some(version))),
    (&["-p", "--module-path"], ForVm("module path specification")),
    (&["--upgrade-module-path"], ForVm("module path specification")),
    (&["--add-modules"], ForVm(MODULES)),
    (&["--limit-modules"], ForVm(MODULES)),
    (&["--add-reads"], ForVm(MODULES)),
    (&["--add-exports"], ForVm(MODULES)),
    (&["--add-opens"], ForVm(MODULES)),
    (&["--patch-module"], ForVm(MODULES)),
    (&["--enable-native-access"], ForVm(MODULES)),
    (&["--trace"], ForVm("a method, as Class.method")),
    (&["--memory-report"], ForVm("a file name")),
    (&["--jdk"], With("the folder of a JDK", |p, home| p.command.jdk = Some(home.into()))),
    (&["--make-home"], With("a folder", |p, folder| p.act(Action::MakeHome(folder.into())))),
    (&["-h", "-?", "-help", "--help", "-X", "--help-extra"], Alone(|p, stream| p.act(Action::Help(stream)))),
    (&["-version", "--version", "-Xinternalversion"], Alone(Parser::version)),
    (&["-fullversion", "--full-version"], Alone(|p, stream| p.act(Action::FullVersion(stream)))),
    (&["-showversion", "--show-version"], Alone(|p, stream| p.command.show_version = Some(stream))),
    (&["--dry-run"], Alone(|p, _| p.act(Action::DryRun))),
    (&["--list-modules"], Alone(|p, _| p.act(Action::ListModules))),
    (&["-d", "--describe-module"], With("module name", |p, module| p.act(Action::DescribeModule(module)))),
    (&["--validate-modules"], Alone(Parser::validate_modules)),
    (&["--show-module-resolution"], Alone(|p, _| p.define("jdk.module.showModuleResolution", "true"))),
    (&["-Xdiag"], Alone(|p, _| p.define("sun.java.launcher.diag", "true"))),
    (&["-Xshare:dump"], Alone(Parser::dump_shared_archive)),
    (&["--disable-@files", "-disable-@files"], Alone(|p, _| p.files_disabled = true)),
];

/// The names of the launcher's own flags.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    FLAGS.iter().flat_map(|(names, _)| names.iter().copied()).chain(["-XshowSettings"])
}

/// The flags that `jlink --add-options` has stored in the image of `jdk`. All others take precedence.
pub fn read_image_flags(jdk: &Jdk) -> Result<Vec<(OsString, FlagOrigin)>> {
    let text = jdk.read_image_options().unwrap_or_default();
    let flags = words::split_variable(&text, || "the options in the JDK's image".into())?;
    Ok(flags.into_iter().map(|flag| (flag, FlagOrigin::Image)).collect())
}

impl Command {
    /// Reads `java`'s arguments.
    pub fn parse(arguments: Vec<OsString>, variables: Variables) -> Result<Self> {
        let mut parser = Parser::default();
        let prefix = parser.variable(LAUNCHER_VARIABLE, "NOTE: ", variables)?;
        parser.command.tool_flags = parser.variable("JAVA_TOOL_OPTIONS", "", variables)?;
        parser.command.override_flags = parser.variable("_JAVA_OPTIONS", "", variables)?;
        if let Some(path) = variables("CLASSPATH") {
            parser.class_path(&path);
        }
        parser.typed = prefix.into();
        while let Some(word) = parser.next_word()? {
            if !parser.flag(&word)? {
                return Err(Error::ProgramInVariable(LAUNCHER_VARIABLE));
            } else if parser.command.action.is_some() || parser.kind.is_some() || parser.module.is_some() {
                return Err(Error::ActionInVariable(word.text(), LAUNCHER_VARIABLE));
            }
        }
        parser.typed = arguments.into();
        parser.flags_and_program()?;
        Ok(parser.command)
    }

    /// The VM's flags from all sources, in ascending precedence.
    pub fn collect_flags(&self) -> Vec<(OsString, FlagOrigin)> {
        let sources = [
            (&self.tool_flags, FlagOrigin::Environment),
            (&self.flags, FlagOrigin::CommandLine),
            (&self.override_flags, FlagOrigin::Environment),
        ];
        sources.into_iter().flat_map(|(flags, origin)| flags.iter().map(move |flag| (flag.clone(), origin))).collect()
    }
}

#[derive(Default)]
struct Parser {
    command: Command,
    /// The words still to read, as they were typed.
    typed: VecDeque<OsString>,
    /// The rest of the `@argfile` being read, which comes first.
    from_file: VecDeque<OsString>,
    files_disabled: bool,
    has_class_path: bool,
    kind: Option<ProgramKind>,
    module: Option<OsString>,
    source: Option<OsString>,
}

impl Parser {
    fn variable(&mut self, name: &str, lead: &str, variables: Variables) -> Result<Vec<OsString>> {
        let Some(value) = variables(name) else { return Ok(Vec::new()) };
        self.command.notes.push(format!("{lead}Picked up {name}: {}", value.display()));
        words::split_variable(value.as_bytes(), || format!("environment variable {name}"))
    }

    fn next_word(&mut self) -> Result<Option<OsString>> {
        while self.from_file.is_empty() {
            let Some(word) = self.typed.pop_front() else { break };
            match word.after("@").filter(|file| !file.is_empty() && !self.files_disabled) {
                Some(escaped) if escaped.after("@").is_some() => return Ok(Some(escaped.into())),
                Some(file) => self.from_file = words::split_file(&words::read(file)?).into(),
                // The kernel passes all the options of a `#!` line as one word.
                None if word.after("--source").is_some() && word.as_bytes().contains(&b' ') => {
                    self.from_file = words::split_file(word.as_bytes()).into();
                }
                None => return Ok(Some(word)),
            }
        }
        Ok(self.from_file.pop_front())
    }

    fn flags_and_program(&mut self) -> Result<()> {
        while let Some(word) = self.next_word()? {
            if !self.flag(&word)? {
                return self.program(word);
            } else if let Some(module) = self.module.take() {
                self.kind = Some(ProgramKind::Module);
                return self.program(module);
            }
        }
        match self.kind {
            Some(_) => Err(Error::MissingValue { flag: "-jar".into(), what: "jar file specification" }),
            None => Ok(()),
        }
    }

    /// Takes `word`, and its value, if it is a flag.
    fn flag(&mut self, word: &OsStr) -> Result<bool> {
        let (name, attached) = if word.after("--").is_some() { word.cut(b'=') } else { (word, None) };
        let known = FLAGS.iter().find(|(names, _)| names.iter().any(|known| name == *known));
        match known.copied() {
            Some((_, Alone(apply))) if attached.is_none() => {
                apply(self, if word.after("--").is_some() { Stream::Out } else { Stream::Err });
            }
            Some((_, With(what, apply))) => {
                let value = self.value(name, attached, what)?;
                apply(self, value);
            }
            Some(([.., long], ForVm(what))) => {
                let value = self.value(name, attached, what)?;
                self.command.flags.push(concat(format!("{long}="), value));
            }
            _ if word.cut(b':').0 == "-XshowSettings" => self.command.show_settings = Some(word.into()),
            _ if word.after("-").is_some() => {
                self.has_class_path |= word.after("-Djava.class.path=").is_some();
                self.command.flags.push(word.into());
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn value(&mut self, flag: &OsStr, attached: Option<&OsStr>, what: &'static str) -> Result<OsString> {
        let value = match attached {
            Some(value) => Some(value.to_owned()).filter(|value| !value.is_empty() || flag == "--class-path"),
            None => self.next_word()?.filter(|value| value.after("-").is_none()),
        };
        value.ok_or_else(|| Error::MissingValue { flag: flag.text(), what })
    }

    /// Ends the flags: `what` names the program, and all that follows is the program's.
    fn program(&mut self, what: OsString) -> Result<()> {
        let kind = match (self.kind, &self.source) {
            (Some(ProgramKind::Jar), Some(_)) => return Err(Error::NotWithSource("-jar")),
            (Some(_), Some(_)) => return Err(Error::NotWithSource("--module")),
            (Some(kind), None) => kind,
            (None, None) if !(what.as_bytes().ends_with(b".java") && Path::new(&what).exists()) => ProgramKind::Class,
            (None, _) => ProgramKind::Source,
        };
        match kind {
            ProgramKind::Class if self.has_class_path => {}
            ProgramKind::Class => self.define("java.class.path", "."),
            ProgramKind::Jar => self.define("java.class.path", &what),
            ProgramKind::Module => self.define("jdk.module.main", what.cut(b'/').0),
            ProgramKind::Source => {
                if let Some(version) = self.source.take() {
                    self.define("jdk.internal.javac.source", version);
                }
                self.command.flags.push("--add-modules=ALL-DEFAULT".into());
            }
        }
        let arguments = self.from_file.drain(..).chain(self.typed.drain(..)).collect();
        self.command.program = Some(Program { kind, what, arguments });
        Ok(())
    }

    fn class_path(&mut self, path: &OsStr) {
        self.has_class_path = true;
        self.define("java.class.path", class_path::expand(path));
    }

    fn version(&mut self, stream: Stream) {
        self.command.show_version = Some(stream);
        self.act(Action::Boot);
    }

    fn dump_shared_archive(&mut self, _: Stream) {
        self.command.notes.push("Warning: -Xshare:dump writes nothing: Cortado uses no class data archive".into());
        self.act(Action::Boot);
    }

    fn validate_modules(&mut self, _: Stream) {
        self.define("jdk.module.validation", "true");
        self.act(Action::Boot);
    }

    fn define(&mut self, key: &str, value: impl AsRef<OsStr>) {
        self.command.flags.push(concat(format!("-D{key}="), value));
    }

    fn act(&mut self, action: Action) {
        self.command.action.get_or_insert(action);
    }
}
