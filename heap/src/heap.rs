//! The heap as all threads share it: shapes, roots and raw access to objects.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::alloc::Allocator;
use crate::cards::Cards;
use crate::collect::Collector;
use crate::handshake::Handshake;
use crate::object::SLOT;
use crate::roots::{Role, Roots};
use crate::shape::{Kind, ShapeInfo, Shapes};
use crate::space::Spaces;
use crate::{
    Config, ConfigError, Host, Layout, Mutator, Owner, Ref, Root, Shape, ShapeError, ShapeId, Space, Strength, Usage,
    header,
};

/// A handle to one heap. Clones share it, and it is freed with the last handle or [`Mutator`].
///
/// The unsafe methods take *current* references (see [`Ref`]), and must not overlap a collection: the calling
/// thread's mutator is inside, or the call comes from a [`Host`] callback.
#[derive(Clone)]
#[repr(transparent)]
pub struct Heap(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub config: Config,
    pub layout: Layout,
    /// The current `MinHeapFreeRatio` and `MaxHeapFreeRatio`, which start as those of `config`.
    pub free_ratios: Mutex<(usize, usize)>,
    pub spaces: Spaces,
    pub cards: Cards,
    pub shapes: Shapes,
    pub roots: Mutex<Roots>,
    pub handshake: Handshake,
    pub allocator: Allocator,
    pub collector: Mutex<Collector>,
    pub host: Box<dyn Host>,
}

impl Heap {
    /// Makes a heap. It only reserves addresses: no memory is touched, and no thread started.
    pub fn new(config: Config, host: Box<dyn Host>) -> Result<Heap, ConfigError> {
        let mut layout = config.layout()?;
        let size = layout.max_young + layout.max_old;
        let refused = |source| ConfigError::Reserve { size, source };
        let spaces = Spaces::new(&config, &mut layout).map_err(refused)?;
        Ok(Heap(Arc::new(Shared {
            cards: Cards::new(spaces.backing.cards.clone()).map_err(refused)?,
            shapes: Shapes::new().map_err(refused)?,
            collector: Mutex::new(Collector::new(&config, &spaces).map_err(refused)?),
            roots: Mutex::new(Roots::new()),
            handshake: Handshake::default(),
            allocator: Allocator::default(),
            free_ratios: Mutex::new((config.min_free_ratio, config.max_free_ratio)),
            config,
            layout,
            spaces,
            host,
        })))
    }

    /// Changes [`Config::min_free_ratio`], [`Config::max_free_ratio`] or both for the following full collections.
    ///
    /// # Errors
    /// If a ratio would be above 100, or the minimum above the maximum. Nothing changes then.
    pub fn set_free_ratios(&self, min: Option<usize>, max: Option<usize>) -> Result<(), ConfigError> {
        let mut ratios = self.0.free_ratios.lock();
        let (min_free_ratio, max_free_ratio) = (min.unwrap_or(ratios.0), max.unwrap_or(ratios.1));
        Config { min_free_ratio, max_free_ratio, ..self.0.config.clone() }.check()?;
        *ratios = (min_free_ratio, max_free_ratio);
        Ok(())
    }

    /// Gives the calling thread its mutator, which is inside. It waits if the world is stopped.
    pub fn attach(&self) -> Mutator {
        Mutator::new(self.clone())
    }

    /// The options that the heap was made with.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// The generations' initial and largest sizes.
    pub fn layout(&self) -> Layout {
        self.0.layout
    }

    /// The spaces' sizes now.
    pub fn usage(&self) -> Usage {
        self.0.spaces.usage()
    }

    /// The address that references count from. It never changes.
    #[inline]
    pub fn base(&self) -> *mut u8 {
        self.0.spaces.memory.0
    }

    /// Where `object` is now.
    #[inline]
    pub fn address(&self, object: Ref) -> *mut u8 {
        self.0.spaces.memory.at(object.offset())
    }

    /// The lowest reference to a young object, for compiled barriers. It never changes.
    pub fn young_start(&self) -> Ref {
        Ref::at(self.0.spaces.young_start())
    }

    /// The space that holds `object`.
    pub fn space_of(&self, object: Ref) -> Space {
        self.0.spaces.space_of(object)
    }

    /// Defines a shape that lasts as long as `owner`.
    ///
    /// # Panics
    /// If `owner` is dead.
    pub fn define_shape(&self, shape: Shape<'_>, owner: Owner) -> Result<ShapeId, ShapeError> {
        // The lock keeps a collection from freeing `owner` between the check and the definition.
        let roots = (owner != Owner::IMMORTAL).then(|| self.0.roots.lock());
        assert!(roots.as_ref().is_none_or(|roots| roots.exists(owner)), "{owner:?} is dead");
        self.0.shapes.define(shape, owner)
    }

