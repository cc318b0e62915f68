//! Methods written to meet each rule, both for type checking and for inference. HotSpot supplies the answers.

use classfile::attribute::{FrameKind, VerificationType as Item};
use classfile::{Assembler, ClassBuilder, FieldFlags, Kind, MethodFlags, Version};

pub struct Case {
    pub name: String,
    pub bytes: Vec<u8>,
}

type Code<'r, 'c> = &'r mut Assembler<'c, 'static>;

const OBJECT: &str = "java/lang/Object";
const STRING: &str = "java/lang/String";
const LIST: &str = "java/util/AbstractList";

#[derive(Default)]
struct Cases(Vec<Case>);

impl Cases {
    /// A class `T` that extends `AbstractList`, with one method, in each version that has rules of its own.
    fn method(
        &mut self,
        what: &str,
        flags: MethodFlags,
        name: &str,
        descriptor: &str,
        body: impl for<'r, 'c> Fn(Code<'r, 'c>) -> Code<'r, 'c>,
    ) {
        for release in [4, 5, 6, 7, 11] {
            let mut class = ClassBuilder::new("T", Version::java(release));
            class.extends(LIST).implements("java/lang/Runnable").field(FieldFlags::empty(), "f", "I");
            class.method(flags, name, descriptor, |code| _ = body(code.max_stack(4).max_locals(4)));
            self.0
                .push(Case { name: format!("{what} {descriptor} in Java {release}"), bytes: class.finish().unwrap() });
        }
    }

    fn add(&mut self, what: &str, descriptor: &str, body: impl for<'r, 'c> Fn(Code<'r, 'c>) -> Code<'r, 'c>) {
        self.method(what, MethodFlags::STATIC, "m", descriptor, body);
    }

    fn constructor(&mut self, what: &str, body: impl for<'r, 'c> Fn(Code<'r, 'c>) -> Code<'r, 'c>) {
        self.method(what, MethodFlags::empty(), "<init>", "(I)V", body);
    }
}

fn full(locals: &[Item], stack: &[Item]) -> FrameKind {
    FrameKind::Full { locals: locals.into(), stack: stack.into() }
}

fn object(code: Code<'_, '_>, name: &str) -> Item {
    Item::Object(code.constant(|pool| pool.class(name)))
}

pub fn all() -> Vec<Case> {
    let mut cases = Cases::default();
    for group in [subtypes, shuffles, instructions, members, constructors, flow, stack_maps, subroutines] {
        group(&mut cases);
    }
    cases.0
}

fn subtypes(cases: &mut Cases) {
    let elements =
        ["I", "Ljava/lang/Object;", "Ljava/lang/String;", "Ljava/lang/Runnable;", "Ljava/lang/Cloneable;", "LMissing;"];
    let types =
        ["", "[", "[["].into_iter().flat_map(|dimensions| elements.map(|element| format!("{dimensions}{element}")));
    let types: Vec<_> = types.skip(1).collect();
    for (from, to) in types.iter().flat_map(|from| types.iter().map(move |to| (from, to))) {
        cases.add("assign", &format!("({from}){to}"), |c| c.aload(0).areturn());
        cases.add("join", &format!("({from}{to})V"), |c| {
            let joined = c.label();
            c.aload(0).dup().ifnull(joined).pop().aload(1).bind(joined).iconst(0).aaload().athrow()
        });
    }
}

/// Every shuffle on every stack of up to three values.
fn shuffles(cases: &mut Cases) {
    for (opcode, shape) in (0x57..=0x5f).flat_map(|opcode| (1..16u32).map(move |shape| (opcode, shape))) {
        cases.add(&format!("opcode {opcode:#x} on stack {shape:#b}"), "()I", |c| {
            for bit in 0..shape.ilog2() {
                if shape >> bit & 1 == 1 {
                    c.lconst(0)
                } else {
                    c.iconst(0)
                };
            }
            c.max_stack(7).raw(&[opcode]).ireturn()
        });
    }
}

