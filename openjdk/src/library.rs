//! OpenJDK's class library, as the runtime sees it.

use runtime::classfile::constpool::{Index, InvokeDynamicIndex};
use runtime::heap::{Event, Ref, Strength};
use runtime::loader::source::Jimage;
use runtime::loader::{ExtraField, Role};
use runtime::native::{self, Function, Registry};
use runtime::{CLASS_POINTER, Class, Env, LOADER_POINTER, Library, Linked, Method, Mutf8, NativeFn, Obj, Reflected};
use runtime::{Result, Status, Traits, Value, Vm};

use crate::lang::{self, class, class_loader, reference, stack_walk, thread, virtual_thread};
use crate::release::Release;
use crate::{Options, foreign, intrinsics, invoke, management, misc, reflect};

/// The state that the class library needs of its VM.
pub(crate) struct OpenJdk {
    pub options: Options,
    pub release: &'static Release,
    pub image: &'static Jimage,
    pub libjava: native::Library,
    pub pioneers: lang::jdk_classes::Pioneers,
    pub references: reference::References,
    pub memory: management::memory::Records,
    pub compiler_statistics: management::compilations::SharedCompilerStatistics,
    pub switches: management::threads::Switches,
    pub joiners: invoke::direct::concat::Joiners,
    pub main_group: thread::MainGroup,
    pub unblocked: virtual_thread::Unblocked,
    pub upcalls: foreign::Stubs,
    natives: Registry<NativeFn>,
}

impl OpenJdk {
    pub fn new(options: Options, image: &'static Jimage, libjava: native::Library) -> Self {
        let mut natives = Registry::new();
        for (class, table) in
            [lang::NATIVES, reflect::NATIVES, invoke::NATIVES, misc::NATIVES, management::NATIVES, foreign::NATIVES]
                .into_iter()
                .flatten()
        {
            natives.add_class(class, table);
        }
        Self {
            release: Release::numbered(options.jdk.feature),
            options,
            image,
            libjava,
            pioneers: Default::default(),
            references: Default::default(),
            memory: Default::default(),
            compiler_statistics: Default::default(),
            switches: Default::default(),
            joiners: Default::default(),
            main_group: Default::default(),
            unblocked: Default::default(),
            upcalls: Default::default(),
            natives,
        }
    }

    pub fn of(env: &Env) -> &Self {
        env.vm().library_as().expect("this crate's code runs only in a VM that it has booted")
    }
}

const fn reference_field(name: &'static str) -> ExtraField {
    ExtraField { name, descriptor: "Ljava/lang/Object;" }
}

// SAFETY: the natives and shortcuts are written from the JDK's declarations, and so are the fields and calls.
unsafe impl Library for OpenJdk {
    fn release(&self) -> u16 {
        self.options.jdk.feature as u16
    }

    fn is_modular(&self) -> bool {
        true
    }

