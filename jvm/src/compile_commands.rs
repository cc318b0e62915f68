//! `-XX:CompileCommand`, `-XX:CompileOnly` and `-XX:CompileCommandFile`.
//!
//! As on HotSpot 17 and 21, each command is echoed on standard output, and a malformed one is reported there and skipped.

use runtime::{CompileCommand, CompileCommands, Config, MethodPattern, announce};

use crate::error::Result;
use crate::words;

const USAGE: &str = "
Usage: '-XX:CompileCommand=<option>,<method pattern>' - to set boolean option to true
Usage: '-XX:CompileCommand=<option>,<method pattern>,<value>'
Use:   '-XX:CompileCommand=help' for more information and to list all option.
";

const HELP: &str = "Usage: -XX:CompileCommand=<command>,<method pattern>[,true|false]
  exclude      Neither compile nor inline the methods
  compileonly  Compile no other methods
  dontinline   Do not inline the methods
  quiet        Do not echo later commands. It takes no pattern
A pattern is package.Class::method or package/Class.method, with an optional descriptor. Each name may start or end
with *. HotSpot's other commands are accepted, and have no effect.";

/// HotSpot's commands, by the type of their value.
const COMMANDS: &[(&str, &str)] = &[
    (
        "bool",
        "exclude compileonly dontinline inline log print blackhole break BackgroundCompilation BlockLayoutByFrequency \
         BreakAtCompile BreakAtExecute CloneMapDebug DumpInline DumpReplay IncrementalInlineForceCleanup \
         NoRTMLockEliding PrintAssembly PrintCompilation PrintDebugInfo PrintDependencies PrintIdeal PrintInlining \
         PrintIntrinsics PrintNMethods PrintOptoAssembly PrintRelocations ReplayInline TraceEscapeAnalysis \
         TraceOptoOutput TraceOptoPipelining TraceSpilling UseRTMLockEliding Vectorize",
    ),
    ("intx", "IGVPrintLevel MaxNodeLimit MemLimit RepeatCompilation"),
    ("uintx", "MemStat VectorizeDebug"),
    ("double", "CompileThresholdScaling"),
    ("const char*", "ControlIntrinsic DisableIntrinsic PrintIdealPhase"),
];

/// Sets the compiler's commands in `config` from its flags, and prints the echo and the errors.
pub fn apply_flags(config: &mut Config) -> Result<()> {
    let (mut parser, get_text) = (Parser::default(), |name| config.flags.get_text(name));
    parser.parse_lines(&get_text("CompileCommand").unwrap_or_default().to_string_lossy());
    get_text("CompileOnly")
        .unwrap_or_default()
        .to_string_lossy()
        .lines()
        .for_each(|list| parser.parse_compile_only(list));
    if let Some(path) = get_text("CompileCommandFile") {
        parser.parse_lines(&String::from_utf8_lossy(&words::read(&path)?));
    }
    parser.output.iter().for_each(announce);
    config.compilation.commands = parser.commands;
    Ok(())
}

#[derive(Default)]
struct Parser {
    commands: CompileCommands,
    output: Vec<String>,
    is_quiet: bool,
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once([',', ' ', '\t']).unwrap_or((text, ""))
}

impl Parser {
    fn parse_lines(&mut self, text: &str) {
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Err(error) = self.parse_command(line) {
                self.report_error(line, &error);
            }
        }
    }

    fn report_error(&mut self, line: &str, error: &str) {
        let heading = "CompileCommand: An error occurred during parsing";
        self.output.push(format!("{heading}\nError: {error}\nLine: '{line}'\n{USAGE}"));
    }

    fn parse_command(&mut self, line: &str) -> std::result::Result<(), String> {
        let (name, rest) = split_word(line);
        let parse_pattern = || MethodPattern::parse_prefix(rest).map_err(|error| error.to_string());
        match name.to_ascii_lowercase().as_str() {
            "quiet" => self.is_quiet = true,
            "help" => self.output.push(HELP.into()),
            // The older form: `option,PATTERN,NAME` or `option,PATTERN,TYPE,NAME,VALUE`, and so on for more options.
            "option" => {
                let (pattern, rest) = parse_pattern()?;
                let mut words = rest.split([',', ' ', '\t']).filter(|word| !word.is_empty());
                while let Some(word) = words.next() {
                    let is_type = ["bool", "intx", "uintx", "double", "ccstr", "ccstrlist"].contains(&word);
                    let (name, value) = if is_type { (words.next(), words.next()) } else { (Some(word), None) };
                    self.add_command(find_command(name.unwrap_or(word))?, pattern.clone(), value.unwrap_or(""))?;
                }
            }
            _ => {
                let (command, (pattern, value)) = (find_command(name)?, parse_pattern()?);
                self.add_command(command, pattern, value)?;
            }
        }
        Ok(())
    }

    fn add_command(
        &mut self,
        (type_name, name): (&str, &str),
        pattern: MethodPattern,
        value: &str,
    ) -> std::result::Result<(), String> {
        let value = match (type_name, value.to_ascii_lowercase().as_str()) {
            ("bool", "" | "true") => Some("true".into()),
            ("bool", value) => (value == "false").then(|| value.into()),
            ("double", value) => value.parse::<f64>().ok().map(|number| format!("{number:.6}")),
            ("const char*", _) => Some(format!("'{value}'")),
            _ => Some(value.into()),
        };
        let value: String =
            value.ok_or_else(|| format!("Value cannot be read for option '{name}' of type '{type_name}'"))?;
        if !self.is_quiet {
            self.output.push(format!("CompileCommand: {name} {pattern} {type_name} {name} = {value}"));
        }
        let command = match name {
            "exclude" => CompileCommand::Exclude,
            "compileonly" => CompileCommand::CompileOnly,
            "dontinline" => CompileCommand::DontInline,
            _ => return Ok(()),
        };
        self.commands.add(command, pattern, value == "true");
        Ok(())
    }

    /// Each item of `list` is `Class::method` or `Class.method`, where a missing name matches all.
    fn parse_compile_only(&mut self, list: &str) {
        let separator = if list.contains("::") { "::" } else { "." };
        for item in list.split([',', ' ']).filter(|item| !item.is_empty()) {
            let (class, name) = item.rsplit_once(separator).unwrap_or((item, ""));
            let [class, name] = [class, name].map(|pattern| if pattern.is_empty() { "*" } else { pattern });
            let pattern = match name.contains('(') {
                true => MethodPattern::parse_prefix(item).map(|(pattern, _)| pattern),
                false => MethodPattern::new(class, name),
            };
            let pattern = pattern.map_err(|error| error.to_string());
            if let Err(error) = pattern.and_then(|pattern| self.add_command(("bool", "compileonly"), pattern, "")) {
                self.report_error(item, &error);
            }
        }
    }
}

/// The type and the canonical spelling of the command called `name`.
fn find_command(name: &str) -> std::result::Result<(&'static str, &'static str), String> {
    let mut all = COMMANDS.iter().flat_map(|&(type_name, names)| names.split(' ').map(move |name| (type_name, name)));
    all.find(|command| command.1.eq_ignore_ascii_case(name)).ok_or_else(|| format!("Unrecognized option '{name}'"))
}
