//! Which fields the compiler may take for constants, once it knows the object.

use runtime::Field;
use runtime::interp::compiler::Constancy;
use runtime::loader::Role;

runtime::known! {
    mod record = "java/lang/Record" {}
}

/// Boot classes whose final fields nothing changes, by the start of their names.
const TRUSTED: &[&str] = &[
    "java/lang/invoke/",
    "sun/invoke/",
    "java/lang/foreign/",
    "jdk/internal/foreign/",
    "jdk/internal/vm/vector/",
    "jdk/incubator/vector/",
    "java/util/concurrent/atomic/AtomicIntegerFieldUpdater$",
    "java/util/concurrent/atomic/AtomicLongFieldUpdater$",
    "java/util/concurrent/atomic/AtomicReferenceFieldUpdater$",
];
/// The same, by their names in `java.lang`.
const VALUES: &[&str] = &["String", "Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"];

pub(crate) fn constancy(field: &Field) -> Constancy {
    let holder = field.class();
    let name = holder.name().as_str().filter(|_| holder.loader().is_boot()).unwrap_or_default();
    let is_trusted = || {
        holder.is_hidden()
            || holder.superclass().is_some_and(|superclass| record::CLASS.is(superclass))
            || TRUSTED.iter().any(|start| name.starts_with(start))
            || name.strip_prefix("java/lang/").is_some_and(|name| VALUES.contains(&name))
    };
    match (name, field.name().as_bytes()) {
        ("java/lang/invoke/CallSite", b"target") => Constancy::Settled,
        // These are final, and yet the library changes them.
        ("java/lang/System", b"in" | b"out" | b"err") | ("java/lang/invoke/MethodHandle", b"form") => {
            Constancy::Variable
        }
        _ if is_stable(field) => {
            Constancy::Stable(field.descriptor().as_bytes().iter().take_while(|&&letter| letter == b'[').count() as u8)
        }
        _ if field.is_final() && (field.is_static() || is_trusted()) => Constancy::Final,
        _ => Constancy::Variable,
    }
}

/// Only the JDK's own classes are believed.
fn is_stable(field: &Field) -> bool {
    let info = field.info().filter(|_| matches!(field.class().loader().role(), Role::Boot | Role::Platform));
    info.is_some_and(|info| {
        let mut annotations = info.attributes().visible_annotations().ok().flatten().into_iter().flatten().flatten();
        annotations.any(|it| {
            info.class().pool().utf8(it.descriptor).is_ok_and(|name| name == "Ljdk/internal/vm/annotation/Stable;")
        })
    })
}
