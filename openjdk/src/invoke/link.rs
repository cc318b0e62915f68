//! Calls up to `MethodHandleNatives`, which makes the constants and links the call sites of `java.lang.invoke`.

use runtime::classfile::attribute::BootstrapMethod;
use runtime::classfile::constpool::{Dynamic, Index, InvokeDynamicIndex, MethodHandle, ReferenceKind};
use runtime::classfile::{Attributes, Constant, MethodDescriptor};
use runtime::{Class, Env, Kind, KnownMethod, Linked, Method, Mutf8, Obj, Result, Thrown, Value, args};

use super::{direct, member_name};
use crate::boxes::{boxed, unboxed};
use crate::lang::package_access::check_package_access;
use crate::lang::{class, object};
use crate::release::Release;

runtime::known! {
    mod error = "java/lang/Error" {}
    mod bootstrap_error = "java/lang/BootstrapMethodError" {
        NEW = "<init>" "(Ljava/lang/Throwable;)V";
    }
    mod natives = "java/lang/invoke/MethodHandleNatives" {
        METHOD_TYPE = "findMethodHandleType" "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
        METHOD_HANDLE = "linkMethodHandleConstant"
            "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;";
        METHOD = "linkMethod"
            "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)\
             Ljava/lang/invoke/MemberName;";
    }
}

pub fn constant<'a>(env: &'a Env, class: &Class, index: Index) -> Result<Value<'a>> {
    let pool = env.pool(class)?;
    match env.well_formed(pool.get(index))? {
        Constant::MethodType(descriptor) => method_type(env, class, env.well_formed(pool.utf8(descriptor))?),
        Constant::MethodHandle(..) => {
            let handle = env.well_formed(pool.method_handle(index.0.into()))?;
            let (kind, member) = (handle.kind, handle.member);
            let holder = env.mirror(resolve_handle_member(env, class, index, handle)?);
            let type_ = if kind.is_field() {
                env.mirror(accessible_type(env, class, member.descriptor)?).into()
            } else {
                method_type(env, class, member.descriptor)?
            };
            natives::METHOD_HANDLE
                .call(env, args![env.mirror(class), kind as i32, holder, env.literal(member.name)?, type_])
        }
        _ => dynamic_constant(env, class, index, env.well_formed(pool.dynamic(index))?)
            .map_err(|Thrown| wrap_bootstrap_exception(env)),
    }
}

/// Resolves the field or method of a `MethodHandle` constant of `class`, which precedes the resolution of its type
/// (JVMS 5.4.3.5). Returns the class that the reference names.
fn resolve_handle_member<'a>(
    env: &'a Env,
    class: &'a Class,
    index: Index,
    handle: MethodHandle<'_>,
) -> Result<&'a Class> {
    let MethodHandle { kind, member, reference } = handle;
    let holder = env.resolve_class(class, member.class)?;
    if !kind.is_field() && member.is_interface != holder.is_interface() {
        let tags = ["CONSTANT_MethodRef", "CONSTANT_InterfaceMethodRef"];
        let [actual, expected] = [member.is_interface, holder.is_interface()].map(|it| tags[usize::from(it)]);
        let method = env.well_formed(MethodDescriptor::parse(member.descriptor))?.named(member.name);
        let message = format!(
            "Inconsistent constant pool data in classfile for class {}. Method '{method}' at index {} is {actual} and \
             should be {expected}",
            holder.name(),
            index.0
        );
        return Err(env.throw_new("java/lang/IncompatibleClassChangeError", message));
    }
    env.link(holder)?;
    match member_name::get_invoke(kind) {
        Some(invoke) => _ = env.resolve_call(class, reference.0.into(), invoke)?,
        None => _ = env.look_up_field(Some(class), holder, member.name, member.descriptor)?,
    }
    Ok(holder)
}

/// Wraps the pending exception in a `BootstrapMethodError`, unless it is an `Error` (JVMS 5.4.3.6).
fn wrap_bootstrap_exception(env: &Env) -> Thrown {
    let cause = env.catch(|class| !error::CLASS.is_superclass_of(class));
    let wrapper = cause.and_then(|cause| bootstrap_error::NEW.construct(env, args![cause]).ok());
    wrapper.map_or(Thrown, |wrapper| env.throw(wrapper))
}

pub fn dynamic<'a>(env: &'a Env, class: &'a Class, index: InvokeDynamicIndex) -> Result<Linked<'a>> {
    link_call_site(env, class, index).map_err(|Thrown| wrap_bootstrap_exception(env))
}

