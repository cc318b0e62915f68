//! `Field`, `Method`, `Constructor` and their kin. Each knows its member by its class and its position there.

use runtime::classfile::AttributeKind::{
    self, AnnotationDefault, RuntimeVisibleAnnotations, RuntimeVisibleParameterAnnotations,
    RuntimeVisibleTypeAnnotations,
};
use runtime::classfile::Attributes;
use runtime::{Class, Env, Field, KnownClass, KnownField, Method, Mutf8, Mutf8Buf, NativeTable, Obj, Reflected};
use runtime::{Reference, Result, args, natives};

use super::illegal_argument;
use crate::invoke::direct::lambda;
use crate::lang::class;

runtime::known! {
    mod field = "java/lang/reflect/Field" {
        HOLDER: Reference = "clazz";
        SLOT: i32 = "slot";
        NEW = "<init>" "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/Class;IZILjava/lang/String;[B)V";
    }
    pub mod method = "java/lang/reflect/Method" {
        HOLDER: Reference = "clazz";
        SLOT: i32 = "slot";
        PARAMETERS: Reference = "parameterTypes";
        NEW = "<init>"
            "(Ljava/lang/Class;Ljava/lang/String;[Ljava/lang/Class;Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B[B)V";
    }
    pub mod constructor = "java/lang/reflect/Constructor" {
        HOLDER: Reference = "clazz";
        SLOT: i32 = "slot";
        PARAMETERS: Reference = "parameterTypes";
        NEW = "<init>" "(Ljava/lang/Class;[Ljava/lang/Class;[Ljava/lang/Class;IILjava/lang/String;[B[B)V";
    }
    mod parameter = "java/lang/reflect/Parameter" {
        NEW = "<init>" "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V";
    }
    mod component = "java/lang/reflect/RecordComponent" {
        HOLDER: Reference = "clazz";
        NAME: Reference = "name";
        TYPE: Reference = "type";
        ACCESSOR: Reference = "accessor";
        SIGNATURE: Reference = "signature";
        ANNOTATIONS: Reference = "annotations";
        TYPE_ANNOTATIONS: Reference = "typeAnnotations";
    }
}

pub const FIELD: NativeTable = natives! {
    "getTypeAnnotationBytes0" => type_annotations,
};

pub const EXECUTABLE: NativeTable = natives! {
    "getParameters0" => parameters,
    "getTypeAnnotationBytes0" => type_annotations,
};

pub fn field_modifiers(field: &Field) -> i32 {
    i32::from(field.flags().bits() & runtime::classfile::FieldFlags::all().bits())
}

pub fn method_modifiers(method: &Method) -> i32 {
    i32::from(method.flags().bits() & runtime::classfile::MethodFlags::all().bits())
}

/// Whether not even reflection may change the field.
pub fn is_trusted_final(field: &Field) -> bool {
    field.is_final() && (field.is_static() || field.class().is_hidden() || class::is_record(field.class()))
}

pub fn reflect<'a>(env: &'a Env, member: Reflected<'_>) -> Result<Obj<'a>> {
    match member {
        Reflected::Field(field) => reflect_field(env, field),
        Reflected::Method(method) => reflect_method(env, method),
    }
}

pub fn unreflect<'a>(env: &'a Env, object: Obj<'_>) -> Result<Reflected<'a>> {
    let locate = |holder: &KnownField<Reference>, slot: &KnownField<i32>| {
        Some((env.mirrored(holder.get(env, object)?)?, slot.get(env, object) as usize))
    };
    let method = |(class, slot): (&'a Class, usize)| class.methods().get(slot).map(Reflected::Method);
    let found = match env.class_of(object) {
        class if method::CLASS.is(class) => locate(&method::HOLDER, &method::SLOT).and_then(method),
        class if constructor::CLASS.is(class) => locate(&constructor::HOLDER, &constructor::SLOT).and_then(method),
        class if field::CLASS.is(class) => locate(&field::HOLDER, &field::SLOT)
            .and_then(|(class, slot)| class.fields().get(slot).map(Reflected::Field)),
        _ => None,
    };
    found.ok_or_else(|| illegal_argument(env, "not a reflected member"))
}

pub fn unreflect_method<'a>(env: &'a Env, object: Obj<'_>) -> Result<&'a Method> {
    let Reflected::Method(method) = unreflect(env, object)? else { return Err(illegal_argument(env, "not a method")) };
    Ok(method)
}

pub fn unreflect_field<'a>(env: &'a Env, object: Obj<'_>) -> Result<&'a Field> {
    let Reflected::Field(field) = unreflect(env, object)? else { return Err(illegal_argument(env, "not a field")) };
    Ok(field)
}

pub fn fields<'a>(env: &'a Env, class: &Class, public_only: bool) -> Result<Obj<'a>> {
    let fields = class.fields().iter().filter(|field| field.is_public() || !public_only);
    declared(env, class, &field::CLASS, fields.map(Reflected::Field))
}

pub fn methods<'a>(env: &'a Env, class: &Class, public_only: bool) -> Result<Obj<'a>> {
    let wanted = |method: &&Method| !method.name().as_bytes().starts_with(b"<") && (method.is_public() || !public_only);
    let methods = class.methods().iter().filter(wanted).filter(|method| !lambda::is_factory(method));
    declared(env, class, &method::CLASS, methods.map(Reflected::Method))
}

pub fn constructors<'a>(env: &'a Env, class: &Class, public_only: bool) -> Result<Obj<'a>> {
    let wanted = |method: &&Method| method.is_constructor() && (method.is_public() || !public_only);
    declared(env, class, &constructor::CLASS, class.methods().iter().filter(wanted).map(Reflected::Method))
}

