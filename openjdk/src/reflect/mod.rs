//! The VM's side of `java.lang.reflect`.

use runtime::NativeTable;

mod array;
mod call;
pub mod members;
pub mod pool;

pub const NATIVES: &[(&str, NativeTable)] = &[
    ("java/lang/reflect/Array", array::ARRAY),
    ("java/lang/reflect/Executable", members::EXECUTABLE),
    ("java/lang/reflect/Field", members::FIELD),
    ("jdk/internal/reflect/ConstantPool", pool::CONSTANT_POOL),
    ("jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor", call::CONSTRUCTOR_ACCESSOR),
    ("jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor", call::METHOD_ACCESSOR),
    ("jdk/internal/reflect/NativeConstructorAccessorImpl", call::CONSTRUCTOR_ACCESSOR),
    ("jdk/internal/reflect/NativeMethodAccessorImpl", call::METHOD_ACCESSOR),
];

fn illegal_argument(env: &runtime::Env, message: &str) -> runtime::Thrown {
    env.throw_new("java/lang/IllegalArgumentException", message)
}
