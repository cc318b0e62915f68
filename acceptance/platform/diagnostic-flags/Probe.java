import java.io.File;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.locks.ReentrantLock;

public class Probe {
    static class Retained {}

    static final Object[] RETAINED = {new Retained(), new Retained(), new Retained()};

    static WeakReference<Class<?>> loadUnreachableClass() throws Exception {
        URL[] path = {new File(System.getProperty("java.class.path")).toURI().toURL()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            return new WeakReference<>(loader.loadClass("Probe$Retained"));
        }
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
            case "frames" -> {
                Runnable task = () -> System.out.println("hidden frame: "
                    + Arrays.stream(new Throwable().getStackTrace()).anyMatch(frame -> frame.getClassName().contains("$$Lambda")));
                task.run();
            }
            case "unload" -> {
                WeakReference<Class<?>> reference = loadUnreachableClass();
                System.gc();
                System.out.println("unloaded: " + reference.refersTo(null));
            }
            case "resident" -> {
                long residentPageCount = Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]);
                System.out.println("heap is resident: " + (residentPageCount * 4096 > 128 << 20));
            }
            case "wait" -> {
                LOCK.lock();
                System.out.println("ready");
                while (!new File("stop").exists()) {
                    Thread.sleep(10);
                }
            }
            default -> System.gc();
        }
    }

    static final ReentrantLock LOCK = new ReentrantLock();
}
