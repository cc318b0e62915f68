#![doc = include_str!("../README.md")]

mod boot;
mod constancy;
mod embed;
pub mod flags;
mod foreign;
mod intrinsics;
mod invoke;
mod jdk;
mod lang;
mod launch;
mod libjvm;
mod library;
mod management;
mod misc;
mod options;
mod properties;
mod reflect;
mod release;
mod report;

use runtime::boxes;

pub use boot::{BootError, boot, boot_and_exit, start};
pub use jdk::{Jdk, JdkError, JdkFault};
pub use launch::{load_main, run_main, start_management_agent};
pub use options::{Assertions, Options, Program, ProgramKind, Signals};
pub use report::Report;
pub use runtime;
pub use runtime::embed::{Class, Error, Exception, Java, Method, NULL, Object};
