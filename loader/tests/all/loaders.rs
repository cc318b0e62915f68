//! Several loaders at once: hosted ones, constraints, races and unloading.

use std::cell::RefCell;
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use cortado_loader::classfile::ClassBuilder;
use cortado_loader::{
    Class, Definition, Error, ErrorKind, Host, LinkageError, Loader, LoaderSpec, Metaspace, Mutf8, Route, Universe,
};

use crate::support::*;

const TAKES_TOKENS: &str = "([LToken;)V";

/// The loader `'app'`, with `Library`, `Sink` and a `Token`, and its child `'guest'`, with `Guest` and another `Token`.
fn rivals<'u>(universe: &'u Universe, guest: &ClassBuilder<'_>) -> [&'u Loader; 2] {
    let app = app(
        universe,
        &[
            &class("Token"),
            class("Library").method(PUBLIC, "take", TAKES_TOKENS, returns),
            class("Sink").interface().method(PUBLIC, "take", TAKES_TOKENS, returns),
        ],
    );
    let spec = LoaderSpec::new("'guest'").parent(app).policy(Route::ChildFirst);
    [app, universe.new_loader(spec.source(source(&[&class("Token"), guest])))]
}

fn call_library(universe: &Universe, guest: &Loader) -> cortado_loader::Result<()> {
    let [from, library] = ["Guest", "Library"].map(|it| require(universe, guest, it).unwrap());
    universe.lookup_method(Some(from), library, name("take"), name(TAKES_TOKENS), &()).map(|_| ())
}

#[test]
fn loaders_that_disagree_cannot_share_a_method() {
    let universe = universe();
    let loaders = rivals(&universe, &class("Guest"));
    assert_ne!(require(&universe, loaders[0], "Token"), require(&universe, loaders[1], "Token"));
    assert_eq!(
        failure(call_library(&universe, loaders[1])),
        "LinkageError: loader constraint violation: when resolving method 'void Library.take(Token[])' the class \
         loader 'guest' of the current class, Guest, and the class loader 'app' for the method's defining class, \
         Library, have different Class objects for the type [LToken; used in the signature (Guest is in unnamed module \
         of loader 'guest', parent loader 'app'; Library is in unnamed module of loader 'app')"
    );
}

#[test]
fn a_constraint_binds_later_loads_until_a_party_is_unloaded() {
    let mut universe = universe();
    let [app, guest] = rivals(&universe, &class("Guest"));
    call_library(&universe, guest).unwrap();
    require(&universe, guest, "Token").unwrap();
    assert_eq!(
        failure(require(&universe, app, "Token")),
        "LinkageError: loader constraint violation: loader 'app' wants to load class Token. A different class with the \
         same name was previously loaded by 'guest'. (Token is in unnamed module of loader 'guest', parent loader \
         'app')"
    );
    universe.retain_loaders(|loader| loader.display_name() == "'app'");
    assert!(require(&universe, universe.loaders()[1], "Token").is_ok());
}

#[test]
fn overriding_and_implementing_impose_constraints() {
    for (guest, expected) in [
        (class("Guest").extends("Library"), "when selecting overriding method 'void Guest.take(Token[])'"),
        (class("Guest").implements("Sink"), "when selecting method 'void Sink.take(Token[])'"),
    ] {
        let universe = universe();
        let loaders = rivals(&universe, guest.method(PUBLIC, "take", TAKES_TOKENS, returns));
        loaders.iter().for_each(|loader| _ = require(&universe, loader, "Token").unwrap());
        assert!(failure(universe.link(require(&universe, loaders[1], "Guest").unwrap(), &())).contains(expected));
    }
}

/// A VM whose exceptions are strings, and whose one loader written in Java asks `delegate`.
struct Vm<'u> {
    universe: &'u Universe<Strings>,
    delegate: &'u Loader<Strings>,
    log: RefCell<Vec<String>>,
}

type Strings = Failing<String>;