pub fn record_components<'a>(env: &'a Env, class: &Class) -> Result<Option<Obj<'a>>> {
    let Some(components) = class::attribute(env, class, Attributes::record)? else { return Ok(None) };
    let array = env.collect_array(component::CLASS.get(env)?, components, |env, info| {
        let [name, descriptor] =
            [info.name, info.descriptor].map(|index| env.well_formed(env.pool(class)?.utf8(index)));
        let (name, descriptor) = (name?, descriptor?);
        let accessor = class.declared_method(name, &Mutf8Buf::from_bytes([b"()", descriptor.as_bytes()].concat()));
        let object = component::CLASS.allocate(env)?;
        component::HOLDER.set(env, object, env.mirror(class));
        component::NAME.set(env, object, env.literal(name)?);
        component::TYPE.set(env, object, type_of(env, class, descriptor)?);
        component::ACCESSOR.set(env, object, accessor.map(|method| reflect_method(env, method)).transpose()?);
        component::SIGNATURE.set(env, object, signature(env, class, info.attributes)?);
        component::ANNOTATIONS.set(env, object, raw(env, info.attributes, RuntimeVisibleAnnotations)?);
        component::TYPE_ANNOTATIONS.set(env, object, raw(env, info.attributes, RuntimeVisibleTypeAnnotations)?);
        Ok(Some(object))
    });
    array.map(Some)
}

/// The undecoded contents of an attribute, as a `byte[]`.
pub fn raw<'a>(env: &'a Env, attributes: Attributes<'_>, kind: AttributeKind) -> Result<Option<Obj<'a>>> {
    attributes.get(kind).map(|attribute| env.new_bytes(attribute.bytes())).transpose()
}

fn declared<'a, 'm>(
    env: &'a Env,
    class: &Class,
    kind: &KnownClass,
    members: impl Iterator<Item = Reflected<'m>>,
) -> Result<Obj<'a>> {
    env.link(class)?;
    env.collect_array(kind.get(env)?, members.collect::<Vec<_>>(), |env, member| reflect(env, member).map(Some))
}

fn type_of<'a>(env: &'a Env, holder: &Class, descriptor: &Mutf8) -> Result<Obj<'a>> {
    Ok(env.mirror(env.require_type(holder.loader(), descriptor)?))
}

fn signature<'a>(env: &'a Env, class: &Class, attributes: Attributes<'_>) -> Result<Option<Obj<'a>>> {
    class::text(env, class, env.well_formed(attributes.signature())?)
}

fn reflect_field<'a>(env: &'a Env, field: &Field) -> Result<Obj<'a>> {
    let (class, attributes) = (field.class(), env.non_null(field.info())?.attributes());
    field::NEW.construct(
        env,
        args![
            env.mirror(class),
            env.literal(field.name())?,
            type_of(env, class, field.descriptor())?,
            field_modifiers(field),
            is_trusted_final(field),
            field.index() as i32,
            signature(env, class, attributes)?,
            raw(env, attributes, RuntimeVisibleAnnotations)?,
        ],
    )
}

fn reflect_method<'a>(env: &'a Env, method: &Method) -> Result<Obj<'a>> {
    let (class, attributes, descriptor) = (method.class(), method.info().attributes(), method.signature());
    let parameters = descriptor.parameters().map(|parameter| env.require_type(class.loader(), parameter.text()));
    let parameters = class::array(env, parameters.collect::<Result<Vec<_>>>()?)?;
    let exceptions = env.well_formed(attributes.exceptions())?.unwrap_or_default();
    let exceptions =
        class::array(env, exceptions.iter().map(|index| env.resolve_class(class, index)).collect::<Result<Vec<_>>>()?)?;
    let (holder, modifiers, slot) = (env.mirror(class), method_modifiers(method), method.index() as i32);
    let signature = signature(env, class, attributes)?;
    let annotations = raw(env, attributes, RuntimeVisibleAnnotations)?;
    let on_parameters = raw(env, attributes, RuntimeVisibleParameterAnnotations)?;
    if method.is_constructor() {
        return constructor::NEW.construct(
            env,
            args![holder, parameters, exceptions, modifiers, slot, signature, annotations, on_parameters],
        );
    }
    let name = env.literal(method.name())?;
    let result = type_of(env, class, descriptor.result().map_or(Mutf8::new(b"V"), |result| result.text()))?;
    let default = raw(env, attributes, AnnotationDefault)?;
    method::NEW.construct(
        env,
        args![
            holder,
            name,
            parameters,
            result,
            exceptions,
            modifiers,
            slot,
            signature,
            annotations,
            on_parameters,
            default
        ],
    )
}

fn type_annotations<'a>(env: &'a Env, this: Obj<'_>) -> Result<Option<Obj<'a>>> {
    let attributes = match unreflect(env, this)? {
        Reflected::Field(field) => env.non_null(field.info())?.attributes(),
        Reflected::Method(method) => method.info().attributes(),
    };
    raw(env, attributes, RuntimeVisibleTypeAnnotations)
}

fn parameters<'a>(env: &'a Env, this: Obj<'_>) -> Result<Option<Obj<'a>>> {
    let method = unreflect_method(env, this)?;
    let Some(rows) = env.well_formed(method.info().attributes().method_parameters())? else { return Ok(None) };
    let pool = env.pool(method.class())?;
    let array = env.collect_array(parameter::CLASS.get(env)?, rows.iter().enumerate(), |env, (index, row)| {
        let name = row
            .name
            .map(|name| pool.utf8(name).map_err(|_| illegal_argument(env, "Wrong type at constant pool index")));
        let name = name.map(|name| env.decode_string(name?)).transpose()?;
        parameter::NEW.construct(env, args![name, i32::from(row.flags.bits()), this, index as i32]).map(Some)
    });
    array.map(Some)
}
