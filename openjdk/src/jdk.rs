//! Finds an installed OpenJDK, by reading its `release` file or its image. No program is run.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io};

use runtime::classfile;
use runtime::loader::source::Jimage;

/// Folders whose children are Java homes, on the common Linux distributions and container images.
const SYSTEM_FOLDERS: &[&str] = &["/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt/java"];
/// The same, inside the user's home folder: SDKMAN!'s and IntelliJ's.
const USER_FOLDERS: &[&str] = &[".sdkman/candidates/java", ".jdks"];

const IMAGE: &str = "lib/modules";

/// An installed OpenJDK whose class library Cortado can boot. A JRE or a `jlink` image counts as one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jdk {
    /// The folder that holds `lib/modules`, with links resolved: the value of `java.home`.
    pub home: PathBuf,
    /// The feature version, such as 17.
    pub feature: u32,
    /// The full version, such as `17.0.15`: the value of `java.version`.
    pub version: String,
}

/// Why a folder is no JDK that Cortado can boot.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JdkFault {
    /// The folder itself cannot be reached.
    #[error("cannot be opened: {0}")]
    Unreachable(#[source] io::Error),
    /// It lacks this file, which every Java home has.
    #[error("is not a Java home: it has no readable `{0}`")]
    Missing(&'static str),
    /// Neither a `release` file nor its image names a version.
    #[error("is not a Java home: neither `release` nor `lib/modules` gives its version")]
    NoVersion,
    /// It has this version, which is not one of [`Jdk::SUPPORTED`].
    #[error("is Java {0}, which is not supported")]
    Unsupported(String),
}

/// No JDK was found that Cortado can boot. The message says what was found and what to install.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub struct JdkError {
    /// The folders that were tried, each with its fault.
    pub rejected: Vec<(PathBuf, JdkFault)>,
    /// Whether the folder came from the `JAVA_HOME` variable.
    pub from_java_home: bool,
}

impl fmt::Display for JdkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rejected.is_empty() {
            writeln!(f, "no JDK was found in JAVA_HOME, on PATH or in {}.", SYSTEM_FOLDERS.join(", "))?;
        }
        for (home, fault) in &self.rejected {
            let origin = if self.from_java_home { " (from JAVA_HOME)" } else { "" };
            writeln!(f, "{}{origin} {fault}.", home.display())?;
        }
        let versions: Vec<String> = Jdk::SUPPORTED.iter().map(u32::to_string).collect();
        write!(
            f,
            "Cortado needs the class library of OpenJDK {}. Install it (on Debian or Ubuntu: \
             `apt install openjdk-{}-jdk-headless`), or name its folder with --jdk or JAVA_HOME.",
            versions.join(" or "),
            versions[0],
        )
    }
}

impl Jdk {
    /// The feature versions that Cortado can boot, oldest first.
    pub const SUPPORTED: &[u32] = &[17, 21, 25];

    /// The JDK at `named`, else at `JAVA_HOME`, else that of a `java` on `PATH`, else the newest in the system's
    /// usual folders. One that the user named is never passed over for another.
    pub fn find(named: Option<&Path>) -> Result<Self, JdkError> {
        let java_home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
        if let Some(home) = named.or(java_home.as_deref().map(Path::new)) {
            let refuse = |fault| JdkError { rejected: vec![(home.into(), fault)], from_java_home: named.is_none() };
            return Self::at(home).map_err(refuse);
        }
        let user = env::var_os("HOME").map(PathBuf::from);
        let user_folders = user.iter().flat_map(|user| USER_FOLDERS.iter().map(|folder| user.join(folder)));
        let folders = SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(user_folders);
        Self::search(&env::var_os("PATH").unwrap_or_default(), folders)
    }

    /// The JDK whose home is `home`.
    pub fn at(home: &Path) -> Result<Self, JdkFault> {
        let home = home.canonicalize().map_err(JdkFault::Unreachable)?;
        let release = fs::read(home.join("release")).unwrap_or_default();
        let (feature, version) = match parse_release(&String::from_utf8_lossy(&release)) {
            Some(version) => version,
            None if home.join(IMAGE).is_file() => read_image_version(&home).ok_or(JdkFault::NoVersion)?,
            None => return Err(JdkFault::Missing(IMAGE)),
        };
        if !Self::SUPPORTED.contains(&feature) {
            return Err(JdkFault::Unsupported(version));
        }
        match [IMAGE, "lib/libjava.so"].into_iter().find(|file| !home.join(file).is_file()) {
            Some(file) => Err(JdkFault::Missing(file)),
            None => Ok(Self { home, feature, version }),
        }
    }

    /// The text of the VM options that `jlink --add-options` has stored in the image, if any.
    pub fn read_image_options(&self) -> Option<Vec<u8>> {
        // An image that cannot be read is reported by the boot.
        let image = Jimage::open(self.home.join(IMAGE)).ok()?;
        Some(image.resource("java.base", "jdk/internal/vm/options").ok()??.into_owned())
    }

