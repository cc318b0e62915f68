//! The library methods that run with no call: as one of the interpreter's instructions, or as a Rust function.
//!
//! Each does just what the Java or native code would, and declines whatever would throw.

mod arrays;
mod base64;
mod big;
mod blocks;
mod builders;
mod checksums;
mod classes;
mod coding;
pub(crate) mod concat;
mod crypto;
pub(crate) mod enums;
mod leaf;
mod limbs;
mod numbers;
mod strings;
mod threads;

use runtime::interp::compiler::Hint;
use runtime::interp::{Intrinsic, Shortcut};
use runtime::{Kind, Method};

/// The quicker way to the result of a boot class's `method`, if there is one.
pub(crate) fn shortcut(method: &Method) -> Option<Shortcut> {
    let (class, name) = (method.class(), || method.name().as_str());
    let descriptor = || method.descriptor().as_str();
    let first = || method.signature().parameters().next().map(|parameter| parameter.kind());
    match class.name().as_bytes() {
        b"java/lang/String" => strings::string(class, name()?, descriptor()?),
        b"java/lang/StringBuilder" | b"java/lang/AbstractStringBuilder" => {
            builders::builder(class, name()?, descriptor()?)
        }
        b"java/lang/StringLatin1"
        | b"java/lang/StringUTF16"
        | b"java/lang/StringCoding"
        | b"sun/nio/cs/ISO_8859_1$Encoder" => coding::coding(class, name()?, descriptor()?),
        b"java/util/Arrays" | b"jdk/internal/util/ArraysSupport" => arrays::arrays(name()?, descriptor()?),
        b"java/lang/Object" if method.name() == "clone" => Some(classes::clone()),
        b"java/lang/reflect/Array" => classes::array(method),
        b"jdk/internal/misc/Unsafe" if method.name() == "copyMemory0" => Some(arrays::copy_memory()),
        b"java/lang/Thread" if method.is_native() && instruction(method).is_none() => threads::thread(method),
        b"java/lang/Class" => classes::class(method),
        b"jdk/internal/reflect/MethodHandleAccessorFactory" if method.name() == "useNativeAccessor" => {
            Some(classes::prefers_native_accessor())
        }
        b"java/lang/StrictMath" => numbers::exact(name()?, descriptor()?, first()?),
        b"java/lang/Math" => {
            numbers::exact(name()?, descriptor()?, first()?).or_else(|| numbers::approximate(name()?, descriptor()?))
        }
        b"java/lang/Integer" | b"java/lang/Long" => numbers::bits(name()?, first()?),
        b"java/math/BigInteger" | b"java/math/MutableBigInteger" => big::integer(method),
        b"java/util/Base64$Encoder" | b"java/util/Base64$Decoder" => base64::coder(method),
        b"java/util/zip/Adler32" => checksums::adler32(method),
        b"java/util/zip/CRC32" => checksums::crc32(method),
        b"java/util/zip/CRC32C" => checksums::crc32c(method),
        name if name.starts_with(b"sun/security/") || name.starts_with(b"com/sun/crypto/") => crypto::shortcut(method),
        _ if crate::invoke::direct::concat::is_joiner(method) => Some(concat::JOIN),
        _ => instruction(method).map(Shortcut::Intrinsic),
    }
}

/// What the compiler is to make of a boot class's `method`, whatever its annotations say.
pub(crate) fn hint(method: &Method) -> Option<Hint> {
    let offset = |name| method.class().supers().find_map(|class| class.field_named(name))?.offset().try_into().ok();
    Some(match (method.class().name().as_bytes(), method.name().as_bytes()) {
        (b"java/lang/String", b"hashCode") => Hint::Cached(offset("hash")?),
        (b"java/lang/Class", b"getEnumConstantsShared") => Hint::Cached(offset("enumConstants")?),
        (b"java/lang/Math" | b"java/lang/StrictMath", b"floor") => Hint::Floor,
        (b"java/lang/Math" | b"java/lang/StrictMath", b"ceil") => Hint::Ceiling,
        (b"java/lang/Math" | b"java/lang/StrictMath", b"rint") => Hint::Nearest,
        (b"java/lang/Math", b"fma") => Hint::MultiplyAdd,
        (b"java/lang/Thread", b"onSpinWait") => Hint::SpinWait,
        (
            b"java/lang/Integer" | b"java/lang/Long" | b"java/lang/Short" | b"java/lang/Byte" | b"java/lang/Character",
            b"valueOf",
        ) if method.signature().parameters().all(|parameter| parameter.kind() != Kind::Reference) => {
            Hint::Box(offset("value")?)
        }
        (b"java/lang/String", b"equals") => Hint::SameContents(offset("value")?),
        (b"java/lang/Class", b"isAssignableFrom") => Hint::IsAssignableFrom,
        (b"java/lang/Class", b"isArray") => Hint::IsArray,
        (b"java/lang/Class", b"isInterface") => Hint::IsInterface,
        (b"java/lang/Class", b"isPrimitive") => Hint::IsPrimitive,
        (b"java/lang/StringUTF16", b"getChar" | b"putChar") => Hint::WideChar,
        (b"java/lang/ref/Reference", b"get") => Hint::GetReferent(offset("referent")?),
        (b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference", b"refersTo0") => {
            Hint::RefersTo(offset("referent")?)
        }
        (b"java/lang/Class", b"isInstance") => Hint::IsInstance,
        (b"java/lang/Class", b"cast") => Hint::Cast,
        (b"jdk/internal/reflect/Reflection", b"getCallerClass") => Hint::CallerClass,
        (b"java/lang/invoke/MethodHandleImpl", b"isCompileConstant") => Hint::IsConstant,
        (b"java/lang/invoke/MethodHandleImpl", b"profileBoolean") => Hint::FirstArgument,
        _ => return None,
    })
}

