//! From register code to a graph, in one pass that also inlines, folds constants and drops repeated work.
//!
//! An instruction that has never run is not compiled: the code exits there. A guard exits to the last *checkpoint*, a
//! state since which nothing has happened that the interpreter could not do again, so most guards share a few states.

mod calls;
mod casts;
mod control;
mod exceptions;
mod facts;
mod flow;
mod instructions;
mod intrinsics;
mod memory;
mod objects;

use std::collections::BTreeMap;
use std::rc::Rc;

use constpool::Kind;
use foldhash::HashMap;
use heap::{Mutator, Owner};
use interp::compiler::{Listing, Operand, Reason, Reg, ShapeCache, Target};
use interp::{Class, Method};

use self::facts::Facts;
use self::flow::{Flow, RunId};
use self::memory::Memory;
use self::objects::Objects;
use crate::Jit;
use crate::graph::{BlockId, ENTRY, End, Exit, Graph, Op, State, StateId, Value};
use crate::needs::Needs;

/// Control does not get past this point.
struct Ended;

type Result<T = ()> = std::result::Result<T, Ended>;

/// A method that has been analysed.
struct Source<'v> {
    listing: Listing<'v>,
    flow: Flow,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Checkpoint {
    state: StateId,
    /// Nodes from this one on are newer.
    next_value: Value,
}

/// One way through the code, as far as it has been followed.
#[derive(Clone)]
struct Path {
    block: BlockId,
    /// The innermost frame's.
    slots: Vec<Option<Value>>,
    memory: Memory,
    checkpoint: Option<Checkpoint>,
    frequency: f32,
}

/// A loop whose header has been built.
struct Header {
    block: BlockId,
    phis: Vec<(Reg, Value)>,
}

/// The method that is being compiled, or one that is being inlined.
struct Activation<'v> {
    source: Rc<Source<'v>>,
    /// The frames that wait for it, and the slots of the nearest.
    caller: Option<StateId>,
    caller_slots: Vec<Option<Value>>,
    entry: BlockId,
    run: RunId,
    inst: Target,
    pending: BTreeMap<RunId, Vec<Path>>,
    headers: HashMap<RunId, Header>,
    returns: Vec<Outcome>,
}

/// A path on which an instruction has ended, and its result there.
type Outcome = (Path, Option<Value>);

struct Builder<'v> {
    jit: &'v Jit,
    mutator: &'v Mutator,
    graph: Graph,
    needs: Needs,
    facts: Facts<'v>,
    objects: Objects,
    sources: HashMap<*const Method, Rc<Source<'v>>>,
    activations: Vec<Activation<'v>>,
    path: Path,
    is_for_loop: bool,
    /// How many times this code has been made before.
    attempts: u32,
}

/// Builds the graph of a method, or of the rest of it from `header` on.
///
/// # Safety
/// The mutator is inside. The method's owner is [pinned](Jit::pin), and the caller unpins those in the result.
pub unsafe fn build(jit: &Jit, mutator: &Mutator, listing: Listing<'_>, header: Option<Target>) -> (Graph, Needs) {
    let mut graph = Graph::default();
    let path = Path { block: graph.new_block(ENTRY, 1.0), ..Path::none() };
    let (needs, facts, objects, sources, activations) = Default::default();
    let (is_for_loop, attempts) = (header.is_some(), jit.history(listing.method(), header).attempts);
    let mut builder =
        Builder { jit, mutator, graph, needs, facts, objects, sources, activations, path, is_for_loop, attempts };
    let (method, flow) = (listing.method(), Flow::new(listing.program(), header.unwrap_or(0)));
    builder.depend_on(method.class());
    let inputs: Vec<_> = match header {
        Some(header) => {
            listing.kinds_before(header).into_iter().map(|(slot, kind)| (slot, kind, Op::Inherited(slot))).collect()
        }
        None => method.arguments().map(|(slot, kind)| (slot as Reg, kind, Op::Parameter(slot as Reg))).collect(),
    };
    builder.begin(Rc::new(Source { listing, flow }), None);
    for (slot, kind, op) in inputs {
        let value = builder.emit(op, kind.computational(), &[]);
        builder.set(slot, value);
    }
    if header.is_none() {
        builder.know_receiver(method);
        builder.emit_exiting(Op::Enter, Kind::Void, &[], Reason::Routine);
    }
    builder.follow_paths();
    (builder.graph, builder.needs)
}

impl Path {
    fn none() -> Path {
        Path { block: ENTRY, slots: Vec::new(), memory: Memory::default(), checkpoint: None, frequency: 1.0 }
    }
}

