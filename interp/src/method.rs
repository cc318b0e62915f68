//! What running code knows about a method.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering};
use std::{fmt, ptr};

use constpool::descriptor::{Kind, MethodDescriptor};

use crate::code::{Code, Ip};
use crate::compiler::abi;
use crate::dispatch::Key;
use crate::exec::{intrinsics, stubs};
use crate::tier::{self, Heat};
use crate::{Class, Intrinsic, Slot, Thread};

/// A Rust function that stands in for a method. It gets the arguments, receiver first, in the JVM's numbering.
///
/// It must not collect, block, throw or call Java. It returns `None`, having changed nothing, to let the method's
/// [`Body`] run instead.
pub type Leaf = unsafe fn(&Thread, *const Slot) -> Option<Slot>;

/// What a method does when it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body {
    /// Runs the bytecode that [`Host::code`](crate::Host::code) supplies on the first call.
    Bytecode,
    /// Calls [`Host::call_native`](crate::Host::call_native). A host also uses this for a method that only throws,
    /// such as an abstract one.
    Native,
    /// Passes its arguments on to another method, and leaves no frame.
    Handle(HandleOp),
}

/// The primitives that `java.lang.invoke` is built on. They need [`Classes::set_handle_layout`](crate::Classes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HandleOp {
    /// Calls the target of `form.vmentry` of the receiver, with all the arguments.
    InvokeBasic,
    /// Calls the target of the last argument, a `MemberName`, with the others. It initialises no class.
    LinkToStatic,
    /// As `LinkToStatic`, after a null check of the first argument.
    LinkToSpecial,
    /// Selects by the class of the first argument.
    LinkToVirtual,
    /// Selects by the class of the first argument, which must implement the target's interface.
    LinkToInterface,
}

/// A quicker way to a method's result. If it declines, the [`Body`] runs.
#[derive(Clone, Copy, Debug)]
pub enum Shortcut {
    /// The method is one of the interpreter's own instructions.
    Intrinsic(Intrinsic),
    /// The method is a function of the host's.
    Leaf(Leaf),
}

bitflags::bitflags! {
    /// The properties of a method that change how it runs.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MethodFlags: u8 {
        /// It has no receiver.
        const STATIC = 1;
        /// It holds the lock of its receiver or mirror. The interpreter takes it, for native methods too.
        const SYNCHRONIZED = 2;
        /// It is `<clinit>`, so its uses of its own class need no further check.
        const CLASS_INITIALISER = 4;
        /// It runs one bytecode at a time, and tells [`Host::step`](crate::Host::step) of each.
        const STEPPED = 8;
    }
}

/// What a host supplies to make a [`Method`].
#[derive(Clone, Copy, Debug)]
pub struct MethodSpec<'a> {
    /// The host's own word, usually the address of its record.
    pub host: usize,
    /// The class that declares it.
    pub class: &'a Class,
    /// Its parameters and result. A [`Body::Handle`] has its call site's, trailing `MemberName` included.
    pub descriptor: MethodDescriptor<'a>,
    /// How it runs.
    pub flags: MethodFlags,
    /// What it runs.
    pub body: Body,
    /// What to try before that.
    pub shortcut: Option<Shortcut>,
}

/// A method as running code sees it. Dropping it frees its register code.
#[repr(C)]
pub struct Method {
    /// Where compiled code calls it.
    pub(crate) machine_code: AtomicUsize,
    /// The first instruction: every call from the interpreter goes through this cell.
    entry: AtomicPtr<u8>,
    class: *const Class,
    selector: AtomicU32,
    argument_slots: u16,
    flags: MethodFlags,
    body: Body,
    pub(crate) heat: Heat,
    pub(crate) leaf: Option<Leaf>,
    /// The same as `machine_code`, or where that goes on if the leaf declines.
    pub(crate) body_code: AtomicUsize,
    shortcut: Option<Shortcut>,
    pub(crate) code: OnceLock<Box<Code>>,
    descriptor: MethodDescriptor<'static>,
    host: usize,
}

// SAFETY: the class outlives the method, and code is rewritten only with atomic stores.
unsafe impl Send for Method {}
// SAFETY: as for `Send`.
unsafe impl Sync for Method {}

