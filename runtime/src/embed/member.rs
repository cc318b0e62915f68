//! Finding members by name, and choosing among overloads (JLS 15.12.2).

use classfile::{FieldType, MethodFlags};

use super::convert::{coerce, type_name};
use super::error::{Attempt, Failure};
use super::method::Callable;
use super::{Error, ToJava, Type};
use crate::{Env, Field, Kind, Method, Mutf8, Obj, Value, boxes};

/// Whether a member is asked of a class or of an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Static,
    Instance,
}

/// A method's name as the embedder writes it: `max`, `max(int, int)` or `new(String)`.
pub(super) struct Pattern<'a> {
    name: &'a str,
    parameters: Option<Vec<&'a str>>,
}

impl<'a> Pattern<'a> {
    pub fn new(text: &'a str) -> Self {
        let split = text.strip_suffix(')').and_then(|text| text.split_once('('));
        let name = match split.map_or(text, |split| split.0).trim() {
            "new" => "<init>",
            // Initialisers cannot be run again.
            name if name.starts_with('<') => "",
            name => name,
        };
        let list = |(_, list): (_, &'a str)| list.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
        Self { name, parameters: split.map(list) }
    }

    pub fn names(&self, method: &Method) -> bool {
        method.name() == &*Mutf8::encode(self.name)
    }

    pub fn matches(&self, method: &Method) -> bool {
        let suits = |(written, parameter): (&&str, FieldType<'_>)| {
            let (written, full) =
                (written.replace("...", "[]").replace('$', "."), java_name(parameter).replace('$', "."));
            full.strip_suffix(&written).is_some_and(|package| package.is_empty() || package.ends_with('.'))
        };
        let declared = || method.signature().parameters();
        self.names(method)
            && self
                .parameters
                .as_ref()
                .is_none_or(|it| it.len() == declared().count() && it.iter().zip(declared()).all(suits))
    }
}

/// A type as Java source names it.
fn java_name(of: FieldType<'_>) -> String {
    let element = of.element();
    let name = element.class_name().map_or(element.kind().name().into(), |name| name.to_string().replace('/', "."));
    name + &"[]".repeat(of.dimensions())
}

/// `class` and its supertypes, nearest first, without those that only a class which is closed to the class path
/// leads to.
fn open_types(class: &Type) -> impl Iterator<Item = &Type> {
    let is_open = |class: &Type| {
        let (module, loader) = (class.module(), class.loader());
        if !module.is_named() {
            return class.is_public() || !loader.is_boot();
        }
        class.is_public() && module.exports(class.package(), loader.unnamed_module())
    };
    class.supers().skip_while(move |class| !is_open(class)).chain(class.all_interfaces().filter(move |it| is_open(it)))
}

/// The public methods of that name, one for each list of parameters.
fn overloads<'c>(class: &'c Type, pattern: &Pattern<'_>) -> Vec<&'c Method> {
    let parameters = |method: &'c Method| method.signature().parameters().map(FieldType::text);
    let is_bridge = |method: &Method| method.flags().contains(MethodFlags::BRIDGE);
    let mut found = Vec::<&Method>::new();
    for method in open_types(class).flat_map(Type::methods).filter(|it| it.is_public() && pattern.names(it)) {
        let is_own = method.is_constructor() || method.is_static() && method.class().is_interface();
        if is_own && method.class() != class {
            continue;
        }
        match found.iter_mut().find(|known| parameters(known).eq(parameters(method))) {
            Some(known) if is_bridge(known) && known.class() == method.class() => *known = method,
            Some(_) => {}
            None => found.push(method),
        }
    }
    found
}

pub(super) fn no_such_member<T: ToString>(
    class: &Type,
    wanted: String,
    candidates: impl IntoIterator<Item = T>,
) -> Failure {
    let candidates = candidates.into_iter().map(|it| it.to_string()).collect();
    Error::NoSuchMember { class: class.to_string(), wanted, candidates }.into()
}

/// The one method among `methods` that `text` names.
pub(super) fn only<'c>(class: &Type, sort: &str, text: &str, methods: Vec<&'c Method>) -> Attempt<&'c Method> {
    let pattern = Pattern::new(text);
    let mut matching: Vec<_> = methods.iter().copied().filter(|method| pattern.matches(method)).collect();
    // The compiler's bridges for generic parameters are not overloads that anyone wrote.
    if matching.iter().any(|method| !method.flags().contains(MethodFlags::BRIDGE)) {
        matching.retain(|method| !method.flags().contains(MethodFlags::BRIDGE));
    }
    match matching[..] {
        [method] => Ok(method),
        [] => Err(no_such_member(class, format!("{sort} method {text}"), methods)),
        _ => Err(ambiguous(class, format!("method {text}"), matching)),
    }
}

fn ambiguous<'m>(class: &Type, wanted: String, candidates: impl IntoIterator<Item = &'m Method>) -> Failure {
    let candidates = candidates.into_iter().map(Method::to_string).collect();
    Error::Ambiguous { class: class.to_string(), wanted, candidates }.into()
}

