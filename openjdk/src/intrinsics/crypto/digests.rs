//! The compression functions of MD5, SHA-1, SHA-2 and SHA-3. Java keeps the buffering and the padding.

use std::cell::Cell;

use bytemuck::Pod;
use runtime::heap::Ref;
use runtime::interp::Shortcut;
use runtime::{Kind, Method};

use crate::intrinsics::blocks::Receiver::{Instance, Static};
use crate::intrinsics::blocks::{group, signature};
use crate::intrinsics::leaf::{BoundClass, Element, Field, Object, leaf};

static BLOCK_SIZE: Field<u32> = Field::new();

#[derive(Clone, Copy)]
enum Family {
    Sha256,
    Sha1,
    Md5,
    Sha512,
    Sha3,
    /// SHA-3 in the releases that keep its state as bytes.
    Sha3OfBytes,
}

const FAMILIES: [Family; 6] =
    [Family::Sha256, Family::Sha1, Family::Md5, Family::Sha512, Family::Sha3, Family::Sha3OfBytes];

/// For each family, its subclass of `DigestBase` and the field with its state.
static CLASSES: [(BoundClass, Field<Ref>); FAMILIES.len()] =
    [const { (BoundClass::new(), Field::new()) }; FAMILIES.len()];

/// Feeds `digest` the blocks of `bytes` that start at `from` and no later than `last`, and gives the end of the last.
/// It declines until the digest's class has compressed one block by itself, which is what binds its state.
fn absorb(digest: Object<'_>, bytes: &[u8], from: usize, last: usize) -> Option<usize> {
    let family = FAMILIES.into_iter().find(|&family| CLASSES[family as usize].0.has_instance(digest))?;
    let state = &CLASSES[family as usize].1;
    // SAFETY: the class is set only once both fields are bound, and the state to the type that its arm reads.
    unsafe {
        let size = digest.field(&BLOCK_SIZE).get() as usize;
        let length = if last == from { size } else { (last.checked_sub(from)?.checked_div(size)? + 1) * size };
        let bytes = bytes.get(from..from + length)?;
        match family {
            Family::Sha256 => chain(digest.follow(state)?, bytes, size, sha2::block_api::compress256),
            Family::Sha1 => chain(digest.follow(state)?, bytes, size, sha1::block_api::compress),
            Family::Md5 => chain(digest.follow(state)?, bytes, size, super::md5::compress),
            Family::Sha512 => chain(digest.follow(state)?, bytes, size, sha2::block_api::compress512),
            Family::Sha3 => sponge::<u64, LANES>(digest.follow(state)?, bytes, size),
            Family::Sha3OfBytes => sponge::<u8, { 8 * LANES }>(digest.follow(state)?, bytes, size),
        }?;
        Some(from + length)
    }
}

fn chain<Word: Element, const WORDS: usize, const SIZE: usize>(
    state: &[Cell<Word>],
    bytes: &[u8],
    size: usize,
    compress: impl Fn(&mut [Word; WORDS], &[[u8; SIZE]]),
) -> Option<()> {
    let state = group(state).filter(|_| size == SIZE)?;
    let mut words = state.get();
    compress(&mut words, bytes.as_chunks().0);
    state.set(words);
    Some(())
}

const LANES: usize = 25;
/// SHA-3 is slow enough that more goes a block at a time, with collections in between, at no great cost.
const MOST_SPONGED: usize = 1 << 20;

fn sponge<Word: Pod, const WORDS: usize>(state: &[Cell<Word>], bytes: &[u8], rate: usize) -> Option<()> {
    let state = group::<_, WORDS>(state).filter(|_| (8..=8 * LANES).contains(&rate) && rate.is_multiple_of(8))?;
    (bytes.len() <= MOST_SPONGED).then_some(())?;
    let mut lanes: [u64; LANES] = bytemuck::cast(state.get());
    for block in bytes.chunks_exact(rate) {
        lanes.iter_mut().zip(block.as_chunks().0).for_each(|(lane, &word)| *lane ^= u64::from_le_bytes(word));
        permute(&mut lanes);
    }
    state.set(bytemuck::cast(lanes));
    Some(())
}

fn permute(lanes: &mut [u64; LANES]) {
    keccak::Keccak::new().with_f1600(|permute| permute(lanes));
}

/// For `DigestBase` and its subclasses.
pub(super) fn digest(method: &Method) -> Option<Shortcut> {
    let class = method.class();
    let name = class.name().as_bytes().strip_prefix(b"sun/security/provider/")?;
    let bind = |family: Family, descriptor| {
        let (bound, state) = &CLASSES[family as usize];
        BLOCK_SIZE.bind(class, "blockSize", Kind::Int)?;
        state.bind_as(class, "state", descriptor).map(|_| bound.set(class))
    };
    Some(match (name, signature(method)?) {
        (b"DigestBase", (Instance, "implCompressMultiBlock0", "([BII)I")) => {
            leaf!(|this: Object, bytes: &[u8], from: usize, last: usize| absorb(this, bytes, from, last)?)
        }
        (_, (Instance, "implCompress0", "([BI)V")) => {
            match name {
                b"SHA2" => bind(Family::Sha256, "[I"),
                b"SHA" => bind(Family::Sha1, "[I"),
                b"MD5" => bind(Family::Md5, "[I"),
                b"SHA5" => bind(Family::Sha512, "[J"),
                b"SHA3" => bind(Family::Sha3, "[J").or_else(|| bind(Family::Sha3OfBytes, "[B")),
                _ => None,
            }?;
            leaf!(|this: Object, bytes: &[u8], from: usize| absorb(this, bytes, from, from).map(drop)?)
        }
        // SHAKE squeezes with this, and ML-KEM and ML-DSA with that.
        (b"SHA3", (Static, "keccak", "([J)V")) => leaf!(|state: &[Cell<u64>]| {
            let state = group(state)?;
            let mut lanes = state.get();
            permute(&mut lanes);
            state.set(lanes)
        }),
        _ => return None,
    })
}
