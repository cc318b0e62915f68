//! Calls from C to Java.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::Write;

use parking_lot::Mutex;
use runtime::classfile::MethodDescriptor;
use runtime::heap::{Owner, Root};
use runtime::interp::{self, Slot};
use runtime::native::{ForeignError, Function, Upcall};
use runtime::{Env, NativeTable, Obj, Result, Vm, natives};
use smallvec::SmallVec;

use super::{Placed, refuse};
use crate::invoke::{member_name, method_handle};
use crate::libjvm;
use crate::library::OpenJdk;

runtime::known! {
    mod registers = "jdk/internal/foreign/abi/UpcallLinker$CallRegs" {
        ARGUMENTS: Reference = "argRegs";
        RESULTS: Reference = "retRegs";
    }
}

pub const LINKER: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "makeUpcallStub" => make_stub,
};

pub const STUBS: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "freeUpcallStub0" => free_stub,
};

/// The stubs whose arenas are open, by address, each with the root of its method handle.
#[derive(Default)]
pub struct Stubs(Mutex<HashMap<i64, (StubOwner, Root)>>);

/// Dropping it frees the stub's code.
type StubOwner = Box<dyn Send>;

/// What a stub calls.
struct Target {
    vm: &'static Vm,
    handle: Root,
    invoker: &'static interp::Method,
}

fn make_stub(env: &Env, handle: Obj<'_>, _abi: Obj<'_>, registers: Obj<'_>) -> Result<i64> {
    let (vm, type_) = (env.non_null(libjvm::vm())?, env.non_null(method_handle::TYPE.get(env, handle))?);
    let arguments = env.non_null(registers::ARGUMENTS.get(env, registers))?;
    let placed = Placed::new(env, type_, arguments, env.non_null(registers::RESULTS.get(env, registers))?)?;
    let descriptor = member_name::descriptor(env, type_)?;
    let descriptor = env.well_formed(MethodDescriptor::parse(&descriptor))?;
    let invoker = env.non_null(vm.handle_method(method_handle::INVOKE_BASIC.get(env)?, descriptor))?;
    // SAFETY: a handle's object is current.
    let handle = unsafe { vm.heap().new_root(Owner::IMMORTAL, env.raw(handle)) };
    let target = Target { vm, handle, invoker };
    let upcall = Upcall::new(placed.layout(), move |arguments| target.call(arguments));
    register_stub(env, upcall.map(|upcall| (upcall.function(), upcall)), handle)
}

/// Keeps a stub and the root of its method handle until `freeUpcallStub0`, and returns the stub's address.
pub fn register_stub(
    env: &Env,
    stub: Result<(Function, impl Send + 'static), ForeignError>,
    handle: Root,
) -> Result<i64> {
    let (function, owner) = stub.map_err(|error| {
        // SAFETY: the stub's closure, which was the root's only user, is gone.
        unsafe { env.vm().heap().free_root(handle) };
        refuse(env, error)
    })?;
    let address = function.address().expose_provenance() as i64;
    OpenJdk::of(env).upcalls.0.lock().insert(address, (Box::new(owner), handle));
    Ok(address)
}

fn free_stub(env: &Env, address: i64) -> bool {
    let stub = OpenJdk::of(env).upcalls.0.lock().remove(&address);
    // SAFETY: no call may begin after this, and one that has begun holds the method handle in its frame.
    stub.map(|(_, handle)| unsafe { env.vm().heap().free_root(handle) }).is_some()
}

impl Target {
    fn call(&self, arguments: &[u64]) -> u64 {
        run_upcall(self.vm, |env| {
            // SAFETY: the root is valid while the stub is, and the slots are of the handle's type.
            let result = unsafe {
                let mut slots = SmallVec::<[Slot; 16]>::from_elem(Slot::from_ref(self.handle.get()), 1);
                slots.extend(arguments.iter().copied().map(Slot::from_bits));
                env.thread().call(self.invoker, &slots)
            };
            result.map(Slot::bits)
        })
    }
}

/// Runs `call_java` on a thread that C code is running on, which is attached if necessary.
pub fn run_upcall(vm: &'static Vm, call_java: impl FnOnce(&Env) -> Result<u64> + Send) -> u64 {
    let Some(jni) = vm.java_vm().attach_for_life() else { give_up("cannot attach the calling thread") };
    // SAFETY: the environment is this thread's, and a thread with Java frames cannot detach.
    let env = unsafe { Env::from_jni(jni.as_ref().as_raw()) };
    // SAFETY: `env` is used only between `enter` and `leave`.
    let mutator = unsafe { env.thread() }.mutator();
    if mutator.is_inside() {
        give_up("a critical function called back into Java");
    }
    mutator.enter();
    let result = env.scope(|env| {
        // JNI code may have left one.
        let earlier = env.take_exception();
        let result = match call_java(env) {
            Ok(result) => result,
            // The VM has stopped, and this thread goes on unwinding once C has returned.
            Err(_) if vm.exit_status().is_some() => 0,
            // The library catches what the user's code throws, so this is a lack of stack or memory on the way.
            Err(_) => give_up(env.take_description()),
        };
        earlier.map(|earlier| env.throw(earlier));
        result
    });
    mutator.leave();
    result
}

/// C expects a result, and there is none to give.
fn give_up(cause: impl Display) -> ! {
    let _ = writeln!(std::io::stderr(), "Unrecoverable error in an upcall: {cause}");
    std::process::exit(1)
}
