//! Links the call sites that `javac` emits most, without running their bootstrap methods.
//!
//! For a lambda, a string concatenation or a record's methods, the library builds a tree of method handles and
//! generates a dozen classes. That takes longer than a small program does, and the tree is slow to interpret. Here
//! each becomes one small method. Whatever is unusual or wrong is left to the library, so its errors are the JDK's.

use runtime::classfile::attribute::BootstrapMethod;
use runtime::classfile::constpool::{Dynamic, Index, ReferenceKind};
use runtime::classfile::{ClassBuilder, ClassFlags, ConstantPool, MethodDescriptor, Version};
use runtime::loader::{Definition, Hidden};
use runtime::{Class, Env, Linked, Mutf8, Result, Thrown};

use crate::invoke::link::accessible_type;
use crate::lang::{class, linkage_error};
use crate::library::OpenJdk;

pub mod concat;
mod convert;
pub mod lambda;
mod record;

/// The start of the descriptor of each bootstrap method that is replaced here.
const LOOKUP_AND_NAME: &[u8] = b"(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;";

/// An `invokedynamic` instruction.
struct Site<'a> {
    env: &'a Env,
    caller: &'a Class,
    pool: &'a ConstantPool<'a>,
    name: &'a Mutf8,
    descriptor: MethodDescriptor<'a>,
    /// The bootstrap method's static arguments.
    arguments: Vec<Index>,
}

impl Site<'_> {
    /// Loads the class for the field descriptor `descriptor`, and checks that the caller may access it.
    fn check_type_access(&self, descriptor: &Mutf8) -> Attempt<()> {
        // Every loader sees these, so HotSpot does not request them either.
        if descriptor != "Ljava/lang/String;" && descriptor != "Ljava/lang/Object;" {
            accessible_type(self.env, self.caller, descriptor)?;
        }
        Ok(())
    }
}

/// Why a site was not linked here.
enum Declined {
    /// The library is to link it.
    Unusual,
    /// An exception is pending.
    Thrown,
}

impl From<Thrown> for Declined {
    fn from(_: Thrown) -> Self {
        Self::Thrown
    }
}

type Attempt<T> = Result<T, Declined>;

/// Anything that is absent or malformed makes a site unusual.
trait Usual<T> {
    fn usual(self) -> Attempt<T>;
}

impl<T> Usual<T> for Option<T> {
    fn usual(self) -> Attempt<T> {
        self.ok_or(Declined::Unusual)
    }
}

impl<T, E: std::error::Error> Usual<T> for Result<T, E> {
    fn usual(self) -> Attempt<T> {
        self.ok().usual()
    }
}

fn require(condition: bool) -> Attempt<()> {
    condition.then_some(()).usual()
}

/// Whether the options configure the library's bootstrap methods, for example to dump the classes that they generate.
fn has_bootstrap_property(env: &Env) -> bool {
    const PREFIXES: [&[u8]; 3] =
        [b"jdk.internal.lambda.", b"jdk.invoke.LambdaMetafactory.", b"java.lang.invoke.StringConcatFactory."];
    let mut keys = OpenJdk::of(env).options.properties.iter().map(|(key, _)| key.as_encoded_bytes());
    keys.any(|key| PREFIXES.iter().any(|prefix| key.starts_with(prefix)))
}

/// `None` leaves the site to the library.
pub fn link<'a>(
    env: &'a Env,
    caller: &'a Class,
    dynamic: Dynamic<'a>,
    bootstrap: &BootstrapMethod<'_>,
) -> Result<Option<Linked<'a>>> {
    let pool = env.pool(caller)?;
    let attempt = || {
        require(!has_bootstrap_property(env))?;
        let handle = pool.method_handle(bootstrap.method).usual()?;
        require(handle.kind == ReferenceKind::InvokeStatic && !handle.member.is_interface)?;
        let (descriptor, arguments) =
            (MethodDescriptor::parse(dynamic.descriptor).usual()?, bootstrap.arguments.iter().collect());
        let site = Site { env, caller, pool, name: dynamic.name, descriptor, arguments };
        let after_lookup = handle.member.descriptor.as_bytes().strip_prefix(LOOKUP_AND_NAME).usual()?;
        let plan = match (handle.member.class_name.as_bytes(), handle.member.name.as_bytes(), after_lookup) {
            (
                b"java/lang/invoke/LambdaMetafactory",
                b"metafactory",
                b"Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodHandle;\
                  Ljava/lang/invoke/MethodType;)Ljava/lang/invoke/CallSite;",
            ) => lambda::plain,
            (
                b"java/lang/invoke/LambdaMetafactory",
                b"altMetafactory",
                b"Ljava/lang/invoke/MethodType;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;",
            ) => lambda::with_options,
            (
                b"java/lang/invoke/StringConcatFactory",
                b"makeConcatWithConstants",
                b"Ljava/lang/invoke/MethodType;Ljava/lang/String;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;",
            ) => concat::link,
            (
                b"java/lang/runtime/ObjectMethods",
                b"bootstrap",
                b"Ljava/lang/invoke/TypeDescriptor;Ljava/lang/Class;Ljava/lang/String;\
                  [Ljava/lang/invoke/MethodHandle;)Ljava/lang/Object;",
            ) => record::link,
            _ => return Err(Declined::Unusual),
        };
        plan(&site)
    };
    match attempt() {
        Ok(plan) => plan.carry_out(env).map(Some),
        Err(Declined::Thrown) if env.catch(|class| linkage_error::CLASS.is_superclass_of(class)).is_none() => {
            Err(Thrown)
        }
        Err(_) => Ok(None),
    }
}

/// What is left to do once a site is known to be in order. It may run initialisers, so it is not tried again.
enum Plan<'a> {
    Call(Linked<'a>),
    /// Make one instance of this class, and have the site yield it each time.
    Share(&'a Class),
}

impl<'a> Plan<'a> {
    fn carry_out(self, env: &'a Env) -> Result<Linked<'a>> {
        runtime::known! {
            mod objects = "java/util/Objects" {
                IDENTITY = "requireNonNull" "(Ljava/lang/Object;)Ljava/lang/Object;";
            }
        }
        let linked = match self {
            Self::Call(linked) => linked,
            Self::Share(class) => Linked { invoker: objects::IDENTITY.get(env)?, appendix: Some(env.allocate(class)?) },
        };
        env.initialise(linked.invoker.class()).map(|_| linked)
    }
}

fn builder<'b>(name: &Mutf8) -> ClassBuilder<'b> {
    let mut builder = ClassBuilder::new(name, Version::java(8));
    builder.flags(ClassFlags::SUPER | ClassFlags::FINAL | ClassFlags::SYNTHETIC);
    builder
}

/// Defines and links a hidden class in the nest of `beside`, for as long as that one's loader lives.
fn define<'a>(env: &'a Env, beside: &Class, builder: &ClassBuilder<'_>) -> Attempt<&'a Class> {
    let hidden = Some(Hidden { nest_host: Some(class::nest_host(env, beside)?), strong: true });
    let origin = beside.external_name();
    let definition = Definition { name: None, origin: Some(&origin), hidden };
    let class = env.define_class(beside.loader(), builder.finish().usual()?, definition, class::domain(env, beside))?;
    env.link(class)?;
    Ok(class)
}
