//! `LambdaMetafactory`: a class that holds the captured values, and forwards to the implementation.

use std::sync::atomic::{AtomicU32, Ordering};

use runtime::classfile::constpool::{ClassIndex, Index, MethodHandle, ReferenceKind};
use runtime::classfile::{Assembler, ClassBuilder, Constant, FieldFlags, MethodDescriptor, MethodFlags};
use runtime::loader::Call;
use runtime::{Class, Kind, Linked, Marks, Method, Mutf8, Mutf8Buf};

use super::convert::{self, Step, Steps};
use super::{Attempt, Declined, Plan, Site, Usual, builder, define, require};
use crate::invoke::link::accessible_type;
use crate::invoke::member_name::get_invoke;
use crate::library::OpenJdk;

runtime::known! {
    mod serializable = "java/io/Serializable" {}
}

/// The static method that makes an instance from the captured values.
const FACTORY: &str = "vm$new";
const SERIALIZABLE: i32 = 1;
const MARKERS: i32 = 2;
const BRIDGES: i32 = 4;
/// The system properties that configure the library's own generator, which must run if one of them is set.
const GENERATOR_PROPERTIES: [&str; 3] = [
    "jdk.internal.lambda.disableEagerInitialization",
    "jdk.internal.lambda.dumpProxyClasses",
    "jdk.invoke.LambdaMetafactory.dumpProxyClassFiles",
];

/// What `altMetafactory` adds.
#[derive(Default)]
struct Options<'a> {
    is_serializable: bool,
    markers: Vec<&'a Class>,
    bridges: Vec<Type<'a>>,
}

/// A method type with its classes loaded.
struct Type<'a> {
    text: &'a Mutf8,
    parameters: Vec<&'a Class>,
    result: &'a Class,
}

/// The method that a lambda runs. Its type has the receiver as a parameter, or the new object as the result.
struct Implementation<'a> {
    handle: MethodHandle<'a>,
    method: &'a Method,
    holder: &'a Class,
    type_: Type<'a>,
}

/// Whether `method` is one that the library's own classes lack, so that reflection must not show it.
pub fn is_factory(method: &Method) -> bool {
    method.class().is_hidden() && method.name() == FACTORY
}

pub(super) fn plain<'a>(site: &Site<'a>) -> Attempt<Plan<'a>> {
    require(site.arguments.len() == 3)?;
    link(site, Options::default())
}

pub(super) fn with_options<'a>(site: &Site<'a>) -> Attempt<Plan<'a>> {
    let mut rest = site.arguments.iter().copied().skip(3);
    let integer = |index: Option<Index>| match site.pool.get(index.usual()?) {
        Ok(Constant::Integer(value)) => Ok(value),
        _ => Err(Declined::Unusual),
    };
    let flags = integer(rest.next())?;
    let mut list = |flag: i32| -> Attempt<Vec<Index>> {
        let count = if flags & flag == 0 { 0 } else { u16::try_from(integer(rest.next())?).usual()? };
        (0..count).map(|_| rest.next().usual()).collect()
    };
    let markers = list(MARKERS)?.into_iter().map(|index| site.env.resolve_class(site.caller, ClassIndex(index.0)));
    let markers = markers.collect::<Result<_, _>>()?;
    let bridges = list(BRIDGES)?.into_iter().map(|index| Type::at(site, index)).collect::<Attempt<_>>()?;
    require(rest.next().is_none())?;
    link(site, Options { is_serializable: flags & SERIALIZABLE != 0, markers, bridges })
}

fn link<'a>(site: &Site<'a>, options: Options<'a>) -> Attempt<Plan<'a>> {
    require(GENERATOR_PROPERTIES.iter().all(|key| OpenJdk::of(site.env).options.property(key).is_none()))?;
    let &[erased, implementation, actual, ..] = &site.arguments[..] else { return Err(Declined::Unusual) };
    let (factory, erased, actual) =
        (Type::of(site, site.descriptor.text())?, Type::at(site, erased)?, Type::at(site, actual)?);
    let implementation = Implementation::at(site, implementation)?;
    implementation.check_captures(&factory.parameters)?;

    let name = class_name(site);
    let mut class = builder(&name);
    interfaces(site, factory.result, &options)?
        .into_iter()
        .for_each(|interface| _ = class.implements(interface.name()));
    let captures = Captures { class: &name, types: &factory.parameters };
    captures.declare(&mut class, factory.text);
    let bridges = options.bridges.iter().map(|bridge| (bridge, MethodFlags::PUBLIC | MethodFlags::BRIDGE));
    for (entry, flags) in [(&erased, MethodFlags::PUBLIC)].into_iter().chain(bridges) {
        let forward = implementation.forward(site, &captures, entry, &actual)?;
        class.method(flags, site.name, entry.text, forward);
    }
    if options.is_serializable {
        require(implementation.method.class() == implementation.holder)?;
        let description = [factory.result.name(), site.name, erased.text];
        class.method(MethodFlags::PRIVATE | MethodFlags::FINAL, "writeReplace", "()Ljava/lang/Object;", |code| {
            write_replace(code, site.caller, description, &implementation, actual.text, &captures);
        });
    }

    let class = define(site.env, site.caller, &class)?;
    let make = class.declared_method(&Mutf8::encode(FACTORY), factory.text);
    Ok(make.map_or(Plan::Share(class), |invoker| Plan::Call(Linked { invoker, appendix: None })))
}

