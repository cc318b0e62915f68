//! A check that a call gives the same result however often it is suspended, moved and collected around.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use classfile::Instruction::*;
use classfile::{BinaryOp, ClassBuilder, Kind, MethodFlags, Version};
use heap::{Cause, Owner, Ref, Root};
use proptest::prelude::*;

use crate::memory::Objects;
use crate::sandbox::Sandbox;
use crate::{Arrays, Base, Frames, Slot, Thrown, Value};

const ERROR: &str = "java/lang/ArithmeticException";

/// What one of the pauses in a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pause {
    Returns,
    /// Into the arrays that the call was resumed from, if they have room.
    Suspends,
    SuspendsElsewhere,
    Collects,
}

/// A recursive call that holds locks, numbers and objects across pauses, and may throw through some of its frames.
#[derive(Clone, Debug)]
pub struct Interruptions {
    depth: i32,
    /// The depth that throws on its way back. Every fourth frame catches.
    thrower: i32,
    seed: i64,
    pauses: Vec<Pause>,
}

/// A strategy for [`Interruptions`].
pub fn interruptions() -> impl Strategy<Value = Interruptions> {
    use Pause::*;
    let pauses =
        prop::collection::vec(prop::sample::select(&[Returns, Returns, Suspends, SuspendsElsewhere, Collects]), 0..60);
    (0..30, 0..30, prop_oneof![Just(0), any::<i64>()], pauses)
        .prop_map(|(depth, thrower, seed, pauses)| Interruptions { depth, thrower, seed, pauses })
}

impl Interruptions {
    /// `descend(depth, seed)`, or `None` if it throws.
    fn expected(&self, depth: i32, seed: i64) -> Option<i64> {
        let inner = if depth == 0 { Some(0) } else { self.expected(depth - 1, seed.wrapping_mul(3)) };
        let inner = inner.or((depth % 4 == 0).then_some(-1))?;
        (depth != self.thrower).then_some((seed ^ inner).wrapping_add(depth.into()))
    }

    fn class(&self) -> Result<Vec<u8>, TestCaseError> {
        let (plain, native) = (MethodFlags::STATIC, MethodFlags::STATIC | MethodFlags::NATIVE);
        let mut main = ClassBuilder::new("Main", Version::java(5));
        main.declare_method(native, "pause", "(I)V");
        main.method(plain, "words", "(I)[J", |c| _ = c.iload(0).op(NewArray(Kind::Long)).areturn());
        main.method(plain, "references", "(I)[Ljava/lang/Object;", |c| {
            _ = c.iload(0).anewarray("java/lang/Object").areturn()
        });
        main.method(plain | MethodFlags::SYNCHRONIZED, "descend", "(IJ)J", |c| {
            let (back, goes_on, swallows) = (c.label(), c.label(), c.label());
            let pause = |c: &mut classfile::Assembler<'_, '_>| _ = c.iload(0).invokestatic("Main", "pause", "(I)V");
            c.iload(0).op(NewArray(Kind::Int)).astore(3).lconst(0).lstore(4);
            pause(c);
            let start = c.iload(0).ifeq(back).here();
            c.iload(0)
                .iconst(1)
                .op(Binary(BinaryOp::Sub, Kind::Int))
                .lload(1)
                .lconst(3)
                .op(Binary(BinaryOp::Mul, Kind::Long));
            let handler = c.invokestatic("Main", "descend", "(IJ)J").lstore(4).goto(back).here();
            c.catch(start, handler, handler, ERROR);
            c.iload(0).iconst(3).op(Binary(BinaryOp::And, Kind::Int)).ifeq(swallows).athrow();
            c.bind(swallows).op(Pop).lconst(-1).lstore(4).bind(back);
            pause(c);
            c.iload(0).iconst(self.thrower).op(Binary(BinaryOp::Sub, Kind::Int)).ifne(goes_on);
            c.iconst(1).iconst(0).op(Binary(BinaryOp::Div, Kind::Int)).op(Pop);
            c.bind(goes_on).lload(1).lload(4).op(Binary(BinaryOp::Xor, Kind::Long));
            c.aload(3).op(ArrayLength).op(Convert(Kind::Int, Kind::Long)).op(Binary(BinaryOp::Add, Kind::Long));
            c.return_kind(Kind::Long);
        });
        Ok(main.finish()?)
    }

