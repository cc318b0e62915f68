//! `MemberName`: the library's name for a member, which the VM resolves.
//!
//! A resolved one has an added field with the address of a field's record, or of the interpreter's for a method.
//! Its `clazz` keeps that loaded.

use std::ptr;

use runtime::boxes::boxed;
use runtime::classfile::MethodDescriptor;
use runtime::classfile::constpool::ReferenceKind;
use runtime::loader::{Call, Invoke};
use runtime::{Class, Env, Field, Marks, Method, Mutf8Buf, Obj, Reflected, Result, Thrown, interp};

use crate::lang::{linkage_error, object};
use crate::reflect::members::{self, field_modifiers, is_trusted_final, method_modifiers};

runtime::known! {
    pub mod member = "java/lang/invoke/MemberName" {
        HOLDER: Reference = "clazz";
        NAME: Reference = "name";
        TYPE: Reference = "type";
        FLAGS: i32 = "flags";
        TARGET: i64 = "vmTarget";
    }
    pub mod method_type = "java/lang/invoke/MethodType" {
        RESULT: Reference = "rtype";
        PARAMETERS: Reference = "ptypes";
    }
}

const IS_METHOD: i32 = 0x1_0000;
const IS_CONSTRUCTOR: i32 = 0x2_0000;
const IS_FIELD: i32 = 0x4_0000;
pub const CALLER_SENSITIVE: i32 = 0x10_0000;
const TRUSTED_FINAL: i32 = 0x20_0000;
pub const HIDDEN: i32 = 0x40_0000;
const KIND_SHIFT: u32 = 24;
/// The mode of `publicLookup`, whose nominal class must not be tied by loader constraints.
const UNCONDITIONAL: i32 = 0x20;

/// Makes `this` name `method`, to be called as its declaration suggests.
pub fn set_method(env: &Env, this: Obj<'_>, method: &Method) {
    let kind = if method.table_index().is_some() { get_dispatch_kind(method) } else { direct_kind(method) };
    bind_method(env, this, method.class(), method, env.vm().registering_record(method), kind);
}

/// The method that `this` has been resolved to.
pub fn method<'a>(env: &'a Env, this: Obj<'_>) -> Result<&'a Method> {
    let Reflected::Method(method) = target(env, this)? else { return Err(unresolved(env)) };
    Ok(method)
}

pub fn init(env: &Env, this: Obj<'_>, reflected: Obj<'_>) -> Result<()> {
    match members::unreflect(env, reflected)? {
        Reflected::Field(field) => bind_field(env, this, field, false),
        // The library stands in for these itself.
        Reflected::Method(method) if method.is_signature_polymorphic() => {}
        Reflected::Method(method) => set_method(env, this, method),
    }
    Ok(())
}

/// Fills in whichever of the class, name and type are missing.
pub fn expand(env: &Env, this: Obj<'_>) -> Result<()> {
    let (class, name, descriptor) = match target(env, this)? {
        Reflected::Method(method) => (method.class(), method.name(), method.descriptor()),
        Reflected::Field(field) => (field.class(), field.name(), field.descriptor()),
    };
    let parts = [
        (&member::HOLDER, env.mirror(class)),
        (&member::NAME, env.literal(name)?),
        (&member::TYPE, env.decode_string(descriptor)?),
    ];
    parts
        .into_iter()
        .filter(|(field, _)| field.get(env, this).is_none())
        .for_each(|(field, value)| field.set(env, this, value));
    Ok(())
}

pub fn resolve<'a>(
    env: &'a Env,
    this: Obj<'a>,
    caller: Option<&Class>,
    mode: i32,
    speculative: bool,
) -> Result<Option<Obj<'a>>> {
    if member::TARGET.get(env, this) != 0 {
        return Ok(Some(this));
    }
    match look_up(env, this, caller.filter(|_| mode < 0 || mode & UNCONDITIONAL == 0)) {
        Err(Thrown) if speculative && env.catch(|class| linkage_error::CLASS.is_superclass_of(class)).is_some() => {
            Ok(None)
        }
        outcome => outcome.map(|()| Some(this)),
    }
}

pub fn field_offset(env: &Env, this: Obj<'_>) -> Result<i64> {
    let Reflected::Field(field) = target(env, this)? else { return Err(unresolved(env)) };
    Ok(env.field_offset(field) as i64)
}

pub fn holder<'a>(env: &'a Env, this: Obj<'_>) -> Option<Obj<'a>> {
    member::HOLDER.get(env, this)
}

/// An offset or table index, and a target, for the library's assertions.
pub fn describe<'a>(env: &'a Env, this: Obj<'a>) -> Result<Obj<'a>> {
    let (index, target) = match (target(env, this)?, reference_kind(env, this)?) {
        (Reflected::Field(field), _) => (env.field_offset(field) as i64, env.mirror(field.class())),
        (Reflected::Method(method), ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface) => {
            (method.table_index().unwrap_or(0).into(), this)
        }
        _ => (-1, this),
    };
    env.array_from(object::CLASS.get(env)?, &[env.non_null(boxed(env, index.into())?)?, target])
}

