//! What JNI functions ask of a thread.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU32, Ordering, fence};

use classfile::{Kind, MethodDescriptor, Mutf8};
use heap::{Owner, Ref, Root, Strength, header};
use interp::Slot;
use loader::Definition;
use native::{Array, Dispatch, Element, FieldId, Function, Lookup, Member, MethodId, Object, Signature, Text};

use crate::records::{class_of_record, record};
use crate::string::string;
use crate::{Class, Env, Field, Method, Obj, Reflected, Result, Thrown};

const NO_SUCH_METHOD: &str = "java/lang/NoSuchMethodError";

type Answer<T> = Result<T, native::Thrown>;

/// An [`Env`] as the `native` crate sees it. Only that crate can reach one, so objects and IDs that it is given are good.
#[repr(transparent)]
pub(super) struct JniHost(Env);

pub(crate) fn connect(env: &Env) {
    // SAFETY: the environment holds its `JniEnv` and its VM, and the collector visits its native stack.
    unsafe { env.jni.connect(&env.vm().java_vm, JniHost::of(env)) };
}

#[inline]
fn raw(object: Object) -> Ref {
    Ref::from_bits(object.0)
}

/// An ID is the address of its member's record.
fn id_of<T>(member: &T) -> NonZeroUsize {
    NonZeroUsize::new(ptr::from_ref(member).expose_provenance()).expect("a reference is not null")
}

impl JniHost {
    #[inline]
    pub fn of(env: &Env) -> &Self {
        // SAFETY: the type is transparent.
        unsafe { &*ptr::from_ref(env).cast() }
    }

    #[inline]
    fn method_of(&self, id: MethodId) -> &Method {
        // SAFETY: the ID is from `id_of`, and by the JNI's rules its class is still loaded.
        unsafe { &*ptr::with_exposed_provenance(id.0.get()) }
    }

    #[inline]
    fn field_of(&self, id: FieldId) -> &Field {
        // SAFETY: as for a method.
        unsafe { &*ptr::with_exposed_provenance(id.0.get()) }
    }

    #[inline]
    fn record_of(&self, object: Object) -> &interp::Class {
        // SAFETY: the object is current and not null.
        unsafe { self.0.thread.class_of(raw(object)) }
    }

    fn nullable(&self, object: Object) -> Option<Obj<'_>> {
        // SAFETY: the object is null or current.
        unsafe { self.0.local(raw(object)) }
    }

    fn object(&self, object: Object) -> Result<Obj<'_>> {
        self.0.non_null(self.nullable(object))
    }

    /// The class for a mirror, which a handle then keeps loaded.
    fn class(&self, mirror: Object) -> Result<&Class> {
        self.0.mirrored(self.object(mirror)?).ok_or_else(|| self.misuse("an object that is no class was given as one"))
    }

    fn word<'o>(&self, object: impl Into<Option<Obj<'o>>>) -> Object {
        Object(self.0.raw(object).bits())
    }

    fn mirror(&self, class: &Class) -> Object {
        Object(self.0.raw_mirror(class).bits())
    }

    /// Runs `work` and frees its handles. It may run Java, so an exception that C has left pending is put aside
    /// meanwhile, and comes back unless there is a new one.
    #[inline]
    fn serve<T>(&self, work: impl FnOnce(&Env) -> Result<T>) -> Answer<T> {
        self.0.scoped(|env| {
            let earlier = env.take_exception();
            let result = work(env);
            if let (Some(earlier), Ok(_)) = (earlier, &result) {
                env.throw(earlier);
            }
            result.map_err(|Thrown| native::Thrown)
        })
    }

    /// Throws for a mistake of C's that would otherwise damage the heap.
    #[cold]
    fn misuse(&self, what: impl Display) -> Thrown {
        self.0.throw_new("java/lang/IllegalArgumentException", format_args!("JNI: {what}"))
    }

    #[cold]
    fn refuse<T>(&self, what: impl Display) -> Answer<T> {
        self.serve(|_| Err(self.misuse(what)))
    }

    #[cold]
    fn mistyped<T>(&self, field: &Field, kind: Kind) -> Answer<T> {
        self.refuse(format_args!("the field {field} is no {kind}"))
    }

    #[cold]
    fn absent<T>(&self, field: &Field) -> Answer<T> {
        self.refuse(format_args!("the object has no field {field}"))
    }

    /// The object that holds a field, and where. One primitive type may be given for another, as HotSpot allows.
    #[inline(always)]
    fn locate(&self, object: Object, field: &Field, kind: Kind) -> Answer<(Ref, usize)> {
        if (kind == Kind::Reference) != (field.kind() == Kind::Reference) {
            self.mistyped(field, kind)
        } else if field.is_static() {
            Ok((self.0.raw_mirror(field.class()), self.0.field_offset(field)))
        } else if !object.is_null() && self.record_of(object).is_subtype_of(record(field.class())) {
            Ok((raw(object), field.offset() as usize))
        } else {
            self.absent(field)
        }
    }

    /// The method that a call runs. It collects only if it throws.
    #[inline]
    fn target<'a>(&'a self, method: &'a Method, dispatch: Dispatch, arguments: &[u64]) -> Result<&'a interp::Method> {
        if method.is_static() != (dispatch == Dispatch::Static) {
            let negation = if method.is_static() { "" } else { "not " };
            return Err(self.misuse(format_args!("'{method}' is {negation}static")));
        }
        let named = self.0.vm().method_record(method);
        let Some(&receiver) = arguments.first().filter(|_| !method.is_static()) else { return Ok(named) };
        let class = self.record_of(Object(receiver as u32));
        if ptr::eq(class, named.class()) {
            Ok(named)
        } else if !class.is_subtype_of(named.class()) {
            Err(self.misuse(format_args!("the object has no method '{method}'")))
        } else if dispatch == Dispatch::Virtual && method.table_index().is_some() {
            self.0.thread.select(class, named)
        } else {
            Ok(named)
        }
    }
}

