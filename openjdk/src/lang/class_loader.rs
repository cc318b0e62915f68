//! Class loaders written in Java: asking them for classes and libraries, and defining classes for them.

use std::ffi::c_void;

use runtime::classfile::FieldType;
use runtime::loader::{Definition, Hidden, Role};
use runtime::native::{Function, symbol_names};
use runtime::{Class, Env, Loader, Method, Mutf8, Mutf8Buf, NativeTable, Obj, Result, args, natives};

use super::class::{self, mirror};
use super::package_access::check_package_access;
use super::{jdk_classes, serial_loading, string};
use crate::library::OpenJdk;
use crate::release::Release;

runtime::known! {
    pub mod class_loader = "java/lang/ClassLoader" {
        NAME: Reference = "name";
        PARENT: Reference = "parent";
        NAME_AND_ID: Reference = "nameAndId";
        PARALLEL_LOCKS: Reference = "parallelLockMap";
        UNNAMED_MODULE: Reference = "unnamedModule";
        LOAD_CLASS = "loadClass" "(Ljava/lang/String;)Ljava/lang/Class;";
        SYSTEM = "getSystemClassLoader" "()Ljava/lang/ClassLoader;";
    }
    mod platform_loader = "jdk/internal/loader/ClassLoaders$PlatformClassLoader" {}
    mod application_loader = "jdk/internal/loader/ClassLoaders$AppClassLoader" {}
    mod reflection_loader = "jdk/internal/reflect/DelegatingClassLoader" {}
    mod native_libraries = "jdk/internal/loader/NativeLibraries" {
        LOADING_CLASS = "getFromClass" "()Ljava/lang/Class;";
    }
    mod directives = "java/lang/AssertionStatusDirectives" {
        CLASSES: Reference = "classes";
        CLASS_ENABLED: Reference = "classEnabled";
        PACKAGES: Reference = "packages";
        PACKAGE_ENABLED: Reference = "packageEnabled";
        DEFAULT: bool = "deflt";
    }
    mod buffer = "java/nio/Buffer" {
        ADDRESS: i64 = "address";
    }
}

const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
/// The longest name that a class file can hold, in bytes.
const MAX_NAME_LENGTH: usize = u16::MAX as usize;

pub const CLASS_LOADER: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "defineClass0" => define_for_lookup,
    "defineClass1" => define_from::<false>,
    "defineClass2" => define_from::<true>,
    "findBootstrapClass" => find_boot_class,
    "findLoadedClass0" => find_loaded,
    "retrieveDirectives" => assertion_directives,
};

pub fn describe(env: &Env, loader: Obj<'_>) -> (Role, String) {
    let class = env.class_of(loader);
    let role = match class {
        _ if platform_loader::CLASS.is(class) => Role::Platform,
        _ if application_loader::CLASS.is(class) => Role::Application,
        _ => Role::Custom,
    };
    (role, get_display_name(env, loader))
}

fn get_display_name(env: &Env, loader: Obj<'_>) -> String {
    let name = class_loader::NAME_AND_ID.get(env, loader);
    name.map_or_else(|| env.class_of(loader).external_name(), |name| env.encode_string(name).to_string())
}

/// Passes the name of the `parent` field's value to `loader`, for its messages.
pub fn record_parent_name(env: &Env, loader: &Loader) {
    if let Some(parent) = env.loader_object(loader).and_then(|object| class_loader::PARENT.get(env, object)) {
        loader.init_parent_display_name(|| get_display_name(env, parent));
    }
}

pub fn load<'a>(env: &'a Env, loader: Obj<'_>, name: &Mutf8) -> Result<Option<&'a Class>> {
    if let Some(class) = jdk_classes::load(env, loader, name)? {
        return Ok(Some(class));
    }
    let call_load_class = || {
        let dotted = name.as_bytes().iter().map(|&byte| if byte == b'/' { b'.' } else { byte });
        let binary_name = env.decode_string(&Mutf8Buf::from_bytes(dotted.collect()))?;
        let mirror = class_loader::LOAD_CLASS.call(env, args![loader, binary_name])?.object();
        Ok(mirror.and_then(|mirror| env.mirrored(mirror)))
    };
    if class_loader::PARALLEL_LOCKS.get(env, loader).is_some() {
        return call_load_class();
    }
    env.synchronized(loader, || serial_loading::load_once(env, loader, name, call_load_class))
}

