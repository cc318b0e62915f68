//! From the graph to machine code, through Cranelift.
//!
//! Cranelift's own optimiser is off: it takes longer than all the rest, and would let an address that is derived from a
//! reference outlive a call. A reference is a 64-bit value whose upper half is zero.

mod arithmetic;
mod calls;
mod control;
mod division;
mod frames;
mod lanes;
mod memory;
mod roots;

use constpool::Kind;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, ExternalName, InstBuilder, Type, UserExternalName, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget, binemit};
use foldhash::HashMap;
use heap::Heap;
use interp::Method;
use interp::compiler::Check;
use interp::compiler::abi::{self, Stub, offsets};
use smallvec::SmallVec;

use self::frames::Frames;
pub use self::frames::{PATCH, Tables};
use self::roots::Roots;
use crate::graph::{BlockId, ENTRY, Graph, Op, Place, Value};
use crate::loops::Loops;
use crate::{Diagnostics, Error};

/// Something outside a piece of code, whose address is filled in when that is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    HeapBase,
    /// A root, a class, a method or a selector.
    Record(usize),
    Stub(Stub),
    /// The code's own start.
    Start,
}

/// A place in the code that is to hold an address, or else the distance to it in 32 bits.
pub struct Relocation {
    pub offset: usize,
    pub symbol: Symbol,
    pub addend: i64,
    pub is_relative: bool,
}

/// Code that has not been given an address.
pub struct Assembly {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub tables: Tables,
}

/// The back end, with the memory that it uses again for each method.
pub struct Backend {
    isa: OwnedTargetIsa,
    context: Context,
    diagnostics: Diagnostics,
}

/// A value that is cheap to make again. It is used for as long as no call comes between.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Derived {
    HeapBase,
    /// The reference in a constant's root.
    Object(Value),
    /// The address of an array.
    Address(Value),
}

type Cache = SmallVec<[(Derived, ir::Value); 8]>;

struct Lowering<'a> {
    graph: &'a Graph,
    loops: Loops,
    roots: Roots,
    cursor: FuncCursor<'a>,
    young_start: i64,
    values: Vec<Option<ir::Value>>,
    blocks: Vec<Option<ir::Block>>,
    cache: Cache,
    /// What all the predecessors of each block that have been lowered agree on.
    caches: Vec<Option<Cache>>,
    symbols: Vec<Symbol>,
    names: HashMap<Symbol, ExternalName>,
    addresses: HashMap<Symbol, ir::GlobalValue>,
    signatures: HashMap<(CallConv, SmallVec<[Type; 6]>, bool), ir::SigRef>,
    functions: HashMap<(Symbol, ir::SigRef), ir::FuncRef>,
    frames: Frames,
    /// The check that is being lowered, if exits are to tell their checks apart.
    check: Option<Check>,
}

fn type_of(kind: Kind) -> Type {
    match kind {
        Kind::Long | Kind::Reference => types::I64,
        Kind::Float => types::F32,
        Kind::Double => types::F64,
        _ => types::I32,
    }
}

/// The type in which a value is passed to or from a method.
fn passed_as(kind: Kind) -> Type {
    type_of(kind).as_int()
}

const MEMORY: ir::MemFlagsData = ir::MemFlagsData::new().with_notrap();
/// The one convention that preserves no register.
const JAVA: CallConv = CallConv::Winch;

impl Backend {
    pub fn new(diagnostics: Diagnostics) -> Result<Backend, Error> {
        let mut flags = settings::builder();
        let checked = if diagnostics.verifies { "true" } else { "false" };
        let all = [
            ("opt_level", "none"),
            ("enable_verifier", checked),
            ("enable_pinned_reg", "true"),
            ("unwind_info", "false"),
            ("preserve_frame_pointers", "true"),
        ];
        all.into_iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(Error::backend)?;
        let isa = cranelift_native::builder().map_err(Error::backend)?.finish(settings::Flags::new(flags));
        Ok(Backend { isa: isa.map_err(Error::backend)?, context: Context::new(), diagnostics })
    }

