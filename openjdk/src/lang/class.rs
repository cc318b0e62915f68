//! `java.lang.Class`: what a class says about itself, its members aside.

use runtime::classfile::AttributeKind::{RuntimeVisibleAnnotations, RuntimeVisibleTypeAnnotations};
use runtime::classfile::attribute::InnerClass;
use runtime::classfile::constpool::{ClassIndex, Utf8Index};
use runtime::classfile::{self, Attributes};
use runtime::{Class, Env, Kind, Mutf8Buf, NativeTable, Obj, Result, natives, record};

use super::{class_loader, module, object, stack_walk};
use crate::library::OpenJdk;
use crate::reflect::{members, pool};
use crate::release::Release;

runtime::known! {
    pub mod mirror = "java/lang/Class" {
        NAME: Reference = "name";
        LOADER: Reference = "classLoader";
        MODULE: Reference = "module";
        COMPONENT: Reference = "componentType";
        DATA: Reference = "classData";
        DOMAIN: Reference = "protectionDomain";
        ENUM_CONSTANTS: Reference = "enumConstants";
        SIGNERS: Reference = "signers";
        MODIFIERS: u16 = "modifiers";
        IS_PRIMITIVE: bool = "primitive";
        IS_ENUM = "isEnum" "()Z";
        SIMPLE_NAME = "getSimpleName" "()Ljava/lang/String;";
    }
    mod magic_accessor = "jdk/internal/reflect/MagicAccessorImpl" {}
}

pub const CLASS: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "forName0" => class_loader::for_name,
    "getPrimitiveClass" => primitive,
    "initClassName" => name,
    "isInstance" => |env: &Env, this: &Class, object: Option<Obj>| object.is_some_and(|it| env.is_instance(it, this)),
    "isAssignableFrom" => |_: &Env, this: &Class, other: &Class| record(other).is_subtype_of(record(this)),
    "isInterface" => |_: &Env, this: &Class| this.is_interface(),
    "isArray" => |_: &Env, this: &Class| this.is_array(),
    "isPrimitive" => |_: &Env, this: &Class| this.is_primitive(),
    "isHidden" => |_: &Env, this: &Class| this.is_hidden(),
    "isRecord0" => |_: &Env, this: &Class| is_record(this),
    "getModifiers" => |_: &Env, this: &Class| i32::from(this.modifiers()),
    "getClassAccessFlagsRaw0" => |_: &Env, this: &Class| i32::from(this.flags().bits()),
    "getClassFileVersion0" => file_version,
    "getSuperclass" => superclass,
    "getInterfaces0" => interfaces,
    "getSigners" => signers,
    "setSigners" => set_signers,
    "getProtectionDomain0" => domain,
    "getEnclosingMethod0" => enclosing_method,
    "getDeclaringClass0" => declaring_class,
    "getSimpleBinaryName0" => simple_name,
    "getDeclaredClasses0" => member_classes,
    "getGenericSignature0" => generic_signature,
    "getRawAnnotations" => annotations,
    "getRawTypeAnnotations" => type_annotations,
    "getConstantPool" => pool::of_class,
    "getDeclaredFields0" => members::fields,
    "getDeclaredMethods0" => members::methods,
    "getDeclaredConstructors0" => members::constructors,
    "getRecordComponents0" => members::record_components,
    "getNestHost0" => nest_host,
    "getNestMembers0" => nest_members,
    "getPermittedSubclasses0" => permitted_subclasses,
    "desiredAssertionStatus0" => wants_assertions,
};

pub const REFLECTION: NativeTable = natives! {
    "getCallerClass" => stack_walk::caller_class,
    "getClassAccessFlags" => |_: &Env, class: &Class| i32::from(class.flags().bits()),
    "areNestMates" => |env: &Env, a: &Class, b: &Class| -> Result<bool> { Ok(nest_host(env, a)? == nest_host(env, b)?) },
};

pub fn furnish(env: &Env, class: &Class, object: Obj<'_>, domain: Option<Obj<'_>>) {
    mirror::LOADER.set(env, object, env.loader_object(class.loader()));
    let module = module::object_of(env, class.module());
    mirror::MODULE.set(env, object, module);
    if let Some(unnamed) = module.filter(|_| !class.module().is_named()) {
        class.module().set_identity_hash(env.identity_hash(unnamed) as u32);
    }
    class_loader::record_parent_name(env, class.loader());
    mirror::COMPONENT.set(env, object, class.component().map(|component| env.mirror(component)));
    mirror::DOMAIN.set(env, object, domain);
    if Release::of(env).mirror_has_modifiers {
        mirror::MODIFIERS.set(env, object, class.modifiers());
        mirror::IS_PRIMITIVE.set(env, object, class.is_primitive());
    }
    // Reflection generates subclasses of it that use private members, and that would not verify.
    if magic_accessor::CLASS.is(class) {
        // SAFETY: the caller of `start` or `boot` trusts the boot loader's classes.
        unsafe { class.exempt_subclasses() };
    }
}

