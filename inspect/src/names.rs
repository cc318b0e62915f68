//! What classes and frames are called.

use runtime::{Class, Frame, Mutf8};

/// As source code has it: `java.lang.String`, `byte[]`.
pub fn type_name(class: &Class) -> String {
    format!("{}{}", class.element(), "[]".repeat(class.dimensions().into()))
}

pub fn source_file(class: &Class) -> Option<&Mutf8> {
    let file = class.file()?;
    file.pool().utf8(file.attributes().source_file().ok()??).ok()
}

pub fn line_number(frame: Frame<'_>) -> Option<u16> {
    frame.method.info().code().ok()??.line_number(frame.bci.into())
}

/// As a thread dump has it: `java.lang.Thread.run(java.base@17/Thread.java:840)`.
pub fn frame_name(frame: Frame<'_>) -> String {
    let (method, class) = (frame.method, frame.method.class());
    let module = match (class.module().name(), class.module().version()) {
        (Some(name), Some(version)) => format!("{name}@{version}/"),
        (Some(name), None) => format!("{name}/"),
        (None, _) => String::new(),
    };
    let place = match (source_file(class), line_number(frame)) {
        _ if method.is_native() => "Native Method".into(),
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (Some(file), None) => file.to_string(),
        (None, _) => "Unknown Source".into(),
    };
    format!("{class}.{}({module}{place})", method.name())
}
