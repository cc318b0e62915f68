//! Native methods that are part of the program, found by name.

use std::collections::BTreeMap;

use constpool::{Mutf8, Mutf8Buf};

/// A method's name, its descriptor and its implementation. An empty descriptor stands for any.
pub type Entry<F> = (&'static str, &'static str, F);

/// Implementations of type `F`, by class, name and descriptor.
///
/// A VM's own natives go in as static tables, at the cost of one push for each class, and are searched only when a
/// method is first called. Of two entries for a method, one given singly wins, and otherwise the later one.
///
/// ```
/// use constpool::Mutf8;
/// use cortado_native::Registry;
///
/// let mut registry = Registry::<fn(f64) -> f64>::new();
/// registry.add_class("java/lang/StrictMath", &[("sin", "(D)D", f64::sin), ("sqrt", "(D)D", f64::sqrt)]);
/// let [class, name, descriptor] = ["java/lang/StrictMath", "sqrt", "(D)D"].map(|it| Mutf8::new(it.as_bytes()));
/// assert_eq!(registry.find(class, name, descriptor).map(|sqrt| sqrt(9.0)), Some(3.0));
/// ```
#[derive(Clone, Debug)]
pub struct Registry<F: 'static> {
    tables: Vec<(&'static str, &'static [Entry<F>])>,
    /// By class, then by name and descriptor.
    singles: BTreeMap<Vec<u8>, Vec<(Mutf8Buf, Mutf8Buf, F)>>,
}

impl<F> Registry<F> {
    /// An empty registry.
    pub const fn new() -> Self {
        Self { tables: Vec::new(), singles: BTreeMap::new() }
    }

    /// Adds a table of methods of one class, such as `java/lang/Object`. A class may have several tables.
    pub fn add_class(&mut self, class: &'static str, methods: &'static [Entry<F>]) {
        self.tables.push((class, methods));
    }

    /// Adds one method. An empty descriptor stands for any.
    pub fn add(&mut self, class: &str, name: &str, descriptor: &str, implementation: F) {
        let methods = self.singles.entry(Mutf8Buf::from(class).as_bytes().to_vec()).or_default();
        methods.push((name.into(), descriptor.into(), implementation));
    }

    /// The implementation of a method.
    pub fn find(&self, class: &Mutf8, name: &Mutf8, descriptor: &Mutf8) -> Option<&F> {
        let singles = self.singles.get(class.as_bytes()).into_iter().flatten();
        let single = singles
            .rev()
            .find(|(its_name, its, _)| **its_name == *name && (its.as_bytes().is_empty() || **its == *descriptor));
        single.map(|(.., implementation)| implementation).or_else(|| {
            let [class, name, descriptor] = [class, name, descriptor].map(Mutf8::to_string_lossy);
            let tables = self.tables.iter().filter(|(its_class, _)| *its_class == class);
            tables
                .flat_map(|(_, methods)| *methods)
                .rfind(|(its_name, its, _)| *its_name == name && (its.is_empty() || *its == descriptor))
                .map(|(.., implementation)| implementation)
        })
    }
}

impl<F> Default for Registry<F> {
    fn default() -> Self {
        Self::new()
    }
}
