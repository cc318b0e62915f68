// until: 21
// cp: /usr/share/java/asm.jar
// packages: libasm-java
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.reflect.Method;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Subclasses of MagicAccessorImpl skip verification, so only the JDK's reflection loaders may define them. */
public class MagicAccessorSubclass extends ClassLoader implements Opcodes {
    static class Payload implements Serializable {
        private int value = 7;

        private int getValue() {
            return value;
        }
    }

    /** Defines a class whose method returns an Integer as a String, which the verifier would reject. */
    void printOutcome(String className, String superclassName) {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(V1_8, ACC_PUBLIC, className, null, superclassName, null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "cast", "(Ljava/lang/Integer;)Ljava/lang/String;", null, null);
        code.visitVarInsn(ALOAD, 0);
        code.visitInsn(ARETURN);
        code.visitMaxs(1, 1);
        byte[] bytes = writer.toByteArray();
        try {
            defineClass(null, bytes, 0, bytes.length).getDeclaredMethods();
            System.out.println(className + ": linked");
        } catch (LinkageError error) {
            System.out.println(error.toString().replaceAll("@\\p{XDigit}+", "@HASH"));
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (String superclass : new String[] {"MagicAccessorImpl", "MethodAccessorImpl", "SerializationConstructorAccessorImpl"}) {
            for (String packagePrefix : new String[] {"", "jdk/internal/reflect/"}) {
                new MagicAccessorSubclass().printOutcome(packagePrefix + "Forged", "jdk/internal/reflect/" + superclass);
            }
        }

        // The JDK generates accessors for serialization and, on 17, for a method that is invoked often.
        ByteArrayOutputStream serialized = new ByteArrayOutputStream();
        new ObjectOutputStream(serialized).writeObject(new Payload());
        Object copy = new ObjectInputStream(new ByteArrayInputStream(serialized.toByteArray())).readObject();
        Method getter = Payload.class.getDeclaredMethod("getValue");
        int sum = 0;
        for (int iteration = 0; iteration < 100; iteration++) {
            sum += (Integer) getter.invoke(copy);
        }
        System.out.println(sum);
    }
}