fn link_call_site<'a>(env: &'a Env, class: &'a Class, index: InvokeDynamicIndex) -> Result<Linked<'a>> {
    let site = env.well_formed(env.pool(class)?.invoke_dynamic(index))?;
    if let Some(linked) = direct::link(env, class, site, &bootstrap_entry(env, class, site)?)? {
        return Ok(linked);
    }
    let entry = bootstrap_entry(env, class, site)?;
    let bootstrap = env.constant(class, entry.method.into())?;
    let (name, type_) = (env.literal(site.name)?, method_type(env, class, site.descriptor)?);
    let arguments = resolve_static_arguments(env, class, &entry)?;
    linked(env, |appendix| {
        let rest = args![bootstrap, name, type_, arguments, appendix];
        call_linker(env, Release::of(env).link_call_site, class, index.0, rest)
    })
}

pub fn polymorphic<'a>(env: &'a Env, class: &Class, method: &Method, descriptor: &Mutf8) -> Result<Linked<'a>> {
    let (holder, name, type_) =
        (env.mirror(method.class()), env.literal(method.name())?, method_type(env, class, descriptor)?);
    let kind = ReferenceKind::InvokeVirtual as i32;
    linked(env, |appendix| natives::METHOD.call(env, args![env.mirror(class), kind, holder, name, type_, appendix]))
}

/// `link` gives the invoker's `MemberName`, and leaves the appendix in the array that it is passed.
fn linked<'a>(env: &'a Env, link: impl FnOnce(Obj<'a>) -> Result<Value<'a>>) -> Result<Linked<'a>> {
    let appendix = env.new_array(object::CLASS.get(env)?, 1)?;
    let invoker = member_name::method(env, env.non_null(link(appendix)?.object())?)?;
    env.initialise(invoker.class())?;
    Ok(Linked { invoker, appendix: env.element(appendix, 0)?.object() })
}

fn dynamic_constant<'a>(env: &'a Env, class: &Class, index: Index, constant: Dynamic<'_>) -> Result<Value<'a>> {
    let entry = bootstrap_entry(env, class, constant)?;
    let bootstrap = env.constant(class, entry.method.into())?;
    let type_ = accessible_type(env, class, constant.descriptor)?;
    let arguments = resolve_static_arguments(env, class, &entry)?;
    let rest = args![bootstrap, env.literal(constant.name)?, env.mirror(type_), arguments];
    let value = call_linker(env, Release::of(env).link_constant, class, index.0, rest)?;
    match type_.kind() {
        Kind::Reference => Ok(value),
        kind => env.non_null(value.object().and_then(|object| unboxed(env, object, kind))),
    }
}

fn call_linker<'a>(
    env: &'a Env,
    linker: &KnownMethod,
    caller: &Class,
    index: u16,
    rest: &[Value<'_>],
) -> Result<Value<'a>> {
    let index = Release::of(env).links_take_index.then_some(Value::Int(index.into()));
    let arguments: Vec<_> = [env.mirror(caller).into()].into_iter().chain(index).chain(rest.iter().copied()).collect();
    linker.call(env, &arguments)
}

fn bootstrap_entry<'c>(env: &Env, class: &'c Class, site: Dynamic<'_>) -> Result<BootstrapMethod<'c>> {
    let all = class::attribute(env, class, Attributes::bootstrap_methods)?;
    let entry = all.and_then(|mut all| all.nth(site.bootstrap.into()));
    env.well_formed(env.well_formed(entry.ok_or("no such bootstrap method"))?)
}

/// The static arguments of a bootstrap method: null for none, a lone one itself, and otherwise an array.
fn resolve_static_arguments<'a>(env: &'a Env, class: &Class, entry: &BootstrapMethod<'_>) -> Result<Option<Obj<'a>>> {
    let array = env.collect_array(object::CLASS.get(env)?, entry.arguments, |env, index| {
        boxed(env, env.constant(class, index)?)
    })?;
    Ok(match entry.arguments.len() {
        0 => None,
        1 => env.element(array, 0)?.object().filter(|&lone| !env.class_of(lone).is_array()).or(Some(array)),
        _ => Some(array),
    })
}

fn method_type<'a>(env: &'a Env, class: &Class, descriptor: &Mutf8) -> Result<Value<'a>> {
    let descriptor = env.well_formed(MethodDescriptor::parse(descriptor))?;
    let parameters = descriptor.parameters().map(|parameter| accessible_type(env, class, parameter.text()));
    let parameters = class::array(env, parameters.collect::<Result<Vec<_>>>()?)?;
    let result = accessible_type(env, class, descriptor.result().map_or(Mutf8::new(b"V"), |result| result.text()))?;
    natives::METHOD_TYPE.call(env, args![env.mirror(result), parameters])
}

pub fn accessible_type<'a>(env: &'a Env, from: &'a Class, descriptor: &Mutf8) -> Result<&'a Class> {
    let class = env.require_type(from.loader(), descriptor)?;
    check_package_access(env, from.loader(), from, class)?;
    env.check(env.vm().universe().check_class_access(from, class)).map(|()| class)
}
