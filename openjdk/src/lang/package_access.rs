//! The security manager's `checkPackageAccess`, which the VM calls when it resolves a class name.

use std::cell::Cell;

use runtime::{Class, Env, Loader, Result, args};

use super::class;

runtime::known! {
    mod system = "java/lang/System" {
        SECURITY_MANAGER: Reference = "security";
    }
    mod class_loader = "java/lang/ClassLoader" {
        CHECK = "checkPackageAccess" "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V";
    }
}

/// The first release that cannot have a security manager.
const FIRST_RELEASE_WITHOUT_MANAGER: u16 = 24;

thread_local! {
    /// Set during a check, which must not recurse for the classes that the security manager itself resolves.
    static IS_CHECKING: Cell<bool> = const { Cell::new(false) };
}

/// Checks that code in `from` may get `class` by name from `loader`.
///
/// # Errors
/// Whatever the security manager throws.
pub fn check_package_access(env: &Env, loader: &Loader, from: &Class, class: &Class) -> Result<()> {
    if loader.is_boot() || env.vm().library().release() >= FIRST_RELEASE_WITHOUT_MANAGER {
        return Ok(());
    }
    env.scope(|env| {
        let has_manager = system::SECURITY_MANAGER.get(env, env.mirror(system::CLASS.get(env)?)).is_some();
        let element = class.element();
        // No code runs without `java.lang`, most of which HotSpot has approved before a manager can be installed.
        let needs_check = has_manager && !element.is_primitive() && element.package() != "java/lang";
        let Some(domain) = class::domain(env, from).filter(|_| needs_check && !IS_CHECKING.get()) else {
            return Ok(());
        };
        IS_CHECKING.set(true);
        let result = class_loader::CHECK.call(env, args![env.loader_object(loader), env.mirror(element), domain]);
        IS_CHECKING.set(false);
        result.map(drop)
    })
}
