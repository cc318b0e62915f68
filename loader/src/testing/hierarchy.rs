use std::collections::BTreeSet;

use classfile::{ClassBuilder, ClassFlags, FieldFlags, Kind, MethodFlags};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{VERSION, finish};
use crate::source::Memory;

/// Public classes and interfaces in a few packages, each of which may declare the method `void m()`.
#[derive(Clone, Debug)]
pub struct Hierarchy {
    /// Each comes after its supertypes. Types are known by their positions here.
    pub types: Vec<Type>,
}

/// A class or interface of a [`Hierarchy`].
#[derive(Clone, Debug)]
pub struct Type {
    /// Which package it is in.
    pub package: u8,
    /// Whether it is an interface.
    pub is_interface: bool,
    /// `None` for `Object`.
    pub superclass: Option<usize>,
    /// Its direct superinterfaces.
    pub interfaces: BTreeSet<usize>,
    /// How it declares `m`, if it does.
    pub method: Option<Declaration>,
    /// The kind of each field, and whether it is static.
    pub fields: Vec<(Kind, bool)>,
}

/// The modifiers of one `m`.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    /// Who may call it.
    pub visibility: Visibility,
    /// Whether it is static.
    pub is_static: bool,
    /// Whether it is abstract.
    pub is_abstract: bool,
}

/// Java's four levels of access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Visibility {
    /// `private`
    Private,
    /// No modifier.
    Package,
    /// `protected`
    Protected,
    /// `public`
    Public,
}

/// The outcome of a call of `m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// The method of this type runs.
    Method(usize),
    /// An `AbstractMethodError`.
    Abstract,
    /// An `IncompatibleClassChangeError`, for several default methods.
    Conflict,
}

/// Hierarchies of 1 to `max_types` types that all load and link, though no compiler would write most of them.
pub fn hierarchy(max_types: usize) -> impl Strategy<Value = Hierarchy> {
    use Visibility::{Package, Private, Protected, Public};
    let visibility = select(&[Private, Package, Package, Package, Protected, Public][..]);
    let method = prop::option::weighted(0.7, (visibility, prop::bool::weighted(0.1), prop::bool::weighted(0.25)));
    let kind = prop_oneof![3 => select(&Kind::PRIMITIVES[..]), 1 => Just(Kind::Reference)];
    let fields = prop::collection::vec((kind, prop::bool::weighted(0.3)), 0..5);
    let supertypes = (0..3usize, prop::collection::vec(any::<Index>(), 0..3));
    let outline = (0..3u8, prop::bool::weighted(0.4), supertypes, method, fields);
    prop::collection::vec(outline, 1..=max_types).prop_map(|outlines| {
        let mut types: Vec<Type> = Vec::new();
        for (package, is_interface, (skip, interfaces), method, mut fields) in outlines {
            let (earlier_interfaces, classes): (Vec<_>, Vec<_>) =
                (0..types.len()).partition(|&it| types[it].is_interface);
            // A recent class, so that chains grow long.
            let superclass = classes.into_iter().nth_back(skip / 2).filter(|_| !is_interface);
            let interfaces = interfaces.iter().filter(|_| !earlier_interfaces.is_empty());
            let interfaces = interfaces.map(|index| *index.get(&earlier_interfaces)).collect();
            let method = method.map(|(visibility, is_static, is_abstract)| Declaration {
                visibility: if is_interface && visibility != Private { Public } else { visibility },
                is_static,
                is_abstract: is_abstract && !is_static && visibility != Private,
            });
            fields.iter_mut().for_each(|(_, is_static)| *is_static |= is_interface);
            types.push(Type { package, is_interface, superclass, interfaces, method, fields });
        }
        Hierarchy { types }
    })
}

impl Hierarchy {
    /// The internal name of a type.
    pub fn name(&self, position: usize) -> String {
        format!("p{}/T{position}", self.types[position].package)
    }

