//! The names that `libjvm.so` exports, and the two ways to give them to the dynamic linker.

use runtime::native::{Function, Library, LibraryError, SymbolImage};

/// Invokes a macro with the implemented symbols and their functions, then with the `JVM_*` functions that only throw.
#[doc(hidden)]
#[macro_export]
macro_rules! with_libjvm_symbols {
    ($($callback:tt)+) => {
        $($callback)+! { [
            JNI_CreateJavaVM => create_vm,
            JNI_GetCreatedJavaVMs => created_vms,
            JNI_GetDefaultJavaVMInitArgs => get_default_arguments,
            JNI_OnLoad_jimage => built_in,
            JVM_ActiveProcessorCount => processors,
            JVM_CurrentTimeMillis => current_time_millis,
            JVM_FindLibraryEntry => libc::dlsym,
            JVM_GetManagement => management::interface,
            JVM_IsStaticallyLinked => is_statically_linked,
            JVM_IsSupportedJNIVersion => is_supported_jni_version,
            JVM_LoadLibrary => load_library,
            JVM_NanoTime => nano_time,
            JVM_NativePath => native_path,
            JVM_RawMonitorCreate => monitor_create,
            JVM_RawMonitorDestroy => monitor_destroy,
            JVM_RawMonitorEnter => monitor_enter,
            JVM_RawMonitorExit => monitor_exit,
            JVM_UnloadLibrary => libc::dlclose,
            JVM_handle_linux_signal => handle_signal,
            jio_fprintf => jio_fprintf,
            jio_snprintf => jio_snprintf,
            jio_vfprintf => vfprintf,
            jio_vsnprintf => jio_vsnprintf,
        ] [
            AddModuleExports AddModuleExportsToAll AddModuleExportsToAllUnnamed AddReadsModule AreNestMates ArrayCopy
            AssertionStatusDirectives BeforeHalt CallStackWalk ConstantPoolGetClassAt ConstantPoolGetClassAtIfLoaded
            ConstantPoolGetClassRefIndexAt ConstantPoolGetDoubleAt ConstantPoolGetFieldAt ConstantPoolGetFieldAtIfLoaded
            ConstantPoolGetFloatAt ConstantPoolGetIntAt ConstantPoolGetLongAt ConstantPoolGetMemberRefInfoAt
            ConstantPoolGetMethodAt ConstantPoolGetMethodAtIfLoaded ConstantPoolGetNameAndTypeRefIndexAt
            ConstantPoolGetNameAndTypeRefInfoAt ConstantPoolGetSize ConstantPoolGetStringAt ConstantPoolGetTagAt
            ConstantPoolGetUTF8At CurrentThread DefineArchivedModules DefineClassWithSource DefineModule
            DesiredAssertionStatus DumpClassListToFile DumpDynamicArchive DumpThreads FillInStackTrace
            FindClassFromBootLoader FindClassFromCaller FindLoadedClass FindPrimitiveClass FindSignal FreeMemory GC
            GetAllThreads GetAndClearReferencePendingList GetArrayElement GetArrayLength GetCallerClass
            GetClassAccessFlags GetClassAnnotations GetClassConstantPool GetClassContext GetClassDeclaredConstructors
            GetClassDeclaredFields GetClassDeclaredMethods GetClassInterfaces GetClassModifiers GetClassSignature
            GetClassSigners GetClassTypeAnnotations GetDeclaredClasses GetDeclaringClass GetEnclosingMethodInfo
            GetExtendedNPEMessage GetFieldTypeAnnotations GetInheritedAccessControlContext GetMethodParameters
            GetMethodTypeAnnotations GetNanoTimeAdjustment GetNestHost GetNestMembers GetPermittedSubclasses
            GetPrimitiveArrayElement GetProperties GetProtectionDomain GetRandomSeedForDumping GetRecordComponents
            GetSimpleBinaryName GetStackAccessControlContext GetSystemPackage GetSystemPackages GetTemporaryDirectory
            GetVmArguments Halt HasReferencePendingList HoldsLock IHashCode InitAgentProperties InitClassName
            InitStackTraceElement InitStackTraceElementArray InitializeFromArchive InternString Interrupt InvokeMethod
            IsArrayClass IsCDSDumpingEnabled IsDumpingClassList IsHiddenClass IsInterface IsPrimitiveClass IsRecord
            IsSharingEnabled IsThreadAlive IsUseContainerSupport LatestUserDefinedLoader LogLambdaFormInvoker
            LookupDefineClass LookupLambdaProxyClassFromArchive MaxMemory MaxObjectInspectionAge MoreStackWalk NewArray
            NewInstanceFromConstructor NewMultiArray PhantomReferenceRefersTo RaiseSignal ReferenceClear
            ReferenceRefersTo RegisterLambdaProxyClassForArchiving RegisterSignal ResumeThread SetArrayElement
            SetBootLoaderUnnamedModule SetClassSigners SetNativeThreadName SetPrimitiveArrayElement SetThreadPriority
            Sleep StartThread StopThread SupportsCX8 SuspendThread TotalMemory WaitForReferencePendingList Yield
            // From Java 21 on.
            CreateThreadSnapshot CurrentCarrierThread EnsureMaterializedForStackWalk_func ExpandStackFrameInfo
            FindScopedValueBindings GetCDSConfigStatus GetClassFileVersion GetNextThreadIdOffset GetStackTrace
            IsContainerized IsContinuationsSupported IsFinalizationEnabled IsForeignLinkerSupported IsPreviewEnabled
            LoadZipLibrary NeedsClassInitBarrierForCDS PrintWarningAtDynamicAgentLoad RegisterContinuationMethods
            ReportFinalizationComplete ScopedValueCache SetCurrentThread SetScopedValueCache SetStackWalkContinuation
            SleepNanos TakeVirtualThreadListToUnblock VirtualThreadDisableSuspend VirtualThreadEnd
            VirtualThreadHideFrames VirtualThreadMount VirtualThreadPinnedEvent VirtualThreadStart VirtualThreadUnmount
        ] }
    };
}

