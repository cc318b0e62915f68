//! The system properties that come from the VM, and text in the platform's encoding.

use std::env::consts::ARCH;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStrExt;

use runtime::native::jni_sys::{JNIEnv, jstring};
use runtime::{Env, Mode, Obj, Result, Thrown};

use crate::Options;
use crate::lang::string;
use crate::library::OpenJdk;

runtime::known! {
    mod version = "java/lang/VersionProps" {
        NUMBER: Reference = "VERSION_NUMBER";
        PRE_RELEASE: Reference = "VERSION_PRE";
        BUILD: Reference = "VERSION_BUILD";
    }
}

const BOOT_LIBRARY_PATH: &str = "sun.boot.library.path";

/// Decodes `text` as the JDK does file names and arguments.
pub(crate) fn platform_string<'a>(env: &'a Env, text: &OsStr) -> Result<Obj<'a>> {
    let decoder = text
        .as_bytes()
        .iter()
        .any(|byte| !byte.is_ascii())
        .then(|| OpenJdk::of(env).libjava.symbol(c"JNU_NewStringPlatform"));
    let (Some(Some(decoder)), Ok(bytes)) = (decoder, CString::new(text.as_bytes())) else {
        return env.new_string(&text.to_string_lossy());
    };
    // SAFETY: that is the function's type; it is called as a native method would be, and returns a local reference.
    unsafe {
        let decode: unsafe extern "C" fn(*mut JNIEnv, *const c_char) -> jstring = std::mem::transmute(decoder);
        let string = env.jni().with_frame(|| {
            let string = env.thread().mutator().outside(|| decode(env.jni().as_raw(), bytes.as_ptr()));
            env.raw(env.from_jobject(string))
        });
        env.local(string).ok_or(Thrown)
    }
}

/// The properties that come from the VM and its options. A later entry wins.
pub(crate) fn collect_vm_properties(env: &Env) -> Result<Vec<(OsString, OsString)>> {
    let options = &OpenJdk::of(env).options;
    let mut pairs: Vec<(OsString, OsString)> =
        defaults(options, env.vm().mode()).into_iter().map(|(key, value)| (key.into(), value)).collect();
    pairs.push(("java.vm.version".into(), format_vm_version(env)?.into()));
    pairs.extend(options.properties.iter().filter(|(key, _)| key != BOOT_LIBRARY_PATH).cloned());
    Ok(pairs)
}

/// Keys and values in turn, for `SystemProps`.
pub(crate) fn vm_properties(env: &Env) -> Result<Obj<'_>> {
    let pairs = collect_vm_properties(env)?;
    let words: Vec<_> = pairs.iter().flat_map(|(key, value)| [key, value]).collect();
    env.collect_array(string::CLASS.get(env)?, words, |env, word| platform_string(env, word).map(Some))
}

/// The class library's version, with Cortado's as its optional part. Tools parse it as a `Runtime.Version`.
fn format_vm_version(env: &Env) -> Result<String> {
    let constants = env.mirror(version::CLASS.initialised(env)?);
    let [number, pre_release, build] = [&version::NUMBER, &version::PRE_RELEASE, &version::BUILD]
        .map(|field| field.get(env, constants).map(|text| env.rust_string(text)).unwrap_or_default());
    let separator = if pre_release.is_empty() { "" } else { "-" };
    let build = if build.is_empty() { "0" } else { &build };
    Ok(format!("{number}{separator}{pre_release}+{build}-cortado-{}", env!("CARGO_PKG_VERSION")))
}

fn defaults(options: &Options, mode: Mode) -> Vec<(&'static str, OsString)> {
    let info = match mode {
        Mode::Interpreted => "interpreted mode",
        Mode::Mixed => "mixed mode",
        Mode::Compiled => "compiled mode",
    };
    let jdk = &options.jdk;
    let boot_class_path = std::env::join_paths(&options.boot_class_path).unwrap_or_default();
    let mut pairs = vec![
        ("java.home", jdk.home.clone().into()),
        (BOOT_LIBRARY_PATH, get_boot_library_path(options)),
        ("java.library.path", library_path()),
        ("java.class.path", OsString::new()),
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", jdk.feature.to_string().into()),
        ("java.vm.name", "Cortado 64-Bit VM".into()),
        ("java.vm.vendor", "The Cortado authors".into()),
        ("java.vm.compressedOopsMode", "Non-zero based".into()),
        ("java.vm.info", info.into()),
        ("jdk.debug", "release".into()),
    ];
    // Without it there is no `CompilationMXBean`.
    pairs.extend((mode != Mode::Interpreted).then(|| ("sun.management.compiler", "Cortado 64-Bit Compiler".into())));
    pairs.extend((!boot_class_path.is_empty()).then_some(("jdk.boot.class.path.append", boot_class_path)));
    pairs
}

/// The JDK's own directory, then each value that the user gave. The JDK cannot run without the first.
fn get_boot_library_path(options: &Options) -> OsString {
    let mut path = options.jdk.home.join("lib").into_os_string();
    for (_, value) in options.properties.iter().filter(|(key, _)| key == BOOT_LIBRARY_PATH) {
        path.extend([OsStr::new(":"), value]);
    }
    path
}

/// `LD_LIBRARY_PATH`, then the folders in which Debian and other distributions keep JNI libraries.
fn library_path() -> OsString {
    let mut path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    if !path.is_empty() {
        path.push(":");
    }
    let multiarch = format!("lib/{ARCH}-linux-gnu");
    path.push(format!("/usr/java/packages/lib:/usr/{multiarch}/jni:/{multiarch}:/usr/{multiarch}:/usr/lib/jni:"));
    path.push("/usr/lib64:/lib64:/lib:/usr/lib");
    path
}
