//! Tells people which file a name comes from, and which copies that hides. Nothing here loads a class.

use std::fmt;

use classfile::constpool::{Mutf8, Mutf8Buf};

use crate::load::{Itinerary, Visit};
use crate::{Binding, Loader, Universe, names, source};

/// Every copy of a class that a loader can reach, in the order of its search. It displays as a short report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// The class's internal name.
    pub name: Mutf8Buf,
    /// The first is the one that gets loaded; it hides the others.
    pub copies: Vec<ClassCopy>,
}

/// One file that holds a class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassCopy {
    /// The display name of the loader that would define it.
    pub loader: String,
    /// Its [origin](source::Source::origin).
    pub origin: String,
    /// Whether its bytes differ from the first copy's.
    pub differs: bool,
}

impl Explanation {
    /// The copy that gets loaded.
    pub fn chosen(&self) -> Option<&ClassCopy> {
        self.copies.first()
    }

    /// The copies that the chosen one hides.
    pub fn hidden(&self) -> &[ClassCopy] {
        self.copies.get(1..).unwrap_or_default()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = names::dotted(&self.name);
        let Some(chosen) = self.chosen() else { return write!(f, "{name} is not found") };
        write!(f, "{name} comes from {} (loader {})", chosen.origin, chosen.loader)?;
        self.hidden().iter().try_for_each(|copy| {
            let verdict = if copy.differs { "a different" } else { "an identical" };
            write!(f, "\n  hides {verdict} copy in {} (loader {})", copy.origin, copy.loader)
        })
    }
}

impl<B: Binding> Universe<B> {
    /// Lists the copies of the class `name` that `loader` can reach. One that it has loaded already comes first. A
    /// hosted loader is taken to follow its policy and sources, since only the host knows better.
    pub fn explain(&self, loader: &Loader<B>, name: &Mutf8) -> Result<Explanation, source::Error> {
        let loaded = loader.recorded(name);
        let mut found: Vec<_> = loaded
            .iter()
            .map(|class| {
                (class.loader(), class.origin().unwrap_or("an unknown place").to_owned(), class.bytes().into())
            })
            .collect();
        let mut itinerary = Itinerary::new(loader);
        let mut is_loaded_copy_pending = loaded.is_some();
        while let Some(visit) = itinerary.next() {
            let asked = match visit {
                Visit::Enter(asked) => {
                    itinerary.delegate(asked, name);
                    continue;
                }
                Visit::Search(asked) => asked,
            };
            for source in asked.sources() {
                let Some(bytes) = source.find(name, self.scope(asked, name))? else { continue };
                let copy = (asked, source.origin(name), bytes);
                if is_loaded_copy_pending && copy == found[0] {
                    is_loaded_copy_pending = false;
                } else {
                    found.push(copy);
                }
            }
        }
        let copies = found.iter().map(|(loader, origin, bytes)| ClassCopy {
            loader: loader.display_name(),
            origin: origin.clone(),
            differs: *bytes != found[0].2,
        });
        Ok(Explanation { name: name.into(), copies: copies.collect() })
    }

    /// Explains every class of which `loader` can reach more than one copy, in order of name.
    pub fn conflicts(&self, loader: &Loader<B>) -> Result<Vec<Explanation>, source::Error> {
        let mut names = Vec::new();
        for source in std::iter::successors(Some(loader), |loader| loader.parent()).flat_map(Loader::sources) {
            names.extend(source.names()?);
        }
        names.sort_unstable();
        let repeated = names.chunk_by(PartialEq::eq).filter(|copies| copies.len() > 1);
        let mut conflicts = repeated.map(|copies| self.explain(loader, &copies[0])).collect::<Result<Vec<_>, _>>()?;
        conflicts.retain(|explanation| !explanation.hidden().is_empty());
        Ok(conflicts)
    }
}
