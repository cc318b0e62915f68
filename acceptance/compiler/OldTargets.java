// Compiled code does not keep a call site's old target alive, nor what that is bound to.
import java.lang.invoke.*;
import java.lang.ref.*;

public class OldTargets {
    static final MutableCallSite SITE = new MutableCallSite(MethodType.methodType(int.class));
    static final MethodHandle INVOKER = SITE.dynamicInvoker();

    static class Plugin { int[] state = {7}; int value() { return state[0]; } }

    static Reference<Plugin> install() throws ReflectiveOperationException {
        Plugin plugin = new Plugin();
        SITE.setTarget(MethodHandles.lookup().bind(plugin, "value", SITE.type()));
        return new WeakReference<>(plugin);
    }

    static int call() throws Throwable { return (int) INVOKER.invokeExact(); }

    static long run() throws Throwable {
        long sum = 0;
        for (int i = 0; i < 3_000_000; i++) sum += call();
        return sum;
    }

    public static void main(String[] args) throws Throwable {
        Reference<Plugin> plugin = install();
        System.out.println(run());
        SITE.setTarget(MethodHandles.constant(int.class, 0));
        for (int tries = 0; tries < 100 && plugin.get() != null; tries++) {
            System.gc();
            Thread.sleep(10);
        }
        System.out.println(plugin.get() == null ? "collected" : "kept");
    }
}
