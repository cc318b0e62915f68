//! What the compiler asks of the VM, and what the VM tells it.

use std::ptr::{self, NonNull};
use std::sync::{Arc, OnceLock};

use classfile::Instruction;
use heap::{Owner, Ref, Visitor};
use interp::compiler::{Constancy, Hint};
use jit::{Event, Happening, Jit, Options};

use crate::records::{class_of_record, method_of_record, record};
use crate::{
    CLASS_POINTER, Class, CodeCache, Compilation, Compiling, Env, Marks, Method, Mode, Progress, Vm, announce,
};

/// The compiler, unless the VM only interprets.
#[derive(Default)]
pub(crate) struct Compiler(OnceLock<Arc<Jit>>);

impl Compiler {
    pub fn start(&self, vm: &Arc<Vm>) {
        let Compilation {
            code_cache_size, threads, in_background, is_for_perf, deoptimises_often, diagnostics, ..
        } = vm.config().compilation;
        let options =
            Options { code_cache_size, threads, is_for_perf, deoptimises_often, diagnostics, ..Options::default() };
        let options = match vm.mode() {
            Mode::Interpreted => return,
            Mode::Mixed if in_background => options,
            Mode::Mixed => Options { waits: true, first_requests: 0, ..options },
            Mode::Compiled => options.eager(),
        };
        // SAFETY: the VM stops the compiler before it is dropped, and its collector tells of unloading.
        self.0.get_or_init(|| unsafe {
            Jit::new(options, vm.heap(), &vm.classes, Box::new(Answers(NonNull::from(&**vm))))
        });
    }

    /// It may collect.
    pub fn class_defined(&self, env: &Env, class: &Class) {
        // SAFETY: a record lasts until its owner is unloaded.
        self.0.get().inspect(|jit| unsafe { jit.class_defined(env.thread.mutator(), record(class)) });
    }

    pub fn field_changed(&self, env: &Env) {
        self.0.get().inspect(|jit| jit.field_changed(env.thread.mutator()));
    }

    pub fn visit_roots(&self, visitor: &mut dyn Visitor) {
        self.0.get().inspect(|jit| jit.visit_roots(visitor));
    }

    /// # Safety
    /// As for [`Jit::collected`].
    pub unsafe fn collected(&self) {
        // SAFETY: passed on to the caller.
        self.0.get().inspect(|jit| unsafe { jit.collected() });
    }

    /// # Safety
    /// As for [`Jit::unloaded`].
    pub unsafe fn unloaded(&self, owners: &[Owner]) {
        // SAFETY: passed on to the caller.
        self.0.get().inspect(|jit| unsafe { jit.unloaded(owners) });
    }

    pub fn stop(&self) {
        self.0.get().inspect(|jit| jit.stop());
    }

    pub fn usage(&self) -> Option<CodeCache> {
        let jit::Usage { used, committed, reserved, time, .. } = self.0.get()?.usage();
        Some(CodeCache { used, committed, reserved, time })
    }
}

struct Answers(NonNull<Vm>);

// SAFETY: a VM is `Sync`.
unsafe impl Send for Answers {}
// SAFETY: as for `Send`.
unsafe impl Sync for Answers {}

impl Answers {
    fn vm(&self) -> &Vm {
        // SAFETY: the VM stops the compiler before it is dropped.
        unsafe { self.0.as_ref() }
    }
}

