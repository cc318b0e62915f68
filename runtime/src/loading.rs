//! What the loader asks of the VM.

use std::ptr;
use std::sync::atomic::Ordering;

use classfile::{Constant, Mutf8};
use heap::Cause;
use loader::{Error, ExtraField, LinkageError};

use crate::records::{Metaspace, owner};
use crate::{Class, Env, Jvm, Loader, Obj, Result, Thrown, Value, args};

crate::known! {
    mod error = "java/lang/Error" {}
    mod vm_error = "java/lang/VirtualMachineError" {}
    mod class_not_found = "java/lang/ClassNotFoundException" {}
    mod initialiser_error = "java/lang/ExceptionInInitializerError" {
        NEW = "<init>" "(Ljava/lang/Throwable;)V";
    }
}

/// A thread, as the loader's host for one operation.
pub(crate) struct Loading<'a> {
    pub env: &'a Env,
    /// The protection domain of the class that the operation defines.
    pub domain: Option<Obj<'a>>,
}

impl loader::Host<Jvm> for Loading<'_> {
    fn load<'a>(&'a self, loader: &'a Loader, name: &Mutf8) -> Result<Option<&'a Class>> {
        let env = self.env;
        let Some(object) = env.loader_object(loader) else { return Ok(None) };
        env.vm().library().load_class(env, object, name)
    }

    fn required_class_failed(&self, name: &Mutf8, _: Thrown) -> Thrown {
        match self.env.catch(|class| class_not_found::CLASS.is_superclass_of(class)) {
            Some(cause) => {
                self.env.throw_caused("java/lang/NoClassDefFoundError", Some(&name.to_string()), Some(cause))
            }
            None => Thrown,
        }
    }

    fn check_package_access(&self, from: &Class, class: &Class) -> Result<()> {
        self.env.vm().library().check_package_access(self.env, from, class)
    }

    fn as_linkage_error(&self, _: &Thrown) -> Option<LinkageError> {
        self.env.pending_linkage_error()
    }

    fn as_recoverable_error(&self, _: &Thrown) -> Option<LinkageError> {
        let exception = self.env.exception().filter(|&it| !vm_error::CLASS.is_superclass_of(self.env.class_of(it)))?;
        Some(self.env.describe(exception, 0))
    }

    fn discard(&self, _: Error<Thrown>) {
        self.env.take_exception();
    }

    fn extra_fields(&self, loader: &Loader, name: &Mutf8) -> &'static [ExtraField] {
        if loader.is_boot() { self.env.vm().library().extra_fields(name) } else { &[] }
    }

    fn defining(&self, class: &Class) -> Result<()> {
        let env = self.env;
        if class.owner().is_hidden() && !class.is_array() {
            env.vm().make_mortal(class.owner());
            self.depends(class.owner(), class.loader().metaspace());
        }
        env.make_record(class)?;
        // Supertypes that the boot loader defines along the way do not share the domain.
        let domain = self.domain.filter(|_| !class.loader().is_boot() && !class.is_array());
        if env.vm().mirrors.get().is_some() {
            env.make_mirror(class, domain)?;
        }
        env.vm().compiler.class_defined(env, class);
        Ok(())
    }

    fn defined(&self, class: &Class) -> Result<()> {
        self.env.vm().observers().for_each(|observer| observer.class_loaded(self.env, class));
        self.env.vm().class_counts().loaded.fetch_add((!class.is_array()).into(), Ordering::Relaxed);
        self.env.respect_metaspace_mark();
        Ok(())
    }

    fn depends(&self, from: &Metaspace, to: &Metaspace) {
        self.env.vm().heap().keep_alive(owner(from), owner(to));
    }

    fn reclaim_metaspace(&self) -> bool {
        self.env.mutator().collect(Cause::MetadataExhausted);
        true
    }

    fn set_constant_fields(&self, class: &Class) -> Result<()> {
        set_constant_fields(self.env, class)
    }

    fn run_initialiser(&self, class: &Class) -> Result<()> {
        self.env.scoped(|env| {
            env.vm().observers().for_each(|observer| observer.class_initialising(env, class));
            let Some(Err(Thrown)) = class.initialiser().map(|method| env.call(method, &[])) else { return Ok(()) };
            env.remember_failure(class);
            let Some(cause) = env.catch(|class| !error::CLASS.is_superclass_of(class)) else { return Err(Thrown) };
            Err(env.throw(initialiser_error::NEW.construct(env, args![cause])?))
        })
    }

    fn initialisation_failed(&self, class: &Class, _: &Error<Thrown>) {
        self.env.scoped(|env| env.remember_failure(class));
    }

    fn erroneous(&self, class: &Class) -> Error<Thrown> {
        Error::Host(self.env.scoped(|env| env.throw_erroneous(class)))
    }

    fn blocking(&self, _: &Class, wait: &mut dyn FnMut()) {
        self.env.thread.mutator().outside(wait);
    }

    fn thread_id(&self) -> usize {
        ptr::from_ref(self.env).addr()
    }

    fn may_recurse(&self, _: usize) -> bool {
        self.env.jni.stack().remaining() > self.env.stack_margin.get().headroom / 2
    }
}

fn set_constant_fields(env: &Env, class: &Class) -> Result<()> {
    for field in class.fields().iter().filter(|field| field.is_static()) {
        let Some(info) = field.info() else { continue };
        let Ok(Some(index)) = info.attributes().constant_value() else { continue };
        env.scoped(|env| {
            let value = match info.class().pool().get(index) {
                // SAFETY: an `int` is no reference, and the format check has matched it to the field.
                Ok(Constant::Integer(bits)) => unsafe {
                    Value::from_slot(env, field.kind(), interp::Slot::from_int(bits))
                },
                _ => env.constant(class, index)?,
            };
            env.set_field(env.mirror(class), field, value);
            Ok(())
        })?;
    }
    Ok(())
}
