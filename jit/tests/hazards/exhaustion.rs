//! A frame with a removed object is deoptimised while the heap is full.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use classfile::{Assembler, BinaryOp, ClassBuilder, FieldFlags, Instruction, Kind, MethodFlags, Version};
use cortado_jit::{Host, Jit, Options};
use heap::{Owner, Ref, Root, Shape};
use interp::compiler::Compiler;
use interp::sandbox::{self, Sandbox};
use interp::{Method, Slot, Value};
use proptest::prelude::*;

const FIELDS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
/// What `T.run` returns if the error has reached it with no lock held.
const UNHANDLED: Value = Value::Int(-1);

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    /// How many `monitorenter`s surround the call that exhausts the heap. More than one makes the locking unstructured.
    lock_count: usize,
    /// Whether the method with the handler is `synchronized`, and whether the one that it inlines is.
    is_synchronized: [bool; 2],
    has_reserve: bool,
}

pub fn generate_scenario() -> impl Strategy<Value = Scenario> {
    (0..3usize, any::<[bool; 2]>(), any::<bool>()).prop_map(|(lock_count, is_synchronized, has_reserve)| Scenario {
        lock_count,
        is_synchronized,
        has_reserve,
    })
}

/// Keeps `T.run`, which is the first method of its class, in the interpreter.
struct ExcludeRun;

// SAFETY: it gives no answers about classes.
unsafe impl Host for ExcludeRun {
    fn is_excluded(&self, method: &Method) -> bool {
        method.is_static() && method.host() == 0
    }
}

impl Scenario {
    /// `T.run(value)` exhausts the heap if `value` is positive. The handler in `T.work` then returns the fields' sum.
    fn assemble_classes(self) -> [Vec<u8>; 2] {
        let [mut holder, mut main] = ["Holder", "T"].map(|name| ClassBuilder::new(name, Version::java(5)));
        FIELDS.into_iter().for_each(|name| _ = holder.field(FieldFlags::PUBLIC, name, "I"));
        holder.default_constructor();
        let [outer_flags, inner_flags] = self.is_synchronized.map(|is_synchronized| match is_synchronized {
            true => MethodFlags::STATIC | MethodFlags::SYNCHRONIZED,
            false => MethodFlags::STATIC,
        });
        main.method(MethodFlags::STATIC, "run", "(I)I", |code| {
            let start = code.here();
            let handler = code.iload(0).invokestatic("T", "work", "(I)I").ireturn().here();
            code.catch_all(start, handler, handler);
            code.op(Instruction::Pop).invokestatic("T", "release", "()V").iconst(-1);
            code.invokestatic("T", "countLocks", "()I").op(Instruction::Binary(BinaryOp::Sub, Kind::Int)).ireturn();
        });
        main.method(outer_flags, "work", "(I)I", |code| {
            let repeat = |code: &mut Assembler<'_, '_>, op| (0..self.lock_count).for_each(|_| _ = code.aload(2).op(op));
            code.construct("Holder").astore(1).ldc_class("Holder").astore(2);
            FIELDS.into_iter().for_each(|name| _ = code.aload(1).iload(0).putfield("Holder", name, "I"));
            repeat(code, Instruction::MonitorEnter);
            let start = code.here();
            let end = code.iload(0).invokestatic("T", "forward", "(I)V").here();
            repeat(code, Instruction::MonitorExit);
            // The constant stays unresolved until `value` is negative, which therefore takes an exit.
            let done = code.label();
            code.iload(0).ifeq(done).ldc_class("T").op(Instruction::Pop).bind(done);
            let handler = code.iconst(0).ireturn().here();
            code.catch_all(start, end, handler);
            repeat(code.op(Instruction::Pop), Instruction::MonitorExit);
            code.invokestatic("T", "release", "()V").iconst(0);
            FIELDS.into_iter().for_each(|name| _ = code.aload(1).getfield("Holder", name, "I").iadd());
            code.ireturn();
        });
        main.method(inner_flags, "forward", "(I)V", |code| {
            code.iload(0).invokestatic("T", "exhaust", "(I)V").return_kind(Kind::Void);
        });
        for (name, descriptor) in [("exhaust", "(I)V"), ("release", "()V"), ("countLocks", "()I")] {
            main.declare_method(MethodFlags::STATIC | MethodFlags::NATIVE, name, descriptor);
        }
        [holder, main].map(|class| class.finish().unwrap())
    }

