// A security manager sees the right protection domains: through doPrivileged, threads, lambdas and reflection.
// until: 23
// vm: -Djava.security.manager=allow
import java.security.*;
import java.util.*;
import java.util.concurrent.*;

@SuppressWarnings("removal")
public class Sandboxed {
    /** Defined again by a loader that grants it nothing. */
    public static class Guest implements Callable<Map<String, Callable<?>>> {
        public static String home() { return System.getProperty("user.home"); }

        public Map<String, Callable<?>> call() {
            Map<String, Callable<?>> acts = new LinkedHashMap<>();
            acts.put("direct", () -> home());
            acts.put("a reference to the JDK's method", System::getProperties);
            acts.put("privileged", () -> AccessController.doPrivileged((PrivilegedAction<String>) Guest::home));
            acts.put("reflection", () -> System.class.getMethod("getProperties").invoke(null));
            acts.put("concatenation", () -> "a" + acts.size() + acts.isEmpty());
            acts.put("new thread", () -> { var task = new FutureTask<>(System::getProperties); new Thread(task).start(); return task.get(); });
            acts.put("new loader", () -> new java.net.URLClassLoader(new java.net.URL[0]));
            acts.put("declared members", () -> String.class.getDeclaredFields());
            acts.put("restricted package", () -> sun.misc.Unsafe.class);
            acts.put("restricted package by name", () -> Class.forName("sun.misc.Signal"));
            acts.put("exit", () -> { System.exit(3); return null; });
            acts.put("context", AccessController::getContext);
            acts.put("the host, privileged", () -> Sandboxed.privileged());
            acts.put("the host, limited", () -> Sandboxed.limited());
            acts.put("the host, plain", () -> Sandboxed.plain());
            return acts;
        }
    }

    public static Object plain() { return System.getProperty("user.home"); }
    public static Object privileged() { return AccessController.doPrivileged((PrivilegedAction<?>) Sandboxed::plain); }
    public static Object limited() {
        return AccessController.doPrivileged((PrivilegedAction<?>) Sandboxed::plain, null, new PropertyPermission("other", "read"));
    }

    static Object attempt(String what, Callable<?> act) {
        try {
            Object result = act.call();
            System.out.println(what + ": allowed");
            return result;
        } catch (Throwable e) {
            while (e.getCause() != null) e = e.getCause();
            System.out.println(what + ": " + e);
            return null;
        }
    }

    static class Manager extends SecurityManager {
        String callers() { return Arrays.toString(getClassContext()); }
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] args) throws Exception {
        byte[] bytes = Sandboxed.class.getResourceAsStream("Sandboxed$Guest.class").readAllBytes();
        ProtectionDomain nothing = new ProtectionDomain(null, new Permissions());
        Class<?> guest = new ClassLoader() {
            Class<?> define() { return defineClass(null, bytes, 0, bytes.length, nothing); }
        }.define();
        Policy.setPolicy(new Policy() {
            @Override public boolean implies(ProtectionDomain domain, Permission permission) { return domain != nothing; }
        });
        Manager manager = new Manager();
        System.setSecurityManager(manager);
        System.out.println(Manager.class.getDeclaredMethod("callers").invoke(manager));
        ((Callable<Map<String, Callable<?>>>) guest.getConstructor().newInstance()).call().forEach((what, act) -> {
            if (attempt(what, act) instanceof AccessControlContext context)
                attempt("in that context", () -> AccessController.doPrivileged((PrivilegedAction<?>) Sandboxed::plain, context));
        });
        attempt("the host alone", Sandboxed::plain);
    }
}
