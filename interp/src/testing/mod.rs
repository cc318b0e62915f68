//! Random well-typed programs, and a plain model of what they do, for testing anything that runs bytecode.
//!
//! ```
//! use cortado_interp::sandbox::Options;
//! use cortado_interp::testing::programs;
//! use proptest::prelude::*;
//!
//! proptest!(ProptestConfig::with_cases(8), |(program in programs())| {
//!     prop_assert_eq!(program.run(Options::default())?, program.expected());
//! });
//! ```

mod generate;
mod model;
mod suspension;

use std::fmt;

use proptest::prelude::*;

pub use self::suspension::{Interruptions, interruptions};
use crate::Value;
use crate::sandbox::{Error, Options, Sandbox};

/// Classes that pass the verifier, of version 49, whose method `T.run()J` ends, throws nothing, and returns a digest
/// of all that it has computed.
///
/// They use arithmetic on every type, every stack shuffle, arrays, fields, calls of every sort but `invokedynamic`,
/// casts, locks, loops, switches, exceptions and subroutines, mostly with other values waiting on the stack.
#[derive(Clone)]
pub struct Program {
    classes: Vec<Vec<u8>>,
}

/// A strategy for [`Program`]s. They shrink towards shorter code.
pub fn programs() -> impl Strategy<Value = Program> {
    prop::collection::vec(any::<u32>(), 0..1500).prop_map(|choices| Program { classes: generate::classes(&choices) })
}

impl Program {
    /// The class files, supertypes first.
    pub fn classes(&self) -> &[Vec<u8>] {
        &self.classes
    }

    /// What `T.run()` returns, by a direct reading of the JVMS.
    pub fn expected(&self) -> i64 {
        model::run(&self.classes)
    }

    /// What it returns in a new [`Sandbox`].
    pub fn run(&self, options: Options) -> Result<i64, Error> {
        // SAFETY: the generator keeps to the verifier's rules.
        let sandbox = unsafe { Sandbox::with_classes(options, self.classes.clone()) }?;
        Ok(sandbox.call("T", "run", &[]).map(Value::slot)?.long())
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for class in self.classes.iter().filter_map(|bytes| classfile::parse(bytes).ok()) {
            for (method, code) in class.methods().filter_map(|method| Some((method, method.code().ok()??))) {
                writeln!(f, "{:?}.{:?}{:?} {:?}", class.name(), method.name(), method.descriptor(), code.handlers())?;
                code.instructions()
                    .flatten()
                    .try_for_each(|(bci, instruction)| writeln!(f, "{bci:6}: {instruction:?}"))?;
            }
        }
        Ok(())
    }
}
