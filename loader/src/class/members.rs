//! A class's fields and methods, and the searches for them (JVMS 5.4.3.2 to 5.4.3.4).

use std::sync::OnceLock;

use classfile::MethodFlags;
use classfile::constpool::Mutf8;
use hashbrown::HashTable;

use super::Class;
use crate::member::{Key, Keyed};
use crate::names::{self, INITIALISER};
use crate::raw::Link;
use crate::{Binding, ExtraField, Field, Method};

/// Up to this many members, comparing the lengths of their names is quicker than building a hash table.
const SCAN_LIMIT: usize = 256;

pub(super) struct Members<B: Binding> {
    /// The declared fields, then the extra ones.
    fields: Box<[Field<B>]>,
    extras: &'static [ExtraField],
    methods: OnceLock<Box<[Method<B>]>>,
    field_index: Index,
    method_index: Index,
}

impl<B: Binding> Members<B> {
    pub fn new(fields: Box<[Field<B>]>, extras: &'static [ExtraField]) -> Self {
        Self { fields, extras, methods: OnceLock::new(), field_index: Index::default(), method_index: Index::default() }
    }
}

/// The positions of the members of a large class, by name and descriptor.
#[derive(Default)]
struct Index(OnceLock<Box<HashTable<u16>>>);

impl Index {
    #[inline]
    fn find<'m, M: Keyed>(&self, members: &'m [M], name: &Mutf8, descriptor: &Mutf8) -> Option<&'m M> {
        let lengths = Key::lengths_of(name, descriptor);
        let matches = |member: &M| member.texts() == [name, descriptor];
        if members.len() <= SCAN_LIMIT {
            return members.iter().find(|member| member.key().lengths == lengths && matches(member));
        }
        let table = self.0.get_or_init(|| {
            let hash = |&position: &u16| names::hash(&members[usize::from(position)].texts());
            let mut table = HashTable::with_capacity(members.len());
            (0..members.len() as u16).for_each(|position| _ = table.insert_unique(hash(&position), position, hash));
            Box::new(table)
        });
        let position = table.find(names::hash(&[name, descriptor]), |&at| matches(&members[usize::from(at)]))?;
        members.get(usize::from(*position))
    }
}

impl<B: Binding> Class<B> {
    /// The declared fields, in the class file's order.
    #[inline]
    pub fn fields(&self) -> &[Field<B>] {
        &self.members.fields[..self.members.fields.len() - self.members.extras.len()]
    }

    /// The declared methods, in the class file's order. Their records are made on first use.
    #[inline]
    pub fn methods(&self) -> &[Method<B>] {
        self.members.methods.get_or_init(|| Method::all_of(self))
    }

    /// The fields that [`Host::extra_fields`](crate::Host::extra_fields) added.
    pub fn extra_fields(&self) -> &[Field<B>] {
        &self.members.fields[self.fields().len()..]
    }

    /// One of the [`Class::extra_fields`].
    pub fn extra_field(&self, name: &str) -> Option<&Field<B>> {
        self.extra_fields().iter().find(|field| field.name() == name)
    }

    /// The first declared field of this name, whatever its type.
    pub fn field_named(&self, name: &str) -> Option<&Field<B>> {
        self.fields().iter().find(|field| field.name() == name)
    }

    /// A field that this class declares.
    pub fn declared_field(&self, name: &Mutf8, descriptor: &Mutf8) -> Option<&Field<B>> {
        self.members.field_index.find(self.fields(), name, descriptor)
    }

    /// A method that this class declares.
    pub fn declared_method(&self, name: &Mutf8, descriptor: &Mutf8) -> Option<&Method<B>> {
        self.members.method_index.find(self.methods(), name, descriptor)
    }

    /// `<clinit>`, if there is one.
    pub fn initialiser(&self) -> Option<&Method<B>> {
        self.traits.has_initialiser.then(|| self.declared_method(INITIALISER, Mutf8::new(b"()V"))).flatten()
    }

    /// Searches this class and its supertypes for a field, as resolution does, but checks nothing.
    pub fn find_field(&self, name: &Mutf8, descriptor: &Mutf8) -> Option<&Field<B>> {
        self.supers().find_map(|class| {
            class.declared_field(name, descriptor).or_else(|| class.find_interface_field(name, descriptor))
        })
    }

    fn find_interface_field(&self, name: &Mutf8, descriptor: &Mutf8) -> Option<&Field<B>> {
        let declares = |interface: &Class<B>| interface.declared_field(name, descriptor).is_some();
        let leads_there = |interface: &&Class<B>| declares(interface) || interface.all_interfaces().any(declares);
        let mut interface = self.interfaces().find(leads_there)?;
        while !declares(interface) {
            interface = interface.interfaces().find(leads_there)?;
        }
        interface.declared_field(name, descriptor)
    }

    /// Searches this class or interface and its supertypes for a method, as resolution does, but checks nothing. A
    /// signature-polymorphic method matches any descriptor.
    pub fn find_method(&self, name: &Mutf8, descriptor: &Mutf8) -> Option<&Method<B>> {
        // An interface inherits only the public instance methods of `Object`.
        let is_member = |method: &&Method<B>| {
            !self.is_interface() || method.class() == self || method.is_public() && !method.is_static()
        };
        let in_classes = self.supers().find_map(|class| {
            class.polymorphic_method(name).or_else(|| class.declared_method(name, descriptor)).filter(is_member)
        });
        in_classes.or_else(|| {
            let candidates = self.maximally_specific(name, descriptor);
            candidates.iter().find(|method| !method.is_abstract()).or(candidates.first()).copied()
        })
    }

    fn polymorphic_method(&self, name: &Mutf8) -> Option<&Method<B>> {
        let methods = if self.may_be_polymorphic() { self.methods() } else { &[] };
        methods.iter().find(|method| method.is_signature_polymorphic() && method.name() == name)
    }

    pub(crate) fn may_be_polymorphic(&self) -> bool {
        self.name() == "java/lang/invoke/MethodHandle" || self.name() == "java/lang/invoke/VarHandle"
    }

    /// The instance methods of this name in the superinterfaces that no other of them overrides.
    pub(crate) fn maximally_specific(&self, name: &Mutf8, descriptor: &Mutf8) -> smallvec::SmallVec<[&Method<B>; 4]> {
        let declared = self.all_interfaces().filter_map(|interface| interface.declared_method(name, descriptor));
        let mut found: smallvec::SmallVec<[_; 4]> =
            declared.filter(|method| !method.flags().intersects(MethodFlags::PRIVATE | MethodFlags::STATIC)).collect();
        if found.len() > 1 {
            let above = found.iter().flat_map(|method| method.class().all_interfaces.iter().copied());
            let overridden: hashbrown::HashSet<_> = above.collect();
            found.retain(|method| !overridden.contains(&Link::new(method.class())));
        }
        found
    }

    pub(crate) fn extra(&self, position: usize) -> Option<&'static ExtraField> {
        self.members.extras.get(position.checked_sub(self.fields().len())?)
    }
}
