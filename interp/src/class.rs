//! What running code knows about a class, and the table that finds it from an object.

use std::collections::HashSet;
use std::mem::offset_of;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{fmt, io, ptr};

use constpool::descriptor::Kind;
use heap::os::Reservation;
use heap::{Owner, Root, ShapeId};

use crate::compiler::Compiler;
use crate::dispatch::{DispatchTable, Key};

/// Superclasses nearer than this to the root are found with one load.
const DISPLAY: usize = 8;

/// What sort of class a [`ClassSpec`] describes.
#[derive(Clone, Copy, Debug)]
pub enum ClassKind<'a> {
    /// A class that `new` can instantiate.
    Concrete {
        /// The shape of its instances.
        shape: ShapeId,
        /// Their size in bytes, header included.
        size: u32,
    },
    /// An abstract class, or a primitive type.
    Abstract,
    /// An interface.
    Interface,
    /// An array class.
    Array {
        /// The shape of its instances.
        shape: ShapeId,
        /// The kind of its elements.
        kind: Kind,
        /// The class of its elements, if they are references.
        element: Option<&'a Class>,
    },
}

/// What a host supplies to make a [`Class`].
#[derive(Clone, Copy, Debug)]
pub struct ClassSpec<'a> {
    /// The host's own word, usually the address of its record.
    pub host: usize,
    /// The sort of class.
    pub kind: ClassKind<'a>,
    /// The direct superclass. For an interface or an array that is `Object`.
    pub superclass: Option<&'a Class>,
    /// The direct superinterfaces. For an array they are `Cloneable` and `Serializable`.
    pub interfaces: &'a [&'a Class],
    /// The slot of the object that holds the static fields, and that static `synchronized` methods lock. It may be
    /// filled later, before code uses the class.
    pub mirror: Root,
    /// What a frame of one of its methods keeps alive. Calls are quickest on [`Owner::IMMORTAL`]'s classes, so use
    /// that for every loader that is never unloaded.
    pub owner: Owner,
}

/// All that a subtype check needs to know of the supertype.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Probe {
    key: Key,
    depth: u32,
}

impl Probe {
    /// Whether every subtype [displays](Class::displays) the class.
    #[inline(always)]
    pub fn is_shallow(self) -> bool {
        self.depth < DISPLAY as u32
    }

    /// Its bytes, for an instruction.
    pub fn bits(self) -> u64 {
        u64::from(self.key.bits()) | u64::from(self.depth) << 32
    }
}

/// A class as running code sees it. It has no name, fields or methods: the host knows those.
#[repr(C)]
pub struct Class {
    /// The keys of the superclasses by depth, then this class's own.
    display: [Key; DISPLAY + 1],
    /// Where a subtype's display has this class's key. Interfaces, arrays and deep classes match only themselves.
    depth: u32,
    pub(crate) dispatch: DispatchTable,
    /// The element class's, or else this class's own.
    element_probe: Probe,
    element: *const Class,
    superclass: *const Class,
    interfaces: Box<[*const Class]>,
    pub(crate) mirror: Root,
    host: usize,
    owner: Owner,
    shape: Option<ShapeId>,
    pub(crate) size: u32,
    element_kind: Option<Kind>,
    interface: bool,
    /// Whether instances have other shapes than `shape`.
    has_more_shapes: AtomicBool,
}

// SAFETY: the pointers name immutable records that outlive this one, and the dispatch table synchronises itself.
unsafe impl Send for Class {}
// SAFETY: as for `Send`.
unsafe impl Sync for Class {}

impl Class {
    pub(crate) const DISPATCH_OFFSET: usize = offset_of!(Class, dispatch);
    pub(crate) const ELEMENT_PROBE_OFFSET: usize = offset_of!(Class, element_probe);

