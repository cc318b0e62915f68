import java.lang.invoke.*;
import java.nio.*;
import java.util.*;
import java.util.concurrent.Callable;

public class Edges {
    interface Shape { int SIDES = 4; default String name() { return "shape"; } String own(); static String make() { return "made"; } }
    static abstract class Base implements Shape { private String secret() { return "base"; } }
    static class Square extends Base { public String own() { return "own"; } public String name() { return "square"; } String secret() { return "square"; } }
    static class Bare extends Exception {}
    static class Broken { static { if (true) throw new IllegalStateException(); } }
    static final class Flags { boolean flag; static String show(boolean a, byte b, char c, short d) { return a + " " + b + " " + (int) c + " " + d; } }

    static native int enter(Object lock);
    static native int exit(Object lock);
    static native Object call(Object receiver, Class<?> holder, String name, boolean virtual);
    static native Object method(Class<?> holder, String name, String descriptor, boolean isStatic);
    static native Object field(Class<?> holder, String name, String descriptor, boolean isStatic);
    static native Object allocate(Class<?> type);
    static native Object construct(Class<?> type, String descriptor, Object argument);
    static native Object find(String name);
    static native Object superclass(Class<?> type);
    static native boolean assignable(Class<?> from, Class<?> to);
    static native String decode(byte[] bytes);
    static native int throwNew(Class<?> type, boolean hasMessage);
    static native boolean truth(int value);
    static native String narrow(Flags flags, int value);
    static native long capacity(Object buffer);
    static native Object array(Class<?> element, int length, Object initial);
    static native int recurse(int depth);
    static synchronized native void failLocked();
    static native Object unframed(Class<?> holder, String name, String descriptor, Object argument);
    static native Object invoke(Object handle);

    static void show(String what, Callable<Object> work) {
        try {
            Object result = work.call();
            System.out.println(what + ": " + (result instanceof Object[] array ? Arrays.toString(array) : result));
        } catch (Throwable e) {
            System.out.println(what + " throws " + e.getClass().getName());
        }
    }

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        Object a = new Object(), b = new Object();
        show("locks outlive their call", () -> enter(a) + " " + enter(b) + " " + enter(a) + " " + exit(a) + " " + Thread.holdsLock(a));
        show("wait", () -> { a.wait(1); return Thread.holdsLock(a); });
        show("out of order", () -> { synchronized (args) { exit(a); enter(a); } return exit(b) + " " + Thread.holdsLock(a) + " " + Thread.holdsLock(args); });
        show("across an exception", () -> { try { synchronized (args) { enter(b); throw new Bare(); } } catch (Bare e) { return Thread.holdsLock(b) + " " + exit(b); } });
        show("last exit", () -> exit(a) + " " + Thread.holdsLock(a));
        show("one too many", () -> exit(a));
        show("synchronized native", () -> { try { failLocked(); } catch (IllegalStateException e) {} return Thread.holdsLock(Edges.class); });

        for (Class<?> holder : List.of(Shape.class, Base.class, Square.class))
            for (String name : List.of("name", "own", "secret", "make"))
                for (boolean virtual : List.of(true, false)) show(holder.getSimpleName() + "." + name + " " + virtual, () -> call(new Square(), holder, name, virtual));
        show("Object's through an interface", () -> call("text", Comparable.class, "toString", true));
        for (Class<?> holder : List.of(Shape.class, Square.class, int[].class, Broken.class)) {
            show("make in " + holder, () -> method(holder, "make", "()Ljava/lang/String;", true));
            show("constructor in " + holder, () -> method(holder, "<init>", "()V", false));
            show("hashCode in " + holder, () -> method(holder, "hashCode", "()I", false));
            show("SIDES in " + holder, () -> field(holder, "SIDES", "I", true));
            show("SIDES of an instance of " + holder, () -> field(holder, "SIDES", "I", false));
        }
        show("invokeExact", () -> invoke(MethodHandles.constant(Object.class, 1)));

        for (Class<?> type : List.of(Shape.class, Base.class, Square.class, int[].class, int.class, void.class, Class.class, Thread.State.class)) {
            show("allocate " + type, () -> allocate(type).getClass());
            show("superclass of " + type, () -> superclass(type) + " " + assignable(type, Object.class) + " " + assignable(type, type) + " " + assignable(type, Cloneable.class));
        }
        show("new String", () -> construct(String.class, "([C)V", "abc".toCharArray()));
        show("a constructor that throws", () -> construct(String.class, "([C)V", null));
        for (String name : List.of("", "java.lang.String", "[I", "[[Ljava/lang/String;", "[V", "[", "I", "int", "java/sql/Date", "[Ljava/sql/Time;", "java/lang/", "Edges$Broken"))
            show("find " + name, () -> find(name));
        show("filled", () -> array(CharSequence.class, 2, "x"));
        show("empty", () -> array(int[].class, 0, null).getClass());
        show("negative", () -> array(Object.class, -1, null));

        for (String hex : List.of("", "c080", "c3a9", "eda0bdedb880", "eda0bd", "e4b8ad41"))
            show("decode " + hex, () -> decode(HexFormat.of().parseHex(hex + "00")).chars().boxed().toList());
        show("no constructor for a message", () -> throwNew(Bare.class, true));
        show("no message", () -> throwNew(Bare.class, false));
        for (int value : new int[] {0, 1, 2, 256, -1}) show("narrow " + value, () -> truth(value) + " " + narrow(new Flags(), value));
        for (Object buffer : List.of(ByteBuffer.allocate(8), ByteBuffer.allocateDirect(8), ByteBuffer.allocateDirect(8).asIntBuffer(), "text")) show("capacity", () -> capacity(buffer));
        show("recursion", () -> recurse(0));

        show("forName with no caller", () -> unframed(Class.class, "forName", "(Ljava/lang/String;)Ljava/lang/Class;", "Edges"));
        show("lookup with no caller", () -> unframed(MethodHandles.class, "lookup", "()Ljava/lang/invoke/MethodHandles$Lookup;", null));
    }
}
