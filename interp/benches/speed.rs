//! Times the first call of small and large methods, which is nearly all translation, and some hot loops.

use std::time::Instant;

use classfile::{Assembler, BinaryOp, ClassBuilder, FieldFlags, Instruction, Kind, MethodFlags, Version};
use cortado_interp::Value;
use cortado_interp::sandbox::{Options, Sandbox};

const TURNS: i32 = 20_000_000;

fn translation(statements: usize) {
    let names: Vec<String> = (0..20_000 / statements).map(|number| format!("C{number}")).collect();
    let classes = names.iter().map(|name| {
        let mut class = ClassBuilder::new(name, Version::java(5));
        class.method(MethodFlags::STATIC, "f", "(I)I", |c| {
            let end = c.label();
            c.iload(0).ifeq(end);
            for _ in 0..statements {
                c.construct(name).getfield(name, "x", "I").iload(0).iadd().istore(0);
            }
            c.bind(end).iload(0).ireturn();
        });
        class.default_constructor().field(FieldFlags::PUBLIC, "x", "I").finish().unwrap()
    });
    // SAFETY: the code above is type-safe.
    let sandbox = unsafe { Sandbox::with_classes(Options::default(), classes) }.unwrap();
    let start = Instant::now();
    names.iter().for_each(|name| _ = sandbox.call(name, "f", &[Value::Int(0)]).unwrap());
    let each = start.elapsed().as_secs_f64() * 1e9 / (7.0 * 20_000.0);
    println!("{:<40}{each:6.1} ns per bytecode", format!("first call, {} bytecodes", 7 * statements));
}

/// Times a loop in which local 1 is an object, and local 2 an `int`.
fn kernel(name: &str, turn: impl FnOnce(&mut Assembler<'_, '_>)) {
    let mut class = ClassBuilder::new("K", Version::java(5));
    class.default_constructor().field(FieldFlags::PUBLIC, "x", "I");
    class.method(MethodFlags::PUBLIC, "next", "(I)I", |c| _ = c.iload(1).iconst(1).iadd().ireturn());
    class.method(MethodFlags::STATIC, "f", "(I)I", |c| {
        let top = c.construct("K").astore(1).iconst(1).istore(2).here();
        turn(c);
        c.iinc(0, -1).iload(0).ifgt(top).iload(2).ireturn();
    });
    // SAFETY: the code in this file is type-safe.
    let sandbox = unsafe { Sandbox::with_classes(Options::default(), [class.finish().unwrap()]) }.unwrap();
    let start = Instant::now();
    sandbox.call("K", "f", &[Value::Int(TURNS)]).unwrap();
    println!("{name:<40}{:6.1} ns per turn", start.elapsed().as_secs_f64() * 1e9 / f64::from(TURNS));
}

fn main() {
    translation(10);
    translation(2000);
    kernel("multiply and add", |c| {
        _ = c.iload(2).iconst(31).op(Instruction::Binary(BinaryOp::Mul, Kind::Int)).iload(0).iadd().istore(2)
    });
    kernel("read and write a field", |c| {
        _ = c.aload(1).aload(1).getfield("K", "x", "I").iload(0).iadd().putfield("K", "x", "I")
    });
    kernel("virtual call", |c| _ = c.aload(1).iload(2).invokevirtual("K", "next", "(I)I").istore(2));
    kernel("allocate", |c| _ = c.construct("K").astore(1));
    kernel("lock and unlock", |c| _ = c.aload(1).op(Instruction::MonitorEnter).aload(1).op(Instruction::MonitorExit));
}
