//! Asking who is on the stack: caller-sensitive methods and access control.

use runtime::interp::compiler::Hint;
use runtime::loader::Role;
use runtime::{Class, Env, Marks, Method, NativeTable, Obj, Result, natives};

use super::class;
use super::thread::thread;

runtime::known! {
    mod continuation = "jdk/internal/vm/Continuation" {}
    mod reflected_method = "java/lang/reflect/Method" {}
    mod method_accessor = "jdk/internal/reflect/MethodAccessorImpl" {}
    mod constructor_accessor = "jdk/internal/reflect/ConstructorAccessorImpl" {}
    mod access_controller = "java/security/AccessController" {}
    mod protection_domain = "java/security/ProtectionDomain" {}
    mod context = "java/security/AccessControlContext" {
        DOMAINS: Reference = "context";
        PRIVILEGED_CONTEXT: Reference = "privilegedContext";
        IS_PRIVILEGED: bool = "isPrivileged";
        IS_AUTHORISED: bool = "isAuthorized";
    }
}

pub const SECURITY_MANAGER: NativeTable = natives! {
    "getClassContext" => class_context,
};

pub const ACCESS_CONTROLLER: NativeTable = natives! {
    "getProtectionDomain" => class::domain,
    "getStackAccessControlContext" => stack_context,
    "getInheritedAccessControlContext" => inherited_context,
};

/// Only the JDK's own classes are believed when they annotate a method.
pub fn marks_and_hint(method: &Method) -> (Marks, Hint) {
    let (class, mut hint) = (method.class(), Hint::None);
    let mut marks = if class.is_hidden() { Marks::HIDDEN } else { Marks::empty() };
    if continuation::CLASS.is(class) && (method.name() == "enterSpecial" || method.name() == "doYield") {
        marks |= Marks::HIDDEN;
    }
    let is_reflective = || reflected_method::CLASS.is(class) || method_accessor::CLASS.is_superclass_of(class);
    if method.name().as_bytes().starts_with(b"invoke") && is_reflective() {
        marks |= Marks::TRAMPOLINE;
    }
    if method.is_native() && method.name() == "linkToNative" && method.is_signature_polymorphic() {
        marks |= Marks::HIDDEN | Marks::TRAMPOLINE;
    }
    let Ok(Some(annotations)) = method.info().attributes().visible_annotations() else { return (marks, hint) };
    if matches!(class.loader().role(), Role::Boot | Role::Platform) {
        for annotation in annotations.flatten() {
            match method.info().class().pool().utf8(annotation.descriptor).map(|name| name.as_bytes()) {
                Ok(b"Ljdk/internal/vm/annotation/Hidden;") => marks |= Marks::HIDDEN,
                Ok(b"Ljdk/internal/reflect/CallerSensitive;") => marks |= Marks::CALLER_SENSITIVE,
                Ok(b"Ljava/lang/invoke/LambdaForm$Compiled;") => marks |= Marks::TRAMPOLINE,
                Ok(b"Ljdk/internal/vm/annotation/ReservedStackAccess;") => marks |= Marks::RESERVED_STACK_ACCESS,
                Ok(b"Ljdk/internal/vm/annotation/ForceInline;") => hint = Hint::Inline,
                Ok(b"Ljdk/internal/vm/annotation/DontInline;") => hint = Hint::NeverInline,
                _ => {}
            }
        }
    }
    (marks, hint)
}

fn callers(env: &Env, skipped: usize) -> impl Iterator<Item = &Method> {
    let methods = env.frames().skip(skipped).map(|frame| frame.method);
    methods.filter(|method| !env.vm().marks(method).contains(Marks::TRAMPOLINE))
}

/// The two frames above the caller are `getCallerClass` and the method that asks.
pub fn caller_class(env: &Env) -> Option<&Class> {
    callers(env, 2).next().map(Method::class)
}

/// The first loader on the stack that is not the JDK's, for deserialisation.
pub fn latest_user_loader(env: &Env) -> Option<Obj<'_>> {
    let classes =
        callers(env, 0).map(Method::class).filter(|class| !constructor_accessor::CLASS.is_superclass_of(class));
    let loader = classes.map(Class::loader).find(|loader| !matches!(loader.role(), Role::Boot | Role::Platform));
    env.loader_object(loader?)
}

fn class_context(env: &Env) -> Result<Obj<'_>> {
    class::array(env, callers(env, 0).filter(|method| !method.is_native()).map(Method::class).collect::<Vec<_>>())
}

fn inherited_context(env: &Env) -> Option<Obj<'_>> {
    thread::INHERITED_CONTEXT.get(env, env.current_thread()?)
}

/// The protection domains on the stack, down to the nearest `doPrivileged`. Null stands for system code alone.
fn stack_context(env: &Env) -> Result<Option<Obj<'_>>> {
    let mut domains: Vec<Obj<'_>> = Vec::new();
    let mut privileged = None;
    for frame in env.raw_frames() {
        // SAFETY: the frame is one of this VM's.
        let method = unsafe { runtime::method_of_record(frame.method()) };
        let mut class = Some(method.class());
        if method.name() == "executePrivileged" && access_controller::CLASS.is(method.class()) {
            // SAFETY: that method keeps its context and caller alive, and unchanged, for this very purpose.
            let [context, caller] = [1, 2].map(|slot| unsafe { env.local(frame.argument(slot).reference()) });
            (privileged, class) = (Some(context), caller.and_then(|mirror| env.mirrored(mirror)));
        }
        let domain = class.filter(|class| !class.loader().is_boot()).and_then(|class| class::domain(env, class));
        domains.extend(domain.filter(|&domain| !env.same(domain, domains.last().copied())));
        if privileged.is_some() {
            break;
        }
    }
    if domains.is_empty() && matches!(privileged, Some(None)) {
        return Ok(None);
    }
    let object = context::CLASS.allocate(env)?;
    if !domains.is_empty() {
        context::DOMAINS.set(env, object, env.array_from(protection_domain::CLASS.get(env)?, &domains)?);
    }
    context::PRIVILEGED_CONTEXT.set(env, object, privileged.flatten());
    context::IS_PRIVILEGED.set(env, object, privileged.is_some());
    context::IS_AUTHORISED.set(env, object, true);
    Ok(Some(object))
}
