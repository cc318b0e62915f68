//! Reading objects without handles, and without loading or allocating anything.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use runtime::heap::{Ref, ShapeId, Space, header};
use runtime::{Class, Env, Field, Kind, Universe, Vm, class_of_record, record};

/// A VM's heap, while its objects stay where they are.
#[derive(Clone, Copy)]
pub struct Still<'a>(&'a Vm);

impl<'a> Still<'a> {
    /// # Safety
    /// The thread is inside the heap or collecting it, and reaches no safepoint while it uses the result. Only null
    /// or current references are passed to [`Still::object`].
    pub unsafe fn new(vm: &'a Vm) -> Self {
        Self(vm)
    }

    pub fn vm(self) -> &'a Vm {
        self.0
    }

    pub fn universe(self) -> &'a Universe {
        // SAFETY: it is only read, and nothing is unloaded while `self` is in use.
        unsafe { self.0.universe().as_raw() }
    }

    pub fn object(self, object: Ref) -> Option<Object<'a>> {
        (!object.is_null()).then_some(Object { heap: self, object })
    }

    /// The `Class` object, which holds the static fields too. The first classes have none until the VM has booted.
    pub fn mirror(self, class: &Class) -> Option<Object<'a>> {
        // SAFETY: a class's root is valid as long as the class.
        self.object(unsafe { record(class).mirror().get() })
    }

    pub fn loader(self, loader: &runtime::Loader) -> Option<Object<'a>> {
        // SAFETY: a loader's root is valid as long as the loader.
        self.object(unsafe { loader.data.get()?.get() })
    }

    pub fn class_of_shape(self, shape: ShapeId) -> Option<&'a Class> {
        // SAFETY: the records are this VM's, and nothing is unloaded while `self` is in use.
        unsafe { self.0.class_table().get(shape).map(|record| class_of_record(record)) }
    }

    /// The bits of a static field.
    pub fn static_bits(self, field: &Field) -> u64 {
        let read =
            |mirror: Object<'_>| mirror.read((mirror.class().instance_size() + field.offset()) as usize, field.kind());
        self.mirror(field.class()).map_or(0, read)
    }
}

/// A VM in which only the calling thread runs.
#[derive(Clone, Copy)]
pub struct Stopped<'a>(Still<'a>);

impl<'a> std::ops::Deref for Stopped<'a> {
    type Target = Still<'a>;

    fn deref(&self) -> &Still<'a> {
        &self.0
    }
}

impl<'a> Stopped<'a> {
    /// # Safety
    /// As for [`Still::new`], and this thread has stopped the world.
    pub unsafe fn new(vm: &'a Vm) -> Self {
        Self(Still(vm))
    }

    /// Visits every object in the order of addresses, garbage too.
    pub fn walk(self, mut visit: impl FnMut(Object<'a>)) {
        // SAFETY: the world is stopped, and stays so.
        unsafe { self.vm().heap().walk(|object| visit(Object { heap: self.0, object })) };
    }
}

/// Stops the other threads, and shows `work` all of them. It must only read.
pub fn stop<R>(env: &Env, work: impl FnOnce(Stopped<'_>, &[&Env]) -> R) -> R {
    // SAFETY: the world is stopped, and nothing in this crate allocates or calls Java.
    unsafe { env.with_all_threads(|threads| work(Stopped::new(env.vm()), threads)) }
}

#[derive(Clone, Copy)]
pub struct Object<'a> {
    heap: Still<'a>,
    object: Ref,
}

impl<'a> Object<'a> {
    pub fn reference(self) -> Ref {
        self.object
    }

    pub fn address(self) -> u64 {
        self.heap.0.heap().address(self.object).addr() as u64
    }

    pub fn space(self) -> Space {
        self.heap.0.heap().space_of(self.object)
    }

    pub fn shape(self) -> ShapeId {
        // SAFETY: the reference is current.
        unsafe { self.heap.0.heap().shape_of(self.object) }
    }

    pub fn size(self) -> usize {
        // SAFETY: the reference is current.
        unsafe { self.heap.0.heap().size_of(self.object) }
    }

    pub fn class(self) -> &'a Class {
        self.heap.class_of_shape(self.shape()).expect("every shape has a class")
    }

    /// The bits of each element, if this is an array.
    pub fn elements(self) -> Option<impl ExactSizeIterator<Item = u64> + use<'a>> {
        let kind = self.class().component()?.kind();
        // SAFETY: the reference is current, and an array.
        let length = unsafe { self.heap.0.heap().array_length(self.object) } as usize;
        Some((0..length).map(move |index| self.read(header::ELEMENTS_OFFSET + index * width(kind), kind)))
    }

    /// Each instance field with its bits, those of the object's own class first.
    pub fn fields(self) -> impl Iterator<Item = (&'a Field, u64)> {
        let fields = self.class().supers().flat_map(Class::fields).filter(|field| !field.is_static());
        fields.map(move |field| (field, self.read(field.offset() as usize, field.kind())))
    }

    /// The object in a field. Only the boot loader's classes count, as any subclass may have a field of that name.
    pub fn object(self, name: &str) -> Option<Object<'a>> {
        let (_, bits) = self.field(name).filter(|(field, _)| field.kind() == Kind::Reference)?;
        self.heap.object(Ref::from_bits(bits as u32))
    }

    /// As [`Object::object`], for a number that is not negative.
    pub fn number(self, name: &str) -> Option<u64> {
        self.field(name).map(|(_, bits)| bits)
    }

    fn field(self, name: &str) -> Option<(&'a Field, u64)> {
        self.fields().filter(|(field, _)| field.name() == name && field.class().loader().is_boot()).last()
    }

    /// Every caller has `offset` and `kind` from this object's class.
    fn read(self, offset: usize, kind: Kind) -> u64 {
        // SAFETY: the place is part of the object, and aligned for its kind.
        unsafe {
            let place = self.heap.0.heap().address(self.object).add(offset);
            match width(kind) {
                1 => AtomicU8::from_ptr(place).load(Relaxed).into(),
                2 => AtomicU16::from_ptr(place.cast()).load(Relaxed).into(),
                4 => AtomicU32::from_ptr(place.cast()).load(Relaxed).into(),
                _ => AtomicU64::from_ptr(place.cast()).load(Relaxed),
            }
        }
    }
}

/// The bytes that a value takes in the heap.
pub fn width(kind: Kind) -> usize {
    if kind == Kind::Reference { size_of::<Ref>() } else { kind.size() }
}
