//! What a virtual thread asks of its carrier several times in each switch.

use runtime::heap::Ref;
use runtime::interp::{Shortcut, Slot, Thread};
use runtime::{Kind, Method};

use super::leaf::{Field, Object, Parameter, env, leaf};

static CACHE: Field<Ref> = Field::new();

#[inline(always)]
fn carrier(running: &Thread) -> Option<Object<'_>> {
    // SAFETY: the reference is current.
    unsafe { Object::new(running, Slot::from_ref(env(running).handle().object_ref())) }
}

pub(super) fn thread(method: &Method) -> Option<Shortcut> {
    CACHE.bind(method.class(), "vmScopedValueCache", Kind::Reference)?;
    Some(match method.name().as_str()? {
        "currentCarrierThread" => leaf!(|running: &Thread| carrier(running)),
        "setCurrentThread" => leaf!(|running: &Thread, _: Object, thread: Object| {
            // SAFETY: the argument is current, and the method declares it as a `Thread`.
            unsafe { running.set_current(thread.raw()) }
        }),
        "scopedValueCache" => leaf!(|running: &Thread| {
            // SAFETY: a carrier is a `Thread`, and the field has been bound.
            unsafe { carrier(running)?.follow::<Option<Object>>(&CACHE) }?
        }),
        "setScopedValueCache" => leaf!(|running: &Thread, cache: Option<Object>| {
            // SAFETY: likewise, and the field takes any object.
            unsafe { carrier(running)?.refer(&CACHE, cache) }
        }),
        _ => return None,
    })
}
