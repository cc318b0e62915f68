//! Registering objects for finalization when `Object`'s constructor runs (JLS 12.6.1), at no cost to others.
//!
//! The interpreter leaves out calls of that empty constructor. So a constructor has a second, *registering* record
//! for when its object may be finalizable. It has the same code, and calls the registering records of the constructors
//! above it. `Object`'s is a native that looks at the object's class.

use std::ptr;

use interp::{Body, MethodSpec, Slot};

use crate::records::record;
use crate::records::{class_of_record, method_of_record};
use crate::{Arguments, Env, Method, Native, Obj, Result, Vm};

impl Vm {
    /// The record of `method` for a caller whose new object may be of a finalizable subclass.
    pub fn registering_record<'m>(&self, method: &'m Method) -> &'m interp::Method {
        if !method.is_constructor() || method.class().has_finalizer() {
            return self.method_record(method);
        }
        self.method_data(method).registering.get_or_init(|| {
            let mut spec = MethodSpec::of_loaded(method, record(method.class()));
            spec.flags = self.method_record(method).flags();
            if is_root_constructor(method) {
                (spec.body, spec.flags) = (Body::Native, interp::MethodFlags::empty());
                spec.shortcut = Some(interp::Shortcut::Leaf(pass_unless_finalizable));
            }
            // SAFETY: the class and its text last as long as the method.
            Box::new(unsafe { interp::Method::new(spec) })
        })
    }

    /// The record of `callee` for a direct call from `caller`.
    pub(crate) fn direct_record<'m>(&self, caller: &interp::Method, callee: &'m Method) -> &'m interp::Method {
        let (from, class) = (method_of_record(caller), method_of_record(caller).class());
        let is_chained = || from.is_constructor() && class.supers().take(2).any(|it| it == callee.class());
        let is_registering = || class.has_finalizer() || !ptr::eq(caller, self.method_record(from));
        // Code that is not verified may construct an object as if it were of a superclass, as deserialisation does.
        match callee.is_constructor() && (is_chained() && is_registering() || class.is_exempt()) {
            true => self.registering_record(callee),
            false => self.method_record(callee),
        }
    }
}

pub(crate) fn is_root_constructor(method: &Method) -> bool {
    method.class().superclass().is_none() && method.is_constructor()
}

/// # Safety
/// The argument is an object.
unsafe fn pass_unless_finalizable(thread: &interp::Thread, object: *const Slot) -> Option<Slot> {
    // SAFETY: passed on to the caller.
    let class = class_of_record(unsafe { thread.class_of(object.read().reference()) });
    (!class.has_finalizer()).then_some(Slot::ZERO)
}

/// # Safety
/// The argument is an object.
pub(crate) unsafe fn construct_root(env: &Env, arguments: Arguments) -> Result<Slot> {
    // SAFETY: passed on to the caller.
    unsafe { Env::register_if_finalizable.call(env, arguments) }
}

impl Env {
    pub(crate) fn register_if_finalizable(&self, object: Obj<'_>) -> Result<()> {
        if self.class_of(object).has_finalizer() {
            self.vm().library().register_finalizer(self, object)
        } else {
            Ok(())
        }
    }
}