/// `Class.getName`.
pub fn name<'a>(env: &'a Env, class: &Class) -> Result<Obj<'a>> {
    if let Some(name) = mirror::NAME.get(env, env.mirror(class)) {
        return Ok(name);
    }
    let name = env.literal(&Mutf8Buf::from_escaped(&class.external_name()))?;
    mirror::NAME.set(env, env.mirror(class), name);
    Ok(name)
}

pub fn domain<'a>(env: &'a Env, class: &Class) -> Option<Obj<'a>> {
    mirror::DOMAIN.get(env, env.mirror(class))
}

pub fn is_record(class: &Class) -> bool {
    class.file().is_some_and(|file| file.attributes().get(classfile::AttributeKind::Record).is_some())
}

pub fn nest_host<'a>(env: &'a Env, class: &'a Class) -> Result<&'a Class> {
    env.resolve_nest_host(class)
}

/// A `Class[]`.
pub fn array<'a, 'c>(
    env: &'a Env,
    classes: impl IntoIterator<Item = &'c Class, IntoIter: ExactSizeIterator>,
) -> Result<Obj<'a>> {
    env.collect_array(mirror::CLASS.get(env)?, classes, |env, class| Ok(Some(env.mirror(class))))
}

/// The text of a `Utf8` entry of `class`, as an interned string.
pub fn text<'a>(env: &'a Env, class: &Class, index: Option<Utf8Index>) -> Result<Option<Obj<'a>>> {
    index.map(|index| env.literal(env.well_formed(env.pool(class)?.utf8(index))?)).transpose()
}

/// Decodes one of the attributes of `class`, which has none if it is an array class or a primitive type.
pub fn attribute<'c, T>(
    env: &Env,
    class: &'c Class,
    decode: impl FnOnce(&Attributes<'c>) -> Result<Option<T>, classfile::Error>,
) -> Result<Option<T>> {
    env.well_formed(class.file().map_or(Ok(None), |file| decode(&file.attributes())))
}

fn primitive<'a>(env: &'a Env, name: Obj<'_>) -> Result<&'a Class> {
    let name = env.rust_string(name);
    let kind = Kind::PRIMITIVES.into_iter().chain([Kind::Void]).find(|kind| kind.name() == name);
    kind.map(|kind| env.vm().universe().primitive(kind))
        .ok_or_else(|| env.throw_new("java/lang/ClassNotFoundException", name))
}

/// The minor version, then the major one. A primitive type counts as of this release.
fn file_version(env: &Env, class: &Class) -> i32 {
    let version = class.file().map_or(classfile::Version::java(env.vm().library().release()), |file| file.version());
    i32::from(version.minor) << 16 | i32::from(version.major)
}

fn superclass<'a>(_: &'a Env, class: &'a Class) -> Option<&'a Class> {
    class.superclass().filter(|_| !class.is_interface())
}

fn interfaces<'a>(env: &'a Env, class: &Class) -> Result<Obj<'a>> {
    array(env, class.interfaces())
}

fn signers<'a>(env: &'a Env, this: Obj<'_>) -> Result<Option<Obj<'a>>> {
    mirror::SIGNERS.get(env, this).map(|signers| env.duplicate(signers)).transpose()
}

/// Has no effect on an array class or a primitive type.
fn set_signers(env: &Env, class: &Class, signers: Option<Obj<'_>>) {
    if class.file().is_some() {
        mirror::SIGNERS.set(env, env.mirror(class), signers);
    }
}

fn generic_signature<'a>(env: &'a Env, class: &Class) -> Result<Option<Obj<'a>>> {
    text(env, class, attribute(env, class, Attributes::signature)?)
}

fn annotations<'a>(env: &'a Env, class: &Class) -> Result<Option<Obj<'a>>> {
    class.file().map_or(Ok(None), |file| members::raw(env, file.attributes(), RuntimeVisibleAnnotations))
}

fn type_annotations<'a>(env: &'a Env, class: &Class) -> Result<Option<Obj<'a>>> {
    class.file().map_or(Ok(None), |file| members::raw(env, file.attributes(), RuntimeVisibleTypeAnnotations))
}

/// The class, name and descriptor of the method that a local class is in.
fn enclosing_method<'a>(env: &'a Env, class: &Class) -> Result<Option<Obj<'a>>> {
    let Some(enclosing) = attribute(env, class, Attributes::enclosing_method)? else { return Ok(None) };
    let parts = env.new_array(object::CLASS.get(env)?, 3)?;
    env.set_element(parts, 0, env.mirror(env.resolve_class(class, enclosing.class)?).into())?;
    if let Some(method) = enclosing.method {
        let method = env.well_formed(env.pool(class)?.name_and_type(method))?;
        env.set_element(parts, 1, env.literal(method.name)?.into())?;
        env.set_element(parts, 2, env.literal(method.descriptor)?.into())?;
    }
    Ok(Some(parts))
}

