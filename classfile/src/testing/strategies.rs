//! Generates class files from a plain model, against which a reader can be compared.

use crate::Instruction::{self, *};
use crate::{Assembler, BinaryOp, ClassBuilder, Condition, FieldFlags, Kind, Label, MethodFlags, Place, Version};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{format, string::String, vec::Vec};
use constpool::Tag;
use constpool::testing::{self as pool, Entry};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;

/// A piece of a generated method. A jump's target is the position of a step, modulo their number.
#[derive(Clone, Debug)]
pub enum Step {
    /// An instruction that neither jumps nor names a constant.
    Plain(Instruction<'static>),
    /// An instruction that uses this constant: a load, field access or call.
    Use(Entry),
    /// A `goto`, or a jump that compares an `int` with zero.
    Jump(Option<Condition>, usize),
    /// A switch: its cases and its default.
    Switch(BTreeMap<i32, usize>, usize),
}

/// The model of a method.
#[derive(Clone, Debug)]
pub struct MethodModel {
    /// Its code. It is well formed, but not well typed: `cortado-verify` has strategies for that.
    pub steps: Vec<Step>,
    /// The step before which 33,000 `nop`s make jumps too long for two bytes, if any.
    pub gap: Option<usize>,
}

/// The model of a class that passes [`check_format`](crate::check_format).
#[derive(Clone, Debug)]
pub struct ClassModel {
    /// Its internal name.
    pub name: String,
    /// Its version.
    pub version: Version,
    /// The names of its interfaces.
    pub interfaces: BTreeSet<String>,
    /// Its fields, by name and descriptor.
    pub fields: BTreeMap<(String, String), FieldFlags>,
    /// Its static methods, by name and descriptor.
    pub methods: BTreeMap<(String, String), MethodModel>,
    /// Attributes that no JVM knows, by name.
    pub attributes: Vec<(String, Vec<u8>)>,
}

impl MethodModel {
    /// The number of `nop`s in a gap.
    pub const GAP: usize = 33_000;

    /// Emits the steps, each as a source line whose number is its position, and a `return`.
    pub fn assemble(&self, code: &mut Assembler<'_, '_>) {
        let labels: Vec<Label> = self.steps.iter().map(|_| code.label()).collect();
        let label = |position: &usize| labels[position % labels.len()];
        for (position, step) in self.steps.iter().enumerate() {
            if self.gap == Some(position) {
                code.raw(&[0; Self::GAP]);
            }
            code.bind(labels[position]).line(position as u16);
            match step {
                Step::Plain(instruction) => code.op(*instruction),
                Step::Use(entry) => {
                    let index = code.constant(|pool| entry.add_to(pool));
                    match entry.tag() {
                        Tag::Fieldref => code.op(GetStatic(index.0.into())),
                        Tag::Methodref | Tag::InterfaceMethodref => code.op(InvokeStatic(index.0.into())),
                        _ => code.ldc(index),
                    }
                }
                Step::Jump(None, to) => code.goto(label(to)),
                Step::Jump(Some(condition), to) => code.jump(|to| If(*condition, to), label(to)),
                Step::Switch(cases, default) => {
                    code.switch(&cases.iter().map(|(key, to)| (*key, label(to))).collect::<Vec<_>>(), label(default))
                }
            };
        }
        code.return_();
    }
}

impl ClassModel {
    /// The class file.
    ///
    /// # Panics
    /// If the model has been changed to one that no class file can hold.
    pub fn build(&self) -> Vec<u8> {
        let mut class = ClassBuilder::new(&self.name, self.version);
        self.interfaces.iter().for_each(|name| _ = class.implements(name));
        for ((name, descriptor), flags) in &self.fields {
            class.field(*flags, name, descriptor);
        }
        for ((name, descriptor), method) in &self.methods {
            class.method(MethodFlags::STATIC, name, descriptor, |code| method.assemble(code));
        }
        for (name, bytes) in &self.attributes {
            class.add_raw_attribute(Place::Class, name, &**bytes);
        }
        class.finish().expect("a generated model fits in a class file")
    }
}

/// An instruction that neither jumps nor names a constant, in any of its short, plain and wide forms.
pub fn plain_instruction() -> impl Strategy<Value = Instruction<'static>> {
    use {BinaryOp::*, Kind::*};
    let value = || select(&[Int, Long, Float, Double, Reference]);
    let slot = || prop_oneof![0..5u16, 254..258u16, 0..65_000u16];
    let number = || prop_oneof![-2..7i16, -130..130i16, any::<i16>()];
    prop_oneof![
        select(&[Nop, AconstNull, Lconst(1), Fconst(2), Pop, Dup, Dup2X2, Swap, Lcmp, Dcmpg, ArrayLength, Athrow]),
        number().prop_map(|value| Iconst(value.into())),
        (value(), slot()).prop_map(|(kind, slot)| Load(kind, slot)),
        (value(), slot()).prop_map(|(kind, slot)| Store(kind, slot)),
        (slot(), number()).prop_map(|(slot, by)| Iinc(slot, by)),
        (select(&[Add, Sub, Mul, Div, Rem]), select(&[Int, Long, Float, Double]))
            .prop_map(|(op, kind)| Binary(op, kind)),
        (select(&[Shl, Shr, Ushr, And, Or, Xor]), select(&[Int, Long])).prop_map(|(op, kind)| Binary(op, kind)),
        select(&Kind::PRIMITIVES).prop_map(NewArray),
        value().prop_flat_map(|kind| select(alloc::vec![ArrayLoad(kind), ArrayStore(kind), Return(kind)])),
    ]
}

