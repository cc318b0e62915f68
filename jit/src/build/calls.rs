//! Calls: finding the callee, and inlining it where that pays.

use std::rc::Rc;

use constpool::Kind;
use interp::compiler::abi::MAX_SLOTS;
use interp::compiler::{Link, Listing, Reason, Receivers, Selector, ShapeCache};
use interp::{Body, CallOp, Class, HandleOp, Method};
use smallvec::SmallVec;

use super::facts::Type;
use super::flow::Flow;
use super::{Builder, Outcome, Path, Result, Source};
use crate::Hint;
use crate::graph::{Arguments, Callee, End, Exit, Op, Place, Value};

/// What a call passes and expects.
#[derive(Clone)]
pub struct Call {
    /// By the callee's slots. The second half of a `long` or `double` has none.
    pub arguments: SmallVec<[Option<Value>; 8]>,
    /// A computational type, or `Void`.
    pub result: Kind,
}

impl Call {
    pub fn argument(&self, slot: usize) -> Value {
        self.arguments[slot].expect("an argument starts at that slot")
    }
}

/// How much is inlined. Sizes are bytes of bytecode.
mod limits {
    /// This takes less code than a call does.
    pub const TRIVIAL: usize = 12;
    pub const SMALL: usize = 40;
    pub const MEDIUM: usize = 120;
    pub const LARGE: usize = 325;
    /// The least frequency of a call that is worth inlining a small method for, a medium one, and a large one.
    pub const SMALL_FREQUENCY: f32 = 0.05;
    pub const MEDIUM_FREQUENCY: f32 = 0.35;
    pub const LOOP_FREQUENCY: f32 = 6.0;
    /// The size of the graph, in nodes, at which the larger ones stop, then the small ones, and then all.
    pub const NODES: [usize; 3] = [400, 900, 6000];
    /// A method that has come to more nodes than this by itself is not compiled again in its callers. The second
    /// is for a call in a loop.
    pub const COMPILED_NODES: [usize; 2] = [120, 250];
    pub const DEPTH: usize = 12;
    /// Method handles nest deeply, and mostly vanish.
    pub const FORCED_DEPTH: usize = 48;
    /// The least share of the receivers that is worth a test of its own, where the rest need a call.
    pub const SHARE: f32 = 0.4;
}

impl<'v> Builder<'v> {
    pub(super) fn invoke(&mut self, op: CallOp, result: Kind) -> Result<Vec<Outcome>> {
        let (link, source) = (self.link()?, self.activation().source.clone());
        let mut call = Call { arguments: SmallVec::new(), result: result.computational() };
        source.listing.for_each_argument(self.inst(), |position, slot, kind| {
            call.arguments.resize(position + kind.slots(), None);
            call.arguments[position] = Some(self.get(slot, kind));
        });
        match link {
            Link::Selected(selector) if selector.is_exact() => {
                self.require(call.argument(0))?;
                let is_instance = self.is_instance(call.argument(0), selector.named());
                self.guard(is_instance, Reason::Routine)?;
                self.call_method(selector.resolved(), &call)
            }
            Link::Selected(selector) => self.call_selected(selector, true, &call),
            Link::Direct(method, appendix) => {
                if op.has_receiver() {
                    self.require(call.argument(0))?;
                }
                call.arguments.extend(appendix.map(|appendix| Some(self.rooted(appendix))));
                self.call_method(method, &call)
            }
            _ => unreachable!("it is a call"),
        }
    }

