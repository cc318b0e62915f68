//! The [`Intrinsic`]s. Each is written once, as a [`Routine`], and serves both as an instruction with the layout of a
//! call and as a [`Leaf`].

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{self, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, fence};

use constpool::Kind;
use heap::Ref;

use super::call::{self, ARGUMENTS, CELLS, Call, DST, Target};
use super::inline::{Always, Inline, SameShape, Work};
use super::operand::{Stored, Value, by_stored, stored_index};
use super::{Exit, Handler, Next, Registers, handler};
use crate::ir::INLINE_ARGUMENTS;
use crate::memory::Objects;
use crate::stack::Fp;
use crate::{Intrinsic, Leaf, Shortcut, Slot, Thread};

/// What a routine works with.
pub trait Arguments: Copy {
    unsafe fn slot(self, position: usize) -> *const Slot;
    unsafe fn thread<'t>(self) -> &'t Thread;
    unsafe fn objects(self) -> Objects;
    unsafe fn payload(self) -> u32;

    #[inline(always)]
    unsafe fn get<T: Value>(self, position: usize) -> T {
        T::read(self.slot(position))
    }

    #[inline(always)]
    unsafe fn object(self, position: usize) -> Option<Ref> {
        Some(self.get::<Ref>(position)).filter(|object| !object.is_null())
    }

    /// What `Unsafe`'s arguments point to.
    #[inline(always)]
    unsafe fn address(self) -> Option<*mut u8> {
        self.object(0)?;
        let offset = self.get::<i64>(2) as usize;
        Some(self.object(1).map_or(ptr::with_exposed_provenance_mut(offset), |base| self.objects().field(base, offset)))
    }
}

/// A call site, and the payload that it holds.
impl Arguments for (Registers, u32) {
    #[inline(always)]
    unsafe fn slot(self, position: usize) -> *const Slot {
        let Registers { ip, fp, .. } = self.0;
        match position {
            ..INLINE_ARGUMENTS => fp.slot(ip.read::<u16>(ARGUMENTS + position).into()),
            _ => fp.slot(call::frame_distance(ip) + position),
        }
    }

    #[inline(always)]
    unsafe fn thread<'t>(self) -> &'t Thread {
        self.0.thread()
    }

    #[inline(always)]
    unsafe fn objects(self) -> Objects {
        self.0.objects
    }

    #[inline(always)]
    unsafe fn payload(self) -> u32 {
        self.1
    }
}

/// A leaf's frame, whose header names the method.
impl Arguments for (*const Thread, Fp) {
    #[inline(always)]
    unsafe fn slot(self, position: usize) -> *const Slot {
        self.1.slot(position)
    }

    #[inline(always)]
    unsafe fn thread<'t>(self) -> &'t Thread {
        &*self.0
    }

    #[inline(always)]
    unsafe fn objects(self) -> Objects {
        Objects::of(&*self.0)
    }

    #[inline(always)]
    unsafe fn payload(self) -> u32 {
        match self.1.method().shortcut() {
            Some(Shortcut::Intrinsic(intrinsic)) => payload(intrinsic),
            _ => 0,
        }
    }
}

pub trait Routine {
    /// Returns `None` to decline, as it must if a receiver is null.
    unsafe fn run(arguments: impl Arguments) -> Option<impl Value>;
}

pub struct Run<R>(PhantomData<R>);

impl<R: Routine> Work for Run<R> {
    #[inline(always)]
    unsafe fn run<N: Next, Otherwise: Target>(r: Registers, _: Ref, payload: u32) -> Exit {
        match R::run((r, payload)) {
            Some(result) => r.finish_into::<N>(DST, result, CELLS),
            None => r.defer::<Call<Otherwise>>(),
        }
    }
}

unsafe fn leaf<R: Routine>(thread: &Thread, arguments: *const Slot) -> Option<Slot> {
    R::run((ptr::from_ref(thread), Fp::new(arguments.cast_mut()))).map(Value::to_slot)
}

/// The ways to run a routine.
#[derive(Clone, Copy)]
pub struct Forms {
    /// For a call that always reaches it.
    pub direct: Handler,
    /// For a call that reaches it for one shape, if such calls are common.
    pub guarded: Option<Handler>,
    pub leaf: Leaf,
}

impl Forms {
    fn of<R: Routine>() -> Forms {
        Forms { direct: handler::<Inline<Always, Run<R>>>, guarded: None, leaf: leaf::<R> }
    }

