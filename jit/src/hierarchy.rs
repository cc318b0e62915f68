//! Which classes extend which, to tell whether a virtual call can reach only one method.

use std::ptr::NonNull;

use foldhash::HashMap;
use heap::Owner;
use interp::{Class, Method};

use crate::Host;

/// A search gives up after this many classes.
const MAX_CLASSES: usize = 100;

/// That a call of `resolved` runs `target` on every instance of `class`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Assumption {
    pub class: NonNull<Class>,
    resolved: NonNull<Method>,
    target: NonNull<Method>,
}

impl Assumption {
    /// Whether it is true of `subclass`.
    ///
    /// # Safety
    /// What it names is loaded.
    pub unsafe fn allows(&self, subclass: &Class, host: &dyn Host) -> bool {
        // SAFETY: passed on to the caller.
        let selected = || host.select(subclass, unsafe { self.resolved.as_ref() });
        subclass.shape().is_none() || selected().is_some_and(|selected| NonNull::from(selected) == self.target)
    }
}

/// The direct subclasses of each class but the root, whose methods are overridden anyway.
#[derive(Default)]
pub struct Hierarchy(HashMap<NonNull<Class>, Vec<NonNull<Class>>>);

impl Hierarchy {
    pub fn add(&mut self, class: &Class) {
        if let Some(superclass) = class.superclass().filter(|superclass| superclass.superclass().is_some()) {
            self.0.entry(superclass.into()).or_default().push(class.into());
        }
    }

    /// Forgets the classes of `dead` owners, which are still there.
    pub fn remove(&mut self, dead: &[Owner]) {
        // SAFETY: a class is removed before it is freed.
        let lives = |class: &NonNull<Class>| !dead.contains(&unsafe { class.as_ref() }.owner());
        self.0.retain(|class, subclasses| {
            subclasses.retain(lives);
            lives(class)
        });
    }

    /// The one method that `resolved` selects in `class` and below, if there is one.
    pub fn only_target<'a>(
        &self,
        class: &'a Class,
        resolved: &'a Method,
        host: &'a dyn Host,
    ) -> Option<(Assumption, &'a Method)> {
        class.superclass()?;
        let (mut classes, mut target, mut seen) = (vec![class], None, 0);
        while let Some(&next) = classes.get(seen) {
            seen += 1;
            if next.shape().is_some() {
                let selected = host.select(next, resolved)?;
                (*target.get_or_insert(selected) == selected).then_some(())?;
            }
            let subclasses = self.0.get(&next.into()).map_or(&[][..], Vec::as_slice);
            (classes.len() + subclasses.len() <= MAX_CLASSES).then_some(())?;
            // SAFETY: a class is removed before it is freed.
            classes.extend(subclasses.iter().map(|subclass| unsafe { subclass.as_ref() }));
        }
        target.map(|target| {
            (Assumption { class: class.into(), resolved: resolved.into(), target: target.into() }, target)
        })
    }

    /// # Safety
    /// What the assumption names is loaded.
    pub unsafe fn holds(&self, assumption: Assumption, host: &dyn Host) -> bool {
        // SAFETY: passed on to the caller.
        let found = unsafe { self.only_target(assumption.class.as_ref(), assumption.resolved.as_ref(), host) };
        found.is_some_and(|(now, _)| now == assumption)
    }
}
