//! Loader constraints (JVMS 5.3.4): loaders that pass a type between them must mean one class by its name.

use classfile::constpool::{FieldType, MethodDescriptor, Mutf8, Mutf8Buf};
use hashbrown::HashMap;

use crate::error::{bail, fault};
use crate::raw::Link;
use crate::universe::depend;
use crate::{Binding, Class, Host, LinkageError, Loader, Universe, names};

/// Loaders that must agree on a name, and the class that they agree on once any of them has it.
struct Agreement<B: Binding> {
    class: Option<Link<Class<B>>>,
    loaders: hashbrown::HashSet<Link<Loader<B>>>,
}

/// Its lock also orders all changes to the loaders' dictionaries.
pub(crate) struct Constraints<B: Binding>(HashMap<Mutf8Buf, Vec<Agreement<B>>>);

impl<B: Binding> Default for Constraints<B> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<B: Binding> Constraints<B> {
    fn agreement(&mut self, name: &Mutf8, loader: &Loader<B>) -> Option<&mut Agreement<B>> {
        self.0.get_mut(name)?.iter_mut().find(|agreement| agreement.loaders.contains(&Link::new(loader)))
    }

    /// Makes two loaders agree on `name`, unless it is too late.
    fn impose(&mut self, name: &Mutf8, loaders: [&Loader<B>; 2]) -> bool {
        let recorded = loaders.map(|loader| loader.recorded(name).map(Link::new));
        if let [Some(first), Some(second)] = recorded {
            // Neither can change its mind, so there is nothing to remember.
            return first == second;
        }
        let class = match [0, 1].map(|side| recorded[side].or_else(|| self.agreement(name, loaders[side])?.class)) {
            [Some(first), Some(second)] if first != second => return false,
            [first, second] => first.or(second),
        };
        let loaders = loaders.map(Link::new);
        let all = self.0.entry(name.into()).or_default();
        let mut merged = hashbrown::HashSet::from(loaders);
        for mut old in all.extract_if(.., |old| loaders.iter().any(|loader| old.loaders.contains(loader))) {
            if old.loaders.len() > merged.len() {
                std::mem::swap(&mut old.loaders, &mut merged);
            }
            merged.extend(old.loaders);
        }
        all.push(Agreement { class, loaders: merged });
        true
    }

    pub fn purge(&mut self, is_dead: &impl Fn(&Loader<B>) -> bool) {
        self.0.retain(|_, all| {
            all.retain_mut(|agreement| {
                agreement.class.take_if(|class| is_dead(class.loader()));
                agreement.loaders.retain(|loader| !is_dead(loader));
                agreement.loaders.len() > 1
            });
            !all.is_empty()
        });
    }
}

impl<B: Binding> Universe<B> {
    /// Records `loader` as an initiating loader of `class`, and gives the class that it now has under that name:
    /// another, if it had one already.
    pub(crate) fn record<'u>(
        &self,
        loader: &'u Loader<B>,
        class: &'u Class<B>,
        host: &dyn Host<B>,
    ) -> Result<&'u Class<B>, LinkageError> {
        depend(loader.metaspace(), class.owner(), host);
        let mut constraints = self.constraints.lock();
        if let Some(existing) = loader.recorded(class.name()) {
            return Ok(existing);
        }
        if let Some(agreement) = constraints.agreement(class.name(), loader) {
            let agreed = agreement.class.get_or_insert(Link::new(class)).get();
            if agreed != class {
                let (name, kind) = (loader.display_name(), class.external_kind());
                let detail = if agreed.loader() == loader {
                    format!("({})", class.describe_with_parent())
                } else {
                    let (kind, other) = (agreed.external_kind(), agreed.loader().display_name());
                    let place = agreed.describe_with_parent();
                    format!("A different {kind} with the same name was previously loaded by {other}. ({place})")
                };
                bail!(Linkage, "loader constraint violation: loader {name} wants to load {kind} {class}. {detail}");
            }
        }
        class.mark_published();
        loader.record(class);
        Ok(class)
    }

    /// Makes the loaders of two classes agree on every class in a field or method descriptor. The error is the
    /// external name of the first on which they cannot.
    pub(crate) fn constrain(&self, descriptor: &Mutf8, first: &Class<B>, second: &Class<B>) -> Result<(), String> {
        let loaders = [first.loader(), second.loader()];
        if loaders[0] == loaders[1] {
            return Ok(());
        }
        let conflict = constrained_names(descriptor).find(|(name, _)| !self.constraints.lock().impose(name, loaders));
        conflict.map_or(Ok(()), |(element, whole)| Err(names::dotted(whole.class_name().unwrap_or(element))))
    }
}

/// The classes in a descriptor on which loaders could disagree, each with the type that names it, perhaps an array's.
/// They cannot disagree on `java.*`, which few may define.
pub(crate) fn constrained_names(descriptor: &Mutf8) -> impl Iterator<Item = (&Mutf8, FieldType<'_>)> {
    let method = MethodDescriptor::parse(descriptor).ok();
    let last = method.map_or_else(|| FieldType::parse(descriptor).ok(), MethodDescriptor::result);
    let types = method.into_iter().flat_map(MethodDescriptor::parameters).chain(last);
    types.filter_map(|whole| Some((whole.element().class_name()?, whole))).filter(|(name, _)| !names::is_reserved(name))
}

/// `loader` was to record a class under the name that it has for `existing`.
pub(crate) fn duplicate<B: Binding>(loader: &Loader<B>, existing: &Class<B>) -> LinkageError {
    let (loader, kind, place) = (loader.display_name(), existing.external_kind(), existing.describe_with_parent());
    fault!(Linkage, "loader {loader} attempted duplicate {kind} definition for {existing}. ({place})")
}
