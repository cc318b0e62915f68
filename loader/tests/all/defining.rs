//! What a class must be to be defined.

use cortado_loader::classfile::{
    Attribute, ClassBuilder, ClassFlags, Encoded, FieldFlags, MethodFlags, Place, Version,
};
use cortado_loader::source::Memory;
use cortado_loader::{Definition, ExtraField, Hidden, Host, Loader, Mutf8, Options, State, Verify};

use crate::support::*;

fn refusal(classes: &[&ClassBuilder<'_>]) -> String {
    let universe = universe();
    let app = app(&universe, classes);
    let refusal = failure(require(&universe, app, "C"));
    assert_eq!(universe.find_loaded(app, name("C")), None);
    refusal
}

#[test]
fn unfit_supertypes_are_refused() {
    let (mut extends, mut implements) = (class("C"), class("C"));
    let (extends, implements) = (&*extends.extends("lib/S"), &*implements.implements("lib/S"));
    assert_eq!(refusal(&[extends]), "NoClassDefFoundError: lib/S");
    assert_eq!(refusal(&[extends, class("lib/S").extends("C")]), "ClassCircularityError: C");
    assert_eq!(refusal(&[class("C").interface().implements("C")]), "ClassCircularityError: C");
    assert_eq!(
        refusal(&[extends, class("lib/S").interface()]),
        "IncompatibleClassChangeError: class C has interface lib.S as super class"
    );
    assert_eq!(
        refusal(&[implements, &class("lib/S")]),
        "IncompatibleClassChangeError: class C can not implement lib.S, because it is not an interface (lib.S is in \
         unnamed module of loader 'app')"
    );
    assert_eq!(
        refusal(&[extends, class("lib/S").flags(ClassFlags::PUBLIC | ClassFlags::FINAL)]),
        "IncompatibleClassChangeError: class C cannot inherit from final class lib.S"
    );
    assert_eq!(
        refusal(&[extends, class("lib/S").flags(ClassFlags::SUPER)]),
        "IllegalAccessError: class C cannot access its superclass lib.S (C and lib.S are in unnamed module of loader \
         'app')"
    );
}

#[test]
fn a_sealed_class_admits_only_those_that_it_lists() {
    let mut sealed = class("S");
    let permitted = Encoded::from_iter([sealed.pool().class("Listed").unwrap()]);
    sealed.set_attribute(Place::Class, &Attribute::PermittedSubclasses(permitted.table()));
    assert_eq!(
        refusal(&[class("C").extends("S"), &sealed]),
        "IncompatibleClassChangeError: class C cannot inherit from sealed class S"
    );
    let universe = universe();
    assert!(require(&universe, app(&universe, &[class("Listed").extends("S"), &sealed]), "Listed").is_ok());
}

#[test]
fn a_final_method_cannot_be_overridden_but_one_out_of_reach_can_be_repeated() {
    let mut subclass = class("C");
    subclass.extends("lib/S").method(PUBLIC, "m", "()V", returns);
    assert_eq!(
        refusal(&[&subclass, class("lib/S").method(PUBLIC | MethodFlags::FINAL, "m", "()V", returns)]),
        "IncompatibleClassChangeError: class C overrides final method lib.S.m()V"
    );
    let universe = universe();
    let app = app(&universe, &[&subclass, class("lib/S").method(MethodFlags::FINAL, "m", "()V", returns)]);
    assert!(require(&universe, app, "C").is_ok());
}

#[test]
fn a_final_method_binds_its_own_package_unless_it_is_private() {
    for (flags, is_allowed) in [(MethodFlags::empty(), false), (MethodFlags::PRIVATE, true)] {
        let (universe, mut base) = (universe(), class("S"));
        base.method(flags | MethodFlags::FINAL, "m", "()V", returns);
        let app = app(&universe, &[&base, class("C").extends("S").method(PUBLIC, "m", "()V", returns)]);
        assert_eq!(require(&universe, app, "C").is_ok(), is_allowed);
    }
}

#[test]
fn a_subclass_fills_the_gaps_of_its_superclass() {
    let universe = universe();
    let app = app(
        &universe,
        &[
            class("Byte").field(FieldFlags::PUBLIC, "b", "B"),
            class("Long").extends("Byte").field(FieldFlags::PUBLIC, "j", "J"),
            class("Rest").extends("Long").field(FieldFlags::PUBLIC, "r", "LRest;").field(FieldFlags::PUBLIC, "s", "S"),
        ],
    );
    let rest = require(&universe, app, "Rest").unwrap();
    assert_eq!((rest.fields()[0].offset(), rest.fields()[1].offset(), rest.instance_size()), (12, 10, 24));
}

#[test]
fn versions_follow_the_options() {
    let define = |major, minor, enable_preview| {
        let universe = universe_with::<()>(Options { max_version: 61, enable_preview, ..Options::default() });
        let bytes = ClassBuilder::new("C", Version { major, minor }).finish().unwrap();
        universe.define(app(&universe, &[]), bytes, Definition::default(), &()).map(|_| ())
    };
    for (major, minor, preview) in [(45, 3, false), (55, 7, false), (61, 0, false), (61, 0xFFFF, true)] {
        assert_eq!(define(major, minor, preview), Ok(()));
    }
    assert_eq!(
        failure(define(120, 0, false)),
        "UnsupportedClassVersionError: <Unknown> has been compiled by a more recent version of the Java Runtime (class \
         file version 120.0), this version of the Java Runtime only recognizes class file versions up to 61.0"
    );
    assert!(failure(define(61, 0xFFFF, false)).contains("Preview features are not enabled"));
    assert!(failure(define(60, 0xFFFF, true)).contains("preview features that are unsupported"));
    assert!(failure(define(61, 1, true)).contains("invalid non-zero minor version"));
}

#[test]
fn wrong_bytes_and_names_are_refused() {
    let universe = universe::<()>();
    let app = app(&universe, &[]);
    let bytes = class("C").finish().unwrap();
    let define = |bytes: &[u8], expected: Option<&str>| {
        universe.define(app, bytes, Definition { name: expected.map(name), ..Definition::default() }, &())
    };
    assert_eq!(failure(define(&bytes[..30], None)), "ClassFormatError: Truncated class file");
    assert_eq!(failure(define(&bytes, Some("Other"))), "NoClassDefFoundError: Other (wrong name: C)");
    assert_eq!(
        failure(define(&class("java/lang/String").finish().unwrap(), None)),
        "SecurityException: Prohibited package name: java.lang"
    );
    let twice = class("D").field(FieldFlags::PUBLIC, "f", "I").field(FieldFlags::PUBLIC, "f", "I").finish().unwrap();
    assert!(failure(define(&twice, None)).starts_with("ClassFormatError: Duplicate field name"));
    let first = define(&bytes, Some("C")).unwrap();
    assert_eq!(
        failure(define(&bytes, None)),
        "LinkageError: loader 'app' attempted duplicate class definition for C. (C is in unnamed module of loader \
         'app')"
    );
    assert_eq!(require(&universe, app, "C"), Ok(first));
}

#[test]
fn a_trusted_class_is_defined_once_and_verified_only_if_all_are() {
    let bytes = class("C").method(PUBLIC, "m", "()I", returns).finish().unwrap().leak();
    for (verify, links) in [(Verify::Untrusted, true), (Verify::All, false)] {
        let universe = universe_with::<()>(Options { verify, ..Options::default() });
        let app = app(&universe, &[]);
        // SAFETY: no code runs.
        let define = || unsafe { universe.define_trusted(app, Mutf8::new(b"C"), bytes, Some("jrt:/m"), &()) }.unwrap();
        let class = define();
        assert_eq!((define(), class.loader(), class.origin()), (class, app, Some("jrt:/m")));
        assert_eq!(universe.link(class, &()).is_ok(), links);
    }
}

#[test]
fn only_untrusted_classes_are_verified_and_a_failure_is_met_again() {
    let mut ill_typed = class("C");
    ill_typed.method(PUBLIC, "m", "()I", returns);
    let universe = universe();
    let untrusted = require(&universe, app(&universe, &[&ill_typed]), "C").unwrap();
    for _ in 0..2 {
        assert!(failure(universe.initialise(untrusted, &())).starts_with("VerifyError"));
        assert_eq!(untrusted.state(), State::Loaded);
    }
    universe.boot().add_source(source(&[&ill_typed]));
    assert_eq!(universe.link(require(&universe, universe.boot(), "C").unwrap(), &()), Ok(()));
}

#[test]
fn hidden_classes_have_names_and_owners_of_their_own() {
    let universe = universe::<()>();
    let app = app(&universe, &[]);
    let template = class("p/H");
    let define = |strong| {
        let definition = Definition { hidden: Some(Hidden { strong, nest_host: None }), ..Definition::default() };
        universe.define(app, template.finish().unwrap(), definition, &()).unwrap()
    };
    let strong = define(true);
    let before = universe.metaspace_bytes();
    let weak = define(false);
    assert_eq!([strong.external_name(), weak.external_name()], ["p.H/0x0000000000000001", "p.H/0x0000000000000002"]);
    assert_eq!((strong.owner(), weak.owner().is_hidden()), (app.metaspace(), true));
    assert_eq!(universe.resolve_class(weak, template.this_class(), &()), Ok(weak));
    assert_eq!(universe.load(app, weak.name(), &()), Ok(None));
    let array = universe.array_of(weak, &()).unwrap();
    assert_eq!((array.external_name().as_str(), array.owner()), ("[Lp.H/0x0000000000000002;", weak.owner()));

    assert_eq!((app.classes(), universe.list_metaspaces(app)), (vec![strong], vec![app.metaspace(), weak.owner()]));

    // SAFETY: neither class is used again, and no other refers to them.
    unsafe { universe.unload(&[weak.owner()]) };
    assert_eq!((universe.list_metaspaces(app), universe.metaspace_bytes()), (vec![app.metaspace()], before));
}

#[test]
fn extra_fields_take_room_but_cannot_be_found() {
    struct Vm;
    impl Host<()> for Vm {
        fn extra_fields(&self, _: &Loader, name: &Mutf8) -> &'static [ExtraField] {
            if name == "C" { &[ExtraField { name: "record", descriptor: "J" }] } else { &[] }
        }
    }
    let universe = universe();
    let app = app(&universe, &[class("C").field(FieldFlags::PUBLIC, "f", "[I")]);
    let class = universe.require(app, name("C"), &Vm).unwrap();
    let extra = class.extra_field("record").unwrap();
    assert_eq!((class.fields().len(), extra.offset(), class.instance_size()), (1, 16, 24));
    assert_eq!((extra.descriptor(), class.find_field(name("record"), name("J"))), (name("J"), None));
}