// SAFETY: the collector visits native stacks, frames and roots. Whatever may collect does so in `serve`, or is
// `enter`, `monitor_enter` or `unpin`.
unsafe impl native::Host for JniHost {
    #[inline(always)]
    fn enter(&self) {
        self.0.thread.mutator().enter();
    }

    #[inline(always)]
    fn leave(&self) {
        self.0.thread.mutator().leave();
    }

    #[inline]
    fn exception(&self) -> Object {
        Object(self.0.thread.exception().get().bits())
    }

    fn set_exception(&self, exception: Object) {
        self.0.thread.exception().set(raw(exception));
    }

    #[inline(always)]
    fn has_exception(&self) -> bool {
        // SAFETY: the cell is an aligned word. A collector may be rewriting it, but never to or from null.
        unsafe { AtomicU32::from_ptr(self.0.thread.exception().as_ptr().cast()) }.load(Ordering::Relaxed) != 0
    }

    fn throw(&self, class: &str, message: Option<&str>) -> native::Thrown {
        self.set_exception(Object::NULL);
        self.0.throw_caused(class, message, None);
        native::Thrown
    }

    fn find_class(&self, name: &Mutf8, lookup: Lookup) -> Answer<Object> {
        // HotSpot takes a class's descriptor for its name, and libraries rely on that.
        let name = if let [b'L', inner @ .., b';'] = name.as_bytes() { Mutf8::new(inner) } else { name };
        self.serve(|env| {
            let loader = if lookup == Lookup::Caller { env.vm().library().native_caller(env)? } else { None };
            let class = env.require_class(env.loader_of(loader), name)?;
            env.initialise(class)?;
            Ok(self.mirror(class))
        })
    }

    fn define_class(&self, name: Option<&Mutf8>, loader: Object, bytes: &[u8]) -> Answer<Object> {
        self.serve(|env| {
            let (loader, definition) =
                (env.loader_of(self.nullable(loader)), Definition { name, ..Default::default() });
            Ok(self.mirror(env.define_class(loader, bytes.to_vec(), definition, None)?))
        })
    }

    fn class_of(&self, object: Object) -> Object {
        // SAFETY: a class's root is valid as long as the class.
        Object(unsafe { self.record_of(object).mirror().get() }.bits())
    }

    fn superclass(&self, class: Object) -> Answer<Object> {
        self.serve(|_| {
            let class = self.class(class)?;
            Ok(class.superclass().filter(|_| !class.is_interface()).map_or(Object::NULL, |it| self.mirror(it)))
        })
    }

    fn is_subtype(&self, class: Object, target: Object) -> Answer<bool> {
        self.serve(|_| Ok(class == target || record(self.class(class)?).is_subtype_of(record(self.class(target)?))))
    }

    fn method(&self, class: Object, name: &Mutf8, descriptor: &Mutf8, is_static: bool) -> Answer<MethodId> {
        self.serve(|env| {
            let class = self.class(class)?;
            env.initialise(class)?;
            let is_special = name.as_bytes().starts_with(b"<");
            let found =
                if is_special { class.declared_method(name, descriptor) } else { class.find_method(name, descriptor) };
            let found = found.filter(|method| method.is_static() == is_static && method.descriptor() == descriptor);
            found.map(|method| MethodId(id_of(method))).ok_or_else(|| {
                // HotSpot gives only the name when it has never seen it.
                if class.supers().flat_map(Class::methods).all(|method| method.name() != name) {
                    return env.throw_new(NO_SUCH_METHOD, name);
                }
                let modifier = if is_static { "static " } else { "" };
                env.throw_new(NO_SUCH_METHOD, format_args!("{modifier}{}.{name}{descriptor}", class.descriptor()))
            })
        })
    }

