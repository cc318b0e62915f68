//! A class's place among the others.

use std::iter;

use hashbrown::HashSet;

use super::Class;
use crate::Binding;
use crate::raw::Link;

impl<B: Binding> Class<B> {
    /// The direct superclass, which is `Object` for an interface or an array class.
    #[inline]
    pub fn superclass(&self) -> Option<&Class<B>> {
        self.superclass.as_deref()
    }

    /// This class, then its superclasses up to `Object`.
    #[inline]
    pub fn supers(&self) -> impl Iterator<Item = &Class<B>> + Clone {
        iter::successors(Some(self), |class| class.superclass())
    }

    /// The number of superclasses.
    pub fn depth(&self) -> usize {
        self.depth as usize
    }

    /// The direct superinterfaces, in the class file's order.
    pub fn interfaces(&self) -> impl ExactSizeIterator<Item = &Class<B>> + DoubleEndedIterator + Clone {
        self.all_interfaces[..self.interface_count.into()].iter().map(|interface| &**interface)
    }

    /// Every superinterface, once, starting with the direct ones.
    pub fn all_interfaces(&self) -> impl ExactSizeIterator<Item = &Class<B>> + DoubleEndedIterator + Clone {
        self.all_interfaces.iter().map(|interface| &**interface)
    }

    /// Whether a value of this type can be assigned to `other`, as `checkcast` has it.
    pub fn is_subtype_of(&self, other: &Class<B>) -> bool {
        let (mut from, mut to) = (self, other);
        while let (Some(from_component), Some(to_component)) = (from.component(), to.component()) {
            (from, to) = (from_component, to_component);
        }
        if to.is_interface() { from == to || from.all_interfaces.contains(&Link::new(to)) } else { from.extends(to) }
    }

    /// Whether both are in one run-time package: one package name, and one loader.
    pub fn same_package(&self, other: &Class<B>) -> bool {
        self.loader() == other.loader() && self.package() == other.package()
    }

    /// The type of this array class's elements.
    #[inline]
    pub fn component(&self) -> Option<&Class<B>> {
        self.component.as_deref()
    }

    /// This type without any array dimensions.
    pub fn element(&self) -> &Class<B> {
        self.components().last().unwrap_or(self)
    }

    /// The number of array dimensions.
    pub fn dimensions(&self) -> u8 {
        self.components().count() as u8
    }

    /// The class of arrays of this type, if it has been [made](crate::Universe::array_of).
    #[inline]
    pub fn array_class(&self) -> Option<&Class<B>> {
        self.array.get().map(|array| &**array)
    }

    fn components(&self) -> impl Iterator<Item = &Class<B>> {
        iter::successors(self.component(), |class| class.component())
    }

    /// Offers `array` as the array class, and gives the one that won.
    pub(crate) fn publish_array(&self, array: &Class<B>) -> &Class<B> {
        self.array.get_or_init(|| {
            array.mark_published();
            Link::new(array)
        })
    }

    /// Whether `other` is this class or one of its superclasses.
    pub(crate) fn extends(&self, other: &Class<B>) -> bool {
        self.depth().checked_sub(other.depth()).and_then(|steps| self.supers().nth(steps)) == Some(other)
    }

    /// The interfaces that can be reached through those that `follow` accepts, each after its superinterfaces.
    pub(crate) fn interfaces_bottom_up(&self, follow: impl Fn(&Class<B>) -> bool) -> Vec<&Class<B>> {
        let mut order = Vec::new();
        if !self.interfaces().any(&follow) {
            return order;
        }
        let mut seen = HashSet::new();
        let mut path = vec![(self, self.interfaces())];
        while let Some((class, rest)) = path.last_mut() {
            match rest.find(|&interface| follow(interface) && seen.insert(interface)) {
                Some(interface) => path.push((interface, interface.interfaces())),
                None => {
                    order.extend(Some(*class).filter(|&class| class != self));
                    path.pop();
                }
            }
        }
        order
    }
}
