//! Rewrites a class so that each method prints its name when it starts and when it returns.
//!
//! ```sh
//! cargo run --example trace -- Hello.class traced/Hello.class
//! ```

use cortado_classfile::{Assembler, Instruction, parse};
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

fn trace(bytes: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let class = parse(bytes)?;
    let mut traced = class.edit();
    for (position, method) in class.methods().enumerate() {
        let Some(original) = method.code()? else { continue };
        let name = format!("{}.{}", class.name()?, method.name()?);
        traced.assemble(position, |code| {
            print(code, &format!("-> {name}"));
            // Jumps, handlers, stack map frames and debugging tables move along with the instructions.
            code.splice(&original, |code, _bci, instruction| {
                if let Instruction::Return(_) = instruction {
                    print(code, &format!("<- {name}"));
                }
                code.op(instruction);
            });
        });
    }
    Ok(traced.finish()?)
}

fn print(code: &mut Assembler<'_, '_>, text: &str) {
    code.getstatic("java/lang/System", "out", "Ljava/io/PrintStream;").ldc(text);
    code.invokevirtual("java/io/PrintStream", "println", "(Ljava/lang/String;)V");
}

fn rewrite(from: &Path, to: &Path) -> Result<(), String> {
    let traced = std::fs::read(from).map_err(Into::into).and_then(|bytes| trace(&bytes));
    let traced = traced.map_err(|error| format!("{}: {error}", from.display()))?;
    std::fs::write(to, traced).map_err(|error| format!("{}: {error}", to.display()))
}

fn main() -> ExitCode {
    let outcome = match &*std::env::args_os().skip(1).collect::<Vec<_>>() {
        [from, to] => rewrite(from.as_ref(), to.as_ref()),
        _ => Err("usage: trace IN.class OUT.class".into()),
    };
    outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
#[path = "../tests/support/jdk.rs"]
mod jdk;

#[test]
fn the_jdk_runs_traced_classes() {
    let traced: Vec<_> = jdk::sample_classes().iter().map(|bytes| trace(bytes).unwrap()).collect();
    let expected = [
        "-> Sample.main",
        "-> Sample.describe",
        "<- Sample.describe",
        "[low, low, sparse, two, three, high, ClassCastException, number] 1.0",
        "-> Sample$Square.<init>",
        "<- Sample$Square.<init>",
        "-> Sample$Shape.sides",
        "<- Sample$Shape.sides",
        "4",
        "<- Sample.main",
    ];
    assert_eq!(jdk::run(&traced, &["Sample"]).lines().collect::<Vec<_>>(), expected);
}