    fn field(&self, class: Object, name: &Mutf8, descriptor: &Mutf8, is_static: bool) -> Answer<FieldId> {
        self.serve(|env| {
            let class = self.class(class)?;
            env.initialise(class)?;
            let found = if is_static {
                class.find_field(name, descriptor).filter(|field| field.is_static())
            } else {
                class.supers().find_map(|class| class.declared_field(name, descriptor).filter(|it| !it.is_static()))
            };
            found.map(|field| FieldId(id_of(field))).ok_or_else(|| {
                let message = if is_static { name.to_string() } else { format!("{class}.{name} {descriptor}") };
                env.throw_new("java/lang/NoSuchFieldError", message)
            })
        })
    }

    fn signature(&self, method: MethodId) -> &Signature {
        let method = self.method_of(method);
        &self.0.vm().method_data(method).binding.bridge(method).signature
    }

    fn reflect(&self, member: Member) -> Answer<Object> {
        let member = match member {
            Member::Method(method) => Reflected::Method(self.method_of(method)),
            Member::Field(field) => Reflected::Field(self.field_of(field)),
        };
        self.serve(|env| Ok(self.word(env.vm().library().reflect(env, member)?)))
    }

    fn unreflect(&self, reflected: Object) -> Answer<Member> {
        self.serve(|env| {
            let (class, member) = match env.vm().library().unreflect(env, self.object(reflected)?)? {
                Reflected::Method(method) => (method.class(), Member::Method(MethodId(id_of(method)))),
                Reflected::Field(field) => (field.class(), Member::Field(FieldId(id_of(field)))),
            };
            env.initialise(class).map(|_| member)
        })
    }

    fn call(&self, method: MethodId, dispatch: Dispatch, arguments: &[u64]) -> Answer<u64> {
        self.serve(|env| {
            let target = self.target(self.method_of(method), dispatch, arguments)?;
            // SAFETY: a slot is a `u64`. These were made by the method's signature, and its receiver has been checked.
            unsafe { env.thread.call(target, &*(ptr::from_ref(arguments) as *const [Slot])) }.map(Slot::bits)
        })
    }

    fn allocate(&self, class: Object) -> Answer<Object> {
        self.serve(|env| Ok(self.word(env.allocate(self.class(class)?)?)))
    }

    #[inline(always)]
    fn get_field(&self, object: Object, field: FieldId, kind: Kind) -> Answer<u64> {
        let field = self.field_of(field);
        let (holder, offset) = self.locate(object, field, kind)?;
        // SAFETY: the holder has the field.
        Ok(unsafe { self.0.load(holder, offset, field.kind()) }.bits())
    }

    #[inline(always)]
    unsafe fn peek_field(&self, holder: native::Handle, field: FieldId, kind: Kind) -> Option<u64> {
        let field = Some(self.field_of(field)).filter(|field| field.kind() == kind && !field.is_static())?;
        // SAFETY: the handle is read inside, its object is seen to have the field, and the caller enters if this fails.
        unsafe {
            self.0.thread.mutator().glance(|| {
                let object = Some(holder.get()).filter(|object| !object.is_null())?;
                let mut class = class_of_record(self.record_of(object));
                while !ptr::eq(class, field.class()) {
                    class = class.superclass()?;
                }
                Some(self.0.load(raw(object), field.offset() as usize, kind).bits())
            })
        }
    }

    #[inline(always)]
    fn set_field(&self, object: Object, field: FieldId, kind: Kind, value: u64) -> Answer<()> {
        let field = self.field_of(field);
        let (holder, offset) = self.locate(object, field, kind)?;
        // SAFETY: the holder has the field, and the value is a reference only if the field is.
        unsafe { self.0.store(holder, offset, field.kind(), Slot::from_bits(value)) };
        if field.is_volatile() {
            fence(Ordering::SeqCst);
        }
        Ok(())
    }

    fn new_string(&self, text: Text<'_>) -> Answer<Object> {
        self.serve(|env| Ok(self.word(env.string_from(text)?)))
    }

