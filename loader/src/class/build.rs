//! Makes class records (JVMS 5.4.2). Whatever can wait is left for its first use.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use classfile::constpool::{Kind, Mutf8};
use classfile::{ClassFile, ClassFlags, FieldFlags, MethodFlags};
use hashbrown::HashSet;
use smallvec::SmallVec;

use super::members::Members;
use super::{Class, Traits};
use crate::error::{bail, fault};
use crate::initialise::Progress;
use crate::layout::Layout;
use crate::member::{FieldPlan, Key, is_virtual};
use crate::names::INITIALISER;
use crate::raw::{Image, Link, Owned, Shared};
use crate::source::Source;
use crate::{Binding, ExtraField, Field, LinkageError, Metaspace, Module, State};

/// Where a class file came from.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    /// One of its loader's sources.
    Source(&'a (dyn Source + 'static)),
    Text(Option<&'a str>),
    /// The platform's own library.
    Trusted(Option<&'a str>),
}

/// All that a record is made from.
pub(crate) struct Blueprint<'a, B: Binding> {
    pub name: Shared<u8>,
    pub image: Image,
    pub origin: Origin<'a>,
    pub owner: &'a Metaspace<B>,
    pub module: &'a Module<B>,
    pub is_hidden: bool,
    pub is_verified: bool,
    pub superclass: Option<&'a Class<B>>,
    pub interfaces: &'a [&'a Class<B>],
    pub extras: &'static [ExtraField],
}

impl<B: Binding> Class<B> {
    /// A record that its owner has yet to adopt.
    pub(crate) fn new(plan: Blueprint<'_, B>) -> Result<Owned<Self>, LinkageError> {
        let (file, superclass) = (plan.image.file(), plan.superclass);
        let flags = file.flags() & ClassFlags::all();
        // Old compilers left this out.
        let flags = if file.is_interface() { flags | ClassFlags::ABSTRACT } else { flags };

        let (mut traits, slots) = survey_methods(file, superclass.is_some_and(Class::has_finalizer));
        (traits.is_hidden, traits.needs_verifying) = (plan.is_hidden, plan.is_verified);
        traits.inherits_defaults = traits.declares_defaults || plan.interfaces.iter().any(|it| it.inherits_defaults());
        let inherited_slots = superclass.filter(|_| !file.is_interface()).map_or(0, Class::table_len);

        let name = Mutf8::new(&plan.name);
        let fields =
            plan_fields(file, plan.extras).ok_or_else(|| fault!(ClassFormat, "Illegal field in class {name}"))?;
        let place = |base: &Layout, is_static| {
            let fields = fields.iter().filter(|field| field.flags.contains(FieldFlags::STATIC) == is_static);
            base.extended(fields.map(|field| (field, field.kind)), |field, offset| field.offset.set(offset))
        };
        let instance = place(superclass.map_or(&Layout::OBJECT, |superclass| &superclass.instance), false);
        let statics = place(&Layout::default(), true);
        if instance.size().max(inherited_slots) > Layout::MAX_SIZE {
            bail!(ClassFormat, "Class {name} inherits too many members");
        }

        let (source, origin) = match plan.origin {
            Origin::Source(source) => (Some(Link::new(source)), None),
            Origin::Text(text) | Origin::Trusted(text) => (None, text),
        };
        Ok(Owned::new_cyclic(|this| {
            let mut class = Self::bare(plan.name, plan.owner, plan.module, flags, superclass, plan.interfaces);
            class.members = Members::new(fields.iter().map(|field| Field::new(this, field)).collect(), plan.extras);
            class.origin = origin.map_or_else(OnceLock::new, |text| Box::<str>::from(text).into());
            class.progress = Progress::new(State::Loaded);
            class.table_len = inherited_slots + slots;
            (class.image, class.source, class.traits) = (Some(plan.image), source, traits);
            (class.instance, class.statics) = (instance, statics);
            class
        }))
    }

