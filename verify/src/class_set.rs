//! A ready-made hierarchy, for tools that have no class loaders.

use crate::{Error, Hierarchy};
use alloc::vec::Vec;
use classfile::{ClassFile, FieldFlags, MethodFlags, Mutf8, Mutf8Buf};
use hashbrown::HashMap;

/// Classes as one loader would see them. It keeps what the verifier asks about, and none of the files.
///
/// It starts with a bare `java/lang/Object`. A later class replaces an earlier one of the same name.
#[derive(Clone, Debug)]
pub struct ClassSet {
    ids: HashMap<Mutf8Buf, ClassId>,
    /// All names met so far, superclasses that are not in the set included.
    classes: Vec<(Mutf8Buf, Option<Summary>)>,
}

/// A class in a [`ClassSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId(usize);

/// Why a [`ClassSet`] cannot supply a class.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    /// This class, or superclass, is not in the set.
    #[error("class {0} is missing")]
    Missing(Mutf8Buf),
    /// The superclasses of this class never end.
    #[error("the superclasses of {0} form a cycle")]
    Circular(Mutf8Buf),
}

#[derive(Clone, Debug)]
struct Summary {
    superclass: Option<ClassId>,
    is_interface: bool,
    /// Each member's name and descriptor, and whether it is protected. Sorted.
    members: Vec<(Mutf8Buf, Mutf8Buf, bool)>,
}

const OBJECT: &str = "java/lang/Object";

impl Default for ClassSet {
    fn default() -> Self {
        let mut set = Self { ids: HashMap::new(), classes: Vec::new() };
        set.define(&Mutf8::encode(OBJECT), None, false, Vec::new());
        set
    }
}

impl ClassSet {
    /// A set of `java/lang/Object` alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the class of a file.
    ///
    /// # Errors
    /// The file's names are malformed.
    pub fn insert(&mut self, file: &ClassFile<'_>) -> Result<ClassId, classfile::Error> {
        let fields =
            file.fields().map(|own| (own.name(), own.descriptor(), own.flags().contains(FieldFlags::PROTECTED)));
        let methods =
            file.methods().map(|own| (own.name(), own.descriptor(), own.flags().contains(MethodFlags::PROTECTED)));
        let members = fields
            .chain(methods)
            .map(|(name, descriptor, protected)| Ok((name?.into(), descriptor?.into(), protected)));
        let mut members: Vec<(Mutf8Buf, Mutf8Buf, bool)> = members.collect::<Result<_, classfile::Error>>()?;
        members.sort_unstable_by(|a, b| key(&a.0, &a.1).cmp(&key(&b.0, &b.1)));
        Ok(self.define(file.name()?, file.super_name()?, file.is_interface(), members))
    }

    /// Adds a class that has no file at hand, and so no protected members.
    pub fn declare_class(&mut self, name: &str, superclass: &str) -> ClassId {
        self.define(&Mutf8::encode(name), Some(&Mutf8::encode(superclass)), false, Vec::new())
    }

    /// Adds an interface that has no file at hand.
    pub fn declare_interface(&mut self, name: &str) -> ClassId {
        self.define(&Mutf8::encode(name), Some(&Mutf8::encode(OBJECT)), true, Vec::new())
    }

    /// [Verifies](crate::verify) a class that is in the set.
    ///
    /// # Errors
    /// The first broken rule, or the first class that is needed and unavailable.
    pub fn verify(&self, file: &ClassFile<'_>) -> Result<(), Error<Unavailable>> {
        crate::verify(file, self.class_of(file)?, self)
    }

    /// [Computes the frames](crate::compute_frames) of a class that is in the set.
    ///
    /// # Errors
    /// Code that no frames could make valid, or the first class that is needed and unavailable.
    pub fn compute_frames(&self, file: &ClassFile<'_>) -> Result<Vec<u8>, Error<Unavailable>> {
        crate::compute_frames(file, self.class_of(file)?, self)
    }

    fn class_of(&self, file: &ClassFile<'_>) -> Result<ClassId, Error<Unavailable>> {
        self.load(file.name().unwrap_or_default()).map_err(Error::Hierarchy)
    }

    fn id(&mut self, name: &Mutf8) -> ClassId {
        *self.ids.entry(name.into()).or_insert_with(|| {
            self.classes.push((name.into(), None));
            ClassId(self.classes.len() - 1)
        })
    }

    fn define(
        &mut self,
        name: &Mutf8,
        superclass: Option<&Mutf8>,
        is_interface: bool,
        members: Vec<(Mutf8Buf, Mutf8Buf, bool)>,
    ) -> ClassId {
        let (class, superclass) = (self.id(name), superclass.map(|name| self.id(name)));
        self.classes[class.0].1 = Some(Summary { superclass, is_interface, members });
        class
    }

    fn summary(&self, class: ClassId) -> Option<&Summary> {
        self.classes[class.0].1.as_ref()
    }
}

/// Lengths first: most comparisons then read no text.
fn key<'a>(name: &'a Mutf8, descriptor: &'a Mutf8) -> impl Ord + 'a {
    (name.len(), descriptor.len(), name.as_bytes(), descriptor.as_bytes())
}

impl Hierarchy for ClassSet {
    type Class = ClassId;
    type Error = Unavailable;

    fn load(&self, name: &Mutf8) -> Result<ClassId, Unavailable> {
        let class = *self.ids.get(name).ok_or_else(|| Unavailable::Missing(name.into()))?;
        let mut ancestor = class;
        for _ in &self.classes {
            let summary = self.summary(ancestor).ok_or_else(|| Unavailable::Missing(self.name(ancestor).into()))?;
            let Some(superclass) = summary.superclass else { return Ok(class) };
            ancestor = superclass;
        }
        Err(Unavailable::Circular(name.into()))
    }

    fn name(&self, class: ClassId) -> &Mutf8 {
        &self.classes[class.0].0
    }

    fn superclass(&self, class: ClassId) -> Option<ClassId> {
        self.summary(class)?.superclass
    }

    fn is_interface(&self, class: ClassId) -> bool {
        self.summary(class).is_some_and(|summary| summary.is_interface)
    }

    fn is_protected(&self, class: ClassId, name: &Mutf8, descriptor: &Mutf8) -> Option<bool> {
        let members = &self.summary(class)?.members;
        let position = members.binary_search_by(|member| key(&member.0, &member.1).cmp(&key(name, descriptor))).ok()?;
        Some(members[position].2)
    }

    fn same_package(&self, a: ClassId, b: ClassId) -> bool {
        let package = |class| self.name(class).as_bytes().rsplitn(2, |&byte| byte == b'/').nth(1);
        package(a) == package(b)
    }
}
