//! The functions of the `JNIEnv` table.
//!
//! C alone calls them, and the JNI's rules say what it may pass. The parameter types here ([`Ref`], [`CText`],
//! [`IsCopy`]) stand for those promises, which keeps most of the functions in safe Rust.

mod arrays;
mod buffers;
mod calls;
mod classes;
mod exceptions;
mod fields;
mod references;
mod strings;
pub(crate) mod table;

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr::NonNull;

use constpool::{Kind, Mutf8};
use jni_sys::{JNI_ERR, JNI_OK};

pub(crate) use self::buffers::DirectBuffers;
use crate::env::Hosted;
use crate::value::Primitive;
use crate::{Dispatch, Handle, Host, JniEnv, Lookup, MethodId, Object, Thrown};

type Result<T> = std::result::Result<T, Thrown>;

/// A `jobject` that is null or live.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(crate) struct Ref(Handle);

impl Ref {
    /// # Safety
    /// `handle` is null, or live while the result is in use.
    pub(crate) unsafe fn new(handle: Handle) -> Self {
        Self(handle)
    }

    pub(crate) fn is_null(self) -> bool {
        self.0 == Handle::NULL
    }
}

impl Default for Ref {
    fn default() -> Self {
        Self(Handle::NULL)
    }
}

/// A C string of modified UTF-8, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct CText<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> CText<'a> {
    /// # Safety
    /// `text` is null, or a C string that lasts for `'a`.
    pub(crate) unsafe fn new(text: *const c_char) -> Self {
        Self(text, PhantomData)
    }

    #[inline]
    pub(crate) fn get(self) -> Option<&'a Mutf8> {
        // SAFETY: the type's promise.
        (!self.0.is_null()).then(|| Mutf8::new(unsafe { CStr::from_ptr(self.0) }.to_bytes()))
    }
}

/// Where to tell C whether it got a copy, if it wants to know.
#[repr(transparent)]
struct IsCopy(Option<NonNull<u8>>);

impl IsCopy {
    fn set(self, is_copy: bool) {
        if let Some(flag) = self.0 {
            // SAFETY: the type's promise.
            unsafe { flag.write(is_copy.into()) };
        }
    }
}

/// A `jint` that says whether a function succeeded.
#[repr(transparent)]
struct Status(i32);

impl Status {
    const OK: Self = Self(JNI_OK);
}

impl Default for Status {
    fn default() -> Self {
        Self(JNI_ERR)
    }
}

/// A thread that is in the VM, where it may look at objects.
pub(crate) struct InVm<'a, H: ?Sized = dyn Host> {
    pub env: &'a JniEnv,
    pub host: &'a H,
}

impl<H: ?Sized> Clone for InVm<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: ?Sized> Copy for InVm<'_, H> {}

