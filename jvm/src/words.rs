//! Splits text into arguments, and arguments into parts. All of it is bytes: a path need not be UTF-8.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::error::{Error, Result};

/// The string operations that `OsStr` lacks.
pub trait Word {
    fn after(&self, prefix: &str) -> Option<&OsStr>;
    /// What comes before the first `separator`, and what comes after it if there is one.
    fn cut(&self, separator: u8) -> (&OsStr, Option<&OsStr>);
    /// For messages.
    fn text(&self) -> String;
}

impl Word for OsStr {
    fn after(&self, prefix: &str) -> Option<&OsStr> {
        self.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
    }

    fn cut(&self, separator: u8) -> (&OsStr, Option<&OsStr>) {
        let mut parts = self.as_bytes().splitn(2, |&byte| byte == separator).map(OsStr::from_bytes);
        (parts.next().unwrap_or_default(), parts.next())
    }

    fn text(&self) -> String {
        self.to_string_lossy().into_owned()
    }
}

pub fn concat(prefix: impl Into<OsString>, rest: impl AsRef<OsStr>) -> OsString {
    let mut word = prefix.into();
    word.push(rest);
    word
}

/// The contents of a file of options, less the byte order mark that some editors add.
pub fn read(path: &OsStr) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path).map_err(|error| Error::Unreadable(Path::new(path).into(), error))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).map(Vec::from).unwrap_or(bytes))
}

/// Splits the value of a variable such as `JAVA_TOOL_OPTIONS`: either kind of quote groups, and nothing escapes.
pub fn split_variable(text: &[u8], origin: impl FnOnce() -> String) -> Result<Vec<OsString>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    for &byte in text {
        match quote {
            Some(open) if byte == open => quote = None,
            None if byte.is_ascii_whitespace() => words.extend(word.take()),
            None if matches!(byte, b'"' | b'\'') => (quote, word) = (Some(byte), word.or(Some(Vec::new()))),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if quote.is_some() {
        return Err(Error::UnmatchedQuote(origin()));
    }
    Ok(words.into_iter().chain(word).map(OsString::from_vec).collect())
}

/// Splits an `@argfile`: `#` starts a comment, and a quote, which ends with its line, allows backslash escapes.
pub fn split_file(text: &[u8]) -> Vec<OsString> {
    let is_newline = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (_, b'\n' | b'\r') | (None, b' ' | b'\t' | b'\x0c') => {
                quote = None;
                words.extend(word.take());
            }
            (None, b'#') => {
                // As in `java`, a comment takes with it a word that it touches.
                word = None;
                while bytes.next_if(|byte| !is_newline(byte)).is_some() {}
            }
            (None, b'"' | b'\'') => (quote, word) = (Some(byte), word.or(Some(Vec::new()))),
            (Some(open), _) if byte == open => quote = None,
            (Some(_), b'\\') if bytes.peek().is_some_and(is_newline) => {
                while bytes.next_if(u8::is_ascii_whitespace).is_some() {}
            }
            (Some(_), b'\\') => word.get_or_insert_default().extend(bytes.next().map(unescape)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

fn unescape(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'f' => b'\x0c',
        other => other,
    }
}
