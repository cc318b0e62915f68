//! The values of the `-XX:` flags that were set, by HotSpot's names. The class library defines the names and types.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display};

use parking_lot::RwLock;

/// The value of a flag.
#[derive(Clone, Debug, PartialEq)]
pub enum FlagValue {
    /// `-XX:+Name` or `-XX:-Name`.
    Bool(bool),
    /// Wide enough for both `i64` and `u64` flags.
    Integer(i128),
    /// A percentage or another fraction.
    Double(f64),
    /// A string. The items of a list are separated by line feeds.
    Text(OsString),
}

impl FlagValue {
    /// Whether the value is `Bool(true)`.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// The value of an `Integer` that is in the range of `T`.
    pub fn to_integer<T: TryFrom<i128>>(&self) -> Option<T> {
        if let Self::Integer(integer) = *self { integer.try_into().ok() } else { None }
    }

    /// The value of a `Text`.
    pub fn as_text(&self) -> Option<&OsStr> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The items of a `Text` that holds a list.
    pub fn to_list(&self) -> Vec<String> {
        self.as_text().unwrap_or_default().to_string_lossy().lines().map(String::from).collect()
    }
}

impl Display for FlagValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(formatter),
            Self::Integer(value) => value.fmt(formatter),
            Self::Double(value) => formatter.pad(&format!("{value:.6}")),
            Self::Text(value) => formatter.pad(&value.to_string_lossy()),
        }
    }
}

/// The source of a flag's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FlagOrigin {
    /// The flag was not set.
    Default,
    /// The VM derived the value from the machine and from other flags.
    Ergonomic,
    /// The command line, `JDK_JAVA_OPTIONS` or `-XX:VMOptionsFile`.
    CommandLine,
    /// `JAVA_TOOL_OPTIONS` or `_JAVA_OPTIONS`.
    Environment,
    /// `-XX:Flags`.
    ConfigFile,
    /// The options that `jlink --add-options` stored in the JDK's image.
    Image,
    /// `HotSpotDiagnosticMXBean.setVMOption`.
    Management,
}

/// The flags that were set. Writable flags change while the VM runs, so read them at each use.
#[derive(Debug, Default)]
pub struct Flags(RwLock<BTreeMap<&'static str, (FlagValue, FlagOrigin)>>);

impl Clone for Flags {
    fn clone(&self) -> Self {
        Self(RwLock::new(self.0.read().clone()))
    }
}

impl Flags {
    /// Records the value of the flag `name`, replacing any earlier value. It validates nothing.
    pub fn insert(&self, name: &'static str, value: FlagValue, origin: FlagOrigin) {
        self.0.write().insert(name, (value, origin));
    }

    /// The value of the flag `name`, if it was set.
    pub fn get_value(&self, name: &str) -> Option<FlagValue> {
        self.0.read().get(name).map(|(value, _)| value.clone())
    }

    /// The origin of the flag `name`, if it was set.
    pub fn get_origin(&self, name: &str) -> Option<FlagOrigin> {
        self.0.read().get(name).map(|&(_, origin)| origin)
    }

    /// Whether the flag `name` was set to true.
    pub fn is_enabled(&self, name: &str) -> bool {
        self.get_value(name) == Some(FlagValue::Bool(true))
    }

    /// Whether the flag `name` was set to false.
    pub fn is_disabled(&self, name: &str) -> bool {
        self.get_value(name) == Some(FlagValue::Bool(false))
    }

    /// The value of the string flag `name`, if it was set and is not empty.
    pub fn get_text(&self, name: &str) -> Option<OsString> {
        self.get_value(name)?.as_text().filter(|text| !text.is_empty()).map(OsString::from)
    }

    /// The items of the list flag `name`.
    pub fn get_list(&self, name: &str) -> Vec<String> {
        self.get_value(name).map(|value| value.to_list()).unwrap_or_default()
    }

    /// The names of the flags that were set, in ascending order.
    pub fn get_names(&self) -> Vec<&'static str> {
        self.0.read().keys().copied().collect()
    }
}
