//! Access control, on classes that need no JDK.

use cortado_loader::classfile::{ClassBuilder, ClassFlags, MethodFlags, Version};
use cortado_loader::{Audience, Definition, LoaderSpec, ModuleSpec, Role};

use crate::support::*;

#[test]
fn a_class_is_open_to_its_package_and_to_modules_that_read_and_are_given_it() {
    let universe = universe();
    let app =
        app(&universe, &[&class("a/A"), &class("b/B"), &class("b/Peer"), class("b/Own").flags(ClassFlags::SUPER)]);
    let [reader, exporter] = ["a", "b"].map(|it| {
        universe.define_module(app, ModuleSpec { name: it, packages: &[name(it)], ..Default::default() }).unwrap()
    });
    let [a, b, peer, own, ints] =
        ["a/A", "b/B", "b/Peer", "b/Own", "[I"].map(|it| require(&universe, app, it).unwrap());
    let base = ModuleSpec { name: "java.base", packages: &[name("java/lang")], ..Default::default() };
    universe.define_module(universe.boot(), base).unwrap();
    let check = |from, to| universe.check_class_access(from, to);
    assert_eq!([check(a, ints), check(peer, b), check(peer, own)], [Ok(()), Ok(()), Ok(())]);
    assert!(failure(check(a, b)).ends_with("because module a does not read module b"));
    universe.add_reads(reader, Some(exporter));
    assert!(failure(check(a, b)).ends_with("because module b does not export b to module a"));
    universe.add_exports(exporter, name("b"), Audience::Module(reader)).unwrap();
    assert_eq!(check(a, b), Ok(()));
    assert!(failure(check(a, own)).starts_with("IllegalAccessError: failed to access class b.Own"));
}

#[test]
fn the_rules_are_waived_only_among_old_classes_of_one_class_path_entry() {
    for (release, role, origin, shares_loader, is_waived) in [
        (4, Role::Application, "a.jar", true, true),
        (5, Role::Application, "a.jar", true, false),
        (4, Role::Custom, "a.jar", true, false),
        (4, Role::Application, "b.jar", true, false),
        (4, Role::Application, "a.jar", false, false),
    ] {
        let universe = universe::<()>();
        let [first, second] = ["'first'", "'second'"].map(|it| universe.new_loader(LoaderSpec::new(it).role(role)));
        let define = |loader, class, release, origin| {
            let mut class = ClassBuilder::new(class, Version::java(release));
            let bytes = class.flags(ClassFlags::SUPER).method(MethodFlags::PRIVATE, "m", "()V", returns).finish();
            let definition = Definition { origin: Some(origin), ..Definition::default() };
            universe.define(loader, bytes.unwrap(), definition, &()).unwrap()
        };
        let from = define(first, "a/A", 4, "a.jar");
        let to = define(if shares_loader { first } else { second }, "b/B", release, origin);
        assert_eq!(universe.check_class_access(from, to).is_ok(), is_waived);
        assert_eq!(universe.lookup_method(Some(from), to, name("m"), name("()V"), &()).is_ok(), is_waived);
    }
}

#[test]
fn members_are_open_as_their_modifiers_say() {
    let mut base = class("lib/Base");
    base.method(MethodFlags::empty(), "package", "()V", returns)
        .method(MethodFlags::PROTECTED, "protected", "()V", returns)
        .method(MethodFlags::PROTECTED | MethodFlags::STATIC, "static", "()V", returns);
    let universe = universe();
    let app = app(
        &universe,
        &[
            &base,
            &class("lib/Peer"),
            &class("Stranger"),
            class("Child").extends("lib/Base"),
            class("Sibling").extends("lib/Base"),
            class("Grandchild").extends("Child"),
        ],
    );
    for (from, through, expected) in [
        ("lib/Peer", "lib/Base", [true, true, true]),
        ("Stranger", "lib/Base", [false, false, false]),
        ("Child", "lib/Base", [false, true, true]),
        ("Child", "Grandchild", [false, true, true]),
        ("Child", "Sibling", [false, false, true]),
    ] {
        let [from, through] = [from, through].map(|it| require(&universe, app, it).unwrap());
        let is_open = |method| universe.lookup_method(Some(from), through, name(method), name("()V"), &()).is_ok();
        assert_eq!(["package", "protected", "static"].map(is_open), expected, "{from} through {through}");
    }
}

#[test]
fn the_subclasses_of_an_exempt_class_may_use_any_class_and_member() {
    let mut own = class("b/Own");
    own.flags(ClassFlags::SUPER).method(MethodFlags::PRIVATE, "m", "()V", returns);
    let universe = universe();
    let app = app(&universe, &[&class("Magic"), class("Heir").extends("Magic"), &own]);
    // SAFETY: the boot loader defines no subclass.
    unsafe { require(&universe, app, "Magic").unwrap().exempt_subclasses() };
    assert!(failure(require(&universe, app, "Heir")).starts_with("IllegalAccessError: class Heir loaded by 'app'"));
    // SAFETY: `Heir` has no code.
    unsafe { app.allow_exempt_classes() };
    let [heir, own] = ["Heir", "b/Own"].map(|it| require(&universe, app, it).unwrap());
    assert_eq!(universe.check_class_access(heir, own), Ok(()));
    assert!(universe.lookup_method(Some(heir), own, name("m"), name("()V"), &()).is_ok());
}