fn instructions(cases: &mut Cases) {
    for (array, opcode) in ["[Z", "[B", "[C", "[I", "[J", "[[I", "Ljava/lang/Object;"]
        .into_iter()
        .flat_map(|array| (0x2e..=0x35).map(move |opcode| (array, opcode)))
    {
        cases.add(&format!("opcode {opcode:#x}"), &format!("({array})V"), |c| {
            c.aload(0).iconst(0).raw(&[opcode]).return_()
        });
    }
    for (result, opcode) in
        ["V", "Z", "J", "[I"].into_iter().flat_map(|result| (0xac..=0xb1).map(move |opcode| (result, opcode)))
    {
        cases.add(&format!("opcode {opcode:#x}"), &format!("(){result}"), |c| c.iconst(0).raw(&[opcode]));
    }
    for bytes in [
        &[0xfe][..],
        &[0xca],
        &[0xb1, 0x11, 0],
        &[0xc4, 0x60],
        &[0xc4, 0x15, 0, 9],
        &[0x12, 0],
        &[0x12, 1],
        &[0xb2, 9, 9],
        &[0x00],
    ] {
        cases.add(&format!("bytes {bytes:?}"), "()V", |c| c.raw(bytes));
    }
    cases.add("overflow", "()V", |c| c.lconst(0).iconst(0).lconst(0).return_());
    cases.add("unset local", "()V", |c| c.aload(1).return_());
    cases.add("unset pair", "(I)V", |c| c.lload(0).return_());
    cases.add("local out of range", "()V", |c| c.iconst(0).istore(4).return_());
    cases.add("pair in the last local", "()V", |c| c.lconst(0).lstore(3).return_());
    cases.add("second half overwritten", "(J)V", |c| c.iconst(0).istore(1).lload(0).return_());
    cases.add("first half overwritten", "(IJ)V", |c| c.lconst(0).lstore(0).lload(1).return_());
    cases.add("iinc", "(F)V", |c| c.iinc(0, 1).return_());
    cases.add("class literal", "()V", |c| c.ldc_class(STRING).return_());
    cases.add("throw", "(Ljava/lang/String;)V", |c| c.aload(0).athrow());
    cases.add("throw", "([I)V", |c| c.aload(0).athrow());
    cases.add("length", "(Ljava/lang/Object;)I", |c| c.aload(0).arraylength().ireturn());
    cases.add("store an int", "([[I)V", |c| c.aload(0).iconst(0).iconst(0).aastore().return_());
    cases.add("new array", "()V", |c| c.new_object("[I").return_());
    cases.add("no element type", "()V", |c| c.iconst(0).raw(&[0xbc, 3]).return_());
    for dimensions in [254, 255] {
        cases.add("deep array", "()V", |c| c.iconst(0).anewarray(&*("[".repeat(dimensions) + "I")).return_());
    }
    for (class, lengths) in [("[I", 0), ("[I", 2), ("[[I", 2), (STRING, 1)] {
        cases.add("lengths", "()V", |c| c.iconst(0).iconst(0).multianewarray(class, lengths).return_());
    }
}

fn members(cases: &mut Cases) {
    const CLONE: &str = "()Ljava/lang/Object;";
    for receiver in ["LT;", "Ljava/util/ArrayList;", "Ljava/lang/Object;", "Ljava/lang/Runnable;", "[I"] {
        let descriptor = &format!("({receiver})V");
        cases.add("clone", descriptor, |c| c.aload(0).invokevirtual(OBJECT, "clone", CLONE).return_());
        cases.add("finalize", descriptor, |c| c.aload(0).invokevirtual(OBJECT, "finalize", "()V").return_());
        cases.add("inherited clone", descriptor, |c| c.aload(0).invokevirtual(LIST, "clone", CLONE).return_());
        cases.add("protected read", descriptor, |c| c.aload(0).getfield(LIST, "modCount", "I").return_());
        cases.add("protected write", descriptor, |c| c.aload(0).iconst(0).putfield(LIST, "modCount", "I").return_());
        cases.add("interface call", descriptor, |c| {
            c.aload(0).invokeinterface("java/lang/Runnable", "run", "()V").return_()
        });
        for owner in ["T", LIST, OBJECT, STRING, "java/lang/Runnable"] {
            cases.add(&format!("special in {owner}"), descriptor, |c| {
                c.aload(0).invokespecial(owner, "x", "()V").return_()
            });
        }
    }
    for interface in ["java/lang/Runnable", "java/util/List"] {
        cases.add(interface, "(LT;)V", |c| c.aload(0).invokespecial_interface(interface, "x", "()V").return_());
    }
    cases.add("static in an interface", "()V", |c| c.invokestatic_interface("java/util/List", "x", "()V").return_());
    cases.add("field of an array", "([I)V", |c| c.aload(0).getfield("[I", "length", "I").return_());
    cases.add("field value", "()V", |c| c.ldc("s").putstatic("T", "g", "LT;").return_());
    cases.add("argument", "()V", |c| c.ldc("s").iconst(0).invokestatic("T", "x", "(LT;I)V").return_());
    cases.add("virtual constructor", "()V", |c| c.new_object("T").invokevirtual("T", "<init>", "()V").return_());
    for extra in [[1, 0], [2, 0], [1, 1]] {
        cases.add("interface operands", "()V", |c| {
            let run = c.constant(|pool| pool.interface_method_ref("java/lang/Runnable", "run", "()V"));
            c.aconst_null().raw(&[0xb9]).raw(&run.0.to_be_bytes()).raw(&extra).return_()
        });
    }
}

