//! Where class files come from: folders, jars, the JDK's image, memory, or a [`Source`] of your own.

mod folder;
#[cfg(feature = "zip")]
mod jar;
mod jimage;
mod memory;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use classfile::constpool::{Mutf8, Mutf8Buf};

pub use folder::Folder;
#[cfg(feature = "zip")]
pub use jar::Jar;
pub use jimage::Jimage;
pub use memory::Memory;

/// What a search gives: the bytes, borrowed where that is possible, or `None` if there is no such file.
pub type Found<'s> = Result<Option<Cow<'s, [u8]>>, Error>;

/// A place that holds class files. Names are in internal form, with no `.class`: `java/lang/String`.
pub trait Source: Send + Sync {
    /// The class file stored for `name`, if it lies within `scope`.
    fn find(&self, name: &Mutf8, scope: Scope<'_>) -> Found<'_>;

    /// Tells people where the class `name` is kept: a path or a URL.
    fn origin(&self, name: &Mutf8) -> String;

    /// Every class here, in any order, for [`Universe::conflicts`](crate::Universe::conflicts). A source that cannot
    /// list its classes gives none.
    fn names(&self) -> Result<Vec<Mutf8Buf>, Error> {
        Ok(Vec::new())
    }
}

/// Which modules a search covers. Only the boot loader of a [modular](crate::Options::modular) universe narrows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope<'a> {
    /// Any module, or none.
    Any,
    /// Classes outside named modules, as on a class path.
    Unnamed,
    /// The module of this name.
    Module(&'a str),
}

impl Scope<'_> {
    /// Whether a class path entry, which knows no modules, is to be searched.
    pub fn covers_class_path(self) -> bool {
        !matches!(self, Self::Module(_))
    }
}

/// A source could not be opened or read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    /// The file at fault.
    pub path: PathBuf,
    /// What went wrong. Damaged contents are [`io::ErrorKind::InvalidData`].
    pub cause: io::Error,
}

impl Error {
    /// An error in the file at `path`.
    pub fn new(path: impl Into<PathBuf>, cause: impl Into<io::Error>) -> Self {
        Self { path: path.into(), cause: cause.into() }
    }

    fn damaged(path: &Path, why: impl Into<String>) -> Self {
        Self::new(path, io::Error::new(io::ErrorKind::InvalidData, why.into()))
    }
}

/// Opens a class path entry: a folder, or else a jar.
pub fn open(path: impl AsRef<Path>) -> Result<Box<dyn Source>, Error> {
    let path = path.as_ref();
    if path.metadata().map_err(|cause| Error::new(path, cause))?.is_dir() {
        return Ok(Box::new(Folder::new(path)));
    }
    #[cfg(feature = "zip")]
    return Ok(Box::new(Jar::open(path)?));
    #[cfg(not(feature = "zip"))]
    Err(Error::new(path, io::Error::new(io::ErrorKind::Unsupported, "reading a jar needs the `zip` feature")))
}

/// Offers a class path entry as part of a named module, as `--patch-module` does. Add it before the image.
#[derive(Debug)]
pub struct Patch<S> {
    module: String,
    source: S,
}

impl<S: Source> Patch<S> {
    /// Puts the classes of `source` into `module`.
    pub fn new(module: impl Into<String>, source: S) -> Self {
        Self { module: module.into(), source }
    }
}

impl<S: Source> Source for Patch<S> {
    fn find(&self, name: &Mutf8, scope: Scope<'_>) -> Found<'_> {
        if scope == Scope::Any || scope == Scope::Module(&self.module) {
            self.source.find(name, Scope::Any)
        } else {
            Ok(None)
        }
    }

    fn origin(&self, name: &Mutf8) -> String {
        self.source.origin(name)
    }

    fn names(&self) -> Result<Vec<Mutf8Buf>, Error> {
        self.source.names()
    }
}

macro_rules! forward_source {
    ($($pointer:ty),*) => {$(
        impl<S: Source + ?Sized> Source for $pointer {
            fn find(&self, name: &Mutf8, scope: Scope<'_>) -> Found<'_> {
                (**self).find(name, scope)
            }

            fn origin(&self, name: &Mutf8) -> String {
                (**self).origin(name)
            }

            fn names(&self) -> Result<Vec<Mutf8Buf>, Error> {
                (**self).names()
            }
        }
    )*};
}

forward_source!(Box<S>, Arc<S>, &S);

/// The relative path of a class's file. `None` for a name that no class can have, so none leads out of a folder.
fn file_name(name: &Mutf8) -> Option<String> {
    let legal = |part: &[u8]| !part.is_empty() && !part.contains(&b'.');
    let name = name.as_bytes().split(|&byte| byte == b'/').all(legal).then(|| name.to_string_lossy())?;
    (!name.contains('\0')).then(|| format!("{name}.class"))
}

/// The class that a relative path holds, if it holds one that can be loaded.
fn class_name(path: &str) -> Option<Mutf8Buf> {
    let name = path.strip_suffix(".class")?;
    (name != "module-info" && !name.starts_with("META-INF/")).then(|| name.into())
}