#[test]
fn a_finalizer_counts_unless_it_is_empty() {
    let universe = universe();
    let app = app(
        &universe,
        &[
            class("A").declare_method(PUBLIC | MethodFlags::NATIVE, "finalize", "()V"),
            class("Inherits").extends("A"),
            class("Cancels").extends("A").method(PUBLIC, "finalize", "()V", returns),
        ],
    );
    let has_finalizer = |class| require(&universe, app, class).unwrap().has_finalizer();
    assert_eq!(["java/lang/Object", "A", "Inherits", "Cancels"].map(has_finalizer), [false, true, true, false]);
}

#[test]
fn the_metaspace_limit_holds_until_classes_are_unloaded() {
    let mut universe = universe_with::<()>(Options { metaspace_limit: Some(30_000), ..Options::default() });
    let loader = app(&universe, &[]);
    let define = |n| universe.define(loader, class(&format!("C{n}")).finish().unwrap(), Definition::default(), &());
    assert_eq!(failure((0..1000).map(define).find(Result::is_err).unwrap()), "OutOfMemoryError: Metaspace");
    assert!((25_000..=30_000).contains(&universe.metaspace_bytes()));
    universe.retain_loaders(|_| false);
    assert!(require(&universe, app(&universe, &[&class("C")]), "C").is_ok());
}