    fn of_virtual<R: Routine>() -> Forms {
        Forms { guarded: Some(handler::<Inline<SameShape, Run<R>>>), ..Forms::of::<R>() }
    }
}

/// Defines routines whose bodies use the arguments `$a`, and may decline with `?`.
macro_rules! define {
    ($($name:ident = |$a:pat_param| $body:expr;)*) => {$(
        pub struct $name;

        impl Routine for $name {
            #[inline(always)]
            #[allow(clippy::needless_question_mark)]
            unsafe fn run($a: impl Arguments) -> Option<impl Value> {
                Some($body)
            }
        }
    )*};
}

// These have names so that they can be part of superinstructions.
define! {
    Sqrt = |a| a.get::<f64>(0).sqrt();
    SameObject = |a| a.object(0)?;
    CheckIndex = |a| Some(a.get::<i32>(0)).filter(|index| (0..a.get(1)).contains(index))?;
    GetClass = |a| a.objects().class_of(a.thread(), a.object(0)?).mirror().get();
    IdentityHash = |a| a.thread().mutator().identity_hash(a.object(0)?) as i32;
    StringLength = |a| string(a).map(|(bytes, coder)| (a.objects().length(bytes) >> coder) as i32)?;
    StringCharAt = |a| {
        let ((bytes, coder), index) = (string(a)?, a.get::<i32>(1) as u32);
        match coder {
            0 if index < a.objects().length(bytes) => i32::from(a.objects().element(bytes, index, 1).read()),
            1.. if index < a.objects().length(bytes) / 2 => u16::load(a.objects().element(bytes, index, 2), Relaxed),
            _ => return None,
        }
    };
}

/// What a call site holds for an intrinsic.
#[inline(always)]
pub fn payload(intrinsic: Intrinsic) -> u32 {
    match intrinsic {
        Intrinsic::StringLength(layout) | Intrinsic::StringCharAt(layout) => {
            u32::from(layout.coder) << 16 | u32::from(layout.value)
        }
        _ => 0,
    }
}

/// The bytes and coder of the receiver.
#[inline(always)]
unsafe fn string(a: impl Arguments) -> Option<(Ref, u32)> {
    let (string, layout) = (a.object(0)?, a.payload() as usize);
    let bytes = Ref::load(a.objects().field(string, layout & 0xffff), Relaxed);
    (!bytes.is_null()).then(|| (bytes, a.objects().field(string, layout >> 16).read().into()))
}

/// The forms of a routine that needs no name.
macro_rules! routine {
    (|$a:pat_param| $body:expr) => {{
        define!(This = |$a| $body;);
        Forms::of::<This>()
    }};
}

/// A routine for each of the listed kinds, with `$t` as its type.
macro_rules! routines {
    ($kind:expr, $t:ident = [$($variant:ident: $ty:ty),*] => |$a:ident| $body:expr) => {
        match $kind {
            $(Kind::$variant => {
                type $t = $ty;
                routine!(|$a| $body)
            })*
            _ => return None,
        }
    };
}

/// The result of a `void` routine.
const VOID: i32 = 0;

