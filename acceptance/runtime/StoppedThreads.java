// Checks Thread.stop, suspend and resume on threads that loop, sleep, wait or have not started.
// until: 17
import java.util.concurrent.CountDownLatch;

@SuppressWarnings("removal")
public class StoppedThreads {
    interface Body { void run() throws Exception; }
    static final Object lock = new Object();
    static volatile long turns;
    static void spin() { while (true) turns++; }
    /** Only the handler uses `kept`, and nothing in the loop can throw. */
    static void spinGuarded() {
        int[] kept = {42};
        synchronized (lock) {
            try {
                turns++;
                for (int i = 0; ; i++) {}
            } finally {
                System.out.println("kept " + kept[0]);
            }
        }
    }
    static Thread start(String label, Body body) {
        Thread thread = new Thread(() -> {
            String kept = label + ": ";
            try { body.run(); } catch (Throwable e) { System.out.println(kept + e + ", locked " + Thread.holdsLock(lock)); }
        });
        thread.start();
        return thread;
    }
    static void awaitTurns() throws Exception { for (long seen = turns; turns == seen; ) Thread.sleep(1); }
    static void stop(Thread thread, Thread.State state) throws Exception {
        if (state == Thread.State.RUNNABLE) awaitTurns();
        while (thread.getState() != state) Thread.sleep(1);
        thread.stop();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        stop(start("loop", () -> spin()), Thread.State.RUNNABLE);
        long before = turns;
        Thread guarded = start("guarded loop", () -> spinGuarded());
        while (turns == before) Thread.sleep(1);
        System.gc();
        System.gc();
        guarded.stop();
        guarded.join();
        stop(start("calls", () -> { synchronized (lock) { while (true) turns += new StringBuilder("x").reverse().length(); } }), Thread.State.RUNNABLE);
        stop(start("sleep", () -> Thread.sleep(100_000)), Thread.State.TIMED_WAITING);
        stop(start("wait", () -> { synchronized (lock) { lock.wait(); } }), Thread.State.WAITING);
        stop(start("park", () -> new CountDownLatch(1).await()), Thread.State.WAITING);
        start("itself", () -> Thread.currentThread().stop()).join();

        Thread unstarted = new Thread(() -> System.out.println("ran"));
        unstarted.stop();
        unstarted.start();
        unstarted.join();

        Thread spinner = start("suspended", () -> spin());
        awaitTurns();
        spinner.suspend();
        long seen = turns;
        System.gc();
        Thread.sleep(30);
        System.out.println("still: " + (turns == seen));
        spinner.resume();
        awaitTurns();
        spinner.suspend();
        spinner.stop();
        spinner.join();
    }
}
