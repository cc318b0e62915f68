//! A Java virtual machine of your own, from the component crates alone: no `runtime`, and no JDK.
//!
//! `cargo run --example tiny_vm`. `docs/build-your-own-vm.md` walks through it.

mod hosts;
mod program;
mod vm;

use std::error::Error;

use interp::Slot;
use loader::LoaderSpec;
use native::Registry;

use crate::vm::{Native, Vm};

/// Runs two plug-ins, each in a loader of its own, and gives the number of collections.
fn run(print: impl Fn(i32) + 'static) -> Result<usize, Box<dyn Error>> {
    let mut natives = Registry::<Native>::new();
    let print = move |arguments: &[Slot]| {
        print(arguments[0].int());
        Slot::ZERO
    };
    natives.add("Console", "print", "(I)V", Box::new(print));
    let vm = Vm::new(4 << 20, natives)?;
    vm.universe.boot().add_source(program::library());
    for side in [3, 0] {
        let loader = vm.universe.new_loader(LoaderSpec::new(format!("side {side}")).source(program::plugin(side)));
        vm.run(loader, "Plugin")?;
    }
    Ok(vm.collections())
}

fn main() -> Result<(), Box<dyn Error>> {
    let collections = run(|number| println!("{number}"))?;
    println!("after {collections} collections");
    Ok(())
}

#[test]
fn the_first_plugin_divides_and_the_second_is_another_class_and_catches() {
    let (print, printed) = std::sync::mpsc::channel();
    let collections = run(move |number| print.send(number).unwrap()).unwrap();
    assert_eq!(printed.iter().collect::<Vec<_>>(), [100, 0, -1]);
    assert!(collections > 0);
}

#[test]
fn an_uncaught_exception_names_its_class() {
    let vm = Vm::new(4 << 20, Registry::new()).unwrap();
    vm.universe.boot().add_source(program::library());
    assert_eq!(vm.run(vm.universe.boot(), "Absent").unwrap_err(), "java.lang.NoClassDefFoundError");
}