/// The forms of `intrinsic`, unless its kind is one that it does not take.
pub fn implementation(intrinsic: Intrinsic) -> Option<Forms> {
    macro_rules! integers {
        ($kind:expr, $t:ident => |$a:ident| $body:expr) => { routines!($kind, $t = [Int: i32, Long: i64] => |$a| $body) };
    }
    macro_rules! numbers {
        ($kind:expr, $t:ident => |$a:ident| $body:expr) => {
            routines!($kind, $t = [Int: i32, Long: i64, Float: f32, Double: f64] => |$a| $body)
        };
    }
    macro_rules! words {
        ($kind:expr, $t:ident => |$a:ident| $body:expr) => {
            routines!($kind, $t = [Int: i32, Long: i64, Reference: Ref] => |$a| $body)
        };
    }
    macro_rules! stored {
        ($kind:expr, $t:ident => |$a:ident| $body:expr) => { by_stored!($t => routine!(|$a| $body))[stored_index($kind)] };
    }
    Some(match intrinsic {
        Intrinsic::Nothing => routine!(|_| VOID),
        Intrinsic::SameBits => routine!(|a| a.get::<Slot>(0)),
        Intrinsic::Sqrt => Forms::of::<Sqrt>(),
        Intrinsic::NonNull => Forms::of::<SameObject>(),
        Intrinsic::CheckIndex => Forms::of::<CheckIndex>(),
        Intrinsic::StringLength(_) => Forms::of_virtual::<StringLength>(),
        Intrinsic::StringCharAt(_) => Forms::of_virtual::<StringCharAt>(),
        Intrinsic::Min(kind) => numbers!(kind, T => |a| a.get::<T>(0).least(a.get(slots::<T>()))),
        Intrinsic::Max(kind) => numbers!(kind, T => |a| a.get::<T>(0).greatest(a.get(slots::<T>()))),
        Intrinsic::Abs(kind) => numbers!(kind, T => |a| a.get::<T>(0).magnitude()),
        Intrinsic::BitCount(kind) => integers!(kind, T => |a| a.get::<T>(0).count_ones() as i32),
        Intrinsic::LeadingZeros(kind) => integers!(kind, T => |a| a.get::<T>(0).leading_zeros() as i32),
        Intrinsic::TrailingZeros(kind) => integers!(kind, T => |a| a.get::<T>(0).trailing_zeros() as i32),
        Intrinsic::ReverseBytes(kind) => integers!(kind, T => |a| a.get::<T>(0).swap_bytes()),
        Intrinsic::RotateLeft(kind) => {
            integers!(kind, T => |a| a.get::<T>(0).rotate_left(a.get::<i32>(slots::<T>()) as u32))
        }
        Intrinsic::RotateRight(kind) => {
            integers!(kind, T => |a| a.get::<T>(0).rotate_right(a.get::<i32>(slots::<T>()) as u32))
        }
        Intrinsic::MultiplyHigh => {
            routine!(|a| ((i128::from(a.get::<i64>(0)) * i128::from(a.get::<i64>(2))) >> 64) as i64)
        }
        Intrinsic::GetClass => Forms::of::<GetClass>(),
        Intrinsic::IdentityHash => Forms::of_virtual::<IdentityHash>(),
        Intrinsic::CurrentThread => routine!(|a| a.thread().current()),
        Intrinsic::ArrayCopy => routine!(|a| {
            let (from, to) = ((a.object(0)?, a.get(1)), (a.object(2)?, a.get(3)));
            copy_array(a.thread(), from.0, from.1, to.0, to.1, a.get(4)).then_some(VOID)?
        }),
        Intrinsic::Get(Kind::Boolean) => routine!(|a| i32::from(i8::load(a.address()?, Relaxed) != 0)),
        Intrinsic::GetVolatile(Kind::Boolean) => routine!(|a| i32::from(i8::load(a.address()?, SeqCst) != 0)),
        Intrinsic::Get(kind) => stored!(kind, T => |a| T::load_unaligned(a.address()?)),
        Intrinsic::GetVolatile(kind) => stored!(kind, T => |a| T::load(a.address()?, SeqCst)),
        Intrinsic::Put(Kind::Reference) => routine!(|a| put::<Ref>(a, Relaxed)?),
        Intrinsic::Put(kind) => stored!(kind, T => |a| {
            T::store_unaligned(a.address()?, a.get(4));
            VOID
        }),
        Intrinsic::PutVolatile(kind) => stored!(kind, T => |a| put::<T>(a, SeqCst)?),
        Intrinsic::PutRelease(kind) => stored!(kind, T => |a| put::<T>(a, Release)?),
        Intrinsic::CompareAndSet(kind) => words!(kind, T => |a| i32::from(compare_exchange::<T>(a)?.is_ok())),
        Intrinsic::CompareAndExchange(kind) => {
            words!(kind, T => |a| compare_exchange::<T>(a)?.unwrap_or_else(|found| found))
        }
        Intrinsic::GetAndSet(kind) => words!(kind, T => |a| {
            let address = a.address()?;
            let old = T::swap(address, a.get(4));
            T::remember(a.thread(), address);
            old
        }),
        Intrinsic::GetAndAdd(Kind::Int) => {
            routine!(|a| AtomicI32::from_ptr(a.address()?.cast()).fetch_add(a.get(4), SeqCst))
        }
        Intrinsic::GetAndAdd(Kind::Long) => {
            routine!(|a| AtomicI64::from_ptr(a.address()?.cast()).fetch_add(a.get(4), SeqCst))
        }
        Intrinsic::GetAndAdd(_) => return None,
        Intrinsic::OrderingFence => routine!(|a| a.object(0).map(|_| (fence(Ordering::AcqRel), VOID).1)?),
        Intrinsic::FullFence => routine!(|a| a.object(0).map(|_| (fence(SeqCst), VOID).1)?),
    })
}

