//! `jdk.internal.reflect.ConstantPool`, through which the library parses annotations, and others inspect lambdas.

use runtime::classfile::Constant;
use runtime::classfile::constpool::{ClassIndex, Index, MemberRef, Tag};
use runtime::{Class, Env, Mutf8, NativeTable, Obj, Reflected, Result, Thrown, Value, natives};

use super::{illegal_argument, members};

runtime::known! {
    mod pool = "jdk/internal/reflect/ConstantPool" {
        HOLDER: Reference = "constantPoolOop";
    }
}

pub const CONSTANT_POOL: NativeTable = natives! {
    "getSize0" => |env: &Env, _: Obj, class: &Class| env.pool(class).map(|pool| i32::from(pool.count())),
    "getTagAt0" => |env: &Env, _: Obj, class: &Class, index: i32| {
        locate(env, class, index).map(|(_, tag)| tag.map_or(0, |tag| tag as i8))
    },
    "getUTF8At0" => entry::<{ Tag::Utf8 as u8 }>,
    "getIntAt0" => entry::<{ Tag::Integer as u8 }>,
    "getLongAt0" => entry::<{ Tag::Long as u8 }>,
    "getFloatAt0" => entry::<{ Tag::Float as u8 }>,
    "getDoubleAt0" => entry::<{ Tag::Double as u8 }>,
    "getStringAt0" => entry::<{ Tag::String as u8 }>,
    "getClassAt0" => entry::<{ Tag::Class as u8 }>,
    "getClassAtIfLoaded0" => resolved_class,
    "getMemberRefInfoAt0" => member_reference,
    "getClassRefIndexAt0" => |env: &Env, _: Obj, class: &Class, index: i32| {
        get_member(env, class, index, &MEMBER_TAGS).map(|member| i32::from(member.class.0))
    },
    "getNameAndTypeRefIndexAt0" => get_name_and_type_index,
    "getNameAndTypeRefInfoAt0" => get_name_and_type,
    "getMethodAt0" => reflect_method::<true>,
    "getMethodAtIfLoaded0" => reflect_method::<false>,
    "getFieldAt0" => reflect_field::<true>,
    "getFieldAtIfLoaded0" => reflect_field::<false>,
};

const WRONG_TYPE: &str = "Wrong type at constant pool index";
const MEMBER_TAGS: [Tag; 3] = [Tag::Fieldref, Tag::Methodref, Tag::InterfaceMethodref];

pub fn of_class<'a>(env: &'a Env, class: &Class) -> Result<Option<Obj<'a>>> {
    let object = class.file().map(|_| pool::CLASS.allocate(env)).transpose()?;
    Ok(object.inspect(|&object| pool::HOLDER.set(env, object, env.mirror(class))))
}

fn locate(env: &Env, class: &Class, index: i32) -> Result<(Index, Option<Tag>)> {
    let pool = env.pool(class)?;
    let index = u16::try_from(index).ok().filter(|index| *index < pool.count());
    let index = Index(index.ok_or_else(|| illegal_argument(env, "Constant pool index out of bounds"))?);
    Ok((index, pool.tag(index)))
}

fn entry<'a, const TAG: u8>(env: &'a Env, _: Obj<'_>, class: &Class, index: i32) -> Result<Value<'a>> {
    let (index, _) = locate(env, class, index)?;
    match env.pool(class)?.get(index) {
        Ok(constant) if constant.tag() as u8 != TAG => Err(illegal_argument(env, WRONG_TYPE)),
        Ok(Constant::Utf8(text)) => env.decode_string(text).map(Value::from),
        Ok(_) => env.constant(class, index),
        Err(_) => Err(illegal_argument(env, WRONG_TYPE)),
    }
}

fn resolved_class<'a>(env: &'a Env, _: Obj<'_>, class: &'a Class, index: i32) -> Result<Option<&'a Class>> {
    match locate(env, class, index)? {
        (index, Some(Tag::Class)) => find_loaded_class(env, class, ClassIndex(index.0)),
        _ => Err(illegal_argument(env, WRONG_TYPE)),
    }
}

/// What the class constant at `index` would resolve to, if that needs no loading.
fn find_loaded_class<'a>(env: &'a Env, class: &'a Class, index: ClassIndex) -> Result<Option<&'a Class>> {
    let (universe, name) = (env.vm().universe(), env.well_formed(env.pool(class)?.class_name(index))?);
    let loaded = || universe.find_loaded(class.loader(), name).filter(|loaded| !loaded.is_array());
    Ok(class.resolved_class(index).or_else(|| loaded().filter(|it| universe.check_class_access(class, it).is_ok())))
}