#[test]
fn a_deep_hierarchy_is_refused_at_once_but_loads_from_the_top() {
    const DEPTH: usize = 3000;
    let mut chain = Memory::new().with("C0", class("C0").finish().unwrap());
    for level in 1..=DEPTH {
        let name = format!("C{level}");
        chain.insert(&name, class(&name).extends(format!("C{}", level - 1)).finish().unwrap());
    }
    let universe = universe();
    let app = app(&universe, &[]);
    app.add_source(chain);
    assert_eq!(failure(require(&universe, app, &format!("C{DEPTH}"))), "StackOverflowError: ");
    let classes: Vec<_> = (0..=DEPTH).map(|level| require(&universe, app, &format!("C{level}")).unwrap()).collect();
    assert_eq!(universe.link(classes[DEPTH], &()), Ok(()));
    assert_eq!(failure(universe.initialise(classes[DEPTH], &())), "StackOverflowError: ");
}

#[test]
fn every_member_of_a_huge_class_is_found() {
    let mut huge = class("C");
    let names: Vec<_> = (0..20_000).map(|n| format!("m{n:05}")).collect();
    for member in &names {
        huge.field(FieldFlags::PUBLIC, member, "I").declare_method(PUBLIC | MethodFlags::NATIVE, member, "()V");
    }
    let universe = universe();
    let huge = require(&universe, app(&universe, &[&huge]), "C").unwrap();
    for (position, member) in names.iter().enumerate() {
        assert_eq!(huge.find_field(name(member), name("I")).unwrap().index(), position);
        assert_eq!(huge.find_method(name(member), name("()V")).unwrap().index(), position);
    }
    assert_eq!(huge.find_method(name("m00000"), name("()I")), None);
}