    fn text(&self, object: Object) -> Answer<Text<'_>> {
        if !ptr::eq(self.record_of(object), record(string::VALUE.field(&self.0).class())) {
            return self.refuse("an object that is no string was given as one");
        }
        // SAFETY: the caller is done with the text before anything collects.
        self.0.scoped(|_| self.object(object).map(|string| unsafe { self.0.text(string) })).map_err(|_| native::Thrown)
    }

    fn new_array(&self, element: Element, len: usize) -> Answer<Object> {
        self.serve(|env| {
            let component = match element {
                Element::Primitive(kind) => env.vm().universe().primitive(kind),
                Element::Class(class) => self.class(class)?,
            };
            if component.is_primitive() && matches!(element, Element::Class(_)) {
                return Err(self.misuse(format_args!("an array of objects cannot hold {component}")));
            }
            // Unlike `anewarray`, this initialises the class.
            env.initialise(component.element())?;
            Ok(self.word(env.new_array(component, len)?))
        })
    }

    #[inline(always)]
    fn array(&self, array: Object) -> Answer<Array> {
        let Some(kind) = self.record_of(array).element_kind() else {
            return self.refuse("an object that is no array was given as one");
        };
        // SAFETY: the object is current, and an array.
        let len = unsafe { self.0.vm().heap().array_length(raw(array)) } as usize;
        Ok(Array { kind, len, elements: self.0.mutator().address(raw(array)).wrapping_add(header::ELEMENTS_OFFSET) })
    }

    #[inline(always)]
    unsafe fn copy_elements(&self, source: *const u8, target: *mut u8, size: usize) {
        // SAFETY: both ranges are valid for `size` bytes, and hold no references.
        unsafe { heap::bulk::copy(source, target, size) }
    }

    #[inline(always)]
    fn get_element(&self, array: Object, index: usize) -> Object {
        let offset = header::ELEMENTS_OFFSET + index * Kind::Reference.size();
        // SAFETY: the array holds references, and the index is in bounds.
        Object(unsafe { self.0.load(raw(array), offset, Kind::Reference) }.reference().bits())
    }

    fn set_element(&self, array: Object, index: usize, value: Object) -> Answer<()> {
        self.serve(|env| {
            let (array, value) = (self.object(array)?, self.nullable(value));
            let class = env.class_of(array);
            if let Some((value, _)) = value.zip(class.component()).filter(|&(value, it)| !env.is_instance(value, it)) {
                let (stored, inner) = (env.class_of(value), "[]".repeat(usize::from(class.dimensions()) - 1));
                let message = format!("type mismatch: can not store {stored} to {}[{index}]{inner}", class.element());
                return Err(env.throw_new("java/lang/ArrayStoreException", message));
            }
            env.set_element(array, index, value.into())
        })
    }

    #[inline(always)]
    fn pin(&self) {
        self.0.thread.mutator().pin();
    }

    #[inline(always)]
    fn unpin(&self) {
        self.0.thread.mutator().unpin();
    }

    fn new_global(&self, object: Object, weak: bool) -> NonNull<u32> {
        let (heap, object) = (self.0.vm().heap(), raw(object));
        // SAFETY: the object is current, and a root's address is not null.
        unsafe {
            let root =
                if weak { heap.new_weak(object, Strength::Phantom) } else { heap.new_root(Owner::IMMORTAL, object) };
            NonNull::new_unchecked(root.as_ptr().cast_mut())
        }
    }

    unsafe fn delete_global(&self, slot: NonNull<u32>, _: bool) {
        // SAFETY: the slot is a root that `new_global` made, and is not used again.
        unsafe { self.0.vm().heap().free_root(Root::from_ptr(slot.as_ptr())) };
    }

    fn monitor_enter(&self, object: Object) -> Answer<()> {
        // SAFETY: the object is current and not null.
        unsafe { self.0.thread.lock(raw(object)) };
        Ok(())
    }

    fn monitor_exit(&self, object: Object) -> Answer<()> {
        self.serve(|env| env.thread.unlock(raw(object)))
    }

    unsafe fn bind(&self, class: Object, name: &Mutf8, descriptor: &Mutf8, function: Option<Function>) -> Answer<()> {
        self.serve(|env| {
            let class = self.class(class)?;
            let fault = match class.supers().find_map(|class| class.declared_method(name, descriptor)) {
                None => "name or signature does not match",
                Some(method) if !method.is_native() => "is not declared as native",
                Some(method) => {
                    env.vm().method_data(method).binding.bridge(method).bind(function);
                    return Ok(());
                }
            };
            Err(env.throw_new(NO_SUCH_METHOD, format_args!("Method '{}' {fault}", spell(class, name, descriptor))))
        })
    }

    fn unbind_all(&self, class: Object) -> Answer<()> {
        self.serve(|_| {
            let bridges = self.class(class)?.methods().iter().filter_map(|method| method.data.get()?.binding.0.get());
            bridges.for_each(|bridge| bridge.bind(None));
            Ok(())
        })
    }
}

/// A method that may not exist, as Java source would have it.
fn spell(class: &Class, name: &Mutf8, descriptor: &Mutf8) -> String {
    let Ok(parsed) = MethodDescriptor::parse(descriptor) else { return format!("{class}.{name}{descriptor}") };
    parsed.named(format_args!("{class}.{name}")).to_string()
}