    /// Whether objects of `shape` have a [weak field](Shape::with_weak).
    pub fn has_weak_field(&self, shape: ShapeId) -> bool {
        self.0.shapes.view().get_defined(shape).is_some_and(|info| info.weak().is_some())
    }

    /// Makes an owner. The next full collection kills it unless something keeps it: see [`Owner`].
    pub fn new_owner(&self) -> Owner {
        self.0.roots.lock().new_owner()
    }

    /// Keeps `to` alive as long as `from` lives. Repeating a link costs no memory.
    ///
    /// # Panics
    /// If either owner is dead.
    pub fn keep_alive(&self, from: Owner, to: Owner) {
        if from != to && to != Owner::IMMORTAL {
            self.0.roots.lock().link(from, to);
        }
    }

    /// Makes `owner` and `object` keep each other alive. The result is a root of `owner`.
    ///
    /// # Safety
    /// `object` is null or current.
    pub unsafe fn anchor(&self, owner: Owner, object: Ref) -> Root {
        self.add_root(owner, Role::Anchor, object)
    }

    /// Makes a root that keeps `object` alive as long as `owner` lives.
    ///
    /// # Safety
    /// `object` is null or current.
    pub unsafe fn new_root(&self, owner: Owner, object: Ref) -> Root {
        self.add_root(owner, Role::Strong, object)
    }

    /// Makes a root that becomes null when a weak field of the same strength would. A soft root is kept until
    /// memory runs out, and a final one acts as a phantom one.
    ///
    /// # Safety
    /// `object` is null or current.
    pub unsafe fn new_weak(&self, object: Ref, strength: Strength) -> Root {
        self.add_root(Owner::IMMORTAL, strength.into(), object)
    }

    fn add_root(&self, owner: Owner, role: Role, object: Ref) -> Root {
        self.0.roots.lock().add(owner, role, object, self.0.spaces.is_young(object))
    }

    /// Changes what `root` refers to.
    ///
    /// # Safety
    /// `root` is a valid root of this heap, and `object` is null or current.
    #[inline]
    pub unsafe fn set_root(&self, root: Root, object: Ref) {
        // SAFETY: the root is this heap's.
        let slot = unsafe { root.slot() };
        slot.set(object);
        if self.0.spaces.is_young(object) && !slot.is_listed() {
            self.0.roots.lock().list(slot);
        }
    }

    /// Frees a root. Any thread may, at any time: it waits for a collection to end.
    ///
    /// # Safety
    /// `root` is a valid root of this heap, and is not used again.
    pub unsafe fn free_root(&self, root: Root) {
        // SAFETY: the root is this heap's.
        self.0.roots.lock().remove(unsafe { root.slot() });
    }

    /// The shape of `object`.
    ///
    /// # Safety
    /// `object` is current.
    #[inline]
    pub unsafe fn shape_of(&self, object: Ref) -> ShapeId {
        // SAFETY: an object has a header.
        ShapeId::from_bits(unsafe { self.0.spaces.memory.half(object.offset()) }.load(Relaxed) >> header::SHAPE_SHIFT)
    }

    /// How many minor collections `object` has survived in the young generation, up to 15.
    ///
    /// # Safety
    /// `object` is current.
    pub unsafe fn age_of(&self, object: Ref) -> u8 {
        // SAFETY: an object has a header.
        unsafe { self.0.spaces.memory.header(object) }.age()
    }

    /// The number of elements in `array`.
    ///
    /// # Safety
    /// `array` is current, and an array.
    #[inline]
    pub unsafe fn array_length(&self, array: Ref) -> u32 {
        // SAFETY: an array has a length.
        unsafe { self.0.spaces.memory.length(array) }
    }

    /// The bytes that `object` takes, header and padding included.
    ///
    /// # Safety
    /// `object` is current.
    #[inline]
    pub unsafe fn size_of(&self, object: Ref) -> usize {
        // SAFETY: the shape is the object's.
        unsafe { self.0.shapes.view().get(self.shape_of(object)).size_of(self.0.spaces.memory, object) }
    }

    /// Reads the reference at byte `offset` of `object`.
    ///
    /// # Safety
    /// `object` is current, and has a reference at `offset`.
    #[inline]
    pub unsafe fn load_ref(&self, object: Ref, offset: usize) -> Ref {
        // SAFETY: the slot is part of the object.
        unsafe { self.0.spaces.memory.load(object.offset() + offset) }
    }

    /// Writes the reference at byte `offset` of `object`, through the barrier.
    ///
    /// # Safety
    /// `object` is current and has a reference at `offset`; `value` is null or current.
    #[inline]
    pub unsafe fn store_ref(&self, object: Ref, offset: usize, value: Ref) {
        // SAFETY: the slot is part of the object.
        unsafe { self.0.store(object.offset() + offset, value) }
    }

