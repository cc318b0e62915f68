//! The states of the graph, as the interpreter gets them: the code of exits, and the tables that describe frames.
//!
//! A state's values are numbered from the outermost frame in. An exit stores them in that order in a buffer, innermost
//! frame first, so exits share the code for their callers.

use std::sync::atomic::AtomicBool;

use constpool::Kind;
use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_codegen::{
    ExceptionContextLoc, Final, FinalizedMachExceptionHandler, MachBufferFinalized, MachBufferFrameLayout,
};
use foldhash::HashMap;
use interp::compiler::abi::Stub;
use interp::compiler::{self, CallSite, Catcher, Check, Reason, Scope, ScopeId, Snapshot, Source, Unallocated};

use super::Lowering;
use crate::Error;
use crate::graph::{Exit, Graph, Op, Pure, StateId, Value};

const WORD: usize = size_of::<interp::Slot>();
/// The size of the call that invalidation writes after each call.
pub const PATCH: u32 = 5;

/// What a [`Compiled`](compiler::Compiled) is made from.
#[derive(Default)]
pub struct Tables {
    pub scopes: Box<[Scope]>,
    pub calls: Box<[CallSite]>,
    pub exits: Box<[compiler::Exit]>,
    pub exit_snapshots: Box<[Snapshot]>,
    pub exit_place: u16,
}

/// What tells the exits to one state apart.
type Cause = (Reason, Check);

/// A state that has a [`Scope`].
struct Layout {
    scope: ScopeId,
    /// Its values, after those of its callers.
    values: Vec<Value>,
    inherited: usize,
}

/// A [`Snapshot`] whose values have no places yet.
struct Unplaced {
    scope: ScopeId,
    objects: Box<[Unallocated]>,
    /// For each value, whether it is a reference. The frames mention the first `mentioned`.
    is_reference: Vec<bool>,
    mentioned: usize,
}

impl Unplaced {
    fn place(self, places: &[u16]) -> Snapshot {
        let mut roots: Vec<u16> = places.iter().zip(self.is_reference).filter(|it| it.1).map(|it| *it.0).collect();
        roots.sort_unstable();
        roots.dedup();
        Snapshot {
            scope: self.scope,
            objects: self.objects,
            places: places[..self.mentioned].into(),
            roots: roots.into(),
        }
    }
}

#[derive(Default)]
pub struct Frames {
    /// The allocations that have been removed.
    is_removed: Vec<bool>,
    scopes: Vec<Scope>,
    layouts: HashMap<StateId, Layout>,
    /// Each call, and whether it has handlers.
    calls: Vec<Option<(Unplaced, bool)>>,
    /// The exits that code jumps to, by state.
    wanted: Vec<(StateId, Vec<(Cause, ir::Block)>)>,
    wanted_at: HashMap<StateId, usize>,
    exits: Vec<compiler::Exit>,
    exit_snapshots: Vec<Unplaced>,
    buffer: Option<ir::StackSlot>,
}

impl Frames {
    pub fn new(graph: &Graph) -> Frames {
        let mut is_removed = vec![false; graph.nodes.len()];
        graph.states.iter().flat_map(|state| &state.objects).for_each(|it| is_removed[it.allocation.index()] = true);
        Frames { is_removed, ..Frames::default() }
    }

    /// Where the interpreter will find `value`, which joins `values` if it needs a place.
    fn source(&self, graph: &Graph, value: Value, values: &mut Vec<Value>) -> Source {
        match graph[value].op {
            Op::Constant(bits) => Source::Bits(bits as u64),
            Op::Object(root) => Source::Root(root),
            _ if self.is_removed[value.index()] => Source::Unallocated(value.0),
            _ => {
                let index = values.iter().position(|&placed| placed == value).unwrap_or(values.len());
                values.extend((index == values.len()).then_some(value));
                (if graph[value].kind == Kind::Reference { Source::Reference } else { Source::Number })(index as u16)
            }
        }
    }

    fn layout(&mut self, graph: &Graph, id: StateId) -> &Layout {
        if !self.layouts.contains_key(&id) {
            let caller = graph[id].caller.map(|caller| self.layout(graph, caller));
            let (caller, mut values) = caller.map_or((None, Vec::new()), |it| (Some(it.scope), it.values.clone()));
            let inherited = values.len();
            let slots =
                graph[id].slots.iter().map(|&(slot, value)| (slot, self.source(graph, value, &mut values))).collect();
            self.scopes.push(Scope { point: graph[id].point, caller, slots });
            self.layouts.insert(id, Layout { scope: self.scopes.len() as ScopeId - 1, values, inherited });
        }
        &self.layouts[&id]
    }

