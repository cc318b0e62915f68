//! A method as a compiler reads it: its register code, what that has been linked to, and what it has been seen to do.

use std::ptr::NonNull;
use std::sync::atomic::Ordering;

use constpool::Kind;
use heap::{Root, ShapeId};

use crate::code::{Code, Ip, Marks};
use crate::dispatch::{Key, Selection};
use crate::exec::call::{Bound, CALLEE};
use crate::exec::{field, object};
use crate::ir::{Op, Program, Reg, Target};
use crate::maps::Liveness;
use crate::profile::{Branches, Receivers};
use crate::{Class, Method, Slot, translate};

/// A place in a method where one of the interpreter's frames can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub(crate) method: NonNull<Method>,
    pub(crate) cell: u32,
    pub(crate) bci: u16,
    /// The slot whose value the instruction may expect in the accumulator.
    pub(crate) accumulated: Option<Reg>,
}

impl Point {
    /// The method that it is in.
    pub fn get_method(self) -> NonNull<Method> {
        self.method
    }

    /// The index of its bytecode.
    pub fn get_bci(self) -> u16 {
        self.bci
    }
}

/// What a virtual or interface call asks of its receiver.
#[derive(Clone, Copy, Debug)]
pub struct Selector<'m> {
    pub(crate) key: Key,
    pub(crate) cell: u32,
    pub(crate) resolved: Option<&'m Method>,
    pub(crate) named: &'m Class,
    pub(crate) selection: Selection,
    pub(crate) first: ShapeId,
}

impl<'m> Selector<'m> {
    /// The selector of a call that names `resolved` through its own class.
    pub fn new(resolved: &'m Method) -> Selector<'m> {
        let (key, named, first) = (resolved.selector(), resolved.class(), ShapeId::from_bits(0));
        Selector { key, cell: 0, resolved: Some(resolved), named, selection: Selection::Standard, first }
    }

    /// The same, for its holder to keep.
    ///
    /// # Safety
    /// It is not used once what it names has been unloaded.
    pub(crate) unsafe fn kept(self) -> Selector<'static> {
        // SAFETY: only the lifetime changes.
        unsafe { std::mem::transmute::<Selector<'m>, Selector<'static>>(self) }
    }

    /// The method that it runs on an instance of `class`, if some call has found that out.
    pub fn known_target<'c>(&self, class: &'c Class) -> Option<&'c Method> {
        // SAFETY: a table holds only methods that last as long as its class.
        class.dispatch.get(self.key).map(|method| unsafe { crate::exec::call::method_at(method) })
    }

    /// The method that the call names.
    pub fn resolved(&self) -> &'m Method {
        self.resolved.expect("only a cache for tests has none")
    }

    /// The class or interface that the receiver must be an instance of.
    pub fn named(&self) -> &'m Class {
        self.named
    }

    /// Whether the call runs [`Selector::resolved`] on every instance of [`Selector::named`].
    pub fn is_exact(&self) -> bool {
        self.selection == Selection::Exact
    }

    /// The shape of the first receiver. It may have been unloaded since.
    pub fn first_shape(&self) -> ShapeId {
        self.first
    }
}

/// What an instruction's constant has turned out to be.
#[derive(Clone, Copy, Debug)]
pub enum Link<'m> {
    /// An instance field.
    Field {
        /// Its byte offset in the object.
        offset: u32,
        /// Whether it is `volatile`.
        volatile: bool,
    },
    /// A static field.
    Static {
        /// The class that declares it.
        holder: &'m Class,
        /// Its byte offset in that class's mirror.
        offset: u32,
        /// Whether it is `volatile`.
        volatile: bool,
    },
    /// The root that holds a constant object.
    Object(Root),
    /// A primitive constant.
    Number(Slot),
    /// What is allocated.
    Shape(ShapeId),
    /// What a cast names.
    Class(&'m Class),
    /// A callee, and any last argument that the site adds.
    Direct(&'m Method, Option<Root>),
    /// A callee that the receiver selects.
    Selected(Selector<'m>),
}

/// A set of a frame's slots.
#[derive(Clone, Copy, Debug)]
pub struct Slots<'a>(&'a [u64]);

impl Slots<'_> {
    /// Whether it has `slot`.
    pub fn contains(self, slot: Reg) -> bool {
        self.0[usize::from(slot / 64)] >> (slot % 64) & 1 != 0
    }

    /// Its slots, lowest first.
    pub fn iter(self) -> impl Iterator<Item = Reg> {
        self.0.iter().zip((0..).step_by(64)).flat_map(|(&word, base): (_, u32)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| (base + rest.trailing_zeros()) as Reg)
        })
    }
}

