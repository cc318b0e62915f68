//! Java inside a Rust program: calls with Rust values, closures that Java calls, and exceptions as errors.
//!
//! Everything is checked when it runs, so no use of this module needs `unsafe`. The caller's own code, closures
//! included, always runs outside the VM: it may block for as long as it likes, and holds up no collection.
//!
//! | Rust | Java |
//! | --- | --- |
//! | `bool`, `i8` or `u8`, `u16` or `char`, `i16`, `i32`, `i64`, `f32`, `f64` | the primitive, widened or boxed as Java would |
//! | `&str`, `String` | `String` |
//! | slices, arrays, `Vec` | an array, as a copy |
//! | `Option` | the value, or `null` |
//! | [`Object`], [`Class`] | the object itself |
//! | `()` | `void`, or a result that is not wanted |

mod class;
mod closure;
mod convert;
mod error;
mod guest;
mod member;
mod method;
mod object;

use std::fmt;
use std::sync::Arc;

pub use class::Class;
pub use closure::{Closure, Reply};
pub(crate) use closure::{Closures, Key};
pub use convert::{Arguments, Element, FromJava, ToJava};
pub use error::{Error, Exception, TraceLine};
pub use method::Method;
pub use object::Object;

use self::error::Attempt;
use crate::{Env, Kind, Mutf8, Vm};

/// The VM's own record of a class, as opposed to an embedder's handle.
type Type = crate::Class;

/// The result of asking Java for something.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Java's `null`, as an argument.
pub const NULL: Option<Object> = None;

crate::known! {
    mod class_not_found = "java/lang/ClassNotFoundException" {}
}

/// A running VM, for any thread to use. Clones are cheap.
///
/// A thread is attached when it first needs to be, and stays so until it ends or [detaches](Java::detach).
#[derive(Clone)]
pub struct Java(Arc<Vm>);

impl Java {
    /// A handle to the VM of a thread. Its class library must have started.
    pub fn of(env: &Env) -> Self {
        Self(env.vm().clone())
    }

    /// The VM underneath.
    ///
    /// # Safety
    /// What is done with it keeps to the rules of [`Vm::new`], as that level does not check classes.
    pub unsafe fn vm(&self) -> &Arc<Vm> {
        &self.0
    }

    /// Loads a class of the application or of the class library, such as `java.util.Map$Entry` or `int[]`.
    pub fn class(&self, name: &str) -> Result<Class> {
        self.run(|env| Ok(Class::new(env, find_type(env, name)?)))
    }

    /// Makes a Java object from a Rust value: a string, an array, or a primitive's box.
    pub fn object(&self, value: impl ToJava) -> Result<Object> {
        self.run(|env| Object::from_java(env, value.to_java(env)?))
    }

    /// Makes an exception, for a [closure](Class::bind) to return. If that fails, the result says why.
    pub fn exception(&self, class: &str, message: &str) -> Error {
        let made = self.class(class).and_then(|class| class.call::<Object>("new(java.lang.String)", (message,)));
        made.map_or_else(|error| error, Error::from_throwable)
    }

    /// How many threads the VM has, the embedder's attached ones included.
    pub fn thread_counts(&self) -> crate::ThreadCounts {
        self.0.thread_counts()
    }

    /// Runs a full collection.
    pub fn collect(&self) -> Result<()> {
        self.run(|env| {
            env.mutator().collect(heap::Cause::Explicit);
            Ok(())
        })
    }

    /// Waits for the threads that Java has started, other than daemons, runs the shutdown hooks, and stops the VM with status 0.
    pub fn shut_down(&self) -> Result<()> {
        self.run(|env| {
            env.await_other_threads();
            env.vm().library().shut_down(env);
            env.stop(0);
            Ok(())
        })
    }

    /// The status that the VM has stopped with, if it has. From then on every call gives [`Error::Exited`].
    #[inline]
    pub fn exit_status(&self) -> Option<i32> {
        self.0.exit_status()
    }
}

impl fmt::Debug for Java {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Java").field("exit_status", &self.exit_status()).finish_non_exhaustive()
    }
}

fn find_type<'e>(env: &'e Env, name: &str) -> Attempt<&'e Type> {
    let element = name.trim_end_matches("[]");
    let missing = || Error::NoSuchClass(name.to_owned());
    let class = match Kind::PRIMITIVES.into_iter().find(|kind| kind.name() == element) {
        Some(kind) => env.vm().universe().primitive(kind),
        None => {
            let loader = env.loader_of(env.vm().library().application_loader(env)?);
            match env.load_class(loader, &Mutf8::encode(&element.replace('.', "/"))) {
                Err(_) if env.catch(|class| class_not_found::CLASS.is_superclass_of(class)).is_some() => None,
                found => found?,
            }
            .ok_or_else(missing)?
        }
    };
    Ok((0..(name.len() - element.len()) / 2).try_fold(class, |class, _| env.array_of(class))?)
}
