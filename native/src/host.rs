//! What this crate asks of a virtual machine.

use std::num::NonZeroUsize;
use std::ptr::NonNull;

use constpool::Mutf8;
use constpool::descriptor::Kind;

use crate::{Function, JniEnv, Object, Signature};

/// Says that an exception is pending in the thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a Java exception is pending")]
pub struct Thrown;

/// A `jmethodID`: any word that lets the host find the method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct MethodId(pub NonZeroUsize);

/// A `jfieldID`: any word that lets the host find the field, and the class of a static one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct FieldId(pub NonZeroUsize);

/// A method, a constructor or a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member {
    /// A method or a constructor.
    Method(MethodId),
    /// A field.
    Field(FieldId),
}

/// How a call chooses its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// The method named, with no receiver.
    Static,
    /// The method that the receiver's class selects.
    Virtual,
    /// The method named, with a receiver.
    Nonvirtual,
}

/// Where a class name is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// In the bootstrap loader.
    Boot,
    /// In the loader of the running native method's class, as `FindClass` does.
    Caller,
}

/// The characters of a string, in either of the forms that VMs store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Text<'a> {
    /// One byte for each character.
    Latin1(&'a [u8]),
    /// UTF-16 code units, paired or not.
    Utf16(&'a [u16]),
}

/// The type of a new array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// A primitive type.
    Primitive(Kind),
    /// A class, by its `Class` object.
    Class(Object),
}

/// Where an array is, until the next collection.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    /// The type of the elements.
    pub kind: Kind,
    /// The number of elements.
    pub len: usize,
    /// The first element. Not used for arrays of references.
    pub elements: *mut u8,
}

/// One thread of a virtual machine.
///
/// A thread is either *in the VM*, where objects move only when the thread itself asks for something that may
/// collect, or *outside*, running C. Every method but [`enter`](Host::enter), [`peek_field`](Host::peek_field) and
/// [`has_exception`](Host::has_exception) is called in the VM.
///
/// An [`Object`] argument is current when the call begins, and is not null unless the method says that it may be.
/// A host that collects during the call roots it first. Classes are given as their `Class` objects.
///
/// Only this crate's calls keep those promises, so implement the trait on a private type.
///
/// Values travel in 64-bit slots: an `int` or smaller type as an `int` in the low half, and there too a `float`'s
/// bits and an object's word. In an argument list a `long` or a `double` fills the first of two slots.
///
/// # Safety
/// The collector treats the thread's [`NativeStack`](crate::NativeStack), the argument slots of running native
/// methods and the global slots as roots. It runs only while the thread is outside, while the host throws, in `unpin`,
/// or in a method that returns a `Result` other than `text`, `array`, `is_subtype`, `get_field` and `set_field`.
/// The addresses, lengths and signatures that the host returns are true.
pub unsafe trait Host {
    /// The thread comes back from C. Waits for a collection in progress.
    fn enter(&self);

    /// The thread goes out to C.
    fn leave(&self);

    /// The pending exception, or null.
    fn exception(&self) -> Object;

    /// Makes `exception` the pending one. Null clears it.
    fn set_exception(&self, exception: Object);

    /// Whether an exception is pending. Called outside the VM, and often: override it if there is no need to enter.
    fn has_exception(&self) -> bool {
        self.enter();
        let pending = !self.exception().is_null();
        self.leave();
        pending
    }

    /// Throws a new exception of a bootstrap class, such as `java/lang/NullPointerException`.
    fn throw(&self, class: &str, message: Option<&str>) -> Thrown;

    /// Loads and initialises the class or array class with this internal name.
    fn find_class(&self, name: &Mutf8, lookup: Lookup) -> Result<Object, Thrown>;

    /// Defines a class in `loader`, which is null for the bootstrap loader.
    fn define_class(&self, name: Option<&Mutf8>, loader: Object, bytes: &[u8]) -> Result<Object, Thrown>;

    /// The class of an object.
    fn class_of(&self, object: Object) -> Object;

    /// The superclass; null for `Object`, interfaces and primitive types.
    fn superclass(&self, class: Object) -> Result<Object, Thrown>;

    /// Whether a `class` can be cast to `target`.
    fn is_subtype(&self, class: Object, target: Object) -> Result<bool, Thrown>;

    /// Initialises `class` and finds a method that it declares or inherits, or throws `NoSuchMethodError`.
    fn method(&self, class: Object, name: &Mutf8, descriptor: &Mutf8, is_static: bool) -> Result<MethodId, Thrown>;

    /// Initialises `class` and finds a field that it declares or inherits, or throws `NoSuchFieldError`.
    fn field(&self, class: Object, name: &Mutf8, descriptor: &Mutf8, is_static: bool) -> Result<FieldId, Thrown>;

    /// A method's signature. Asked for on every call, so keep it.
    fn signature(&self, method: MethodId) -> &Signature;

    /// The `java.lang.reflect` object for a member.
    fn reflect(&self, member: Member) -> Result<Object, Thrown>;

    /// The member that a `java.lang.reflect` object stands for. Initialises its class.
    fn unreflect(&self, reflected: Object) -> Result<Member, Thrown>;

    /// Runs a method. Unless it is static, the first argument is the receiver.
    fn call(&self, method: MethodId, dispatch: Dispatch, arguments: &[u64]) -> Result<u64, Thrown>;

    /// Initialises `class` and makes an instance without running a constructor.
    fn allocate(&self, class: Object) -> Result<Object, Thrown>;

