//! Class names, and the order among types: which is assignable to which, and what two have in common.

use crate::error::{Fault, Result};
use crate::hierarchy::{Loaded, Oracle};
use crate::slot::{Name, Slot};
use crate::{Algorithm, Problem, Type};
use alloc::{boxed::Box, vec, vec::Vec};
use classfile::{Kind, Mutf8, Mutf8Buf};
use hashbrown::HashMap;

/// The classes that the rules name, in the order of their constants below.
const WELL_KNOWN: [&str; 8] = [
    "java/lang/Object",
    "java/lang/String",
    "java/lang/Throwable",
    "java/lang/Class",
    "java/lang/Cloneable",
    "java/io/Serializable",
    "java/lang/invoke/MethodType",
    "java/lang/invoke/MethodHandle",
];

impl Slot {
    pub const OBJECT: Self = Self::class(Name(0));
    pub const STRING: Self = Self::class(Name(1));
    pub const THROWABLE: Self = Self::class(Name(2));
    pub const MIRROR: Self = Self::class(Name(3));
    const CLONEABLE: Self = Self::class(Name(4));
    const SERIALIZABLE: Self = Self::class(Name(5));
    pub const METHOD_TYPE: Self = Self::class(Name(6));
    pub const METHOD_HANDLE: Self = Self::class(Name(7));

    fn is_array_interface(self) -> bool {
        matches!(self, Self::CLONEABLE | Self::SERIALIZABLE)
    }

    /// The nearest supertype whose element is a class: `Object[]` for `int[][]`.
    fn over_classes(self) -> Self {
        if self.element().name().is_some() { self } else { Self::OBJECT.with_dimensions(self.dimensions() - 1) }
    }
}

struct Class<'a> {
    name: &'a Mutf8,
    loaded: Option<Loaded>,
    is_superclass: Option<bool>,
}

/// The reference types of one verification. Classes are loaded only to answer a question.
pub(crate) struct Lattice<'a> {
    pub oracle: &'a dyn Oracle,
    pub algorithm: Algorithm,
    /// Whether any class or array may stand for any other, so that only joins load classes.
    pub trusts_classes: bool,
    names: HashMap<&'a [u8], Name>,
    classes: Vec<Class<'a>>,
}

impl<'a> Lattice<'a> {
    pub fn new(oracle: &'a dyn Oracle, algorithm: Algorithm, expected_names: usize) -> Self {
        let mut classes = Vec::with_capacity(WELL_KNOWN.len() + expected_names);
        classes.extend(WELL_KNOWN.map(|name| Class {
            name: Mutf8::new(name.as_bytes()),
            loaded: None,
            is_superclass: None,
        }));
        Self { oracle, algorithm, trusts_classes: false, names: HashMap::with_capacity(expected_names), classes }
    }

    /// The type of the class being verified, which is never loaded by name: it may be hidden.
    pub fn current(&mut self, name: &'a Mutf8) -> Result<Slot> {
        let current = self.intern(name.as_bytes())?;
        self.classes[current.0 as usize].loaded = Some(Loaded::CURRENT);
        Ok(Slot::class(current))
    }

    fn intern(&mut self, name: &'a [u8]) -> Result<Name> {
        if let Some(position) = WELL_KNOWN.iter().position(|known| known.as_bytes() == name) {
            return Ok(Name(position as u32));
        }
        Problem::TooComplex.unless(self.classes.len() < Slot::NAMES)?;
        Ok(*self.names.entry(name).or_insert_with(|| {
            self.classes.push(Class { name: Mutf8::new(name), loaded: None, is_superclass: None });
            Name(self.classes.len() as u32 - 1)
        }))
    }

    /// The type that a `Class` constant with this name stands for.
    pub fn named(&mut self, name: &'a Mutf8) -> Result<Slot> {
        match name.as_bytes() {
            mut array @ [b'[', ..] => self.read_type(&mut array),
            class => self.intern(class).map(Slot::class),
        }
    }

    /// Takes one field type off the front of a descriptor.
    pub fn read_type(&mut self, text: &mut &'a [u8]) -> Result<Slot> {
        let mut dimensions = 0u8;
        loop {
            let element = match *text.split_off_first().ok_or(Problem::Malformed)? {
                b'[' => {
                    dimensions = dimensions.checked_add(1).ok_or(Problem::Malformed)?;
                    continue;
                }
                b'L' => {
                    let end = memchr::memchr(b';', text).ok_or(Problem::Malformed)?;
                    let name = self.intern(&text[..end])?;
                    *text = &text[end + 1..];
                    Slot::class(name)
                }
                letter => {
                    let kind =
                        Kind::from_letter(letter).filter(|&kind| kind != Kind::Void).ok_or(Problem::Malformed)?;
                    if dimensions == 0 { Slot::value_of(kind) } else { Slot::element_of(kind) }
                }
            };
            return Ok(element.with_dimensions(dimensions));
        }
    }

