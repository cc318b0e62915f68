//! What differs between the supported releases of the class library.
//!
//! A native method that only some releases declare needs no entry here: natives are bound by name and descriptor,
//! so each release finds its own in the same tables.

use runtime::{Env, KnownField, KnownMethod, Reference};

use crate::library::OpenJdk;

/// The members and habits of one release, as far as the VM depends on them.
pub(crate) struct Release {
    /// Classes to initialise after the first phase of the boot.
    pub early_classes: &'static [&'static str],
    /// Where a platform thread keeps its settings and status.
    pub thread: ThreadFields,
    /// The constructor for the thread group `main`, and whether it takes a `Void` first.
    pub new_group: (&'static KnownMethod, bool),
    /// Tells a group of a thread that the VM has made. Later groups keep no list.
    pub add_to_group: Option<&'static KnownMethod>,
    /// Whether a virtual thread keeps its carrier while it holds a monitor or waits for one.
    pub monitors_pin: bool,
    /// Whether `Class` has the fields `modifiers` and `primitive`, for the VM to fill.
    pub mirror_has_modifiers: bool,
    /// Whether `link_call_site` and `link_constant` take a constant pool index after the caller.
    pub links_take_index: bool,
    pub link_call_site: &'static KnownMethod,
    pub link_constant: &'static KnownMethod,
    /// Finds a symbol in a loader's libraries, and whether it also takes the class and the method's name.
    pub find_native: (&'static KnownMethod, bool),
    /// Wraps an address in a `ByteBuffer`, and whether the capacity is a `long`.
    pub new_buffer: (&'static KnownMethod, bool),
    /// How a `StackWalker` takes its frames.
    pub frames: FrameRecords,
    /// How `LauncherHelper` tells which `main` method it has found.
    pub main_form: MainForm,
    /// The module and class that compile and run a source file.
    pub source_launcher: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct ThreadFields {
    /// The field of `Thread` that leads to the others, unless they are its own.
    pub holder: Option<&'static KnownField<Reference>>,
    pub priority: &'static KnownField<i32>,
    pub daemon: &'static KnownField<bool>,
    pub stack_size: &'static KnownField<i64>,
    pub status: &'static KnownField<i32>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FrameRecords {
    /// A record has a `MemberName`, or is a bare `Class`. A batch is measured from its start, and answered by its end.
    MemberNames,
    /// A record has flags, and a `Class` or a `ResolvedMethodName`. A batch fills the buffer, and is answered by a count.
    Flagged,
}

#[derive(Clone, Copy)]
pub(crate) enum MainForm {
    /// It is always static, and takes the arguments.
    Classic,
    /// `getMainType` gives bits.
    Bits,
    /// `isStaticMain` and `noArgMain` tell.
    Flags,
}

runtime::known! {
    mod thread = "java/lang/Thread" {
        HOLDER: Reference = "holder";
        PRIORITY: i32 = "priority";
        DAEMON: bool = "daemon";
        STACK_SIZE: i64 = "stackSize";
        STATUS: i32 = "threadStatus";
    }
    mod holder = "java/lang/Thread$FieldHolder" {
        PRIORITY: i32 = "priority";
        DAEMON: bool = "daemon";
        STACK_SIZE: i64 = "stackSize";
        STATUS: i32 = "threadStatus";
    }
    mod group = "java/lang/ThreadGroup" {
        NEW_17 = "<init>" "(Ljava/lang/Void;Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        NEW = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        ADD = "add" "(Ljava/lang/Thread;)V";
    }
    mod handles = "java/lang/invoke/MethodHandleNatives" {
        CALL_SITE_17 = "linkCallSite"
            "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;[Ljava/lang/Object;)\
             Ljava/lang/invoke/MemberName;";
        CALL_SITE = "linkCallSite"
            "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;[Ljava/lang/Object;)\
             Ljava/lang/invoke/MemberName;";
        CONSTANT_17 = "linkDynamicConstant"
            "(Ljava/lang/Object;ILjava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;";
        CONSTANT = "linkDynamicConstant"
            "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;";
    }
    mod loader = "java/lang/ClassLoader" {
        FIND_NATIVE_17 = "findNative" "(Ljava/lang/ClassLoader;Ljava/lang/String;)J";
        FIND_NATIVE = "findNative" "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J";
    }
    mod buffer = "java/nio/DirectByteBuffer" {
        NEW_17 = "<init>" "(JI)V";
        NEW = "<init>" "(JJ)V";
    }
}

static JAVA_17: Release = Release {
    early_classes: &[],
    thread: ThreadFields {
        holder: None,
        priority: &thread::PRIORITY,
        daemon: &thread::DAEMON,
        stack_size: &thread::STACK_SIZE,
        status: &thread::STATUS,
    },
    new_group: (&group::NEW_17, true),
    add_to_group: Some(&group::ADD),
    monitors_pin: true,
    mirror_has_modifiers: false,
    links_take_index: true,
    link_call_site: &handles::CALL_SITE_17,
    link_constant: &handles::CONSTANT_17,
    find_native: (&loader::FIND_NATIVE_17, false),
    new_buffer: (&buffer::NEW_17, false),
    frames: FrameRecords::MemberNames,
    main_form: MainForm::Classic,
    source_launcher: "jdk.compiler/com.sun.tools.javac.launcher.Main",
};

static JAVA_21: Release = Release {
    // Reflection runs on method handles, and refuses fields until this says that they work.
    early_classes: &["java/lang/invoke/MethodHandleNatives"],
    thread: ThreadFields {
        holder: Some(&thread::HOLDER),
        priority: &holder::PRIORITY,
        daemon: &holder::DAEMON,
        stack_size: &holder::STACK_SIZE,
        status: &holder::STATUS,
    },
    new_group: (&group::NEW, false),
    add_to_group: None,
    links_take_index: false,
    link_call_site: &handles::CALL_SITE,
    link_constant: &handles::CONSTANT,
    new_buffer: (&buffer::NEW, true),
    main_form: MainForm::Bits,
    ..JAVA_17
};

static JAVA_25: Release = Release {
    monitors_pin: false,
    mirror_has_modifiers: true,
    find_native: (&loader::FIND_NATIVE, true),
    frames: FrameRecords::Flagged,
    main_form: MainForm::Flags,
    source_launcher: "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher",
    ..JAVA_21
};

impl Release {
    /// The table of the release that `env`'s VM has booted.
    pub fn of(env: &Env) -> &'static Release {
        OpenJdk::of(env).release
    }

    /// The table for one of [`Jdk::SUPPORTED`](crate::Jdk::SUPPORTED).
    pub fn numbered(feature: u32) -> &'static Release {
        match feature {
            ..21 => &JAVA_17,
            21..25 => &JAVA_21,
            25.. => &JAVA_25,
        }
    }
}
