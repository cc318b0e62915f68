use std::borrow::Cow;
use std::fs;
use std::io::ErrorKind::{InvalidFilename, IsADirectory, NotADirectory, NotFound};
use std::path::{Component, Path, PathBuf};

use classfile::constpool::{Mutf8, Mutf8Buf};

use super::{Error, Found, Scope, Source, class_name, file_name};

/// A folder with a subfolder for each package. Files are read at each search, so changes show at once.
#[derive(Clone, Debug)]
pub struct Folder {
    root: PathBuf,
}

impl Folder {
    /// The folder at `root`, which need not exist yet.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }
}

impl Source for Folder {
    fn find(&self, name: &Mutf8, scope: Scope<'_>) -> Found<'_> {
        // On Windows a legal class name can still spell a drive or a root.
        let is_inside = |file: &String| Path::new(file).components().all(|part| matches!(part, Component::Normal(_)));
        let Some(file) = file_name(name).filter(|file| scope.covers_class_path() && is_inside(file)) else {
            return Ok(None);
        };
        let path = self.root.join(file);
        match fs::read(&path) {
            Ok(bytes) => Ok(Some(Cow::Owned(bytes))),
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | IsADirectory | InvalidFilename) => Ok(None),
            Err(cause) => Err(Error::new(path, cause)),
        }
    }

    fn origin(&self, _: &Mutf8) -> String {
        self.root.display().to_string()
    }

    fn names(&self) -> Result<Vec<Mutf8Buf>, Error> {
        let mut names = Vec::new();
        let mut packages = vec![(String::new(), Vec::new())];
        while let Some((package, mut above)) = packages.pop() {
            let folder = self.root.join(&package);
            let fail = |cause| Error::new(&folder, cause);
            // A symbolic link may lead back to a folder above.
            let real = folder.canonicalize().map_err(fail)?;
            if above.contains(&real) {
                continue;
            }
            above.push(real);
            for entry in fs::read_dir(&folder).map_err(fail)? {
                let entry = entry.map_err(fail)?;
                let Ok(file) = entry.file_name().into_string() else { continue };
                if entry.path().is_dir() {
                    packages.push((format!("{package}{file}/"), above.clone()));
                } else {
                    names.extend(class_name(&format!("{package}{file}")));
                }
            }
        }
        Ok(names)
    }
}