    /// Makes the record. It may be moved until it is first shared.
    ///
    /// # Safety
    /// The classes that `spec` names must stay where they are for as long as this one is used, and its shape, size
    /// and mirror must belong to the heap that the code will run on.
    pub unsafe fn new(spec: ClassSpec<'_>) -> Class {
        let key = Key::fresh();
        let mut display = spec.superclass.map_or([Key::NONE; DISPLAY + 1], |superclass| superclass.display);
        let depth = match spec.kind {
            ClassKind::Interface | ClassKind::Array { .. } => DISPLAY,
            _ => spec.superclass.map_or(0, |superclass| DISPLAY.min(superclass.depth as usize + 1)),
        };
        display[depth] = key;
        display[DISPLAY] = key;
        let (shape, size, element_kind, element) = match spec.kind {
            ClassKind::Concrete { shape, size, .. } => (Some(shape), size.next_multiple_of(8), None, None),
            ClassKind::Array { shape, kind, element } => (Some(shape), 0, Some(kind), element),
            ClassKind::Abstract | ClassKind::Interface => (None, 0, None, None),
        };
        Class {
            display,
            depth: depth as u32,
            dispatch: DispatchTable::new(),
            element_probe: element.map_or(Probe { key, depth: depth as u32 }, Class::probe),
            element: element.map_or(ptr::null(), ptr::from_ref),
            superclass: spec.superclass.map_or(ptr::null(), ptr::from_ref),
            interfaces: spec.interfaces.iter().map(|&interface| ptr::from_ref(interface)).collect(),
            mirror: spec.mirror,
            host: spec.host,
            owner: spec.owner,
            shape,
            size,
            element_kind,
            interface: matches!(spec.kind, ClassKind::Interface),
            has_more_shapes: AtomicBool::new(false),
        }
    }

    /// The host's word.
    #[inline]
    pub fn host(&self) -> usize {
        self.host
    }

    /// The slot of the object that holds the static fields.
    #[inline]
    pub fn mirror(&self) -> Root {
        self.mirror
    }

    /// What this class is unloaded with.
    #[inline]
    pub fn owner(&self) -> Owner {
        self.owner
    }

    /// The shape of its instances, unless it can have none.
    #[inline]
    pub fn shape(&self) -> Option<ShapeId> {
        self.shape
    }

    /// The shape of its instances, if they all have the same.
    pub fn only_shape(&self) -> Option<ShapeId> {
        self.shape.filter(|_| !self.has_more_shapes.load(Ordering::Relaxed))
    }

    /// For compiled code: an offset, and the `u32` that a class has there if and only if it is a subtype of this one.
    /// Interfaces, arrays and deep classes have none.
    pub fn display_entry(&self) -> Option<(usize, u32)> {
        let offset = offset_of!(Class, display) + self.depth as usize * size_of::<Key>();
        self.probe().is_shallow().then(|| (offset, self.key().bits()))
    }

    /// The size of an instance in bytes, or 0 if the class is not [`ClassKind::Concrete`].
    #[inline]
    pub fn instance_size(&self) -> u32 {
        self.size
    }

    /// Whether this is an interface.
    #[inline]
    pub fn is_interface(&self) -> bool {
        self.interface
    }

    /// The kind of the elements, if this is an array class.
    #[inline]
    pub fn element_kind(&self) -> Option<Kind> {
        self.element_kind
    }

    /// The class of the elements, if this is an array of references.
    #[inline]
    pub fn element(&self) -> Option<&Class> {
        // SAFETY: `new`'s caller keeps the named classes in place.
        unsafe { self.element.as_ref() }
    }

    /// The direct superclass.
    #[inline]
    pub fn superclass(&self) -> Option<&Class> {
        // SAFETY: `new`'s caller keeps the named classes in place.
        unsafe { self.superclass.as_ref() }
    }

    /// Whether a value of this class may be assigned to `other` (JVMS `checkcast`). It takes constant time, once the
    /// pair has been asked about.
    #[inline]
    pub fn is_subtype_of(&self, other: &Class) -> bool {
        self.known_subtype_of(other).unwrap_or_else(|| self.learn_subtype_of(other))
    }

