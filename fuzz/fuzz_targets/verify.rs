//! Any readable class gets a verdict, format-checked or not, and frames computed for it pass the type checker.

#![no_main]

use classfile::{Version, check_format, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (Ok(file), mut classes) = (parse(bytes), verify::strategy::library()) else { return };
    if classes.insert(&file).is_err() {
        return;
    }
    let verdict = classes.verify(&file).map_err(|error| error.to_string());
    let framed = classes.compute_frames(&file).map_err(|error| error.to_string());
    if let (Ok(()), Ok(framed)) = (verdict, framed)
        && file.version() >= Version::java(7)
        && check_format(&file).is_ok()
    {
        // New frames may need a class that the old ones did not.
        let verdict = classes.verify(&parse(&framed).unwrap());
        assert!(!matches!(verdict, Err(verify::Error::Rejected(_))), "{verdict:?}");
    }
});
