//! A plain model of assignability (JVMS 4.10.1.2), over generated hierarchies.

use crate::{Algorithm, ClassSet};
use alloc::{boxed::Box, collections::BTreeMap, format, string::String, vec::Vec};
use core::{fmt, iter::successors};
use proptest::prelude::*;
use proptest::sample::{Index, select};

const OBJECT: &str = "java/lang/Object";
const ARRAY_INTERFACES: [&str; 2] = ["java/lang/Cloneable", "java/io/Serializable"];

/// A type that a field or an array's element may have. It displays as its descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelType {
    /// A primitive type, by its letter in a descriptor.
    Primitive(char),
    /// A class or interface, by its internal name.
    Class(String),
    /// An array of the given component.
    Array(Box<ModelType>),
}

impl fmt::Display for ModelType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Primitive(letter) => write!(out, "{letter}"),
            Self::Class(name) => write!(out, "L{name};"),
            Self::Array(component) => write!(out, "[{component}"),
        }
    }
}

/// The reference model: classes and interfaces under `java/lang/Object`, and which type may stand for which.
#[derive(Clone, Debug)]
pub struct Model {
    /// Each class but `java/lang/Object`, and its direct superclass.
    pub superclasses: BTreeMap<String, String>,
    /// The interfaces. Verification never asks which classes implement them.
    pub interfaces: Vec<String>,
}

impl Model {
    /// Whether `algorithm` lets a reference of type `from` stand where `to` is declared.
    pub fn is_assignable(&self, from: &ModelType, to: &ModelType, algorithm: Algorithm) -> bool {
        use ModelType::{Array, Class, Primitive};
        match (from, to) {
            (Primitive(_), _) | (_, Primitive(_)) => from == to,
            (Class(_), Array(_)) => false,
            (Array(from), Array(to)) => self.is_assignable(from, to, algorithm),
            (Class(from), Class(to)) => self.interfaces.contains(to) || self.lineage(from).any(|class| class == to),
            // HotSpot's inference takes an array of primitives for an `Object`.
            (Array(component), Class(_))
                if algorithm == Algorithm::TypeInference && matches!(**component, Primitive(_)) =>
            {
                self.is_assignable(&Class(OBJECT.into()), to, algorithm)
            }
            (Array(_), Class(to)) => to == OBJECT || ARRAY_INTERFACES.contains(&to.as_str()),
        }
    }

    fn lineage<'a>(&'a self, class: &'a str) -> impl Iterator<Item = &'a str> {
        successors(Some(class), |&class| self.superclasses.get(class).map(String::as_str)).chain([OBJECT])
    }

    /// The same hierarchy, for the verifier.
    pub fn classes(&self) -> ClassSet {
        let mut classes = ClassSet::new();
        for (class, superclass) in &self.superclasses {
            classes.declare_class(class, superclass);
        }
        for interface in &self.interfaces {
            classes.declare_interface(interface);
        }
        classes
    }

    /// This hierarchy's classes and interfaces, and arrays of them and of primitives with up to three dimensions.
    pub fn reference_type(&self) -> impl Strategy<Value = ModelType> + use<> {
        let names = self.superclasses.keys().chain(&self.interfaces).cloned().chain([OBJECT.into()]);
        let class = select(names.map(ModelType::Class).collect::<Vec<_>>());
        let primitive = select(&['Z', 'B', 'C', 'S', 'I', 'J', 'F', 'D'][..]).prop_map(ModelType::Primitive);
        prop_oneof![4 => (class.clone(), 0..2), 1 => (class, 2..4), 1 => (primitive, 1..4)].prop_map(
            |(element, dimensions)| (0..dimensions).fold(element, |component, _| ModelType::Array(component.into())),
        )
    }
}

/// Trees of up to eight classes, with the two interfaces of arrays and one other.
pub fn hierarchy() -> impl Strategy<Value = Model> {
    prop::collection::vec(any::<Index>(), 1..=8).prop_map(|parents| {
        let name = |number| if number == 0 { OBJECT.into() } else { format!("C{number}") };
        Model {
            superclasses: (1..).zip(parents).map(|(class, parent)| (name(class), name(parent.index(class)))).collect(),
            interfaces: ARRAY_INTERFACES.into_iter().chain(["Marker"]).map(String::from).collect(),
        }
    })
}