    pub fn check(self) -> Result<(), TestCaseError> {
        let sandbox =
            Sandbox::new(sandbox::Options { heap: heap::Config::with_max_size(4 << 20), ..Default::default() })?;
        let jit = Jit::attach(&sandbox, Options::default().eager(), Box::new(ExcludeRun));
        let (fillers, is_compiled) = (Rc::new(RefCell::new(Vec::new())), Rc::new(Cell::new(false)));
        let (released, observed) = (fillers.clone(), is_compiled.clone());
        // SAFETY: the code is type-safe, the native methods return no references, and each root is freed once.
        unsafe {
            self.assemble_classes().into_iter().try_for_each(|class| sandbox.define(class))?;
            sandbox.bind("T.countLocks", |sandbox, _| Ok(Slot::from_int(sandbox.thread().locks().len() as i32)));
            sandbox.bind("T.release", move |sandbox, _| {
                released.take().into_iter().for_each(|root| sandbox.thread().mutator().heap().free_root(root));
                Ok(Slot::ZERO)
            });
            sandbox.bind("T.exhaust", move |sandbox, arguments| {
                observed.set(sandbox.thread().frames().nth(2).is_some_and(|work| work.is_compiled()));
                if arguments[0].int() <= 0 {
                    return Ok(Slot::ZERO);
                }
                fillers.replace(fill_heap(sandbox));
                Err(sandbox.throw("java/lang/OutOfMemoryError"))
            });
        }
        let run = |value| sandbox.call("T", "run", &[Value::Int(value)]);
        // SAFETY: the mutator is the calling thread's.
        let mutator = unsafe { sandbox.thread() }.mutator();
        // The exit for the negative value allocates the reserve.
        [0; 8].into_iter().chain([-1, 0, 0, 0]).try_for_each(|value| run(value).map(drop))?;
        let reserve = jit.get_reserve().expect("the holder has been removed");
        // SAFETY: the root is valid, and null is always current.
        unsafe {
            prop_assert!(!reserve.get().is_null());
            if !self.has_reserve {
                mutator.heap().set_root(reserve, Ref::NULL);
            }
        }
        let expected = if self.has_reserve { Value::Int(7 * FIELDS.len() as i32) } else { UNHANDLED };
        prop_assert_eq!((run(7)?, is_compiled.get()), (expected, true));
        Ok(())
    }
}

/// Leaves the heap with room for two exceptions, and none for a `Holder`. Returns the roots of what it has allocated.
fn fill_heap(sandbox: &Sandbox) -> Vec<Root> {
    // SAFETY: the mutator is the calling thread's.
    let mutator = unsafe { sandbox.thread() }.mutator();
    let shape = mutator.heap().define_shape(Shape::array(1), Owner::IMMORTAL).unwrap();
    // SAFETY: each array is new.
    let allocate =
        |length| Some(unsafe { mutator.heap().new_root(Owner::IMMORTAL, mutator.alloc_array(shape, length).ok()?) });
    let spare = allocate(8).unwrap();
    let lengths = [1 << 17, 1 << 13, 1 << 9, 1 << 5, 0].into_iter();
    let fillers = lengths.flat_map(|length| std::iter::from_fn(move || allocate(length))).collect();
    // SAFETY: the root is not used again.
    unsafe { mutator.heap().free_root(spare) };
    fillers
}
