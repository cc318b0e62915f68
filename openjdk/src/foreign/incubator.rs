//! JDK 17's `CLinker`. The library moves the arguments and results through a buffer that has a word for each register.

use std::{ptr, slice};

use runtime::heap::Owner;
use runtime::native::{ArgumentRegisters, Function, RegisterUpcall, ResultRegisters, call_with_registers};
use runtime::{Env, KnownField, NativeTable, Obj, Reference, Result, args, natives};

use super::refuse;
use super::upcall::{register_stub, run_upcall};
use crate::libjvm;

runtime::known! {
    mod invoker = "jdk/internal/foreign/abi/ProgrammableInvoker" {
        USE_INTRINSICS: bool = "USE_INTRINSICS";
    }
    mod handler = "jdk/internal/foreign/abi/ProgrammableUpcallHandler" {
        INVOKE = "invoke" "(Ljava/lang/invoke/MethodHandle;J)V";
    }
    mod layout = "jdk/internal/foreign/abi/BufferLayout" {
        SIZE: i64 = "size";
        TARGET: i64 = "arguments_next_pc";
        STACK_SIZE: i64 = "stack_args_bytes";
        STACK_ADDRESS: i64 = "stack_args";
        ARGUMENT_OFFSETS: Reference = "input_type_offsets";
        RESULT_OFFSETS: Reference = "output_type_offsets";
    }
}

pub const INVOKER: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "generateAdapter" => create_adapter,
    "invokeNative" => invoke_native,
};

pub const UPCALL_HANDLER: NativeTable = natives! {
    "registerNatives" => |_: &Env| (),
    "supportsOptimizedUpcalls" => |_: &Env| false,
    "allocateUpcallStub" => create_upcall_stub,
};

const WORD_SIZE: usize = size_of::<u64>();

/// A `BufferLayout`. Each index counts words.
struct BufferLayout {
    word_count: usize,
    target_index: usize,
    stack_size_index: usize,
    stack_address_index: usize,
    argument_indices: Vec<usize>,
    result_indices: Vec<usize>,
}

impl BufferLayout {
    fn read(env: &Env, object: Obj<'_>) -> Result<Self> {
        let get_index = |field: &KnownField<i64>| field.get(env, object) as usize / WORD_SIZE;
        // The offsets are those of the first integer register and of the first vector register, which takes two words.
        let get_register_indices = |field: &KnownField<Reference>, integer_count: usize, vector_count: usize| {
            let offsets = env.integers(env.non_null(field.get(env, object))?)?;
            let [integers, vectors] = env.non_null(offsets.first_chunk())?.map(|offset| offset as usize / WORD_SIZE);
            Ok((integers..).take(integer_count).chain((vectors..).step_by(2).take(vector_count)).collect())
        };
        Ok(Self {
            word_count: get_index(&layout::SIZE),
            target_index: get_index(&layout::TARGET),
            stack_size_index: get_index(&layout::STACK_SIZE),
            stack_address_index: get_index(&layout::STACK_ADDRESS),
            argument_indices: get_register_indices(&layout::ARGUMENT_OFFSETS, 6, 8)?,
            result_indices: get_register_indices(&layout::RESULT_OFFSETS, 2, 2)?,
        })
    }
}

/// Returns the address of a `BufferLayout` that is never freed. The library asks once for each calling convention.
fn create_adapter(env: &Env, _abi: Obj<'_>, layout: Obj<'_>) -> Result<i64> {
    // The library reads this only after it has an adapter. It then links each call to `invokeNative` alone.
    invoker::USE_INTRINSICS.set(env, env.mirror(invoker::CLASS.get(env)?), false);
    Ok(Box::into_raw(Box::new(BufferLayout::read(env, layout)?)).expose_provenance() as i64)
}

fn invoke_native(env: &Env, adapter: i64, buffer_address: i64) -> Result<()> {
    // SAFETY: the library passes the result of `create_adapter`, and a buffer of that layout which it owns.
    let (layout, buffer) = unsafe {
        let layout = &*ptr::with_exposed_provenance::<BufferLayout>(adapter as usize);
        let buffer = ptr::with_exposed_provenance_mut::<u64>(buffer_address as usize);
        (layout, slice::from_raw_parts_mut(buffer, layout.word_count))
    };
    let registers: ArgumentRegisters = std::array::from_fn(|register| buffer[layout.argument_indices[register]]);
    let stack_address = ptr::with_exposed_provenance::<u64>(buffer[layout.stack_address_index] as usize);
    let stack_words = match buffer[layout.stack_size_index] as usize / WORD_SIZE {
        0 => &[],
        // SAFETY: the library has filled that many words, and keeps them until this returns.
        word_count => unsafe { slice::from_raw_parts(stack_address, word_count) },
    };
    let function = env.non_null(Function::new(ptr::with_exposed_provenance(buffer[layout.target_index] as usize)))?;
    // SAFETY: the program that linked the function guarantees its signature.
    let results = env.outside(|| unsafe { call_with_registers(function, &registers, stack_words) });
    let results = results.map_err(|error| refuse(env, error))?;
    layout.result_indices.iter().zip(results).for_each(|(&index, word)| buffer[index] = word);
    Ok(())
}

fn create_upcall_stub(env: &Env, handle: Obj<'_>, _abi: Obj<'_>, layout: Obj<'_>) -> Result<i64> {
    let (vm, layout) = (env.non_null(libjvm::vm())?, BufferLayout::read(env, layout)?);
    // SAFETY: a handle's object is current.
    let root = unsafe { vm.heap().new_root(Owner::IMMORTAL, env.raw(handle)) };
    let upcall = RegisterUpcall::new(move |registers, stack_address| -> ResultRegisters {
        let mut buffer = vec![0_u64; layout.word_count];
        layout.argument_indices.iter().zip(registers).for_each(|(&index, &word)| buffer[index] = word);
        buffer[layout.stack_address_index] = stack_address.expose_provenance() as u64;
        let buffer_address = buffer.as_mut_ptr().expose_provenance() as i64;
        // SAFETY: the root is valid while the stub is.
        run_upcall(vm, |env| handler::INVOKE.call(env, args![unsafe { env.rooted(root) }, buffer_address]).map(|_| 0));
        std::array::from_fn(|register| buffer[layout.result_indices[register]])
    });
    register_stub(env, upcall.map(|upcall| (upcall.function(), upcall)), root)
}
