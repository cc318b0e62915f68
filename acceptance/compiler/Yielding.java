// Virtual threads yield, park and block in compiled frames that hold values of each type, locks and removed objects.
// since: 21
// vm: -Xmn4m
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Yielding {
    static final class Cell {
        long value;

        synchronized long add(int n, boolean pauses) { value += n; if (pauses) Thread.yield(); return value; }
    }

    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static long underMonitor, underLock;

    static long leaf(int n) {
        Thread before = Thread.currentThread();
        if (n % 500 == 0) Thread.yield();
        if (n % 4000 == 1) LockSupport.parkNanos(1000);
        if (n % 3000 == 2) throw new IllegalStateException();
        return before == Thread.currentThread() ? n : -1;
    }

    static long deep(int depth, int n, double d, String s) {
        if (depth == 0) return leaf(n);
        Cell cell = new Cell();
        float f = n * 0.5f;
        int[] kept = new int[depth];
        kept[depth - 1] = n;
        cell.value = -n;
        try { cell.value += deep(depth - 1, n, d + 1, s); } catch (IllegalStateException e) { cell.value ^= 77; }
        return cell.value + (long) (d + f) + s.length() + kept[depth - 1];
    }

    static long contended(int n) {
        Cell cell = new Cell();
        long sum = cell.add(n, n % 700 == 0);
        synchronized (MONITOR) { underMonitor += n; if (n % 900 == 0) Thread.yield(); }
        LOCK.lock();
        try { underLock += n; if (n % 1100 == 0) Thread.yield(); } finally { LOCK.unlock(); }
        return sum + cell.value;
    }

    static int tall(int depth, boolean pauses) {
        if (depth > 0) return tall(depth - 1, pauses) + 1;
        if (pauses) Thread.yield();
        return 0;
    }

    public static void main(String[] args) throws Exception {
        List<Future<Long>> results = new ArrayList<>();
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int t = 0; t < 12; t++) {
                String name = "t" + t;
                results.add(executor.submit(() -> {
                    long sum = 0;
                    for (int n = 0; n < 20_000; n++) sum = sum * 3 + deep(5, n, 0.5, name) + contended(n) + tall(n % 5000 == 0 ? 3000 : 3, n % 1000 == 0);
                    return sum;
                }));
            }
        }
        for (Future<Long> result : results) System.out.println(result.get());
        System.out.println(underMonitor + " " + underLock);
    }
}
