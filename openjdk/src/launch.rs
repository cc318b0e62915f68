//! Running a program's `main`, as the `java` launcher does.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};

use runtime::{Class, Env, Mutf8, Obj, Result, Value, args};

use crate::lang::string;
use crate::properties::platform_string;
use crate::release::{MainForm, Release};
use crate::{Program, ProgramKind};

runtime::known! {
    mod helper = "sun/launcher/LauncherHelper" {
        LOAD_MAIN = "checkAndLoadMain" "(ZILjava/lang/String;)Ljava/lang/Class;";
        MAIN_TYPE = "getMainType" "()I";
        IS_STATIC: bool = "isStaticMain";
        NO_ARGUMENTS: bool = "noArgMain";
    }
    mod management_agent = "jdk/internal/agent/Agent" {
        START = "startAgent" "()V";
    }
    mod jar_file = "java/util/jar/JarFile" {
        OPEN = "<init>" "(Ljava/lang/String;)V";
        MANIFEST_ENTRY = "getManEntry" "()Ljava/util/jar/JarEntry;";
    }
}

/// Runs `program`, and gives the exit status: 1 if it has left an exception pending, and otherwise 0.
///
/// If the main class cannot be loaded, the class library says why and exits.
pub fn run_main(env: &Env, program: &Program) -> i32 {
    run(env, program).is_err().into()
}

/// Finds the class whose `main` would run, without initialising it. Failure is as for [`run_main`].
pub fn load_main<'a>(env: &'a Env, program: &Program) -> Result<&'a Class> {
    // The library shares an open jar's index, so this also spares the launcher and the class loader reading it anew.
    let _jar = (program.kind == ProgramKind::Jar).then(|| open_jar(env, &program.what)).transpose()?;
    let source_launcher = OsStr::new(Release::of(env).source_launcher);
    let what = if program.kind == ProgramKind::Source { source_launcher } else { &program.what };
    let mirror = helper::LOAD_MAIN.call(env, args![true, program.kind as i32, platform_string(env, what)?])?.object();
    env.non_null(mirror.and_then(|mirror| env.mirrored(mirror)))
}

/// Starts the JMX server that the `com.sun.management` properties describe. It needs the module
/// `jdk.management.agent`. If the properties are wrong, the library says so and throws.
pub fn start_management_agent(env: &Env) -> Result<()> {
    management_agent::START.call(env, &[]).map(drop)
}

/// Halts, in the words of `java`, unless `path` is a jar with a manifest.
fn open_jar<'a>(env: &'a Env, path: &OsStr) -> Result<Obj<'a>> {
    let name = platform_string(env, path)?;
    if let Ok(jar) = jar_file::OPEN.construct(env, args![name])
        && jar_file::MANIFEST_ENTRY.call(env, args![jar])?.object().is_some()
    {
        return Ok(jar);
    }
    let cause = env.take_description();
    env.outside(|| {
        let (fault, cause) = match File::open(path) {
            Err(error) => ("Unable to access", error.to_string()),
            Ok(_) if cause.is_empty() => ("Invalid or corrupt", "It has no META-INF/MANIFEST.MF".into()),
            Ok(_) => ("Invalid or corrupt", cause),
        };
        let _ = writeln!(io::stderr(), "Error: {fault} jarfile {}\n{cause}", path.display());
    });
    Err(env.halt(1))
}

fn run(env: &Env, program: &Program) -> Result<()> {
    let class = load_main(env, program)?;
    let is_source = program.kind == ProgramKind::Source;
    let words: Vec<_> = is_source.then_some(&program.what).into_iter().chain(&program.arguments).collect();
    let arguments =
        env.collect_array(string::CLASS.get(env)?, words, |env, word| platform_string(env, word).map(Some))?;
    env.initialise(class)?;
    let (is_static, takes_arguments) = main_form(env)?;
    let descriptor: &[u8] = if takes_arguments { b"([Ljava/lang/String;)V" } else { b"()V" };
    let main = class.find_method(Mutf8::new(b"main"), Mutf8::new(descriptor));
    let main = main.ok_or_else(|| env.throw_new("java/lang/NoSuchMethodError", "main"))?;
    let instance =
        (!is_static).then(|| env.construct(env.declared_method(class, "<init>", "()V")?, &[])).transpose()?;
    let arguments: Vec<_> = instance.into_iter().chain(takes_arguments.then_some(arguments)).map(Value::from).collect();
    env.invoke(main, &arguments).map(drop)
}

/// Whether the `main` method that the library has chosen is static, and whether it takes the arguments.
fn main_form(env: &Env) -> Result<(bool, bool)> {
    const NO_ARGUMENTS: i64 = 1;
    const INSTANCE: i64 = 2;
    Ok(match Release::of(env).main_form {
        MainForm::Classic => (true, true),
        MainForm::Bits => {
            let bits = helper::MAIN_TYPE.call(env, &[])?.integer().unwrap_or(0);
            (bits & INSTANCE == 0, bits & NO_ARGUMENTS == 0)
        }
        MainForm::Flags => {
            let statics = env.mirror(helper::CLASS.get(env)?);
            (helper::IS_STATIC.get(env, statics), !helper::NO_ARGUMENTS.get(env, statics))
        }
    })
}