    pub fn name(&self, name: Name) -> &'a Mutf8 {
        self.classes[name.0 as usize].name
    }

    /// Whether this names a proper superclass of the current class.
    pub fn is_superclass(&mut self, name: Name) -> bool {
        let class = &mut self.classes[name.0 as usize];
        *class.is_superclass.get_or_insert_with(|| self.oracle.extends(class.name))
    }

    fn load(&mut self, name: Name) -> Result<Loaded> {
        let class = &mut self.classes[name.0 as usize];
        if class.loaded.is_none() {
            class.loaded = self.oracle.load(class.name);
        }
        class.loaded.ok_or_else(|| Box::new(Fault::Hierarchy))
    }

    /// Whether a value of type `from` may stand where `to` is declared.
    #[inline]
    pub fn is_assignable(&mut self, from: Slot, to: Slot) -> Result<bool> {
        if from == to || to == Slot::TOP { Ok(true) } else { self.is_proper_subtype(from, to) }
    }

    fn is_proper_subtype(&mut self, from: Slot, to: Slot) -> Result<bool> {
        if !from.is_initialized() || !to.is_initialized() || from == Slot::NULL {
            return Ok(from == Slot::NULL && to.is_initialized());
        }
        if self.trusts_classes {
            return Ok(true);
        }
        let Some(target) = to.element().name() else { return Ok(false) };
        // Inference takes an array of primitives for an `Object`, which then fits any interface.
        let from = if self.algorithm == Algorithm::TypeInference { from.over_classes() } else { from };
        let Some(surplus) = from.dimensions().checked_sub(to.dimensions()) else { return Ok(false) };
        let (from, to) = (from.with_dimensions(surplus), to.element());
        if !from.is_initialized() || to == Slot::OBJECT || from == to {
            return Ok(from.is_initialized());
        }
        let Some(source) = from.name() else {
            if self.algorithm == Algorithm::TypeChecking {
                // A missing class is an error of its own, whatever the answer.
                self.load(target)?;
            }
            return Ok(to.is_array_interface());
        };
        // Any object may pass for an interface: the instructions that rely on one check it.
        let target = self.load(target)?;
        if self.oracle.is_interface(target) || from == Slot::OBJECT {
            return Ok(self.oracle.is_interface(target));
        }
        let source = self.load(source)?;
        Ok(self.oracle.is_subclass(source, target))
    }

    /// Where merging `found` into `known` starts to matter.
    ///
    /// Inference keeps a known interface for as long as it can. A computed frame does not depend on the order of paths.
    pub fn first_misfit(&mut self, found: &[Slot], known: &[Slot]) -> Result<Option<usize>> {
        for (position, (&found, &known)) in found.iter().zip(known).enumerate() {
            if found != known && (self.algorithm == Algorithm::TypeChecking || !self.is_assignable(found, known)?) {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    /// The most precise type that covers both. Interfaces count as `Object`.
    pub fn join(&mut self, a: Slot, b: Slot) -> Result<Slot> {
        Ok(match (a, b) {
            _ if a == b => a,
            _ if !a.is_initialized() || !b.is_initialized() => Slot::TOP,
            (Slot::NULL, other) | (other, Slot::NULL) => other,
            (Slot::OBJECT, _) | (_, Slot::OBJECT) => Slot::OBJECT,
            _ => match (a.name(), b.name()) {
                (Some(a), Some(b)) => self.join_classes(a, b)?,
                _ if a.is_array_interface() => a,
                _ if b.is_array_interface() => b,
                _ => self.join_arrays(a.over_classes(), b.over_classes())?,
            },
        })
    }

    fn join_arrays(&mut self, a: Slot, b: Slot) -> Result<Slot> {
        let flatter = if a.dimensions() < b.dimensions() { a } else { b };
        let element = if a.dimensions() == b.dimensions() {
            self.join(a.element(), b.element())?
        } else if flatter.element().is_array_interface() {
            flatter.element()
        } else {
            Slot::OBJECT
        };
        Ok(element.with_dimensions(flatter.dimensions()))
    }

    fn join_classes(&mut self, a: Name, b: Name) -> Result<Slot> {
        let b = self.load(b)?;
        if self.oracle.is_interface(b) {
            return Ok(Slot::OBJECT);
        }
        let a = self.load(a)?;
        self.oracle.common_superclass(a, b).map_or(Ok(Slot::OBJECT), |name| self.named(name))
    }

    /// Spells a type out. The second half of a `long` or `double` reads as the first.
    pub fn describe(&self, slot: Slot) -> Type {
        if slot.is_array() {
            let mut name = vec![b'['; slot.dimensions().into()];
            name.push(slot.element().kind().letter());
            if let Some(class) = slot.element().name() {
                name.extend(self.name(class).as_bytes().iter().chain(b";"));
            }
            return Type::Object(Mutf8Buf::from_bytes(name));
        }
        let with_payload = (slot.name().map(|name| Type::Object(self.name(name).into())))
            .or(slot.made_at().map(|new| Type::Uninitialized(new as u16)))
            .or(slot.subroutine().map(|start| Type::ReturnAddress(start as u16)));
        with_payload.unwrap_or(match (slot, slot.kind()) {
            (Slot::NULL, _) => Type::Null,
            (Slot::UNINITIALIZED_THIS, _) => Type::UninitializedThis,
            (_, Kind::Reference) => Type::Top,
            (_, Kind::Float) => Type::Float,
            (_, Kind::Long) => Type::Long,
            (_, Kind::Double) => Type::Double,
            _ => Type::Int,
        })
    }
}
