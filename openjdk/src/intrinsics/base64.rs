//! Base64's runs of whole groups. Java keeps padding, line ends and errors.

use base64::Engine;
use base64::engine::Avx2;
use base64::engine::general_purpose::NO_PAD;
use runtime::Method;
use runtime::interp::Shortcut;

use super::blocks::Receiver::Instance;
use super::blocks::{Bytes, apart, signature};
use super::leaf::{Object, leaf};

// SAFETY: the leaves that use these are handed out only if the processor has AVX2.
static ENGINES: [Avx2; 2] = unsafe { [Avx2::standard_unchecked(NO_PAD), Avx2::url_safe_unchecked(NO_PAD)] };

/// The most text that one call decodes, so that it is still in the cache once it has been checked. Java calls again.
const STRETCH: usize = 16 << 10;

/// How many bytes at the start of `text` are in the alphabet.
#[target_feature(enable = "avx2")]
fn digits(text: &[u8], is_url: bool) -> usize {
    let signs = if is_url { b"-_" } else { b"+/" };
    let is_digit = |byte: u8| {
        ((byte | 0x20).wrapping_sub(b'a') < 26)
            | (byte.wrapping_sub(b'0') < 10)
            | (byte == signs[0])
            | (byte == signs[1])
    };
    // With no early exit inside it, a chunk is tested as one vector.
    let are_digits = |chunk: &&[u8; 32]| chunk.iter().fold(true, |all, &byte| all & is_digit(byte));
    let start = 32 * text.as_chunks().0.iter().take_while(are_digits).count();
    start + text[start..].iter().take_while(|&&byte| is_digit(byte)).count()
}

/// For `Base64.Encoder` and `Base64.Decoder`.
pub(super) fn coder(method: &Method) -> Option<Shortcut> {
    is_x86_feature_detected!("avx2").then_some(())?;
    Some(match signature(method)? {
        (Instance, "encodeBlock", "([BII[BIZ)V") => {
            leaf!(|_: Object, source: Bytes, from: usize, end: usize, target: Bytes, to: usize, is_url: bool| {
                let source = source.get(from..end).filter(|source| source.len().is_multiple_of(3))?;
                let target = target.get(to..to + source.len() / 3 * 4)?;
                apart(source, target, |bytes, text| ENGINES[usize::from(is_url)].encode_slice(bytes, text).ok())?
                    .map(drop)?
            })
        }
        (Instance, "decodeBlock", "([BII[BIZZ)I") => {
            leaf!(|_: Object, source: Bytes, from: usize, end: usize, target: Bytes, to: usize, is_url: bool| {
                apart(source.get(from..end)?, target.get(to..)?, |text, bytes| {
                    // SAFETY: the processor has AVX2.
                    let groups = unsafe { digits(&text[..text.len().min(STRETCH)], is_url) } / 4;
                    if groups == 0 {
                        return Some(0);
                    }
                    ENGINES[usize::from(is_url)].decode_slice(&text[..4 * groups], bytes.get_mut(..3 * groups)?).ok()
                })??
            })
        }
        _ => return None,
    })
}
