//! The hooks of a stepped method.

use constpool::Kind;

use super::{Exit, Instruction, Next, Registers, Resume};
use crate::stack::Position;
use crate::{Thread, Thrown, Value};

pub struct Pushed;

impl Instruction for Pushed {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.slow(|thread, at| {
            thread.host().frame_pushed(at.fp.method());
            Ok(at.next(1))
        })
    }
}

/// `depth` of the operand stack.
pub struct Step;

impl Instruction for Step {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.slow(step)
    }
}

unsafe fn step(thread: &Thread, at: Position) -> Result<Resume, Thrown> {
    let (method, (code, cell)) = (at.fp.method(), at.code().unwrap_unchecked());
    let maps = code.maps(method);
    let stack = usize::from(code.stack)..usize::from(code.stack + at.ip.read::<u16>(0));
    let mut second_half = false;
    let values = maps.kinds(cell).iter().take(stack.end).enumerate().map(|(slot, &kind)| {
        let kind = if second_half { Kind::Void } else { kind };
        second_half = kind.slots() == 2;
        Value::new(at.fp.slot(slot).read(), kind)
    });
    let values: Vec<Value> = values.collect();
    let (locals, stack) = (&values[..maps.locals], &values[stack]);
    thread.host().step(thread, crate::Step { method, bci: code.notes[cell].bci, locals, stack })?;
    Ok(at.next(1))
}

/// `value`, which the method is about to return.
pub struct Popped;

impl Instruction for Popped {
    #[inline(always)]
    unsafe fn run<N: Next>(r: Registers) -> Exit {
        r.slow(|thread, at| {
            let method = at.fp.method();
            thread
                .host()
                .frame_popped(method, Ok(method.descriptor().result().map(|ty| Value::new(at.get(0), ty.kind()))));
            Ok(at.next(1))
        })
    }
}
