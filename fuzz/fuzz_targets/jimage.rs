//! Any file is refused as an image, or has its resources and classes read.

#![no_main]

use cortado_fuzz::{read_all, save};
use loader::source::Jimage;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(image) = Jimage::open(save(bytes)) {
        image.resources().for_each(|(module, path)| drop(image.resource(module, &path)));
        read_all(&image);
    }
});
