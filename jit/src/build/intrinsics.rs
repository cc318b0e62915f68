//! Library methods that become nodes of their own. Where the interpreter's form of one would decline, the code exits.

use constpool::Kind;
use interp::compiler::abi::{Stub, offsets};
use interp::compiler::{BinaryOp, Reason};
use interp::{Intrinsic, Method, Shortcut, StringLayout};

use super::calls::Call;
use super::casts::is_primitive;
use super::facts::{Condition, Type};
use super::instructions::routine;
use super::{Builder, Ended, Outcome, Result};
use crate::Hint;
use crate::graph::{AT_LEAST, Access, Arguments, EQUAL, Op, Place, Pure, UNEQUAL, Value};

const ELEMENTS: i64 = heap::header::ELEMENTS_OFFSET as i64;

/// The operation that a hint names, if this processor has an instruction for it.
fn instruction_for(hint: Hint) -> Option<Pure> {
    let rounds = is_x86_feature_detected!("sse4.1");
    match hint {
        Hint::Floor if rounds => Some(Pure::Floor),
        Hint::Ceiling if rounds => Some(Pure::Ceiling),
        Hint::Nearest if rounds => Some(Pure::Nearest),
        Hint::MultiplyAdd if is_x86_feature_detected!("fma") && is_x86_feature_detected!("avx") => {
            Some(Pure::MultiplyAdd)
        }
        _ => None,
    }
}

impl<'v> Builder<'v> {
    /// Gives `None`, having done nothing, if the method must be called or inlined.
    pub(super) fn intrinsic(&mut self, method: &Method, hint: Hint, call: &Call) -> Result<Option<Vec<Outcome>>> {
        let values: Arguments = call.arguments.iter().flatten().copied().collect();
        let mirrored = values.first().and_then(|&mirror| self.mirrored(mirror));
        if let Some(op) = instruction_for(hint) {
            let result = self.pure(op, self.graph[values[0]].kind, &values);
            return Ok(Some(vec![(self.take_path(), Some(result))]));
        }
        let result = match (hint, method.shortcut(), mirrored) {
            (Hint::SpinWait, ..) => {
                self.emit(Op::Pause, Kind::Void, &[]);
                None
            }
            (Hint::Cast, _, Some(class)) => return Ok(Some(self.cast(values[1], class))),
            (Hint::IsInstance, _, Some(class)) => return Ok(Some(self.instance_of(values[1], class))),
            (Hint::IsArray, _, Some(class)) => Some(self.graph.int(class.element_kind().is_some().into())),
            (Hint::IsInterface, _, Some(class)) => Some(self.graph.int(class.is_interface().into())),
            (Hint::IsPrimitive, _, Some(class)) => Some(self.graph.int(is_primitive(class).into())),
            (Hint::IsAssignableFrom, _, Some(class)) => {
                match (self.mirrored(values[1]), self.mirrored_shape(values[1])) {
                    (Some(other), _) => Some(self.graph.int(other.is_subtype_of(class).into())),
                    (_, Some(shape)) => {
                        let condition = self.is_subtype(shape, class);
                        Some(self.truth(condition))
                    }
                    _ => return Ok(None),
                }
            }
            (Hint::IsArray, _, None) if let Some(shape) = self.mirrored_shape(values[0]) => {
                let size = self.pure(Pure::ClassWord(offsets::INSTANCE_SIZE as u32), Kind::Int, &[shape]);
                let condition = self.compared_with(size, EQUAL, 0);
                Some(self.truth(condition))
            }
            (Hint::IsInterface | Hint::IsPrimitive, _, None) if self.mirrored_shape(values[0]).is_some() => {
                Some(self.graph.int(0))
            }
            (Hint::IsConstant, ..) => Some(self.graph.int(self.graph[values[0]].op.is_constant().into())),
            (Hint::CallerClass, ..) => {
                let mut callers = self.activations.iter().rev().skip(1).map(|it| it.source.listing.method());
                let Some(caller) = callers.find(|caller| !self.jit.host.is_trampoline(caller)) else { return Ok(None) };
                Some(self.mirror_of(caller.class()))
            }
            (Hint::GetReferent(offset), ..) => Some(self.load_referent(values[0], offset)),
            (Hint::RefersTo(offset), ..) => {
                let referent = self.load_referent(values[0], offset);
                Some(self.truth(Condition { test: EQUAL, operands: [referent, values[1]] }))
            }
            (Hint::WideChar, ..) => self.wide_char(values[0], values[1], values.get(2).copied()),
            (Hint::FirstArgument, ..) => Some(values[0]),
            (_, Some(Shortcut::Intrinsic(Intrinsic::StringCharAt(layout))), _) => {
                return Ok(Some(self.char_at(layout, values[0], values[1])));
            }
            (_, Some(Shortcut::Intrinsic(intrinsic)), _) => {
                let result = method.descriptor().result_kind().computational();
                let Some(value) = self.expand(intrinsic, &values, result)? else { return Ok(None) };
                Some(value).filter(|_| result != Kind::Void)
            }
            _ => return Ok(None),
        };
        Ok(Some(vec![(self.take_path(), result)]))
    }