// SAFETY: selection is the loader's, every class is shown as it is defined, and the library vouches for the rest.
unsafe impl jit::Host for Answers {
    fn select<'a>(&'a self, receiver: &'a interp::Class, resolved: &'a interp::Method) -> Option<&'a interp::Method> {
        let selected = crate::linking::select(self.vm(), class_of_record(receiver), method_of_record(resolved));
        selected.ok().map(|selected| self.vm().method_record(selected))
    }

    fn is_final(&self, class: &interp::Class) -> bool {
        class_of_record(class).is_final()
    }

    fn is_trampoline(&self, method: &interp::Method) -> bool {
        self.vm().marks(method_of_record(method)).contains(Marks::TRAMPOLINE)
    }

    fn hint(&self, method: &interp::Method) -> Hint {
        let (vm, method) = (self.vm(), method_of_record(method));
        if vm.config().compilation.commands.forbids_inlining(method) {
            Hint::NeverInline
        } else {
            vm.method_data(method).hint
        }
    }

    fn is_excluded(&self, method: &interp::Method) -> bool {
        self.vm().config().compilation.commands.forbids_compilation(method_of_record(method))
    }

    fn format_method_name(&self, method: &interp::Method) -> String {
        let method = method_of_record(method);
        format!("{}::{}", method.class().external_name(), method.name()).escape_debug().to_string()
    }

    fn write_trace(&self, text: &str) {
        announce(text);
    }

    unsafe fn mirrored(&self, class: &interp::Class, object: Ref) -> Option<&interp::Class> {
        let mirrors = Some(self.vm().mirrors.get()?.class()).filter(|&mirrors| mirrors == class_of_record(class))?;
        let field =
            self.vm().heap().address(object).wrapping_add(mirrors.extra_field(CLASS_POINTER.name)?.offset() as usize);
        // SAFETY: a mirror has its class's address in that field, and keeps the class loaded.
        unsafe { ptr::with_exposed_provenance::<Class>(field.cast::<usize>().read()).as_ref() }.map(record)
    }

    fn constancy(&self, class: &interp::Class, offset: u32, is_static: bool) -> Constancy {
        let (vm, class) = (self.vm(), class_of_record(class));
        let offset = offset as usize - if is_static { vm.mirrors().statics_offset() } else { 0 };
        let mut fields = class.supers().take(if is_static { 1 } else { usize::MAX }).flat_map(Class::fields);
        let Some(field) = fields.find(|field| field.is_static() == is_static && field.offset() as usize == offset)
        else {
            return Constancy::Variable;
        };
        let is_settled = || !rewrites_finals(field.class()) && (!is_static || class.is_initialised());
        match vm.library().constancy(field) {
            Constancy::Final if !is_settled() => Constancy::Variable,
            constancy => constancy,
        }
    }

    fn report(&self, Event { id, method, loop_bci, bytecodes, what, .. }: Event<'_>) {
        let what = match what {
            Happening::Compiled { address, size, time } => Progress::Installed { address, size, time },
            Happening::Skipped(error @ (jit::Error::Full | jit::Error::Cache(_))) => Progress::NoRoom(error),
            Happening::Skipped(error @ jit::Error::InvalidGraph(_)) => {
                eprintln!("{error}");
                std::process::abort()
            }
            Happening::Skipped(error) => Progress::Skipped(error),
            Happening::Retired(why) => Progress::Retired(why),
        };
        let event = Compiling { id, method: method_of_record(method), loop_bci, bytecodes, what };
        self.vm().observers().for_each(|observer| observer.compiling(self.vm(), &event));
        if let Progress::Installed { .. } = what {
            self.vm().library().compiled(self.vm());
        }
    }
}

/// Whether `class` assigns to a final field outside its initialisers, as those from before Java 9 may.
fn rewrites_finals(class: &Class) -> bool {
    let Some(file) = class.file().filter(|file| file.version().major < classfile::Version::java(9).major) else {
        return false;
    };
    let is_final = |index| {
        let field =
            file.pool().field_ref(index).ok().and_then(|field| class.declared_field(field.name, field.descriptor));
        field.is_some_and(|field| field.is_final())
    };
    let rewrites = |method: &Method| {
        let mut instructions =
            method.info().code().ok().flatten().into_iter().flat_map(|code| code.instructions().flatten());
        instructions.any(|(_, instruction)| match instruction {
            Instruction::PutStatic(index) => method.name() != "<clinit>" && is_final(index),
            Instruction::PutField(index) => !method.is_constructor() && is_final(index),
            _ => false,
        })
    };
    *class.data.rewrites_finals.get_or_init(|| class.methods().iter().any(rewrites))
}
