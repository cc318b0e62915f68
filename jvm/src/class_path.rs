//! Wildcards in a class path.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, fs};

use crate::words::concat;

/// Replaces each entry `folder/*` with the jars in that folder, in the folder's own order as `java` does.
pub fn expand(class_path: &OsStr) -> OsString {
    if !class_path.as_bytes().contains(&b'*') {
        return class_path.into();
    }
    let expand_entry = |entry: OsString| jars(&entry).filter(|jars| !jars.is_empty()).unwrap_or_else(|| vec![entry]);
    let entries: Vec<OsString> = env::split_paths(class_path).flat_map(|entry| expand_entry(entry.into())).collect();
    entries.join(OsStr::new(":"))
}

/// The jars that `entry` stands for, if it is a wildcard.
fn jars(entry: &OsStr) -> Option<Vec<OsString>> {
    let folder = entry.as_bytes().strip_suffix(b"*").filter(|folder| matches!(folder, [] | [.., b'/']))?;
    let folder = OsStr::from_bytes(folder);
    if Path::new(entry).exists() {
        return None;
    }
    let is_jar = |name: &[u8]| (name.ends_with(b".jar") || name.ends_with(b".JAR")) && !name.contains(&b':');
    let names = fs::read_dir(concat(folder, ".")).ok()?.filter_map(|child| Some(child.ok()?.file_name()));
    Some(names.filter(|name| is_jar(name.as_bytes())).map(|name| concat(folder, name)).collect())
}
