//! Calls from C into Java.

use std::mem::MaybeUninit;

use constpool::Kind;
use jni_sys::jvalue;

use super::{InVm, Ref, Result, Value, in_vm};
use crate::value::{Primitive, narrow};
use crate::{Dispatch, Handle, JniEnv, MethodId, Signature, VaList, variadic};

/// The arguments of a call, in one of the forms that C gives them. They match the method's parameters.
pub(super) trait Arguments {
    /// The next argument as C has it: a `jobject`, or a primitive in the low bits.
    ///
    /// # Safety
    /// The next argument is of this kind.
    unsafe fn next(&mut self, kind: Kind) -> u64;
}

/// A `va_list`.
#[repr(transparent)]
pub(super) struct List(*const VaList);

/// An array of `jvalue`s.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Values(*const jvalue);

/// A C parameter that holds [`Arguments`].
pub(super) trait Source {
    fn open(self) -> impl Arguments;
}

impl Source for List {
    #[inline]
    fn open(self) -> impl Arguments {
        // SAFETY: the type's promise. This is `va_copy`, so the caller can use its list again.
        unsafe { self.0.read() }
    }
}

impl Source for Values {
    #[inline]
    fn open(self) -> impl Arguments {
        self
    }
}

impl Arguments for VaList {
    #[inline]
    unsafe fn next(&mut self, kind: Kind) -> u64 {
        // SAFETY: as the caller promises.
        unsafe {
            match kind {
                Kind::Float => Primitive::into_slot(self.double() as f32),
                Kind::Double => self.double().to_bits(),
                _ => self.integer(),
            }
        }
    }
}

impl Arguments for Values {
    #[inline]
    unsafe fn next(&mut self, kind: Kind) -> u64 {
        let value = self.0;
        self.0 = value.wrapping_add(1);
        // SAFETY: C has set the member of this kind, and no more bytes than that are read.
        unsafe {
            match kind {
                Kind::Boolean | Kind::Byte => value.cast::<u8>().read().into(),
                Kind::Char | Kind::Short => value.cast::<u16>().read().into(),
                Kind::Int | Kind::Float => value.cast::<u32>().read().into(),
                _ => value.cast::<u64>().read(),
            }
        }
    }
}

/// Calls a method, and returns its result if that may be used as a `wanted`. Otherwise returns zero.
#[inline(never)]
fn invoke(
    vm: InVm<'_>,
    receiver: Ref,
    method: Option<MethodId>,
    dispatch: Dispatch,
    source: impl Source,
    wanted: Kind,
) -> Result<u64> {
    let method = vm.required(method)?;
    let signature = vm.host.signature(method);
    let mut slots = [MaybeUninit::uninit(); 2 + Signature::MAX_SLOTS];
    let mut count = 0;
    if dispatch != Dispatch::Static {
        slots[0].write(u64::from(vm.object(receiver)?.0));
        count = 1;
    }
    let mut arguments = source.open();
    for kind in signature.parameters() {
        // SAFETY: the arguments match the parameters.
        let bits = unsafe { arguments.next(kind) };
        slots[count].write(match kind {
            Kind::Reference => Ref(Handle::from_bits(bits)).into_slot(vm),
            _ => narrow(kind, bits),
        });
        slots[count + 1].write(0);
        count += kind.slots();
    }
    let is_usable = (signature.result() == Kind::Reference) == (wanted == Kind::Reference);
    // SAFETY: the first `count` slots have been written.
    let result = vm.host.call(method, dispatch, unsafe { std::slice::from_raw_parts(slots.as_ptr().cast(), count) })?;
    Ok(if is_usable { result } else { 0 })
}

#[inline(always)]
fn call<T: Value>(env: &JniEnv, receiver: Ref, method: Option<MethodId>, dispatch: Dispatch, source: impl Source) -> T {
    in_vm(env, |vm| Ok(T::from_slot(invoke(vm, receiver, method, dispatch, source, T::KIND)?, vm)))
}

pub(super) extern "C" fn call_virtual<T: Value, S: Source>(
    env: &JniEnv,
    receiver: Ref,
    method: Option<MethodId>,
    source: S,
) -> T {
    call(env, receiver, method, Dispatch::Virtual, source)
}

pub(super) extern "C" fn call_nonvirtual<T: Value, S: Source>(
    env: &JniEnv,
    receiver: Ref,
    _class: Ref,
    method: Option<MethodId>,
    source: S,
) -> T {
    call(env, receiver, method, Dispatch::Nonvirtual, source)
}

pub(super) extern "C" fn call_static<T: Value, S: Source>(
    env: &JniEnv,
    class: Ref,
    method: Option<MethodId>,
    source: S,
) -> T {
    call(env, class, method, Dispatch::Static, source)
}

pub(super) extern "C" fn new_object<S: Source>(env: &JniEnv, class: Ref, method: Option<MethodId>, source: S) -> Ref {
    in_vm(env, |vm| construct(vm, class, method, source))
}

/// Makes an object and runs a constructor on it, with arguments that this crate chose to match it.
pub(super) fn construct_with(vm: InVm<'_>, class: Ref, descriptor: &str, arguments: &[jvalue]) -> Result<Ref> {
    let constructor = vm.method(class, "<init>", descriptor, false)?;
    construct(vm, class, Some(constructor), Values(arguments.as_ptr()))
}

fn construct(vm: InVm<'_>, class: Ref, constructor: Option<MethodId>, source: impl Source) -> Result<Ref> {
    let object = vm.local(vm.host.allocate(vm.object(class)?)?);
    invoke(vm, object, constructor, Dispatch::Nonvirtual, source, Kind::Void)
        .inspect_err(|_| vm.env.delete_local(object.0))?;
    Ok(object)
}

variadic!(pub(super) fn call_virtual_variadic<T: Value>(3, ...) => call_virtual::<T, List>);
variadic!(pub(super) fn call_nonvirtual_variadic<T: Value>(4, ...) => call_nonvirtual::<T, List>);
variadic!(pub(super) fn call_static_variadic<T: Value>(3, ...) => call_static::<T, List>);
variadic!(pub(super) fn new_object_variadic(3, ...) => new_object::<List>);
