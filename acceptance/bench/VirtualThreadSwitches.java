// Stresses virtual threads: starting them, yielding at some depth, and parking in turn.
// since: 21
// args: 100000 start yield deep park
// args-jit: 2000000 start yield deep park
// vm: -Djdk.virtualThreadScheduler.parallelism=1
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class VirtualThreadSwitches {
    static volatile int turn;

    static long start(int count) throws InterruptedException {
        for (int batch = 0; batch < count / 1000; batch++) {
            CountDownLatch done = new CountDownLatch(1000);
            Thread.startVirtualThread(() -> { for (int i = 0; i < 1000; i++) Thread.startVirtualThread(done::countDown); });
            done.await();
        }
        return count;
    }

    static long yieldAt(int depth, int count) {
        if (depth > 0) return yieldAt(depth - 1, count) + 1;
        for (int i = 0; i < count; i++) Thread.yield();
        return count;
    }

    static long yields(int depth, int count) throws InterruptedException {
        long[] result = {0};
        Thread.startVirtualThread(() -> result[0] = yieldAt(depth, count)).join();
        return result[0];
    }

    static long park(int count) throws InterruptedException {
        Thread[] pair = new Thread[2];
        turn = -1;
        for (int side = 0; side < 2; side++) {
            int own = side;
            pair[side] = Thread.startVirtualThread(() -> {
                for (int next = own; next < count; next += 2) {
                    while (turn != next) LockSupport.park();
                    turn = next + 1;
                    LockSupport.unpark(pair[1 - own]);
                }
            });
        }
        turn = 0;
        LockSupport.unpark(pair[0]);
        for (Thread thread : pair) thread.join();
        return turn;
    }

    public static void main(String[] args) throws InterruptedException {
        int count = Integer.parseInt(args[0]);
        for (int i = 1; i < args.length; i++) {
            System.out.println(args[i] + " " + switch (args[i]) {
                case "start" -> start(count);
                case "yield" -> yields(0, count);
                case "deep" -> yields(100, count);
                default -> park(count);
            });
        }
    }
}
