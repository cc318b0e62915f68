//! Assertions about a compiled frame that is being deoptimised. See [`Diagnostics`](super::Diagnostics).
#![allow(unsafe_op_in_unsafe_fn)]

use constpool::Kind;
use heap::header;

use super::activation::Activation;
use super::rebuild::Then;
use super::{Listing, Op, Scope, Source, abi};
use crate::Thread;

/// # Safety
/// `frame` is the thread's top frame.
///
/// # Panics
/// If the interpreter could not continue from the frames that `frame` stands for.
pub unsafe fn assert_frame_is_valid(thread: &Thread, frame: Activation<'_>, then: Then) {
    let (snapshot, mut slot_count) = (frame.snapshot(), 0);
    assert!(matches!(then, Then::Unwind) || thread.exception().get().is_null(), "an exception is pending");
    for (depth, scope) in frame.code.chain(snapshot.scope).enumerate() {
        let is_in_call = match then {
            Then::Unwind if depth == 0 => None,
            Then::Run if depth == 0 => Some(false),
            _ => Some(true),
        };
        slot_count += assert_scope_is_complete(thread, frame, scope, is_in_call);
    }
    assert!(slot_count <= abi::MAX_SLOTS, "the frames take {slot_count} slots, more than the stack has in reserve");
    let outermost = frame.code.chain(snapshot.scope).last().map(|scope| scope.point.method);
    assert_eq!(outermost, Some(frame.code.method), "the outermost frame is not that of the compiled method");

    for object in &snapshot.objects {
        let class = thread.classes().get(object.shape).expect("an unallocated object has a class");
        let array_size = |(length, kind): (u32, Kind)| header::ELEMENTS_OFFSET + length as usize * kind.size();
        let size = object.length.zip(class.element_kind()).map_or(class.instance_size() as usize, array_size);
        assert!(!thread.mutator().heap().has_weak_field(object.shape), "an unallocated object has a weak field");
        for &(offset, kind, source) in &object.fields {
            let is_inside = offset as usize >= header::SIZE && offset as usize + kind.size() <= size;
            assert!(is_inside, "a {kind} field at offset {offset} is outside an object of {size} bytes");
            assert_source_is_valid(thread, frame, source, kind);
        }
    }
}

/// Asserts that `scope` has a value of the right sort for each live slot, and returns the size of its frame in slots.
///
/// # Safety
/// `scope` is one of those that `frame` stands for.
unsafe fn assert_scope_is_complete(
    thread: &Thread,
    frame: Activation<'_>,
    scope: &Scope,
    is_in_call: Option<bool>,
) -> usize {
    let (method, bci) = (scope.point.method.as_ref(), scope.point.bci);
    let code = method.code.get().expect("a method that has been compiled has run");
    let (index, head) = code.heads().take_while(|&cell| cell <= scope.point.cell as usize).enumerate().last().unzip();
    let is_waiting = head != Some(scope.point.cell as usize);
    assert!(is_in_call.is_none_or(|expected| expected == is_waiting), "the frame at bci {bci} is in the wrong cell");

    // The stack map also has dead locals, which become null, so it cannot show that a slot is missing.
    code.maps(method).for_each_reference(scope.point.cell as usize, |slot| {
        if let Some(&(_, source)) = scope.slots.iter().find(|entry| usize::from(entry.0) == slot) {
            assert_source_is_valid(thread, frame, source, Kind::Reference);
        }
    });
    let (listing, index) = (Listing::new(method).expect("it has been compiled"), index.unwrap_or(0));
    assert!(!is_waiting || matches!(listing.program().insts[index].op, Op::Call { .. }), "bci {bci} is not a call");
    let live_slots =
        if is_waiting { listing.live_across(index as u32) } else { listing.live_before(index as u32).iter().collect() };
    for slot in live_slots {
        assert!(scope.slots.iter().any(|entry| entry.0 == slot), "slot {slot} is live at bci {bci}, and has no value");
    }
    code.extent.into()
}

/// # Safety
/// `source` is from the snapshot of `frame`, which is the thread's top frame.
unsafe fn assert_source_is_valid(thread: &Thread, frame: Activation<'_>, source: Source, kind: Kind) {
    let (snapshot, is_reference) = (frame.snapshot(), kind == Kind::Reference);
    let is_valid = match source {
        Source::Number(_) => !is_reference,
        Source::Bits(bits) => !is_reference || bits == 0,
        Source::Root(_) => is_reference,
        Source::Unallocated(id) => is_reference && snapshot.objects.iter().any(|object| object.id == id),
        Source::Reference(index) => {
            let object = frame.read(snapshot, source).reference();
            let has_class = || thread.classes().get(thread.mutator().heap().shape_of(object)).is_some();
            let is_root = snapshot.roots.contains(&snapshot.places[usize::from(index)]);
            is_reference && is_root && (object.is_null() || has_class())
        }
    };
    assert!(is_valid, "{source:?} is not a valid {kind}");
}
