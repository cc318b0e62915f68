//! Generates code that pushes one value of a given type.

use super::CLASS;
use super::program::Generator;
use alloc::{format, vec::Vec};
use classfile::Instruction::*;
use classfile::{BinaryOp, Condition, Kind, Label};

/// The Java types that generated code uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Int,
    Long,
    Float,
    Double,
    Object,
    String,
    Number,
    Comparable,
    Sample,
    Objects,
    Strings,
    Longs,
}

pub(super) const VALUE_SORTS: [Sort; 12] = {
    use Sort::*;
    [Int, Long, Float, Double, Object, String, Number, Comparable, Sample, Objects, Strings, Longs]
};

const NUMBERS: [Sort; 4] = [Sort::Int, Sort::Long, Sort::Float, Sort::Double];

impl Sort {
    pub fn descriptor(self) -> &'static str {
        match self {
            Self::Int => "I",
            Self::Long => "J",
            Self::Float => "F",
            Self::Double => "D",
            Self::Object => "Ljava/lang/Object;",
            Self::String => "Ljava/lang/String;",
            Self::Number => "Ljava/lang/Number;",
            Self::Comparable => "Ljava/lang/Comparable;",
            Self::Sample => "LSample;",
            Self::Objects => "[Ljava/lang/Object;",
            Self::Strings => "[Ljava/lang/String;",
            Self::Longs => "[J",
        }
    }

    pub fn kind(self) -> Kind {
        Kind::from_letter(self.descriptor().as_bytes()[0]).unwrap_or(Kind::Reference)
    }

    fn class_name(self) -> &'static str {
        self.descriptor().strip_prefix('L').map_or(self.descriptor(), |name| name.trim_end_matches(';'))
    }
}

