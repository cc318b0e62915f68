//! The crate's properties, over its own strategies.

use super::*;
use crate::Instruction::*;
use crate::{ClassBuilder, Code, ErrorKind, FormatCheck, MethodFlags, Version, check_format, parse};
use alloc::{string::ToString, vec::Vec};
use constpool::testing::Entry;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Checks that each step of the model is at the start of its line, and jumps to the lines that it should.
fn compare(model: &MethodModel, code: &Code<'_>) -> Result<(), TestCaseError> {
    let starts: Vec<u32> = code.line_numbers().map(|row| row.start.into()).collect();
    prop_assert_eq!(starts.len(), model.steps.len());
    let start = |position: &usize| starts[position % starts.len()];
    for (step, &bci) in model.steps.iter().zip(&starts) {
        match (step, code.instruction_at(bci)?) {
            (Step::Plain(expected), (found, _)) => prop_assert_eq!(*expected, found),
            (Step::Use(entry), (Ldc(index) | Ldc2(index), _)) => {
                prop_assert_eq!(&Entry::read(code.pool(), index)?, entry)
            }
            (Step::Use(entry), (GetStatic(index), _)) => {
                prop_assert_eq!(&Entry::read(code.pool(), index.into())?, entry)
            }
            (Step::Use(entry), (InvokeStatic(index), _)) => {
                prop_assert_eq!(&Entry::read(code.pool(), index.into())?, entry)
            }
            (Step::Jump(None, to), (found, _)) => prop_assert_eq!(found, Goto(start(to))),
            (Step::Jump(Some(condition), to), (found, _)) if found == If(*condition, start(to)) => {}
            (Step::Jump(Some(condition), to), (found, next)) => {
                let (long_jump, after) = code.instruction_at(next)?;
                prop_assert_eq!((found, long_jump), (If(condition.negated(), after), Goto(start(to))));
                prop_assert!(start(to).abs_diff(bci) > 32_000);
            }
            (Step::Switch(cases, default), (Switch(found), _)) => {
                prop_assert_eq!(found.default(), start(default));
                prop_assert!(found.cases().all(|(key, to)| to == start(cases.get(&key).unwrap_or(default))));
                prop_assert!(cases.keys().all(|key| found.cases().any(|(found, _)| found == *key)));
            }
            (step, found) => prop_assert!(false, "{step:?} became {found:?}"),
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn classes_read_as_their_models_and_write_back(model in class_model()) {
        let bytes = model.build();
        check_class(&bytes)?;
        let class = FormatCheck::default().parse(&bytes)?;
        prop_assert_eq!((class.name()?, class.version()), (&*crate::Mutf8::encode(&model.name), model.version));
        prop_assert!(class.interface_names().map(|name| name.unwrap().to_string()).eq(model.interfaces.iter().cloned()));
        prop_assert_eq!((class.fields().len(), class.methods().len()), (model.fields.len(), model.methods.len()));
        for ((name, descriptor), flags) in &model.fields {
            prop_assert_eq!(class.find_field(name, descriptor).map(|field| field.flags()), Some(*flags));
        }
        for ((name, descriptor), method) in &model.methods {
            compare(method, &class.find_method(name, descriptor).unwrap().code()?.unwrap())?;
        }
        let attributes = class.attributes().iter().map(|raw| (raw.name().unwrap().to_string(), raw.bytes().to_vec()));
        prop_assert_eq!(attributes.collect::<Vec<_>>(), model.attributes);
    }

    #[test]
    fn spliced_code_keeps_its_meaning(mut model in method_model(), prologue in 0..4usize, stretched in 0..24u16) {
        model.gap = None;
        let mut original = ClassBuilder::new("T", Version::java(5));
        let original = original.method(MethodFlags::STATIC, "m", "()V", |code| model.assemble(code)).finish()?;
        let class = parse(&original)?;
        let old = class.method(0).unwrap().code()?.unwrap();
        let edited = class.edit().assemble(0, |code| {
            code.raw(&[0; 4][..prologue]).splice(&old, |code, bci, instruction| {
                code.op(instruction);
                if old.line_numbers().any(|row| (row.line, row.start.into()) == (stretched, bci)) {
                    code.raw(&[0; MethodModel::GAP]);
                }
            });
        }).finish()?;
        check_class(&edited)?;
        compare(&model, &parse(&edited)?.method(0).unwrap().code()?.unwrap())?;
    }

    #[test]
    fn a_cut_class_is_truncated(bytes in class_file(), length: prop::sample::Index) {
        let length = length.index(bytes.len());
        let error = parse(&bytes[..length]).unwrap_err();
        prop_assert!(error.kind == ErrorKind::Truncated && error.offset <= length);
    }

    #[test]
    fn damage_gives_an_error_with_an_offset_or_a_class_that_writes_back(bytes in damaged_class_file()) {
        if let Err(Violation::Unreadable(error)) = check_class(&bytes) {
            prop_assert!(error.offset <= bytes.len());
        }
        if let Ok(class) = parse(&bytes) {
            prop_assert_eq!(class.edit().finish()?, bytes.clone());
            prop_assert!(class.disassemble().with_pool().to_string().contains("constant pool"));
            prop_assert!(check_format(&class).is_err() || class.methods().all(|method| method.code().is_ok()));
        }
    }
}
