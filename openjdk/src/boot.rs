//! The order in which the class library starts, and ends.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use runtime::embed::Java;
use runtime::loader::source::{self, Jimage};
use runtime::native::{LibraryError, Termination};
use runtime::{Env, Mutf8, Result, StartError, Vm, args};

use crate::lang::{reference, thread};
use crate::library::OpenJdk;
use crate::release::Release;
use crate::{Options, libjvm, misc};

runtime::known! {
    mod system = "java/lang/System" {
        PHASE_1 = "initPhase1" "()V";
        PHASE_2 = "initPhase2" "(ZZ)I";
        PHASE_3 = "initPhase3" "()V";
    }
    mod unsafe_constants = "jdk/internal/misc/UnsafeConstants" {
        ADDRESS_SIZE: i32 = "ADDRESS_SIZE0";
        PAGE_SIZE: i32 = "PAGE_SIZE";
        UNALIGNED_ACCESS: bool = "UNALIGNED_ACCESS";
    }
}

/// Why a JDK could not be booted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BootError {
    /// The VM or the class library failed to start.
    #[error(transparent)]
    Start(#[from] StartError),
    /// The JDK's image, or an entry of the boot class path, cannot be read.
    #[error(transparent)]
    Classes(#[from] source::Error),
    /// One of the JDK's C libraries cannot be loaded.
    #[error(transparent)]
    Libraries(#[from] LibraryError),
    /// The JDK's C libraries keep state of their own, so a process can boot only once.
    #[error("this process has already booted a JDK")]
    Repeated,
}

/// Boots a VM for the rest of this program to use, from any thread.
///
/// # Safety
/// Java code can do anything through `Unsafe` and JNI, so the application's is as trusted as Rust's `unsafe`.
pub unsafe fn start(options: Options) -> Result<Java, BootError> {
    let release_main = |env: &Env| {
        thread::end(env);
        Java::of(env)
    };
    // SAFETY: passed on to the caller.
    let java = unsafe { on_main_thread(options, |_| {}, release_main) }?;
    Ok(java.ok_or_else(|| StartError::Library("the module options are wrong, as it has printed".into()))?)
}

/// Boots a VM on a new thread, and runs `body` there as the thread `main`.
///
/// On that thread, `setup` sees the VM before any class is loaded. An exception that `body` leaves pending is reported as uncaught.
/// Once all threads but daemons have ended and the shutdown hooks have run, this gives what `body` did, or else the
/// status of a `System.exit` that did not [end the process](runtime::Config::exit_ends_process).
///
/// # Safety
/// As for [`start`] and [`Vm::new`].
pub unsafe fn boot(
    options: Options,
    setup: impl FnOnce(&Vm) + Send,
    body: impl FnOnce(&Env) -> i32 + Send,
) -> Result<i32, BootError> {
    let run = |env: &Env| {
        let status = env.scope(body);
        finish(env);
        if env.vm().exit_status().is_none() {
            env.report_exiting();
        }
        status
    };
    // SAFETY: passed on to the caller.
    let status = unsafe { on_main_thread(options, setup, run) }?;
    Ok(libjvm::vm().and_then(Vm::exit_status).or(status).unwrap_or(1))
}

/// As [`boot`], and then ends the process with the status. Daemon threads are stopped first, so that none calls a C
/// library whose destructors have run.
///
/// # Errors
/// It returns only if the VM cannot be booted.
///
/// # Safety
/// As for [`boot`].
pub unsafe fn boot_and_exit(
    options: Options,
    setup: impl FnOnce(&Vm) + Send,
    body: impl FnOnce(&Env) -> i32 + Send,
) -> Result<Infallible, BootError> {
    let run = |env: &Env| -> Infallible {
        let status = env.scope(body);
        finish(env);
        env.exit_process(env.vm().exit_status().unwrap_or(status), Termination::Destroyed)
    };
    // SAFETY: passed on to the caller.
    let None = unsafe { on_main_thread(options, setup, run) }?;
    std::process::exit(1)
}

/// Makes the VM and starts the class library on a new thread, whose stack does not depend on `ulimit -s`, and runs
/// `body` there. Gives `None` if the library has printed what is wrong with the module options.
///
/// # Safety
/// As for [`boot`].
unsafe fn on_main_thread<R: Send>(
    options: Options,
    setup: impl FnOnce(&Vm) + Send,
    body: impl FnOnce(&Env) -> R + Send,
) -> Result<Option<R>, BootError> {
    /// Making a VM takes stack too, and `-Xss` may be small.
    const MIN_STACK_SIZE: usize = 512 << 10;
    let builder = std::thread::Builder::new().stack_size(Vm::os_stack_size(options.vm.stack_size).max(MIN_STACK_SIZE));
    // Boxed, since `std` copies a thread's closure several times on the calling thread's stack.
    let main = Box::new(|| {
        // SAFETY: passed on to the caller.
        let vm = unsafe { create(options) }?;
        setup(&vm);
        let env = vm.attach(false).map_err(StartError::from)?;
        let started = env.scope(start_library).map_err(|_| StartError::Library(env.take_description()))?;
        Ok(started.then(|| body(&env)))
    });
    let joined = std::thread::scope(|scope| builder.spawn_scoped(scope, main).map(|main| main.join()));
    joined.map_err(StartError::from)?.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// # Safety
/// As for [`boot`].
#[inline(never)]
unsafe fn create(options: Options) -> Result<Arc<Vm>, BootError> {
    static IMAGE: OnceLock<Jimage> = OnceLock::new();
    let lib = options.jdk.home.join("lib");
    IMAGE.set(Jimage::open(lib.join("modules"))?).map_err(|_| BootError::Repeated)?;
    let image = IMAGE.wait();
    misc::signal::survive_failed_writes(options.signals);
    misc::signal::unblock_handled_signals(options.signals);
    libjvm::install()?;
    // SAFETY: the library is the JDK's own.
    let libjava = unsafe { libjvm::open_library(&lib.join("libjava.so"), &lib) }?;
    let patches = patches(&options);
    // Like HotSpot, pass over entries that do not exist.
    let appended: Vec<_> = options.boot_class_path.iter().filter_map(|path| source::open(path).ok()).collect();
    // SAFETY: passed on to the caller.
    let vm = unsafe { Vm::new(options.vm.clone(), OpenJdk::new(options, image, libjava)) }?;
    let loader = vm.universe().boot();
    patches.into_iter().for_each(|patch| loader.add_source(patch));
    loader.add_source(image);
    appended.into_iter().for_each(|source| loader.add_source(source));
    vm.observe(Arc::new(crate::management::compilations::CompilerObserver));
    libjvm::publish(&vm);
    Ok(vm)
}

/// The sources that `--patch-module` names, which travel as numbered properties of the form `module=path:path`.
fn patches(options: &Options) -> Vec<source::Patch<Box<dyn source::Source>>> {
    let values = (0..).map_while(|number| options.property(&format!("jdk.module.patch.{number}")));
    let patches = values.filter_map(|value| value.to_str()?.split_once('='));
    let entries = patches.flat_map(|(module, paths)| std::env::split_paths(paths).map(move |path| (module, path)));
    entries.filter_map(|(module, path)| Some(source::Patch::new(module, source::open(path).ok()?))).collect()
}

/// Gives false if the module system refused to start.
fn start_library(env: &Env) -> Result<bool> {
    let initialise = |names: &[&str]| names.iter().try_for_each(|name| env.initialise(env.boot_class(name)?).map(drop));
    env.bootstrap()?;
    initialise(&["java/lang/String", "java/lang/System", "java/lang/Class"])?;
    thread::create_main(env)?;
    initialise(&["java/lang/Module"])?;
    describe_machine(env)?;
    reference::prepare(env)?;
    initialise(&["java/lang/reflect/Method", "java/lang/ref/Finalizer"])?;
    system::PHASE_1.call(env, &[])?;
    env.prepare_errors()?;
    initialise(Release::of(env).early_classes)?;
    misc::signal::start_dispatcher(env)?;
    crate::management::create_notification_thread(env)?;
    if system::PHASE_2.call(env, args![false, false])?.integer() != Some(0) {
        return Ok(false);
    }
    system::PHASE_3.call(env, &[])?;
    // Much of what the boot has read is never needed again.
    OpenJdk::of(env).image.release_pages();
    Ok(true)
}

/// The class's initialiser sets zeros, which the VM then overwrites.
fn describe_machine(env: &Env) -> Result<()> {
    let constants = env.mirror(unsafe_constants::CLASS.initialised(env)?);
    // SAFETY: `sysconf` only reads.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    unsafe_constants::ADDRESS_SIZE.set(env, constants, size_of::<usize>() as i32);
    unsafe_constants::PAGE_SIZE.set(env, constants, page_size as i32);
    unsafe_constants::UNALIGNED_ACCESS.set(env, constants, true);
    Ok(())
}

/// Ends the thread `main`, so that others can join it, and goes on as a new one until they are done.
fn finish(env: &Env) {
    thread::end(env);
    if thread::attach(env, Some(Mutf8::new(b"DestroyJavaVM")), None).is_err() {
        env.take_exception();
    }
    env.await_other_threads();
    env.vm().library().shut_down(env);
}
