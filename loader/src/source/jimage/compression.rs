//! Undoes `jlink --compress`. A resource is wrapped in one layer for each compressor that shrank it.

use std::borrow::Cow;

use super::{Jimage, word};

const MAGIC: u32 = 0xCAFE_FAFA;
const HEADER_SIZE: usize = 29;
/// There are two compressors, and each runs once at most.
const MAX_LAYERS: usize = 2;
const DAMAGED: &str = "its compressed form is damaged";

pub(super) fn expand<'a>(image: &Jimage, stored: &'a [u8]) -> Result<Cow<'a, [u8]>, &'static str> {
    let mut bytes = Cow::Borrowed(stored);
    for _ in 0..MAX_LAYERS {
        if word(&bytes, 0) != Some(MAGIC) {
            break;
        }
        // The magic, both sizes in eight bytes each, the compressor's name, its settings, and a flag.
        let (header, body) = bytes.split_at_checked(HEADER_SIZE).ok_or(DAMAGED)?;
        bytes = Cow::Owned(match word(header, 20).and_then(|name| image.string(name as usize)) {
            Some(b"zip") => inflate(body, u64::from_ne_bytes(*header[12..].first_chunk().ok_or(DAMAGED)?))?,
            Some(b"compact-cp") => unshare_strings(image, body).ok_or(DAMAGED)?,
            _ => return Err("it is compressed in an unknown way"),
        });
    }
    Ok(bytes)
}

#[cfg(feature = "zip")]
fn inflate(body: &[u8], size: u64) -> Result<Vec<u8>, &'static str> {
    use std::io::Read;
    let mut bytes = Vec::with_capacity(size.min(1 << 20) as usize);
    match flate2::bufread::ZlibDecoder::new(body).take(size).read_to_end(&mut bytes) {
        Ok(read) if read as u64 == size => Ok(bytes),
        _ => Err(DAMAGED),
    }
}

#[cfg(not(feature = "zip"))]
fn inflate(_: &[u8], _: u64) -> Result<Vec<u8>, &'static str> {
    Err("reading a compressed image needs the `zip` feature")
}

/// Rebuilds a class file whose `Utf8` constants were moved to the image's string table.
fn unshare_strings(image: &Jimage, mut input: &[u8]) -> Option<Vec<u8>> {
    const UTF8: u8 = 1;
    const SHARED_STRING: u8 = 23;
    const SHARED_DESCRIPTOR: u8 = 25;

    let mut class = input.split_off(..10)?.to_vec();
    let mut slots_left = u16::from_be_bytes([class[8], class[9]]);
    while slots_left > 1 {
        let tag = *input.split_off_first()?;
        slots_left -= if matches!(tag, 5 | 6) { 2 } else { 1 };
        let size = match tag {
            SHARED_STRING | SHARED_DESCRIPTOR => {
                let mut text = Cow::Borrowed(image.string(number(&mut input)?)?);
                if tag == SHARED_DESCRIPTOR {
                    let length = number(&mut input)?;
                    text = Cow::Owned(fill_descriptor(image, &text, input.split_off(..length)?)?);
                }
                class.push(UTF8);
                class.extend(u16::try_from(text.len()).ok()?.to_be_bytes());
                class.extend_from_slice(&text);
                continue;
            }
            UTF8 => 2 + usize::from(u16::from_be_bytes(*input.first_chunk()?)),
            7 | 8 | 16 | 19 | 20 => 2,
            15 => 3,
            3 | 4 | 9..=12 | 17 | 18 => 4,
            5 | 6 => 8,
            _ => return None,
        };
        class.push(tag);
        class.extend_from_slice(input.split_off(..size)?);
    }
    class.extend_from_slice(input);
    Some(class)
}

/// Puts a package and a simple name from `names` after each `L` of `outline`.
fn fill_descriptor(image: &Jimage, outline: &[u8], mut names: &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    for &byte in outline {
        text.push(byte);
        if byte == b'L' {
            let package = image.string(number(&mut names)?)?;
            text.extend_from_slice(package);
            text.extend((!package.is_empty()).then_some(b'/'));
            text.extend_from_slice(image.string(number(&mut names)?)?);
        }
        u16::try_from(text.len()).ok()?;
    }
    Some(text)
}

/// A big-endian number of four bytes or, if the top bit is set, of as many as the next two bits say.
fn number(input: &mut &[u8]) -> Option<usize> {
    let first = *input.split_off_first()?;
    let (length, high) = if first < 0x80 { (4, first) } else { (usize::from(first >> 5 & 3), first & 0x1F) };
    let rest = input.split_off(..length.checked_sub(1)?)?;
    Some(rest.iter().fold(usize::from(high), |all, &byte| all << 8 | usize::from(byte)))
}
