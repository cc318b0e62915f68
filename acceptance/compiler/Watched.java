// Other threads see the frames and locks of one that loops or waits in compiled code, and can collect meanwhile.
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.locks.LockSupport;

public class Watched {
    static final class Gate {}

    static volatile boolean isParked, isDone;
    static final Gate GATE = new Gate();
    static List<String> walked;

    static void rest() { isParked = true; while (!isDone) LockSupport.park(); }

    static int inner(int n, int depth) {
        if (depth > 0) return inner(n, depth - 1) + 1;
        if (n % 100_000 == 0) walked = StackWalker.getInstance().walk(frames -> frames.limit(6).map(it -> it.getMethodName() + ":" + it.getLineNumber()).toList());
        if (n == 1_000_000) rest();
        return n;
    }

    synchronized int middle(int n) { synchronized (GATE) { return inner(n, 2); } }

    int outer(int n) { return middle(n) + 1; }

    static long spin(int[] values) {
        long sum = 0;
        while (!isDone) for (int i = 0; i < values.length; i++) sum += values[i];
        return sum;
    }

    public static void main(String[] args) throws Exception {
        Watched it = new Watched();
        Thread waiter = new Thread(() -> { for (int n = 0; n <= 1_000_000; n++) it.outer(n); }), spinner = new Thread(() -> spin(new int[1000]));
        waiter.start();
        while (!isParked || waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
        ThreadInfo info = ManagementFactory.getThreadMXBean().getThreadInfo(new long[] {waiter.getId()}, true, false)[0];
        for (StackTraceElement frame : info.getStackTrace())
            if (frame.getClassName().equals("Watched")) System.out.println(frame.getMethodName() + ":" + frame.getLineNumber());
        System.out.println(Arrays.stream(info.getLockedMonitors()).map(lock -> lock.getClassName() + " in " + lock.getLockedStackFrame().getMethodName()).sorted().toList());
        System.out.println(walked);
        spinner.start();
        for (int seen = 0; seen < 20; ) {
            Thread.sleep(2);
            StackTraceElement[] frames = spinner.getStackTrace();
            if (frames.length > 0 && frames[0].getMethodName().equals("spin")) seen++;
            if (seen % 5 == 0) System.gc();
        }
        isDone = true;
        LockSupport.unpark(waiter);
        System.out.println("done");
    }
}
