// cp: /usr/share/java/asm.jar
// packages: libasm-java
import java.lang.invoke.MethodHandles;
import java.util.function.Consumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** A call whose target is fixed still checks that each receiver implements the interface, in compiled code too. */
public class HotReceiverChecks implements Opcodes {
    static final String OBJECT = "java/lang/Object";

    static void addEmptyMethod(ClassWriter writer, int flags, String name) {
        MethodVisitor code = writer.visitMethod(flags, name, "()V", null, null);
        code.visitInsn(RETURN);
        code.visitMaxs(0, 1);
    }

    static Object createInstance(ClassWriter writer) throws Exception {
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(INVOKESPECIAL, OBJECT, "<init>", "()V", false);
        code.visitInsn(RETURN);
        code.visitMaxs(1, 1);
        return MethodHandles.lookup().defineClass(writer.toByteArray()).getConstructor().newInstance();
    }

    /** Defines an interface whose accept method makes the given call on its argument, and implementations of it. */
    @SuppressWarnings("unchecked")
    static void printOutcomes(String name, int opcode, String method, String descriptor) throws Exception {
        ClassWriter writer = new ClassWriter(0);
        String[] consumer = {"java/util/function/Consumer"};
        writer.visit(V11, ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT, name, null, OBJECT, consumer);
        addEmptyMethod(writer, ACC_PRIVATE, "runPrivate");
        addEmptyMethod(writer, ACC_PUBLIC, "runDefault");
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC, "accept", "(Ljava/lang/Object;)V", null, null);
        code.visitVarInsn(ALOAD, 1);
        code.visitMethodInsn(opcode, name, method, descriptor, true);
        code.visitInsn(RETURN);
        code.visitMaxs(1, 2);
        MethodHandles.lookup().defineClass(writer.toByteArray());

        Object[] receivers = new Object[4];
        for (int index = 0; index < receivers.length; index++) {
            writer = new ClassWriter(0);
            writer.visit(V11, ACC_PUBLIC, name + index, null, OBJECT, new String[] {name});
            // The calls must not select this method.
            writer.visitMethod(ACC_PUBLIC | ACC_NATIVE, "runDefault", "()V", null, null);
            receivers[index] = createInstance(writer);
        }
        Consumer<Object> caller = (Consumer<Object>) receivers[0];
        // HotSpot's compilers omit the check for the methods of Object.
        int hotCount = method.startsWith("run") ? 200_000 : 2;
        for (int iterationCount : new int[] {0, 1, hotCount}) {
            for (int iteration = 0; iteration < iterationCount; iteration++) {
                caller.accept(receivers[iteration & 3]);
            }
            for (Object receiver : new Object[] {"not an implementation", null}) {
                try {
                    caller.accept(receiver);
                    System.out.println(name + ": returned");
                } catch (LinkageError | NullPointerException thrown) {
                    System.out.println(name + ": " + (iterationCount == 0 && receiver != null ? thrown : thrown.getClass()));
                }
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        printOutcomes("SpecialPrivate", INVOKESPECIAL, "runPrivate", "()V");
        printOutcomes("SpecialDefault", INVOKESPECIAL, "runDefault", "()V");
        printOutcomes("InterfacePrivate", INVOKEINTERFACE, "runPrivate", "()V");
        printOutcomes("InterfaceFinal", INVOKEINTERFACE, "getClass", "()Ljava/lang/Class;");
        printOutcomes("InterfaceObject", INVOKEINTERFACE, "hashCode", "()I");
    }
}
