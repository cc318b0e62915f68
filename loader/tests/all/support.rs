use std::fmt::{Debug, Display};
use std::marker::PhantomData;

use cortado_loader::classfile::{Assembler, ClassBuilder, Kind, MethodFlags, Version};
use cortado_loader::source::Memory;
use cortado_loader::{Binding, Class, Loader, LoaderSpec, Mutf8, Options, Result, Role, Universe};

pub const PUBLIC: MethodFlags = MethodFlags::PUBLIC;

/// A binding with no data, whose host fails with an `E`.
pub struct Failing<E>(PhantomData<E>);

impl<E: 'static> Binding for Failing<E> {
    type Error = E;
    type ClassData = ();
    type FieldData = ();
    type LoaderData = ();
    type MethodData = ();
    type ModuleData = ();
    type OwnerData = ();
}

pub fn name(text: &str) -> &Mutf8 {
    Mutf8::new(text.as_bytes())
}

pub fn class(name: &str) -> ClassBuilder<'static> {
    ClassBuilder::new(name, Version::java(17))
}

pub fn returns(code: &mut Assembler<'_, '_>) {
    code.return_kind(Kind::Void);
}

pub fn source(classes: &[&ClassBuilder<'_>]) -> Memory {
    classes.iter().fold(Memory::new(), |source, class| {
        let bytes = class.finish().unwrap();
        let name = cortado_loader::classfile::parse(&bytes).unwrap().name().unwrap().to_string();
        source.with(&name, bytes)
    })
}

/// A universe like that of HotSpot 17, which the tests' messages come from, on a library of `Object` alone.
pub fn universe<B: Binding>() -> Universe<B> {
    universe_with(Options { max_version: 61, ..Options::default() })
}

pub fn universe_with<B: Binding>(options: Options) -> Universe<B> {
    let universe = Universe::new(options);
    let clone = MethodFlags::PROTECTED | MethodFlags::NATIVE;
    let mut object = class("java/lang/Object");
    object.no_superclass().method(PUBLIC, "<init>", "()V", returns).declare_method(
        clone,
        "clone",
        "()Ljava/lang/Object;",
    );
    universe.boot().add_source(source(&[&object]));
    universe
}

pub fn app<'u, B: Binding>(universe: &'u Universe<B>, classes: &[&ClassBuilder<'_>]) -> &'u Loader<B> {
    universe.new_loader(LoaderSpec::new("'app'").role(Role::Application).source(source(classes)))
}

pub fn require<'u>(universe: &'u Universe, loader: &Loader, class: &str) -> Result<&'u Class> {
    universe.require(loader, name(class), &())
}

/// The error's class, less `java.lang.`, and its message.
#[track_caller]
pub fn failure(result: std::result::Result<impl Debug, impl Display>) -> String {
    result.unwrap_err().to_string().replacen("java.lang.", "", 1)
}
