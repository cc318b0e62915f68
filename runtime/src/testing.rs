//! Strategies and a model, for testing code that passes values to and from Java.

use proptest::prelude::*;

use crate::{Kind, Value};

/// Any of the eight primitive kinds.
pub fn kind() -> impl Strategy<Value = Kind> {
    proptest::sample::select(&Kind::PRIMITIVES[..])
}

/// A primitive value of any kind, infinities and NaNs included.
pub fn primitive() -> impl Strategy<Value = Value<'static>> {
    prop_oneof![
        any::<bool>().prop_map(Value::Boolean),
        any::<i8>().prop_map(Value::Byte),
        any::<u16>().prop_map(Value::Char),
        any::<i16>().prop_map(Value::Short),
        any::<i32>().prop_map(Value::Int),
        any::<i64>().prop_map(Value::Long),
        proptest::num::f32::ANY.prop_map(Value::Float),
        proptest::num::f64::ANY.prop_map(Value::Double),
    ]
}

/// Text for each way in which a Java string is stored: ASCII with NUL, Latin-1, and UTF-16 with surrogate pairs.
pub fn text() -> impl Strategy<Value = String> {
    let up_to = |last| proptest::collection::vec(proptest::char::range('\0', last), 0..24).prop_map(String::from_iter);
    prop_oneof![up_to('\x7f'), up_to('\u{ff}'), up_to(char::MAX)]
}

/// Whether assignment takes a primitive `from` as a `to`: the table of JLS 5.1.2, and identity.
pub fn widens(from: Kind, to: Kind) -> bool {
    let wider = match from {
        Kind::Byte => "SIJFD",
        Kind::Short | Kind::Char => "IJFD",
        Kind::Int => "JFD",
        Kind::Long => "FD",
        Kind::Float => "D",
        _ => "",
    };
    from == to || wider.as_bytes().contains(&to.letter())
}
