//! Strategies, models and checkers for property tests of a VM's use of this crate.
//!
//! A checker takes the calling thread's [`JniEnv`] and drives it as C would, so the VM behind it can be any.

use std::cell::RefCell;
use std::ffi::CString;

use jni_sys::{JNIEnv, JNINativeInterface__24, jobject};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestCaseResult;

use crate::value::narrow;
use crate::{Function, JniEnv, Kind, Signature};

/// A call: its arguments and its result, each as a kind and a slot. A reference's slot is 0 for null, and otherwise 1.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// The arguments, without a receiver.
    pub arguments: Vec<(Kind, u64)>,
    /// The result, which is not a reference.
    pub result: (Kind, u64),
}

impl Invocation {
    /// The method's descriptor, with `Object` for each reference.
    pub fn descriptor(&self) -> String {
        let spell = |&(kind, _): &(Kind, u64)| match kind {
            Kind::Reference => "Ljava/lang/Object;".to_owned(),
            _ => char::from(kind.letter()).to_string(),
        };
        format!("({}){}", self.arguments.iter().map(spell).collect::<String>(), spell(&self.result))
    }
}

/// A value of one of these kinds. Floating values have any bits.
fn value(kinds: &[Kind]) -> impl Strategy<Value = (Kind, u64)> + use<> {
    (select(kinds.to_vec()), prop_oneof![4 => any::<u64>(), 1 => Just(0), 1 => Just(u64::MAX)])
        .prop_map(|(kind, bits)| (kind, if kind == Kind::Reference { bits & 1 } else { narrow(kind, bits) }))
}

/// Any call that the JVM allows. Most are about the size at which the registers run out; some are of the largest.
pub fn invocation() -> impl Strategy<Value = Invocation> {
    let argument = || value(&[&Kind::PRIMITIVES[..], &[Kind::Reference, Kind::Float, Kind::Double]].concat());
    let arguments = prop_oneof![9 => vec(argument(), 0..30), 1 => vec(argument(), 150..=Signature::MAX_SLOTS)];
    (arguments, value(&[&Kind::PRIMITIVES[..], &[Kind::Void]].concat())).prop_map(|(mut arguments, result)| {
        while arguments.iter().map(|(kind, _)| kind.slots()).sum::<usize>() > Signature::MAX_SLOTS {
            arguments.pop();
        }
        Invocation { arguments, result }
    })
}

/// The model of the calling convention: the words of a call, where the compiler puts them.
#[derive(Clone, Debug, Default)]
pub struct Placed {
    /// The integer registers after the fixed arguments.
    pub integers: Vec<u64>,
    /// The floating registers.
    pub floats: Vec<u64>,
    /// The stack, from the lowest address up.
    pub stack: Vec<u64>,
}

impl Placed {
    /// Places `arguments` after `fixed` integer ones.
    pub fn new(fixed: usize, arguments: impl IntoIterator<Item = (Kind, u64)>) -> Self {
        let mut placed = Self::default();
        for (kind, word) in arguments {
            match kind {
                Kind::Float | Kind::Double if placed.floats.len() < 8 => placed.floats.push(word),
                Kind::Float | Kind::Double => placed.stack.push(word),
                _ if fixed + placed.integers.len() < 6 => placed.integers.push(word),
                _ => placed.stack.push(word),
            }
        }
        placed
    }
}

/// What [`spy`] is to return, and what it saw.
#[derive(Default)]
struct Spied {
    result: u64,
    stack_words: usize,
    was_aligned: bool,
    seen: Placed,
}

thread_local!(static SPIED: RefCell<Spied> = RefCell::default());

#[repr(C)]
struct BothResults(u64, f64);

/// A native method of every signature: it takes all the argument registers, and the first word of the stack.
#[rustfmt::skip]
unsafe extern "C" fn spy(
    _: *mut JNIEnv, _: jobject, i0: u64, i1: u64, i2: u64, i3: u64,
    f0: f64, f1: f64, f2: f64, f3: f64, f4: f64, f5: f64, f6: f64, f7: f64, stack: *const u64,
) -> BothResults {
    SPIED.with_borrow_mut(|spied| {
        spied.was_aligned = stack.addr().is_multiple_of(16);
        spied.seen = Placed {
            integers: vec![i0, i1, i2, i3],
            floats: [f0, f1, f2, f3, f4, f5, f6, f7].map(f64::to_bits).to_vec(),
            // SAFETY: the model says that the call has this many words on the stack.
            stack: unsafe { std::slice::from_raw_parts(stack, spied.stack_words) }.to_vec(),
        };
        BothResults(spied.result, f64::from_bits(spied.result))
    })
}

/// Calls [`spy`] with the address of the arguments on the stack.
#[unsafe(naked)]
unsafe extern "C" fn spy_entry() {
    std::arch::naked_asm!("lea rax, [rsp + 8]", "push rax", "call {}", "pop rcx", "ret", sym spy)
}

