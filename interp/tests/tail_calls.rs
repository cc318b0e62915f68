//! No handler grows the native stack. Run this optimised too: only then do handlers call each other.

use classfile::{ClassBuilder, MethodFlags, Version};
use cortado_interp::Value;
use cortado_interp::sandbox::{Options, Sandbox};

#[test]
fn a_long_loop_runs_on_a_small_native_stack() {
    let count = || {
        let mut main = ClassBuilder::new("Main", Version::java(5));
        main.method(MethodFlags::STATIC, "next", "(I)I", |c| _ = c.iload(0).iconst(1).iadd().ireturn());
        main.method(MethodFlags::STATIC, "count", "(I)I", |c| {
            let top = c.here();
            c.iload(0)
                .invokestatic("Main", "next", "(I)I")
                .istore(0)
                .iload(0)
                .iconst(200_000)
                .if_icmplt(top)
                .iload(0)
                .ireturn();
        });
        let sandbox = Sandbox::new(Options::default()).unwrap();
        // SAFETY: the code above is type-safe.
        unsafe { sandbox.define(main.finish().unwrap()) }.unwrap();
        sandbox.call("Main", "count", &[Value::Int(0)]).unwrap()
    };
    assert_eq!(
        std::thread::Builder::new().stack_size(256 << 10).spawn(count).unwrap().join().unwrap(),
        Value::Int(200_000)
    );
}

/// Reads this program's own machine code, so it covers every handler, whether or not a test runs it.
#[cfg(all(tail_calls, target_arch = "x86_64"))]
#[test]
fn every_handler_leaves_by_a_jump() {
    let mut objdump = std::process::Command::new("objdump");
    let output = objdump.args(["-dC", "--no-show-raw-insn"]).arg(std::env::current_exe().unwrap()).output().unwrap();
    let listing = String::from_utf8(output.stdout).unwrap();
    let is_handler = |line: &str| line.contains("<cortado_interp::exec::handler");
    let handlers: Vec<&str> =
        listing.split("\n\n").filter(|function| function.lines().next().is_some_and(is_handler)).collect();
    assert!(handlers.len() > 500, "found only {} handlers", handlers.len());
    for handler in handlers {
        let instructions: Vec<&str> = handler.lines().filter_map(|line| line.split('\t').nth(1)).collect();
        for (index, call) in instructions.iter().enumerate().filter(|(_, text)| text.starts_with("call")) {
            let may_be_handler = is_handler(call) || (call.contains('*') && !call.contains("(%rip)"));
            // A leaf's result is tested. A handler's would be passed on untouched.
            let is_leaf = instructions[index + 1..]
                .iter()
                .take(4)
                .any(|text| text.starts_with("test") || text.starts_with("cmp"));
            assert!(!may_be_handler || is_leaf, "{handler}");
        }
    }
}
