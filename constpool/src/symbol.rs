//! Interned names.

use crate::{Mutf8, Mutf8Buf, Text};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// Stands for one text of a [`SymbolTable`]. Two symbols of a table are equal just when their texts are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);

impl Symbol {
    /// How many symbols came before this one, which makes it a key for a `Vec`.
    pub const fn position(self) -> usize {
        self.0 as usize
    }
}

/// Gives each distinct text a small id, for tools that compare names across many pools.
///
/// ```
/// let mut symbols = cortado_constpool::SymbolTable::new();
/// let object = symbols.intern("java/lang/Object");
/// assert_eq!(symbols.intern("java/lang/Object"), object);
/// assert_eq!(symbols.text(object).unwrap(), "java/lang/Object");
/// ```
#[derive(Clone, Debug, Default)]
pub struct SymbolTable {
    texts: IndexSet<Mutf8Buf, RandomState>,
}

impl SymbolTable {
    /// An empty table.
    pub fn new() -> Self {
        Self::default()
    }

    /// The symbol for `text`, which is copied if it is new.
    ///
    /// # Panics
    /// If the table already has 2³² symbols.
    pub fn intern(&mut self, text: impl Text) -> Symbol {
        let text = text.to_mutf8();
        let position = self.texts.get_index_of(&*text).unwrap_or_else(|| self.texts.insert_full(text.into_owned()).0);
        Symbol(position.try_into().expect("a table holds at most 2^32 symbols"))
    }

    /// The symbol for `text`, if it has one.
    pub fn get(&self, text: impl Text) -> Option<Symbol> {
        self.texts.get_index_of(&*text.to_mutf8()).map(|position| Symbol(position as u32))
    }

    /// The text of one of this table's symbols.
    pub fn text(&self, symbol: Symbol) -> Option<&Mutf8> {
        self.texts.get_index(symbol.position()).map(|text| &**text)
    }

    /// The number of symbols.
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// All symbols, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Symbol, &Mutf8)> {
        (0..).map(Symbol).zip(self.texts.iter().map(|text| &**text))
    }
}
