//! The JDK's own classes outside the boot loader, such as the compiler's and `java.sql`'s.
//!
//! They come from the same image as the boot loader's, and are treated alike: the VM finds them itself, borrows their
//! bytes, and does not verify them. A built-in loader asks the VM for a class before it searches, so most programs
//! never start the library's own reader of the image.

use std::borrow::Cow;
use std::collections::HashMap;

use parking_lot::Mutex;
use runtime::loader::Role;
use runtime::loader::source::{Scope, Source};
use runtime::{Class, Env, Module, Mutf8, Mutf8Buf, Obj, Result, args};

use super::class;
use crate::library::OpenJdk;

runtime::known! {
    mod class_loader = "java/lang/ClassLoader" {
        RECORD_PACKAGE = "postDefineClass" "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V";
    }
    mod secure_loader = "java/security/SecureClassLoader" {
        DOMAIN = "getProtectionDomain" "(Ljava/security/CodeSource;)Ljava/security/ProtectionDomain;";
    }
    mod code_source = "java/security/CodeSource" {
        NEW = "<init>" "(Ljava/net/URL;[Ljava/security/CodeSigner;)V";
    }
    mod url = "java/net/URL" {
        NEW = "<init>" "(Ljava/lang/String;)V";
    }
}

/// For each module's location, the name of its first class, whose protection domain the others share.
#[derive(Default)]
pub struct Pioneers(Mutex<HashMap<String, Mutf8Buf>>);

/// Defines the class `name`, if `loader` is a built-in one and has it in a module of the JDK's.
pub fn load<'a>(env: &'a Env, loader: Obj<'_>, name: &Mutf8) -> Result<Option<&'a Class>> {
    let (jdk, record) = (OpenJdk::of(env), env.loader_of(Some(loader)));
    if !matches!(record.role(), Role::Platform | Role::Application) {
        return Ok(None);
    }
    let package = Mutf8::new(&name.as_bytes()[..memchr::memrchr(b'/', name.as_bytes()).unwrap_or(0)]);
    let Some((module, location)) = record.module_of(package).and_then(|module| in_image(jdk, module)) else {
        return Ok(None);
    };
    let Ok(Some(Cow::Borrowed(bytes))) = jdk.image.find(name, Scope::Module(module)) else { return Ok(None) };
    let pioneer = jdk.pioneers.0.lock().get(location).and_then(|first| env.vm().universe().find_loaded(record, first));
    let domain = pioneer.map_or_else(|| new_domain(env, loader, location), |it| Ok(class::domain(env, it)))?;
    // SAFETY: whoever boots a JDK trusts its image.
    let class = unsafe { env.define_trusted(record, name, bytes, Some(location), domain) }?;
    if pioneer.is_none() {
        jdk.pioneers.0.lock().insert(location.into(), name.to_owned());
    }
    class_loader::RECORD_PACKAGE.call(env, args![loader, env.mirror(class), domain])?;
    Ok(Some(class))
}

/// The name and location of a module that is the JDK's, as it is in the image. `jlink` may have put an application's
/// modules there too, and only the loaders know which classes a patch replaces.
fn in_image<'m>(jdk: &OpenJdk, module: &'m Module) -> Option<(&'m str, &'m str)> {
    let (name, location) = (module.name()?, module.location()?);
    let is_jdks =
        (name.starts_with("java.") || name.starts_with("jdk.")) && location.strip_prefix("jrt:/") == Some(name);
    (is_jdks && jdk.options.property("jdk.module.patch.0").is_none()).then_some((name, location))
}

/// The domain that the loader itself would choose. It keeps one for each location.
fn new_domain<'a>(env: &'a Env, loader: Obj<'_>, location: &str) -> Result<Option<Obj<'a>>> {
    let url = url::NEW.construct(env, args![env.new_string(location)?])?;
    let source = code_source::NEW.construct(env, args![url, None::<Obj<'_>>])?;
    Ok(secure_loader::DOMAIN.call(env, args![loader, source])?.object())
}
