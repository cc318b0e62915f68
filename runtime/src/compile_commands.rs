//! HotSpot's `CompileCommand`: patterns that keep methods from being compiled or inlined.

use std::fmt;

use classfile::Mutf8;

use crate::Method;

/// Why a [`MethodPattern`] cannot be parsed. The messages are HotSpot's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatternError {
    /// There is no pattern.
    #[error("Method pattern missing from command")]
    Missing,
    /// The class or the method is missing.
    #[error("Could not parse method pattern")]
    Incomplete,
    /// It has `::` more than once.
    #[error("Method pattern only allows one '::' allowed")]
    RepeatedColons,
    /// It has `::`, and `/` between packages.
    #[error("Method pattern uses '/' together with '::'")]
    SlashWithColons,
    /// It has `.` more than once, and no `::`.
    #[error("Method pattern uses multiple '.' in pattern")]
    RepeatedDot,
    /// It has `/` in the method's name.
    #[error("Method pattern uses mixed '/' and '.' package separators")]
    MixedSeparators,
    /// It has `*` elsewhere than at the start or the end of a name.
    #[error(" Embedded * not allowed")]
    EmbeddedWildcard,
}

/// A class, a method name, and optionally the start of a descriptor. Each name may start or end with the wildcard `*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodPattern {
    /// With `/` between packages.
    class: String,
    name: String,
    descriptor_prefix: String,
}

impl MethodPattern {
    /// A pattern for the methods called `name` in `class`, whose packages are separated by `.` or `/`.
    ///
    /// # Errors
    /// If either name is empty, or has a wildcard in its middle.
    pub fn new(class: &str, name: &str) -> Result<MethodPattern, PatternError> {
        if class.is_empty() || name.is_empty() {
            return Err(PatternError::Incomplete);
        }
        if [class, name].into_iter().any(|pattern| split_wildcards(pattern).1.contains('*')) {
            return Err(PatternError::EmbeddedWildcard);
        }
        Ok(MethodPattern { class: class.replace('.', "/"), name: name.into(), descriptor_prefix: String::new() })
    }

    /// Parses the pattern at the start of `text`, and returns it with the rest of `text`.
    ///
    /// The forms are `java.lang.String::length`, `java/lang/String.length`, and the second with a comma or a space in
    /// place of the dot. A descriptor may follow each.
    ///
    /// # Errors
    /// If `text` starts with none of these.
    pub fn parse_prefix(text: &str) -> Result<(MethodPattern, &str), PatternError> {
        const SEPARATORS: &[char] = &[',', ' ', '\t'];
        let text = text.trim_start_matches(SEPARATORS);
        let (class, rest) = match text.split_once("::") {
            _ if text.is_empty() => return Err(PatternError::Missing),
            Some((_, rest)) if rest.contains("::") => return Err(PatternError::RepeatedColons),
            Some((class, _)) if class.contains('/') => return Err(PatternError::SlashWithColons),
            Some(parts) => parts,
            None => text.split_once(['.', ',', ' ', '\t']).ok_or(PatternError::Incomplete)?,
        };
        let (name, rest) = split_before(rest.trim_start_matches(SEPARATORS), &['(', ',', ' ', '\t']);
        match name.chars().find(|letter| matches!(letter, '.' | '/')) {
            Some('.') => return Err(PatternError::RepeatedDot),
            Some(_) => return Err(PatternError::MixedSeparators),
            None => {}
        }
        let rest = rest.trim_start_matches(SEPARATORS);
        let (descriptor, rest) = if rest.starts_with('(') { split_before(rest, SEPARATORS) } else { ("", rest) };
        let descriptor_prefix = descriptor.trim_end_matches('*').replace('.', "/");
        let pattern = MethodPattern { descriptor_prefix, ..MethodPattern::new(class, name)? };
        Ok((pattern, rest.trim_start_matches(SEPARATORS)))
    }

    /// Whether it matches the method with this `name` and `descriptor` in `class`, which has `/` between packages.
    pub fn matches(&self, class: &str, name: &str, descriptor: &str) -> bool {
        matches_name(&self.name, name)
            && matches_name(&self.class, class)
            && descriptor.starts_with(&self.descriptor_prefix)
    }
}

/// As HotSpot echoes it: `java/lang/String.indexOf(I)I`.
impl fmt::Display for MethodPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}{}", self.class, self.name, self.descriptor_prefix)
    }
}

