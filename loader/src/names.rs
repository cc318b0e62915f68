//! Class names in internal form.

use std::hash::{BuildHasher, Hasher};

use classfile::constpool::Mutf8;

pub(crate) const OBJECT: &Mutf8 = Mutf8::new(b"java/lang/Object");
pub(crate) const CONSTRUCTOR: &Mutf8 = Mutf8::new(b"<init>");
pub(crate) const INITIALISER: &Mutf8 = Mutf8::new(b"<clinit>");
pub(crate) const JAVA_BASE: &str = "java.base";

/// All before the last slash; empty for the unnamed package.
#[inline]
pub(crate) fn package_of(name: &Mutf8) -> &Mutf8 {
    let name = name.as_bytes();
    Mutf8::new(&name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
}

/// Whether only the boot and platform loaders may define this class.
#[inline]
pub(crate) fn is_reserved(name: &Mutf8) -> bool {
    name.as_bytes().starts_with(b"java/")
}

pub(crate) fn dotted(name: &Mutf8) -> String {
    name.to_escaped_string().replace('/', ".")
}

#[inline]
pub(crate) fn hash(parts: &[&Mutf8]) -> u64 {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    parts.iter().for_each(|part| hasher.write(part.as_bytes()));
    hasher.finish()
}
