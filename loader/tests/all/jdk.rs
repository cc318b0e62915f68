//! The installed JDK's image, as a large body of classes that must all link.

use cortado_loader::classfile::constpool::{FieldIndex, MethodIndex, Tag};
use cortado_loader::source::{Jimage, Scope, Source};
use cortado_loader::{Audience, ErrorKind, Kind, ModuleSpec, Options, Universe, Verify};

use crate::java_home::java_home;
use crate::support::name;

fn image() -> Jimage {
    Jimage::open(java_home().join("lib/modules")).unwrap()
}

fn universe(options: Options) -> Universe {
    let universe = Universe::new(options);
    universe.boot().add_source(image());
    universe
}

#[test]
fn the_image_finds_classes_by_package_or_module_and_lends_their_bytes() {
    let image = image();
    let driver = name("java/sql/Driver");
    let bytes = image.find(driver, Scope::Any).unwrap().unwrap();
    assert!(image.mapping().as_ptr_range().contains(&bytes.as_ptr()));
    assert_eq!(image.resource("java.sql", "java/sql/Driver.class").unwrap(), Some(bytes));
    assert_eq!(image.origin(driver), "jrt:/java.sql");
    assert_eq!(image.find(driver, Scope::Module("java.base")).unwrap(), None);
    assert_eq!(image.module_of(name("java")), None, "that package has only subpackages");
    for absent in ["", "java/lang/", "java/lang/Objec", "java/lang/Object.class", "java.lang.Object", "Object"] {
        assert_eq!(image.find(name(absent), Scope::Any).unwrap(), None, "{absent}");
    }
}

#[test]
fn every_member_that_the_core_packages_name_resolves() {
    let universe = universe(Options::default());
    let mut names = image().names().unwrap();
    names.retain(|name| ["java/lang/", "java/util/"].iter().any(|it| name.as_bytes().starts_with(it.as_bytes())));
    assert!(names.len() > 2000);
    for name in names {
        let class = universe.require(universe.boot(), &name, &()).unwrap();
        universe.link(class, &()).unwrap();
        // The VM spares these generated classes the checks.
        if name.as_bytes().ends_with(b"$Holder") {
            continue;
        }
        for (index, tag) in class.file().unwrap().pool().tags() {
            match tag {
                Tag::Fieldref => _ = universe.resolve_field(class, FieldIndex(index.0), &()).unwrap(),
                Tag::Methodref | Tag::InterfaceMethodref => {
                    universe.resolve_method(class, MethodIndex(index.0), &()).unwrap();
                }
                _ => {}
            }
        }
        for interface in class.all_interfaces().filter(|_| !class.is_abstract()) {
            for method in interface.methods().iter().filter(|method| method.table_index().is_some()) {
                assert_eq!(class.select_interface(method, interface).unwrap().name(), method.name());
            }
        }
    }
}

#[test]
fn a_modular_boot_loader_sees_only_the_modules_defined_to_it() {
    let universe = universe(Options { modular: true, ..Options::default() });
    let load = |text| universe.load(universe.boot(), name(text), &()).unwrap();
    let unsafe_class = load("jdk/internal/misc/Unsafe").unwrap();
    let string = load("java/lang/String").unwrap();
    assert_eq!(load("java/sql/Driver"), None);

    let define = |module, packages: &[&str]| {
        let packages: Vec<_> = packages.iter().map(|package| name(package)).collect();
        universe.define_module(universe.boot(), ModuleSpec { name: module, packages: &packages, ..Default::default() })
    };
    let base = define("java.base", &["java/lang", "jdk/internal/misc"]).unwrap();
    let sql = define("java.sql", &["java/sql"]).unwrap();
    assert_eq!(*define("java.sql", &[]).unwrap_err().kind(), ErrorKind::IllegalState);
    let driver = load("java/sql/Driver").unwrap();
    assert_eq!((string.module(), driver.module()), (base, sql));

    universe.add_exports(base, name("java/lang"), Audience::Everyone).unwrap();
    assert_eq!(universe.check_class_access(driver, string), Ok(()));
    assert_eq!(
        universe.check_class_access(driver, unsafe_class).unwrap_err().message(),
        "class java.sql.Driver (in module java.sql) cannot access class jdk.internal.misc.Unsafe (in module java.base) \
         because module java.base does not export jdk.internal.misc to module java.sql"
    );
    universe.add_exports(base, name("jdk/internal/misc"), Audience::Module(sql)).unwrap();
    assert_eq!(universe.check_class_access(driver, unsafe_class), Ok(()));
    assert_eq!(
        universe.check_class_access(string, driver).unwrap_err().message(),
        "class java.lang.String (in module java.base) cannot access class java.sql.Driver (in module java.sql) because \
         module java.base does not read module java.sql"
    );
}

#[test]
fn arrays_are_covariant_classes_with_their_elements_visibility() {
    let universe = universe(Options::default());
    let class = |text| universe.require(universe.boot(), name(text), &()).unwrap();
    let strings = class("[[Ljava/lang/String;");
    assert_eq!((strings.dimensions(), strings.external_name().as_str()), (2, "[[Ljava.lang.String;"));
    assert_eq!(universe.find_loaded(universe.boot(), name("[Ljava/lang/String;")), strings.component());
    for supertype in ["java/lang/Object", "java/lang/Cloneable", "[Ljava/io/Serializable;", "[[Ljava/lang/Comparable;"]
    {
        assert!(strings.is_subtype_of(class(supertype)), "{supertype}");
    }
    assert!(!class("[I").is_subtype_of(class("[Ljava/lang/Object;")) && !class("[I").is_subtype_of(class("[J")));
    assert_eq!(class("[I").component(), Some(universe.primitive(Kind::Int)));
    assert_eq!(class("[Ljava/util/HashMap$Node;").modifiers(), 0x410);
    assert_eq!(class("java/util/Map$Entry").modifiers(), 0x609);
    assert_eq!(
        strings.describe_modules(class("[I")),
        "[[Ljava.lang.String; and [I are in module java.base of loader 'bootstrap'"
    );
    for illegal in ["[", "[V", "[Lmissing;", "[Ljava/lang/String", "int", &format!("{}I", "[".repeat(256))] {
        assert_eq!(universe.load(universe.boot(), name(illegal), &()), Ok(None), "{illegal}");
    }
}

#[test]
fn the_jdks_classes_pass_every_check_when_they_are_not_trusted() {
    let universe = universe(Options { verify: Verify::All, ..Options::default() });
    for name in image().names().unwrap().iter().filter(|name| name.as_bytes().starts_with(b"java/util/concurrent/")) {
        assert_eq!(universe.initialise(universe.require(universe.boot(), name, &()).unwrap(), &()), Ok(true), "{name}");
    }
}