fn class_name(site: &Site<'_>) -> Mutf8Buf {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    let mut name = Mutf8Buf::from(site.caller.name());
    name.append(Mutf8::new(b"$$Lambda"));
    if site.env.vm().library().release() < 21 {
        name.append(&Mutf8Buf::from(format!("${}", COUNT.fetch_add(1, Ordering::Relaxed))));
    }
    name
}

fn interfaces<'a>(site: &Site<'a>, functional: &'a Class, options: &Options<'a>) -> Attempt<Vec<&'a Class>> {
    let serializable = serializable::CLASS.get(site.env)?;
    let mut interfaces = vec![functional];
    interfaces.extend(options.markers.iter().filter(|&&marker| marker != functional));
    require(interfaces.iter().all(|interface| interface.is_interface()))?;
    match (interfaces.iter().any(|interface| interface.is_subtype_of(serializable)), options.is_serializable) {
        // The library gives such a class methods that refuse to serialise it.
        (true, false) => return Err(Declined::Unusual),
        (false, true) => interfaces.push(serializable),
        _ => {}
    }
    Ok(interfaces)
}

impl<'a> Type<'a> {
    fn at(site: &Site<'a>, index: Index) -> Attempt<Self> {
        Self::of(site, site.pool.method_type(index).usual()?)
    }

    fn of(site: &Site<'a>, text: &'a Mutf8) -> Attempt<Self> {
        let descriptor = MethodDescriptor::parse(text).usual()?;
        let load = |name| accessible_type(site.env, site.caller, name);
        let parameters = descriptor.parameters().map(|parameter| load(parameter.text())).collect::<Result<_, _>>()?;
        Ok(Self {
            text,
            parameters,
            result: load(descriptor.result().map_or(Mutf8::new(b"V"), |result| result.text()))?,
        })
    }
}

impl<'a> Implementation<'a> {
    fn at(site: &Site<'a>, index: Index) -> Attempt<Self> {
        let Site { env, caller, .. } = *site;
        let handle = site.pool.method_handle(index.0.into()).usual()?;
        let invoke = get_invoke(handle.kind).usual()?;
        let call = env.resolve_call(caller, handle.reference.0.into(), invoke)?;
        let (method, holder) = (call.method(), env.resolve_class(caller, handle.member.class)?);
        // The lambda's class is the caller's nestmate, but cannot stand in for it as a subclass or as the caller.
        require(!caller.is_hidden() && !holder.is_array() && !matches!(call, Call::Polymorphic(_)))?;
        require(!method.is_protected() || method.class().same_package(caller))?;
        require(!env.vm().marks(method).contains(Marks::CALLER_SENSITIVE))?;
        require(handle.kind != ReferenceKind::InvokeSpecial || method.is_private() && holder == caller)?;
        let mut type_ = Type::of(site, handle.member.descriptor)?;
        match handle.kind {
            ReferenceKind::InvokeStatic => {}
            ReferenceKind::NewInvokeSpecial => type_.result = holder,
            _ => type_.parameters.insert(0, holder),
        }
        Ok(Self { handle, method, holder, type_ })
    }

    /// Captured values have exactly their parameters' types, but a receiver may be of a subtype.
    fn check_captures(&self, captured: &[&Class]) -> Attempt<()> {
        let has_receiver = !self.method.is_static() && !self.method.is_constructor();
        let fits = |(position, (given, wanted)): (usize, (&&Class, &&Class))| {
            given == wanted || position == 0 && has_receiver && given.is_subtype_of(wanted)
        };
        require(captured.iter().zip(&self.type_.parameters).enumerate().all(fits))
    }

