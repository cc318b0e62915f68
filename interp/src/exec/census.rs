//! In a build with `CORTADO_CENSUS` set, samples the runs of instructions that follow each other with no jump, call or return. Each goes
//! on one line of the file that it names at run time, for `tools/sequences.py`.

use std::cell::{Cell, RefCell};
use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

use super::{Dispatch, Exit, Instruction, Next, Registers};

/// One run in this many is written. It is prime, so as not to fall in step with a loop.
const PERIOD: u32 = 2003;

static OUTPUT: LazyLock<File> = LazyLock::new(|| {
    let path = std::env::var_os("CORTADO_CENSUS").expect("CORTADO_CENSUS names a file");
    File::options().create(true).append(true).open(path).expect("the census can be written")
});

thread_local! {
    static FELL_THROUGH: Cell<bool> = const { Cell::new(false) };
    static RUNS: Cell<u32> = const { Cell::new(1) };
    static SAMPLE: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

struct FallThrough;

impl Next for FallThrough {
    unsafe fn go(r: Registers) -> Exit {
        FELL_THROUGH.set(true);
        Dispatch::go(r)
    }
}

pub unsafe fn run<I: Instruction>(r: Registers) -> Exit {
    note(std::any::type_name::<I>());
    I::run::<FallThrough>(r)
}

#[inline(never)]
fn note(instruction: &'static str) {
    if !FELL_THROUGH.replace(false) {
        if RUNS.get() == 0 {
            (&*OUTPUT).write_all((SAMPLE.take().join(";") + "\n").as_bytes()).expect("the census can be written");
        }
        RUNS.set((RUNS.get() + 1) % PERIOD);
    }
    if RUNS.get() == 0 {
        SAMPLE.with_borrow_mut(|sample| sample.push(instruction));
    }
}
