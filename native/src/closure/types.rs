//! Rust types that stand for Java types.

use constpool::{FieldType, Kind, MethodDescriptor, Mutf8};
use smallvec::{SmallVec, smallvec};

use super::scope::Entered;
use super::{Body, Local, Mismatch, Scope};
use crate::jni::{InVm, Ref};
use crate::value::Primitive;
use crate::{Element, Lookup, Object, Text, Thrown};

const OBJECT: &str = "Ljava/lang/Object;";

/// A Rust type that values cross to and from Java as.
///
/// | Rust | Java |
/// | --- | --- |
/// | `bool`, `i8`, `u16`, `i16`, `i32`, `i64`, `f32`, `f64`, `()` | the primitive types, and `void` |
/// | `String` | a copy of a `String`; a lone surrogate becomes U+FFFD |
/// | `Vec<i8>`, `Vec<u8>`, `Vec<u16>`, ..., `Vec<f64>` | a copy of a `byte[]`, a `char[]`, ... |
/// | [`Local`] | any object |
/// | `Option` of the last three | the same or `null`, which otherwise throws `NullPointerException` |
pub trait JavaType: Convert {}

impl<T: Convert> JavaType for T {}

/// A tuple of up to twelve [`JavaType`]s.
pub trait Arguments: ConvertAll {}

impl<T: ConvertAll> Arguments for T {}

/// The conversions of a [`JavaType`], which run in the VM.
pub trait Convert: Sized + 'static {
    const TYPE: Type;

    /// Collects only if it throws.
    fn read(scope: &Entered<'_>, slot: u64) -> Result<Self, Thrown>;
    fn write(self, scope: &Entered<'_>) -> Result<Bits, Thrown>;
}

/// The conversions of [`Arguments`].
pub trait ConvertAll: Sized + 'static {
    const TYPES: &[Type];

    fn read(scope: &Entered<'_>, slots: &mut dyn Iterator<Item = u64>) -> Result<Self, Thrown>;
    fn write(self, scope: &Entered<'_>) -> Result<SmallVec<[Bits; 4]>, Thrown>;
}

/// The descriptor of a Rust type.
#[derive(Clone, Copy)]
pub struct Type(&'static str);

impl Type {
    pub(super) const fn kind(&self) -> Kind {
        match Kind::from_letter(self.0.as_bytes()[0]) {
            Some(kind) => kind,
            None => Kind::Reference,
        }
    }

    /// Whether a value of this type can be a `declared`, and the other way round.
    pub(super) fn fits(self, declared: FieldType<'_>) -> bool {
        let is_class = |descriptor: &[u8]| descriptor.starts_with(b"L");
        self.is_always(declared)
            || self.kind() == declared.kind() && (self.0 == OBJECT || is_class(declared.text().as_bytes()))
    }

    /// Whether every value of this type is a `declared`.
    pub(super) fn is_always(self, declared: FieldType<'_>) -> bool {
        *declared.text() == *self.0 || self.kind() == Kind::Reference && *declared.text() == *OBJECT
    }

    pub(super) fn mismatch(self, descriptor: &Mutf8) -> Mismatch {
        Mismatch::new(descriptor, self.0.into())
    }
}

pub(super) fn check_types<A: Arguments, R: JavaType>(descriptor: &Mutf8) -> Result<MethodDescriptor<'_>, Mismatch> {
    let fits = |parsed: &MethodDescriptor<'_>| {
        parsed.parameters().count() == A::TYPES.len()
            && A::TYPES.iter().zip(parsed.parameters()).all(|(rust, declared)| rust.fits(declared))
            && parsed.result().map_or(R::TYPE.kind() == Kind::Void, |declared| R::TYPE.fits(declared))
    };
    MethodDescriptor::parse(descriptor).ok().filter(fits).ok_or_else(|| {
        let parameters: String = A::TYPES.iter().map(|rust| rust.0).collect();
        Mismatch::new(descriptor, format!("({parameters}){}", R::TYPE.0))
    })
}

/// A value on its way to Java, which a collection cannot spoil.
#[derive(Clone, Copy)]
pub struct Bits(Held);

#[derive(Clone, Copy)]
enum Held {
    Primitive(u64),
    Reference(Ref),
}

impl Bits {
    fn object(scope: &Entered<'_>, object: Object) -> Self {
        Self(Held::Reference(scope.vm().local(object)))
    }

    pub(super) fn slot(self, vm: InVm<'_>) -> u64 {
        match self.0 {
            Held::Primitive(slot) => slot,
            Held::Reference(reference) => vm.nullable(reference).0.into(),
        }
    }

    /// Throws unless this is null or an instance of the class.
    pub(super) fn check_class(self, vm: InVm<'_>, name: &Mutf8, lookup: Lookup) -> Result<(), Thrown> {
        let Held::Reference(reference) = self.0 else { return Ok(()) };
        if vm.nullable(reference).is_null() || vm.is_instance(reference, vm.local(vm.host.find_class(name, lookup)?))? {
            return Ok(());
        }
        Err(vm.throw("java/lang/ClassCastException", format_args!("a native method gave an object that is no {name}")))
    }
}

/// The types that have a `null`.
pub trait Nullable: Convert {}

fn non_null(scope: &Entered<'_>, slot: u64) -> Result<Object, Thrown> {
    scope.vm().required(Some(Object(slot as u32)).filter(|object| !object.is_null()))
}

macro_rules! primitives {
    ($($type:ty = $descriptor:literal),*) => {$(
        impl Convert for $type {
            const TYPE: Type = Type($descriptor);

            fn read(_: &Entered<'_>, slot: u64) -> Result<Self, Thrown> {
                Ok(Primitive::from_slot(slot))
            }

            fn write(self, _: &Entered<'_>) -> Result<Bits, Thrown> {
                Ok(Bits(Held::Primitive(self.into_slot())))
            }
        }
    )*};
}

primitives!(bool = "Z", i8 = "B", u16 = "C", i16 = "S", i32 = "I", i64 = "J", f32 = "F", f64 = "D", () = "V");

/// A number of which every bit pattern is valid, and which is as wide as an element of its array type.
pub trait Number: Copy + Default + 'static {
    const ARRAY: Type;
    const KIND: Kind;
}

