//! The record of a class, an array class or a primitive type.

mod build;
mod describe;
mod hierarchy;
mod members;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use classfile::constpool::{Kind, Mutf8, Mutf8Buf, RuntimePool};
use classfile::{ClassFile, ClassFlags};

pub(crate) use build::{Blueprint, Origin};
pub(crate) use describe::Signature;

use crate::access::Nest;
use crate::initialise::Progress;
use crate::layout::Layout;
use crate::raw::{Image, Link, Shared, record};
use crate::resolve::Resolved;
use crate::source::Source;
use crate::{Binding, Loader, Metaspace, Module, State, names};

/// A loaded class or interface, an array class, or a primitive type. It displays as `Class.getName` does.
pub struct Class<B: Binding = ()> {
    /// The VM's own data.
    pub data: B::ClassData,
    name: Shared<u8>,
    image: Option<Image>,
    owner: Link<Metaspace<B>>,
    module: Link<Module<B>>,
    source: Option<Link<dyn Source>>,
    origin: OnceLock<Box<str>>,
    modifiers: OnceLock<u16>,
    flags: ClassFlags,
    kind: Kind,
    traits: Traits,
    is_published: AtomicBool,
    exempts_subclasses: AtomicBool,
    pub(crate) progress: Progress,

    superclass: Option<Link<Class<B>>>,
    depth: u32,
    /// The direct superinterfaces are the first of these.
    all_interfaces: Shared<Link<Class<B>>>,
    interface_count: u16,
    component: Option<Link<Class<B>>>,
    array: OnceLock<Link<Class<B>>>,

    members: members::Members<B>,
    instance: Layout,
    statics: Layout,
    table_len: u32,
    pub(crate) pool: OnceLock<RuntimePool<Resolved<B>>>,
    pub(crate) has_constrained_methods: OnceLock<bool>,
    pub(crate) nest: OnceLock<Nest<B>>,
}

/// What is known of a class from its definition and one pass over its methods.
#[derive(Clone, Copy, Default)]
struct Traits {
    is_hidden: bool,
    needs_verifying: bool,
    has_finalizer: bool,
    has_initialiser: bool,
    declares_finals: bool,
    declares_defaults: bool,
    /// Of an interface: it or a superinterface declares defaults.
    inherits_defaults: bool,
}

record!(Class, |class| class);

impl<B: Binding> Class<B> {
    /// The internal name: `java/lang/String`, `[I`, `int`, or for a hidden class `p/Name+0x0000000000000001`.
    #[inline]
    pub fn name(&self) -> &Mutf8 {
        Mutf8::new(&self.name)
    }

    /// The field descriptor: `Ljava/lang/String;`, `[I`, `I`.
    pub fn descriptor(&self) -> Mutf8Buf {
        Mutf8Buf::from_bytes(match self.kind {
            Kind::Reference if self.is_array() => self.name.to_vec(),
            Kind::Reference => [b"L", &*self.name, b";"].concat(),
            primitive => vec![primitive.letter()],
        })
    }

    /// The package in internal form, empty if unnamed. An array class is in its element's.
    pub fn package(&self) -> &Mutf8 {
        names::package_of(self.element().name())
    }

    /// The defining loader.
    #[inline]
    pub fn loader(&self) -> &Loader<B> {
        self.owner.loader()
    }

    /// The module.
    pub fn module(&self) -> &Module<B> {
        &self.module
    }

    /// The metaspace that this class is unloaded with.
    #[inline]
    pub fn owner(&self) -> &Metaspace<B> {
        &self.owner
    }

    /// Where the bytes came from: [`Source::origin`], or [`Definition::origin`](crate::Definition::origin).
    pub fn origin(&self) -> Option<&str> {
        match self.source {
            Some(source) => Some(self.origin.get_or_init(|| source.origin(self.name()).into())),
            None => self.origin.get().map(|origin| &**origin),
        }
    }

