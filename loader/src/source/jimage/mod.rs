//! The JDK's `lib/modules`: a header, a perfect hash table of paths, their attributes, strings, then the contents.

mod compression;

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use classfile::constpool::{Mutf8, Mutf8Buf};
use memmap2::Mmap;

use super::{Error, Found, Scope, Source};

const MAGIC: u32 = 0xCAFE_DADA;
const VERSION: u32 = 0x0001_0000;
const HEADER_SIZE: usize = 28;
const HASH_MULTIPLIER: u32 = 0x0100_0193;
/// The fewest reads between two releases of pages. Mapping them again costs about as much as loading four classes.
const READS_PER_RELEASE: usize = 96;

/// The image in which a JDK keeps its modules, mapped into memory. Classes borrow their bytes from the mapping, and a
/// search allocates nothing, unless `jlink` compressed the image.
#[derive(Debug)]
pub struct Jimage {
    path: PathBuf,
    map: Mmap,
    slots: usize,
    locations: Range<usize>,
    strings: Range<usize>,
    reads: AtomicUsize,
    /// The count of reads at which pages are next released; zero for never.
    next_release: AtomicUsize,
}

/// One resource's attributes. The first four are offsets of strings.
#[derive(Clone, Copy)]
struct Location {
    module: usize,
    parent: usize,
    base: usize,
    extension: usize,
    offset: usize,
    compressed_size: usize,
    size: usize,
}