    /// Any receiver is not null.
    fn call_method(&mut self, method: &'v Method, call: &Call) -> Result<Vec<Outcome>> {
        self.depend_on(method.class());
        let hint = self.jit.host.hint(method);
        if let Some(outcomes) = self.intrinsic(method, hint, call)? {
            return Ok(outcomes);
        }
        if let Body::Handle(op) = method.body() {
            return self.call_handle(method, op, call);
        }
        let mut quick = Vec::new();
        let goes_on = self.shortcut(method, hint, call, &mut quick).is_ok();
        let mut outcomes = match goes_on {
            false => Vec::new(),
            true if self.should_inline(method, hint, call) => self.inline(method, call),
            true => {
                let is_itself = !self.is_for_loop && method == self.activations[0].source.listing.method();
                let target = self.symbol(method);
                self.emit_call(if is_itself { Callee::Itself } else { Callee::Method }, target, call)
            }
        };
        outcomes.extend(quick);
        Ok(if let Hint::Box(offset) = hint { self.boxed(method, offset, call, outcomes) } else { outcomes })
    }

    /// Notes what a box holds, whether it is new or from a cache. One that is only unboxed is then not needed.
    fn boxed(&mut self, method: &'v Method, offset: u16, call: &Call, outcomes: Vec<Outcome>) -> Vec<Outcome> {
        let boxes: Option<Arguments> = outcomes.iter().map(|outcome| outcome.1).collect();
        let (Some(boxes @ [_, ..]), Some((_, kind))) = (boxes.as_deref(), method.arguments().next()) else {
            return outcomes;
        };
        let mut paths: Vec<Path> = outcomes.into_iter().map(|outcome| outcome.0).collect();
        let object = if let [only] = *boxes {
            self.path = paths.swap_remove(0);
            only
        } else {
            self.path = self.join(&paths, paths[0].slots.clone());
            self.graph.new_phi(self.path.block, Kind::Reference, boxes)
        };
        self.know_non_null(object, Type::exactly(method.class()));
        let (place, value) =
            (Place::Field { offset: offset.into(), kind, is_static: false }, self.narrow(call.argument(0), kind));
        self.path.memory.remember_final(place, object, value);
        vec![(self.take_path(), Some(object))]
    }

    fn emit_call(&mut self, callee: Callee, target: Value, call: &Call) -> Vec<Outcome> {
        self.keep_locks();
        let used = call.arguments.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let (filler, shape) = (self.graph.int(0), (callee == Callee::Cached).then(|| self.shape(call.argument(0))));
        let slots = call.arguments[..used].iter().map(|argument| argument.unwrap_or(filler));
        let arguments: Arguments = [target].into_iter().chain(shape).chain(slots).collect();
        let exit = Exit { state: self.state_during(self.activations.len() - 1), reason: Reason::Routine };
        let op = Op::Call { callee, has_handlers: self.has_handlers() };
        let result = self.graph.append(self.path.block, op, call.result, &arguments, Some(exit));
        self.path.memory.after_safepoint(&arguments);
        self.had_effect();
        if self.expects_exception() {
            let path = self.take_path();
            let frequencies = [path.frequency, path.frequency * limits::SMALL_FREQUENCY * 2.0];
            let blocks = frequencies.map(|frequency| self.graph.new_successor(path.block, frequency));
            self.graph[path.block].end = End::Catch(blocks);
            self.path = Path { block: blocks[1], frequency: frequencies[1], ..path.clone() };
            let exception = self.emit(Op::TakeException, Kind::Reference, &[]);
            self.know_non_null(exception, Type::OBJECT);
            self.throw(exception);
            self.path = Path { block: blocks[0], ..path };
        }
        vec![(self.take_path(), (call.result != Kind::Void).then_some(result))]
    }

