// A method whose locks are counted, since they may be unbalanced, leaves compiled code while its caller's lock is elided.
// javac: --add-exports java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// vm: --add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED
// until: 21
import java.lang.invoke.MethodHandles;
import jdk.internal.org.objectweb.asm.*;

public class UnbalancedLocks implements Opcodes {
    public interface Locker { int run(Object lock, int divisor); }

    static final Object LOCK = new Object();
    static final Locker LOCKER = define();

    /** Its method locks, calls `body`, and unlocks, with no handler. */
    static Locker define() {
        ClassWriter file = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        file.visit(V11, ACC_PUBLIC, "Bare", null, "java/lang/Object", new String[] {"UnbalancedLocks$Locker"});
        MethodVisitor code = file.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 0);
        code = file.visitMethod(ACC_PUBLIC, "run", "(Ljava/lang/Object;I)I", null, null);
        code.visitVarInsn(ALOAD, 1);
        code.visitInsn(MONITORENTER);
        code.visitVarInsn(ILOAD, 2);
        code.visitMethodInsn(INVOKESTATIC, "UnbalancedLocks", "body", "(I)I", false);
        code.visitVarInsn(ALOAD, 1);
        code.visitInsn(MONITOREXIT);
        code.visitInsn(IRETURN);
        code.visitMaxs(0, 0);
        try { return (Locker) MethodHandles.lookup().defineClass(file.toByteArray()).getConstructor().newInstance(); }
        catch (ReflectiveOperationException e) { throw new AssertionError(e); }
    }

    static int body(int divisor) { try { return 100 / divisor; } catch (ArithmeticException e) { return -1; } }

    synchronized int outer(int divisor) { return LOCKER.run(LOCK, divisor); }

    static int once(int divisor) { return new UnbalancedLocks().outer(divisor); }

    public static void main(String[] args) {
        long sum = 0;
        for (int i = 1; i <= 2_000_000; i++) sum += once(i % 500_000);
        System.out.println(sum + " " + Thread.holdsLock(LOCK));
    }
}