/// Runs `work` with the lock of a loader that is not parallel-capable.
fn serialised<R>(env: &Env, loader: Option<Obj<'_>>, work: impl FnOnce() -> Result<R>) -> Result<R> {
    match loader.filter(|&loader| class_loader::PARALLEL_LOCKS.get(env, loader).is_none()) {
        Some(loader) => env.synchronized(loader, work),
        None => work(),
    }
}

pub fn for_name<'a>(
    env: &'a Env,
    name: Obj<'_>,
    initialise: bool,
    loader: Option<Obj<'_>>,
    caller: Option<&Class>,
) -> Result<&'a Class> {
    let missing = |name: &Mutf8| env.throw_new("java/lang/ClassNotFoundException", name);
    let (given, internal) = (env.encode_string(name), env.internal_name(name));
    if given.as_bytes().contains(&b'/') {
        return Err(missing(&given));
    }
    if !is_class_name(&internal) {
        return Err(missing(&internal));
    }
    check_name_length(env, &internal, "java/lang/ClassNotFoundException")?;
    let loader = env.loader_of(loader);
    let class = env.load_class(loader, &internal)?.ok_or_else(|| missing(&internal))?;
    caller.map_or(Ok(()), |caller| check_package_access(env, loader, caller, class))?;
    if initialise {
        env.initialise(class)?;
    }
    Ok(class)
}

/// Throws an instance of `exception_class` if no class file can have `name`.
fn check_name_length(env: &Env, name: &Mutf8, exception_class: &str) -> Result<()> {
    if name.len() > MAX_NAME_LENGTH {
        let message = format!("Class name exceeds maximum length of {MAX_NAME_LENGTH}: {name}");
        return Err(env.throw_new(exception_class, message));
    }
    Ok(())
}

/// Whether a loader is asked for this name at all. Like the JDK's own check, it lets a last separator pass.
fn is_class_name(name: &Mutf8) -> bool {
    match name.as_bytes() {
        [b'[', ..] => FieldType::parse(name).is_ok(),
        bytes => {
            let mut parts = bytes.strip_suffix(b"/").unwrap_or(bytes).split(|&byte| byte == b'/');
            parts.all(|part| !part.is_empty() && !part.iter().any(|byte| b";[".contains(byte)))
        }
    }
}

fn find_boot_class<'a>(env: &'a Env, name: Option<Obj<'_>>) -> Result<Option<&'a Class>> {
    name.map_or(Ok(None), |name| env.load_class(env.vm().universe().boot(), &env.internal_name(name)))
}

fn find_loaded<'a>(env: &'a Env, this: Obj<'_>, name: Option<Obj<'_>>) -> Result<Option<&'a Class>> {
    let Some(name) = name.map(|name| env.internal_name(name)) else { return Ok(None) };
    let loaded = env.vm().universe().find_loaded(env.loader_of(Some(this)), &name);
    loaded.map_or_else(|| jdk_classes::load(env, this, &name), |class| Ok(Some(class)))
}

/// What the ways of defining a class have in common.
pub struct Request<'a> {
    pub loader: Option<Obj<'a>>,
    pub name: Option<Obj<'a>>,
    pub domain: Option<Obj<'a>>,
    pub origin: Option<String>,
}

impl Request<'_> {
    pub fn define<'a>(
        self,
        env: &'a Env,
        bytes: Vec<u8>,
        hidden: Option<Hidden<'_, runtime::Jvm>>,
    ) -> Result<&'a Class> {
        let name = self.name.map(|name| env.internal_name(name));
        name.iter().try_for_each(|name| check_name_length(env, name, "java/lang/NoClassDefFoundError"))?;
        let loader = env.loader_of(self.loader);
        if self.loader.is_some_and(|object| reflection_loader::CLASS.is(env.class_of(object))) {
            // SAFETY: only the library creates such a loader, for an accessor class that it has generated.
            unsafe { loader.allow_exempt_classes() };
        }
        let locked = self.loader.filter(|_| hidden.is_none());
        let definition = Definition { name: name.as_deref(), origin: self.origin.as_deref(), hidden };
        serialised(env, locked, || env.define_class(loader, bytes, definition, self.domain))
    }
}