    /// The class file; `None` for an array class or a primitive type.
    #[inline]
    pub fn file(&self) -> Option<&ClassFile<'_>> {
        self.image.as_ref().map(Image::file)
    }

    /// The bytes of the class file; empty if there is none.
    pub fn bytes(&self) -> &[u8] {
        self.file().map_or(&[], ClassFile::bytes)
    }

    /// The class file's flags. An array class or a primitive type is abstract and final, and public if its element is.
    #[inline]
    pub fn flags(&self) -> ClassFlags {
        self.flags
    }

    /// What `Class.getModifiers` gives: for a nested class, the flags in its source.
    #[inline]
    pub fn modifiers(&self) -> u16 {
        *self.modifiers.get_or_init(|| self.find_modifiers())
    }

    fn find_modifiers(&self) -> u16 {
        const VISIBILITY: u16 = 0b111;
        const NOT_MODIFIERS: u16 = ClassFlags::SUPER.bits() | ClassFlags::MODULE.bits();
        if self.is_array() {
            return self.element().modifiers() & VISIBILITY | (ClassFlags::ABSTRACT | ClassFlags::FINAL).bits();
        }
        let nested = self.file().and_then(|file| {
            let is_this = |index| index == file.this_class() || file.pool().class_name(index) == Ok(self.name());
            file.attributes().inner_classes().ok()??.iter().find(|entry| is_this(entry.inner))
        });
        let implied = if self.is_interface() { self.flags & ClassFlags::ABSTRACT } else { ClassFlags::empty() };
        nested.map_or(self.flags.bits(), |entry| entry.flags.bits() & 0x761F | implied.bits()) & !NOT_MODIFIERS
    }

    /// Whether this is an interface.
    #[inline]
    pub fn is_interface(&self) -> bool {
        self.flags.contains(ClassFlags::INTERFACE)
    }

    /// Whether [`Class::flags`] has `ABSTRACT`.
    pub fn is_abstract(&self) -> bool {
        self.flags.contains(ClassFlags::ABSTRACT)
    }

    /// Whether [`Class::flags`] has `FINAL`.
    pub fn is_final(&self) -> bool {
        self.flags.contains(ClassFlags::FINAL)
    }

    /// Whether [`Class::flags`] has `PUBLIC`.
    pub fn is_public(&self) -> bool {
        self.flags.contains(ClassFlags::PUBLIC)
    }

    /// Whether this is an array class.
    #[inline]
    pub fn is_array(&self) -> bool {
        self.component.is_some()
    }

    /// Whether this is a primitive type or `void`.
    #[inline]
    pub fn is_primitive(&self) -> bool {
        self.kind != Kind::Reference
    }

    /// Whether this is a hidden class. An array of one is not.
    pub fn is_hidden(&self) -> bool {
        self.traits.is_hidden
    }

    /// The kind of a value of this type.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether instances have a `finalize` method that does something.
    pub fn has_finalizer(&self) -> bool {
        self.traits.has_finalizer
    }

    /// How many [table indices](crate::Method::table_index) this class and its superclasses use; for an interface, how
    /// many its own methods do.
    pub fn table_len(&self) -> u32 {
        self.table_len
    }

    /// The size of an instance in bytes, with its 8-byte header; a multiple of 8.
    pub fn instance_size(&self) -> u32 {
        self.instance.size()
    }

    /// The offsets of an instance's 4-byte references, inherited and extra ones too, ascending.
    pub fn reference_offsets(&self) -> Vec<u32> {
        let mut offsets: Vec<_> = self.supers().flat_map(|class| class.instance.reference_offsets()).collect();
        offsets.sort_unstable();
        offsets
    }

    /// The size of the static fields in bytes; a multiple of 8.
    pub fn static_size(&self) -> u32 {
        self.statics.size()
    }

    /// The offsets of the references among the static fields, ascending.
    pub fn static_reference_offsets(&self) -> impl ExactSizeIterator<Item = u32> + use<B> {
        self.statics.reference_offsets()
    }

    /// How far the class has come. Array classes and primitive types start out initialised.
    #[inline]
    pub fn state(&self) -> State {
        self.progress.state()
    }

    /// Whether it has been linked.
    #[inline]
    pub fn is_linked(&self) -> bool {
        self.state() >= State::Linked
    }

    /// Whether its initialisation has succeeded. If so, all that the initialiser wrote is visible.
    #[inline]
    pub fn is_initialised(&self) -> bool {
        self.state() == State::Initialised
    }

    /// Spares the subclasses defined from now on both access checks and verification, as OpenJDK needs for
    /// `MagicAccessorImpl`. Only the boot loader and a loader that [allows them](Loader::allow_exempt_classes) can
    /// define such a subclass.
    ///
    /// ```compile_fail,E0133
    /// fn skip_verification(class: &cortado_loader::Class) {
    ///     class.exempt_subclasses();
    /// }
    /// ```
    ///
    /// # Safety
    /// The code of every such subclass that the boot loader defines is type-safe, even under
    /// [`Verify::All`](crate::Verify::All).
    pub unsafe fn exempt_subclasses(&self) {
        self.exempts_subclasses.store(true, Relaxed);
    }

    /// Whether this class has been [exempted](Class::exempt_subclasses), or descends from one that had been.
    pub fn is_exempt(&self) -> bool {
        self.exempts_subclasses.load(Relaxed)
    }

    pub(crate) fn needs_verifying(&self) -> bool {
        self.traits.needs_verifying
    }

    /// Whether a loader could give this class for its name.
    pub(crate) fn is_nameable(&self) -> bool {
        self.image.is_some() && !self.is_hidden() && self.is_published()
    }

    pub(crate) fn is_published(&self) -> bool {
        self.is_published.load(Relaxed)
    }

    pub(crate) fn mark_published(&self) {
        self.is_published.store(true, Relaxed);
    }

    pub(crate) fn major_version(&self) -> u16 {
        self.file().map_or(u16::MAX, |file| file.version().major)
    }

    pub(crate) fn declares_finals(&self) -> bool {
        self.traits.declares_finals
    }

    pub(crate) fn declares_defaults(&self) -> bool {
        self.traits.declares_defaults
    }

    pub(crate) fn inherits_defaults(&self) -> bool {
        self.traits.inherits_defaults
    }
}