/// The code of a method.
pub fn method_model() -> impl Strategy<Value = MethodModel> {
    use Condition::*;
    let usable = |entry: &Entry| {
        use Tag::*;
        !matches!(entry.tag(), Utf8 | NameAndType | Module | Package | Dynamic | InvokeDynamic)
    };
    let key = prop_oneof![4 => -3..4, 1 => select(&[i32::MIN, i32::MAX]), 1 => any::<i32>()];
    let step = prop_oneof![
        4 => plain_instruction().prop_map(Step::Plain),
        1 => pool::entry().prop_filter("an instruction can use it", usable).prop_map(Step::Use),
        2 => (prop::option::of(select(&[Eq, Ne, Lt, Ge, Gt, Le])), 0..24usize).prop_map(|(when, to)| Step::Jump(when, to)),
        1 => (btree_map(key, 0..24usize, 0..6), 0..24usize).prop_map(|(cases, default)| Step::Switch(cases, default)),
    ];
    (vec(step, 1..24), prop::option::weighted(0.2, 0..24usize)).prop_map(|(steps, gap)| MethodModel { steps, gap })
}

/// A class for Java 7 to 25.
pub fn class_model() -> impl Strategy<Value = ClassModel> {
    type F = FieldFlags;
    let flags =
        select(alloc::vec![F::empty(), F::PUBLIC | F::STATIC, F::PRIVATE | F::FINAL, F::PROTECTED | F::VOLATILE]);
    (
        pool::class_name(),
        (7..=25u16).prop_map(Version::java),
        btree_set(pool::class_name(), 0..3),
        btree_map((pool::name(), pool::field_descriptor()), flags, 0..4),
        btree_map((pool::name(), pool::method_descriptor()), method_model(), 0..4),
        vec((pool::name().prop_map(|name| format!("x.{name}")), vec(any::<u8>(), 0..8)), 0..3),
    )
        .prop_map(|(name, version, interfaces, fields, methods, attributes)| ClassModel {
            name,
            version,
            interfaces,
            fields,
            methods,
            attributes,
        })
}

/// The bytes of a class that passes [`check_format`](crate::check_format).
///
/// ```
/// use cortado_classfile::{parse, testing};
/// use proptest::prelude::*;
///
/// // Your own transformation, under test.
/// fn without_fields(bytes: &[u8]) -> Vec<u8> {
///     let class = parse(bytes).unwrap();
///     let mut copy = class.edit();
///     copy.fields_mut().clear();
///     copy.finish().unwrap()
/// }
///
/// proptest!(ProptestConfig::with_cases(16), |(bytes in testing::class_file())| {
///     testing::check_class(&without_fields(&bytes))?;
/// });
/// ```
pub fn class_file() -> impl Strategy<Value = Vec<u8>> {
    class_model().prop_map(|model| model.build())
}

/// A class file with one to three bytes changed, which may or may not leave it valid.
pub fn damaged_class_file() -> impl Strategy<Value = Vec<u8>> {
    (class_model(), vec(any::<(prop::sample::Index, u8)>(), 1..4)).prop_map(|(mut model, changes)| {
        // A gap would take nearly all of the damage.
        model.methods.values_mut().for_each(|method| method.gap = None);
        let mut bytes = model.build();
        changes.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        bytes
    })
}