/// Checks that [`Signature::call`] gives a C function the arguments of `invocation`, and brings its result back.
///
/// # Safety
/// `env` is the calling thread's, and the thread is outside the VM.
pub unsafe fn check_call(env: &JniEnv, invocation: &Invocation) -> TestCaseResult {
    let Invocation { arguments, result: (result_kind, result) } = invocation;
    let signature = Signature::from_kinds(arguments.iter().map(|&(kind, _)| kind), *result_kind)?;
    // The bits above a narrow value mean nothing, so they are set to show that nothing reads them.
    let unused_bits = |kind: Kind, width: usize| if kind.slots() == 1 { u64::MAX << (8 * width) } else { 0 };
    let padded = |&(kind, word): &(Kind, u64)| [word | unused_bits(kind, 4), 0].into_iter().take(kind.slots());
    let mut slots: Vec<u64> = arguments.iter().flat_map(padded).collect();

    let mut slot = slots.as_mut_ptr();
    let expected = arguments.iter().map(|&(kind, word)| {
        let own_slot = slot;
        slot = slot.wrapping_add(kind.slots());
        (kind, if kind == Kind::Reference { word * own_slot.addr() as u64 } else { word | unused_bits(kind, 4) })
    });
    let expected = Placed::new(2, expected);
    let returned = result | unused_bits(*result_kind, result_kind.size());
    SPIED.set(Spied { result: returned, stack_words: expected.stack.len(), ..Spied::default() });

    let function = Function::new(spy_entry as _).expect("functions are not null");
    env.host().enter();
    // SAFETY: the spy takes any signature and follows no reference, so no collector needs to know of them.
    let outcome = unsafe { signature.call(env, function, &mut 0, slots.as_mut_ptr()) };
    env.host().leave();

    let Spied { seen, was_aligned, .. } = SPIED.take();
    prop_assert!(was_aligned, "the stack was not aligned");
    prop_assert_eq!(&seen.integers[..expected.integers.len()], expected.integers);
    prop_assert_eq!(&seen.floats[..expected.floats.len()], expected.floats);
    prop_assert_eq!(seen.stack, expected.stack);
    prop_assert_eq!(outcome, Ok(*result));
    Ok(())
}

/// One thing that C does with local references.
#[derive(Clone, Debug)]
pub enum Step {
    /// Makes this many new objects.
    Make(usize),
    /// `NewLocalRef` on one of the live references.
    Copy(Index),
    /// `DeleteLocalRef` on one of the live references, in any frame.
    Delete(Index),
    /// `PushLocalFrame`.
    Push,
    /// `PopLocalFrame`, keeping one of the live references. Skipped if no frame was pushed.
    Pop(Option<Index>),
}

/// A native method's use of local references.
pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        4 => (1..4usize).prop_map(Step::Make),
        1 => (60..140usize).prop_map(Step::Make),
        2 => any::<Index>().prop_map(Step::Copy),
        6 => any::<Index>().prop_map(Step::Delete),
        2 => Just(Step::Push),
        2 => any::<Option<Index>>().prop_map(Step::Pop),
    ];
    vec(step, 0..40)
}

/// Runs `steps` as one native method beside a model, and checks that each live reference keeps its object, that the
/// collector is shown those and no others, and that none is left at the end. `collect` is called between steps.
///
/// # Safety
/// `env` is the calling thread's, and the thread is outside the VM.
pub unsafe fn check_local_references(env: &JniEnv, steps: &[Step], mut collect: impl FnMut()) -> TestCaseResult {
    let (host, raw) = (env.host(), env.as_raw());
    // SAFETY: the table has every entry of this version.
    let jni: &JNINativeInterface__24 = unsafe { &(**raw).v24 };
    let roots = || {
        let mut count = 0;
        host.enter();
        env.stack().for_each_slot(|_| count += 1);
        host.leave();
        count
    };
    let roots_before = roots();
    let mut body = || {
        // Each live reference, with the depth of its frame and the length of its string.
        let (mut live, mut depth) = (Vec::<(jobject, usize, usize)>::new(), 0);
        let pick = |live: &[_], index: &Index| (!live.is_empty()).then(|| index.index(live.len()));
        for step in steps {
            // SAFETY: only live references are used, as the JNI requires.
            unsafe {
                match step {
                    Step::Make(count) => (0..*count).for_each(|_| {
                        let text = CString::new("x".repeat(live.len() % 61)).unwrap_or_default();
                        live.push(((jni.NewStringUTF)(raw, text.as_ptr()), depth, text.count_bytes()));
                    }),
                    Step::Copy(index) => {
                        let original = pick(&live, index).map(|index| live[index]);
                        live.extend(original.map(|(it, _, len)| ((jni.NewLocalRef)(raw, it), depth, len)));
                    }
                    Step::Delete(index) => {
                        pick(&live, index)
                            .into_iter()
                            .for_each(|index| (jni.DeleteLocalRef)(raw, live.remove(index).0));
                    }
                    Step::Push => {
                        prop_assert_eq!((jni.PushLocalFrame)(raw, 4), 0);
                        depth += 1;
                    }
                    Step::Pop(_) if depth == 0 => {}
                    Step::Pop(index) => {
                        let kept = index.and_then(|index| pick(&live, &index)).map(|index| live[index]);
                        let survivor = (jni.PopLocalFrame)(raw, kept.map_or(std::ptr::null_mut(), |it| it.0));
                        depth -= 1;
                        live.retain(|&(_, its_depth, _)| its_depth <= depth);
                        live.extend(kept.map(|(.., len)| (survivor, depth, len)));
                    }
                }
                collect();
                for &(reference, _, len) in &live {
                    prop_assert_eq!((jni.GetStringLength)(raw, reference) as usize, len);
                }
            }
            prop_assert_eq!(roots(), roots_before + live.len());
        }
        Ok(())
    };
    host.enter();
    let outcome = env.with_frame(|| {
        host.leave();
        let outcome = body();
        host.enter();
        outcome
    });
    host.leave();
    outcome?;
    prop_assert_eq!(roots(), roots_before);
    Ok(())
}
