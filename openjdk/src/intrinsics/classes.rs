//! Questions about classes: the type tests that method handles make on every call, and those of reflection.

use runtime::heap::Ref;
use runtime::interp::{self, Shortcut, Slot, Thread};
use runtime::loader::Role;
use runtime::{CLASS_POINTER, Class, Kind, Marks, Method};

use super::leaf::{Field, Object, Parameter, Returned, env, leaf};
use crate::lang::stack_walk::marks_and_hint;
use crate::lang::system;

static CONSTANTS: Field<Ref> = Field::new();
static POINTER: Field<u64> = Field::new();

/// The class or primitive type that a `Class` object stands for.
#[derive(Clone, Copy)]
struct Type<'t>(&'t Class);

impl<'t> Parameter<'t> for Type<'t> {
    #[inline(always)]
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self> {
        // SAFETY: the slot holds a mirror or null. A mirror has its class's address, and keeps that class loaded.
        unsafe {
            Some(Type(&*std::ptr::with_exposed_provenance(Object::new(thread, slot)?.field(&POINTER).get() as usize)))
        }
    }
}

impl Returned for Option<Type<'_>> {
    fn slot(self) -> Slot {
        // SAFETY: a class's root is valid as long as the class.
        self.map_or(Slot::ZERO, |Type(class)| Slot::from_ref(unsafe { runtime::record(class).mirror().get() }))
    }
}

/// The same, unless it is a primitive type.
struct Mirrored<'t>(&'t interp::Class);

impl<'t> Parameter<'t> for Mirrored<'t> {
    #[inline(always)]
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self> {
        // SAFETY: passed on to the caller.
        let Type(class) = unsafe { Type::new(thread, slot) }?;
        Some(Mirrored(runtime::record(class))).filter(|_| !class.is_primitive())
    }
}

pub(super) fn class(method: &Method) -> Option<Shortcut> {
    POINTER.bind(method.class(), CLASS_POINTER.name, Kind::Long)?;
    let class = method.class();
    Some(match method.name().as_str()? {
        // In later releases these read a field.
        "isPrimitive" if method.is_native() => leaf!(|this: Type| this.0.is_primitive()),
        "getModifiers" if method.is_native() => leaf!(|this: Type| i32::from(this.0.modifiers())),
        "isArray" if method.is_native() => leaf!(|this: Type| this.0.is_array()),
        "isInterface" if method.is_native() => leaf!(|this: Type| this.0.is_interface()),
        "getSuperclass" => leaf!(|this: Type| this.0.superclass().filter(|_| !this.0.is_interface()).map(Type)),
        "isInstance" => {
            leaf!(|this: Mirrored, object: Option<Object>| object.is_some_and(|it| it.class().is_subtype_of(this.0)))
        }
        "cast" => leaf!(|this: Mirrored, object: Option<Object>| object
            .is_none_or(|it| it.class().is_subtype_of(this.0))
            .then_some(object)?),
        "isAssignableFrom" => leaf!(|this: Type, other: Type| match this.0.is_primitive() || other.0.is_primitive() {
            true => this.0 == other.0,
            false => runtime::record(other.0).is_subtype_of(runtime::record(this.0)),
        }),
        "getEnumConstantsShared" => {
            CONSTANTS.bind(class, "enumConstants", Kind::Reference)?;
            // SAFETY: the receiver is a `Class`, and the field has just been bound.
            leaf!(|this: Object| unsafe { this.follow::<Object>(&CONSTANTS) }?)
        }
        _ => return None,
    })
}

/// For `java.lang.reflect.Array`.
pub(super) fn array(method: &Method) -> Option<Shortcut> {
    Some(match method.name().as_str()? {
        "getLength" => leaf!(|array: Object| array.array_length()?),
        "newArray" => leaf!(|thread: &Thread, mirror: Object, length: usize| {
            // The method's own class does not lead to `Class`, so the field is bound by the first call.
            POINTER.bind(get_loaded_class(mirror.class()), CLASS_POINTER.name, Kind::Long)?;
            // SAFETY: it is a mirror, and the field has just been bound.
            let Type(component) = unsafe { Type::new(thread, mirror.slot()) }?;
            Object::new_array(thread, runtime::record(component.array_class()?), length)?
        }),
        _ => return None,
    })
}

/// `Object.clone`.
pub(super) fn clone() -> Shortcut {
    leaf!(|this: Object, thread: &Thread| match this.array_length() {
        Some(length) => this.copy(0, length)?,
        None => {
            let class = get_loaded_class(this.class());
            let is_plain = !class.has_finalizer() && system::is_cloneable(env(thread), this.class())?;
            // SAFETY: it is no `Reference`, and need not be registered.
            is_plain.then(|| unsafe { this.duplicate() })??
        }
    })
}

/// `MethodHandleAccessorFactory.useNativeAccessor`, from JDK 21 on.
///
/// The library makes its locale data, providers and file systems by reflection, mostly once each. Doing that through
/// method handles would start all of `java.lang.invoke`, so the VM makes the calls into packages that are internal.
pub(super) fn prefers_native_accessor() -> Shortcut {
    leaf!(|member: Object| is_internal(member).filter(|&is_internal| is_internal)?)
}

fn get_loaded_class(record: &runtime::interp::Class) -> &runtime::Class {
    // SAFETY: only a `Vm` runs this library's leaves, so it has made every record that they meet.
    unsafe { runtime::class_of_record(record) }
}

fn is_internal(member: Object<'_>) -> Option<bool> {
    let (holder, slot, reflected) = (Field::new(), Field::<u32>::new(), get_loaded_class(member.class()));
    holder.bind(reflected, "clazz", Kind::Reference)?;
    slot.bind(reflected, "slot", Kind::Int)?;
    // SAFETY: both fields are bound to the member's class, and the first holds a mirror.
    let (Mirrored(class), slot) = unsafe { (member.follow(&holder)?, member.field(&slot).get()) };
    let class = get_loaded_class(class);
    let is_exported = class.module().exports(class.package(), class.loader().unnamed_module());
    let is_sensitive = marks_and_hint(class.methods().get(slot as usize)?).0.contains(Marks::CALLER_SENSITIVE);
    Some(matches!(class.loader().role(), Role::Boot | Role::Platform) && !is_exported && !is_sensitive)
}
