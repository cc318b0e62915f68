//! Native methods written in Rust: plain functions whose parameter and result types say how values are converted.

use std::ptr::NonNull;

use interp::{Fault, Slot};

use crate::{Class, Env, JavaType, Obj, Result, Value};

/// A native method, as the VM calls it. [`natives!`](crate::natives!) makes these from typed functions.
pub type NativeFn = for<'a> unsafe fn(&'a Env, Arguments) -> Result<Slot>;

/// The native methods of one class: name, descriptor (empty for any) and function.
pub type NativeTable = &'static [native::Entry<NativeFn>];

/// The arguments in a native method's frame, from the receiver on: the next one, and the end.
#[derive(Debug)]
pub struct Arguments(pub(crate) NonNull<Slot>, pub(crate) NonNull<Slot>);

/// A type that a native method can take. `Obj` and `&Class` throw `NullPointerException` for null.
pub trait Parameter<'a>: Sized {
    /// Reads the next argument.
    ///
    /// # Safety
    /// It is of this type, and its frame outlives `'a`.
    unsafe fn take(env: &'a Env, arguments: &mut Arguments) -> Result<Self>;
}

/// A type that a native method can return.
pub trait Outcome {
    /// The result for the interpreter.
    fn into_slot(self, env: &Env) -> Result<Slot>;
}

macro_rules! primitives {
    ($($type:ty),*) => {$(
        impl Parameter<'_> for $type {
            #[inline]
            unsafe fn take(env: &Env, arguments: &mut Arguments) -> Result<Self> {
                // SAFETY: the caller vouches for the argument, and so for its slots.
                unsafe {
                    let value = <$type>::from_slot(env, arguments.0.read());
                    arguments.0 = arguments.0.add(<$type>::KIND.slots());
                    Ok(value)
                }
            }
        }

        impl Outcome for $type {
            #[inline]
            fn into_slot(self, env: &Env) -> Result<Slot> {
                Value::from(self).into_slot(env)
            }
        }
    )*};
}

primitives!(bool, i8, u16, i16, i32, i64, f32, f64);

impl<'a> Parameter<'a> for Option<Obj<'a>> {
    #[inline]
    unsafe fn take(env: &'a Env, arguments: &mut Arguments) -> Result<Self> {
        // SAFETY: a reference is the low half of its slot, which the collector updates as part of the frame.
        unsafe {
            let object = Obj::from_slot(env, arguments.0.cast());
            arguments.0 = arguments.0.add(1);
            Ok(object)
        }
    }
}

impl<'a> Parameter<'a> for Obj<'a> {
    #[inline]
    unsafe fn take(env: &'a Env, arguments: &mut Arguments) -> Result<Self> {
        // SAFETY: passed on to the caller.
        env.non_null(unsafe { Parameter::take(env, arguments) }?)
    }
}

impl<'a> Parameter<'a> for Option<&'a Class> {
    #[inline]
    unsafe fn take(env: &'a Env, arguments: &mut Arguments) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let mirror: Option<Obj<'a>> = unsafe { Parameter::take(env, arguments) }?;
        Ok(mirror.and_then(|mirror| env.mirrored(mirror)))
    }
}

impl<'a> Parameter<'a> for &'a Class {
    #[inline]
    unsafe fn take(env: &'a Env, arguments: &mut Arguments) -> Result<Self> {
        // SAFETY: passed on to the caller.
        env.non_null(unsafe { Parameter::take(env, arguments) }?)
    }
}

/// All the remaining arguments, as they are in the frame: for a signature-polymorphic method.
impl Parameter<'_> for NonNull<[Slot]> {
    #[inline]
    unsafe fn take(_: &Env, arguments: &mut Arguments) -> Result<Self> {
        let first = std::mem::replace(&mut arguments.0, arguments.1);
        // SAFETY: both are in one frame, and in order.
        Ok(NonNull::slice_from_raw_parts(first, unsafe { arguments.1.offset_from_unsigned(first) }))
    }
}

