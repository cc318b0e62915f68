use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Class, Definition, ErrorKind, LoaderSpec, Mutf8, Universe};

fn universe() -> Universe {
    let universe = Universe::default();
    universe.boot().add_source(bare_library());
    universe
}

fn text(text: &str) -> &Mutf8 {
    Mutf8::new(text.as_bytes())
}

/// Loads the last type first, so that its supertypes load on its behalf.
fn load<'u>(universe: &'u Universe, model: &Hierarchy) -> Vec<&'u Class> {
    let loader = universe.new_loader(LoaderSpec::new("'app'").source(model.source()));
    let require = |position| universe.require(loader, text(&model.name(position)), &()).unwrap();
    let mut classes: Vec<_> = (0..model.types.len()).rev().map(require).collect();
    classes.reverse();
    classes
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn delegation_follows_the_model_whatever_the_order_and_whatever_is_unloaded(
        tree in loader_tree(7),
        requests in prop::collection::vec((any::<Index>(), select(&LoaderTree::NAMES[..])), 0..20),
        kept in any::<Index>(),
    ) {
        let mut universe = universe();
        let loaders = tree.build(&universe);
        for (asked, name) in requests {
            let asked = asked.index(loaders.len());
            let holders: Vec<_> = tree.holders(asked, name).into_iter().map(|holder| loaders[holder]).collect();
            let class = universe.load(loaders[asked], text(name), &()).unwrap();
            prop_assert_eq!(class.map(Class::loader), holders.first().copied());
            prop_assert_eq!(universe.find_loaded(loaders[asked], text(name)), class);
            let explained = universe.explain(loaders[asked], text(name)).unwrap().copies;
            prop_assert!(explained.into_iter().map(|copy| copy.loader).eq(holders.iter().map(|it| it.display_name())));
        }
        check_invariants(&universe)?;

        let kept = kept.index(loaders.len());
        universe.retain_loaders(|loader| loader.display_name() == format!("'{kept}'"));
        let ancestors = std::iter::successors(Some(kept), |&node| tree.nodes[node].parent).count();
        prop_assert_eq!(universe.loaders().len(), ancestors + 1);
        check_invariants(&universe)?;
    }

    #[test]
    fn selection_is_as_the_specification_spells_it_out(model in hierarchy(14)) {
        let universe = universe();
        let classes = load(&universe, &model);
        for (receiver, declarer) in model.calls() {
            let selection = match classes[receiver].select(&classes[declarer].methods()[0]) {
                Ok(method) => Selection::Method(classes.iter().position(|&class| class == method.class()).unwrap()),
                Err(error) if *error.kind() == ErrorKind::AbstractMethod => Selection::Abstract,
                Err(_) => Selection::Conflict,
            };
            prop_assert_eq!(selection, model.select(receiver, declarer), "{} on {}", declarer, receiver);
        }
    }

    #[test]
    fn hierarchies_initialise_with_the_models_subtypes_and_tight_layouts(model in hierarchy(10)) {
        let universe = universe();
        let classes = load(&universe, &model);
        for (position, class) in classes.iter().enumerate().rev() {
            prop_assert_eq!(universe.initialise(class, &()), Ok(true));
            let supertypes = (0..classes.len()).filter(|&other| class.is_subtype_of(classes[other]));
            prop_assert_eq!(model.supertypes(position), supertypes.collect());
            let fields = class.supers().flat_map(Class::fields).filter(|field| !field.is_static());
            let used: usize = fields.map(|field| field.kind().size()).sum();
            // The gaps total under 8 bytes.
            prop_assert!(class.instance_size() as usize <= (8 + used + 7).next_multiple_of(8));
        }
        check_invariants(&universe)?;
    }

    #[test]
    fn a_damaged_class_is_refused_or_sound(
        model in hierarchy(5),
        damage in prop::collection::vec((any::<Index>(), prop_oneof![0..12u8, any::<u8>()]), 1..3),
    ) {
        let mut bytes = model.class_file(model.types.len() - 1);
        for (position, byte) in damage {
            *position.get_mut(&mut bytes[8..]) = byte;
        }
        let universe = universe();
        let loader = universe.new_loader(LoaderSpec::new("'app'").source(model.source()));
        if let Ok(class) = universe.define(loader, bytes, Definition::default(), &()) {
            prop_assert_eq!(universe.initialise(class, &()).is_ok(), class.is_initialised());
            for method in class.methods() {
                prop_assert_eq!(method.signature().text(), method.descriptor());
            }
        }
        check_invariants(&universe)?;
    }
}
