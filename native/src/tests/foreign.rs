//! Downcalls and upcalls, against each other and against the compiler.

use std::mem::transmute;
use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::sample::select;

use super::seeded;
use crate::Location::{Errno, Integer, Results, Stack, Target, Vector};
use crate::{Downcall, ForeignError, Kind, Layout, Location, Upcall, value};

const RAX: Location = Integer(0);
const RDX: Location = Integer(2);
const RDI: Location = Integer(7);

/// The System V convention for scalars.
fn placed(kinds: impl Iterator<Item = Kind>) -> Vec<(Kind, Location)> {
    let (mut integers, mut vectors) = ([7, 6, 2, 1, 8, 9].map(Integer).into_iter(), (0..8).map(Vector));
    let mut stack = (0..).step_by(8).map(Stack);
    let mut place = |kind| if matches!(kind, Kind::Float | Kind::Double) { vectors.next() } else { integers.next() };
    kinds.map(|kind| (kind, place(kind).or_else(|| stack.next()).unwrap())).collect()
}

fn call(layout: Layout<'_>, slots: &[u64]) -> u64 {
    unsafe { Downcall::new(layout).unwrap().call(slots.as_ptr(), |_| unreachable!(), || (), || ()) }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_arguments_come_back_intact(
        arguments in prop::collection::vec(
            (select(&[Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Short][..]), any::<u64>()), 0..120),
        answer: u64,
        register in select(&[RAX, Vector(0)][..]),
    ) {
        let slots = arguments.iter().flat_map(|&(kind, bits)| vec![value::narrow(kind, bits); kind.slots()]);
        let (mut slots, mut parameters) = (Vec::from_iter(slots), placed(arguments.iter().map(|it| it.0)));
        let (results, result, seen) = (&[register], Kind::Long, Arc::new(Mutex::new(None)));
        let record = Arc::clone(&seen);
        let upcall = Upcall::new(Layout { parameters: &parameters, results, result }, move |slots| {
            *record.lock().unwrap() = Some(slots.to_vec());
            answer
        }).unwrap();
        let expected = slots.clone();
        parameters.push((Kind::Long, Target));
        slots.extend([upcall.function().address() as u64, 0]);
        prop_assert_eq!(call(Layout { parameters: &parameters, results, result }, &slots), answer);
        prop_assert_eq!(seen.lock().unwrap().take(), Some(expected));
    }
}

#[derive(Debug, PartialEq)]
#[repr(C)]
struct Pair(f64, i64);

#[test]
fn a_downcall_saves_two_results_and_errno_before_it_comes_back() {
    unsafe extern "C" fn fail(code: &i32) -> Pair {
        unsafe { *libc::__errno_location() = *code };
        Pair(0.5, -2)
    }
    let parameters = &[(Kind::Long, Results), (Kind::Long, Target), (Kind::Long, Errno), (Kind::Reference, RDI)];
    let downcall = Downcall::new(Layout { parameters, results: &[Vector(0), RAX], result: Kind::Void }).unwrap();
    let (mut buffer, mut errno, object) = ([0u64; 3], 0, [1, 33]);
    let slots = [&raw mut buffer as u64, 0, fail as *const () as u64, 0, &raw mut errno as u64, 0, 9, 4, 0];
    unsafe {
        downcall.call(slots.as_ptr(), |_| object.as_ptr() as *mut u8, || (), || *libc::__errno_location() = 0);
    }
    assert_eq!((buffer, errno), ([0.5f64.to_bits(), 0, -2i64 as u64], 33));
}

#[test]
fn an_upcall_returns_two_results_and_may_drop_itself() {
    let owner = Arc::new(Mutex::new(None));
    let own = Arc::clone(&owner);
    let layout = Layout { parameters: &[(Kind::Long, Results)], results: &[Vector(0), RAX], result: Kind::Void };
    let upcall = Upcall::new(layout, move |slots| {
        drop(own.lock().unwrap().take());
        unsafe { (slots[0] as *mut [u64; 3]).write([0.5f64.to_bits(), 0, 7]) };
        0
    });
    let function = owner.lock().unwrap().insert(upcall.unwrap()).function();
    assert_eq!(unsafe { transmute::<crate::Function, extern "C" fn() -> Pair>(function) }(), Pair(0.5, 7));
    assert_eq!(Arc::strong_count(&owner), 1);
}

#[test]
fn no_page_is_writable_and_executable() {
    let layout = Layout { parameters: &[], results: &[RAX], result: Kind::Long };
    let upcalls: Vec<_> = (0..1000).map(|number| Upcall::new(layout, move |_| number).unwrap()).collect();
    let call = |upcall: &Upcall| unsafe { transmute::<crate::Function, extern "C" fn() -> u64>(upcall.function()) }();
    assert!(upcalls.iter().map(call).eq(0..1000));
    assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains(" rwx"));
}

#[test]
fn impossible_layouts_are_refused() {
    let refusal = |parameters: &[_], results: &[_]| {
        Downcall::new(Layout { parameters, results, result: Kind::Void }).unwrap_err().to_string()
    };
    let target = (Kind::Long, Target);
    assert_eq!(refusal(&[], &[]), "a foreign call needs Target");
    assert_eq!(refusal(&[target], &[RAX, RDX]), "a foreign call needs Results");
    assert_eq!(refusal(&[target], &[RDI]), "a foreign call cannot use Integer(7)");
    assert_eq!(refusal(&[target; 128], &[]), "a method takes at most 255 slots of parameters");
    for location in [Integer(4), Vector(8), Stack(4), Stack(8 * 255), Stack(u32::MAX - 7)] {
        assert_eq!(refusal(&[target, (Kind::Int, location)], &[]), format!("a foreign call cannot use {location:?}"));
    }
    let upcall = Upcall::new(Layout { parameters: &[target], results: &[], result: Kind::Void }, |_| 0);
    assert!(matches!(upcall, Err(ForeignError::Misplaced(Target))));
}
