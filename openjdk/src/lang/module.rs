//! `java.lang.Module`, and the boot loader's packages.

use std::collections::BTreeSet;
use std::ptr;

use runtime::loader::{Audience, ModuleSpec};
use runtime::{Env, Jvm, Kind, Module, NativeTable, Obj, Result, natives};

use super::class::mirror;
use super::class_loader::class_loader;
use super::string;

runtime::known! {
    mod module = "java/lang/Module" {
        NAME: Reference = "name";
        LOADER: Reference = "loader";
        POINTER: i64 = "vmModule";
    }
}

pub const MODULE: NativeTable = natives! {
    "defineModule0" => define,
    "addReads0" => |env: &Env, from: Obj, to: Option<Obj>| {
        env.vm().universe().add_reads(module_of(env, from), to.map(|to| module_of(env, to)));
    },
    "addExports0" => |env: &Env, from: Obj, package: Obj, to: Obj| {
        export(env, from, package, Audience::Module(module_of(env, to)))
    },
    "addExportsToAll0" => |env: &Env, from: Obj, package: Obj| export(env, from, package, Audience::Everyone),
    "addExportsToAllUnnamed0" => |env: &Env, from: Obj, package: Obj| export(env, from, package, Audience::AllUnnamed),
};

pub const BOOT_LOADER: NativeTable = natives! {
    "setBootLoaderUnnamedModule0" => |env: &Env, object: Obj| {
        env.set_module_object(env.vm().universe().boot().unnamed_module(), object);
    },
    "getSystemPackageNames" => boot_packages,
    "getSystemPackageLocation" => boot_package_location,
};

/// The `Module` object of `module`. `java.base` has none until the module system starts.
pub fn object_of<'a>(env: &'a Env, module: &Module) -> Option<Obj<'a>> {
    env.module_object(module).or_else(|| class_loader::UNNAMED_MODULE.get(env, env.loader_object(module.loader())?))
}

fn module_of<'a>(env: &'a Env, object: Obj<'_>) -> &'a Module {
    // SAFETY: only `define` stores there, and the object keeps its loader, which keeps its modules.
    let named = unsafe { ptr::with_exposed_provenance::<Module>(module::POINTER.get(env, object) as usize).as_ref() };
    named.unwrap_or_else(|| env.loader_of(module::LOADER.get(env, object)).unnamed_module())
}

fn define(
    env: &Env,
    object: Obj<'_>,
    is_open: bool,
    version: Option<Obj<'_>>,
    location: Option<Obj<'_>>,
    packages: Option<Obj<'_>>,
) -> Result<()> {
    let universe = env.vm().universe();
    let packages = packages.map_or(Ok(Vec::new()), |array| env.objects(array))?;
    let packages: Vec<_> = packages.into_iter().flatten().map(|package| env.internal_name(package)).collect();
    let [name, version, location] =
        [module::NAME.get(env, object), version, location].map(|it| it.map(|it| env.encode_string(it).to_string()));
    let spec = ModuleSpec {
        name: &env.non_null(name)?,
        version: version.as_deref(),
        location: location.as_deref(),
        is_open,
        packages: &packages.iter().map(|package| &**package).collect::<Vec<_>>(),
    };
    let defined = env.check(universe.define_module(env.loader_of(module::LOADER.get(env, object)), spec))?;
    env.report_module_defined(defined.name().unwrap_or_default(), location.as_deref());
    module::POINTER.set(env, object, ptr::from_ref(defined).expose_provenance() as i64);
    env.set_module_object(defined, object);
    if defined == universe.java_base() {
        let primitives = Kind::PRIMITIVES.into_iter().chain([Kind::Void]).map(|kind| universe.primitive(kind));
        // SAFETY: the universe is only read, and nothing collects in the loop.
        let metaspaces = unsafe { universe.as_raw() }.list_metaspaces(universe.boot());
        for class in metaspaces.into_iter().flat_map(|metaspace| metaspace.classes()).chain(primitives) {
            mirror::MODULE.set(env, env.mirror(class), object);
        }
    }
    Ok(())
}

fn export(env: &Env, from: Obj<'_>, package: Obj<'_>, to: Audience<'_, Jvm>) -> Result<()> {
    env.check(env.vm().universe().add_exports(module_of(env, from), &env.internal_name(package), to))
}

/// The packages in which the boot loader has defined a class.
fn boot_packages(env: &Env) -> Result<Obj<'_>> {
    let packages: BTreeSet<_> =
        env.vm().universe().boot().initiated().into_iter().map(|class| class.package()).collect();
    let named: Vec<_> = packages.into_iter().filter(|package| !package.is_empty()).collect();
    env.collect_array(string::CLASS.get(env)?, named, |env, package| env.decode_string(package).map(Some))
}

/// The package's module as a URL, or else the entry of the boot class path that it is in.
fn boot_package_location<'a>(env: &'a Env, package: Obj<'_>) -> Result<Option<Obj<'a>>> {
    let package = env.encode_string(package);
    let classes = env.vm().universe().boot().initiated();
    let class = classes.into_iter().find(|class| *class.package() == *package);
    class.and_then(|class| class.module().location().or(class.origin())).map(|place| env.new_string(place)).transpose()
}
