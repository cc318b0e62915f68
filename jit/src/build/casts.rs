//! Tests of an object's class.

use std::ptr;

use constpool::Kind;
use heap::ShapeId;
use interp::Class;
use interp::compiler::{Link, Reason, Receivers, ShapeCache};

use super::facts::{Condition, Type};
use super::{Builder, Outcome, Path, Result};
use crate::graph::{EQUAL, Op, Place, Pure, UNEQUAL, Value};

pub fn is_primitive(class: &Class) -> bool {
    class.superclass().is_none() && class.shape().is_none() && !class.is_interface()
}

fn is_root(class: &Class) -> bool {
    class.superclass().is_none() && class.shape().is_some()
}

impl<'v> Builder<'v> {
    pub(super) fn shape(&mut self, object: Value) -> Value {
        let known = self.type_of(object);
        match known.exact_class().filter(|_| known.is_object).and_then(Class::only_shape) {
            Some(shape) => self.graph.int(shape.bits() as i32),
            None => self.pure(Pure::Shape, Kind::Int, &[object]),
        }
    }

    /// The class that a profile names by `shape`, if it is still loaded and can be told by that shape.
    pub(super) fn profiled_class(&self, shape: ShapeId) -> Option<&'v Class> {
        self.jit.classes().get(shape).filter(|class| class.only_shape() == Some(shape))
    }

    /// Whether `object` is not null, and of exactly `class`, which has only one shape.
    pub(super) fn has_shape(&mut self, object: Value, class: &Class) -> Condition {
        self.depend_on(class);
        let shape = self.shape(object);
        self.compared_with(shape, EQUAL, class.only_shape().map_or(0, ShapeId::bits).into())
    }

    /// If the instruction has met objects of only one class, guesses that `object` is another.
    fn guess_class(&mut self, object: Value, suits: impl Fn(&Class) -> bool) -> Result {
        let Receivers { shapes, others: 0, nulls: 0 } = self.listing().receivers(self.inst()) else { return Ok(()) };
        if let [(shape, _)] = shapes[..]
            && let Some(class) = self.profiled_class(shape).filter(|class| suits(class))
            && self.refutations() == 0
            && !self.type_of(object).is_exact
        {
            let condition = self.has_shape(object, class);
            self.guard(condition, self.refuted())?;
            self.know(object, Type::exactly(class));
        }
        Ok(())
    }

    /// If the instruction has met objects and no null, guesses that `object` is one too.
    fn guess_object(&mut self, object: Value) -> Result {
        let seen = self.listing().receivers(self.inst());
        if seen.shapes.is_empty() || seen.nulls != 0 || self.refutations() > 1 {
            return Ok(());
        }
        let condition = self.compared_with(object, UNEQUAL, 0);
        self.guard(condition, self.refuted())
    }

    /// Whether `object` is an instance of `class` if it is not null, where that is known.
    fn known_instance(&self, object: Value, class: &Class) -> Option<bool> {
        let known = self.type_of(object);
        if is_root(class) || known.class.is_some_and(|known| known.is_subtype_of(class)) {
            return Some(true);
        }
        known.exact_class().map(|_| false)
    }

    /// Whether `object`, which is not null, is an instance of `class`.
    pub(super) fn is_instance(&mut self, object: Value, class: &'v Class) -> Condition {
        if let Some(answer) = self.known_instance(object, class) {
            let answer = self.graph.int(answer.into());
            return self.compared_with(answer, UNEQUAL, 0);
        }
        if self.is_leaf(class) && class.only_shape().is_some() {
            return self.has_shape(object, class);
        }
        let shape = self.shape(object);
        self.is_subtype(shape, class)
    }

    /// Whether objects of `shape` are instances of `class`.
    pub(super) fn is_subtype(&mut self, shape: Value, class: &'v Class) -> Condition {
        let (word, test, bits) = match class.display_entry() {
            Some((offset, key)) => (self.pure(Pure::ClassWord(offset as u32), Kind::Int, &[shape]), EQUAL, key),
            None => {
                self.depend_on(class);
                let cache = self.facts.tests.get(&ptr::from_ref(class)).copied();
                // SAFETY: the code goes when the class does.
                let cache = cache.unwrap_or_else(|| self.keep(unsafe { ShapeCache::for_test(class) }));
                let arguments = [shape, *self.facts.tests.entry(class).or_insert(cache)];
                (self.pure(Pure::IsSubtype, Kind::Int, &arguments), UNEQUAL, 0)
            }
        };
        self.compared_with(word, test, bits.into())
    }

    /// Splits the path by whether `object`, which is not null, is an instance of `class`.
    pub(super) fn split_by_class(&mut self, object: Value, class: &'v Class) -> [Option<Path>; 2] {
        let condition = self.is_instance(object, class);
        let paths = self.split(condition, [0.5; 2]);
        if let Some(path) = &paths[0] {
            self.know_at(object, path.block, Type { class: Some(class), ..Type::OBJECT });
        }
        paths
    }

    fn split_by_null(&mut self, object: Value) -> [Option<Path>; 2] {
        let condition = self.compared_with(object, EQUAL, 0);
        self.split(condition, [0.1, 0.9])
    }

    /// A `checkcast` or an `instanceof`.
    pub(super) fn type_check(&mut self, object: Value, is_cast: bool) -> Result<Vec<Outcome>> {
        let Some(Link::Class(class)) = self.listing().link(self.inst()) else {
            // A null passes without the class being resolved.
            let condition = self.compared_with(object, EQUAL, 0);
            self.guard(condition, self.refuted())?;
            let result = if is_cast { self.null() } else { self.graph.int(0) };
            return Ok(vec![(self.take_path(), Some(result))]);
        };
        if self.known_instance(object, class).is_none() {
            // Knowing the class helps the calls that follow a cast. Otherwise it is worth a guess to avoid a search.
            if is_cast || class.display_entry().is_none() {
                self.guess_class(object, |seen| !is_cast || seen.is_subtype_of(class))?;
            }
            self.guess_object(object)?;
        }
        Ok(if is_cast { self.cast(object, class) } else { self.instance_of(object, class) })
    }

    pub(super) fn cast(&mut self, object: Value, class: &'v Class) -> Vec<Outcome> {
        if self.known_instance(object, class) == Some(true) {
            return vec![(self.take_path(), Some(object))];
        }
        let [null, other] = self.split_by_null(object);
        let other = other.and_then(|path| {
            self.path = path;
            let condition = self.is_instance(object, class);
            self.guard(condition, Reason::Routine).ok().map(|()| self.take_path())
        });
        let paths = [null, other].into_iter().flatten();
        let fact = Type { class: Some(class), ..Type::default() };
        paths.inspect(|path| self.know_at(object, path.block, fact)).map(|path| (path, Some(object))).collect()
    }

    pub(super) fn instance_of(&mut self, object: Value, class: &'v Class) -> Vec<Outcome> {
        let is_by_shape = self.is_leaf(class) && class.only_shape().is_some();
        let [null, other] = match is_by_shape && self.known_instance(object, class).is_none() {
            true => [None, Some(self.take_path())],
            false => self.split_by_null(object),
        };
        let [yes, no] = other.map_or([None, None], |path| {
            self.path = path;
            self.split_by_class(object, class)
        });
        let answers = [(null, 0), (no, 0), (yes, 1)].into_iter();
        answers.filter_map(|(path, answer)| Some((path?, Some(self.graph.int(answer))))).collect()
    }

    /// Leaves it to the interpreter to throw if `value` may not be stored in `array`.
    pub(super) fn require_admitted(&mut self, array: Value, value: Value) -> Result {
        let node = &self.graph[value];
        let is_own = matches!(node.op, Op::Load { place: Place::Element(_), .. }) && node.arguments[0] == array;
        if is_own || self.graph.bits(value).is_some() {
            return Ok(());
        }
        self.guess_class(array, |class| class.element().is_some())?;
        let condition = match self.type_of(array).exact_class().and_then(Class::element) {
            Some(element) if self.known_instance(value, element) == Some(true) => return Ok(()),
            Some(element) if self.type_of(value).is_object => self.is_instance(value, element),
            _ => {
                let answer = self.pure(Pure::Admits, Kind::Int, &[array, value]);
                self.compared_with(answer, UNEQUAL, 0)
            }
        };
        self.guard(condition, Reason::Routine)
    }
}