    fn search(path: &OsString, folders: impl Iterator<Item = PathBuf>) -> Result<Self, JdkError> {
        let mut rejected: Vec<(PathBuf, JdkFault)> = Vec::new();
        // Version managers' shims and stray folders are no JDKs at all, and so not worth a mention.
        let mut consider = |home: PathBuf| match Self::at(&home) {
            Ok(jdk) => Some(jdk),
            Err(JdkFault::Unreachable(_) | JdkFault::Missing(IMAGE)) => None,
            Err(fault) => {
                if rejected.iter().all(|(seen, _)| *seen != home) {
                    rejected.push((home, fault));
                }
                None
            }
        };
        let on_path = env::split_paths(path).filter_map(|folder| home_of_launcher(&folder.join("java")));
        let found = on_path.into_iter().find_map(&mut consider).or_else(|| {
            let children = folders.filter_map(|folder| fs::read_dir(folder).ok()).flatten();
            let mut homes: Vec<PathBuf> = children.filter_map(|child| child.ok()?.path().canonicalize().ok()).collect();
            homes.sort();
            homes.into_iter().filter_map(&mut consider).min_by_key(|jdk| Reverse(numbers(&jdk.version)))
        });
        found.ok_or(JdkError { rejected, from_java_home: false })
    }
}

/// The home whose `bin` holds `launcher`, after links such as Debian's alternatives.
fn home_of_launcher(launcher: &Path) -> Option<PathBuf> {
    // One `stat` is cheaper than a failed `realpath`, and most folders on PATH have no `java`.
    let launcher = launcher.is_file().then(|| launcher.canonicalize().ok())??;
    Some(launcher.parent()?.parent()?.into())
}

/// The feature version and the full version in the text of a `release` file.
fn parse_release(release: &str) -> Option<(u32, String)> {
    parse_version(release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?.trim().trim_matches('"'))
}

/// The feature version and the full version of the module `java.base` in the image of `home`.
fn read_image_version(home: &Path) -> Option<(u32, String)> {
    let image = Jimage::open(home.join(IMAGE)).ok()?;
    let bytes = image.resource("java.base", "module-info.class").ok()??;
    let file = classfile::parse(&bytes).ok()?;
    parse_version(&file.pool().utf8(file.attributes().module().ok()??.version?).ok()?.to_string())
}

fn parse_version(version: &str) -> Option<(u32, String)> {
    match numbers(version)[..] {
        // Up to 8, versions read `1.8.0_392`.
        [1, feature, ..] | [feature, ..] => Some((feature, version.into())),
        [] => None,
    }
}

fn numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(folder: &Path, name: &str, version: &str) -> PathBuf {
        let home = folder.canonicalize().unwrap().join(name);
        for file in ["bin/java", "lib/modules", "lib/libjava.so"].map(|file| home.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        fs::write(home.join("release"), format!("JAVA_VERSION_DATE=\"1\"\r\nJAVA_VERSION=\"{version}\"\r\n")).unwrap();
        home
    }

    fn search(path: &[&Path], folder: &Path) -> Result<Jdk, JdkError> {
        Jdk::search(&env::join_paths(path).unwrap(), [folder.to_owned()].into_iter())
    }

    #[test]
    fn every_form_of_version_gives_its_feature() {
        for (version, feature) in [("1.8.0_392", 8), ("11", 11), ("17.0.15", 17), ("26-ea", 26)] {
            assert_eq!(parse_release(&format!("JAVA_VERSION=\"{version}\"")), Some((feature, version.into())));
        }
        assert_eq!(parse_release("JAVA_VERSION=\"\""), None);
    }

    #[test]
    fn a_linked_launcher_on_the_path_beats_the_newest_installed() {
        let (jdks, bin) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (old, new) = (install(jdks.path(), "z é", "17.0.9"), install(jdks.path(), "new", "17.0.10"));
        assert_eq!(search(&[bin.path()], jdks.path()).unwrap().home, new);
        std::os::unix::fs::symlink(old.join("bin/java"), bin.path().join("java")).unwrap();
        assert_eq!(search(&[bin.path()], jdks.path()).unwrap().home, old);
    }

    #[test]
    fn an_unsupported_jdk_is_named_once_or_passed_over() {
        let jdks = tempfile::tempdir().unwrap();
        let bin = install(jdks.path(), "eleven", "11.0.2").join("bin");
        let message = search(&[&bin], jdks.path()).unwrap_err().to_string();
        assert_eq!(message.matches("eleven is Java 11.0.2").count(), 1, "{message}");
        let supported = install(jdks.path(), "seventeen", "17");
        assert_eq!(search(&[&bin], jdks.path()).unwrap().home, supported);
        assert!(Jdk::find(bin.parent()).is_err());
    }

    #[test]
    fn with_no_jdk_the_message_says_what_to_install() {
        let message = search(&[], tempfile::tempdir().unwrap().path()).unwrap_err().to_string();
        assert!(message.contains("no JDK was found") && message.contains("apt install openjdk-17"), "{message}");
    }
}