/// Defines a class from part of a `byte[]`, or of a direct buffer.
#[allow(clippy::too_many_arguments)]
fn define_from<'a, const BUFFER: bool>(
    env: &'a Env,
    loader: Option<Obj<'_>>,
    name: Option<Obj<'_>>,
    bytes: Obj<'_>,
    start: i32,
    length: i32,
    domain: Option<Obj<'_>>,
    source: Option<Obj<'_>>,
) -> Result<&'a Class> {
    let origin = source.map(|source| env.rust_string(source));
    let bytes = if BUFFER {
        let address = (buffer::ADDRESS.get(env, bytes) + i64::from(start)) as usize;
        // SAFETY: the caller passes a direct buffer, with its position and what remains.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), length as usize) }.to_vec()
    } else {
        env.read_bytes(bytes, start, length)?
    };
    Request { loader, name, domain, origin }.define(env, bytes, None)
}

#[allow(clippy::too_many_arguments)]
fn define_for_lookup<'a>(
    env: &'a Env,
    loader: Option<Obj<'_>>,
    lookup: &Class,
    name: Option<Obj<'_>>,
    bytes: Obj<'_>,
    start: i32,
    length: i32,
    domain: Option<Obj<'_>>,
    initialise: bool,
    flags: i32,
    data: Option<Obj<'_>>,
) -> Result<&'a Class> {
    let nest_host = (flags & NESTMATE != 0).then(|| class::nest_host(env, lookup)).transpose()?;
    let hidden = (flags & HIDDEN != 0).then_some(Hidden { nest_host, strong: flags & STRONG != 0 });
    let request = Request { loader, name, domain, origin: Some(lookup.external_name()) };
    let class = request.define(env, env.read_bytes(bytes, start, length)?, hidden)?;
    mirror::DATA.set(env, env.mirror(class), data);
    if initialise { env.initialise(class).map(drop) } else { env.link(class) }.map(|()| class)
}

fn assertion_directives(env: &Env) -> Result<Obj<'_>> {
    let (assertions, object) = (&OpenJdk::of(env).options.assertions, directives::CLASS.allocate(env)?);
    let lists = [
        (&assertions.classes, &directives::CLASSES, &directives::CLASS_ENABLED),
        (&assertions.packages, &directives::PACKAGES, &directives::PACKAGE_ENABLED),
    ];
    for (switches, names, enabled) in lists {
        let strings =
            env.collect_array(string::CLASS.get(env)?, switches, |env, (name, _)| env.new_string(name).map(Some))?;
        names.set(env, object, strings);
        enabled.set(env, object, env.new_primitive_array(&switches.iter().map(|switch| switch.1).collect::<Vec<_>>())?);
    }
    directives::DEFAULT.set(env, object, assertions.user);
    Ok(object)
}

/// Searches `libjava` for a boot class's method, and then the libraries that its loader has loaded.
pub fn find_native(env: &Env, method: &Method) -> Result<Option<Function>> {
    let (class, name, descriptor) = (method.class(), method.name(), method.descriptor());
    let in_libjava = || OpenJdk::of(env).libjava.native_method(class.name(), name, descriptor);
    if let Some(function) = class.loader().is_boot().then(in_libjava).flatten() {
        return Ok(Some(function));
    }
    for symbol in symbol_names(class.name(), name, descriptor) {
        let (loader, symbol) = (env.loader_object(class.loader()), env.new_string(&symbol)?);
        let found = match Release::of(env).find_native {
            (find, false) => find.call(env, args![loader, symbol])?,
            (find, true) => find.call(env, args![loader, env.mirror(class), symbol, env.decode_string(name)?])?,
        };
        let address = std::ptr::with_exposed_provenance::<c_void>(found.integer().unwrap_or(0) as usize);
        if let Some(function) = Function::new(address) {
            return Ok(Some(function));
        }
    }
    Ok(None)
}

/// In `JNI_OnLoad` that is the loader of the class that loads the library, and with no Java frame the system's.
pub fn of_native_caller(env: &Env) -> Result<Option<Obj<'_>>> {
    let Some(frame) = env.frames().next() else { return Ok(class_loader::SYSTEM.call(env, &[])?.object()) };
    let mut class = frame.method.class();
    if native_libraries::CLASS.is(class) && (frame.method.name() == "load" || frame.method.name() == "unload") {
        let loading = native_libraries::LOADING_CLASS.call(env, &[])?.object();
        class = loading.and_then(|mirror| env.mirrored(mirror)).unwrap_or(class);
    }
    Ok(env.loader_object(class.loader()))
}
