//! What becomes of a reference when the class that it names has changed.

use cortado_loader::classfile::{Attribute, ClassBuilder, ClassFlags, Encoded, FieldFlags, MethodFlags, Place};
use cortado_loader::{Access, Definition, Hidden, Host, Invoke};

use crate::support::*;

const STATIC: MethodFlags = MethodFlags::STATIC;
const ABSTRACT: MethodFlags = MethodFlags::ABSTRACT;
const PLACES: &str = "(Client and lib.L are in unnamed module of loader 'app')";

/// Links a call of `void lib.L.m()` from `client`, and shows the outcome.
fn call(client: &mut ClassBuilder<'_>, invoke: Invoke, library: &[&ClassBuilder<'_>]) -> String {
    let index = match invoke {
        Invoke::Interface => client.pool().interface_method_ref("lib/L", "m", "()V"),
        _ => client.pool().method_ref("lib/L", "m", "()V"),
    };
    let universe = universe();
    let client = require(&universe, app(&universe, &[&[&*client], library].concat()), "Client").unwrap();
    let [first, second] = [(); 2].map(|()| match universe.resolve_call(client, index.unwrap(), invoke, &()) {
        Ok(call) => format!("{call:?}"),
        failed => failure(failed),
    });
    assert_eq!(first, second);
    first
}

fn declares(class_name: &str, flags: MethodFlags) -> ClassBuilder<'static> {
    let mut class = class(class_name);
    if flags.contains(ABSTRACT) {
        class.flags(ClassFlags::PUBLIC | ClassFlags::ABSTRACT).declare_method(flags, "m", "()V");
    } else {
        class.method(flags, "m", "()V", returns);
    }
    class
}

#[test]
fn calls_link_by_the_methods_modifiers() {
    let link = |invoke, flags| call(&mut class("Client"), invoke, &[&declares("lib/L", flags)]);
    assert_eq!(link(Invoke::Virtual, PUBLIC), "Virtual(void lib.L.m())");
    assert_eq!(link(Invoke::Virtual, PUBLIC | MethodFlags::FINAL), "Direct(void lib.L.m())");
    assert_eq!(link(Invoke::Static, PUBLIC | STATIC), "Direct(void lib.L.m())");
    assert_eq!(link(Invoke::Static, PUBLIC), "IncompatibleClassChangeError: Expected static method 'void lib.L.m()'");
    assert_eq!(
        link(Invoke::Virtual, PUBLIC | STATIC),
        "IncompatibleClassChangeError: Expecting non-static method 'void lib.L.m()'"
    );
    assert_eq!(
        link(Invoke::Interface, PUBLIC),
        "IncompatibleClassChangeError: Found class lib.L, but interface was expected"
    );
    for (flags, word) in
        [(MethodFlags::PRIVATE, "private "), (MethodFlags::PROTECTED, "protected "), (MethodFlags::empty(), "")]
    {
        let expected =
            format!("IllegalAccessError: class Client tried to access {word}method 'void lib.L.m()' {PLACES}");
        assert_eq!(link(Invoke::Virtual, flags), expected);
    }
}