    /// Reads a field as a `kind`. `object` is null for a static field.
    fn get_field(&self, object: Object, field: FieldId, kind: Kind) -> Result<u64, Thrown>;

    /// A quicker way to a primitive field of an instance, which C reads more than anything else. Called outside the VM.
    ///
    /// If it declines, [`enter`](Host::enter) is the next call.
    ///
    /// # Safety
    /// `holder` is null or live.
    #[allow(unused_variables)]
    unsafe fn peek_field(&self, holder: crate::Handle, field: FieldId, kind: Kind) -> Option<u64> {
        None
    }

    /// Writes a field as a `kind`. `object` is null for a static field.
    fn set_field(&self, object: Object, field: FieldId, kind: Kind, value: u64) -> Result<(), Thrown>;

    /// Makes a string. `text` is not in the heap.
    fn new_string(&self, text: Text<'_>) -> Result<Object, Thrown>;

    /// A string's characters, which this crate reads before anything else may collect.
    fn text(&self, string: Object) -> Result<Text<'_>, Thrown>;

    /// Makes an array of zeros or nulls.
    fn new_array(&self, element: Element, len: usize) -> Result<Object, Thrown>;

    /// Locates an array.
    fn array(&self, array: Object) -> Result<Array, Thrown>;

    /// Copies `size` bytes to or from a primitive array, without tearing an element that another thread accesses. The
    /// default moves one element at a time.
    ///
    /// # Safety
    /// `source` is valid for reads and `target` for writes of `size` bytes, and the two do not overlap.
    unsafe fn copy_elements(&self, source: *const u8, target: *mut u8, size: usize) {
        unsafe fn copy_as<T>(source: *const u8, target: *mut u8, size: usize) {
            for offset in (0..size).step_by(size_of::<T>()) {
                // SAFETY: `offset` is inside both ranges, and `T`'s size divides their addresses and `size`.
                unsafe {
                    target.add(offset).cast::<T>().write_volatile(source.add(offset).cast::<T>().read_volatile())
                };
            }
        }
        let copy = match (source.addr() | target.addr() | size).trailing_zeros() {
            0 => copy_as::<u8>,
            1 => copy_as::<u16>,
            2 => copy_as::<u32>,
            _ => copy_as::<u64>,
        };
        // SAFETY: both ranges are valid, and `copy` was chosen by their alignment.
        unsafe { copy(source, target, size) }
    }

    /// Reads an array of references. `index` is in bounds.
    fn get_element(&self, array: Object, index: usize) -> Object;

    /// Writes an array of references, or throws `ArrayStoreException`. `index` is in bounds; `value` may be null.
    fn set_element(&self, array: Object, index: usize, value: Object) -> Result<(), Thrown>;

    /// Keeps every array where it is until the matching [`unpin`](Host::unpin).
    fn pin(&self);

    /// Ends the latest [`pin`](Host::pin). May collect.
    fn unpin(&self);

    /// A 4-aligned slot for all threads that follows `object`. A weak one is zeroed when the object has died.
    fn new_global(&self, object: Object, weak: bool) -> NonNull<u32>;

    /// Frees a slot that [`new_global`](Host::new_global) made.
    ///
    /// # Safety
    /// `slot` came from `new_global` with the same `weak`, and is not used again.
    unsafe fn delete_global(&self, slot: NonNull<u32>, weak: bool);

    /// Locks an object's monitor.
    fn monitor_enter(&self, object: Object) -> Result<(), Thrown>;

    /// Unlocks an object's monitor, or throws `IllegalMonitorStateException`.
    fn monitor_exit(&self, object: Object) -> Result<(), Thrown>;

    /// Binds a native method of `class` to `function`, or unbinds it; or throws `NoSuchMethodError`.
    ///
    /// # Safety
    /// `function` is a JNI function of that descriptor.
    unsafe fn bind(
        &self,
        class: Object,
        name: &Mutf8,
        descriptor: &Mutf8,
        function: Option<Function>,
    ) -> Result<(), Thrown>;

    /// Unbinds all native methods of `class`.
    fn unbind_all(&self, class: Object) -> Result<(), Thrown>;
}

/// What a thread that attaches itself asks for.
#[derive(Clone, Copy, Debug)]
pub struct Attach<'a> {
    /// The Java thread's name, if it is to have a given one.
    pub name: Option<&'a Mutf8>,
    /// A global handle to its `ThreadGroup`, or null for the main group.
    pub group: crate::Handle,
    /// Whether the VM may end without waiting for it.
    pub daemon: bool,
}

/// A virtual machine as a whole, as the invocation interface sees it. Called outside the VM, from any thread.
///
/// # Safety
/// Each [`JniEnv`] returned is the calling thread's, connected, and stays where it is until the thread detaches.
pub unsafe trait VmHost: Sync {
    /// The calling thread's environment, if it is attached.
    fn env(&self) -> Option<NonNull<JniEnv>>;

    /// Attaches the calling thread, which is not attached, and leaves it outside the VM. `None` if that failed.
    ///
    /// # Safety
    /// The request's group is null or a live global handle.
    unsafe fn attach(&self, request: Attach<'_>) -> Option<NonNull<JniEnv>>;

    /// Detaches the calling thread, which is attached. Refuses if it has Java frames.
    ///
    /// # Safety
    /// If it succeeds, the thread's environment and local handles are not used again.
    unsafe fn detach(&self) -> bool;

    /// Waits for the other threads that are not daemons, and shuts the VM down. `false` if it cannot.
    ///
    /// # Safety
    /// As for [`detach`](VmHost::detach).
    unsafe fn destroy(&self) -> bool;
}