    /// The code of a method of type `entry`, which is an erasure of `actual`.
    fn forward(
        &self,
        site: &Site<'a>,
        captures: &Captures<'_>,
        entry: &Type<'a>,
        actual: &Type<'a>,
    ) -> Attempt<impl FnOnce(&mut Assembler<'_, '_>)> {
        let wanted = self.type_.parameters.get(captures.types.len()..).usual()?;
        require(entry.parameters.len() == wanted.len() && actual.parameters.len() == wanted.len())?;
        let types = entry.parameters.iter().zip(&actual.parameters).zip(wanted);
        let arguments = types.map(|((erased, given), wanted)| convert::argument(site.env, erased, given, wanted));
        let arguments: Vec<Steps<'_>> = arguments.collect::<Attempt<_>>()?;
        let result = convert::result(site.env, self.type_.result, actual.result, entry.result)?;
        Ok(move |code: &mut Assembler<'_, '_>| {
            if self.method.is_constructor() {
                code.new_object(self.holder.name()).dup();
            }
            (0..captures.types.len()).for_each(|position| captures.load(code, position));
            for ((kind, slot), steps) in slots(&entry.parameters, 1).zip(&arguments) {
                convert::emit(code.load(kind, slot), steps);
            }
            self.call(code);
            convert::emit(code, &result);
            code.return_kind(entry.result.kind());
        })
    }

    fn call(&self, code: &mut Assembler<'_, '_>) {
        let (class, name, descriptor) = (self.holder.name(), self.method.name(), self.method.descriptor());
        match (self.method.is_static(), self.holder.is_interface()) {
            _ if self.method.is_constructor() => code.invokespecial(class, name, descriptor),
            (true, false) => code.invokestatic(class, name, descriptor),
            (true, true) => code.invokestatic_interface(class, name, descriptor),
            (false, false) => code.invokevirtual(class, name, descriptor),
            (false, true) => code.invokeinterface(class, name, descriptor),
        };
    }
}

/// The kind and slot of each parameter.
fn slots(types: &[&Class], first: u16) -> impl Iterator<Item = (Kind, u16)> {
    types
        .iter()
        .scan(first, |next, type_| Some((type_.kind(), std::mem::replace(next, *next + type_.kind().slots() as u16))))
}

/// The fields of the lambda's class.
struct Captures<'a> {
    class: &'a Mutf8,
    types: &'a [&'a Class],
}

impl Captures<'_> {
    fn field(&self, position: usize) -> (String, Mutf8Buf) {
        (format!("arg${}", position + 1), self.types[position].descriptor())
    }

    fn load(&self, code: &mut Assembler<'_, '_>, position: usize) {
        let (name, descriptor) = self.field(position);
        code.aload(0).getfield(self.class, name, &*descriptor);
    }

    /// Adds the fields, a constructor and, if there are any, a factory with the call site's descriptor.
    fn declare(&self, class: &mut ClassBuilder<'_>, factory: &Mutf8) {
        let fields: Vec<_> = (0..self.types.len()).map(|position| self.field(position)).collect();
        let mut constructor = Mutf8Buf::from("(");
        for (name, descriptor) in &fields {
            class.field(FieldFlags::PRIVATE | FieldFlags::FINAL, name.as_str(), &**descriptor);
            constructor.append(descriptor);
        }
        constructor.append(Mutf8::new(b")V"));
        class.method(MethodFlags::PRIVATE, "<init>", &*constructor, |code| {
            code.aload(0).invokespecial("java/lang/Object", "<init>", "()V");
            for ((kind, slot), (name, descriptor)) in slots(self.types, 1).zip(&fields) {
                code.aload(0).load(kind, slot).putfield(self.class, name.as_str(), &**descriptor);
            }
            code.return_kind(Kind::Void);
        });
        if !fields.is_empty() {
            class.method(MethodFlags::PRIVATE | MethodFlags::STATIC, FACTORY, factory, |code| {
                slots(self.types, 0)
                    .fold(code.new_object(self.class).dup(), |code, (kind, slot)| code.load(kind, slot));
                code.invokespecial(self.class, "<init>", &*constructor).areturn();
            });
        }
    }
}

/// Returns a `SerializedLambda`. `functional` is the interface's name, its method's name and that one's descriptor.
fn write_replace(
    code: &mut Assembler<'_, '_>,
    caller: &Class,
    functional: [&Mutf8; 3],
    implementation: &Implementation<'_>,
    actual: &Mutf8,
    captures: &Captures<'_>,
) {
    const SERIALIZED: &str = "java/lang/invoke/SerializedLambda";
    let MethodHandle { kind, member, .. } = implementation.handle;
    code.new_object(SERIALIZED).dup().ldc_class(caller.name());
    functional.into_iter().for_each(|text| _ = code.ldc(text));
    code.iconst(kind as i32).ldc(member.class_name).ldc(member.name).ldc(member.descriptor).ldc(actual);
    code.iconst(captures.types.len() as i32).anewarray("java/lang/Object");
    for (position, type_) in captures.types.iter().enumerate() {
        captures.load(code.dup().iconst(position as i32), position);
        convert::emit(code, &[Step::Box(type_.kind())]);
        code.aastore();
    }
    let strings = |count| "Ljava/lang/String;".repeat(count);
    let descriptor = format!("(Ljava/lang/Class;{}I{}[Ljava/lang/Object;)V", strings(3), strings(4));
    code.invokespecial(SERIALIZED, "<init>", descriptor).areturn();
}
