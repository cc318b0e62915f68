use std::env;
use std::path::PathBuf;

/// `JAVA_HOME`, or else the JDK of the `javac` on the path.
pub fn java_home() -> PathBuf {
    env::var_os("JAVA_HOME").map(PathBuf::from).unwrap_or_else(|| {
        let path = env::var_os("PATH").unwrap_or_default();
        let javac = env::split_paths(&path).find_map(|folder| folder.join("javac").canonicalize().ok());
        javac.expect("a JDK is needed: set JAVA_HOME").ancestors().nth(2).unwrap().into()
    })
}