    /// `method` is given unless the code is for a loop.
    pub fn lower(&mut self, graph: &Graph, method: Option<&Method>, heap: &Heap) -> Result<Assembly, Error> {
        self.context.clear();
        self.context.func.signature.call_conv = JAVA;
        let order = graph.order();
        let mut lowering = Lowering {
            graph,
            loops: Loops::new(graph, &order),
            roots: Roots::new(graph, &order),
            cursor: FuncCursor::new(&mut self.context.func),
            young_start: heap.young_start().bits().into(),
            values: vec![None; graph.nodes.len()],
            blocks: vec![None; graph.blocks.len()],
            cache: Cache::new(),
            caches: vec![None; graph.blocks.len()],
            symbols: Vec::new(),
            names: HashMap::default(),
            addresses: HashMap::default(),
            signatures: HashMap::default(),
            functions: HashMap::default(),
            frames: Frames::new(graph),
            check: self.diagnostics.traces_deoptimisation.then_some(Check::Unspecified),
        };
        lowering.declare(method);
        order.into_iter().for_each(|block| lowering.block(block));
        lowering.finish_exits();
        let Lowering { symbols, frames, .. } = lowering;
        self.assemble(&symbols, frames)
    }

    fn assemble(&mut self, symbols: &[Symbol], frames: Frames) -> Result<Assembly, Error> {
        let isa: &dyn TargetIsa = &*self.isa;
        self.context
            .compile(isa, &mut Default::default())
            .map_err(|error| Error::backend(format_args!("{:?}", error.inner)))?;
        let (names, code) = (self.context.func.params.user_named_funcs(), self.context.compiled_code());
        let buffer = &code.expect("it has just been compiled").buffer;
        let layout = buffer.frame_layout().filter(|layout| layout.frame_to_fp_offset as usize <= abi::MAX_FRAME);
        let relocations = buffer.relocs().iter().map(|relocation| match (&relocation.target, relocation.kind) {
            (&FinalizedRelocTarget::ExternalName(ExternalName::User(name)), kind) => Ok(Relocation {
                offset: relocation.offset as usize,
                symbol: symbols[names[name].index as usize],
                addend: relocation.addend,
                is_relative: kind != binemit::Reloc::Abs8,
            }),
            (other, _) => Err(Error::backend(format_args!("this processor needs {other:?}"))),
        });
        Ok(Assembly {
            bytes: buffer.data().to_vec(),
            relocations: relocations.collect::<Result<_, _>>()?,
            tables: frames.into_tables(buffer, layout.ok_or(Error::TooLarge)?)?,
        })
    }
}

