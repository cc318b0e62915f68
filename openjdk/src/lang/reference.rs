//! `java.lang.ref`: which references the collector clears, and how they reach the Reference Handler thread.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering};

use parking_lot::{Condvar, Mutex};
use runtime::heap::{Event, Owner, Ref, Root, Strength};
use runtime::{Class, Env, NativeTable, Obj, Result, Vm, args, natives, record};

use super::system::nano_time;
use crate::library::OpenJdk;

runtime::known! {
    mod reference = "java/lang/ref/Reference" {
        REFERENT: Reference = "referent";
        DISCOVERED: Reference = "discovered";
    }
    mod soft = "java/lang/ref/SoftReference" {
        CLOCK: i64 = "clock";
        TIMESTAMP: i64 = "timestamp";
    }
    mod finalizer = "java/lang/ref/Finalizer" {
        REGISTER = "register" "(Ljava/lang/Object;)V";
    }
}

pub const REFERENCE: NativeTable = natives! {
    "getAndClearReferencePendingList" => take_pending,
    "hasReferencePendingList" => |env: &Env| *OpenJdk::of(env).references.has_pending.lock(),
    "waitForReferencePendingList" => await_pending,
    "refersTo0" => |env: &Env, this: Obj, object: Option<Obj>| env.same(reference::REFERENT.get(env, this), object),
    "clear0" => |env: &Env, this: Obj| reference::REFERENT.set(env, this, None),
};

pub const FINALIZER: NativeTable = natives! {
    "isFinalizationEnabled" => |env: &Env| OpenJdk::of(env).options.finalization,
    // It feeds statistics for the flight recorder.
    "reportComplete" => |_: &Env| (),
};

#[derive(Default)]
pub struct References {
    places: OnceLock<Places>,
    has_pending: Mutex<bool>,
    enqueued: Condvar,
    /// Soft references that were last used before this time are cleared.
    soft_cutoff: AtomicI64,
}

/// What a collection needs to find, with no thread to look it up.
struct Places {
    /// The head of the references that wait for the handler, which are chained through `discovered`.
    pending: Root,
    discovered: usize,
    timestamp: usize,
    soft_mirror: Root,
    clock: usize,
}

/// Call it before any reference object is made.
pub fn prepare(env: &Env) -> Result<()> {
    let soft = soft::CLASS.get(env)?;
    let places = Places {
        // SAFETY: null is always current.
        pending: unsafe { env.vm().heap().new_root(Owner::IMMORTAL, Ref::NULL) },
        discovered: env.field_offset(reference::DISCOVERED.field(env)),
        timestamp: env.field_offset(soft::TIMESTAMP.field(env)),
        soft_mirror: record(soft).mirror(),
        clock: env.field_offset(soft::CLOCK.field(env)),
    };
    OpenJdk::of(env).references.places.get_or_init(|| places);
    soft::CLOCK.set(env, env.mirror(soft), nano_time() / 1_000_000);
    Ok(())
}

pub fn weak_field(class: &Class) -> Option<(Strength, u32)> {
    // The four kinds extend `Reference`, which extends `Object`.
    let kind = class.supers().nth(class.depth().checked_sub(2)?)?;
    let base = kind.superclass().filter(|base| reference::CLASS.is(base))?;
    let strength = match kind.name().as_bytes() {
        b"java/lang/ref/SoftReference" => Strength::Soft,
        b"java/lang/ref/WeakReference" => Strength::Weak,
        b"java/lang/ref/FinalReference" => Strength::Final,
        b"java/lang/ref/PhantomReference" => Strength::Phantom,
        _ => return None,
    };
    Some((strength, base.field_named("referent")?.offset()))
}

pub fn register_finalizer(env: &Env, object: Obj<'_>) -> Result<()> {
    finalizer::REGISTER.call(env, args![object]).map(drop)
}

impl References {
    pub fn wake_handler(&self) {
        *self.has_pending.lock() = true;
        self.enqueued.notify_all();
    }
}

/// The collector calls these while the world is stopped, with current references.
impl References {
    pub fn keep_soft(&self, vm: &Vm, holder: Ref) -> bool {
        self.places.get().is_none_or(|places| {
            // SAFETY: the holder is a `SoftReference`.
            let last_used = unsafe { vm.heap().address(holder).add(places.timestamp).cast::<i64>().read() };
            last_used >= self.soft_cutoff.load(Ordering::Relaxed)
        })
    }

    pub fn enqueue(&self, vm: &Vm, holders: &[Ref]) {
        let Some(places) = self.places.get().filter(|_| !holders.is_empty()) else { return };
        // SAFETY: the holders are `Reference`s, and the root is never freed.
        unsafe {
            let head = holders.iter().fold(places.pending.get(), |next, &holder| {
                vm.heap().store_ref(holder, places.discovered, next);
                holder
            });
            vm.heap().set_root(places.pending, head);
        }
        self.wake_handler();
    }

    pub fn advance_clock(&self, vm: &Vm, event: &Event, millis_per_megabyte: u64) {
        let Some(places) = self.places.get() else { return };
        let (now, heap) = (nano_time() / 1_000_000, event.after.total());
        let free_megabytes = (heap.max.saturating_sub(heap.used) >> 20) as u64;
        let max_idle_millis = free_megabytes.saturating_mul(millis_per_megabyte);
        self.soft_cutoff.store(now.saturating_sub_unsigned(max_idle_millis), Ordering::Relaxed);
        // SAFETY: the mirror is never unloaded, and has that static `long`.
        unsafe { vm.heap().address(places.soft_mirror.get()).add(places.clock).cast::<i64>().write(now) };
    }
}

fn take_pending(env: &Env) -> Option<Obj<'_>> {
    let references = &OpenJdk::of(env).references;
    let pending = references.places.get()?.pending;
    *references.has_pending.lock() = false;
    // SAFETY: the root is never freed, and null is always current.
    unsafe { env.rooted(pending).inspect(|_| env.vm().heap().set_root(pending, Ref::NULL)) }
}

fn await_pending(env: &Env) {
    let references = &OpenJdk::of(env).references;
    env.outside(|| references.enqueued.wait_while(&mut references.has_pending.lock(), |has_pending| !*has_pending));
}