pub(super) fn only_method<'c>(class: &'c Type, text: &str) -> Attempt<&'c Method> {
    only(class, "public", text, overloads(class, &Pattern::new(text)))
}

/// Calls the overload that suits `arguments` best: an instance method if there is a `receiver`.
pub(super) fn call<'e>(
    env: &'e Env,
    class: &Type,
    receiver: Option<Obj<'e>>,
    text: &str,
    arguments: &[&dyn ToJava],
) -> Attempt<Value<'e>> {
    let pattern = Pattern::new(text);
    let named = overloads(class, &pattern);
    let types = arguments.iter().map(|argument| argument.java_type(env)).collect::<Attempt<Vec<_>>>()?;
    let (mut candidates, mut unloadable) = (Vec::new(), None);
    for method in named.iter().filter(|it| (it.is_static() || it.is_constructor()) == receiver.is_none()) {
        let counts = method.signature().parameters().count() == types.len();
        if pattern.matches(method) && (counts || method.flags().contains(MethodFlags::VARARGS)) {
            // An overload for a library that is not there must not hide the others.
            match Callable::new(env, method) {
                Ok(callable) => candidates.push(callable),
                Err(thrown) => unloadable = Some(env.take_exception().ok_or(thrown)?),
            }
        }
    }
    let wanted = || {
        let sort = if receiver.is_none() && pattern.name != "<init>" { "static method" } else { "method" };
        let types: Vec<_> = types.iter().map(|&class| type_name(class)).collect();
        format!("public {sort} {text} for ({})", types.join(", "))
    };
    for phase in [Phase::Strict, Phase::Boxing, Phase::Variadic] {
        let suitable: Vec<_> = candidates.iter().filter(|it| phase.accepts(env, it, &types)).collect();
        let beats = |a: &Callable<'_>, b: &Callable<'_>| {
            let count = types.len().max(a.parameters.len()).max(b.parameters.len());
            (0..count).all(|index| is_subtype(phase.parameter(a, index), phase.parameter(b, index)))
        };
        match suitable.iter().find(|a| suitable.iter().all(|b| beats(a, b))) {
            Some(best) => return best.call(env, receiver, arguments),
            None if suitable.is_empty() => {}
            None => return Err(ambiguous(class, wanted(), suitable.iter().map(|it| it.method))),
        }
    }
    Err(unloadable.map_or_else(|| no_such_member(class, wanted(), &named), |error| env.throw(error).into()))
}

/// What a round of the search for an overload allows.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Strict,
    Boxing,
    Variadic,
}

impl Phase {
    fn parameter<'a>(self, callable: &Callable<'a>, index: usize) -> &'a Type {
        match callable.variadic() {
            Some(element) if self == Self::Variadic && index + 1 >= callable.parameters.len() => element,
            _ => callable.parameters[index],
        }
    }

    fn accepts(self, env: &Env, callable: &Callable<'_>, types: &[Option<&Type>]) -> bool {
        let counts = match self {
            Self::Variadic => callable.variadic().is_some() && types.len() + 1 >= callable.parameters.len(),
            _ => types.len() == callable.parameters.len(),
        };
        counts
            && types.iter().enumerate().all(|(index, &from)| self.converts(env, from, self.parameter(callable, index)))
    }

    fn converts(self, env: &Env, from: Option<&Type>, to: &Type) -> bool {
        match from {
            None => !to.is_primitive(),
            Some(from) if from.is_primitive() == to.is_primitive() => is_subtype(from, to),
            _ if self == Self::Strict => false,
            Some(from) if from.is_primitive() => boxes::class_of(env, from)
                .inspect_err(|_| _ = env.take_exception())
                .is_ok_and(|it| it.is_subtype_of(to)),
            Some(from) => boxes::boxed_kind(from).is_some_and(|kind| widens(kind, to.kind())),
        }
    }
}

/// Subtyping as JLS 4.10 has it, where `int` is a subtype of `long`.
fn is_subtype(from: &Type, to: &Type) -> bool {
    if from.is_primitive() || to.is_primitive() { widens(from.kind(), to.kind()) } else { from.is_subtype_of(to) }
}

fn widens(from: Kind, to: Kind) -> bool {
    Value::zero(from).widen(to).is_some()
}

pub(super) fn field<'c>(class: &'c Type, side: Side, name: &str) -> Attempt<&'c Field> {
    let found = open_types(class).find_map(|class| class.field_named(name).filter(|field| field.is_public()));
    found.filter(|field| field.is_static() == (side == Side::Static)).ok_or_else(|| {
        let sort = if side == Side::Static { "static" } else { "instance" };
        no_such_member::<&str>(class, format!("public {sort} field {name}"), [])
    })
}

pub(super) fn assign(env: &Env, holder: Obj<'_>, field: &Field, value: &dyn ToJava) -> Attempt<()> {
    if field.is_final() {
        return Err(no_such_member(
            field.class(),
            format!("writable field {}", field.name()),
            [format!("final {field}")],
        ));
    }
    let class = env.require_type(field.class().loader(), field.descriptor())?;
    env.set_field(holder, field, coerce(env, value.to_java(env)?, class)?);
    Ok(())
}