    /// The barrier for `count` adjacent references, to call **after** writing them by other means.
    ///
    /// # Safety
    /// The slots are references of one current object, or lie outside the heap.
    #[inline]
    pub unsafe fn remember_range(&self, first_slot: *const u8, count: usize) {
        let Shared { spaces, .. } = &*self.0;
        let first = spaces.memory.offset_of(first_slot);
        if first < spaces.young_start() {
            // SAFETY: the slots are in the heap, so they are references.
            (0..count).for_each(|index| unsafe { self.0.remember(first + index * SLOT) });
        }
    }

    /// Copies all fields or elements, as cloning needs. Flags and the identity hash are not copied.
    ///
    /// # Safety
    /// Both are current and distinct, and have the same shape and length.
    pub unsafe fn copy_body(&self, from: Ref, to: Ref) {
        let memory = self.0.spaces.memory;
        // SAFETY: both objects have this shape and size.
        unsafe {
            let shape = self.0.shapes.view().get(self.shape_of(from));
            let (source, target) = (from.offset() + header::SIZE, to.offset() + header::SIZE);
            let size = shape.size_of(memory, from) - header::SIZE;
            crate::bulk::copy(memory.at(source), memory.at(target), size);
            if !self.0.spaces.is_young(to) {
                shape.for_each_slot(memory, to, |slot| self.0.remember(slot));
            }
        }
    }

    /// Calls `visit` with the offset and value of each reference in `object`, weak and null ones included.
    ///
    /// # Safety
    /// `object` is current, and `visit` does not collect.
    pub unsafe fn for_each_reference(&self, object: Ref, mut visit: impl FnMut(usize, Ref)) {
        let memory = self.0.spaces.memory;
        // SAFETY: the shape is the object's.
        unsafe {
            let shape = self.0.shapes.view().get(self.shape_of(object));
            shape.for_each_slot(memory, object, |slot| visit(slot - object.offset(), memory.load(slot)));
        }
    }

    /// Calls `visit` with every object, in address order, including dead ones that have not been collected.
    ///
    /// # Safety
    /// The world is stopped, and `visit` does not allocate or collect.
    pub unsafe fn walk(&self, mut visit: impl FnMut(Ref)) {
        for region in self.0.spaces.all() {
            // SAFETY: in a stopped world a region holds only whole objects and gaps.
            unsafe { self.0.walk(region.objects(), |object, _, _| visit(object)) };
        }
    }

    /// Calls `visit` with the owner and the object of each strong root that is not null. `visit` must not use roots.
    pub fn for_each_root(&self, mut visit: impl FnMut(Owner, Ref)) {
        let roots = self.0.roots.lock();
        for slot in roots.all().filter(|slot| matches!(slot.role(), Role::Strong | Role::Anchor)) {
            visit(slot.owner(), slot.get());
        }
    }
}

impl fmt::Debug for Heap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Heap").field(&self.usage()).finish()
    }
}

impl Shared {
    /// # Safety
    /// `slot` is the offset of a reference in an object.
    #[inline(always)]
    pub unsafe fn store(&self, slot: usize, value: Ref) {
        // SAFETY: the slot is in the heap.
        unsafe { self.spaces.memory.store(slot, value) };
        if slot < self.spaces.young_start() && self.spaces.is_young(value) {
            self.cards.mark(slot);
        }
    }

    /// # Safety
    /// `slot` is the offset of a reference in an old object.
    #[inline(always)]
    pub unsafe fn remember(&self, slot: usize) {
        // SAFETY: the slot is in the heap.
        if self.spaces.is_young(unsafe { self.spaces.memory.load(slot) }) {
            self.cards.mark(slot);
        }
    }

    /// Calls `visit` with each object in `range`, its shape and its size.
    ///
    /// # Safety
    /// `range` holds only whole objects and gaps.
    pub unsafe fn walk(&self, range: Range<usize>, mut visit: impl FnMut(Ref, &ShapeInfo, usize)) {
        let (memory, shapes) = (self.spaces.memory, self.shapes.view());
        let mut offset = range.start;
        while offset < range.end {
            let object = Ref::at(offset);
            // SAFETY: an object or a gap starts at `offset`.
            let header = unsafe { memory.header(object) };
            offset += header.gap_size().unwrap_or_else(|| {
                let shape = shapes.of(header);
                assert!(shape.kind != Kind::Free, "the heap is corrupt: {object:?} has header {:#x}", header.0);
                // SAFETY: the shape is the object's.
                let size = unsafe { shape.size_of(memory, object) };
                visit(object, shape, size);
                size
            });
        }
    }
}
