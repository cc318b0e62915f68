//! `Math`, and the bit operations of `Integer` and `Long`.

use runtime::Kind;
use runtime::interp::{Intrinsic, Shortcut};

use super::leaf::leaf;

/// For `StrictMath`, and what `Math` shares with it: the functions that have only one right answer.
pub(super) fn exact(name: &str, descriptor: &str, first: Kind) -> Option<Shortcut> {
    Some(match (name, descriptor) {
        ("sqrt", _) => Shortcut::Intrinsic(Intrinsic::Sqrt),
        ("min", _) => Shortcut::Intrinsic(Intrinsic::Min(first)),
        ("max", _) => Shortcut::Intrinsic(Intrinsic::Max(first)),
        ("abs", _) => Shortcut::Intrinsic(Intrinsic::Abs(first)),
        ("multiplyHigh", _) => Shortcut::Intrinsic(Intrinsic::MultiplyHigh),
        ("floor", "(D)D") => leaf!(|x: f64| x.floor()),
        ("ceil", "(D)D") => leaf!(|x: f64| x.ceil()),
        ("rint", "(D)D") => leaf!(|x: f64| x.round_ties_even()),
        ("fma", "(DDD)D") => leaf!(|a: f64, b: f64, c: f64| a.mul_add(b, c)),
        _ => return None,
    })
}

/// For `Math`, whose other functions may be any within one ulp. The C library's are, and nearly always round
/// correctly, as HotSpot's do. Java decides the sign of a NaN, and the cases where C's `pow` returns 1 instead of one.
pub(super) fn approximate(name: &str, descriptor: &str) -> Option<Shortcut> {
    Some(match (name, descriptor) {
        ("sin", "(D)D") => leaf!(|x: f64| not_nan(small_angle(x)?.sin())?),
        ("cos", "(D)D") => leaf!(|x: f64| not_nan(small_angle(x)?.cos())?),
        ("tan", "(D)D") => leaf!(|x: f64| not_nan(small_angle(x)?.tan())?),
        ("exp", "(D)D") => leaf!(|x: f64| not_nan(x.exp())?),
        ("log", "(D)D") => leaf!(|x: f64| not_nan(x.ln())?),
        ("pow", "(DD)D") => leaf!(|base: f64, exponent: f64| not_nan(match exponent {
            2.0 => base * base,
            0.5 if base > 0.0 => base.sqrt(),
            _ => exponent.is_finite().then(|| base.powf(exponent))?,
        })?),
        _ => return None,
    })
}

/// glibc's reduction of angles over about 10^8 radians can be wrong by many ulps, so those fall back to `StrictMath`.
fn small_angle(radians: f64) -> Option<f64> {
    (radians.abs() < 1e8).then_some(radians)
}

fn not_nan(result: f64) -> Option<f64> {
    (!result.is_nan()).then_some(result)
}

/// For `Integer` and `Long`.
pub(super) fn bits(name: &str, first: Kind) -> Option<Shortcut> {
    Some(Shortcut::Intrinsic(match name {
        "bitCount" => Intrinsic::BitCount(first),
        "numberOfLeadingZeros" => Intrinsic::LeadingZeros(first),
        "numberOfTrailingZeros" => Intrinsic::TrailingZeros(first),
        "reverseBytes" => Intrinsic::ReverseBytes(first),
        "rotateLeft" => Intrinsic::RotateLeft(first),
        "rotateRight" => Intrinsic::RotateRight(first),
        _ => return None,
    }))
}
