//! The order, recursion, failure and waiting of JVMS 5.5.

use std::sync::{Barrier, Mutex};
use std::thread;

use cortado_loader::classfile::MethodFlags;
use cortado_loader::{Class, Error, Host, State};

use crate::support::*;

type Throwing = Failing<&'static str>;

type Outcome = Result<(), &'static str>;

/// Runs a closure as every class's initialiser, and meets `waiting` before it blocks.
struct Vm<F> {
    initialiser: F,
    waiting: Option<Barrier>,
}

impl<F: Fn(&Class<Throwing>) -> Outcome> Host<Throwing> for Vm<F> {
    fn run_initialiser(&self, class: &Class<Throwing>) -> Outcome {
        (self.initialiser)(class)
    }

    fn blocking(&self, _: &Class<Throwing>, wait: &mut dyn FnMut()) {
        self.waiting.as_ref().expect("no other thread is at work").wait();
        wait();
    }
}

fn vm(initialiser: impl Fn(&Class<Throwing>) -> Outcome) -> impl Host<Throwing> {
    Vm { initialiser, waiting: None }
}

#[test]
fn superclasses_come_first_then_interfaces_with_defaults() {
    let universe = universe();
    let app = app(
        &universe,
        &[
            class("C").extends("S").implements("Plain").implements("Lower"),
            &class("S"),
            class("Plain").interface().implements("Upper").declare_method(PUBLIC | MethodFlags::ABSTRACT, "a", "()V"),
            class("Lower").interface().implements("Side").method(PUBLIC, "m", "()V", returns),
            class("Upper").interface().method(PUBLIC, "n", "()V", returns),
            class("Side").interface().method(MethodFlags::PRIVATE, "o", "()V", returns),
            class("Alone").interface().implements("Untouched"),
            class("Untouched").interface().method(PUBLIC, "m", "()V", returns),
        ],
    );
    let order = Mutex::new(Vec::new());
    let vm = vm(|class| {
        order.lock().unwrap().push(class.to_string());
        assert_eq!(universe.initialise(class, &()), Ok(false), "a recursive request returns at once");
        Ok(())
    });
    for class in ["C", "Alone", "C"] {
        assert_eq!(universe.initialise(universe.require(app, name(class), &vm).unwrap(), &vm), Ok(true));
    }
    assert_eq!(*order.lock().unwrap(), ["java.lang.Object", "S", "Upper", "Side", "Lower", "C", "Alone"]);
}

#[test]
fn a_failure_marks_the_class_and_the_subclass_that_asked() {
    let universe = universe();
    let app = app(&universe, &[class("p/C").extends("p/S"), &class("p/S")]);
    let vm = vm(|class| if class.name() == "p/S" { Err("thrown") } else { Ok(()) });
    let class = universe.require(app, name("p/C"), &vm).unwrap();
    assert_eq!(universe.initialise(class, &vm), Err(Error::Host("thrown")));
    assert_eq!(
        Vec::from_iter(class.supers().map(Class::state)),
        [State::Erroneous, State::Erroneous, State::Initialised]
    );
    assert_eq!(failure(universe.initialise(class, &vm)), "NoClassDefFoundError: Could not initialize class p.C");
}

#[test]
fn a_second_thread_waits_for_the_outcome() {
    for outcome in [Ok(()), Err("thrown")] {
        let universe = universe();
        let object = universe.require(universe.boot(), name("java/lang/Object"), &()).unwrap();
        let started = Barrier::new(2);
        let second = Vm { initialiser: |_: &Class<Throwing>| Err("run twice"), waiting: Some(Barrier::new(2)) };
        let first = |_: &Class<Throwing>| {
            started.wait();
            second.waiting.as_ref().unwrap().wait();
            outcome
        };
        thread::scope(|scope| {
            scope.spawn(|| universe.initialise(object, &vm(first)));
            started.wait();
            match universe.initialise(object, &second) {
                Ok(finished) => assert!(finished && outcome.is_ok()),
                Err(error) => assert!(error.linkage().is_some() && outcome.is_err()),
            }
        });
    }
}