/// How many argument slots a `T` takes.
#[inline(always)]
const fn slots<T>() -> usize {
    size_of::<T>() / 4
}

#[inline(always)]
unsafe fn put<T: Stored>(a: impl Arguments, order: Ordering) -> Option<i32> {
    T::store_and_remember(a.thread(), a.address()?, a.get(4), order);
    Some(VOID)
}

#[inline(always)]
unsafe fn compare_exchange<T: Word>(a: impl Arguments) -> Option<Result<T, T>> {
    let address = a.address()?;
    let result = T::compare_exchange(address, a.get(4), a.get(4 + slots::<T>()));
    T::remember(a.thread(), address);
    Some(result)
}

/// A type that the processor can exchange atomically.
trait Word: Stored + Value {
    unsafe fn compare_exchange(address: *mut u8, expected: Self, new: Self) -> Result<Self, Self>;
    unsafe fn swap(address: *mut u8, new: Self) -> Self;
}

macro_rules! words {
    ($($ty:ty: $atomic:ty, $encode:expr, $decode:expr;)*) => {$(
        impl Word for $ty {
            #[inline(always)]
            unsafe fn compare_exchange(address: *mut u8, expected: Self, new: Self) -> Result<Self, Self> {
                let cell = <$atomic>::from_ptr(address.cast());
                cell.compare_exchange($encode(expected), $encode(new), SeqCst, SeqCst).map($decode).map_err($decode)
            }

            #[inline(always)]
            unsafe fn swap(address: *mut u8, new: Self) -> Self {
                $decode(<$atomic>::from_ptr(address.cast()).swap($encode(new), SeqCst))
            }
        }
    )*};
}

words! {
    i32: AtomicI32, i32::from, i32::from;
    i64: AtomicI64, i64::from, i64::from;
    Ref: AtomicU32, Ref::bits, Ref::from_bits;
}

/// `min`, `max` and `abs` as Java defines them.
trait Ordered {
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
    fn magnitude(self) -> Self;
}

macro_rules! ordered {
    ($($ty:ty: |$a:ident, $b:ident| $least:expr, $greatest:expr, $magnitude:expr;)*) => {$(
        impl Ordered for $ty {
            #[inline(always)]
            fn least(self, $b: Self) -> Self {
                let $a = self;
                $least
            }

            #[inline(always)]
            fn greatest(self, $b: Self) -> Self {
                let $a = self;
                $greatest
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                let $a = self;
                $magnitude
            }
        }
    )*};
    (integers $($ty:ty)*) => { ordered! { $($ty: |a, b| a.min(b), a.max(b), a.wrapping_abs();)* } };
    // A NaN wins, and -0.0 is less than 0.0.
    (floats $($ty:ty)*) => { ordered! { $($ty: |a, b|
        if a.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b },
        if a.is_nan() || a > b || (a == b && a.is_sign_positive()) { a } else { b },
        a.abs();
    )* } };
}

ordered!(integers i32 i64);
ordered!(floats f32 f64);

/// Returns false if `System.arraycopy` must throw. It may then have copied some elements, which does no harm.
#[inline(never)]
pub unsafe fn copy_array(thread: &Thread, from: Ref, from_index: i32, to: Ref, to_index: i32, count: i32) -> bool {
    let objects = Objects::of(thread);
    let (from_class, to_class) = (thread.class_of(from), thread.class_of(to));
    let Some(kind) = from_class.element_kind().filter(|&kind| to_class.element_kind() == Some(kind)) else {
        return false;
    };
    let (from_end, to_end) = (from_index.wrapping_add(count) as u32, to_index.wrapping_add(count) as u32);
    if from_index | to_index | count < 0 || from_end > objects.length(from) || to_end > objects.length(to) {
        return false;
    }
    let (size, count) = (kind.size(), count as usize);
    let (source, target) = (objects.element(from, from_index as u32, size), objects.element(to, to_index as u32, size));
    match to_class.element() {
        None => heap::bulk::copy(source, target, count * size),
        Some(_) if from_class.is_subtype_of(to_class) => {
            heap::bulk::copy(source, target, count * size);
            thread.mutator().remember_range(target, count);
        }
        Some(element) => {
            for offset in (0..count * size).step_by(size) {
                let value = Ref::load(source.add(offset), Relaxed);
                if !value.is_null() && !thread.class_of(value).is_subtype_of(element) {
                    return false;
                }
                Ref::store_and_remember(thread, target.add(offset), value, Relaxed);
            }
        }
    }
    true
}