impl Outcome for Slot {
    #[inline]
    fn into_slot(self, _: &Env) -> Result<Slot> {
        Ok(self)
    }
}

impl Outcome for Value<'_> {
    #[inline]
    fn into_slot(self, env: &Env) -> Result<Slot> {
        Ok(self.to_slot(env))
    }
}

impl Outcome for () {
    #[inline]
    fn into_slot(self, _: &Env) -> Result<Slot> {
        Ok(Slot::ZERO)
    }
}

impl Outcome for Obj<'_> {
    #[inline]
    fn into_slot(self, env: &Env) -> Result<Slot> {
        Ok(Slot::from_ref(env.raw(self)))
    }
}

impl Outcome for &Class {
    #[inline]
    fn into_slot(self, env: &Env) -> Result<Slot> {
        Ok(Slot::from_ref(env.raw_mirror(self)))
    }
}

impl<T: Outcome> Outcome for Option<T> {
    #[inline]
    fn into_slot(self, env: &Env) -> Result<Slot> {
        self.map_or(Ok(Slot::ZERO), |value| value.into_slot(env))
    }
}

impl<T: Outcome> Outcome for Result<T> {
    #[inline]
    fn into_slot(self, env: &Env) -> Result<Slot> {
        self?.into_slot(env)
    }
}

/// A function of an [`Env`] and some [`Parameter`]s. It may leave out parameters at the end that it has no use for.
pub trait Native<'a, Parameters> {
    /// Converts the arguments, calls the function and converts its result.
    ///
    /// # Safety
    /// The arguments and the method's result are of the function's types.
    unsafe fn call(self, env: &'a Env, arguments: Arguments) -> Result<Slot>;
}

macro_rules! arities {
    ($($first:ident $($rest:ident)*)?) => {
        impl<'a, Function, Out, $($first, $($rest),*)?> Native<'a, ($($first, $($rest),*)?)> for Function
        where
            Function: FnOnce(&'a Env, $($first, $($rest),*)?) -> Out,
            Out: Outcome,
            $($first: Parameter<'a>, $($rest: Parameter<'a>),*)?
        {
            #[allow(unused_mut, unused_variables, unused_unsafe)]
            unsafe fn call(self, env: &'a Env, mut arguments: Arguments) -> Result<Slot> {
                // SAFETY: passed on to the caller.
                unsafe { self(env, $($first::take(env, &mut arguments)?, $($rest::take(env, &mut arguments)?),*)?) }
                    .into_slot(env)
            }
        }
        $(arities!($($rest)*);)?
    };
}

arities!(A B C D E F G H I J);

/// Makes a [`NativeTable`] from rows of `"name" => function`, or `"name" "descriptor" => function` for an overload.
///
/// A function takes the [`Env`], then the receiver unless the method is static, then the arguments.
///
/// ```
/// use cortado_runtime::{Env, NativeTable, Obj, natives};
///
/// const OBJECT: NativeTable = natives! {
///     "hashCode" => Env::identity_hash,
///     "notifyAll" => |env: &Env, this: Obj| env.notify(this, true),
/// };
/// ```
#[macro_export]
macro_rules! natives {
    ($($name:literal $($descriptor:literal)? => $function:expr),* $(,)?) => {
        &[$(($name, concat!($($descriptor)?), {
            unsafe fn adapter(env: &$crate::Env, arguments: $crate::Arguments) -> $crate::Result<$crate::interp::Slot> {
                let function = $function;
                // SAFETY: whoever gives the table to a VM vouches that each function suits its method.
                unsafe { $crate::Native::call(function, env, arguments) }
            }
            adapter as $crate::NativeFn
        })),*]
    };
}

impl Env {
    /// `value`, or a `NullPointerException` if there is none.
    pub fn non_null<T>(&self, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| self.thread.raise(Fault::NullPointer))
    }
}
