//! A class library of a few empty classes, to run generated code and tests with no JDK.
//!
//! It has `Object` with `wait` and `notify`, `String` with `intern`, the primitives' boxes, and the exceptions that
//! the VM throws. A process can have any number of such VMs.

use classfile::{ClassBuilder, FieldFlags, Kind, MethodFlags, Version};
use loader::source::{Memory, Source};

use crate::embed::Java;
use crate::{Config, Env, Library, Method, NativeTable, Obj, StartError, Traits, Vm, boxes, natives};

const OBJECT: &str = "java/lang/Object";
const THROWABLE: &str = "java/lang/Throwable";
const STRING: &str = "Ljava/lang/String;";

/// Each superclass in `java.lang`, and the exceptions there that extend it.
const EXCEPTIONS: &[(&str, &str)] = &[
    ("Throwable", "Exception Error"),
    ("Exception", "RuntimeException InterruptedException InstantiationException IllegalAccessException"),
    ("RuntimeException", "ArithmeticException ArrayStoreException ClassCastException IllegalArgumentException"),
    ("RuntimeException", "IllegalMonitorStateException IndexOutOfBoundsException NegativeArraySizeException"),
    ("RuntimeException", "NullPointerException"),
    ("IndexOutOfBoundsException", "ArrayIndexOutOfBoundsException"),
    ("Error", "LinkageError OutOfMemoryError StackOverflowError"),
    ("LinkageError", "ClassCircularityError ClassFormatError ExceptionInInitializerError NoClassDefFoundError"),
    ("LinkageError", "IncompatibleClassChangeError UnsatisfiedLinkError VerifyError"),
    ("ClassFormatError", "UnsupportedClassVersionError"),
    ("IncompatibleClassChangeError", "AbstractMethodError IllegalAccessError InstantiationError"),
    ("IncompatibleClassChangeError", "NoSuchFieldError NoSuchMethodError"),
];

const OBJECT_NATIVES: NativeTable = natives! {
    "hashCode" "()I" => Env::identity_hash,
    "notify" "()V" => |env: &Env, this: Obj| env.notify(this, false),
    "notifyAll" "()V" => |env: &Env, this: Obj| env.notify(this, true),
    "wait" "()V" => |env: &Env, this: Obj| env.wait(this, None),
};

const STRING_NATIVES: NativeTable = natives! {
    "intern" "()Ljava/lang/String;" => Env::intern,
};

const RUNTIME_NATIVES: NativeTable = natives! {
    "halt" "(I)V" => |env: &Env, status: i32| Err::<(), _>(env.halt(status)),
};

const NATIVES: [(&str, NativeTable); 3] =
    [(OBJECT, OBJECT_NATIVES), ("java/lang/String", STRING_NATIVES), ("java/lang/Runtime", RUNTIME_NATIVES)];

/// Starts a VM on this library, with the application's `classes` in the boot loader.
///
/// # Safety
/// Those classes are well typed, or `config` has them [verified](crate::Verify::All).
pub unsafe fn start(config: Config, classes: impl Source + 'static) -> Result<Java, StartError> {
    // SAFETY: passed on to the caller.
    let vm = unsafe { Vm::new(config, Bare) }?;
    vm.universe().boot().add_source(library());
    vm.universe().boot().add_source(classes);
    let env = vm.attach(true)?;
    let started = env.scope(|env| env.bootstrap().and_then(|()| env.prepare_errors()));
    started.map(|()| Java::of(&env)).map_err(|_| StartError::Library(env.take_description()))
}

struct Bare;

// SAFETY: `library` declares each native from the table's own descriptor, which suits its function.
unsafe impl Library for Bare {
    fn traits(&self, method: &Method) -> Traits {
        let class = method.class();
        let table = NATIVES.iter().find(|(name, _)| class.name() == *name && class.loader().is_boot());
        let entry = table.and_then(|(_, table)| table.iter().find(|entry| method.name() == entry.0));
        Traits { native: entry.map(|entry| entry.2), ..Traits::default() }
    }
}

/// The library's class files.
pub fn library() -> Memory {
    let mut library = Memory::new();
    let mut add = |name: &str, fill: &dyn Fn(&mut ClassBuilder<'_>)| {
        let mut class = ClassBuilder::new(name, Version::java(5));
        fill(&mut class);
        let is_static = if name == "java/lang/Runtime" { MethodFlags::STATIC } else { MethodFlags::empty() };
        for (method, descriptor, _) in NATIVES.iter().filter(|entry| entry.0 == name).flat_map(|entry| entry.1) {
            class.declare_method(MethodFlags::PUBLIC | MethodFlags::NATIVE | is_static, method, descriptor);
        }
        library.insert(name, class.finish().expect("the library is well formed"));
    };
    let hidden = FieldFlags::PRIVATE;
    add(OBJECT, &|class| {
        class.no_superclass().method(MethodFlags::PUBLIC, "<init>", "()V", |code| _ = code.return_kind(Kind::Void));
    });
    add("java/lang/Class", &|_| {});
    add("java/lang/Runtime", &|_| {});
    add("java/lang/Cloneable", &|class| _ = class.interface());
    add("java/io/Serializable", &|class| _ = class.interface());
    add("java/lang/String", &|class| _ = class.field(hidden, "value", "[B").field(hidden, "coder", "B"));
    add(THROWABLE, &|class| {
        class.field(FieldFlags::PROTECTED, "detailMessage", STRING);
        class.field(FieldFlags::PROTECTED, "cause", "Ljava/lang/Throwable;");
        exception_constructors(class, OBJECT);
    });
    for (superclass, names) in EXCEPTIONS {
        let superclass = format!("java/lang/{superclass}");
        for name in names.split(' ') {
            add(&format!("java/lang/{name}"), &|class| exception_constructors(class.extends(&superclass), &superclass));
        }
    }
    for kind in Kind::PRIMITIVES {
        add(boxes::NAMES[kind as usize], &|class| box_members(class, kind));
    }
    library
}

fn exception_constructors(class: &mut ClassBuilder<'_>, superclass: &str) {
    class.default_constructor();
    for (field, descriptor) in [("detailMessage", STRING), ("cause", "Ljava/lang/Throwable;")] {
        class.method(MethodFlags::PUBLIC, "<init>", format!("({descriptor})V"), |code| {
            code.aload(0).invokespecial(superclass, "<init>", "()V");
            code.aload(0).aload(1).putfield(THROWABLE, field, descriptor).return_kind(Kind::Void);
        });
    }
}

fn box_members(class: &mut ClassBuilder<'_>, kind: Kind) {
    let (name, letter) = (boxes::NAMES[kind as usize], char::from(kind.letter()).to_string());
    class.field(FieldFlags::PRIVATE, "value", &letter).default_constructor();
    class.method(MethodFlags::PUBLIC | MethodFlags::STATIC, "valueOf", format!("({letter})L{name};"), |code| {
        code.new_object(name).dup().invokespecial(name, "<init>", "()V");
        code.dup().load(kind, 0).putfield(name, "value", &letter).return_kind(Kind::Reference);
    });
}