fn look_up(env: &Env, this: Obj<'_>, caller: Option<&Class>) -> Result<()> {
    let kind = reference_kind(env, this)?;
    let (Some(class), Some(name), Some(type_)) =
        (holder(env, this), member::NAME.get(env, this), member::TYPE.get(env, this))
    else {
        return Err(env.throw_new("java/lang/IllegalArgumentException", "nothing to resolve"));
    };
    let (class, name, descriptor) =
        (env.non_null(env.mirrored(class))?, env.encode_string(name), descriptor(env, type_)?);
    env.link(class)?;
    let Some(invoke) = get_invoke(kind) else {
        let field = env.look_up_field(caller, class, &name, &descriptor)?;
        bind_field(env, this, field, matches!(kind, ReferenceKind::PutField | ReferenceKind::PutStatic));
        return Ok(());
    };
    let call = env.look_up_call(caller, class, &name, &descriptor, invoke)?;
    let method = call.method();
    let (holder, kind) = match call {
        Call::Virtual(_) => (method.class(), ReferenceKind::InvokeVirtual),
        // A class gets this method from an interface, and the library wants a class for a virtual call.
        Call::Interface { .. } if !class.is_interface() => (class, ReferenceKind::InvokeVirtual),
        Call::Interface { .. } if method.table_index().is_some() => (method.class(), get_dispatch_kind(method)),
        _ => (method.class(), direct_kind(method)),
    };
    let record = match call {
        Call::Polymorphic(_) => env.vm().handle_method(method, env.well_formed(MethodDescriptor::parse(&descriptor))?),
        _ => Some(env.vm().registering_record(method)),
    };
    let record = record.ok_or_else(|| env.throw_new("java/lang/NoSuchMethodError", "method resolution failed"))?;
    bind_method(env, this, holder, method, record, kind);
    Ok(())
}

/// The descriptor of a `MethodType`, a `Class`, or a string that is one already.
pub fn descriptor(env: &Env, type_: Obj<'_>) -> Result<Mutf8Buf> {
    let of_class =
        |mirror: Option<Obj<'_>>| env.non_null(mirror.and_then(|it| env.mirrored(it))).map(Class::descriptor);
    if !method_type::CLASS.is(env.class_of(type_)) {
        return Ok(env.mirrored(type_).map_or_else(|| env.encode_string(type_), Class::descriptor));
    }
    let mut text = Mutf8Buf::from("(");
    for parameter in env.objects(env.non_null(method_type::PARAMETERS.get(env, type_))?)? {
        text.append(&of_class(parameter)?);
    }
    text.push(b')'.into());
    text.append(&of_class(method_type::RESULT.get(env, type_))?);
    Ok(text)
}

/// The instruction that a handle of this `kind` behaves as; `None` for a field access.
pub fn get_invoke(kind: ReferenceKind) -> Option<Invoke> {
    match kind {
        ReferenceKind::InvokeVirtual => Some(Invoke::Virtual),
        ReferenceKind::InvokeStatic => Some(Invoke::Static),
        ReferenceKind::InvokeSpecial | ReferenceKind::NewInvokeSpecial => Some(Invoke::Special),
        ReferenceKind::InvokeInterface => Some(Invoke::Interface),
        _ => None,
    }
}

fn get_dispatch_kind(method: &Method) -> ReferenceKind {
    if method.class().is_interface() { ReferenceKind::InvokeInterface } else { ReferenceKind::InvokeVirtual }
}

fn direct_kind(method: &Method) -> ReferenceKind {
    if method.is_static() { ReferenceKind::InvokeStatic } else { ReferenceKind::InvokeSpecial }
}

fn reference_kind(env: &Env, this: Obj<'_>) -> Result<ReferenceKind> {
    let kind = ReferenceKind::from_byte((member::FLAGS.get(env, this) >> KIND_SHIFT) as u8 & 0xf);
    kind.ok_or_else(|| env.throw_new("java/lang/InternalError", "obsolete MemberName format"))
}

fn bind_method(
    env: &Env,
    this: Obj<'_>,
    holder: &Class,
    method: &Method,
    record: &interp::Method,
    kind: ReferenceKind,
) {
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitive = if env.vm().marks(method).contains(Marks::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    // The instance of a polymorphic method takes exactly its arguments.
    let varargs =
        if method.is_signature_polymorphic() { runtime::classfile::MethodFlags::VARARGS.bits().into() } else { 0 };
    bind(env, this, holder, method_modifiers(method) & !varargs | sort | sensitive, kind, record);
}

fn bind_field(env: &Env, this: Obj<'_>, field: &Field, is_setter: bool) {
    let kind = match (field.is_static(), is_setter) {
        (false, false) => ReferenceKind::GetField,
        (false, true) => ReferenceKind::PutField,
        (true, false) => ReferenceKind::GetStatic,
        (true, true) => ReferenceKind::PutStatic,
    };
    let trusted = if is_trusted_final(field) { TRUSTED_FINAL } else { 0 };
    bind(env, this, field.class(), field_modifiers(field) | IS_FIELD | trusted, kind, field);
}

fn bind<T>(env: &Env, this: Obj<'_>, holder: &Class, flags: i32, kind: ReferenceKind, target: &T) {
    member::HOLDER.set(env, this, env.mirror(holder));
    member::FLAGS.set(env, this, flags | (kind as i32) << KIND_SHIFT);
    member::TARGET.set(env, this, ptr::from_ref(target).expose_provenance() as i64);
}

fn target<'a>(env: &'a Env, this: Obj<'_>) -> Result<Reflected<'a>> {
    let address = member::TARGET.get(env, this) as usize;
    // SAFETY: `bind` stored the address with the flag that tells its type, and the class that keeps it valid.
    unsafe {
        match address {
            0 => Err(unresolved(env)),
            _ if member::FLAGS.get(env, this) & IS_FIELD != 0 => {
                Ok(Reflected::Field(&*ptr::with_exposed_provenance(address)))
            }
            _ => Ok(Reflected::Method(runtime::method_of_record(&*ptr::with_exposed_provenance(address)))),
        }
    }
}

fn unresolved(env: &Env) -> Thrown {
    env.throw_new("java/lang/InternalError", "mname not resolved")
}
