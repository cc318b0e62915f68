//! Any file is refused as a jar, or has its manifest and classes read.

#![no_main]

use cortado_fuzz::{read_all, save};
use loader::source::Jar;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(jar) = Jar::open(save(bytes)).and_then(|jar| jar.for_release(17)) {
        read_all(&jar);
    }
});