    fn should_inline(&self, method: &Method, hint: Hint, call: &Call) -> bool {
        let Some((size, slots)) = Listing::size(method) else { return false };
        let kind_at = |slot: usize| call.arguments.get(slot).copied().flatten().map(|value| self.graph[value].kind);
        let suits = method.arguments().all(|(slot, kind)| kind_at(slot) == Some(kind.computational()))
            && [Kind::Void, method.descriptor().result_kind().computational()].contains(&call.result);
        let listings = || self.activations.iter().map(|activation| &activation.source.listing);
        let slots = listings().fold(slots, |sum, listing| sum + usize::from(listing.program().extent) + 2);
        if !suits || method.shortcut().is_some() || hint == Hint::NeverInline || slots > MAX_SLOTS {
            return false;
        }
        let (nodes, depth, frequency) = (self.graph.nodes.len(), self.activations.len(), self.path.frequency);
        if hint == Hint::Inline && frequency >= limits::SMALL_FREQUENCY / 10.0 {
            return depth < limits::FORCED_DEPTH && nodes < limits::NODES[2];
        }
        let depth = listings().filter(|listing| self.jit.host.hint(listing.method()) != Hint::Inline).count();
        let most_compiled = limits::COMPILED_NODES[usize::from(frequency >= limits::LOOP_FREQUENCY)];
        let (least_frequency, most_nodes) = match size {
            _ if size <= limits::TRIVIAL => (0.0, limits::NODES[2]),
            _ if self.jit.history(method, None).nodes > most_compiled => return false,
            _ if size <= limits::SMALL => (limits::SMALL_FREQUENCY, limits::NODES[1]),
            _ if size <= limits::MEDIUM => (limits::MEDIUM_FREQUENCY, limits::NODES[0]),
            _ if size <= limits::LARGE => (limits::LOOP_FREQUENCY, limits::NODES[0]),
            _ => return false,
        };
        let is_worth_it = frequency >= least_frequency && nodes < most_nodes;
        is_worth_it && depth < limits::DEPTH && listings().filter(|listing| listing.method() == method).count() < 2
    }

    fn inline(&mut self, method: &'v Method, call: &Call) -> Vec<Outcome> {
        let source = self.sources.entry(method).or_insert_with(|| {
            let listing = Listing::new(method).expect("it has a size");
            Rc::new(Source { flow: Flow::new(listing.program(), 0), listing })
        });
        let (source, caller) = (source.clone(), self.state_during(self.activations.len() - 1));
        self.begin(source, Some(caller));
        self.path.slots.iter_mut().zip(&call.arguments).for_each(|(slot, &argument)| *slot = argument);
        self.know_receiver(method);
        self.follow_paths();
        let callee = self.activations.pop().expect("it has begun");
        let returns = callee.returns.into_iter();
        returns.map(|(path, result)| (Path { slots: callee.caller_slots.clone(), ..path }, result)).collect()
    }

