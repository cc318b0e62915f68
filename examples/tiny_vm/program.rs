//! The classes that the example runs. They are assembled here, so that it needs no `javac`; comments give the Java.

use classfile::{ClassBuilder, FieldFlags, Kind, MethodFlags, Version};
use loader::source::Memory;

const PUBLIC: MethodFlags = MethodFlags::PUBLIC;
const STATIC: MethodFlags = PUBLIC.union(MethodFlags::STATIC);

fn class(name: &str, fill: impl FnOnce(&mut ClassBuilder<'_>)) -> Vec<u8> {
    // Version 49 needs no stack map frames. For later ones, `verify` computes them.
    let mut class = ClassBuilder::new(name, Version::java(5));
    fill(&mut class);
    class.finish().expect("the example's classes are well formed")
}

/// The whole class library, and what the plug-ins share.
pub fn library() -> Memory {
    let mut library = Memory::new();
    let mut add = |name: &str, fill: &dyn Fn(&mut ClassBuilder<'_>)| library.insert(name, class(name, fill));
    add("java/lang/Object", &|class| {
        _ = class.no_superclass().method(PUBLIC, "<init>", "()V", |code| _ = code.return_kind(Kind::Void))
    });
    add("java/lang/Cloneable", &|class| _ = class.interface());
    add("java/io/Serializable", &|class| _ = class.interface());
    add("java/lang/Throwable", &|_| {});
    for name in ["ArithmeticException", "ClassCastException", "NoClassDefFoundError", "NullPointerException"] {
        add(&format!("java/lang/{name}"), &|class| _ = class.extends("java/lang/Throwable"));
    }
    // interface Shape { int area(); }
    add("Shape", &|class| _ = class.interface().declare_method(PUBLIC | MethodFlags::ABSTRACT, "area", "()I"));
    // class Square implements Shape { static Shape last; int side() { return 1; } int area() { return side() * side(); } }
    add("Square", &|class| {
        class.implements("Shape").default_constructor().field(
            FieldFlags::PUBLIC | FieldFlags::STATIC,
            "last",
            "LShape;",
        );
        class.method(PUBLIC, "side", "()I", |code| _ = code.iconst(1).ireturn());
        class.method(PUBLIC, "area", "()I", |code| {
            _ = code.aload(0).invokevirtual("Square", "side", "()I").dup().imul().ireturn()
        });
    });
    add("Console", &|class| _ = class.declare_method(STATIC | MethodFlags::NATIVE, "print", "(I)V"));
    library
}

/// A plug-in. Each has a class of the same name.
pub fn plugin(side: i32) -> Memory {
    let plugin = class("Plugin", |class| {
        class.extends("Square").default_constructor();
        class.method(PUBLIC, "side", "()I", |code| _ = code.iconst(side).ireturn());
        class.method(STATIC, "main", "()V", |code| {
            // if (Square.last != null) print(Square.last instanceof Plugin);
            let first = code.label();
            code.getstatic("Square", "last", "LShape;").ifnull(first);
            code.getstatic("Square", "last", "LShape;").instanceof("Plugin").invokestatic("Console", "print", "(I)V");
            // Square.last = new Plugin();
            code.bind(first).new_object("Plugin").dup().invokespecial("Plugin", "<init>", "()V");
            code.putstatic("Square", "last", "LShape;");
            // for (int left = 10_000; left != 0; left--) new long[100];
            code.iconst(10_000).istore(0);
            let again = code.here();
            code.iconst(100).newarray(Kind::Long).pop().iinc(0, -1).iload(0).ifne(again);
            // try { print(900 / Square.last.area()); } catch (ArithmeticException e) { print(-1); }
            let (start, handler) = (code.here(), code.label());
            code.iconst(900).getstatic("Square", "last", "LShape;").invokeinterface("Shape", "area", "()I").idiv();
            code.invokestatic("Console", "print", "(I)V").return_kind(Kind::Void);
            code.bind(handler).pop().iconst(-1).invokestatic("Console", "print", "(I)V").return_kind(Kind::Void);
            code.catch(start, handler, handler, "java/lang/ArithmeticException");
        });
    });
    Memory::new().with("Plugin", plugin)
}
