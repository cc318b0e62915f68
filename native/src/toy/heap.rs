//! The toy's objects. They stay put, but each collection gives them new words, so that a stale word is caught.

use std::collections::HashMap;

use constpool::Kind;

use crate::Object;

/// An object's place in the heap, which never changes.
pub(super) type Id = usize;

/// A field's or an element's value.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Primitive(u64),
    Reference(Id),
}

pub(super) enum Contents {
    /// By field, for those that have been written. A class keeps its statics here.
    Fields(HashMap<usize, Value>),
    String(Vec<u16>),
    /// The kind, the length, and aligned room for the elements.
    Primitives(Kind, usize, Vec<u64>),
    /// The class of the elements, and the elements.
    References(Id, Vec<Option<Id>>),
}

pub(super) struct Record {
    pub class: Id,
    pub contents: Contents,
}

const ID_BITS: u32 = 22;

#[derive(Default)]
pub(super) struct Heap {
    records: Vec<Option<Record>>,
    free: Vec<Id>,
    epoch: u32,
}

impl Heap {
    pub fn add(&mut self, record: Record) -> Id {
        let id = self.free.pop().unwrap_or_else(|| {
            self.records.push(None);
            self.records.len() - 1
        });
        assert!(id < (1 << ID_BITS) - 1, "the toy heap is full");
        self.records[id] = Some(record);
        id
    }

    pub fn get(&mut self, id: Id) -> &mut Record {
        self.records[id].as_mut().expect("the object is dead")
    }

    pub fn len(&self) -> usize {
        self.records.len() - self.free.len()
    }

    pub fn word(&self, id: Option<Id>) -> Object {
        id.map_or(Object::NULL, |id| Object(self.epoch << ID_BITS | (id as u32 + 1)))
    }

    pub fn id(&self, object: Object) -> Option<Id> {
        assert!(object.is_null() || object.0 >> ID_BITS == self.epoch, "{object:?} was held across a collection");
        (object.0 as usize % (1 << ID_BITS)).checked_sub(1)
    }

    /// Frees what `roots` do not reach, and gives the rest new words. Returns what maps an old word to its new one.
    pub fn collect(&mut self, mut roots: Vec<Id>) -> impl Fn(&mut u32) {
        let mut live = vec![false; self.records.len()];
        while let Some(id) = roots.pop() {
            if std::mem::replace(&mut live[id], true) {
                continue;
            }
            match &mut self.get(id).contents {
                Contents::Fields(fields) => roots.extend(fields.values().filter_map(|value| match *value {
                    Value::Reference(id) => Some(id),
                    Value::Primitive(_) => None,
                })),
                Contents::References(_, elements) => roots.extend(elements.iter().flatten()),
                Contents::Primitives(.., words) => *words = words.clone(),
                Contents::String(units) => *units = units.clone(),
            }
        }
        for (id, record) in self.records.iter_mut().enumerate() {
            if !live[id] && record.take().is_some() {
                self.free.push(id);
            }
        }
        self.epoch = (self.epoch + 1) % (1 << (u32::BITS - ID_BITS));
        move |word| {
            let id = (*word as usize % (1 << ID_BITS)).checked_sub(1);
            *word = self.word(id.filter(|&id| live[id])).0;
        }
    }
}
