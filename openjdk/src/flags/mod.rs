//! The VM options (`-XX:` flags): their types, values and origins.
//!
//! One table serves the launcher's parser, `-XX:+PrintFlagsFinal` and `HotSpotDiagnosticMXBean`.

mod print;
mod table;
mod types;

use std::ffi::OsStr;

use runtime::{FlagOrigin, FlagValue, Vm};

pub use self::print::{format_argument, format_command_line_flags, format_final_flags, format_initial_flags};
pub use self::types::{FlagType, parse_size};
use crate::Options;
use crate::library::OpenJdk;

/// The definition of a VM option.
#[derive(Clone, Copy)]
pub struct Flag {
    /// HotSpot's name for it.
    pub name: &'static str,
    /// The type of its value.
    pub value_type: FlagType,
    /// Whether it can be set while the VM runs.
    pub is_writable: bool,
    storage: Storage,
    constraint: Option<Constraint>,
    /// Computes the value in effect, where the VM derives or rounds it.
    ergonomic_value: Option<fn(&Vm) -> usize>,
    update: Option<Update>,
}

/// Applies a new value of a writable flag to a running VM.
type Update = fn(&Vm, &FlagValue) -> Result<(), InvalidFlagValue>;

/// A description of a flag's valid values, and the predicate for them.
type Constraint = (&'static str, fn(&FlagValue) -> bool);

/// Where the value of a flag is kept. Each string is a default value, in the command line's syntax.
#[derive(Clone, Copy)]
enum Storage {
    /// In a part of [`Options`], through this getter and setter.
    Field(fn(&Options) -> FlagValue, fn(&mut Options, &FlagValue)),
    /// Only in [`runtime::Flags`], where its user reads it by name.
    Map(&'static str),
    /// Nowhere: the flag is tuning, and Cortado always behaves as this value says.
    Constant(&'static str),
    /// As `Constant`, but another value asks for behaviour or output, so the user is warned.
    Unsupported(&'static str),
}

/// A value that a flag does not accept. It holds a description of the valid values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct InvalidFlagValue(pub &'static str);

impl Flag {
    /// Iterates over all flags.
    pub fn iter_all() -> impl Iterator<Item = Flag> {
        table::FLAGS.iter().copied().chain(table::parse_constant_flags())
    }

    /// Finds the flag called `name`.
    pub fn find(name: &str) -> Option<Flag> {
        Self::iter_all().find(|flag| flag.name == name)
    }

    /// Parses `text` as a value of this flag.
    ///
    /// # Errors
    /// If `text` is not of the flag's type or violates its constraint.
    pub fn parse_value(&self, text: &OsStr) -> Result<FlagValue, InvalidFlagValue> {
        let description = self.constraint.map_or(self.value_type.get_description(), |(description, _)| description);
        let value = self.value_type.parse_value(text).ok_or(InvalidFlagValue(description))?;
        self.validate_value(&value).map(|()| value)
    }

    pub(crate) fn validate_value(&self, value: &FlagValue) -> Result<(), InvalidFlagValue> {
        match self.constraint {
            Some((description, is_valid)) if !is_valid(value) => Err(InvalidFlagValue(description)),
            _ if !self.value_type.contains(value) => Err(InvalidFlagValue(self.value_type.get_description())),
            _ => Ok(()),
        }
    }

    /// Sets the flag in `options`. A value of a list flag is appended.
    ///
    /// # Errors
    /// If `value` is not of the flag's type or violates its constraint.
    pub fn set_value(
        &self,
        options: &mut Options,
        mut value: FlagValue,
        origin: FlagOrigin,
    ) -> Result<(), InvalidFlagValue> {
        self.validate_value(&value)?;
        if self.value_type == FlagType::TextList
            && let Some(list) = options.vm.flags.get_text(self.name)
        {
            value = FlagValue::Text([&*list, value.as_text().unwrap_or_default()].join(OsStr::new("\n")));
        }
        if let Storage::Field(_, set_field) = self.storage {
            set_field(options, &value);
        }
        options.vm.flags.insert(self.name, value, origin);
        Ok(())
    }

    /// Whether `options` set this flag to a value that asks for behaviour or output that Cortado lacks.
    pub fn is_unsupported_in(&self, options: &Options) -> bool {
        matches!(self.storage, Storage::Unsupported(_))
            && options.vm.flags.get_value(self.name).is_some_and(|value| value != self.get_configured_value(options))
    }

    /// The value that `options` give this flag, before the VM derives anything.
    pub fn get_configured_value(&self, options: &Options) -> FlagValue {
        let parse_default = |default: &str| {
            self.value_type.parse_value(default.as_ref()).expect("a default value has the type of its flag")
        };
        match self.storage {
            Storage::Field(get_field, _) => get_field(options),
            Storage::Map(default) => options.vm.flags.get_value(self.name).unwrap_or_else(|| parse_default(default)),
            Storage::Constant(value) | Storage::Unsupported(value) => parse_default(value),
        }
    }

    /// The value in effect in `vm`, and its origin.
    fn get_status(&self, vm: &Vm, options: &Options) -> FlagStatus {
        let flags = &vm.config().flags;
        let (assigned_value, origin) = (flags.get_value(self.name), flags.get_origin(self.name));
        let value = match (&assigned_value, self.ergonomic_value) {
            (Some(value), _) if origin == Some(FlagOrigin::Management) => value.clone(),
            (_, Some(compute_value)) => FlagValue::Integer(compute_value(vm) as i128),
            _ => self.get_configured_value(options),
        };
        let is_constant = matches!(self.storage, Storage::Constant(_) | Storage::Unsupported(_));
        let origin = match origin {
            Some(_) if is_constant && assigned_value.as_ref() != Some(&value) => FlagOrigin::Ergonomic,
            Some(origin) => origin,
            None if self.ergonomic_value.is_some() => FlagOrigin::Ergonomic,
            None => FlagOrigin::Default,
        };
        FlagStatus { name: self.name, value_type: self.value_type, is_writable: self.is_writable, value, origin }
    }
}

/// A flag's current value in a VM.
#[derive(Clone, Debug)]
pub(crate) struct FlagStatus {
    pub name: &'static str,
    pub value_type: FlagType,
    pub is_writable: bool,
    pub value: FlagValue,
    pub origin: FlagOrigin,
}

/// The status of each flag of `vm`, sorted by name. A tuning flag outside the table is included if it was set.
pub(crate) fn get_statuses(vm: &Vm) -> Vec<FlagStatus> {
    let options = &vm.library_as::<OpenJdk>().expect("the VM was booted by this crate").options;
    let mut statuses: Vec<_> = Flag::iter_all().map(|flag| flag.get_status(vm, options)).collect();
    let flags = &vm.config().flags;
    statuses.extend(flags.get_names().into_iter().filter_map(|name| {
        let (value, origin) = (flags.get_value(name)?, flags.get_origin(name)?);
        Some(FlagStatus { name, value_type: FlagType::from_value(&value), is_writable: false, value, origin })
    }));
    // The sort is stable, so the table's entry is the one that stays.
    statuses.sort_by_key(|status| status.name);
    statuses.dedup_by_key(|status| status.name);
    statuses
}

/// Sets the writable flag `name` of a running VM.
pub(crate) fn set_writable_flag(
    vm: &Vm,
    name: &str,
    value: FlagValue,
    origin: FlagOrigin,
) -> Result<(), InvalidFlagValue> {
    let flag = Flag::find(name).filter(|flag| flag.is_writable).ok_or(InvalidFlagValue("a writable flag"))?;
    flag.validate_value(&value)?;
    flag.update.map_or(Ok(()), |update| update(vm, &value))?;
    vm.config().flags.insert(flag.name, value, origin);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Jdk;

    fn create_options() -> Options {
        Options::new(Jdk { home: "/jdk".into(), feature: 17, version: "17".into() })
    }

    #[test]
    fn each_default_value_has_the_type_of_its_flag_and_round_trips() {
        for flag in Flag::iter_all() {
            let mut options = create_options();
            let default = flag.get_configured_value(&options);
            assert!(flag.value_type.contains(&default), "{}", flag.name);
            if flag.set_value(&mut options, default.clone(), FlagOrigin::CommandLine).is_ok() {
                assert_eq!(flag.get_configured_value(&options), default, "{}", flag.name);
                assert!(!flag.is_unsupported_in(&options), "{}", flag.name);
            }
        }
    }

    #[test]
    fn list_flags_accumulate() {
        let (mut options, flag) = (create_options(), Flag::find("OnOutOfMemoryError").unwrap());
        for command in ["first", "second"] {
            flag.set_value(&mut options, FlagValue::Text(command.into()), FlagOrigin::CommandLine).unwrap();
        }
        assert_eq!(options.vm.on_out_of_memory, ["first", "second"]);
    }
}
