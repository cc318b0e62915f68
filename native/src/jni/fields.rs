//! Fields.

use super::{Ref, Value};
use crate::env::Hosted;
use crate::value::Primitive;
use crate::{FieldId, Host, Object};

pub(super) extern "C" fn peek<H: Host, T: Primitive + Default>(
    env: &Hosted<H>,
    holder: Ref,
    field: Option<FieldId>,
) -> T {
    // SAFETY: a `Ref` is live.
    let value = field.and_then(|field| unsafe { env.host().peek_field(holder.0, field, <T as Primitive>::KIND) });
    value.map_or_else(|| get::<H, T, false>(env, holder, field), Primitive::from_slot)
}

#[inline(never)]
pub(super) extern "C" fn get<H: Host, T: Value, const STATIC: bool>(
    env: &Hosted<H>,
    holder: Ref,
    field: Option<FieldId>,
) -> T {
    env.in_vm(|vm| {
        let object = if STATIC { Object::NULL } else { vm.object(holder)? };
        Ok(T::from_slot(vm.host.get_field(object, vm.required(field)?, T::KIND)?, vm))
    })
}

pub(super) extern "C" fn set<H: Host, T: Value, const STATIC: bool>(
    env: &Hosted<H>,
    holder: Ref,
    field: Option<FieldId>,
    value: T,
) {
    env.in_vm(|vm| {
        let object = if STATIC { Object::NULL } else { vm.object(holder)? };
        vm.host.set_field(object, vm.required(field)?, T::KIND, value.into_slot(vm))
    });
}
