//! The types of flags, and the syntax of their values.

use std::ffi::OsStr;

use runtime::FlagValue;

/// The type of a flag's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagType {
    /// A switch.
    Bool,
    /// An `i64`.
    Signed,
    /// A `u64`.
    Unsigned,
    /// A `u64` that counts bytes.
    Size,
    /// A finite `f64`.
    Double,
    /// A string.
    Text,
    /// A list of strings, to which each use of the flag appends.
    TextList,
}

impl FlagType {
    /// The narrowest type that has `value`.
    pub(super) fn from_value(value: &FlagValue) -> Self {
        match value {
            FlagValue::Bool(_) => Self::Bool,
            FlagValue::Integer(integer) if i64::try_from(*integer).is_ok() => Self::Signed,
            FlagValue::Integer(_) => Self::Unsigned,
            FlagValue::Double(_) => Self::Double,
            FlagValue::Text(_) => Self::Text,
        }
    }

    /// Parses the value of a flag of unknown type: a boolean, else a number, else a string.
    pub fn infer_value(text: &OsStr) -> FlagValue {
        let types = [Self::Bool, Self::Signed, Self::Unsigned, Self::Double];
        let value = types.into_iter().find_map(|value_type| value_type.parse_value(text));
        value.unwrap_or_else(|| FlagValue::Text(text.into()))
    }

    pub(super) fn parse_value(self, text: &OsStr) -> Option<FlagValue> {
        let value = match self {
            Self::Bool => FlagValue::Bool(text.to_str()?.parse().ok()?),
            Self::Signed | Self::Unsigned | Self::Size => FlagValue::Integer(match text.to_str()?.strip_prefix('-') {
                Some(magnitude) => -(parse_size(magnitude.as_ref())? as i128),
                None => parse_size(text)? as i128,
            }),
            Self::Double => FlagValue::Double(text.to_str()?.parse().ok()?),
            Self::Text | Self::TextList => FlagValue::Text(text.into()),
        };
        self.contains(&value).then_some(value)
    }

    pub(super) fn contains(self, value: &FlagValue) -> bool {
        match self {
            Self::Bool => matches!(value, FlagValue::Bool(_)),
            Self::Signed => value.to_integer::<i64>().is_some(),
            Self::Unsigned | Self::Size => value.to_integer::<u64>().is_some(),
            Self::Double => matches!(value, FlagValue::Double(number) if number.is_finite()),
            Self::Text | Self::TextList => matches!(value, FlagValue::Text(_)),
        }
    }

    pub(super) fn get_description(self) -> &'static str {
        match self {
            Self::Bool => "true or false",
            Self::Signed => "an integer",
            Self::Unsigned | Self::Size => "an integer from 0, which may end with k, m or g",
            Self::Double => "a number",
            Self::Text | Self::TextList => "a string",
        }
    }

    /// The name that `-XX:+PrintFlagsFinal` prints.
    pub(super) fn get_hotspot_name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Signed => "intx",
            Self::Unsigned => "uintx",
            Self::Size => "size_t",
            Self::Double => "double",
            Self::Text => "ccstr",
            Self::TextList => "ccstrlist",
        }
    }
}

/// Parses an unsigned integer in HotSpot's syntax: decimal or `0x` hexadecimal, with an optional k, m, g or t.
pub fn parse_size(text: &OsStr) -> Option<usize> {
    let text = text.to_str()?.to_ascii_lowercase();
    let unit =
        ['k', 'm', 'g', 't'].into_iter().zip(1..).find_map(|(unit, power)| Some((text.strip_suffix(unit)?, power)));
    let (digits, power) = unit.unwrap_or((&text, 0));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    usize::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?.checked_mul(1024_usize.pow(power))
}

/// A Rust type that holds the value of a flag. `None` reads as 0 or as the empty string.
pub(super) trait FlagField: Sized {
    fn to_value(&self) -> FlagValue;
    /// `value` has been validated against the flag's type.
    fn from_value(value: &FlagValue) -> Self;
}

impl FlagField for bool {
    fn to_value(&self) -> FlagValue {
        FlagValue::Bool(*self)
    }

    fn from_value(value: &FlagValue) -> Self {
        value.is_true()
    }
}

macro_rules! impl_integer_fields {
    ($($integer:ty),*) => {$(
        impl FlagField for $integer {
            fn to_value(&self) -> FlagValue {
                FlagValue::Integer(*self as i128)
            }

            fn from_value(value: &FlagValue) -> Self {
                value.to_integer().unwrap_or(Self::MAX)
            }
        }
    )*};
}
impl_integer_fields!(usize, u64);

impl FlagField for f64 {
    fn to_value(&self) -> FlagValue {
        FlagValue::Double(*self)
    }

    fn from_value(value: &FlagValue) -> Self {
        if let FlagValue::Double(number) = *value { number } else { 0.0 }
    }
}

impl FlagField for Vec<String> {
    fn to_value(&self) -> FlagValue {
        FlagValue::Text(self.join("\n").into())
    }

    fn from_value(value: &FlagValue) -> Self {
        value.to_list()
    }
}

impl<T: FlagField + Default> FlagField for Option<T> {
    fn to_value(&self) -> FlagValue {
        self.as_ref().map_or_else(|| T::default().to_value(), T::to_value)
    }

    fn from_value(value: &FlagValue) -> Self {
        Some(T::from_value(value))
    }
}