    /// The answer of [`Class::is_subtype_of`], if it needs no search.
    #[inline(always)]
    pub(crate) fn known_subtype_of(&self, other: &Class) -> Option<bool> {
        let probe = other.probe();
        if self.displays(probe) {
            Some(true)
        } else if probe.is_shallow() {
            Some(false)
        } else {
            self.has_learnt(probe)
        }
    }

    /// Whether the probed class is this one or a shallow superclass.
    #[inline(always)]
    pub(crate) fn displays(&self, probe: Probe) -> bool {
        // SAFETY: `new` caps the depth at the display's last index.
        unsafe { *self.display.get_unchecked(probe.depth as usize) == probe.key }
    }

    /// The answer of an earlier search for the probed class.
    #[inline(always)]
    pub(crate) fn has_learnt(&self, probe: Probe) -> Option<bool> {
        if self.key() == probe.key { Some(true) } else { self.dispatch.get(probe.key).map(|answer| answer != 0) }
    }

    #[inline(always)]
    pub(crate) fn probe(&self) -> Probe {
        Probe { key: self.key(), depth: self.depth }
    }

    #[inline(always)]
    pub(crate) fn element_probe(&self) -> Probe {
        self.element_probe
    }

    #[inline(always)]
    pub(crate) fn key(&self) -> Key {
        self.display[DISPLAY]
    }

    #[cold]
    fn learn_subtype_of(&self, other: &Class) -> bool {
        let answer = match (self.element(), other.element()) {
            (Some(element), Some(other)) => element.is_subtype_of(other),
            _ => self.inherits_from(other),
        };
        self.dispatch.insert(other.key(), usize::from(answer));
        answer
    }

    fn inherits_from(&self, other: &Class) -> bool {
        let mut seen = HashSet::with_hasher(foldhash::fast::FixedState::default());
        let mut pending = vec![self];
        while let Some(class) = pending.pop() {
            if class == other {
                return true;
            }
            pending.extend(class.superclass());
            if other.interface {
                // SAFETY: `new`'s caller keeps the named classes in place.
                pending
                    .extend(class.interfaces.iter().filter(|&&next| seen.insert(next)).map(|&next| unsafe { &*next }));
            }
        }
        false
    }
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Class) -> bool {
        ptr::eq(self, other)
    }
}

impl Eq for Class {}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Class").field("host", &self.host).field("shape", &self.shape).finish_non_exhaustive()
    }
}

/// Where the VM keeps what the method-handle operations follow, as byte offsets of fields.
#[derive(Clone, Copy, Debug, Default)]
pub struct HandleLayout {
    /// `MethodHandle.form`.
    pub form: u32,
    /// `LambdaForm.vmentry`.
    pub vmentry: u32,
    /// The 64-bit field of `MemberName` that holds a `*const Method`.
    pub target: u32,
}

/// One VM's table from shape to class. Several shapes may share a class.
pub struct Classes {
    table: Reservation,
    /// How many entries are writable.
    committed_count: AtomicUsize,
    /// The one array shape whose stores keep a single bit.
    boolean_array: AtomicU32,
    handle_layout: OnceLock<HandleLayout>,
    compiler: OnceLock<Arc<dyn Compiler>>,
}

impl Classes {
    /// An empty table. It reserves address space for every shape id, and uses memory as it fills.
    pub fn new() -> io::Result<Classes> {
        let table = Reservation::new_readable(ShapeId::LIMIT * size_of::<usize>())?;
        Ok(Classes {
            table,
            committed_count: AtomicUsize::new(0),
            boolean_array: AtomicU32::new(u32::MAX),
            handle_layout: OnceLock::new(),
            compiler: OnceLock::new(),
        })
    }

