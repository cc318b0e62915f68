//! Any bytes are refused with an offset inside them, or read, printed, checked and written back unchanged.

#![no_main]

use classfile::testing::{Violation, check_class};
use classfile::{FormatCheck, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Err(Violation::Unreadable(error)) = check_class(bytes) {
        assert!(error.offset <= bytes.len(), "{error}");
    }
    let checked = FormatCheck::default().parse(bytes).map_err(|error| error.to_string());
    let Ok(class) = parse(bytes) else { return assert!(checked.is_err()) };
    assert!(class.edit().finish().unwrap() == bytes);
    assert!(!class.disassemble().with_pool().to_string().is_empty());
    if checked.is_ok() {
        assert!(class.name().is_ok() && class.super_name().is_ok());
        assert!(class.fields().all(|field| field.name().is_ok() && field.descriptor().is_ok()));
        assert!(class.methods().all(|method| method.name().is_ok() && method.code().is_ok()));
    }
});