/// The field or method reference at `index`, which must have one of `tags`.
fn get_member<'c>(env: &Env, class: &'c Class, index: i32, tags: &[Tag]) -> Result<MemberRef<'c>> {
    let (pool, (Index(index), tag)) = (env.pool(class)?, locate(env, class, index)?);
    let member = pool.method_ref(index.into()).or_else(|_| pool.field_ref(index.into())).ok();
    member.filter(|_| tag.is_some_and(|tag| tags.contains(&tag))).ok_or_else(|| illegal_argument(env, WRONG_TYPE))
}

/// The class name, name and descriptor of a field or method reference.
fn member_reference<'a>(env: &'a Env, _: Obj<'_>, class: &Class, index: i32) -> Result<Obj<'a>> {
    let member = get_member(env, class, index, &MEMBER_TAGS)?;
    let is_own = class.file().is_some_and(|file| file.this_class() == member.class);
    new_string_array(env, [if is_own { class.name() } else { member.class_name }, member.name, member.descriptor])
}

fn get_name_and_type_index(env: &Env, _: Obj<'_>, class: &Class, index: i32) -> Result<i32> {
    match env.pool(class)?.get(locate(env, class, index)?.0) {
        Ok(
            Constant::Fieldref(_, name_and_type)
            | Constant::Methodref(_, name_and_type)
            | Constant::InterfaceMethodref(_, name_and_type)
            | Constant::InvokeDynamic(_, name_and_type),
        ) => Ok(name_and_type.0.into()),
        _ => Err(illegal_argument(env, WRONG_TYPE)),
    }
}

fn get_name_and_type<'a>(env: &'a Env, _: Obj<'_>, class: &Class, index: i32) -> Result<Obj<'a>> {
    let entry = env.pool(class)?.name_and_type(locate(env, class, index)?.0.0.into());
    let entry = entry.map_err(|_| illegal_argument(env, WRONG_TYPE))?;
    new_string_array(env, [entry.name, entry.descriptor])
}

fn new_string_array<'a, const N: usize>(env: &'a Env, texts: [&Mutf8; N]) -> Result<Obj<'a>> {
    env.collect_array(crate::lang::string::CLASS.get(env)?, texts, |env, text| env.decode_string(text).map(Some))
}

/// The class that `member` names. Unless `may_load`, it is `None` if it has not been loaded.
fn get_holder<'a>(env: &'a Env, class: &'a Class, member: MemberRef<'_>, may_load: bool) -> Result<Option<&'a Class>> {
    if may_load {
        env.resolve_class(class, member.class).map(Some)
    } else {
        find_loaded_class(env, class, member.class)
    }
}

/// The `Method` or `Constructor` for a method reference. As on HotSpot, the named class must itself declare it.
fn reflect_method<'a, const MAY_LOAD: bool>(
    env: &'a Env,
    _: Obj<'_>,
    class: &'a Class,
    index: i32,
) -> Result<Option<Obj<'a>>> {
    let member = get_member(env, class, index, &[Tag::Methodref, Tag::InterfaceMethodref])?;
    let Some(holder) = get_holder(env, class, member, MAY_LOAD)? else { return Ok(None) };
    let method = holder.declared_method(member.name, member.descriptor).ok_or_else(|| throw_missing(env, "method"))?;
    members::reflect(env, Reflected::Method(method)).map(Some)
}

fn reflect_field<'a, const MAY_LOAD: bool>(
    env: &'a Env,
    _: Obj<'_>,
    class: &'a Class,
    index: i32,
) -> Result<Option<Obj<'a>>> {
    let member = get_member(env, class, index, &[Tag::Fieldref])?;
    let Some(holder) = get_holder(env, class, member, MAY_LOAD)? else { return Ok(None) };
    let field = holder.find_field(member.name, member.descriptor).ok_or_else(|| throw_missing(env, "field"))?;
    members::reflect(env, Reflected::Field(field)).map(Some)
}

fn throw_missing(env: &Env, member_kind: &str) -> Thrown {
    env.throw_new("java/lang/RuntimeException", format_args!("Unable to look up {member_kind} in target class"))
}