macro_rules! numbers {
    ($($type:ty = $descriptor:literal $kind:ident),*) => {$(
        impl Number for $type {
            const ARRAY: Type = Type($descriptor);
            const KIND: Kind = Kind::$kind;
        }
    )*};
}

numbers! {
    i8 = "[B" Byte, u8 = "[B" Byte, u16 = "[C" Char, i16 = "[S" Short,
    i32 = "[I" Int, i64 = "[J" Long, f32 = "[F" Float, f64 = "[D" Double
}

impl<T: Number> Nullable for Vec<T> {}

impl<T: Number> Convert for Vec<T> {
    const TYPE: Type = T::ARRAY;

    fn read(scope: &Entered<'_>, slot: u64) -> Result<Self, Thrown> {
        let array = scope.vm().host.array(non_null(scope, slot)?)?;
        if array.kind != T::KIND {
            return Err(scope.vm().throw("java/lang/ClassCastException", format_args!("not an array of {}", T::KIND)));
        }
        let mut copy = vec![T::default(); array.len];
        // SAFETY: both have `len` elements of this type, and the array has not moved.
        unsafe { scope.vm().host.copy_elements(array.elements, copy.as_mut_ptr().cast(), size_of_val(&*copy)) };
        Ok(copy)
    }

    fn write(self, scope: &Entered<'_>) -> Result<Bits, Thrown> {
        let host = scope.vm().host;
        let array = host.new_array(Element::Primitive(T::KIND), self.len())?;
        let held = Bits::object(scope, array);
        // SAFETY: the array was just made with this type and length.
        unsafe { host.array(array)?.elements.cast::<T>().copy_from_nonoverlapping(self.as_ptr(), self.len()) };
        Ok(held)
    }
}

impl Nullable for String {}

impl Convert for String {
    const TYPE: Type = Type("Ljava/lang/String;");

    fn read(scope: &Entered<'_>, slot: u64) -> Result<Self, Thrown> {
        Ok(scope.vm().host.text(non_null(scope, slot)?)?.to_string())
    }

    fn write(self, scope: &Entered<'_>) -> Result<Bits, Thrown> {
        Ok(Bits::object(scope, Text::decode(&Mutf8::encode(&self), |text| scope.vm().host.new_string(text))?))
    }
}

impl Nullable for Local {}

impl Convert for Local {
    const TYPE: Type = Type(OBJECT);

    fn read(scope: &Entered<'_>, slot: u64) -> Result<Self, Thrown> {
        Ok(scope.hold(scope.vm().local(non_null(scope, slot)?)))
    }

    fn write(self, scope: &Entered<'_>) -> Result<Bits, Thrown> {
        Ok(Bits(Held::Reference(scope.reference(self)?)))
    }
}

impl<T: Nullable> Convert for Option<T> {
    const TYPE: Type = T::TYPE;

    fn read(scope: &Entered<'_>, slot: u64) -> Result<Self, Thrown> {
        (slot as u32 != 0).then(|| T::read(scope, slot)).transpose()
    }

    fn write(self, scope: &Entered<'_>) -> Result<Bits, Thrown> {
        self.map_or(Ok(Bits::object(scope, Object::NULL)), |value| value.write(scope))
    }
}

/// Implements the traits for a tuple, and for each shorter one.
macro_rules! tuples {
    () => { tuples!(@one); };
    ($first:ident $First:ident $($value:ident $Type:ident)*) => {
        tuples!(@one $first $First $($value $Type)*);
        tuples!($($value $Type)*);
    };
    (@one $($value:ident $Type:ident)*) => {
        #[allow(unused_variables, reason = "the empty tuple converts nothing")]
        impl<$($Type: Convert),*> ConvertAll for ($($Type,)*) {
            const TYPES: &[Type] = &[$($Type::TYPE),*];

            fn read(scope: &Entered<'_>, slots: &mut dyn Iterator<Item = u64>) -> Result<Self, Thrown> {
                Ok(($($Type::read(scope, slots.next().unwrap_or(0))?,)*))
            }

            fn write(self, scope: &Entered<'_>) -> Result<SmallVec<[Bits; 4]>, Thrown> {
                let ($($value,)*) = self;
                Ok(smallvec![$($value.write(scope)?),*])
            }
        }

        impl<Function, R, $($Type),*> Body<($($Type,)*), R> for Function
        where
            Function: Fn(&Scope<'_>, $($Type),*) -> Result<R, Thrown> + Send + Sync + 'static,
        {
            fn run(&self, scope: &Scope<'_>, ($($value,)*): ($($Type,)*)) -> Result<R, Thrown> {
                self(scope, $($value),*)
            }
        }
    };
}

tuples!(a A b B c C d D e E f F g G h H i I j J k K l L);