/// Runs the body of a JNI function in the VM. If it throws, C gets the type's default: zero, null or `JNI_ERR`.
#[inline(always)]
fn in_vm<R: Default>(env: &JniEnv, body: impl FnOnce(InVm<'_>) -> Result<R>) -> R {
    // All functions that run Java code come this way.
    let _float_mode = crate::sys::DefaultFloatMode::enter();
    visit(InVm { env, host: env.host() }, body)
}

impl<H: Host> Hosted<H> {
    /// [`in_vm`], with no dynamic calls to the host.
    #[inline(always)]
    fn in_vm<R: Default>(&self, body: impl FnOnce(InVm<'_, H>) -> Result<R>) -> R {
        visit(InVm { env: &self.0, host: self.host() }, body)
    }
}

#[inline(always)]
fn visit<H: Host + ?Sized, R: Default>(vm: InVm<'_, H>, body: impl FnOnce(InVm<'_, H>) -> Result<R>) -> R {
    vm.host.enter();
    let result = body(vm);
    vm.host.leave();
    result.unwrap_or_default()
}

impl<H: Host + ?Sized> InVm<'_, H> {
    #[inline]
    pub fn nullable(self, reference: Ref) -> Object {
        // SAFETY: a `Ref` is live, and the thread is in the VM.
        unsafe { reference.0.get() }
    }

    #[inline]
    fn object(self, reference: Ref) -> Result<Object> {
        let object = self.nullable(reference);
        if object.is_null() { Err(self.null_pointer()) } else { Ok(object) }
    }

    /// A method ID, field ID or name that C must not leave null.
    #[inline]
    pub fn required<T>(self, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| self.null_pointer())
    }

    /// C code that ignores one failure passes its null on. The first exception then says more than a second would.
    #[cold]
    fn null_pointer(self) -> Thrown {
        if self.host.exception().is_null() { self.host.throw("java/lang/NullPointerException", None) } else { Thrown }
    }

    #[cold]
    pub fn throw(self, class: &str, message: std::fmt::Arguments<'_>) -> Thrown {
        self.host.throw(class, Some(&message.to_string()))
    }

    #[inline]
    pub fn local(self, object: Object) -> Ref {
        Ref(self.env.new_local(object))
    }

    fn boot_class(self, name: &str) -> Result<Ref> {
        Ok(self.local(self.host.find_class(ascii(name), Lookup::Boot)?))
    }

    fn method(self, class: Ref, name: &str, descriptor: &str, is_static: bool) -> Result<MethodId> {
        self.host.method(self.object(class)?, ascii(name), ascii(descriptor), is_static)
    }

    /// Calls a virtual method that has no parameters. The result means something only if it is an object.
    fn ask(self, receiver: Ref, name: &str, descriptor: &str) -> Result<Object> {
        let class = self.host.class_of(self.object(receiver)?);
        let method = self.host.method(class, ascii(name), ascii(descriptor), false)?;
        Ok(Object(self.host.call(method, Dispatch::Virtual, &[self.object(receiver)?.0.into()])? as u32))
    }

    pub fn is_instance(self, object: Ref, class: Ref) -> Result<bool> {
        self.host.is_subtype(self.host.class_of(self.object(object)?), self.object(class)?)
    }

    /// Memory for C to hold until it releases it with [`free`]. Never null, even for no elements.
    fn allocate<T>(self, count: usize) -> Result<NonNull<T>> {
        // SAFETY: `malloc` has no preconditions, and aligns for every primitive type.
        let memory = unsafe { libc::malloc(count.saturating_mul(size_of::<T>()).max(1)) };
        NonNull::new(memory.cast()).ok_or_else(|| self.host.throw("java/lang/OutOfMemoryError", Some("C heap space")))
    }
}

/// Releases the copy of a string or an array.
unsafe extern "C" fn free(_: &JniEnv, _: Ref, copy: *mut std::ffi::c_void) {
    // SAFETY: C gives back, once, what `InVm::allocate` gave it.
    unsafe { libc::free(copy) };
}

fn ascii(text: &str) -> &Mutf8 {
    Mutf8::new(text.as_bytes())
}

/// What a family of JNI functions has one member for: a primitive type, `jobject` or `void`.
trait Value: Copy + Default {
    const KIND: Kind;

    fn from_slot(slot: u64, vm: InVm<'_, impl Host + ?Sized>) -> Self;
    fn into_slot(self, vm: InVm<'_, impl Host + ?Sized>) -> u64;
}

impl<T: Primitive + Default> Value for T {
    const KIND: Kind = T::KIND;

    #[inline]
    fn from_slot(slot: u64, _: InVm<'_, impl Host + ?Sized>) -> Self {
        Primitive::from_slot(slot)
    }

    #[inline]
    fn into_slot(self, _: InVm<'_, impl Host + ?Sized>) -> u64 {
        Primitive::into_slot(self)
    }
}

impl Value for Ref {
    const KIND: Kind = Kind::Reference;

    #[inline]
    fn from_slot(slot: u64, vm: InVm<'_, impl Host + ?Sized>) -> Self {
        vm.local(Object(slot as u32))
    }

    #[inline]
    fn into_slot(self, vm: InVm<'_, impl Host + ?Sized>) -> u64 {
        vm.nullable(self).0.into()
    }
}