    fn load_referent(&mut self, reference: Value, offset: u16) -> Value {
        self.emit(Op::LoadReferent { offset: offset.into() }, Kind::Reference, &[reference])
    }

    /// The shape of the object whose class `mirror` is known to stand for.
    fn mirrored_shape(&self, mirror: Value) -> Option<Value> {
        (self.graph[mirror].op == Op::Pure(Pure::Mirror)).then(|| self.graph[mirror].arguments[0])
    }

    fn expand(&mut self, intrinsic: Intrinsic, values: &[Value], result: Kind) -> Result<Option<Value>> {
        let op = match intrinsic {
            Intrinsic::SameBits => Pure::SameBits,
            Intrinsic::Sqrt => Pure::Sqrt,
            Intrinsic::Min(_) => Pure::Min,
            Intrinsic::Max(_) => Pure::Max,
            Intrinsic::Abs(_) => Pure::Abs,
            Intrinsic::BitCount(_) => Pure::BitCount,
            Intrinsic::LeadingZeros(_) => Pure::LeadingZeros,
            Intrinsic::TrailingZeros(_) => Pure::TrailingZeros,
            Intrinsic::ReverseBytes(_) => Pure::ReverseBytes,
            Intrinsic::RotateLeft(_) => Pure::RotateLeft,
            Intrinsic::RotateRight(_) => Pure::RotateRight,
            Intrinsic::MultiplyHigh => Pure::MultiplyHigh,
            _ => return self.expand_impure(intrinsic, values),
        };
        Ok(Some(self.pure(op, result, values)))
    }

    fn expand_impure(&mut self, intrinsic: Intrinsic, values: &[Value]) -> Result<Option<Value>> {
        Ok(Some(match intrinsic {
            Intrinsic::Nothing => self.emit(Op::Keep, Kind::Void, values),
            Intrinsic::NonNull => self.require(values[0]).map(|()| values[0])?,
            Intrinsic::CheckIndex => {
                let condition = self.compared_with(values[1], AT_LEAST, 0);
                self.guard(condition, Reason::Routine)?;
                self.require_in_range(values[0], values[1]);
                values[0]
            }
            Intrinsic::StringLength(layout) => {
                let (bytes, coder) = self.string(layout, values[0]);
                let length = self.length(bytes);
                self.binary(BinaryOp::Shr, length, coder)
            }
            Intrinsic::GetClass => match self.type_of(values[0]).exact_class() {
                Some(class) => self.mirror_of(class),
                None => {
                    let shape = self.shape(values[0]);
                    let mirror = self.pure(Pure::Mirror, Kind::Reference, &[shape]);
                    self.know_non_null(mirror, Type::OBJECT);
                    mirror
                }
            },
            // `System.identityHashCode` takes a null.
            Intrinsic::IdentityHash if !self.type_of(values[0]).is_object => return Ok(None),
            Intrinsic::IdentityHash => self.emit(routine(Stub::IdentityHash), Kind::Int, values),
            Intrinsic::CurrentThread => self.emit(Op::CurrentThread, Kind::Reference, &[]),
            Intrinsic::ArrayCopy => {
                // It may copy some elements before it gives up, so nothing before it can be done again.
                self.had_effect();
                let done = self.emit_exiting(routine(Stub::CopyArray), Kind::Int, values, Reason::Routine);
                self.had_effect();
                done
            }
            Intrinsic::OrderingFence => self.emit(Op::Fence { is_full: false }, Kind::Void, &[]),
            Intrinsic::FullFence => self.emit(Op::Fence { is_full: true }, Kind::Void, &[]),
            Intrinsic::Get(kind) => self.access(Access::Get, kind, values)?,
            Intrinsic::GetVolatile(kind) => self.access(Access::GetVolatile, kind, values)?,
            // The processor keeps stores in order.
            Intrinsic::Put(kind) | Intrinsic::PutRelease(kind) => self.access(Access::Put, kind, values)?,
            Intrinsic::PutVolatile(kind) => self.access(Access::PutVolatile, kind, values)?,
            Intrinsic::CompareAndExchange(kind) => self.access(Access::CompareAndExchange, kind, values)?,
            Intrinsic::CompareAndSet(kind) => {
                let found = self.access(Access::CompareAndExchange, kind, values)?;
                self.truth(Condition { test: EQUAL, operands: [found, values[3]] })
            }
            Intrinsic::GetAndAdd(kind @ (Kind::Int | Kind::Long)) => self.access(Access::GetAndAdd, kind, values)?,
            Intrinsic::GetAndSet(kind) => self.access(Access::GetAndSet, kind, values)?,
            _ => return Ok(None),
        }))
    }