impl<'a> Lowering<'a> {
    fn ins(&mut self) -> impl InstBuilder<'_> {
        self.cursor.ins()
    }

    /// Sets the signature, and takes the arguments that come in registers.
    fn declare(&mut self, method: Option<&Method>) {
        let entry = self.block_for(ENTRY);
        let mut parameters = Vec::new();
        if let Some(method) = method {
            parameters.resize(1 + method.argument_slots().min(abi::REGISTER_SLOTS), types::I64);
            let in_registers = method.arguments().filter(|&(slot, _)| slot < abi::REGISTER_SLOTS);
            in_registers.for_each(|(slot, kind)| parameters[1 + slot] = passed_as(kind));
        }
        for parameter in parameters {
            self.cursor.func.signature.params.push(ir::AbiParam::new(parameter));
            self.cursor.func.dfg.append_block_param(entry, parameter);
        }
    }

    fn block_for(&mut self, id: BlockId) -> ir::Block {
        if let Some(block) = self.blocks[id.index()] {
            return block;
        }
        let block = self.cursor.func.dfg.make_block();
        for &phi in &self.graph[id].phis {
            let ty = if let Op::Lanes(_, kind) = self.graph[phi].op {
                lanes::vector_of(kind)
            } else {
                type_of(self.graph[phi].kind)
            };
            self.values[phi.index()] = Some(self.cursor.func.dfg.append_block_param(block, ty));
        }
        *self.blocks[id.index()].insert(block)
    }

    fn new_block(&mut self) -> ir::Block {
        self.cursor.func.dfg.make_block()
    }

    fn start(&mut self, block: ir::Block, is_cold: bool) {
        self.cursor.func.layout.append_block(block);
        if is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        self.cursor.goto_bottom(block);
    }

    /// Goes on in `block`, which continues the present one.
    fn resume(&mut self, block: ir::Block, from: ir::Block) {
        self.start(block, self.cursor.func.layout.is_cold(from));
    }

    fn current(&self) -> ir::Block {
        self.cursor.current_block().expect("a block has been started")
    }

    fn block(&mut self, id: BlockId) {
        /// Code that runs less often than this is put out of the way.
        const COLD: f32 = 0.02;
        let (graph, block) = (self.graph, self.block_for(id));
        self.start(block, graph[id].frequency < COLD * graph[graph[id].dominator].frequency.max(1.0));
        self.cache = self.caches[id.index()].take().unwrap_or_default();
        for &node in &graph[id].nodes {
            self.check = self.check.map(|_| frames::classify_check(graph, node));
            self.values[node.index()] = self.node(node);
        }
        self.check = self.check.map(|_| Check::Unreached);
        if !matches!(graph[id].end, crate::graph::End::Catch(_)) {
            self.end(id);
        }
    }

    fn node(&mut self, value: Value) -> Option<ir::Value> {
        let node = &self.graph[value];
        let (arguments, exit) = (&node.arguments[..], || node.exit.expect("it has an exit"));
        match node.op {
            Op::Parameter(slot) if usize::from(slot) < abi::REGISTER_SLOTS => {
                let bits = self.cursor.func.dfg.block_params(self.current())[1 + usize::from(slot)];
                return Some(self.reinterpret(bits, type_of(node.kind)));
            }
            Op::Parameter(slot) => return Some(self.load_slot(abi::OUTGOING + usize::from(slot), node.kind)),
            Op::Inherited(slot) => return Some(self.load_slot(slot.into(), node.kind)),
            Op::Pure(op) => return Some(self.pure(op, node.kind, arguments)),
            Op::Load { place, .. } => return Some(self.load(place, arguments)),
            Op::LoadReferent { offset } => {
                return Some(self.load(Place::Field { offset, kind: Kind::Reference, is_static: false }, arguments));
            }
            Op::Unsafe { access, kind, has_base } => return self.access(access, kind, has_base, arguments),
            Op::CurrentThread => return Some(self.thread_field(offsets::CURRENT, Kind::Reference)),
            Op::New { shape, size } => return Some(self.allocate(shape, size, None, exit())),
            Op::NewArray { shape, element } => {
                return Some(self.allocate(shape, element.size() as u32, Some(arguments[0]), exit()));
            }
            Op::Routine { stub, .. } => return Some(self.routine(stub, node)),
            Op::Call { callee, has_handlers } => return self.call(value, callee, has_handlers),
            Op::Lanes(op, kind) => return self.lanes(op, kind, arguments),
            Op::TakeException => {
                let (exception, null) = (self.thread_field(offsets::EXCEPTION, Kind::Reference), self.long(0));
                self.set_exception(null);
                return Some(exception);
            }
            Op::SetException => {
                let exception = self.value(arguments[0]);
                self.set_exception(exception);
            }
            Op::Store { place, volatile, barrier } => self.store(place, volatile, barrier, arguments),
            Op::Fence { is_full: true } => _ = self.ins().fence(),
            Op::Pause => self.call_stub(Stub::Pause, &[]),
            Op::Guard(test) => {
                let fails = self.condition(test.negated(self.graph[arguments[0]].kind), arguments[0], arguments[1]);
                self.exit_if(fails, exit());
            }
            Op::InRange => {
                let (index, length) = (self.value(arguments[0]), self.value(arguments[1]));
                let fails = self.ins().icmp(ir::condcodes::IntCC::UnsignedGreaterThanOrEqual, index, length);
                self.exit_if(fails, exit());
            }
            Op::Poll | Op::Enter => self.poll(node.op == Op::Enter, exit()),
            Op::Fence { .. } | Op::Keep | Op::Anchor { .. } => {}
            Op::Phi | Op::Constant(_) | Op::Object(_) | Op::Symbol(_) => unreachable!("it is in no block's list"),
        }
        None
    }

    fn value(&mut self, value: Value) -> ir::Value {
        let node = &self.graph[value];
        match (node.op, node.kind) {
            (Op::Constant(bits), Kind::Float) => self.ins().f32const(ir::immediates::Ieee32::with_bits(bits as u32)),
            (Op::Constant(bits), Kind::Double) => self.ins().f64const(ir::immediates::Ieee64::with_bits(bits as u64)),
            (Op::Constant(bits), kind) => self.integer(type_of(kind), bits),
            (Op::Symbol(address), _) => self.address_of(Symbol::Record(address)),
            (Op::Object(root), _) => self.derive(Derived::Object(value), |this| {
                let root = this.address_of(Symbol::Record(root.as_ptr().expose_provenance()));
                this.ins().uload32(MEMORY, root, 0)
            }),
            _ => self.values[value.index()].expect("a value is made before it is used"),
        }
    }

    fn integer(&mut self, ty: Type, bits: i64) -> ir::Value {
        self.ins().iconst(ty, bits & (u64::MAX >> (64 - ty.bits())) as i64)
    }

    fn long(&mut self, bits: i64) -> ir::Value {
        self.integer(types::I64, bits)
    }

    fn type_in(&self, value: ir::Value) -> Type {
        self.cursor.func.dfg.value_type(value)
    }

    /// The same bits, as a type of the same size.
    fn reinterpret(&mut self, value: ir::Value, ty: Type) -> ir::Value {
        if self.type_in(value) == ty { value } else { self.ins().bitcast(ty, ir::MemFlagsData::new(), value) }
    }

    fn derive(&mut self, key: Derived, make: impl FnOnce(&mut Self) -> ir::Value) -> ir::Value {
        self.cache.iter().find(|entry| entry.0 == key).map(|entry| entry.1).unwrap_or_else(|| {
            let value = make(self);
            self.cache.push((key, value));
            value
        })
    }

    fn name(&mut self, symbol: Symbol) -> ExternalName {
        let declare = || {
            self.symbols.push(symbol);
            let name = UserExternalName::new(0, self.symbols.len() as u32 - 1);
            ExternalName::user(self.cursor.func.declare_imported_user_function(name))
        };
        self.names.entry(symbol).or_insert_with(declare).clone()
    }

    fn address_of(&mut self, symbol: Symbol) -> ir::Value {
        let name = self.name(symbol);
        let data = ir::GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls: false };
        let global = *self.addresses.entry(symbol).or_insert_with(|| self.cursor.func.create_global_value(data));
        self.ins().symbol_value(types::I64, global)
    }

    fn thread(&mut self) -> ir::Value {
        self.ins().get_pinned_reg(types::I64)
    }

    fn thread_field(&mut self, offset: usize, kind: Kind) -> ir::Value {
        let thread = self.thread();
        self.read(kind, thread, offset as i32)
    }

    fn load_slot(&mut self, slot: usize, kind: Kind) -> ir::Value {
        let frame = self.thread_field(offsets::TOP_FRAME, Kind::Long);
        self.read(kind, frame, (slot * size_of::<interp::Slot>()) as i32)
    }

    fn set_exception(&mut self, exception: ir::Value) {
        let thread = self.thread();
        self.ins().istore32(MEMORY, exception, thread, offsets::EXCEPTION as i32);
    }
}
