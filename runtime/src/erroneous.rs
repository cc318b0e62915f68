//! Why a class failed to initialise, for the errors that its later users get.

use std::sync::OnceLock;

use heap::Root;
use loader::{ErrorKind, LinkageError};

use crate::throw::throwable;
use crate::{Class, Env, Obj, Result, Thrown, args, record};

crate::known! {
    mod traced = "java/lang/Throwable" {
        GET = "getStackTrace" "()[Ljava/lang/StackTraceElement;";
        SET = "setStackTrace" "([Ljava/lang/StackTraceElement;)V";
    }
}

/// Describes what an initialiser threw. The object itself is not kept, since it could hold on to anything.
pub(crate) struct Failure {
    cause: LinkageError,
    /// A `StackTraceElement[]`, if there was room to make one.
    trace: OnceLock<Root>,
}

impl Env {
    /// Notes the pending exception as the reason why `class` is erroneous, unless it has one.
    pub(crate) fn remember_failure(&self, class: &Class) {
        let Some(exception) = self.exception().filter(|_| class.data.failure.get().is_none()) else { return };
        let (name, thread) = (self.class_of(exception).external_name(), self.vm().library().thread_name(self));
        let detail = throwable::MESSAGE.get(self, exception).map(|text| format!(": {}", self.encode_string(text)));
        let message = format!("Exception {name}{} [in thread \"{thread}\"]", detail.unwrap_or_default());
        let cause = LinkageError::new(ErrorKind::Other("java/lang/ExceptionInInitializerError".into()), message);
        let failure = class.data.failure.get_or_init(|| Box::new(Failure { cause, trace: OnceLock::new() }));
        if let Some(trace) = self.aside(exception, || Ok(traced::GET.call(self, args![exception])?.object())).flatten()
        {
            // SAFETY: a handle's object is current.
            failure.trace.get_or_init(|| unsafe { self.vm().heap().new_root(record(class).owner(), self.raw(trace)) });
        }
    }

    /// Throws the `NoClassDefFoundError` for a use of the erroneous `class`.
    pub(crate) fn throw_erroneous(&self, class: &Class) -> Thrown {
        let message = format!("Could not initialize class {}", class.external_name());
        let (error, failure) = (LinkageError::new(ErrorKind::NoClassDefFound, message), class.data.failure.get());
        let error = failure.map(|failure| failure.cause.clone()).into_iter().fold(error, LinkageError::with_cause);
        let thrown = self.throw_linkage(&error);
        // SAFETY: the root is valid as long as the class.
        let trace = failure.and_then(|failure| unsafe { self.rooted(*failure.trace.get()?) });
        if let (Some(error), Some(trace)) = (self.exception(), trace)
            && let Some(cause) = throwable::CAUSE.get(self, error).filter(|&cause| !self.same(cause, error))
        {
            self.aside(error, || traced::SET.call(self, args![cause, trace]));
        }
        thrown
    }

    /// Runs `work` with the `pending` exception set aside, and drops whatever that throws.
    fn aside<T>(&self, pending: Obj<'_>, work: impl FnOnce() -> Result<T>) -> Option<T> {
        self.take_exception();
        let result = work().ok();
        self.throw(pending);
        result
    }
}
