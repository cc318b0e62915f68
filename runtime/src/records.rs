//! The data that the VM hangs on the loader's records, and the way between those and the interpreter's.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use heap::{Owner, Root};
use interp::{Body, MethodFlags, MethodSpec};

use crate::constants::Links;
use crate::erroneous::Failure;
use crate::finalizer::{construct_root, is_root_constructor};
use crate::{Marks, NativeFn, ReadOnlyCell, Thrown, Vm};

/// This VM's [`loader::Binding`].
#[derive(Debug)]
pub enum Jvm {}

/// A loaded class, array class or primitive type.
pub type Class = loader::Class<Jvm>;
/// A method of a loaded class.
pub type Method = loader::Method<Jvm>;
/// A field of a loaded class.
pub type Field = loader::Field<Jvm>;
/// A class loader.
pub type Loader = loader::Loader<Jvm>;
/// A module.
pub type Module = loader::Module<Jvm>;
/// All loaders with their classes.
pub type Universe = loader::Universe<Jvm>;
pub(crate) type Metaspace = loader::Metaspace<Jvm>;

impl loader::Binding for Jvm {
    type ClassData = ClassData;
    type MethodData = OnceLock<Box<MethodData>>;
    type FieldData = ();
    /// The `ClassLoader` object.
    type LoaderData = ReadOnlyCell<Root>;
    /// The `Module` object, which the class library sets.
    type ModuleData = ReadOnlyCell<Root>;
    /// Unset for those that are never unloaded.
    type OwnerData = ReadOnlyCell<Owner>;
    type Error = Thrown;
}

#[derive(Default)]
pub struct ClassData {
    pub(crate) record: OnceLock<interp::Class>,
    /// The address of the VM that has made `record`, or 0.
    pub(crate) vm_address: AtomicUsize,
    pub(crate) links: Links,
    #[cfg(feature = "jit")]
    pub(crate) rewrites_finals: OnceLock<bool>,
    /// Describes what the initialiser threw.
    pub(crate) failure: OnceLock<Box<Failure>>,
}

/// Made when a method is first linked to, since most never are.
pub struct MethodData {
    pub(crate) record: interp::Method,
    pub(crate) registering: OnceLock<Box<interp::Method>>,
    pub(crate) marks: Marks,
    #[cfg(feature = "jit")]
    pub(crate) hint: interp::compiler::Hint,
    pub(crate) builtin: Option<NativeFn>,
    pub(crate) binding: crate::jni::Binding,
}

/// The interpreter's record of `class`.
#[inline]
pub fn record(class: &Class) -> &interp::Class {
    class.data.record.get().expect("a class gets its record before it is published")
}

/// The inverse of [`record`]. No safe public function takes a record, so all that this crate meets are its own.
#[inline]
pub(crate) fn class_of_record(record: &interp::Class) -> &Class {
    // SAFETY: the word is the address of the class that contains the record.
    unsafe { &*ptr::with_exposed_provenance(record.host()) }
}

/// The inverse of [`Vm::method_record`].
#[inline]
pub(crate) fn method_of_record(record: &interp::Method) -> &Method {
    // SAFETY: the word is the address of the method that owns the record, or of one that is never unloaded.
    unsafe { &*ptr::with_exposed_provenance(record.host()) }
}

/// The same two conversions for other crates, whose records may come from any host.
pub(crate) mod unchecked {
    use super::{Class, Method};

    /// The inverse of [`record`](super::record).
    ///
    /// ```compile_fail,E0133
    /// fn convert(record: &cortado_runtime::interp::Class) {
    ///     cortado_runtime::class_of_record(record);
    /// }
    /// ```
    ///
    /// # Safety
    /// A [`Vm`](crate::Vm) has made `record`.
    #[inline]
    pub unsafe fn class_of_record(record: &interp::Class) -> &Class {
        super::class_of_record(record)
    }

    /// The inverse of [`Vm::method_record`](crate::Vm::method_record).
    ///
    /// # Safety
    /// A [`Vm`](crate::Vm) has made `record`.
    #[inline]
    pub unsafe fn method_of_record(record: &interp::Method) -> &Method {
        super::method_of_record(record)
    }
}

pub(crate) fn owner(metaspace: &Metaspace) -> Owner {
    metaspace.data.get().copied().unwrap_or(Owner::IMMORTAL)
}

#[cold]
fn reject_foreign_class(class: &Class) -> ! {
    panic!("class {class} belongs to another VM")
}

impl Vm {
    /// Identifies the VM: it stays in its `Arc` for as long as it has a thread.
    #[inline]
    pub(crate) fn get_address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// # Panics
    /// If `class` belongs to another VM, in whose heap its shape and roots are.
    #[inline]
    pub(crate) fn assert_owns_class(&self, class: &Class) {
        if class.data.vm_address.load(Ordering::Relaxed) != self.get_address() {
            reject_foreign_class(class);
        }
    }

    /// # Panics
    /// If `loader` belongs to another VM.
    pub(crate) fn assert_owns_loader(&self, loader: &Loader) {
        let root = std::iter::successors(Some(loader), |loader| loader.parent()).last();
        assert!(root == Some(self.universe().boot()), "loader {} belongs to another VM", loader.display_name());
    }

    /// The interpreter's record of `method`.
    ///
    /// # Panics
    /// If `method` belongs to another VM.
    #[inline]
    pub fn method_record<'m>(&self, method: &'m Method) -> &'m interp::Method {
        self.assert_owns_class(method.class());
        &self.method_data(method).record
    }

    /// What the class library has [said](crate::Library::traits) of `method`.
    #[inline]
    pub fn marks(&self, method: &Method) -> Marks {
        self.method_data(method).marks
    }

    #[inline]
    pub(crate) fn method_data<'m>(&self, method: &'m Method) -> &'m MethodData {
        method.data.get_or_init(|| {
            self.assert_owns_class(method.class());
            let (traits, mut spec) =
                (self.library().traits(method), MethodSpec::of_loaded(method, record(method.class())));
            spec.body = traits.native.map_or(spec.body, |_| Body::Native);
            let is_stepped = spec.body == Body::Bytecode && self.observers().any(|observer| observer.steps(method));
            spec.flags.set(MethodFlags::STEPPED, is_stepped);
            spec.shortcut = traits.shortcut.filter(|_| !is_stepped);
            method.class().owner().charge(size_of::<MethodData>());
            Box::new(MethodData {
                // SAFETY: the class and its text last as long as the method, and the library vouches for the shortcut.
                record: unsafe { interp::Method::new(spec) },
                registering: OnceLock::new(),
                marks: traits.marks,
                #[cfg(feature = "jit")]
                hint: traits.hint,
                builtin: if is_root_constructor(method) { Some(construct_root) } else { traits.native },
                binding: Default::default(),
            })
        })
    }
}
