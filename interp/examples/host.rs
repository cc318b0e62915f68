//! The least that runs a method: a host for code that uses no other class, with a trace and a fuel limit.

use std::cell::Cell;

use cortado_interp::classfile::{ClassBuilder, Code, MethodFlags as Access, Version};
use cortado_interp::heap::{Heap, Owner, Ref};
use cortado_interp::*;

struct Tracer<'a> {
    code: Code<'a>,
    fuel: Cell<u32>,
}

// SAFETY: the code below is type-safe, and nothing is resolved.
unsafe impl Host for Tracer<'_> {
    fn code<'a>(&'a self, _: &'a Method) -> Result<Code<'a>, Thrown> {
        Ok(self.code)
    }

    fn raise(&self, fault: Fault<'_>) -> Thrown {
        println!("{}", fault.class_name());
        Thrown
    }

    fn step(&self, _: &Thread, step: Step<'_>) -> Result<(), Thrown> {
        println!("{:2} {:?} {:?}", step.bci, step.locals, step.stack);
        self.fuel.set(self.fuel.get().checked_sub(1).ok_or(Thrown)?);
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut class = ClassBuilder::new("Sum", Version::java(5));
    let bytes =
        class.method(Access::STATIC, "add", "(II)I", |code| _ = code.iload(0).iload(1).iadd().ireturn()).finish()?;
    let file = classfile::parse(&bytes)?;
    let declaration = file.method(0).ok_or("no method")?;
    let host = Tracer { code: declaration.code()?.ok_or("no code")?, fuel: Cell::new(100) };

    let (heap, classes) = (Heap::new(heap::Config::with_max_size(4 << 20), Box::new(()))?, Classes::new()?);
    // SAFETY: everything named outlives the call, which allocates nothing, and the arguments suit the descriptor.
    let sum = unsafe {
        let (owner, kind) = (Owner::IMMORTAL, ClassKind::Abstract);
        let mirror = heap.new_root(owner, Ref::NULL);
        let class = Class::new(ClassSpec { host: 0, kind, superclass: None, interfaces: &[], mirror, owner });
        let (descriptor, flags) = (declaration.method_type()?, MethodFlags::STATIC | MethodFlags::STEPPED);
        let method =
            Method::new(MethodSpec { host: 0, class: &class, descriptor, flags, body: Body::Bytecode, shortcut: None });
        let thread = Thread::new(heap.attach(), &classes, 64 << 10)?;
        thread.set_host(&raw const host);
        thread.call(&method, &[Slot::from_int(3), Slot::from_int(5)])?
    };
    assert_eq!(sum.int(), 8);
    Ok(())
}
