//! The objects that stand for classes and loaders.
//!
//! A class's mirror is its `java.lang.Class` object with the static fields appended, so it has a shape of its own.
//! That shape belongs to the class's owner: reaching the mirror, or any instance, keeps the class loaded.

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering;

use classfile::Kind;
use heap::{Ref, Shape, ShapeId};
use loader::{ExtraField, LoaderSpec, Role};
use smallvec::SmallVec;

use crate::records::{owner, record};
use crate::{Class, Env, Loader, Module, Obj, Result, Shortage, Vm};

/// The field of `java.lang.Class` that leads to the class.
pub const CLASS_POINTER: ExtraField = ExtraField { name: "vmClass", descriptor: "J" };
/// The field of `java.lang.ClassLoader` that leads to the loader.
pub const LOADER_POINTER: ExtraField = ExtraField { name: "vmLoader", descriptor: "J" };

crate::known! {
    mod class = "java/lang/Class" {
        POINTER: i64 = "vmClass";
    }
    mod class_loader = "java/lang/ClassLoader" {
        POINTER: i64 = "vmLoader";
    }
}

/// The class `java.lang.Class`, once it has been loaded.
pub(crate) struct Mirrors(NonNull<Class>);

// SAFETY: a class is `Sync`, and this one lasts as long as the VM.
unsafe impl Send for Mirrors {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mirrors {}

impl Mirrors {
    #[inline]
    pub fn class(&self) -> &Class {
        // SAFETY: the boot loader's classes last as long as the VM.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn statics_offset(&self) -> usize {
        self.class().instance_size() as usize
    }
}

impl Vm {
    #[inline]
    pub(crate) fn mirrors(&self) -> &Mirrors {
        self.mirrors.get().expect("the VM has been bootstrapped")
    }
}

impl Env {
    /// Loads `java.lang.Class` and gives the first classes their mirrors. Do it once, before anything else.
    ///
    /// # Panics
    /// If the VM has been bootstrapped already.
    pub fn bootstrap(&self) -> Result<()> {
        assert!(self.vm().mirrors.get().is_none(), "the VM has been bootstrapped already");
        let universe = &self.vm().universe;
        let class = class::CLASS.get(self)?;
        self.vm().mirrors.get_or_init(|| Mirrors(class.into()));
        let primitives = Kind::PRIMITIVES.into_iter().chain([Kind::Void]).map(|kind| universe.primitive(kind));
        primitives.clone().try_for_each(|primitive| self.make_record(primitive))?;
        let mut classes = universe.classes().into_iter().chain(primitives);
        classes.try_for_each(|class| self.scoped(|env| env.make_mirror(class, None)))
    }

    /// The `Class` object of `class`. While the handle lasts, the class is not unloaded.
    #[inline]
    pub fn mirror(&self, class: &Class) -> Obj<'_> {
        // SAFETY: a class's root is valid as long as the class.
        unsafe { self.local(self.raw_mirror(class)) }.expect("a class gets its mirror before it is published")
    }

    /// The class that `mirror` stands for, if it is a `Class` object.
    pub fn mirrored(&self, mirror: Obj<'_>) -> Option<&Class> {
        let is_mirror = self.class_of(mirror) == self.vm().mirrors().class();
        // SAFETY: `make_mirror` stored the address, and the mirror keeps its class loaded.
        is_mirror.then(|| unsafe { &*ptr::with_exposed_provenance(class::POINTER.get(self, mirror) as usize) })
    }

    /// The loader that a `ClassLoader` object stands for; the boot loader for null.
    pub fn loader_of(&self, object: Option<Obj<'_>>) -> &Loader {
        let vm = self.vm();
        let Some(object) = object else { return vm.universe().boot() };
        // SAFETY: only this function stores there, and the object keeps its loader.
        let existing = || unsafe {
            ptr::with_exposed_provenance::<Loader>(class_loader::POINTER.get(self, object) as usize).as_ref()
        };
        existing().unwrap_or_else(|| {
            let _alone = vm.new_loaders.lock();
            existing().unwrap_or_else(|| self.make_loader(object))
        })
    }