fn split_before<'t>(text: &'t str, delimiters: &[char]) -> (&'t str, &'t str) {
    text.split_at(text.find(delimiters).unwrap_or(text.len()))
}

/// Whether `pattern` starts with a wildcard, its literal part, and whether it ends with a wildcard.
fn split_wildcards(pattern: &str) -> (bool, &str, bool) {
    let literal = pattern.strip_prefix('*').unwrap_or(pattern);
    (pattern.starts_with('*'), literal.strip_suffix('*').unwrap_or(literal), pattern.ends_with('*'))
}

fn matches_name(pattern: &str, name: &str) -> bool {
    match split_wildcards(pattern) {
        (false, literal, false) => name == literal,
        (false, literal, true) => name.starts_with(literal),
        (true, literal, false) => name.ends_with(literal),
        (true, literal, true) => name.contains(literal),
    }
}

/// What is done with the methods that match a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CompileCommand {
    /// They are neither compiled nor inlined.
    Exclude,
    /// No other methods are compiled, though others may be inlined in these.
    CompileOnly,
    /// They are not inlined.
    DontInline,
}

/// A list of commands. Among those of one kind that match a method, the last decides.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CompileCommands(Vec<(CompileCommand, MethodPattern, bool)>);

impl CompileCommands {
    /// Turns `command` on or off for the methods that match `pattern`.
    pub fn add(&mut self, command: CompileCommand, pattern: MethodPattern, is_enabled: bool) {
        self.0.push((command, pattern, is_enabled));
    }

    fn is_enabled(&self, command: CompileCommand, method: &Method) -> bool {
        let matches = |pattern: &MethodPattern| {
            let [class, name, descriptor] =
                [method.class().name(), method.name(), method.descriptor()].map(Mutf8::to_string_lossy);
            pattern.matches(&class, &name, &descriptor)
        };
        self.0.iter().rfind(|entry| entry.0 == command && matches(&entry.1)).is_some_and(|entry| entry.2)
    }

    /// Whether `method` must not be compiled by itself.
    pub fn forbids_compilation(&self, method: &Method) -> bool {
        let has_allowlist = self.0.iter().any(|entry| entry.0 == CompileCommand::CompileOnly);
        self.is_enabled(CompileCommand::Exclude, method)
            || has_allowlist && !self.is_enabled(CompileCommand::CompileOnly, method)
    }

    /// Whether `method` must not be inlined.
    pub fn forbids_inlining(&self, method: &Method) -> bool {
        self.is_enabled(CompileCommand::Exclude, method) || self.is_enabled(CompileCommand::DontInline, method)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_each_syntax() {
        for (text, expected, expected_rest) in [
            ("java.lang.String::indexOf", "java/lang/String.indexOf", ""),
            ("java/lang/String.indexOf(I)I,false", "java/lang/String.indexOf(I)I", "false"),
            ("java/lang/String,indexOf", "java/lang/String.indexOf", ""),
            (" a/B  run (I)V true", "a/B.run(I)V", "true"),
            ("a.B::<init>(Ljava.lang.String;)V", "a/B.<init>(Ljava/lang/String;)V", ""),
            ("*::*,0.5", "*.*", "0.5"),
        ] {
            let (pattern, rest) = MethodPattern::parse_prefix(text).unwrap();
            assert_eq!((pattern.to_string().as_str(), rest), (expected, expected_rest));
        }
    }

    #[test]
    fn rejects_malformed_patterns() {
        use PatternError::*;
        let texts = ["", "a", "a::", "a::b::c", "a/b::c", "a.b.c", "a.b/c", "a*b::c"];
        let expected = [
            Missing,
            Incomplete,
            Incomplete,
            RepeatedColons,
            SlashWithColons,
            RepeatedDot,
            MixedSeparators,
            EmbeddedWildcard,
        ];
        assert_eq!(texts.map(|text| MethodPattern::parse_prefix(text).unwrap_err()), expected);
    }

    #[test]
    fn matches_wildcards_and_descriptor_prefixes() {
        let matches = |text| MethodPattern::parse_prefix(text).unwrap().0.matches("a/Box", "getSize", "(I)J");
        for text in ["a.Box::getSize", "*::*", "*Box::get*", "a.*::*Size", "*Bo*::*tS*", "*::*(I)", "*::*(I)J"] {
            assert!(matches(text), "{text}");
        }
        for text in ["Box::getSize", "a.Box::get", "*Bo::*", "Box*::*", "*::*x*", "*::*()", "*::*(I)V"] {
            assert!(!matches(text), "{text}");
        }
    }
}
