//! The syntax of `-XX:` flags. [`openjdk::flags`] has their table.

use std::ffi::OsStr;

use openjdk::flags::{Flag, FlagType, InvalidFlagValue, parse_size};
use runtime::{FlagOrigin, FlagValue};

use crate::error::{Error, Result, did_you_mean};
use crate::ignored;
use crate::settings::Settings;
use crate::words::Word;

/// Every `-XX:` flag that is accepted, and whether it takes a value.
pub fn names() -> impl Iterator<Item = (&'static str, bool)> {
    Flag::iter_all().map(|flag| (flag.name, flag.value_type != FlagType::Bool)).chain(ignored::xx())
}

/// The setting in `flag`, if that is the switch called `name`.
pub fn switch(flag: &OsStr, name: &str) -> Option<bool> {
    let (sign, rest) = split_sign(flag.after("-XX:")?);
    sign.filter(|_| rest == name)
}

/// Applies `argument`, which is what follows `-XX:`.
pub fn apply(settings: &mut Settings, argument: &OsStr, origin: FlagOrigin) -> Result<()> {
    let (sign, argument) = split_sign(argument);
    let (name, text) = argument.cut(b'=');
    let (name, takes_value) = names().find(|(known, _)| name == *known).ok_or_else(|| unknown(argument))?;
    let bad_value = |InvalidFlagValue(expected)| Error::BadValue { flag: argument.text(), expected };
    let flag = Flag::find(name);
    let value = match (takes_value, sign, text) {
        (false, Some(is_enabled), None) => FlagValue::Bool(is_enabled),
        (false, None, _) => return Err(Error::MissingSwitch(argument.text())),
        (false, Some(_), Some(_)) => return Err(bad_value(InvalidFlagValue("no value"))),
        (true, Some(_), _) => return Err(Error::UnexpectedSwitch(argument.text())),
        (true, None, None) => return Err(bad_value(InvalidFlagValue("a value, after `=`"))),
        (true, None, Some(size)) if name == "ReservedCodeCacheSize" => {
            settings.reserve_code_cache("-XX:ReservedCodeCacheSize=", size);
            return Ok(());
        }
        (true, None, Some(size)) if name == "ThreadStackSize" && matches!(parse_size(size), Some(1..136)) => {
            return Err(Error::StackTooSmall);
        }
        (true, None, Some(text)) => match flag {
            Some(flag) => flag.parse_value(text).map_err(bad_value)?,
            None => FlagType::infer_value(text),
        },
    };
    match flag {
        Some(flag) => flag.set_value(&mut settings.options, value, origin).map_err(bad_value)?,
        None => settings.options.vm.flags.insert(name, value, origin),
    }
    Ok(())
}

fn split_sign(flag: &OsStr) -> (Option<bool>, &OsStr) {
    let signed = |sign, on| flag.after(sign).map(|name| (Some(on), name));
    signed("+", true).or_else(|| signed("-", false)).unwrap_or((None, flag))
}

fn unknown(flag: &OsStr) -> Error {
    let name = flag.cut(b'=').0.text();
    let hint = if let "PermSize" | "MaxPermSize" = &*name {
        format!(
            "Classes live in metaspace, not in a permanent generation: use -XX:{}.",
            name.replace("Perm", "Metaspace")
        )
    } else {
        did_you_mean(&name, names().map(|(name, _)| name), |name| match names().any(|known| known == (name, true)) {
            true => format!("-XX:{name}=<value>"),
            false => format!("-XX:(+/-){name}"),
        })
    };
    Error::UnknownVmOption { flag: flag.text(), hint }
}
