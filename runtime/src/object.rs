//! Making objects, and reading and writing their fields and elements.

use std::ptr;
use std::sync::atomic::{AtomicI8, AtomicI16, AtomicU16, AtomicU32, AtomicU64, Ordering, fence};

use classfile::Kind;
use heap::{OutOfMemory, Ref, header};
use interp::{Fault, Slot};

use crate::records::record;
use crate::{Class, Env, Field, Obj, Primitive, Result, Value};

/// The longest array. HotSpot keeps the last two lengths for its header, and programs rely on where it stops.
pub const MAX_ARRAY_LENGTH: usize = i32::MAX as usize - 2;

impl Env {
    /// Initialises `class` and makes an instance, without running a constructor.
    pub fn allocate(&self, class: &Class) -> Result<Obj<'_>> {
        if class == self.vm().mirrors().class() {
            return Err(self.throw_new("java/lang/IllegalAccessException", class.external_name()));
        }
        let Some(shape) = record(class).shape().filter(|_| !class.is_array()) else {
            return Err(self.throw_new("java/lang/InstantiationException", class.external_name()));
        };
        self.initialise(class)?;
        self.allocated(self.thread.mutator().alloc(shape))
    }

    /// Makes an array of `length` zeros or nulls, whose elements are of the class `component`.
    pub fn new_array(&self, component: &Class, length: usize) -> Result<Obj<'_>> {
        self.allocate_array(self.array_of(component)?, length)
    }

    /// Makes an array with a copy of `elements`.
    pub fn new_primitive_array<T: Primitive>(&self, elements: &[T]) -> Result<Obj<'_>> {
        let array = self.new_array(self.vm().universe().primitive(T::KIND), elements.len())?;
        // SAFETY: the array is new, and has as many elements of the same size.
        unsafe { ptr::copy_nonoverlapping(elements.as_ptr(), self.elements(array).cast(), elements.len()) };
        Ok(array)
    }

    /// Makes a `byte[]` with a copy of `bytes`.
    pub fn new_bytes(&self, bytes: &[u8]) -> Result<Obj<'_>> {
        // SAFETY: `i8` and `u8` have one layout.
        self.new_primitive_array(unsafe { &*(ptr::from_ref(bytes) as *const [i8]) })
    }

    /// Makes an array of `component`, with an element made from each of `items`.
    pub fn collect_array<T: Send>(
        &self,
        component: &Class,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut make: impl FnMut(&Env, T) -> Result<Option<Obj<'_>>> + Send,
    ) -> Result<Obj<'_>> {
        let items = items.into_iter();
        let array = self.new_array(component, items.len())?;
        for (index, item) in items.enumerate() {
            self.scope(|env| env.set_element(array, index, make(env, item)?.into()))?;
        }
        Ok(array)
    }

    /// Makes an array of `component` with these elements.
    pub fn array_from(&self, component: &Class, elements: &[Obj<'_>]) -> Result<Obj<'_>> {
        let array = self.new_array(component, elements.len())?;
        elements.iter().enumerate().try_for_each(|(index, &element)| self.set_element(array, index, element.into()))?;
        Ok(array)
    }

    /// A shallow copy of `object`, which need not be `Cloneable`.
    pub fn duplicate(&self, object: Obj<'_>) -> Result<Obj<'_>> {
        // SAFETY: a handle's object is current.
        let shape = unsafe { self.vm().heap().shape_of(self.raw(object)) };
        let copy = self.allocated(match self.array_length(object) {
            Some(length) => self.thread.mutator().alloc_array(shape, length as u32),
            None => self.thread.mutator().alloc(shape),
        })?;
        // SAFETY: the copy is new, with the same shape and length.
        unsafe { self.vm().heap().copy_body(self.raw(object), self.raw(copy)) };
        self.register_if_finalizable(copy).map(|()| copy)
    }

    /// The length of `object`, if it is an array.
    #[inline]
    pub fn array_length(&self, object: Obj<'_>) -> Option<usize> {
        // SAFETY: the object is current, and an array.
        unsafe {
            self.thread
                .class_of(self.raw(object))
                .element_kind()
                .map(|_| self.vm().heap().array_length(self.raw(object)) as usize)
        }
    }

    /// Where the elements of `array` start, until the next collection.
    #[inline]
    pub fn elements(&self, array: Obj<'_>) -> *mut u8 {
        self.mutator().address(self.raw(array)).wrapping_add(header::ELEMENTS_OFFSET)
    }

    /// Reads an element of `array`.
    pub fn element(&self, array: Obj<'_>, index: usize) -> Result<Value<'_>> {
        let (kind, offset) = self.locate_element(array, index)?;
        // SAFETY: the element is in bounds and of this kind.
        Ok(unsafe { Value::from_slot(self, kind, self.load(self.raw(array), offset, kind)) })
    }

    /// Writes an element of `array`, or throws `ArrayStoreException` if `value` does not suit it.
    pub fn set_element(&self, array: Obj<'_>, index: usize, value: Value<'_>) -> Result<()> {
        let (kind, offset) = self.locate_element(array, index)?;
        if value.kind() != kind {
            return Err(self.throw_new("java/lang/ArrayStoreException", value.kind()));
        }
        if let (Some(object), Some(component)) = (value.object(), self.class_of(array).component())
            && !self.is_instance(object, component)
        {
            return Err(self.thread.raise(Fault::ArrayStore(record(self.class_of(object)))));
        }
        // SAFETY: the element is in bounds, and the value suits it.
        unsafe { self.store(self.raw(array), offset, kind, value.to_slot(self)) };
        Ok(())
    }

    /// Handles to all the elements of an array of references.
    pub fn objects(&self, array: Obj<'_>) -> Result<Vec<Option<Obj<'_>>>> {
        (0..self.array_length(array).unwrap_or(0)).map(|index| Ok(self.element(array, index)?.object())).collect()
    }

    /// The elements of an array of an integral type.
    pub fn integers(&self, array: Obj<'_>) -> Result<Vec<i64>> {
        (0..self.array_length(array).unwrap_or(0))
            .map(|index| self.non_null(self.element(array, index)?.integer()))
            .collect()
    }

    /// A copy of `length` elements of a `byte[]`, from `start`.
    pub fn read_bytes(&self, array: Obj<'_>, start: i32, length: i32) -> Result<Vec<u8>> {
        let is_bytes = record(self.class_of(array)).element_kind() == Some(Kind::Byte);
        let available = self.array_length(array).filter(|_| is_bytes).unwrap_or(0);
        match (usize::try_from(start), usize::try_from(length)) {
            (Ok(start), Ok(length)) if start + length <= available => {
                let mut bytes = Vec::with_capacity(length);
                // SAFETY: the range is in bounds, `bytes` has capacity for it, and nothing collects during the copy.
                unsafe {
                    heap::bulk::copy(self.elements(array).add(start), bytes.as_mut_ptr(), length);
                    bytes.set_len(length);
                }
                Ok(bytes)
            }
            (_, Err(_)) => Err(self.throw_empty("java/lang/ArrayIndexOutOfBoundsException")),
            _ => Err(self.throw_new(
                "java/lang/ArrayIndexOutOfBoundsException",
                format_args!(
                    "Array region {start}..{} out of bounds for length {available}",
                    i64::from(start) + i64::from(length)
                ),
            )),
        }
    }

    /// Whether `object` can be cast to `class`.
    #[inline]
    pub fn is_instance(&self, object: Obj<'_>, class: &Class) -> bool {
        // SAFETY: a handle's object is current.
        unsafe { self.thread.class_of(self.raw(object)) }.is_subtype_of(record(class))
    }

    /// The identity hash of `object`.
    pub fn identity_hash(&self, object: Obj<'_>) -> i32 {
        // SAFETY: a handle's object is current.
        unsafe { self.thread.mutator().identity_hash(self.raw(object)) as i32 }
    }

    /// Where a field is: in its object or, if it is static, in its class's mirror.
    #[inline]
    pub fn field_offset(&self, field: &Field) -> usize {
        field.offset() as usize + if field.is_static() { self.vm().mirrors().statics_offset() } else { 0 }
    }

    /// Reads a field of `holder`, which is the mirror for a static one.
    ///
    /// # Panics
    /// If `holder` has no such field.
    pub fn get_field(&self, holder: Obj<'_>, field: &Field) -> Value<'_> {
        let offset = self.locate_field(holder, field);
        // SAFETY: the holder has the field.
        unsafe { Value::from_slot(self, field.kind(), self.load(self.raw(holder), offset, field.kind())) }
    }

    /// Writes a field of `holder`, which is the mirror for a static one. A reference's class is not checked.
    ///
    /// # Panics
    /// If `holder` has no such field, or `value` is of another kind.
    #[inline]
    pub fn set_field(&self, holder: Obj<'_>, field: &Field, value: Value<'_>) {
        assert_eq!(value.kind(), field.kind(), "the wrong kind of value for {field:?}");
        // SAFETY: the field is of this kind.
        unsafe { self.write_field(holder, field, field.kind(), value.to_slot(self)) }
    }

    /// # Safety
    /// `kind` is the field's, and a reference in `value` is null or current.
    #[inline(always)]
    pub(crate) unsafe fn write_field(&self, holder: Obj<'_>, field: &Field, kind: Kind, value: Slot) {
        // SAFETY: the holder has the field.
        unsafe { self.store(self.raw(holder), self.locate_field(holder, field), kind, value) };
        if field.is_volatile() {
            fence(Ordering::SeqCst);
        }
    }

    /// Reads the `kind` at `offset` in `object`, with acquire ordering.
    ///
    /// # Safety
    /// `object` is current, and has an aligned value of that kind there.
    #[inline]
    pub unsafe fn load(&self, object: Ref, offset: usize, kind: Kind) -> Slot {
        let (at, order) = (self.mutator().address(object).wrapping_add(offset), Ordering::Acquire);
        // SAFETY: passed on to the caller.
        unsafe {
            match kind {
                Kind::Boolean | Kind::Byte => Slot::from_int(AtomicI8::from_ptr(at.cast()).load(order).into()),
                Kind::Char => Slot::from_int(AtomicU16::from_ptr(at.cast()).load(order).into()),
                Kind::Short => Slot::from_int(AtomicI16::from_ptr(at.cast()).load(order).into()),
                Kind::Long | Kind::Double => Slot::from_bits(AtomicU64::from_ptr(at.cast()).load(order)),
                _ => Slot::from_bits(AtomicU32::from_ptr(at.cast()).load(order).into()),
            }
        }
    }

    /// Writes the `kind` at `offset` in `object`, with release ordering.
    ///
    /// # Safety
    /// As for [`load`](Env::load), and a reference in `value` is null or current.
    #[inline]
    pub unsafe fn store(&self, object: Ref, offset: usize, kind: Kind, value: Slot) {
        let (at, order) = (self.mutator().address(object).wrapping_add(offset), Ordering::Release);
        // SAFETY: passed on to the caller.
        unsafe {
            match kind {
                Kind::Boolean | Kind::Byte => AtomicI8::from_ptr(at.cast()).store(value.int() as i8, order),
                Kind::Char | Kind::Short => AtomicI16::from_ptr(at.cast()).store(value.int() as i16, order),
                Kind::Long | Kind::Double => AtomicU64::from_ptr(at.cast()).store(value.bits(), order),
                Kind::Reference => {
                    fence(order);
                    self.thread.mutator().store_ref(object, offset, value.reference());
                }
                _ => AtomicU32::from_ptr(at.cast()).store(value.int() as u32, order),
            }
        }
    }

    pub(crate) fn allocate_array(&self, class: &Class, length: usize) -> Result<Obj<'_>> {
        match record(class).shape() {
            Some(shape) if length <= MAX_ARRAY_LENGTH => {
                self.allocated(self.thread.mutator().alloc_array(shape, length as u32))
            }
            _ => Err(self.out_of_memory(crate::Shortage::ArraySize)),
        }
    }

    pub(crate) fn allocated(&self, result: Result<Ref, OutOfMemory>) -> Result<Obj<'_>> {
        // SAFETY: a new object is current.
        let object = result.ok().and_then(|object| unsafe { self.local(object) });
        object.ok_or_else(|| self.out_of_memory(crate::Shortage::Heap))
    }

    fn locate_element(&self, array: Obj<'_>, index: usize) -> Result<(Kind, usize)> {
        let length = self.array_length(array).unwrap_or(0);
        match record(self.class_of(array)).element_kind() {
            Some(kind) if index < length => Ok((kind, header::ELEMENTS_OFFSET + index * kind.size())),
            _ => Err(self.thread.raise(Fault::IndexOutOfBounds { index: index as i32, length: length as i32 })),
        }
    }

    #[inline(always)]
    pub(crate) fn locate_field(&self, holder: Obj<'_>, field: &Field) -> usize {
        let class = field.class();
        let has_field = if field.is_static() {
            self.raw(holder) == self.raw_mirror(class)
        } else {
            self.is_instance(holder, class)
        };
        if !has_field {
            self.lacks_field(holder, field);
        }
        self.field_offset(field)
    }

    #[cold]
    fn lacks_field(&self, holder: Obj<'_>, field: &Field) -> ! {
        panic!("an instance of {:?} has no {field:?}", self.class_of(holder))
    }
}
