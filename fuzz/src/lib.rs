//! What the targets for sources of classes share.

use std::io::Write;

use loader::Mutf8;
use loader::source::{Scope, Source};
use tempfile::NamedTempFile;

/// The class that the seeds hold.
pub const CLASS: &str = "p/Sample";

/// Sources open paths, so an input becomes a file.
pub fn save(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

/// Reads each class that `source` lists, and [`CLASS`]. A second read gives what the first did.
pub fn read_all(source: &dyn Source) {
    let listed = source.names().unwrap_or_default();
    for name in listed.iter().map(|name| &**name).chain([&*Mutf8::encode(CLASS)]) {
        let read = || source.find(name, Scope::Any).map_err(|error| error.to_string());
        assert_eq!(read(), read());
        assert!(!source.origin(name).is_empty());
    }
}
