//! What the class library can print about itself, for the `java` launcher's questions.

use std::ffi::OsStr;

use runtime::{Env, Result, args};

use crate::properties::platform_string;

runtime::known! {
    mod helper = "sun/launcher/LauncherHelper" {
        SHOW_SETTINGS = "showSettings" "(ZLjava/lang/String;JJJ)V";
        LIST_MODULES = "listModules" "()V";
        DESCRIBE_MODULE = "describeModule" "(Ljava/lang/String;)V";
    }
    mod version = "java/lang/VersionProps" {
        PRINT = "print" "(Z)V";
    }
}

/// A report that `java` prints on request.
#[derive(Clone, Copy, Debug)]
pub enum Report<'a> {
    /// The library's version and the VM's: `-version`, or `--version` on standard output.
    Version {
        /// Whether it goes to standard error.
        to_stderr: bool,
    },
    /// The settings that this whole `-XshowSettings` flag selects, on standard error.
    Settings(&'a OsStr),
    /// `--list-modules`.
    Modules,
    /// `--describe-module`. If there is no such module, the library says so and ends the process.
    Module(&'a OsStr),
}

impl Report<'_> {
    /// Has the library print the report.
    pub fn print(self, env: &Env) -> Result<()> {
        match self {
            Self::Version { to_stderr } => version::PRINT.call(env, args![to_stderr]),
            Self::Settings(flag) => {
                let config = env.vm().config();
                let [initial, max, stack] = [config.heap.initial_size, config.heap.max_size, Some(config.stack_size)]
                    .map(|size| size.unwrap_or(0) as i64);
                helper::SHOW_SETTINGS.call(env, args![true, platform_string(env, flag)?, initial, max, stack])
            }
            Self::Modules => helper::LIST_MODULES.call(env, &[]),
            Self::Module(name) => helper::DESCRIBE_MODULE.call(env, args![platform_string(env, name)?]),
        }
        .map(drop)
    }
}