impl<'v> Builder<'v> {
    fn activation(&self) -> &Activation<'v> {
        self.activations.last().expect("a method is being built")
    }

    fn activation_mut(&mut self) -> &mut Activation<'v> {
        self.activations.last_mut().expect("a method is being built")
    }

    fn listing(&self) -> &Listing<'v> {
        &self.activation().source.listing
    }

    fn inst(&self) -> Target {
        self.activation().inst
    }

    fn take_path(&mut self) -> Path {
        std::mem::replace(&mut self.path, Path::none())
    }

    /// Starts on a method, whose slots are all unset.
    fn begin(&mut self, source: Rc<Source<'v>>, caller: Option<StateId>) {
        self.graph.is_irreducible |= source.flow.is_irreducible;
        let slots = vec![None; source.listing.program().extent.into()];
        let (caller_slots, entry) = (std::mem::replace(&mut self.path.slots, slots), self.path.block);
        let (inst, (pending, headers, returns)) = (source.flow.runs[0].start, Default::default());
        self.activations.push(Activation {
            source,
            caller,
            caller_slots,
            entry,
            run: 0,
            inst,
            pending,
            headers,
            returns,
        });
    }

    /// Builds all of the innermost method that can be reached from its start.
    fn follow_paths(&mut self) {
        let (source, start) = (self.activation().source.clone(), self.take_path());
        self.activation_mut().pending.insert(0, vec![start]);
        while let Some((id, paths)) = self.activation_mut().pending.pop_first() {
            self.mutator.safepoint();
            let run = &source.flow.runs[id];
            (self.activation_mut().run, self.activation_mut().inst) = (id, run.start);
            self.merge(paths, run.start);
            if let Some(assigned) = &run.assigned {
                self.open_loop(id, assigned);
            }
            let outcome = (run.start..run.end).try_for_each(|inst| {
                self.activation_mut().inst = inst;
                self.instruction(source.listing.program().insts[inst as usize].op)
            });
            if outcome.is_ok() {
                self.goto(run.end);
            }
        }
    }

    fn get(&mut self, slot: Reg, kind: Kind) -> Value {
        // Verified code reads no slot that is unset.
        self.path.slots[usize::from(slot)].unwrap_or_else(|| self.graph.constant(kind, 0))
    }

    fn operand(&mut self, operand: Operand, kind: Kind) -> Value {
        match operand {
            Operand::Reg(slot) => self.get(slot, kind),
            Operand::Const(bits) => self.graph.constant(kind, bits.0),
        }
    }

    fn set(&mut self, slot: Reg, value: Value) {
        self.path.slots[usize::from(slot)] = Some(value);
    }

    fn null(&mut self) -> Value {
        self.graph.constant(Kind::Reference, 0)
    }

    fn symbol<T>(&mut self, record: &T) -> Value {
        self.graph.intern(Op::Symbol(std::ptr::from_ref(record).expose_provenance()), Kind::Long)
    }

    /// The address of a cache that is to stay with the code.
    fn keep(&mut self, cache: Box<ShapeCache>) -> Value {
        let address = self.symbol(&*cache);
        self.needs.caches.push(cache);
        address
    }

    /// Keeps `class` loaded while the code is made or runs, and has the code go when the class does.
    fn depend_on(&mut self, class: &Class) {
        let owner = class.owner();
        if owner != Owner::IMMORTAL && self.needs.owners().all(|other| other != owner) {
            self.jit.pin(owner);
            self.needs.mortals.push(class.into());
        }
    }

    fn emit(&mut self, op: Op, kind: Kind, arguments: &[Value]) -> Value {
        if op.clobbers_memory() {
            self.path.memory.clobber();
        }
        self.graph.append(self.path.block, op, kind, arguments, None)
    }

    /// Emits a node that exits, if it must, before it has had any effect.
    fn emit_exiting(&mut self, op: Op, kind: Kind, arguments: &[Value], reason: Reason) -> Value {
        let exit = Exit { state: self.checkpoint(), reason };
        let value = self.emit(op, kind, arguments);
        self.graph[value].exit = Some(exit);
        value
    }

    /// Says that something has been done that the interpreter must not do again.
    fn had_effect(&mut self) {
        self.path.checkpoint = None;
    }

    fn checkpoint(&mut self) -> StateId {
        let checkpoint = self.path.checkpoint.unwrap_or_else(|| {
            let state = self.state_before(self.activations.len() - 1, self.inst());
            Checkpoint { state, next_value: Value(self.graph.nodes.len() as u32) }
        });
        self.path.checkpoint.insert(checkpoint).state
    }

    /// The state just before `inst` of the activation at `depth`, whose slots the path has.
    fn state_before(&mut self, depth: usize, inst: Target) -> StateId {
        let Activation { source, caller, .. } = &self.activations[depth];
        let slots = self.path.values(source.listing.live_before(inst).iter());
        self.graph.new_state(State { point: source.listing.before(inst), caller: *caller, slots, objects: Vec::new() })
    }

    /// The same, while that activation waits in its call.
    fn state_during(&mut self, depth: usize) -> StateId {
        let &Activation { ref source, caller, inst, .. } = &self.activations[depth];
        let slots = self.path.values(source.listing.live_across(inst));
        self.graph.new_state(State { point: source.listing.during(inst), caller, slots, objects: Vec::new() })
    }

    /// The reason for an exit that shows a guess about this instruction to be wrong.
    fn refuted(&self) -> Reason {
        Reason::Refuted(self.listing().before(self.inst()))
    }

    fn refutations(&self) -> u8 {
        self.listing().refutations(self.inst())
    }

    fn end(&mut self, end: End) -> Ended {
        self.graph[self.path.block].end = end;
        Ended
    }

    fn exit(&mut self, reason: Reason) -> Ended {
        let state = self.checkpoint();
        self.end(End::Exit(Exit { state, reason }))
    }
}

impl Path {
    fn values(&self, slots: impl IntoIterator<Item = Reg>) -> Vec<(Reg, Value)> {
        slots.into_iter().filter_map(|slot| Some((slot, self.slots[usize::from(slot)]?))).collect()
    }
}
