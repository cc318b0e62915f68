//! Times the compilation of small and large methods, and some hot loops beside the interpreter.

use std::time::Instant;

use classfile::{Assembler, BinaryOp, ClassBuilder, FieldFlags, Instruction, Kind, MethodFlags, Version};
use cortado_jit::{Jit, Options};
use interp::Value;
use interp::sandbox::{self, Sandbox};

const TURNS: i32 = 50_000_000;
const LENGTH: i32 = 1000;

/// Each statement reads and writes an array, behind a branch.
fn compilation(statements: usize) {
    let names: Vec<String> = (0..4000 / statements).map(|number| format!("C{number}")).collect();
    let classes = names.iter().map(|name| {
        let mut class = ClassBuilder::new(name, Version::java(5));
        class.method(MethodFlags::STATIC, "f", "(I)I", |c| {
            c.iconst(LENGTH).op(Instruction::NewArray(Kind::Int)).astore(1);
            for _ in 0..statements {
                let skip = c.label();
                c.aload(1).iload(0).op(Instruction::ArrayLoad(Kind::Int)).ifgt(skip);
                c.aload(1).iload(0).iload(0).op(Instruction::ArrayStore(Kind::Int)).iinc(0, 1).bind(skip);
            }
            c.iload(0).ireturn();
        });
        class.finish().unwrap()
    });
    // SAFETY: the code above is type-safe.
    let sandbox = unsafe { Sandbox::with_classes(sandbox::Options::default(), classes) }.unwrap();
    let jit = Jit::attach(&sandbox, Options::default().eager(), Box::new(()));
    let run = || names.iter().for_each(|name| _ = sandbox.call(name, "f", &[Value::Int(0)]).unwrap());
    // The first run only links the allocation.
    run();
    let before = jit.usage().time;
    run();
    let each = (jit.usage().time - before).as_secs_f64() * 1e6 / (9.0 * 4000.0);
    println!("{:<32}{each:6.2} us per bytecode", format!("compile {} bytecodes", 9 * statements));
}

/// Times a loop in which local 1 is an object, local 2 an `int`, and local 3 an `int[]`. Each turn does `work` things.
fn kernel(name: &str, work: i32, turn: impl Fn(&mut Assembler<'_, '_>)) {
    let mut class = ClassBuilder::new("K", Version::java(5));
    class.method(MethodFlags::STATIC, "f", "(I)I", |c| {
        c.iconst(LENGTH).op(Instruction::NewArray(Kind::Int)).astore(3);
        let top = c.construct("K").astore(1).iconst(1).istore(2).here();
        turn(c);
        c.iinc(0, -1).iload(0).ifgt(top).iload(2).ireturn();
    });
    class.method(MethodFlags::PUBLIC, "next", "(I)I", |c| _ = c.iload(1).iconst(1).iadd().ireturn());
    let class = class.default_constructor().field(FieldFlags::PUBLIC, "x", "I").finish().unwrap();
    let [compiled, interpreted] = [true, false].map(|compiles| {
        // SAFETY: the code in this file is type-safe.
        let sandbox = unsafe { Sandbox::with_classes(sandbox::Options::default(), [&class[..]]) }.unwrap();
        let _jit = compiles.then(|| Jit::attach(&sandbox, Options::default(), Box::new(())));
        let start = Instant::now();
        sandbox.call("K", "f", &[Value::Int(TURNS / work)]).unwrap();
        start.elapsed().as_secs_f64() * 1e9 / f64::from(TURNS)
    });
    println!("{name:<32}{compiled:6.2} ns each, {:.1}x the interpreter", interpreted / compiled);
}

fn main() {
    compilation(8);
    compilation(800);
    kernel("multiply and add", 1, |c| {
        c.iload(2).iconst(31).op(Instruction::Binary(BinaryOp::Mul, Kind::Int)).iload(0).iadd().istore(2);
    });
    kernel("virtual call", 1, |c| _ = c.aload(1).iload(2).invokevirtual("K", "next", "(I)I").istore(2));
    kernel("use a temporary object", 1, |c| _ = c.construct("K").getfield("K", "x", "I").iload(2).iadd().istore(2));
    kernel("add to an element", LENGTH, |c| {
        let top = c.iconst(0).istore(4).here();
        c.aload(3).iload(4).op(Instruction::Dup2).op(Instruction::ArrayLoad(Kind::Int)).iload(0).iadd();
        c.op(Instruction::ArrayStore(Kind::Int)).iinc(4, 1).iload(4).iconst(LENGTH).if_icmplt(top);
    });
}
