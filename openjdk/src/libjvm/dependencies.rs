//! Loads a library with what it needs from the JDK and from the VM.

use std::ffi::CString;
use std::mem;
use std::path::Path;

use runtime::native::{Kind, Layout, Library, LibraryError, Location, SymbolImage, Upcall, imports};

/// Loads the library at `path`. As under `java`, it may depend on those in `jdk_lib`. It may also import `JVM_*`
/// functions that Cortado does not know, which throw when they are called.
///
/// The dynamic linker reports one missing piece at a time, of any library in the dependency tree, so each is supplied
/// in turn. A library that lacks nothing costs nothing extra.
///
/// # Errors
/// If the dynamic linker refuses the library for another reason.
///
/// # Safety
/// As for [`Library::open`].
pub(crate) unsafe fn open_library(path: &Path, jdk_lib: &Path) -> Result<Library, LibraryError> {
    let mut previous_message = String::new();
    loop {
        // SAFETY: passed on to the caller.
        let error = match unsafe { Library::open(path) } {
            Ok(library) => return Ok(library),
            Err(error) => error,
        };
        let message = error.to_string();
        let missing_file = message.split_once(": ").map(|(name, _)| name).filter(|name| !name.contains('/'));
        if message == previous_message {
            return Err(error);
        } else if let Some((importer, _)) = message.split_once(": undefined symbol: JVM_") {
            define_missing_functions(importer.as_ref())?;
        } else if let Some(dependency) = missing_file.map(|name| jdk_lib.join(name)).filter(|path| path.is_file()) {
            // SAFETY: the library is the JDK's own.
            unsafe { open_library(&dependency, jdk_lib) }?;
        } else {
            return Err(error);
        }
        previous_message = message;
    }
}

/// Defines each undefined `JVM_*` symbol that `importer` imports, as a function that throws an error with its name.
fn define_missing_functions(importer: &Path) -> Result<(), LibraryError> {
    let process = Library::this_process();
    let is_defined = |name: &str| CString::new(name).ok().and_then(|name| process?.symbol(&name)).is_some();
    let mut image = SymbolImage::libjvm();
    for name in imports(importer)?.into_iter().filter(|name| name.starts_with("JVM_") && !is_defined(name)) {
        let layout = Layout { parameters: &[], results: &[Location::Integer(0)], result: Kind::Long };
        let own_name = name.clone();
        if let Ok(stub) = Upcall::new(layout, move |_| super::throw_unimplemented(&own_name) as u64) {
            image.define(&name, stub.function());
            // The image is never unloaded.
            mem::forget(stub);
        }
    }
    // SAFETY: the functions read no argument.
    unsafe { image.load() }.map(drop)
}