    /// The `ClassLoader` object of `loader`, if it has one.
    pub fn loader_object(&self, loader: &Loader) -> Option<Obj<'_>> {
        self.vm().assert_owns_loader(loader);
        // SAFETY: a loader's root is valid as long as the loader.
        loader.data.get().and_then(|&root| unsafe { self.rooted(root) })
    }

    /// The `Module` object of `module`, if it has been given one.
    pub fn module_object(&self, module: &Module) -> Option<Obj<'_>> {
        self.vm().assert_owns_loader(module.loader());
        // SAFETY: a module's root is valid as long as its loader.
        module.data.get().and_then(|&root| unsafe { self.rooted(root) })
    }

    /// Gives `module` its `Module` object, unless it has one.
    pub fn set_module_object(&self, module: &Module, object: Obj<'_>) {
        self.vm().assert_owns_loader(module.loader());
        // SAFETY: a handle's object is current.
        module
            .data
            .get_or_init(|| unsafe { self.vm().heap().new_root(owner(module.loader().metaspace()), self.raw(object)) });
    }

    #[inline]
    pub(crate) fn raw_mirror(&self, class: &Class) -> Ref {
        self.vm().assert_owns_class(class);
        // SAFETY: a class's root is valid as long as the class.
        unsafe { record(class).mirror().get() }
    }

    /// Gives `class` its shape, and the record that the interpreter reads.
    pub(crate) fn make_record(&self, class: &Class) -> Result<()> {
        let vm = self.vm();
        class.data.vm_address.store(vm.get_address(), Ordering::Relaxed);
        let weak = vm.library().weak_field(class);
        // SAFETY: the loader keeps supertypes and components as long as the class, and records never move.
        unsafe {
            let made = interp::Class::of_loaded(class, record, weak, vm.heap(), owner(class.owner()));
            let made = made.map_err(|_| self.out_of_memory(Shortage::Metaspace))?;
            let made = class.data.record.get_or_init(|| made);
            made.shape().inspect(|&shape| vm.register_shape(class, shape, made));
        }
        Ok(())
    }

    /// Leaves a handle to the mirror in the caller's scope, as nothing else keeps a new hidden class yet.
    pub(crate) fn make_mirror(&self, class: &Class, domain: Option<Obj<'_>>) -> Result<()> {
        let (vm, mirrors) = (self.vm(), self.vm().mirrors());
        let start = mirrors.statics_offset() as u32;
        let statics = class.static_reference_offsets().map(|offset| start + offset);
        let references: SmallVec<[u32; 32]> = mirrors.class().reference_offsets().into_iter().chain(statics).collect();
        let shape = self.define_shape(class, Shape::object(start + class.static_size(), &references))?;
        // SAFETY: `java.lang.Class` is never unloaded.
        unsafe { vm.register_shape(class, shape, record(mirrors.class())) };
        let mirror = self.allocated(self.thread.mutator().alloc(shape))?;
        // SAFETY: the root is the class's own, and a handle's object is current.
        unsafe { vm.heap().set_root(record(class).mirror(), self.raw(mirror)) };
        class::POINTER.set(self, mirror, ptr::from_ref(class).expose_provenance() as i64);
        self.scoped(|env| vm.library().furnish_mirror(env, class, mirror, domain));
        Ok(())
    }

    fn make_loader(&self, object: Obj<'_>) -> &Loader {
        let vm = self.vm();
        let (role, name) = vm.library().describe_loader(self, object);
        let loader = vm.universe.new_loader(LoaderSpec::new(name).hosted().role(role));
        if role == Role::Custom {
            vm.make_mortal(loader.metaspace());
        }
        // SAFETY: a handle's object is current.
        loader.data.get_or_init(|| unsafe { vm.heap().anchor(owner(loader.metaspace()), self.raw(object)) });
        class_loader::POINTER.set(self, object, ptr::from_ref(loader).expose_provenance() as i64);
        loader
    }

    fn define_shape(&self, class: &Class, shape: Shape<'_>) -> Result<ShapeId> {
        let defined = self.vm().heap().define_shape(shape, owner(class.owner()));
        defined.map_err(|_| self.out_of_memory(Shortage::Metaspace))
    }
}
