// since: 21
// ThreadMXBean reports no deadlock cycle that includes a virtual thread.
import java.lang.management.ManagementFactory;
import java.util.concurrent.CountDownLatch;

public class VirtualThreadDeadlock {
    static final CountDownLatch FIRST_LOCKS_TAKEN = new CountDownLatch(2);

    static void lockBoth(Object first, Object second) {
        synchronized (first) {
            FIRST_LOCKS_TAKEN.countDown();
            while (FIRST_LOCKS_TAKEN.getCount() > 0) {
                Thread.yield();
            }
            synchronized (second) {
                System.out.println("unreachable");
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Object left = new Object(), right = new Object();
        Thread virtual = Thread.ofVirtual().start(() -> lockBoth(left, right));
        Thread platform = Thread.ofPlatform().daemon().start(() -> lockBoth(right, left));
        while (virtual.getState() != Thread.State.BLOCKED || platform.getState() != Thread.State.BLOCKED) {
            Thread.sleep(1);
        }
        System.out.println("found: " + (ManagementFactory.getThreadMXBean().findDeadlockedThreads() != null));
    }
}
