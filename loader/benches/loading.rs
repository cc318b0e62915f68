//! Loads, links and resolves the classes of the JDK in `JAVA_HOME`, or of the `javac` on the path.

use std::sync::{Arc, LazyLock};

use cortado_loader::classfile::constpool::{MethodIndex, Mutf8Buf, Tag};
use cortado_loader::source::{Jimage, Source};
use cortado_loader::{Class, Options, Universe, Verify};
use divan::{Bencher, black_box};

#[path = "../tests/all/java_home.rs"]
mod java_home;

/// Packages with a few classes, with about as many as a VM boots on, and with thousands.
const PREFIXES: [&str; 3] = ["java/lang/ref/", "java/io/", "java/"];

static IMAGE: LazyLock<Arc<Jimage>> =
    LazyLock::new(|| Arc::new(Jimage::open(java_home::java_home().join("lib/modules")).unwrap()));

fn main() {
    divan::main();
}

/// Times `work` on each class under `prefix`, loading included, in a new universe.
fn each_class(bencher: Bencher, prefix: &str, verify: Verify, work: impl Fn(&Universe, &Class) + Sync) {
    let mut names: Vec<Mutf8Buf> = IMAGE.names().unwrap();
    names.retain(|name| name.as_bytes().starts_with(prefix.as_bytes()));
    bencher.counter(names.len()).bench(|| {
        let universe = Universe::new(Options { verify, ..Options::default() });
        universe.boot().add_source(IMAGE.clone());
        names.iter().for_each(|name| work(&universe, universe.require(universe.boot(), name, &()).unwrap()));
        universe
    });
}

#[divan::bench(args = PREFIXES, sample_count = 20)]
fn load(bencher: Bencher, prefix: &str) {
    each_class(bencher, prefix, Verify::Untrusted, |_, class| _ = black_box(class));
}

#[divan::bench(args = PREFIXES, sample_count = 20)]
fn load_and_verify(bencher: Bencher, prefix: &str) {
    each_class(bencher, prefix, Verify::All, |universe, class| _ = black_box(universe.link(class, &())));
}

#[divan::bench(args = PREFIXES, sample_count = 20)]
fn load_and_resolve_methods(bencher: Bencher, prefix: &str) {
    each_class(bencher, prefix, Verify::Untrusted, |universe, class| {
        for (index, tag) in class.file().unwrap().pool().tags() {
            if matches!(tag, Tag::Methodref | Tag::InterfaceMethodref) {
                _ = black_box(universe.resolve_method(class, MethodIndex(index.0), &()));
            }
        }
    });
}