    /// A snapshot of `state` that also keeps `roots`, and the values that it needs places for.
    fn snapshot(&mut self, graph: &Graph, state: StateId, roots: &[Value]) -> (Unplaced, Vec<Value>) {
        let layout = self.layout(graph, state);
        let (scope, mut values) = (layout.scope, layout.values.clone());
        let objects = graph[state].objects.iter().map(|object| {
            let node = &graph[object.allocation];
            let (Op::New { shape, .. } | Op::NewArray { shape, .. }) = node.op else { unreachable!("it allocates") };
            let length = node.arguments.first().and_then(|&length| graph.bits(length)).map(|length| length as u32);
            let fields = object
                .fields
                .iter()
                .map(|&(offset, kind, value)| (offset, kind, self.source(graph, value, &mut values)));
            Unallocated { id: object.allocation.0, shape, length, locks: object.locks, fields: fields.collect() }
        });
        let (objects, mentioned) = (objects.collect(), values.len());
        roots.iter().for_each(|&root| _ = self.source(graph, root, &mut values));
        let is_reference = values.iter().map(|&value| graph[value].kind == Kind::Reference).collect();
        (Unplaced { scope, objects, is_reference, mentioned }, values)
    }

    pub fn into_tables(
        mut self,
        code: &MachBufferFinalized<Final>,
        layout: &MachBufferFrameLayout,
    ) -> Result<Tables, Error> {
        let (mut calls, locations) = (Vec::<CallSite>::new(), code.get_srclocs_sorted());
        for site in code.call_sites().filter(|site| site.frame_offset.is_some()) {
            let location = locations.get(locations.partition_point(|location| location.end < site.ret_addr));
            let call = location.and_then(|location| self.calls.get_mut(location.loc.bits() as usize)?.take());
            let (snapshot, has_handlers) = call.ok_or_else(|| Error::backend("a call has been lost"))?;
            let (mut places, mut catcher) =
                (Vec::new(), if has_handlers { Catcher::Interpreter } else { Catcher::Caller });
            for item in site.exception_handlers {
                match *item {
                    FinalizedMachExceptionHandler::Default(offset) => catcher = Catcher::Code(offset),
                    FinalizedMachExceptionHandler::Context(ExceptionContextLoc::SPOffset(offset)) => {
                        places.push((offset as usize / WORD) as u16);
                    }
                    _ => return Err(Error::backend("a value is in a register during a call")),
                }
            }
            if calls.last().is_some_and(|last| site.ret_addr < last.offset + PATCH) {
                return Err(Error::backend("two calls are too close"));
            }
            calls.push(CallSite { offset: site.ret_addr, catcher, snapshot: snapshot.place(&places) });
        }
        // No call has arguments on the stack, so the frame's slots start at the stack pointer.
        let exit_place = self.buffer.map_or(0, |buffer| (layout.stackslots[buffer].offset as usize / WORD) as u16);
        let place = |snapshot: Unplaced| {
            let places: Vec<u16> = (exit_place + 1..).take(snapshot.mentioned).collect();
            snapshot.place(&places)
        };
        let exit_snapshots = self.exit_snapshots.into_iter().map(place).collect();
        Ok(Tables {
            scopes: self.scopes.into(),
            calls: calls.into(),
            exits: self.exits.into(),
            exit_snapshots,
            exit_place,
        })
    }
}

/// What `node` checks, if it has an exit.
pub fn classify_check(graph: &Graph, node: Value) -> Check {
    match (graph[node].op, graph[node].arguments.first().map(|&subject| &graph[subject])) {
        (Op::Guard(_), Some(subject)) => match subject.op {
            Op::Pure(Pure::Shape | Pure::ClassWord(_) | Pure::IsSubtype | Pure::Admits) => Check::Class,
            Op::Pure(Pure::IsInitialising) => Check::Initialisation,
            _ if subject.kind == Kind::Reference => Check::Reference,
            _ => Check::Comparison,
        },
        (Op::InRange, _) => Check::Range,
        (Op::Poll, _) => Check::Poll,
        (Op::Enter, _) => Check::Entry,
        (Op::New { .. } | Op::NewArray { .. } | Op::Routine { stub: Stub::AllocateArrays, .. }, _) => Check::Allocation,
        (Op::Routine { stub: Stub::Lock | Stub::Unlock, .. }, _) => Check::Lock,
        (Op::Routine { stub: Stub::CopyArray, .. }, _) => Check::ArrayCopy,
        _ => Check::Unspecified,
    }
}