impl Host<Strings> for Vm<'_> {
    fn load<'a>(&'a self, _: &'a Loader<Strings>, wanted: &Mutf8) -> Result<Option<&'a Class<Strings>>, String> {
        self.log.borrow_mut().push(format!("load {wanted}"));
        let asked = if wanted == "Alias" { name("Shared") } else { wanted };
        self.universe.load(self.delegate, asked, self).unwrap().ok_or("not found".into()).map(Some)
    }

    fn required_class_failed(&self, name: &Mutf8, error: String) -> String {
        format!("{name} {error}")
    }

    fn as_linkage_error(&self, error: &String) -> Option<LinkageError> {
        Some(LinkageError::new(ErrorKind::NoClassDefFound, error))
    }

    fn depends(&self, from: &Metaspace<Strings>, to: &Metaspace<Strings>) {
        self.log.borrow_mut().push(format!("{} needs {}", from.loader().display_name(), to.loader().display_name()));
    }
}

#[test]
fn a_hosted_loader_is_asked_once_for_each_name() {
    let universe = universe();
    let vm = Vm { universe: &universe, delegate: app(&universe, &[&class("Shared")]), log: RefCell::default() };
    let hosted = universe.new_loader(LoaderSpec::new("'hosted'").hosted());
    let mut client = class("Client");
    let missing = client.extends("Shared").pool().class("Missing").unwrap();
    let client = universe.define(hosted, client.finish().unwrap(), Definition::default(), &vm).unwrap();
    assert_eq!(universe.load(hosted, name("Shared"), &vm), Ok(client.superclass()));
    assert_eq!(universe.resolve_class(client, missing, &vm), Err(Error::Host("Missing not found".into())));
    assert_eq!(failure(universe.resolve_class(client, missing, &vm)), "NoClassDefFoundError: Missing not found");
    assert_eq!(*vm.log.borrow(), ["load Shared", "'hosted' needs 'app'", "load Missing"]);
    assert_eq!(universe.load(hosted, name("Missing"), &vm), Err(Error::Host("not found".into())));
    assert_eq!(universe.load(hosted, name("Alias"), &vm), Ok(None));
}

#[test]
fn threads_that_race_to_load_a_class_all_get_the_winner() {
    struct Race(Barrier, AtomicUsize);
    impl Host<()> for Race {
        fn defining(&self, _: &Class) -> Result<(), std::convert::Infallible> {
            self.0.wait();
            Ok(())
        }

        fn defined(&self, _: &Class) -> Result<(), std::convert::Infallible> {
            self.1.fetch_add(1, Relaxed);
            Ok(())
        }
    }
    let universe = universe();
    let app = app(&universe, &[&class("C")]);
    require(&universe, app, "java/lang/Object").unwrap();
    let race = Race(Barrier::new(4), AtomicUsize::new(0));
    let load = || universe.require(app, name("C"), &race).unwrap();
    let classes = thread::scope(|scope| [(); 4].map(|()| scope.spawn(load)).map(|thread| thread.join().unwrap()));
    assert_eq!((app.classes().repeat(4), race.1.into_inner()), (classes.into(), 1));
}

#[test]
fn no_policy_lets_a_loader_replace_a_core_class() {
    let universe = universe();
    let forgery = source(&[class("java/lang/Object").no_superclass()]);
    let loader = universe.new_loader(LoaderSpec::new("'web'").source(forgery).policy(Route::ChildOnly));
    assert!(require(&universe, loader, "java/lang/Object").unwrap().loader().is_boot());
}

#[test]
fn conflicts_say_which_copies_differ() {
    let universe = universe::<()>();
    let app = app(&universe, &[&class("p/Twice"), &class("p/Once")]);
    app.add_source(source(&[&class("p/Twice")]));
    let child =
        universe.new_loader(LoaderSpec::new("'web'").parent(app).source(source(&[class("p/Twice").interface()])));
    let conflicts: Vec<_> = universe.conflicts(child).unwrap().iter().map(ToString::to_string).collect();
    assert_eq!(
        conflicts,
        ["p.Twice comes from memory (loader 'app')\n  hides an identical copy in memory (loader 'app')\n  hides a \
          different copy in memory (loader 'web')"]
    );
}

#[test]
#[should_panic = "another universe"]
fn records_cannot_cross_universes() {
    let (first, second) = (universe::<()>(), universe());
    first.new_loader(LoaderSpec::new("'stray'").parent(second.boot()));
}
