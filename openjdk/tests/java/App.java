import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class App {
    public static int counter;

    static native long square(int number);

    static native void note(String event);

    public static long squareOnAnotherThread(int number) throws InterruptedException {
        long[] result = {0};
        Thread thread = new Thread(() -> result[0] = square(number));
        thread.start();
        thread.join();
        return result[0];
    }

    public static void fail() {
        throw new IllegalStateException("outer", new java.io.IOException("inner"));
    }

    /** Keeps a thread busy or blocked in each way, then exits from under reflection, a lock, a catch and a finally. */
    public static void exit(int status) throws Exception {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> note("hook")));
        Object lock = new Object();
        synchronized (lock) {
            compute(() -> { while (true) {} });
            compute(() -> fibonacci(1000));
            Error error = new Error();
            compute(() -> { while (true) try { throw error; } catch (Throwable caught) {} });
            compute(() -> { synchronized (error) { try { while (true) {} } finally { while (true) {} } } });
            block(() -> { synchronized (lock) {} while (true) {} });
            block(() -> Thread.sleep(Long.MAX_VALUE));
            block(() -> new CountDownLatch(1).await());
            block(Thread.currentThread()::join);
            block(() -> { synchronized (lock) { note("locked"); } });
            try {
                System.class.getMethod("exit", int.class).invoke(null, status);
            } catch (Throwable caught) {
                note("caught");
            } finally {
                note("finally");
            }
        }
    }

    public static void startWorker() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> note("hook")));
        new Thread(() -> { LockSupport.parkNanos(50_000_000); note("worker"); }).start();
    }

    static long fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static volatile boolean computing;

    static void compute(Runnable work) {
        computing = false;
        new Thread(() -> { computing = true; work.run(); }).start();
        while (!computing) LockSupport.parkNanos(1_000_000);
    }

    interface Blocker { void run() throws Exception; }

    static void block(Blocker blocker) {
        Thread thread = new Thread(() -> {
            try {
                blocker.run();
            } catch (Exception caught) {
                note("woken");
            }
        });
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE) LockSupport.parkNanos(1_000_000);
    }
}