    pub(crate) fn new_array<'u>(component: &'u Self, object: &Self, interfaces: &[&Self]) -> &'u Self {
        let name: Cow<'_, [u8]> = Cow::Owned([b"[", component.descriptor().as_bytes()].concat());
        let flags = component.flags & ClassFlags::PUBLIC | ClassFlags::ABSTRACT | ClassFlags::FINAL;
        let mut array = Self::bare(name.into(), component.owner(), component.module(), flags, Some(object), interfaces);
        (array.component, array.table_len) = (Some(Link::new(component)), object.table_len);
        component.owner().adopt(Box::new(array).into())
    }

    pub(crate) fn new_primitive(kind: Kind, java_base: &Module<B>) -> &Self {
        let (name, owner) = (Cow::Borrowed(kind.name().as_bytes()), java_base.loader().metaspace());
        let flags = ClassFlags::PUBLIC | ClassFlags::ABSTRACT | ClassFlags::FINAL;
        owner.adopt(Box::new(Self { kind, ..Self::bare(name.into(), owner, java_base, flags, None, &[]) }).into())
    }

    /// A class with no file and no members.
    fn bare(
        name: Shared<u8>,
        owner: &Metaspace<B>,
        module: &Module<B>,
        flags: ClassFlags,
        superclass: Option<&Self>,
        interfaces: &[&Self],
    ) -> Self {
        Self {
            data: Default::default(),
            name,
            image: None,
            owner: Link::new(owner),
            module: Link::new(module),
            source: None,
            origin: OnceLock::new(),
            flags,
            kind: Kind::Reference,
            traits: Traits::default(),
            is_published: AtomicBool::new(false),
            exempts_subclasses: AtomicBool::new(superclass.is_some_and(Class::is_exempt)),
            modifiers: OnceLock::new(),
            progress: Progress::new(State::Initialised),
            superclass: superclass.map(Link::new),
            depth: superclass.map_or(0, |superclass| superclass.depth + 1),
            all_interfaces: close_interfaces(superclass, interfaces),
            interface_count: interfaces.len() as u16,
            component: None,
            array: OnceLock::new(),
            members: Members::new(Box::default(), &[]),
            instance: Layout::OBJECT,
            statics: Layout::default(),
            table_len: 0,
            pool: OnceLock::new(),
            has_constrained_methods: OnceLock::new(),
            nest: OnceLock::new(),
        }
    }

    /// The memory that a new record takes.
    pub(crate) fn footprint(&self) -> usize {
        let offsets =
            |file: &ClassFile<'_>| usize::from(file.pool().count()) + file.fields().len() + file.methods().len();
        let image = self.image.as_ref().map_or(0, |it| it.bytes.owned_bytes() + offsets(it.file()) * size_of::<u32>());
        let fields = size_of_val(self.fields()) + size_of_val(self.extra_fields());
        size_of::<Self>() + self.name.owned_bytes() + self.all_interfaces.owned_bytes() + image + fields
    }
}

/// What the methods' flags and names tell, and how many table indices they need.
fn survey_methods(file: &ClassFile<'_>, has_finalizer: bool) -> (Traits, u32) {
    const RETURN: u8 = 0xB1;
    let (mut traits, mut slots) = (Traits { has_finalizer, ..Traits::default() }, 0);
    for method in file.methods() {
        let (flags, name) = (method.flags(), method.name().unwrap_or_default());
        let is_final = flags.contains(MethodFlags::FINAL);
        traits.has_initialiser |= name == INITIALISER;
        traits.declares_finals |= is_final;
        traits.declares_defaults |=
            !flags.intersects(MethodFlags::STATIC | MethodFlags::ABSTRACT) && name != INITIALISER;
        slots += u32::from(is_virtual(flags, name) && !is_final);
        if name.as_bytes() == b"finalize" && is_virtual(flags, name) && method.is("finalize", "()V") {
            traits.has_finalizer = !matches!(method.code(), Ok(Some(code)) if code.bytes() == [RETURN]);
        }
    }
    traits.declares_defaults &= file.is_interface();
    (traits, if file.flags().contains(ClassFlags::FINAL) { 0 } else { slots })
}

fn plan_fields(file: &ClassFile<'_>, extras: &[ExtraField]) -> Option<SmallVec<[FieldPlan; 32]>> {
    let plan = |key, flags, descriptor: &[u8]| {
        let kind = Kind::from_letter(*descriptor.first()?).filter(|&kind| kind != Kind::Void)?;
        Some(FieldPlan { key, flags, kind, offset: Cell::new(0) })
    };
    let mut fields = SmallVec::with_capacity(file.fields().len() + extras.len());
    for field in file.fields() {
        let (name, descriptor) = (field.name().ok()?, field.descriptor().ok()?);
        let key = Key::of((field.name_index(), name), (field.descriptor_index(), descriptor));
        fields.push(plan(key, field.flags(), descriptor.as_bytes())?);
    }
    for extra in extras {
        fields.push(plan(Key::default(), FieldFlags::PRIVATE | FieldFlags::SYNTHETIC, extra.descriptor.as_bytes())?);
    }
    Some(fields)
}

/// The direct superinterfaces, then all the others. A class that names none shares its superclass's list.
fn close_interfaces<B: Binding>(superclass: Option<&Class<B>>, direct: &[&Class<B>]) -> Shared<Link<Class<B>>> {
    const SCAN_LIMIT: usize = 64;
    if direct.is_empty() {
        return superclass
            .map_or_else(Shared::default, |superclass| Shared::Borrowed(superclass.all_interfaces.link()));
    }
    let mut all: SmallVec<[_; 32]> = direct.iter().map(|&interface| Link::new(interface)).collect();
    let mut seen = HashSet::new();
    for &interface in direct.iter().copied().chain(superclass).flat_map(|class| class.all_interfaces.iter()) {
        if all.len() > SCAN_LIMIT && seen.is_empty() {
            seen.extend(all.iter().copied());
        }
        if if seen.is_empty() { !all.contains(&interface) } else { seen.insert(interface) } {
            all.push(interface);
        }
    }
    Shared::Own(Box::<[_]>::from(&*all).into())
}
