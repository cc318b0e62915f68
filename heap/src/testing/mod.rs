//! Property testing: random operations on a graph of objects, a model of their effect, and a checker.
//!
//! [`check`] runs operations on a real heap and compares it with the [`Model`] as it goes. To test a runtime of your
//! own, apply the same [`Op`]s to it and to a model, and compare what each can reach.
//!
//! ```
//! use cortado_heap::testing::{check, configs, operations};
//! use proptest::prelude::*;
//!
//! proptest!(ProptestConfig::with_cases(2), |(config in configs(), ops in operations(20))| {
//!     check(config, &ops)?;
//! });
//! ```

mod driver;
mod model;

use proptest::prelude::*;

pub use self::driver::check;
pub use self::model::{Model, Node, NodeId};
use crate::Config;

/// How many roots a program has.
pub const REGISTERS: usize = 8;

/// The kinds of object that a program makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// An object with this many references, and some data.
    Record(usize),
    /// An array of this many references.
    Array(usize),
    /// An array of this many bytes.
    Bytes(usize),
    /// An object whose only reference is weak.
    Weak,
}

impl Form {
    /// How many references such an object has.
    pub fn references(self) -> usize {
        match self {
            Form::Record(count) | Form::Array(count) => count,
            Form::Bytes(_) => 0,
            Form::Weak => 1,
        }
    }
}

/// One step of a program. Objects are named by the register that holds them. An index is taken modulo the number of
/// references, and a step whose object is null or has none does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Makes objects one after the other. Each takes the register's contents as its first reference, then its place.
    New {
        /// The register.
        into: usize,
        /// Their kind.
        form: Form,
        /// Their number.
        count: usize,
    },
    /// Writes a reference.
    Store {
        /// The object written to.
        object: usize,
        /// Which of its references.
        index: usize,
        /// The value.
        value: usize,
    },
    /// Reads a reference, unless it is weak.
    Load {
        /// The object read from.
        object: usize,
        /// Which of its references.
        index: usize,
        /// The register for the value.
        into: usize,
    },
    /// Replaces the register's object with a shallow copy.
    Duplicate(usize),
    /// Empties the register.
    Clear(usize),
    /// Gives the register's object an identity hash and the client's flags.
    Stamp(usize),
    /// Runs a minor collection.
    Minor,
    /// Runs a full collection.
    Full,
}

/// Kinds of object, on both sides of every size at which a collector changes its method.
pub fn forms() -> impl Strategy<Value = Form> {
    prop_oneof![
        6 => (0..5usize).prop_map(Form::Record),
        1 => (55..80usize).prop_map(Form::Record),
        2 => (0..70usize).prop_map(Form::Array),
        1 => (1000..20_000usize).prop_map(Form::Array),
        2 => (0..300usize).prop_map(Form::Bytes),
        1 => (60_000..300_000usize).prop_map(Form::Bytes),
        1 => Just(Form::Weak),
    ]
}

/// Programs of up to `length` steps.
pub fn operations(length: usize) -> impl Strategy<Value = Vec<Op>> {
    let register = || 0..REGISTERS;
    let new = (register(), forms(), prop_oneof![4 => Just(0), 1 => 0..200_000usize]).prop_map(|(into, form, bytes)| {
        let size = if let Form::Bytes(length) = form { length } else { 4 * form.references() };
        Op::New { into, form, count: 1 + bytes / (size + 100) }
    });
    let op = prop_oneof![
        8 => new,
        8 => (register(), any::<usize>(), register()).prop_map(|(object, index, value)| Op::Store { object, index, value }),
        2 => (register(), 0..3usize, register()).prop_map(|(object, index, into)| Op::Load { object, index, into }),
        1 => register().prop_map(Op::Duplicate),
        1 => register().prop_map(Op::Clear),
        1 => register().prop_map(Op::Stamp),
        2 => Just(Op::Minor),
        1 => Just(Op::Full),
    ];
    proptest::collection::vec(op, 0..=length)
}

/// Small heaps, which programs fill, with all sorts of proportions and policies.
pub fn configs() -> impl Strategy<Value = Config> {
    let sizes = (2..5usize, prop_oneof![0..3usize, 3..12usize], 1..9usize);
    let placement = (prop_oneof![0..3usize, 15..17usize], 0..=100usize, prop_oneof![3 => Just(0), 1 => 8..5000usize]);
    let modes = (1..4usize, prop_oneof![Just(0), 300..3000usize], any::<bool>());
    (sizes, placement, modes).prop_map(|(sizes, placement, modes)| Config {
        initial_size: Some(2 << 20),
        max_size: Some(sizes.0 << 20),
        new_ratio: sizes.1,
        survivor_ratio: sizes.2,
        max_tenuring_threshold: placement.0,
        target_survivor_ratio: placement.1,
        pretenure_size_threshold: placement.2,
        threads: Some(modes.0),
        stress_interval: modes.1,
        promotions_by_shape: modes.2,
        ..Config::default()
    })
}
