//! The helpers that strings and encoders have for arrays: widening, narrowing and scanning text.

use std::cell::Cell;

use runtime::Class;
use runtime::interp::{Shortcut, Thread};

use super::leaf::{Object, copy, leaf, units};

/// Converts `length` elements if both ranges exist and `fits` holds for all of them.
#[inline(always)]
fn convert<A: Copy, B>(
    (source, from): (&[Cell<A>], usize),
    (target, to): (&[Cell<B>], usize),
    length: usize,
    fits: impl Fn(A) -> bool,
    change: impl Fn(A) -> B,
) -> Option<usize> {
    let (source, target) = (source.get(from..from + length)?, target.get(to..to + length)?);
    source.iter().fold(true, |all, each| all & fits(each.get())).then_some(())?;
    convert_elements(source, target, fits, change).then_some(length)
}

/// Returns whether `fits` holds for each value that was converted. A test made earlier does not show that, since another
/// thread may write `source`.
#[inline(always)]
fn convert_elements<A: Copy, B>(
    source: &[Cell<A>],
    target: &[Cell<B>],
    fits: impl Fn(A) -> bool,
    change: impl Fn(A) -> B,
) -> bool {
    target.iter().zip(source.iter().map(Cell::get)).fold(true, |all_fit, (target, value)| {
        target.set(change(value));
        all_fit & fits(value)
    })
}

/// How many units at the start pass `test`. Whole groups are tried first, which the compiler does with vectors.
#[inline(always)]
fn leading(units: &[Cell<u16>], test: impl Fn(u16) -> bool) -> usize {
    let passes = |group: &&[Cell<u16>; 16]| group.iter().fold(true, |all, unit| all & test(unit.get()));
    let whole = 16 * units.as_chunks().0.iter().take_while(passes).count();
    whole + units[whole..].iter().take_while(|unit| test(unit.get())).count()
}

/// Narrows the units before the first that is over `highest`, where an encoder takes over and then calls again.
#[inline(always)]
fn encode(source: (&[Cell<u16>], usize), target: (&[Cell<u8>], usize), length: usize, highest: u16) -> Option<usize> {
    let count = leading(source.0.get(source.1..source.1 + length)?, |unit| unit <= highest);
    convert_elements(
        source.0.get(source.1..)?,
        target.0.get(target.1..target.1 + count)?,
        |unit| unit <= highest,
        |unit| unit as u8,
    )
    .then_some(count)
}

/// For the helpers `StringLatin1`, `StringUTF16` and `StringCoding`, and the Latin-1 encoder. What `compress` returns when
/// a character does not fit differs between releases, so it declines then.
pub(super) fn coding(class: &Class, name: &str, descriptor: &str) -> Option<Shortcut> {
    type Bytes<'t> = &'t [Cell<u8>];
    type Chars<'t> = &'t [Cell<u16>];
    let is_wide = class.name() == "java/lang/StringUTF16";
    Some(match (name, descriptor) {
        ("getChar" | "putChar", _) if !is_wide => return None,
        ("getChar", "([BI)C") => leaf!(|bytes: Bytes, index: usize| i32::from(units(bytes).get(index)?.get())),
        ("putChar", "([BII)V") => {
            leaf!(|bytes: Bytes, index: usize, unit: i32| units(bytes).get(index)?.set(unit as u16))
        }
        ("inflate", "([BI[CII)V") => leaf!(|source: Bytes, from: usize, target: Chars, to: usize, length: usize| {
            _ = convert((source, from), (target, to), length, |_| true, u16::from)?;
        }),
        ("inflate", "([BI[BII)V") => leaf!(|source: Bytes, from: usize, target: Bytes, to: usize, length: usize| {
            _ = convert((source, from), (units(target), to), length, |_| true, u16::from)?;
        }),
        ("compress", "([CI[BII)I") => leaf!(|source: Chars, from: usize, target: Bytes, to: usize, length: usize| {
            convert((source, from), (target, to), length, |unit| unit <= 0xff, |unit| unit as u8)?
        }),
        ("compress", "([BI[BII)I") => {
            leaf!(|source: Bytes, from: usize, target: Bytes, to: usize, length: usize| {
                convert((units(source), from), (target, to), length, |unit| unit <= 0xff, |unit| unit as u8)?
            })
        }
        ("implEncodeAsciiArray", "([CI[BII)I") => {
            leaf!(|source: Chars, from: usize, target: Bytes, to: usize, length: usize| {
                encode((source, from), (target, to), length, 0x7f)?
            })
        }
        ("implEncodeISOArray", "([CI[BII)I") => {
            leaf!(|source: Chars, from: usize, target: Bytes, to: usize, length: usize| {
                encode((source, from), (target, to), length, 0xff)?
            })
        }
        ("getChars", "([BII[CI)V") if is_wide => {
            leaf!(|source: Bytes, from: usize, end: usize, target: Chars, to: usize| {
                let source = units(source).get(from..end)?;
                copy(source, target.get(to..to + source.len())?);
            })
        }
        ("toBytes", "([CII)[B") => leaf!(|thread: &Thread, chars: Object, from: usize, length: usize| {
            Object::of_bytes(thread, chars.bytes()?.0.get(2 * from..2 * (from + length))?)?
        }),
        ("indexOfChar", "([BIII)I") if is_wide => leaf!(|bytes: Bytes, wanted: usize, from: usize, end: usize| {
            let wanted = u16::try_from(wanted).ok()?;
            Some(from + leading(units(bytes).get(from..end)?, |unit| unit != wanted)).filter(|&at| at < end)
        }),
        ("hasNegatives", "([BII)Z") => {
            leaf!(|bytes: &[u8], from: usize, length: usize| !bytes.get(from..from + length)?.is_ascii())
        }
        ("countPositives", "([BII)I") => leaf!(|bytes: &[u8], from: usize, length: usize| {
            let bytes = bytes.get(from..from + length)?;
            let whole = 16 * bytes.chunks_exact(16).take_while(|chunk| chunk.is_ascii()).count();
            whole + bytes[whole..].iter().take_while(|byte| byte.is_ascii()).count()
        }),
        _ => return None,
    })
}
