//! Typed arguments for leaves, so that their bodies are safe code.
//!
//! A leaf cannot collect, so objects stay put while it runs. Another thread may write an array meanwhile, as it may
//! while Java reads one: a leaf then sees some mixture of values, and checks each index regardless. Copies and fills go
//! through [`bulk`], which tears no element.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering, Ordering::Relaxed};
use std::{ptr, slice};

use runtime::heap::{Ref, bulk, header};
use runtime::interp::{self, Slot, Thread};
use runtime::{Class, Env, Kind};

/// Makes a [`Shortcut::Leaf`](interp::Shortcut) from a closure whose parameters are [`Parameter`]s that match the
/// method's, receiver first. The body declines with `?`, and so does a null for any type but an `Option`.
macro_rules! leaf {
    (|$($name:tt: $type:ty),*| $body:expr) => {
        runtime::interp::Shortcut::Leaf(|_thread, mut _slot| {
            // SAFETY: the types match the descriptor that the leaf is listed under.
            $(let $name = unsafe { $crate::intrinsics::leaf::take::<$type>(_thread, &mut _slot) }?;)*
            Some($crate::intrinsics::leaf::Returned::slot($body))
        })
    };
}
pub(super) use leaf;

/// # Safety
/// `slot` holds a `T`.
#[inline(always)]
pub(super) unsafe fn take<'t, T: Parameter<'t>>(thread: &'t Thread, slot: &mut *const Slot) -> Option<T> {
    // SAFETY: passed on to the caller.
    unsafe { T::new(thread, std::mem::replace(slot, slot.add(T::SLOTS)).read()) }
}

/// The rest of the thread that runs a leaf.
#[inline(always)]
pub(super) fn env(thread: &Thread) -> &Env {
    // SAFETY: only an `Env`'s thread runs this library's methods.
    unsafe { Env::of(thread) }
}

pub(super) trait Parameter<'t>: Sized {
    const SLOTS: usize = 1;

    /// # Safety
    /// `slot` holds a value of the matching Java type.
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self>;
}

pub(super) trait Returned {
    fn slot(self) -> Slot;
}

macro_rules! primitives {
    ($($type:ty: $slots:literal, $get:ident, $wrap:ident;)*) => {$(
        impl Parameter<'_> for $type {
            const SLOTS: usize = $slots;

            #[inline(always)]
            unsafe fn new(_: &Thread, slot: Slot) -> Option<Self> {
                Some(slot.$get())
            }
        }

        impl Returned for $type {
            #[inline(always)]
            fn slot(self) -> Slot {
                Slot::$wrap(self)
            }
        }
    )*};
}

primitives! {
    bool: 1, bool, from_bool;
    i32: 1, int, from_int;
    i64: 2, long, from_long;
    f64: 2, double, from_double;
}

/// The running thread. It is no argument of the method's.
impl<'t> Parameter<'t> for &'t Thread {
    const SLOTS: usize = 0;

    #[inline(always)]
    unsafe fn new(thread: &'t Thread, _: Slot) -> Option<Self> {
        Some(thread)
    }
}

/// An index or count. A negative one declines.
impl Parameter<'_> for usize {
    #[inline(always)]
    unsafe fn new(_: &Thread, slot: Slot) -> Option<Self> {
        slot.int().try_into().ok()
    }
}

impl Returned for usize {
    #[inline(always)]
    fn slot(self) -> Slot {
        Slot::from_int(self as i32)
    }
}

/// An index, or -1.
impl Returned for Option<usize> {
    #[inline(always)]
    fn slot(self) -> Slot {
        Slot::from_int(self.map_or(-1, |index| index as i32))
    }
}

impl Returned for () {
    #[inline(always)]
    fn slot(self) -> Slot {
        Slot::ZERO
    }
}

/// A type that Java arrays hold, of which any bits are a value.
pub(super) trait Element: Copy {}

impl Element for u8 {}
impl Element for u16 {}
impl Element for u32 {}
impl Element for u64 {}

/// A live object.
#[derive(Clone, Copy)]
pub(super) struct Object<'t> {
    thread: &'t Thread,
    raw: Ref,
}

impl<'t> Parameter<'t> for Object<'t> {
    #[inline(always)]
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self> {
        (!slot.reference().is_null()).then(|| Object { thread, raw: slot.reference() })
    }
}

impl<'t> Parameter<'t> for Option<Object<'t>> {
    #[inline(always)]
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self> {
        // SAFETY: passed on to the caller.
        Some(unsafe { Object::new(thread, slot) })
    }
}

/// One argument, seen in two ways.
impl<'t, A: Parameter<'t>, B: Parameter<'t>> Parameter<'t> for (A, B) {
    #[inline(always)]
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self> {
        // SAFETY: passed on to the caller.
        unsafe { A::new(thread, slot).zip(B::new(thread, slot)) }
    }
}

impl Returned for Object<'_> {
    #[inline(always)]
    fn slot(self) -> Slot {
        Slot::from_ref(self.raw)
    }
}

