// Checks what the library's thread dump and ThreadMXBean say of virtual threads, their locks and their carriers.
// since: 21
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class ThreadDumps {
    static class Held {}
    static class Awaited {}
    static volatile boolean spinning = true;
    static void reach(Thread t, Thread.State state) throws InterruptedException { while (t.getState() != state) Thread.sleep(1); }
    static void parkHolding() { synchronized (new Held()) { LockSupport.park(new Awaited()); } }
    static void waitHolding() { Object lock = new Awaited(); synchronized (new Held()) { synchronized (lock) { try { lock.wait(); } catch (InterruptedException e) {} } } }
    static void spin(CountDownLatch started) { synchronized (new Held()) { started.countDown(); while (spinning) {} } }

    public static void main(String[] args) throws Exception {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", "4");
        reach(Thread.ofVirtual().name("test-parked").start(ThreadDumps::parkHolding), Thread.State.WAITING);
        reach(Thread.ofVirtual().name("test-waiting").start(ThreadDumps::waitHolding), Thread.State.WAITING);
        reach(Thread.ofPlatform().daemon().name("test-platform").start(ThreadDumps::waitHolding), Thread.State.WAITING);
        CountDownLatch started = new CountDownLatch(1);
        Thread busy = Thread.ofVirtual().name("test-busy").start(() -> spin(started));
        started.await();
        Path file = Path.of("dump.txt").toAbsolutePath();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpThreads(file.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
        TreeSet<String> threads = new TreeSet<>();
        for (String thread : Files.readString(file).split("\n\n")) {
            if (!thread.contains("\"test-")) continue;
            List<String> lines = thread.lines().filter(line -> line.contains("\"test-") || line.contains("ThreadDumps")).toList();
            threads.add(String.join("\n", lines).replaceAll("#\\d+|@\\p{XDigit}+| \\d{4}-.*", ""));
        }
        threads.forEach(System.out::println);
        var bean = ManagementFactory.getThreadMXBean();
        System.out.println("info of a virtual thread: " + bean.getThreadInfo(busy.threadId()));
        for (var info : bean.dumpAllThreads(true, false)) {
            boolean spins = Arrays.stream(info.getStackTrace()).anyMatch(frame -> frame.getMethodName().equals("spin"));
            if (spins) System.out.println("a carrier shows its virtual thread");
        }
        spinning = false;
    }
}
