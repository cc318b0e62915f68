//! The conversions that a lambda applies between its interface's types and its implementation's.

use runtime::classfile::{Assembler, Instruction};
use runtime::{Class, Env, Kind, Value};

use super::{Attempt, Usual, require};
use crate::boxes::{box_class, boxed_kind};

/// One step from a value's type towards another.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Cast(&'a Class),
    Widen(Kind, Kind),
    Box(Kind),
    /// Calls `intValue` or its like on this class.
    Unbox(&'a Class, Kind),
}

pub type Steps<'a> = Vec<Step<'a>>;

runtime::known! {
    mod number = "java/lang/Number" {}
}

/// From an argument of the erased type `erased`, which must be a `given`, to a parameter of type `wanted`.
pub fn argument<'a>(env: &'a Env, erased: &'a Class, given: &'a Class, wanted: &'a Class) -> Attempt<Steps<'a>> {
    require(given.is_subtype_of(erased))?;
    let mut steps = Vec::from_iter((erased != given).then_some(Step::Cast(given)));
    steps.extend(strict(env, given, wanted)?);
    Ok(steps)
}

/// From a result of type `given`, which must suit `wanted`, to that type's erasure.
pub fn result<'a>(env: &'a Env, given: &'a Class, wanted: &'a Class, erased: &'a Class) -> Attempt<Steps<'a>> {
    require(wanted.is_subtype_of(erased))?;
    Ok(match (given.kind(), wanted.kind()) {
        (_, Kind::Void) => Vec::new(),
        (Kind::Reference, Kind::Reference) => {
            Vec::from_iter((!given.is_subtype_of(erased)).then_some(Step::Cast(erased)))
        }
        (Kind::Reference, kind) if boxed_kind(given).is_none() => {
            let class =
                if matches!(kind, Kind::Boolean | Kind::Char) { box_class(kind).usual()? } else { &number::CLASS };
            vec![Step::Cast(class.get(env)?), Step::Unbox(class.get(env)?, kind)]
        }
        _ => strict(env, given, wanted)?,
    })
}

/// A conversion that needs no cast.
fn strict<'a>(env: &'a Env, from: &'a Class, to: &'a Class) -> Attempt<Steps<'a>> {
    let widen = |from: Kind| {
        // SAFETY: zero is also a null reference.
        let sample = unsafe { Value::from_slot(env, from, Default::default()) };
        sample.widen(to.kind()).map(|_| Step::Widen(from, to.kind())).usual()
    };
    match (from.is_primitive(), to.is_primitive()) {
        (false, false) => require(from.is_subtype_of(to)).map(|()| Vec::new()),
        (true, true) => Ok(vec![widen(from.kind())?]),
        (true, false) => {
            require(box_class(from.kind()).usual()?.get(env)?.is_subtype_of(to)).map(|()| vec![Step::Box(from.kind())])
        }
        (false, true) => {
            let kind = boxed_kind(from).usual()?;
            Ok(vec![Step::Unbox(from, kind), widen(kind)?])
        }
    }
}

pub fn emit(code: &mut Assembler<'_, '_>, steps: &[Step<'_>]) {
    for &step in steps {
        match step {
            Step::Cast(class) => code.checkcast(class.name()),
            Step::Widen(from, to) if from.computational() == to.computational() => continue,
            Step::Widen(from, to) => code.op(Instruction::Convert(from.computational(), to)),
            Step::Box(kind) => {
                let Some(class) = box_class(kind).map(|class| class.name()) else { continue };
                code.invokestatic(class, "valueOf", format!("({})L{class};", char::from(kind.letter())))
            }
            Step::Unbox(class, kind) => {
                code.invokevirtual(class.name(), format!("{kind}Value"), format!("(){}", char::from(kind.letter())))
            }
        };
    }
}