fn instruction(method: &Method) -> Option<Intrinsic> {
    Some(match (method.class().name().as_bytes(), method.name().as_bytes()) {
        (b"jdk/internal/misc/Unsafe", _) => memory_access(method)?,
        (b"java/lang/Object", b"getClass") => Intrinsic::GetClass,
        (b"java/lang/Object", b"hashCode") | (b"java/lang/System", b"identityHashCode") => Intrinsic::IdentityHash,
        (b"java/lang/System", b"arraycopy") => Intrinsic::ArrayCopy,
        (b"java/lang/Thread", b"currentThread") => Intrinsic::CurrentThread,
        (b"java/util/Objects", b"requireNonNull") => Intrinsic::NonNull,
        (b"java/util/Objects" | b"jdk/internal/util/Preconditions", b"checkIndex")
            if method.descriptor().as_bytes().starts_with(b"(II") =>
        {
            Intrinsic::CheckIndex
        }
        (b"java/lang/ref/Reference", b"reachabilityFence")
        | (b"java/security/AccessController" | b"java/lang/Thread", b"ensureMaterializedForStackWalk") => {
            Intrinsic::Nothing
        }
        // There is no debugger or flight recorder to tell.
        (b"java/lang/VirtualThread", name) if name.starts_with(b"notifyJvmti") || name == b"postPinnedEvent" => {
            Intrinsic::Nothing
        }
        (b"java/lang/Float", b"floatToRawIntBits" | b"intBitsToFloat")
        | (b"java/lang/Double", b"doubleToRawLongBits" | b"longBitsToDouble") => Intrinsic::SameBits,
        _ => return None,
    })
}

/// Reads the name of one of `Unsafe`'s methods as a verb, a type and an ordering: `getAndAdd`, `Int`, `Release`.
fn memory_access(method: &Method) -> Option<Intrinsic> {
    const TYPES: [&str; 9] = ["Boolean", "Byte", "Char", "Short", "Int", "Long", "Float", "Double", "Reference"];
    let name = method.name().as_str()?;
    match name {
        "loadFence" | "storeFence" | "loadLoadFence" | "storeStoreFence" => return Some(Intrinsic::OrderingFence),
        "fullFence" => return Some(Intrinsic::FullFence),
        _ => {}
    }
    let kinds = Kind::PRIMITIVES.into_iter().chain([Kind::Reference]);
    let (kind, (verb, ordering)) = kinds.zip(TYPES).find_map(|(kind, word)| Some((kind, name.split_once(word)?)))?;
    let descriptor = method.descriptor().as_str()?;
    let is_word = matches!(kind, Kind::Int | Kind::Long | Kind::Reference);
    Some(match (verb, ordering) {
        _ if !descriptor.starts_with("(Ljava/lang/Object;J") => return None,
        // The overloads that take a byte order go through these.
        (_, "Unaligned") if descriptor.contains("Z)") => return None,
        ("get", "" | "Unaligned") => Intrinsic::Get(kind),
        ("put", "" | "Unaligned") => Intrinsic::Put(kind),
        ("get", "Volatile" | "Acquire" | "Opaque") => Intrinsic::GetVolatile(kind),
        ("put", "Volatile") => Intrinsic::PutVolatile(kind),
        ("put", "Release" | "Opaque") => Intrinsic::PutRelease(kind),
        ("compareAndSet" | "weakCompareAndSet", _) if is_word => Intrinsic::CompareAndSet(kind),
        ("compareAndExchange", _) if is_word => Intrinsic::CompareAndExchange(kind),
        ("getAndAdd", _) if is_word => Intrinsic::GetAndAdd(kind),
        ("getAndSet", _) if is_word => Intrinsic::GetAndSet(kind),
        _ => return None,
    })
}