/// A method that has run, under a VM that has a compiler. Any thread may read it while others run the method.
pub struct Listing<'m> {
    method: &'m Method,
    code: &'m Code,
    program: Program,
    /// The first cell of each instruction.
    cells: Vec<u32>,
    live: Liveness,
}

impl<'m> Listing<'m> {
    /// The bytes of a method's bytecode, and the slots in its frame. `None` if it cannot be listed: it has not been
    /// called, has no bytecode, or is stepped.
    pub fn size(method: &Method) -> Option<(usize, usize)> {
        let code = method.code.get().filter(|code| code.is_counted())?;
        Some((code.bytecode().bytes().len(), code.extent.into()))
    }

    /// The index of the bytecode that `inst` of such a method comes from.
    pub fn bci(method: &Method, inst: Target) -> Option<u16> {
        let code = method.code.get()?;
        code.heads().nth(inst as usize).map(|cell| code.notes[cell].bci)
    }

    /// Lists `method`, if it has a [size](Listing::size).
    pub fn new(method: &'m Method) -> Option<Listing<'m>> {
        let code = method.code.get().filter(|code| code.is_counted())?;
        let program = code.program(method);
        let live = Liveness::new(&program, code, &[], None);
        Some(Listing { method, code, program, cells: code.heads().map(|cell| cell as u32).collect(), live })
    }

    /// The method.
    pub fn method(&self) -> &'m Method {
        self.method
    }

