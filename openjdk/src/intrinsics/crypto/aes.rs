//! AES and its modes on the processor's instructions, from the round keys that the library has made.
//!
//! Besides being quicker than the library's tables, the instructions take a time that depends on no secret.

use std::arch::x86_64::*;
use std::cell::Cell;

use bytemuck::cast;
use runtime::heap::Ref;
use runtime::interp::Shortcut;
use runtime::{Kind, Method};

use crate::intrinsics::blocks::Receiver::Instance;
use crate::intrinsics::blocks::{Bytes, group, groups, mix, signature, transfer};
use crate::intrinsics::leaf::{BoundClass, Field, Object, leaf};

/// `AESCrypt`. Set only if the processor has the instructions.
static AES: BoundClass = BoundClass::new();
static KEYS: Field<Ref> = Field::new();

static CIPHER: Field<Ref> = Field::new();
static CHAIN: Field<Ref> = Field::new();
static COUNTER: Field<Ref> = Field::new();
static PAD: Field<Ref> = Field::new();
static PAD_USED: Field<u32> = Field::new();

const BLOCK: usize = 16;
/// How many blocks go through the rounds together, so that the instructions overlap.
const BATCH: usize = 8;

const ENCRYPT: bool = true;
const DECRYPT: bool = false;

type Block = Cell<[u8; BLOCK]>;

/// The round keys, as big-endian words. There are some only if the processor has the instructions.
#[derive(Clone, Copy)]
struct Keys<'t> {
    first: &'t [u32; 4],
    middle: &'t [[u32; 4]],
    last: &'t [u32; 4],
}

impl<'t> Keys<'t> {
    /// It declines for another cipher than AES.
    #[inline(always)]
    fn of(cipher: Object<'t>, encrypts: bool) -> Option<Self> {
        AES.has_instance(cipher).then_some(())?;
        // SAFETY: it is an `AESCrypt`, so the field is bound and holds an `int[]`.
        match (unsafe { cipher.follow::<&[u32]>(&KEYS) }?.as_chunks().0, encrypts) {
            // For decrypting, the library stores the last round's key first.
            ([first, middle @ .., last], ENCRYPT) | ([last, first, middle @ ..], DECRYPT) => {
                Some(Keys { first, middle, last })
            }
            _ => None,
        }
    }

    #[inline]
    #[target_feature(enable = "aes,ssse3")]
    fn rounds<const ENCRYPTS: bool, const N: usize>(self, mut states: [__m128i; N]) -> [__m128i; N] {
        let byte_order = _mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
        let key = |words: &[u32; 4]| _mm_shuffle_epi8(cast(*words), byte_order);
        let (first, last) = (key(self.first), key(self.last));
        for state in &mut states {
            *state = _mm_xor_si128(*state, first);
        }
        for words in self.middle {
            let key = key(words);
            for state in &mut states {
                *state = if ENCRYPTS { _mm_aesenc_si128(*state, key) } else { _mm_aesdec_si128(*state, key) };
            }
        }
        for state in &mut states {
            *state = if ENCRYPTS { _mm_aesenclast_si128(*state, last) } else { _mm_aesdeclast_si128(*state, last) };
        }
        states
    }

    /// For a mode whose blocks need not wait for each other. It passes what `before` makes of each block of `source`
    /// through the rounds, and writes what `after` makes of the result and that block.
    #[inline]
    #[target_feature(enable = "aes,ssse3")]
    fn in_parallel<const ENCRYPTS: bool>(
        self,
        source: &[Block],
        target: &[Block],
        mut before: impl FnMut(__m128i) -> __m128i,
        mut after: impl FnMut(__m128i, __m128i) -> __m128i,
    ) {
        let (sources, targets) = (source.as_chunks::<BATCH>(), target.as_chunks::<BATCH>());
        for (source, target) in sources.0.iter().zip(targets.0) {
            let mut states = [_mm_setzero_si128(); BATCH];
            for index in 0..BATCH {
                states[index] = before(cast(source[index].get()));
            }
            let results = self.rounds::<ENCRYPTS, BATCH>(states);
            for index in 0..BATCH {
                target[index].set(cast(after(results[index], cast(source[index].get()))));
            }
        }
        for (source, target) in sources.1.iter().zip(targets.1) {
            let [result] = self.rounds::<ENCRYPTS, 1>([before(cast(source.get()))]);
            target.set(cast(after(result, cast(source.get()))));
        }
    }

    #[target_feature(enable = "aes,ssse3")]
    fn one<const ENCRYPTS: bool>(self, block: [u8; BLOCK]) -> [u8; BLOCK] {
        cast(self.rounds::<ENCRYPTS, 1>(cast(block)))
    }

    #[target_feature(enable = "aes,ssse3")]
    fn code_book<const ENCRYPTS: bool>(self, source: &[Block], target: &[Block]) {
        self.in_parallel::<ENCRYPTS>(source, target, |block| block, |result, _| result);
    }

    #[target_feature(enable = "aes,ssse3")]
    fn chained<const ENCRYPTS: bool>(self, chain: &Block, source: &[Block], target: &[Block]) {
        let mut previous = cast(chain.get());
        if ENCRYPTS {
            for (source, target) in source.iter().zip(target) {
                [previous] = self.rounds::<ENCRYPT, 1>([_mm_xor_si128(cast(source.get()), previous)]);
                target.set(cast(previous));
            }
        } else {
            let unchain = |result, block| _mm_xor_si128(result, std::mem::replace(&mut previous, block));
            self.in_parallel::<DECRYPT>(source, target, |block| block, unchain);
        }
        chain.set(cast(previous));
    }

