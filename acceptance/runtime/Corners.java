// Checks corners of initialisation, class names, reflection and thread counts, with their messages.
// until: 17
import java.lang.invoke.*;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Array;

public class Corners {
    interface Probe { Object get() throws Throwable; }
    static void t(String label, Probe probe) {
        Object result;
        try { result = probe.get(); } catch (Throwable e) { result = "threw " + e + " from " + e.getCause(); }
        System.out.println(label + ": " + result);
    }
    static class Base {
        static Object seen;
        static { try { seen = Derived.class.getField("TEXT").get(null) + " " + Derived.class.getField("NUMBER").get(null); } catch (Exception e) { seen = e; } }
    }
    static class Derived extends Base { public static final String TEXT = "text"; public static final int NUMBER = 4; }
    static class Broken { static { if (true) throw new IllegalStateException("broken"); } }
    static class Heir extends Broken {}
    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes, int start, int length) { return defineClass(null, bytes, start, length); }
    }
    public static void none() {}

    public static void main(String[] args) throws Exception {
        t("constants before the superclass", () -> { new Derived(); return Base.seen; });
        t("first failure", Heir::new);
        for (Probe use : new Probe[] {() -> new Broken(), () -> new Heir()})
            t("where it failed", () -> { try { return use.get(); } catch (NoClassDefFoundError e) { return e + " at " + e.getCause().getStackTrace()[0]; } });
        for (String name : new String[] {"", "a..b", ".a", "a.", "a;b", "Ljava.lang.String;", "[", "[V", "[[I", "[Ljava.lang.String;"})
            t("forName " + name, () -> Class.forName(name));
        t("negative length", () -> new Loader().define(new byte[4], 1, -2));
        t("far region", () -> new Loader().define(new byte[4], Integer.MAX_VALUE, 2));
        t("no dimensions", () -> Array.newInstance(int.class, new int[0]));
        t("many arguments", () -> Corners.class.getMethod("none").invoke(null, new Object[1 << 20]));
        t("reflected handle", () -> MethodHandle.class.getMethod("invokeExact", Object[].class).invoke(MethodHandles.zero(int.class), (Object) new Object[0]));
        t("counted after join", () -> {
            var threads = ManagementFactory.getThreadMXBean();
            int before = threads.getThreadCount(), late = 0;
            for (int round = 0; round < 200; round++) {
                Thread thread = new Thread(() -> {});
                thread.start();
                thread.join();
                if (threads.getThreadCount() > before) late++;
            }
            return late;
        });
    }
}
