//! The key stream of ChaCha20.

use chacha20::cipher::{Array, StreamCipherCore};
use chacha20::variants::Ietf;
use chacha20::{ChaChaCore, KeyIvInit, R20};
use runtime::Method;
use runtime::interp::Shortcut;

use crate::intrinsics::blocks::Receiver::Static;
use crate::intrinsics::blocks::{Bytes, group, mix, signature, transfer};
use crate::intrinsics::leaf::leaf;

const BLOCK: usize = 64;
/// The library takes as many blocks as it is given. More would be wasted on a short message.
const BATCH: usize = 8;

/// For `ChaCha20Cipher`.
pub(super) fn cipher(method: &Method) -> Option<Shortcut> {
    Some(match signature(method)? {
        (Static, "implChaCha20Block", "([I[B)I") => leaf!(|state: &[u32], target: Bytes| {
            let (target, state) = (group::<_, { BATCH * BLOCK }>(target)?, state.first_chunk::<16>()?);
            let (key, counter, nonce) = (&state[4..12], state[12], &state[13..]);
            // Java takes the counter past its end, a block at a time.
            counter.checked_add(BATCH as u32)?;
            let mut core =
                ChaChaCore::<R20, Ietf>::new_from_slices(bytemuck::cast_slice(key), bytemuck::cast_slice(nonce))
                    .ok()?;
            core.set_block_pos(counter);
            let mut stream = [0; BATCH * BLOCK];
            core.write_keystream_blocks(Array::slice_as_chunks_mut(&mut stream).0);
            target.set(stream);
            stream.len()
        }),
        (Static, "xor", "([BI[BI[BII)V") => {
            leaf!(|mask: Bytes, at: usize, source: Bytes, from: usize, target: Bytes, to: usize, length: usize| {
                let (mask, _) = transfer((mask, at), (target, to), length)?;
                let (source, target) = transfer((source, from), (target, to), length)?;
                mix(target, source, mask)
            })
        }
        _ => return None,
    })
}