impl Returned for Option<Object<'_>> {
    #[inline(always)]
    fn slot(self) -> Slot {
        self.map_or(Slot::ZERO, Returned::slot)
    }
}

/// An array that the leaf writes, or that may be the same as one that it writes.
impl<'t, T: Element> Parameter<'t> for &'t [Cell<T>] {
    #[inline(always)]
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self> {
        // SAFETY: the slot holds an array with elements of this size, or null.
        unsafe { Object::new(thread, slot).map(|array| array.view(array.length())) }
    }
}

/// An array that the leaf only reads.
impl<'t, T: Element> Parameter<'t> for &'t [T] {
    #[inline(always)]
    unsafe fn new(thread: &'t Thread, slot: Slot) -> Option<Self> {
        // SAFETY: the slot holds an array with elements of this size, or null.
        unsafe { Object::new(thread, slot).map(|array| array.view(array.length())) }
    }
}

/// The same array of bytes as UTF-16, as `StringUTF16` sees it.
#[inline(always)]
pub(super) fn units(bytes: &[Cell<u8>]) -> &[Cell<u16>] {
    // SAFETY: any two bytes are a unit, and array elements start aligned, so there is no prefix.
    unsafe { bytes.align_to().1 }
}

/// Copies as many bytes as both `source` and `target` have.
#[inline(always)]
pub(super) fn copy<T: Element>(source: &[impl Plain], target: &[Cell<T>]) {
    let size = size_of_val(source).min(size_of_val(target));
    // SAFETY: `size` is inside both slices, the target's elements are cells, and any bits are a valid `T`.
    unsafe { bulk::copy(source.as_ptr().cast(), target.as_ptr().cast::<u8>().cast_mut(), size) }
}

/// An element, or a cell of one: a type with no padding.
pub(super) trait Plain {}

impl<T: Element> Plain for T {}
impl<T: Element> Plain for Cell<T> {}

impl<'t> Object<'t> {
    #[inline(always)]
    pub fn is(self, other: Object<'_>) -> bool {
        self.raw == other.raw
    }

    #[inline(always)]
    pub fn raw(self) -> Ref {
        self.raw
    }