/// Makes an executable its own `libjvm.so`, so that a boot writes no file and keeps no descriptor. That matters where
/// `RLIMIT_FSIZE` is 0.
///
/// Invoke it once in the executable's crate, whose build script passes the linker `-soname=libjvm.so`, and
/// `--export-dynamic-symbol` for each of `JVM_*`, `JNI_*`, `jio_*` and `cortado_libjvm_targets`.
#[macro_export]
macro_rules! export_libjvm {
    () => {
        $crate::with_libjvm_symbols!($crate::define_libjvm_exports);
    };
}

/// Defines each symbol as a jump through its entry of `cortado_libjvm_targets`, which the boot fills in.
#[doc(hidden)]
#[macro_export]
macro_rules! define_libjvm_exports {
    ([$($name:ident => $function:path,)*] [$($unbound:ident)*]) => {
        ::core::arch::global_asm!(
            ".pushsection .bss.cortado_libjvm, \"aw\", @nobits",
            ".balign 8",
            ".globl cortado_libjvm_targets",
            ".type cortado_libjvm_targets, @object",
            "cortado_libjvm_targets:",
            concat!(".irp name", $(", ", stringify!($name),)* $(", JVM_", stringify!($unbound),)*),
            "2: .zero 8",
            ".pushsection .text.cortado_libjvm, \"ax\", @progbits",
            ".globl \\name",
            ".type \\name, @function",
            "\\name: jmp qword ptr [rip + 2b]",
            ".popsection",
            ".endr",
            ".popsection",
        );
    };
}

/// Gives `symbols` to the dynamic linker: through the executable's own exports if it has them, or else in a new library.
///
/// # Safety
/// `symbols` are those of [`with_libjvm_symbols`], in its order, and each has the type that the JDK's libraries
/// expect. None has been called yet.
pub(super) unsafe fn publish_symbols(symbols: &[(&str, *const std::ffi::c_void)]) -> Result<(), LibraryError> {
    if let Some(targets) = Library::this_process().and_then(|process| process.symbol(c"cortado_libjvm_targets")) {
        let targets = targets.address().cast_mut().cast::<*const std::ffi::c_void>();
        for (index, &(_, address)) in symbols.iter().enumerate() {
            // SAFETY: the table has an entry for each symbol.
            unsafe { targets.add(index).write(address) };
        }
        return Ok(());
    }
    let mut image = SymbolImage::libjvm();
    for &(name, address) in symbols {
        Function::new(address).into_iter().for_each(|function| image.define(name, function));
    }
    // SAFETY: passed on to the caller.
    unsafe { image.load() }.map(drop)
}
