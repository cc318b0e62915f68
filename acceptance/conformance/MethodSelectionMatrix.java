// cp: /usr/share/java/asm.jar
// packages: libasm-java
import java.lang.reflect.InvocationTargetException;
import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Calls m() with each instruction on Sub extends Base implements Left, Right, for each way to declare it in those. */
public class MethodSelectionMatrix extends ClassLoader implements Opcodes {
    static final int ABSENT = -1;
    static final String DESCRIPTOR = "()Ljava/lang/String;";
    static final int[] INTERFACE_FLAGS = {ABSENT, ACC_PUBLIC | ACC_ABSTRACT, ACC_PUBLIC};
    static final int[] CLASS_FLAGS = {ABSENT, ACC_PUBLIC | ACC_ABSTRACT, 0, ACC_PRIVATE, ACC_PUBLIC | ACC_STATIC};

    final Map<String, ClassWriter> writers = new HashMap<>();

    @Override
    protected Class<?> findClass(String name) {
        byte[] bytes = writers.get(name).toByteArray();
        return defineClass(name, bytes, 0, bytes.length);
    }

    ClassWriter addType(String name, int methodFlags, String superclass, String... interfaces) {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writers.put(name, writer);
        if (superclass == null) {
            writer.visit(V11, ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT, name, null, "java/lang/Object", null);
        } else {
            writer.visit(V11, ACC_PUBLIC | ACC_SUPER, name, null, superclass, interfaces);
            MethodVisitor constructor = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
            constructor.visitVarInsn(ALOAD, 0);
            constructor.visitMethodInsn(INVOKESPECIAL, superclass, "<init>", "()V", false);
            constructor.visitInsn(RETURN);
            constructor.visitMaxs(0, 0);
        }
        if (methodFlags != ABSENT) {
            MethodVisitor code = writer.visitMethod(methodFlags, "m", DESCRIPTOR, null, null);
            if ((methodFlags & ACC_ABSTRACT) == 0) {
                code.visitLdcInsn(name);
                code.visitInsn(ARETURN);
                code.visitMaxs(0, 0);
            }
        }
        return writer;
    }

    static void addCaller(ClassWriter writer, String name, int opcode, String owner) {
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC, name, DESCRIPTOR, null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitMethodInsn(opcode, owner, "m", DESCRIPTOR, opcode == INVOKEINTERFACE);
        code.visitInsn(ARETURN);
        code.visitMaxs(0, 0);
    }

    void printOutcomes(int leftFlags, int rightFlags, int baseFlags, int subFlags) throws Exception {
        addType("Left", leftFlags, null);
        addType("Right", rightFlags, null);
        addType("Base", baseFlags, "java/lang/Object", "Left", "Right");
        ClassWriter writer = addType("Sub", subFlags, "Base");
        addCaller(writer, "virtual", INVOKEVIRTUAL, "Base");
        addCaller(writer, "interface", INVOKEINTERFACE, "Left");
        addCaller(writer, "special", INVOKESPECIAL, "Base");
        Object receiver = loadClass("Sub").getConstructor().newInstance();
        StringBuilder line = new StringBuilder(leftFlags + " " + rightFlags + " " + baseFlags + " " + subFlags);
        for (String caller : new String[] {"virtual", "interface", "special"}) {
            // Contrary to JVMS 5.4.6, HotSpot lets a private method hide a default method from invokeinterface.
            if (caller.equals("interface") && (baseFlags == ACC_PRIVATE || subFlags == ACC_PRIVATE)) continue;
            try {
                line.append(", ").append(receiver.getClass().getMethod(caller).invoke(receiver));
            } catch (InvocationTargetException exception) {
                line.append(exception.getCause().getClass().getSimpleName());
            }
        }
        System.out.println(line);
    }

    public static void main(String[] arguments) throws Exception {
        for (int leftFlags : INTERFACE_FLAGS)
            for (int rightFlags : INTERFACE_FLAGS)
                for (int baseFlags : CLASS_FLAGS)
                    for (int subFlags : CLASS_FLAGS)
                        new MethodSelectionMatrix().printOutcomes(leftFlags, rightFlags, baseFlags, subFlags);
    }
}
