//! Calling a JNI function of any signature.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use constpool::descriptor::{Kind, MethodDescriptor};

use crate::sys::{Outgoing, Place, Placer, ResultPlace, Returned, call_with_integers};
use crate::{Handle, HandleKind, Host, JniEnv, Thrown, value};

/// The address of a C function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Function(NonNull<c_void>);

// SAFETY: code is shared by all threads, and calling it is `unsafe` anyway.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    /// The function at `address`, unless that is null.
    #[inline]
    pub const fn new(address: *const c_void) -> Option<Self> {
        match NonNull::new(address.cast_mut()) {
            Some(address) => Some(Self(address)),
            None => None,
        }
    }

    /// The address.
    #[inline]
    pub const fn address(self) -> *const c_void {
        self.0.as_ptr()
    }
}

/// A descriptor with more than [`Signature::MAX_SLOTS`] slots of parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a method takes at most {} slots of parameters", Signature::MAX_SLOTS)]
pub struct TooManyParameters;

/// A native method's parameters, each with the register or stack word where C expects it.
#[derive(Clone, Debug)]
pub struct Signature {
    moves: Box<[Move]>,
    stack_words: u16,
    result: Kind,
    /// Whether all arguments go in integer registers, as most do.
    is_simple: bool,
}

#[derive(Clone, Copy, Debug)]
struct Move {
    from_slot: u8,
    kind: Kind,
    to: Place,
}

impl Signature {
    /// The most slots that a method's parameters can fill (JVMS 4.3.3).
    pub const MAX_SLOTS: usize = 255;

    /// Places the parameters of a method with this descriptor.
    pub fn new(descriptor: MethodDescriptor<'_>) -> Result<Self, TooManyParameters> {
        Self::from_kinds(descriptor.parameters().map(|parameter| parameter.kind()), descriptor.result_kind())
    }

    /// Places parameters of these kinds.
    pub fn from_kinds(parameters: impl IntoIterator<Item = Kind>, result: Kind) -> Result<Self, TooManyParameters> {
        let (mut placer, mut moves, mut slots) = (Placer::after_receiver(), Vec::new(), 0u8);
        for kind in parameters.into_iter().filter(|&kind| kind != Kind::Void) {
            let from_slot = slots;
            slots = slots.checked_add(kind.slots() as u8).ok_or(TooManyParameters)?;
            let to = placer.place(matches!(kind, Kind::Float | Kind::Double));
            moves.push(Move { from_slot, kind, to });
        }
        Ok(Self {
            moves: moves.into(),
            stack_words: placer.stack_words(),
            result,
            is_simple: placer.has_only_integer_registers(),
        })
    }

    /// The kinds of the parameters, in order.
    #[inline]
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = Kind> {
        self.moves.iter().map(|step| step.kind)
    }

    /// The kind of the result.
    #[inline]
    pub fn result(&self) -> Kind {
        self.result
    }

    /// Calls `function(env, receiver, arguments...)` outside the VM, in a new frame of local references.
    ///
    /// `receiver` is the slot that holds `this`, or the class for a static method; `arguments` is the first slot
    /// after `this`. The result is a slot too (see [`Host`]), narrowed to its type. The caller checks
    /// first that [enough of the OS stack remains](crate::NativeStack::remaining).
    ///
    /// # Safety
    /// The thread is in the VM and `env` is its own. `function` has this signature and keeps the JNI's rules.
    /// `arguments` has this signature's slots, and the collector updates them and `receiver` during the call.
    #[inline]
    pub unsafe fn call(
        &self,
        env: &JniEnv,
        function: Function,
        receiver: *mut u32,
        arguments: *mut u64,
    ) -> Result<u64, Thrown> {
        // SAFETY: passed on to the caller.
        unsafe { self.call_on(env.host(), env, function, receiver, arguments) }
    }

    /// [`call`](Signature::call), without dynamic dispatch to the host.
    ///
    /// # Safety
    /// As for `call`, and `env` is connected to `host`.
    #[inline(always)]
    pub unsafe fn call_on(
        &self,
        host: &(impl Host + ?Sized),
        env: &JniEnv,
        function: Function,
        receiver: *mut u32,
        arguments: *mut u64,
    ) -> Result<u64, Thrown> {
        let (env_word, receiver) = (env.as_raw().expose_provenance() as u64, receiver.expose_provenance() as u64);
        env.with_frame(|| {
            // SAFETY: the caller gives a slot for each parameter, and a function that takes them.
            let returned = unsafe {
                if self.is_simple {
                    let mut words = [MaybeUninit::uninit(); 6];
                    (words[0], words[1]) = (MaybeUninit::new(env_word), MaybeUninit::new(receiver));
                    for index in 0..4 {
                        let Some(step) = self.moves.get(index) else { break };
                        words[2 + index] = MaybeUninit::new(step.word(arguments));
                    }
                    host.leave();
                    call_with_integers(function.address(), words)
                } else {
                    self.call_through_trampoline(host, function, [env_word, receiver], arguments)
                }
            };
            host.enter();
            if !host.exception().is_null() {
                return Err(Thrown);
            }
            let integer = returned.get(ResultPlace::INTEGER);
            Ok(match self.result {
                // SAFETY: a native method returns a live handle, and its frame is still open.
                Kind::Reference => unsafe { Handle::from_bits(integer).get() }.0.into(),
                kind @ (Kind::Float | Kind::Double) => value::narrow(kind, returned.get(ResultPlace::FLOATING)),
                kind => value::narrow(kind, integer),
            })
        })
    }

    /// Leaves the VM, and does not come back.
    #[inline(never)]
    unsafe fn call_through_trampoline(
        &self,
        host: &(impl Host + ?Sized),
        function: Function,
        [env, receiver]: [u64; 2],
        arguments: *mut u64,
    ) -> Returned {
        let mut outgoing = Outgoing::new();
        outgoing.set(Place::ENV, env);
        outgoing.set(Place::RECEIVER, receiver);
        // SAFETY: as for `call`. `outgoing` gets each argument where this signature has it.
        unsafe {
            self.moves.iter().for_each(|step| outgoing.set(step.to, step.word(arguments)));
            host.leave();
            outgoing.call(function.address(), self.stack_words)
        }
    }
}

impl Move {
    /// What C gets. The `jobject` for an argument is its own slot, whose low half is the object.
    ///
    /// # Safety
    /// `arguments` has this parameter's slot.
    #[inline(always)]
    unsafe fn word(self, arguments: *mut u64) -> u64 {
        let slot = arguments.wrapping_add(self.from_slot.into());
        // SAFETY: as the caller promises.
        match (self.kind, unsafe { *slot }) {
            (Kind::Reference, word) if word as u32 == 0 => 0,
            (Kind::Reference, _) => Handle::new(slot.cast(), HandleKind::Local).into_raw().expose_provenance() as u64,
            (_, word) => word,
        }
    }
}
