//! String concatenation with no handles, and no objects but the result.

use runtime::Kind;
use runtime::interp::{Shortcut, Slot, Thread};
use smallvec::SmallVec;

use super::leaf::{Object, Returned, take};
use super::strings::{Text, string_of, wide_string_of, widened};

/// Longer text is left to the native, which checks its length against the limit of a string.
const MAX_BYTES: usize = 8 << 10;

/// For the native in [`crate::invoke::direct::concat`], which describes the recipe.
pub(crate) const JOIN: Shortcut = Shortcut::Leaf(join);

/// Text that is Latin-1 until something is added that is not.
#[derive(Default)]
struct Joined {
    bytes: SmallVec<[u8; 256]>,
    is_wide: bool,
}

impl Joined {
    #[inline(always)]
    fn add(&mut self, (bytes, is_latin1): (&[u8], bool)) -> Option<()> {
        (self.bytes.len() + bytes.len() <= MAX_BYTES).then_some(())?;
        match (is_latin1, self.is_wide) {
            (true, true) => self.bytes.extend(widened(bytes)),
            (false, false) => self.widen_and_add(bytes),
            _ => self.bytes.extend_from_slice(bytes),
        }
        Some(())
    }

    #[inline(always)]
    fn add_ascii(&mut self, text: &str) -> Option<()> {
        self.add((text.as_bytes(), true))
    }

    fn widen_and_add(&mut self, wide: &[u8]) {
        (self.bytes, self.is_wide) = (widened(&self.bytes).collect(), true);
        self.bytes.extend_from_slice(wide);
    }

    #[inline(always)]
    fn add_units(&mut self, units: &[u16]) -> Option<()> {
        if !self.is_wide && units.iter().all(|&unit| unit <= 0xff) {
            self.bytes.extend(units.iter().map(|&unit| unit as u8));
            return Some(());
        }
        units.iter().try_for_each(|unit| self.add((&unit.to_ne_bytes(), false)))
    }
}

/// # Safety
/// The arguments are a recipe and the operands that it lists.
unsafe fn join(thread: &Thread, mut slot: *const Slot) -> Option<Slot> {
    let (mut text, mut digits) = (Joined::default(), itoa::Buffer::new());
    // SAFETY: passed on to the caller.
    unsafe {
        let mut recipe = take::<&[u16]>(thread, &mut slot)?;
        loop {
            let (&length, rest) = recipe.split_first()?;
            let (literal, rest) = rest.split_at_checked(length.into())?;
            text.add_units(literal)?;
            let Some((&letter, rest)) = rest.split_first() else { break };
            recipe = rest;
            match Kind::from_letter(letter as u8)? {
                Kind::Boolean => text.add_ascii(if take::<bool>(thread, &mut slot)? { "true" } else { "false" }),
                Kind::Char => text.add_units(&[take::<i32>(thread, &mut slot)? as u16]),
                Kind::Int => text.add_ascii(digits.format(take::<i32>(thread, &mut slot)?)),
                Kind::Long => text.add_ascii(digits.format(take::<i64>(thread, &mut slot)?)),
                _ => text.add(take::<Text>(thread, &mut slot)?.encoded()),
            }?;
        }
    }
    let bytes = Object::of_bytes(thread, &text.bytes)?;
    if text.is_wide { wide_string_of(bytes) } else { string_of(bytes) }.map(Returned::slot)
}