    /// Makes the call several times in a new `sandbox`, and checks its result, and its frames and locks at each pause.
    pub fn check(&self, sandbox: &Sandbox) -> Result<(), TestCaseError> {
        /// The first run links the code, and a compiler has its turn in the later ones.
        const RUNS: usize = 3;
        // SAFETY: the only exception that is set is null.
        let thread = unsafe { sandbox.thread() };
        // SAFETY: null is always current.
        let roots = [(); 2].map(|()| unsafe { thread.mutator().heap().new_root(Owner::IMMORTAL, Ref::NULL) });
        let (pauses, is_resuming, is_suspended, is_wrong) = Default::default();
        let (base, depth) = (thread.next_base(), self.depth);
        let call = Rc::new(Coroutine { base, depth, pauses, roots, is_resuming, is_suspended, is_wrong });
        let shared = call.clone();
        // SAFETY: the code is type-safe, and the native method returns nothing.
        unsafe {
            sandbox.define(self.class()?)?;
            sandbox.bind("Main.pause", move |sandbox, arguments| shared.pause(sandbox, arguments[0].int()));
        }
        for _ in 0..RUNS {
            call.pauses.replace(self.pauses.clone());
            let first = sandbox.call("Main", "descend", &[Value::Int(self.depth), Value::Long(self.seed)]);
            let mut result = first.ok().map(Value::slot);
            while call.is_suspended.take() {
                prop_assert_eq!((sandbox.capture_stack_trace().len(), thread.locks().len()), (0, 0));
                thread.mutator().collect(Cause::Explicit);
                // SAFETY: the arrays are as `suspend` filled them.
                unsafe {
                    let (frames, locks) =
                        thread.inspect_suspended(call.arrays(), |all, held| (all.count(), held.len()));
                    prop_assert_eq!(locks, frames - 1);
                    result = thread.resume(call.arrays(), || call.is_resuming.set(true)).ok();
                }
                thread.exception().set(Ref::NULL);
            }
            prop_assert_eq!((result.map(Slot::long), thread.locks().len()), (self.expected(self.depth, self.seed), 0));
            prop_assert!(!call.is_wrong.get(), "a walk has not shown the call's frames");
        }
        Ok(())
    }
}

struct Coroutine {
    base: Base,
    depth: i32,
    pauses: RefCell<Vec<Pause>>,
    roots: [Root; 2],
    is_resuming: Cell<bool>,
    is_suspended: Cell<bool>,
    is_wrong: Cell<bool>,
}

impl Coroutine {
    fn arrays(&self) -> Arrays {
        // SAFETY: the roots are never freed.
        unsafe { Arrays { words: self.roots[0].get(), references: self.roots[1].get() } }
    }

    /// Whether the frames below the native method's are those of `descend`, from `level` up.
    fn are_right(&self, frames: Frames<'_>, level: i32) -> bool {
        // SAFETY: the method reads its depth after each call, and never assigns to it.
        frames.skip(1).map(|frame| unsafe { frame.argument(0) }.int()).eq(level..=self.depth)
    }

    fn pause(&self, sandbox: &Sandbox, level: i32) -> Result<Slot, Thrown> {
        // SAFETY: no exception is set, and a native method may collect.
        let thread = unsafe { sandbox.thread() };
        let pause = if self.is_resuming.take() { None } else { self.pauses.borrow_mut().pop() };
        // SAFETY: the top frame is this native method's.
        let frames = unsafe { thread.frames() };
        if pause == Some(Pause::Collects) {
            thread.mutator().collect(Cause::Explicit);
        }
        self.is_wrong.set(self.is_wrong.get() || !self.are_right(frames, level));
        let Some(pause @ (Pause::Suspends | Pause::SuspendsElsewhere)) = pause else { return Ok(Slot::ZERO) };
        // SAFETY: this is a native method of the call at `base`, and the arrays get the room asked for.
        unsafe {
            let capture = thread.capture(self.base)?.expect("no native frame is in between");
            for (root, (maker, needed)) in
                self.roots.iter().zip([("words", capture.words()), ("references", capture.references())])
            {
                let room =
                    Some(root.get()).filter(|array| !array.is_null()).map(|it| Objects::of(thread).length(it) as usize);
                if pause == Pause::SuspendsElsewhere || room.is_none_or(|room| room < needed) {
                    let made =
                        sandbox.call("Main", maker, &[Value::Int(2 * needed as i32)]).expect("the heap has room");
                    thread.mutator().heap().set_root(*root, made.slot().reference());
                }
            }
            self.is_suspended.set(true);
            Err(thread.suspend(&capture, self.arrays()))
        }
    }
}
