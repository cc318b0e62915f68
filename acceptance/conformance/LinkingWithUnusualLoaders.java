// cp: /usr/share/java/asm.jar
// packages: libasm-java
import java.lang.reflect.InvocationTargetException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Handle;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/** Linking through a loader that throws, recurses, or never calls findLoadedClass; and other rare linkage rules. */
public class LinkingWithUnusualLoaders extends ClassLoader implements Opcodes {
    static final Handle CONCAT = new Handle(H_INVOKESTATIC, "java/lang/invoke/StringConcatFactory", "makeConcatWithConstants",
            "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;Ljava/lang/String;"
                    + "[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;", false);

    final Map<String, ClassWriter> writers = new HashMap<>();
    final AtomicInteger definitionCount = new AtomicInteger();

    @Override
    public Class<?> loadClass(String name) throws ClassNotFoundException {
        if (name.equals("Throwing")) throw new IllegalStateException(name);
        if (name.equals("Recursive")) return Class.forName(name, false, this);
        if (!writers.containsKey(name)) return super.loadClass(name);
        definitionCount.incrementAndGet();
        byte[] bytes = writers.get(name).toByteArray();
        return defineClass(name, bytes, 0, bytes.length);
    }

    ClassWriter addType(String name, int flags) {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(V11, ACC_PUBLIC | flags, name, null, "java/lang/Object", null);
        writers.put(name, writer);
        return writer;
    }

    static void printOutcome(String label, Callable<?> action) {
        try {
            System.out.println(label + ": " + action.call());
        } catch (Throwable thrown) {
            Throwable actual = thrown instanceof InvocationTargetException ? thrown.getCause() : thrown;
            System.out.println(label + ": " + actual.getClass() + (actual.getCause() == null ? "" : ", " + actual.getCause().getClass()));
        }
    }

    static void runCode(String name, int classFlags, Consumer<MethodVisitor> emitter) {
        LinkingWithUnusualLoaders loader = new LinkingWithUnusualLoaders();
        MethodVisitor code = loader.addType(name, classFlags).visitMethod(ACC_PUBLIC | ACC_STATIC, "run", "()V", null, null);
        emitter.accept(code);
        code.visitInsn(RETURN);
        code.visitMaxs(1, 0);
        printOutcome(name, () -> Class.forName(name, false, loader).getMethod("run").invoke(null));
    }

    /** A thread blocks on the loader's monitor for a class that is loaded meanwhile. */
    static int countDefinitionsInRace() throws Exception {
        LinkingWithUnusualLoaders loader = new LinkingWithUnusualLoaders();
        loader.addType("Contended", 0);
        Thread contender = new Thread(() -> printOutcome("contender", () -> Class.forName("Contended", false, loader)));
        synchronized (loader) {
            contender.start();
            while (contender.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            Class.forName("Contended", false, loader);
        }
        contender.join();
        return loader.definitionCount.get();
    }

    public static void main(String[] arguments) throws Exception {
        LinkingWithUnusualLoaders loader = new LinkingWithUnusualLoaders();
        loader.addType("Member", 0).visitNestHost("Throwing");
        printOutcome("nest host", () -> loader.loadClass("Member").getNestHost());
        printOutcome("recursion", () -> Class.forName("Recursive", false, loader));
        printOutcome("definitions", LinkingWithUnusualLoaders::countDefinitionsInRace);
        printOutcome("long name", () -> Class.forName("a".repeat(70_000), false, loader));

        runCode("ThrowingSiteType", 0, code -> {
            code.visitInsn(ACONST_NULL);
            code.visitInvokeDynamicInsn("concat", "(LThrowing;)Ljava/lang/String;", CONCAT, "\1");
        });
        runCode("TypeBeforeArguments", 0, code -> {
            code.visitInsn(ACONST_NULL);
            code.visitInvokeDynamicInsn("concat", "(LMissing;)Ljava/lang/String;", CONCAT, "\1\2", Type.getObjectType("Throwing"));
        });
        runCode("WrongBootstrapDescriptor", 0, code -> {
            String descriptor = CONCAT.getDesc().replace("[Ljava/lang/Object;", "");
            Handle bootstrap = new Handle(H_INVOKESTATIC, CONCAT.getOwner(), CONCAT.getName(), descriptor, false);
            code.visitInvokeDynamicInsn("concat", "()Ljava/lang/String;", bootstrap, "text");
        });
        runCode("ProtectedFromInterface", ACC_INTERFACE | ACC_ABSTRACT, code -> {
            code.visitInsn(ACONST_NULL);
            code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/Object", "finalize", "()V", false);
        });
        runCode("ArrayCloneHandle", 0, code -> code.visitLdcInsn(new Handle(H_INVOKEVIRTUAL, "[I", "clone", "()Ljava/lang/Object;", false)));
        runCode("PolymorphicHandle", 0, code -> code.visitLdcInsn(new Handle(H_INVOKEVIRTUAL, "java/lang/invoke/MethodHandle", "invoke", "(I)J", false)));
        runCode("StaticAsVirtualHandle", 0, code -> code.visitLdcInsn(new Handle(H_INVOKEVIRTUAL, "java/lang/System", "gc", "()V", false)));
        runCode("PrivateHandle", 0, code -> code.visitLdcInsn(new Handle(H_NEWINVOKESPECIAL, "java/lang/System", "<init>", "()V", false)));
        runCode("InstanceAsStaticFieldHandle", 0, code -> code.visitLdcInsn(new Handle(H_GETSTATIC, "java/io/StreamTokenizer", "ttype", "I", false)));
    }
}
