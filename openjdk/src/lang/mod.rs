//! The VM's side of `java.lang`.

use runtime::NativeTable;

mod array_copy;
pub mod class;
pub mod class_loader;
pub mod continuation;
pub mod jdk_classes;
mod module;
pub mod package_access;
pub mod reference;
pub mod scoped_value;
mod serial_loading;
pub mod stack_walk;
pub mod stack_walker;
pub mod system;
pub mod thread;
pub mod trace;
pub mod virtual_thread;

runtime::known! {
    pub mod linkage_error = "java/lang/LinkageError" {}
    pub mod object = "java/lang/Object" {}
    pub mod string = "java/lang/String" {}
}

pub const NATIVES: &[(&str, NativeTable)] = &[
    ("java/lang/Class", class::CLASS),
    ("java/lang/ClassLoader", class_loader::CLASS_LOADER),
    ("java/lang/Module", module::MODULE),
    ("java/lang/NullPointerException", trace::NULL_POINTER),
    ("java/lang/Object", system::OBJECT),
    ("java/lang/Runtime", system::RUNTIME),
    ("java/lang/SecurityManager", stack_walk::SECURITY_MANAGER),
    ("java/lang/Shutdown", system::SHUTDOWN),
    ("java/lang/StackFrameInfo", stack_walker::FRAME_INFO),
    ("java/lang/StackStreamFactory", stack_walker::FACTORY),
    ("java/lang/StackStreamFactory$AbstractStackWalker", stack_walker::WALKER),
    ("java/lang/StackTraceElement", trace::ELEMENT),
    ("java/lang/String", system::STRING),
    ("java/lang/System", system::SYSTEM),
    ("java/lang/Thread", thread::THREAD),
    ("java/lang/Thread", scoped_value::THREAD),
    ("java/lang/Throwable", trace::THROWABLE),
    ("java/lang/VirtualThread", virtual_thread::VIRTUAL_THREAD),
    ("java/lang/ref/Finalizer", reference::FINALIZER),
    ("java/lang/ref/PhantomReference", reference::REFERENCE),
    ("java/lang/ref/Reference", reference::REFERENCE),
    ("java/security/AccessController", stack_walk::ACCESS_CONTROLLER),
    ("jdk/internal/loader/BootLoader", module::BOOT_LOADER),
    ("jdk/internal/reflect/Reflection", class::REFLECTION),
    ("jdk/internal/vm/Continuation", continuation::CONTINUATION),
];