    /// `pad` is the last block of the key stream, of which `used` bytes are spent.
    #[target_feature(enable = "aes,ssse3")]
    fn counted(self, counter: &Block, pad: Bytes<'_>, used: &Cell<u32>, source: Bytes, target: Bytes) -> Option<()> {
        let (unused, whole_pad) = (pad.get(used.get() as usize..BLOCK)?, group(pad)?);
        let head = unused.len().min(source.len());
        mix(&target[..head], &source[..head], &unused[..head]);
        used.set(used.get() + head as u32);

        let (mut sources, mut targets) = (groups(&source[head..]), groups(&target[head..]));
        let mut next = u128::from_be_bytes(counter.get());
        let reverse = _mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
        while !sources.0.is_empty() {
            // Vectors add by halves, so a run ends where the lower half would carry.
            let run = sources.0.len().min((!next as usize).saturating_add(1));
            let mut number = cast(next.wrapping_sub(1) & u128::from(u64::MAX) | next >> 64 << 64);
            let count = |_| {
                number = _mm_add_epi64(number, _mm_set_epi64x(0, 1));
                _mm_shuffle_epi8(number, reverse)
            };
            self.in_parallel::<ENCRYPT>(&sources.0[..run], &targets.0[..run], count, |mask, block| {
                _mm_xor_si128(mask, block)
            });
            (next, sources.0, targets.0) = (next.wrapping_add(run as u128), &sources.0[run..], &targets.0[run..]);
        }

        if let tail @ 1.. = sources.1.len() {
            whole_pad.set(self.one::<ENCRYPT>(next.to_be_bytes()));
            mix(targets.1, sources.1, &pad[..tail]);
            used.set(tail as u32);
            next = next.wrapping_add(1);
        }
        counter.set(next.to_be_bytes());
        Some(())
    }
}

/// For `AESCrypt`.
pub(super) fn cipher(method: &Method) -> Option<Shortcut> {
    fn one_block<const ENCRYPTS: bool>() -> Shortcut {
        leaf!(|this: Object, source: Bytes, from: usize, target: Bytes, to: usize| {
            let (keys, block) = (Keys::of(this, ENCRYPTS)?, group(source.get(from..)?)?.get());
            // SAFETY: there are keys, so the processor has the instructions.
            group(target.get(to..)?)?.set(unsafe { keys.one::<ENCRYPTS>(block) })
        })
    }
    (is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3")).then_some(())?;
    // Any method binds the class, so that the modes know it by the time that it has a key.
    KEYS.bind_as(method.class(), "K", "[I")?;
    AES.set(method.class());
    match signature(method)? {
        (Instance, "implEncryptBlock", "([BI[BI)V") => Some(one_block::<ENCRYPT>()),
        (Instance, "implDecryptBlock", "([BI[BI)V") => Some(one_block::<DECRYPT>()),
        _ => None,
    }
}

/// Makes the leaf of a mode. The body may take it that the fields are bound, and the processor has the instructions.
macro_rules! mode {
    ($encrypts:expr, |$this:tt, $keys:ident, $source:ident, $target:ident| $body:expr) => {
        leaf!(|this: Object, source: Bytes, from: usize, length: usize, target: Bytes, to: usize| {
            let ($this, ($source, $target)) = (this, transfer((source, from), (target, to), length)?);
            // SAFETY: `mode` binds the fields first, to the types that are read, and the keys prove the instructions.
            unsafe {
                let $keys = Keys::of(this.follow(&CIPHER)?, $encrypts)?;
                $body;
            }
            length
        })
    };
}

fn whole_blocks(bytes: Bytes<'_>) -> Option<&[Block]> {
    let (blocks, rest) = groups(bytes);
    rest.is_empty().then_some(blocks)
}

/// For the subclasses of `FeedbackCipher`. GCM uses `CounterMode` too.
pub(super) fn mode(method: &Method) -> Option<Shortcut> {
    fn code_book<const ENCRYPTS: bool>() -> Shortcut {
        mode!(ENCRYPTS, |_, keys, source, target| {
            keys.code_book::<ENCRYPTS>(whole_blocks(source)?, whole_blocks(target)?)
        })
    }
    fn chained<const ENCRYPTS: bool>() -> Shortcut {
        mode!(ENCRYPTS, |this, keys, source, target| {
            keys.chained::<ENCRYPTS>(group(this.follow(&CHAIN)?)?, whole_blocks(source)?, whole_blocks(target)?)
        })
    }
    let (class, (Instance, action, "([BII[BI)I")) = (method.class(), signature(method)?) else { return None };
    CIPHER.bind_as(class, "embeddedCipher", "Lcom/sun/crypto/provider/SymmetricCipher;")?;
    match (class.name().as_bytes().strip_prefix(b"com/sun/crypto/provider/")?, action) {
        (b"ElectronicCodeBook", "implECBEncrypt") => Some(code_book::<ENCRYPT>()),
        (b"ElectronicCodeBook", "implECBDecrypt") => Some(code_book::<DECRYPT>()),
        (b"CipherBlockChaining", "implEncrypt") => CHAIN.bind_as(class, "r", "[B").map(|_| chained::<ENCRYPT>()),
        (b"CipherBlockChaining", "implDecrypt") => CHAIN.bind_as(class, "r", "[B").map(|_| chained::<DECRYPT>()),
        (b"CounterMode", "implCrypt") => {
            COUNTER.bind_as(class, "counter", "[B")?;
            PAD.bind_as(class, "encryptedCounter", "[B")?;
            PAD_USED.bind(class, "used", Kind::Int)?;
            Some(mode!(ENCRYPT, |this, keys, source, target| {
                let (counter, pad) = (group(this.follow(&COUNTER)?)?, this.follow(&PAD)?);
                keys.counted(counter, pad, this.field(&PAD_USED), source, target)?
            }))
        }
        _ => None,
    }
}