    fn select(&self, selector: Selector<'v>, class: &'v Class) -> Option<&'v Method> {
        let by_host =
            || self.jit.host.select(class, selector.resolved()).filter(|_| class.is_subtype_of(selector.named()));
        selector.known_target(class).or_else(by_host)
    }

    /// A virtual or interface call. `is_profiled` if the instruction's profile is of its receivers.
    fn call_selected(&mut self, selector: Selector<'v>, is_profiled: bool, call: &Call) -> Result<Vec<Outcome>> {
        let receiver = call.argument(0);
        let known = self.type_of(receiver);
        let by_class = known.exact_class().and_then(|class| self.select(selector, class));
        if let Some(method) = by_class.or_else(|| self.only_target(selector, known)) {
            self.require(receiver)?;
            return self.call_method(method, call);
        }
        let (guesses, is_complete) =
            if is_profiled && !known.is_exact { self.guesses(selector, known) } else { Default::default() };
        // A collection may run while the first is inlined.
        guesses.iter().for_each(|&(class, ..)| self.depend_on(class));
        let mut outcomes = Vec::new();
        for (index, &(class, method, share)) in guesses.iter().enumerate() {
            let condition = self.has_shape(receiver, class);
            let [hit, miss] = match is_complete && index + 1 == guesses.len() {
                true => [self.guard(condition, self.refuted()).ok().map(|()| self.take_path()), None],
                false => self.split(condition, [share, 1.0 - share]),
            };
            if let Some(path) = hit {
                self.path = path;
                self.know(receiver, Type::exactly(class));
                outcomes.extend(self.call_method(method, call).unwrap_or_default());
            }
            let Some(path) = miss else { return Ok(outcomes) };
            self.path = path;
        }
        if self.require(receiver).is_ok() {
            // SAFETY: the code goes when its methods do, and those keep what they have been linked to.
            let target = self.keep(unsafe { ShapeCache::for_call(selector) });
            outcomes.extend(self.emit_call(Callee::Cached, target, call));
        }
        Ok(outcomes)
    }

    /// The method that all classes so far select. The code then lasts only as long as that is so.
    fn only_target(&mut self, selector: Selector<'v>, known: Type<'v>) -> Option<&'v Method> {
        let declared =
            Some(selector.resolved().class()).filter(|it| !it.is_interface() && !selector.named().is_interface())?;
        let class =
            known.class.filter(|known| !known.is_interface() && known.is_subtype_of(declared)).unwrap_or(declared);
        let (assumption, method) = self.jit.only_target(class, selector.resolved())?;
        self.depend_on(class);
        self.needs.assumptions.push(assumption);
        Some(method)
    }

    /// The classes to test a receiver for, each with its method and its share of what the earlier tests leave. It also
    /// says whether any other class can be left to the interpreter.
    fn guesses(&self, selector: Selector<'v>, known: Type<'v>) -> (Vec<(&'v Class, &'v Method, f32)>, bool) {
        let Receivers { mut shapes, others, nulls } = self.listing().receivers(self.inst());
        if shapes.is_empty() && self.refutations() == 0 {
            shapes.push((selector.first_shape(), 1));
        }
        shapes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let mut left: f32 = shapes.iter().map(|&(_, count)| count).chain([others]).map(f32::from).sum();
        let mut is_complete = others == 0 && nulls == 0 && shapes.len() <= 2 && self.refutations() < 2;
        let (all, mut guesses) = (left, Vec::new());
        for (shape, count) in shapes {
            let class =
                self.profiled_class(shape).filter(|class| known.class.is_none_or(|known| class.is_subtype_of(known)));
            let found = class.and_then(|class| Some((class, self.select(selector, class)?)));
            match found.filter(|_| is_complete || f32::from(count) >= limits::SHARE * all) {
                Some((class, method)) => guesses.push((class, method, f32::from(count) / left)),
                None => is_complete = false,
            }
            left -= f32::from(count);
        }
        (guesses, is_complete)
    }

    /// One of the primitives of `java.lang.invoke`.
    fn call_handle(&mut self, primitive: &'v Method, op: HandleOp, call: &Call) -> Result<Vec<Outcome>> {
        let Some(layout) = self.jit.classes().handle_layout() else { return Err(self.exit(Reason::Routine)) };
        let mut onward = call.clone();
        let (start, path) = match op {
            HandleOp::InvokeBasic => (call.argument(0), &[layout.form, layout.vmentry][..]),
            _ => (onward.arguments.pop().flatten().expect("a member comes last"), &[][..]),
        };
        if op != HandleOp::LinkToStatic {
            self.require(call.argument(0))?;
        }
        let selects = matches!(op, HandleOp::LinkToVirtual | HandleOp::LinkToInterface);
        // A handle's form may be replaced, but only by one that does the same.
        // SAFETY: the layout is that of handles and members.
        match unsafe { self.known_method(start, path, layout.target) } {
            Some(method) if selects => {
                self.depend_on(method.class());
                self.call_selected(Selector::new(method), false, &onward)
            }
            Some(method) => self.call_method(method, &onward),
            None if selects => {
                let target = self.symbol(primitive);
                Ok(self.emit_call(Callee::Method, target, call))
            }
            None => {
                let steps = path.iter().map(|&offset| (offset, Kind::Reference)).chain([(layout.target, Kind::Long)]);
                let mut target = start;
                for (offset, kind) in steps {
                    self.require(target)?;
                    target = self.load_field(target, Place::Field { offset, kind, is_static: false }, true);
                }
                self.require(target)?;
                Ok(self.emit_call(Callee::Method, target, &onward))
            }
        }
    }
}