    #[inline(always)]
    pub fn class(self) -> &'t interp::Class {
        // SAFETY: the object is live.
        unsafe { self.thread.class_of(self.raw) }
    }

    #[inline(always)]
    fn at<T>(self, offset: usize) -> *mut T {
        self.thread.mutator().address(self.raw).wrapping_add(offset).cast()
    }

    #[inline(always)]
    unsafe fn length(self) -> usize {
        // SAFETY: the caller knows that it is an array.
        unsafe { self.at::<u32>(header::LENGTH_OFFSET).read() as usize }
    }

    #[inline(always)]
    unsafe fn view<T>(self, length: usize) -> &'t [T] {
        // SAFETY: the caller knows that the array has that many of `T`.
        unsafe { slice::from_raw_parts(self.at(header::ELEMENTS_OFFSET), length) }
    }

    /// The bytes of an array, and the size of an element.
    #[inline(always)]
    pub fn bytes(self) -> Option<(&'t [u8], usize)> {
        let size = self.class().element_kind()?.size();
        // SAFETY: it is an array of that many bytes.
        Some((unsafe { self.view(self.length() * size) }, size))
    }

    /// The length of an array.
    #[inline(always)]
    pub fn array_length(self) -> Option<usize> {
        // SAFETY: it is an array.
        self.class().element_kind().map(|_| unsafe { self.length() })
    }

    /// The elements of an `int[]`.
    #[inline(always)]
    pub fn ints(self) -> Option<&'t [Cell<u32>]> {
        // SAFETY: it is an array of that many.
        (self.class().element_kind()? == Kind::Int).then(|| unsafe { self.view(self.length()) })
    }

    /// A new array of the same class and of `length`, which starts with this one's elements from `from` on. It declines
    /// if that would take a collection.
    #[inline(always)]
    pub fn copy(self, from: usize, length: usize) -> Option<Object<'t>> {
        let (bytes, size) = self.bytes()?;
        let (bytes, copy) = (bytes.get(from * size..)?, Object::new_array(self.thread, self.class(), length)?);
        // SAFETY: the copy has room, and is young, so references in it need no barrier.
        unsafe { bulk::copy(bytes.as_ptr(), copy.at(header::ELEMENTS_OFFSET), bytes.len().min(length * size)) };
        Some(copy)
    }

    /// A new array of `class`. It declines if that would take a collection.
    #[inline(always)]
    pub fn new_array(thread: &'t Thread, class: &interp::Class, length: usize) -> Option<Object<'t>> {
        let (mutator, shape, size) = (thread.mutator(), class.shape()?, class.element_kind()?.size());
        let length = length.try_into().ok()?;
        // SAFETY: the size is that of the shape's elements.
        let raw =
            unsafe { mutator.try_alloc_array(shape, size, length).or_else(|| mutator.alloc_young(shape, length)) }?;
        Some(Object { thread, raw })
    }

    /// The same for an instance of a class that has been initialised.
    #[inline(always)]
    fn new_instance(thread: &'t Thread, class: &interp::Class) -> Option<Object<'t>> {
        let (mutator, shape, size) = (thread.mutator(), class.only_shape()?, class.instance_size() as usize);
        // SAFETY: the size is the shape's.
        let raw = unsafe { mutator.try_alloc(shape, size).or_else(|| mutator.alloc_young(shape, 0)) }?;
        Some(Object { thread, raw })
    }

    /// A new instance with the same fields. It declines if that would take a collection.
    ///
    /// # Safety
    /// It is an instance that the collector needs to know nothing more of.
    #[inline(always)]
    pub unsafe fn duplicate(self) -> Option<Object<'t>> {
        let (copy, size) = (Object::new_instance(self.thread, self.class())?, self.class().instance_size() as usize);
        // SAFETY: both are of that size. The copy is young, so references in it need no barrier.
        unsafe { bulk::copy(self.at(header::SIZE), copy.at(header::SIZE), size - header::SIZE) };
        Some(copy)
    }

    /// Where `Unsafe` finds `offset`, which is an address if there is no `base`.
    #[inline(always)]
    pub fn address(base: Option<Object<'_>>, offset: i64) -> *mut u8 {
        base.map_or(ptr::with_exposed_provenance_mut(offset as usize), |base| base.at(offset as usize))
    }

    /// A new `byte[]` with these elements. It declines if that would take a collection.
    #[inline(always)]
    pub fn of_bytes(thread: &'t Thread, bytes: &[u8]) -> Option<Object<'t>> {
        let class = env(thread).vm().universe().primitive(Kind::Byte).array_class()?;
        let array = Object::new_array(thread, runtime::record(class), bytes.len())?;
        // SAFETY: the array has that many bytes.
        copy::<u8>(bytes, unsafe { array.view(bytes.len()) });
        Some(array)
    }

    /// A new instance of `class`, which has been initialised, with one reference field set.
    ///
    /// # Safety
    /// The class has that field, and this object suits it.
    #[inline(always)]
    pub unsafe fn wrap<T>(self, class: &interp::Class, field: &Field<T>) -> Option<Object<'t>> {
        let instance = Object::new_instance(self.thread, class)?;
        // SAFETY: it has the field, and is young, so the store needs no barrier.
        unsafe { instance.at::<Ref>(field.offset()).write(self.raw) };
        Some(instance)
    }

    /// # Safety
    /// The field has been [bound](Field::bind) to the object's class or a superclass.
    #[inline(always)]
    pub unsafe fn field<T: Element>(self, field: &Field<T>) -> &'t Cell<T> {
        // SAFETY: the object has a `T` there.
        unsafe { &*self.at(field.offset()) }
    }

    /// # Safety
    /// As for [`Object::field`], and what the field refers to is a `P`.
    #[inline(always)]
    pub unsafe fn follow<P: Parameter<'t>>(self, field: &Field<Ref>) -> Option<P> {
        // SAFETY: the object has a reference there.
        unsafe { P::new(self.thread, Slot::from_ref(self.at::<Ref>(field.offset()).read_volatile())) }
    }

    /// # Safety
    /// As for [`Object::field`], and `value` suits the field.
    #[inline(always)]
    pub unsafe fn refer(self, field: &Field<Ref>, value: Option<Object<'_>>) {
        // SAFETY: passed on to the caller.
        unsafe { self.thread.mutator().store_ref(self.raw, field.offset(), value.map_or(Ref::NULL, Object::raw)) }
    }
}

/// A field that leaves use. A process runs one OpenJDK, so its offset can be a static.
pub(super) struct Field<T>(AtomicU32, PhantomData<fn() -> T>);

impl<T> Field<T> {
    pub const fn new() -> Self {
        Field(AtomicU32::new(0), PhantomData)
    }

    /// Finds the field, which must be done before a leaf that uses it is handed out.
    pub fn bind(&self, class: &Class, name: &str, kind: Kind) -> Option<u32> {
        if self.0.load(Relaxed) == 0 {
            let field = class.supers().find_map(|class| class.field_named(name).or_else(|| class.extra_field(name)))?;
            (field.kind() == kind && !field.is_static()).then(|| self.0.store(field.offset(), Relaxed))?;
        }
        Some(self.0.load(Relaxed))
    }

    #[inline(always)]
    fn offset(&self) -> usize {
        self.0.load(Relaxed) as usize
    }
}

/// A boot class that a leaf must recognise, or make instances of. It is set once the fields that go with it are bound.
pub(super) struct BoundClass(AtomicPtr<interp::Class>);

impl BoundClass {
    pub const fn new() -> Self {
        BoundClass(AtomicPtr::new(ptr::null_mut()))
    }

    pub fn set(&self, class: &Class) {
        self.0.store(ptr::from_ref(runtime::record(class)).cast_mut(), Ordering::Release);
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&interp::Class> {
        // SAFETY: it is null or a boot class, which is never unloaded.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    #[inline(always)]
    pub fn has_instance(&self, object: Object<'_>) -> bool {
        self.get().is_some_and(|class| object.class().is_subtype_of(class))
    }
}
