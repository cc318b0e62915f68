// cp: /usr/share/java/asm.jar
// packages: libasm-java
import java.lang.reflect.Method;
import java.util.function.Consumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Uses of jsr and ret that verify, though javac never emitted them. Each method maps an int to an int. */
public class UnusualSubroutines extends ClassLoader implements Opcodes {
    static void printResults(String name, Consumer<MethodVisitor> emitter) throws Exception {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(V1_4, ACC_PUBLIC, name, null, "java/lang/Object", null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", "(I)I", null, null);
        emitter.accept(code);
        code.visitMaxs(4, 4);
        byte[] bytes = writer.toByteArray();
        Method method = new UnusualSubroutines().defineClass(name, bytes, 0, bytes.length).getMethod("run", int.class);
        long sum = 0;
        for (int iteration = 0; iteration < 5000; iteration++) {
            sum += (Integer) method.invoke(null, iteration % 5);
        }
        System.out.println(name + ": " + sum);
    }

    static void emitReturn(MethodVisitor code) {
        code.visitVarInsn(ILOAD, 0);
        code.visitInsn(IRETURN);
    }

    public static void main(String[] arguments) throws Exception {
        printResults("ResultOnStack", code -> {
            Label subroutine = new Label();
            code.visitJumpInsn(JSR, subroutine);
            code.visitVarInsn(ISTORE, 0);
            code.visitJumpInsn(JSR, subroutine);
            code.visitInsn(IRETURN);
            code.visitLabel(subroutine);
            code.visitVarInsn(ASTORE, 1);
            code.visitVarInsn(ILOAD, 0);
            code.visitInsn(ICONST_3);
            code.visitInsn(IMUL);
            code.visitVarInsn(RET, 1);
        });
        printResults("NeverReturns", code -> {
            Label subroutine = new Label(), start = new Label();
            code.visitJumpInsn(GOTO, start);
            code.visitLabel(subroutine);
            code.visitInsn(POP);
            emitReturn(code);
            code.visitLabel(start);
            code.visitJumpInsn(JSR, subroutine);
            code.visitInsn(POP2);
        });
        printResults("ShuffledOuterAddress", code -> {
            Label outer = new Label(), inner = new Label();
            code.visitInsn(ACONST_NULL);
            code.visitJumpInsn(JSR, outer);
            code.visitIincInsn(0, 10);
            emitReturn(code);
            code.visitLabel(outer);
            code.visitInsn(SWAP);
            code.visitVarInsn(ASTORE, 1);
            code.visitVarInsn(ASTORE, 2);
            code.visitJumpInsn(JSR, inner);
            code.visitIincInsn(0, 100);
            emitReturn(code);
            code.visitLabel(inner);
            code.visitVarInsn(ASTORE, 3);
            code.visitVarInsn(RET, 2);
        });
        printResults("ManyCallsInLargeMethod", code -> {
            Label subroutine = new Label();
            for (int call = 0; call < 1000; call++) {
                code.visitJumpInsn(JSR, subroutine);
                for (int padding = 0; padding < 8; padding++) code.visitIincInsn(0, padding);
            }
            emitReturn(code);
            code.visitLabel(subroutine);
            code.visitVarInsn(ASTORE, 1);
            code.visitIincInsn(0, 1);
            code.visitVarInsn(RET, 1);
        });
        printResults("HandlersAcrossScopes", code -> {
            Label subroutine = new Label(), start = new Label(), end = new Label(), handler = new Label();
            code.visitTryCatchBlock(start, end, handler, "java/lang/ArithmeticException");
            code.visitLabel(start);
            code.visitJumpInsn(JSR, subroutine);
            code.visitJumpInsn(JSR, subroutine);
            code.visitInsn(ICONST_5);
            code.visitVarInsn(ILOAD, 0);
            code.visitInsn(IDIV);
            code.visitInsn(IRETURN);
            code.visitLabel(subroutine);
            code.visitVarInsn(ASTORE, 1);
            code.visitInsn(ICONST_1);
            code.visitVarInsn(ILOAD, 0);
            code.visitInsn(IDIV);
            code.visitInsn(POP);
            code.visitIincInsn(0, -1);
            code.visitVarInsn(RET, 1);
            code.visitLabel(end);
            code.visitLabel(handler);
            code.visitInsn(POP);
            code.visitIntInsn(BIPUSH, 100);
            code.visitVarInsn(ISTORE, 0);
            code.visitJumpInsn(JSR, subroutine);
            emitReturn(code);
        });
    }
}
