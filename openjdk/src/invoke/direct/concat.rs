//! `StringConcatFactory`. All sites with the same kinds of operands share one method. That turns objects and
//! floating-point numbers into strings, and calls a native that measures the parts and writes the result once.
//!
//! A site's appendix is its recipe, a `char[]`: the length and text of a literal, then the descriptor letter of an
//! operand, and so on until a last literal.

use std::collections::HashMap;
use std::ops::Range;

use parking_lot::Mutex;
use runtime::classfile::{Assembler, MethodFlags};
use runtime::interp::Slot;
use runtime::native::Text;
use runtime::{Arguments, Env, Kind, Linked, Method, Mutf8, Mutf8Buf, NativeFn, Obj, Outcome, Parameter, Result};
use smallvec::SmallVec;

use super::{Attempt, Plan, Site, Usual, builder, define, require};
use crate::lang::string;
use crate::library::OpenJdk;

const CLASS: &str = "java/lang/String$$Concat";
const OPERAND: u16 = 1;
const CONSTANT: u16 = 2;
/// The library refuses more.
const MAX_SLOTS: usize = 200;

/// The shared methods, by the kinds of their operands.
#[derive(Default)]
pub struct Joiners(Mutex<HashMap<Vec<Kind>, &'static Method>>);

/// Whether `method` is the native of a class made here.
pub fn is_joiner(method: &Method) -> bool {
    method.is_native() && method.class().is_hidden() && method.class().name().as_bytes().starts_with(CLASS.as_bytes())
}

/// The implementation of `method`, if it is that.
pub fn native(method: &Method) -> Option<NativeFn> {
    is_joiner(method).then_some(join)
}

pub(super) fn link<'a>(site: &Site<'a>) -> Attempt<Plan<'a>> {
    let returns_string = site.descriptor.result().is_some_and(|result| result.text() == "Ljava/lang/String;");
    require(returns_string && site.descriptor.slots() <= MAX_SLOTS)?;
    site.descriptor.parameters().try_for_each(|parameter| site.check_type_access(parameter.text()))?;
    let kinds: Vec<_> = site.descriptor.parameters().map(|parameter| parameter.kind()).collect();
    let appendix = Some(site.env.new_primitive_array(&recipe(site, &kinds)?)?);
    Ok(Plan::Call(Linked { invoker: joiner(site.env, kinds)?, appendix }))
}

fn recipe(site: &Site<'_>, kinds: &[Kind]) -> Attempt<Vec<u16>> {
    let mut texts = site.arguments.iter().map(|&index| site.pool.string(index).usual());
    let mut kinds = kinds.iter();
    let (mut recipe, mut literal) = (Vec::new(), Vec::new());
    let mut end_literal = |literal: &mut Vec<u16>, operand: Option<&Kind>| {
        recipe.push(u16::try_from(literal.len()).usual()?);
        recipe.append(literal);
        recipe.extend(operand.map(|&kind| u16::from(passed_as(kind).letter())));
        Attempt::Ok(())
    };
    for unit in texts.next().usual()??.utf16() {
        match unit {
            OPERAND => end_literal(&mut literal, Some(kinds.next().usual()?))?,
            CONSTANT => literal.extend(texts.next().usual()??.utf16()),
            _ => literal.push(unit),
        }
    }
    end_literal(&mut literal, None)?;
    require(kinds.next().is_none() && texts.next().is_none()).map(|()| recipe)
}

/// How the native gets an operand. A reference is a string by then.
fn passed_as(kind: Kind) -> Kind {
    match kind {
        Kind::Byte | Kind::Short => Kind::Int,
        Kind::Float | Kind::Double => Kind::Reference,
        _ => kind,
    }
}

fn joiner(env: &Env, kinds: Vec<Kind>) -> Attempt<&Method> {
    let joiners = &OpenJdk::of(env).joiners.0;
    if let Some(&known) = joiners.lock().get(&kinds) {
        return Ok(known);
    }
    let entry = format!("({}[C)Ljava/lang/String;", String::from_iter(kinds.iter().copied().map(Kind::erased)));
    let native =
        format!("([C{})Ljava/lang/String;", String::from_iter(kinds.iter().copied().map(passed_as).map(Kind::erased)));
    let mut class = builder(&Mutf8::encode(CLASS));
    class.declare_method(MethodFlags::STATIC | MethodFlags::NATIVE, "join", native.as_str());
    class.method(MethodFlags::STATIC, "concat", entry.as_str(), |code: &mut Assembler<'_, '_>| {
        code.aload(kinds.iter().map(|kind| kind.slots() as u16).sum());
        let mut slot = 0;
        for &kind in &kinds {
            code.load(kind, slot);
            slot += kind.slots() as u16;
            let descriptor = format!("({})Ljava/lang/String;", kind.erased());
            match kind {
                Kind::Reference => code.invokestatic("java/lang/StringConcatHelper", "stringOf", descriptor),
                Kind::Float | Kind::Double => code.invokestatic("java/lang/String", "valueOf", descriptor),
                _ => continue,
            };
        }
        code.invokestatic(CLASS, "join", native.as_str()).areturn();
    });
    let class = define(env, string::CLASS.get(env)?, &class)?;
    let method = class.declared_method(Mutf8::new(b"concat"), &Mutf8Buf::from(entry)).usual()?;
    // SAFETY: the boot loader keeps the class as long as the VM, which owns the table.
    Ok(joiners.lock().entry(kinds).or_insert(unsafe { &*std::ptr::from_ref(method) }))
}

enum Part<'a> {
    Literal(Range<usize>),
    String(Obj<'a>),
    Char(u16),
    Ascii(SmallVec<[u8; 24]>),
}

/// # Safety
/// The arguments are a recipe and the operands that it lists.
unsafe fn join(env: &Env, mut arguments: Arguments) -> Result<Slot> {
    // SAFETY: passed on to the caller. No slice of the heap is kept across the allocation.
    unsafe {
        let array = Obj::take(env, &mut arguments)?;
        let length = env.array_length(array).unwrap_or(0);
        let recipe = || std::slice::from_raw_parts(env.elements(array).cast::<u16>(), length);
        let (mut parts, mut at) = (SmallVec::<[Part<'_>; 8]>::new(), 0);
        while let Some(&length) = recipe().get(at) {
            let literal = at + 1..at + 1 + usize::from(length);
            let operand = recipe().get(literal.end).and_then(|&letter| Kind::from_letter(letter as u8));
            at = literal.end + 1;
            parts.extend((length > 0).then_some(Part::Literal(literal)));
            let number = |value: i64| Part::Ascii(itoa::Buffer::new().format(value).as_bytes().into());
            parts.push(match operand {
                None => break,
                Some(Kind::Boolean) => {
                    Part::Ascii(if bool::take(env, &mut arguments)? { "true" } else { "false" }.as_bytes().into())
                }
                Some(Kind::Char) => Part::Char(u16::take(env, &mut arguments)?),
                Some(Kind::Int) => number(i32::take(env, &mut arguments)?.into()),
                Some(Kind::Long) => number(i64::take(env, &mut arguments)?),
                Some(_) => Part::String(Obj::take(env, &mut arguments)?),
            });
        }
        let texts = || {
            parts.iter().map(|part| match part {
                Part::Literal(range) => Text::Utf16(&recipe()[range.clone()]),
                Part::String(string) => env.text(*string),
                Part::Char(unit) => Text::Utf16(std::slice::from_ref(unit)),
                Part::Ascii(bytes) => Text::Latin1(bytes),
            })
        };
        env.join_string(texts).into_slot(env)
    }
}
