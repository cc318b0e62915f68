//! The VM's side of `java.lang.foreign`. The library works out the calling convention, and says where each value goes.

use runtime::native::{ForeignError, Layout, Location};
use runtime::{Env, Kind, NativeTable, Obj, Result, Thrown, natives};

use crate::invoke::member_name::method_type;

mod downcall;
mod incubator;
mod session;
mod upcall;

pub use downcall::link_to_native;
pub use upcall::Stubs;

runtime::known! {
    mod storage = "jdk/internal/foreign/abi/VMStorage" {
        TYPE: i8 = "type";
        INDEX: i32 = "indexOrOffset";
    }
}

pub const NATIVES: &[(&str, NativeTable)] = &[
    ("jdk/internal/foreign/abi/NativeEntryPoint", downcall::ENTRY_POINT),
    ("jdk/internal/foreign/abi/ProgrammableInvoker", incubator::INVOKER),
    ("jdk/internal/foreign/abi/ProgrammableUpcallHandler", incubator::UPCALL_HANDLER),
    ("jdk/internal/foreign/abi/UpcallLinker", upcall::LINKER),
    ("jdk/internal/foreign/abi/UpcallStubs", upcall::STUBS),
    ("jdk/internal/misc/ScopedMemoryAccess", session::SCOPED_ACCESS),
    ("jdk/internal/vm/ForeignLinkerSupport", natives! { "isSupported0" => |_: &Env| true }),
];

/// A `MethodType` whose values have locations: the owner of a [`Layout`].
struct Placed {
    parameters: Vec<(Kind, Location)>,
    results: Vec<Location>,
    result: Kind,
}

impl Placed {
    /// `arguments` and `results` are arrays of `VMStorage`. An offset has none, as it goes with the object before it.
    fn new(env: &Env, type_: Obj<'_>, arguments: Obj<'_>, results: Obj<'_>) -> Result<Self> {
        let kind = |mirror: Option<Obj<'_>>| env.non_null(mirror.and_then(|it| env.mirrored(it))).map(|it| it.kind());
        let classes = env.objects(env.non_null(method_type::PARAMETERS.get(env, type_))?)?;
        let parameters = classes.into_iter().zip(env.objects(arguments)?);
        let parameters = parameters.filter_map(|(class, storage)| Some((class, storage?)));
        Ok(Self {
            parameters: parameters.map(|(class, at)| Ok((kind(class)?, location(env, at)?))).collect::<Result<_>>()?,
            results: env.objects(results)?.into_iter().flatten().map(|at| location(env, at)).collect::<Result<_>>()?,
            result: kind(method_type::RESULT.get(env, type_))?,
        })
    }

    fn layout(&self) -> Layout<'_> {
        Layout { parameters: &self.parameters, results: &self.results, result: self.result }
    }
}

/// The numbers are those of `X86_64Architecture.StorageType` and `StubLocations`.
fn location(env: &Env, storage: Obj<'_>) -> Result<Location> {
    Ok(match (storage::TYPE.get(env, storage), storage::INDEX.get(env, storage)) {
        (0, number @ 0..32) => Location::Integer(number as u8),
        (1, number @ 0..32) => Location::Vector(number as u8),
        (3, offset @ 0..) => Location::Stack(offset as u32),
        (4, 0) => Location::Target,
        (4, 1) => Location::Results,
        (4, 2) => Location::Errno,
        (type_, index) => {
            let message = format!("a foreign call cannot use storage {index} of type {type_}");
            return Err(env.throw_new("java/lang/IllegalArgumentException", message));
        }
    })
}

fn refuse(env: &Env, error: ForeignError) -> Thrown {
    let is_shortage = matches!(error, ForeignError::System(_));
    env.throw_new(if is_shortage { "java/lang/OutOfMemoryError" } else { "java/lang/IllegalArgumentException" }, error)
}
