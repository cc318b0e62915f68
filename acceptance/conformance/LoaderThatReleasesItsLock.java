// until: 17
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.CountDownLatch;

/** While a loader that is not parallel-capable waits inside loadClass, a second request for the name notifies it. */
public class LoaderThatReleasesItsLock extends ClassLoader {
    static class Payload {}

    static final String NAME = "LoaderThatReleasesItsLock$Payload";
    final CountDownLatch firstRequestStarted = new CountDownLatch(1);
    int requestCount;

    @Override
    public Class<?> loadClass(String name) throws ClassNotFoundException {
        if (!name.equals(NAME)) return super.loadClass(name);
        try (InputStream input = getResourceAsStream(name + ".class")) {
            if (requestCount++ == 0) {
                firstRequestStarted.countDown();
                wait(20_000);
            }
            byte[] bytes = input.readAllBytes();
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException | InterruptedException exception) {
            throw new AssertionError(exception);
        }
    }

    void printLoadedClass() {
        try {
            System.out.println(Class.forName(NAME, false, this));
        } catch (ClassNotFoundException | LinkageError thrown) {
            System.out.println(thrown.getClass());
        }
    }

    public static void main(String[] arguments) throws Exception {
        LoaderThatReleasesItsLock loader = new LoaderThatReleasesItsLock();
        Thread first = new Thread(loader::printLoadedClass);
        first.start();
        loader.firstRequestStarted.await();
        Thread.currentThread().interrupt();
        loader.printLoadedClass();
        boolean isInterrupted = Thread.interrupted();
        first.join();
        System.out.println("requests: " + loader.requestCount + ", interrupted: " + isInterrupted);
    }
}
