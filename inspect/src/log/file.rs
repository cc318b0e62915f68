//! A log file, and its rotation.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::SystemTime;

use super::Fault;
use crate::os::{self, Zone};

pub const MAX_FILE_COUNT: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rotation {
    /// How many older files are kept. With none, the file only grows.
    pub count: u64,
    /// The size at which a file is put aside. 0 is never.
    pub size: u64,
}

impl Default for Rotation {
    fn default() -> Self {
        Self { count: 5, size: 20 << 20 }
    }
}

impl Rotation {
    /// Applies options such as `filecount=5,filesize=1m`.
    pub fn set(&mut self, options: &str) -> Result<(), Fault> {
        for option in options.split(',').filter(|_| !options.is_empty()) {
            let bad = || Fault::OutputOption(option.into());
            match option.split_once('=') {
                Some(("filecount", count)) => {
                    self.count = count.parse().ok().filter(|&count| count <= MAX_FILE_COUNT).ok_or_else(bad)?;
                }
                Some(("filesize", size)) => self.size = bytes(size).ok_or_else(bad)?,
                // No message has more than one line.
                Some(("foldmultilines", "true" | "false")) => {}
                _ => return Err(bad()),
            }
        }
        Ok(())
    }
}

fn bytes(size: &str) -> Option<u64> {
    let size = size.to_ascii_lowercase();
    let scaled = [('k', 10), ('m', 20), ('g', 30), ('t', 40)].into_iter();
    let (digits, shift) =
        scaled.filter_map(|(unit, shift)| Some((size.strip_suffix(unit)?, shift))).next().unwrap_or((&size, 0));
    digits.parse::<u64>().ok()?.checked_mul(1 << shift)
}

/// Fills in `%p`, `%t` and `%hn`.
pub fn expand(mut name: &[u8]) -> PathBuf {
    let now = os::date(SystemTime::now(), Zone::Local, c"%Y-%m-%d_%H-%M-%S");
    let values = [("%p", std::process::id().to_string()), ("%t", now), ("%hn", os::host_name())];
    let mut path = Vec::new();
    while let Some((first, rest)) = name.split_first() {
        let found = values.iter().find_map(|(key, value)| Some((value.as_bytes(), name.strip_prefix(key.as_bytes())?)));
        let (piece, rest) = found.unwrap_or((std::slice::from_ref(first), rest));
        path.extend(piece);
        name = rest;
    }
    OsString::from_vec(path).into()
}

#[derive(Debug)]
pub struct LogFile {
    path: PathBuf,
    file: File,
    rotation: Rotation,
    written: u64,
    next_archive: u64,
}

impl LogFile {
    /// An earlier run's file is put aside, under a free number or else in place of the oldest.
    pub fn create(path: PathBuf, mut rotation: Rotation) -> io::Result<Self> {
        let existing = fs::symlink_metadata(&path).ok();
        // A pipe, a device, or a link such as `/dev/stdout` must stay where it is.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            rotation.count = 0;
        }
        let file = File::options().create(true).append(true).open(&path)?;
        let mut log = Self { path, file, rotation, written: 0, next_archive: 0 };
        let age = |number: &u64| fs::metadata(log.archive(*number)).and_then(|file| file.modified()).ok();
        match (0..rotation.count).min_by_key(age) {
            Some(number) if existing.is_some() => {
                log.next_archive = number;
                log.rotate()?;
            }
            None if existing.is_some_and(|existing| existing.is_file()) => log.file.set_len(0)?,
            _ => {}
        }
        Ok(log)
    }

    pub fn write(&mut self, line: &str) -> io::Result<()> {
        self.file.write_all(line.as_bytes())?;
        self.written += line.len() as u64;
        let Rotation { count, size } = self.rotation;
        if count > 0 && size > 0 && self.written >= size { self.rotate() } else { Ok(()) }
    }

    fn rotate(&mut self) -> io::Result<()> {
        self.written = 0;
        match fs::rename(&self.path, self.archive(self.next_archive)) {
            // Someone has tidied the file away.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            renamed => renamed?,
        }
        self.next_archive = (self.next_archive + 1) % self.rotation.count;
        self.file = File::options().create(true).append(true).open(&self.path)?;
        Ok(())
    }

    fn archive(&self, number: u64) -> PathBuf {
        let width = (self.rotation.count - 1).to_string().len();
        let mut name = self.path.clone().into_os_string();
        name.push(format!(".{number:0width$}"));
        name.into()
    }
}