    /// `values` start with the `Unsafe` itself.
    fn access(&mut self, access: Access, kind: Kind, values: &[Value]) -> Result<Value> {
        let (mut arguments, reads) =
            (Arguments::from_slice(&values[1..]), matches!(access, Access::Get | Access::GetVolatile));
        if kind == Kind::Reference {
            self.require(arguments[0])?;
        }
        if kind == Kind::Boolean && !reads {
            arguments[2] = self.narrow(arguments[2], kind);
        }
        let op = Op::Unsafe { access, kind, has_base: self.type_of(arguments[0]).is_object };
        let result =
            if matches!(access, Access::Put | Access::PutVolatile) { Kind::Void } else { kind.computational() };
        let value = self.emit(op, result, &arguments);
        if !reads {
            self.path.memory.after_write_to(arguments[0]);
            self.had_effect();
        }
        if kind != Kind::Boolean || !reads {
            return Ok(value);
        }
        let condition = self.compared_with(value, UNEQUAL, 0);
        Ok(self.truth(condition))
    }

    /// The bytes and coder of a string.
    fn string(&mut self, layout: StringLayout, string: Value) -> (Value, Value) {
        let field = |offset: u16, kind| Place::Field { offset: offset.into(), kind, is_static: false };
        let bytes = self.load_field(string, field(layout.value, Kind::Reference), false);
        (bytes, self.load_field(string, field(layout.coder, Kind::Byte), false))
    }

    fn char_at(&mut self, layout: StringLayout, string: Value, index: Value) -> Vec<Outcome> {
        let (bytes, coder) = self.string(layout, string);
        let is_latin1 = self.compared_with(coder, EQUAL, 0);
        let paths = match self.refutations() {
            0 => [self.guard(is_latin1, self.refuted()).ok().map(|()| self.take_path()), None],
            _ => self.split(is_latin1, [0.8, 0.2]),
        };
        let mut outcomes = Vec::new();
        for (path, is_wide) in paths.into_iter().zip([false, true]) {
            let Some(path) = path else { continue };
            self.path = path;
            let unit = if is_wide {
                self.wide_char(bytes, index, None).expect("it reads")
            } else {
                self.load_element(Kind::Byte, bytes, index)
            };
            let mask = self.graph.int(if is_wide { 0xffff } else { 0xff });
            let unit = self.binary(BinaryOp::And, unit, mask);
            outcomes.push((self.take_path(), Some(unit)));
        }
        outcomes
    }

    /// Reads or writes a `char` in an array of bytes.
    fn wide_char(&mut self, bytes: Value, index: Value, written: Option<Value>) -> Option<Value> {
        let (length, one) = (self.length(bytes), self.graph.int(1));
        let length = self.binary(BinaryOp::Ushr, length, one);
        self.require_in_range(index, length);
        let offset = self.pure(Pure::Convert(Kind::Long), Kind::Long, &[index]);
        let (offset, start) = (self.binary(BinaryOp::Shl, offset, one), self.graph.constant(Kind::Long, ELEMENTS));
        let offset = self.binary(BinaryOp::Add, offset, start);
        // It is no element of the array's own type, so it is as if `Unsafe` had done it.
        let op = |access| Op::Unsafe { access, kind: Kind::Char, has_base: true };
        let Some(written) = written else { return Some(self.emit(op(Access::Get), Kind::Int, &[bytes, offset])) };
        self.emit(op(Access::Put), Kind::Void, &[bytes, offset, written]);
        self.had_effect();
        None
    }

    /// Adds to `quick` the paths on which a hint gives the result of a call. The present path is the other, if any.
    pub(super) fn shortcut(&mut self, method: &'v Method, hint: Hint, call: &Call, quick: &mut Vec<Outcome>) -> Result {
        /// A call that is rarer than this is not worth the code of more than one test.
        const LIKELY: f32 = 0.1;
        let mut answer_if = |this: &mut Self, condition, share: f32, result| {
            let [answered, rest] = this.split(condition, [share, 1.0 - share]);
            quick.extend(answered.map(|path| (path, Some(result))));
            rest.map(|path| this.path = path).ok_or(Ended)
        };
        let field = |offset: u16, kind| Place::Field { offset: offset.into(), kind, is_static: false };
        if let Hint::Cached(offset) = hint {
            let cached = self.load_field(call.argument(0), field(offset, call.result), false);
            let is_there = self.compared_with(cached, UNEQUAL, 0);
            answer_if(self, is_there, 0.99, cached)?;
        }
        if let Hint::SameContents(_) | Hint::IsAssignableFrom = hint {
            let yes = self.graph.int(1);
            answer_if(self, Condition { test: EQUAL, operands: [call.argument(0), call.argument(1)] }, 0.5, yes)?;
        }
        if let Hint::SameContents(offset) = hint
            && self.path.frequency >= LIKELY
        {
            let [this, other] = [0, 1].map(|slot| call.argument(slot));
            let (no, is_alike) = (self.graph.int(0), self.has_shape(other, method.class()));
            answer_if(self, self.negated(is_alike), 0.05, no)?;
            let operands = [this, other].map(|object| {
                let contents = self.load_field(object, field(offset, Kind::Reference), false);
                self.length(contents)
            });
            answer_if(self, Condition { test: UNEQUAL, operands }, 0.5, no)?;
        }
        Ok(())
    }
}
