//! The card table: which slots of the old generation may refer to young objects.
//!
//! A card is a word that covers 256 bytes, with a bit for each slot, so a minor collection goes straight to the
//! slots and never parses an old object. Decks of 64 cards are listed as they are first marked, so it never
//! looks at what was not written.

use std::io;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering::AcqRel, Ordering::Relaxed};

use crate::object::SLOT;
use crate::os::Table;
use crate::shape::Bits;

const CARD_BYTES: usize = 64 * SLOT;
const _: () = assert!(CARD_BYTES == crate::commit::BYTES_PER_ENTRY);
const DECK_CARDS: usize = 64;
const DECK_BYTES: usize = DECK_CARDS * CARD_BYTES;

pub(crate) struct Cards {
    cards: Table<AtomicU64>,
    /// For each deck, 1 if it is in `list`.
    listed: Table<AtomicU8>,
    list: Table<AtomicU32>,
    list_len: AtomicUsize,
}

impl Cards {
    /// `cards` holds whole decks.
    pub fn new(cards: Table<AtomicU64>) -> io::Result<Cards> {
        let decks = cards.len() / DECK_CARDS;
        Ok(Cards { cards, listed: Table::new(decks)?, list: Table::new(decks)?, list_len: AtomicUsize::new(0) })
    }

    pub fn bits(&self) -> *const AtomicU64 {
        self.cards.as_ptr()
    }

    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.cards[slot / CARD_BYTES].load(Relaxed) & bit(slot) != 0
    }

    /// Out of line and unable to unwind, so that the barrier adds little to the code that inlines it.
    #[inline(never)]
    pub extern "C" fn mark(&self, slot: usize) {
        self.mark_inline(slot);
    }

    #[inline(always)]
    pub fn mark_inline(&self, slot: usize) {
        if !self.contains(slot) {
            self.cards[slot / CARD_BYTES].fetch_or(bit(slot), AcqRel);
            let deck = slot / DECK_BYTES;
            if self.listed[deck].load(Relaxed) == 0 && self.listed[deck].swap(1, Relaxed) == 0 {
                self.list[self.list_len.fetch_add(1, Relaxed)].store(deck as u32, Relaxed);
            }
        }
    }

    /// Empties the list of decks with marks, and returns it in order. The caller must [`take`](Self::take) each
    /// of them. Nothing may mark cards during this call.
    pub fn take_decks(&self) -> Vec<usize> {
        let list = &self.list[..self.list_len.swap(0, Relaxed)];
        let mut decks: Vec<_> = list.iter().map(|deck| deck.load(Relaxed) as usize).collect();
        decks.sort_unstable();
        decks.iter().for_each(|&deck| self.listed[deck].store(0, Relaxed));
        decks
    }

    /// Clears the marks of one deck, and calls `visit` with each slot that had one.
    #[inline(always)]
    pub fn take(&self, deck: usize, mut visit: impl FnMut(usize)) {
        for (index, card) in self.cards[deck * DECK_CARDS..][..DECK_CARDS].iter().enumerate() {
            if card.load(Relaxed) != 0 {
                for slot in Bits(card.swap(0, AcqRel)) {
                    visit(deck * DECK_BYTES + index * CARD_BYTES + slot * SLOT);
                }
            }
        }
    }

    /// Nothing may mark cards during this call.
    pub fn clear(&self) {
        for deck in self.take_decks() {
            self.cards[deck * DECK_CARDS..][..DECK_CARDS].iter().for_each(|card| card.store(0, Relaxed));
        }
    }
}

fn bit(slot: usize) -> u64 {
    1 << (slot / SLOT % 64)
}
