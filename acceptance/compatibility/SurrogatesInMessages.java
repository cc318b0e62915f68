// Unpaired surrogates in the names of classes, packages, members and loaders reach messages and stack traces unchanged.
// cp: /usr/share/java/asm.jar
// packages: libasm-java
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.function.Consumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

public class SurrogatesInMessages extends ClassLoader implements Opcodes {
    /** Two unpaired surrogates, and valid text that resembles an escape. */
    static final String SUFFIX = "\udc00\ud800\ufffd\udb42\udc00";
    static final String NAME = "p" + SUFFIX + "/C" + SUFFIX;

    SurrogatesInMessages() {
        super("loader" + SUFFIX, null);
    }

    static void printEscaped(Object value) {
        StringBuilder line = new StringBuilder();
        for (char unit : value.toString().replaceAll("@\\p{XDigit}+", "@HASH").toCharArray())
            line.append(unit < 128 ? String.valueOf(unit) : "<" + Integer.toHexString(unit) + ">");
        System.out.println(line);
    }

    /** Runs the code twice, since the second failure of a resolution is a copy of the first. */
    static void printFailure(Consumer<MethodVisitor> emitter) throws Exception {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(V11, ACC_PUBLIC, NAME, null, "java/lang/Object", null);
        writer.visitSource("file" + SUFFIX, null);
        writer.visitField(ACC_STATIC, "field" + SUFFIX, "[I", null, null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run" + SUFFIX, "()V", null, null);
        emitter.accept(code);
        code.visitInsn(RETURN);
        code.visitMaxs(1, 0);
        byte[] bytes = writer.toByteArray();
        Class<?> generated = new SurrogatesInMessages().defineClass(null, bytes, 0, bytes.length);
        Method method = generated.getMethod("run" + SUFFIX);
        for (int attempt = 0; attempt < 2; attempt++) {
            try {
                method.invoke(null);
            } catch (InvocationTargetException exception) {
                printEscaped(exception.getCause());
                printEscaped(exception.getCause().getStackTrace()[0]);
            }
        }
        printEscaped(generated.getPackageName() + " " + generated.arrayType().getName() + " " + generated.getSimpleName());
    }

    public static void main(String[] arguments) throws Exception {
        printFailure(code -> code.visitTypeInsn(NEW, "Missing" + SUFFIX));
        printFailure(code -> code.visitMethodInsn(INVOKESTATIC, NAME, "missing" + SUFFIX, "()L" + NAME + ";", false));
        printFailure(code -> code.visitFieldInsn(GETSTATIC, NAME, "missing" + SUFFIX, "I"));
        printFailure(code -> {
            code.visitLdcInsn("text");
            code.visitTypeInsn(CHECKCAST, NAME);
        });
        printFailure(code -> {
            code.visitFieldInsn(GETSTATIC, NAME, "field" + SUFFIX, "[I");
            code.visitInsn(ARRAYLENGTH);
        });
        try {
            Class.forName("Missing" + SUFFIX, false, null);
        } catch (ClassNotFoundException exception) {
            printEscaped(exception);
        }
    }
}