    /// The class file of a type.
    pub fn class_file(&self, position: usize) -> Vec<u8> {
        let outline = &self.types[position];
        let mut class = ClassBuilder::new(self.name(position), VERSION);
        if outline.is_interface {
            class.interface();
        } else {
            class.flags(ClassFlags::PUBLIC | ClassFlags::SUPER | ClassFlags::ABSTRACT);
        }
        if let Some(superclass) = outline.superclass {
            class.extends(self.name(superclass));
        }
        for &interface in &outline.interfaces {
            class.implements(self.name(interface));
        }
        for (index, &(kind, is_static)) in outline.fields.iter().enumerate() {
            let descriptor = if kind.is_primitive() { char::from(kind.letter()).into() } else { "[I".to_owned() };
            let storage = if is_static { FieldFlags::STATIC | FieldFlags::FINAL } else { FieldFlags::empty() };
            class.field(FieldFlags::PUBLIC | storage, format!("f{index}"), descriptor);
        }
        if let Some(method) = outline.method {
            let mut flags = match method.visibility {
                Visibility::Private => MethodFlags::PRIVATE,
                Visibility::Package => MethodFlags::empty(),
                Visibility::Protected => MethodFlags::PROTECTED,
                Visibility::Public => MethodFlags::PUBLIC,
            };
            flags.set(MethodFlags::STATIC, method.is_static);
            if method.is_abstract {
                class.declare_method(flags | MethodFlags::ABSTRACT, "m", "()V");
            } else {
                class.method(flags, "m", "()V", |code| _ = code.return_kind(Kind::Void));
            }
        }
        finish(&class)
    }

    /// All the class files.
    pub fn source(&self) -> Memory {
        (0..self.types.len()).fold(Memory::new(), |source, it| source.with(&self.name(it), self.class_file(it)))
    }

    /// The model: a type and all its supertypes, `Object` aside.
    pub fn supertypes(&self, position: usize) -> BTreeSet<usize> {
        let mut all = BTreeSet::from([position]);
        for earlier in (0..=position).rev() {
            if all.contains(&earlier) {
                all.extend(self.types[earlier].superclass.iter().chain(&self.types[earlier].interfaces));
            }
        }
        all
    }

    /// Every pair of a class and a supertype, perhaps itself, that declares an instance method `m`.
    pub fn calls(&self) -> impl Iterator<Item = (usize, usize)> {
        let receivers = (0..self.types.len()).filter(|&it| !self.types[it].is_interface);
        let pairs = receivers.flat_map(|receiver| self.supertypes(receiver).into_iter().map(move |it| (receiver, it)));
        pairs.filter(|&(_, declarer)| self.types[declarer].method.is_some_and(|method| !method.is_static))
    }

    /// The model: JVMS 5.4.6, step by step, for one of the [`Hierarchy::calls`].
    pub fn select(&self, receiver: usize, declarer: usize) -> Selection {
        let is_abstract = |it: usize| self.types[it].method.is_some_and(|method| method.is_abstract);
        if self.inheritable(declarer).is_none() {
            return Selection::Method(declarer);
        }
        if let Some(class) = self.classes_from(receiver).find(|&class| self.can_override(class, declarer)) {
            return if is_abstract(class) { Selection::Abstract } else { Selection::Method(class) };
        }
        let mut candidates = self.supertypes(receiver);
        candidates.retain(|&it| self.types[it].is_interface && self.inheritable(it).is_some());
        let is_maximal = |it| !candidates.iter().any(|&other| other != it && self.supertypes(other).contains(&it));
        match candidates.iter().copied().filter(|&it| is_maximal(it) && !is_abstract(it)).collect::<Vec<_>>()[..] {
            [] => Selection::Abstract,
            [only] => Selection::Method(only),
            _ => Selection::Conflict,
        }
    }

    /// JVMS 5.4.5.
    fn can_override(&self, lower: usize, upper: usize) -> bool {
        let (Some(_), Some(overridden)) = (self.inheritable(lower), self.inheritable(upper)) else { return false };
        let mut between = self.classes_from(lower).skip(1).take_while(|&class| class != upper);
        overridden.visibility >= Visibility::Protected
            || self.types[lower].package == self.types[upper].package
            || between.any(|middle| self.can_override(lower, middle) && self.can_override(middle, upper))
    }

    fn inheritable(&self, position: usize) -> Option<Declaration> {
        self.types[position].method.filter(|method| !method.is_static && method.visibility != Visibility::Private)
    }

    fn classes_from(&self, class: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(class), |&class| self.types[class].superclass)
    }
}