impl Method {
    /// Makes the record, and translates nothing. It may be moved until it is first shared.
    ///
    /// # Safety
    /// The class and the descriptor's text must stay where they are for as long as the method is used. A shortcut
    /// must suit the descriptor.
    pub unsafe fn new(spec: MethodSpec<'_>) -> Method {
        let receiver = u16::from(!spec.flags.contains(MethodFlags::STATIC));
        let leaf = spec.shortcut.and_then(|shortcut| match shortcut {
            Shortcut::Intrinsic(intrinsic) => intrinsics::implementation(intrinsic).map(|forms| forms.leaf),
            Shortcut::Leaf(leaf) => Some(leaf),
        });
        let is_plain_native = spec.body == Body::Native && !spec.flags.contains(MethodFlags::SYNCHRONIZED);
        let body_code = if is_plain_native { abi::call_native } else { abi::interpret };
        let machine_code = if leaf.is_some() { abi::call_leaf } else { body_code };
        Method {
            entry: AtomicPtr::new(stubs::first_entry(leaf, spec.body).as_ptr()),
            leaf,
            heat: Heat::default(),
            machine_code: AtomicUsize::new(machine_code as *const () as usize),
            body_code: AtomicUsize::new(body_code as *const () as usize),
            class: spec.class,
            selector: AtomicU32::new(0),
            argument_slots: spec.descriptor.slots() as u16 + receiver,
            flags: spec.flags,
            body: spec.body,
            shortcut: spec.shortcut,
            code: OnceLock::new(),
            // SAFETY: the caller keeps the text alive, and `descriptor` lends it out for no longer than `self`.
            descriptor: unsafe { std::mem::transmute::<MethodDescriptor<'_>, MethodDescriptor<'_>>(spec.descriptor) },
            host: spec.host,
        }
    }

    /// The host's word.
    #[inline]
    pub fn host(&self) -> usize {
        self.host
    }

    /// The class that declares it.
    #[inline]
    pub fn class(&self) -> &Class {
        // SAFETY: `new`'s caller keeps the class in place.
        unsafe { &*self.class }
    }

    /// Its parameters and result.
    #[inline]
    pub fn descriptor(&self) -> MethodDescriptor<'_> {
        self.descriptor
    }

    /// How it runs.
    #[inline]
    pub fn flags(&self) -> MethodFlags {
        self.flags
    }

    /// Whether it has no receiver.
    #[inline]
    pub fn is_static(&self) -> bool {
        self.flags.contains(MethodFlags::STATIC)
    }

    /// What it runs.
    #[inline]
    pub fn body(&self) -> Body {
        self.body
    }

    /// What it tries first.
    #[inline]
    pub fn shortcut(&self) -> Option<Shortcut> {
        self.shortcut
    }

    /// How many slots its arguments take, the receiver included.
    #[inline]
    pub fn argument_slots(&self) -> usize {
        usize::from(self.argument_slots)
    }

    /// The bytes that its register code takes: 0 until it has been called.
    pub fn code_size(&self) -> usize {
        self.code.get().map_or(0, |code| code.size())
    }

    /// How much it has run in the interpreter while it was counted. See [`Thresholds`](crate::compiler::Thresholds).
    pub fn heat(&self) -> u32 {
        self.heat.get()
    }

    /// Whether its body runs as machine code.
    #[inline]
    pub fn is_compiled(&self) -> bool {
        self.body == Body::Bytecode && self.body_code.load(Ordering::Relaxed) != abi::interpret as *const () as usize
    }

    /// Stops counting its calls, for a compiler that will never take it.
    pub fn stay_interpreted(&self) {
        tier::stop_counting_calls(self);
    }

    /// The slot and kind of each argument, the receiver first.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, Kind)> {
        let receiver = (!self.is_static()).then_some(Kind::Reference);
        let kinds = receiver.into_iter().chain(self.descriptor.parameters().map(|parameter| parameter.kind()));
        kinds.scan(0, |next, kind| Some((std::mem::replace(next, *next + kind.slots()), kind)))
    }

    #[inline(always)]
    pub(crate) fn entry(&self) -> Ip {
        Ip::new(self.entry.load(Ordering::Acquire))
    }

    pub(crate) fn set_entry(&self, entry: Ip) {
        self.entry.store(entry.as_ptr(), Ordering::Release);
    }

    /// The key of this method's overriders in dispatch tables, or [`Key::NONE`] if none has been needed.
    #[inline(always)]
    pub(crate) fn known_selector(&self) -> Key {
        Key::from_bits(self.selector.load(Ordering::Relaxed))
    }

    pub(crate) fn selector(&self) -> Key {
        if self.known_selector() == Key::NONE {
            _ = self.selector.compare_exchange(0, Key::fresh().bits(), Ordering::Relaxed, Ordering::Relaxed);
        }
        self.known_selector()
    }
}

impl PartialEq for Method {
    #[inline]
    fn eq(&self, other: &Method) -> bool {
        ptr::eq(self, other)
    }
}

impl Eq for Method {}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Method").field("host", &self.host).field("body", &self.body).finish_non_exhaustive()
    }
}