    /// Says that objects of `shape` are instances of `class`. It replaces the entry of an unloaded class.
    ///
    /// # Safety
    /// `class` must stay in place for as long as objects have that shape, or [`Classes::get`] is asked for it.
    ///
    /// # Panics
    /// If the system refuses the memory for the entry.
    pub unsafe fn insert(&self, shape: ShapeId, class: &Class) {
        const COMMIT_STEP: usize = 1 << 16;
        if shape.index() >= self.committed_count.load(Ordering::Acquire) {
            let count = (shape.index() + 1).next_multiple_of(COMMIT_STEP);
            self.table.commit(0..count * size_of::<usize>()).expect("cannot commit memory for the class table");
            self.committed_count.fetch_max(count, Ordering::Release);
        }
        if class.element_kind == Some(Kind::Boolean) {
            self.boolean_array.store(shape.bits(), Ordering::Relaxed);
        }
        if class.shape != Some(shape) {
            class.has_more_shapes.store(true, Ordering::Relaxed);
        }
        self.entry(shape).store(ptr::from_ref(class).cast_mut(), Ordering::Release);
    }

    /// Forgets the class of `shape`, which is being unloaded. A VM with a compiler must, as profiles name shapes.
    ///
    /// ```compile_fail,E0133
    /// # use cortado_interp::{Classes, heap::ShapeId};
    /// Classes::new().unwrap().remove(ShapeId::from_bits(1));
    /// ```
    ///
    /// # Safety
    /// No object has `shape`, and none is given it before the next [`Classes::insert`] for it.
    pub unsafe fn remove(&self, shape: ShapeId) {
        if shape.index() < self.committed_count.load(Ordering::Acquire) {
            self.entry(shape).store(ptr::null_mut(), Ordering::Release);
        }
    }

    /// Supplies the compiler for methods that are first called from now on. Only the first call counts.
    ///
    /// # Safety
    /// `compiler` generates code for this table and its heap.
    pub unsafe fn set_compiler(&self, compiler: Arc<dyn Compiler>) {
        self.compiler.get_or_init(|| compiler);
    }

    #[inline]
    pub(crate) fn compiler(&self) -> Option<&dyn Compiler> {
        self.compiler.get().map(|compiler| &**compiler)
    }

    /// The shape of `boolean[]`, or the place where it will be once that has one.
    pub fn boolean_array(&self) -> Result<ShapeId, &AtomicU32> {
        let known = Some(self.boolean_array.load(Ordering::Relaxed)).filter(|&bits| bits != u32::MAX);
        known.map(ShapeId::from_bits).ok_or(&self.boolean_array)
    }

    /// The class of objects of `shape`.
    #[inline]
    pub fn get(&self, shape: ShapeId) -> Option<&Class> {
        // SAFETY: `insert`'s caller keeps the class in place.
        unsafe { self.entry(shape).load(Ordering::Acquire).as_ref() }
    }

    /// Supplies the layout, before any [`HandleOp`](crate::HandleOp) runs. Only the first call counts.
    ///
    /// ```compile_fail,E0133
    /// # use cortado_interp::{Classes, HandleLayout};
    /// Classes::new().unwrap().set_handle_layout(HandleLayout::default());
    /// ```
    ///
    /// # Safety
    /// Each offset in `layout` is that of the field that it documents, in the objects that those operations meet.
    pub unsafe fn set_handle_layout(&self, layout: HandleLayout) {
        self.handle_layout.get_or_init(|| layout);
    }

    /// The layout, once it has been supplied.
    #[inline(always)]
    pub fn handle_layout(&self) -> Option<&HandleLayout> {
        self.handle_layout.get()
    }

    #[inline(always)]
    pub(crate) fn is_boolean_array(&self, shape: u32) -> bool {
        self.boolean_array.load(Ordering::Relaxed) == shape
    }

    pub(crate) fn entries(&self) -> *const AtomicPtr<Class> {
        self.table.base().cast()
    }

    #[inline]
    fn entry(&self, shape: ShapeId) -> &AtomicPtr<Class> {
        // SAFETY: the zero-filled table has an entry for every id that a header can hold.
        unsafe { &*self.entries().add(shape.index()) }
    }
}
