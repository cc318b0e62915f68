//! For property tests of your own code: a strategy for a heap's contents, and a reader and checker of heap dumps.
//!
//! ```
//! use cortado_inspect::testing::{HeapDump, contents};
//! use proptest::prelude::*;
//!
//! proptest!(ProptestConfig::with_cases(4), |(contents in contents())| {
//!     let dump = HeapDump::read(&contents.dump())?; // or a reader of your own
//!     dump.check()?;
//!     for array in &contents.arrays {
//!         prop_assert!(dump.arrays.values().any(|it| it.iter().map(|&bits| bits as i64).eq(array.iter().copied())));
//!     }
//! });
//! ```

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use runtime::loader::source::Memory;
use runtime::{Config, bare};

use crate::hprof::writer::{HeapTag, MAGIC, REFERENCE, Tag};
use crate::{hprof, peek};

/// What a heap holds besides its VM's own objects, and so what a dump of it must hold.
#[derive(Clone, Debug)]
pub struct Contents {
    /// The elements of a `long[][]`.
    pub arrays: Vec<Vec<i64>>,
    /// The elements of a `String[]`.
    pub strings: Vec<Option<String>>,
    /// Whether a full collection has moved them.
    pub is_collected: bool,
}

/// A strategy for [`Contents`].
pub fn contents() -> impl Strategy<Value = Contents> {
    (vec(vec(any::<i64>(), 0..40), 0..20), vec(any::<Option<String>>(), 0..20), any::<bool>())
        .prop_map(|(arrays, strings, is_collected)| Contents { arrays, strings, is_collected })
}

impl Contents {
    /// A dump, in HPROF, of a new bare VM that holds them.
    pub fn dump(&self) -> Vec<u8> {
        // SAFETY: it has no classes but the library's.
        let java = unsafe { bare::start(Config::default(), Memory::new()) }.expect("a bare VM starts");
        let _live = [java.object(&self.arrays), java.object(&self.strings)].map(|it| it.expect("the heap has room"));
        if self.is_collected {
            java.collect().expect("the VM is running");
        }
        java.detach();
        // SAFETY: a dump only reads.
        let (env, mut file) = (unsafe { java.vm() }.attach(true).expect("a thread attaches"), Vec::new());
        peek::stop(&env, |world, threads| hprof::write(world, threads, &mut file)).expect("a vector takes any bytes");
        file
    }
}

/// What is wrong with a heap dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// At this offset the file or a segment ends too soon, or has something that Cortado does not write.
    #[error("malformed at offset {0}")]
    Malformed(usize),
    /// Two records have this identifier.
    #[error("object {0:#x} is dumped twice")]
    Repeated(u64),
    /// This instance's bytes do not suit its class's fields.
    #[error("object {0:#x} does not have its class's fields")]
    Misfit(u64),
    /// A root, field or element names this object, which is not in the dump.
    #[error("object {0:#x} is named but not dumped")]
    Dangling(u64),
}

type Result<T> = std::result::Result<T, Violation>;

/// The objects in a heap dump, by their identifiers.
#[derive(Clone, Debug, Default)]
pub struct HeapDump {
    /// The bits of each array's elements.
    pub arrays: BTreeMap<u64, Vec<u64>>,
    /// Each instance's class, and the bytes of its fields.
    pub instances: BTreeMap<u64, (u64, Vec<u8>)>,
    /// Each class's superclass, and the types of its instance fields in HPROF's numbering.
    pub classes: BTreeMap<u64, (u64, Vec<u8>)>,
    /// What the roots, classes and arrays name.
    named: Vec<u64>,
}

impl HeapDump {
    /// Reads a file in which each record lies whole in its segment, and no object is dumped twice.
    pub fn read(file: &[u8]) -> Result<HeapDump> {
        let (mut dump, mut file) = (HeapDump::default(), Reader { file, at: 0 });
        if file.bytes(MAGIC.len() as u64)? != MAGIC || file.number(4)? != 8 {
            return Err(Violation::Malformed(0));
        }
        file.bytes(8)?;
        loop {
            let (tag, _time, length) = (file.number(1)?, file.number(4)?, file.number(4)?);
            let at = file.at;
            file.bytes(length)?;
            let body = &mut Reader { file: &file.file[..file.at], at };
            while tag == Tag::Segment as u64 && !body.is_empty() {
                dump.record(body)?;
            }
            if tag == Tag::End as u64 {
                return if file.is_empty() { Ok(dump) } else { Err(Violation::Malformed(file.at)) };
            }
        }
    }

