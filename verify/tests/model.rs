//! The verifier's order among reference types, against the reference model.

use classfile::{Assembler, ClassBuilder, MethodFlags, Version};
use cortado_verify::strategy::{Model, ModelType, hierarchy};
use cortado_verify::{Algorithm, Error};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const ALGORITHMS: [(Algorithm, u16); 2] = [(Algorithm::TypeInference, 5), (Algorithm::TypeChecking, 17)];

fn types() -> impl Strategy<Value = (Model, Vec<ModelType>)> {
    hierarchy().prop_flat_map(|model| (Just(model.clone()), prop::collection::vec(model.reference_type(), 5)))
}

fn pairs(types: &[ModelType]) -> impl Iterator<Item = (&ModelType, &ModelType)> {
    types.iter().flat_map(move |a| types.iter().map(move |b| (a, b)))
}

/// Whether a method passes, with computed frames if its release needs them.
fn passes(model: &Model, release: u16, descriptor: &str, body: impl FnOnce(&mut Assembler<'_, '_>)) -> bool {
    let mut builder = ClassBuilder::new("Sample", Version::java(release));
    let bytes = builder.method(MethodFlags::STATIC, "m", descriptor, body).finish().unwrap();
    let (file, mut classes) = (classfile::parse(&bytes).unwrap(), model.classes());
    classes.insert(&file).unwrap();
    match classes.compute_frames(&file).and_then(|framed| classes.verify(&classfile::parse(&framed).unwrap())) {
        Ok(()) => true,
        Err(Error::Rejected(_)) => false,
        Err(other) => panic!("{other}"),
    }
}

fn has_interface(model: &Model, of: &ModelType) -> bool {
    match of {
        ModelType::Primitive(_) => false,
        ModelType::Class(name) => model.interfaces.contains(name),
        ModelType::Array(component) => has_interface(model, component),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_value_may_be_returned_where_the_model_assigns_it((model, types) in types()) {
        for (from, to) in pairs(&types) {
            for (algorithm, release) in ALGORITHMS {
                let passed = passes(&model, release, &format!("({from}){to}"), |code| _ = code.aload(0).areturn());
                prop_assert_eq!(passed, model.is_assignable(from, to, algorithm), "{} to {}, {:?}", from, to, algorithm);
            }
        }
    }

    /// Two types may merge into `Object`, which fits any interface: only a class can refuse what one path brings.
    #[test]
    fn merged_paths_fit_where_both_do((model, types) in types()) {
        for (a, b) in pairs(&types[..3]) {
            let ancestor = model.superclasses.keys().next().cloned().map(ModelType::Class).unwrap();
            let objects = ModelType::Array(ModelType::Class("java/lang/Object".into()).into());
            for to in [a, &types[3], &ancestor, &objects] {
                for (algorithm, release) in ALGORITHMS {
                    let passed = passes(&model, release, &format!("({a}{b}Z){to}"), |code| {
                        let [other, merged] = code.labels();
                        code.iload(2).ifeq(other).aload(0).goto(merged).bind(other).aload(1).bind(merged).areturn();
                    });
                    let both_fit = [a, b].iter().all(|from| model.is_assignable(from, to, algorithm));
                    let is_excused = passed && has_interface(&model, to);
                    prop_assert!(passed == both_fit || is_excused, "{a} or {b} to {to}, {algorithm:?}: {passed}");
                }
            }
        }
    }
}