impl Lowering<'_> {
    /// Gives the number of a call, and the values that must outlast it.
    pub(super) fn describe_call(&mut self, call: Value, has_handlers: bool) -> (u32, Vec<ir::Value>) {
        let (state, roots) = (self.graph[call].exit.expect("a call has a state").state, self.roots.take(call));
        let (snapshot, values) = self.frames.snapshot(self.graph, state, &roots);
        self.frames.calls.push(Some((snapshot, has_handlers)));
        (self.frames.calls.len() as u32 - 1, values.into_iter().map(|value| self.value(value)).collect())
    }

    /// The block that takes `exit`. It is filled in at the end.
    pub(super) fn exit_block(&mut self, Exit { state, reason }: Exit) -> ir::Block {
        let (Frames { wanted, wanted_at, .. }, cause) = (&mut self.frames, (reason, self.check.unwrap_or_default()));
        let index = *wanted_at.entry(state).or_insert(wanted.len());
        wanted.extend((index == wanted.len()).then(|| (state, Vec::new())));
        let blocks = &mut wanted[index].1;
        blocks.iter().find(|block| block.0 == cause).map(|block| block.1).unwrap_or_else(|| {
            blocks.push((cause, self.cursor.func.dfg.make_block()));
            blocks[blocks.len() - 1].1
        })
    }

    pub(super) fn finish_exits(&mut self) {
        if self.frames.wanted.is_empty() {
            return;
        }
        let buffer =
            self.cursor.func.create_sized_stack_slot(ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, 0, 3));
        let (mut shared, mut longest) = (HashMap::default(), 0);
        self.frames.buffer = Some(buffer);
        for (state, blocks) in std::mem::take(&mut self.frames.wanted) {
            let (snapshot, values) = self.frames.snapshot(self.graph, state, &[]);
            let common = (blocks.len() > 1).then(|| self.new_block());
            for ((reason, check), block) in blocks {
                self.start(block, true);
                let number = self.integer(types::I32, self.frames.exits.len() as i64);
                self.ins().stack_store(types::I64, number, buffer, 0);
                let snapshot = self.frames.exit_snapshots.len() as u32;
                self.frames.exits.push(compiler::Exit { snapshot, reason, check, taken: AtomicBool::new(false) });
                common.inspect(|&common| _ = self.ins().jump(common, &[]));
            }
            common.inspect(|&common| self.start(common, true));
            self.frames.exit_snapshots.push(snapshot);
            longest = longest.max(values.len());
            self.store_frames(buffer, state, values, &mut shared);
        }
        self.cursor.func.sized_stack_slots[buffer].size = ((1 + longest) * WORD) as u32;
    }

    /// Stores the values of `state` and of its callers, and leaves. `shared` has the blocks that do so for a caller.
    fn store_frames(
        &mut self,
        buffer: ir::StackSlot,
        mut state: StateId,
        mut values: Vec<Value>,
        shared: &mut HashMap<Option<StateId>, ir::Block>,
    ) {
        loop {
            let inherited = self.frames.layouts[&state].inherited;
            for (index, &value) in values.iter().enumerate().skip(inherited) {
                let value = self.value(value);
                self.ins().stack_store(types::I64, value, buffer, ((1 + index) * WORD) as i32);
            }
            let mut callers = std::iter::successors(self.graph[state].caller, |&caller| self.graph[caller].caller);
            let caller = callers.find(|caller| self.frames.layouts[caller].inherited < inherited);
            let known = shared.get(&caller).copied();
            let next = *shared.entry(caller).or_insert_with(|| self.cursor.func.dfg.make_block());
            self.ins().jump(next, &[]);
            if known.is_some() {
                return;
            }
            self.start(next, true);
            let Some(caller) = caller else { return self.call_for_good(Stub::Leave, &[]) };
            values.truncate(inherited);
            state = caller;
        }
    }
}