/// Whether the class constant of `holder` at `index` resolves to `class`. It is resolved only if the name matches.
fn refers_to(env: &Env, holder: &Class, index: ClassIndex, class: &Class) -> Result<bool> {
    if holder.file().is_some_and(|file| file.this_class() == index) {
        return Ok(holder == class);
    }
    Ok(env.pool(holder)?.class_name(index) == Ok(class.name()) && env.resolve_class(holder, index)? == class)
}

/// The rows of `InnerClasses` in `holder` for which `predicate` holds.
fn find_nested_rows(
    env: &Env,
    holder: &Class,
    predicate: impl Fn(&InnerClass) -> Result<bool>,
) -> Result<Vec<InnerClass>> {
    let rows = attribute(env, holder, Attributes::inner_classes)?.unwrap_or_default();
    rows.iter().filter_map(|row| predicate(&row).map(|is_match| is_match.then_some(row)).transpose()).collect()
}

/// The row in which `class` describes itself.
fn own_row(env: &Env, class: &Class) -> Result<Option<InnerClass>> {
    Ok(find_nested_rows(env, class, |row| refers_to(env, class, row.inner, class))?.into_iter().next())
}

/// Checks that `outer` lists `inner`: as its member if `is_member`, and otherwise as a local or anonymous class.
fn check_agreement(env: &Env, outer: &Class, inner: &Class, is_member: bool) -> Result<()> {
    let rows = find_nested_rows(env, outer, |row| {
        let has_outer = row.outer.map_or(Ok(!is_member), |index| Ok(is_member && refers_to(env, outer, index, outer)?));
        Ok(has_outer? && refers_to(env, outer, row.inner, inner)?)
    })?;
    if rows.is_empty() {
        let message = format!("{outer} and {inner} disagree on InnerClasses attribute");
        return Err(env.throw_new("java/lang/IncompatibleClassChangeError", message));
    }
    Ok(())
}

fn declaring_class<'a>(env: &'a Env, class: &'a Class) -> Result<Option<&'a Class>> {
    let Some(row) = own_row(env, class)? else { return Ok(None) };
    let enclosing = attribute(env, class, Attributes::enclosing_method)?.map(|enclosing| enclosing.class);
    let Some(index) = row.outer.or(enclosing) else { return Ok(None) };
    let (outer, is_member) = (env.resolve_class(class, index)?, row.outer.is_some());
    check_agreement(env, outer, class, is_member).map(|()| is_member.then_some(outer))
}

fn simple_name<'a>(env: &'a Env, class: &Class) -> Result<Option<Obj<'a>>> {
    text(env, class, own_row(env, class)?.and_then(|row| row.name))
}

fn member_classes<'a>(env: &'a Env, class: &Class) -> Result<Obj<'a>> {
    let is_member = |row: &InnerClass| row.outer.map_or(Ok(false), |index| refers_to(env, class, index, class));
    let rows = find_nested_rows(env, class, is_member)?;
    array(env, rows.iter().map(|row| env.resolve_class(class, row.inner)).collect::<Result<Vec<_>>>()?)
}

/// Resolves class constants of `class`, and leaves out array classes and those that fail to link.
fn resolvable<'a>(
    env: &'a Env,
    class: &'a Class,
    indices: impl IntoIterator<Item = ClassIndex>,
) -> Result<Vec<&'a Class>> {
    runtime::known! { mod vm_error = "java/lang/VirtualMachineError" {} }
    let resolved = indices.into_iter().map(|index| env.resolve_class(class, index));
    resolved
        .filter(|result| !result.is_ok_and(Class::is_array))
        .filter(|result| result.is_ok() || env.catch(|it| !vm_error::CLASS.is_superclass_of(it)).is_none())
        .collect()
}

fn nest_members<'a>(env: &'a Env, class: &Class) -> Result<Obj<'a>> {
    let host = nest_host(env, class)?;
    let mut nest = vec![host];
    for member in resolvable(env, host, attribute(env, host, Attributes::nest_members)?.unwrap_or_default())? {
        nest.extend((nest_host(env, member)? == host).then_some(member));
    }
    array(env, nest)
}

fn permitted_subclasses<'a>(env: &'a Env, class: &Class) -> Result<Option<Obj<'a>>> {
    let permitted = attribute(env, class, Attributes::permitted_subclasses)?;
    permitted.map(|indices| array(env, resolvable(env, class, indices)?)).transpose()
}

fn wants_assertions(env: &Env, class: &Class) -> bool {
    OpenJdk::of(env).options.assertions.enabled(&class.external_name(), class.loader().is_boot())
}