    /// Its register code.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The slots whose values may still be read when `inst` starts.
    pub fn live_before(&self, inst: Target) -> Slots<'_> {
        Slots(self.live.before(inst as usize))
    }

    /// Those that must outlast `inst`, its result aside.
    pub fn live_across(&self, inst: Target) -> Vec<Reg> {
        let mut set = self.live.before(0).to_vec();
        self.live.across(&self.program, inst as usize, &mut set);
        Slots(&set).iter().collect()
    }

    /// The slots that are live before `inst`, with their types.
    pub fn kinds_before(&self, inst: Target) -> Vec<(Reg, Kind)> {
        let kinds = [Kind::Reference, Kind::Long, Kind::Float, Kind::Double];
        let typed = kinds.map(|kind| (kind, Liveness::new(&self.program, self.code, &[], Some(kind))));
        let kind_of = |slot| typed.iter().find(|(_, live)| Slots(live.before(inst as usize)).contains(slot));
        self.live_before(inst).iter().map(|slot| (slot, kind_of(slot).map_or(Kind::Int, |found| found.0))).collect()
    }

    /// Gives `visit` each argument of the call at `inst`: its position in the callee's frame, its slot here, and its type.
    pub fn for_each_argument(&self, inst: Target, visit: impl FnMut(usize, Reg, Kind)) {
        translate::for_each_argument(&self.code.bytecode(), &self.program, self.program.insts[inst as usize].op, visit);
    }

    /// The place just before `inst`.
    pub fn before(&self, inst: Target) -> Point {
        // An untaken branch leaves the accumulator alone.
        let earlier = self.program.insts[..inst as usize].iter().rev();
        let last = earlier.map(|inst| inst.op).find(|op| !matches!(op, Op::Branch { .. }));
        let bci = self.program.insts[inst as usize].bci;
        let accumulated = last.and_then(Op::result).map(|(dst, _)| dst);
        Point { method: self.method.into(), cell: self.cells[inst as usize], bci, accumulated }
    }

    /// The place where a frame waits for the call at `inst`.
    pub fn during(&self, inst: Target) -> Point {
        Point { cell: self.cells[inst as usize] + 1, accumulated: None, ..self.before(inst) }
    }

    fn marks(&self, inst: Target) -> Marks {
        self.code.marks(self.cells[inst as usize] as usize)
    }

    /// How many exits have [refuted](super::Reason::Refuted) a guess about `inst`, up to 3.
    pub fn refutations(&self, inst: Target) -> u8 {
        self.marks(inst).refutations()
    }

    /// Whether the handler that starts at `inst` has caught anything.
    pub fn has_caught(&self, inst: Target) -> bool {
        self.marks(inst).contains(Marks::CAUGHT)
    }

    /// The class that [`Program::catches`] names at `index`, once an exception has been tested against it.
    pub fn caught_class(&self, index: usize) -> Option<&'m Class> {
        // SAFETY: the host keeps it as long as the method.
        unsafe { self.code.catches[index].class.load(Ordering::Acquire).as_ref() }
    }

    /// Which way the branch at `inst` went while the method was profiled.
    pub fn branches(&self, inst: Target) -> Branches {
        self.code.watch(self.cells[inst as usize] as usize).map(|watch| watch.branches()).unwrap_or_default()
    }

    /// What the call, cast or array store at `inst` worked on while the method was profiled.
    pub fn receivers(&self, inst: Target) -> Receivers {
        self.code.watch(self.cells[inst as usize] as usize).map(|watch| watch.receivers()).unwrap_or_default()
    }

    /// Whether `inst` has run only while the class that it needs was being initialised, if at all. Ask before its [`Listing::link`],
    /// which then holds only for a thread that is [doing so](super::abi::Stub::IsInitialising).
    pub fn is_early(&self, inst: Target) -> bool {
        let marks = self.marks(inst);
        marks.contains(Marks::EARLY) || !marks.contains(Marks::LINKED)
    }

    /// What `inst` refers to, if it has run.
    pub fn link(&self, inst: Target) -> Option<Link<'m>> {
        let (marks, cell) = (self.marks(inst), self.cells[inst as usize]);
        let (ip, volatile) = (Ip::at(&self.code.cells, cell as usize), marks.contains(Marks::VOLATILE));
        marks.contains(Marks::LINKED).then_some(())?;
        // SAFETY: the mark is set once the operands are, and they are laid out as the operation and the marks say.
        unsafe {
            let root = || Root::from_ptr(ip.read(field::ROOT));
            Some(match self.program.insts[inst as usize].op {
                Op::GetField { .. } | Op::PutField { .. } => Link::Field { offset: ip.read(field::OFFSET), volatile },
                Op::GetStatic { .. } | Op::PutStatic { .. } => {
                    Link::Static { holder: ip.read(field::HOLDER), offset: ip.read(field::OFFSET), volatile }
                }
                Op::Resolve { kind: Kind::Reference, .. } => Link::Object(root()),
                Op::Resolve { .. } => Link::Number(ip.read(field::ROOT)),
                Op::Cast { .. } | Op::InstanceOf { .. } => Link::Class(ip.read(object::CLASS)),
                Op::Call { .. } if marks.contains(Marks::SELECTED) => {
                    Link::Selected(*self.code.rewriting().selectors.iter().find(|selector| selector.cell == cell)?)
                }
                Op::Call { .. } if marks.contains(Marks::BOUND) => {
                    let bound = ip.read::<&Bound>(CALLEE);
                    Link::Direct(&*bound.method, Some(bound.appendix))
                }
                Op::Call { .. } => Link::Direct(ip.read(CALLEE), None),
                _ => Link::Shape(ShapeId::from_bits(ip.read(object::SHAPE))),
            })
        }
    }
}
