use std::borrow::Cow;

use classfile::constpool::{Mutf8, Mutf8Buf};
use hashbrown::HashMap;

use super::{Error, Found, Scope, Source};

/// Class files held in memory, which the classes borrow.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    files: HashMap<Mutf8Buf, Cow<'static, [u8]>>,
}

impl Memory {
    /// A source with no classes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stores `bytes` under the internal name `name`, in place of any earlier ones.
    pub fn insert(&mut self, name: &str, bytes: impl Into<Cow<'static, [u8]>>) {
        self.files.insert(name.into(), bytes.into());
    }

    /// [`Memory::insert`], for chaining.
    pub fn with(mut self, name: &str, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.insert(name, bytes);
        self
    }
}

impl Source for Memory {
    fn find(&self, name: &Mutf8, scope: Scope<'_>) -> Found<'_> {
        Ok(self.files.get(name).filter(|_| scope.covers_class_path()).map(|bytes| Cow::Borrowed(&**bytes)))
    }

    fn origin(&self, _: &Mutf8) -> String {
        "memory".into()
    }

    fn names(&self) -> Result<Vec<Mutf8Buf>, Error> {
        Ok(self.files.keys().cloned().collect())
    }
}
