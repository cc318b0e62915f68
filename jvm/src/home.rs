//! A drop-in Java home: links to a JDK's files, with copies of this program as `bin/java` and the JDK's tools.
//!
//! They are copies because start scripts follow a link from `java` to find their home, and because a wrapper
//! script's shell would drop environment variables whose names have dots.

use std::collections::HashSet;
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use openjdk::Jdk;

use crate::error::{Error, Result};
use crate::tools;

/// Marks a home, and lists the paths written into it, one a line.
const MANIFEST: &str = ".cortado-home";

/// The home that this program is in, and its name in `bin`.
pub fn current() -> Option<(PathBuf, OsString)> {
    let program = find_executable().ok()?;
    let home = program.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
    home.join(MANIFEST).exists().then(|| (home.into(), program.file_name().unwrap_or_default().into()))
}

/// This program's path, with links resolved.
fn find_executable() -> io::Result<PathBuf> {
    env::current_exe().or_else(|_| {
        // Without `/proc`, there is still the path that was given to `execve`.
        // SAFETY: Linux gives every process that entry, a C string that is never freed.
        let path =
            unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(libc::getauxval(libc::AT_EXECFN) as usize)) };
        fs::canonicalize(OsStr::from_bytes(path.to_bytes()))
    })
}

/// Writes a home for `jdk` in `folder`, which must be new, empty, or a home that this function wrote.
pub fn make(folder: &Path, jdk: &Jdk) -> Result<()> {
    let failed = |error| Error::MakeHome(folder.into(), error);
    fs::create_dir_all(folder).map_err(failed)?;
    let present = walk(folder, Path::new("")).map_err(failed)?;
    if let Some(stranger) = first_stranger(folder, &present) {
        return Err(Error::HomeInUse(folder.into(), stranger.clone()));
    }
    write(folder, jdk, &present).map_err(failed)
}

/// All that is under `home`, relative to it, with each folder after what it holds. Links are not followed.
fn walk(home: &Path, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for child in fs::read_dir(home.join(folder))? {
        let child = child?;
        let path = folder.join(child.file_name());
        if child.file_type()?.is_dir() && (path == Path::new("bin") || path == Path::new("lib")) {
            paths.extend(walk(home, &path)?);
        }
        paths.push(path);
    }
    Ok(paths)
}

fn first_stranger<'a>(home: &Path, present: &'a [PathBuf]) -> Option<&'a PathBuf> {
    let manifest = fs::read(home.join(MANIFEST)).unwrap_or_default();
    let listed: HashSet<&Path> = manifest.split(|&byte| byte == b'\n').map(|l| OsStr::from_bytes(l).as_ref()).collect();
    let is_link = |path: &Path| !(path.starts_with("bin") || path == Path::new("lib") || path == Path::new(MANIFEST));
    present.iter().find(|path| !listed.contains(path.as_path()) || is_link(path) != home.join(path).is_symlink())
}

fn write(home: &Path, jdk: &Jdk, present: &[PathBuf]) -> io::Result<()> {
    // Read before anything is removed: this program, and `jdk`, may be the old home's.
    let program = fs::read(find_executable()?)?;
    let source = match jdk.home.join(MANIFEST).exists() {
        true => fs::read_link(jdk.home.join("lib/modules"))?.ancestors().nth(2).unwrap_or(&jdk.home).into(),
        false => jdk.home.clone(),
    };
    let (mut launchers, mut links): (Vec<_>, Vec<_>) =
        walk(&source, Path::new(""))?.into_iter().partition(|path| path.starts_with("bin"));
    launchers.retain(|path| path.file_name().and_then(tools::find).is_some());
    // What would start HotSpot is left out.
    links.retain(|path| {
        !(path == Path::new("lib") || path.ends_with("jexec") || source.join(path).join("libjvm.so").exists())
    });

    for path in present.iter().filter(|path| !path.ends_with(MANIFEST)).map(|path| home.join(path)) {
        if path.symlink_metadata()?.is_dir() { fs::remove_dir(path)? } else { fs::remove_file(path)? }
    }
    let own = [MANIFEST, "bin", "bin/java", "lib"].map(OsStr::new);
    let listed: Vec<&OsStr> = own.into_iter().chain(launchers.iter().chain(&links).map(|p| p.as_os_str())).collect();
    fs::write(home.join(MANIFEST), listed.join(OsStr::new("\n")).as_bytes())?;
    fs::create_dir(home.join("bin"))?;
    fs::create_dir(home.join("lib"))?;
    let java = home.join("bin/java");
    io::Write::write_all(&mut fs::File::options().write(true).create_new(true).mode(0o777).open(&java)?, &program)?;
    launchers.iter().try_for_each(|tool| fs::hard_link(&java, home.join(tool)))?;
    links.iter().try_for_each(|path| symlink(source.join(path), home.join(path)))
}