fn constructors(cases: &mut Cases) {
    for opcode in [0xb0, 0xbf, 0xc2, 0xbe, 0x4b, 0x57] {
        cases.add(&format!("opcode {opcode:#x} on a new object"), "()LT;", |c| {
            c.new_object("T").raw(&[opcode]).aconst_null().areturn()
        });
    }
    cases.add("twice", "()V", |c| c.construct("T").invokespecial("T", "<init>", "()V").return_());
    cases.add("another class's", "()V", |c| c.new_object(STRING).invokespecial(OBJECT, "<init>", "()V").return_());
    cases.add("protected", "()V", |c| c.construct(LIST).return_());
    for owner in ["T", LIST, OBJECT] {
        cases.constructor(owner, |c| c.aload(0).invokespecial(owner, "<init>", "()V").return_());
    }
    cases.constructor("none", |c| c.return_());
    cases.constructor("early read", |c| c.aload(0).getfield("T", "f", "I").aconst_null().athrow());
    for (owner, field) in [("T", "f"), ("T", "modCount"), (LIST, "f")] {
        cases.constructor("early write", |c| c.aload(0).iconst(0).putfield(owner, field, "I").aconst_null().athrow());
    }
    for (exit, this) in [(0xb1, Item::UninitializedThis), (0xbf, Item::UninitializedThis), (0xbf, Item::Top)] {
        cases.constructor("guarded", |c| {
            let (start, handler, thrown) = (c.here(), c.label(), object(c, "java/lang/Throwable"));
            c.aload(0).invokespecial(LIST, "<init>", "()V").return_().catch_all(start, handler, handler);
            c.bind(handler).frame(full(&[this], &[thrown])).raw(&[exit])
        });
    }
    for this in [Item::UninitializedThis, Item::Top] {
        cases.constructor("on one path", |c| {
            let end = c.label();
            c.iload(1)
                .ifeq(end)
                .aload(0)
                .invokespecial(LIST, "<init>", "()V")
                .bind(end)
                .frame(full(&[this], &[]))
                .return_()
        });
    }
}

fn flow(cases: &mut Cases) {
    cases.add("into an instruction", "()V", |c| c.raw(&[0xa7, 0, 1]).return_());
    cases.add("before the code", "()V", |c| c.raw(&[0xa7, 0xff, 0]).frame(FrameKind::Same).return_());
    cases.add("unreachable", "()V", |c| c.return_().ladd());
    cases.add("unreachable local", "()V", |c| c.return_().iload(9));
    cases.add("growing stack", "()V", |c| {
        let again = c.here();
        c.frame(FrameKind::Same).iconst(0).goto(again)
    });
    for (padding, keys, default, case) in
        [(0, [1, 2], 27, 27), (1, [1, 2], 27, 27), (0, [2, 2], 27, 27), (0, [1, 2], 1, 27), (0, [1, 2], 27, 1)]
    {
        cases.add("switch", "()V", |c| {
            let words = [default, 2, keys[0], case, keys[1], case].map(i32::to_be_bytes);
            c.iconst(0).raw(&[0xab, padding, 0]).raw(words.as_flattened()).frame(FrameKind::Same).return_()
        });
    }
    for (caught, declared) in
        [(STRING, STRING), ("java/lang/Error", "java/lang/Exception"), ("java/lang/Error", OBJECT), ("Missing", OBJECT)]
    {
        cases.add("catch", "()V", |c| {
            let (start, handler, declared) = (c.here(), c.label(), object(c, declared));
            c.return_().bind(handler).frame(full(&[], &[declared])).return_().catch(start, handler, handler, caught)
        });
    }
    for covers_next in [false, true] {
        cases.add("handlers see a store from the next instruction on", "(I)V", |c| {
            let (start, thrown) = (c.here(), object(c, "java/lang/Throwable"));
            let stored = c.fconst(0.0).fstore(0).here();
            let handler = c.return_().here();
            c.frame(full(&[Item::Integer], &[thrown])).iload(0).return_();
            c.catch_all(start, if covers_next { handler } else { stored }, handler)
        });
    }
    for [start, end, handler] in [[1, 2, 2], [0, 1, 2], [0, 2, 1], [0, 2, 0]] {
        cases.add("handler offsets", "()V", |c| {
            let places = [c.here(), c.raw(&[0x10]).here(), c.raw(&[0]).here()];
            c.return_().catch_all(places[start], places[end], places[handler])
        });
    }
    for [start, end] in [[1, 2], [0, 1]] {
        cases.add("scope offsets", "()V", |c| {
            let places = [c.here(), c.raw(&[0x10]).here(), c.raw(&[0]).here()];
            c.return_().local(0, "v", "I", places[start], places[end])
        });
    }
}