#[test]
fn calls_link_by_the_kind_of_class() {
    let link = |invoke, library: &[&ClassBuilder<'_>]| call(&mut class("Client"), invoke, library);
    assert_eq!(link(Invoke::Static, &[]), "NoClassDefFoundError: lib/L");
    assert_eq!(link(Invoke::Static, &[&class("lib/L")]), "NoSuchMethodError: 'void lib.L.m()'");
    assert_eq!(link(Invoke::Interface, &[declares("lib/L", PUBLIC).interface()]), "Interface(void lib.L.m())");
    assert_eq!(
        link(Invoke::Virtual, &[class("lib/L").implements("I"), declares("I", PUBLIC).interface()]),
        "Interface(void I.m())"
    );
    assert_eq!(
        link(Invoke::Static, &[declares("lib/L", PUBLIC | STATIC).interface()]),
        "IncompatibleClassChangeError: Method 'void lib.L.m()' must be InterfaceMethodref constant"
    );
    assert_eq!(
        link(Invoke::Static, &[class("lib/L").flags(ClassFlags::SUPER)]),
        "IllegalAccessError: failed to access class lib.L from class Client (lib.L and Client are in unnamed module of \
         loader 'app')"
    );
}

#[test]
fn a_protected_method_is_for_subclasses_but_not_through_a_sibling() {
    let base = declares("lib/Base", MethodFlags::PROTECTED);
    let mut sibling = class("lib/L");
    let library = [&base, sibling.extends("lib/Base")];
    assert_eq!(call(class("Client").extends("lib/L"), Invoke::Virtual, &library), "Virtual(void lib.Base.m())");
    assert!(call(class("Client").extends("lib/Base"), Invoke::Virtual, &library).starts_with("IllegalAccessError"));
}

#[test]
fn invokespecial_starts_from_the_direct_superclass() {
    let link = |library: &[&ClassBuilder<'_>]| call(class("Client").extends("Middle"), Invoke::Special, library);
    let (top, mut bare_middle) = (declares("lib/L", PUBLIC), class("Middle"));
    bare_middle.extends("lib/L");
    assert_eq!(link(&[&top, declares("Middle", PUBLIC).extends("lib/L")]), "Direct(void Middle.m())");
    assert_eq!(link(&[&top, &bare_middle]), "Direct(void lib.L.m())");
    assert_eq!(link(&[&declares("lib/L", PUBLIC | ABSTRACT), &bare_middle]), "AbstractMethodError: 'void lib.L.m()'");
    assert_eq!(
        link(&[
            &bare_middle,
            class("lib/L").implements("lib/Left").implements("lib/Right"),
            declares("lib/Left", PUBLIC).interface(),
            declares("lib/Right", PUBLIC).interface(),
        ]),
        "IncompatibleClassChangeError: Conflicting default methods: lib/Left.m lib/Right.m"
    );
}

#[test]
fn selection_explains_its_failures() {
    let universe = universe();
    let app = app(
        &universe,
        &[
            declares("I", PUBLIC | ABSTRACT).interface(),
            class("Lacks").implements("I"),
            declares("Hides", MethodFlags::PROTECTED).implements("I"),
            declares("Defers", PUBLIC | ABSTRACT).implements("I"),
            &declares("Stranger", PUBLIC),
        ],
    );
    let interface = require(&universe, app, "I").unwrap();
    let select =
        |class| failure(require(&universe, app, class).unwrap().select_interface(&interface.methods()[0], interface));
    assert_eq!(
        select("Lacks"),
        "AbstractMethodError: Receiver class Lacks does not define or inherit an implementation of the resolved method \
         'abstract void m()' of interface I."
    );
    assert!(select("Defers").ends_with("of interface I. Selected method is 'abstract void Defers.m()'."));
    assert_eq!(select("Hides"), "IllegalAccessError: 'void Hides.m()'");
    assert_eq!(
        select("Stranger"),
        "IncompatibleClassChangeError: Class Stranger does not implement the requested interface I"
    );
}

#[test]
fn field_instructions_check_the_fields_modifiers() {
    let link = |access, flags, descriptor| {
        let mut client = declares("Client", PUBLIC);
        let index = client.pool().field_ref("lib/L", "f", "I").unwrap();
        let universe = universe();
        let app = app(&universe, &[&client, class("lib/L").field(flags, "f", descriptor)]);
        let from = &require(&universe, app, "Client").unwrap().methods()[0];
        universe.resolve_access(from, index, access, &()).map(ToString::to_string)
    };
    let (public, constant) = (FieldFlags::PUBLIC, FieldFlags::PUBLIC | FieldFlags::STATIC | FieldFlags::FINAL);
    assert_eq!(link(Access::GetStatic, constant, "I").unwrap(), "lib.L.f");
    assert_eq!(failure(link(Access::GetField, public, "J")), "NoSuchFieldError: f");
    assert_eq!(
        failure(link(Access::GetStatic, public, "I")),
        "IncompatibleClassChangeError: Expected static field lib.L.f"
    );
    assert_eq!(
        failure(link(Access::PutField, FieldFlags::PRIVATE, "I")),
        format!("IllegalAccessError: class Client tried to access private field lib.L.f {PLACES}")
    );
    assert_eq!(
        failure(link(Access::PutStatic, constant, "I")),
        "IllegalAccessError: Update to static final field lib.L.f attempted from a different class (Client) than the \
         field's declaring class"
    );
}

#[test]
fn a_field_is_sought_in_interfaces_before_the_superclass() {
    let constant = FieldFlags::PUBLIC | FieldFlags::STATIC | FieldFlags::FINAL;
    let universe = universe();
    let app = app(
        &universe,
        &[
            class("C").extends("S").implements("Near").implements("Second"),
            class("S").field(constant, "f", "I"),
            class("Near").interface().implements("Far"),
            class("Far").interface().field(constant, "f", "I"),
            class("Second").interface().field(constant, "f", "I"),
        ],
    );
    assert_eq!(require(&universe, app, "C").unwrap().find_field(name("f"), name("I")).unwrap().to_string(), "Far.f");
}

#[test]
fn a_failed_resolution_sticks_though_the_class_turns_up() {
    let mut client = class("Client");
    let index = client.pool().class("Late").unwrap();
    let universe = universe();
    let app = app(&universe, &[&client]);
    let client = require(&universe, app, "Client").unwrap();
    assert_eq!(failure(universe.resolve_class(client, index, &())), "NoClassDefFoundError: Late");
    app.add_source(source(&[&class("Late")]));
    assert!(require(&universe, app, "Late").is_ok());
    assert_eq!(failure(universe.resolve_class(client, index, &())), "NoClassDefFoundError: Late");
}

#[test]
fn a_resolution_that_ran_out_of_stack_is_tried_again() {
    struct Shallow;
    impl Host<()> for Shallow {
        fn may_recurse(&self, _: usize) -> bool {
            false
        }
    }
    let mut client = class("Client");
    let index = client.pool().class("Deep").unwrap();
    let universe = universe();
    let app = app(&universe, &[&client, class("Deep").extends("Base"), &class("Base")]);
    let client = require(&universe, app, "Client").unwrap();
    assert!(failure(universe.resolve_class(client, index, &Shallow)).starts_with("StackOverflowError"));
    assert!(universe.resolve_class(client, index, &()).is_ok());
}

#[test]
fn private_members_are_open_to_nestmates_only() {
    let mut outer = declares("Outer", MethodFlags::PRIVATE);
    let members = Encoded::from_iter([outer.pool().class("Listed").unwrap()]);
    outer.set_attribute(Place::Class, &Attribute::NestMembers(members.table()));
    let [listed, stranger] = ["Listed", "Stranger"].map(|name| {
        let mut member = class(name);
        let host = member.pool().class("Outer").unwrap();
        member.set_attribute(Place::Class, &Attribute::NestHost(host));
        member
    });
    let universe = universe();
    let app = app(&universe, &[&outer, &listed, &stranger]);
    let [outer, listed, unlisted] = ["Outer", "Listed", "Stranger"].map(|it| require(&universe, app, it).unwrap());
    let hidden = |nest_host| {
        let definition = Definition { hidden: Some(Hidden { nest_host, strong: false }), ..Definition::default() };
        universe.define(app, stranger.finish().unwrap(), definition, &()).unwrap()
    };
    let look_up = |from| universe.lookup_method(from, outer, name("m"), name("()V"), &());
    assert!([None, Some(listed), Some(hidden(Some(outer)))].map(look_up).iter().all(Result::is_ok));
    assert_eq!([listed, unlisted].map(|it| universe.nest_host(it, &()).unwrap()), [outer, unlisted]);
    assert_eq!(
        failure(look_up(Some(unlisted))),
        "IllegalAccessError: class Stranger tried to access private method 'void Outer.m()' (Stranger and Outer are in \
         unnamed module of loader 'app'), (Type Stranger (loader: 'app') is not a nest member of type Outer (loader: \
         'app'): current type is not listed as a nest member)"
    );
    assert!(failure(look_up(Some(hidden(None)))).starts_with("IllegalAccessError"));
}

#[test]
fn clone_is_public_on_arrays_alone() {
    let universe = universe();
    let app = app(&universe, &[&class("Client"), &class("Other")]);
    let [client, array, other] = ["Client", "[I", "Other"].map(|it| require(&universe, app, it).unwrap());
    let look_up = |class| universe.lookup_method(Some(client), class, name("clone"), name("()Ljava/lang/Object;"), &());
    assert_eq!([array, other].map(|class| look_up(class).is_ok()), [true, false]);
    assert_eq!(
        failure(universe.lookup_method(None, other, name("<init>"), name("()V"), &())),
        "NoSuchMethodError: Other: method 'void <init>()' not found"
    );
}
