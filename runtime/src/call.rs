//! Calling Java from Rust.

use classfile::Kind;
use interp::Slot;
use smallvec::SmallVec;

use crate::records::{method_of_record, record};
use crate::{Env, Method, Obj, Result, Value};

impl Env {
    /// Runs exactly `method`: it selects no overrider and initialises no class. A receiver comes first.
    pub fn call(&self, method: &Method, arguments: &[Value<'_>]) -> Result<Value<'_>> {
        let record = self.vm().method_record(method);
        let descriptor = record.descriptor();
        let receiver = (!method.is_static()).then_some(Kind::Reference);
        let kinds = receiver.into_iter().chain(descriptor.parameters().map(|parameter| parameter.kind()));
        if !kinds.eq(arguments.iter().map(|argument| argument.kind())) {
            return Err(
                self.throw_new("java/lang/IllegalArgumentException", format_args!("wrong arguments for {method}"))
            );
        }
        if receiver.is_some() {
            self.non_null(arguments[0].object())?;
        }
        let slots = arguments.iter().flat_map(|value| std::iter::repeat_n(value.to_slot(self), value.kind().slots()));
        let slots: SmallVec<[Slot; 16]> = slots.collect();
        // SAFETY: the kinds have been checked, and the VM's maker vouches for the classes.
        unsafe { Ok(Value::from_slot(self, descriptor.result_kind(), self.thread.call(record, &slots)?)) }
    }

    /// Calls `method` as Java code would: a static one after initialising its class, and otherwise the one that the
    /// receiver's class selects.
    pub fn invoke(&self, method: &Method, arguments: &[Value<'_>]) -> Result<Value<'_>> {
        if method.is_static() {
            self.initialise(method.class())?;
            return self.call(method, arguments);
        }
        let receiver = self.non_null(arguments.first().and_then(|receiver| receiver.object()))?;
        self.call(self.select(receiver, method)?, arguments)
    }

    /// The method that a virtual call of `method` runs on `receiver`.
    pub fn select<'a>(&'a self, receiver: Obj<'_>, method: &'a Method) -> Result<&'a Method> {
        let class = self.class_of(receiver);
        if class == method.class() || method.table_index().is_none() {
            return Ok(method);
        }
        self.thread.select(record(class), self.vm().method_record(method)).map(method_of_record)
    }

    /// Makes an object with `constructor`.
    pub fn construct(&self, constructor: &Method, arguments: &[Value<'_>]) -> Result<Obj<'_>> {
        let object = self.allocate(constructor.class())?;
        let arguments: SmallVec<[Value<'_>; 8]> =
            [object.into()].into_iter().chain(arguments.iter().copied()).collect();
        self.call(constructor, &arguments).map(|_| object)
    }
}
