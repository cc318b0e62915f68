// Classes whose methods have been compiled, or inlined into lasting code, are unloaded, also while the compiler works on them.
import java.io.*;
import java.lang.invoke.*;
import java.lang.ref.*;
import java.util.*;

public class Unloading {
    public static abstract class Base { public abstract int step(int n); }

    public static class Plugin extends Base {
        static final int[] STATE = {3};
        static final Object SELF = Plugin.class;

        public int step(int n) { return helper(n) + (SELF == getClass() ? 1 : 0); }

        private int helper(int n) { return n * STATE[0] + new int[] {n}[0]; }
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    static int call(Base plugin, int n) { return plugin.step(n); }

    static long drive(Base first, Base second, int turns) {
        long sum = 0;
        for (int n = 0; n < turns; n++) sum += call((n & 1) == 0 ? first : second, n);
        return sum;
    }

    static final List<Reference<Class<?>>> loaded = new ArrayList<>();

    static Base make(byte[] bytes, boolean isHidden) throws Exception {
        Class<?> made = isHidden ? MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass() : new Loader().define(bytes);
        loaded.add(new WeakReference<>(made));
        return (Base) made.getConstructor().newInstance();
    }

    static long round(byte[] bytes, int round) throws Exception {
        Base first = make(bytes, round % 3 == 0);
        return drive(first, round % 4 < 2 ? first : make(bytes, round % 2 == 0), round % 5 == 0 ? 400_000 : 5000);
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes;
        try (InputStream in = Unloading.class.getResourceAsStream("Unloading$Plugin.class")) { bytes = in.readAllBytes(); }
        long sum = 0;
        for (int round = 0; round < 80; round++) {
            sum += round(bytes, round);
            System.gc();
        }
        // A compilation that is under way keeps its classes.
        for (int tries = 0; tries < 500 && loaded.stream().anyMatch(it -> it.get() != null); tries++) {
            Thread.sleep(10);
            System.gc();
        }
        System.out.println(sum + ", " + loaded.stream().filter(it -> it.get() != null).count() + " of " + loaded.size() + " are left");
    }
}
