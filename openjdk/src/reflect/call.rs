//! `Method.invoke` and `Constructor.newInstance`, until the library has generated an accessor for the member.

use runtime::boxes::{boxed, unboxed};
use runtime::{Env, NativeTable, Obj, Result, Thrown, Value, args, natives};
use smallvec::SmallVec;

use super::illegal_argument;
use super::members::{constructor, method, unreflect_method};

runtime::known! {
    mod wrapper = "java/lang/reflect/InvocationTargetException" {
        NEW = "<init>" "(Ljava/lang/Throwable;)V";
    }
}

pub const METHOD_ACCESSOR: NativeTable = natives! {
    "invoke0" => invoke,
};

pub const CONSTRUCTOR_ACCESSOR: NativeTable = natives! {
    "newInstance0" => new_instance,
};

fn invoke<'a>(
    env: &'a Env,
    reflected: Obj<'_>,
    receiver: Option<Obj<'a>>,
    arguments: Option<Obj<'_>>,
) -> Result<Option<Obj<'a>>> {
    let method = unreflect_method(env, reflected)?;
    env.initialise(method.class())?;
    let receiver = (!method.is_static()).then(|| env.non_null(receiver)).transpose()?;
    if receiver.is_some_and(|receiver| !env.is_instance(receiver, method.class())) {
        return Err(illegal_argument(env, "object is not an instance of declaring class"));
    }
    let values = convert(env, receiver, method::PARAMETERS.get(env, reflected), arguments)?;
    boxed(env, env.invoke(method, &values).map_err(|Thrown| wrap(env))?)
}

fn new_instance<'a>(env: &'a Env, reflected: Obj<'_>, arguments: Option<Obj<'_>>) -> Result<Obj<'a>> {
    let constructor = unreflect_method(env, reflected)?;
    let object = env.allocate(constructor.class())?;
    let values = convert(env, Some(object), constructor::PARAMETERS.get(env, reflected), arguments)?;
    env.call(constructor, &values).map(|_| object).map_err(|Thrown| wrap(env))
}

/// Checks each argument against its parameter's class, and unboxes it if that is primitive.
fn convert<'a>(
    env: &'a Env,
    receiver: Option<Obj<'a>>,
    parameters: Option<Obj<'_>>,
    arguments: Option<Obj<'_>>,
) -> Result<SmallVec<[Value<'a>; 8]>> {
    let [wanted, given] = [parameters, arguments].map(|array| array.and_then(|it| env.array_length(it)).unwrap_or(0));
    if wanted != given {
        return Err(illegal_argument(env, "wrong number of arguments"));
    }
    let converted = (0..wanted).map(|index| {
        let element = |array: Option<Obj<'_>>| env.element(env.non_null(array)?, index).map(Value::object);
        let (parameter, argument) = (element(parameters)?, element(arguments)?);
        let class = env.non_null(parameter.and_then(|mirror| env.mirrored(mirror)))?;
        let value = match argument {
            None if class.is_primitive() => return Err(env.throw_empty("java/lang/IllegalArgumentException")),
            Some(object) if class.is_primitive() => unboxed(env, object, class.kind()),
            _ => argument.is_none_or(|object| env.is_instance(object, class)).then_some(argument.into()),
        };
        value.ok_or_else(|| illegal_argument(env, "argument type mismatch"))
    });
    receiver.map(|receiver| Ok(receiver.into())).into_iter().chain(converted).collect()
}

fn wrap(env: &Env) -> Thrown {
    let wrapped = env.take_exception().map(|target| wrapper::NEW.construct(env, args![target]));
    wrapped.and_then(Result::ok).map_or(Thrown, |exception| env.throw(exception))
}