impl Jimage {
    /// Maps the image at `path`, usually `$JAVA_HOME/lib/modules`. The file must not be changed in place while it is
    /// open; replacing it, as package managers do, is fine.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|cause| Error::new(path, cause))?;
        // SAFETY: the mapping is read-only, and a JDK's image is never written once installed; every JVM maps it so.
        let map = unsafe { Mmap::map(&file) }.map_err(|cause| Error::new(path, cause))?;
        let header = |index: usize| word(&map, 4 * index).unwrap_or(0);
        if header(0) != MAGIC {
            return Err(Error::damaged(path, "not a jimage file for this machine"));
        }
        if header(1) != VERSION {
            let (major, minor) = (header(1) >> 16, header(1) & 0xFFFF);
            return Err(Error::damaged(path, format!("jimage version {major}.{minor} is not supported")));
        }
        let locations = HEADER_SIZE as u64 + 8 * u64::from(header(4));
        let strings = locations + u64::from(header(5));
        let contents = strings + u64::from(header(6));
        if contents > map.len() as u64 {
            return Err(Error::damaged(path, "the jimage file is truncated"));
        }
        let (slots, locations, strings) =
            (header(4) as usize, locations as usize..strings as usize, strings as usize..contents as usize);
        Ok(Self { path: path.into(), map, slots, locations, strings, reads: 0.into(), next_release: 0.into() })
    }

    /// Unmaps the pages of resources read so far; those used again come back by themselves. The kernel maps
    /// sixteen pages for each one touched, so most are never used at all.
    ///
    /// From now on the image does this itself, whenever a good many more resources have been read.
    pub fn release_pages(&self) {
        let reads = self.reads.load(Relaxed);
        self.next_release.store(reads + READS_PER_RELEASE.max(reads / 6), Relaxed);
        #[cfg(unix)]
        {
            let (start, advice) = (self.strings.end, memmap2::UncheckedAdvice::DontNeed);
            // SAFETY: the mapping is a read-only one of a file, so dropping pages changes no byte.
            let _ = unsafe { self.map.unchecked_advise_range(advice, start, self.map.len() - start) };
        }
    }

    /// The whole file.
    pub fn mapping(&self) -> &[u8] {
        &self.map
    }

    /// The resource at `path` (`java/lang/Object.class`) in `module` (`java.base`).
    pub fn resource(&self, module: &str, path: &str) -> Found<'_> {
        self.contents(module.as_bytes(), path.as_bytes(), b"")
    }

    /// The module that holds the classes of `package`, whose parts are separated by slashes or dots.
    pub fn module_of(&self, package: &Mutf8) -> Option<&str> {
        let dotted: smallvec::SmallVec<[u8; 128]> =
            package.as_bytes().iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        // Pairs of words: whether the module has only subpackages here, and its name.
        let mut modules = self.stored(self.locate(b"packages", &dotted, b"")?)?.chunks_exact(8);
        let module = modules.find(|pair| word(pair, 0) == Some(0))?;
        str::from_utf8(self.string(word(module, 4)? as usize)?).ok()
    }

    /// Every resource, as its module and its path there.
    pub fn resources(&self) -> impl Iterator<Item = (&str, String)> {
        (0..self.slots).filter_map(|slot| {
            let location = self.location(slot)?;
            let text = |offset| str::from_utf8(self.string(offset)?).ok();
            let module = text(location.module).filter(|module| !["", "modules", "packages"].contains(module))?;
            let (parent, base, extension) = (text(location.parent)?, text(location.base)?, text(location.extension)?);
            let (slash, dot) = (if parent.is_empty() { "" } else { "/" }, if extension.is_empty() { "" } else { "." });
            Some((module, format!("{parent}{slash}{base}{dot}{extension}")))
        })
    }

    fn contents(&self, module: &[u8], path: &[u8], suffix: &[u8]) -> Found<'_> {
        let Some(location) = self.locate(module, path, suffix) else { return Ok(None) };
        if self.reads.fetch_add(1, Relaxed) + 1 == self.next_release.load(Relaxed) {
            self.release_pages();
        }
        let damaged = |why: &str| Error::damaged(&self.path, format!("{}: {why}", String::from_utf8_lossy(path)));
        let stored = self.stored(location).ok_or_else(|| damaged("lies beyond the end of the file"))?;
        if location.compressed_size == 0 {
            return Ok(Some(Cow::Borrowed(stored)));
        }
        compression::expand(self, stored).map(Some).map_err(damaged)
    }

    /// Finds `/module/path` + `suffix`.
    fn locate(&self, module: &[u8], path: &[u8], suffix: &[u8]) -> Option<Location> {
        let slot_for = |seed: u32| {
            let mix = |hash: u32, &byte: &u8| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte);
            let hash = [b"/", module, b"/", path, suffix].iter().fold(seed, |hash, part| part.iter().fold(hash, mix));
            ((hash & 0x7FFF_FFFF) as usize).checked_rem(self.slots)
        };
        let slot = match word(&self.map, HEADER_SIZE + 4 * slot_for(HASH_MULTIPLIER)?)? as i32 {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => slot_for(seed as u32)?,
        };
        // The hash is perfect only for the paths that are there.
        let location = self.location(slot)?;
        let mut rest = path;
        if location.parent != 0 {
            rest = self.strip_string(rest, location.parent)?.strip_prefix(b"/")?;
        }
        rest = self.strip_string(rest, location.base)?;
        rest = match (rest, suffix) {
            ([], rest) | (rest, []) => rest,
            _ => return None,
        };
        if location.extension != 0 {
            rest = self.strip_string(rest.strip_prefix(b".")?, location.extension)?;
        }
        (rest.is_empty() && self.strip_string(module, location.module)?.is_empty()).then_some(location)
    }

    fn location(&self, slot: usize) -> Option<Location> {
        let table = self.map[..self.locations.start].get(HEADER_SIZE + 4 * self.slots..)?;
        let mut bytes = self.map[self.locations.clone()].get(word(table, slot.checked_mul(4)?)? as usize..)?;
        let mut values = [0; 8];
        loop {
            // Five bits of kind, three of length less one, then a big-endian value.
            let (&tag, rest) = bytes.split_first()?;
            if tag >> 3 == 0 {
                let [_, module, parent, base, extension, offset, compressed_size, size] = values;
                return Some(Location { module, parent, base, extension, offset, compressed_size, size });
            }
            let value;
            (value, bytes) = rest.split_at_checked(usize::from(tag & 7) + 1)?;
            *values.get_mut(usize::from(tag >> 3))? = value.iter().fold(0, |all, &byte| all << 8 | usize::from(byte));
        }
    }

    fn stored(&self, location: Location) -> Option<&[u8]> {
        let size = if location.compressed_size == 0 { location.size } else { location.compressed_size };
        self.map[self.strings.end..].get(location.offset..)?.get(..size)
    }

    fn string(&self, offset: usize) -> Option<&[u8]> {
        let rest = self.map[self.strings.clone()].get(offset..)?;
        Some(&rest[..rest.iter().position(|&byte| byte == 0)?])
    }

    fn strip_string<'t>(&self, text: &'t [u8], offset: usize) -> Option<&'t [u8]> {
        text.strip_prefix(self.string(offset)?)
    }
}

impl Source for Jimage {
    fn find(&self, name: &Mutf8, scope: Scope<'_>) -> Found<'_> {
        let module = match scope {
            Scope::Module(module) => Some(module),
            Scope::Any => self.module_of(crate::names::package_of(name)),
            Scope::Unnamed => None,
        };
        module.map_or(Ok(None), |module| self.contents(module.as_bytes(), name.as_bytes(), b".class"))
    }

    fn origin(&self, name: &Mutf8) -> String {
        format!("jrt:/{}", self.module_of(crate::names::package_of(name)).unwrap_or_default())
    }

    fn names(&self) -> Result<Vec<Mutf8Buf>, Error> {
        Ok(self.resources().filter_map(|(_, path)| super::class_name(&path)).collect())
    }
}

/// An image has the byte order of the machine that it is for.
fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}