    /// Checks that each instance has its class's fields, and that all references lead to objects in the dump.
    pub fn check(&self) -> Result<()> {
        let mut named = self.named.clone();
        for (&id, (class, bytes)) in &self.instances {
            let mut fields = Reader { file: bytes, at: 0 };
            let supers = std::iter::successors(self.classes.get(class), |(superclass, _)| self.classes.get(superclass));
            for &kind in supers.take(self.classes.len()).flat_map(|(_, kinds)| kinds) {
                fields.value(kind, &mut named).map_err(|_| Violation::Misfit(id))?;
            }
            if !fields.is_empty() || !self.classes.contains_key(class) {
                return Err(Violation::Misfit(id));
            }
        }
        named.into_iter().find(|&id| id != 0 && !self.has(id)).map_or(Ok(()), |id| Err(Violation::Dangling(id)))
    }

    fn has(&self, id: u64) -> bool {
        self.arrays.contains_key(&id) || self.instances.contains_key(&id) || self.classes.contains_key(&id)
    }

    fn record(&mut self, body: &mut Reader<'_>) -> Result<()> {
        use HeapTag::*;
        let (unknown, tag, id) = (Violation::Malformed(body.at), body.number(1)?, body.number(8)?);
        let tags = [
            Class,
            Instance,
            ObjectArray,
            PrimitiveArray,
            JniLocal,
            JavaFrame,
            Thread,
            StickyClass,
            Monitor,
            OtherRoot,
        ];
        let tag = tags.into_iter().find(|&known| known as u64 == tag).ok_or(unknown)?;
        if matches!(tag, Class | Instance | ObjectArray | PrimitiveArray) && self.has(id) {
            return Err(Violation::Repeated(id));
        }
        self.named.push(id);
        match tag {
            Class => _ = self.classes.insert(id, body.class(&mut self.named)?),
            Instance => {
                let (_trace, class, size) = (body.number(4)?, body.number(8)?, body.number(4)?);
                self.instances.insert(id, (class, body.bytes(size)?.into()));
            }
            ObjectArray | PrimitiveArray => {
                let (_trace, length) = (body.number(4)?, body.number(4)?);
                let kind = match tag {
                    ObjectArray => body.value(REFERENCE, &mut self.named).map(|_class| REFERENCE)?,
                    _ => body.number(1)? as u8,
                };
                let elements = (0..length).map(|_| body.value(kind, &mut self.named));
                self.arrays.insert(id, elements.collect::<Result<_>>()?);
            }
            JniLocal | JavaFrame | Thread => _ = body.bytes(8)?,
            StickyClass | Monitor | OtherRoot => {}
        }
        Ok(())
    }
}

struct Reader<'a> {
    file: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    fn is_empty(&self) -> bool {
        self.at == self.file.len()
    }

    fn bytes(&mut self, length: u64) -> Result<&'a [u8]> {
        let bytes = self.file[self.at..].get(..length as usize).ok_or(Violation::Malformed(self.at))?;
        self.at += bytes.len();
        Ok(bytes)
    }

    fn number(&mut self, size: u64) -> Result<u64> {
        Ok(self.bytes(size)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Adds it to `named` if it is a reference.
    fn value(&mut self, kind: u8, named: &mut Vec<u64>) -> Result<u64> {
        match kind {
            REFERENCE => self.number(8).inspect(|&id| named.push(id)),
            4..=11 => self.number(1 << (kind % 4)),
            _ => Err(Violation::Malformed(self.at)),
        }
    }

    fn class(&mut self, named: &mut Vec<u64>) -> Result<(u64, Vec<u8>)> {
        let (_trace, superclass) = (self.number(4)?, self.value(REFERENCE, named)?);
        // The loader, signers, protection domain and two reserved identifiers; then the size, and an empty pool.
        (0..5).try_for_each(|_| self.value(REFERENCE, named).map(drop))?;
        self.bytes(6)?;
        for _ in 0..self.number(2)? {
            let (_name, kind) = (self.number(8)?, self.number(1)?);
            self.value(kind as u8, named)?;
        }
        let kinds = (0..self.number(2)?).map(|_| self.bytes(9).map(|field| field[8]));
        Ok((superclass, kinds.collect::<Result<_>>()?))
    }
}