impl Generator<'_, '_, '_> {
    pub fn value(&mut self, sort: Sort, depth: u8) {
        let (descriptor, kind, below) = (sort.descriptor(), sort.kind(), depth.saturating_sub(1));
        match self.choose(if depth == 0 { 3 } else { 12 }) {
            0 => self.fresh(sort, 0),
            1 | 2 => {
                let slots: Vec<_> = self.variables.iter().filter(|own| own.0 == sort).map(|own| own.1).collect();
                if slots.is_empty() {
                    return self.fresh(sort, below);
                }
                let slot = self.pick(&slots);
                self.code.load(kind, slot);
            }
            3 => self.either(depth, |generator| generator.value(sort, below)),
            4 => _ = self.code.getstatic(CLASS, "shared", descriptor),
            5 => {
                self.value(Sort::Sample, below);
                self.code.getfield(CLASS, "own", descriptor);
            }
            6 => {
                self.value(Sort::Long, below);
                self.value(sort, below);
                self.code.invokestatic(CLASS, "second", &*format!("(J{descriptor}){descriptor}"));
            }
            7 => self.shuffled(sort, below),
            _ if kind == Kind::Reference => self.reference(sort, below),
            8 => self.through_array(sort, below),
            9 if sort == Sort::Int => self.integer(below),
            _ => self.arithmetic(sort, below),
        }
    }

    /// Runs `branch` twice, as the two arms of a condition.
    pub fn either(&mut self, depth: u8, mut branch: impl FnMut(&mut Self)) {
        let [otherwise, end] = self.code.labels();
        self.condition(depth, otherwise);
        branch(self);
        self.code.goto(end).bind(otherwise);
        branch(self);
        self.code.bind(end);
    }

    /// Jumps to `target`, or does not.
    pub fn condition(&mut self, depth: u8, target: Label) {
        use Condition::*;
        let (condition, below) = (self.pick(&[Eq, Ne, Lt, Ge, Gt, Le]), depth.saturating_sub(1));
        let (sort, is_binary) = (self.pick(&[Sort::Int, Sort::Object]), self.choose(2) == 1);
        (0..=is_binary.into()).for_each(|_: u8| self.value(sort, below));
        let jump = |to| match (sort, is_binary) {
            (Sort::Int, false) => If(condition, to),
            (Sort::Int, true) => IfIcmp(condition, to),
            (_, false) => IfNull(to),
            (_, true) => IfAcmp(Ne, to),
        };
        self.code.jump(jump, target);
    }

    /// A constant, or a new object.
    fn fresh(&mut self, sort: Sort, depth: u8) {
        let number = self.pick(&[0, 1, -1, 2, 100, -129, 70_000, i32::MIN, i32::MAX]);
        match sort {
            Sort::Int => self.code.iconst(number),
            Sort::Long => self.code.lconst(i64::from(number) << (number & 31)),
            Sort::Float => self.code.fconst(number as f32),
            Sort::Double => self.code.dconst(f64::from(number) / 2.0),
            _ if number < 0 => self.code.aconst_null(),
            Sort::Object => self.code.construct("java/lang/Object"),
            Sort::String | Sort::Comparable => self.code.ldc("text"),
            Sort::Number if number % 2 == 0 => {
                self.code.iconst(number).invokestatic("java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;")
            }
            Sort::Number => self.code.lconst(1).invokestatic("java/lang/Long", "valueOf", "(J)Ljava/lang/Long;"),
            Sort::Sample => {
                self.code.new_object(CLASS).dup();
                self.value(Sort::Int, depth);
                self.code.invokespecial(CLASS, "<init>", "(I)V")
            }
            Sort::Objects => self.code.iconst(2).iconst(1).multianewarray("[[I", 2),
            Sort::Strings => self.code.iconst(2).anewarray("java/lang/String"),
            Sort::Longs => self.code.iconst(2).newarray(Kind::Long),
        };
    }

    /// Brings the value out from under, or over, another.
    fn shuffled(&mut self, sort: Sort, depth: u8) {
        let other = self.pick(&VALUE_SORTS);
        self.value(other, depth);
        self.value(sort, depth);
        let steps: &[_] = match (other.kind().slots(), sort.kind().slots(), self.choose(2)) {
            (1, 1, 0) => &[Swap, Pop],
            (1, 1, _) => &[Dup2, Pop2, DupX1, Pop2],
            (2, 1, _) => &[DupX2, Pop, Pop2],
            (1, _, _) => &[Dup2X1, Pop2, Pop],
            _ => &[Dup2, Pop2, Dup2X2, Pop2, Pop2],
        };
        steps.iter().for_each(|&step| _ = self.code.op(step));
    }

    fn reference(&mut self, sort: Sort, depth: u8) {
        match (self.choose(4), sort) {
            (0, _) => {
                self.value(Sort::Object, depth);
                self.code.checkcast(sort.class_name());
            }
            (1, Sort::Object | Sort::String) => {
                self.value(if sort == Sort::Object { Sort::Objects } else { Sort::Strings }, depth);
                self.code.dup().iconst(0);
                self.value(sort, depth);
                self.code.aastore().iconst(0).aaload();
            }
            (2, Sort::Object) => {
                let narrower = self.pick(&VALUE_SORTS[NUMBERS.len()..]);
                self.value(narrower, depth);
            }
            (2, Sort::Objects) => self.value(Sort::Strings, depth),
            (2, Sort::Comparable) => self.fresh(Sort::Number, depth),
            _ => self.fresh(sort, depth),
        }
    }

    /// Stores a number in a new array, and loads it again.
    fn through_array(&mut self, sort: Sort, depth: u8) {
        let small = [Kind::Int, Kind::Byte, Kind::Boolean, Kind::Char, Kind::Short];
        let element = if sort == Sort::Int { self.pick(&small) } else { sort.kind() };
        let access = if element == Kind::Boolean { Kind::Byte } else { element };
        self.code.iconst(2).newarray(element).dup().iconst(1);
        self.value(sort, depth);
        self.code.op(ArrayStore(access)).iconst(1).op(ArrayLoad(access));
    }

    fn integer(&mut self, depth: u8) {
        let sort = self.pick(&VALUE_SORTS);
        self.value(sort, depth);
        if matches!(sort, Sort::Long | Sort::Float | Sort::Double | Sort::Comparable) {
            self.value(sort, depth);
        }
        let (narrow, or_greater) = (self.pick(&[Kind::Byte, Kind::Char, Kind::Short]), self.choose(2) == 1);
        match sort {
            Sort::Int => self.code.op(Convert(Kind::Int, narrow)),
            Sort::Long => self.code.op(Lcmp),
            Sort::Float => self.code.op(if or_greater { Fcmpg } else { Fcmpl }),
            Sort::Double => self.code.op(if or_greater { Dcmpg } else { Dcmpl }),
            Sort::Object | Sort::Sample => self.code.instanceof("java/lang/Comparable"),
            Sort::String => self.code.invokevirtual("java/lang/String", "length", "()I"),
            Sort::Number => self.code.invokevirtual("java/lang/Number", "intValue", "()I"),
            Sort::Comparable => self.code.invokeinterface("java/lang/Comparable", "compareTo", "(Ljava/lang/Object;)I"),
            Sort::Objects | Sort::Strings | Sort::Longs => self.code.op(ArrayLength),
        };
    }

    fn arithmetic(&mut self, sort: Sort, depth: u8) {
        use BinaryOp::*;
        let from = self.pick(&NUMBERS);
        self.value(from, depth);
        self.code.op(if from == sort { Neg(sort.kind()) } else { Convert(from.kind(), sort.kind()) });
        let operations = [Add, Sub, Mul, Div, Rem, Shl, Shr, Ushr, And, Or, Xor];
        let op = self.pick(if matches!(sort, Sort::Int | Sort::Long) { &operations } else { &operations[..5] });
        self.value(if op.is_shift() { Sort::Int } else { sort }, depth);
        self.code.op(Binary(op, sort.kind()));
    }
}
