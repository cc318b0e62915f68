// Class files that look wrong and are not: they load, run and reflect as on HotSpot.
// packages: libasm-java
// cp: /usr/share/java/asm.jar
import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.function.*;
import org.objectweb.asm.*;

public class OrdinaryClasses extends ClassLoader implements Opcodes {
    static Label start, end;

    static void show(String what, Callable<?> act) {
        Object result;
        try { result = act.call(); } catch (Throwable e) { result = e.getClass().getSimpleName(); }
        String text = result instanceof Object[] array ? Arrays.toString(array) : String.valueOf(result);
        StringBuilder line = new StringBuilder();
        (what + ": " + text).chars().forEach(c -> line.append(c < 32 || c > 126 ? "\\" + Integer.toHexString(c) : (char) c));
        System.out.println(line);
    }

    /** Defines T, with a field `name` and a method `static Object name(int)` that returns `name`. */
    static Class<?> define(int version, String name, String signature, BiConsumer<ClassWriter, MethodVisitor> more) {
        ClassWriter w = new ClassWriter(0);
        w.visit(version, ACC_PUBLIC, "T", signature, "java/lang/Object", null);
        w.visitField(ACC_PUBLIC | ACC_STATIC | ACC_FINAL, name, "Ljava/lang/String;", signature, name);
        MethodVisitor m = w.visitMethod(ACC_PUBLIC | ACC_STATIC, name, "(I)Ljava/lang/Object;", signature, null);
        m.visitLabel(start = new Label());
        m.visitLdcInsn(name);
        m.visitInsn(ARETURN);
        m.visitLabel(end = new Label());
        more.accept(w, m);
        m.visitMaxs(1, 1);
        byte[] b = w.toByteArray();
        return new OrdinaryClasses().defineClass("T", b, 0, b.length);
    }

    static Object run(Class<?> c) throws Exception { return c.getDeclaredMethods()[0].invoke(null, 0); }

    static Attribute junk(String name, boolean inCode) {
        return new Attribute(name) {
            @Override public boolean isCodeAttribute() { return inCode; }
            @Override protected ByteVector write(ClassWriter w, byte[] code, int length, int stack, int locals) {
                return new ByteVector().putByte(0xFF).putShort(0xFEFD);
            }
        };
    }

    public static void main(String[] args) {
        int newest = 44 + Runtime.version().feature();
        for (String text : List.of("a\0b", "\0", "\ud800", "x\udc00\ud800y", "\ud834\udd1e")) {
            Class<?> c = define(V11, text, null, (w, m) -> w.visitSource(text, null));
            show("string", () -> List.of(run(c), run(c) == text, c.getField(text).get(null) == text));
            show("member", () -> c.getMethod(text, int.class));
        }
        for (int version : new int[] {V1_1, V1_4, V1_5, V11})
            for (String name : List.of("<this>", "$i$a$-let-<anonymous>", "a.b"))
                show("local " + name + " in " + (version & 255), () -> run(define(version, "m", null,
                    (w, m) -> m.visitLocalVariable(name, "I", "not a signature<", start, end, 0))));
        for (String signature : List.of("", "<T:", "Ljava/util/List<;", "TUndeclared;", "(I)LMissing<*>;")) {
            Class<?> c = define(V11, "m", signature, (w, m) -> {});
            Method method = c.getDeclaredMethods()[0];
            show("signature " + signature, () -> run(c));
            show("  of the class", c::getGenericSuperclass);
            show("  of the field", () -> c.getField("m").getGenericType());
            show("  of the method", method::getGenericReturnType);
        }
        for (String name : List.of("Signature", "EnclosingMethod", "RuntimeVisibleAnnotations", "RuntimeVisibleTypeAnnotations",
                "AnnotationDefault", "LocalVariableTypeTable", "StackMapTable", "BootstrapMethods", "MethodParameters", "Module",
                "NestHost", "NestMembers", "Record", "PermittedSubclasses"))
            for (int version : new int[] {V1_1, V1_4, V1_5, V1_6, V1_7, V10, V11, V15, V16, V17}) {
                show("junk " + name + " in class " + (version & 255), () -> {
                    Class<?> c = define(version, "m", null, (w, m) -> w.visitAttribute(junk(name, false)));
                    return List.of(run(c), c.toGenericString(), c.getNestHost(), c.isRecord(), c.isSealed(), c.getAnnotations().length);
                });
                show("  on a method", () -> run(define(version, "m", null, (w, m) -> m.visitAttribute(junk(name, false)))));
                show("  in code", () -> run(define(version, "m", null, (w, m) -> m.visitAttribute(junk(name, true)))));
            }
        for (int depth : new int[] {10, 5000})
            show("annotations nested " + depth + " deep", () -> run(define(V11, "m", null, (w, m) -> {
                Deque<AnnotationVisitor> open = new ArrayDeque<>(List.of(m.visitAnnotation("LMissing;", true)));
                while (open.size() < depth) open.push(open.peek().visitAnnotation("value", "LMissing;"));
                open.forEach(AnnotationVisitor::visitEnd);
            })));
        for (int version : new int[] {45, V1_1, 0xFFFF0000 | 45, 0xFFFF0000 | 55, 0xFFFF0000 | newest - 1, 0xFFFF0000 | newest})
            show("version " + (version & 255) + "." + (version >>> 16), () -> run(define(version, "m", null, (w, m) -> {})));
    }
}