    fn extra_fields(&self, class: &Mutf8) -> &'static [ExtraField] {
        match class.as_bytes() {
            b"java/lang/Class" if self.release.mirror_has_modifiers => {
                const { &[CLASS_POINTER, reference_field("vmElement")] }
            }
            b"java/lang/Class" => {
                const {
                    &[
                        CLASS_POINTER,
                        reference_field("vmElement"),
                        reference_field("protectionDomain"),
                        reference_field("signers"),
                    ]
                }
            }
            b"java/lang/Thread" => const { &[reference_field("vmScopedValueCache")] },
            b"java/lang/ClassLoader" => &[LOADER_POINTER],
            b"java/lang/Module" => &[ExtraField { name: "vmModule", descriptor: "J" }],
            b"java/lang/invoke/MemberName" | b"java/lang/invoke/ResolvedMethodName" => {
                &[ExtraField { name: "vmTarget", descriptor: "J" }]
            }
            b"jdk/internal/vm/StackChunk" => {
                const {
                    &[
                        reference_field("vmWords"),
                        reference_field("vmReferences"),
                        reference_field("vmMonitor"),
                        ExtraField { name: "vmTicket", descriptor: "J" },
                    ]
                }
            }
            _ => &[],
        }
    }

    fn traits(&self, method: &Method) -> Traits {
        let class = method.class();
        let is_boot = class.loader().is_boot();
        let native = || match method.is_native() {
            true => self
                .natives
                .find(class.name(), method.name(), method.descriptor())
                .copied()
                .or_else(|| invoke::direct::concat::native(method)),
            false => intrinsics::enums::replacement(method).or_else(|| misc::archives::replacement(method)),
        };
        let (mut marks, hint) = stack_walk::marks_and_hint(method);
        if self.options.shows_hidden_frames {
            marks.remove(runtime::Marks::HIDDEN);
        }
        Traits {
            marks,
            hint: is_boot.then(|| intrinsics::hint(method)).flatten().unwrap_or(hint),
            shortcut: is_boot.then(|| intrinsics::shortcut(method)).flatten(),
            native: is_boot.then(native).flatten(),
        }
    }

    fn constancy(&self, field: &runtime::Field) -> runtime::interp::compiler::Constancy {
        crate::constancy::constancy(field)
    }

    fn find_native(&self, env: &Env, method: &Method) -> Result<Option<Function>> {
        let function = class_loader::find_native(env, method)?;
        if function.is_some() {
            env.report_native_linked(method);
        }
        Ok(function)
    }

    fn furnish_mirror(&self, env: &Env, class: &Class, mirror: Obj<'_>, domain: Option<Obj<'_>>) {
        class::furnish(env, class, mirror, domain);
    }

    fn describe_loader(&self, env: &Env, loader: Obj<'_>) -> (Role, String) {
        class_loader::describe(env, loader)
    }

    fn load_class<'a>(&self, env: &'a Env, loader: Obj<'_>, name: &Mutf8) -> Result<Option<&'a Class>> {
        class_loader::load(env, loader, name)
    }

    fn check_package_access(&self, env: &Env, from: &Class, class: &Class) -> Result<()> {
        lang::package_access::check_package_access(env, from.loader(), from, class)
    }

    fn native_caller<'a>(&self, env: &'a Env) -> Result<Option<Obj<'a>>> {
        class_loader::of_native_caller(env)
    }

    fn weak_field(&self, class: &Class) -> Option<(Strength, u32)> {
        reference::weak_field(class)
    }

    unsafe fn keep_soft(&self, vm: &Vm, holder: Ref) -> bool {
        self.references.keep_soft(vm, holder)
    }

    unsafe fn cleared(&self, vm: &Vm, holders: &[Ref]) {
        self.references.enqueue(vm, holders);
    }

    unsafe fn collected(&self, vm: &Vm, event: &Event) {
        self.references.advance_clock(vm, event, self.options.soft_reference_millis_per_megabyte);
        self.memory.record(vm, event);
    }

    fn compiled(&self, vm: &Vm) {
        self.memory.note_code(vm);
    }

    fn register_finalizer(&self, env: &Env, object: Obj<'_>) -> Result<()> {
        if self.options.finalization { reference::register_finalizer(env, object) } else { Ok(()) }
    }

    fn stack_overflowed(&self, env: &Env) {
        lang::scoped_value::forget_bindings(env);
    }

    fn compute_constant<'a>(&self, env: &'a Env, class: &Class, index: Index) -> Result<Value<'a>> {
        invoke::link::constant(env, class, index)
    }

    fn link_dynamic<'a>(&self, env: &'a Env, class: &'a Class, index: InvokeDynamicIndex) -> Result<Linked<'a>> {
        invoke::link::dynamic(env, class, index)
    }

    fn link_polymorphic<'a>(
        &self,
        env: &'a Env,
        class: &Class,
        method: &Method,
        descriptor: &Mutf8,
    ) -> Result<Linked<'a>> {
        invoke::link::polymorphic(env, class, method, descriptor)
    }

    fn reflect<'a>(&self, env: &'a Env, member: Reflected<'_>) -> Result<Obj<'a>> {
        reflect::members::reflect(env, member)
    }

    fn unreflect<'a>(&self, env: &'a Env, object: Obj<'_>) -> Result<Reflected<'a>> {
        reflect::members::unreflect(env, object)
    }

    fn is_interrupted(&self, env: &Env) -> bool {
        thread::is_interrupted(env)
    }

    fn take_interrupt(&self, env: &Env) -> bool {
        thread::take_interrupt(env)
    }

    fn status_changed(&self, env: &Env, thread: Obj<'_>, status: Status) {
        thread::set_status(env, thread, status);
    }

    fn parked_for<'a>(&self, env: &'a Env, thread: Obj<'_>) -> Option<(Obj<'a>, Option<Obj<'a>>)> {
        management::threads::parked_for(env, thread)
    }

    unsafe fn lock_detached(&self, env: &Env, object: Obj<'_>) -> Result<bool> {
        // SAFETY: passed on to the caller.
        unsafe { virtual_thread::lock(env, object) }
    }

    fn notify_detached(&self, env: &Env, thread: Obj<'_>) {
        virtual_thread::notify(env, thread);
    }

    fn wake_detached(&self, env: &Env, thread: Obj<'_>) {
        virtual_thread::wake(env, thread);
    }

    fn thread_name(&self, env: &Env) -> String {
        thread::current_name(env)
    }

    fn thread_attached(&self, env: &Env, name: Option<&Mutf8>, group: Option<Obj<'_>>) -> Result<()> {
        thread::attach(env, name, group)
    }

    fn welcome(&self, env: &Env) -> Result<()> {
        crate::embed::welcome(env)
    }

    fn application_loader<'a>(&self, env: &'a Env) -> Result<Option<Obj<'a>>> {
        crate::embed::application_loader(env)
    }

    fn thread_ending(&self, env: &Env) {
        thread::end(env);
    }

    fn shut_down(&self, env: &Env) {
        lang::system::shut_down(env);
    }

    fn stopped(&self) {
        self.references.wake_handler();
    }
}
