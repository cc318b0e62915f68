use std::borrow::Cow;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use classfile::constpool::{Mutf8, Mutf8Buf};
use parking_lot::Mutex;
use zip::{ZipArchive, ZipReadOptions};

use super::{Error, Found, Scope, Source, class_name, file_name};

const MANIFEST: &str = "META-INF/MANIFEST.MF";
const VERSIONS: &str = "META-INF/versions/";
/// Deflate can do no better than this.
const MAX_RATIO: u64 = 1032;

/// A jar, or any zip file of classes. It may be zip64, and may follow a prefix such as a shell script.
#[derive(Debug)]
pub struct Jar {
    path: PathBuf,
    length: u64,
    archive: Mutex<ZipArchive<BufReader<File>>>,
    /// The folders of `META-INF/versions` to search first, newest first.
    releases: Vec<u16>,
}

impl Jar {
    /// Reads the directory of the jar at `path`. Versioned entries are ignored until [`Jar::for_release`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|cause| Error::new(path, cause))?;
        let length = file.metadata().map_err(|cause| Error::new(path, cause))?.len();
        let archive = ZipArchive::new(BufReader::new(file)).map_err(|why| Error::damaged(path, why.to_string()))?;
        Ok(Self { path: path.into(), length, archive: Mutex::new(archive), releases: Vec::new() })
    }

    /// Sees the jar as Java `release` (17, say) does: if it is multi-release, the newest entries that are not too new
    /// hide the others.
    pub fn for_release(mut self, release: u16) -> Result<Self, Error> {
        self.releases.clear();
        if self.attribute("Multi-Release")?.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            let entries = self.entries();
            let releases = entries.iter().filter_map(|entry| Some(split_version(entry)?.0));
            self.releases = releases.filter(|found| (8..=release).contains(found) && release > 8).collect();
            self.releases.sort_unstable_by(|a, b| b.cmp(a));
            self.releases.dedup();
        }
        Ok(self)
    }

    /// The contents of the entry named exactly `entry`. Of duplicates the last counts, as in the JDK.
    pub fn read(&self, entry: &str) -> Result<Option<Vec<u8>>, Error> {
        let damaged = |why: &dyn std::fmt::Display| Error::damaged(&self.path, format!("{entry}: {why}"));
        let mut archive = self.archive.lock();
        let Some(index) = archive.index_for_name_raw(entry.as_bytes()) else { return Ok(None) };
        // The JDK does not look at checksums.
        let file = archive
            .by_index_with_options(index, ZipReadOptions::new().ignore_crc32(true))
            .map_err(|why| damaged(&why))?;
        let (size, stored) = (file.size(), file.compressed_size());
        if stored > self.length || size / MAX_RATIO > stored {
            return Err(damaged(&format_args!("its size of {size} bytes is more than the file can hold")));
        }
        let mut bytes = Vec::with_capacity(size.min(1 << 20) as usize);
        file.take(size).read_to_end(&mut bytes).map_err(|why| damaged(&why))?;
        Ok(Some(bytes))
    }

    /// A main attribute of the manifest, such as `Main-Class`. The name's case does not matter.
    pub fn attribute(&self, name: &str) -> Result<Option<String>, Error> {
        let manifest = match self.read(MANIFEST)? {
            None => match self.entries().iter().rfind(|entry| entry.eq_ignore_ascii_case(MANIFEST)) {
                Some(entry) => self.read(entry)?,
                None => None,
            },
            manifest => manifest,
        };
        Ok(manifest.and_then(|manifest| main_attribute(&manifest, name)))
    }

    fn entries(&self) -> Vec<String> {
        // A jar's names are UTF-8, whatever its flags say.
        self.archive.lock().file_names_raw().map(|name| String::from_utf8_lossy(name).into_owned()).collect()
    }
}

impl Source for Jar {
    fn find(&self, name: &Mutf8, scope: Scope<'_>) -> Found<'_> {
        let Some(file) = file_name(name).filter(|_| scope.covers_class_path()) else { return Ok(None) };
        for release in &self.releases {
            if let Some(bytes) = self.read(&format!("{VERSIONS}{release}/{file}"))? {
                return Ok(Some(Cow::Owned(bytes)));
            }
        }
        Ok(self.read(&file)?.map(Cow::Owned))
    }

    fn origin(&self, _: &Mutf8) -> String {
        self.path.display().to_string()
    }

    fn names(&self) -> Result<Vec<Mutf8Buf>, Error> {
        let entries = self.entries();
        let visible = entries.iter().map(|entry| match split_version(entry) {
            Some((release, file)) if self.releases.contains(&release) => file,
            _ => entry,
        });
        Ok(visible.collect::<hashbrown::HashSet<_>>().into_iter().filter_map(class_name).collect())
    }
}

fn split_version(entry: &str) -> Option<(u16, &str)> {
    let (release, file) = entry.strip_prefix(VERSIONS)?.split_once('/')?;
    Some((release.parse().ok()?, file))
}

fn main_attribute(manifest: &[u8], name: &str) -> Option<String> {
    // Lines are joined as bytes, since a line may wrap inside a character.
    let mut lines: Vec<Vec<u8>> = Vec::new();
    let mut rest = manifest;
    // A last line with no end does not count, as in the JDK.
    while let Some(end) = rest.iter().position(|byte| b"\r\n".contains(byte)) {
        match (&rest[..end], lines.last_mut()) {
            ([], _) => break,
            ([b' ', more @ ..], Some(line)) => line.extend_from_slice(more),
            (line, _) => lines.push(line.to_vec()),
        }
        rest = &rest[end + if rest[end..].starts_with(b"\r\n") { 2 } else { 1 }..];
    }
    lines.iter().rev().find_map(|line| {
        let line = String::from_utf8_lossy(line);
        let (key, value) = line.split_once(": ")?;
        key.eq_ignore_ascii_case(name).then(|| value.to_owned())
    })
}
