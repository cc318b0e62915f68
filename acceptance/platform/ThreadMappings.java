import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CountDownLatch;

/** A thread takes two of the 65,530 memory mappings that Linux allows a process. */
public class ThreadMappings {
    static final int THREAD_COUNT = 2000;

    static int countMappings() throws Exception {
        return Files.readAllLines(Path.of("/proc/self/maps")).size();
    }

    public static void main(String[] arguments) throws Exception {
        CountDownLatch started = new CountDownLatch(THREAD_COUNT), finished = new CountDownLatch(1);
        int initialCount = countMappings();
        for (int index = 0; index < THREAD_COUNT; index++) {
            new Thread(() -> {
                started.countDown();
                try { finished.await(); } catch (InterruptedException error) { throw new AssertionError(error); }
            }).start();
        }
        started.await();
        System.out.println("mappings per thread: " + (countMappings() - initialCount + THREAD_COUNT / 10) / THREAD_COUNT);
        finished.countDown();
    }
}
