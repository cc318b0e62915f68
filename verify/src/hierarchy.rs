//! What the verifier asks about other classes.

use crate::Error;
use crate::class::Stopped;
use alloc::vec::Vec;
use classfile::Mutf8;
use core::cell::{Cell, RefCell};
use core::iter::successors;

/// The classes around the one being verified, as its defining loader sees them.
///
/// Array classes never appear here. Only [`load`](Self::load) can fail or have an effect, and one
/// verification asks it for each name at most once.
pub trait Hierarchy {
    /// A handle to a loaded class or interface. Equal handles mean the same class.
    type Class: Copy + Eq;
    /// Why a class could not be loaded. It comes back unchanged in [`Error::Hierarchy`].
    type Error;

    /// Loads, without linking it, the class of this internal name (`java/lang/String`).
    fn load(&self, name: &Mutf8) -> Result<Self::Class, Self::Error>;

    /// The internal name of a class. That of a hidden class differs from the name in its file, which then denotes
    /// another class everywhere but in the `this_class` constant.
    fn name(&self, class: Self::Class) -> &Mutf8;

    /// The direct superclass. Every chain of them ends at `java/lang/Object`, that of an interface too.
    fn superclass(&self, class: Self::Class) -> Option<Self::Class>;

    /// Whether this is an interface.
    fn is_interface(&self, class: Self::Class) -> bool;

    /// Whether a member that `class` itself declares is protected, or `None` if it declares no such member.
    /// The member is a method if `descriptor` starts with `(`, and otherwise a field.
    fn is_protected(&self, class: Self::Class, name: &Mutf8, descriptor: &Mutf8) -> Option<bool>;

    /// Whether two classes have the same package name and the same defining loader.
    fn same_package(&self, a: Self::Class, b: Self::Class) -> bool;
}

/// A loaded class: the current one, or else its position in an [`Adapter`]'s list, from 1.
#[derive(Clone, Copy)]
pub(crate) struct Loaded(u32);

/// The questions that the verifier puts to a [`Hierarchy`], free of its types so that the verifier compiles once.
pub(crate) trait Oracle {
    /// On failure the adapter keeps the error.
    fn load(&self, name: &Mutf8) -> Option<Loaded>;
    fn current_name(&self) -> &Mutf8;
    fn is_interface(&self, class: Loaded) -> bool;
    fn is_subclass(&self, class: Loaded, of: Loaded) -> bool;
    /// The name of the nearest class that both extend.
    fn common_superclass(&self, a: Loaded, b: Loaded) -> Option<&Mutf8>;
    /// Whether a proper superclass of the current class has this name.
    fn extends(&self, name: &Mutf8) -> bool;
    /// Whether `owner` names a superclass, and the member found from there is protected and in another package.
    fn is_protected_elsewhere(&self, owner: &Mutf8, name: &Mutf8, descriptor: &Mutf8) -> bool;
}

pub(crate) struct Adapter<'a, H: Hierarchy> {
    hierarchy: &'a H,
    current: H::Class,
    loaded: RefCell<Vec<H::Class>>,
    error: Cell<Option<H::Error>>,
}

impl Loaded {
    /// The class being verified.
    pub const CURRENT: Self = Self(0);
}

impl<'a, H: Hierarchy> Adapter<'a, H> {
    pub fn new(hierarchy: &'a H, current: H::Class) -> Self {
        Self { hierarchy, current, loaded: RefCell::default(), error: Cell::new(None) }
    }

    pub fn explain(&self, stopped: Stopped) -> Error<H::Error> {
        match stopped {
            Some(rejection) => Error::Rejected(rejection),
            None => Error::Hierarchy(self.error.take().expect("a failed load leaves its error")),
        }
    }

    fn class(&self, class: Loaded) -> H::Class {
        class.0.checked_sub(1).map_or(self.current, |position| self.loaded.borrow()[position as usize])
    }

    /// A class, then its superclasses.
    fn lineage(&self, class: H::Class) -> impl Iterator<Item = H::Class> {
        successors(Some(class), |&class| self.hierarchy.superclass(class))
    }

    fn superclass_named(&self, name: &Mutf8) -> Option<H::Class> {
        self.lineage(self.current).skip(1).find(|&class| self.hierarchy.name(class) == name)
    }
}

impl<H: Hierarchy> Oracle for Adapter<'_, H> {
    fn load(&self, name: &Mutf8) -> Option<Loaded> {
        let class = self.hierarchy.load(name).map_err(|error| self.error.set(Some(error))).ok()?;
        let mut loaded = self.loaded.borrow_mut();
        loaded.push(class);
        Some(Loaded(loaded.len() as u32))
    }

    fn current_name(&self) -> &Mutf8 {
        self.hierarchy.name(self.current)
    }

    fn is_interface(&self, class: Loaded) -> bool {
        self.hierarchy.is_interface(self.class(class))
    }

    fn is_subclass(&self, class: Loaded, of: Loaded) -> bool {
        let of = self.class(of);
        self.lineage(self.class(class)).any(|ancestor| ancestor == of)
    }

    fn common_superclass(&self, a: Loaded, b: Loaded) -> Option<&Mutf8> {
        let (a, b) = (self.class(a), self.class(b));
        let (depth_a, depth_b) = (self.lineage(a).count(), self.lineage(b).count());
        let depth = depth_a.min(depth_b);
        let mut level = self.lineage(a).skip(depth_a - depth).zip(self.lineage(b).skip(depth_b - depth));
        level.find(|(a, b)| a == b).map(|(common, _)| self.hierarchy.name(common))
    }

    fn extends(&self, name: &Mutf8) -> bool {
        self.superclass_named(name).is_some()
    }

    fn is_protected_elsewhere(&self, owner: &Mutf8, name: &Mutf8, descriptor: &Mutf8) -> bool {
        let Some(owner) = self.superclass_named(owner) else { return false };
        let declared = |class| Some((class, self.hierarchy.is_protected(class, name, descriptor)?));
        self.lineage(owner)
            .find_map(declared)
            .is_some_and(|(holder, protected)| protected && !self.hierarchy.same_package(holder, self.current))
    }
}
