//! Misuse that safe code can commit is rejected or harmless. What must not compile is in the doc tests.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use cortado_runtime::classfile::{ClassBuilder, MethodFlags, Version};
use cortado_runtime::embed::Java;
use cortado_runtime::heap::{self, Cause};
use cortado_runtime::loader::source::Memory;
use cortado_runtime::loader::{Definition, Hidden};
use cortado_runtime::{Attached, Class, Config, Env, Mutf8, Verify, Vm, bare};

fn build_class(name: &str) -> Vec<u8> {
    let flags = MethodFlags::PUBLIC | MethodFlags::STATIC;
    let mut class = ClassBuilder::new(name, Version::java(5));
    class.declare_method(flags | MethodFlags::NATIVE, "callback", "()V");
    class.method(flags, "run", "()I", |code| _ = code.invokestatic(name, "callback", "()V").iconst(7).ireturn());
    class.finish().unwrap()
}

fn start_vm(stress_interval: usize) -> (Java, Arc<Vm>) {
    let heap = heap::Config { stress_interval, ..heap::Config::with_max_size(8 << 20) };
    let config = Config { verify: Verify::All, heap, ..Config::default() };
    // SAFETY: every class is verified, and the tests store no objects.
    unsafe {
        let java = bare::start(config, Memory::new().with("Main", build_class("Main"))).unwrap();
        (java.clone(), java.vm().clone())
    }
}

fn define_hidden_class(env: &Env) -> &Class {
    let definition = Definition { hidden: Some(Hidden::default()), ..Definition::default() };
    env.define_class(env.vm().universe().boot(), build_class("Hidden"), definition, None).unwrap()
}

fn count_unloaded_classes(vm: &Vm) -> u64 {
    vm.class_counts().unloaded.load(SeqCst)
}

#[test]
fn a_thread_detaches_from_several_vms_in_any_order() {
    let vms = [(); 3].map(|()| start_vm(0).1);
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut attached = vms.each_ref().map(|vm| Some(vm.attach(true).unwrap()));
        for index in order {
            attached[index] = None;
            let newest = attached.iter().flatten().next_back().map(|env| NonNull::from(&**env));
            assert_eq!(Env::current(), newest, "after detaching {index} of {order:?}");
        }
    }
}

#[test]
fn a_closure_may_drop_an_attachment_that_its_caller_uses() {
    thread_local!(static ATTACHED: RefCell<Option<Attached>> = const { RefCell::new(None) });
    let (java, vm) = start_vm(0);
    // With the call's own VM, it drops the environment in use. With another, the one that is to be current afterwards.
    for attached_vm in [vm, start_vm(0).1] {
        ATTACHED.set(Some(attached_vm.attach(true).unwrap()));
        let main = java.class("Main").unwrap();
        main.bind("callback", || ATTACHED.set(None)).unwrap();
        assert_eq!(main.call::<i32>("run", ()).unwrap(), 7);
        assert_eq!((Env::current(), attached_vm.thread_counts().live), (None, 0));
    }
}

#[test]
fn nothing_of_one_vm_is_accepted_by_another() {
    let [owner, env] = [(); 2].map(|()| start_vm(0).1.attach(true).unwrap());
    let (object, class) = (owner.new_string("text").unwrap(), owner.boot_class("Main").unwrap());
    let method = owner.declared_method(class, "run", "()I").unwrap();
    owner.initialise(class).unwrap();
    owner.array_of(class).unwrap();
    let misuses: [(&str, &dyn Fn()); 12] = [
        ("class_of", &|| _ = env.class_of(object)),
        ("rust_string", &|| _ = env.rust_string(object)),
        ("throw", &|| _ = env.throw(object)),
        ("mirror", &|| _ = env.mirror(class)),
        ("allocate", &|| _ = env.allocate(class)),
        ("new_array", &|| _ = env.new_array(class, 1)),
        ("pool", &|| _ = env.pool(class)),
        ("call", &|| _ = env.call(method, &[])),
        ("loader_object", &|| _ = env.loader_object(class.loader())),
        ("module_object", &|| _ = env.module_object(class.module())),
        ("locks_of", &|| _ = env.locks_of(&owner)),
        ("ThreadHandle::object", &|| _ = owner.handle().object(&env)),
    ];
    for (name, misuse) in misuses {
        let payload = catch_unwind(AssertUnwindSafe(misuse)).expect_err(name);
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        assert!(message.is_some_and(|message| message.ends_with("belongs to another VM")), "{name}: {message:?}");
    }
}

#[test]
fn a_class_stays_loaded_after_the_handle_of_another_thread_has_ended() {
    let (_java, vm) = start_vm(0);
    let (send_release, receive_release) = std::sync::mpsc::channel::<()>();
    let (send_borrowed, receive_borrowed) = std::sync::mpsc::channel();
    let env = vm.attach(true).unwrap();
    thread::scope(|threads| {
        env.scope(|env| {
            // SAFETY: the other thread uses the handle only until it has sent its message, which this scope awaits.
            let object: cortado_runtime::Obj<'static> =
                unsafe { std::mem::transmute(env.allocate(define_hidden_class(env)).unwrap()) };
            let vm = &vm;
            threads.spawn(move || {
                let other = vm.attach(true).unwrap();
                let class = other.class_of(object);
                send_borrowed.send(()).unwrap();
                other.outside(move || receive_release.recv().ok());
                assert_eq!(count_unloaded_classes(vm), 0);
                assert!(class.is_hidden());
            });
            env.outside(move || receive_borrowed.recv().unwrap());
        });
        env.mutator().collect(Cause::Explicit);
        drop(send_release);
    });
    env.mutator().collect(Cause::Explicit);
    assert_eq!(count_unloaded_classes(&vm), 1);
}

#[test]
fn a_heap_may_collect_after_its_vm_is_gone() {
    let (java, vm) = start_vm(0);
    let (heap, weak) = (vm.heap().clone(), Arc::downgrade(&vm));
    drop((java, vm));
    assert!(weak.upgrade().is_none());
    heap.attach().collect(Cause::Explicit);
    assert_eq!(heap.usage().eden.used, 0);
}

#[test]
fn hidden_classes_survive_the_collections_of_other_threads_while_they_are_defined() {
    const CLASS_COUNT: u64 = 150;
    // Every allocation takes the slow path, where it may wait for the other thread's collection.
    let (_java, vm) = start_vm(1);
    let define_and_collect = || {
        let env = vm.attach(true).unwrap();
        for _ in 0..CLASS_COUNT {
            env.scope(|env| {
                let class = define_hidden_class(env);
                let instance = env.allocate(class).unwrap();
                env.mutator().collect(Cause::Explicit);
                assert_eq!(env.mirrored(env.mirror(class)), Some(env.class_of(instance)));
                assert!(class.declared_method(Mutf8::new(b"run"), Mutf8::new(b"()I")).is_some());
            });
        }
    };
    thread::scope(|threads| (0..3).for_each(|_| drop(threads.spawn(define_and_collect))));
    vm.attach(true).unwrap().mutator().collect(Cause::Explicit);
    assert_eq!(count_unloaded_classes(&vm), 3 * CLASS_COUNT);
}
