//! The compiler's flags that can be judged only once all flags have been read.

use std::ffi::{OsStr, OsString};

use openjdk::flags::parse_size;
use runtime::{Compilation, Mode};

use crate::error::{Error, Result};

/// HotSpot's bounds for the code cache. The least is the larger of the first two.
const LEAST: usize = 400 << 10;
const INITIAL: usize = 2496 << 10;
const MOST: usize = 2 << 30;

#[derive(Debug, Default)]
pub struct CompilerFlags {
    /// The code cache's size as it was typed, after the flag's name.
    reserved: Option<(&'static str, OsString)>,
    /// `InitialCodeCacheSize`. The cache starts empty, so this only bounds its size.
    pub initial_size: Option<usize>,
    /// `TieredStopAtLevel=0`, which no choice of mode overrides.
    pub stops_at_interpreter: bool,
}

impl CompilerFlags {
    pub fn reserve(&mut self, flag: &'static str, size: &OsStr) {
        self.reserved = Some((flag, size.into()));
    }

    pub fn apply(&self, compilation: &mut Compilation) -> Result<()> {
        if self.stops_at_interpreter {
            compilation.mode = Mode::Interpreted;
        }
        let Some((name, size)) = &self.reserved else { return Ok(()) };
        let (flag, initial) = (format!("{name}{}", size.display()), self.initial_size.unwrap_or(INITIAL));
        let fault = match parse_size(size).unwrap_or(0) {
            0 => format!("maximum code cache size: {flag}"),
            size if size < initial => {
                format!(
                    "ReservedCodeCacheSize: {}K. Must be at least InitialCodeCacheSize={}K",
                    size >> 10,
                    initial >> 10
                )
            }
            size @ ..LEAST => format!("ReservedCodeCacheSize={}K. Must be at least {}K", size >> 10, LEAST >> 10),
            size @ ..=MOST => {
                compilation.code_cache_size = size;
                return Ok(());
            }
            size => format!("ReservedCodeCacheSize={}M. Must be at most {}M", size >> 20, MOST >> 20),
        };
        Err(Error::BadCodeCache { fault, flag: name.trim_end_matches('='), least: initial.max(LEAST) >> 10 })
    }
}