fn stack_maps(cases: &mut Cases) {
    let tables: [&[u8]; 15] = [
        &[],
        &[0],
        &[0, 1],
        &[0, 1, 0, 0],
        &[0, 1, 0],
        &[0, 1, 1],
        &[0, 1, 128],
        &[0, 1, 64, 9],
        &[0, 1, 64, 1],
        &[0, 1, 64, 7, 0, 1],
        &[0, 1, 64, 8, 0, 0],
        &[0, 1, 250, 0, 0],
        &[0, 1, 249, 0, 0],
        &[0, 1, 252, 0, 0, 1],
        &[0, 1, 253, 0, 0, 4, 4],
    ];
    for table in tables {
        cases.add(&format!("table {table:?}"), "(J)V", |c| {
            c.iconst(100).return_().raw_attribute("StackMapTable", table)
        });
    }
    cases.add("top on the stack", "()V", |c| c.iconst(0).frame(full(&[], &[Item::Top])).pop().return_());
    cases.add("a long as two tops", "()V", |c| c.lconst(0).frame(full(&[], &[Item::Top; 2])).pop2().return_());
}

fn subroutines(cases: &mut Cases) {
    type Body = for<'r, 'c> fn(Code<'r, 'c>) -> Code<'r, 'c>;
    let bodies: [Body; 8] = [
        |c| c.astore(1).ret(1),
        |c| c.astore(1).iconst(0).istore(0).ret(1),
        |c| c.astore(1).aload(1).ret(1),
        |c| c.astore(1).ret(0),
        |c| c.pop().return_(),
        |c| {
            let other = c.label();
            c.astore(1).iconst(0).ifeq(other).ret(1).bind(other).ret(1)
        },
        |c| {
            let inner = c.label();
            c.astore(1).jsr(inner).return_().bind(inner).astore(2).ret(1)
        },
        |c| {
            let again = c.astore(1).here();
            c.jsr(again).ret(1)
        },
    ];
    for (number, body) in bodies.into_iter().enumerate() {
        cases.add(&format!("body {number} under two types"), "(F)V", |c| {
            let start = c.label();
            body(c.jsr(start).fload(0).pop().iconst(0).istore(0).jsr(start).iload(0).return_().bind(start))
        });
    }
    for in_local in [false, true] {
        cases.add("a new object across a call", "()V", |c| {
            let start = c.label();
            c.new_object("T");
            if in_local {
                c.astore(0).jsr(start).aload(0)
            } else {
                c.jsr(start)
            };
            c.invokespecial("T", "<init>", "()V").return_().bind(start).astore(1).ret(1)
        });
    }
    cases.add("returning twice", "()V", |c| {
        let [start, exit] = c.labels();
        c.jsr(start).goto(exit).bind(start).astore(1).bind(exit).ret(1)
    });
    cases.add("a call at the end", "()V", |c| {
        let [start, call] = c.labels();
        c.goto(call).bind(start).astore(1).ret(1).bind(call).jsr(start)
    });
    cases.add("a pair split by a subroutine", "(J)V", |c| {
        let start = c.label();
        c.jsr(start).load(Kind::Long, 0).return_().bind(start).astore(1).ret(1)
    });
}
