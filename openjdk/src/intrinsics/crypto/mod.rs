//! The inner loops of the library's hashes and ciphers.

mod aes;
mod chacha;
mod digests;
mod ghash;
mod md5;
mod poly1305;

use runtime::Method;
use runtime::interp::Shortcut;

pub(super) fn shortcut(method: &Method) -> Option<Shortcut> {
    match method.class().name().as_bytes() {
        b"sun/security/provider/DigestBase"
        | b"sun/security/provider/MD5"
        | b"sun/security/provider/SHA"
        | b"sun/security/provider/SHA2"
        | b"sun/security/provider/SHA3"
        | b"sun/security/provider/SHA5" => digests::digest(method),
        b"com/sun/crypto/provider/AESCrypt" => aes::cipher(method),
        b"com/sun/crypto/provider/CipherBlockChaining"
        | b"com/sun/crypto/provider/CounterMode"
        | b"com/sun/crypto/provider/ElectronicCodeBook" => aes::mode(method),
        b"com/sun/crypto/provider/ChaCha20Cipher" => chacha::cipher(method),
        b"com/sun/crypto/provider/GHASH" => ghash::authenticator(method),
        b"com/sun/crypto/provider/Poly1305" => poly1305::authenticator(method),
        _ => None,
    }
}
